"""Finds the header of a text list or a workbook.

The header is the first line that names a column of links, unless a data line (one with an operation, a link or a file's
name) comes before it. A line with several names wins over a line with one, since "Documents" is likely a title.
"""

import re
from collections.abc import Callable, Iterable, Sequence

from pdffleet.errors import UsageError
from pdffleet.inputs.entry import EntryMaker
from pdffleet.inputs.lists import loose
from pdffleet.inputs.lists.cells import SPACES, Row, shown, source_in, why_empty
from pdffleet.inputs.lists.columns import (
    Columns,
    count_sources,
    is_source,
    no_link_column,
    no_such_column,
    source_column,
)
from pdffleet.inputs.lists.spelling import mentions_source
from pdffleet.model.formats import operation_named

HEAD = 100  # lines that are searched for the header, and sampled to identify a table's columns

# Returns the cells of a given row and of the sampled rows below it, split by that row's delimiter.
RowsFrom = Callable[[Row], Iterable[Sequence[object]]]
_NUMBER_SIGN_COLUMN = re.compile(r'"?#"?[,;\t|]')  # a column named "#", which is not a comment
_LINKS_IN_TITLE = 2  # data lines that may precede a header; a row after more of them is not one


def read(head: list[Row], rows_from: RowsFrom, maker: EntryMaker) -> tuple[Row, Columns] | None:
    """Returns the header and its columns, or None for plain lines. The lines down to it are reported as skipped."""
    filled = [row for row in head if not why_empty(row.text) or _NUMBER_SIGN_COLUMN.match(row.text)]
    if header := find(filled, maker):
        columns = Columns(_names(header), list(rows_from(header))[1:], maker)
        for number, text, _ in head[: head.index(header)]:
            maker.skip(number, why_empty(text) or "title", text)
        maker.skip(header.number, "header", header.text)
        return header, columns
    if filled:
        _refuse_table(filled, rows_from, maker)
    return None


def find(rows: list[Row], maker: EntryMaker) -> Row | None:
    url_column, lone = maker.options.url_column, None
    for row in rows:
        names = _names(row)
        if is_data(row, maker):
            if lone or not url_column:
                break
        elif source_column(names, url_column) is not None and not any(map(mentions_source, names)):
            if _width(row) > 1:
                return row
            if maker.defaults or url_column:
                lone = lone or row
    return lone


def _refuse_table(rows: list[Row], rows_from: RowsFrom, maker: EntryMaker) -> None:
    """Raises one UsageError for a table with no recognised column of links, instead of failing each row."""
    data = [row for row in rows if is_data(row, maker)]
    above = rows[: rows.index(data[_LINKS_IN_TITLE])] if len(data) > _LINKS_IN_TITLE else rows
    top = max((row for row in above if row not in data), key=_width, default=None)
    names = _names(top) if top else []
    start = top if top and _width(top) > 1 else (data or rows)[0]
    sample = [cells for cells in rows_from(start) if any(is_source(cell, maker) for cell in cells if cell)]
    counts = count_sources(sample, maker)
    if start is top:
        is_table = sum(len(cells) == len(names) for cells in sample) > len(sample) / 2
    else:  # two cells may be a misspelt operation and its link
        is_table = any(counts) and not counts[0] and all(sum(map(bool, cells)) > 2 for cells in sample)
    has_plain_line = any(loose.operation_and_rest(row.text.strip(SPACES)) or maker.is_file(row.text) for row in data)
    if (is_table and not has_plain_line) or maker.options.url_column:
        raise UsageError(no_link_column(names, counts, maker))
    if maker.options.keep:
        raise UsageError(no_such_column("--keep", maker.options.keep[0], names))


def is_data(row: Row, maker: EntryMaker) -> bool:
    """Returns whether the row holds an operation, a link or the name of an existing file."""
    words = [*row.text.split()[:1], *_names(row)]
    if any(map(operation_named, words)) or maker.is_file(source_in(row.text)):
        return True
    return any(mentions_source(source_in(cell)) and is_source(cell, maker) for cell in row.cells)


def _names(row: Row) -> list[str]:
    return [source_in(shown(cell)) for cell in row.cells]


def _width(row: Row) -> int:
    return sum(map(bool, _names(row)))
