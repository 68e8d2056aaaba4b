"""Rows and their cells, whichever kind of file they come from."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

SPACES = " \t\n\r\v\f\x85\xa0\u1680\u202f\u205f\u2028\u2029\u3000\u200e\u200f\u202a\u202c\u2060\ufeff\x1a" + "".join(
    map(chr, range(0x2000, 0x200E))
)  # includes the invisible characters that pasted text often has
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "<": ">"}
# Matches a blank line or a comment, but not an Excel error such as #N/A. Backticks are a Markdown code fence.
_NOTHING = re.compile(
    rf"[{SPACES},;\"]*+(#(?!N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!).*|```\w*+\s*)?", re.DOTALL
)


class Row(NamedTuple):
    number: int
    text: str
    cells: Sequence[object]


class Hyperlink(NamedTuple):
    """A workbook cell with a visible label and the links behind it."""

    label: str
    targets: tuple[str, ...]
    problem: str = ""  # why there is no target, if a formula cannot be evaluated


def unknown_formula(cells: Iterable[object]) -> tuple[str, str] | None:
    """Returns the label of the first cell whose formula cannot be evaluated, and the message for its row."""
    for cell in cells:
        if isinstance(cell, Hyperlink) and cell.problem:
            return cell.label, (
                f"A formula cannot be worked out, since {cell.problem}. Put the links in a column as text, "
                "or as formulas without HYPERLINK whose results a spreadsheet has saved."
            )
    return None


def shown(cell: object) -> object:
    return cell.label if isinstance(cell, Hyperlink) else cell


def source_in(cell: object) -> str:
    if isinstance(cell, Hyperlink):
        return "\n".join(cell.targets) or cell.label
    return trim(str(cell or ""))


def trim(cell: str) -> str:
    cell = cell.strip(SPACES)
    if len(cell) > 1 and _QUOTES.get(cell[0]) == cell[-1]:
        return cell[1:-1].strip(SPACES)
    return cell


def why_empty(text: str) -> str | None:
    """Returns "blank" or "comment" for a line that gets no row, and None for any other."""
    found = _NOTHING.fullmatch(text)
    return found and ("comment" if found[1] else "blank")


def cut(text: str, delimiter: str) -> list[str]:
    """Splits one line into its cells. Quotes are honoured, unless the text has a line break, which csv refuses."""
    if '"' not in text or "\n" in text or "\r" in text:
        return [trim(cell) for cell in text.split(delimiter)]
    return [trim(cell) for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]
