"""From loose pieces of text to blocks, in the order of reading."""

import itertools

from pdffleet.convert.layout.blocks.paragraphs import Context, paragraphs_of, run_on_in_next_column
from pdffleet.convert.layout.drafts import Block, Table
from pdffleet.convert.layout.lines import Line, Piece, line_of, rows_down_the_page
from pdffleet.convert.layout.order import gutters
from pdffleet.convert.layout.order.footnotes import footnotes_under
from pdffleet.convert.layout.regions.tables import aligned
from pdffleet.convert.layout.regions.tables.rules import Ruling
from pdffleet.convert.marks import Box


def blocks_of(pieces: list[Piece], context: Context, ruling: Ruling, panels: list[Box]) -> list[Block]:
    columns = [_column(flow, ruling, context) for flow in gutters.flows(pieces, context.right_to_left, panels)]
    blocks: list[Block] = []
    notes: list[Block] = []
    for column, following in itertools.zip_longest(columns, columns[1:]):
        stands_beside = following and following[0].box.top < column[-1].box.top
        if (stands_beside or notes) and (own := footnotes_under(column, ruling.floors)):
            column, notes = column[: -len(own)], notes + own
        if blocks and run_on_in_next_column(blocks[-1], column[0], context):
            del column[0]
        blocks += column
        if not stands_beside:
            blocks += notes
            notes = []
    return blocks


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
            lines.append(line_of(row, context.right_to_left))
    return [*blocks, *paragraphs_of(lines, context)]
