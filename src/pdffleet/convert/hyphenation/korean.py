"""Decides whether a Korean line wrapped at a space or inside a word. Korean does both, and prints no hyphen.

Where the PDF keeps no trailing spaces, about 85 decisions in 100 are right.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from pdffleet.convert.marks import Span

_PAIR = re.compile("(?=([가-힣] ?[가-힣]))")
# The syllables of particles and endings, and those that seldom close a word.
_CLOSING = "을를은는의에와과로고며면서게할된될한던른든록께도가"
_NEVER_OPENING = "을를은는에으며면습니됩였었았겠던록께써게서려러럼른든히"
_SELDOM_OPENING = "의와과로고다도가이하한할합해되된될들적지기라나요인"
_NEVER_CLOSING = "으습니합됩입였었았겠했있없않같되하"

# Natural logarithms of the odds of a space.
_USUAL = -0.8  # between two syllables
_STRONG, _WEAK = 3.0, 1.2
_SURE_SHARE = 0.12  # of the lines: if this many clearly end inside a word, the text also wraps within words
_ENDING = 8  # characters at a line's end that identify the line


class Wraps:
    """Statistics on how a page's Korean lines end, and on which syllables it separates with spaces elsewhere."""

    def __init__(self, spans: Sequence[Span]) -> None:
        ends = [(one, other) for one, other in itertools.pairwise(spans) if abs(other.y - one.y) > one.size / 2]
        lasts = {one for one, _ in ends}
        text = "".join([" " * span.spaced + span.text + "\n" * (span in lasts) for span in spans])
        self._counts = Counter(pairs := _PAIR.findall(text))
        self._counts.update([part for pair in pairs for part in (_after(pair), _before(pair))])
        self._spaced = {span.text[-_ENDING:] for span in lasts if _has_space_after(span)}
        ends = [(one, other) for one, other in ends if is_between_syllables(one.text, other.text)]
        inside = sum(self._odds(one.text[-1], other.text[0]) < -_STRONG for one, other in ends)
        self._least_odds = 0.0 if ends else -2 * _WEAK
        breaks_words = inside >= _SURE_SHARE * len(ends)
        if sum(one.text[-_ENDING:] in self._spaced for one, _ in ends) >= max(1, _SURE_SHARE * len(ends)):
            self._least_odds = 2 * _STRONG if breaks_words else 0  # the PDF keeps spaces, so trust their lack
        elif not breaks_words:
            self._least_odds = -3 * _STRONG

    def has_space(self, before: str, after: str) -> bool:
        """Returns whether a space belongs between the end of a line and the start of the next."""
        is_drawn = any(before[-length:] in self._spaced for length in range(1, _ENDING + 1))
        return self._odds(before[-1], after[0]) > (-3 * _STRONG if is_drawn else self._least_odds)

    def _odds(self, last: str, first: str) -> float:
        odds = _USUAL + _WEAK * 2 * (last in _CLOSING) - _WEAK * 2 * (last in _NEVER_CLOSING)
        odds -= _STRONG * (first in _NEVER_OPENING) + _WEAK * (first in _SELDOM_OPENING)
        spaced, closed, counts = f"{last} {first}", last + first, self._counts
        odds += 2 * math.log((counts[spaced] + 0.3) / (counts[closed] + 0.3))
        for side in (_after, _before):
            odds += math.log((counts[side(spaced)] + 0.6) / (counts[side(closed)] + 1.4)) - _USUAL
        return odds


def is_between_syllables(before: str, after: str) -> bool:
    return "가" <= after[0] <= "힣" and "가" <= before[-1] <= "힣"


def _after(pair: str) -> str:
    return pair[:-1] + "_"


def _before(pair: str) -> str:
    return "_" + pair[1:]


def _has_space_after(span: Span) -> bool:
    is_korean = is_between_syllables(span.text, span.text[-1])
    return is_korean and any(glyph.text == " " for glyph in replace(span, start=span.end, end=span.end + 1).glyphs())
