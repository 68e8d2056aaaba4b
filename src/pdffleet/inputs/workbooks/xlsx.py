"""The rows of an Excel workbook's sheet."""

import posixpath
import re
from datetime import datetime
from typing import NamedTuple

from pdffleet.inputs.lists.budget import LINK
from pdffleet.inputs.lists.cells import shown
from pdffleet.inputs.workbooks import numbers
from pdffleet.inputs.workbooks.formulas import Formulas, column_index
from pdffleet.inputs.workbooks.package import MOST_COLUMNS, Cell, Element, Package, SheetRows, linked, same_name

_BOOK = "xl/workbook.xml"
_LONGEST_FORMAT = 255  # characters, as in Excel
_FORMAT_COST = 5  # of applying one character of a number format
_RANGE = re.compile(r"\$?([A-Za-z]{1,3})\$?([0-9]{1,7})(?::\$?[A-Za-z]{1,3}\$?([0-9]{1,7}))?")
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
# Of the formats that a file need not spell out, these matter here. Those from 27 on are East Asian.
_BUILT_IN = dict.fromkeys(map(str, (*range(14, 18), 22, *range(27, 32), 36, *range(50, 59))), "y")
_BUILT_IN |= dict.fromkeys(map(str, (*range(18, 22), *range(32, 36), 45, 47)), "h")


class _Link(NamedTuple):
    rank: int  # in the file. Of two links on one cell, the later counts
    first: int  # row
    last: int
    column: int
    target: str


def rows(package: Package, wanted: str | None) -> SheetRows:
    part, values = _sheet_part(package, wanted), _Values(package)
    links, formulas, number = _hyperlinks(package, part), Formulas(package.budget), 0
    open_links: list[_Link] = []  # those whose range holds the row
    shared: dict[str, tuple[str, int, int]] = {}  # a formula that was filled in is stored once, in its first cell
    for row in package.elements(part, "row", "hyperlink", "mergeCell"):
        if not row.tag.endswith("row"):
            continue
        number = int(row.get("r") or number + 1)
        cells: list[Cell] = []
        found, index = {}, -1
        for cell in row.iterchildren("{*}c"):
            index = column_index(place.rstrip("0123456789")[:4]) if (place := cell.get("r")) else index + 1
            if not 0 <= index < MOST_COLUMNS:
                raise ValueError("a cell lies outside the sheet")
            if len(cell):
                cells += [""] * (index + 1 - len(cells))
                cells[index] = values.of(cell)
                if (formula := cell[0]).tag.endswith("}f"):
                    if formula.text and formula.get("si"):
                        shared[formula.get("si")] = formula.text, number, index
                    text, top, left = shared.get(formula.get("si"), (formula.text or "", number, index))
                    found[index] = text, number - top, index - left
        formulas.apply(number, cells, found)
        while links and links[-1].first <= number:
            open_links.append(links.pop())
        open_links = sorted(link for link in open_links if link.last >= number)
        for _, _, _, index, target in open_links:
            package.budget.spend(LINK + len(target))
            cells += [""] * (index + 1 - len(cells))
            cells[index] = linked(str(shown(cells[index])), [target])
        yield number, cells


class _Values:
    """What it takes to turn a cell into text: the workbook's strings, number formats and calendar."""

    def __init__(self, package: Package) -> None:
        parts = {kind: target for kind, target in _relations(package, _BOOK).values() if target in package}
        strings = package.elements(parts["sharedStrings"], "si") if "sharedStrings" in parts else ()
        self._budget = package.budget
        self._strings: list[str] = []
        for text in map(_text, strings):
            self._budget.spend(LINK + len(text))  # it stays in memory
            self._strings.append(text)
        self._formats: list[str] = []
        codes = dict(_BUILT_IN)
        for style in package.elements(parts["styles"], "numFmt", "xf", "dxf") if "styles" in parts else ():
            group = style.getparent().tag if style.getparent() is not None else ""
            if group.endswith("numFmts"):
                codes[style.get("numFmtId")] = style.get("formatCode", "")[:_LONGEST_FORMAT]
            elif group.endswith("cellXfs"):
                self._formats.append(codes.get(style.get("numFmtId"), ""))
        from_1904 = any(book.get("date1904") in ("1", "true") for book in package.elements(_BOOK, "workbookPr"))
        self._epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)

    def of(self, cell: Element) -> str:
        kind, style = cell.get("t", "n"), int(cell.get("s", 0))
        if kind == "inlineStr":
            return _text(cell)
        stored: str = next((child.text for child in cell.iterchildren("{*}v")), None) or ""
        if not stored or kind in ("str", "e"):
            return stored
        if kind == "s":
            return self._strings[int(stored)]
        if kind == "b":
            return "FALSE" if stored == "0" else "TRUE"
        if kind == "d":
            return stored.removesuffix("Z").removesuffix(".000").removesuffix("T00:00:00")
        code = self._formats[style] if 0 <= style < len(self._formats) else ""
        self._budget.spend(_FORMAT_COST * len(code))
        return numbers.formatted(stored, code, self._epoch)


def _text(element: Element) -> str:
    """Returns a string's text, without the reading aids of Japanese."""
    text = "".join(run.text or "" for run in element.iter("{*}t") if not run.getparent().tag.endswith("rPh"))
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def _sheet_part(package: Package, wanted: str | None) -> str:
    relations, names, fitting = _relations(package, _BOOK), [], []
    for sheet in package.elements(_BOOK, "sheet"):
        kind, part = relations[_relation_id(sheet)]
        names.append(name := sheet.get("name", ""))
        if kind == "worksheet" and (same_name(name, wanted) if wanted else sheet.get("state", "visible") == "visible"):
            fitting.append((name, part))
    if not fitting:
        raise package.no_such_sheet(wanted, names)
    package.other_sheets = [name for name, _ in fitting[1:]]
    return fitting[0][1]


def _hyperlinks(package: Package, part: str) -> list[_Link]:
    """Returns a sheet's hyperlinks, the topmost last. They stand after the rows, so they take a pass of their own."""
    targets = {key: target for key, (kind, target) in _relations(package, part).items() if kind == "hyperlink"}
    links: list[_Link] = []
    for link in package.elements(part, "row", "hyperlink", "mergeCell") if targets else ():
        if (place := _RANGE.fullmatch(link.get("ref", ""))) and (target := targets.get(_relation_id(link))):
            package.budget.spend(LINK)
            links.append(_Link(len(links), int(place[2]), int(place[3] or place[2]), column_index(place[1]), target))
    return sorted(links, key=lambda link: -link.first)


def _relations(package: Package, part: str) -> dict[str, tuple[str, str]]:
    """Returns the kind and the target of each of a part's relations, by its ID."""
    folder, name = posixpath.split(part)
    path, found = f"{folder}/_rels/{name}.rels", {}
    for relation in package.elements(path, "Relationship") if path in package else ():
        kind, target = relation.get("Type", "").rpartition("/")[2], relation.get("Target", "")
        if kind != "hyperlink":
            target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        found[relation.get("Id")] = kind, target
    return found


def _relation_id(element: Element) -> str:
    """Returns an element's r:id, whose namespace differs in strict workbooks."""
    return next((value for name, value in element.items() if name.endswith("}id")), "")
