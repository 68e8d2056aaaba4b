"""Splits pages into columns, and measures the horizontal distance between the columns' left margins."""

from collections import Counter, defaultdict
from typing import NamedTuple

from pdffleet.model.content.page import Block, Box, Listing, Page, Paragraph, Place, Table, places_of

_RIGHT_HALF = 0.45  # of the page's width: a second column starts to the right of this
_USUAL = 0.3  # a left edge is a margin if it occurs this often, relative to the commonest one
_TALL = 0.6  # of the page's height: the least height of columns that are not recognised by their prose
_SEVERAL_LINES = 1.8  # ems: a taller paragraph has more than one line


class Column(NamedTuple):
    page: Page
    blocks: list[Block]


class Margins:
    """The left edges of the prose seen so far, counted separately for each half of the odd and the even pages."""

    def __init__(self) -> None:
        self._lefts: defaultdict[tuple[int, bool], Counter[int]] = defaultdict(Counter)
        self._middle = 0.0

    def columns_of(self, page: Page) -> list[Column]:
        """Returns the page's blocks grouped into columns, and records the page's left margins."""
        self._middle = _RIGHT_HALF * page.width
        for block in page.blocks:
            if isinstance(block, Paragraph) and block.kind == "paragraph" and has_several_lines(block):
                for place in places_of(block, page.number):
                    self._lefts_at(place)[round(place.box.left)] += 1
        columns, above = [Column(page, [])], None
        for block in page.blocks:
            if block.role == "body" and block.kind != "footnote":
                if above and self._is_in_next_column(above, block.places[0].box if block.places else block.box, page):
                    columns.append(Column(page, []))
                above = block.places[-1].box if block.places else block.box
            columns[-1].blocks.append(block)
        return columns

    def offset(self, before: Place, after: Place) -> float:
        """Returns how much further from its own margin the second place starts than the first."""
        return after.box.left - before.box.left - self.shift(before, after)

    def shift(self, before: Place, after: Place) -> float:
        """Returns how far to the right the margin of one place lies from that of another."""
        one, other = self._lefts_at(before), self._lefts_at(after)
        if not (one and other):
            is_same_half = (before.box.left > self._middle) == (after.box.left > self._middle)
            return 0 if is_same_half else after.box.left - before.box.left
        left, next_left = _outermost_usual(one), _outermost_usual(other)
        return 0 if left in other or next_left in one else next_left - left

    def _lefts_at(self, place: Place) -> Counter[int]:
        return self._lefts[place.page % 2, place.box.left > self._middle]

    def _is_in_next_column(self, above: Box, box: Box, page: Page) -> bool:
        """Returns whether `box` starts a new column. Boxes merely side by side, as on a slide, do not."""
        first, second = sorted([above.left, box.left])
        if box.top >= above.bottom or not first < self._middle < second:
            return False
        if above.right > box.left and box.right > above.left:
            return False
        has_columns_of_prose = page.height > page.width and self._lefts[1, True].total() > 1
        return has_columns_of_prose or above.bottom - box.top > _TALL * page.height


def _outermost_usual(lefts: Counter[int]) -> int:
    """Returns the leftmost common edge, so that indented abstracts and quotations do not set the margin."""
    return min([left for left, count in lefts.items() if count >= _USUAL * max(lefts.values())])


def has_several_lines(paragraph: Paragraph) -> bool:
    return paragraph.box.bottom - paragraph.box.top > _SEVERAL_LINES * paragraph.size


def record_places(blocks: list[Block], page: int) -> None:
    """Fills in `places` on these blocks and their descendants, so that they can be moved to an earlier page."""
    for block in blocks:
        block.places = places_of(block, page)
        if isinstance(block, Listing):
            record_places([inner for item in block.items for inner in item.blocks], page)
        elif isinstance(block, Table):
            record_places([inner for row in block.rows for cell in row for inner in cell.blocks], page)
