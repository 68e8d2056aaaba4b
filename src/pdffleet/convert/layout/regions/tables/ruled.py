"""Finds the cells of tables that are drawn as a grid."""

import bisect
import itertools
from collections import Counter

from pdffleet.convert.layout.blocks import captions
from pdffleet.convert.layout.lines import rows_down_the_page, segments_of
from pdffleet.convert.layout.regions.tables.cells import Plan, Slot
from pdffleet.convert.layout.regions.tables.grids import Grid
from pdffleet.convert.layout.regions.tables.rules import NEAR, Ruling
from pdffleet.convert.layout.regions.tables.structure.recognition import structure_of
from pdffleet.convert.marks import Box, Word

_LOWEST_BLANK, _NARROWEST_BLANK = 10, 30  # points
_TALLEST_ROW = 24  # points, for a row of one line
_EMPTIEST = 0.2  # the least share of cells with text
_MOST_WORDS_A_CELL = 150  # more than this, in a grid of few cells, is a frame around the page's text
_FEW_CELLS, _MOST_WORDS_A_HEADING = 8, 60
_FEWEST_BOXED_ROWS, _MOST_WORDS_A_BOXED_ROW = 4, 25  # for a table of one column
_MORE_CELLS = 1.05  # if the text shows this many times more cells than the rules do, some rules are missing
_TOUCHING = 0.2  # ems


def plan_of_grid(
    grid: Grid, words: list[Word], rotated: list[tuple[Word, Box]], ruling: Ruling
) -> tuple[Plan, Box] | None:
    """Returns the plan and the box of the table in a grid, or None. `rotated` holds rotated words with their boxes.

    A title or a note that is inside the grid is left out of the table.
    """
    if len(words) + len(rotated) < 2 or _is_part_of_stack(grid, ruling):
        return None
    slots = _without_title_and_notes(_slots(grid, words, rotated), len(grid.xs) - 1)
    plan = Plan(slots, 0, *_blanks(slots, grid))
    filled = plan.filled
    if len(filled) < 2:
        return None
    top, bottom = min([slot.row for slot in slots]), max([slot.row + slot.rows for slot in slots])
    box = Box(grid.xs[0], grid.ys[top], grid.xs[-1], grid.ys[bottom])
    rows_of_cells = (len(segments_of(slot.words)) > 2 for slot in filled if _is_one_line(slot))
    if len(grid.xs) == 2 and sum(rows_of_cells) > len(filled) / 2:
        return None  # a frame around ruled rows, whose columns only the text shows
    inner, apart = ruling.within(box), {word for word, _ in rotated}
    horizontal = [word for slot in filled for word in slot.words if word not in apart]
    if inner.verticals and horizontal and (len(grid.ys) <= _FEWEST_BOXED_ROWS or any(map(_may_be_several, filled))):
        by_text = structure_of(rows_down_the_page(segments_of(horizontal)), inner)
        if len(by_text.plan.slots) > _MORE_CELLS * len(filled) + 1 or len(by_text.columns) >= len(grid.xs):
            plan = by_text.plan
    return (plan, box) if _holds_data(plan, len(grid.xs) - 1) else None


def _is_part_of_stack(grid: Grid, ruling: Ruling) -> bool:
    """Returns whether an open-sided grid has more horizontal rules beyond its vertical ones, as in LaTeX's booktabs."""
    box = grid.box
    beyond = [
        rule for rule in ruling.horizontals_in(box.grown(0, _TALLEST_ROW)) if not box.top <= rule.at <= box.bottom
    ]
    return grid.is_open and any(abs(rule.start - box.x0) + abs(rule.end - box.x1) < NEAR for rule in beyond)


def _slots(grid: Grid, words: list[Word], rotated: list[tuple[Word, Box]]) -> list[Slot]:
    cover, xs, ys = grid.slots(), grid.xs, grid.ys
    middles = [(word, (word.x0 + word.x1) / 2, word.y - word.size / 3) for word in words]
    square = [(word, box) for word, box in rotated if not word.angle % 90]
    middles += [(word, (box.x0 + box.x1) / 2, (box.top + box.bottom) / 2) for word, box in square]
    for word, x, y in middles:
        if slot := cover.get((bisect.bisect(ys, y) - 1, bisect.bisect(xs, x) - 1)):
            slot.words.append(word)
    return list(dict.fromkeys(cover.values()))


def _without_title_and_notes(slots: list[Slot], width: int) -> list[Slot]:
    def opening(slot: Slot) -> str:
        return " ".join([word.text for word in slot.words[:3]]) if slot.columns == width else ""

    if captions.opens_caption(opening(slots[0])):
        del slots[0]
    while slots and captions.opens_note(opening(slots[-1])):
        del slots[-1]
    return slots


def _blanks(slots: list[Slot], grid: Grid) -> tuple[list[int], list[int]]:
    """Returns the empty rows and the empty columns that have several cells and are large enough to write in."""
    filled, empty = [slot for slot in slots if slot.words], [slot for slot in slots if not slot.words]
    in_row = Counter(slot.row for slot in empty if slot.rows == 1)
    in_column = Counter(slot.column for slot in empty if slot.columns == 1)
    rows = {row for row, count in in_row.items() if count > 1 and grid.ys[row + 1] - grid.ys[row] > _LOWEST_BLANK}
    columns = {at for at, count in in_column.items() if count > 1 and grid.xs[at + 1] - grid.xs[at] > _NARROWEST_BLANK}
    return sorted(rows - {slot.row for slot in filled}), sorted(columns - {slot.column for slot in filled})


def _is_one_line(slot: Slot) -> bool:
    return abs(slot.words[0].y - slot.words[-1].y) < slot.words[0].size / 2


def _may_be_several(slot: Slot) -> bool:
    """Returns whether a ruled cell may really hold several cells. Prose, however it wraps, is one cell."""
    if slot.rows > 2 and len({round(word.y) for word in slot.words if not word.text.islower()}) >= slot.rows:
        return True
    for word, following in itertools.pairwise(slot.words):
        gap = (following.x0 - word.x1) / word.size
        are_names = word.style.mono and following.style.mono and word.x0 == following.x0
        if gap > 1 or are_names or (following.text[-1].isdigit() and not -_TOUCHING < gap < _TOUCHING):
            return True
    return False


def _holds_data(plan: Plan, ruled_columns: int) -> bool:
    filled = plan.filled
    rows, columns = len({slot.row for slot in filled}), len({slot.column for slot in filled})
    longest = max([len(slot.words) for slot in filled])
    if columns == 1:
        return ruled_columns == 1 and rows >= _FEWEST_BOXED_ROWS and longest <= _MOST_WORDS_A_BOXED_ROW
    if rows == 1:  # a worksheet has only its headings
        return len(plan.blank_rows) > 1 and filled[0].row < plan.blank_rows[0]
    if len(filled) < max(3, _EMPTIEST * rows * columns):
        return False
    if (
        len(filled) < _FEW_CELLS
        and max([len(slot.words) for slot in filled if slot.row == filled[0].row]) > _MOST_WORDS_A_HEADING
    ):
        return False
    return longest <= _MOST_WORDS_A_CELL or len(filled) >= _FEW_CELLS
