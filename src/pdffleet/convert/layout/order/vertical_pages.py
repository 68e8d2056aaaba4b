"""Handles pages of vertical writing, whose title, running head and page number are often horizontal."""

from pdffleet.convert.layout.drafts import Block, Paragraph
from pdffleet.convert.layout.regions.margins import is_in_margin
from pdffleet.convert.marks import Marks

_TITLE_SIZE = 1.2  # ratio to the body's font size


def place_horizontal_text(
    margin: list[Block], marks: Marks
) -> tuple[list[Block], list[Block], list[Block], list[Block]]:
    """Splits the margin's blocks into the running head, the text that opens the body, the footer and the rest."""
    columns = [span for span in marks.spans if span.angle == marks.angle]
    top, body_size = min(span.x0 for span in columns), max(columns, key=lambda span: len(span.text)).size
    head: list[Block] = []
    opening: list[Block] = []
    foot: list[Block] = []
    rest: list[Block] = []
    for block in margin:
        if not isinstance(block, Paragraph) or block.printed[0].spans[0].angle != marks.rotation:
            rest.append(block)
            continue
        is_running = is_in_margin(block.printed[0].segments[0], marks.shown) and block.size < _TITLE_SIZE * body_size
        if block.box.bottom < top:
            (head if is_running else opening).append(block)
        else:
            (foot if is_running else rest).append(block)
    return head, opening, foot, rest
