"""Reads the rows of a sheet in an OpenDocument (.ods) workbook."""

import math
import re
from collections.abc import Callable, Iterator
from datetime import datetime

from pdffleet.inputs.lists.budget import LINK
from pdffleet.inputs.workbooks import numbers
from pdffleet.inputs.workbooks.formulas import Formulas
from pdffleet.inputs.workbooks.package import (
    MOST_COLUMNS,
    Cell,
    Element,
    Formula,
    Package,
    SheetRow,
    SheetRows,
    Value,
    is_named,
    linked,
)

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_HREF = "{http://www.w3.org/1999/xlink}href"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_NUMBERS = ("float", "percentage", "currency")
_DECIMAL = re.compile(r"-?[0-9]+[.,][0-9]+")
_MOST_SPACES = 100  # consecutive spaces; the file stores only their count, which may be huge
_GAPS = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_NOT_TEXT = (f"{_TEXT}ruby-text", f"{_OFFICE}annotation")  # Japanese phonetic guides, and comments
_ROUNDED_OR_GROUPED = re.compile(r"[.,#'’\xa0\u202f]|E[+-]\d")


def rows(package: Package, wanted: str | None) -> SheetRows:
    package.refuse_if_locked()
    book = _Book(package)
    formulas = Formulas(book, package.budget)
    for name, row in book.named_rows(wanted, is_named):
        cells = formulas.cells(name, row)
        yield from ((row.number + copy, cells) for copy in range(row.repeats if any(cells) else 1))


class _Book:
    has_booleans = False  # as in LibreOffice

    def __init__(self, package: Package) -> None:
        self._package, self.calendar = package, numbers.Calendar()
        self.names: dict[tuple[str, str], str] = {}  # always empty: .ods stores them after the sheets

    def stored_rows(self, sheet: str) -> Iterator[SheetRow]:
        return (row for _, row in self.named_rows(sheet, lambda name, wanted: name.casefold() == wanted))

    def named_rows(self, wanted: str | None, matches: Callable[[str, str], bool]) -> Iterator[tuple[str, SheetRow]]:
        """Yields the rows of a sheet, or of the first that is visible, each with the sheet's name."""
        names: list[str] = []
        hidden, is_read, number = set(), False, 1

        def is_wanted(table: Element) -> bool:
            if wanted:
                return matches(table.get(f"{_TABLE}name", ""), wanted)
            return table.get(f"{_TABLE}style-name", "") not in hidden

        for element in self._package.elements("content.xml", "style", "null-date", "table", "table-row"):
            if element.tag == f"{_STYLE}style":
                if any(each.get(f"{_TABLE}display") == "false" for each in element.iterchildren("{*}table-properties")):
                    hidden.add(element.get(f"{_STYLE}name"))
            elif element.tag == f"{_TABLE}null-date":
                epoch = element.get(f"{_TABLE}date-value")
                self.calendar = numbers.Calendar(datetime.fromisoformat(epoch[:10])) if epoch else numbers.Calendar()
            elif element.tag == f"{_TABLE}table":
                self._package.budget.spend(LINK)
                names.append(name := element.get(f"{_TABLE}name", ""))
                if is_wanted(element):
                    self._package.other_sheets += [name] * is_read
                    is_read = True
                    if wanted:
                        return
            elif not is_read and (table := next(element.iterancestors(f"{_TABLE}table"), None)) is not None:
                if is_wanted(table):
                    yield table.get(f"{_TABLE}name", ""), (row := self._row(element, number))
                    number += row.repeats
        if not is_read:
            raise self._package.no_such_sheet(wanted, names)

    def _row(self, element: Element, number: int) -> SheetRow:
        row, index = SheetRow(number, _count(element, f"{_TABLE}number-rows-repeated")), 0
        for cell in element.iterchildren("{*}table-cell", "{*}covered-table-cell"):
            columns = range(index, index := index + _count(cell, f"{_TABLE}number-columns-repeated"))
            content, formula = _content(cell), cell.get(f"{_TABLE}formula")
            if content or formula:
                if index > MOST_COLUMNS:
                    raise ValueError("a cell lies outside the sheet")
                row.cells += [""] * (columns.start - len(row.cells)) + [content] * len(columns)
                if (value := self._value(cell)) is not None:
                    row.values |= dict.fromkeys(columns, value)
                if formula:
                    has_result = bool(content) or cell.find(f"{_TEXT}p") is not None
                    stored = Formula(formula, has_result=has_result, is_stale=not has_result)
                    row.formulas |= dict.fromkeys(columns, stored)
        return row

    def _value(self, cell: Element) -> Value:
        """Returns what a formula sees in a cell, if that is not its text."""
        kind = cell.get(f"{_OFFICE}value-type")
        if cell.get(_CALC_TYPE) == "error":
            return math.nan
        if kind in ("date", "time"):
            return self.calendar.serial(cell.get(f"{_OFFICE}{kind}-value", ""))
        if kind == "boolean":
            return float(cell.get(f"{_OFFICE}boolean-value") in ("true", "1"))
        if kind in _NUMBERS:
            return float(cell.get(f"{_OFFICE}value") or math.nan)
        stored: str | None = cell.get(f"{_OFFICE}string-value")
        return stored


def _count(element: Element, attribute: str) -> int:
    return max(int(element.get(attribute) or 1), 1)


def _content(cell: Element) -> Cell:
    paragraphs = list(cell.iterchildren(f"{_TEXT}p"))  # not those of a comment
    text, kind = "\n".join(map(_text, paragraphs)), cell.get(f"{_OFFICE}value-type")
    text = text or cell.get(f"{_OFFICE}string-value") or cell.get(f"{_OFFICE}boolean-value", "").upper()
    if kind == "date":
        text = cell.get(f"{_OFFICE}date-value", text).removesuffix("T00:00:00")
    elif kind in _NUMBERS and (stored := cell.get(f"{_OFFICE}value")):
        number = numbers.plain(stored)
        if kind == "float" and _DECIMAL.fullmatch(text) and float(text.replace(",", ".")) == float(number):
            text = text.replace(",", ".")  # the ID 1.10 differs from the ID 1.1
        elif not (kind == "float" and text and number.isdecimal()) or _ROUNDED_OR_GROUPED.search(text):
            text = number
    targets = [link.get(_HREF, "") for paragraph in paragraphs for link in paragraph.iter(f"{_TEXT}a")]
    # A relative path is stored as if the workbook were a folder, so it starts with "../".
    return linked(text, list(dict.fromkeys(to.removeprefix("../") for to in targets if to and to[0] != "#")))


def _text(element: Element) -> str:
    if gap := _GAPS.get(element.tag):
        return gap * min(_count(element, f"{_TEXT}c"), _MOST_SPACES)
    if element.tag in _NOT_TEXT:
        return ""
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)
