"""A page's horizontal and vertical rules, each merged into one line however it was drawn."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pdffleet.convert.marks import Box, Panel
from pdffleet.convert.sequences import runs_of

NEAR = 3.0  # points: rules this close are one rule, or meet

_BEYOND_EDGE = 0.3  # points: less than the hairline that is left between shaded cells
_FIRST_RULES = 4  # rules of each direction: enough to reach a table's first crossing
_STRIP = 20  # points: the height of the strips by which panels are indexed

_Stroke = tuple[float, float, float]  # the fields of a Rule, but much faster to create


class Rule(NamedTuple):
    """A line at `at` on one axis, which runs from `start` to `end` on the other."""

    at: float
    start: float
    end: float

    @property
    def length(self) -> float:
        return self.end - self.start


class Ruling(NamedTuple):
    """A page's horizontal and vertical rules, each list sorted by position."""

    horizontals: list[Rule]
    verticals: list[Rule]

    @staticmethod
    def of(rules: list[Box]) -> "Ruling":
        horizontal = [((b.top + b.bottom) / 2, b.x0, b.x1) for b in rules if b.x1 - b.x0 > b.bottom - b.top]
        vertical = [((b.x0 + b.x1) / 2, b.top, b.bottom) for b in rules if b.x1 - b.x0 <= b.bottom - b.top]
        return Ruling(merged(horizontal), merged(vertical))

    @property
    def has_crossing(self) -> bool:
        """Whether a horizontal rule passes right through a vertical one."""
        pairs = itertools.product(self.horizontals[:_FIRST_RULES], self.verticals[:_FIRST_RULES])
        return any(
            one.start + NEAR < other.at < one.end - NEAR and other.start - NEAR < one.at < other.end + NEAR
            for one, other in pairs
        )

    def horizontals_in(self, box: Box) -> list[Rule]:
        first, last = (
            bisect.bisect(self.horizontals, (box.top - NEAR,)),
            bisect.bisect(self.horizontals, (box.bottom + NEAR,)),
        )
        return [rule for rule in self.horizontals[first:last] if rule.start < box.x1 and rule.end > box.x0]

    def within(self, box: Box) -> "Ruling":
        inner = box.grown(-NEAR, -NEAR)
        near = self.verticals[bisect.bisect(self.verticals, (inner.x0,)) : bisect.bisect(self.verticals, (inner.x1,))]
        verticals = [rule for rule in near if rule.at > inner.x0 and rule.start < inner.bottom and rule.end > inner.top]
        return Ruling(self.horizontals_in(box), verticals)

    def with_shading(self, panels: list[Panel]) -> "Ruling":
        """Returns the ruling with the edges of shaded rows added, since they separate rows as rules do."""
        edges = _edges_of_shading(panels)
        return Ruling(merged(self.horizontals + edges), self.verticals) if edges else self


def merged(strokes: Iterable[_Stroke]) -> list[Rule]:
    """Returns the strokes merged into rules, since borders are often drawn one cell at a time, or doubled."""
    whole = []
    for lane in runs_of(sorted(set(strokes)), lambda lane, stroke: stroke[0] - lane[0][0] <= NEAR):
        at, extents = lane[0][0], sorted([stroke[1:] for stroke in lane])
        start, end = extents[0]
        for next_start, next_end in extents:
            if next_start > end + NEAR:
                whole.append(Rule(at, start, end))
                start = next_start
            if next_end > end:
                end = next_end
        whole.append(Rule(at, start, end))
    return whole


def _edges_of_shading(panels: list[Panel]) -> list[Rule]:
    """Returns the top and bottom edges at which a shading colour ends. Word processors shade a cell line by line."""
    shaded = [panel for panel in panels if panel.colour is not None]
    by_strip = defaultdict(list)
    for panel in shaded:
        for strip in range(int(panel.box.top // _STRIP), int(panel.box.bottom // _STRIP) + 1):
            by_strip[panel.colour, strip].append(panel.box)
    edges = []
    for panel in shaded:
        box, x = panel.box, (panel.box.x0 + panel.box.x1) / 2
        for y, beyond in ((box.top, box.top - _BEYOND_EDGE), (box.bottom, box.bottom + _BEYOND_EDGE)):
            near = by_strip[panel.colour, int(beyond // _STRIP)]
            if not any(other.x0 <= x <= other.x1 and other.top <= beyond <= other.bottom for other in near):
                edges.append(Rule(y, box.x0, box.x1))
    return edges
