"""Whether the two sides of a gutter are read one after the other, or across as the rows of a table or a form."""

import itertools
from operator import attrgetter
from statistics import median

from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.lines import Segment, rows_down_the_page, usual_size
from pdffleet.convert.marks import Box

# Ems.
_NARROWEST_PROSE, _PLAINLY_PROSE = 7, 12  # between these, a column may be prose or a table's
_LOOSEST_BLOCK = 2.2  # from line to line: about double spacing
_ROW_PADDING = 0.25  # more than the step between the lines of a cell
# Ratios of sizes.
_SIDE_HEADING_SIZE, _OTHER_SIZE = 1.5, 1.17

_LINE_HEIGHT = 14  # points, to weigh a table or a picture against lines of text
_BETWEEN_CARDS = 5  # points
_MOSTLY_BLOCKS = 0.4  # of the height that the two sides share
_RUNNING_ON = 0.3  # of the lines of prose start in lower case
_MOST_HEADING_LINES = 4
_FEWEST_ROWS = 3

A_TABLE = -1

Edge = dict[int, Segment]  # what borders on the gutter, by baseline


def as_columns(left: list[Segment], right: list[Segment], panels: list[Box]) -> int:
    """How much speaks for it, in lines. Where they are to be read across it is 0, or A_TABLE."""
    one, other = Box.around(left), Box.around(right)
    beside = min(one.bottom, other.bottom) - max(one.top, other.top)
    if beside <= 0:
        return 0
    before = {round(segment.y): segment for segment in sorted(left, key=attrgetter("x1"))}
    after = {round(segment.y): segment for segment in sorted(right, key=attrgetter("x0"), reverse=True)}
    lines = min(_lines_high(before), _lines_high(after))
    if max(_blocks_beside(left, other), _blocks_beside(right, one)) > _MOSTLY_BLOCKS * beside:
        return lines
    if _is_side_heading(left, right):
        return lines
    if lines < 2:
        return 0
    if _is_prose(before, len(left)) and _is_prose(after, len(right)):
        return A_TABLE if _are_rows_of_wrapped_cells(left, right) else 2 * lines
    if _runs_past(before, after) or _runs_past(after, before):
        return lines
    if (_is_panel(before) and _is_panel(after)) or (_is_list(left) and _is_list(right)):
        return lines
    level = sum(y in after or y - 1 in after or y + 1 in after for y in before)
    edges = Box.around(list(before.values())), Box.around(list(after.values()))
    around_left, around_right = _panel_around(edges[0], other, panels), _panel_around(edges[1], one, panels)
    are_cards = around_left and around_right and around_right.x0 - around_left.x1 > _BETWEEN_CARDS
    if are_cards or ((around_left or around_right) and level < lines):  # unlike the shaded columns of a table
        return lines
    return lines if level < lines / 2 and _is_compact(before) and _is_compact(after) else 0


def _lines_high(edge: Edge) -> int:
    return sum(max(1, round((p.bottom - p.top) / _LINE_HEIGHT)) if p.block else 1 for p in edge.values())


def _blocks_beside(side: list[Segment], other: Box) -> float:
    """The height of its tables and pictures, as far as they stand level with the other side."""
    return sum(
        max(0, min(segment.bottom, other.bottom) - max(segment.top, other.top)) for segment in side if segment.block
    )


def _is_side_heading(left: list[Segment], right: list[Segment]) -> bool:
    """A title that stands beside the text, in much larger type."""
    if len(left) > _MOST_HEADING_LINES or len(right) < 2:
        return False
    is_one_title = Box.around(left).height < _LOOSEST_BLOCK * len(left) * left[0].size
    return is_one_title and min([segment.size for segment in left]) > _SIDE_HEADING_SIZE * usual_size(right)


def _is_prose(edge: Edge, segments_on_side: int) -> bool:
    texts = [segment for segment in edge.values() if not segment.block]
    if not texts:
        return True
    widths = sorted([(segment.x1 - segment.x0) / segment.size for segment in texts])
    if widths[len(widths) * 3 // 4] < _NARROWEST_PROSE:
        return False
    if median(widths) >= _PLAINLY_PROSE and (len(texts) > 4 or segments_on_side == len(edge)):
        return True
    # Narrow lines are prose where sentences run on from one to the next.
    return sum(segment.text[0].islower() for segment in texts) >= max(2, len(texts) * _RUNNING_ON)


def _runs_past(edge: Edge, other: Edge) -> bool:
    """Tells whether it is justified prose, whose sentences go on where the other side starts afresh."""
    lines = [edge[y] for y in sorted(edge) if not edge[y].block]
    width = max([line.x1 - line.x0 for line in lines], default=0)
    if len(lines) < 2 * _FEWEST_ROWS or width < _PLAINLY_PROSE * lines[0].size:
        return False
    fresh = [y for y, segment in other.items() if segment.text and not segment.text[0].islower()]
    going_on = [
        line.y
        for above, line in itertools.pairwise(lines)
        if above.x1 - above.x0 > width - 1 and line.text[0].islower()
    ]
    passed = [y for y in fresh if any(abs(y - each) < lines[0].size / 2 for each in going_on)]
    return len(passed) > max(_FEWEST_ROWS, _RUNNING_ON * len(fresh))


def _are_rows_of_wrapped_cells(left: list[Segment], right: list[Segment]) -> bool:
    """Under a line of headings, all the cells start afresh together, row after row. Columns of prose do not."""
    lines = list(itertools.dropwhile(lambda line: len(line) == 1, rows_down_the_page(left + right)))
    if any(segment.block for line in lines for segment in line) or len(lines) <= _FEWEST_ROWS:
        return False
    steps = [(line[0].y - above[0].y) / line[0].size for above, line in itertools.pairwise(lines)]
    padded = min(steps) + _ROW_PADDING
    starts = [line for line, step in zip(lines[1:], steps, strict=True) if step > padded]
    headings = lines[0]
    is_headed = len(headings) > 2 or all(segment.spans[0].style.bold and segment.word_count < 4 for segment in headings)
    if not is_headed or len(headings) < 2 or len(starts) < _FEWEST_ROWS - 1:
        return False
    is_whole = [len(line) == len(headings) and not line[0].text[0].islower() for line in starts]
    return sum(is_whole) > len(starts) * 0.7


def _is_panel(edge: Edge) -> bool:
    """It has words in type of more than one size, which the column of a table has not."""
    texts = [segment for segment in edge.values() if segment.spans]
    if len(texts) < 2 or not all(segment.last_word[:1].isalpha() or segment.word_count > 2 for segment in texts):
        return False
    sizes = [segment.size for segment in texts]
    return max(sizes) > _OTHER_SIZE * min(sizes) and max([(p.x1 - p.x0) / p.size for p in texts]) > _NARROWEST_PROSE


def _is_list(side: list[Segment]) -> bool:
    """A bullet with no words after it is a mark in a table."""
    openings = [" ".join([segment.text for segment in line]).split(None, 2) for line in rows_down_the_page(side)]
    return sum(len(words) > 1 and list_labels.is_bullet(words[0]) and words[1][0].isalnum() for words in openings) > 1


def _panel_around(side: Box, other: Box, panels: list[Box]) -> Box | None:
    """A sidebar or a card."""
    return next((panel for panel in panels if panel.grown(2, 2).holds(side) and not panel.meets(other)), None)


def _is_compact(edge: Edge) -> bool:
    """Its lines follow each other as in a block of text, unlike labels that stand beside the middle of a row."""
    steps = [(below - above) / edge[below].size for above, below in itertools.pairwise(sorted(edge))]
    return not steps or median(steps) < _LOOSEST_BLOCK
