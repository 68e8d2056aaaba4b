"""What the writers of HTML and JSON share: a head, the pages and an ending."""

from abc import ABC, abstractmethod
from typing import TextIO

from pdffleet.convert.writers.naming import Naming, naming
from pdffleet.model.page import Page


class HeadedWriter(ABC):
    """A writer whose file opens with the document's names, which its first real page decides."""

    ending: str  # of the file

    def __init__(self, file: TextIO, title: str, language: str) -> None:
        self._file = file
        self._declared = title, language
        self._started = False
        self._opening_gaps: list[Page] = []  # they wait for the head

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
        self._write_opening(naming(*self._declared, list(first.paragraphs()) if first else []), first)
        for gap in self._opening_gaps:
            self._write_page(gap)

    @abstractmethod
    def _write_opening(self, named: Naming, first: Page | None) -> None: ...

    @abstractmethod
    def _write_page(self, page: Page) -> None: ...
