"""Decides whether the two sides of a gutter are read as columns, or across as the rows of a table or a form."""

import itertools
from operator import attrgetter
from statistics import median

from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.lines import Segment, rows_down_the_page, usual_size
from pdffleet.convert.marks import Box

# In ems.
_NARROWEST_PROSE, _PLAINLY_PROSE = 7, 12  # between these widths, a column may be prose or part of a table
_LOOSEST_BLOCK = 2.2  # from line to line: about double spacing
_ROW_PADDING = 0.25  # by which the step between rows exceeds the step between the lines of a cell
# Ratios of sizes.
_SIDE_HEADING_SIZE, _OTHER_SIZE = 1.5, 1.17

_LINE_HEIGHT = 14  # points, to weigh a table or a picture against lines of text
_BETWEEN_CARDS = 5  # points
_MOSTLY_BLOCKS = 0.4  # share of the height that the two sides have in common
_RUNNING_ON = 0.3  # share of the lines of prose that start in lower case
_MOST_HEADING_LINES = 4
_FEWEST_ROWS = 3

A_TABLE = -1

Edge = dict[int, Segment]  # the segments next to the gutter on one side, by baseline


def as_columns(left: list[Segment], right: list[Segment], panels: list[Box]) -> int:
    """Returns the evidence, counted in lines, that the sides are columns. 0 or A_TABLE means reading across."""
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
    aligned = sum(y in after or y - 1 in after or y + 1 in after for y in before)
    edges = Box.around(list(before.values())), Box.around(list(after.values()))
    around_left, around_right = _panel_around(edges[0], other, panels), _panel_around(edges[1], one, panels)
    are_cards = around_left and around_right and around_right.x0 - around_left.x1 > _BETWEEN_CARDS
    if are_cards or ((around_left or around_right) and aligned < lines):  # unlike the shaded columns of a table
        return lines
    return lines if aligned < lines / 2 and _is_compact(before) and _is_compact(after) else 0


def _lines_high(edge: Edge) -> int:
    return sum(max(1, round((p.bottom - p.top) / _LINE_HEIGHT)) if p.block else 1 for p in edge.values())


def _blocks_beside(side: list[Segment], other: Box) -> float:
    """Returns the total height of one side's tables and pictures, as far as they are beside the other side."""
    return sum(
        max(0, min(segment.bottom, other.bottom) - max(segment.top, other.top)) for segment in side if segment.block
    )


def _is_side_heading(left: list[Segment], right: list[Segment]) -> bool:
    """Returns whether the left side is a title beside the text, in a much larger font."""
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
    # Narrow lines are prose if sentences continue from one line to the next.
    return sum(segment.text[0].islower() for segment in texts) >= max(2, len(texts) * _RUNNING_ON)


def _runs_past(edge: Edge, other: Edge) -> bool:
    """Returns whether `edge` is justified prose whose sentences continue at heights where `other` starts new ones."""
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
    """Returns whether the sides are table rows: below a header, all cells start together, unlike columns of prose."""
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
    """Returns whether the side is a sidebar or a card: it has words in several font sizes, unlike a table column."""
    texts = [segment for segment in edge.values() if segment.spans]
    if len(texts) < 2 or not all(segment.last_word[:1].isalpha() or segment.word_count > 2 for segment in texts):
        return False
    sizes = [segment.size for segment in texts]
    return max(sizes) > _OTHER_SIZE * min(sizes) and max([(p.x1 - p.x0) / p.size for p in texts]) > _NARROWEST_PROSE


def _is_list(side: list[Segment]) -> bool:
    """Returns whether the side is a bulleted list. A bullet with no words after it is a table's mark instead."""
    openings = [" ".join([segment.text for segment in line]).split(None, 2) for line in rows_down_the_page(side)]
    return sum(len(words) > 1 and list_labels.is_bullet(words[0]) and words[1][0].isalnum() for words in openings) > 1


def _panel_around(side: Box, other: Box, panels: list[Box]) -> Box | None:
    """Returns the panel, such as a sidebar or a card, that contains `side` and does not touch `other`."""
    return next((panel for panel in panels if panel.grown(2, 2).holds(side) and not panel.meets(other)), None)


def _is_compact(edge: Edge) -> bool:
    """Returns whether the lines are as close as in a block of text, unlike labels that are centred beside rows."""
    steps = [(below - above) / edge[below].size for above, below in itertools.pairwise(sorted(edge))]
    return not steps or median(steps) < _LOOSEST_BLOCK
