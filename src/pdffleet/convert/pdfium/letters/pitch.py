"""Detects fixed-width fonts whose names do not say so, by measuring the characters on a page."""

import functools
import re
from collections import defaultdict

from msgspec.structs import replace

from pdffleet.convert.characters import UNSPACED
from pdffleet.convert.marks import INVISIBLE, Span
from pdffleet.convert.maths.fonts import maths_font
from pdffleet.convert.pdfium.text.glyphs import Glyphs
from pdffleet.model.content.page import Style

# Ems.
_NARROWEST, _WIDEST = 0.42, 0.75
_HALF_WIDTH = 0.51  # the Latin letters of a Chinese or Japanese font are half an em wide, in prose too
# Ratios of the widest character to the narrowest.
_EQUAL = 1.015
_OVERHANG = 1.22  # a glyph's box includes its ink, which may overhang its advance width

_ENOUGH = 8  # distinct characters; fewer must be exactly equal, since many widths in a proportional font are close
_MOST_SPANS = 12
_MEASURED = re.compile(r"[A-Za-z.,:;()\[\]/]")  # not digits, which are equal in most fonts
_THIN, _BROAD = frozenset("fijlrtI.,:;()[]/"), frozenset("mwMW")


def mark_fixed_width(spans: list[Span], glyphs: Glyphs) -> None:
    by_font: defaultdict[int, list[Span]] = defaultdict(list)
    for span in spans:
        by_font[span.font].append(span)
    for format_ in glyphs.formats:
        if maths_font(format_.face.name):  # its brackets come in pairs of one width, and may have the codes of letters
            by_font.pop(format_.font, None)
    for font, own in by_font.items():
        if not own[0].style.mono and own[0].colour != INVISIBLE and _is_fixed_width(own[:_MOST_SPANS], glyphs):
            for span in own:
                span.style = _in_fixed_width(span.style)
            for format_ in glyphs.formats:
                if format_.font == font:
                    format_.style = _in_fixed_width(format_.style)


@functools.cache
def _in_fixed_width(style: Style) -> Style:
    return replace(style, mono=True)


def _is_fixed_width(spans: list[Span], glyphs: Glyphs) -> bool:
    """Returns whether characters that differ in width in any proportional font are equally wide in this one."""
    widths: dict[str, float] = {}
    least, most = _WIDEST, _NARROWEST
    for span in spans:
        size = spans[0].size if glyphs.has_measured_sizes else span.size
        for found in _MEASURED.finditer(glyphs.text, span.start, span.end):
            if found[0] not in widths and not span.angle:
                left, _, right, _ = glyphs.rect(found.start())
                width = widths[found[0]] = (right - left) / size
                least, most = min(least, width), max(most, width)
                if least < _NARROWEST or most > _OVERHANG * least:
                    return False
    if most > _WIDEST or (len(widths) < _ENOUGH and most > _EQUAL * least):
        return False
    kinds = {(character in _THIN, character in _BROAD) for character in widths}
    return len(kinds) > 1 and not (least < _HALF_WIDTH and UNSPACED.search(glyphs.text))
