"""Finds the lines of a column that are displayed formulas, by their equation numbers and their position."""

import bisect
import itertools
from collections.abc import Iterator

from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.paragraphs import Context
from pdffleet.convert.layout.displays.blocks import block_of
from pdffleet.convert.layout.displays.lines import CONTINUATIONS, OPTIMISATION, Line, line_of_column
from pdffleet.convert.layout.displays.scans import with_scanned_formulas
from pdffleet.convert.layout.drafts import Paragraph, Picture
from pdffleet.convert.layout.lines import Segment, opening_of
from pdffleet.convert.layout.regions.tables import runs
from pdffleet.convert.marks import Box, FormulaSpan
from pdffleet.convert.maths.parsing import is_english
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content.formula import core_of, is_unfinished

# In ems.
_INDENT, _DEEP_INDENT = 0.9, 2.0  # the second is deeper than a paragraph's indent
_DEEPEST_HANG = 4  # the hanging indent of a list item
_OFF_CENTRE = 0.7
_NARROWEST_COLUMN = 14
_RAGGED_EDGE, _FLUSH, _SAME_MARGIN = 3, 0.3, 0.1
_SPACE_AROUND = 0.45  # between a display and the prose; lines of prose are closer together
_TALL = 2.2  # the height of a sum with its limits
_LINE_GAP = 0.85  # the largest gap between two lines of one display

_PROSE_NEARBY = 3  # lines of prose on each side that are used to find the column's margins


def with_displays(rows: list[list[Segment]], context: Context) -> Iterator[list[Segment] | Paragraph | Picture]:
    """Yields the rows of a column, with the rows of each display replaced by one block."""
    maths = context.maths
    if not maths or not any(type(span) is FormulaSpan for row in rows for segment in row for span in segment.spans):
        yield from with_scanned_formulas(rows, context) if context.is_scanned else rows
        return
    lines = [line_of_column(row, maths) for row in rows]
    for line in [line for line, other in _neighbours(lines) if _is_row_of_table(line, other)]:
        line.terms = []
    shown = _displayed(lines)
    for group in runs_of(lines, lambda run, line: line in shown and run[-1] in shown and _is_close(run[-1], line)):
        if group[0] in shown and any(line.terms for line in group):
            yield from [block_of(equation, maths, context) for equation in _equations(group)]
        else:
            yield from [line.segments for line in group]


def _neighbours(lines: list[Line]) -> list[tuple[Line, Line]]:
    """Returns each line paired with the one below it, and then each paired with the one above it."""
    return [*itertools.pairwise(lines), *itertools.pairwise(lines[::-1])]


def _is_close(one: Line, other: Line) -> bool:
    return max(other.box.top - one.box.bottom, one.box.top - other.box.bottom) < _LINE_GAP * one.size


def _is_row_of_table(line: Line, other: Line) -> bool:
    """Returns whether the line shares table columns with its neighbour.

    Aligned equations have columns too, but they and their neighbours contain relations.
    """
    if not line.terms or line.number or other.number or len(line.segments) < 2 or len(other.segments) < 2:
        return False
    has_relation = any(core_of(term.node).kind == "relation" for term in line.terms)
    is_aligned = any(segment.text.startswith(CONTINUATIONS) for segment in line.segments) or (
        has_relation and other.terms
    )
    return not (is_aligned or OPTIMISATION.match(line.segments[0].text)) and runs.share_gaps(
        line.segments, other.segments
    )


def _displayed(lines: list[Line]) -> set[Line]:
    prose = [at for at, line in enumerate(lines) if not (line.terms or line.number) and line.segments[0].spans]
    shown: set[Line] = set()
    for at, line in enumerate(lines):
        above, below = lines[at - 1] if at else None, lines[at + 1] if at + 1 < len(lines) else None
        follows_display = above is not None and above in shown
        if line.terms and (line.number or (above and follows_display and line.goes_on and _is_close(above, line))):
            shown.add(line)
        elif line.terms and line.has_formula:
            place = bisect.bisect(prose, at)
            near = [lines[other].box for other in prose[max(0, place - _PROSE_NEARBY) : place + _PROSE_NEARBY]]
            if _stands_as_display(line, above, below, near, follows_display) if near else not line.words:
                shown.add(line)
    for line, other in _neighbours(lines):
        if line in shown and _belongs_with(other, line):
            shown.add(other)
    return shown


def _stands_as_display(
    line: Line, above: Line | None, below: Line | None, prose: list[Box], follows_display: bool
) -> bool:
    """Returns whether the line is centred, indented, tall or spaced like a display. One with words needs two signs."""
    size, box, column = line.terms[0].size, line.box, Box.around(prose)
    indent, room = (box.x0 - column.x0) / size, (column.x1 - box.x1) / size
    is_centred = indent > _INDENT and abs(indent - room) < _OFF_CENTRE and column.width > _NARROWEST_COLUMN * size
    has_space_above = not above or box.top - above.box.bottom > _SPACE_AROUND * size
    is_apart = has_space_above and (not below or below.box.top - box.bottom > _SPACE_AROUND * size)
    if line.words:
        is_among = follows_display or bool(below and below.terms and not below.words)
        opens_with_word = line.terms[0].is_word and is_english(line.terms[0])
        if opens_with_word and any(abs(each.x0 - box.x0) < _SAME_MARGIN * size for each in prose):
            return False  # a sentence among indented paragraphs, even if it happens to be centred
        return indent > _DEEP_INDENT and (is_centred or (not opens_with_word and (is_apart or is_among)))
    if not is_centred and above and not follows_display and _wraps_to(above, line, column, has_space_above):
        return False
    is_indented = indent > _DEEP_INDENT or (indent > _INDENT and (has_space_above or follows_display))
    return is_centred or is_apart or is_indented or box.height > _TALL * size


def _wraps_to(above: Line, line: Line, column: Box, has_space_above: bool) -> bool:
    """Returns whether the line is the last of a paragraph or an item. A tall formula may push it down a little."""
    if (above.terms and not above.words) or above.number or not above.segments[0].spans:
        return False
    if has_space_above:
        is_flush = abs(line.box.x0 - above.box.x0) + column.x1 - above.box.x1 < _FLUSH * line.size
        return is_flush and _is_close(above, line) and above.segments[-1].text[-1] != ":"
    deepest = _DEEPEST_HANG if list_labels.opening(opening_of(above.segments)) else _INDENT
    is_full = column.x1 - above.box.x1 < _RAGGED_EDGE * line.size + line.box.width
    return is_full and line.box.x0 < above.box.x0 + deepest * line.size


def _belongs_with(line: Line, display: Line) -> bool:
    """Returns whether the line is a display's number, its first line at the margin, or a part printed beside it."""
    if not display.terms or not line.segments[0].spans:
        return False
    if line.number and not line.terms:
        return not display.number and _is_close(display, line)
    if line.terms and not line.words and display.goes_on and line.box.top < display.box.top:
        return _is_close(display, line)
    middle = (line.box.top + line.box.bottom) / 2
    return display.box.top < middle < display.box.bottom and sum([segment.word_count for segment in line.segments]) < 8


def _equations(group: list[Line]) -> list[list[Line]]:
    """Splits the lines of a display into equations, so that each has at most one number, its own."""
    numbered = [line for line in group if line.number]
    if len(numbered) < 2 and not any(line.terms for line in numbered):
        return [group]
    parts: list[list[Line]] = []
    for lines in runs_of(group, lambda run, line: _is_one_statement(run[-1], line)):
        ends = [at + 1 for at, line in enumerate(lines) if line.number][:-1]
        parts += [lines[start:end] for start, end in itertools.pairwise([0, *ends, len(lines)])]
    return parts


def _is_one_statement(above: Line, line: Line) -> bool:
    overlap = line.box.top < above.box.bottom - line.size / 2
    return overlap or not (above.terms and line.terms) or line.goes_on or is_unfinished(above.terms[-1].node)
