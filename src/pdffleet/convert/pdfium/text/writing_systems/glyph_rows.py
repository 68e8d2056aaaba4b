"""Builds words from single glyphs, for the scripts in which PDFium misjudges where a word ends."""

import itertools
import re
import unicodedata
from operator import attrgetter
from statistics import median_low

from pdffleet.convert.characters import RIGHT_TO_LEFT, UNSPACED, clean
from pdffleet.convert.marks import Word
from pdffleet.convert.pdfium.text.actual_text import Glyph
from pdffleet.convert.pdfium.text.writing_systems.right_to_left import visual_words
from pdffleet.convert.sequences import runs_of

# The end of a right-to-left sentence, on a line that has only a number or a Latin word: ".2031".
STOP_ON_THE_LEFT = re.compile(r"[.!:]\w")

# Ems.
_SAME_LINE = 0.6
_SAME_BASELINE = 0.1
_WORD_GAP = 0.18
_IDEOGRAPH_GAP = 0.3  # a quarter of an em between ideographs and Latin letters is not a space
_WIDEST_TRACKING = 0.35
_FURTHEST_MARK = 0.6  # from its letter
_NARROWEST_SPACE = 0.05
_FURTHEST_BACK = 2.0  # a vowel may be drawn after its consonants, and stand before them

_FEWEST_GAPS = 4  # needed to measure a line's letter spacing
_SETTING = attrgetter("size", "style", "tag", "colour")


def words_of(glyphs: list[Glyph], page_has_right_to_left: bool) -> list[Word]:
    words: list[Word] = []
    for row in runs_of(glyphs, lambda row, glyph: _is_on_line_of(row[0].word, glyph.word)):
        text = "".join([glyph.word.text for glyph in row])
        if page_has_right_to_left and (RIGHT_TO_LEFT.search(text) or STOP_ON_THE_LEFT.match(text)):
            words += visual_words(row)
        else:
            words += joined([glyph.word for glyph in row])
    return words


def joined(glyphs: list[Word]) -> list[Word]:
    """Joins the glyphs of one line, given in reading order, into words."""
    words: list[Word] = []
    space, previous_x0, tracking = None, 0.0, _tracking(glyphs)
    for glyph in glyphs:
        if glyph.text.isspace():
            space = space or glyph
            continue
        if not words or glyph.x0 < previous_x0 - _FURTHEST_BACK * glyph.size:
            glyph.spaced = True
            words.append(glyph)
        else:
            _add(words, space, glyph, tracking)
        space, previous_x0 = None, glyph.x0
    for word in words:
        word.text = clean(word.text)
    return [word for word in words if word.text]


def _tracking(glyphs: list[Word]) -> float:
    """Returns the gap, in ems, that justification or letter spacing has put between all the glyphs of a line."""
    gaps = [(glyph.x0 - previous.x1) / glyph.size for previous, glyph in itertools.pairwise(glyphs)]
    return min(max(0, median_low(gaps)), _WIDEST_TRACKING) if len(gaps) >= _FEWEST_GAPS else 0


def _add(words: list[Word], space: Word | None, glyph: Word, tracking: float) -> None:
    word = words[-1]
    is_on_word = _is_mark(glyph) and glyph.x0 - word.x1 < _FURTHEST_MARK * glyph.size
    glyph.spaced = not is_on_word and _is_apart(word, space, glyph, tracking)
    if is_on_word or (not glyph.spaced and _is_set_alike(word, glyph)):
        word.text, word.x1 = word.text + glyph.text, max(word.x1, glyph.x1)
        word.start, word.end = min(word.start, glyph.start), max(word.end, glyph.end)
        return
    if not glyph.spaced:  # or layout would see a space in the gap
        word.x1 = max(word.x1, glyph.x0)
    words.append(glyph)


def _is_on_line_of(first: Word, glyph: Word) -> bool:
    reach = 2 * _SAME_LINE if _is_mark(first) or _is_mark(glyph) else _SAME_LINE
    return first.angle == glyph.angle and abs(first.y - glyph.y) < reach * max(first.size, glyph.size)


def _is_mark(glyph: Word) -> bool:
    return unicodedata.category(glyph.text[0]) == "Mn"


def _is_apart(word: Word, space: Word | None, glyph: Word, tracking: float) -> bool:
    if space and glyph.x0 - space.x0 > _NARROWEST_SPACE * glyph.size:
        return True
    is_unspaced = UNSPACED.match(word.text[-1]) or UNSPACED.match(glyph.text)
    return (glyph.x0 - word.x1) / glyph.size > tracking + (_IDEOGRAPH_GAP if is_unspaced else _WORD_GAP)


def _is_set_alike(word: Word, glyph: Word) -> bool:
    return abs(word.y - glyph.y) < _SAME_BASELINE * word.size and _SETTING(word) == _SETTING(glyph)
