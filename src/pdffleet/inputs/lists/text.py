"""Decodes a list's bytes to text, and splits that into numbered lines."""

import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator

import webencodings

from pdffleet.errors import UsageError
from pdffleet.fetch import sniff
from pdffleet.model.formats import FORMATS

LONGEST_LINE = 65_536  # characters
OLE_MAGIC = b"\xd0\xcf\x11\xe0"  # starts an .xls file, and also an .xlsx file that has a password

Line = tuple[int, str]

_CHUNK = 64 * 1024
_LOCKED_STREAM = "EncryptedPackage".encode("utf-16le")  # the name is aligned, so it never spans two chunks
_TEXTUAL = ("page", "XML document", "JSON data")  # a list's first line may look like one of these
_LIST_LINE = re.compile(rf"(?im)^({'|'.join(FORMATS)})\s|\A\s*\{{[^\r\n]*(\}}[ \t]*(\r|$)|[^\r\n]\Z)".encode())


def locked(name: str) -> UsageError:
    return UsageError(
        f"{name} is locked with a password. Open it in a spreadsheet, and save a copy with no password, or as CSV."
    )


def chunks_of(file: io.BufferedIOBase, name: str, encoding: str) -> Iterator[str]:
    head = file.read(_CHUNK)
    chunks = itertools.chain([head], iter(functools.partial(file.read, _CHUNK), b""))
    if head.startswith(OLE_MAGIC) and any(_LOCKED_STREAM in chunk for chunk in chunks):
        raise locked(name)
    kind = None if head.lstrip().startswith(b"[") else sniff.kind_of(head)  # a JSON array is a list
    if kind and not (kind.endswith(_TEXTUAL) and _LIST_LINE.search(head)):
        raise UsageError(
            f"{name} is {kind}, not a list of links. Save the links as plain text, CSV, JSON Lines or a JSON array, "
            "or give the path of an .xlsx, .ods, PDF, zip, tar or WARC file."
        )
    if not webencodings.lookup(encoding := encoding.replace("latin-1", "latin1")):
        raise UsageError(f"--encoding {encoding} is not known. Try utf-8, windows-1252, macintosh or utf-16le.")
    try:
        yield from _text(webencodings.iter_decode(chunks, encoding, errors="strict")[0], name)
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{name} is not {error.encoding} text: byte {error.object[error.start]:#x} cannot be read. "
            "Name its encoding with --encoding, such as --encoding windows-1252, or save it as UTF-8."
        ) from None


def _text(chunks: Iterator[str], name: str) -> Iterator[str]:
    first = next(chunks, "")
    if first.count("\0") > len(first) / 4:
        raise UsageError(f"{name} is binary data, not a list. If it is UTF-16 text, pass --encoding utf-16le.")
    return itertools.chain([first], chunks)


def split_lines(chunks: Iterable[str]) -> Iterator[Line]:
    """Yields numbered lines. An overlong line may be truncated, to bound memory, but always stays over the limit."""
    number, rest, newlines = 0, "", io.IncrementalNewlineDecoder(None, translate=True)
    for chunk in chunks:
        *lines, rest = (rest + newlines.decode(chunk)).split("\n")
        rest = rest[: LONGEST_LINE + 1]
        yield from enumerate(lines, number + 1)
        number += len(lines)
    if rest or newlines.decode("", final=True):
        yield number + 1, rest
