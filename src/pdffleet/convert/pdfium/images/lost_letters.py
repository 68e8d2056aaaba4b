"""Renders the letters that PDFium leaves blank when a font is not embedded. Its own fonts are Western European only."""

import contextlib
import ctypes
import re
import weakref
from array import array
from collections.abc import Iterator

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium import calls, fonts, search
from pdffleet.convert.pdfium.document import Document, Page, TextPage
from pdffleet.convert.pdfium.objects import PageObject, all_bounds, render_mode
from pdffleet.convert.pdfium.reading.fields import annotations_shown
from pdffleet.convert.pdfium.source import Source

_WESTERN = bytes(range(32, 256)).decode("cp1252", "ignore")
# In a font that gives only glyph numbers, glyph 3 is the space.
_NUMBERED_SPACE = "\3"
_FOREIGN = re.compile(rf"[^{re.escape(_WESTERN)}\s\0-\2\4-\x1f\x80-\x9f\ue000-\uf8ff\ufffe]")
_WIDER_ENCODING = search.InAnyObject(rb"/(?:Differences|Type0|ToUnicode|MacRoman)")  # wider than Western European
_UNPAINTED = pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
_SUBSTITUTE_FAMILIES = ("Chrom", *fonts.FALLBACK_FAMILIES)  # prefixes of their names; "Chrom" is PDFium's

_character = calls.quick(pdfium.FPDFText_GetUnicode)
_object_of = calls.quick(pdfium.FPDFText_GetTextObject, ctypes.c_void_p)
_font_of = calls.quick(pdfium.FPDFTextObj_GetFont, ctypes.c_void_p)


class _FallbackDocument(Document):
    """The same file opened again with the fallback fonts, since PDFium keeps the fonts that a document first got."""

    def __init__(self, original: Document) -> None:
        vars(self).update(vars(original), handle=None, forms=None, _page=None, _for_drawing=None)
        self._form_config = pdfium.FPDF_FORMFILLINFO(version=2)


_opened: dict[Source, _FallbackDocument] = {}
_known = weakref.WeakKeyDictionary[Page, set[str]]()  # cached, since a page is checked for each of its pictures


@contextlib.contextmanager
def restored(page: Page) -> Iterator[Page]:
    """Yields the page to render: this one, or a copy with the fallback fonts if this one would lose a character.

    Text is always read with PDFium's fonts, so that its boxes do not depend on this.
    """
    if not (_lost_characters(page) or _has_foreign_annotation(page)):
        yield page
        return
    if (source := page.document.source) not in _opened:
        _opened[source] = _FallbackDocument(page.document)
        fonts.after_document.callback(lambda: _opened.pop(source).reset())
    with fonts.fallbacks():
        copy = _opened[source].page(page.number)
        copy.forget_drawing()
        yield copy


def open_text(page: Page) -> TextPage:
    """Returns the text page, including the text objects that PDFium would omit because all their letters are blank."""
    blank = _in_substitute_fonts(_blank_among(page.objects.texts)) if fonts.has_substituted() else {}
    with _given_bounds(list(blank) if blank and _lost_characters(page) else []):
        return page.open_text()


def are_in(page: Page) -> bool:
    """Returns whether the page has letters or digits that cannot be rendered."""
    return any(each.isalnum() or each == _NUMBERED_SPACE for each in _lost_characters(page))


def _lost_characters(page: Page) -> set[str]:
    if page not in _known:
        may_lose = fonts.has_substituted() and _WIDER_ENCODING.may_be_in(page.document.source, page.document.handle)
        _known[page] = _without_glyphs(page) if may_lose else set()
    return _known[page]


def _without_glyphs(page: Page) -> set[str]:
    if not (font_of := _in_substitute_fonts(page.objects.texts)):
        return set()
    with _given_bounds(_blank_among(list(font_of))), contextlib.closing(TextPage(page.handle)) as own:
        characters = _characters(own)
        places = [found.start() for found in _FOREIGN.finditer(characters)]
        owners = calls.for_each(_object_of, own.pointer, places)
    known = {text.address: font for text, font in font_of.items()}
    used = {(known[owner], characters[at]) for at, owner in zip(places, owners, strict=True) if owner in known}
    lost = {character for font, character in used if not _has_glyph(font, character)}
    if used:
        fonts.reset_generic()
    return lost


def _in_substitute_fonts(texts: list[PageObject]) -> dict[PageObject, int]:
    """Returns the painted text objects that use a substitute font, each with that font."""
    font_of = {text: _font_of(text.handle) for text in texts}
    stand_ins = set(filter(_is_substitute, set(font_of.values())))
    return {
        text: font for text, font in font_of.items() if font in stand_ins and render_mode(text.handle) != _UNPAINTED
    }


def _blank_among(texts: list[PageObject]) -> list[PageObject]:
    return [
        text for text, rect in zip(texts, all_bounds(texts), strict=True) if rect[0] == rect[2] or rect[1] == rect[3]
    ]


@contextlib.contextmanager
def _given_bounds(texts: list[PageObject]) -> Iterator[None]:
    """Temporarily strokes inkless text objects, which gives them bounds, so that a text page does not omit them."""
    with contextlib.ExitStack() as undoing:
        for text in texts:
            undoing.callback(_set_mode, text, render_mode(text.handle))
            _set_mode(text, pdfium.FPDF_TEXTRENDERMODE_STROKE)
        yield


def _set_mode(text: PageObject, mode: int) -> None:
    pdfium.FPDFTextObj_SetTextRenderMode(text.typed, mode)
    pdfium.FPDFPageObj_Transform(text.typed, 1, 0, 0, 1, 0, 0)  # makes PDFium recompute the bounds


def _characters(text: TextPage) -> str:
    count = pdfium.FPDFText_CountChars(text.handle)
    buffer = calls.buffer(4 * count + 2)
    pdfium.FPDFText_GetText(text.handle, 0, count, ctypes.cast(buffer, pdfium.FPDF_WIDESTRING))
    if len(characters := buffer.raw.decode("utf-16-le", "replace").rstrip("\0")) == count:  # else PDFium omitted some
        return characters
    return array("i", calls.for_each(_character, text.pointer, range(count))).tobytes().decode("utf-32-le", "replace")


def _is_substitute(address: int) -> bool:
    font = ctypes.cast(address, pdfium.FPDF_FONT)
    family = calls.string(pdfium.FPDFFont_GetFamilyName, font, encoding="latin-1")
    return not pdfium.FPDFFont_GetIsEmbedded(font) and family.startswith(_SUBSTITUTE_FAMILIES)


def _has_glyph(font: int, character: str) -> bool:
    return bool(pdfium.FPDFFont_GetGlyphPath(ctypes.cast(font, pdfium.FPDF_FONT), ord(character), 1))


def _has_foreign_annotation(page: Page) -> bool:
    """Returns whether a form value or typed note has non-Western letters. PDFium does not report their fonts."""
    texts = []
    for annotation, _ in annotations_shown(page) if page.is_annotated else ():
        if (kind := pdfium.FPDFAnnot_GetSubtype(annotation)) == pdfium.FPDF_ANNOT_WIDGET:
            texts.append(calls.string(pdfium.FPDFAnnot_GetFormFieldValue, page.document.forms, annotation))
        elif kind == pdfium.FPDF_ANNOT_FREETEXT:
            texts.append(calls.string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"))
    return any(map(_FOREIGN.search, texts))
