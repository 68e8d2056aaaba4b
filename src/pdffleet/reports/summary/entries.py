"""A row as the summary shows it. lines.py and scripts/lines.js both draw from this."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from pdffleet.model.formats import FORMATS, Format
from pdffleet.model.outcome import StoredFile, decode_outputs
from pdffleet.reports.rows import Reading, Row
from pdffleet.reports.summary.counts import cause_of
from pdffleet.reports.summary.links import Links
from pdffleet.reports.summary.texts.documents import key_of
from pdffleet.store.job_folder import JobFolder

_BY_BIT = {row.bit: row for row in FORMATS.values()}
_ANSWERS = {None: "", True: "yes", False: "no"}
_MOST_RANGES = 10  # of a warning's pages; results.jsonl has them all
_decode_others = msgspec.json.Decoder(dict[int, list[StoredFile]]).decode


class Made(Struct, array_like=True, gc=False):
    """What one operation made of a source."""

    operation: str
    links: list[str]  # from the summary's folder. A packed output's ends in #MEMBER
    text_key: int  # finds its copy and its words among the segments; 0 if it is no text


class Entry(Struct, array_like=True, gc=False):
    """scripts/data.js names these fields in the same order."""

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
    made: list[Made]  # the line's own first, unless it failed; then what other lines made of its source


def of(listed: Sequence[Any], readings: list[Reading], folder: JobFolder, links: Links) -> Iterator[Entry]:
    """Yields the entries of one part. `listed` are from `reports.rows_between`, and `readings` are made of them."""
    known: dict[tuple[str, int], Made] = {}  # so that a link is signed once

    def made_by(operation: Format, outputs: Sequence[StoredFile]) -> Made:
        if not outputs:
            return Made(operation.name, [], 0)
        if (key := (outputs[0].name, len(outputs))) not in known:
            addresses = [links.to_output(folder.relative(output.name)) for output in outputs]
            known[key] = Made(operation.name, addresses, key_of(operation.name, outputs))
        return known[key]

    for line, reading in zip(listed, readings, strict=True):
        place, other_outputs = line[0], line[2]
        row, made = reading.row, []
        if row.operation and reading.stored_outputs:
            made.append(made_by(FORMATS[row.operation], decode_outputs(reading.stored_outputs)))
        if other_outputs:
            made += [made_by(_BY_BIT[bit], outputs) for bit, outputs in _decode_others(other_outputs).items()]
        link = None if row.error == "bad_line" else links.to_source(row.url)
        yield Entry(
            place, row.line, row.operation or "", row.url, "" if link == row.url else link, cause_of(row), row.message,
            [] if row.error else reading.warning_cases, _warning_pages(reading), row.page_count, row.pdf_title,
            reading.snippet, list(map(_as_text, reading.kept.values())), row.file_name, _properties(row),
            _as_ranges(row.scanned_pages or []), made,
        )  # fmt: skip


def _properties(row: Row) -> tuple[str, ...]:
    is_scanned = None if row.scanned_pages is None else bool(row.scanned_pages)
    standard = row.pdf_standard or ("none" if row.pdf_version else "")
    return (
        row.text_language or "", _ANSWERS[is_scanned], _ANSWERS[row.pdf_tagged], _ANSWERS[row.pdf_encrypted], standard,
        row.pdf_version or "", row.pdf_producer or "",
    )  # fmt: skip


def _warning_pages(reading: Reading) -> list[str]:
    if not reading.warning_cases or reading.row.error:
        return []
    pages = {"failed_pages": reading.row.failed_pages or []} | reading.case_pages  # a release kept only the former
    return [_as_ranges(pages.get(case, [])) if reading.row.page_count != 1 else "" for case in reading.warning_cases]


def _as_ranges(pages: list[int]) -> str:
    runs = itertools.groupby(enumerate(pages), lambda pair: pair[1] - pair[0])
    shown = [[page for _, page in run] for _, run in itertools.islice(runs, _MOST_RANGES)]
    text = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in shown)
    more = f" and {rest:,} more" if (rest := len(pages) - sum(map(len, shown))) else ""
    return text and f"{'pages' if len(pages) > 1 else 'page'} {text}{more}"


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else msgspec.json.encode(value).decode()
