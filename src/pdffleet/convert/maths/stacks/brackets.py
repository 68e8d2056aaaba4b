"""Pairs tall brackets, and reads the matrices and cases between them."""

import bisect
import itertools
from collections.abc import Iterator

from pdffleet.convert.marks import Box
from pdffleet.convert.maths.atoms import AXIS, SCRIPT_SIZE, Atom, Sheet, joined, left_edge
from pdffleet.convert.maths.parsing import CONDITIONS, formula_of, terms_of
from pdffleet.convert.maths.rows import rows_of
from pdffleet.convert.maths.stacks.placing import line_like, move_to_baseline, neighbour_on_axis
from pdffleet.convert.maths.symbols import EQUATION_NUMBER
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content.formula import EMPTY, NO_BRACKET, QUAD, Node, table

# In ems.
_SAME_HEIGHT, _ON_THE_AXIS = 0.12, 0.015
_TIGHTEST_ROWS = 0.55  # from baseline to baseline
_COLUMN_GAP = 0.36  # more than the space around a relation or between words
_CASE_GAP, _WIDEST_CASE_GAP = 0.8, 7
_WIDEST_CASES = 500  # points

Pair = tuple[Atom | None, Atom | None]


def is_bracket(atom: Atom) -> bool:
    return atom.is_floating and (atom.node.kind in ("open", "close") or atom.node.text in ("|", "‖"))


def pairs_of(brackets: list[Atom]) -> Iterator[Pair]:
    """Yields (opening, closing) pairs of brackets of equal height, with None for a missing partner."""
    by_height = sorted(brackets, key=lambda atom: atom.y)
    for group in runs_of(by_height, lambda run, atom: atom.y - run[-1].y < _SAME_HEIGHT * atom.size / 2):
        opened: list[Atom] = []
        for atom in sorted(group, key=left_edge):
            fitting = [each for each in opened[-8:] if _closes(atom, each)]
            if fitting:
                opened.remove(fitting[-1])
                yield fitting[-1], atom
            elif atom.node.kind == "close":
                yield None, atom
            else:
                opened.append(atom)
        yield from ((atom, None) for atom in opened)


def _closes(atom: Atom, opening: Atom) -> bool:
    if abs(atom.top - opening.top) > _SAME_HEIGHT * atom.size:
        return False
    if atom.node.kind == "close":
        return opening.node.kind == "open" and (opening.node.text == "{") == (atom.node.text == "}")
    return atom.node.kind != "open" and atom.node == opening.node


def take_brackets(sheet: Sheet, opening: Atom | None, closing: Atom | None) -> None:
    """Builds a matrix or cases from brackets around several rows. Other brackets move to their contents' baseline."""
    brackets = [each for each in (opening, closing) if each and sheet.holds(each)]
    if len(brackets) < bool(opening) + bool(closing):
        return
    first = brackets[0]
    if opening and closing:
        inside = [
            a for a in sheet.within(opening.middle, first.top, closing.middle, first.bottom + 1) if a not in brackets
        ]
    else:
        inside = _beside(sheet, first) if first.node.text in "{}" else []
    size = max([atom.size for atom in inside if not atom.is_floating], default=0)
    main = [atom for atom in inside if atom.size > SCRIPT_SIZE * size and not atom.is_floating]
    if main and max([atom.y for atom in main]) - min([atom.y for atom in main]) > size / 2:
        for atom in [atom for atom in inside if atom.is_floating]:
            move_to_baseline(sheet, atom)
        _take_matrix(sheet, opening, closing, rows_of(inside))
        return
    holds_a_line = main and opening and closing and main[0].y - first.y > size / 20
    for bracket in brackets:
        bracket.is_tall = True
        if holds_a_line:
            sheet.move(bracket, main[0].y, size)
        else:
            move_to_baseline(sheet, bracket)


def fit_to_script(sheet: Sheet, bracket: Atom) -> None:
    """Moves a full-size bracket into an exponent, as a tall bracket, if it is centred on that exponent's axis."""
    size, y, axis = bracket.size, bracket.y, bracket.y - AXIS * bracket.size
    near = sheet.within(bracket.x0 - 2 * size, axis, bracket.x1 + 2 * size, y + _ON_THE_AXIS * size)
    if any(y - atom.y < _ON_THE_AXIS * size and atom.node.kind not in ("open", "close") for atom in near):
        return  # it is on the baseline of its neighbours
    for atom in near:
        if atom.size < SCRIPT_SIZE * size and abs(atom.y - AXIS * atom.size - axis) < _ON_THE_AXIS * size:
            bracket.is_tall = True
            sheet.move(bracket, atom.y, atom.size)
            return


def _beside(sheet: Sheet, brace: Atom) -> list[Atom]:
    """Returns the cases of a single brace: the atoms next to it, and further columns on the same baselines."""
    sign = 1 if brace.node.text == "{" else -1
    x0, x1 = sorted((brace.middle, brace.middle + sign * _WIDEST_CASES))
    near = [atom for atom in sheet.within(x0, brace.top, x1, brace.bottom + 1) if atom is not brace]
    found: list[Atom] = []
    edge = brace.x1 if sign > 0 else brace.x0
    for column in _columns(near, _CASE_GAP)[::sign]:
        box, size = Box.around(column), max([atom.size for atom in column])
        gap = (box.x0 - edge if sign > 0 else edge - box.x1) / size
        is_aligned = all(any(abs(a.y - b.y) < size / 20 for b in found) for a in column if a.size == size)
        is_number = EQUATION_NUMBER.fullmatch("".join([atom.node.text for atom in column]))
        if gap > _WIDEST_CASE_GAP or (found and (is_number or not is_aligned)):
            break
        found, edge = found + column, box.x1 if sign > 0 else box.x0
    if len(rows := rows_of(found)) > 2:  # what follows the cases, such as a full stop, is on the brace's own line
        for row in rows[1:-1]:
            others = Box.around([atom for each in rows if each is not row for atom in each])
            if row[0].x0 > others.x1 - 1 if sign > 0 else row[-1].x1 < others.x0 + 1:
                return [atom for atom in found if atom not in row]
    return found


def _columns(atoms: list[Atom], least_gap: float) -> list[list[Atom]]:
    columns: list[list[Atom]] = []
    edge, size = float("-inf"), max([atom.size for atom in atoms if not atom.is_floating], default=0)
    for atom in sorted(atoms, key=left_edge):
        if atom.x0 - edge > least_gap * size:
            columns.append([])
        columns[-1].append(atom)
        edge = max(edge, atom.x1)
    return columns


def _column_starts(lines: list[list[Atom]]) -> list[float]:
    """Returns the x at which each column starts. Aligned words, such as the "if" of cases, start a column."""
    columns = _columns([term for line in lines for term in line], _COLUMN_GAP)
    starts = [columns[0][0].x0]
    for before, column in itertools.pairwise([*columns, []]):
        words = [term for term in before if term.is_word and term.node.text in CONDITIONS]
        is_lined_up = len(words) > 1 and words[1].x0 - words[0].x0 < _SAME_HEIGHT
        if is_lined_up and words[0] is not before[0]:
            starts.append(words[0].x0)
        if column and not (is_lined_up and before[-1] in words and column[0].x0 - before[-1].x1 < words[0].size):
            starts.append(column[0].x0)
    return starts


def _case_starts(lines: list[list[Atom]], starts: list[float]) -> list[float]:
    """Returns the starts of two columns, for the values and the conditions of cases, split at the widest gap.

    All columns are kept if a line skips the first column of its condition, since that empty cell would be lost.
    """
    ends = [term.x1 for line in lines for term in line]
    split = max(starts[1:], key=lambda x: x - max([end for end in ends if end < x + 1], default=x))
    at = starts.index(split)
    filled = [{bisect.bisect(starts, term.x0) - 1 for term in line} for line in lines]
    return starts if any(at not in columns and at < max(columns) for columns in filled) else [starts[0], split]


def _take_matrix(sheet: Sheet, opening: Atom | None, closing: Atom | None, rows: list[list[Atom]]) -> None:
    lines, brackets = list(map(terms_of, rows)), [each for each in (opening, closing) if each]
    marks = "".join([each.node.text if each else NO_BRACKET for each in (opening, closing)])
    are_cases = marks == "{" + NO_BRACKET
    starts = _column_starts(lines)
    if are_cases and len(starts) > 2:
        starts = _case_starts(lines, starts)
    grid = [_cells(line, starts) for line in lines]
    inside = table("cases" if are_cases else "matrix", [[each.node if each else EMPTY for each in row] for row in grid])
    cells = [cell for row in grid for cell in row if cell]
    whole = joined(Node("fenced", marks, (inside,)), brackets + cells, brackets[0])
    axis, size = brackets[0].y, max([cell.size for cell in cells])
    whole.y, whole.size = line_like(neighbour_on_axis(sheet, whole, axis, size), axis, size)
    # Overlapping rows, or a column-wide gap inside a cell, mean that this is not a matrix or has been misread.
    whole.is_faulty |= any(low[0].y - high[0].y < _TIGHTEST_ROWS * size for high, low in itertools.pairwise(lines))
    whole.is_faulty |= not are_cases and any(part.text == QUAD for cell in cells for part in cell.node.parts)
    sheet.stack([*brackets, *[atom for row in rows for atom in row]], whole)


def _cells(line: list[Atom], starts: list[float]) -> list[Atom | None]:
    cells: list[list[Atom]] = [[] for _ in starts]
    for term in line:
        cells[bisect.bisect(starts, term.x0) - 1].append(term)
    return [formula_of(cell) if cell else None for cell in cells]
