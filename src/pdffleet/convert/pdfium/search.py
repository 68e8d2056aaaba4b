"""Quick searches of a file's bytes, for features that PDFium does not report.

In a large file they search only what PDFium has read, and each byte once, so their cost follows the wanted pages.
"""

import contextlib
import re
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

import pypdfium2_raw as pdfium
from isal import isal_zlib

from pdffleet.convert.pdfium.source import Source

OVERLAP = 2048  # bytes, so that no match is lost between two windows
_OBJECT_STREAM = re.compile(rb"/ObjStm\b.{0,1000}?stream\r?\n", re.DOTALL)
_STEP = 64 * 1024
_MOST_STEPS = 64

Found = TypeVar("Found")


class Search(Generic[Found]):
    def __init__(self, find: Callable[[Source, int, bytes], Iterable[Found]]) -> None:
        """Takes a function that returns the matches in one window of the file, given the window's offset and bytes."""
        self._find = find
        self._progress: weakref.WeakKeyDictionary[Source, tuple[int, set[Found]]] = weakref.WeakKeyDictionary()

    def found_in(self, source: Source) -> set[Found]:
        searched, found = self._progress.get(source, (0, set()))
        for offset, size in source.spans_read[searched:]:
            found.update(self._find(source, offset, source.read(offset, size + OVERLAP)))
        self._progress[source] = len(source.spans_read), found
        return found


class InStreamDictionaries:
    """A search for a pattern in stream dictionaries, which are never compressed or encrypted."""

    def __init__(self, pattern: bytes) -> None:
        self._search = Search(lambda _, __, window: [True] if re.search(pattern, window) else [])

    def is_in(self, source: Source) -> bool:
        return bool(self._search.found_in(source))


class InAnyObject:
    """A search for a pattern in any object, including those inside object streams."""

    def __init__(self, pattern: bytes) -> None:
        self._pattern = re.compile(pattern)
        self._search = Search(self._find)

    def may_be_in(self, source: Source, document: Any) -> bool:
        found, is_encrypted = self._search.found_in(source), pdfium.FPDF_GetSecurityHandlerRevision(document) != -1
        return "match" in found or ("object stream" in found and is_encrypted)

    def _find(self, source: Source, offset: int, window: bytes) -> Iterator[str]:
        if self._pattern.search(window):
            yield "match"
            return
        for stream in _OBJECT_STREAM.finditer(window):
            has_match = any(map(self._pattern.search, _unpacked(source, offset + stream.end())))
            yield "match" if has_match else "object stream"


def _unpacked(source: Source, offset: int) -> Iterator[bytes]:
    unpacker, window = isal_zlib.decompressobj(), b""
    with contextlib.suppress(isal_zlib.error):  # type: ignore[arg-type]
        for step in range(_MOST_STEPS):
            more = unpacker.decompress(source.read(offset + step * _STEP, _STEP), 64 * _STEP)
            yield (window := window[-OVERLAP:] + more)
            if unpacker.eof or unpacker.unconsumed_tail:
                return
