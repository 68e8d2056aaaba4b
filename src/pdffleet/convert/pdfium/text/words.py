"""Builds the words and glyphs that need individual handling: rotated, clipped, in a symbol font or oddly encoded."""

import itertools
import re
from collections.abc import Iterator

from pdffleet.convert.characters import LOST, PRIVATE, SOFT_HYPHEN, clean
from pdffleet.convert.marks import NARROWEST_GUTTER, Span, SpanSource, Word
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.text.accents import Composition
from pdffleet.convert.pdfium.text.glyphs import BREAK, Glyphs
from pdffleet.convert.pdfium.text.settings import Format, Setting
from pdffleet.convert.pdfium.text.unmapped import with_numbers_resolved
from pdffleet.model.content.page import BULLET

_NO_CHARACTER = re.compile("[\0-\x1f\x7f-\x9f\uffff]")
_ORNAMENT = re.compile(f"[!-\xff]|{PRIVATE.pattern}")  # any character of a picture font that is not a known sign
_HANGING = frozenset("√∑∏∫")
NEEDS_CARE = re.compile(f"{_NO_CHARACTER.pattern[:-1]}{SOFT_HYPHEN}{''.join(_HANGING)}]")

# Ems.
WIDTH_ALLOWANCE = 0.3  # a word may be this much wider than an em a character before it is checked for gaps
_WIDEST_GAP = 0.5  # inside a word
_NEXT_BELOW = 0.7  # a word whose last character is this far under its first is written downwards
_DOWNWARD_BASELINE = 0.2  # from the left edge of such a word
_HANGING_DEPTH = 0.2  # below the line
_CUT_OFF = 0.2  # the most that a clip may cut off a word as the mere overhang of a letter

_LEAST_SHOWN = 0.3  # the share of a word's width and of its height that must be visible to keep it


class WordMaker:
    """Builds single words and glyphs. Its `text` is the page's, with multi-part letters composed."""

    def __init__(self, glyphs: Glyphs) -> None:
        self.composition = composed = Composition(with_numbers_resolved(glyphs), glyphs)
        self.text, self.marks = composed.text, composed.marks
        self.marks |= {index: text[1:] for index, text in glyphs.corrected.items() if len(text) > 1}
        self.glyphs = glyphs

    def words(self, start: int, last: int, setting: Setting, spaced: bool, source: SpanSource) -> Iterator[Word]:
        """Yields the word from one index to another, or its parts if it has gaps, or nothing if it does not show."""
        format_, y, rect = setting.format, setting.y, self.glyphs.rect
        size, angle = format_.size, format_.angle
        left, bottom, right, top = rect(start)
        if last > start:
            last_left, last_bottom, last_right, last_top = rect(last)
            advance = last_left - left
            if not angle and last_top < top - size * _NEXT_BELOW and abs(advance) < size / 2:
                angle, y = 270, -left - size * _DOWNWARD_BASELINE
            elif not angle and not 0 <= advance < (last - start + WIDTH_ALLOWANCE) * size:
                if cuts := self._gaps(start, last, size):
                    for begin, end in itertools.pairwise([start, *cuts, last + 1]):
                        yield from self.words(begin, end - 1, setting, spaced and begin == start, source)
                    return
            right = max(right, last_right)
            if angle or last_left < left:
                left, top, bottom = min(left, last_left), max(top, last_top), min(bottom, last_bottom)
        if not shows((left, bottom, right, top), setting.shown_in):
            return
        x0, _, x1, _ = setting.shown_in
        if not angle and (left < x0 - _CUT_OFF * size or right > x1 + _CUT_OFF * size):
            left, right = _kept_in_cell(left, right, x0, x1, size)
        if angle:
            left, right = self._extent(start, last, (left, bottom, right, top), angle)
        if text := self._tidy(_as_signs(self.text[start : last + 1], format_), start):
            if (text in _HANGING or format_.face.has_large_signs) and not angle:
                y = self._hanging_baseline(start, y, size)
            style, tag, font, colour = format_.style, setting.tag, format_.font, format_.colour
            yield Span(text, left, right, y, size, style, spaced, angle, tag, font, colour, start, last + 1, source)

    def glyph(self, index: int, source: SpanSource) -> Span | None:
        """Returns one glyph as a span, or None if it is not visible or PDFium generated it."""
        letter, setting = self.text[index].replace(BREAK, "-"), self.glyphs.setting(index)
        if not setting or index in self.glyphs.hidden or (letter.isspace() and self.glyphs.is_generated(index)):
            return None
        if not shows(rect := self.glyphs.rect(index), setting.shown_in):
            return None
        format_ = setting.format
        letter = LOST if _NO_CHARACTER.match(letter) and not letter.isspace() else _as_signs(letter, format_)
        x0, x1 = self._extent(index, index, rect, format_.angle)
        rest = format_.size, format_.style, False, format_.angle, setting.tag, format_.font, format_.colour
        return Span(letter + self.marks.get(index, ""), x0, x1, setting.y, *rest, index, index + 1, source)

    def _extent(self, start: int, last: int, rect: frame.Rect, angle: int) -> tuple[float, float]:
        """Returns where these glyphs begin and end along their line."""
        if not angle % 90:
            box = frame.upright(rect, angle)
            return box.x0, box.x1
        # PDFium gives an axis-aligned box around a rotated glyph, which overshoots equally at both ends.
        begin, last_begin = (frame.upright(self.glyphs.origin(index) * 2, angle).x0 for index in (start, last))
        box = frame.upright(self.glyphs.rect(last), angle)
        return begin, max(last_begin, box.x1 - (last_begin - box.x0))

    def _gaps(self, start: int, last: int, size: float) -> list[int]:
        """Returns the indexes that follow a gap. PDFium puts no space between cells that are drawn out of order."""
        cuts = []
        pairs = itertools.pairwise(map(self.glyphs.rect, range(start, last + 1)))
        for index, ((left, _, right, _), (next_left, _, next_right, _)) in enumerate(pairs, start + 1):
            if max(next_left - right, left - next_right) > size * _WIDEST_GAP:
                cuts.append(index)
        return cuts

    def _tidy(self, text: str, start: int) -> str:
        if not self.marks and text.isascii() and text.isprintable():
            return text
        letters = list(text)
        for found in re.finditer(f"{SOFT_HYPHEN}(?!$)", text):  # inside a word, it is a visible hyphen or nothing
            left, _, right, _ = self.glyphs.upright_rect(start + found.start())
            letters[found.start()] = "-" if right - left > 0.1 else ""
        if self.marks:
            letters = [letter + self.marks.get(index, "") for index, letter in enumerate(letters, start)]
        return clean(_NO_CHARACTER.sub(LOST, "".join(letters).replace(BREAK, "-")))

    def _hanging_baseline(self, index: int, y: float, size: float) -> float:
        """Returns the true baseline of TeX's large signs and root sign (also a tick), which hang below their origin."""
        _, bottom, _, top = self.glyphs.ink(index)
        return -bottom - size * _HANGING_DEPTH if y + top < size / 2 else y


def _as_signs(text: str, format_: Format) -> str:
    if not format_.face.signs:
        return text
    text = text.translate(format_.face.signs)
    return BULLET if format_.style.pictorial and _ORNAMENT.fullmatch(text) else text


def _kept_in_cell(left: float, right: float, x0: float, x1: float, size: float) -> tuple[float, float]:
    """Returns the ends of a word that its cell clips, moved inwards so that it cannot join the next cell's text."""
    gutter = min(NARROWEST_GUTTER * size, (min(right, x1) - max(left, x0)) * (1 - _LEAST_SHOWN))
    return x0 + gutter / 2 if left < x0 else left, x1 - gutter / (1 + (left < x0)) if right > x1 else right


def shows(rect: frame.Rect, area: frame.Rect) -> bool:
    left, bottom, right, top = rect
    x0, y0, x1, y1 = area
    if x0 <= left and y0 <= bottom and right <= x1 and top <= y1:
        return True
    x0, y0, x1, y1 = frame.common(rect, area)
    return x1 - x0 >= _LEAST_SHOWN * (right - left) and y1 - y0 >= _LEAST_SHOWN * (top - bottom)
