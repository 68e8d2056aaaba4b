"""Restores the underscores that TeX draws as short rules."""

import bisect
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.marks import Box, Drawing, Span, Word, words_in

# In points.
_THICKEST, _LONGEST = 1.5, 15
_REACH = 12  # from a rule to the baselines that it may belong to
# In ems.
_NARROWEST_UNDERSCORE, _WIDEST_UNDERSCORE = 0.25, 0.6
_TOUCHING = 0.15

_MOST_RULES = 200

_baseline = attrgetter("y")


def with_underscores(spans: list[Span], drawing: Drawing) -> list[Span]:
    bars = [b for b in drawing.dashes + drawing.rules if b.bottom - b.top < _THICKEST < b.x1 - b.x0 < _LONGEST]
    if not bars:
        return spans
    by_height = sorted(spans, key=_baseline)
    replacements: dict[Word, list[Word]] = {}
    changed: set[Span] = set()
    for bar in bars[:_MOST_RULES]:
        first, last = (bisect.bisect(by_height, bar.top + reach, key=_baseline) for reach in (-_REACH, _REACH))
        left, right = bar.x0 - _REACH, bar.x1 + _REACH
        near = [span for span in by_height[first:last] if span.x0 < right and left < span.x1]
        words = sorted([word for word in words_in(near) if word.x0 < right and left < word.x1], key=attrgetter("x0"))
        if found := _underscore(bar, words):
            replacements[found[0]] = list(found)
            changed.update(near)
    if not changed:
        return spans
    parts = [part for span in spans for part in (span.words() if span in changed else (span,))]
    return [each for part in parts for each in replacements.get(part, (part,))]


def _underscore(bar: Box, near: list[Word]) -> tuple[Word, Word] | None:
    """Returns the word before the bar and an underscore, if the bar fills the gap between two words."""
    on_line = [word for word in near if abs(word.y - bar.bottom) < _TOUCHING * word.size]
    before = next((word for word in on_line if abs(bar.x0 - word.x1) < _TOUCHING * word.size), None)
    after = next((word for word in on_line if abs(word.x0 - bar.x1) < _TOUCHING * word.size), None)
    if not before or not after or not _NARROWEST_UNDERSCORE < bar.width / before.size < _WIDEST_UNDERSCORE:
        return None
    after.spaced = False
    return before, replace(before, text="_", x0=before.x1, x1=after.x0, spaced=False)
