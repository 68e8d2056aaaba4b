"""Detects the language of a text, with Google's CLD3."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pdffleet.model.content.page import Page

_FEWEST_BYTES = 120  # of letters, in UTF-8: about two lines, or forty ideographs; shorter samples often mislead
_MOST_BYTES = 3000  # that CLD3 examines in each script
_LOWEST_PROBABILITY = 0.75
_PRESENT_TAGS = {"iw": "he"}  # CLD3 returns an obsolete tag for Hebrew
_SAMPLE_A_PAGE = 1000  # characters
_PAGES_ASKED = 7
_SAMPLE_A_VOTE = 500  # characters
_MAJORITY = 0.65  # share of the sampled pages that have enough text


def language_of(text: str, is_guess_enough: bool = False) -> str:
    """Returns a tag such as "de" for the language of most of the text, or "" where that cannot be told."""
    if not is_guess_enough and not _is_enough(text):
        return ""
    (found,) = _detector().FindTopNMostFreqLangs(text, 1)
    tag: str = found.language
    # CLD3 mistakes codes and tables of abbreviations for romanised Chinese or Russian, such as "zh-Latn".
    is_known = (is_guess_enough or found.probability >= _LOWEST_PROBABILITY) and "-" not in tag and tag != "und"
    return _PRESENT_TAGS.get(tag, tag) if is_known else ""


def sample_of(page: Page) -> str:
    """Returns a sample of the page's text for language detection: the longest paragraphs, which are likely prose."""
    texts = [paragraph.text for paragraph in page.paragraphs() if paragraph.kind not in ("code", "reference")]
    return " ".join(sorted(texts, key=len, reverse=True))[:_SAMPLE_A_PAGE] + " "


class LanguagePoll:
    """Detects a document's language from pages spread across it, since its first page may be in another language."""

    def __init__(self, numbers: Sequence[int]) -> None:
        self._asked = {numbers[len(numbers) * (2 * at + 1) // (2 * _PAGES_ASKED)] for at in range(_PAGES_ASKED)}
        self._is_due = False
        self._sample = ""
        self._votes = Counter[str]()

    def note(self, page: Page) -> None:
        """Counts the page's language if the page is sampled. If it has too little text, the next page is sampled."""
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
        """The majority language, or None if there is little text, garbled text or no clear majority."""
        ((tag, votes),) = self._votes.most_common(1) or [("", 0)]
        return tag if tag and votes > _MAJORITY * self._votes.total() else None

    def _vote(self, tag: str) -> None:
        self._votes[tag] += 1
        self._is_due, self._sample = False, ""


def _is_enough(text: str) -> bool:
    return len("".join(filter(str.isalpha, text[:_MOST_BYTES])).encode()) >= _FEWEST_BYTES


@functools.lru_cache(_PAGES_ASKED)  # every output format of a document asks about the same samples
def _language_of_sample(text: str) -> str:
    return language_of(text)


@functools.cache
def _detector() -> Any:
    import gcld3

    return gcld3.NNetLanguageIdentifier(0, _MOST_BYTES)
