"""Finds the fonts that do not say what their glyphs mean. PDFium then gives each glyph's number as its character."""

import ctypes
import re
from collections import Counter
from typing import Any

import pypdfium2.raw as pdfium

from pdffleet.convert.pdfium import calls

_is_unmapped = calls.quick(pdfium.FPDFText_HasUnicodeMapError)
_object_of = calls.quick(pdfium.FPDFText_GetTextObject, ctypes.c_void_p)
_font_of = calls.quick(pdfium.FPDFTextObj_GetFont, ctypes.c_void_p)

_STEP = 7  # characters between those that are asked about, so that no heading is missed
_MOSTLY = 0.6

# TeX's bitmap fonts name no glyphs, but keep to one of two tables. A ligature inside a word tells which.
_CORK = {
    **dict(enumerate("“”„«»–—", 0x10)),
    **dict(enumerate("ıȷﬀﬁﬂﬃﬄ", 0x19)),
    **dict(enumerate("ĂĄĆČĎĚĘĞĹĽŁŃŇŊŐŔŘŚŠŞŤŢŰŮŸŹŽŻĲİđ§ăąćčďěęğĺľłńňŋőŕřśšşťţűůÿźžżĳ¡¿£", 0x80)),
    0x7F: "-",
    0xD7: "Œ",
    0xF7: "œ",
    0xFF: "ß",
}
_KNUTH = {
    **dict(enumerate("ﬀﬁﬂﬃﬄı", 0x0B)),
    **dict(enumerate("ßæœø", 0x19)),
    0x22: "”",
    0x5C: "“",
    0x7B: "–",
    0x7C: "—",
}
_TABLES = [(re.compile("[a-z ][\x1b-\x1e][a-z]{2}"), _CORK), (re.compile("[a-z ][\x0b\x0c\x0e][a-z]{2}"), _KNUTH)]
_CONTROL = re.compile("[\x0b\x0c\x0e\x1b-\x1e]")


def unmapped_fonts(text_page: Any) -> set[int]:
    handle = ctypes.cast(text_page, ctypes.c_void_p)
    sample = range(0, pdfium.FPDFText_CountChars(text_page), _STEP)

    if 1 not in (answers := calls.for_each(_is_unmapped, handle, sample)):
        return set()
    errors = [index for index, answer in zip(sample, answers, strict=True) if answer == 1]
    uses = Counter(_font_at(handle, index) for index in sample if not pdfium.FPDFText_IsGenerated(text_page, index))
    return {
        font
        for font, count in Counter(_font_at(handle, index) for index in errors).items()
        if count > _MOSTLY * uses[font]
    }


def with_tex_tables(text: str, text_page: Any) -> str:
    """`text` has a character for each of PDFium's indexes, and so has the result."""
    if not _CONTROL.search(text):
        return text
    handle = ctypes.cast(text_page, ctypes.c_void_p)
    tables: dict[int, dict[int, str]] = {}
    for ligature, table in _TABLES:
        for at in [found.start() + 1 for found in ligature.finditer(text)]:
            if _is_unmapped(handle, at) == 1 and (font := _font_at(handle, at)) == _font_at(handle, at + 2):
                tables.setdefault(font, table)
    return "".join(
        letter.translate(tables.get(_font_at(handle, at), {})) if tables and _is_unmapped(handle, at) == 1 else letter
        for at, letter in enumerate(text)
    )


def _font_at(handle: ctypes.c_void_p, index: int) -> int:
    return _font_of(ctypes.c_void_p(_object_of(handle, index))) or 0
