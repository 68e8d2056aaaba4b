"""The rows of an Excel workbook's sheet."""

import posixpath
import re
from collections import defaultdict
from datetime import datetime

from pdffleet.inputs.lists.cells import shown
from pdffleet.inputs.workbooks import numbers
from pdffleet.inputs.workbooks.formulas import Formulas, column_index
from pdffleet.inputs.workbooks.package import (
    MOST_COLUMNS,
    MOST_ROWS,
    Cell,
    Element,
    Package,
    SheetRows,
    linked,
    same_name,
)

_BOOK = "xl/workbook.xml"
_RANGE = re.compile(r"\$?([A-Za-z]{1,3})\$?([0-9]{1,7})(?::\$?[A-Za-z]{1,3}\$?([0-9]{1,7}))?")
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
# Of the formats that a file need not spell out, these matter here. Those from 27 on are East Asian.
_BUILT_IN = dict.fromkeys(map(str, (*range(14, 18), 22, *range(27, 32), 36, *range(50, 59))), "y")
_BUILT_IN |= dict.fromkeys(map(str, (*range(18, 22), *range(32, 36), 45, 47)), "h")


def rows(package: Package, wanted: str | None) -> SheetRows:
    part, values = _sheet_part(package, wanted), _Values(package)
    links, formulas, number = _hyperlinks(package, part), Formulas(), 0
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
        for index, target in links.pop(number, {}).items():
            cells += [""] * (index + 1 - len(cells))
            cells[index] = linked(str(shown(cells[index])), [target])
        yield number, cells


class _Values:
    """What it takes to turn a cell into text: the workbook's strings, number formats and calendar."""

    def __init__(self, package: Package) -> None:
        parts = {kind: target for kind, target in _relations(package, _BOOK).values() if target in package}
        strings = package.elements(parts["sharedStrings"], "si") if "sharedStrings" in parts else ()
        self._strings = list(map(_text, strings))
        self._formats: list[str] = []
        codes = dict(_BUILT_IN)
        for style in package.elements(parts["styles"], "numFmt", "xf", "dxf") if "styles" in parts else ():
            group = style.getparent().tag if style.getparent() is not None else ""
            if group.endswith("numFmts"):
                codes[style.get("numFmtId")] = style.get("formatCode", "")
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
        return numbers.formatted(stored, self._formats[style] if 0 <= style < len(self._formats) else "", self._epoch)


def _text(element: Element) -> str:
    """Without the reading aids of Japanese."""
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


def _hyperlinks(package: Package, part: str) -> dict[int, dict[int, str]]:
    """By row and column. They stand after the rows, so they take a pass of their own."""
    targets = {key: target for key, (kind, target) in _relations(package, part).items() if kind == "hyperlink"}
    links: dict[int, dict[int, str]] = defaultdict(dict)
    spread = 0
    for link in package.elements(part, "row", "hyperlink", "mergeCell") if targets else ():
        if (place := _RANGE.fullmatch(link.get("ref", ""))) and (target := targets.get(_relation_id(link))):
            first, last = int(place[2]), int(place[3] or place[2])
            if (spread := spread + max(last - first, 0)) > MOST_ROWS:
                raise ValueError("its hyperlinks overlap")
            for number in range(first, last + 1):
                links[number][column_index(place[1])] = target
    return links


def _relations(package: Package, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the target of each, by its ID."""
    folder, name = posixpath.split(part)
    path, found = f"{folder}/_rels/{name}.rels", {}
    for relation in package.elements(path, "Relationship") if path in package else ():
        kind, target = relation.get("Type", "").rpartition("/")[2], relation.get("Target", "")
        if kind != "hyperlink":
            target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        found[relation.get("Id")] = kind, target
    return found


def _relation_id(element: Element) -> str:
    """Its namespace differs in strict workbooks."""
    return next((value for name, value in element.items() if name.endswith("}id")), "")
