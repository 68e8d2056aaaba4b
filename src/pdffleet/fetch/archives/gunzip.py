"""Decompresses concatenated gzip streams, and can resume from a checkpoint."""

import contextlib
import re
import zlib
from typing import NamedTuple, Self

from pdffleet.fetch.archives.stream import STEP, Stream

_INPUT_STEP = 16 * 1024  # bytes; small, because zlib copies its unused input after each record of a crawl
_TEXT = re.compile(rb"[\0\t-\r -~]*")


class Checkpoint(NamedTuple):
    """A position from which decompression can resume. It takes about 50 kB, and Python's zlib cannot serialise it."""

    unpacked: int = 0
    packed: int = 0
    inflater: "zlib._Decompress | None" = None  # None between two streams


class Gunzip:
    """An iterator of decompressed chunks. If it has to stop early, it sets `is_cut` (truncated) or `is_damaged`."""

    def __init__(self, packed: Stream, start: Checkpoint | None = None, salvage: bool = True) -> None:
        """With `salvage`, all bytes up to the damage are yielded, although they may be the ones that fail the check."""
        self.packed = packed
        self.unpacked = start.unpacked if start else 0
        self.stream_start = Checkpoint()  # the start of the stream that gave the latest chunk
        self.is_cut = self.is_damaged = False
        self._inflater = start.inflater.copy() if start and start.inflater else None
        self._salvage = salvage

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.unpacked, self.packed.position, self._inflater.copy() if self._inflater else None)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        while not (self.is_cut or self.is_damaged) and (inflater := self._inflater or self._next_stream()):
            if chunk := self._inflate(inflater):
                self.unpacked += len(chunk)
                return chunk
        raise StopIteration

    def _next_stream(self) -> "zlib._Decompress | None":
        while self.packed.peek(1) == b"\0":  # padding, as on a tape
            some = self.packed.peek_some()
            self.packed.skip(len(some) - len(some.lstrip(b"\0")))
        if self.packed.peek(1) != b"\x1f" and len(rest := self.packed.peek(STEP)) < STEP and _TEXT.fullmatch(rest):
            return None  # the end of the file, or a short text after the last stream
        self.stream_start = self.checkpoint()
        self._inflater = zlib.decompressobj(wbits=31)
        return self._inflater

    def _inflate(self, inflater: "zlib._Decompress") -> bytes:
        data, before = self.packed.peek_some(_INPUT_STEP), inflater.copy() if self._salvage else None
        try:
            chunk = inflater.decompress(data, STEP)
        except zlib.error:
            self.is_damaged = True
            return _bytes_before_damage(before, data) if before else b""
        self.packed.skip(len(data) - len(inflater.unused_data if inflater.eof else inflater.unconsumed_tail))
        if inflater.eof:
            self._inflater = None
        elif not data and not chunk:
            self.is_cut = True
        return chunk


def _bytes_before_damage(inflater: "zlib._Decompress", data: bytes) -> bytes:
    """Returns the bytes before the damage. Feeds one byte at a time, since zlib discards a failed call's output."""
    saved = bytearray()
    with contextlib.suppress(zlib.error):
        for index in range(len(data)):
            saved += inflater.decompress(data[index : index + 1])
    return bytes(saved)
