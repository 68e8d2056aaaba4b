"""ToTables: each table as CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator

from pdffleet.convert.document.breaks.table_parts import width_of
from pdffleet.model.attachments import table_name
from pdffleet.model.content.page import Block, Listing, Page, Table, cells_placed
from pdffleet.model.content.plain_text import text_of_blocks
from pdffleet.quoting import as_cell


class Writer:
    def __init__(self, save: Callable[[str, bytes], None]) -> None:
        self._save = save
        self._count = 0

    def add(self, page: Page) -> None:
        for grid in map(_grid, _tables_among(page.blocks)):
            if any(map(any, grid)):
                self._count += 1
                self._save(table_name(self._count), _csv(grid))


def _tables_among(blocks: Iterable[Block]) -> Iterator[Table]:
    """Yields the tables, including those in lists. A table inside a cell is written as that cell's text instead."""
    for block in blocks:
        if isinstance(block, Listing):
            yield from _tables_among(inner for item in block.items for inner in item.blocks)
        elif isinstance(block, Table):
            yield block


def _grid(table: Table) -> list[list[str]]:
    """Returns the table as a grid of texts.

    A spanning cell fills only its first position, so no number counts twice.
    """
    width = width_of(table.rows)
    grid = [[""] * width for _ in table.rows]
    for row, column, cell in cells_placed(table.rows):
        grid[row][column] = text_of_blocks(cell.blocks, "\n").strip()
    return grid


def _csv(grid: list[list[str]]) -> bytes:
    """Returns the grid as CSV.

    The BOM makes Excel read UTF-8, and quotes keep cells whole where ";" is the separator.
    """
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(
        [as_cell(cell, keeps_numbers=True) for cell in row] for row in grid
    )
    return text.getvalue().encode("utf-8-sig")
