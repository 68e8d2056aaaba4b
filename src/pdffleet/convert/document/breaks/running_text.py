"""Carries the running text over a break: its paragraphs, code and lists, past any notes and floats."""

from collections.abc import Iterator
from typing import NamedTuple

from pdffleet.convert.document.breaks import lists as cut_lists
from pdffleet.convert.document.breaks import paragraphs as cut_paragraphs
from pdffleet.convert.document.breaks.columns import Column, Margins, has_several_lines
from pdffleet.convert.document.type_sizes import is_smaller
from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.paragraphs import HyphenJudge
from pdffleet.model.content.page import Block, Listing, Paragraph, Picture, Place, Table, places_of, text_of

_MOST_PAGES_A_PARAGRAPH = 8  # they are held in memory
_HANG = 0.5  # ems: the lines of an item stand further in than its label
_PLACES_COMPARED = 6
_TEXT = ("paragraph", "heading", "list", "code", "reference")


class _End(NamedTuple):
    """A block that may go on."""

    block: Block
    column: Column
    size: float  # of its last type


class CutText:
    def __init__(self, margins: Margins, hyphens: HyphenJudge) -> None:
        self._margins, self._hyphens = margins, hyphens
        self.ends: list[_End] = []  # the last of the text, and any in larger type before it, since it may be a note
        self.last_note: tuple[Paragraph, int] | None = None  # with its page

    def add(self, column: Column) -> None:
        self._carry_note(column)
        blocks, ends = column.blocks, []
        if any(isinstance(block, Picture | Table) for block in blocks):  # the text may skip a column of floats
            ends = self.ends
        for end, start in ((each, at) for each in self.ends for at in _resumptions(blocks, each)):
            if whole := self._carried_on(end, column, start):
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

    def _carry_note(self, column: Column) -> None:
        """A footnote with no label is the rest of the one before it."""
        for note in [block for block in column.blocks if isinstance(block, Paragraph) and block.kind == "footnote"]:
            if self.last_note and not note.label:
                cut, page = self.last_note
                cut_paragraphs.join_text(cut, note, self._hyphens)
                cut.places = places_of(cut, page) + places_of(note, column.page.number)
                column.blocks.remove(note)
            else:
                self.last_note = note, column.page.number
        if self.last_note and places_of(*self.last_note)[-1].page < column.page.number - 1:
            self.last_note = None

    def _carried_on(self, end: _End, column: Column, start: int) -> Block | None:
        """Moves what belongs to the block out of the column. Returns the whole, or None if nothing belongs to it."""
        whole, blocks, page = end.block, column.blocks, column.page.number
        is_joined = self._join_paragraph(end, blocks, start, page)
        if listing := cut_lists.as_listing(whole):
            if cut_lists.extend(listing, end.column.page.number, blocks, start, page, self._margins):
                end.column.blocks[:] = [listing if block is whole else block for block in end.column.blocks]
                return listing
        return whole if is_joined else None

    def _join_paragraph(self, end: _End, blocks: list[Block], start: int, page: int) -> bool:
        """Tags put the rest of an item into an item without a label."""
        lists, rest, first_page = cut_lists.open_lists(end.block), blocks[start], end.column.page.number
        if isinstance(rest, Listing) and lists and rest.items and not rest.items[0].label and rest.items[0].blocks:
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
            (lists or list_labels.opening(text_of(cut.lines[:1]))) and offset < _HANG * cut.size and cut.indent <= 0
        )
        if (is_outside_item and rest.kind != "code" and rest.text[:1].isupper()) or not cut_paragraphs.goes_on(
            cut, rest, offset
        ):
            return False
        if "code" in (cut.purpose, rest.purpose):
            cut_paragraphs.join_code(cut, rest, offset)
        else:
            cut_paragraphs.join_text(cut, rest, self._hyphens)
        cut.places, cut.anchor = before + after, cut.anchor or rest.anchor
        cut_lists.add_places(lists, first_page, after)
        del blocks[start]
        return True


def _sample(places: list[Place]) -> list[Place]:
    """Returns the first and the last few, since a listing may run through a thousand pages."""
    return places[:_PLACES_COMPARED] + places[_PLACES_COMPARED:][-_PLACES_COMPARED:]


def _last_leaf(block: Block) -> Block:
    lists = cut_lists.open_lists(block)
    return lists[-1].items[-1].blocks[-1] if lists else block


def _size(block: Block) -> float:
    return leaf.size if isinstance(leaf := _last_leaf(block), Paragraph) else 0


def _resumptions(blocks: list[Block], end: _End) -> Iterator[int]:
    """Yields where the text may start again: at the top, and under each float, whose labels may be loose text."""
    is_next = True
    for at, block in enumerate(blocks):
        if block.kind == "caption":
            if end.block.kind == "code" and not any(isinstance(each, Picture | Table) for each in blocks[: at + 2]):
                return  # it opens another listing
            is_next = True
        elif _is_formula(block):
            return
        elif block.kind in _TEXT and not (isinstance(block, Paragraph) and is_smaller(block.size, end.size)):
            if is_next:
                yield at
            if not isinstance(block, Paragraph) or block.level or (block.kind != "code" and has_several_lines(block)):
                return
            is_next = False


def _is_formula(block: Block) -> bool:
    """A displayed formula is no float: it is read in its turn."""
    return block.kind == "formula" or (isinstance(block, Picture) and block.is_formula)
