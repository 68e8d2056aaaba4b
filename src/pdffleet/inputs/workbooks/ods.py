"""The rows of an OpenDocument workbook's sheet."""

import re

from pdffleet.inputs.workbooks import numbers
from pdffleet.inputs.workbooks.formulas import Formula, Formulas
from pdffleet.inputs.workbooks.package import MOST_COLUMNS, Cell, Element, Package, SheetRows, linked, same_name

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_HREF = "{http://www.w3.org/1999/xlink}href"
_MOST_SPACES = 100  # in a row; the file gives only their count
_GAPS = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_ROUNDED_OR_GROUPED = re.compile(r"[.,#'’\xa0\u202f]|E[+-]\d")


def rows(package: Package, wanted: str | None) -> SheetRows:
    formulas, number = Formulas(package.budget), 1
    names: list[str] = []
    hidden, is_read = set(), False

    def is_wanted(table: Element) -> bool:
        name = table.get(f"{_TABLE}name", "")
        return same_name(name, wanted) if wanted else table.get(f"{_TABLE}style-name", "") not in hidden

    for element in package.elements("content.xml", "style", "table", "table-row"):
        if element.tag == f"{_STYLE}style":
            if any(child.get(f"{_TABLE}display") == "false" for child in element.iterchildren("{*}table-properties")):
                hidden.add(element.get(f"{_STYLE}name"))
        elif element.tag == f"{_TABLE}table":
            names.append(name := element.get(f"{_TABLE}name", ""))
            if is_wanted(element):
                package.other_sheets += [name] * is_read
                is_read = True
                if wanted:
                    return
        elif not is_read and any(map(is_wanted, element.iterancestors(f"{_TABLE}table"))):
            cells, found = _cells(element)
            formulas.apply(number, cells, found)
            repeats = max(int(element.get(f"{_TABLE}number-rows-repeated", 1)), 1)
            yield from ((number + copy, cells) for copy in range(repeats if any(cells) else 1))
            number += repeats
    if not is_read:
        raise package.no_such_sheet(wanted, names)


def _cells(row: Element) -> tuple[list[Cell], dict[int, Formula]]:
    cells: list[Cell] = []
    formulas, index = {}, 0
    for cell in row.iterchildren("{*}table-cell", "{*}covered-table-cell"):
        repeats = max(int(cell.get(f"{_TABLE}number-columns-repeated", 1)), 1)
        value, formula = _value(cell), cell.get(f"{_TABLE}formula")
        if value or formula:
            if index + repeats > MOST_COLUMNS:
                raise ValueError("a cell lies outside the sheet")
            cells += [""] * (index - len(cells)) + [value] * repeats
            if formula:
                formulas[index] = formula, 0, 0
        index += repeats
    return cells, formulas


def _value(cell: Element) -> Cell:
    paragraphs = list(cell.iterchildren(f"{_TEXT}p"))  # not those of a comment
    text, kind = "\n".join(map(_text, paragraphs)), cell.get(f"{_OFFICE}value-type")
    if kind == "date":
        text = cell.get(f"{_OFFICE}date-value", text).removesuffix("T00:00:00")
    elif kind in ("float", "percentage", "currency") and (stored := cell.get(f"{_OFFICE}value")):
        number = numbers.plain(stored)
        if not (kind == "float" and text and number.isdecimal()) or _ROUNDED_OR_GROUPED.search(text):
            text = number
    targets = [link.get(_HREF, "") for paragraph in paragraphs for link in paragraph.iter(f"{_TEXT}a")]
    # A path is given from inside the file, as if that were a folder.
    return linked(text, list(dict.fromkeys(to.removeprefix("../") for to in targets if to and to[0] != "#")))


def _text(element: Element) -> str:
    if gap := _GAPS.get(element.tag):
        return gap * min(int(element.get(f"{_TEXT}c", 1)), _MOST_SPACES)
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)
