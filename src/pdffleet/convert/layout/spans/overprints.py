"""Removes the copy of text that is printed twice, glyph by glyph, for a shadow or an outline."""

import itertools

from pdffleet.convert.marks import Span, Word, words_in

_FURTHEST = 0.25  # ems between a glyph and its shadow
_LOOK_BACK = 3  # words: a shadow may be sorted behind the narrow letters that follow


def without_shadows(spans: list[Span]) -> list[Span]:
    repeats = (pair for pair in itertools.pairwise(spans) if pair[0].text.endswith(pair[1].text))
    if not any(other.text.isalnum() and _is_copy(other, one) for one, other in repeats):
        return spans
    kept: list[Word] = []
    for word in words_in(spans):
        if not any(other.text.endswith(word.text) and _is_copy(word, other) for other in kept[-_LOOK_BACK:]):
            kept.append(word)
    return kept


def _is_copy(word: Word, other: Word) -> bool:
    """Returns whether `word` is a shadow of `other` or of its final ligature, unlike the second l of "all"."""
    across, down = abs(word.x0 - other.x0 if word.text == other.text else word.x1 - other.x1), abs(word.y - other.y)
    return word.size == other.size and max(across, down) <= _FURTHEST * word.size and across < (word.x1 - word.x0) / 2
