"""Gives PDFium a file's bytes, and notices when it asks for some that were not fetched."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import pypdfium2.raw as pdfium

from pdffleet.model import BLOCK_SIZE, Missing, PdfFile

_WINDOW = 64 * BLOCK_SIZE


class NotFetched(Exception):
    def __init__(self, missing: Missing) -> None:
        self.missing = missing


class Source:
    def __init__(self, pdf: PdfFile) -> None:
        self._pdf = pdf
        self._file: BinaryIO | None = None
        self._missing: Missing | None = None
        self._access = pdfium.FPDF_FILEACCESS(m_FileLen=pdf.size - pdf.start)
        self._access.m_GetBlock = type(self._access.m_GetBlock)(self._get_block)

    def load(self, password: bytes | None) -> Any:
        if self._pdf.blocks is None and not self._pdf.start:
            return pdfium.FPDF_LoadDocument(os.fsencode(self._pdf.path), password)
        return pdfium.FPDF_LoadCustomDocument(self._access, password)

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

    def windows(self, overlap: int) -> Iterator[tuple[int, bytes]]:
        """All bytes at hand, a window at a time, each with its offset."""
        if self._pdf.blocks is None:
            spans = [(offset, min(_WINDOW, self._pdf.size)) for offset in range(0, self._pdf.size, _WINDOW)]
        else:
            spans = [(block * BLOCK_SIZE, BLOCK_SIZE) for block in self._pdf.blocks]
        for offset, size in spans:
            yield offset, self.read(offset, size + overlap)

    def close(self) -> None:
        self._access.m_GetBlock = type(self._access.m_GetBlock)()  # breaks the cycle through the callback
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()

    def _get_block(self, _: Any, position: int, buffer: Any, size: int) -> bool:
        offset = position + self._pdf.start
        needed = range(offset // BLOCK_SIZE, (offset + size - 1) // BLOCK_SIZE + 1)
        if self._pdf.blocks is None or self._pdf.blocks.issuperset(needed):
            data = self.read(offset, size)
            if len(data) == size:
                ctypes.memmove(buffer, data, size)
                return True
        self._missing = self._missing or Missing(offset, size)
        # PDFium aborts if it has seen both ends of a stream and then cannot read it, so a long read gets zeros.
        ctypes.memset(buffer, 0, size)
        return size > BLOCK_SIZE
