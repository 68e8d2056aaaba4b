"""Works out the cells of a table whose rules do not show them all."""

import bisect
import itertools

from msgspec import Struct

from pdffleet.convert.layout.lines import Segment
from pdffleet.convert.layout.regions.tables.cells import Plan, Slot
from pdffleet.convert.layout.regions.tables.rules import Rule, Ruling
from pdffleet.convert.layout.regions.tables.structure import header
from pdffleet.convert.layout.regions.tables.structure.columns import Column, find_columns, widen_around
from pdffleet.convert.layout.regions.tables.structure.phrases import Phrase, PhraseLine, phrase_lines
from pdffleet.convert.layout.regions.tables.structure.row_spans import span_rows
from pdffleet.convert.layout.regions.tables.structure.rows import Row, rows_in

_ACROSS = 0.85  # share of the columns: a rule below this many ends a header
_BETWEEN_ROWS = 0.5  # share of the columns: a rule below more than this ends a row
_OUT_OF_LINE = 1.5  # points from the edges and the middle of a column


class Structure(Struct):
    columns: list[Column]
    header: list[PhraseLine]
    body: list[Row]
    plan: Plan

    def openings(self) -> list[list[Phrase]]:
        """Returns, for each column, the first phrase of each of the body's cells in it."""
        openings: list[list[Phrase]] = [[] for _ in self.columns]
        for row in self.body:
            for column, phrase in {phrase.first: phrase for line in row[::-1] for phrase in line[::-1]}.items():
                openings[column].append(phrase)
        return openings


def structure_of(rows: list[list[Segment]], ruling: Ruling) -> Structure:
    lines = phrase_lines(rows, ruling.verticals)
    columns = find_columns(lines, ruling.verticals)
    across = _rules_across(ruling.horizontals, columns, _ACROSS)
    under_labels = [y for y in across if y in _rules_across(ruling.horizontals, columns[:1], 0)]
    bands = _bands(lines, under_labels)
    if len(bands) < 2 or any(map(header.is_data, bands[0])):
        bands = _bands(lines, across)
    length = header.header_length(bands)
    head, rest = lines[:length], lines[length:]
    slots = header.header_slots(head, columns, ruling)
    header_rows = max([slot.row + 1 for slot in slots], default=0)
    _widen_centred(rest, columns)
    bands = _bands(rest, _rules_across(ruling.horizontals, columns, _BETWEEN_ROWS))
    body = rows_in(bands, columns, bool(ruling.verticals))
    return Structure(columns, head, body, Plan(slots + _body_slots(body, header_rows, columns, ruling), header_rows))


def _rules_across(horizontals: list[Rule], columns: list[Column], share: float) -> list[float]:
    """Returns the y positions at which rules cover more than `share` of the columns."""
    middles = [column.middle for column in columns]
    ys = []
    for y, rules in itertools.groupby(horizontals, lambda rule: rule.at):
        under = [bisect.bisect(middles, rule.end) - bisect.bisect(middles, rule.start) for rule in rules]
        if sum(under) > share * len(columns):
            ys.append(y)
    return ys


def _bands(lines: list[PhraseLine], ys: list[float]) -> list[list[PhraseLine]]:
    bands = itertools.groupby(lines, lambda line: bisect.bisect(ys, line[0].y - line[0].size / 3))
    return [list(band) for _, band in bands]


def _widen_centred(lines: list[PhraseLine], columns: list[Column]) -> None:
    """Widens each phrase that is not aligned with its column to the empty columns that it is centred over."""
    if not (sparse := [line for line in lines if len(line) < len(columns)]):
        return
    usual = {phrase.first: phrase for line in sorted(lines, key=len) for phrase in line}
    for line in sparse:
        for phrase in line if len({phrase.first for phrase in line}) == len(line) else ():
            other = usual[phrase.first]
            offset = min(abs(phrase.x0 - other.x0), abs(phrase.middle - other.middle), abs(phrase.x1 - other.x1))
            if offset > _OUT_OF_LINE and (phrase.first < phrase.last or len(line) < 3):
                widen_around(phrase, line, columns, 0)


def _body_slots(body: list[Row], first_row: int, columns: list[Column], ruling: Ruling) -> list[Slot]:
    rows = [_slots(row, number, columns) for number, row in enumerate(body, first_row)]
    if sum(map(len, rows)) < len(rows) * len(columns):
        for at in range(len(columns)):
            span_rows(rows, at, _rules_across(ruling.horizontals, columns[at : at + 1], 0))
    return [slot for row in rows for slot in row]


def _slots(row: Row, number: int, columns: list[Column]) -> list[Slot]:
    slots: list[Slot] = []
    for phrase in sorted(itertools.chain(*row), key=lambda phrase: phrase.first):
        if not slots or phrase.first >= slots[-1].column + slots[-1].columns:
            slots.append(Slot(number, phrase.first, 1, 1, []))
        slot = slots[-1]
        slot.words += phrase.words
        slot.columns = max(slot.columns, phrase.last + 1 - slot.column)
        slot.margins = (columns[slot.column].x0, columns[slot.column + slot.columns - 1].x1)
    if len(slots) == 1 and (slots[0].column or slots[0].columns > 1) and len(row) == 1 == len(row[0]):
        widen_around(phrase := row[0][0], row[0], columns, 0)
        if phrase.first < phrase.last:  # a heading for the rows below, or for all their numbers
            slots[0].column = min(phrase.first, 1)
            slots[0].columns = len(columns) - slots[0].column
    return slots
