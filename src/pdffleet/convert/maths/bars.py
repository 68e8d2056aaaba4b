"""Finds the bars of a page: the horizontal lines that may belong to its formulas."""

import bisect
from operator import attrgetter

from pdffleet.convert.marks import Box, Drawing, Span
from pdffleet.convert.maths.atoms import AXIS, SCRIPT_SIZE
from pdffleet.convert.spatial_index import SpatialIndex

# In points.
_THICKEST, _SHORTEST, _LONGEST = 2.6, 1.5, 480
_REACH = 16  # from a bar to the baselines of a plain fraction
_TOUCHING = 0.6
_OFF_AXIS = 0.18  # ems
_MOST_BARS = 2000  # on a page with more, they are a drawing

_baseline = attrgetter("y")


def bars_of(drawing: Drawing) -> list[Box]:
    """Returns the horizontal lines, except table rules, which run between vertical lines or continue one another."""
    lines = drawing.dashes + drawing.rules
    bars = [box for box in lines if box.bottom - box.top < _THICKEST and _SHORTEST < box.x1 - box.x0 < _LONGEST]
    if not bars or len(bars) > _MOST_BARS:
        return []
    bars = list(dict.fromkeys([bar for bar in bars if bar.width > bar.height]))
    starts, ends = {(round(b.x0), round(b.top)) for b in bars}, {(round(b.x1), round(b.top)) for b in bars}
    bars = [b for b in bars if (round(b.x1), round(b.top)) not in starts and (round(b.x0), round(b.top)) not in ends]
    verticals = SpatialIndex([box for box in drawing.rules if box.height > box.width] if bars else [])
    return [
        bar for bar in bars if not (_meets_vertical(bar, bar.x0, verticals) and _meets_vertical(bar, bar.x1, verticals))
    ]


def _meets_vertical(bar: Box, x: float, verticals: SpatialIndex[Box]) -> bool:
    return bool(verticals.meeting(Box(x - _TOUCHING, bar.top - _TOUCHING, x + _TOUCHING, bar.bottom + _TOUCHING)))


def likely_bars(bars: list[Box], spans: list[Span]) -> list[Box]:
    """Returns the bars that seem to belong to a root or a fraction, which may use no maths font at all."""
    by_height = sorted(spans, key=_baseline) if bars else []
    found = []
    for bar in bars:
        first, last = (bisect.bisect(by_height, bar.top + reach, key=_baseline) for reach in (-_REACH, _REACH))
        near = by_height[first:last]
        if _is_fraction_bar(bar, near) or any(s.text[-1] == "√" and abs(s.x1 - bar.x0) < s.size / 3 for s in near):
            found.append(bar)
    return found


def _is_fraction_bar(bar: Box, near: list[Span]) -> bool:
    """Returns whether the bar has text just above and below it, and an equals sign or larger text beside it."""
    covered = [span for span in near if bar.x0 - 1 < span.x0 and span.x1 < bar.x1 + 1]
    if len(covered) < 2 or not covered[0].y < bar.top < covered[-1].y - covered[-1].size / 2:
        return False
    line = [span for span in near if abs((span.y - bar.top) / span.size - AXIS) < _OFF_AXIS]
    line = [span for span in line if -1 < max(span.x0 - bar.x1, bar.x0 - span.x1) < span.size]
    return any("=" in span.text or covered[0].size < SCRIPT_SIZE * span.size for span in line)
