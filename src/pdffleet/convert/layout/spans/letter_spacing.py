"""Joins letter-spaced words, whose letters are so far apart that PDFium reads each as a word."""

import itertools
import re
import unicodedata
from statistics import median

from pdffleet.convert.marks import Span, Word
from pdffleet.convert.sequences import runs_of

# In ems.
_WIDEST_TRACKING = 0.7
_WIDEST_SPACE = 2.6
_WIDER = 0.15  # a gap that exceeds the gaps between letters by this much is a space

_FEWEST_LETTERS = 4
_LONGEST_PAIR = 2  # characters: kerning keeps some letters together
_SEVERAL = re.compile(rb"\x01{%d,}" % _FEWEST_LETTERS)  # true values in a row
_SINGLE_LETTERS = re.compile(r" \w \w \S\S? ")  # every letter-spaced word matches this
_MAY_BE_SPACED = re.compile(r"(?<!\S)\S\S? \S\S?(?!\S)")
_MOSTLY_SINGLE = 0.7
_VOWELS = frozenset("aeiouàáâäåèéêëìíîïòóôöøùúûüаеиоуыэюяαεηιουω")


def with_spaced_letters_joined(spans: list[Span]) -> list[Span]:
    if not _SINGLE_LETTERS.search(" ".join(["", *[span.text for span in spans], ""])):
        return spans
    words = [part for span in spans for part in (span.words() if _MAY_BE_SPACED.search(span.text) else (span,))]
    joined: list[Span] = []
    done = 0
    pairs = itertools.pairwise([*words, words[-1]])
    are_short = [len(word.text) <= _LONGEST_PAIR and not _is_attached(word, following) for word, following in pairs]
    for short in _SEVERAL.finditer(bytes(are_short)):
        joined += words[done : short.start()]
        for run in runs_of(words[short.start() : short.end()], _continues):
            joined += _as_words(run) if _is_letter_spaced(run) else run
        done = short.end()
    return joined + words[done:]


def _is_attached(word: Word, following: Word) -> bool:
    """Returns whether a short word is only the punctuation or the digit after a word, or the base of a script."""
    is_suffix = not word.spaced and (word.text[-1] in ",.;:" or word.text.isdigit())
    return is_suffix or (not following.spaced and following.y != word.y)


def _continues(run: list[Word], word: Word) -> bool:
    is_alike = (word.font, word.size, word.y) == (run[-1].font, run[-1].size, run[-1].y)
    return is_alike and -_WIDER < _gap(run[-1], word) < _WIDEST_SPACE


def _is_letter_spaced(run: list[Word]) -> bool:
    """Returns whether the letters spell words, and are not variables, the alphabet or the marks in a table."""
    letters = "".join([word.text for word in run if word.text.isalpha()]).lower()
    if len(letters) < max(_FEWEST_LETTERS, len(run) * _MOSTLY_SINGLE) or run[0].style.italic or run[0].style.mono:
        return False
    if any(unicodedata.category(word.text[0]) == "Sm" for word in run):
        return False
    is_alphabet = all(ord(one) + 1 == ord(other) for one, other in itertools.pairwise(letters))
    if is_alphabet or _VOWELS.isdisjoint(letters):
        return False
    return sum(len(word.text) == 1 for word in run) >= _MOSTLY_SINGLE * len(run) and _tracking(run) < _WIDEST_TRACKING


def _as_words(run: list[Word]) -> list[Word]:
    """Returns the letters joined into words. Each word's first letter is extended in place to hold the whole word."""
    tracking, words = _tracking(run), run[:1]
    gaps = [_gap(*pair) for pair in itertools.pairwise(run)]
    for word, gap in zip(run[1:], gaps, strict=True):
        if gap > tracking + _WIDER:
            words[-1].x1 = max(words[-1].x1, word.x0 - word.size / 2)  # or the wide space would look like a gutter
            words.append(word)
        else:
            words[-1].text, words[-1].x1 = words[-1].text + word.text, word.x1
    return words


def _tracking(run: list[Word]) -> float:
    return median([_gap(*pair) for pair in itertools.pairwise(run)])


def _gap(word: Word, following: Word) -> float:
    return (following.x0 - word.x1) / word.size
