"""Carries out a conversion request: reads each wanted page once, and then writes every output.

An output must not depend on which other operations were requested.
"""

import contextlib
import functools
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from pdffleet import filesystem
from pdffleet.convert import extract, outputs
from pdffleet.convert.ocr import installation
from pdffleet.convert.outputs import DocumentOutput, ImageOutput, Output, for_document
from pdffleet.convert.pdfium import metadata
from pdffleet.convert.pdfium.document import Document
from pdffleet.convert.pdfium.images import facsimile
from pdffleet.convert.pdfium.opening import reuse
from pdffleet.convert.pdfium.source import NotFetched
from pdffleet.convert.steps import Steps
from pdffleet.convert.writing import MOST_PAGES_KEPT, write_document
from pdffleet.errors import Failure
from pdffleet.model.content import page as model
from pdffleet.model.conversion import PAGE_MODELS, WHOLE_DOCUMENT, Converted, PdfFile, Reply, Request, Step, TooLong
from pdffleet.model.formats import FORMATS, ORIGINAL, SEARCHABLE
from pdffleet.model.outcome import Result
from pdffleet.model.task import Join, PageRun
from pdffleet.model.version import Metadata
from pdffleet.options.parts import ConvertOptions

# A long document is split into runs of pages. The splits depend only on its pages, so any machine gives the same bytes.
MOST_PAGES_UNSPLIT = 64
PAGES_A_RUN = 32
_MOST_RUNS = 200  # each run may have to reopen the document, which is slower the more pages it has

SomeOutput = TypeVar("SomeOutput", bound=Output)


def serve(request: Request, send: Callable[[Step], None]) -> Reply:
    steps = Steps(request, send)
    if not isinstance(request.stage, PageRun):
        reuse.release()
    with contextlib.ExitStack() as files:
        if isinstance(request.input, list):
            return _join(request, request.input, steps, files)
        try:
            if request.operations == [ORIGINAL.name]:
                return _check_original(request.input, request.options)
            return _Conversion(request, request.input, steps, files).run()
        except NotFetched as signal:
            return signal.missing


class _Conversion:
    def __init__(self, request: Request, pdf: PdfFile, steps: Steps, files: contextlib.ExitStack) -> None:
        installation.use(request.options.language_folder)
        self._request = request
        self._options = request.options
        self._steps = steps
        self._files = files
        run = request.stage if isinstance(request.stage, PageRun) else None
        self._document = files.enter_context(reuse.opened(pdf, request.options, run))
        self._images = [ImageOutput(name, request) for name in request.operations if FORMATS[name].is_image]
        self._texts = _document_outputs(request, steps, files)
        self._outputs = sorted([*self._images, *self._texts], key=lambda each: request.operations.index(each.operation))
        self._spool = request.prefix + PAGE_MODELS
        self._is_spooled = True  # otherwise the page models stay in memory
        self._in_memory: list[model.Page] = []

    def run(self) -> Converted | TooLong:
        run, document, pages = self._request.stage, self._document, []
        if isinstance(run, PageRun):
            pages = _wanted(self._request.page_ranges, run.first, run.last)
            _remove(self._spool)  # left by a process that crashed
        else:
            with self._step(WHOLE_DOCUMENT, self._outputs):
                pages = self._wanted_pages()
                needs_title = any("title" in output.format.needs for output in self._outputs)
                title_and_language = document.title_and_language() if needs_title else ("", "")
                if len(pages) > MOST_PAGES_UNSPLIT:
                    return TooLong(_runs(pages), document.page_count(), *title_and_language, metadata.read(document))
                for output in self._texts:
                    output.open(*title_and_language, self._files)
            # Joining pages changes them, so several outputs can share the same objects only for a single page.
            self._is_spooled = len(pages) > (MOST_PAGES_KEPT if len(self._texts) == 1 else 1)
            if self._is_spooled:
                _remove(self._spool)
                self._files.callback(filesystem.discard, self._spool)
        self._steps.skip_what_crashed(self._outputs, pages)
        for number in pages:
            self._convert_page(number)
        document.source.check()  # PDFium turns a failed read into a blank page, or a false error
        for output in () if run else self._texts:
            write_document(output, pages, self._pages_read, self._options, self._steps)
        results = [output.result() for output in self._outputs]
        described = Metadata() if run else metadata.read(document)  # a long document's was read before its runs
        return Converted(results, document.known_page_count, self._steps.tracebacks, described)

    def _pages_read(self) -> Generator[model.Page, None, None]:
        yield from outputs.pages_in([self._spool]) if self._is_spooled else self._in_memory

    def _wanted_pages(self) -> list[int]:
        count, ranges = self._document.page_count(), self._request.page_ranges
        if not (pages := _wanted(ranges, 1, count)):
            has = "1 page" if count == 1 else f"{count} pages"
            raise Failure("no_such_page", f"The PDF has {has}, so there is no page {ranges[0][0]}; change --pages.")
        return pages

    def _convert_page(self, number: int) -> None:
        if not (wanting := _open_for(number, self._outputs)):
            return
        with self._step(number, wanting):
            page = self._document.page(number)
        for output in _open_for(number, self._images):
            with self._step(number, [output]):
                output.add(self._document.page_to_draw(number) if self._texts else page)
        by_language: dict[str | None, list[DocumentOutput]] = {}
        for reader in _open_for(number, self._texts):
            by_language.setdefault(reader.ocr_language(number), []).append(reader)
        for turn, (language, readers) in enumerate(by_language.items()):
            self._read(self._second_document if turn else self._document, number, readers, language)

    @functools.cached_property
    def _second_document(self) -> Document:
        """A second copy of the document, for a page read both with and without OCR, since reading changes a page."""
        return self._files.enter_context(contextlib.closing(Document(self._request.pdf, self._options.password)))

    def _read(self, document: Document, number: int, readers: list[DocumentOutput], language: str | None) -> None:
        options = self._options
        with_pictures = [output for output in readers if "pictures" in output.format.needs]
        content = None
        with self._step(number, readers):
            page = document.page(number)
            lost_text = page.lacks_a_font()
            needs = {need for output in readers for need in output.format.needs}
            attempt = functools.partial(self._steps.optional, number)  # keeps the text if rendering times out
            content = extract.read(page, language, needs, attempt, options.ocr == "force")
            if lost_text:
                content.warnings.append("missing_font")
            content.warnings += self._document.warnings
        if not content:
            return
        if with_pictures:
            with self._step(number, with_pictures):
                extract.load_pictures(content, self._document)
        if with_figures := [output for output in readers if options.figures and "figures" in output.format.needs]:
            with self._step(number, with_figures):
                extract.load_pictures(content, self._document, as_figures=True)
        if with_facsimile := [output for output in readers if "facsimile" in output.format.needs]:
            with self._step(number, with_facsimile):
                content.facsimile = facsimile.of(self._document.page_to_draw(number), content)
        if self._is_spooled:
            outputs.append_page(self._spool, content)
        else:
            self._in_memory.append(content)
        for output in _open_for(number, readers) if self._request.stage else ():
            output.add(content)  # only records the page; the join task writes it

    def _step(self, number: int, affected: Sequence[Output]) -> contextlib.AbstractContextManager[None]:
        return self._steps.step(number, affected, lambda: self._document.source.check())


def _check_original(pdf: PdfFile, options: ConvertOptions) -> Converted:
    """Checks that the file is a PDF worth keeping. An encrypted one is, since its password may be found later."""
    result = Result(ORIGINAL.name)
    with reuse.opened(pdf, options, None) as document:
        try:
            document.page_count()
        except Failure as failure:
            if failure.code == "password_required":
                return Converted([result], None, [], Metadata(is_encrypted=True))
            result = Result(ORIGINAL.name, failure.code, failure.message)
        return Converted([result], document.known_page_count, [], metadata.read(document))


def _join(request: Request, paths: list[str], steps: Steps, files: contextlib.ExitStack) -> Converted:
    """Writes the outputs of a long document from the page models that its runs have spooled."""
    join = request.stage
    assert isinstance(join, Join)
    numbers = _wanted(request.page_ranges, 1, join.document.page_count)
    texts = _document_outputs(request, steps, files)
    for output in texts:
        output.open(join.document.title, join.document.language, files)
        for number in join.failed_pages[output.operation]:
            output.fail(number, Failure("corrupt_pdf", f"Page {number} could not be converted."))
    steps.skip_what_crashed(texts, numbers)
    for output in texts:
        write_document(output, numbers, lambda: outputs.pages_in(paths), request.options, steps)
    return Converted([output.result() for output in texts], join.document.page_count, steps.tracebacks)


def _document_outputs(request: Request, steps: Steps, files: contextlib.ExitStack) -> list[DocumentOutput]:
    """Returns the outputs that need text. A searchable PDF comes last, so the others get a page's first reading."""
    names = [name for name in request.operations if "text" in FORMATS[name].needs]
    texts = [for_document(name, request) for name in names]
    if SEARCHABLE.name in request.operations:
        from pdffleet.convert.searchable.output import SearchableOutput  # pikepdf is slow to import

        texts.append(SearchableOutput(request, steps, files))
    return texts


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        filesystem.remove(path)


def _open_for(page: int, candidates: Sequence[SomeOutput]) -> list[SomeOutput]:
    return [output for output in candidates if output.is_open(page)]


def _wanted(ranges: Sequence[tuple[int, int]], lowest: int, highest: int) -> list[int]:
    return sorted({page for first, last in ranges for page in range(max(first, lowest), min(last, highest) + 1)})


def _runs(pages: list[int]) -> list[tuple[int, int, int]]:
    length = max(PAGES_A_RUN, -(-len(pages) // _MOST_RUNS))
    runs = (pages[start : start + length] for start in range(0, len(pages), length))
    return [(run[0], run[-1], len(run)) for run in runs]
