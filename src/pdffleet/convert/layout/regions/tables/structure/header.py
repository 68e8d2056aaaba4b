"""Finds a table's header: its lines, and the columns and rows that each heading spans."""

import itertools
import re

from pdffleet.convert.layout.regions.tables.cells import Slot
from pdffleet.convert.layout.regions.tables.rules import NEAR, Rule, Ruling
from pdffleet.convert.layout.regions.tables.structure.columns import Column, widen_around
from pdffleet.convert.layout.regions.tables.structure.phrases import Phrase, PhraseLine

_DATE = re.compile(r"\d{1,2}[ ./-](?:\d{1,2}|[A-Za-z]{3})|\d{4}-\d\d-|[A-Z][a-z]{2} \d{1,2}\b")
_MOST_LINES = 9
_LABEL_COLUMNS = 2  # the most columns of labels before the numbers
_SAME_BASELINE = 0.5  # points
_MANY_COLUMNS = 5  # with this many columns, a lone heading in the middle spans them all
_OFF_CENTRE = 0.15  # share of the width of the columns that a heading is centred over
_RULE_REACH = 1.3  # ems from a heading's baseline down to the rule that shows its width


def header_length(bands: list[list[PhraseLine]]) -> int:
    """Returns the number of lines in the header. `bands` are the lines between rules that cross the whole table."""
    lines = [line for band in bands for line in band]
    if len(bands) > 1 and len(bands[0]) <= _MOST_LINES and sum(map(is_data, bands[0])) < 2:
        length = len(bands[0])
        for band in bands[1:-1]:
            has_subheadings = len(lines[length - 1]) < max(map(len, band)) and lines[length - 1][-1].last > 0
            if not has_subheadings or length + len(band) > _MOST_LINES or any(map(is_data, band)):
                break
            length += len(band)
        return length
    bold = len(list(itertools.takewhile(lambda line: line[0].is_bold and line[-1].is_bold, lines)))
    if 0 < bold < min(len(lines), _MOST_LINES) and not lines[bold][0].first and len(lines[bold - 1]) > 1:
        if not any(map(is_data, lines[:bold])):
            return bold
    figures = [sum(phrase.is_figure for phrase in line[1:]) for line in lines[:2]]
    heads_years = int(figures[0] == 0 < figures[-1])
    length = next((at for at, line in enumerate(lines[: _MOST_LINES + 1]) if is_data(line)), heads_years)
    dated = (at for at in range(1, length) if not lines[0][0].first and _opens_with_date(lines[at]))
    length = next(dated, length)  # a date starts a bank statement's first entry, whose amount is on a later line
    while length and len(lines[length - 1]) == 1 and not lines[length - 1][0].first:  # a heading for the first rows
        length -= 1
    return 1 if sum(len(line) > 1 and not line[0].first for line in lines[:length]) > 2 else length


def _opens_with_date(line: PhraseLine) -> bool:
    return not line[0].first and bool(_DATE.match(line[0].text))


def header_slots(lines: list[PhraseLine], columns: list[Column], ruling: Ruling) -> list[Slot]:
    for line, later in zip(lines, itertools.count(1)):
        height = line[0].y - line[0].size / 3
        xs = [vertical.at for vertical in ruling.verticals if vertical.start < height < vertical.end]
        if ruling.verticals:
            _widen_to_verticals(line, columns, xs)
        if later < len(lines):
            is_underlined = _widen_to_underlines(line, lines[later:], columns, ruling.horizontals, xs)
            if not xs and not is_underlined:
                _widen_by_centres(line, lines[later:], columns)
    slots: list[Slot] = []
    lowest: dict[int, tuple[Slot, Phrase]] = {}  # the lowest heading so far in each column
    for line in lines:
        for phrase in line:
            covered = range(phrase.first, phrase.last + 1)
            above = [lowest[column] for column in covered if column in lowest]
            if above and _is_lowest(above[0][0], lowest) and _continues(*above[0], phrase, line, ruling.horizontals):
                slot = above[0][0]
                slot.words += phrase.words
            else:
                row = max([slot.row + 1 for slot, _ in above], default=0)
                slots.append(slot := Slot(row, phrase.first, 1, len(covered), list(phrase.words)))
            lowest |= dict.fromkeys(range(slot.column, slot.column + slot.columns), (slot, phrase))
    depth = max([slot.row + 1 for slot in slots], default=0)
    for slot in slots:
        if _is_lowest(slot, lowest):
            phrase = lowest[slot.column][1]
            is_on_last_line = slot.words == phrase.words and abs(phrase.y - lines[-1][0].y) < _SAME_BASELINE
            if is_on_last_line and len(lines[-1]) > 1 and not slot.row and slot.column < _LABEL_COLUMNS:
                slot.row = depth - 1
            else:
                slot.rows = depth - slot.row
    return slots


def _is_lowest(slot: Slot, lowest: dict[int, tuple[Slot, Phrase]]) -> bool:
    return all(lowest[column][0] is slot for column in range(slot.column, slot.column + slot.columns))


def is_data(line: PhraseLine) -> bool:
    """Returns whether the line is a row of numbers. Years, and column numbers that count from 1, are headings."""
    figures = [phrase for phrase in line if phrase.first and phrase.is_figure and not phrase.is_year]
    counts = [phrase.text.strip("()") for phrase in figures] == [str(n + 1) for n in range(max(2, len(figures)))]
    return len(figures) > (len(line) - 1) / 3 and any(p.text[0] != "(" for p in figures) and not counts


def _continues(slot: Slot, above: Phrase, phrase: Phrase, line: PhraseLine, horizontals: list[Rule]) -> bool:
    last = slot.column + slot.columns - 1
    if phrase.first < slot.column or phrase.last > last:
        return False
    if any(
        above.y - NEAR < rule.at < phrase.top + NEAR and rule.start < phrase.middle < rule.end for rule in horizontals
    ):
        if above.y < phrase.y:
            return False
    if (phrase.first, phrase.last) == (slot.column, last):
        return True
    is_alone = sum(slot.column <= other.first <= last for other in line) == 1
    return is_alone and abs(phrase.middle - above.middle) < phrase.size


def _widen_to_verticals(line: PhraseLine, columns: list[Column], xs: list[float]) -> None:
    for left, right in itertools.pairwise([columns[0].x0, *xs, columns[-1].x1]):
        inside = [phrase for phrase in line if left < phrase.middle < right]
        if len(inside) == 1 and abs(inside[0].middle - (left + right) / 2) < _OFF_CENTRE * (right - left):
            _share(inside, [at for at, column in enumerate(columns) if left < column.middle < right], columns)


def _widen_to_underlines(
    line: PhraseLine, below: list[PhraseLine], columns: list[Column], horizontals: list[Rule], xs: list[float]
) -> bool:
    """Widens headings to the rules below them, but not past the vertical rules at `xs`. Returns whether any were."""
    is_underlined = False
    for rule in horizontals:
        if line[0].y - 1 < rule.at < min(below[-1][0].y, line[0].y + _RULE_REACH * line[0].size):
            verticals = [x for x in xs if rule.start < x < rule.end]
            for left, right in itertools.pairwise([rule.start, *verticals, rule.end]):
                under = [at for at, column in enumerate(columns) if left < column.middle < right]
                over = [phrase for phrase in line if left < phrase.middle < right]
                if under and under[0] and over:
                    _share(over, under, columns)
                    is_underlined = True
    return is_underlined


def _widen_by_centres(line: PhraseLine, below: list[PhraseLine], columns: list[Column]) -> None:
    """Widens the headings of a line to equal shares of the columns, if each is centred over its share."""
    headings = [phrase for phrase in line if phrase.first]
    if not headings or (len(headings) == 1 and headings[0].first == headings[0].last and len(columns) < _MANY_COLUMNS):
        return
    if len(headings) == 1 and any(p.first == headings[0].first and p.text[0].islower() for p in below[0]):
        return  # it is the first line of that column's heading
    for first in (1, 2):  # one column of labels, or two
        share, rest = divmod(len(columns) - first, len(headings))
        if rest or share < 2 or not any(len(later) > len(line) for later in below):
            continue
        spans = [(start, start + share - 1) for start in range(first, len(columns), share)]
        if all(_is_centred(phrase, *span, columns) for phrase, span in zip(headings, spans, strict=True)):
            for phrase, span in zip(headings, spans, strict=True):
                phrase.first, phrase.last = span
            return
    for phrase in headings:
        if phrase.first < phrase.last:
            widen_around(phrase, line, columns, 1)


def _is_centred(phrase: Phrase, first: int, last: int, columns: list[Column]) -> bool:
    x0, x1 = columns[first].x0, columns[last].x1
    return first <= phrase.first <= phrase.last <= last and abs(phrase.middle - (x0 + x1) / 2) < _OFF_CENTRE * (x1 - x0)


def _share(headings: list[Phrase], indexes: list[int], columns: list[Column]) -> None:
    """Gives each column in `indexes` that has no heading yet to the nearest heading."""
    for index in indexes:
        if not any(phrase.first <= index <= phrase.last for phrase in headings):
            neighbours = [p for p in headings if p.last < index][-1:] + [p for p in headings if p.first > index][:1]
            nearest = min(neighbours, key=lambda phrase: abs(phrase.middle - columns[index].middle))
            nearest.first, nearest.last = min(nearest.first, index), max(nearest.last, index)
