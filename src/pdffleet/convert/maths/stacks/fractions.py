"""Combines a bar with the atoms around it into a fraction, a root, an overline, an underline or an underscore."""

from pdffleet.convert.marks import Box
from pdffleet.convert.maths.atoms import SCRIPT_SIZE, Atom, Sheet, gap_between, joined, left_edge
from pdffleet.convert.maths.parsing import parsed
from pdffleet.convert.maths.rows import SAME_BASELINE
from pdffleet.convert.maths.stacks.placing import (
    OFF_CENTRE,
    TALLEST,
    WIDEST_LINE,
    line_like,
    nearest_row,
    neighbour_on_axis,
)
from pdffleet.convert.maths.symbols import leaf_of
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content.formula import EMPTY, QUAD, Node, leaves_of

# In ems.
FRACTION_GAP = 0.85  # the largest gap from a bar to its numerator or denominator
LINE_GAP = 0.33  # the same, for an overline or an underline
_OVERHANG_LEFT, _OVERHANG_RIGHT = 0.2, 0.3  # by which a numerator may extend beyond its bar
_PADDING = 0.5  # by which a bar may extend beyond its wider side, at each end
_BESIDE = 0.6  # the largest gap between neighbours in a line
_FURTHEST_CELL = 12
_WIDEST_UNDERSCORE = 0.6
_TOUCHING = 0.12

_LONGEST_NAME = 3  # letters: a line at a longer word is a table's rule or an underline


def take_bar(sheet: Sheet, bar: Box, bounds: list[Box], beside_bars: list[Box]) -> None:
    """Builds the fraction, overline, underline or underscore that a bar belongs to.

    Its contents reach no further than the bars in `bounds`. `beside_bars` are the bars at the same height.
    """
    over, under = sides_of(sheet, bar, bounds)
    if over and under and _take_fraction(sheet, bar, over, under, beside_bars):
        return
    if not _take_line(sheet, bar, over, under):
        _take_underscore(sheet, bar)


def sides_of(sheet: Sheet, bar: Box, bounds: list[Box]) -> tuple[list[Atom], list[Atom]]:
    """Returns the rows that are centred over and under a bar. Either may be empty."""
    y = (bar.top + bar.bottom) / 2
    top = max([other.bottom for other in bounds if other.bottom < y], default=y - TALLEST)
    bottom = min([other.top for other in bounds if other.top > y], default=y + TALLEST)
    near = sheet.within(bar.x0, top, bar.x1, bottom)
    over = nearest_row([atom for atom in near if atom.top + atom.bottom < 2 * y], y, True, FRACTION_GAP)
    under = nearest_row([atom for atom in near if atom.top + atom.bottom > 2 * y], y, False, FRACTION_GAP)
    return over if _is_centred(over, bar) else [], under if _is_centred(under, bar) else []


def _is_centred(atoms: list[Atom], bar: Box) -> bool:
    if not atoms:
        return False
    box, size = Box.around(atoms), max([atom.size for atom in atoms])
    is_covered = bar.x0 - _OVERHANG_LEFT * size < box.x0 and box.x1 < bar.x1 + _OVERHANG_RIGHT * size
    return is_covered and abs(box.x0 + box.x1 - bar.x0 - bar.x1) / 2 < OFF_CENTRE * size


def _fills(atoms: list[Atom], bar: Box) -> bool:
    return bool(atoms) and bar.width - Box.around(atoms).width < 2 * _PADDING * max([atom.size for atom in atoms])


def _take_fraction(sheet: Sheet, bar: Box, over: list[Atom], under: list[Atom], beside_bars: list[Box]) -> bool:
    """Builds a fraction and returns True, unless the bar is a table's rule or lies between two lines of text."""
    atoms = over + under
    if not (_fills(over, bar) or _fills(under, bar)) or any(atom.is_word and atom.is_faulty for atom in atoms):
        return False
    upper, lower = parsed(over), parsed(under)
    fraction = Node("fraction", "", (upper.node, lower.node))
    if any(leaf.text == QUAD for leaf in leaves_of(fraction)):
        return False
    axis, size = (bar.top + bar.bottom) / 2, max([atom.size for atom in atoms])
    neighbour = neighbour_on_axis(sheet, bar, axis, size)
    is_bracketed = any(atom.is_floating for atom in sheet.within(bar.x0 - size, axis - 1, bar.x0, axis + 1))
    if not (is_bracketed or (neighbour and gap_between(neighbour, bar) < _BESIDE * neighbour.size)):
        has_letters = any(leaf.kind == "letter" and leaf.alphabet != "normal" for leaf in leaves_of(fraction))
        if not has_letters and any(atom.is_word and atom.node.kind != "number" for atom in atoms):
            return False
        if any(
            _continues(sheet, side, bar, beside_bars, _BESIDE if has_letters else _FURTHEST_CELL)
            for side in (over, under)
        ):
            return False
    if not neighbour and _is_in_brackets(sheet, bar, size):  # the next cell of its row gives its size
        neighbour = neighbour_on_axis(sheet, bar, axis, size, _FURTHEST_CELL)
    whole = joined(fraction, [upper, lower], upper, bar)
    whole.y, whole.size = line_like(neighbour, axis, size)
    sheet.stack(atoms, whole)
    return True


def _is_in_brackets(sheet: Sheet, bar: Box, size: float) -> bool:
    """Returns whether the fraction starts a row of a matrix or of cases."""
    near = sheet.within(bar.x0 - 2 * size, bar.top - TALLEST, bar.x0, bar.bottom + TALLEST)
    return any(atom.is_floating and atom.node.kind == "open" and atom.top < bar.top < atom.bottom for atom in near)


def _continues(sheet: Sheet, side: list[Atom], bar: Box, beside_bars: list[Box], reach: float) -> bool:
    """Returns whether the line of a numerator or denominator continues within `reach` ems, outside any fraction."""
    main = max(side, key=lambda atom: atom.size)
    size, slack = main.size, SAME_BASELINE * main.size
    line = sheet.within(bar.x0 - WIDEST_LINE, main.y - slack, bar.x1 + WIDEST_LINE, main.y + slack)
    beside = [atom for atom in line if -_OVERHANG_LEFT < gap_between(atom, bar) / size < reach and atom not in side]
    beside = [atom for atom in beside if atom.size > SCRIPT_SIZE * size and not atom.is_floating]
    return any(not any(other.x0 < atom.middle < other.x1 for other in beside_bars) for atom in beside)


def _take_line(sheet: Sheet, bar: Box, over: list[Atom], under: list[Atom]) -> bool:
    """Builds an overline, or with stronger evidence an underline, which prose has too. Returns whether it did."""
    lines = [(Box.around(under).top - bar.bottom, under, True)] if _fills(under, bar) else []
    lines += [(bar.top - Box.around(over).bottom, over, False)] if _fills(over, bar) else []
    for gap, atoms, is_over in sorted(lines, key=lambda line: line[0]):
        is_maths = any(atom.has_maths_letter or (is_over and (atom.is_maths or atom.is_variable)) for atom in atoms)
        is_maths = is_maths or (len(atoms) == 1 and atoms[0].is_variable)
        has_words = any(atom.is_word and len(atom.node.text) > _LONGEST_NAME for atom in atoms)
        if gap < LINE_GAP * atoms[0].size and is_maths and not has_words:
            base = parsed(atoms)
            node = Node("over", "‾", (base.node,)) if is_over else Node("under", "_", (base.node,))
            sheet.stack(atoms, joined(node, [base], base, bar))
            return True
    return False


def _take_underscore(sheet: Sheet, bar: Box) -> None:
    for before in sheet.within(bar.x0 - TALLEST, bar.top - 1, bar.x0, bar.bottom + 1):
        if abs(bar.x0 - before.x1) < _OVERHANG_LEFT * before.size and bar.width < _WIDEST_UNDERSCORE * before.size:
            atom = Atom(leaf_of("_"), bar.x0, bar.x1, bar.top, bar.bottom, before.y, before.size, (), bars=[bar])
            sheet.replace([], atom)
            return


def is_bar_of(radical: Atom, bar: Box) -> bool:
    slack = min(radical.size, radical.bottom - radical.top) / 3
    return abs(bar.x0 - radical.x1) < slack and abs(bar.top - radical.top) < slack


def take_root(sheet: Sheet, radical: Atom, bar: Box) -> None:
    inside = [atom for atom in sheet.within(bar.x0, bar.bottom, bar.x1, radical.bottom + 2) if atom is not radical]
    if not inside or not sheet.holds(radical):
        return
    base = parsed(inside)
    index = [atom for atom in _index_of(sheet, radical, base.size) if atom not in inside]
    parts = [radical, base, parsed(index)] if index else [radical, base]
    whole = joined(Node("root", "", (base.node, parts[2].node if index else EMPTY)), parts, base, bar)
    whole.is_maths = True
    sheet.stack([radical, *inside, *index], whole)


def _index_of(sheet: Sheet, radical: Atom, size: float) -> list[Atom]:
    """Returns a root's index: the small atoms that reach into the root sign, which a preceding superscript does not."""
    top = radical.top + (radical.bottom - radical.top) / 6
    near = sheet.within(radical.x0 - 2 * size, top, radical.x1, radical.bottom - size / 3)
    small = sorted([atom for atom in near if atom.size < SCRIPT_SIZE * size and atom is not radical], key=left_edge)
    runs = runs_of(small, lambda run, atom: max(atom.x0 - run[-1].x1, abs(atom.y - run[-1].y)) < _TOUCHING * atom.size)
    return runs[-1] if runs and runs[-1][-1].x1 > radical.x0 + size / 10 else []
