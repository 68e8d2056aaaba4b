"""A workbook's zip container, its size limits, and the row types that .xlsx and .ods share."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, BinaryIO, NamedTuple
from urllib.parse import unquote

from lxml import etree

from pdffleet.errors import UsageError
from pdffleet.inputs.lists.budget import CELL, Budget
from pdffleet.inputs.lists.cells import Hyperlink
from pdffleet.inputs.lists.spelling import is_link, separator_in
from pdffleet.inputs.lists.text import locked

LARGEST_UNPACKED = 500_000_000  # bytes of XML: a million rows of some ten columns
MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384  # as in Excel
MOST_CELLS = 50_000_000
LONGEST_ROW = 1_000_000  # characters
_CHUNK = 64 * 1024
_MANIFEST = "META-INF/manifest.xml"
_PLACE_IN_PDF = re.compile(r"(?i)(?<=\.pdf)#[^#.]*+\Z")  # such as #page=2

Element = Any
Cell = str | Hyperlink
SheetRows = Iterator[tuple[int, list[Cell]]]
Value = str | float | bool | None  # what a formula sees in a cell: None if it is empty, and NaN for an error


class Formula(NamedTuple):
    text: str
    down: int = 0  # the rows and columns by which it was copied from the cell that stores it
    right: int = 0
    has_result: bool = True
    is_stale: bool = False  # it has no result, or a spreadsheet would compute it again on opening the file
    code: str = ""  # its cell's number format


@dataclass(slots=True)
class SheetRow:
    """A row as it is stored. The dictionaries are by column."""

    number: int
    repeats: int = 1
    cells: list[Cell] = field(default_factory=list)
    values: dict[int, Value] = field(default_factory=dict)  # only for cells whose value is not text
    formulas: dict[int, Formula] = field(default_factory=dict)
    results: dict[int, Value | Exception] = field(default_factory=dict)  # of the stale formulas, once evaluated


class NoSuchSheet(UsageError):
    """The workbook has no sheet of the requested name."""


class Package:
    def __init__(self, file: BinaryIO, name: str, budget: Budget) -> None:
        self.name, self.budget, self._zip = name, budget, zipfile.ZipFile(file)
        self._parts = {_part_key(part.filename): part for part in self._zip.infolist()}
        self.other_sheets: list[str] = []  # the other visible sheets; known once the first has been read
        # A parsed row takes up to forty times its size in XML, so the limit for a row depends on the file's size.
        self._largest_row = min(2_000_000 + 20 * budget.file_size, 10_000_000)
        self._opened: set[str] = set()
        self._unpacked = 0  # bytes, of the parts opened

    def __contains__(self, part: str) -> bool:
        return _part_key(part) in self._parts

    def is_open_document(self) -> bool:
        if "mimetype" not in self:
            return False
        with self._open("mimetype") as file:
            return b"spreadsheet" in file.read(100)

    def refuse_if_locked(self) -> None:
        if _MANIFEST in self and any(True for _ in self.elements(_MANIFEST, "encryption-data")):
            raise locked(self.name)

    def excel_workbook(self) -> str | None:
        """Returns the name of an Excel workbook's main part, or None. Word and PowerPoint use the same container."""
        part = dict(self.relations("").values()).get("officeDocument")
        if part and part in self:
            with self._open(part) as file:
                if re.search(rb"<(\w+:)?workbook[\s>]", file.read(_CHUNK).replace(b"\0", b"")):  # also in UTF-16
                    return part
        return "xl/workbook.xml" if "xl/workbook.xml" in self else None

    def relations(self, part: str) -> dict[str, tuple[str, str]]:
        """Returns the kind and the target of each of a part's relations, by its ID. The package itself is ""."""
        folder, name = posixpath.split(part)
        path, found = f"{folder}/_rels/{name}.rels", {}
        for relation in self.elements(path, "Relationship") if path in self else ():
            kind, target = relation.get("Type", "").rpartition("/")[2], relation.get("Target", "")
            if kind != "hyperlink":
                target = posixpath.normpath(posixpath.join("/", folder, target.replace("\\", "/")))
            self.budget.spend(CELL + len(target))
            found[relation.get("Id")] = kind, target
        return found

    def elements(self, part: str, *names: str) -> Iterator[Element]:
        """Yields the XML elements with these names. Each is cleared when the next is requested."""
        tags = [f"{{*}}{name}" for name in names]
        parser = etree.XMLPullParser(tag=tags, resolve_entities=False, remove_comments=True, remove_pis=True)
        pending = 0
        with self._open(part) as file:
            while chunk := file.read(_CHUNK):
                parser.feed(chunk)
                pending += len(chunk)
                element = None
                for _, element in parser.read_events():
                    yield element
                    pending = 0
                    element.clear()
                while element is not None and (parent := element.getparent()) is not None:
                    del parent[: parent.index(element)]
                    element = parent
                if pending > self._largest_row:
                    raise self.over_limit(f"{self._largest_row / 10**6:.0f} MB of XML for a row")
        parser.close()

    def over_limit(self, limit: str) -> UsageError:
        return UsageError(f"{self.name} unpacks to more than the limit of {limit}. Save the sheet as CSV.")

    def no_such_sheet(self, wanted: str | None, names: list[str]) -> NoSuchSheet:
        if not wanted:
            return NoSuchSheet(f"{self.name} has no sheet.")
        return NoSuchSheet(f"--sheet: {self.name} has no sheet {wanted!r}. It has: {', '.join(map(repr, names[:30]))}.")

    def _open(self, part: str) -> IO[bytes]:
        """Opens a part. Deflate gives no more bytes than a part declares, so the declared size can be trusted."""
        if (part := _part_key(part)) not in self._parts:
            raise ValueError(f"it lacks the part {part!r}")
        if self._parts[part].flag_bits & 1:
            raise locked(self.name)
        if self._parts[part].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is packed in a way that no spreadsheet uses")
        self._unpacked += 0 if part in self._opened else self._parts[part].file_size
        self._opened.add(part)
        if self._unpacked > LARGEST_UNPACKED:
            raise self.over_limit(f"{LARGEST_UNPACKED // 10**6} MB of XML")
        return self._zip.open(self._parts[part])


def _part_key(name: str) -> str:
    """Returns a part's name in normalised form, since a relation and the zip file may spell it differently."""
    return unquote(name).replace("\\", "/").lstrip("/").lower()


def is_named(sheet: str, wanted: str) -> bool:
    """Returns whether --sheet means this sheet, ignoring case and spaces around the sheet's name."""
    return wanted.casefold() in (sheet.casefold(), sheet.strip().casefold())


def linked(label: str, targets: list[str]) -> Cell:
    """Returns a cell with links. A label that contains all its targets, and other links too, stays plain text."""
    if all("://" in target and target in label for target in targets):
        if not targets or separator_in(label) or "://" in label.partition(targets[0])[2]:
            return label
    return Hyperlink(label, tuple(map(_link_or_path, targets)))


def _link_or_path(target: str) -> str:
    if not target.lower().startswith(("http:", "https:")):
        target = _PLACE_IN_PDF.sub("", target)
    if target.lower().startswith("file:///"):
        path = unquote(target[7:])
        return path[1:] if path[2:3] in (":", "\\") else path  # C:\ or \\server
    return target if ":" in target or is_link(target) else unquote(target).replace("\\", "/")
