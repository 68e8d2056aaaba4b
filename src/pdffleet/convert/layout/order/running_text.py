"""From loose pieces of text to blocks, in the order of reading."""

import bisect
import itertools
from operator import attrgetter

from pdffleet.convert.layout.blocks.headings.run_in import heading_and_text
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraphs_of
from pdffleet.convert.layout.conventions import opens_footnote
from pdffleet.convert.layout.drafts import Block, Paragraph, Table
from pdffleet.convert.layout.lines import Line, Piece, line_of, rows_down_the_page
from pdffleet.convert.layout.order import gutters, run_on
from pdffleet.convert.layout.regions.tables import aligned
from pdffleet.convert.layout.regions.tables.rules import Rule, Ruling
from pdffleet.convert.marks import Box

_SMALLER = 0.93  # than the text above
_LONGEST_SEPARATOR = 0.7  # of the column's width


def blocks_of(pieces: list[Piece], context: Context, ruling: Ruling, panels: list[Box]) -> list[Block]:
    columns = [_column(flow, ruling, context) for flow in gutters.flows(pieces, context.right_to_left, panels)]
    ordered: list[list[Block]] = []
    notes: list[Block] = []
    for column, following in itertools.zip_longest(columns, columns[1:]):
        stands_beside = following and following[0].box.top < column[-1].box.top
        if (stands_beside or notes) and (own := _footnotes_under(column, ruling.floors)):
            column, notes = column[: -len(own)], notes + own
        if notes and not stands_beside:
            column, notes = column + notes, []
        ordered.append(column)
    return run_on.joined(ordered, context)


def plain_paragraphs(pieces: list[Piece], context: Context) -> list[Block]:
    """Line by line, with no columns or tables."""
    return [*paragraphs_of([line_of(row, context.right_to_left) for row in rows_down_the_page(pieces)], context)]


def _column(flow: list[Piece], ruling: Ruling, context: Context) -> list[Block]:
    blocks: list[Block] = []
    lines: list[Line] = []
    for row in aligned.with_tables(rows_down_the_page(flow), ruling, context):
        if block := row if isinstance(row, Table) else row[0].block:
            blocks += [*paragraphs_of(lines, context), block]
            lines = []
        elif isinstance(row, list):
            line = line_of(row, context.right_to_left)
            if parts := heading_and_text(line):
                blocks += [*paragraphs_of(lines, context), *paragraphs_of([parts[0]], context)]
                lines, line = [], parts[1]
            lines.append(line)
    return [*blocks, *paragraphs_of(lines, context)]


def _footnotes_under(column: list[Block], floors: list[Rule]) -> list[Block]:
    """Returns the small print at a column's end, if a mark opens it or a short rule stands over it."""
    prose = [block for block in column if isinstance(block, Paragraph) and len(block.printed) > 1]
    if len(column) < 2 or not prose:
        return []
    size = max([paragraph.size for paragraph in prose])

    def is_small(block: Block) -> bool:
        if not isinstance(block, Paragraph) or block.purpose == "code":
            return False
        return max([line.size for line in block.printed]) < _SMALLER * size

    notes = list(itertools.takewhile(is_small, reversed(column)))[::-1]
    if not notes or not isinstance(first := notes[0], Paragraph):
        return []
    if not isinstance(above := column[-len(notes) - 1], Paragraph):  # so they are its caption or its notes
        return []
    left, right = above.box.x0 - size, above.box.x0 + _LONGEST_SEPARATOR * above.box.width
    start = bisect.bisect_right(floors, above.box.bottom, key=attrgetter("at"))
    between = floors[start : bisect.bisect_left(floors, first.box.top + size / 2, key=attrgetter("at"))]
    has_separator = any(left < rule.start and rule.end < right for rule in between)
    return notes if has_separator or opens_footnote(first.text) else []
