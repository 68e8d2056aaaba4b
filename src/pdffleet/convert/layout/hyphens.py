"""Whether a hyphen at a line's end belongs to the word."""

import functools
import re

from pdffleet.convert.marks import Word

# English words that nearly always take a hyphen when they open or close a compound.
_OPENERS = frozenset(
    "self well ill half cross quasi all high low long short full third twenty thirty forty fifty".split()
)
_CLOSERS = frozenset(
    "based related specific oriented driven owned known term free friendly scale level dimensional dependent "
    "like defined making looking resistant sensitive efficient effective purpose party quality year old world "
    "called range wide speaking source art income profit commerce mail ray".split()
)
_ENDINGS = frozenset(
    "ly er ers est ing ings ness ish ed es en ened ening age ages fare come way ways light lights lighted "
    "lighting land lands hand cut cuts coming comings fall ergy ergies ergic itude tude word words road roads "
    "less ies ied".split()
)
# Short words that are also common syllables.
_SYLLABLES = frozenset(
    "the and for with out there where here some any every over under per not can how ever more less able "
    "thing one be in on to of an as at or so no up it is his her them who what when which while fore after "
    "other pro con".split()
)


class Hyphens:
    """Judges by the rest of the page, and by a few rules. There is no dictionary."""

    def __init__(self, words: list[Word]) -> None:
        self._words = words

    @functools.cached_property
    def _vocabulary(self) -> set[str]:
        text = " ".join([word.text for word in self._words]).lower()
        return set(re.findall(r"\w+(?:-\w+)*", re.sub(r"\w+- \w+", " ", text)))  # broken words are no evidence

    def is_real(self, before: str, after: str) -> bool:
        """`before` is the last word of a line without its hyphen, and `after` the first word of the next."""
        head = re.search(r"[\w-]*$", before)[0]  # type: ignore[index]
        tail = re.match(r"[\w-]*", after)[0]  # type: ignore[index]
        if not (head[-1:].isalpha() and tail[:1].isalpha()) or "/" in before or "@" in before:
            return True
        whole, hyphenated = (head + tail).lower(), f"{head}-{tail}".lower()
        if whole in self._vocabulary or hyphenated in self._vocabulary:
            return whole not in self._vocabulary
        if len(head) == 1 or tail[0].isupper() != head.isupper():  # X-ray, Soekarno-Hatta, NATO-led
            return True
        first, second = head.lower().rpartition("-")[2], tail.lower().partition("-")[0]
        if second in _ENDINGS:
            return False
        if first in _OPENERS or (second in _CLOSERS and len(first) > 2 and first not in ("inter", "dis", "out")):
            return True
        if "-" in head + tail.rstrip("-") and ({first, second} & _SYLLABLES):  # state-of-the-art
            return True
        return all(len(part) > 2 and part in self._vocabulary and part not in _SYLLABLES for part in (first, second))
