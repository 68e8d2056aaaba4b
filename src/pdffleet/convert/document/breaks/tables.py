"""Handles a table that continues after a break: joins its parts, or else copies its header to each part."""

import copy
import itertools
import re
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.convert.document.breaks import paragraphs, table_parts
from pdffleet.convert.document.breaks.columns import Column, Margins, record_places
from pdffleet.convert.document.breaks.table_parts import Extents, Row
from pdffleet.convert.layout.blocks.captions import names_figure
from pdffleet.convert.layout.blocks.paragraphs import HyphenJudge
from pdffleet.model.content.page import Block, Cell, Paragraph, Place, Run, Table, places_of

_MOST_ROWS = 50_000  # a longer table is left split, since it stays in memory
_FULL_PAGE = 0.7  # of the page's height: a table that stops above this has ended, unless its header is repeated
_LONGEST_NOTICE = 200  # characters
_CONTINUED = (
    r"continue[ds]|cont['’]?d|cont\.|concluded|fortsetzung|fortgesetzt|suite|continuaci[oó]n|continua(?:ção)?|vervolg"
    r"|продолжение|окончание|续表?|續表?|続き|계속|接[上下]页"
)
_WHERE = r"(?:(?:on|from|in) (?:the )?(?:next|previous|following|last) (?:page|column)|overleaf|auf .{8,22} seite)"
_NOTICE = re.compile(rf"(?i)(?:^\W*|[(（\[–—,:.-] ?|\d )(?:{_CONTINUED})(?: {_WHERE})?\W*$")
_POINTER = re.compile(rf"(?i)\W*(?:{_CONTINUED}) {_WHERE}\W*")


class _End(NamedTuple):
    """A table that may continue after the break."""

    table: Table  # with all of its rows so far, or else its last part
    column: Column  # the column that holds `table`
    header: list[Row]
    caption: str
    extents: Extents  # of its last part
    place: Place
    last_column: Column  # in which that part was printed
    is_at_foot: bool


class TableJoiner:
    """Joins a table at the start of each column to the table that the previous column ended with."""

    def __init__(self, margins: Margins, hyphens: HyphenJudge, joins: bool) -> None:
        self._margins, self._hyphens, self._joins = margins, hyphens, joins
        self.end: _End | None = None

    def add(self, column: Column) -> None:
        body = [block for block in column.blocks if block.role == "body" and block.kind != "footnote"]
        end, self.end = self.end, None
        own = list(itertools.dropwhile(lambda block: _is_notice(block, end) or _is_figure(block), body))
        while own and (_is_notice(own[-1], None) or (len(own) > 1 and _stands_beside(own[-1], own[-2]))):
            own.pop()
        if end and own and (end := self._continued(end, own[0], column)):
            if self._joins:
                column.blocks[: column.blocks.index(own[0]) + 1] = _without_notices(column, own[0], end)
            if len(own) == 1:
                self.end = end if len(end.table.rows) < _MOST_ROWS else None
                return
        if own and isinstance(table := own[-1], Table) and table.rows:
            caption = own[-2].text if len(own) > 1 and isinstance(own[-2], Paragraph) and own[-2].describes else ""
            header, place = table_parts.header_of(table.rows), Place(column.page.number, table.box)
            record_places([inner for row in header for cell in row for inner in cell.blocks], place.page)
            extents = table_parts.extents_of(table.rows)
            self.end = _End(table, column, header, caption, extents, place, column, _is_at_foot(table, column))

    def _continued(self, end: _End, block: Block, column: Column) -> _End | None:
        """Continues the table with the block. Returns the table's new end, or None if the block is not part of it."""
        width, place = table_parts.width_of(end.header or end.table.rows[-1:]), Place(column.page.number, block.box)
        if not (rows := block.rows if isinstance(block, Table) else _loose_rows(block, width)):
            return None
        repeated = table_parts.repeated_rows(end.header, rows)
        has_body = len(end.table.rows) > len(end.header)
        if not repeated and (not end.is_at_foot or (has_body and table_parts.is_other_header(rows[0], end.table.rows))):
            return None
        extents = end.extents
        if isinstance(block, Table):
            if not (fitted := self._fitted(end, rows, place, width, is_sure=repeated > 0)):
                return None
            rows, extents = fitted
        for row in rows if self._joins or not repeated else ():
            for cell in row:
                cell.header &= not row[-1].header  # a row header stays a header
        for cell in [cell for row in end.header for cell in row]:
            cell.header = True
        table = end.table
        if self._joins:
            record_places([inner for row in rows for cell in row for inner in cell.blocks], place.page)
            table.places = [*places_of(table, end.column.page.number), place]
            self._add_rows(table, rows[repeated:])
            end.last_column.blocks[:] = [each for each in end.last_column.blocks if not _is_notice(each, None)]
        elif isinstance(block, Table):
            names = itertools.dropwhile(lambda row: len(row) == 1 < width, end.header)  # without any title
            table, block.rows = block, [*copy.deepcopy(list(names)), *rows[repeated:]]
        holder = end.column if self._joins else column
        return _End(table, holder, end.header, end.caption, extents, place, column, _is_at_foot(block, column))

    def _fitted(
        self, end: _End, rows: list[Row], place: Place, width: int, is_sure: bool
    ) -> tuple[list[Row], Extents] | None:
        """Returns the rows fitted to the table's columns, with the new extents, or None if they do not line up."""
        own, is_as_wide = table_parts.extents_of(rows), table_parts.width_of(rows) == width
        shifts = [self._margins.shift(end.place, place), 0, place.box.left - end.place.box.left]
        for shift in shifts if own and end.extents else ():
            if columns := table_parts.columns_for(own, end.extents, shift):
                extents = {at: (left + shift, right + shift) for at, (left, right) in end.extents.items()}
                if not is_as_wide and (refitted := table_parts.refitted(rows, columns, width)):
                    return refitted, extents
                if is_as_wide and len(set(columns.values())) == len(columns):
                    return rows, extents | own
        return (rows, own) if is_sure and is_as_wide else None

    def _add_rows(self, table: Table, rows: list[Row]) -> None:
        """Appends the rows to the table, merging the first into the table's last row if the break split that row."""
        last = table.rows[-1]
        if rows and len(rows[0]) == len(last) and not last[-1].header and _is_rest_of_row(rows[0]):
            for cell, rest in zip(last, rows.pop(0), strict=True):
                if cell.blocks and rest.blocks:
                    cut, first = cell.blocks[-1], rest.blocks[0]
                    if isinstance(cut, Paragraph) and isinstance(first, Paragraph):
                        paragraphs.join_text(cut, first, self._hyphens)
                        cut.places = places_of(cut, table.places[-2].page) + first.places
                        del rest.blocks[0]
                cell.blocks += rest.blocks
        table.rows += rows


def _is_figure(block: Block) -> bool:
    """Returns whether the block is a picture or its caption, which may come before the rest of a table on a page."""
    return block.kind == "picture" or (
        isinstance(block, Paragraph) and block.kind == "caption" and names_figure(block.text)
    )


def is_continuation_pointer(block: Block) -> bool:
    """Returns whether the block is only "continued on next page" or the like, which is dropped like a footer."""
    return isinstance(block, Paragraph) and len(block.lines) == 1 and bool(_POINTER.fullmatch(block.text))


def _stands_beside(block: Block, table: Block) -> bool:
    return isinstance(table, Table) and not isinstance(block, Table) and block.box.bottom < table.box.bottom


def _is_at_foot(block: Block, column: Column) -> bool:
    notes = [each.box.top for each in column.blocks if each.kind == "footnote"]
    return block.box.bottom > _FULL_PAGE * min([column.page.height, *notes])


def _is_notice(block: Block, end: _End | None) -> bool:
    """Returns whether the block is a notice such as "Table 2 (continued)", or repeats the caption or header."""
    if not isinstance(block, Paragraph) or block.role != "body":
        return False
    if end and (block.text == end.caption or table_parts.repeated_rows(end.header, [[Cell([block])]])):
        return True
    return len(block.text) < _LONGEST_NOTICE and bool(_NOTICE.search(block.text))


def _without_notices(column: Column, part: Block, end: _End) -> list[Block]:
    """Returns the column's blocks before `part`, without the continuation notices."""
    return [block for block in column.blocks[: column.blocks.index(part)] if not _is_notice(block, end)]


def _loose_rows(block: Block, width: int) -> list[Row]:
    """Returns a paragraph of tab-separated lines as rows. Layout does not see a table in only one or two rows."""
    if not isinstance(block, Paragraph) or block.kind != "paragraph":
        return []
    lines = [line.split("\t") for line in block.text.split("\n")]
    if any(len(cells) != width for cells in lines):
        return []
    return [[Cell([replace(block, lines=[[Run(text)]])]) for text in cells] for cells in lines]


def _is_rest_of_row(row: Row) -> bool:
    texts = [text for cell in row if (text := table_parts.text_of(cell))]
    return len(texts) < len(row) and all(text[0].islower() for text in texts)
