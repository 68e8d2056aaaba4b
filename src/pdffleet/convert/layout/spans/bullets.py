"""Finds bullets that are not bullet characters: the shapes that browsers draw, and the letter "o" that Word uses."""

import bisect
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.lines import Segment
from pdffleet.convert.marks import NARROWEST_GUTTER, Box, Drawing, Span
from pdffleet.model.content.page import BULLET

# In ems of the text beside the bullet.
_SMALLEST, _LARGEST = 0.2, 0.6
_NEAREST, _FARTHEST = 0.2, 1.8
_NARROWEST_TAB, _WIDEST_TAB = 0.4, 4
_X_HEIGHT = 0.6

_MOST_WORDS_A_KEY = 3
_LARGEST_DOT = 12  # points
_ROUND = 0.2  # share of a dot's width by which its height may differ


def with_typed_bullets(spans: list[Span]) -> list[Span]:
    """Replaces with a bullet each "o" that starts a line and has its own font or a tab after it."""
    for at in [at for at, span in enumerate(spans[:-1]) if span.text == "o"]:
        before, letter, text = spans[at - 1], spans[at], spans[at + 1]
        gap, opens_line = (text.x0 - letter.x1) / text.size, not at or abs(before.y - letter.y) > letter.size / 2
        if opens_line and abs(text.y - letter.y) < text.size / 4 and _NARROWEST_TAB < gap < _WIDEST_TAB:
            if (text.font != letter.font and not letter.style.italic) or (
                gap > NARROWEST_GUTTER and text.text[0].isupper()
            ):
                spans = [*spans[:at], letter.sign("◦", letter.x0, letter.x1), *spans[at + 1 :]]
    return spans


def with_ringed_numbers(spans: list[Span], drawing: Drawing) -> list[Span]:
    """Adds a full stop to each small item number that is printed on a circle, as on slides, to make it a list label."""
    for at in [at for at, span in enumerate(spans[:-1]) if len(span.text) < 3 and span.size < spans[at + 1].size]:
        number, text = spans[at], spans[at + 1]
        if (
            number.text.isdecimal()
            and abs(number.y - text.y) < text.size / 5
            and _NEAREST < (text.x0 - number.x1) / text.size < _FARTHEST
        ):
            shapes = [*drawing.artwork, *[each.box for each in drawing.images], *[each.box for each in drawing.panels]]
            if any(
                box.width < _FARTHEST * text.size and box.holds(Box(number.x0, number.y - 1, number.x1, number.y - 1))
                for box in shapes
            ):
                spans = [*spans[:at], text.sign(number.text + ".", number.x0, number.x1), *spans[at + 1 :]]
    return spans


def drawn_bullets(segments: list[Segment], drawing: Drawing) -> dict[Segment, Box]:
    """Returns the dot before each segment that has one."""
    shapes = drawing.artwork + drawing.squares + [image.box for image in drawing.images]
    dots = [box for box in shapes if box.width < _LARGEST_DOT and abs(box.width - box.height) < _ROUND * box.width]
    dots.sort(key=attrgetter("bottom"))
    if len(dots) == 1:  # it may be the key of a legend
        segments = [segment for segment in segments if segment.word_count > _MOST_WORDS_A_KEY]
    return {segment: dot for segment in segments if (dot := _dot_before(segment, dots))} if dots else {}


def with_bullet(segment: Segment, dot: Box) -> Segment:
    bullet = replace(segment.spans[0].sign(BULLET, dot.x0, dot.x1), y=segment.y)
    return replace(segment, spans=[bullet, *segment.spans], text=f"{BULLET} {segment.text}", x0=dot.x0)


def _dot_before(segment: Segment, dots: list[Box]) -> Box | None:
    size = segment.size
    start = bisect.bisect(dots, segment.y - _X_HEIGHT * size, key=attrgetter("bottom"))
    for dot in dots[start : bisect.bisect(dots, segment.y + size / 10, key=attrgetter("bottom"))]:
        if _SMALLEST < dot.width / size < _LARGEST and _NEAREST < (segment.x0 - dot.x1) / size < _FARTHEST:
            return None if list_labels.is_label(segment.first_word) else dot
    return None
