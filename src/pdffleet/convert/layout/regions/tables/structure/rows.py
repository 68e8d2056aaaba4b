"""Decides which lines of a table's body start a row, and which continue the cells above them."""

import itertools
import math
import re
from operator import attrgetter
from statistics import median

from pdffleet.convert.layout.regions.tables.runs import LEAST_PADDING
from pdffleet.convert.layout.regions.tables.structure.columns import Column
from pdffleet.convert.layout.regions.tables.structure.phrases import INTERLEAVED, Phrase, PhraseLine
from pdffleet.convert.layout.regions.tables.structure.row_spans import centred_shares
from pdffleet.convert.sequences import runs_of

# In ems, from one baseline to the next.
_LOOSEST_WRAP = 1.75
_TIGHTER = 0.88  # ratio to the step between rows

_FEWEST_BANDS = 3  # where a body has this many bands between rules, each is expected to be one row
_FLUSH = 1  # points
_MOSTLY = 0.7
_LEADS_ON = re.compile(r"(?:[-,/&–]|\b(?:and|or|of|in|for|to|the|by|with|on|per|from|at))$")

Row = list[PhraseLine]

_column_of = attrgetter("first")


def rows_in(bands: list[list[PhraseLine]], columns: list[Column], has_verticals: bool) -> list[Row]:
    """Groups the body's lines into rows. Each of `bands` holds the lines between one rule and the next."""
    if all(len(band) == 1 for band in bands):
        return bands
    splitter = _RowSplitter(bands, columns)
    is_grid = has_verticals and len(bands) >= _FEWEST_BANDS
    several = [
        _holds_several_rows(band, len(columns), is_grid) or splitter.has_new_rows(band, has_verticals) for band in bands
    ]
    fewest = max(2, sum(len(band) > 1 for band in bands) / 2 if has_verticals else 0)
    if sum(several) >= fewest or (not has_verticals and len(bands) < _FEWEST_BANDS):  # rules separate groups of rows
        several = [True] * len(bands)
    rows: list[Row] = []
    for band, holds_several in zip(bands, several, strict=True):
        rows += (
            (splitter.rows_by_spacing(band) or splitter.rows_by_centring(band) or splitter.rows_by_text(band))
            if holds_several
            else [band]
        )
    return rows


def _holds_several_rows(band: list[PhraseLine], width: int, is_grid: bool) -> bool:
    if len(band) < 2:
        return False
    with_figures = [line for line in band if any(p.first and p.is_figure and p.text[0] != "(" for p in line)]
    if sum(not line[0].first for line in with_figures) >= 2 or len(with_figures) > 3:
        return True
    places = [{p.first for p in line if p.is_figure and p.text[0] != "("} for line in with_figures]
    if any(len(one & other) > 1 for one, other in itertools.combinations(places, 2)):
        return True
    is_whole = [len(line) == width and not any(map(_is_mid_sentence, line)) for line in band]
    return not is_grid and len(band) > 2 and all(is_whole)


class _RowSplitter:
    def __init__(self, bands: list[list[PhraseLine]], columns: list[Column]) -> None:
        self._columns = columns
        lines = [line for band in bands for line in band]
        labels = [line[0] for line in lines if not line[0].first and len(line) > 1]
        self._labels_have_capitals = sum(label.text[0].islower() for label in labels) < len(labels) * _MOSTLY
        pairs = [pair for band in bands for pair in itertools.pairwise(band) if _step(*pair) > INTERLEAVED]
        steps = [_step(above, line) for above, line in pairs if _repeats_figure(line, [above]) or self._is_whole(line)]
        self._row_step = median(steps) if steps else -math.inf

    def has_new_rows(self, band: list[PhraseLine], has_verticals: bool) -> bool:
        fresh = [line for at, line in enumerate(band) if at and self._is_new_row(line, band[max(0, at - 3) : at])]
        if has_verticals:
            return len(fresh) > max(1, _MOSTLY * (len(band) - 1))
        return len(fresh) > 1 or any(len(line) == len(self._columns) > 2 for line in fresh)

    def rows_by_spacing(self, band: list[PhraseLine]) -> list[Row]:
        """Returns the rows if the padding between them shows them, whatever the cells' alignment, or else []."""
        last: dict[int, Phrase] = {}
        leading = math.inf
        for phrase in itertools.chain(*band):
            if (above := last.get(phrase.first)) and (step := _step([above], [phrase])) > INTERLEAVED:
                leading = min(leading, step)
            last[phrase.first] = phrase
        rows = runs_of(band, lambda row, line: _step(row[-1], line) < leading + LEAST_PADDING)
        return rows if leading < _LOOSEST_WRAP and len(rows) > 1 and all(map(self._may_be_one, rows)) else []

    def rows_by_centring(self, band: list[PhraseLine]) -> list[Row]:
        """Returns the rows if the first or the last column has one line in the middle of each row, or else []."""
        if any(_step(*pair) < INTERLEAVED for pair in itertools.pairwise(band)):
            for column in (0, len(self._columns) - 1):
                centres = [line[0].y for line in band if column in (line[0].first, line[-1].first)]
                ends = centred_shares(centres, [line[0].y for line in band], band[0][0].size / 4)
                rows = [band[start:end] for start, end in itertools.pairwise([0, *ends])]
                if rows and all(map(self._may_be_one, rows)):
                    return rows
        return []

    def _may_be_one(self, row: Row) -> bool:
        if len(row) == 1 == len(row[0]):
            return not _is_mid_sentence(row[0][0])
        labels = [line for line in row if not line[0].first]
        for above, line in itertools.pairwise(labels):
            is_short = len(above[0].words) == 1 and len(above) > 1 and len(line) > 1
            if is_short or above[0].is_bold != line[0].is_bold or (self._is_whole(above) and self._is_whole(line)):
                return False
        later = ((line, row[:at]) for at, line in enumerate(row) if at)
        return not any(
            _repeats_figure(*each) or self._is_new_row(*each) or self._is_across(each[1][-1]) for each in later
        )

    def rows_by_text(self, band: list[PhraseLine]) -> list[Row]:
        amounts_close = _amounts_close_entries(band)
        rows = [[band[0]]]
        for line, following in itertools.zip_longest(band[1:], band[2:]):
            if _has_amount(rows[-1][-1]) if amounts_close else self._starts_row(line, rows[-1], following):
                rows.append([])
            rows[-1].append(line)
        return rows

    def _is_across(self, line: PhraseLine) -> bool:
        first = line[0]
        return first.first <= 1 and first.last == len(self._columns) - 1 > first.first and not _is_mid_sentence(first)

    def _is_new_row(self, line: PhraseLine, row: Row) -> bool:
        """Returns whether the line has a label, and a cell whose first word would have fitted on the line above."""
        if line[0].first or len(line) < 2:
            return False
        above = {column: list(own) for each in row for column, own in itertools.groupby(each, _column_of)}
        if any(phrase.first not in above or _LEADS_ON.search(above[phrase.first][-1].text) for phrase in line):
            return False
        openings = [next(own) for column, own in itertools.groupby(line, _column_of) if column]
        if all(len(label.words) == 1 and label.words[0].style.mono for label in (line[0], above[0][0])):
            return line[0].text[-1] != "," and above[0][0].text[-1] not in ",_/."  # both are whole identifiers
        return any(not _is_mid_sentence(phrase) and self._had_room(above[phrase.first], phrase) for phrase in openings)

    def _had_room(self, above: list[Phrase], phrase: Phrase) -> bool:
        word, column = phrase.words[0], self._columns[phrase.first]
        return above[-1].x1 - above[0].x0 + word.x1 - word.x0 + phrase.size < column.x1 - column.x0

    def _starts_row(self, line: PhraseLine, row: Row, following: PhraseLine | None) -> bool:
        step = _step(row[-1], line)
        if _repeats_figure(line, row) or self._is_across(line) or self._is_across(row[-1]):
            return True
        if step < INTERLEAVED:
            return False
        if step > _LOOSEST_WRAP:
            return True
        label_above = next((above[0] for above in reversed(row) if not above[0].first), None)
        is_tight = step < _TIGHTER * self._row_step
        if following and _step(line, following) < INTERLEAVED and _repeats_figure(following, row):
            # The line is the top of a tall cell, and its row's numbers are on the next line.
            return not (_is_mid_sentence(line[0]) and is_tight)
        if line[0].first:
            return not is_tight and self._starts_row_without_label(line, row)
        if not label_above or label_above.is_bold != line[0].is_bold:
            return True
        if is_tight and not self._is_whole(line):
            return False
        return self._is_new_row(line, row) or not self._label_wraps(label_above, line, row, following)

    def _is_whole(self, line: PhraseLine) -> bool:
        is_filled = not line[0].first and len(line) > len(self._columns) / 2
        return is_filled and len(line) > 1 and not any(map(_is_mid_sentence, line))

    def _starts_row_without_label(self, line: PhraseLine, row: Row) -> bool:
        """Returns whether a line with an empty first column starts a row, as when one label serves several rows."""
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


def _amounts_close_entries(band: list[PhraseLine]) -> bool:
    """Returns whether the band is a statement whose entries have a date on the first line, an amount on the last."""
    dated = [at for at, line in enumerate(band) if not line[0].first and len(line) > 1]
    if not _has_amount(band[-1]) or not all(_has_amount(band[at - 1]) for at in dated if at):
        return False
    return any(not _has_amount(band[at]) and band[at + 1][0].first for at in dated)


def _has_amount(line: PhraseLine) -> bool:
    return line[-1].first > 1 and line[-1].is_figure


def _step(above: PhraseLine, line: PhraseLine) -> float:
    return (line[0].y - above[0].y) / max(above[0].size, line[0].size)


def _repeats_figure(line: PhraseLine, row: Row) -> bool:
    """Returns whether the line has a number below one in the row. Numbers never wrap, so that starts a new row."""
    figures = {phrase.first for phrase in line if phrase.is_figure}
    return bool(figures) and any(p.is_figure and p.first in figures for above in row for p in above)


def _is_mid_sentence(phrase: Phrase) -> bool:
    is_value = phrase.is_figure or (len(phrase.words) == 1 and phrase.words[0].style.formula)
    return not is_value and (phrase.text[0].islower() or phrase.text[0] == "(")
