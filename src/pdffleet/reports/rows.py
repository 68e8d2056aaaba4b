"""Reads the ledger as one result row for each line, in input order."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from pdffleet.model.formats import FORMATS
from pdffleet.model.outcome import decode_outputs, pages_by_code
from pdffleet.model.warnings import codes_of
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger

_NAMES = {row.bit: name for name, row in FORMATS.items()}
_TRUTH = {None: None, 0: False, 1: True}
_decode_pages = msgspec.json.Decoder(dict[str, list[int]]).decode

# These fields were added after the first release, so they come last, and a --keep column of the same name wins.
LATER_FIELDS = (
    "pdf_size", "pdf_sha256", "pdf_title", "pdf_author", "pdf_language", "pdf_created", "converted_at", "failed_pages",
    "file_name", "pdf_version", "pdf_producer", "pdf_tagged", "pdf_encrypted", "pdf_standard", "text_language",
    "scanned_pages", "warning_pages",
)  # fmt: skip


class Row(Struct, gc=False):
    """The fields of results.jsonl."""

    line: int
    operation: str | None
    url: str
    status: str
    outputs: list[str]
    error: str | None
    message: str | None
    warnings: list[str]
    http_status: int | None
    final_url: str | None
    attempts: int | None
    page_count: int | None
    pdf_size: int | None
    pdf_sha256: str | None
    pdf_title: str | None
    pdf_author: str | None
    pdf_language: str | None
    pdf_created: str | None
    converted_at: str | None
    failed_pages: list[int] | None
    file_name: str | None
    pdf_version: str | None
    pdf_producer: str | None
    pdf_tagged: bool | None
    pdf_encrypted: bool | None
    pdf_standard: str | None
    text_language: str | None
    scanned_pages: list[int] | None
    warning_pages: dict[str, list[int]] | None


FIRST_FIELDS = tuple(name for name in Row.__struct_fields__ if name not in LATER_FIELDS)


class DetailedRow(Struct, gc=False):
    """A result row, with the details from the ledger that results.jsonl does not show as they are."""

    row: Row
    snippet: str | None
    kept: dict[str, object]
    warning_cases: list[str]
    case_pages: dict[str, list[int]]
    stored_outputs: str | None  # as in the ledger, with their sizes and checksums

    @property
    def is_waiting(self) -> bool:
        return not self.row.error and self.stored_outputs is None

    def record(self, **more: object) -> dict[str, Any]:
        values = msgspec.structs.asdict(self.row) | self.kept | more
        return {name: values[name] for name in record_fields(tuple(self.kept), tuple(more))}


def kept_names(ledger: Ledger) -> list[str]:
    """Returns the names of the --keep columns, prefixed with "input_" where they clash with our own fields."""
    names = msgspec.json.decode(ledger.job.kept_names, type=list[str])
    return [f"input_{name}" if name.lower() in (*FIRST_FIELDS, "text") else name for name in names]


def later_fields(kept: Iterable[str]) -> list[str]:
    taken = set(map(str.lower, kept))
    return [name for name in LATER_FIELDS if name not in taken]


@functools.lru_cache
def record_fields(kept: tuple[str, ...], more: tuple[str, ...]) -> tuple[str, ...]:
    return *FIRST_FIELDS, *kept, *more, *later_fields(kept)


def read(ledger: Ledger, folder: JobFolder) -> Iterator[DetailedRow]:
    """Yields every line, even one that is still waiting."""
    return detailed_rows(reports.lines(ledger), ledger, folder)


def detailed_rows(lines: Iterable[Any], ledger: Ledger, folder: JobFolder) -> Iterator[DetailedRow]:
    """Yields a `DetailedRow` for each of `lines`, which have the columns of `reports.lines`."""
    names = kept_names(ledger)
    nothing_kept = dict.fromkeys(names)
    for line, bit, url, error, message, outputs, warnings, snippet, kept, failed, warned, *others in lines:
        scanned, language, file_name, version, producer, is_tagged, is_encrypted, standard, *as_stored = others
        paths = [folder.relative(output.name) for output in decode_outputs(outputs)] if outputs else []
        failed_pages = None if error else list(map(int, failed.split())) if failed else []
        cases = warnings.split() if warnings else []
        pages = None if warned is None else _decode_pages(warned)
        if pages is not None and "outdated" in cases:
            pages["outdated"] = []  # this warning applies to no particular page
        row = Row(
            line, _NAMES.get(bit), url, "error" if error else "ok", paths, error, message, cases and codes_of(cases),
            *as_stored, failed_pages, file_name, version, producer, _TRUTH[is_tagged], _TRUTH[is_encrypted], standard,
            language, None if scanned is None else list(map(int, scanned.split())),
            None if pages is None else pages_by_code(pages.items()),
        )  # type: ignore[call-arg]  # fmt: skip
        own = dict(zip(names, msgspec.json.decode(kept), strict=True)) if kept else nothing_kept
        yield DetailedRow(row, snippet, own, cases, pages or {}, outputs)
