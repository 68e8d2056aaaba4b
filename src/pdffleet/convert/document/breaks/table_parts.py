"""Compares the parts of a table that a break has split, and fits the rows of one part to the columns of another."""

import itertools
from collections import Counter

from pdffleet.convert.layout.regions.tables.structure.phrases import is_figure
from pdffleet.model.content.page import Cell, cells_placed, paragraphs_in
from pdffleet.model.content.plain_text import text_of_blocks

_SLACK = 2  # points by which a column may miss its counterpart
_ROWS_COMPARED = 5

Row = list[Cell]
Extents = dict[int, tuple[float, float]]  # by column: the left and right edges of its text


def text_of(cell: Cell) -> str:
    return text_of_blocks(cell.blocks, " ")


def width_of(rows: list[Row]) -> int:
    return max([column + cell.columns for _, column, cell in cells_placed(rows)], default=0)


def extents_of(rows: list[Row]) -> Extents:
    """Returns each column's horizontal extent. A header cell may overhang, so it counts only in an empty column."""
    extents: Extents = {}
    for _, column, cell in reversed(list(cells_placed(rows))):
        if cell.columns > 1 or (cell.header and column in extents):
            continue
        for box in [block.box for block in cell.blocks]:
            left, right = extents.get(column, (box.left, box.right))
            extents[column] = min(left, box.left), max(right, box.right)
    return extents


def header_of(rows: list[Row]) -> list[Row]:
    """Returns the rows that are marked as the header, or else the first row if it holds no numbers."""
    marked = list(itertools.takewhile(lambda row: bool(row) and row[-1].header, rows))
    has_numbers = any(is_figure(text) for cell in rows[0] if (text := text_of(cell)))
    return marked or ([] if has_numbers else rows[:1])


def repeated_rows(header: list[Row], rows: list[Row]) -> int:
    """Returns how many leading rows only repeat the header, however its words are divided among their cells."""

    def letters(rows: list[Row]) -> Counter[str]:
        return Counter("".join("".join([text_of(cell) for row in rows for cell in row]).split()))

    wanted = [letters(header[start:]) for start in range(len(header))]  # a title across the top may not be repeated
    return next((count for count in range(len(header) + 1, 0, -1) if letters(rows[:count]) in wanted), 0)


def is_other_header(row: Row, above: list[Row]) -> bool:
    """Returns whether the row starts another table: it alone is bold, or it has words in the numeric columns."""
    body = above[-_ROWS_COMPARED:]
    if _is_bold(row) and not any(map(_is_bold, body)):
        return len([cell for cell in row if cell.blocks]) > 1 and not any(_numeric_cells(row)[1:])
    numeric_columns = [at for at, column in enumerate(zip(*map(_numeric_cells, body), strict=False)) if all(column)]
    own = [_numeric_cells(row)[at] for at in numeric_columns if at < len(row) and row[at].blocks]
    return len(own) == len(numeric_columns) > 0 and not any(own)


def columns_for(own: Extents, others: Extents, shift: float) -> dict[int, int] | None:
    """Maps each column in `own` to the one in `others` that it lines up with. Returns None if they do not line up."""
    found = {}
    for column, (left, right) in own.items():
        shared = {at: min(right, end + shift) - max(left, start + shift) for at, (start, end) in others.items()}
        found[column] = max(shared, key=shared.__getitem__)
    in_order = [found[column] for column in sorted(found)]
    misaligned = [
        column
        for column, at in found.items()
        if own[column][0] > others[at][1] + shift + _SLACK or own[column][1] < others[at][0] + shift - _SLACK
    ]
    is_most_of_it = len(set(in_order)) > max(len(others), len(own)) / 2
    return found if is_most_of_it and len(misaligned) <= len(own) // 3 and in_order == sorted(in_order) else None


def refitted(rows: list[Row], columns: dict[int, int], width: int) -> list[Row] | None:
    """Returns the rows with each cell moved to the column that `columns` gives it, or None if two would collide."""
    fitted: list[Row] = [[Cell([]) for _ in range(width)] for _ in rows]
    for row, column, cell in cells_placed(rows):
        if cell.blocks:
            at = next((columns[each] for each in range(column, -1, -1) if each in columns), 0)
            if fitted[row][at].blocks:
                return None
            fitted[row][at].blocks = cell.blocks
    return fitted


def _numeric_cells(row: Row) -> list[bool]:
    return [bool(text) and is_figure(text) for text in map(text_of, row)]


def _is_bold(row: Row) -> bool:
    return all(each.lines[0][0].style.bold for cell in row for each in paragraphs_in(cell.blocks))
