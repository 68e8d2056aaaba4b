"""Draws the letters that PDFium leaves blank when a font is not embedded. Its own fonts know only Western Europe's."""

import contextlib
import ctypes
import re
import weakref
from array import array
from collections.abc import Iterator

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium import calls, fonts, search
from pdffleet.convert.pdfium.document import Document, Page, TextPage
from pdffleet.convert.pdfium.objects import PageObject, render_mode
from pdffleet.convert.pdfium.source import Source

_WESTERN = bytes(range(32, 256)).decode("cp1252", "ignore")
# Where a font gives only its glyphs' numbers, 3 is the space.
_NUMBERED_SPACE = "\3"
_FOREIGN = re.compile(rf"[^{re.escape(_WESTERN)}\s\0-\2\4-\x1f\x80-\x9f\ue000-\uf8ff\ufffe]")
_WIDER_ENCODING = search.InAnyObject(rb"/(?:Differences|Type0|ToUnicode|MacRoman)")  # than the Western one
_UNPAINTED = pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
_STAND_INS = ("Chrom", *fonts.FALLBACK_FAMILIES)  # how their families' names start

_character = calls.quick(pdfium.FPDFText_GetUnicode)
_object_of = calls.quick(pdfium.FPDFText_GetTextObject, ctypes.c_void_p)
_font_of = calls.quick(pdfium.FPDFTextObj_GetFont, ctypes.c_void_p)


class _SecondOpening(Document):
    """The same file, opened again to be given other fonts, since PDFium keeps those that a document first got."""

    def __init__(self, original: Document) -> None:
        vars(self).update(vars(original), handle=None, forms=None, _page=None, _for_drawing=None)
        self._form_config = pdfium.FPDF_FORMFILLINFO(version=2)


_opened: dict[Source, _SecondOpening] = {}
_known = weakref.WeakKeyDictionary[Page, set[str]]()  # a page is asked about for each of its pictures


@contextlib.contextmanager
def restored(page: Page) -> Iterator[Page]:
    """Yields the page to draw: this one, or where it loses a character, a copy that has the fallback fonts.

    Text is always read with PDFium's fonts, so that its boxes do not depend on this.
    """
    if not (_lost_characters(page) or _has_foreign_annotation(page)):
        yield page
        return
    if (source := page.document.source) not in _opened:
        _opened[source] = _SecondOpening(page.document)
        fonts.after_document.callback(lambda: _opened.pop(source).reset())
    with fonts.fallbacks():
        copy = _opened[source].page(page.number)
        copy.forget_drawing()
        yield copy


def are_in(page: Page) -> bool:
    """Tells whether letters or digits of the page cannot be drawn."""
    return any(each.isalnum() or each == _NUMBERED_SPACE for each in _lost_characters(page))


def _lost_characters(page: Page) -> set[str]:
    if page not in _known:
        may_lose = fonts.has_substituted() and _WIDER_ENCODING.may_be_in(page.document.source, page.document.handle)
        _known[page] = _without_glyphs(page) if may_lose else set()
    return _known[page]


def _without_glyphs(page: Page) -> set[str]:
    texts = page.objects.texts
    font_of = {text.address: _font_of(text.handle) for text in texts}
    stand_ins = set(filter(_is_stand_in, set(font_of.values())))
    shown = [text for text in texts if font_of[text.address] in stand_ins and render_mode(text.handle) != _UNPAINTED]
    if not shown:
        return set()
    with contextlib.ExitStack() as undoing:
        for text in shown:
            if (bounds := text.bounds())[0] == bounds[2] or bounds[1] == bounds[3]:  # so a text page would omit it
                undoing.callback(_set_mode, text, render_mode(text.handle))
                _set_mode(text, pdfium.FPDF_TEXTRENDERMODE_STROKE)  # a stroke's width counts among the bounds
        own = undoing.enter_context(contextlib.closing(TextPage(page.handle)))
        characters = _characters(own)
        places = [found.start() for found in _FOREIGN.finditer(characters)]
        owners, addresses = calls.for_each(_object_of, own.pointer, places), {text.address for text in shown}
    used = {(font_of[owner], characters[at]) for at, owner in zip(places, owners, strict=True) if owner in addresses}
    lost = {character for font, character in used if not _has_glyph(font, character)}
    if used:
        fonts.straighten()
    return lost


def _set_mode(text: PageObject, mode: int) -> None:
    pdfium.FPDFTextObj_SetTextRenderMode(text.typed, mode)
    pdfium.FPDFPageObj_Transform(text.typed, 1, 0, 0, 1, 0, 0)  # has its bounds worked out again


def _characters(text: TextPage) -> str:
    count = pdfium.FPDFText_CountChars(text.handle)
    buffer = calls.buffer(4 * count + 2)
    pdfium.FPDFText_GetText(text.handle, 0, count, ctypes.cast(buffer, pdfium.FPDF_WIDESTRING))
    if len(characters := buffer.raw.decode("utf-16-le", "replace").rstrip("\0")) == count:  # unless it left some out
        return characters
    return array("i", calls.for_each(_character, text.pointer, range(count))).tobytes().decode("utf-32-le", "replace")


def _is_stand_in(address: int) -> bool:
    font = ctypes.cast(address, pdfium.FPDF_FONT)
    family = calls.string(pdfium.FPDFFont_GetFamilyName, font, encoding="latin-1")
    return not pdfium.FPDFFont_GetIsEmbedded(font) and family.startswith(_STAND_INS)


def _has_glyph(font: int, character: str) -> bool:
    return bool(pdfium.FPDFFont_GetGlyphPath(ctypes.cast(font, pdfium.FPDF_FONT), ord(character), 1))


def _has_foreign_annotation(page: Page) -> bool:
    """PDFium does not tell the fonts of a form's values and of typed notes, so their letters alone decide."""
    texts = []
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.handle) if page.is_annotated else 0):
        annotation = pdfium.FPDFPage_GetAnnot(page.handle, index)
        if (kind := pdfium.FPDFAnnot_GetSubtype(annotation)) == pdfium.FPDF_ANNOT_WIDGET:
            texts.append(calls.string(pdfium.FPDFAnnot_GetFormFieldValue, page.document.forms, annotation))
        elif kind == pdfium.FPDF_ANNOT_FREETEXT:
            texts.append(calls.string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        pdfium.FPDFPage_CloseAnnot(annotation)
    return any(map(_FOREIGN.search, texts))
