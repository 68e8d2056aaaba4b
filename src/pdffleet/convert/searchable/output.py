"""What ToSearchablePDF makes of a request's pages."""

import contextlib
import functools
import shutil

from msgspec.structs import replace

from pdffleet.convert.outputs import DocumentOutput, our_write
from pdffleet.convert.searchable.editing import EditablePdf
from pdffleet.convert.steps import Steps
from pdffleet.model.conversion import WHOLE_DOCUMENT, Request
from pdffleet.model.formats import SEARCHABLE
from pdffleet.model.outcome import Result
from pdffleet.model.page import Page
from pdffleet.model.warnings import WarningCase
from pdffleet.store.sinks.folder import stored_file

# These are untrue of a file that keeps all that it had.
_OF_EXTRACTED_TEXT = {"placeholder", "hidden_text:unjudged"}
# These advise OCR, and come from a page that was not to have any.
_WITHOUT_OCR = {"no_text", "no_text:picture", "garbled_text", "garbled_text:layer"}


class SearchableOutput(DocumentOutput):
    def __init__(self, request: Request, steps: Steps, files: contextlib.ExitStack) -> None:
        super().__init__(SEARCHABLE.name, request)
        self._steps, self._files = steps, files
        self._is_opened = False
        self._writer = None

    @functools.cached_property
    def _pdf(self) -> EditablePdf:
        return EditablePdf(self._request.pdf, self._request.options, self._files)

    def open(self, title: str, language: str, files: contextlib.ExitStack) -> None:
        self._is_opened = True

    def ocr_language(self, number: int) -> str | None:
        with self._steps.step(number, [self]):  # the first page opens the file
            if self._pdf.may_add_to(number):
                return self._request.options.ocr_language
        return None

    def takes(self, page: Page) -> bool:
        return page.overlay is not None

    def add(self, page: Page) -> None:
        assert page.overlay
        untrue = _OF_EXTRACTED_TEXT | _WITHOUT_OCR | (set() if page.overlay.lines else {"ocr", "garbled_text:ocr"})
        warnings: list[WarningCase] = [
            "hidden_text:kept" if case == "hidden_text" else case for case in page.warnings if case not in untrue
        ]
        if self._is_opened and page.overlay.lines:
            self._pdf.add(page.number, page.overlay)
        super().add(replace(page, warnings=warnings))

    def result(self) -> Result:
        result = super().result()
        if self._is_opened and not result.error:
            with self._steps.step(WHOLE_DOCUMENT, [self]):
                self._finish(result)
                return result
            return super().result()
        return result

    def _finish(self, result: Result) -> None:
        pdf, path = self._pdf, self._request.prefix + self.format.ending
        with open(self._request.pdf.path, "rb") as source, our_write(), open(path, "wb") as file:
            if pdf.is_changed:
                pdf.save(file)
            else:
                shutil.copyfileobj(source, file)
        result.outputs = [stored_file(path, self.format.ending)]
        result.warnings += pdf.warnings
        result.warning_pages |= {case: [] for case in pdf.warnings}
