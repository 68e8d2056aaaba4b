"""The zip file that a workbook is, and the limits on it."""

import zipfile
from collections.abc import Iterator
from typing import IO, Any, BinaryIO
from urllib.parse import unquote

from lxml import etree

from pdffleet.errors import UsageError
from pdffleet.inputs.lists.cells import Hyperlink

LARGEST_UNPACKED = 500_000_000  # bytes of XML: a million rows of some ten columns
MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384  # as in Excel
MOST_CELLS = 50_000_000  # a few bytes can ask for a cell to be repeated
_LARGEST_ELEMENT = 10_000_000  # bytes; it is held in memory as a tree, at up to forty times that
_CHUNK = 64 * 1024

Element = Any
Cell = str | Hyperlink
SheetRows = Iterator[tuple[int, list[Cell]]]


class Package:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name, self._zip = name, zipfile.ZipFile(file)
        self._parts = {part.filename.replace("\\", "/").lower(): part for part in self._zip.infolist()}
        self.other_sheets: list[str] = []  # that are visible; known once the rows of the first have been read
        self._unpacked = 0
        self._opened: set[str] = set()

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._parts

    def start_of(self, part: str) -> bytes:
        with self._zip.open(self._parts[part]) as file:
            return file.read(100)

    def elements(self, part: str, *names: str) -> Iterator[Element]:
        """Each is forgotten when the next is asked for."""
        tags = [f"{{*}}{name}" for name in names]
        parser = etree.XMLPullParser(tag=tags, resolve_entities=False, remove_comments=True, remove_pis=True)
        pending = 0
        with self._open(part.lower()) as file:
            while chunk := file.read(_CHUNK):
                parser.feed(chunk)
                pending += len(chunk)
                for _, element in parser.read_events():
                    yield element
                    pending = 0
                    element.clear()
                    while element.getprevious() is not None:
                        del element.getparent()[0]
                if pending > _LARGEST_ELEMENT:
                    raise ValueError(f"a row is over {_LARGEST_ELEMENT // 10**6} MB")
        parser.close()

    def no_such_sheet(self, wanted: str | None, names: list[str]) -> UsageError:
        if not wanted:
            return UsageError(f"{self.name} has no sheet.")
        return UsageError(f"--sheet: {self.name} has no sheet {wanted!r}. It has: {', '.join(map(repr, names[:30]))}.")

    def _open(self, part: str) -> IO[bytes]:
        """zipfile gives no more bytes than a part declares, so the declared size can be trusted."""
        if part not in self._opened:
            self._opened.add(part)
            self._unpacked += self._parts[part].file_size
        if self._unpacked > LARGEST_UNPACKED:
            raise UsageError(
                f"{self.name} unpacks to more than the limit of {LARGEST_UNPACKED // 10**6} MB. Save the sheet as CSV."
            )
        return self._zip.open(self._parts[part])


def same_name(one: str, other: str) -> bool:
    return one.strip().casefold() == other.strip().casefold()


def linked(label: str, targets: list[str]) -> Cell:
    """Text that spells out its targets stays text, since it may hold more links than the one that can be clicked."""
    if all(target in label and "://" in target for target in targets):
        return label
    return Hyperlink(label, tuple(map(_link_or_path, targets)))


def _link_or_path(target: str) -> str:
    if target.lower().startswith("file:///"):
        path = unquote(target[7:])
        return path[1:] if path[2:3] in (":", "\\") else path  # C:\ or \\server
    return target if ":" in target else unquote(target).replace("\\", "/")
