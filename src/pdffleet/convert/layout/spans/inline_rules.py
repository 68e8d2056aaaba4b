"""Short rules that are part of a line of text, as TeX draws them: an underscore, and the bar of a small fraction."""

import bisect
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.marks import Box, Drawing, Span, Word, words_in

# Points.
_THICKEST, _LONGEST = 1.5, 60
_REACH = 12  # from a rule to the baselines that it may belong to
# Ems.
_NARROWEST_UNDERSCORE, _WIDEST_UNDERSCORE = 0.25, 0.6
_TOUCHING = 0.15
_AXIS = 0.25  # a fraction's bar is this far over the baseline
_NUMERATOR, _DENOMINATOR = 0.7, 1.2  # the furthest that their baselines are from the bar
_WIDEST_SPACE = 1.0

_SMALL_TYPE = 0.87  # of the size of the line
_MOST_RULES = 200

_baseline = attrgetter("y")


def with_inline_rules(spans: list[Span], drawing: Drawing) -> list[Span]:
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
        if parts := _joined_fraction(bar, words):
            replacements |= {part: [] for part in parts[1:]}
            changed.update(near)
        elif found := _underscore(bar, words):
            replacements[found[0]] = list(found)
            changed.update(near)
    if not changed:
        return spans
    parts = [part for span in spans for part in (span.words() if span in changed else (span,))]
    return [each for part in parts for each in replacements.get(part, (part,))]


def _underscore(bar: Box, near: list[Word]) -> tuple[Word, Word] | None:
    """With the word before it. It fills the gap between two."""
    level = [word for word in near if abs(word.y - bar.bottom) < _TOUCHING * word.size]
    before = next((word for word in level if abs(bar.x0 - word.x1) < _TOUCHING * word.size), None)
    after = next((word for word in level if abs(word.x0 - bar.x1) < _TOUCHING * word.size), None)
    if not before or not after or not _NARROWEST_UNDERSCORE < bar.width / before.size < _WIDEST_UNDERSCORE:
        return None
    after.spaced = False
    return before, replace(before, text="_", x0=before.x1, x1=after.x0, spaced=False)


def _joined_fraction(bar: Box, near: list[Word]) -> list[Word]:
    """Its words, of which the first is made into the whole. Empty if the bar is no fraction's."""
    covered = [word for word in near if bar.x0 - 1 < word.x0 and word.x1 < bar.x1 + 1]
    over = [word for word in covered if 0 < bar.top - word.y < _NUMERATOR * word.size]
    under = [word for word in covered if word.size / 2 < word.y - bar.top < _DENOMINATOR * word.size]
    if not over or not under or len({word.size for word in over + under}) > 1:
        return []
    whole = over[0]
    line = [
        word
        for word in near
        if whole.size < _SMALL_TYPE * word.size
        and abs(word.y - _AXIS * word.size - bar.top) < _TOUCHING * word.size
        and 0 < max(word.x0 - bar.x1, bar.x0 - word.x1) < _WIDEST_SPACE * word.size
    ]
    if not line:
        return []
    whole.text, whole.x0, whole.x1 = f"{_term(over)}/{_term(under)}", bar.x0, bar.x1
    whole.spaced = False
    for word in line:  # or 1½ would read 11/2
        if word.x0 > bar.x0:
            word.spaced = word.text[0].isalnum()
        else:
            whole.spaced = word.text[-1].isalnum()
    for part in over + under:
        part.y, part.size = line[0].y, line[0].size
    return over + under


def _term(words: list[Word]) -> str:
    text = "".join([word.text for word in words])
    return text if len(text) == 1 or text.isalpha() or text.replace(".", "").isdecimal() else f"({text})"
