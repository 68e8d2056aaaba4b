"""Puts the cells of a tagged table under their headings. Browsers leave empty cells out of the tags."""

from pdffleet.convert.layout.drafts import Cell
from pdffleet.convert.marks import Box

_FLUSH = 0.5  # points


def realigned(rows: list[list[Cell]]) -> list[list[Cell]]:
    """Each row is given empty cells where its own are missing, as the fullest rows show."""
    width = max(sum(cell.columns for cell in row) for row in rows)
    full = [row for row in rows if len(row) == width and all(cell.blocks for cell in row)]
    if not full:
        return rows
    columns = [Box.around([_box(row[at]) for row in full]) for at in range(width)]
    covered_until = [0] * width  # by a cell that spans rows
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
