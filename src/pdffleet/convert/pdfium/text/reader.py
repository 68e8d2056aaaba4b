"""Chooses how each line of a page is read: in spans, or glyph by glyph where PDFium's words cannot be trusted."""

import re

from pdffleet.convert.characters import BEYOND_EUROPE
from pdffleet.convert.marks import Span
from pdffleet.convert.pdfium.letters import pitch, recovery, script_digits
from pdffleet.convert.pdfium.text.glyphs import BREAK, Glyphs
from pdffleet.convert.pdfium.text.measuring import GlyphMeter
from pdffleet.convert.pdfium.text.spans import SpanReader
from pdffleet.convert.pdfium.text.words import WordMaker

# On a page with a few short lines, PDFium may assume vertical writing, and end a line after each glyph.
_FRAGMENTED = re.compile(r"\n\w\r\n\w\r\n")
_TOUCHING = 0.1  # ems


def read_spans(glyphs: Glyphs, has_maps: bool) -> tuple[list[Span], GlyphMeter]:
    spans = _read(maker := WordMaker(glyphs))
    pitch.mark_fixed_width(spans, glyphs)
    if corrected := script_digits.corrections(glyphs) | recovery.corrections(glyphs, spans, has_maps):
        glyphs.correct(corrected)
        spans = _read(maker := WordMaker(glyphs))
    return spans, GlyphMeter(maker)


def _read(maker: WordMaker) -> list[Span]:
    text, is_fragmented = maker.text, _is_fragmented(maker)
    if not is_fragmented and (text.isascii() or not BEYOND_EUROPE.search(text.replace(BREAK, ""))):
        return SpanReader(maker, text).spans()
    from pdffleet.convert.pdfium.text.writing_systems import mixed_pages  # slow to load, and seldom needed

    return mixed_pages.read_spans(maker, is_fragmented)


def _is_fragmented(maker: WordMaker) -> bool:
    """Returns whether PDFium has put two letters on separate lines although they touch on one baseline."""
    glyphs = maker.glyphs
    for found in _FRAGMENTED.finditer(maker.text):
        first, second = found.start() + 1, found.start() + 4
        one, other = glyphs.setting(first), glyphs.setting(second)
        if one and other and not one.format.angle and one.y == other.y:
            if abs(glyphs.rect(second)[0] - glyphs.rect(first)[2]) < _TOUCHING * one.format.size:
                return True
    return False
