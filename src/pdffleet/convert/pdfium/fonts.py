"""The fonts that PDFium falls back on, and noticing when the lack of one loses text."""

import ctypes
import itertools
import os
import re
from typing import Any

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium.objects import PageObjects

_BUILT_IN = re.compile(rb"Helvetica|Times-|Courier|Symbol|ZapfDingbats")
_CJK_CHARSETS = (
    pdfium.FXFONT_SHIFTJIS_CHARSET,
    pdfium.FXFONT_HANGEUL_CHARSET,
    pdfium.FXFONT_GB2312_CHARSET,
    pdfium.FXFONT_CHINESEBIG5_CHARSET,
)


# A page with a letter of no stated width in each of two unknown fonts, one with serifs and one without.
_UNKNOWN_FONT = b"""<</Type/Font/Subtype/Type1/BaseFont/Unknown/FirstChar 97/LastChar 97/Widths[0]
/FontDescriptor<</Flags %d/StemV 90/ItalicAngle 0/Ascent 700/Descent -200/CapHeight 700>>>>"""
_TWO_LETTERS = b"""%%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Count 1/Kids[3 0 R]>>endobj
3 0 obj<</Type/Page/MediaBox[0 0 9 9]/Contents 4 0 R/Resources<</Font<</A%b/B%b>>>>>>endobj
4 0 obj<</Length 33>>stream
BT /A 4 Tf (a)Tj /B 4 Tf (a)Tj ET
endstream endobj trailer<</Root 1 0 R>>""" % (_UNKNOWN_FONT % 32, _UNKNOWN_FONT % 34)
_SIDE = 20  # pixels: they fit at any of the scales
_straightenings = itertools.count()


class _Library:
    """PDFium, started on one font folder, with a watch on what it looks for there."""

    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        self.lacks_cjk = False
        self.improvised = False  # a font for the present document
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
        _draw_two_letters()

    def _find_and_watch(self, this: Any, weight: int, italic: int, charset: int, *rest: Any) -> Any:
        font = self._find(this, weight, italic, charset, *rest)
        self.improvised |= not font and not _BUILT_IN.match(ctypes.string_at(rest[1]))
        self.lacks_cjk |= not font and charset in _CJK_CHARSETS
        return font


_library: _Library | None = None


def use(folder: str | None) -> None:
    """Starts PDFium on these fonts, unless it is ready. Call it before each document."""
    global _library
    if _library is None or _library.folder != folder or _library.lacks_cjk:
        _library = _Library(folder)
    _library.improvised = False


def lacks_cjk() -> bool:
    """Tells whether this document has asked in vain for a Chinese, Japanese or Korean font."""
    return bool(_library and _library.lacks_cjk)


def straighten() -> None:
    """Call it after drawing text, so that no later page or document is measured differently.

    PDFium draws an unknown font by bending one of two built-in ones to its weight and widths, and leaves that bent.
    """
    if _library and _library.improvised:
        _draw_two_letters()


def has_ideographs_without_font(objects: PageObjects) -> bool:
    width = ctypes.c_float()
    for text in objects.texts:
        font = pdfium.FPDFTextObj_GetFont(text.typed)
        if not pdfium.FPDFFont_GetIsEmbedded(font):
            pdfium.FPDFFont_GetGlyphWidth(font, ord("一"), 1, width)
            if width.value > 0.99:  # a font for ideographs
                return True
    return False


def _draw_two_letters() -> None:
    """Bends both built-in fonts to one fixed shape. The scale is new each time, or PDFium would use its cache."""
    down, across = divmod(next(_straightenings) % 1_000_000, 1000)
    scale = pdfium.FS_MATRIX(1 + across / 1000, 0, 0, 1 + down / 1000, 0, 0)
    document = pdfium.FPDF_LoadMemDocument64(_TWO_LETTERS, len(_TWO_LETTERS), None)
    page, bitmap = pdfium.FPDF_LoadPage(document, 0), pdfium.FPDFBitmap_Create(_SIDE, _SIDE, 0)
    pdfium.FPDF_RenderPageBitmapWithMatrix(bitmap, page, scale, pdfium.FS_RECTF(0, 0, _SIDE, _SIDE), 0)
    pdfium.FPDFBitmap_Destroy(bitmap)
    pdfium.FPDF_ClosePage(page)
    pdfium.FPDF_CloseDocument(document)
