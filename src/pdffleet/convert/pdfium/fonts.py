"""Supplies PDFium's fallback fonts, and detects when a missing font loses text.

Fonts that a PDF does not embed come from the machine, so output is reproducible only with the same installed fonts.
"""

import contextlib
import ctypes
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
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

_FALLBACK_FOLDER = Path(__file__).parent.with_name("fallback_fonts")
FALLBACK_FAMILIES = _SANS, _SERIF, _MONO = "Arimo", "Tinos", "Cousine"
# Many PDFs leave a font's kind out of its flags, so its name is checked too.
_MONO_NAME = re.compile(rb"(?i)mono(?!type)|courier|consol|menlo|typewriter")
_SERIF_NAME = re.compile(
    rb"(?i)(?!.*sans).*(?:serif|times|roman|georgia|garamond|cambria|palatino|antiqua|bookman|minion)"
)
_BOLD_NAME, _ITALIC_NAME = re.compile(rb"(?i)bold|black|heavy|demi"), re.compile(rb"(?i)ital|obli")
_LEAST_BOLD = 600  # a weight, where 400 is regular and 700 is bold

# A page with a letter of no stated width in each of two unknown fonts, one with serifs and one without.
_UNKNOWN_FONT = b"""<</Type/Font/Subtype/Type1/BaseFont/Unknown/FirstChar 97/LastChar 97/Widths[0]
/FontDescriptor<</Flags %d/StemV 90/ItalicAngle 0/Ascent 700/Descent -200/CapHeight 700>>>>"""
_TWO_LETTERS = b"""%%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Count 1/Kids[3 0 R]>>endobj
3 0 obj<</Type/Page/MediaBox[0 0 9 9]/Contents 4 0 R/Resources<</Font<</A%b/B%b>>>>>>endobj
4 0 obj<</Length 33>>stream
BT /A 4 Tf (a)Tj /B 4 Tf (a)Tj ET
endstream endobj trailer<</Root 1 0 R>>""" % (_UNKNOWN_FONT % 32, _UNKNOWN_FONT % 34)
_SIDE = 20  # pixels; the two letters fit at any of the scales used
_resets = itertools.count()


class _Library:
    """The PDFium library, initialised with one font folder and with hooks that record its font lookups."""

    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        self.lacks_cjk = False
        self.uses_generic_font = False  # whether PDFium has imitated an unknown font for the current document
        self.substituted = False  # whether any built-in font, even a standard one, replaces one of the document's
        self.offers_fallbacks = False
        self._fallbacks: dict[int, Path] = {}  # by handle
        self._handles: dict[str, ctypes.c_char] = {}  # their addresses serve as handles distinct from the system's
        self._callbacks: list[Any] = []  # referenced here so that they are not garbage-collected
        self._paths = (ctypes.c_char_p * 2)(os.fsencode(folder or ""), None)
        config = pdfium.FPDF_LIBRARY_CONFIG(version=2)
        if folder:
            config.m_pUserFontPaths = ctypes.cast(self._paths, type(config.m_pUserFontPaths))
        pdfium.FPDF_DestroyLibrary()
        pdfium.FPDF_InitLibraryWithConfig(config)

        self._system = system = pdfium.FPDF_GetDefaultSystemFontInfo().contents
        self._find = self._replace("MapFont", self._find_and_watch)
        self._read = self._replace("GetFontData", self._data_of)
        self._name = self._replace("GetFaceName", self._name_of)
        self._delete: Any = self._replace(
            "DeleteFont", lambda this, font: font in self._fallbacks or self._delete(this, font)
        )
        # Only version 1 of this interface lists the installed fonts, and only version 2 detects bold by a font's name.
        release = self._replace("Release", lambda this: None)
        pdfium.FPDF_SetSystemFontInfo(system)
        _draw_two_letters()
        system.version = 2
        pdfium.FPDF_SetSystemFontInfo(system)
        system.Release = release

    def _replace(self, name: str, function: Any) -> Any:
        """Replaces one of PDFium's system font callbacks with `function`, and returns the original."""
        callback = type(present := getattr(self._system, name))
        original = callback(ctypes.cast(present, ctypes.c_void_p).value)
        self._callbacks.append(callback(function))
        setattr(self._system, name, self._callbacks[-1])
        return original

    def _find_and_watch(self, this: Any, weight: int, italic: int, charset: int, kind: int, *rest: Any) -> Any:
        if font := self._find(this, weight, italic, charset, kind, *rest):
            return font
        name = ctypes.string_at(rest[0])
        if self.offers_fallbacks and charset == pdfium.FXFONT_ANSI_CHARSET:
            return self._system.GetFont(this, name) or self._fallback(name, weight, italic, kind)
        self.substituted = True
        self.uses_generic_font |= not _BUILT_IN.match(name)
        self.lacks_cjk |= charset in _CJK_CHARSETS
        return None

    def _fallback(self, name: bytes, weight: int, italic: int, kind: int) -> int:
        is_mono = kind & pdfium.FXFONT_FF_FIXEDPITCH or _MONO_NAME.search(name)
        family = _MONO if is_mono else _SERIF if kind & pdfium.FXFONT_FF_ROMAN or _SERIF_NAME.match(name) else _SANS
        style = "Bold" if weight >= _LEAST_BOLD or _BOLD_NAME.search(name) else ""
        style += "Italic" if italic or _ITALIC_NAME.search(name) else ""
        file = f"{family}-{style or 'Regular'}.ttf"
        handle = ctypes.addressof(self._handles.setdefault(file, ctypes.c_char()))
        self._fallbacks[handle] = _FALLBACK_FOLDER / file
        return handle

    def _data_of(self, this: Any, font: int, table: int, buffer: Any, size: int) -> Any:
        if font not in self._fallbacks:
            return self._read(this, font, table, buffer, size)
        return 0 if table else _copy(self._fallbacks[font].read_bytes(), buffer, size)  # table 0 is the whole file

    def _name_of(self, this: Any, font: int, buffer: Any, size: int) -> Any:
        if font not in self._fallbacks:
            return self._name(this, font, buffer, size)
        return _copy(self._fallbacks[font].stem.encode(), buffer, size)


def _copy(data: bytes, buffer: Any, size: int) -> int:
    """Copies the data into the buffer if it fits, and returns its length, as PDFium expects of a callback."""
    if len(data) <= size:
        ctypes.memmove(buffer, data, len(data))
    return len(data)


_library: _Library | None = None
after_document = contextlib.ExitStack()  # closes whatever must not outlive the current document's fonts


def use(folder: str | None) -> None:
    """Initialises PDFium with this font folder, unless that is already done. Call it before each document."""
    global _library
    after_document.close()
    if _library is None or _library.folder != folder or _library.lacks_cjk:
        _library = _Library(folder)
    _library.uses_generic_font = _library.substituted = False


def has_substituted() -> bool:
    """Returns whether the current document has asked for a font that is neither embedded nor installed."""
    return bool(_library and _library.substituted)


@contextlib.contextmanager
def fallbacks() -> Iterator[None]:
    """Gives pages loaded in this context pdffleet's bundled fonts instead of PDFium's, which have few letters."""
    assert _library
    _library.offers_fallbacks = True
    try:
        yield
    finally:
        _library.offers_fallbacks = False


def lacks_cjk() -> bool:
    """Returns whether the current document has asked for a Chinese, Japanese or Korean font that is missing."""
    return bool(_library and _library.lacks_cjk)


def reset_generic() -> None:
    """Resets PDFium's two generic fonts. Call it after rendering text, or later pages are measured differently.

    PDFium imitates an unknown font by adjusting a generic font's weight and widths, and leaves it adjusted.
    """
    if _library and _library.uses_generic_font:
        _draw_two_letters()


def has_ideographs_without_font(objects: PageObjects) -> bool:
    width = ctypes.c_float()
    for text in objects.texts:
        font = pdfium.FPDFTextObj_GetFont(text.typed)
        if not pdfium.FPDFFont_GetIsEmbedded(font):
            pdfium.FPDFFont_GetGlyphWidth(font, ord("一"), 1, width)
            if width.value > 0.99:  # only a font for ideographs has this glyph at full width
                return True
    return False


def _draw_two_letters() -> None:
    """Sets both generic fonts to one fixed shape. The scale differs on each call, or PDFium would use its cache."""
    down, across = divmod(next(_resets) % 1_000_000, 1000)
    scale = pdfium.FS_MATRIX(1 + across / 1000, 0, 0, 1 + down / 1000, 0, 0)
    document = pdfium.FPDF_LoadMemDocument64(_TWO_LETTERS, len(_TWO_LETTERS), None)
    page, bitmap = pdfium.FPDF_LoadPage(document, 0), pdfium.FPDFBitmap_Create(_SIDE, _SIDE, 0)
    pdfium.FPDF_RenderPageBitmapWithMatrix(bitmap, page, scale, pdfium.FS_RECTF(0, 0, _SIDE, _SIDE), 0)
    pdfium.FPDFBitmap_Destroy(bitmap)
    pdfium.FPDF_ClosePage(page)
    pdfium.FPDF_CloseDocument(document)
