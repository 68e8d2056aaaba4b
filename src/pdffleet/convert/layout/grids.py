"""Finds the grids that a page's rules make, and their cells."""

import bisect
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from pdffleet.convert.marks import Box

_NEAR = 3.0  # points
_MOST_RULES = 400
_MOST_CELLS = 10_000


class Rule(NamedTuple):
    at: float
    start: float
    end: float


class Span(NamedTuple):
    """A cell, in grid lines."""

    row: int
    column: int
    rows: int
    columns: int


class Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self._across, self._down = across, down
        # A table may be open at its sides, so the rules' ends bound it too.
        self.xs = _distinct([rule.at for rule in down], min(r.start for r in across), max(r.end for r in across))
        self.ys = _distinct([rule.at for rule in across], min(r.start for r in down), max(r.end for r in down))

    @property
    def box(self) -> Box:
        return Box(self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])

    def spans(self) -> dict[tuple[int, int], Span]:
        """The cell that covers each row and column. Where a rule is missing, neighbours are one cell."""
        walls, floors = _drawn(self._down, self.xs, self.ys), _drawn(self._across, self.ys, self.xs)
        height, width = len(self.ys) - 1, len(self.xs) - 1
        cover: dict[tuple[int, int], Span] = {}
        for row, column in itertools.product(range(height), range(width)):
            if (row, column) in cover:
                continue
            right, bottom = column + 1, row + 1
            while right < width and (right, row) not in walls and (row, right) not in cover:
                right += 1
            while bottom < height and not any(
                (bottom, inner) in floors or (inner > column and (inner, bottom) in walls)
                for inner in range(column, right)
            ):
                bottom += 1
            span = Span(row, column, bottom - row, right - column)
            cover.update(dict.fromkeys(itertools.product(range(row, bottom), range(column, right)), span))
        return cover


def grids(boxes: list[Box]) -> Iterator[Grid]:
    """From the smallest up, so that a table gets its words before a frame around it does."""
    down = _merged([Rule((b.x0 + b.x1) / 2, b.top, b.bottom) for b in boxes if b.x1 - b.x0 <= b.bottom - b.top])
    if not down:
        return
    across = _merged([Rule((b.top + b.bottom) / 2, b.x0, b.x1) for b in boxes if b.x1 - b.x0 > b.bottom - b.top])
    if max(len(across), len(down)) > _MOST_RULES:
        return
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for rule in down:
        crossed = {
            other
            for other in across
            if rule.start - _NEAR <= other.at <= rule.end + _NEAR
            and other.start - _NEAR <= rule.at <= other.end + _NEAR
        }
        members = [rule]
        for group in [group for group in groups if not crossed.isdisjoint(group[0])]:
            groups.remove(group)
            crossed |= group[0]
            members += group[1]
        if crossed:
            groups.append((crossed, members))
    found = [Grid(sorted(crossed), members) for crossed, members in groups if len(crossed) >= 2]
    for grid in sorted(found, key=lambda grid: grid.xs[-1] - grid.xs[0]):
        if len(grid.xs) > 2 and len(grid.ys) > 2 and len(grid.xs) * len(grid.ys) <= _MOST_CELLS:
            yield grid


def _merged(rules: list[Rule]) -> list[Rule]:
    """Borders are often drawn a cell at a time, or doubled."""
    lanes: list[list[Rule]] = []
    for rule in sorted(rules):
        if not lanes or rule.at - lanes[-1][0].at > _NEAR:
            lanes.append([])
        lanes[-1].append(rule)
    merged = []
    for lane in lanes:
        extents = sorted([rule[1:] for rule in lane])
        start, end = extents[0]
        for next_start, next_end in extents:
            if next_start > end + _NEAR:
                merged.append(Rule(lane[0].at, start, end))
                start = next_start
            end = max(end, next_end)
        merged.append(Rule(lane[0].at, start, end))
    return merged


def _distinct(places: list[float], first: float, last: float) -> list[float]:
    inner = sorted(set(places))
    return [first] * (first < inner[0] - 2 * _NEAR) + inner + [last] * (last > inner[-1] + 2 * _NEAR)


def _drawn(rules: list[Rule], lines: list[float], crossings: list[float]) -> set[tuple[int, int]]:
    """Each grid line, with each step along it that a rule covers."""
    middles = [(start + end) / 2 for start, end in itertools.pairwise(crossings)]
    return {
        (line, step)
        for rule in rules
        for line in [bisect.bisect_left(lines, rule.at)]
        for step in range(bisect.bisect_left(middles, rule.start), bisect.bisect_right(middles, rule.end))
    }
