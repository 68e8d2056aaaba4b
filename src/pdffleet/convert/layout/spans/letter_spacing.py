"""Words whose letters are set so far apart that PDFium takes each for a word."""

import itertools
import re
import unicodedata
from statistics import median

from msgspec.structs import replace

from pdffleet.convert import english
from pdffleet.convert.marks import Span, Word

# Ems.
_WIDEST_TRACKING = 0.7
_WIDEST_IN_ENGLISH = 1.1  # where the letters spell a word, they are no row of a table
_WIDEST_SPACE = 2.6
_WIDER = 0.15  # than the gaps between letters: a space

_FEWEST_LETTERS = 4
_LONGEST_PAIR = 2  # characters: kerning keeps some letters together
_SEVERAL = re.compile(rb"\x01{%d,}" % _FEWEST_LETTERS)  # true values in a row
_SINGLE_LETTERS = re.compile(r" \w \w \S\S? ")  # any word that is spaced out has these
_MAY_BE_SPACED = re.compile(r"(?<!\S)\S\S? \S\S?(?!\S)")
_MOSTLY_SINGLE = 0.7
_VOWELS = frozenset("aeiouàáâäåèéêëìíîïòóôöøùúûüаеиоуыэюяαεηιουω")


def with_spaced_letters_joined(spans: list[Span]) -> list[Span]:
    if not _SINGLE_LETTERS.search(" ".join(["", *[span.text for span in spans], ""])):
        return spans
    words = [part for span in spans for part in (span.words() if _MAY_BE_SPACED.search(span.text) else (span,))]
    joined: list[Span] = []
    done = 0
    for short in _SEVERAL.finditer(bytes([len(word.text) <= _LONGEST_PAIR for word in words])):
        joined += words[done : short.start()]
        for run in _runs(words[short.start() : short.end()]):
            joined += _as_words(run) if _is_letter_spaced(run) else run
        done = short.end()
    return joined + words[done:]


def _runs(words: list[Word]) -> list[list[Word]]:
    runs = [words[:1]]
    for previous, word in itertools.pairwise(words):
        is_alike = (word.font, word.size, word.y) == (previous.font, previous.size, previous.y)
        if not is_alike or not -_WIDER < _gap(previous, word) < _WIDEST_SPACE:
            runs.append([])
        runs[-1].append(word)
    return runs


def _is_letter_spaced(run: list[Word]) -> bool:
    """Not the variables of a formula, the letters of the alphabet or the marks in a table."""
    letters = "".join([word.text for word in run if word.text.isalpha()]).lower()
    if len(letters) < max(_FEWEST_LETTERS, len(run) * _MOSTLY_SINGLE) or run[0].style.italic or run[0].style.mono:
        return False
    if any(unicodedata.category(word.text[0]) == "Sm" for word in run):
        return False
    is_alphabet = all(ord(one) + 1 == ord(other) for one, other in itertools.pairwise(letters))
    if is_alphabet or _VOWELS.isdisjoint(letters):
        return False
    singles = sum(len(word.text) == 1 for word in run)
    if singles < _MOSTLY_SINGLE * len(run) or (tracking := _tracking(run)) >= _WIDEST_IN_ENGLISH:
        return False
    if tracking < _WIDEST_TRACKING:
        return True
    spelled = _as_words([replace(word) for word in run])
    return any(len(word.text) >= _FEWEST_LETTERS and english.is_word(word.text) for word in spelled)


def _as_words(run: list[Word]) -> list[Word]:
    """The first letter of each word is made into the whole."""
    tracking, words = _tracking(run), run[:1]
    gaps = [_gap(*pair) for pair in itertools.pairwise(run)]
    for word, gap in zip(run[1:], gaps, strict=True):
        if gap > tracking + _WIDER:
            words[-1].x1 = max(words[-1].x1, word.x0 - word.size / 2)  # or so wide a space would part two columns
            words.append(word)
        else:
            words[-1].text, words[-1].x1 = words[-1].text + word.text, word.x1
    return words


def _tracking(run: list[Word]) -> float:
    return median([_gap(*pair) for pair in itertools.pairwise(run)])


def _gap(word: Word, following: Word) -> float:
    return (following.x0 - word.x1) / word.size
