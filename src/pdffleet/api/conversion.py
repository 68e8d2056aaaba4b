"""Implements `pdffleet.convert_pdf`, which converts one PDF without a job."""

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

_READ_BYTES = 1024 * 1024


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


Pdf = bytes | bytearray | memoryview | Readable | os.PathLike[str] | str


@dataclass(frozen=True)
class Conversion:
    """The result of `convert_pdf`."""

    operation: str
    files: list[bytes] = field(repr=False)  # one for each page or table, or the document and then its figures
    warnings: list[WarningCode]
    failed_pages: list[int]  # the pages that are missing from the output
    page_count: int | None  # of the whole PDF
    final_url: str | None  # the link's address after redirects
    warning_pages: dict[WarningCode, list[int]]
    names: list[str] = field(default_factory=list, repr=False)  # the files' names, as used in links to figures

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

    `options` are the command's conversion and download options. By default, ToImage converts page 1 and the other
    operations every page. Set `links_only` for an untrusted source: it refuses paths, S3 objects and private addresses.
    A bad link or PDF raises `ConversionError`, a wrong argument `UsageError`, and a system failure `RunError`.

    A call blocks; in a coroutine, use `asyncio.to_thread`. Later calls reuse the first call's converter process, which
    keeps the environment variables that it started with. A crash, a timeout or Ctrl-C affects only that call.
    """
    name = operation_for(operation)
    files, result, outcome = convert_to_files(source, name, options, links_only=links_only)
    pages = cast(dict[WarningCode, list[int]], pages_by_code(result.warning_pages.items()))
    names = list(map(own_name, files))
    counts = result.failed_pages, outcome.page_count
    return Conversion(name, list(files.values()), list(pages), *counts, outcome.final_url, pages, names)


def own_name(output: str) -> str:
    """Returns an output's file name, with its job-specific prefix replaced by the generic document name."""
    return re.sub(r"^\d+-\w+", DOCUMENT, output.rpartition("/")[2])


def operation_for(word: object) -> Operation:
    if not (name := operation_meant(str(word))):
        raise UsageError(unknown_operation(str(word)))
    return name


def convert_to_files(
    source: Pdf, operation: Operation, given: Mapping[str, object], cores: int = 1, links_only: bool = False
) -> tuple[dict[str, bytes], Result, Outcome]:
    """Returns one PDF's output files by name and in order, its result and its outcome. A long PDF uses `cores`."""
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


@functools.lru_cache  # the check starts a process
def require_tesseract(languages: str) -> None:
    installation.require(languages)


def _task(source: Pdf, operation: Operation, options: Options, scratch: Path) -> Task:
    if isinstance(source, os.PathLike):
        source = os.path.abspath(os.path.expanduser(os.fsdecode(source)))  # so that it is never taken for a link
    elif isinstance(source, str):
        if source.startswith("%PDF-"):
            raise UsageError("The source is a PDF decoded as a string, which corrupts it. Pass the PDF's bytes.")
        source = trim(source)
    else:
        _save(source, copy := scratch / "given", options.fetch.max_size)
        return Task(1, str(copy), "", (operation,))
    return task_for(source, operation, options, os.getcwd())


def task_for(given: str, operation: Operation, options: Options, base: str) -> Task:
    """Returns the task for a link, or for a path relative to `base`, parsed like a line of a list."""
    maker = EntryMaker(options.list, base, skip=lambda *_: None, notice=lambda _: None, aws=options.aws)
    (entry,) = maker.entries_of_one(1, [operation], given)
    if not entry.source:
        raise Failure("bad_line", (entry.problem or "").removeprefix("Line 1: "))
    return Task(1, entry.source, entry.host, (operation,), member=entry.member)


def _save(source: bytes | bytearray | memoryview | Readable, path: Path, max_size: int) -> None:
    """Writes an in-memory or open PDF to `path`, so that the converter process can read it."""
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
        while chunk := source.read(_READ_BYTES):
            if file.tell() + len(chunk) > max_size:
                raise diagnose.too_large(max_size)
            file.write(chunk)


def _error(outcome: Outcome) -> ConversionError:
    (result,) = outcome.results
    assert result.error
    # The pipeline's messages mention a job's error log and list, which a single conversion does not have.
    message = (result.message or "").replace(ERROR_LOG, "this error's notes").replace("list's folder", "current folder")
    error = ConversionError(result.error, message, outcome.http_status, outcome.retryable)
    for traceback in outcome.tracebacks:
        error.add_note(redact_text(traceback))
    return error
