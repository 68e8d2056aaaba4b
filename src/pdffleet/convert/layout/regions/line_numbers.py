"""Finds a column of line numbers, as in a bill, a transcript or a manuscript."""

import itertools
from operator import attrgetter

from pdffleet.convert.layout.lines import Segment, rows_down_the_page, usual_size
from pdffleet.convert.marks import Box

_FEWEST_LINE_NUMBERS = {1: 5, 5: 3, 10: 3}  # by the increment from one number to the next
_RUNNING_ON = 0.25  # share of numbered lines that start mid-sentence or are empty; list items never do
_FEWEST_ON_A_RULER = 25
_SMALLER = 0.85  # ratio to the text's font size
_MOST_DIGITS = 5
_NARROWEST_TEXT = 15  # ems


def line_numbers(segments: list[Segment]) -> list[Segment]:
    numbers = [segment for segment in segments if segment.text.isdecimal()]
    if len(numbers) < min(_FEWEST_LINE_NUMBERS.values()):
        return []
    leftmost, rightmost = min(numbers, key=attrgetter("x0")), max(numbers, key=attrgetter("x1"))
    found: list[Segment] = []
    for outer in (leftmost, rightmost):
        column = [each for each in numbers if abs(each.x0 - outer.x0) < outer.size and len(each.text) <= _MOST_DIGITS]
        column = _longest_count(sorted(column, key=attrgetter("y")))
        if column and column[0] not in found and (_is_ruler(column, segments) or _counts_lines(column, segments)):
            found += column
    return found


def _is_ruler(column: list[Segment], segments: list[Segment]) -> bool:
    """Returns whether the numbers are small and evenly spaced regardless of the text, as in a manuscript for review."""
    steps = [below.y - above.y for above, below in itertools.pairwise(column)]
    is_even = len(column) >= _FEWEST_ON_A_RULER and max(steps) - min(steps) < 1
    return is_even and column[0].size < _SMALLER * usual_size(
        [segment for segment in segments if not segment.text.isdecimal()]
    )


def _longest_count(column: list[Segment]) -> list[Segment]:
    def step(pair: tuple[Segment, Segment]) -> int:
        return int(pair[1].text) - int(pair[0].text)

    counts = [(by, list(pairs)) for by, pairs in itertools.groupby(itertools.pairwise(column), step)]
    long_enough = [pairs for by, pairs in counts if len(pairs) + 1 >= _FEWEST_LINE_NUMBERS.get(by, len(column) + 1)]
    pairs = max(long_enough, key=len, default=[])
    return [pair[0] for pair in pairs] + [pair[1] for pair in pairs[-1:]]


def _counts_lines(column: list[Segment], segments: list[Segment]) -> bool:
    box, own = Box.around(column), set(column)
    beside = [
        segment for segment in segments if box.top < segment.y - segment.size / 3 < box.bottom and segment not in own
    ]
    if not beside or not (
        all(segment.x0 > box.x1 for segment in beside) or all(segment.x1 < box.x0 for segment in beside)
    ):
        return False
    rows = rows_down_the_page(beside)
    lines = int(column[-1].text) - int(column[0].text) + 1
    if not lines / 4 < len(rows) <= lines + 1 or sum(len(row) > 1 for row in rows) > len(rows) / 2:
        return False
    running_on = sum(row[0].text[:1].islower() for row in rows)
    is_wide = max([segment.x1 - segment.x0 for segment in beside]) > _NARROWEST_TEXT * column[0].size
    return is_wide and running_on + lines - len(rows) >= _RUNNING_ON * lines
