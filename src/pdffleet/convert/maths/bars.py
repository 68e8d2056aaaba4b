"""Which of a page's lines may belong to its formulas."""

import bisect
from operator import attrgetter

from pdffleet.convert.marks import Box, Drawing, Span
from pdffleet.convert.spatial_index import SpatialIndex

# Points.
_THICKEST, _SHORTEST, _LONGEST = 2.6, 1.5, 480
_REACH = 16  # from a bar to the baselines of a plain fraction
_TOUCHING = 0.6
_MOST_BARS = 2000  # on a page with more, they are a drawing

_baseline = attrgetter("y")


def bars_of(drawing: Drawing) -> list[Box]:
    """Returns the level lines that touch no upright one at an end, and are not continued, as a table's rules are."""
    lines = drawing.dashes + drawing.rules
    bars = [box for box in lines if box.bottom - box.top < _THICKEST and _SHORTEST < box.x1 - box.x0 < _LONGEST]
    if not bars or len(bars) > _MOST_BARS:
        return []
    bars = list(dict.fromkeys([bar for bar in bars if bar.width > bar.height]))
    walls = {round(box.x0 + box.x1) // 4 for box in drawing.rules if box.bottom - box.top > box.x1 - box.x0}
    starts, ends = (
        {(round(edge(bar)), round(bar.top)) for bar in bars} for edge in (attrgetter("x0"), attrgetter("x1"))
    )
    bars = [b for b in bars if (round(b.x1), round(b.top)) not in starts and (round(b.x0), round(b.top)) not in ends]
    if not walls:
        return bars
    index = SpatialIndex([box for box in drawing.rules if box.height > box.width])
    return [
        bar
        for bar in bars
        if not all(index.meeting(Box(x, bar.top, x, bar.bottom).grown(_TOUCHING, _TOUCHING)) for x in (bar.x0, bar.x1))
    ]


def may_part_a_fraction(bars: list[Box], spans: list[Span]) -> list[Box]:
    """Returns the bars that have text just over and under them, and a relation or larger type on their own line.

    That finds the fractions which are set in the fonts of the text alone.
    """
    by_height = sorted(spans, key=_baseline) if bars else []
    found = []
    for bar in bars:
        first, last = (bisect.bisect(by_height, bar.top + reach, key=_baseline) for reach in (-_REACH, _REACH))
        near = by_height[first:last]
        covered = [span for span in near if bar.x0 - 1 < span.x0 and span.x1 < bar.x1 + 1]
        if len(covered) > 1 and covered[0].y < bar.top < covered[-1].y - covered[-1].size / 2:
            line = [span for span in near if 0.1 < (span.y - bar.top) / span.size < 0.45]
            line = [span for span in line if -1 < max(span.x0 - bar.x1, bar.x0 - span.x1) < span.size]
            if any("=" in span.text or span.size > covered[0].size * 1.1 for span in line):
                found.append(bar)
    return found
