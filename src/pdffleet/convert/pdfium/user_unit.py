"""Reads a page's /UserUnit, which PDFium neither applies nor reports."""

import ctypes
import re
from typing import Any

import pypdfium2_raw as pdfium

_MOST_SAVED_BYTES = 1024 * 1024  # the page comes before its resources


def of_page(document: Any, index: int) -> float:
    """Returns the page's user unit, read from a copy of the page that PDFium saves with uncompressed dictionaries."""
    saved = bytearray()

    def write(_: Any, data: int, size: int) -> bool:
        saved.extend(ctypes.string_at(data, size))
        return len(saved) < _MOST_SAVED_BYTES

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
