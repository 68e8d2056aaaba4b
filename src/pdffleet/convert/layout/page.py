"""Lays out one page: by its tags where they cover it, and by geometry otherwise."""

from collections import defaultdict

from pdffleet.convert.content import Block, Content, Paragraph, Picture, mostly_right_to_left
from pdffleet.convert.layout import order, roles, tables
from pdffleet.convert.layout.hyphens import Hyphens
from pdffleet.convert.layout.lines import Line, Piece, line_of, pieces_of, rows_of
from pdffleet.convert.layout.paragraphs import Context, continue_with, paragraphs_of
from pdffleet.convert.layout.tagged import TaggedPage, descriptions, reads_in_order
from pdffleet.convert.marks import Box, Figure, Marks, Word

_SMALLEST_PICTURE = 12  # points; anything smaller is a bullet or a rule
_MOST_PICTURES = 100


def lay_out(marks: Marks) -> Content:
    words = [word for word in marks.words if word.angle == marks.angle]
    by_angle: defaultdict[int, list[Word]] = defaultdict(list)
    for word in marks.words if len(words) < len(marks.words) else ():
        if word.angle != marks.angle:
            by_angle[word.angle].append(word)
    context = Context(Hyphens(words), mostly_right_to_left("".join([word.text for word in words])))

    head, body, foot = _by_tags(words, marks, context) or _by_geometry(words, marks, context)
    if not any(isinstance(block, Paragraph) and block.heading for block in body):
        roles.mark_headings([*head, *body])
    blocks = [*head, *roles.gather_lists(body), *foot]
    _place_pictures(blocks, marks)
    for others in by_angle.values():  # stamps, watermarks and notes up the margin
        blocks += _read(pieces_of(others), context)
    return Content(blocks)


Parts = tuple[list[Block], list[Block], list[Block]]  # running head, body and footer


def _by_tags(words: list[Word], marks: Marks, context: Context) -> Parts | None:
    if not marks.tags:
        return None
    page = TaggedPage(words, context)
    body = page.blocks([*marks.tags])
    untagged = page.untagged()
    if not body or len(untagged) > len(words) / 2 or not reads_in_order(body):
        return None
    top, bottom = min(block.box.top for block in body), max(block.box.bottom for block in body)
    pieces = pieces_of(untagged)
    for block in _read([piece for piece in pieces if top <= piece.y and piece.top <= bottom], context):
        _insert(body, block)
    head, foot = (
        [piece for piece in pieces if piece.y < top],
        [piece for piece in pieces if top <= piece.y and piece.top > bottom],
    )
    return _read(head, context), body, _read(foot, context)


def _by_geometry(words: list[Word], marks: Marks, context: Context) -> Parts:
    ruled, words = tables.ruled_tables(words, marks.rules() if len(words) > 2 else [], context)
    pieces = pieces_of(words)
    pieces += [Piece([], t.box.x0, t.box.x1, t.box.top, 10, t.box.top + 2, t.box.bottom - 2, t) for t in ruled]
    head, body, foot = order.margins_and_body(pieces, marks.box)
    return _read(head, context), _read(body, context), _read(foot, context)


def _read(pieces: list[Piece], context: Context) -> list[Block]:
    blocks: list[Block] = []
    for flow in order.flows(pieces, context.right_to_left):
        following = _read_flow(flow, context)
        last, first = blocks[-1] if blocks else None, following[0]
        joined = isinstance(last, Paragraph) and isinstance(first, Paragraph) and continue_with(last, first, context)
        blocks += following[joined:]
    return blocks


def _read_flow(flow: order.Flow, context: Context) -> list[Block]:
    rows = rows_of(flow)
    blocks: list[Block] = []
    lines: list[Line] = []
    index = 0
    while index < len(rows):
        row = rows[index]
        ruled = row[0].table
        found = (ruled, index + 1) if ruled else tables.aligned_table(rows, index, context) if len(row) > 1 else None
        if found:
            blocks += [*paragraphs_of(lines, context), found[0]]
            lines, index = [], found[1]
        else:
            lines.append(line_of(row, context.right_to_left))
            index += 1
    return [*blocks, *paragraphs_of(lines, context)]


def _place_pictures(blocks: list[Block], marks: Marks) -> None:
    figures = [figure for figure in marks.figures if _worth_showing(figure, marks)][:_MOST_PICTURES]
    alts = dict(descriptions([*marks.tags])) if figures else {}
    for figure in sorted(figures, key=lambda figure: figure.box.x0):
        if encoded := figure.encode():
            _insert(blocks, Picture(*encoded, alts.get(figure.tag, ""), figure.box))


def _worth_showing(figure: Figure, marks: Marks) -> bool:
    box, page = figure.box, marks.box
    if not (page.x0 < (box.x0 + box.x1) / 2 < page.x1 and page.top < (box.top + box.bottom) / 2 < page.bottom):
        return False
    if not marks.words:
        return True
    if min(box.x1 - box.x0, box.bottom - box.top) < _SMALLEST_PICTURE:
        return False
    # A scan or a backdrop under the text would only repeat the page.
    covered = sum(box.x0 < word.x0 < box.x1 and box.top < word.y < box.bottom for word in marks.words)
    return covered < 30 or _area(box) < _area(page) / 2


def _area(box: Box) -> float:
    return (box.x1 - box.x0) * (box.bottom - box.top)


def _insert(blocks: list[Block], new: Block) -> None:
    """Before the nearest block beneath it in its own column, or else after the last one that starts above it."""
    x0, top, x1 = new.box.x0, new.box.top, new.box.x1
    below = [
        (block.box.top, index)
        for index, block in enumerate(blocks)
        if block.box.top >= top - 2 and block.box.x0 < x1 and block.box.x1 > x0
    ]
    after_above = max((index + 1 for index, block in enumerate(blocks) if block.box.top < top + 5), default=0)
    blocks.insert(min(min(below)[1], after_above) if below else after_above, new)
