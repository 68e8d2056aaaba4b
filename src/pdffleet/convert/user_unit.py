"""A page's /UserUnit, which PDFium neither applies nor tells."""

import contextlib
import ctypes
import re
from typing import Any

import pypdfium2.raw as pdfium
from isal import isal_zlib

from pdffleet.convert.source import Source

_NAME = b"/UserUnit"
_STEP = 64 * 1024
_MOST_STEPS = 64


def may_have_one(source: Source, document: Any) -> bool:
    """A quick search that spares nearly every file the exact answer below."""
    for offset, window in source.windows(overlap=1024):
        if _NAME in window:
            return True
        for found in re.finditer(rb"/ObjStm\b.{0,1000}?stream\r?\n", window, re.DOTALL):
            encrypted = pdfium.FPDF_GetSecurityHandlerRevision(document) != -1
            if encrypted or _packed_stream_has_it(source, offset + found.end()):
                return True
    return False


def of_page(document: Any, index: int) -> float:
    """Copy the page into a new document, which PDFium saves with plain dictionaries, and read it there."""
    saved = bytearray()

    def write(_: Any, data: int, size: int) -> bool:
        saved.extend(ctypes.string_at(data, size))
        return len(saved) < 16 * _STEP  # the page comes before its resources

    writer = pdfium.FPDF_FILEWRITE(version=1)
    writer.WriteBlock = type(writer.WriteBlock)(write)
    copy = pdfium.FPDF_CreateNewDocument()
    pdfium.FPDF_ImportPagesByIndex(copy, document, ctypes.c_int(index), 1, 0)
    pdfium.FPDF_SaveAsCopy(copy, writer, 0)
    pdfium.FPDF_CloseDocument(copy)

    found = re.search(rb"/Type/Page/UserUnit (\d*\.?\d+)( 0 R)?", saved)  # keys are saved in order
    if found and found[2]:
        found = re.search(rb"\n%b 0 obj\s+(\d*\.?\d+)" % found[1], saved)
    return (float(found[1]) if found else 0) or 1.0


def _packed_stream_has_it(source: Source, offset: int) -> bool:
    unpacker, tail = isal_zlib.decompressobj(), b""
    with contextlib.suppress(isal_zlib.error):  # type: ignore[arg-type]
        for step in range(_MOST_STEPS):
            tail = tail[-len(_NAME) :] + unpacker.decompress(source.read(offset + step * _STEP, _STEP), 64 * _STEP)
            if _NAME in tail:
                return True
            if unpacker.eof or unpacker.unconsumed_tail:
                break
    return False
