"""Detects dynamic XFA forms. Adobe's viewers lay them out from XML, and their own pages are only a placeholder."""

import ctypes
import re
from typing import Any

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium import calls

_DYNAMIC = re.compile(rb"<dynamicRender\s*>\s*required")


def is_dynamic(document: Any) -> bool:
    kind = pdfium.FPDF_GetFormType(document)
    if kind != pdfium.FORMTYPE_XFA_FOREGROUND:
        return bool(kind == pdfium.FORMTYPE_XFA_FULL)
    # Some lack /NeedsRendering, and say so only in the XML. A placeholder is one page with no fields.
    return pdfium.FPDF_GetPageCount(document) == 1 and not _has_annotations(document) and _asks_for_layout(document)


def _has_annotations(document: Any) -> bool:
    page = pdfium.FPDF_LoadPage(document, 0)
    count: int = pdfium.FPDFPage_GetAnnotCount(page)
    pdfium.FPDF_ClosePage(page)
    return count > 0


def _asks_for_layout(document: Any) -> bool:
    for index in range(pdfium.FPDF_GetXFAPacketCount(document)):
        if calls.string(pdfium.FPDF_GetXFAPacketName, document, index, encoding="latin-1") in ("", "config"):
            length = ctypes.c_ulong()
            pdfium.FPDF_GetXFAPacketContent(document, index, None, 0, length)
            packet = ctypes.create_string_buffer(length.value)
            pdfium.FPDF_GetXFAPacketContent(document, index, packet, len(packet), length)
            return bool(_DYNAMIC.search(packet.raw))
    return False
