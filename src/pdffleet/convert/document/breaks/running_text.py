"""Joins body paragraphs, code and lists across a page or column break, skipping footnotes, figures and tables."""

from collections.abc import Iterator
from typing import NamedTuple

from pdffleet.convert.document.breaks import lists, paragraphs
from pdffleet.convert.document.breaks.columns import Column, Margins, has_several_lines
from pdffleet.convert.document.font_sizes import is_smaller
from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.paragraphs import HyphenJudge
from pdffleet.model.content.page import Block, Listing, Paragraph, Picture, Place, Table, places_of, text_of

_MOST_PAGES_A_PARAGRAPH = 8  # a longer paragraph is left split, since its pages stay in memory
_HANG = 0.5  # ems: the least hanging indent of a list item's later lines
_PLACES_COMPARED = 6
_TEXT = ("paragraph", "heading", "list", "code", "reference")


class _End(NamedTuple):
    """A block that may continue after the break."""

    block: Block
    column: Column
    size: float  # the font size of its last paragraph


class TextJoiner:
    """Joins the text at the start of each column to the block that the previous columns ended with."""

    def __init__(self, margins: Margins, hyphens: HyphenJudge) -> None:
        self._margins, self._hyphens = margins, hyphens
        self.ends: list[_End] = []  # the last text block and, in case it is a note, earlier ones in a larger font
        self.last_note: tuple[Paragraph, int] | None = None  # with its page

    def add(self, column: Column) -> None:
        self._join_footnotes(column)
        blocks, ends = column.blocks, []
        if any(isinstance(block, Picture | Table) for block in blocks):  # the text may skip a column of floats
            ends = self.ends
        for end, start in ((each, at) for each in self.ends for at in _resumptions(blocks, each)):
            if whole := self._continued(end, column, start):
                ends = [end._replace(block=whole, size=_size(whole))]
                break
        for block in blocks:
            if block.kind in _TEXT:
                size = _size(block)
                ends = [end for end in ends if is_smaller(size, end.size) and block.kind not in ("code", "reference")]
                ends += [] if block.kind == "heading" else [_End(block, column, size)]
            elif _is_formula(block):
                ends = []
        oldest = column.page.number - _MOST_PAGES_A_PARAGRAPH
        self.ends = [end for end in ends if end.column.page.number > oldest or end.block.kind != "paragraph"]

    def _join_footnotes(self, column: Column) -> None:
        """Appends each footnote that has no label to the previous footnote, which it continues."""
        for note in [block for block in column.blocks if isinstance(block, Paragraph) and block.kind == "footnote"]:
            if self.last_note and not note.label:
                cut, page = self.last_note
                paragraphs.join_text(cut, note, self._hyphens)
                cut.places = places_of(cut, page) + places_of(note, column.page.number)
                column.blocks.remove(note)
            else:
                self.last_note = note, column.page.number
        if self.last_note and places_of(*self.last_note)[-1].page < column.page.number - 1:
            self.last_note = None

    def _continued(self, end: _End, column: Column, start: int) -> Block | None:
        """Moves the block's continuation out of the column. Returns the joined block, or None if there is none."""
        whole, blocks, page = end.block, column.blocks, column.page.number
        is_joined = self._join_paragraph(end, blocks, start, page)
        if listing := lists.as_listing(whole):
            if lists.extend(listing, end.column.page.number, blocks, start, page, self._margins):
                end.column.blocks[:] = [listing if block is whole else block for block in end.column.blocks]
                return listing
        return whole if is_joined else None

    def _join_paragraph(self, end: _End, blocks: list[Block], start: int, page: int) -> bool:
        """Joins `blocks[start]` to the last paragraph of `end` if it continues it. Returns whether it did."""
        open_lists, rest, first_page = lists.open_lists(end.block), blocks[start], end.column.page.number
        # A tagged PDF puts the rest of a split item into an item without a label.
        if isinstance(rest, Listing) and open_lists and rest.items and not rest.items[0].label and rest.items[0].blocks:
            is_joined = self._join_paragraph(end, rest.items[0].blocks, 0, page)
            rest.items = [item for item in rest.items if item.label or item.blocks]
            if not rest.items:
                del blocks[start]
            return is_joined
        cut = _last_leaf(end.block)
        if not (isinstance(cut, Paragraph) and isinstance(rest, Paragraph)):
            return False
        before, after = places_of(cut, first_page), places_of(rest, page)
        offset = max([self._margins.offset(place, after[0]) for place in _sample(before)])  # from the leftmost
        is_outside_item = (
            (open_lists or list_labels.opening(text_of(cut.lines[:1])))
            and offset < _HANG * cut.size
            and cut.indent <= 0
        )
        if (is_outside_item and rest.kind != "code" and rest.text[:1].isupper()) or not paragraphs.goes_on(
            cut, rest, offset
        ):
            return False
        if "code" in (cut.purpose, rest.purpose):
            paragraphs.join_code(cut, rest, offset)
        else:
            paragraphs.join_text(cut, rest, self._hyphens)
        cut.places, cut.anchor = before + after, cut.anchor or rest.anchor
        lists.add_places(open_lists, first_page, after)
        del blocks[start]
        return True


def _sample(places: list[Place]) -> list[Place]:
    """Returns the first and the last few places, since a code listing may span a thousand pages."""
    return places[:_PLACES_COMPARED] + places[_PLACES_COMPARED:][-_PLACES_COMPARED:]


def _last_leaf(block: Block) -> Block:
    open_lists = lists.open_lists(block)
    return open_lists[-1].items[-1].blocks[-1] if open_lists else block


def _size(block: Block) -> float:
    return leaf.size if isinstance(leaf := _last_leaf(block), Paragraph) else 0


def _resumptions(blocks: list[Block], end: _End) -> Iterator[int]:
    """Yields the indexes at which the text may resume: the top, and after each figure's or table's caption."""
    is_next = True
    for at, block in enumerate(blocks):
        if block.kind == "caption":
            if end.block.kind == "code" and not any(isinstance(each, Picture | Table) for each in blocks[: at + 2]):
                return  # the caption introduces another code listing
            is_next = True  # the text that was skipped may be the labels of a figure
        elif _is_formula(block):
            return
        elif block.kind in _TEXT and not (isinstance(block, Paragraph) and is_smaller(block.size, end.size)):
            if is_next:
                yield at
            if not isinstance(block, Paragraph) or block.level or (block.kind != "code" and has_several_lines(block)):
                return
            is_next = False


def _is_formula(block: Block) -> bool:
    """Returns whether the block is a display formula, which text never flows around as it does around a figure."""
    return block.kind == "formula" or (isinstance(block, Picture) and block.is_formula)
