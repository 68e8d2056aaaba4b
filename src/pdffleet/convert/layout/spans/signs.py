"""Finds the word that a drawn sign, such as a tick, belongs with, and inserts the sign into the text."""

import bisect
from collections import defaultdict
from operator import attrgetter

from msgspec.structs import astuple

from pdffleet.convert.marks import Box, Drawing, Span, Word, words_in
from pdffleet.convert.spatial_index import SpatialIndex

_y = attrgetter("y")


class CellSign(Span, gc=False):
    """A sign that is apart from all text, as in a cell of its own. It has the tag of the nearest word."""


class Surroundings:
    def __init__(self, spans: list[Span], drawing: Drawing) -> None:
        self._by_height = sorted(spans, key=_y)
        self.rules = SpatialIndex(drawing.rules)

    def words_between(self, top: float, bottom: float) -> list[Word]:
        """Returns the words whose baseline is between `top` and `bottom`."""
        first, last = (bisect.bisect(self._by_height, y, key=_y) for y in (top, bottom))
        return words_in(self._by_height[first:last])

    def is_beside(self, box: Box, word: Word, reach: float) -> bool:
        """Returns whether the word is within `reach` ems of the box, with no rule between them."""
        left, right, y = min(box.x1, word.x1), max(box.x0, word.x0), (box.top + box.bottom) / 2
        if right - left >= reach * word.size:
            return False
        return not any(rule.height > box.height + 1 for rule in self.rules.meeting(Box(left, y, right, y)))


def sign_for(label: Word, text: str, box: Box, is_beside: bool) -> Word:
    sign = label.sign(text, box.x0, box.x1)
    return sign if is_beside else CellSign(*astuple(sign))


def with_signs(spans: list[Span], signs: list[tuple[Word, Word]]) -> list[Span]:
    """Returns the words with each sign inserted next to its label. `signs` holds (sign, label) pairs."""
    by_label = defaultdict(list)
    for sign, label in signs:
        by_label[label].append(sign)
        label.spaced |= sign.x0 < label.x0
    groups = [sorted([word, *by_label.get(word, ())], key=attrgetter("x0")) for word in words_in(spans)]
    return [word for group in groups for word in group]
