"""Turns the segments of running text into blocks in reading order."""

from pdffleet.convert.layout.blocks.headings.run_in import heading_and_text
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraphs_of
from pdffleet.convert.layout.displays.finding import with_displays
from pdffleet.convert.layout.drafts import Block, Table
from pdffleet.convert.layout.lines import Line, Segment, line_of, rows_down_the_page
from pdffleet.convert.layout.order import gutters, run_on
from pdffleet.convert.layout.regions.floats import as_segment
from pdffleet.convert.layout.regions.tables import aligned
from pdffleet.convert.layout.regions.tables.rules import Ruling
from pdffleet.convert.marks import Box


def blocks_of(segments: list[Segment], context: Context, ruling: Ruling, panels: list[Box]) -> list[Block]:
    columns = [_column(flow, ruling, context) for flow in gutters.flows(segments, context.right_to_left, panels)]
    return run_on.joined(columns, context)


def plain_paragraphs(segments: list[Segment], context: Context) -> list[Block]:
    """Returns the segments as paragraphs, read line by line without looking for columns or tables."""
    return [*paragraphs_of([line_of(row, context.right_to_left) for row in rows_down_the_page(segments)], context)]


def _column(flow: list[Segment], ruling: Ruling, context: Context) -> list[Block]:
    blocks: list[Block] = []
    lines: list[Line] = []
    rows = [
        each if isinstance(each, list) else [as_segment(each)]
        for each in with_displays(rows_down_the_page(flow), context)
    ]
    for row in aligned.with_tables(rows, ruling, context):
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
