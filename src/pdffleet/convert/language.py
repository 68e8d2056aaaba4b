"""Tells the language of a text, with Google's CLD3."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pdffleet.model.content.page import Page

_FEWEST_BYTES = 120  # of letters, in UTF-8: about two lines, or forty ideographs. Less often misleads
_MOST_BYTES = 3000  # that are weighed of each script
_LOWEST_PROBABILITY = 0.75
_PRESENT_TAGS = {"iw": "he"}  # CLD3 has an older one
_SAMPLE_A_PAGE = 1000  # characters
_PAGES_ASKED = 7
_SAMPLE_A_VOTE = 500  # characters
_MAJORITY = 0.65  # of the pages that are asked, and have enough text


def language_of(text: str, is_guess_enough: bool = False) -> str:
    """Returns a tag such as "de" for the language of most of the text, or "" where that cannot be told."""
    if not is_guess_enough and not _is_enough(text):
        return ""
    (found,) = _detector().FindTopNMostFreqLangs(text, 1)
    tag: str = found.language
    # Codes and tables of abbreviations pass for Chinese or Russian in Latin letters, which is "zh-Latn".
    is_known = (is_guess_enough or found.probability >= _LOWEST_PROBABILITY) and "-" not in tag and tag != "und"
    return _PRESENT_TAGS.get(tag, tag) if is_known else ""


def sample_of(page: Page) -> str:
    """Returns some text to tell its language by. The longest paragraphs are the likeliest to be prose."""
    texts = [paragraph.text for paragraph in page.paragraphs() if paragraph.kind not in ("code", "reference")]
    return " ".join(sorted(texts, key=len, reverse=True))[:_SAMPLE_A_PAGE] + " "


class LanguagePoll:
    """Finds a document's language from pages that are spread over it, since its first may be in another."""

    def __init__(self, numbers: Sequence[int]) -> None:
        self._asked = {numbers[len(numbers) * (2 * at + 1) // (2 * _PAGES_ASKED)] for at in range(_PAGES_ASKED)}
        self._is_due = False
        self._sample = ""
        self._votes = Counter[str]()

    def note(self, page: Page) -> None:
        """A page with too little text hands its turn on to the next."""
        self._is_due |= page.number in self._asked
        if self._is_due and not page.is_gap:
            if any(case.startswith("garbled_text") for case in page.warnings):
                self._vote("")
            else:
                self._sample += sample_of(page)
                if _is_enough(self._sample):
                    self._vote(_language_of_sample(self._sample[:_SAMPLE_A_VOTE]))
                self._sample = self._sample[-_SAMPLE_A_VOTE:]

    @property
    def language(self) -> str | None:
        """None in doubt: with little text, with garbled text, or with no language that most of it is in."""
        ((tag, votes),) = self._votes.most_common(1) or [("", 0)]
        return tag if tag and votes > _MAJORITY * self._votes.total() else None

    def _vote(self, tag: str) -> None:
        self._votes[tag] += 1
        self._is_due, self._sample = False, ""


def _is_enough(text: str) -> bool:
    return len("".join(filter(str.isalpha, text[:_MOST_BYTES])).encode()) >= _FEWEST_BYTES


@functools.lru_cache(_PAGES_ASKED)  # each format of a document asks the same
def _language_of_sample(text: str) -> str:
    return language_of(text)


@functools.cache
def _detector() -> Any:
    import gcld3

    return gcld3.NNetLanguageIdentifier(0, _MOST_BYTES)
