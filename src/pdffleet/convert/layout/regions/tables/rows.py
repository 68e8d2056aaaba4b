"""Which lines of a table's body begin a row, and which go on with the cells above them."""

import itertools
import math
import re
from statistics import median

from pdffleet.convert.layout.regions.tables.columns import Column
from pdffleet.convert.layout.regions.tables.phrases import Phrase, PhraseLine

# Ems, from one baseline to the next.
_INTERLEAVED = 0.85  # closer than lines can stand: cells of different heights are centred on their row
_LOOSEST_WRAP = 1.75
_TIGHTER = 0.88  # of the step from row to row

_FEWEST_BANDS = 3  # where a body has this many bands between rules, each is expected to be one row
_FLUSH = 1  # points
_MOSTLY = 0.7
_LEADS_ON = re.compile(r"(?:[-,/&–]|\b(?:and|or|of|in|for|to|the|by|with|on|per|from|at))$")

Row = list[PhraseLine]


def rows_in(bands: list[list[PhraseLine]], columns: list[Column], has_walls: bool) -> list[Row]:
    """`bands` are the lines between one rule and the next."""
    judge = _Judge(bands, columns)
    are_rows = has_walls or len(bands) >= _FEWEST_BANDS
    rows: list[Row] = []
    for band in bands:
        if are_rows and not _holds_several_rows(band, len(columns), has_walls and len(bands) >= _FEWEST_BANDS):
            rows.append(band)
            continue
        rows.append([band[0]])
        for line, following in itertools.zip_longest(band[1:], band[2:]):
            if judge.starts_row(line, rows[-1], following):
                rows.append([])
            rows[-1].append(line)
    return rows


def _holds_several_rows(band: list[PhraseLine], width: int, is_grid: bool) -> bool:
    if len(band) < 2:
        return False
    with_figures = [line for line in band if any(p.first and p.is_figure and p.text[0] != "(" for p in line)]
    if sum(not line[0].first for line in with_figures) >= 2 or len(with_figures) > 3:
        return True
    if sum(len(line) > 2 and all(phrase.is_figure for phrase in line[1:]) for line in with_figures) >= 2:
        return True
    is_whole = [len(line) == width and not any(map(_is_mid_sentence, line)) for line in band]
    return not is_grid and len(band) > 2 and all(is_whole)


class _Judge:
    def __init__(self, bands: list[list[PhraseLine]], columns: list[Column]) -> None:
        self._columns = columns
        lines = [line for band in bands for line in band]
        labels = [line[0] for line in lines if not line[0].first and len(line) > 1]
        self._labels_have_capitals = sum(label.text[0].islower() for label in labels) < len(labels) * _MOSTLY
        pairs = [pair for band in bands for pair in itertools.pairwise(band) if _step(*pair) > _INTERLEAVED]
        steps = [_step(above, line) for above, line in pairs if _repeats_figure(line, [above]) or self._is_whole(line)]
        self._row_step = median(steps) if steps else -math.inf

    def starts_row(self, line: PhraseLine, row: Row, following: PhraseLine | None) -> bool:
        step = _step(row[-1], line)
        if _repeats_figure(line, row):
            return True
        if step < _INTERLEAVED:
            return False
        if step > _LOOSEST_WRAP:
            return True
        label_above = next((above[0] for above in reversed(row) if not above[0].first), None)
        is_tight = step < _TIGHTER * self._row_step
        if following and _step(line, following) < _INTERLEAVED and _repeats_figure(following, row):
            # It is the top of a tall cell, whose row's figures come next.
            return not (_is_mid_sentence(line[0]) and is_tight)
        if line[0].first:
            return not is_tight and self._starts_row_without_label(line, row)
        if not label_above or label_above.is_bold != line[0].is_bold:
            return True
        if is_tight and not self._is_whole(line):
            return False
        return not self._label_wraps(label_above, line, row, following)

    def _is_whole(self, line: PhraseLine) -> bool:
        is_filled = not line[0].first and len(line) > len(self._columns) / 2
        return is_filled and len(line) > 1 and not any(map(_is_mid_sentence, line))

    def _starts_row_without_label(self, line: PhraseLine, row: Row) -> bool:
        """A label may stand for several rows."""
        taken = {phrase.first for above in row for phrase in above}
        if line[0].first < line[0].last and len(line) == 1 and line[0].first != row[-1][-1].first:
            return True  # a heading over the rows below
        if any(map(_is_mid_sentence, line)) or all(phrase.first not in taken for phrase in line):
            return False
        return len(line) >= max(2, len(self._columns) - 1) or (len(line) > 1 and line[-1].is_figure)

    def _label_wraps(self, above: Phrase, line: PhraseLine, row: Row, following: PhraseLine | None) -> bool:
        label = line[0]
        if above.text.endswith(":"):
            return False
        if _LEADS_ON.search(above.text) and not above.is_figure:
            return True
        taken = {phrase.first for each in row for phrase in each}
        starts_afresh = len(line) > 1 and all(each.first in taken and each.text[0].isupper() for each in line[1:])
        if _is_mid_sentence(label) and (len(line) == 1 or (self._labels_have_capitals and not starts_afresh)):
            return True
        if len(line) > 1 and any(len(each) > 1 for each in row):
            return sum(map(_is_mid_sentence, line[1:])) > len(line) / 2 and not label.is_figure
        is_full = above.x1 + label.words[0].x1 - label.x0 > self._columns[0].x1 and len(above.words) > 1
        below = following[0] if following and not following[0].first else None
        if len(line) > 1:
            is_first_of_a_group = below and label.x0 > above.x0 and abs(below.x0 - label.x0) < _FLUSH
            return is_full and above.last == 0 and not is_first_of_a_group
        opens_the_next = below and (below.x0 > label.x0 + _FLUSH or _is_mid_sentence(below))
        return is_full and not opens_the_next


def _step(above: PhraseLine, line: PhraseLine) -> float:
    return (line[0].y - above[0].y) / max(above[0].size, line[0].size)


def _repeats_figure(line: PhraseLine, row: Row) -> bool:
    """A figure never wraps, so one under another is in the next row."""
    figures = {phrase.first for phrase in line if phrase.is_figure}
    return bool(figures) and any(p.is_figure and p.first in figures for above in row for p in above)


def _is_mid_sentence(phrase: Phrase) -> bool:
    return not phrase.is_figure and (phrase.text[0].islower() or phrase.text[0] == "(")
