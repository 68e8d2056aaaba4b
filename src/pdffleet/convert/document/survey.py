"""The two passes over a document's pages: one collects facts, and the other revises the pages with them."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.convert.document import margins
from pdffleet.convert.document.breaks import joining
from pdffleet.convert.document.edges import Edges, edges_of
from pdffleet.convert.document.heading_levels import HeadingCandidate, headings_on, levels_of
from pdffleet.convert.document.references import with_references
from pdffleet.convert.document.running_lines import running_lines
from pdffleet.convert.document.spelling import Spelling
from pdffleet.model.content.outline import Heading, Outline
from pdffleet.model.content.page import Block, BrokenWord, Listing, Page, Paragraph, Role, Table

_NEIGHBOURS = 6  # pages on each side that a page is compared with: heads change with the chapter
_LONGEST_ENTRY = 120  # characters of a heading in the outline


class _PageFacts(NamedTuple):
    """The facts about one page that are needed to compare it with its neighbours."""

    number: int
    edges: Edges
    stamps: dict[int, str]
    headings: dict[int, HeadingCandidate]  # by block index; some may turn out to be running lines
    broken_in_headings: list[BrokenWord]


class Survey:
    """Reads the pages once, and keeps the headings, the distinct words, and which blocks are running lines."""

    def __init__(self, pages: Iterable[Page]) -> None:
        self._running: dict[int, dict[int, Role]] = {}  # by page and block index
        self._headings: dict[tuple[int, int], HeadingCandidate] = {}  # by page and block index
        self._page_count = 0
        self._spelling = Spelling()
        self._broken_in_headings: dict[int, list[BrokenWord]] = {}  # by page
        for facts, neighbours in _with_neighbours(map(_facts_of, self._spelling.noting(pages))):
            self._note(facts, neighbours)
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
        """Yields the surveyed `pages` with running lines, heading levels, hyphens, references and breaks resolved.

        The page of a one-page document is never changed in place, so it can be shared.
        """
        revised = with_references(self._revised(self._spelling.revised(page), drop_running) for page in pages)
        return joining.joined(revised, self._spelling.seam, drop_running) if self._page_count > 1 else revised

    def _respelled(self, heading: Heading) -> Heading:
        broken = self._broken_in_headings.get(heading.page)
        return heading._replace(text=self._spelling.revised_text(heading.text, broken)) if broken else heading

    def _note(self, facts: _PageFacts, neighbours: list[_PageFacts]) -> None:
        self._page_count += 1
        lines = running_lines(facts.edges, [each.edges for each in neighbours])
        running: dict[int, Role] = {line.place: line.side for line in lines}
        for index, text in facts.stamps.items():
            if any(text in each.stamps.values() for each in neighbours):
                running[index] = "margin"
        if running:
            self._running[facts.number] = running
        if facts.broken_in_headings:
            self._broken_in_headings[facts.number] = facts.broken_in_headings
        self._headings |= {(facts.number, at): each for at, each in facts.headings.items() if at not in running}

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


def _facts_of(page: Page) -> _PageFacts:
    if page.is_gap:
        return _PageFacts(page.number, edges_of(replace(page, blocks=[])), {}, {}, [])
    headings = headings_on(page)
    titles = " ".join([heading.text for heading in headings.values()])
    broken = [word for word in page.broken_words if word.spelling in titles]
    return _PageFacts(page.number, edges_of(page), margins.margin_stamps(page), headings, broken)


def _with_neighbours(all_facts: Iterator[_PageFacts]) -> Iterator[tuple[_PageFacts, list[_PageFacts]]]:
    before: deque[_PageFacts] = deque(maxlen=_NEIGHBOURS)
    ahead = deque(itertools.islice(all_facts, _NEIGHBOURS + 1))
    while ahead:
        facts = ahead.popleft()
        yield facts, [*before, *ahead]
        before.append(facts)
        ahead.extend(itertools.islice(all_facts, 1))


def _with_role(block: Block, role: Role) -> Block:
    """Returns the block with this role. A running line loses its heading level, whatever its font."""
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
