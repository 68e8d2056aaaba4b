"""Builds what a searchable PDF needs from OCR: where each word is printed, and which existing text it replaces."""

import cmath
from collections import Counter
from collections.abc import Callable
from operator import attrgetter

from pdffleet.convert.characters import UNSPACED
from pdffleet.convert.marks import INVISIBLE, Box, GlyphSource, Word
from pdffleet.convert.ocr.typography import body_of, core_of
from pdffleet.convert.pdfium.visibility.holes import REDACTED
from pdffleet.convert.sequences import runs_of
from pdffleet.convert.spatial_index import SpatialIndex
from pdffleet.model.content.page import ScannedLine, ScannedWord

_COLUMN_BASELINE = 0.2  # ems from a column's left edge, so that the body of its characters covers it
_LEAST_CONFIRMED = 0.8  # share of a font's words; OCR agrees with more of correct text, and less of a poor old layer

ToPage = Callable[[Box], complex]  # maps the corner of a box in the deskewed image to a point in PDF coordinates


def lines_of(words: list[Word], to_page: ToPage, turn: int) -> list[ScannedLine]:
    """Returns the words as lines on the page. They come in pixels of the deskewed image, rotated `turn` degrees."""
    printed = [word for word in words if word.text != REDACTED and word.x1 > word.x0]
    rows = runs_of(
        printed, lambda row, word: (word.y, word.angle) == (row[0].y, row[0].angle) and word.x0 >= row[-1].x1
    )
    return [_line(row, to_page, turn) for row in rows]


def _line(words: list[Word], to_page: ToPage, turn: int) -> ScannedLine:
    first = words[0]
    y = first.y - _COLUMN_BASELINE * first.size if first.angle and UNSPACED.search(first.text) else first.y
    origin, next_pixel = (to_page(Box(x, y, x, y).turned(first.angle)) for x in (first.x0, first.x0 + 1))
    step = next_pixel - origin
    placed = [
        ScannedWord(word.text, (word.x0 - first.x0) * abs(step), (word.x1 - first.x0) * abs(step)) for word in words
    ]
    is_upside_down = (turn + first.angle) % 360 == 180
    return ScannedLine(origin.real, origin.imag, cmath.phase(step), first.size * abs(step), placed, is_upside_down)


def replacement(
    own: list[Word], sound: list[Word], scanned: list[Word], glyphs: GlyphSource | None, is_unsure: bool
) -> tuple[list[str], list[Word]]:
    """Returns the names of the fonts whose text OCR replaces, and the page's own words that are kept.

    A font is replaced if it has no word that is known to be correct, and OCR reads something else in its place. A
    reading that `is_unsure` replaces only text that is known to be garbled or invisible.
    """
    names, corrected = (glyphs.font_names, glyphs.corrected.keys()) if glyphs else ({}, set[int]())
    read, tried, confirmed = SpatialIndex(scanned, body_of), Counter[str](), Counter[str]()
    legible = {word for word in own if not (word.is_garbled or word.colour == INVISIBLE)}
    for word in own:
        if word.font in names and (there := sorted(read.meeting(core_of(word)), key=attrgetter("x0"))):
            tried[names[word.font]] += 1
            is_as_stored = word in legible and corrected.isdisjoint(range(word.start, word.end))
            if is_as_stored and _letters(word.text) in _letters("".join(each.text for each in there)):
                confirmed[names[word.font]] += 1
    kept = {names.get(word.font) for word in (legible if is_unsure else sound)}
    fonts = [name for name, count in tried.items() if confirmed[name] < _LEAST_CONFIRMED * count and name not in kept]
    return fonts, sound + [word for word in legible.difference(sound) if names.get(word.font) not in fonts]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
