"""File names for the tables and figures of a result, and the links from a document to its figures."""

import codecs
import re
import zlib
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from msgspec import json

DOCUMENT = "document"  # the name of a document that lies in a folder with its figures

_PART = re.compile(r"(?:table-\d+|figure-\d+-[0-9a-f]{8})(?=(?:-\d+)?\.\w+$)")
_LINK = re.compile(rb'(\]\(|"file":")(?:\d{6,}\.)?(figure-\d+-[0-9a-f]{8})\.\w+')  # in a shard, it has a number


def table_name(number: int) -> str:
    return f"table-{number:04}.csv"


def figure_name(number: int, operation: str, data: bytes, ending: str) -> str:
    """Returns a figure's file name. The checksum avoids clashes with other results and with names in the PDF's text."""
    return f"figure-{number:04}-{zlib.crc32(data, zlib.crc32(operation.encode())):08x}{ending}"


def part_in(name: str) -> str | None:
    """Returns the part of a file name that identifies a table or a figure, such as table-0002, or None."""
    return found[0] if (found := _PART.search(name)) else None


def has_figures(names: Iterable[str]) -> bool:
    """Returns whether a result's files are a document followed by its figures."""
    return any((part_in(name) or "").startswith("figure") for name in names)


def joined(files: Sequence[bytes]) -> bytes:
    """Returns several tables as one text, with a blank line between them and no byte-order marks."""
    return b"\r\n".join([each.removeprefix(codecs.BOM_UTF8) for each in files])


def relinked(document: bytes, names: Iterable[str]) -> bytes:
    """Returns the Markdown or JSON with its figure links changed to these names, relative to its own folder."""
    by_part = {part_in(name): name.rpartition("/")[2] for name in names}

    def link(found: re.Match[bytes]) -> bytes:
        if not (name := by_part.get(found[2].decode())):
            return found[0]
        return found[1] + (quote(name).encode() if found[1] == b"](" else json.encode(name)[1:-1])

    return _LINK.sub(link, document)
