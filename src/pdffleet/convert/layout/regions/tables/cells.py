"""Builds a table from a plan: the positions of its cells and the words in them."""

import bisect
import itertools
import re

from msgspec import Struct
from msgspec.structs import replace

from pdffleet.convert.layout.blocks.lists import gather_lists
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraph_of_lines, paragraphs_of
from pdffleet.convert.layout.drafts import Block, Cell, Table, paragraphs_in
from pdffleet.convert.layout.lines import Segment, line_of, rows_down_the_page, segments_of
from pdffleet.convert.layout.regions.tables.typed import without_leader
from pdffleet.convert.marks import Box, Panel, Word

_AMOUNT = re.compile(r"\W*\d+[.,]\d[\d.,]*\W*")
_ROWS_COMPARED = 4  # rows below the first: enough to distinguish a shaded header from stripes


class Slot(Struct, gc=False, eq=False):
    """A planned cell: its first row and column, how many of each it spans, and its words."""

    row: int
    column: int
    rows: int
    columns: int
    words: list[Word]
    margins: tuple[float, float] | None = None  # the left and right edges at which the text wraps


class Plan(Struct):
    """The cells of a table, as slots that never overlap. A position that no slot covers is an empty cell."""

    slots: list[Slot]
    header_rows: int = 0
    blank_rows: list[int] = []  # rows of a form that are left blank to be filled in
    blank_columns: list[int] = []

    @property
    def filled(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.words]


def table_of(plan: Plan, box: Box, context: Context) -> Table:
    """Builds the table. Rows and columns in which no text starts are dropped, except the plan's blank ones."""
    filled = plan.filled
    rows = sorted({slot.row for slot in filled}.union(plan.blank_rows))
    columns = sorted({slot.column for slot in filled}.union(plan.blank_columns))
    cells: dict[tuple[int, int], Cell | None] = {}
    for slot in plan.slots:
        down, across = _kept(rows, slot.row, slot.rows), _kept(columns, slot.column, slot.columns)
        if down and across:
            if len(down) > 1 or len(across) > 1:
                cells.update(dict.fromkeys(itertools.product(down, across)))
            cells[down[0], across[0]] = Cell(blocks_in_cell(slot.words, slot.margins, context), len(across), len(down))
    order = range(len(columns))[:: -1 if context.right_to_left else 1]
    table = [[cell for at in order if (cell := cells.get((row, at), Cell([])))] for row in range(len(rows))]
    mark_header(table, bisect.bisect_left(rows, plan.header_rows))
    return Table(table, box)


def mark_header(rows: list[list[Cell]], length: int) -> None:
    for number, row in enumerate(rows):
        for cell in row:
            cell.header = number < length


def mark_styled_headers(blocks: list[Block], panels: list[Panel]) -> None:
    """Gives a header to each table that has none, if its first row stands out."""
    for rows in [block.rows for block in blocks if isinstance(block, Table) and block.rows]:
        if any(cell.header for cell in rows[0][1:]):
            continue
        # Titles may run across the top, and a heading that spans columns may come above those columns' own headings.
        top = next((at for at, row in enumerate(rows[:_ROWS_COMPARED]) if len([c for c in row if c.blocks]) > 1), 0)
        if _stands_out(rows[top : top + _ROWS_COMPARED + 1], panels):
            length = top + max([cell.rows for cell in rows[top]])
            has_subheadings = not all(cell.blocks for cell in rows[top][1:]) and _stands_out(
                rows[length : length + 2], panels
            )
            mark_header(rows, length + has_subheadings)


def _stands_out(rows: list[list[Cell]], panels: list[Panel]) -> bool:
    """Returns whether the first row has no amounts, and is bolder than the others or has its own shading."""
    if len(rows) < 2:
        return False
    first, *rest = [[each.printed[0] for cell in row for each in paragraphs_in(cell.blocks)] for row in rows]
    if not first or not (rest := [lines for lines in rest if lines]) or any(_AMOUNT.fullmatch(e.text) for e in first):
        return False
    if all(line.spans[0].style.bold for line in first) and not all(line.bold for lines in rest for line in lines):
        return True
    own, *others = [
        [panel.colour for panel in panels if panel.colour is not None and panel.box.holds_middle_of(segment)][-1:]
        for segment in [lines[-1].segments[0] for lines in [first, *rest]]
    ]
    return bool(own) and own not in others


def _kept(used: list[int], start: int, length: int) -> range:
    return range(bisect.bisect_left(used, start), bisect.bisect_left(used, start + length))


def _with_scripts(segments: list[Segment]) -> list[Segment]:
    """Returns the segments with each stacked subscript or superscript joined to its base."""
    joined = segments[:1]
    for segment in segments[1:]:
        base, script = joined[-1], segment.spans[0]
        if script.size < base.size and base.x0 < script.x0 < base.x1 and abs(script.y - base.y) < base.size / 2:
            text, x1 = f"{base.text} {segment.text}", max(base.x1, segment.x1)
            joined[-1] = replace(base, spans=base.spans + segment.spans, text=text, x1=x1)
        else:
            joined.append(segment)
    return joined


def blocks_in_cell(words: list[Word], margins: tuple[float, float] | None, context: Context) -> list[Block]:
    if not words:
        return []
    words = without_leader(words)
    if len(words) == 1:  # a fast path for most cells
        return [paragraph_of_lines([line_of(segments_of(words), context.right_to_left)], [False], context)]
    blocks: list[Block] = []
    for angle in sorted({word.angle for word in words}):
        group = [word for word in words if word.angle == angle]
        lines = [line_of(row, context.right_to_left) for row in rows_down_the_page(_with_scripts(segments_of(group)))]
        blocks += paragraphs_of(lines, context, margins if angle == context.angle else None)
    return gather_lists(blocks) if len(blocks) > 1 else blocks
