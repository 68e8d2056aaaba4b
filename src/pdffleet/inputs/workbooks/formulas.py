"""Where =HYPERLINK() leads. A file stores only the label, so the link is worked out from the first argument."""

import re
from collections.abc import Mapping, Sequence

from pdffleet.fetch.urls import LONGEST_LINK
from pdffleet.inputs.lists.budget import CELL, Budget
from pdffleet.inputs.lists.cells import Hyperlink, shown
from pdffleet.inputs.lists.header import HEAD
from pdffleet.inputs.lists.spelling import is_link
from pdffleet.inputs.workbooks.package import Cell, linked

_CALL = re.compile(r"(?i)(?:\w+:)?=?\s*HYPERLINK\s*\(")
_TOKEN = re.compile(
    r"""(?ix)\s*+(?:
        "(?P<text>(?:[^"]|"")*+)"
      | (?P<open>(?:[\w.]{0,20}CONCAT(?:ENATE)?)?\()
      | \[?\.?(?P<fixed_column>\$?)(?P<column>[A-Z]{1,3})(?P<fixed_row>\$?)(?P<row>[0-9]{1,7})\]?
      | (?P<mark>[&,;)])
    )"""
)

Formula = tuple[str, int, int]  # its text, and the rows and columns by which it was filled down and to the right


def column_index(letters: str) -> int:
    index = 0
    for letter in letters.upper():
        index = index * 26 + ord(letter) - ord("A") + 1
    return index - 1


class Formulas:
    """Follows text and cells that are joined by & or CONCATENATE. A cell is in the same row, or in the sheet's head."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._rows: dict[int, list[Cell]] = {}

    def apply(self, number: int, cells: list[Cell], formulas: Mapping[int, Formula]) -> None:
        """Puts the targets of a row's HYPERLINK formulas, which are given by column, into its cells."""
        self._rows[number] = cells
        for index, (formula, down, right) in formulas.items():
            self._budget.spend(len(formula))
            if "HYPERLINK" in formula.upper():
                label, call = str(shown(cells[index])), _CALL.match(formula)
                if target := call and self._first_argument(formula, call.end(), down, right):
                    cells[index] = linked(label, [target])
                elif label and not is_link(label):
                    cells[index] = Hyperlink(label, ())
        if number > HEAD:
            del self._rows[number]

    def _first_argument(self, formula: str, at: int, down: int, right: int) -> str | None:
        value, depth = "", 0
        while token := _TOKEN.match(formula, at):
            at = token.end()
            self._budget.spend(CELL + len(value))
            if len(value) > LONGEST_LINK:
                return None
            if token["text"] is not None:
                value += token["text"].replace('""', '"')
            elif token["open"]:
                depth += 1
            elif token["column"]:
                row: Sequence[Cell] | None = self._rows.get(int(token["row"]) + (0 if token["fixed_row"] else down))
                if row is None:
                    return None
                index = column_index(token["column"]) + (0 if token["fixed_column"] else right)
                value += str(shown(row[index])) if 0 <= index < len(row) else ""
            elif token["mark"] != "&" and depth == 0:
                return value
            elif token["mark"] == ")":
                depth -= 1
        return None
