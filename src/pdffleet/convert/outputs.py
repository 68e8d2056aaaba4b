"""Collects each operation's output for a request's pages, and spools page models to files until they are written."""

import contextlib
import functools
import importlib
import re
from collections.abc import Generator, Iterator, Sequence
from typing import Any, TextIO

import msgspec
from isal import isal_zlib
from msgspec.structs import replace

from pdffleet import filesystem
from pdffleet.convert.figures import Figures
from pdffleet.convert.language import LanguagePoll
from pdffleet.convert.pdfium import document
from pdffleet.errors import Failure
from pdffleet.model.attachments import DOCUMENT
from pdffleet.model.content.outline import Outline
from pdffleet.model.content.page import Page
from pdffleet.model.content.plain_text import text_of_block
from pdffleet.model.conversion import WHOLE_DOCUMENT, Request
from pdffleet.model.formats import FORMATS, Operation
from pdffleet.model.outcome import Result, StoredFile
from pdffleet.store.sinks.folder import stored_file

SNIPPET_LENGTH = 200
_LENGTH_BYTES = 8

_decode_page = msgspec.msgpack.Decoder(Page).decode


class WriteFailed(BaseException):
    """A failure to write an output file, which stops the job. Any other OSError, such as an encoder's, fails a page."""

    def __init__(self, error: OSError) -> None:
        self.error = error


@contextlib.contextmanager
def writing_output() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteFailed(error) from None


class Output:
    def __init__(self, operation: Operation, request: Request) -> None:
        self.operation = operation
        self.format = request.options.format_of(operation)
        self._request = request
        self._ranges = request.options.page_ranges(operation)
        self._pages: dict[int, Result] = {}

    @functools.cached_property
    def _module(self) -> Any:
        return importlib.import_module(f"pdffleet.convert.writers.{self.format.writer}")

    def fail(self, page: int, failure: Failure) -> None:
        self._pages[page] = Result(self.operation, failure.code, failure.message, failed_pages=[page])

    def is_open(self, page: int) -> bool:
        """Returns whether the page is wanted, and has neither failed nor been delivered."""
        is_wanted = any(first <= page <= last for first, last in self._ranges)
        return is_wanted and page not in self._pages and WHOLE_DOCUMENT not in self._pages

    def result(self) -> Result:
        if whole := self._pages.get(WHOLE_DOCUMENT):
            return Result(self.operation, whole.error, whole.message)
        return Result.combine([self._pages[number] for number in sorted(self._pages)])

    def _save(self, name: str, data: bytes) -> StoredFile:
        with writing_output(), open(self._request.prefix + name, "wb") as file:
            file.write(data)
        return StoredFile(name, len(data), isal_zlib.crc32(data))


class ImageOutput(Output):
    def add(self, page: document.Page) -> None:
        options = self._request.options
        ending, data, warnings = self._module.render(page, options)
        page.document.source.check()
        (first, last), *others = self._ranges
        name = f"-{page.number}{ending}" if others or first < last else ending
        result = Result.of_page(self.operation, page.number, warnings + page.document.warnings)
        self._pages[page.number] = replace(result, outputs=[self._save(name, data)])


class DocumentOutput(Output):
    """An output made from page models. Until it is opened, it writes nothing, and only records the pages read."""

    def __init__(self, operation: Operation, request: Request) -> None:
        super().__init__(operation, request)
        self._writer: Any = None
        self._attachments: list[StoredFile] = []
        self._poll: LanguagePoll | None = None

    def open(self, title: str, language: str, files: contextlib.ExitStack) -> None:
        raise NotImplementedError

    def expect(self, numbers: Sequence[int]) -> None:
        """Takes the numbers of the pages that will be added, to choose the samples for language detection."""
        self._poll = LanguagePoll(numbers)

    def ocr_language(self, number: int) -> str | None:
        """Returns the language in which OCR reads the page for this output, or None for no OCR."""
        options = self._request.options
        return None if options.ocr == "off" else options.ocr_language

    def takes(self, page: Page) -> bool:
        """Returns whether this reading of a page is for this output. A page read with and without OCR arrives twice."""
        return True

    def preview(self, page: Page) -> Page:
        """Passes a page to the writer in the first pass, before any page is written, and returns the page."""
        if self._poll:
            self._poll.note(page)
        if hasattr(self._writer, "preview"):
            self._writer.preview(page)
        return page

    def set_outline(self, outline: Outline) -> None:
        if hasattr(self._writer, "set_outline"):
            self._writer.set_outline(outline)

    def add(self, page: Page) -> None:
        self._write(page)
        result = Result.of_page(self.operation, page.number, page.warnings)
        scanned = [page.number] if page.is_scanned else []
        self._pages[page.number] = replace(result, snippet=_snippet(page), scanned_pages=scanned)

    def mark_if_failed(self, number: int) -> None:
        if number in self._pages and self._pages[number].error:
            self._write(Page.gap(number))

    def result(self) -> Result:
        result = super().result()
        if self._writer and not result.error:
            result.language = self._poll.language if self._poll else None
            self._finish(result)
        return result

    def _write(self, page: Page) -> None:
        if self._writer:
            with writing_output():
                self._writer.add(page)

    def _finish(self, result: Result) -> None:
        result.outputs = self._attachments

    def _attach(self, name: str, data: bytes) -> None:
        self._attachments.append(self._save(f"-{name}", data))


class _Tables(DocumentOutput):
    def open(self, title: str, language: str, files: contextlib.ExitStack) -> None:
        self._writer = self._module.Writer(self._attach)


class _TextFile(DocumentOutput):
    """An output that is one text file, plus its figures' files with --figures."""

    _figures: Figures | None = None

    def open(self, title: str, language: str, files: contextlib.ExitStack) -> None:
        with writing_output():
            self._file = open(self._request.prefix + self.format.ending, "w", encoding="utf-8", newline="\n")  # noqa: SIM115
        files.callback(_close_quietly, self._file)
        self._writer = self._module.Writer(self._file, title, language, self._request.options)
        if self._request.options.figures and "figures" in self.format.needs:
            self._figures = Figures(self.operation, self._attach)

    def _write(self, page: Page) -> None:
        super()._write(self._figures.saved(page) if self._figures else page)

    def _finish(self, result: Result) -> None:
        name = f"-{DOCUMENT}{self.format.ending}" if self._attachments else self.format.ending
        with writing_output():
            with self._file:
                self._writer.finish()
            if self._attachments:
                filesystem.replace(self._file.name, self._request.prefix + name)
        starts = tuple(getattr(self._writer, "page_starts", ()))
        result.outputs = [replace(stored_file(self._request.prefix + name, name), pages=starts), *self._attachments]
        if "chunks" in self.format.needs:
            result.chunk_ids = " ".join(self._writer.ids)


def for_document(operation: Operation, request: Request) -> DocumentOutput:
    return (_Tables if FORMATS[operation].writer == "tables" else _TextFile)(operation, request)


def append_page(path: str, page: Page) -> None:
    data = msgspec.msgpack.encode(page)
    with writing_output(), open(path, "ab") as file:
        file.write(len(data).to_bytes(_LENGTH_BYTES) + data)


def pages_in(paths: list[str]) -> Generator[Page, None, None]:
    for path in paths:
        with open(path, "rb") as file:
            while length := int.from_bytes(file.read(_LENGTH_BYTES)):
                yield _decode_page(file.read(length))


def _close_quietly(file: TextIO) -> None:
    with contextlib.suppress(OSError):  # a file that is still open belongs to a failed output
        file.close()


def _snippet(page: Page) -> str:
    start = ""
    for paragraph in page.paragraphs():
        start += text_of_block(paragraph) + " "
        if len(start) > SNIPPET_LENGTH:
            break
    start = re.sub(r"\s+", " ", start[: 2 * SNIPPET_LENGTH]).strip()
    return start if len(start) <= SNIPPET_LENGTH else start[:SNIPPET_LENGTH].rstrip() + "…"
