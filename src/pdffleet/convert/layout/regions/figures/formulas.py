"""Display formulas that are stacked, and their text as one line: a fraction reads (a + b)/(2 c)."""

import re
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.convert.layout.lines import Line, Piece, line_of, pieces_of
from pdffleet.convert.layout.regions.figures.prose import PageText
from pdffleet.convert.marks import Box, Word
from pdffleet.convert.spatial_index import SpatialIndex
from pdffleet.model.page import Run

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
_HIGHEST, _LOWEST = 1.6, 1.8  # ems from a bar to the baselines of what it parts


class Formula(NamedTuple):
    box: Box
    parts: list[Piece]
    bars: list[Box]


def formulas_of(rules: list[Box], text: PageText, page_text: str) -> list[Formula]:
    bars = [rule for rule in rules if rule.height < rule.width < _LONGEST_BAR * text.body_size]
    has_operators = _LARGE_OPERATOR.search(page_text)
    operators = [piece for piece in text.pieces if _LARGE_OPERATOR.search(piece.text)] if has_operators else []
    bars = [bar for bar in bars[:_MOST_SEEDS] if _is_fraction(bar, text)]
    walls = SpatialIndex([rule for rule in rules if rule.height > rule.width] if bars else [])
    bars = [bar for bar in bars if not _is_between_walls(bar, walls)]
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


def _is_between_walls(bar: Box, walls: SpatialIndex[Box]) -> bool:
    """Tells whether upright rules touch both its ends, as at the side of a narrow cell."""
    return all(walls.meeting(Box(x, bar.top, x, bar.bottom).grown(0.5, 0.5)) for x in (bar.x0, bar.x1))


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


def formula_line(pieces: list[Piece], bars: list[Box]) -> Line:
    """`pieces` are in the order of drawing, which typesetters keep the same as that of reading."""
    parts = [piece.words() for piece in pieces]
    for bar in bars:
        parts = _with_fraction_signs(parts, bar)
    lines = [line_of([piece], page_right_to_left=False) for words in parts for piece in pieces_of(words)]
    runs: list[Run] = []
    for line in lines:
        if runs and runs[-1].text[-1] not in "(/" and line.text[0] not in ")/":
            runs[-1].text += " "
        runs += line.runs
    box, spans = Box.around(pieces), [span for line in lines for span in line.spans]
    text, size = "".join([run.text for run in runs]), max([line.size for line in lines])
    return replace(lines[0], spans=spans, runs=runs, text=text, x0=box.x0, x1=box.x1, size=size)


def _with_fraction_signs(parts: list[list[Word]], bar: Box) -> list[list[Word]]:
    words = [word for part in parts for word in part]
    size = max([word.size for word in words])
    level = [word for word in words if bar.x0 < (word.x0 + word.x1) / 2 < bar.x1]
    over = [word for word in level if 0 < bar.top - word.y < _HIGHEST * size]
    under = [word for word in level if 0 < word.y - bar.top < _LOWEST * size]
    if not over or not under:
        return parts
    before = {over[0]: "(" * (len(over) > 1), under[0]: "/" + "(" * (len(under) > 1)}
    after = {over[-1]: ")" * (len(over) > 1), under[-1]: ")" * (len(under) > 1)}
    signed: list[list[Word]] = []
    for part in parts:
        signed.append([])
        for word in part:
            if sign := before.get(word):
                signed += [[word.sign(sign, word.x0, word.x0)], []]
            signed[-1].append(word)
            if sign := after.get(word):
                signed += [[word.sign(sign, word.x1, word.x1)], []]
    return [part for part in signed if part]
