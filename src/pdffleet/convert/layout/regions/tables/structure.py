"""Works out the cells of a table whose rules do not show them all."""

import bisect
import itertools

from msgspec import Struct

from pdffleet.convert.layout.lines import Piece
from pdffleet.convert.layout.regions.tables import header
from pdffleet.convert.layout.regions.tables.cells import Plan, Slot
from pdffleet.convert.layout.regions.tables.columns import Column, find_columns
from pdffleet.convert.layout.regions.tables.phrases import Phrase, PhraseLine, phrase_lines
from pdffleet.convert.layout.regions.tables.rows import Row, rows_in
from pdffleet.convert.layout.regions.tables.rules import Rule, Ruling

_ACROSS = 0.85  # of the columns: a rule that passes under so many ends a header
_BETWEEN_ROWS = 0.5  # of the columns: a rule that passes under more ends a row


class Structure(Struct):
    columns: list[Column]
    header: list[PhraseLine]
    body: list[Row]
    plan: Plan

    def openings(self) -> list[list[Phrase]]:
        """For each column, the phrases that open the body's cells in it."""
        openings: list[list[Phrase]] = [[] for _ in self.columns]
        for row in self.body:
            for column, phrase in {phrase.first: phrase for line in row[::-1] for phrase in line[::-1]}.items():
                openings[column].append(phrase)
        return openings


def structure_of(rows: list[list[Piece]], ruling: Ruling) -> Structure:
    lines = phrase_lines(rows, ruling.walls)
    columns = find_columns(lines, ruling.walls)
    length = header.header_length(_bands(lines, ruling.floors, columns, _ACROSS))
    head, rest = lines[:length], lines[length:]
    slots = header.header_slots(head, columns, ruling)
    header_rows = max([slot.row + 1 for slot in slots], default=0)
    body = rows_in(_bands(rest, ruling.floors, columns, _BETWEEN_ROWS), columns, bool(ruling.walls))
    for number, row in enumerate(body, header_rows):
        slots += _slots(row, number, columns)
    return Structure(columns, head, body, Plan(slots, header_rows))


def _bands(lines: list[PhraseLine], floors: list[Rule], columns: list[Column], share: float) -> list[list[PhraseLine]]:
    middles = [column.middle for column in columns]
    ys = []
    for y, rules in itertools.groupby(floors, lambda rule: rule.at):
        under = [bisect.bisect(middles, rule.end) - bisect.bisect(middles, rule.start) for rule in rules]
        if sum(under) > share * len(columns):
            ys.append(y)
    bands = itertools.groupby(lines, lambda line: bisect.bisect(ys, line[0].y - line[0].size / 3))
    return [list(band) for _, band in bands]


def _slots(row: Row, number: int, columns: list[Column]) -> list[Slot]:
    slots: list[Slot] = []
    for phrase in sorted(itertools.chain(*row), key=lambda phrase: phrase.first):
        if not slots or phrase.first >= slots[-1].column + slots[-1].columns:
            slots.append(Slot(number, phrase.first, 1, 1, []))
        slot = slots[-1]
        slot.words += phrase.words
        slot.columns = max(slot.columns, phrase.last + 1 - slot.column)
        slot.margins = (columns[slot.column].x0, columns[slot.column + slot.columns - 1].x1)
    if len(slots) == 1 and slots[0].columns > 1:  # it heads the rows below: their labels, or all their figures
        (slot,) = slots
        slot.column, slot.columns = (1, len(columns) - 1) if slot.column else (0, 1)
    return slots
