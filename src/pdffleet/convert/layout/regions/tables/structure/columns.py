"""Finds a table's columns: between its vertical rules, and at the gaps that run down through its lines."""

import bisect
import itertools
import math
from collections import defaultdict
from statistics import median
from typing import NamedTuple

from pdffleet.convert.layout.regions.tables.rules import Rule
from pdffleet.convert.layout.regions.tables.structure.phrases import INTERLEAVED, Phrase, PhraseLine, phrase_of
from pdffleet.convert.sequences import runs_of

_NARROWEST_GUTTER = 1.0  # points
_SPLIT_FOR_EACH_CROSSING = 2  # lines with a gap for each line that crosses it: only a few headings may cross a gutter
_PLAIN_GUTTER = 2.0  # ems: too wide to be a space, even in justified text
_FEWEST_LINES_OF_FIGURES = 3  # needed before a ruled column is split into several
_NARROWEST_PADDING = 0.8  # ems between the texts of two cells
_OFF_CENTRE = 0.6  # ems
_OVERHANG = 0.25  # share of a phrase's width in its main column: a smaller overhang does not span the next column


class Column(NamedTuple):
    """The horizontal extent of the phrases that lie in one column alone."""

    x0: float
    x1: float

    @property
    def middle(self) -> float:
        return (self.x0 + self.x1) / 2


class _Gutter(NamedTuple):
    x: float
    width: float
    crossings: int


class _Step(NamedTuple):
    """A horizontal interval of the table, with the numbers of lines that have a phrase there and that have a gap."""

    left: float
    right: float
    crossings: int
    gaps: int


def find_columns(lines: list[PhraseLine], verticals: list[Rule]) -> list[Column]:
    """Returns the columns. Also sets each phrase's columns, and splits phrases in which two cells ran together."""
    ruled = sorted({vertical.at for vertical in verticals})
    borders = list(ruled)
    for between in _split_at(ruled, lines):
        if any(len(line) > 1 for line in between):
            gutters = _gutters(between)
            borders += [each.x for each in gutters if not ruled or _splits_ruled_column(each, between)]
    borders.sort()
    lines[:] = [_cut_at(borders, line, lines[at + 1 : at + 3]) for at, line in enumerate(lines)]
    columns = _extents(lines, borders)
    starts, ends = [column.x0 for column in columns], [column.x1 for column in columns]
    for line in lines:
        _assign(line, starts, ends)
    return columns


def widen_around(phrase: Phrase, line: PhraseLine, columns: list[Column], first: int) -> None:
    """Widens a phrase to the most columns, from `first` on, that it is centred over and that its line leaves free."""
    first = max([other.last + 1 for other in line if other.last < phrase.first], default=min(first, phrase.first))
    end = min([other.first for other in line if other.first > phrase.last], default=len(columns))
    fits = []
    for start, last in itertools.product(range(first, phrase.first + 1), range(phrase.last, end)):
        offset = abs((columns[start].x0 + columns[last].x1) / 2 - phrase.middle) / phrase.size
        if offset < _OFF_CENTRE:
            fits.append((offset > _OFF_CENTRE / 3, start - last, start, last))
    if fits:
        *_, phrase.first, phrase.last = min(fits)


def _split_at(xs: list[float], lines: list[PhraseLine]) -> list[list[PhraseLine]]:
    parts: list[list[PhraseLine]] = [[] for _ in range(len(xs) + 1)]
    for line in lines:
        for at, phrases in itertools.groupby(line, lambda phrase: bisect.bisect(xs, (phrase.x0 + phrase.x1) / 2)):
            parts[at].append(list(phrases))
    return parts


def _gutters(lines: list[PhraseLine]) -> list[_Gutter]:
    if not (gutters := _valleys(lines)):
        return []
    rows = runs_of(lines, lambda row, line: line[0].y - row[0][0].y < INTERLEAVED * line[0].size)
    placed = [(phrase, number) for number, row in enumerate(rows) for line in row for phrase in line]
    placed.sort(key=lambda pair: pair[0].x0)
    starts = [phrase.x0 for phrase, _ in placed]

    def support(at: int) -> tuple[float, bool, float]:
        """Returns the evidence for a gutter: chiefly the number of lines with a phrase on each side of it."""
        gutter = gutters[at]
        left, right = gutters[at - 1].x if at else -math.inf, gutters[at + 1].x if at + 1 < len(gutters) else math.inf
        first, middle, last = (bisect.bisect(starts, x) for x in (left, gutter.x, right))
        last_before = {number: phrase for phrase, number in placed[first:middle]}
        first_after = {number: phrase for phrase, number in reversed(placed[middle:last])}
        before = {number: phrase for number, phrase in last_before.items() if phrase.x1 < gutter.x}
        after = {number: phrase for number, phrase in first_after.items() if phrase.x1 < right}
        gaps = [(after[at].x0 - before[at].x1) / after[at].size for at in before.keys() & after.keys()]
        parted = 0 if len(gaps) == 1 and gutter.crossings and gaps[0] < _NARROWEST_PADDING else len(gaps)
        has_figures = [any(phrase.is_figure for phrase in side.values()) for side in (before, after)]
        if not gutter.crossings and all(has_figures):  # such as debits and credits, which never share a line
            parted += 1
        heads_figures = has_figures == [False, True]  # a left-aligned heading above right-aligned numbers
        return parted - gutter.crossings / 2, not heads_figures, gutter.width

    supports = [support(at) for at in range(len(gutters))]
    while gutters and (weakest := min(supports))[0] <= 0:
        at = supports.index(weakest)
        del gutters[at], supports[at]
        for neighbour in range(max(0, at - 1), min(at + 1, len(gutters))):
            supports[neighbour] = support(neighbour)
    return gutters


def _valleys(lines: list[PhraseLine]) -> list[_Gutter]:
    """Returns the possible gutters: intervals that fewer phrases cover than their neighbours, with many gaps."""
    covering: defaultdict[float, int] = defaultdict(int)
    reaching: defaultdict[float, int] = defaultdict(int)
    for line in lines:
        reaching[line[0].x0] += 1
        reaching[line[-1].x1] -= 1
        for phrase in line:
            covering[phrase.x0] += 1
            covering[phrase.x1] -= 1
    steps: list[_Step] = []
    crossings = lines_here = 0
    for left, right in itertools.pairwise(sorted(covering)):
        crossings, lines_here = crossings + covering[left], lines_here + reaching[left]
        if right - left < _NARROWEST_GUTTER:
            continue
        if steps and steps[-1].crossings == crossings:
            left = steps.pop().left
        steps.append(_Step(left, right, crossings, lines_here - crossings))
    return [
        _Gutter((step.left + step.right) / 2, step.right - step.left, step.crossings)
        for before, step, after in zip(steps, steps[1:], steps[2:], strict=False)
        if before.crossings > step.crossings < after.crossings
        and step.gaps >= max(1, _SPLIT_FOR_EACH_CROSSING * (step.crossings - 1))
    ]


def _splits_ruled_column(gutter: _Gutter, lines: list[PhraseLine]) -> bool:
    """Returns whether a gutter splits a ruled column. In a ruled table, a gap alone is weak evidence of a column."""
    pairs = [pair for line in lines for pair in itertools.pairwise(line) if pair[0].x1 < gutter.x < pair[1].x0]
    if not gutter.crossings and len(pairs) == len(lines) > 1:
        gap = median([(right.x0 - left.x1) / left.size for left, right in pairs])
        is_flush = all(abs(right.x0 - pairs[0][1].x0) < _NARROWEST_GUTTER for _, right in pairs)
        if gap > (_PLAIN_GUTTER / 2 if is_flush else _PLAIN_GUTTER) and any(len(left.text) > 4 for left, _ in pairs):
            return True
    if pairs and all(right.x0 - left.x1 > _NARROWEST_PADDING * left.size for left, right in pairs):
        if len(pairs) > 1 and len(pairs) >= len(lines) / 2 and gutter.crossings <= 1 and pairs[0][0].y <= lines[1][0].y:
            return True
    figures = sum(right.is_figure and not right.text.startswith("(") for _, right in pairs)
    has_headings = any(not left.is_figure and not right.is_figure for left, right in pairs)
    return figures + has_headings >= max(_FEWEST_LINES_OF_FIGURES, len(lines) / 4)


def _cut_at(borders: list[float], line: PhraseLine, below: list[PhraseLine]) -> PhraseLine:
    """Returns the line with its phrases split at the column borders, if every border falls between two words.

    Neighbouring headings may be only one space apart.
    """
    crossed = [borders[bisect.bisect(borders, p.x0) : bisect.bisect(borders, p.x1)] for p in line]
    if not any(crossed) or len(line) + sum(map(len, crossed)) < max(3, len(borders)):
        return line
    under = next((each for each in below if len(each) > 1), [])
    if len(under) > len(line) and (under[0].x0 > borders[0] or not any(phrase.is_figure for phrase in under)):
        return line  # the cells below are its subheadings
    if len(line) == 1 and not line[0].words[0].style.mono:
        return line
    cut = [part for phrase, xs in zip(line, crossed, strict=True) for part in _parts(phrase, xs)]
    return line if any(_crosses(phrase, borders) for phrase in cut) else cut


def _parts(phrase: Phrase, xs: list[float]) -> list[Phrase]:
    groups = itertools.groupby(phrase.words, lambda word: bisect.bisect(xs, (word.x0 + word.x1) / 2))
    return [phrase_of(list(words), phrase.y, phrase.size) for _, words in groups]


def _crosses(phrase: Phrase, borders: list[float]) -> bool:
    slack = phrase.size / 2
    return bisect.bisect(borders, phrase.x0 + slack) < bisect.bisect(borders, phrase.x1 - slack)


def _extents(lines: list[PhraseLine], borders: list[float]) -> list[Column]:
    members: list[list[Phrase]] = [[] for _ in range(len(borders) + 1)]
    for phrase in itertools.chain(*lines):
        if not _crosses(phrase, borders):
            members[bisect.bisect(borders, phrase.middle)].append(phrase)
    columns = [Column(min([p.x0 for p in each]), max([p.x1 for p in each])) for each in members if each]
    return columns or [Column(min([line[0].x0 for line in lines]), max([line[-1].x1 for line in lines]))]


def _assign(line: PhraseLine, starts: list[float], ends: list[float]) -> None:
    previous = None
    for phrase in line:
        first = bisect.bisect(ends, phrase.x0, hi=len(ends) - 1)
        last = bisect.bisect(starts, phrase.x1, lo=1) - 1
        if first > last:  # it stands in a gutter
            first, last = last, first
        elif first < last:
            shares = [min(phrase.x1, ends[at]) - max(phrase.x0, starts[at]) for at in range(first, last + 1)]
            if shares[0] < _OVERHANG * min(max(shares), ends[first] - starts[first]):
                first += 1
            if shares[-1] < _OVERHANG * min(max(shares), ends[last] - starts[last]):
                last -= 1
        if previous and previous.last >= first:
            if previous.first < first:
                previous.last = first - 1
            elif last > previous.last:
                first = previous.last + 1
            else:
                first, last = previous.first, previous.last
        phrase.first, phrase.last, previous = first, last, phrase
