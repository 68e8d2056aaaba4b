"""The data that the summary shows for each row. Both lines.py and scripts/lines.js render it."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from pdffleet.model.formats import FORMATS, Format
from pdffleet.model.outcome import StoredFile, decode_outputs
from pdffleet.reports.rows import DetailedRow, Row
from pdffleet.reports.summary.counts import cause_of
from pdffleet.reports.summary.links import Links
from pdffleet.reports.summary.texts.documents import key_of
from pdffleet.store.job_folder import JobFolder

_BY_BIT = {row.bit: row for row in FORMATS.values()}
_ANSWERS = {None: "", True: "yes", False: "no"}
_MOST_RANGES = 10  # of a warning's pages; results.jsonl has them all
_decode_others = msgspec.json.Decoder(dict[int, list[StoredFile]]).decode


class OperationOutput(Struct, array_like=True, gc=False):
    """The output files of one operation on a source."""

    operation: str
    links: list[str]  # from the summary's folder. A packed output's ends in #MEMBER
    text_key: int  # identifies its text in the search segments; 0 if it holds no text


class Entry(Struct, array_like=True, gc=False):
    """One row of the summary. scripts/data.js lists these fields in the same order."""

    place: int
    line: int
    operation: str
    url: str
    link: str | None  # to the source: None where there is none, and empty where it is `url` itself
    cause: str
    message: str | None
    warnings: list[str]  # their cases
    warning_pages: list[str]  # for each of those, such as "pages 2, 5"; empty where there is nothing to tell
    page_count: int | None
    title: str | None
    snippet: str | None
    kept: list[str]
    file_name: str | None
    properties: tuple[str, ...]  # as scripts/search.js names them; empty where unknown
    scanned_pages: str
    made: list[OperationOutput]  # the line's own first, unless it failed; then what other lines made of its source


def of(listed: Sequence[Any], details: list[DetailedRow], folder: JobFolder, links: Links) -> Iterator[Entry]:
    """Yields the entries of one part. `listed` are from `reports.rows_between`, and `details` are made of them."""
    known: dict[tuple[str, int], OperationOutput] = {}  # so that a link is signed once

    def made_by(operation: Format, outputs: Sequence[StoredFile]) -> OperationOutput:
        if not outputs:
            return OperationOutput(operation.name, [], 0)
        if (key := (outputs[0].name, len(outputs))) not in known:
            addresses = [links.to_output(folder.relative(output.name)) for output in outputs]
            known[key] = OperationOutput(operation.name, addresses, key_of(operation.name, outputs))
        return known[key]

    for line, detail in zip(listed, details, strict=True):
        place, other_outputs = line[0], line[2]
        row, made = detail.row, []
        if row.operation and detail.stored_outputs:
            made.append(made_by(FORMATS[row.operation], decode_outputs(detail.stored_outputs)))
        if other_outputs:
            made += [made_by(_BY_BIT[bit], outputs) for bit, outputs in _decode_others(other_outputs).items()]
        link = None if row.error == "bad_line" else links.to_source(row.url)
        yield Entry(
            place, row.line, row.operation or "", row.url, "" if link == row.url else link, cause_of(row), row.message,
            [] if row.error else detail.warning_cases, _warning_pages(detail), row.page_count, row.pdf_title,
            detail.snippet, list(map(_as_text, detail.kept.values())), row.file_name, _properties(row),
            _as_ranges(row.scanned_pages or []), made,
        )  # fmt: skip


def _properties(row: Row) -> tuple[str, ...]:
    is_scanned = None if row.scanned_pages is None else bool(row.scanned_pages)
    standard = row.pdf_standard or ("none" if row.pdf_version else "")
    return (
        row.text_language or "", _ANSWERS[is_scanned], _ANSWERS[row.pdf_tagged], _ANSWERS[row.pdf_encrypted], standard,
        row.pdf_version or "", row.pdf_producer or "",
    )  # fmt: skip


def _warning_pages(detail: DetailedRow) -> list[str]:
    if not detail.warning_cases or detail.row.error:
        return []
    pages = {"failed_pages": detail.row.failed_pages or []} | detail.case_pages  # for older ledgers
    return [_as_ranges(pages.get(case, [])) if detail.row.page_count != 1 else "" for case in detail.warning_cases]


def _as_ranges(pages: list[int]) -> str:
    runs = itertools.groupby(enumerate(pages), lambda pair: pair[1] - pair[0])
    shown = [[page for _, page in run] for _, run in itertools.islice(runs, _MOST_RANGES)]
    text = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in shown)
    more = f" and {rest:,} more" if (rest := len(pages) - sum(map(len, shown))) else ""
    return text and f"{'pages' if len(pages) > 1 else 'page'} {text}{more}"


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else msgspec.json.encode(value).decode()
