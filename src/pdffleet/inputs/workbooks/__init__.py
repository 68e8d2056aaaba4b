"""Reads a sheet of an .xlsx or .ods workbook as a list.

The XML is streamed here because no library fits. python-calamine gives neither formulas nor number formats. openpyxl
reads no .ods, and gives hyperlinks only with the whole workbook in memory. IronCalc and formualizer join numbers with
17 digits, and give only a hyperlink's label.
"""

import contextlib
import itertools
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from lxml import etree

from pdffleet.errors import UsageError
from pdffleet.inputs.entry import EntryMaker, bad, printable
from pdffleet.inputs.lists import header, loose
from pdffleet.inputs.lists.budget import CELL, Budget, size_of
from pdffleet.inputs.lists.cells import Row, source_in, unknown_formula, why_empty
from pdffleet.inputs.lists.text import LONGEST_LINE
from pdffleet.inputs.workbooks import ods, xlsx
from pdffleet.inputs.workbooks.package import LONGEST_ROW, MOST_CELLS, MOST_ROWS, Package, SheetRows
from pdffleet.model.entry import Entry

_SHEETS_NAMED = 30
_UNUSED_DISCOUNT = 10  # divides the cost of text after the first rows, where unused columns are not searched
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, etree.LxmlError, ValueError)


def has_sheets(path: str) -> bool:
    """Returns whether a zip file is a workbook, and not another document or an archive."""
    with open(path, "rb") as file, contextlib.suppress(OSError, *_DAMAGE):
        package = Package(file, path, Budget(path))
        return package.is_open_document() or package.excel_workbook() is not None
    return False


def read(file: BinaryIO, name: str, maker: EntryMaker) -> Iterator[Entry]:
    budget = Budget(name)
    rows = _rows(file, name, maker, budget)
    head = list(itertools.islice(rows, header.HEAD))
    width = max((len(row.cells) for row in head), default=0)
    head = [row._replace(cells=[*row.cells, *[""] * (width - len(row.cells))]) for row in head]
    has_data = any(header.is_data(row, maker) or unknown_formula(row.cells) for row in head)
    if not has_data and not header.find(head, maker):
        raise UsageError(
            f"{name} has no links in the first {header.HEAD} rows of its sheet. For another sheet, add --sheet NAME."
        )
    if not (found := header.read(head, lambda top: [row.cells for row in head[top.number - 1 :]], maker)):
        for number, text, cells in itertools.chain(head, rows):
            if text:
                budget.spend_on_row([text], "", maker.options.split)
            if unknown := unknown_formula(cells):
                named = loose.operation_and_rest(text)
                for operation in named[:1] if named else maker.defaults or [None]:
                    yield bad(number, *unknown, operation)
            else:
                yield from loose.parse(number, text, maker)
        return
    top, columns = found
    for number, text, cells in itertools.chain(head[top.number :], rows):
        reason = "header" if text == top.text else why_empty(text)
        is_id = reason == "comment" and "\t" in text.strip()  # an ID such as #12, followed by further cells
        if reason and not is_id and not unknown_formula(cells[columns.source :][:1]):
            maker.skip(number, reason, text)
        else:
            yield from columns.entries(number, cells, budget)


def _rows(file: BinaryIO, name: str, maker: EntryMaker, budget: Budget) -> Iterator[Row]:
    """Yields the sheet's rows, with the empty ones that a file leaves out."""
    last, cell_count = 0, 0
    try:
        for number, cells in _sheet(package := Package(file, name, budget), maker.options.sheet):
            if (length := size_of(cells)) > LONGEST_ROW:
                raise package.over_limit(f"{LONGEST_ROW:,} characters for a row, in row {number:,}")
            budget.spend(CELL * len(cells) + (length if number <= header.HEAD else length // _UNUSED_DISCOUNT))
            while cells and not cells[-1]:
                cells.pop()
            if not cells:
                continue
            cell_count += len(cells)
            if number > MOST_ROWS or cell_count > MOST_CELLS:
                raise package.over_limit(f"{MOST_ROWS:,} rows or {MOST_CELLS:,} cells")
            if number <= last:
                raise ValueError("its rows are out of order")
            yield from (Row(empty, "", []) for empty in range(last + 1, number))
            yield Row(number, "\t".join(map(source_in, cells))[: LONGEST_LINE + 1], cells)
            last = number
    except _DAMAGE as error:
        raise UsageError(f"{name} is a damaged workbook ({str(error)[:200]}). Open it, and save it again.") from None
    if others := ", ".join(repr(printable(sheet)) for sheet in package.other_sheets[:_SHEETS_NAMED]):
        maker.notice(f"Only the first sheet of {name} is read. For another, add --sheet and its name: {others}.")


def _sheet(package: Package, sheet: str | None) -> SheetRows:
    if package.is_open_document():
        return ods.rows(package, sheet)
    if main_part := package.excel_workbook():
        return xlsx.rows(package, main_part, sheet)
    raise UsageError(
        f"{package.name} is a zip archive or a document, not a list. Save the links as .xlsx, .ods or CSV."
    )
