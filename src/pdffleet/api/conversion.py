"""`pdffleet.convert_pdf`."""

import functools
import logging
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, cast

from pdffleet.api.single_task import SingleTask
from pdffleet.convert.ocr import installation
from pdffleet.errors import ERROR_LOG, ConversionError, Failure, RunError, UsageError
from pdffleet.fetch import diagnose
from pdffleet.inputs.entry import EntryMaker, unknown_operation
from pdffleet.inputs.lists.cells import trim
from pdffleet.model.attachments import DOCUMENT, has_figures, joined
from pdffleet.model.formats import FORMATS, OCR_OF_ORIGINALS, ORIGINAL, SEARCHABLE, Operation, operation_meant
from pdffleet.model.outcome import Outcome, Result, pages_by_code
from pdffleet.model.task import Task
from pdffleet.model.warnings import WarningCode
from pdffleet.options import loading
from pdffleet.options.catalogue import OPTIONS
from pdffleet.options.parts import Options
from pdffleet.redaction import redact_text

_CHUNK = 1024 * 1024


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


Pdf = bytes | bytearray | memoryview | Readable | os.PathLike[str] | str


@dataclass(frozen=True)
class Conversion:
    """What `convert_pdf` made of a PDF."""

    operation: str
    files: list[bytes] = field(repr=False)  # one for each page or table, or the document and then its figures
    warnings: list[WarningCode]
    failed_pages: list[int]  # these are left out
    page_count: int | None  # of the whole PDF
    final_url: str | None  # where a link led
    warning_pages: dict[WarningCode, list[int]]
    names: list[str] = field(default_factory=list, repr=False)  # of the files. A document links to its figures by these

    @property
    def text(self) -> str:
        """The output as a string. It is empty for images and PDFs, and has a blank line between tables."""
        return (
            joined(self.files[:1] if has_figures(self.names) else self.files).decode()
            if FORMATS[self.operation].is_text
            else ""
        )


def convert_pdf(source: Pdf, operation: str, *, links_only: bool = False, **options: object) -> Conversion:
    """Convert one PDF, given as bytes, a binary file, a path or a link. Nothing is left on disk.

    `options` are the command's for conversion and downloads; as there, ToImage does page 1 and the others every page.
    For a source from a stranger, `links_only` refuses a path, an S3 object and a private address.
    A bad link or PDF raises `ConversionError`, a wrong argument `UsageError`, and a failing machine `RunError`.
    """
    name = operation_for(operation)
    files, result, outcome = converted(source, name, options, links_only=links_only)
    pages = cast(dict[WarningCode, list[int]], pages_by_code(result.warning_pages.items()))
    names = list(map(own_name, files))
    counts = result.failed_pages, outcome.page_count
    return Conversion(name, list(files.values()), list(pages), *counts, outcome.final_url, pages, names)


def own_name(output: str) -> str:
    """Returns an output's name without what tells it from the other outputs of a job."""
    return re.sub(r"^\d+-\w+", DOCUMENT, output.rpartition("/")[2])


def operation_for(word: object) -> Operation:
    if not (name := operation_meant(str(word))):
        raise UsageError(unknown_operation(str(word)))
    return name


def converted(
    source: Pdf, operation: Operation, given: Mapping[str, object], cores: int = 1, links_only: bool = False
) -> tuple[dict[str, bytes], Result, Outcome]:
    """Returns the files by their names, in order, and what became of the task. A long PDF takes so many `cores`."""
    loaded = _load(given, operation)
    if links_only and isinstance(source, str | os.PathLike):
        loaded = loading.confined(loaded)
    try:
        with SingleTask(loaded, cores) as single:
            outcome = single.run(_task(source, operation, loaded, single.scratch))
    except Failure as failure:
        raise ConversionError(failure.code, failure.message) from None
    except OSError as error:
        raise RunError(f"The PDF, or a temporary file, could not be read or written: {error}.") from error
    (result,) = outcome.results
    if result.error:
        raise _error(outcome)
    return {output.name: single.files[output.name] for output in result.outputs}, result, outcome


def _load(given: Mapping[str, object], operation: Operation) -> Options:
    for name in given.keys() & OPTIONS.keys():
        if not OPTIONS[name].is_for_one_pdf():
            raise UsageError(f"{name} is an option of a job, not of convert_pdf. Use pdffleet.run or pdffleet.stream.")
    options = loading.load(given)
    if options.convert.ocr != "off" and operation == ORIGINAL.name:
        logging.getLogger("pdffleet").warning(OCR_OF_ORIGINALS)
    if options.convert.ocr != "off" or operation == SEARCHABLE.name:
        require_tesseract(options.convert.ocr_language)
    return options


@functools.lru_cache  # finding out starts a process
def require_tesseract(languages: str) -> None:
    installation.require(languages)


def _task(source: Pdf, operation: Operation, options: Options, scratch: Path) -> Task:
    if isinstance(source, os.PathLike):
        source = os.path.abspath(os.path.expanduser(os.fsdecode(source)))  # so that it is never taken for a link
    elif isinstance(source, str):
        if source.startswith("%PDF-"):
            raise UsageError("This is a PDF's content as a string, which has spoilt it. Give its bytes.")
        source = trim(source)
    else:
        _save(source, copy := scratch / "given", options.fetch.max_size)
        return Task(1, str(copy), "", (operation,))
    return task_for(source, operation, options, os.getcwd())


def task_for(given: str, operation: Operation, options: Options, base: str) -> Task:
    """Reads a link, or a path from the folder `base`, as a line of a list would be read."""
    maker = EntryMaker(options.list, base, skip=lambda *_: None, notice=lambda _: None, aws=options.aws)
    (entry,) = maker.entries_of_one(1, [operation], given)
    if not entry.source:
        raise Failure("bad_line", (entry.problem or "").removeprefix("Line 1: "))
    return Task(1, entry.source, entry.host, (operation,), member=entry.member)


def _save(source: bytes | bytearray | memoryview | Readable, path: Path, max_size: int) -> None:
    """The converter is another process, which reads a file."""
    with path.open("wb") as file:
        if isinstance(source, bytes | bytearray | memoryview):
            if memoryview(source).nbytes > max_size:
                raise diagnose.too_large(max_size)
            file.write(source)
            return
        if not hasattr(source, "read"):
            kind = type(source).__name__
            raise UsageError(f"convert_pdf takes bytes, a binary file, a path or a link, not {kind}.")
        if not isinstance(source.read(0), bytes | bytearray):
            raise UsageError("The file is open as text. Open it with mode 'rb'.")
        while chunk := source.read(_CHUNK):
            if file.tell() + len(chunk) > max_size:
                raise diagnose.too_large(max_size)
            file.write(chunk)


def _error(outcome: Outcome) -> ConversionError:
    (result,) = outcome.results
    assert result.error
    # A worker words its messages for a job, and here there is neither a log nor a list.
    message = (result.message or "").replace(ERROR_LOG, "this error's notes").replace("list's folder", "current folder")
    error = ConversionError(result.error, message, outcome.http_status, outcome.retryable)
    for traceback in outcome.tracebacks:
        error.add_note(redact_text(traceback))
    return error
