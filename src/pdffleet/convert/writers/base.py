"""The base class of the HTML and JSON writers, whose files have a header, the pages and an ending."""

from abc import ABC, abstractmethod
from typing import TextIO

from pdffleet.convert.language import sample_of
from pdffleet.convert.writers.document_info import DocumentInfo, document_info
from pdffleet.model.content.page import Page

_SAMPLE_LENGTH = 9000  # characters: several pages, since the first may be a cover or an abstract in English


class WriterWithHeader(ABC):
    """A writer whose file starts with the document's title and language, which are found from the first pages."""

    ending: str  # of the file

    def __init__(self, file: TextIO, title: str, language: str) -> None:
        self._file = file
        self._declared = title, language
        self._started = False
        self._opening_gaps: list[Page] = []  # failed pages that wait until the header is written
        self._sample = ""

    def preview(self, page: Page) -> None:
        if len(self._sample) < _SAMPLE_LENGTH and not page.is_gap:
            self._sample += sample_of(page)

    def add(self, page: Page) -> None:
        if not self._started:
            if page.is_gap:
                self._opening_gaps.append(page)
                return
            self._start(page)
        self._write_page(page)

    def finish(self) -> None:
        if not self._started:
            self._start(None)
        self._file.write(self.ending)

    def _start(self, first: Page | None) -> None:
        self._started = True
        self._write_opening(
            document_info(*self._declared, list(first.paragraphs()) if first else [], self._sample), first
        )
        for gap in self._opening_gaps:
            self._write_page(gap)

    @abstractmethod
    def _write_opening(self, info: DocumentInfo, first: Page | None) -> None: ...

    @abstractmethod
    def _write_page(self, page: Page) -> None: ...
