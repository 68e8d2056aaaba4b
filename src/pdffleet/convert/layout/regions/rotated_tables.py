"""Finds tables with rotated text: tables that lie sideways, and tables with rotated column headings."""

from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from pdffleet.convert.layout.blocks.paragraphs import Context
from pdffleet.convert.layout.drafts import Block, Cell, Paragraph, Table
from pdffleet.convert.layout.lines import Segment, rows_down_the_page, segments_of
from pdffleet.convert.layout.placement import box_at_angle
from pdffleet.convert.layout.regions.tables.cells import blocks_in_cell, mark_header
from pdffleet.convert.marks import Box, Drawing, Marks, Word
from pdffleet.convert.sequences import runs_of

_FEWEST_CELLS = 6  # in a sideways table
_CAPTION_REACH = 30  # points
_HEADING_REACH = 2.5  # ems from the lower end of a rotated heading down to its table


def sideways_tables(marks: Marks, body_of: Callable[[Marks], list[Block]]) -> tuple[list[Block], Marks]:
    """Returns the sideways tables with their captions, and the remaining marks. `body_of` lays out a page."""
    found: list[Block] = []
    for turn in () if marks.is_vertical else (90, 270):
        angle, back, drawing = (marks.angle + turn) % 360, 360 - turn, marks.drawing
        if len(spans := [span for span in marks.spans if span.angle == angle]) < _FEWEST_CELLS:
            continue
        rows = [row for row in rows_down_the_page(segments_of(spans)) if len(row) > 1]
        if sum(map(len, rows)) < _FEWEST_CELLS or not any(segment.text[0].isalpha() for row in rows for segment in row):
            continue  # these are the numbers on the axes of charts
        rotated = Drawing(
            [box.turned(back) for box in drawing.rules], [], [box.turned(back) for box in drawing.artwork]
        )
        blocks = body_of(replace(marks, box=marks.box.turned(back), angle=angle, spans=spans, drawing=rotated))
        unrotated = [box_at_angle(span, angle) for span in marks.spans if span.angle == marks.angle]
        tables = [
            each for each in blocks if isinstance(each, Table) and not any(map(each.box.holds_middle_of, unrotated))
        ]
        tables = [each for each in tables if sum(len(row) > 1 for row in each.rows) > 2]
        tables = [each for each in tables if not any(map(each.box.holds_middle_of, rotated.artwork))]  # unlike a chart
        near = [table.box.grown(0, _CAPTION_REACH) for table in tables]
        blocks = [b for b in blocks if b in tables or (isinstance(b, Paragraph) and any(map(b.box.meets, near)))]
        taken = {span for span in spans if any(b.box.holds_middle_of(box_at_angle(span, angle)) for b in blocks)}
        for block in blocks:
            block.box = block.box.turned(turn)
        rules = [rule for rule in drawing.rules if not any(table.box.grown(3, 3).holds(rule) for table in tables)]
        panels = [each for each in drawing.panels if not any(table.box.holds_middle_of(each.box) for table in tables)]
        spans = [span for span in marks.spans if span not in taken]
        marks, found = replace(marks, spans=spans, drawing=replace(drawing, rules=rules, panels=panels)), found + blocks
    return found, marks


def without_headings(rotated: list[Word], blocks: list[Block], context: Context) -> list[Word]:
    """Moves rotated column headings into their tables, and returns the other rotated words."""
    for table in blocks:
        if rotated and isinstance(table, Table):
            groups = runs_of(rotated, lambda run, word: word.angle == run[0].angle)
            taken = _add_headings(table, [segment for words in groups for segment in segments_of(words)], context)
            rotated = [word for word in rotated if word not in taken]
    return rotated


def _add_headings(table: Table, segments: list[Segment], context: Context) -> set[Word]:
    feet = {segment: _foot(segment, context.angle) for segment in segments}
    near = [
        segment
        for segment in segments
        if table.box.grown(segment.size, _HEADING_REACH * segment.size).holds(feet[segment])
    ]
    width = max(map(len, table.rows))
    full = [row for row in table.rows if len(row) == width]
    places = {at: cell.blocks[0].box for row in full[::-1] for at, cell in enumerate(row) if cell.blocks}
    if not places or len(near) < (1 if near and table.box.grown(near[0].size, 0).holds(feet[near[0]]) else 2):
        return set()
    headings: defaultdict[int, list[Word]] = defaultdict(list)
    is_one_each = width - 1 <= len(near) <= width and not context.right_to_left
    for number, segment in enumerate(sorted(near, key=lambda segment: feet[segment].x0), width - len(near)):
        distances = [(abs(box.x0 + box.x1 - 2 * feet[segment].x0), at) for at, box in places.items()]
        headings[number if is_one_each else min(distances)[1]] += segment.spans
    if max([feet[segment].top for segment in near]) > min([places.get(at, table.box).bottom for at in headings]):
        return set()
    if any(full[0][at].blocks for at in headings):
        table.rows.insert(0, header := [Cell([]) for _ in range(width)])
        full.insert(0, header)
    for at, words in headings.items():
        full[0][at].blocks = blocks_in_cell(words, None, context)
    if len(near) > 1:
        mark_header(table.rows, next(at for at, row in enumerate(table.rows, 1) if row is full[0]))
    taken = [word for words in headings.values() for word in words]
    table.box = Box.around([table.box, *[box_at_angle(word, context.angle) for word in taken]])
    return set(taken)


def _foot(segment: Segment, angle: int) -> Box:
    """Returns the lower end of a rotated segment, as a point in the coordinates of text at `angle`."""
    y, turn = segment.y - segment.size / 3, (segment.spans[0].angle - angle) % 360
    return max([Box(x, y, x, y).turned(turn) for x in (segment.x0, segment.x1)], key=lambda point: point.top)
