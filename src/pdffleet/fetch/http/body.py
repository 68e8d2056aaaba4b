"""Writes a reply's body to disk: unpacked, within the size limit, and no further than is useful."""

import zlib
from typing import BinaryIO

from pdffleet.errors import Failure
from pdffleet.fetch import diagnose, sniff

WRITE_BUFFER = 256 * 1024  # curl gives 16 kB at a time, and each write hands the interpreter to another thread
_STEP = 1024 * 1024
_PACKED = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")


class Unwanted(Exception):
    """The body is plainly something other than a PDF or a landing page."""


class Body:
    """Packing is told from the bytes, since Content-Encoding is often false, and missing on a .pdf.gz."""

    def __init__(self, path: str, limit: int) -> None:
        self.head = b""
        self.size = 0
        self.packed = False
        self._path = path
        self._file: BinaryIO | None = None  # a dead link never touches the disk
        self._limit = limit
        self._is_page = False
        self._start: bytes | None = b""
        self._unpacker = zlib.decompressobj(wbits=47)  # gzip or zlib

    def write(self, chunk: bytes) -> None:
        if self._start is not None:
            chunk = self._start + chunk
            if len(chunk) < 2:
                self._start = chunk
                return
            self._start, self.packed = None, chunk.startswith(_PACKED)
        if self.packed:
            self._unpack(chunk)
        else:
            self._keep(chunk)

    def close(self) -> None:
        self.head = self.head or self._start or b""
        if self._file:
            self._file.close()

    @property
    def cut_short(self) -> bool:
        return self.packed and not self._unpacker.eof

    def _unpack(self, chunk: bytes) -> None:
        try:
            while True:
                if self._unpacker.eof:  # a gzip file may have several members
                    if not chunk.startswith(b"\x1f"):
                        return
                    self._unpacker = zlib.decompressobj(wbits=47)
                plain = self._unpacker.decompress(chunk, _STEP)
                self._keep(plain)
                chunk = self._unpacker.unused_data if self._unpacker.eof else self._unpacker.unconsumed_tail
                if not chunk and len(plain) < _STEP:
                    return
        except zlib.error as error:
            raise Failure("not_pdf", f"The server sent compressed data that is damaged ({error}).") from None

    def _keep(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if len(self.head) < sniff.HEAD_SIZE:
            self.head += chunk[: sniff.HEAD_SIZE - len(self.head)]
            if len(self.head) == sniff.HEAD_SIZE and sniff.pdf_start(self.head) is None and sniff.kind_of(self.head):
                self._is_page = sniff.may_be_page(self.head)
                if not self._is_page:
                    raise Unwanted
        if self._is_page and self.size > min(sniff.LARGEST_PAGE, self._limit):
            raise Unwanted
        if self.size > self._limit:
            raise diagnose.too_large(self._limit)
        self._file = self._file or open(self._path, "wb", WRITE_BUFFER)  # noqa: SIM115 (closed in `close`)
        self._file.write(chunk)
