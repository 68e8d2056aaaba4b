"""Finds tables that lie between a stack of horizontal rules of equal width, or that are shaded in stripes."""

import bisect
import itertools
from collections.abc import Iterator
from enum import Enum

from pdffleet.convert.layout.blocks import captions, contents
from pdffleet.convert.layout.lines import Segment, opening_of, rows_down_the_page
from pdffleet.convert.layout.regions.tables import runs
from pdffleet.convert.layout.regions.tables.aligned import is_table
from pdffleet.convert.layout.regions.tables.cells import Plan, Slot
from pdffleet.convert.layout.regions.tables.rules import Rule, Ruling
from pdffleet.convert.layout.regions.tables.runs import Row
from pdffleet.convert.layout.regions.tables.structure.recognition import structure_of
from pdffleet.convert.marks import Box

# In points.
_NARROWEST = 60
_SAME_END = 6  # a rule and a stripe under it seldom end at quite one place
_TALLEST_EMPTY_BAND = 30  # as in a form that is to be filled in
_CAPTION_REACH = 45
# In ems.
_OVERHANG = 1.0
_MOST_PADDING = 0.9
_WIDEST_BLANK = 4  # between a rule and the text below it
_PROSE_LINE = 11
_NEXT_LINE = 2.2

_OTHER_SIZE = 1.25  # a ratio
_LONG_LINE = 0.6  # share of the rules' length
_FEWEST_LINES_OF_PROSE = 5


class _Band(Enum):
    CELLS = "some line has several cells"
    LABELS = "short lines, or none"
    OUTSIDE = "no part of a table"


def stacks(horizontals: list[Rule]) -> list[list[Rule]]:
    """Returns the stacks: groups of rules with the same ends, each from top to bottom.

    The widest come first, since the short rules under a header's column groups form stacks too.
    """
    found: list[list[Rule]] = []
    by_start: dict[int, list[list[Rule]]] = {}
    for rule in horizontals:
        if rule.length < _NARROWEST:
            continue
        key = int(rule.start // _SAME_END)
        near = (stack for step in (0, -1, 1) for stack in by_start.get(key + step, ()))
        alike = (s for s in near if abs(s[0].start - rule.start) < _SAME_END and abs(s[0].end - rule.end) < _SAME_END)
        if (stack := next(alike, None)) is None:
            found.append(stack := [])
            by_start.setdefault(key, []).append(stack)
        stack.append(rule)
    return sorted([stack for stack in found if len(stack) > 1], key=lambda stack: -stack[0].length)


def plans_in_stack(stack: list[Rule], segments: list[Segment], ruling: Ruling) -> Iterator[tuple[Plan, Box]]:
    left, right = min([rule.start for rule in stack]), max([rule.end for rule in stack])
    rows = rows_down_the_page([segment for segment in segments if segment.x0 < right and segment.x1 > left])
    heights = [row[0].y - row[0].size / 3 for row in rows]
    cuts = [bisect.bisect(heights, rule.at) for rule in stack]
    kinds = [
        _kind(rows[start:end], Box(left, above.at, right, below.at))
        for (start, end), (above, below) in zip(itertools.pairwise(cuts), itertools.pairwise(stack), strict=True)
    ]
    done = 0
    for is_outside_table, group in itertools.groupby(range(len(kinds)), lambda at: kinds[at] is _Band.OUTSIDE):
        if is_outside_table or not (bands := [at for at in group if done <= cuts[at] < cuts[at + 1]]):
            continue
        start, end = cuts[bands[0]], cuts[bands[-1] + 1]
        frame = Box(left, stack[bands[0]].at, right, stack[bands[-1] + 1].at)
        is_named = _is_named(rows[max(0, start - 4) : start] + rows[end : end + 2], frame)
        if not any(kinds[at] is _Band.CELLS for at in bands):
            if is_named and len(bands) > 1:
                yield _one_column([rows[cuts[at] : cuts[at + 1]] for at in bands]), frame
            continue
        start, end = _with_open_ends(rows, start, end, frame, max(done, _under_wider_rule(rows, frame, ruling)))
        box = Box.around([frame, *itertools.chain(rows[start], rows[end - 1])])
        if not contents.lists_pages(rows[start:end]):
            structure = structure_of(rows[start:end], inner := ruling.within(box))
            headings = len(structure.header[-1]) if structure.header else 0
            has_open_header = start < cuts[bands[0]] and headings == len(structure.columns) > 2  # with no rule above it
            has_header = (len(bands) > 1 and headings > 1) or has_open_header
            if is_table(structure, is_named or has_header or inner.has_crossing):
                yield structure.plan, box
                done = end


def _kind(rows: list[Row], band: Box) -> _Band:
    if not rows:
        return _Band.LABELS if band.height < _TALLEST_EMPTY_BAND else _Band.OUTSIDE
    for row in rows:
        slack = _OVERHANG * row[0].size
        if row[0].x0 < band.x0 - slack or row[-1].x1 > band.x1 + slack or runs.is_outside_table(row):
            return _Band.OUTSIDE
    has_cells = [bool(runs.gaps_in(row)) for row in rows]
    labels_end = min([row[1].x0 - 1 for row in rows if len(row) > 2], default=band.x1)
    is_long = [
        not cells and row[0].x0 < labels_end and _is_long(row, band) for row, cells in zip(rows, has_cells, strict=True)
    ]
    for _, group in itertools.groupby(range(len(rows)), has_cells.__getitem__):
        lines = list(group)
        if any(is_long[at] for at in lines) and any(rows[at][-1].text.endswith(".") for at in lines):
            return _Band.OUTSIDE
    if any(map(all, itertools.pairwise(is_long))) or _is_prose_in_columns(rows, labels_end):
        return _Band.OUTSIDE
    if any(has_cells):
        return _Band.CELLS if rows[0][0].top - band.top < _WIDEST_BLANK * rows[0][0].size else _Band.OUTSIDE
    is_padded = min(rows[0][0].top - band.top, band.bottom - rows[-1][0].bottom) > _MOST_PADDING * rows[0][0].size
    return _Band.OUTSIDE if is_padded else _Band.LABELS  # a widely padded line lies between two tables


def _is_long(row: Row, band: Box) -> bool:
    """Returns whether the line starts in the column of labels and runs on across the other columns."""
    if row[0].x0 > band.x0 + band.width / 8:
        return False
    return row[-1].x1 - row[0].x0 > _LONG_LINE * band.width and len(opening_of(row).split()) != 1


def _is_prose_in_columns(rows: list[Row], labels_end: float) -> bool:
    def runs_on(segment: Segment) -> bool:
        return (
            segment.x0 < labels_end
            and segment.x1 - segment.x0 > _PROSE_LINE * segment.size
            and segment.text[0].islower()
        )

    return sum(runs_on(row[0]) for row in rows) >= max(_FEWEST_LINES_OF_PROSE, len(rows) * 0.3)


def _is_named(near: list[Row], frame: Box) -> bool:
    reach = frame.grown(0, _CAPTION_REACH)
    return any(reach.meets(row[0]) and captions.names_table(opening_of(row)) for row in near)


def _under_wider_rule(rows: list[Row], frame: Box, ruling: Ruling) -> int:
    """Returns the index of the first row below the nearest rule that passes above the whole frame."""
    for at in reversed(range(bisect.bisect(ruling.horizontals, (frame.top,)))):
        rule = ruling.horizontals[at]
        if rule.start < frame.x0 + _SAME_END and rule.end > frame.x1 - _SAME_END:
            return bisect.bisect(rows, rule.at, key=lambda row: row[0].y - row[0].size / 3)
    return 0


def _with_open_ends(rows: list[Row], start: int, end: int, frame: Box, earliest: int) -> tuple[int, int]:
    """Returns the range of rows, extended to a header above the first rule and to rows below the last."""

    def fits(row: Row, y: float) -> bool:
        size = row[0].size
        is_within = frame.x0 - _OVERHANG * size < row[0].x0 and row[-1].x1 < frame.x1 + _OVERHANG * size
        is_same_size = 1 / _OTHER_SIZE < size / own_size < _OTHER_SIZE
        return is_within and is_same_size and abs(row[0].y - y) < _NEXT_LINE * size and not runs.is_outside_table(row)

    own_size = rows[start][0].size
    first, model = start, max(rows[start:end], key=lambda row: len(runs.gaps_in(row)))
    while start > earliest and runs.share_gaps(above := rows[start - 1], model):
        if not fits(above, frame.top if start == first else rows[start][0].y):
            break
        start -= 1
    if start < first:
        start = runs.start_of_run(rows, start, earliest)
    last = next(at for at in reversed(range(start, end)) if runs.gaps_in(rows[at]))
    further = runs.end_of_run(rows, last)
    while further > end and not runs.gaps_in(rows[further - 1]) and rows[further - 1][0].x0 < model[0].x1:
        further -= 1
    if all(fits(rows[at], rows[at - 1][0].y) for at in range(end, further)):
        end = max(end, further)
    return start, end


def _one_column(bands: list[list[Row]]) -> Plan:
    rows = bands if len(bands) > 2 else [bands[0], *[[row] for row in bands[1]]]
    cells = ([word for row in band for segment in row for word in segment.words()] for band in rows)
    return Plan([Slot(number, 0, 1, 1, words) for number, words in enumerate(cells)], header_rows=1)
