"""Finds the grids that a page's rules make, and their cells."""

import bisect
import itertools
from collections.abc import Iterator

from pdffleet.convert.layout.regions.tables.cells import Slot
from pdffleet.convert.layout.regions.tables.rules import NEAR, Rule, Ruling
from pdffleet.convert.marks import Box
from pdffleet.convert.spatial_index import SpatialIndex

_MOST_RULES = 400
_MOST_CELLS = 10_000
_PADDING = 4  # points inside a cell
_MOST_OF_THE_WAY = 0.6


class Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self._across, self._down = across, down
        # A table may have no rules at its sides, so the ends of the other rules bound it too.
        self.xs = _distinct([rule.at for rule in down], min(r.start for r in across), max(r.end for r in across))
        self.ys = _distinct([rule.at for rule in across], min(r.start for r in down), max(r.end for r in down))

    @property
    def box(self) -> Box:
        return Box(self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])

    @property
    def is_open(self) -> bool:
        """Whether the grid has no vertical rule at either side."""
        return all(self.xs[0] < rule.at < self.xs[-1] for rule in self._down)

    @property
    def is_whole(self) -> bool:
        """Whether the rules run most of the way across, unlike the boxes and connectors of a diagram."""
        shortest = _MOST_OF_THE_WAY * self.box.width
        return sum(rule.length > shortest for rule in self._across) > 1

    def slots(self) -> dict[tuple[int, int], Slot]:
        """Returns the empty slot that covers each (row, column). Neighbours with no rule between them share one."""
        verticals, horizontals = _drawn(self._down, self.xs, self.ys), _drawn(self._across, self.ys, self.xs)
        height, width = len(self.ys) - 1, len(self.xs) - 1
        cover: dict[tuple[int, int], Slot] = {}
        for row, column in itertools.product(range(height), range(width)):
            if (row, column) in cover:
                continue
            right, bottom = column + 1, row + 1
            while right < width and (right, row) not in verticals and (row, right) not in cover:
                right += 1
            while (
                bottom < height
                and (bottom, column) not in horizontals
                and not any(
                    (bottom, inner) in horizontals or (inner, bottom) in verticals for inner in range(column + 1, right)
                )
            ):
                bottom += 1
            slot = Slot(row, column, bottom - row, right - column, [], (self.xs[column], self.xs[right] - _PADDING))
            for place in itertools.product(range(row, bottom), range(column, right)):
                cover[place] = slot
        return cover


def grids(ruling: Ruling) -> Iterator[Grid]:
    """Yields the page's grids, narrowest first, so that a table takes its words before a frame around it can."""
    across, down = ruling
    if not down or len(across) * len(down) > _MOST_RULES**2:
        return
    found = [
        Grid(sorted(horizontals), verticals)
        for horizontals, verticals in _connected(across, down)
        if len(horizontals) >= 2
    ]
    for grid in sorted(found, key=lambda grid: grid.xs[-1] - grid.xs[0]):
        if len(grid.xs) > 1 and len(grid.ys) > 1 and len(grid.xs) * len(grid.ys) <= _MOST_CELLS and grid.is_whole:
            yield grid


def _connected(across: list[Rule], down: list[Rule]) -> list[tuple[set[Rule], list[Rule]]]:
    """Returns the horizontal and the vertical rules of each group of rules that touch."""
    horizontals = SpatialIndex(across, lambda rule: Box(rule.start - NEAR, rule.at, rule.end + NEAR, rule.at))
    groups: dict[int, tuple[set[Rule], list[Rule]]] = {}
    group_of: dict[Rule, int] = {}  # for each horizontal rule
    for number, vertical in enumerate(down):
        crossed, verticals = (
            set(horizontals.meeting(Box(vertical.at, vertical.start - NEAR, vertical.at, vertical.end + NEAR))),
            [vertical],
        )
        for joined in {group_of[horizontal] for horizontal in crossed if horizontal in group_of}:
            its_horizontals, its_verticals = groups.pop(joined)
            crossed |= its_horizontals
            verticals += its_verticals
        groups[number] = crossed, verticals
        group_of.update(dict.fromkeys(crossed, number))
    return list(groups.values())


def _distinct(places: list[float], first: float, last: float) -> list[float]:
    lines = sorted(set(places))
    if first < lines[0] - 2 * NEAR:
        lines.insert(0, first)
    if last > lines[-1] + 2 * NEAR:
        lines.append(last)
    return lines


def _drawn(rules: list[Rule], lines: list[float], crossings: list[float]) -> set[tuple[int, int]]:
    """Returns (grid line, interval) for each interval between two crossings that a rule covers."""
    middles = [(start + end) / 2 for start, end in itertools.pairwise(crossings)]
    steps = (range(bisect.bisect_left(middles, rule.start), bisect.bisect(middles, rule.end)) for rule in rules)
    return {(bisect.bisect_left(lines, rule.at), step) for rule, own in zip(rules, steps, strict=True) for step in own}
