"""Finds the reading order by splitting the page at its gutters, the vertical gaps between columns."""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from pdffleet.convert.layout.lines import Segment
from pdffleet.convert.layout.order.columns_or_rows import A_TABLE, as_columns
from pdffleet.convert.marks import Box

# In ems of clear space.
_UNDER_A_TITLE, _BETWEEN_PARTS = 0.9, 3

_TWO_MARGINS, _NARROWEST_PAGE = 6, 22
_NEXT_LINE = 1.6  # ems between baselines
_FEWEST_LINES_A_PAGE = 12
_GUTTERS_TRIED = 6
_MANY_GUTTERS = 5  # with fewer gutters, splitting at the first is fast enough
_DEEPEST = 12

Flow = list[Segment]  # a column, read from top to bottom


class Band(Struct, gc=False):
    """Segments that no horizontal cut can separate."""

    segments: list[Segment]
    top: float
    bottom: float
    size: float


class _Split(NamedTuple):
    score: int
    start: int
    end: int
    x: float
    imbalance: int  # how many more segments the left side has than the right


class _Scorer:
    """Scores splits and caches the scores, since the text above and below a split is tried again at the same places."""

    def __init__(self, panels: list[Box]) -> None:
        self.panels = panels
        self._by_place: dict[tuple[Segment, int, bool, float], _Split] = {}  # indexes are relative to the first band
        self._by_sides: dict[tuple[Segment, int, int], int] = {}  # several x positions may lie in one gutter

    def split_at(self, bands: list[Band], start: int, end: int, x: float) -> _Split:
        key = bands[start].segments[0], end - start, end == len(bands), x
        if key not in self._by_place:
            self._by_place[key] = self._scored(bands[start : end + 1], end - start, x)
        score, first, after_last, _, imbalance = self._by_place[key]
        return _Split(score, start + first, start + after_last, x, imbalance)

    def _scored(self, bands: list[Band], end: int, x: float) -> _Split:
        start, end = (0, end) if _separates_two_pages(bands[:end], x) else _without_strays(bands, 0, end, x)
        left, right = _sides(bands[start:end], x)
        key = bands[start].segments[0], end - start, len(left)
        if key not in self._by_sides:
            self._by_sides[key] = as_columns(left, right, self.panels) if left and right else 0
        return _Split(self._by_sides[key], start, end, x, len(left) - len(right))


def flows(segments: list[Segment], right_to_left: bool, panels: list[Box], depth: int = 0) -> list[Flow]:
    """Returns the segments split into columns, in reading order."""
    return _flows(bands_of(segments), right_to_left, _Scorer(panels), depth)


def _flows(bands: list[Band], right_to_left: bool, scorer: _Scorer, depth: int) -> list[Flow]:
    split = _best_split(bands, scorer) if depth < _DEEPEST and bands else None
    if split is None:
        return [sorted(_segments(bands), key=attrgetter("y"))] if bands else []
    sides = _sides(bands[split.start : split.end], split.x)[:: -1 if right_to_left else 1]
    columns = [flow for side in sides for flow in flows(side, right_to_left, scorer.panels, depth + 1)]
    above = _flows(bands[: split.start], right_to_left, scorer, depth + 1)
    below = _flows(bands[split.end :], right_to_left, scorer, depth + 1)
    if below and len(columns) > 1 and _goes_on_beside_a_figure(columns[0], below[0], columns[1]):
        columns.insert(1, below.pop(0))
    return above + columns + below


def _goes_on_beside_a_figure(column: Flow, under: Flow, next_column: Flow) -> bool:
    """Returns whether the lines below a column continue it, narrowed by a figure that reaches across the gutter."""
    last, first = column[-1], under[0]
    if not (last.spans and first.spans and next_column[0].spans) or first.x1 > last.x1:
        return False
    is_next_line = 0 < first.y - last.y < _NEXT_LINE * last.size and abs(first.x0 - last.x0) < 2 * last.size
    return is_next_line and last.spans[0].start < first.spans[0].start < next_column[0].spans[0].start


def bands_of(segments: list[Segment]) -> list[Band]:
    bands: list[Band] = []
    members: list[Segment] = []
    bottom = 0.0
    for segment in sorted(segments, key=attrgetter("top")):
        if members and segment.top >= bottom:
            bands.append(Band(members, members[0].top, bottom, members[0].size))
            members = []
        if not members or segment.bottom > bottom:
            bottom = segment.bottom
        members.append(segment)
    return [*bands, Band(members, members[0].top, bottom, members[0].size)] if members else bands


def _segments(bands: list[Band]) -> list[Segment]:
    return [segment for band in bands for segment in band.segments]


def _sides(bands: list[Band], x: float) -> list[list[Segment]]:
    segments = _segments(bands)
    return [[segment for segment in segments if segment.x1 <= x], [segment for segment in segments if segment.x1 > x]]


def _best_split(bands: list[Band], scorer: _Scorer) -> _Split | None:
    """Returns the split with the most text on both sides of its gutter, or None."""
    splits = [scorer.split_at(bands, *place) for place in _places(bands, scorer.panels)]
    for table in [split for split in splits if split.score == A_TABLE]:  # its last rows alone look like prose
        splits = [split for split in splits if split.start < table.start or split.end > table.end]
    if not (best := max([split for split in splits if split.score > 0], key=attrgetter("score"), default=None)):
        return None
    # Many columns are split in the middle, since removing them one at a time would score the rest again each time.
    alike = [split for split in splits if (split.score, split.start, split.end) == (best.score, best.start, best.end)]
    are_many = len({split.imbalance for split in alike}) >= _MANY_GUTTERS
    return min(alike, key=lambda split: abs(split.imbalance)) if are_many else best


def _places(bands: list[Band], panels: list[Box]) -> Iterator[tuple[int, int, float]]:
    """Yields (start, end, x) for each range of bands that has text on both sides of x and none across it."""
    extents = [(segment.x0, segment.x1, at) for at, band in enumerate(bands) for segment in band.segments]
    for x in dict.fromkeys(_possible_gutters(bands)):
        on_the_left = [at for _, x1, at in extents if x1 <= x]
        on_the_right = [at for x0, _, at in extents if x0 >= x]
        crossed = [-1, *[at for x0, x1, at in extents if x0 < x < x1], len(bands)]
        for after in dict.fromkeys([bisect.bisect_left(crossed, at) for at in on_the_right]):
            start, end = crossed[after - 1] + 1, crossed[after]
            if bisect.bisect_left(on_the_left, start) < bisect.bisect_left(on_the_left, end):
                yield start, end, x
    for panel in panels:
        start, end = (bisect.bisect(bands, y, key=attrgetter("top")) for y in (panel.top, panel.bottom))
        if end - start > 1 and not any(_crosses(band, panel.x1) for band in bands[start:end]):
            yield start, end, panel.x1


def _crosses(band: Band, x: float) -> bool:
    return any(segment.x0 < x < segment.x1 for segment in band.segments)


def _possible_gutters(bands: list[Band]) -> list[float]:
    """Returns the x positions to try as gutters, chiefly those just outside an edge that many segments share.

    Columns whose lines interleave have no band in common, so the segments of all bands are counted together.
    """
    segments = _segments(bands)
    first_end, last_start = min([segment.x1 for segment in segments]), max([segment.x0 for segment in segments])
    starts = Counter([int(segment.x0 // 2) * 2 - 2 for segment in segments if segment.x0 > first_end])
    ends = Counter([int(segment.x1 // 2) * 2 + 4 for segment in segments if segment.x1 < last_start])
    common = starts.most_common(_GUTTERS_TRIED) + ends.most_common(2)
    return [x for x, count in common if count > 1] + _beside_blocks(segments) + _clear_strips(segments)


def _beside_blocks(segments: list[Segment]) -> list[float]:
    """Returns the x positions beside tables and pictures, and halfway between two, as their titles may be wider."""
    blocks = sorted([segment for segment in segments if segment.block], key=attrgetter("x0"))[:_GUTTERS_TRIED]
    between = [(one.x1 + other.x0) / 2 for one, other in itertools.pairwise(blocks) if one.x1 < other.x0]
    return between + [x for block in blocks for x in (block.x0 - 1, block.x1 + 1)]


def _clear_strips(segments: list[Segment]) -> list[float]:
    """Returns the centres of the two widest gaps that run the full height, as between centred or ragged columns."""
    strips, reach = [], math.inf
    for segment in sorted(segments, key=attrgetter("x0")):
        if segment.x0 > reach:
            strips.append((segment.x0 - reach, (segment.x0 + reach) / 2))
        reach = segment.x1 if reach == math.inf or segment.x1 > reach else reach
    return [x for _, x in sorted(strips)[-2:]]


def _separates_two_pages(bands: list[Band], x: float) -> bool:
    """Returns whether the gutter is as wide as two margins, between full pages that are printed side by side."""
    if len(bands) < _FEWEST_LINES_A_PAGE or not all(sides := _sides(bands, x)):
        return False
    left, right = map(Box.around, sides)
    is_alike = abs(left.width - right.width) < left.width / 10 and left.width > _NARROWEST_PAGE * bands[-1].size
    return is_alike and right.x0 - left.x1 > _TWO_MARGINS * bands[len(bands) // 2].size


def _without_strays(bands: list[Band], start: int, end: int, x: float) -> tuple[int, int]:
    """Returns the range of bands without short lines above or below the columns, which belong to neither column."""

    def gap(index: int) -> float:
        return (bands[index].top - bands[index - 1].bottom) / bands[index].size

    def one_sided(part: list[Band]) -> bool:
        return not all(_sides(part, x))

    for index in range(min(start + 3, end - 1), start, -1):
        is_apart = gap(index) > _BETWEEN_PARTS or (gap(index) > _UNDER_A_TITLE and one_sided(bands[start:index]))
        if is_apart and (one_sided(bands[start:index]) or not any(segment.block for segment in bands[index].segments)):
            start = index
            break
    for index in range(max(start + 1, end - 2), end):
        belongs_below = end < len(bands) and gap(index) > max(0.8, gap(end) + 0.1)
        if belongs_below or gap(index) > _BETWEEN_PARTS:
            return start, index
    return start, end
