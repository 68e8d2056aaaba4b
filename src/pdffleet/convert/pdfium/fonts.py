"""The fonts that PDFium falls back on, and noticing when the lack of one loses text."""

import ctypes
import os
import re
from typing import Any

import pypdfium2.raw as pdfium

from pdffleet.convert.pdfium.objects import page_objects

_BUILT_IN = re.compile(rb"Helvetica|Times-|Courier|Symbol|ZapfDingbats")
_CJK_CHARSETS = (
    pdfium.FXFONT_SHIFTJIS_CHARSET,
    pdfium.FXFONT_HANGEUL_CHARSET,
    pdfium.FXFONT_GB2312_CHARSET,
    pdfium.FXFONT_CHINESEBIG5_CHARSET,
)


class _Library:
    """PDFium, started on one font folder, with a watch on what it looks for there."""

    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        self.lacks_cjk = False
        self.improvised = False
        self._paths = (ctypes.c_char_p * 2)(os.fsencode(folder or ""), None)
        config = pdfium.FPDF_LIBRARY_CONFIG(version=2)
        if folder:
            config.m_pUserFontPaths = ctypes.cast(self._paths, type(config.m_pUserFontPaths))
        pdfium.FPDF_DestroyLibrary()
        pdfium.FPDF_InitLibraryWithConfig(config)

        system = pdfium.FPDF_GetDefaultSystemFontInfo()
        callback = type(system.contents.MapFont)
        self._find = callback(ctypes.cast(system.contents.MapFont, ctypes.c_void_p).value)
        system.contents.MapFont = self._watcher = callback(self._find_and_watch)  # kept, or it would be freed
        pdfium.FPDF_SetSystemFontInfo(system)

    def _find_and_watch(self, this: Any, weight: int, italic: int, charset: int, *rest: Any) -> Any:
        font = self._find(this, weight, italic, charset, *rest)
        self.improvised |= not font and not _BUILT_IN.match(ctypes.string_at(rest[1]))
        self.lacks_cjk |= not font and charset in _CJK_CHARSETS
        return font


_library: _Library | None = None


def use(folder: str | None) -> None:
    """Call before each document.

    PDFium improvises an unknown font by bending a built-in one, which then stays bent for the next document.
    """
    global _library
    if _library is None or _library.folder != folder or not are_as_new():
        _library = _Library(folder)


def are_as_new() -> bool:
    return not (_library and (_library.improvised or _library.lacks_cjk))


def straighten() -> None:
    """Undoes what drawing did to an improvised font. No document may be open."""
    if _library:
        use(_library.folder)


def improvised() -> bool:
    """Drawing then bends a font by which text is measured."""
    return bool(_library and _library.improvised)


def lost_text(page: Any) -> bool:
    """Whether this document asked in vain for a CJK font, and the page has text in such a font."""
    if not (_library and _library.lacks_cjk):
        return False
    width = ctypes.c_float()
    for _, handle, _ in page_objects(page, pdfium.FPDF_PAGEOBJ_TEXT):
        font = pdfium.FPDFTextObj_GetFont(ctypes.cast(handle, pdfium.FPDF_PAGEOBJECT))
        if not pdfium.FPDFFont_GetIsEmbedded(font):
            pdfium.FPDFFont_GetGlyphWidth(font, ord("一"), 1, width)
            if width.value > 0.99:  # a font for ideographs
                return True
    return False
