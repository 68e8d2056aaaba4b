"""Gives PDFium a file's bytes, and notices when it asks for some that were not fetched."""

import contextlib
import ctypes
import functools
import hashlib
import io
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import pypdfium2_raw as pdfium

from pdffleet.model.conversion import BLOCK_SIZE, Missing, PdfFile

_SMALL = 64 * BLOCK_SIZE  # searching a whole file of this size is quicker than tracking what PDFium reads
_PARSER_BUFFER = 512  # bytes that PDFium reads at a time, except for a stream's data


class NotFetched(Exception):
    """PDFium needs bytes that were not fetched. The parent fetches them and retries, so no converter waits."""

    def __init__(self, missing: Missing) -> None:
        self.missing = missing


class Source:
    def __init__(self, pdf: PdfFile) -> None:
        self.stream_bytes_read = 0
        self.may_move = False  # whether the path may change, so that PDFium must not hold the file open
        self._pdf = pdf
        self._file: BinaryIO | None = None
        self._data = b""
        self._missing: Missing | None = None
        self._is_small = pdf.blocks is None and pdf.size <= _SMALL
        self._blocks_read: set[int] = set()
        self.spans_read = [(0, pdf.size)] if self._is_small else []  # offsets and sizes that cover all PDFium has read
        self._access = pdfium.FPDF_FILEACCESS(m_FileLen=pdf.size - pdf.start)
        self._access.m_GetBlock = type(self._access.m_GetBlock)(self._get_block)

    @functools.cached_property
    def fingerprint(self) -> object:
        """A value that is equal for two sources only if they have the same bytes."""
        if self._is_small:  # small files can be replaced within one tick of the file system's clock
            return hashlib.sha256(self.read(0, self._pdf.size)).digest()
        with contextlib.suppress(OSError):
            if self._pdf.blocks is None:
                status = os.stat(self._pdf.path)
                return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        return object()

    @property
    def lacks_bytes(self) -> bool:
        return self._missing is not None

    def clear_missing(self) -> None:
        """Clears the record of missing bytes. PDFium treats them as damaged until its document is closed."""
        self._missing = None

    def load(self, password: bytes | None) -> Any:
        if self._pdf.start or not self._is_small:
            return pdfium.FPDF_LoadCustomDocument(self._access, password)
        if self.may_move:
            self._data = self._data or self.whole()
            return pdfium.FPDF_LoadMemDocument64(self._data, len(self._data), password)
        return pdfium.FPDF_LoadDocument(os.fsencode(self._pdf.path), password)

    def check(self) -> None:
        if self._missing:
            raise NotFetched(self._missing)

    def read(self, offset: int, size: int) -> bytes:
        try:
            self._file = self._file or open(self._pdf.path, "rb", buffering=0)  # noqa: SIM115 (closed in `close`)
            self._file.seek(offset)
            return self._file.read(size)
        except OSError:
            return b""

    def windows(self, size: int, overlap: int) -> Iterator[bytes]:
        """Yields all the fetched bytes, in windows that each overlap the next by `overlap` bytes."""
        if (blocks := self._pdf.blocks) is None:
            return (self.read(offset, size + overlap) for offset in range(0, self._pdf.size, size))
        return (self.read(block * BLOCK_SIZE, BLOCK_SIZE + overlap) for block in blocks)

    def as_file(self) -> BinaryIO:
        """Returns the bytes as an open file, in which the parts that have not been fetched read as zeros."""
        return io.BytesIO(self._data) if self._data else open(self._pdf.path, "rb")

    def tail(self, size: int) -> bytes:
        return self.read(max(0, self._pdf.size - size), size)

    def whole(self) -> bytes:
        """Returns all the bytes from the PDF header onwards, or raises `NotFetched` if any are missing."""
        size = self._pdf.size - self._pdf.start
        if self._pdf.blocks is not None or len(data := self.read(self._pdf.start, size)) < size:
            self._missing = Missing(0, self._pdf.size)
            raise NotFetched(self._missing)
        return data

    def close(self) -> None:
        self._access.m_GetBlock = type(self._access.m_GetBlock)()  # breaks the cycle through the callback
        self.close_file()

    def close_file(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()
        self._file = None

    def move_to(self, pdf: PdfFile) -> None:
        """Continues reading from another path that has the same bytes."""
        self._pdf = pdf

    def _get_block(self, _: Any, position: int, buffer: Any, size: int) -> bool:
        offset = position + self._pdf.start
        self.stream_bytes_read += size if size > _PARSER_BUFFER else 0
        needed = range(offset // BLOCK_SIZE, (offset + size - 1) // BLOCK_SIZE + 1)
        if self._pdf.blocks is None or self._pdf.blocks.issuperset(needed):
            data = self.read(offset, size)
            if len(data) == size:
                ctypes.memmove(buffer, data, size)
                if not (self._is_small or self._blocks_read.issuperset(needed)):
                    self.spans_read += [(at * BLOCK_SIZE, BLOCK_SIZE) for at in needed if at not in self._blocks_read]
                    self._blocks_read.update(needed)
                return True
        self._missing = self._missing or Missing(offset, size)
        # PDFium aborts if it has seen both ends of a stream and then cannot read it, so a long read gets zeros.
        ctypes.memset(buffer, 0, size)
        return size > BLOCK_SIZE


class MemorySource(Source):
    """A PDF that has been repaired or unpacked. It holds nothing open, so it can serve one request after another."""

    def __init__(self, data: bytes) -> None:
        super().__init__(PdfFile("", len(data)))
        self._data = data
        self.spans_read = [(offset, _SMALL) for offset in range(0, len(data), _SMALL)]
        self.close()

    def load(self, password: bytes | None) -> Any:
        return pdfium.FPDF_LoadMemDocument64(self._data, len(self._data), password)

    def read(self, offset: int, size: int) -> bytes:
        return self._data[offset : offset + size]
