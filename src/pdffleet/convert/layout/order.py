"""Reading order: running heads first, then column after column, then footers."""

import itertools
from collections import Counter
from operator import attrgetter
from statistics import median
from typing import NamedTuple

from pdffleet.convert.layout import markers
from pdffleet.convert.layout.lines import Piece
from pdffleet.convert.marks import Box

_MARGIN = 0.12  # of the page's height: where running heads and footers stand
_GUTTERS_TRIED = 6
_DEEPEST = 12

Flow = list[Piece]  # read from top to bottom


class Band(NamedTuple):
    """Pieces that no horizontal cut can separate."""

    pieces: list[Piece]
    top: float
    bottom: float
    size: float


class _Split(NamedTuple):
    score: int
    start: int
    end: int
    x: float


def margins_and_body(pieces: list[Piece], page: Box) -> tuple[list[Piece], list[Piece], list[Piece]]:
    """The running head, the body and the footer."""
    bands = _bands(pieces)
    margin = (page.bottom - page.top) * _MARGIN
    start, end = 0, len(bands)
    for index in range(1, min(4, len(bands))):
        above, below = bands[index - 1], bands[index]
        if above.bottom < page.top + margin and below.top - above.bottom > 1.1 * min(above.size, below.size):
            start = index
            break
    for index in reversed(range(max(start + 1, len(bands) - 3), len(bands))):
        above, below = bands[index - 1], bands[index]
        if below.top > page.bottom - margin and below.top - above.bottom > 1.1 * min(above.size, below.size):
            end = index
            break
    return _pieces(bands[:start]), _pieces(bands[start:end]), _pieces(bands[end:])


def flows(pieces: list[Piece], right_to_left: bool) -> list[Flow]:
    return _flows(_bands(pieces), right_to_left, 0)


def _flows(bands: list[Band], right_to_left: bool, depth: int) -> list[Flow]:
    split = _best_split(bands) if depth < _DEEPEST and len(bands) else None
    if split is None:
        return [sorted(_pieces(bands), key=attrgetter("y"))] if bands else []
    sides = _sides(bands[split.start : split.end], split.x)
    parts = [bands[: split.start], *map(_bands, sides[::-1] if right_to_left else sides), bands[split.end :]]
    return [flow for part in parts for flow in _flows(part, right_to_left, depth + 1)]


def _bands(pieces: list[Piece]) -> list[Band]:
    bands: list[Band] = []
    members: list[Piece] = []
    bottom = 0.0
    for piece in sorted(pieces, key=attrgetter("top")):
        if members and piece.top >= bottom:
            bands.append(Band(members, members[0].top, bottom, members[0].size))
            members = []
        bottom = max(bottom, piece.bottom) if members else piece.bottom
        members.append(piece)
    return [*bands, Band(members, members[0].top, bottom, members[0].size)] if members else bands


def _pieces(bands: list[Band]) -> list[Piece]:
    return [piece for band in bands for piece in band.pieces]


def _sides(bands: list[Band], x: float) -> list[list[Piece]]:
    pieces = _pieces(bands)
    return [[piece for piece in pieces if piece.x1 <= x], [piece for piece in pieces if piece.x1 > x]]


def _best_split(bands: list[Band]) -> _Split | None:
    """The gutter with the most text on both sides of it."""
    best = None
    for x in _possible_gutters(bands):
        start = 0
        for end in range(len(bands) + 1):
            if end == len(bands) or any(piece.x0 < x < piece.x1 for piece in bands[end].pieces):
                if end > start and (split := _judge(bands, start, end, x)) and (not best or split.score > best.score):
                    best = split
                start = end + 1
    return best


def _possible_gutters(bands: list[Band]) -> list[float]:
    """Just outside the edges that many pieces share. Columns whose lines interleave share no band, so all count."""
    pieces = _pieces(bands)
    first_end, last_start = min([piece.x1 for piece in pieces]), max([piece.x0 for piece in pieces])
    starts = Counter([int(piece.x0 // 2) * 2 - 2 for piece in pieces if piece.x0 > first_end])
    ends = Counter([int(piece.x1 // 2) * 2 + 4 for piece in pieces if piece.x1 < last_start])
    common = starts.most_common(_GUTTERS_TRIED) + ends.most_common(2)
    return [x for x, count in common if count > 1]


def _judge(bands: list[Band], start: int, end: int, x: float) -> _Split | None:
    start, end = _without_strays(bands, start, end, x)
    left, right = _sides(bands[start:end], x)
    if len(left) < 2 or len(right) < 2:
        return None
    # What borders on the gutter, by baseline.
    before = {round(piece.y): piece for piece in sorted(left, key=attrgetter("x1"))}
    after = {round(piece.y): piece for piece in sorted(right, key=attrgetter("x0"), reverse=True)}
    rows = min(len(before), len(after))
    beside = min(max(before), max(after)) - max(min(before), min(after))
    if rows < 2 or beside <= 0:
        return None
    level = sum(y in after or y - 1 in after or y + 1 in after for y in before)
    if _is_prose(list(before.values()), len(left)) and _is_prose(list(after.values()), len(right)):
        return _Split(rows * 2, start, end, x)
    # Short lines that stand level with each other are the rows of a table or a form, and are read across.
    independent = level < rows / 2 and _is_compact(before) and _is_compact(after)
    return _Split(rows, start, end, x) if independent else None


def _without_strays(bands: list[Band], start: int, end: int, x: float) -> tuple[int, int]:
    """A short line above or below the columns leaves the gutter free, yet is no part of either column."""

    def gap(index: int) -> float:
        return (bands[index].top - bands[index - 1].bottom) / bands[index].size

    def one_sided(part: list[Band]) -> bool:
        return not all(_sides(part, x))

    for index in range(min(start + 3, end - 1), start, -1):
        if gap(index) > (0.9 if one_sided(bands[start:index]) else 3):
            start = index
            break
    for index in range(max(start + 1, end - 2), end):
        belongs_below = end < len(bands) and gap(index) > max(0.8, gap(end) + 0.1)
        if belongs_below or gap(index) > 3:
            return start, index
    return start, end


def _is_prose(edge: list[Piece], pieces_on_side: int) -> bool:
    texts = [piece for piece in edge if not piece.table]
    if not texts:
        return True
    widths = sorted([(piece.x1 - piece.x0) / piece.size for piece in texts])
    wide = widths[len(widths) * 3 // 4]
    if wide < 7 or all(markers.is_marker(piece.words[0].text) and len(piece.words) == 1 for piece in texts):
        return False
    if median(widths) >= 12 and (len(texts) > 4 or pieces_on_side == len(edge)):
        return True
    # Narrow lines are prose where sentences run on from one to the next.
    return sum(piece.words[0].text[0].islower() for piece in texts) >= max(2, len(texts) * 0.3)


def _is_compact(side: dict[int, Piece]) -> bool:
    """Its lines follow each other as in a block of text, unlike labels that stand beside the middle of a row."""
    ys = sorted(side)
    return median([(below - above) / side[below].size for above, below in itertools.pairwise(ys)]) < 2.2
