"""The two passes over a document's pages."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.convert.document import margins, page_breaks
from pdffleet.convert.document.edges import Edges, edges_of
from pdffleet.convert.document.heading_levels import HeadingLevels, Look, look_of
from pdffleet.convert.document.running_lines import running_lines
from pdffleet.convert.document.spelling import Spelling
from pdffleet.model.outline import Heading, Outline
from pdffleet.model.page import Block, BrokenWord, Listing, Page, Paragraph, Role, Table
from pdffleet.model.plain_text import text_of_block

_NEIGHBOURS = 6  # pages on each side that a page is compared with: heads change with the chapter
_LONGEST_ENTRY = 120  # characters of a heading in the outline


class _Candidate(NamedTuple):
    """A heading, unless it proves to be a running line."""

    place: int  # among the page's blocks
    look: Look
    level: int
    text: str


class _Sketch(NamedTuple):
    number: int
    edges: Edges
    stamps: dict[int, str]
    headings: list[_Candidate]
    is_tagged: bool
    broken_in_headings: list[BrokenWord]


class Survey:
    """Goes through the pages once. It keeps the headings, the distinct words, and which blocks are running lines."""

    def __init__(self, pages: Iterable[Page]) -> None:
        self._running: dict[int, dict[int, Role]] = {}  # by page, and by the block's place on it
        self._headings: list[tuple[Heading, Look | None]] = []  # with no look where the level is the author's
        self._page_count = 0
        self._ranking = HeadingLevels()
        self._spelling = Spelling()
        self._broken_in_headings: dict[int, list[BrokenWord]] = {}  # by page
        for sketch, neighbours in _with_neighbours(map(_sketch, self._spelling.noting(pages))):
            self._note(sketch, neighbours)
        self._levels = self._ranking.levels() if self._page_count > 1 else {}

    def outline(self) -> Outline:
        headings = [
            heading._replace(level=self._levels.get(look, heading.level)) if look else heading
            for heading, look in self._headings
        ]
        return Outline(self._page_count, [self._respelled(heading) for heading in headings])

    def revised(self, pages: Iterable[Page], drop_running: bool) -> Iterator[Page]:
        """`pages` are those that were surveyed. A single page is never changed in place, so it can be shared."""
        revised = (self._revised(self._spelling.revised(page), drop_running) for page in pages)
        return page_breaks.joined(revised, self._spelling.seam) if drop_running and self._page_count > 1 else revised

    def _respelled(self, heading: Heading) -> Heading:
        broken = self._broken_in_headings.get(heading.page)
        return heading._replace(text=self._spelling.revised_text(heading.text, broken)) if broken else heading

    def _note(self, sketch: _Sketch, neighbours: list[_Sketch]) -> None:
        self._page_count += 1
        lines = running_lines(sketch.edges, [each.edges for each in neighbours])
        running: dict[int, Role] = {line.place: line.side for line in lines}
        for index, text in sketch.stamps.items():
            if any(text in each.stamps.values() for each in neighbours):
                running[index] = "margin"
        if running:
            self._running[sketch.number] = running
        if sketch.broken_in_headings:
            self._broken_in_headings[sketch.number] = sketch.broken_in_headings
        headings = (each for each in sketch.headings if each.place not in running)
        for position, (_, look, level, text) in enumerate(headings, 1):
            self._ranking.count(look, level, sketch.is_tagged)
            self._headings.append((Heading(sketch.number, position, level, text), None if sketch.is_tagged else look))

    def _revised(self, page: Page, drop_running: bool) -> Page:
        running = self._running.get(page.number, {})
        dropped = running.keys() | margins.margin_noise(page) if drop_running else set()
        has_guessed_levels = self._levels and not page.has_tagged_headings
        blocks = []
        for index, block in enumerate(page.blocks):
            if index in dropped:
                continue
            if block.role != "margin":
                block = _with_role(block, running.get(index, "body"))
            if has_guessed_levels and isinstance(block, Paragraph) and block.kind == "heading":
                block = replace(block, level=self._levels.get(look_of(block), block.level))
            blocks.append(block)
        return replace(page, blocks=blocks)


def _sketch(page: Page) -> _Sketch:
    if page.is_gap:
        return _Sketch(page.number, edges_of(replace(page, blocks=[])), {}, [], False, [])
    headings = [
        _Candidate(index, look_of(block), block.level, " ".join(text_of_block(block).split())[:_LONGEST_ENTRY])
        for index, block in enumerate(page.blocks)
        if isinstance(block, Paragraph) and block.level and block.role != "margin"
    ]
    titles = " ".join([heading.text for heading in headings])
    broken = [word for word in page.broken_words if word.spelling in titles]
    return _Sketch(page.number, edges_of(page), margins.margin_stamps(page), headings, page.has_tagged_headings, broken)


def _with_neighbours(sketches: Iterator[_Sketch]) -> Iterator[tuple[_Sketch, list[_Sketch]]]:
    before: deque[_Sketch] = deque(maxlen=_NEIGHBOURS)
    ahead = deque(itertools.islice(sketches, _NEIGHBOURS + 1))
    while ahead:
        sketch = ahead.popleft()
        yield sketch, [*before, *ahead]
        before.append(sketch)
        ahead.extend(itertools.islice(sketches, 1))


def _with_role(block: Block, role: Role) -> Block:
    """A running line is no heading, however it is set."""
    if isinstance(block, Paragraph):
        level = block.level if role == "body" else 0
        return block if (block.role, block.level) == (role, level) else replace(block, role=role, level=level)
    if block.role == role:
        return block
    if isinstance(block, Listing):
        items = [replace(item, blocks=[_with_role(each, role) for each in item.blocks]) for item in block.items]
        return replace(block, role=role, items=items)
    if isinstance(block, Table):
        rows = [
            [replace(cell, blocks=[_with_role(each, role) for each in cell.blocks]) for cell in row]
            for row in block.rows
        ]
        return replace(block, role=role, rows=rows)
    return replace(block, role=role)
