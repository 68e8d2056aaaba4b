"""Reads the rows of a sheet in an Excel (.xlsx) workbook."""

import math
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from pdffleet.inputs.lists.budget import LINK
from pdffleet.inputs.lists.cells import shown
from pdffleet.inputs.workbooks import numbers
from pdffleet.inputs.workbooks.formulas import Formulas
from pdffleet.inputs.workbooks.package import (
    MOST_COLUMNS,
    Element,
    Formula,
    Package,
    SheetRow,
    SheetRows,
    Value,
    is_named,
    linked,
)
from pdffleet.inputs.workbooks.syntax import column_index, column_letters

_RANGE = re.compile(r"\$?([A-Za-z]{1,3})\$?([0-9]{1,7})(?::\$?[A-Za-z]{1,3}\$?([0-9]{1,7}))?")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_TRUE = ("1", "true")
# Built-in number formats, by ID. The ones left out group, round or scale a number, which is not done here. Those from
# 27 on are East Asian or Thai. Some are a date in one language and a time in another, and count as dates.
_BUILT_IN = {"2": "0.00", "60": "0.00"}
_BUILT_IN |= dict.fromkeys(map(str, (*range(14, 18), 22, *range(27, 32), *range(34, 37), *range(50, 59))), "y")
_BUILT_IN |= dict.fromkeys(map(str, (*range(71, 75), 77, 81)), "y")
_BUILT_IN |= dict.fromkeys(map(str, (*range(18, 22), 32, 33, 45, 47, 75, 76, 78, 80)), "h")


class _Link(NamedTuple):
    rank: int  # position in the file; of two links on one cell, the later wins
    first: int  # row
    last: int
    column: int
    target: str


class _Sheet(NamedTuple):
    name: str
    part: str  # empty for a chart or a macro
    is_visible: bool


def rows(package: Package, main_part: str, wanted: str | None) -> SheetRows:
    book = _Book(package, main_part)
    sheets = [sheet for sheet in book.sheets if sheet.part]
    if not (fitting := [sheet for sheet in sheets if (is_named(sheet.name, wanted) if wanted else sheet.is_visible)]):
        raise package.no_such_sheet(wanted, [sheet.name for sheet in sheets])
    name, part, _ = fitting[0]
    package.other_sheets = [] if wanted else [sheet.name for sheet in fitting[1:]]
    relations = package.relations(part)
    book.name_table_columns(name, relations)
    links, formulas = _hyperlinks(package, part, relations), Formulas(book, package.budget)
    open_links: list[_Link] = []  # those whose range holds the row
    for row in book.rows_in(part):
        cells = formulas.cells(name, row)
        while links and links[-1].first <= row.number:
            open_links.append(links.pop())
        open_links = sorted(link for link in open_links if link.last >= row.number)
        for _, _, _, index, target in open_links:
            package.budget.spend(LINK + len(target))
            cells += [""] * (index + 1 - len(cells))
            cells[index] = linked(str(shown(cells[index])), [target])
        yield row.number, cells


class _Book:
    """What the sheets of a workbook share: its strings, number formats, calendar and names."""

    has_booleans = True

    def __init__(self, package: Package, main_part: str) -> None:
        self._package, relations = package, package.relations(main_part)
        self.sheets: list[_Sheet] = []
        self.names: dict[tuple[str, str], str] = {}
        self.calendar, self._is_stale = numbers.Calendar(has_false_leap_day=True), False
        for element in package.elements(main_part, "workbookPr", "sheet", "definedName", "calcPr"):
            package.budget.spend(LINK)
            name, scope = element.get("name", ""), element.get("localSheetId", "")
            if element.tag.endswith("sheet"):
                kind, part = relations.get(_relation_id(element), ("", ""))
                is_visible = element.get("state") not in ("hidden", "veryHidden")
                self.sheets.append(_Sheet(name, part if kind == "worksheet" else "", is_visible))
            elif element.tag.endswith("definedName"):
                if not scope or (scope.isdecimal() and int(scope) < len(self.sheets)):
                    self.names[scope and self.sheets[int(scope)].name.casefold(), name.casefold()] = element.text or ""
            elif element.get("date1904") in _TRUE:
                self.calendar = numbers.Calendar(datetime(1904, 1, 1))
            elif element.get("fullCalcOnLoad") in _TRUE:
                self._is_stale = True
        parts = {kind: target for kind, target in relations.values() if target in package}
        self._strings: list[str] = []
        for text in map(_text, package.elements(parts["sharedStrings"], "si") if "sharedStrings" in parts else ()):
            package.budget.spend(LINK + len(text))  # it stays in memory
            self._strings.append(text)
        self._formats: dict[str, str] = {}  # by the number of a cell's style
        codes = dict(_BUILT_IN)
        for style in package.elements(parts["styles"], "numFmt", "xf", "dxf") if "styles" in parts else ():
            package.budget.spend(LINK)
            group = style.getparent().tag if style.getparent() is not None else ""
            if group.endswith("numFmts"):
                codes[style.get("numFmtId")] = style.get("formatCode", "")[: numbers.LONGEST_FORMAT]
            elif group.endswith("cellXfs"):
                self._formats[str(len(self._formats))] = codes.get(style.get("numFmtId"), "")

    def name_table_columns(self, sheet: str, relations: Mapping[str, tuple[str, str]]) -> None:
        """Defines a name for each table column of a sheet: Excel shows [@ID], and stores Table1[[#This Row],[ID]]."""
        for part in {part for kind, part in relations.values() if kind == "table" and part in self._package}:
            for table in self._package.elements(part, "table"):
                if place := _RANGE.fullmatch(table.get("ref", "")):
                    for index, column in enumerate(table.iter("{*}tableColumn"), column_index(place[1])):
                        name = f"{table.get('displayName')}[[#This Row],[{column.get('name')}]]"
                        self._package.budget.spend(LINK + len(name))
                        self.names[sheet.casefold(), name.casefold()] = f"${column_letters(index)}1"

    def stored_rows(self, sheet: str) -> Iterator[SheetRow]:
        for name, part, _ in self.sheets:
            if part and name.casefold() == sheet:
                yield from self.rows_in(part)
                return
        raise self._package.no_such_sheet(sheet, [])

    def rows_in(self, part: str) -> Iterator[SheetRow]:
        number = 0
        shared: dict[str, tuple[str, int, int]] = {}  # a shared formula is stored once, in its first cell
        for element in self._package.elements(part, "row", "hyperlink", "mergeCell"):
            if not element.tag.endswith("row"):
                continue
            number = int(element.get("r") or number + 1)
            row, index = SheetRow(number), -1
            for cell in element.iterchildren("{*}c"):
                index = column_index(place.rstrip("0123456789")[:4]) if (place := cell.get("r")) else index + 1
                if not 0 <= index < MOST_COLUMNS:
                    raise ValueError("a cell lies outside the sheet")
                if not len(cell):
                    continue
                row.cells += [""] * (index + 1 - len(row.cells))
                code = self._formats.get(cell.get("s") or "0", "")
                row.cells[index], value = self._content(cell, code)
                if value is not None:
                    row.values[index] = value
                for formula in cell.iterchildren("{*}f"):
                    text, top, left = _unescaped(formula.text or ""), number, index
                    if text and formula.get("si"):
                        shared[formula.get("si")] = text, top, left
                    text, top, left = shared.get(formula.get("si"), (text, top, left))
                    # A library that computes nothing saves no result, or a 0 in a workbook that is marked as stale.
                    is_empty_text = cell.get("t") == "str" and not self._is_stale
                    has_result = bool(row.cells[index] or is_empty_text) and not (self._is_stale and value == 0)
                    if not has_result:
                        row.cells[index] = ""
                    is_stale = self._is_stale or not has_result
                    row.formulas[index] = Formula(text, number - top, index - left, has_result, is_stale, code)
            yield row

    def _content(self, cell: Element, code: str) -> tuple[str, Value]:
        """Returns a cell's text, and its value if that is not text."""
        kind, stored = cell.get("t"), next((child.text for child in cell.iterchildren("{*}v")), None) or ""
        if kind in ("inlineStr", "str"):
            return "".join(map(_text, cell.iterchildren("{*}is"))) or _unescaped(stored), None
        if not (stored := stored.strip()):
            return "", None
        if kind == "s":
            if not stored.isdecimal() or int(stored) >= len(self._strings):
                raise ValueError("a cell's text is missing")
            return self._strings[int(stored)], None
        if kind == "b":
            return ("TRUE", True) if stored.lower() in _TRUE else ("FALSE", False)
        if kind == "d":
            if math.isnan(serial := self.calendar.serial(stored)):
                return stored, serial
            is_time = stored[2:3] == ":" or numbers.kind_of(code) == "time"
            return numbers.formatted(repr(serial), "h" if is_time else "y", self.calendar), serial
        self._package.budget.spend(numbers.FORMAT_COST * len(code))
        try:
            return numbers.formatted(stored, code, self.calendar), float(stored)
        except ValueError:  # an error such as #N/A, or text that a program saved as a number
            return stored, math.nan


def _text(string: Element) -> str:
    """Returns a string's text, including that of its runs, but without Japanese phonetic guides."""
    runs = (part for child in string.iterchildren("{*}t", "{*}r") for part in (child, *child.iterchildren("{*}t")))
    return _unescaped("".join(run.text or "" for run in runs if run.tag.endswith("t")))


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _hyperlinks(package: Package, part: str, relations: Mapping[str, tuple[str, str]]) -> list[_Link]:
    """Returns a sheet's hyperlinks, the topmost last. They are stored after the rows, so they need a separate pass."""
    targets = {key: target for key, (kind, target) in relations.items() if kind == "hyperlink"}
    links: list[_Link] = []
    for link in package.elements(part, "row", "hyperlink", "mergeCell") if targets else ():
        if (place := _RANGE.fullmatch(link.get("ref", ""))) and (target := targets.get(_relation_id(link))):
            if (location := link.get("location")) and "#" not in target:  # Excel stores the fragment separately
                target += f"#{location}"
            package.budget.spend(LINK + len(target))
            links.append(_Link(len(links), int(place[2]), int(place[3] or place[2]), column_index(place[1]), target))
    return sorted(links, key=lambda link: -link.first)


def _relation_id(element: Element) -> str:
    """Returns an element's r:id, whose namespace differs in strict workbooks."""
    return next((value for name, value in element.items() if name.endswith("}id")), "")
