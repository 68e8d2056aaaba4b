"""Finds runs of lines that may belong to a table, before any column is known."""

import bisect
import itertools
import re
from operator import itemgetter

from pdffleet.convert.layout.blocks import captions, list_labels
from pdffleet.convert.layout.blocks.breaks import SENTENCE_ENDS
from pdffleet.convert.layout.lines import Segment, opening_of

# In ems.
_WIDEST_STEP = 3.2  # from one line of a table to the next
_WIDEST_SPACE = 2.0  # in justified text, or after a typewritten sentence
_WIDEST_WRAP_STEP = 1.45
LEAST_PADDING = 0.12  # by which the step to the next row exceeds that between the lines of a cell
_LARGER = 1.15  # ratio to the table's font size: larger text is a heading

_MOST_LINES_BETWEEN = 4  # lines of labels and subheadings between two lines with several cells
_MOST_HEADING_LINES = 3
_PROSE_WIDTH = 0.6  # share of the table's width
_FIGURES_IN_A_ROW = re.compile(r"(?:^| )(?:[-−]?[\d.,]*\d%? ){2}[-−]?[\d.,]*\d%?$")

Row = list[Segment]  # from left to right
Gap = tuple[float, float]

_start, _end = itemgetter(0), itemgetter(1)


def gaps_in(row: Row) -> list[Gap]:
    """Returns the gaps in a row that may separate cells, from left to right."""
    if len(row) == 1:
        text = row[0].text
        if text[-1:].isdigit() and _FIGURES_IN_A_ROW.search(" ".join(text.rsplit(" ", 3)[-3:])):
            return [(left.x1, right.x0) for left, right in itertools.pairwise(row[0].words()[-3:])]
        return []
    pairs = [(left, right) for left, right in itertools.pairwise(row) if right.x0 > left.x1]
    if len(row) == 2 and list_labels.is_label(row[0].text):
        return []
    if all(_may_be_a_space(left, right) for left, right in pairs):
        return []
    return [(left.x1, right.x0) for left, right in pairs]


def end_of_run(rows: list[Row], start: int) -> int:
    """Returns the index after the last row of the run that starts at `rows[start]`, which must have gaps."""
    gaps, end = gaps_in(rows[start]), start + 1
    most_gaps, left, right = gaps, rows[start][0].x0, rows[start][-1].x1
    for index in range(start + 1, len(rows)):
        row, above = rows[index], rows[index - 1]
        if (
            is_outside_table(row)
            or not 0 < _step(above, row) < _WIDEST_STEP
            or row[0].size > _LARGER * rows[start][0].size
        ):
            break
        if own := gaps_in(row):
            # After a subheading the columns must be the same, or it is another table.
            fits = _shared(own, most_gaps) and not _crosses(row, most_gaps)
            if not fits and _shared(own, gaps) < (1 if index == end else min(len(own), len(gaps))):
                break
            most_gaps = max(own, most_gaps, key=len)
            gaps, end, left, right = own, index + 1, min(left, row[0].x0), max(right, row[-1].x1)
        elif _crosses(row, most_gaps):
            is_long = row[-1].x1 - row[0].x0 > _PROSE_WIDTH * (right - left)
            if (is_long and row[0].x0 < most_gaps[0][0]) or index - end >= _MOST_HEADING_LINES:
                break
        elif row[0].x0 < most_gaps[0][0] and index - end >= _MOST_LINES_BETWEEN:
            break
    row_step = max([_step(*pair) for pair in itertools.pairwise(rows[max(start + 1, end - 4) : end])], default=0)
    while end < len(rows) and _wraps(rows[end], rows[end - 1], most_gaps, row_step):
        end += 1
    return end


def start_of_run(rows: list[Row], start: int, earliest: int) -> int:
    """Returns the index of the run's first row, moved up over lone headings above the columns of numbers."""
    labels_end = gaps_in(rows[start])[0][0]
    left, right = rows[start][0].x0, rows[start][-1].x1
    for _ in range(_MOST_HEADING_LINES):
        if start == earliest or is_outside_table(above := rows[start - 1]):
            break
        is_close = _step(above, rows[start]) < _WIDEST_SPACE and above[0].size < _LARGER * rows[start][0].size
        is_title = abs(above[0].x0 + above[-1].x1 - left - right) < 2 * above[0].size
        if not is_close or is_title or above[0].x0 < labels_end or above[-1].x1 > right + above[0].size:
            break
        start -= 1
    return start


def share_gaps(row: Row, other: Row) -> bool:
    gaps = gaps_in(row)
    return _shared(gaps, gaps_in(other)) >= max(1, len(gaps) / 2)


def _shared(gaps: list[Gap], others: list[Gap]) -> int:
    count = 0
    for start, end in gaps:
        at = bisect.bisect(others, start, key=_end)
        count += at < len(others) and others[at][0] < end
    return count


def _may_be_a_space(left: Segment, right: Segment) -> bool:
    before, after = left.text, right.text
    if right.x0 - left.x1 > _WIDEST_SPACE * left.size or before[-1].isdigit():
        return False
    return after[0].islower() or (before.endswith(SENTENCE_ENDS) and left.word_count > 2)


def is_outside_table(row: Row) -> bool:
    """Returns whether the row holds a block, a caption or a note, and so cannot be part of a table."""
    if any(segment.block for segment in row):
        return True
    opening = opening_of(row)
    return bool(captions.opens_caption(opening) or captions.opens_note(opening))


def _step(above: Row, row: Row) -> float:
    return (row[0].y - above[0].y) / row[0].size


def _crosses(row: Row, gaps: list[Gap]) -> bool:
    for segment in row:
        at = bisect.bisect(gaps, segment.x0, key=_start)
        if at < len(gaps) and gaps[at][1] < segment.x1:
            return True
    return False


def _wraps(row: Row, above: Row, gaps: list[Gap], row_step: float) -> bool:
    """Returns whether the line is the wrapped remainder of a cell in the table's last row."""
    if is_outside_table(row) or gaps_in(row) or _crosses(row, gaps) or _step(above, row) > _WIDEST_WRAP_STEP:
        return False
    is_same_size = abs(row[0].size - above[0].size) < 0.5
    is_tight = _step(above, row) < row_step - LEAST_PADDING
    return is_same_size and (is_tight or row[0].x0 > gaps[0][0] or opening_of(row)[0].islower())
