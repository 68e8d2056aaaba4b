"""Compares the parts of a table that a break has cut, and fits the rows of one to the columns of another."""

import itertools
from collections import Counter

from pdffleet.convert.layout.regions.tables.structure.phrases import is_figure
from pdffleet.model.content.page import Cell, cells_placed, paragraphs_in
from pdffleet.model.content.plain_text import text_of_blocks

_SLACK = 2  # points
_ROWS_COMPARED = 5

Row = list[Cell]
Extents = dict[int, tuple[float, float]]  # from the left of each column's text to its right


def text_of(cell: Cell) -> str:
    return text_of_blocks(cell.blocks, " ")


def width_of(rows: list[Row]) -> int:
    return max([column + cell.columns for _, column, cell in cells_placed(rows)], default=0)


def extents_of(rows: list[Row]) -> Extents:
    """A heading counts only in a column that has nothing else, since it may reach over several."""
    extents: Extents = {}
    for _, column, cell in reversed(list(cells_placed(rows))):
        if cell.columns > 1 or (cell.header and column in extents):
            continue
        for box in [block.box for block in cell.blocks]:
            left, right = extents.get(column, (box.left, box.right))
            extents[column] = min(left, box.left), max(right, box.right)
    return extents


def header_of(rows: list[Row]) -> list[Row]:
    """Returns the rows that are marked as its header, or else the first if it reads like one."""
    marked = list(itertools.takewhile(lambda row: bool(row) and row[-1].header, rows))
    has_figures = any(is_figure(text) for cell in rows[0] if (text := text_of(cell)))
    return marked or ([] if has_figures else rows[:1])


def repeated_rows(header: list[Row], rows: list[Row]) -> int:
    """Returns how many of the rows only repeat the header, however its words are shared out among them."""

    def letters(rows: list[Row]) -> Counter[str]:
        return Counter("".join("".join([text_of(cell) for row in rows for cell in row]).split()))

    wanted = [letters(header[start:]) for start in range(len(header))]  # a title across the top may not be repeated
    return next((count for count in range(len(header) + 1, 0, -1) if letters(rows[:count]) in wanted), 0)


def is_other_header(row: Row, above: list[Row]) -> bool:
    """Tells whether it is bolder than the rows before it, or has words wherever they have figures."""
    body = above[-_ROWS_COMPARED:]
    if _is_bold(row) and not any(map(_is_bold, body)):
        return len([cell for cell in row if cell.blocks]) > 1 and not any(_figures(row)[1:])
    of_figures = [at for at, column in enumerate(zip(*map(_figures, body), strict=False)) if all(column)]
    own = [_figures(row)[at] for at in of_figures if at < len(row) and row[at].blocks]
    return len(own) == len(of_figures) > 0 and not any(own)


def columns_for(own: Extents, others: Extents, shift: float) -> dict[int, int] | None:
    """Returns the other part's column that each of this part's stands under, if they all stand under one."""
    found = {}
    for column, (left, right) in own.items():
        shared = {at: min(right, end + shift) - max(left, start + shift) for at, (start, end) in others.items()}
        found[column] = max(shared, key=shared.__getitem__)
    in_order = [found[column] for column in sorted(found)]
    astray = [
        column
        for column, at in found.items()
        if own[column][0] > others[at][1] + shift + _SLACK or own[column][1] < others[at][0] + shift - _SLACK
    ]
    is_most_of_it = len(set(in_order)) > max(len(others), len(own)) / 2
    return found if is_most_of_it and len(astray) <= len(own) // 3 and in_order == sorted(in_order) else None


def refitted(rows: list[Row], columns: dict[int, int], width: int) -> list[Row] | None:
    """Returns the rows with each cell's text in the column that is given for it, unless two would share one."""
    fitted: list[Row] = [[Cell([]) for _ in range(width)] for _ in rows]
    for row, column, cell in cells_placed(rows):
        if cell.blocks:
            at = next((columns[each] for each in range(column, -1, -1) if each in columns), 0)
            if fitted[row][at].blocks:
                return None
            fitted[row][at].blocks = cell.blocks
    return fitted


def _figures(row: Row) -> list[bool]:
    return [bool(text) and is_figure(text) for text in map(text_of, row)]


def _is_bold(row: Row) -> bool:
    return all(each.lines[0][0].style.bold for cell in row for each in paragraphs_in(cell.blocks))
