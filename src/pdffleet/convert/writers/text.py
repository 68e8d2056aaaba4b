"""ToText: the page model as plain text."""

from typing import TextIO

from pdffleet.model.content.page import Page
from pdffleet.model.content.plain_text import text_of_blocks
from pdffleet.options.parts import ConvertOptions


class Writer:
    def __init__(self, file: TextIO, title: str, language: str, options: ConvertOptions) -> None:
        self._file = file
        self._marks_pages = options.page_marks
        self._started = False
        self.page_starts: list[tuple[int, int]] = []

    def add(self, page: Page) -> None:
        self.page_starts.append((page.number, self._file.tell()))
        text = text_of_blocks(page.blocks, "\n\n")
        if self._marks_pages:  # even an empty page has its place, so that pages can be counted
            self._file.write(("\f" if self._started else "") + (text and text + "\n"))
            self._started = True
        elif text:
            self._file.write(("\n" if self._started else "") + text + "\n")
            self._started = True

    def finish(self) -> None:
        pass
