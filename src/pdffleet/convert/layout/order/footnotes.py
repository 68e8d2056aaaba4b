"""Footnotes at the foot of a column, which would otherwise cut the text that goes on in the next."""

import bisect
import itertools
from operator import attrgetter

from pdffleet.convert.layout.conventions import opens_footnote
from pdffleet.convert.layout.drafts import Block, Paragraph
from pdffleet.convert.layout.regions.tables.rules import Rule

_SMALLER = 0.93  # than the text above
_LONGEST_SEPARATOR = 0.7  # of the column's width


def footnotes_under(column: list[Block], floors: list[Rule]) -> list[Block]:
    """The small print at its end, where a mark opens it or a short rule stands over it."""
    prose = [block for block in column if isinstance(block, Paragraph) and len(block.printed) > 1]
    if len(column) < 2 or not prose:
        return []
    size = max([paragraph.size for paragraph in prose])

    def is_small(block: Block) -> bool:
        return isinstance(block, Paragraph) and max([line.size for line in block.printed]) < _SMALLER * size

    notes = list(itertools.takewhile(is_small, reversed(column)))[::-1]
    if not notes or not isinstance(first := notes[0], Paragraph):
        return []
    if not isinstance(above := column[-len(notes) - 1], Paragraph):  # so they are its caption or its notes
        return []
    left, right = above.box.x0 - size, above.box.x0 + _LONGEST_SEPARATOR * above.box.width
    start = bisect.bisect_right(floors, above.box.bottom, key=attrgetter("at"))
    between = floors[start : bisect.bisect_left(floors, first.box.top + size / 2, key=attrgetter("at"))]
    return (
        notes if opens_footnote(first.text) or any(left < rule.start and rule.end < right for rule in between) else []
    )
