"""Judges the hyphens at a page's line ends, and remembers the words, since other pages may know better."""

import functools
from typing import Protocol

from pdffleet.convert.hyphenation import judgement
from pdffleet.convert.hyphenation.vocabulary import Vocabulary, words_of
from pdffleet.model.page import BrokenWord


class HyphenJudge(Protocol):
    def seam(self, before: str, after: str) -> str:
        """What goes between the last word of a line, without its hyphen, and the first word of the next."""


class Hyphens:
    def __init__(self, text: str) -> None:
        self._text = text
        self._judged: dict[BrokenWord, BrokenWord] = {}  # layout may try a paragraph more than once

    @functools.cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(words_of(self._text))

    def seam(self, before: str, after: str) -> str:
        if not (word := judgement.broken_word(before, after)):
            return judgement.seam_of_other(after)
        if word not in self._judged:
            self._judged[word] = judgement.judged(word, self._vocabulary)
        return self._judged[word].seam

    def broken_words(self) -> list[BrokenWord]:
        return list(self._judged.values())
