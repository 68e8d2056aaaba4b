"""Builds the words of a line that has right-to-left letters.

PDFium reorders such a line only in part, and reverses the letters of a ligature. Its order is therefore ignored, and
the words are rebuilt from each glyph's position.
"""

import unicodedata
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.characters import RIGHT_TO_LEFT, UNNAMED, clean
from pdffleet.convert.marks import Word
from pdffleet.convert.pdfium.text.actual_text import Glyph

# Ems.
_WORD_GAP = 0.15
_NARROWEST_SPACE = 0.05  # a space glyph may lie under a vowel mark, and take no room
_PLACE = attrgetter("x0", "x1", "y")
_JOINERS = "\u200c\u200d"
# A ligature cannot start with a letter that never joins the next.
_NEVER_JOINED_ONWARDS, _JOINED_ONWARDS = "اأإآٱدذرزژوؤةى", "بتثجحخسشصضطظعغفقكلمنهيئپچکگی"
_WORD_LIGATURES = frozenset(["الله", "لله", "ریال", "ريال"])


def visual_words(glyphs: list[Glyph]) -> list[Word]:
    """Returns a line's words from left to right, each spelled in logical order. A change of direction ends a word."""
    words: list[Word] = []
    space, previous_kind = None, ""
    for cluster in sorted(_clusters(glyphs), key=lambda cluster: cluster.x0 + cluster.x1):
        if cluster.text.isspace():
            space = space or cluster
            continue
        kind = previous_kind if cluster.text in _JOINERS and words else _kind(cluster.text)
        spaced = not words or _is_apart(words[-1], space, cluster)
        if spaced or kind != previous_kind or kind == "sign" or cluster.style != words[-1].style:
            words.append(replace(cluster, spaced=spaced))
        else:
            word = words[-1]
            word.text = cluster.text + word.text if kind == "right" else word.text + cluster.text
            word.x1 = max(word.x1, cluster.x1)
            word.start, word.end = min(word.start, cluster.start), max(word.end, cluster.end)
        space, previous_kind = None, kind
    for word in words:
        word.text = clean(word.text)
    return [word for word in words if word.text]


def _is_apart(word: Word, space: Word | None, cluster: Word) -> bool:
    if space is None:
        return cluster.x0 - word.x1 > _WORD_GAP * cluster.size
    end = space.x0 if space.x0 == space.x1 else word.x1  # a letter's ink may hang over a space that is drawn apart
    return cluster.x1 > end and max(cluster.x0 - end, cluster.x0 - word.x1) > _NARROWEST_SPACE * cluster.size


def _kind(text: str) -> str:
    if text == UNNAMED or (RIGHT_TO_LEFT.search(text) and text != "،"):  # the comma goes with its neighbours
        return "right"
    return "left" if text[0].isalnum() else "sign"


def _clusters(glyphs: list[Glyph]) -> list[Word]:
    """Merges the characters that share a box into one glyph, and attaches each vowel mark to its nearest letter."""
    clusters: list[Word] = []
    marks: list[Word] = []
    previous = None
    for glyph in glyphs:
        word = glyph.word
        if previous and 0 <= previous.position == glyph.position - 1 and _PLACE(previous.word) == _PLACE(word):
            shared = previous.word
            shared.text = word.text + shared.text if RIGHT_TO_LEFT.search(word.text) else shared.text + word.text
            previous = glyph._replace(word=shared)
            continue
        (marks if unicodedata.combining(word.text[0]) else clusters).append(word)
        previous = glyph
    for cluster in clusters:
        if len(cluster.text) > 1 and _is_backwards(cluster.text):
            cluster.text = cluster.text[::-1]
    letters = [cluster for cluster in clusters if not cluster.text.isspace()]
    for mark in marks:
        if letters and all(map(unicodedata.combining, mark.text)):
            middle = mark.x0 + mark.x1
            min(letters, key=lambda letter: abs(letter.x0 + letter.x1 - middle)).text += mark.text
        else:
            clusters.append(mark)
    return clusters


def _is_backwards(ligature: str) -> bool:
    """Returns whether PDFium has reversed the ligature, as it does unless the font gives a presentation form."""
    if ligature in _WORD_LIGATURES or ligature[::-1] in _WORD_LIGATURES:
        return ligature not in _WORD_LIGATURES
    return len(ligature) <= 3 and ligature[0] in _NEVER_JOINED_ONWARDS and ligature[-1] in _JOINED_ONWARDS
