"""From the places of a table's cells, and their words, to the table."""

import bisect
import itertools

from msgspec import Struct
from msgspec.structs import replace

from pdffleet.convert.layout.blocks.lists import gather_lists
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraph_of_lines, paragraphs_of
from pdffleet.convert.layout.drafts import Block, Cell, Table
from pdffleet.convert.layout.lines import Piece, line_of, pieces_of, rows_down_the_page
from pdffleet.convert.layout.regions.tables.typed import without_leader
from pdffleet.convert.marks import Box, Word


class Slot(Struct, gc=False, eq=False):
    row: int
    column: int
    rows: int
    columns: int
    words: list[Word]
    margins: tuple[float, float] | None = None  # between which its text wraps


class Plan(Struct):
    """Slots never overlap. A place that none covers is an empty cell."""

    slots: list[Slot]
    header_rows: int = 0  # where the header is not known, bold type decides
    blank_rows: list[int] = []  # those that are there to be filled in
    blank_columns: list[int] = []

    @property
    def filled(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.words]


def table_of(plan: Plan, box: Box, context: Context) -> Table:
    """Other rows and columns in which nothing starts are dropped."""
    filled = plan.filled
    rows = sorted({slot.row for slot in filled}.union(plan.blank_rows))
    columns = sorted({slot.column for slot in filled}.union(plan.blank_columns))
    cells: dict[tuple[int, int], Cell | None] = {}
    for slot in plan.slots:
        down, across = _kept(rows, slot.row, slot.rows), _kept(columns, slot.column, slot.columns)
        if down and across:
            if len(down) > 1 or len(across) > 1:
                cells.update(dict.fromkeys(itertools.product(down, across)))
            cells[down[0], across[0]] = Cell(_blocks(slot, context), len(across), len(down))
    order = range(len(columns))[:: -1 if context.right_to_left else 1]
    table = [[cell for at in order if (cell := cells.get((row, at), Cell([])))] for row in range(len(rows))]
    header_rows = bisect.bisect_left(rows, plan.header_rows) or _bold_rows(filled, rows)
    for cell in itertools.chain(*table[:header_rows]):
        cell.header = True
    return Table(table, box)


def _kept(used: list[int], start: int, length: int) -> range:
    return range(bisect.bisect_left(used, start), bisect.bisect_left(used, start + length))


def _bold_rows(filled: list[Slot], rows: list[int]) -> int:
    plain = {slot.row for slot in filled if not slot.words[0].style.bold}
    if not plain or rows[0] in plain:
        return 0
    return len(_kept(rows, rows[0], max([slot.rows for slot in filled if slot.row == rows[0]], default=0)))


def _with_scripts(pieces: list[Piece]) -> list[Piece]:
    """Joins a script that stands under or over another to the text before both."""
    joined = pieces[:1]
    for piece in pieces[1:]:
        base, script = joined[-1], piece.spans[0]
        if script.size < base.size and base.x0 < script.x0 < base.x1 and abs(script.y - base.y) < base.size / 2:
            text, x1 = f"{base.text} {piece.text}", max(base.x1, piece.x1)
            joined[-1] = replace(base, spans=base.spans + piece.spans, text=text, x1=x1)
        else:
            joined.append(piece)
    return joined


def _blocks(slot: Slot, context: Context) -> list[Block]:
    if not slot.words:
        return []
    words = without_leader(slot.words)
    if len(words) == 1:  # as most cells have
        return [paragraph_of_lines([line_of(pieces_of(words), context.right_to_left)], [False], context)]
    blocks: list[Block] = []
    for angle in sorted({word.angle for word in words}):
        group = [word for word in words if word.angle == angle]
        lines = [line_of(row, context.right_to_left) for row in rows_down_the_page(_with_scripts(pieces_of(group)))]
        blocks += paragraphs_of(lines, context, slot.margins if angle == context.angle else None)
    return gather_lists(blocks) if len(blocks) > 1 else blocks
