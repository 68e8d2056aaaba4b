"""Words from a line that has right-to-left letters.

PDFium reorders such a line only in part, and reverses the letters of a ligature. So its order is dropped, and the
words are rebuilt from where each glyph stands.
"""

import unicodedata
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.convert.content import RIGHT_TO_LEFT
from pdffleet.convert.marks import Word
from pdffleet.convert.reading.characters import clean


class Glyph(NamedTuple):
    position: int  # in PDFium's text
    word: Word


def visual_words(glyphs: list[Glyph]) -> list[Word]:
    """Words from left to right, each spelled in logical order. A change of direction ends a word."""
    words: list[Word] = []
    for row in _rows(_clusters(glyphs)):
        spaced, previous_kind = True, ""
        for cluster in sorted(row, key=lambda cluster: cluster.x0 + cluster.x1):
            if cluster.text.isspace():
                spaced = True
                continue
            kind = _kind(cluster.text)
            if previous_kind:  # a space glyph may lie under a vowel mark, and take no room
                spaced = cluster.x0 - words[-1].x1 > cluster.size * (0.05 if spaced else 0.18)
            if spaced or kind != previous_kind or kind == "sign" or cluster.style != words[-1].style:
                words.append(replace(cluster, spaced=spaced))
            else:
                word = words[-1]
                word.text = cluster.text + word.text if kind == "right" else word.text + cluster.text
                word.x1 = max(word.x1, cluster.x1)
            spaced, previous_kind = False, kind
    for word in words:
        word.text = clean(word.text)
    return [word for word in words if word.text]


def _kind(text: str) -> str:
    return "right" if RIGHT_TO_LEFT.search(text) else "left" if text[0].isalnum() else "sign"


def _clusters(glyphs: list[Glyph]) -> list[Word]:
    """Characters that share a box are one glyph, and a vowel mark belongs to the letter that it stands on."""
    clusters: list[Word] = []
    marks: list[Word] = []
    previous = None
    for glyph in glyphs:
        word = glyph.word
        if previous and previous.position + 1 == glyph.position and _same_box(previous.word, word):
            shared = previous.word
            shared.text = word.text + shared.text if RIGHT_TO_LEFT.search(word.text) else shared.text + word.text
            previous = Glyph(glyph.position, shared)
            continue
        (marks if unicodedata.combining(word.text) else clusters).append(word)
        previous = glyph
    letters = [cluster for cluster in clusters if not cluster.text.isspace()]
    for mark in marks:
        if letters and all(map(unicodedata.combining, mark.text)):
            middle = mark.x0 + mark.x1
            min(letters, key=lambda letter: abs(letter.x0 + letter.x1 - middle)).text += mark.text
        else:
            clusters.append(mark)
    return clusters


def _same_box(one: Word, other: Word) -> bool:
    return (one.x0, one.x1, one.y) == (other.x0, other.x1, other.y)


def _rows(clusters: list[Word]) -> list[list[Word]]:
    rows: list[list[Word]] = []
    for cluster in clusters:
        near = (row for row in rows if row[0].angle == cluster.angle and abs(row[0].y - cluster.y) < row[0].size * 0.6)
        if row := next(near, None):
            row.append(cluster)
        else:
            rows.append([cluster])
    return rows
