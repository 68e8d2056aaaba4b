"""Display formulas that are stacked, and so cannot be read as a line of text."""

import re
from operator import attrgetter
from typing import NamedTuple

from pdffleet.convert.layout.lines import Piece
from pdffleet.convert.layout.regions.figures.prose import PageText
from pdffleet.convert.marks import Box
from pdffleet.convert.spatial_index import SpatialIndex

# Ems.
_STACKED = 1.1  # from a fraction's bar to the far side of what is over or under it
_WIDEST_GAP = 2.5  # between the parts of a formula
_LONGEST_BAR = 25

RELATION = re.compile("[=≈≤≥≡∝→<>]")
_LARGE_OPERATOR = re.compile("[∑∏∫∮⋃⋂]")
_ORDINARY_WORD = re.compile(r"[^\W\d_]{4,}\W?")
_FUNCTIONS = frozenset("sinh cosh tanh arcsin arccos arctan argmax argmin softmax".split())
_MOST_ORDINARY_WORDS = 2
_MOST_SEEDS = 200


class Formula(NamedTuple):
    box: Box
    parts: list[Piece]
    bars: list[Box]


def formulas_of(rules: list[Box], text: PageText, page_text: str) -> list[Formula]:
    bars = [rule for rule in rules if rule.height < rule.width < _LONGEST_BAR * text.body_size]
    has_operators = _LARGE_OPERATOR.search(page_text)
    operators = [piece for piece in text.pieces if _LARGE_OPERATOR.search(piece.text)] if has_operators else []
    bars = [bar for bar in bars[:_MOST_SEEDS] if _is_fraction(bar, text)]
    seeds = bars + [Box.around([each]) for each in operators]
    formulas: SpatialIndex[Formula] = SpatialIndex([], attrgetter("box"))
    bars_by_place = SpatialIndex(bars)
    for seed in seeds[:_MOST_SEEDS]:
        if formulas.meeting(seed):
            continue
        parts = _parts(seed.grown(0, text.body_size / 2 if seed.height < text.body_size / 2 else 0), text)
        if len(parts) > 1 and _is_formula(parts):
            box = Box.around([seed, *parts]).grown(2, text.body_size / 4)
            if not any(map(formulas.meeting, parts)):
                formulas.add(Formula(box, parts, list(filter(box.holds, bars_by_place.meeting(box)))))
    return list(formulas)


def _is_fraction(bar: Box, text: PageText) -> bool:
    """Unlike an underline or a table's rule, it has text on both sides that it just covers."""
    reach = bar.grown(1, _STACKED * text.body_size)
    words = [word for piece in text.near(reach) for word in piece.words() if bar.x0 < (word.x0 + word.x1) / 2 < bar.x1]
    over = [word for word in words if reach.top < word.y < bar.top]
    under = [word for word in words if bar.bottom < word.y - word.size / 2 < reach.bottom]
    if not over or not under:
        return False
    left, right = min([word.x0 for word in over + under]), max([word.x1 for word in over + under])
    return abs(left - bar.x0) < text.body_size / 2 and abs(right - bar.x1) < text.body_size / 2


def _parts(box: Box, text: PageText) -> list[Piece]:
    """All that stands level with it, unless a line of prose does."""
    parts: list[Piece] = []
    while True:
        reach = box.grown(_WIDEST_GAP * text.body_size, 0)
        near = text.near(reach)
        limits = [piece for piece in text.near(box.grown(0, text.body_size * 0.6)) if piece.size < text.body_size * 0.8]
        near += [piece for piece in limits if piece not in near]
        if len(near) <= len(parts) or _ordinary_words(near) > _MOST_ORDINARY_WORDS:
            return near
        parts, box = near, Box.around([box, *near])


def _is_formula(parts: list[Piece]) -> bool:
    return _ordinary_words(parts) <= _MOST_ORDINARY_WORDS and any(RELATION.search(part.text) for part in parts)


def _ordinary_words(pieces: list[Piece]) -> int:
    texts = [word for piece in pieces for word in piece.text.split(" ")]
    return sum(bool(_ORDINARY_WORD.fullmatch(text)) and text not in _FUNCTIONS for text in texts)
