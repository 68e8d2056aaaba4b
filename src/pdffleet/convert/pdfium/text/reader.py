"""Chooses how each line of a page is read: in spans, or glyph by glyph where PDFium's words cannot be trusted."""

import re

from pdffleet.convert.characters import BEYOND_EUROPE
from pdffleet.convert.marks import Span
from pdffleet.convert.pdfium.letters import pitch, recovery
from pdffleet.convert.pdfium.text.glyphs import BREAK, Glyphs
from pdffleet.convert.pdfium.text.measuring import GlyphMeter
from pdffleet.convert.pdfium.text.spans import SpanReader
from pdffleet.convert.pdfium.text.words import WordMaker

# Where a page has few and short lines, PDFium may take it for vertical, and end a line after each glyph.
_SHATTERED = re.compile(r"\n\w\r\n\w\r\n")
_TOUCHING = 0.1  # ems


def read_spans(glyphs: Glyphs, has_maps: bool) -> tuple[list[Span], GlyphMeter]:
    spans = _read(maker := WordMaker(glyphs))
    pitch.mark_fixed_width(spans, glyphs)
    if corrected := recovery.corrections(glyphs, spans, has_maps):
        glyphs.correct(corrected)
        spans = _read(maker := WordMaker(glyphs))
    return spans, GlyphMeter(maker)


def _read(maker: WordMaker) -> list[Span]:
    text, is_shattered = maker.text, _is_shattered(maker)
    if not is_shattered and (text.isascii() or not BEYOND_EUROPE.search(text.replace(BREAK, ""))):
        return SpanReader(maker, text).spans()
    from pdffleet.convert.pdfium.text.writing_systems import (
        mixed_pages,
    )  # slow to load, and of no use to most documents

    return mixed_pages.read_spans(maker, is_shattered)


def _is_shattered(maker: WordMaker) -> bool:
    """Tells whether two letters that PDFium gives a line each touch on one baseline."""
    glyphs = maker.glyphs
    for found in _SHATTERED.finditer(maker.text):
        first, second = found.start() + 1, found.start() + 4
        one, other = glyphs.setting(first), glyphs.setting(second)
        if one and other and not one.type.angle and one.y == other.y:
            if abs(glyphs.rect(second)[0] - glyphs.rect(first)[2]) < _TOUCHING * one.type.size:
                return True
    return False
