"""Reads and writes the summary's files. Each carries a mark, and no unmarked file is overwritten or deleted."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

import msgspec

from pdffleet import filesystem
from pdffleet.errors import RunError
from pdffleet.filesystem import set_aside
from pdffleet.store.job_folder import JobFolder, replacing

Data = TypeVar("Data")

RENDERERS = "renderers.js"
_PAGE_MARK = b'<meta name="generator" content="pdffleet'
_DATA_MARK = b"/* pdffleet */"
_DATA_START = _DATA_MARK + b" document.currentScript.json = "
_VENDOR = Path(__file__).parent / "vendor"
_OUR_NAMES = re.compile(r"page-\d+\.html|((kinds|words|rows|text|segment|copies|index)-[\da-f-]+|state|renderers)\.js")


def put_summary(folder: JobFolder, html: bytes, notice: Callable[[str], None]) -> None:
    if folder.summary.exists() and not _is_ours(folder.summary):
        notice(f"{folder.shown} was not made by pdffleet, so it is set aside as {set_aside(folder.summary).name}.")
    with replacing(folder.summary, folder.scratch) as file:
        file.write(html)


def put(folder: JobFolder, name: str, content: bytes) -> None:
    path = folder.pages / name
    if path.exists() and not _is_ours(path):
        raise RunError(f"{path} is not pdffleet's, and is in the summary's way. Move it, and run the command again.")
    path.parent.mkdir(exist_ok=True)
    with replacing(path, folder.scratch) as file:
        file.write(content)


def put_data(folder: JobFolder, name: str, value: object) -> None:
    """Writes data as a script, the only thing a page opened from disk can load. JSON parses faster than a literal."""
    literal = msgspec.json.encode(msgspec.json.encode(value).decode())
    put(folder, name, b"%s%s;\n" % (_DATA_START, literal))


def get_data(folder: JobFolder, name: str, kind: type[Data]) -> Data:
    literal = (folder.pages / name).read_bytes().removeprefix(_DATA_START).removesuffix(b";\n")
    return msgspec.json.decode(msgspec.json.decode(literal, type=str), type=kind)


def put_renderers(folder: JobFolder) -> None:
    """Writes the libraries with which the viewer renders Markdown and formulas, under their licences."""
    licences, *scripts = (path.read_bytes() for path in [_VENDOR / "LICENSE.txt", *sorted(_VENDOR.glob("*.js"))])
    put(folder, RENDERERS, b'%s/*\n%s*/\n%s;\n%s"true";\n' % (_DATA_MARK, licences, b";\n".join(scripts), _DATA_START))


def beside(folder: JobFolder) -> list[Path]:
    """Returns the files that accompany the summary's first page."""
    return sorted(path for path in folder.pages.glob("*") if _OUR_NAMES.fullmatch(path.name))


def remove_all_but(folder: JobFolder, names: Collection[str]) -> None:
    for path in beside(folder):
        if path.name not in names and _is_ours(path):
            filesystem.discard(path)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1000)
    return _PAGE_MARK in start or start.startswith(_DATA_MARK)
