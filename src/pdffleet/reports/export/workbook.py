"""Writes rows as an .xlsx workbook, in which text is never reinterpreted as a number, a date or a formula.

XlsxWriter is used because it writes row by row in constant memory, and each cell as the type that it is given.
"""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import msgspec

from pdffleet.errors import UsageError
from pdffleet.plurals import counted

# Excel's limits
MOST_ROWS = 1_048_575  # below the header
LONGEST_CELL = 32_767  # UTF-16 units
_EXACT_BELOW = 10**15  # Excel keeps 15 digits of a number

_CONTROLS = re.compile("[\0-\x08\x0b\x0e-\x1f\ufffe\uffff]")  # XML forbids these, and Excel's escapes are not portable
_LINE_BREAKS = re.compile("\r\n?|\f")
_USUAL_WIDTH = 22  # characters
_WIDTHS = {"url": 50, "outputs": 45, "message": 70, "text": 70} | dict.fromkeys(
    ("line", "operation", "status", "http_status", "attempts", "page_count"), 13
)


def write(file: IO[bytes], records: Iterable[dict[str, Any]], count: int, names: list[str], scratch: Path) -> list[str]:
    """Writes the workbook, and returns any notices for the user."""
    if count > MOST_ROWS:
        raise UsageError(
            f"A sheet holds {MOST_ROWS:,} rows, and this export has {count:,}. Export to .csv or .parquet instead."
        )
    import xlsxwriter  # slow to import, and no other command needs it

    book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
    sheet, cut_cells = book.add_worksheet("Results"), 0
    # The format "@" keeps a cell text even after it is edited.
    as_text = book.add_format({"num_format": "@", "valign": "top"})
    as_heading = book.add_format({"num_format": "@", "bold": True})
    as_integer = book.add_format({"num_format": "0", "align": "left"})  # or else a long ID is shown as 1.23E+11
    for column, name in enumerate(names):
        sheet.set_column(column, column, _WIDTHS.get(name, _USUAL_WIDTH))
        sheet.write_string(0, column, _text(name), as_heading)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, count, len(names) - 1)

    for row, record in enumerate(records, 1):
        for column, value in enumerate(record.values()):
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif isinstance(value, int | float) and abs(value) < _EXACT_BELOW and math.isfinite(value):
                sheet.write_number(row, column, value, as_integer if isinstance(value, int) else None)
            elif value and (text := _text(value)):
                fitted = _fitted(text)
                cut_cells += fitted != text
                sheet.write_string(row, column, fitted, as_text)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError, such as a full disk
    cut = f"Cut at Excel's {LONGEST_CELL:,} characters: {counted(cut_cells, 'cell')}. Other tables hold them whole."
    return [cut] if cut_cells else []


def _text(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return text if text.isprintable() else _CONTROLS.sub("\ufffd", _LINE_BREAKS.sub("\n", text))


def _fitted(text: str) -> str:
    units = text.encode("utf-16-le")
    if len(units) <= 2 * LONGEST_CELL:
        return text
    return units[: 2 * (LONGEST_CELL - 1)].decode("utf-16-le", errors="ignore") + "…"
