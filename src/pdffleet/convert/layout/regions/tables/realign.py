"""Moves the cells of a tagged table under their headers, since browsers leave empty cells out of the tags."""

import bisect
import itertools
from operator import attrgetter

from pdffleet.convert.layout.drafts import Cell
from pdffleet.convert.marks import Box

_FLUSH = 0.5  # points


def realigned(rows: list[list[Cell]]) -> list[list[Cell]]:
    """Returns the rows with empty cells inserted where cells are missing, judging by the fullest rows."""
    width = max(sum(cell.columns for cell in row) for row in rows)
    full = [row for row in rows if len(row) == width and all(cell.blocks for cell in row)]
    if not full:
        return rows
    columns = [Box.around([_box(row[at]) for row in full]) for at in range(width)]
    if any(left.x1 > right.x0 for left, right in itertools.pairwise(columns)) and (own := _strips(rows)):
        columns, width = own, len(own)  # no row has all its cells
    covered_until = [0] * width  # for each column, the row at which a cell that spans rows ends
    aligned = []
    for number, row in enumerate(rows):
        free = [at for at in range(width) if covered_until[at] <= number]
        if sum(cell.columns for cell in row) < len(free):
            row = _spread([cell for cell in row if cell.blocks], [columns[at] for at in free])
        places = iter(free)
        for cell in row:
            for _, at in zip(range(cell.columns), places, strict=False):
                covered_until[at] = number + cell.rows
        aligned.append(row)
    return aligned


def _strips(rows: list[list[Cell]]) -> list[Box]:
    """Returns the vertical strips that the text falls into, if each row has its cells in different strips."""
    if any(cell.columns > 1 or cell.rows > 1 for row in rows for cell in row):
        return []
    boxes = [[_box(cell) for cell in row if cell.blocks] for row in rows]
    if any(below[0].bottom < above[0].top for above, below in itertools.pairwise(filter(None, boxes))):
        return []  # the table continues in the page's next column
    strips: list[Box] = []
    for box in sorted(itertools.chain(*boxes), key=attrgetter("x0")):
        strips.append(Box.around([strips.pop(), box]) if strips and box.x0 < strips[-1].x1 else box)
    places = [[bisect.bisect(strips, box.x0, key=attrgetter("x0")) for box in row] for row in boxes]
    return strips if len(strips) > max(map(len, rows)) and all(row == sorted(set(row)) for row in places) else []


def _spread(cells: list[Cell], columns: list[Box]) -> list[Cell]:
    row: list[Cell] = []
    used, needed = 0, sum(cell.columns for cell in cells)
    for cell in cells:
        choices = range(used, len(columns) - needed + 1)
        at = max(choices, key=lambda at: _fit(cell, Box.around(columns[at : at + cell.columns])))
        row += [*[Cell([]) for _ in range(at - used)], cell]
        used, needed = at + cell.columns, needed - cell.columns
    return row + [Cell([]) for _ in range(len(columns) - used)]


def _fit(cell: Cell, column: Box) -> tuple[bool, float]:
    box = _box(cell)
    return abs(box.x0 - column.x0) < _FLUSH, min(box.x1, column.x1) - max(box.x0, column.x0)


def _box(cell: Cell) -> Box:
    return Box.around([block.box for block in cell.blocks])
