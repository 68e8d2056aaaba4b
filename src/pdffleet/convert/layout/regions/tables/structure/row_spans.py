"""Finds the cells that span rows, by how their text is centred beside those rows."""

import bisect
import itertools

from pdffleet.convert.layout.regions.tables.cells import Slot

# In ems.
_OFF_CENTRE = 0.7  # by which the rows above a label and those below it may differ in height
_OFF_BASELINE = 0.2
_WIDEST_LINE_STEP = 2.5

_MOST_LINES = 3  # lines in one label


def span_rows(rows: list[list[Slot]], column: int, horizontals: list[float]) -> None:
    """Extends the cells of one column over the rows that they span, but not across the rules at `horizontals`."""

    def band_of(row: list[Slot]) -> int | None:
        if not row or any(slot.columns > 1 and 0 <= column - slot.column < slot.columns for slot in row):
            return None
        return bisect.bisect(horizontals, row[-1].words[0].y - row[-1].words[0].size / 3)

    for band, group in itertools.groupby(rows, band_of):
        if band is not None and len(between := list(group)) > 1:
            _span_band(between, column, is_ruled=0 < band < len(horizontals))
    for row in rows:
        row[:] = [slot for slot in row if slot.words]


def _span_band(rows: list[list[Slot]], column: int, is_ruled: bool) -> None:
    own = [slot for row in rows for slot in row if slot.column == column]
    beside = [others for row in rows if (others := [slot for slot in row if slot.column != column and slot.rows == 1])]
    if not 0 < len(own) < len(beside):
        return
    size, middles = own[0].words[0].size, [_middle(row) for row in beside]
    baselines = {word.y for row in beside for slot in row for word in (slot.words[0], slot.words[-1])}
    is_between_rows = all(abs(own[0].words[0].y - y) > _OFF_BASELINE * size for y in baselines)
    is_label = sum(slot.column < column for row in beside for slot in row) <= len(own)
    if not (is_label or is_between_rows):
        return
    labels = [[slot] for slot in own]
    if is_ruled and _are_one_label(own) and own[0].words[0].y > middles[0] + _OFF_BASELINE * size:
        labels = [own]
    if len(labels) == 1 and not (is_ruled or is_between_rows):
        return
    if len(labels) > 1 and not is_between_rows and all(slot.words[0].y in baselines for slot in own):
        if own[0].row == beside[0][0].row:  # each label may equally be at the top of its rows
            return
    ends = centred_shares([_middle(label) for label in labels], middles, _OFF_CENTRE * size)
    if not ends and len(labels) == 1 and not column and middles[0] + size / 2 < _middle(own) < middles[-1] - size / 2:
        ends = [len(beside)]  # LaTeX centres the label on as many lines as its author specified
    for (first, *rest), start, end in zip(labels, [0, *ends], ends, strict=False):
        first.row, first.rows = beside[start][0].row, beside[end - 1][0].row + 1 - beside[start][0].row
        for slot in rest:
            first.words += slot.words
            slot.words = []


def _are_one_label(slots: list[Slot]) -> bool:
    pairs = [(above.words[-1], below.words[0]) for above, below in itertools.pairwise(slots)]
    return len(slots) <= _MOST_LINES and all(b.y - a.y < _WIDEST_LINE_STEP * a.size for a, b in pairs)


def centred_shares(centres: list[float], heights: list[float], slack: float) -> list[int]:
    """Splits `heights` into consecutive groups, each centred on one of `centres`. Returns the groups' ends, or []."""
    ends = [0]
    for centre in centres:
        mirrored = 2 * centre - heights[min(ends[-1], len(heights) - 1)]
        last = bisect.bisect(heights, mirrored - slack, lo=ends[-1])
        if last >= len(heights) or heights[last] > mirrored + slack:
            return []
        ends.append(last + 1)
    return ends[1:] if ends[-1] == len(heights) else []


def _middle(slots: list[Slot]) -> float:
    """Returns the y position midway between the slots' first and last baselines."""
    return (min([slot.words[0].y for slot in slots]) + max([slot.words[-1].y for slot in slots])) / 2
