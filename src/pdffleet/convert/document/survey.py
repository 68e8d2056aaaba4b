"""The two passes over a document's pages."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.convert.document import margins
from pdffleet.convert.document.breaks import joining as page_breaks
from pdffleet.convert.document.edges import Edges, edges_of
from pdffleet.convert.document.heading_levels import Found, headings_on, levels_of
from pdffleet.convert.document.references import with_references
from pdffleet.convert.document.running_lines import running_lines
from pdffleet.convert.document.spelling import Spelling
from pdffleet.model.content.outline import Heading, Outline
from pdffleet.model.content.page import Block, BrokenWord, Listing, Page, Paragraph, Role, Table

_NEIGHBOURS = 6  # pages on each side that a page is compared with: heads change with the chapter
_LONGEST_ENTRY = 120  # characters of a heading in the outline


class _Sketch(NamedTuple):
    number: int
    edges: Edges
    stamps: dict[int, str]
    headings: dict[int, Found]  # by place. Some may prove to be running lines
    broken_in_headings: list[BrokenWord]


class Survey:
    """Goes through the pages once. It keeps the headings, the distinct words, and which blocks are running lines."""

    def __init__(self, pages: Iterable[Page]) -> None:
        self._running: dict[int, dict[int, Role]] = {}  # by page, and by the block's place on it
        self._headings: dict[tuple[int, int], Found] = {}  # by page and place
        self._page_count = 0
        self._spelling = Spelling()
        self._broken_in_headings: dict[int, list[BrokenWord]] = {}  # by page
        for sketch, neighbours in _with_neighbours(map(_sketch, self._spelling.noting(pages))):
            self._note(sketch, neighbours)
        self._levels = dict(zip(self._headings, levels_of([*self._headings.values()]), strict=True))

    def outline(self) -> Outline:
        kept = [(self._headings[key], level) for key, level in self._levels.items() if level]
        headings = [
            Heading(page, position, level, found.text[:_LONGEST_ENTRY])
            for page, on_page in itertools.groupby(kept, lambda pair: pair[0].page)
            for position, (found, level) in enumerate(on_page, 1)
        ]
        return Outline(self._page_count, [self._respelled(heading) for heading in headings])

    def revised(self, pages: Iterable[Page], drop_running: bool) -> Iterator[Page]:
        """`pages` are those that were surveyed. A single page is never changed in place, so it can be shared."""
        revised = with_references(self._revised(self._spelling.revised(page), drop_running) for page in pages)
        return page_breaks.joined(revised, self._spelling.seam, drop_running) if self._page_count > 1 else revised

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
        self._headings |= {(sketch.number, at): each for at, each in sketch.headings.items() if at not in running}

    def _revised(self, page: Page, drop_running: bool) -> Page:
        running = self._running.get(page.number, {})
        dropped = running.keys() | margins.margin_noise(page) if drop_running else set()
        blocks = []
        for index, block in enumerate(page.blocks):
            if index in dropped:
                continue
            if block.role != "margin":
                block = _with_role(block, running.get(index, "body"))
            if isinstance(block, Paragraph) and block.kind == "heading":
                block = replace(block, level=self._levels[page.number, index])
            blocks.append(block)
        return replace(page, blocks=blocks)


def _sketch(page: Page) -> _Sketch:
    if page.is_gap:
        return _Sketch(page.number, edges_of(replace(page, blocks=[])), {}, {}, [])
    headings = headings_on(page)
    titles = " ".join([heading.text for heading in headings.values()])
    broken = [word for word in page.broken_words if word.spelling in titles]
    return _Sketch(page.number, edges_of(page), margins.margin_stamps(page), headings, broken)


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
