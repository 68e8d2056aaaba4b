"""The zip file that a workbook is, and the limits on it."""

import zipfile
from collections.abc import Iterator
from typing import IO, Any, BinaryIO
from urllib.parse import unquote

from lxml import etree

from pdffleet.errors import UsageError
from pdffleet.inputs.lists.budget import Budget
from pdffleet.inputs.lists.cells import Hyperlink

LARGEST_UNPACKED = 500_000_000  # bytes of XML: a million rows of some ten columns
MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384  # as in Excel
MOST_CELLS = 50_000_000
LONGEST_ROW = 1_000_000  # characters
_CHUNK = 64 * 1024

Element = Any
Cell = str | Hyperlink
SheetRows = Iterator[tuple[int, list[Cell]]]


class Package:
    def __init__(self, file: BinaryIO, name: str, budget: Budget) -> None:
        self.name, self.budget, self._zip = name, budget, zipfile.ZipFile(file)
        self._parts = {part.filename.replace("\\", "/").lower(): part for part in self._zip.infolist()}
        self.other_sheets: list[str] = []  # that are visible; known once the rows of the first have been read
        # A row is held as a tree of up to forty times its bytes, so a small file may not have a large one.
        self._largest_row = min(2_000_000 + 20 * budget.file_size, 10_000_000)
        self._opened: set[str] = set()

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._parts

    def start_of(self, part: str) -> bytes:
        with self._open(part) as file:
            return file.read(100)

    def elements(self, part: str, *names: str) -> Iterator[Element]:
        """Yields the elements of these names. Each is emptied when the next is asked for."""
        tags = [f"{{*}}{name}" for name in names]
        parser = etree.XMLPullParser(tag=tags, resolve_entities=False, remove_comments=True, remove_pis=True)
        pending = 0
        with self._open(part.lower()) as file:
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

    def no_such_sheet(self, wanted: str | None, names: list[str]) -> UsageError:
        if not wanted:
            return UsageError(f"{self.name} has no sheet.")
        return UsageError(f"--sheet: {self.name} has no sheet {wanted!r}. It has: {', '.join(map(repr, names[:30]))}.")

    def _open(self, part: str) -> IO[bytes]:
        """Opens a part. Deflate gives no more bytes than a part declares, so the declared size can be trusted."""
        if self._parts[part].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is packed in a way that no spreadsheet uses")
        self._opened.add(part)
        if sum(self._parts[each].file_size for each in self._opened) > LARGEST_UNPACKED:
            raise self.over_limit(f"{LARGEST_UNPACKED // 10**6} MB of XML")
        return self._zip.open(self._parts[part])


def same_name(one: str, other: str) -> bool:
    return one.strip().casefold() == other.strip().casefold()


def linked(label: str, targets: list[str]) -> Cell:
    """Makes a cell with links. Text that spells out its targets stays text, since it may hold further links."""
    if all(target in label and "://" in target for target in targets):
        return label
    return Hyperlink(label, tuple(map(_link_or_path, targets)))


def _link_or_path(target: str) -> str:
    if target.lower().startswith("file:///"):
        path = unquote(target[7:])
        return path[1:] if path[2:3] in (":", "\\") else path  # C:\ or \\server
    return target if ":" in target else unquote(target).replace("\\", "/")
