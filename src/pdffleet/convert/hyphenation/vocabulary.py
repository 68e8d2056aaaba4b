"""Counts the spellings of the words on a page or in a document."""

import bisect
import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable

from pdffleet.convert.hyphenation import languages

LETTER = r"[^\W\d_]"
LONGEST_WORD = 60  # characters
_MOST_WORDS = 100_000  # distinct ones, about 10 MB. A long book has a fifth as many
_WORD = re.compile(rf"{LETTER}+(?:-{LETTER}+)*")
_LETTERS = re.compile(rf"{LETTER}+")
_BREAK_AND_TAIL = re.compile(
    rf"-(?<={LETTER}-)(?:\s+{LETTER}*|$)"
)  # the hyphen comes first, since `re` can skip to that


def words_of(text: str) -> list[str]:
    """Returns the words in lower case, with compounds whole.

    The halves of broken words are no evidence, so are omitted.
    """
    text = with_plain_hyphens(text.lower())
    tokens = (_without_broken_words(text) if "- " in text + " " else text).split()
    return [*filter(str.isalpha, tokens), *_WORD.findall(" ".join(itertools.filterfalse(str.isalpha, tokens)))]


def _without_broken_words(text: str) -> str:
    kept, start = [], 0
    for found in _BREAK_AND_TAIL.finditer(text):
        before = text[start : found.start()]
        if head := _LETTERS.match(before[::-1]):
            kept.append(before[: -head.end()])
            start = found.end()
    return " ".join([*kept, text[start:]])


def with_plain_hyphens(text: str) -> str:
    return text.replace("\u2010", "-").replace("\u2011", "-").replace("\xad", "-")


class Vocabulary:
    """The counts of a text's words. Add all the words before the first query, since results are cached."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self._counts = Counter(words)

    def add(self, words: list[str]) -> None:
        if len(self._counts) < _MOST_WORDS:
            are_short = max(map(len, words), default=0) <= LONGEST_WORD
            self._counts.update(words if are_short else [word for word in words if len(word) <= LONGEST_WORD])

    @functools.cached_property
    def language(self) -> languages.Language:
        return languages.language_of(self._counts)

    def stands_alone(self, word: str) -> bool:
        return word in self._counts

    def count(self, spelling: str) -> int:
        """Returns how often a word, or a hyphenated pair of words, occurs alone or within longer compounds."""
        return self._counts[spelling] + self._in_compounds[spelling]

    def has_start(self, start: str) -> bool:
        index = bisect.bisect_left(self._sorted, start)
        return index < len(self._sorted) and self._sorted[index].startswith(start)

    def has_longer_word(self, start: str) -> bool:
        index = bisect.bisect_left(self._sorted, start + "a")  # past its compounds, since "-" sorts before any letter
        return index < len(self._sorted) and self._sorted[index].startswith(start)

    def compounds_opened_by(self, word: str) -> int:
        return self._in_compounds[word + "-"]

    def compounds_closed_by(self, word: str) -> int:
        return self._in_compounds["-" + word]

    @functools.cached_property
    def _in_compounds(self) -> Counter[str]:
        """Counts of the parts of compounds. "a-b-c" adds a, b, c, "a-b", "b-c", "a-", "b-", "-b" and "-c"."""
        found: Counter[str] = Counter()
        for compound in [word for word in self._counts if "-" in word]:
            parts = compound.split("-")
            found.update(parts)
            for first, second in itertools.pairwise(parts):
                found.update([first + "-", "-" + second])
                if len(parts) > 2:
                    found[f"{first}-{second}"] += 1
        return found

    @functools.cached_property
    def _sorted(self) -> list[str]:
        return sorted([*self._counts, *self._in_compounds])
