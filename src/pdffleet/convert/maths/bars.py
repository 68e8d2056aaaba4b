"""Which of a page's lines may belong to its formulas."""

import bisect
from operator import attrgetter

from pdffleet.convert.marks import Box, Drawing, Span
from pdffleet.convert.maths.atoms import AXIS, SCRIPT_SIZE
from pdffleet.convert.spatial_index import SpatialIndex

# Points.
_THICKEST, _SHORTEST, _LONGEST = 2.6, 1.5, 480
_REACH = 16  # from a bar to the baselines of a plain fraction
_TOUCHING = 0.6
_OFF_AXIS = 0.18  # ems
_MOST_BARS = 2000  # on a page with more, they are a drawing

_baseline = attrgetter("y")


def bars_of(drawing: Drawing) -> list[Box]:
    """Returns the level lines that neither run between upright ones nor are continued, as a table's rules are."""
    lines = drawing.dashes + drawing.rules
    bars = [box for box in lines if box.bottom - box.top < _THICKEST and _SHORTEST < box.x1 - box.x0 < _LONGEST]
    if not bars or len(bars) > _MOST_BARS:
        return []
    bars = list(dict.fromkeys([bar for bar in bars if bar.width > bar.height]))
    starts, ends = {(round(b.x0), round(b.top)) for b in bars}, {(round(b.x1), round(b.top)) for b in bars}
    bars = [b for b in bars if (round(b.x1), round(b.top)) not in starts and (round(b.x0), round(b.top)) not in ends]
    walls = SpatialIndex([box for box in drawing.rules if box.height > box.width] if bars else [])
    return [bar for bar in bars if not (_meets_wall(bar, bar.x0, walls) and _meets_wall(bar, bar.x1, walls))]


def _meets_wall(bar: Box, x: float, walls: SpatialIndex[Box]) -> bool:
    return bool(walls.meeting(Box(x - _TOUCHING, bar.top - _TOUCHING, x + _TOUCHING, bar.bottom + _TOUCHING)))


def likely_bars(bars: list[Box], spans: list[Span]) -> list[Box]:
    """Returns those that seem to be a root's or a fraction's, which may be set in the fonts of the text alone."""
    by_height = sorted(spans, key=_baseline) if bars else []
    found = []
    for bar in bars:
        first, last = (bisect.bisect(by_height, bar.top + reach, key=_baseline) for reach in (-_REACH, _REACH))
        near = by_height[first:last]
        if _parts_a_fraction(bar, near) or any(s.text[-1] == "√" and abs(s.x1 - bar.x0) < s.size / 3 for s in near):
            found.append(bar)
    return found


def _parts_a_fraction(bar: Box, near: list[Span]) -> bool:
    """Tells whether it has text just over and under it, and an equals sign or larger type on its own line."""
    covered = [span for span in near if bar.x0 - 1 < span.x0 and span.x1 < bar.x1 + 1]
    if len(covered) < 2 or not covered[0].y < bar.top < covered[-1].y - covered[-1].size / 2:
        return False
    line = [span for span in near if abs((span.y - bar.top) / span.size - AXIS) < _OFF_AXIS]
    line = [span for span in line if -1 < max(span.x0 - bar.x1, bar.x0 - span.x1) < span.size]
    return any("=" in span.text or covered[0].size < SCRIPT_SIZE * span.size for span in line)
