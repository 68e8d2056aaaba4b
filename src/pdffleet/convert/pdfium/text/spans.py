"""Reads a page's text into spans.

Asking PDFium about every glyph would cost more than parsing the page. So it is asked where each word begins and ends,
and about single glyphs only in a word that several text objects draw.
"""

import bisect
import itertools
import math
import operator
import re

from msgspec.structs import astuple

from pdffleet.convert.characters import clean
from pdffleet.convert.marks import NARROWEST_GUTTER, Span, Word
from pdffleet.convert.pdfium.letters.spaces import TIGHT_SPACE, after_blanks, missed_spaces
from pdffleet.convert.pdfium.text.accents import GONE
from pdffleet.convert.pdfium.text.glyphs import BREAK
from pdffleet.convert.pdfium.text.settings import Setting
from pdffleet.convert.pdfium.text.words import NEEDS_CARE, WIDTH_ALLOWANCE, WordMaker

_NARROWEST_SPACE = 0.1  # ems: layout decides whether a narrower gap is a space at all
_APPEARANCE = operator.attrgetter("size", "style", "angle", "colour")
_OTHER_SPACES = re.compile(rf"[^\S ]|{GONE}(?={GONE}{{0,9}}(?!\S))")  # an accent may have been moved to a word's end


class SpanReader:
    """Splits a page's text into words, and groups them into spans. A word is split where its setting changes."""

    def __init__(self, maker: WordMaker, text: str) -> None:
        """Takes the maker's text, with spaces in place of whatever is read in another way."""
        self._maker = maker
        self._text = text.replace("\r\n", "  ").replace(BREAK, "-")
        if not self._text.isprintable():
            self._text = _OTHER_SPACES.sub(" ", self._text)
        lengths = list(map(len, self._text.split(" ")))
        ends = list(map(operator.add, itertools.accumulate(lengths), itertools.count(-1)))
        self._lasts = list(itertools.compress(ends, lengths))  # the index of each word's last glyph
        self._starts = list(itertools.compress(map(operator.add, [-2, *ends], itertools.repeat(2)), lengths))
        if BREAK in text:
            breaks = (found.end() for found in re.finditer(BREAK, text))
            self._cut_before([at for at in breaks if self._text[at : at + 1].strip()])
        self._tight: set[float] = set()  # the baselines of the lines in which PDFium may have missed a space
        self._after_gaps: set[int] = set()  # the indexes of the glyphs that follow a missed space
        self._changes = self._changes_of_setting()
        self._measure()

    def spans(self) -> list[Span]:
        spans = self._spans()
        if missed := missed_spaces(spans, self._tight, self._maker.glyphs, self._text):
            self._after_gaps.update(missed)
            self._cut_before(missed)
            self._measure()
            return self._spans()
        return spans

    def _measure(self) -> None:
        self._first_boxes, last_boxes = self._maker.glyphs.boxes(self._starts), self._maker.glyphs.boxes(self._lasts)
        self._lefts, self._last_lefts, self._rights = self._first_boxes[::4], last_boxes[::4], last_boxes[2::4]

    def _is_spaced(self, word: int) -> bool:
        return not word or self._lasts[word - 1] + 1 < self._starts[word] or self._starts[word] in self._after_gaps

    def _spans(self) -> list[Span]:
        spans: list[Span] = []
        starts, lasts, boxes, maker = self._starts, self._lasts, self._first_boxes, self._maker
        span_starts = self._span_starts()
        afters = [*[first for first, _, _ in span_starts[1:]], len(starts)]
        for (first, setting, is_regular), after in zip(span_starts, afters, strict=False):
            start, end = starts[first], lasts[after - 1] + 1
            text = self._text[start:end]
            if "  " in text:
                text = " ".join(text.split())
            if maker.marks or not (text.isascii() and text.isprintable()):
                text = self._tidied(text, start, end)
            format_, y, tag, (x0, y0, x1, y1) = astuple(setting)
            size, style, angle, font, face, colour, _ = astuple(format_)
            left, right = boxes[4 * first], self._rights[after - 1]
            is_shown = x0 <= left and right <= x1 and y0 <= boxes[4 * first + 3] and boxes[4 * first + 1] <= y1
            if text and is_regular and is_shown and not angle and not face.signs:
                spaced, is_many = self._is_spaced(first), after - first > 1
                span = Span(text, left, right, y, size, style, spaced, 0, tag, font, colour, start, end, self, is_many)
                spans.append(span)
                continue
            for at in range(first, after):
                spans += maker.words(starts[at], lasts[at], setting, self._is_spaced(at), self)
        return spans

    def end_of_first_word(self, span: Span) -> float:
        return self._rights[bisect.bisect_left(self._starts, span.start)]

    def words_of(self, span: Span) -> list[Word]:
        first, after = bisect.bisect_left(self._starts, span.start), bisect.bisect_left(self._starts, span.end)
        y, size, style, tag, font, colour = span.y, span.size, span.style, span.tag, span.font, span.colour
        places = (each[first:after] for each in (self._lefts, self._rights, self._starts, self._lasts))
        words = [
            Span(text, left, right, y, size, style, True, 0, tag, font, colour, start, last + 1, self)
            for text, left, right, start, last in zip(span.text.split(" "), *places, strict=True)
        ]
        words[0].spaced = span.spaced
        return words

    def glyphs_of(self, span: Span) -> list[Span]:
        return [glyph for index in range(span.start, span.end) if (glyph := self._maker.glyph(index, self))]

    def _cut_before(self, indexes: list[int]) -> None:
        """Splits words so that each of these glyph indexes starts a new word."""
        if indexes := list(set(indexes).difference(self._starts) if indexes else ()):
            self._starts = sorted(self._starts + indexes)
            self._lasts = sorted(self._lasts + [index - 1 for index in indexes])

    def _changes_of_setting(self) -> dict[int, Setting]:
        """Returns each setting by the glyph index at which it starts, and splits the words in which it changes.

        An object's glyphs are consecutive, so if two words end in one object, everything between them is in it too.
        """
        glyphs, starts, lasts = self._maker.glyphs, self._starts, self._lasts
        owners = glyphs.owners(lasts)
        doubted = list(itertools.compress(itertools.count(), map(operator.ne, owners, [0, *owners])))
        changes: dict[int, Setting] = {}
        cuts, current = [], None
        for at, first_owner in zip(doubted, glyphs.owners(map(starts.__getitem__, doubted)), strict=True):
            if first_owner == owners[at] and (setting := glyphs.settings.get(first_owner)):
                if setting != current:
                    changes[starts[at]] = current = setting
                continue
            for index, setting in self._parts(starts[at], lasts[at]):
                if setting != current:
                    changes[index] = current = setting
                    if index > starts[at]:
                        cuts.append(index)
        self._cut_before([*cuts, *self._after_gaps])
        return changes

    def _parts(self, start: int, last: int) -> list[tuple[int, Setting]]:
        """Returns where each part of a word begins, with its setting: a footnote mark, say, or the 1 of H₁,H₂."""
        glyphs, text = self._maker.glyphs, self._text
        parts: list[tuple[int, Setting]] = []
        current, owners = None, glyphs.owners(range(start, last + 1))
        self._after_gaps.update(after_blanks(glyphs, owners, start))
        for index, setting in enumerate(map(glyphs.settings.get, owners), start):
            if setting is not current and setting and text[index] != GONE:
                if setting != current:
                    parts.append((index if parts else start, setting))
                current = setting
        # A ligature or an accented letter may come from another font, and still be part of the word.
        if len(parts) > 2 and parts[0][1] == current and all(_reads_alike(parts[0][1], each) for _, each in parts):
            return parts[:1]
        return parts

    def _span_starts(self) -> list[tuple[int, Setting, bool]]:
        """Returns each span's first word number, its setting, and whether its glyphs simply run left to right."""
        span_starts: list[tuple[int, Setting, bool]] = []
        changes, setting = self._changes, None
        size, narrowest, tight, widest, edge, after_gaps = 0.0, 0.0, 0.0, 0.0, math.inf, self._after_gaps
        words = zip(self._starts, self._lasts, self._lefts, self._last_lefts, self._rights, strict=False)
        for at, (start, last, left, last_left, right) in enumerate(words):
            if start in changes:
                setting, edge = changes[start], math.inf
                size = setting.format.size
                narrowest, tight, widest = _NARROWEST_SPACE * size, TIGHT_SPACE * size, NARROWEST_GUTTER * size
            if not setting:
                continue
            if not 0.0 <= last_left - left < (last - start + WIDTH_ALLOWANCE) * size:
                span_starts.append((at, setting, False))
                right = math.inf
            elif not tight < left - edge < widest or start in after_gaps:
                if not narrowest < left - edge < widest or start in after_gaps:
                    span_starts.append((at, setting, True))
                if 0 < left - edge <= tight and self._text[start - 1] == " ":
                    self._tight.add(setting.y)
            edge = right
        return span_starts

    def _tidied(self, text: str, start: int, end: int) -> str:
        """Returns the cleaned text, or "" if its words must be built one by one."""
        marks = self._maker.marks
        if NEEDS_CARE.search(text) or (marks and not marks.keys().isdisjoint(range(start, end))):
            return ""
        cleaned = clean(text)
        keeps_its_words = cleaned == text or len(cleaned.split()) == cleaned.count(" ") + 1 == text.count(" ") + 1
        return cleaned if keeps_its_words else ""


def _reads_alike(one: Setting, other: Setting) -> bool:
    return (
        one.y == other.y
        and _APPEARANCE(one.format) == _APPEARANCE(other.format)
        and one.format.face.signs is other.format.face.signs
    )
