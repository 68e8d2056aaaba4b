"""The output of the ToSearchablePDF operation."""

import contextlib

from msgspec.structs import replace

from pdffleet.convert.outputs import DocumentOutput
from pdffleet.convert.searchable.editing import EditablePdf
from pdffleet.convert.steps import Steps
from pdffleet.model.content.page import Page
from pdffleet.model.conversion import WHOLE_DOCUMENT, Request
from pdffleet.model.formats import SEARCHABLE
from pdffleet.model.outcome import Result
from pdffleet.model.warnings import WarningCase
from pdffleet.store.sinks.folder import stored_file

_ENDING = ".searchable.pdf"  # in a shard, it lies beside the original

# These warnings do not apply to a file that keeps all its content.
_OF_EXTRACTED_TEXT = {"placeholder", "hidden_text:unjudged"}
# These warnings advise OCR, and come from a page that was deliberately left without it.
_WITHOUT_OCR = {"no_text", "no_text:picture", "garbled_text", "garbled_text:layer"}


class SearchableOutput(DocumentOutput):
    def __init__(self, request: Request, steps: Steps, files: contextlib.ExitStack) -> None:
        super().__init__(SEARCHABLE.name, request)
        self._steps = steps
        self._pdf = EditablePdf(request.pdf, request.options, files)

    def open(self, title: str, language: str, files: contextlib.ExitStack) -> None:
        self._writer = self._pdf

    def ocr_language(self, number: int) -> str | None:
        with self._steps.step(number, [self]):  # the first page opens the file
            if self._pdf.may_add_to(number):
                return self._request.options.ocr_language
        return None

    def takes(self, page: Page) -> bool:
        return page.overlay is not None

    def add(self, page: Page) -> None:
        has_words = page.overlay and page.overlay.lines
        untrue = _OF_EXTRACTED_TEXT | _WITHOUT_OCR | (set() if has_words else {"ocr", "garbled_text:ocr"})
        warnings: list[WarningCase] = [
            "hidden_text:kept" if case == "hidden_text" else case for case in page.warnings if case not in untrue
        ]
        super().add(replace(page, warnings=warnings))

    def result(self) -> Result:
        with self._steps.step(WHOLE_DOCUMENT, [self]):  # saving may fail, hang or crash, at no cost to other outputs
            return super().result()
        return super().result()

    def _finish(self, result: Result) -> None:
        warnings = self._pdf.save(path := self._request.prefix + _ENDING)
        result.outputs = [stored_file(path, _ENDING)]
        result.warnings += warnings
        result.warning_pages |= {case: [] for case in warnings}
