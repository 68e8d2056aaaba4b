"""Recognises ticks and crosses in icon and emoji fonts, whose glyphs have private-use characters or none."""

import re
from collections.abc import Callable

from pdffleet.convert.characters import LOST
from pdffleet.convert.icon_shapes import CROSS, TICK, shape_of
from pdffleet.convert.marks import Box, Pixels, Span

_UNKNOWN = re.compile(f"[{LOST}\ue000-\uf8ff]")
_NARROWEST_ICON, _NARROWEST_EMOJI, _ASCENT, _DESCENT = 0.55, 1.1, 0.95, 0.2  # ems
_MOST_DRAWN = 300  # distinct glyphs rendered for each font


def name_icons(spans: list[Span], close_up: Callable[[int, Box], Pixels]) -> list[Span]:
    """Renders icon glyphs and relabels ticks and crosses. The font must have a tick, since an x looks like a cross."""
    for font in {span.font for span in spans if len(span.text) == 1 and _UNKNOWN.match(span.text) and _is_icon(span)}:
        own = [span for span in spans if span.font == font]
        if all(map(_is_icon, own)):
            samples = dict(list({_glyph(span): span for span in own}.items())[:_MOST_DRAWN])
            signs = {glyph: _sign_of(span, close_up) for glyph, span in samples.items()}
            for span in own if TICK in signs.values() else ():
                if (sign := signs.get(_glyph(span))) in (TICK, CROSS):
                    span.text = sign
    return spans


def _is_icon(span: Span) -> bool:
    narrowest = _NARROWEST_ICON if "\ue000" <= span.text < "\uf900" else _NARROWEST_EMOJI
    return len(span.text) <= 2 and span.x1 - span.x0 > narrowest * span.size  # an emoji may have a variation selector


def _glyph(span: Span) -> object:
    """Returns a key that is equal for spans of one font that certainly draw the same glyph."""
    return span if span.text == LOST else span.text


def _sign_of(span: Span, close_up: Callable[[int, Box], Pixels]) -> str:
    box = Box(span.x0, span.y - _ASCENT * span.size, span.x1, span.y + _DESCENT * span.size)
    is_known = len(span.text) > 1 or "\xff" < span.text < "\ue000" or span.text > LOST
    return "" if is_known else shape_of(close_up(span.angle, box)).sign
