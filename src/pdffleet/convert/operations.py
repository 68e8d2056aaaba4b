"""Carries out a request: opens the PDF once, and runs each operation over the wanted pages."""

import os
import re
from collections.abc import Callable, Iterator

from pdffleet.convert import fonts, html, image, ocr, text
from pdffleet.convert.content import Content
from pdffleet.convert.document import Document, Page
from pdffleet.convert.layout.page import lay_out
from pdffleet.convert.reading.page import read_page
from pdffleet.convert.source import NotFetched
from pdffleet.errors import Failure
from pdffleet.model import Alive, Done, Operation, Output, Reply, Request, Result, WarningCode

SNIPPET_LENGTH = 200


def serve(request: Request, send: Callable[[Reply], None]) -> None:
    fonts.use(request.options.font_dir)
    document = Document(request.pdf, request.options.password)
    try:
        conversion = _Conversion(request, document, send)
        for operation in request.operations:
            result = conversion.run(operation)
            document.source.check()  # PDFium turns a failed read into a blank page, or a false error
            send(Done(result, document.known_page_count))
    except NotFetched as signal:
        send(signal.missing)
    finally:
        document.close()


class _Conversion:
    def __init__(self, request: Request, document: Document, send: Callable[[Reply], None]) -> None:
        self._request = request
        self._options = request.options
        self._document = document
        self._send = send
        self._last_read: tuple[int, Content] | None = None

    def run(self, operation: Operation) -> Result:
        result = Result(operation)
        try:
            if operation == "ToImage":
                self._images(result)
            else:
                self._document_file(result)
        except Failure as failure:
            return Result(operation, failure.code, failure.message)
        except MemoryError:
            return Result(operation, "convert_crash", "Converting this PDF ran out of memory; raise --convert-memory.")
        return result

    def _pages(self) -> Iterator[Page]:
        count = self._document.page_count()
        wanted = self._options.pages
        if wanted[0][0] > count:
            pages = "1 page" if count == 1 else f"{count} pages"
            raise Failure("no_such_page", f"The PDF has {pages}, so there is no page {wanted[0][0]}; change --pages.")
        done = 0
        for first, last in wanted:
            for number in range(max(first, done + 1), min(last, count) + 1):
                if done:
                    self._send(Alive())  # the time limit is for each page
                yield self._document.page(number)
                done = number

    def _images(self, result: Result) -> None:
        options = self._options
        just_one = len(options.pages) == 1 and options.pages[0][0] == options.pages[0][1]
        for page in self._pages():
            width, height, downscaled = image.pixel_size(page, options)
            name = ("" if just_one else f"-{page.number}") + image.EXTENSIONS[options.image_format]
            data = image.encode(page.render(width, height), options.image_format)
            with open(self._request.prefix + name, "wb") as file:
                file.write(data)
            result.outputs.append(Output(name, len(data)))
            _warn(result, "downscaled", downscaled)
            _warn(result, "missing_font", fonts.lost_text(page.handle))

    def _document_file(self, result: Result) -> None:
        as_html = result.operation == "ToHTML"
        name = ".html" if as_html else ".txt"
        self._document.page_count()
        with open(self._request.prefix + name, "w", encoding="utf-8", newline="\n") as file:
            writer = html.Writer(file, *self._document.title_and_language()) if as_html else text.Writer(file)
            for page in self._pages():
                content = self._content(page)
                writer.add(page.number, content)
                for warning in content.warnings:
                    _warn(result, warning, True)
                result.snippet = result.snippet or _snippet(content)
            writer.finish()
        result.outputs.append(Output(name, os.path.getsize(self._request.prefix + name)))

    def _content(self, page: Page) -> Content:
        """ToText and ToHTML of one page share one reading of it."""
        if self._last_read and self._last_read[0] == page.number:
            return self._last_read[1]
        lost_text = fonts.lost_text(page.handle)
        marks = read_page(page, with_media="ToHTML" in self._request.operations)
        content = lay_out(marks)
        if not marks.words:
            blocks = ocr.read(page, self._options.ocr_language) if self._options.ocr_language else []
            content = Content(blocks, ["ocr"]) if blocks else Content(content.blocks, ["no_text"])
        if lost_text:
            content.warnings.append("missing_font")
        self._last_read = (page.number, content)
        return content


def _warn(result: Result, warning: WarningCode, applies: bool) -> None:
    if applies and warning not in result.warnings:
        result.warnings.append(warning)


def _snippet(content: Content) -> str:
    start = ""
    for paragraph in content.paragraphs():
        start += paragraph.text + " "
        if len(start) > SNIPPET_LENGTH:
            break
    start = re.sub(r"\s+", " ", start[: 2 * SNIPPET_LENGTH]).strip()
    return start if len(start) <= SNIPPET_LENGTH else start[:SNIPPET_LENGTH].rstrip() + "…"
