"""What a bar makes of the atoms at it: a fraction, a root, a line over or under them, or an underscore."""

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

# Ems.
FRACTION_GAP = 0.85  # the most from a bar to the ink of its numerator or denominator
LINE_GAP = 0.33  # the same, for a line over or under something
_OVERHANG_LEFT, _OVERHANG_RIGHT = 0.2, 0.3  # of a numerator over its bar
_PADDING = 0.5  # the most by which a bar is longer than its wider side, at each end
_BESIDE = 0.6  # the most between neighbours in a line
_FURTHEST_CELL = 12
_WIDEST_UNDERSCORE = 0.6
_TOUCHING = 0.12

_LONGEST_NAME = 3  # letters: a line at a longer word is a table's rule or an underline


def take_bar(sheet: Sheet, bar: Box, bounds: list[Box], level: list[Box]) -> None:
    """Its sides reach no further than the bars that are its `bounds`. `level` are those at its height."""
    over, under = sides_of(sheet, bar, bounds)
    if over and under and _take_fraction(sheet, bar, over, under, level):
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


def _take_fraction(sheet: Sheet, bar: Box, over: list[Atom], under: list[Atom], level: list[Box]) -> bool:
    """Returns False for what is rather a table's rule, or a line under one line of text and over the next."""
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
        if any(_goes_on(sheet, side, bar, level, _BESIDE if has_letters else _FURTHEST_CELL) for side in (over, under)):
            return False
    if not neighbour and _is_in_brackets(sheet, bar, size):  # the next cell of its row tells its size
        neighbour = neighbour_on_axis(sheet, bar, axis, size, _FURTHEST_CELL)
    whole = joined(fraction, [upper, lower], upper, bar)
    whole.y, whole.size = line_like(neighbour, axis, size)
    sheet.stack(atoms, whole)
    return True


def _is_in_brackets(sheet: Sheet, bar: Box, size: float) -> bool:
    """Tells whether it opens a row of a matrix or of cases."""
    near = sheet.within(bar.x0 - 2 * size, bar.top - TALLEST, bar.x0, bar.bottom + TALLEST)
    return any(atom.is_floating and atom.node.kind == "open" and atom.top < bar.top < atom.bottom for atom in near)


def _goes_on(sheet: Sheet, side: list[Atom], bar: Box, level: list[Box], reach: float) -> bool:
    """Tells whether the line of a side goes on within so many ems of the bar, other than in another fraction."""
    main = max(side, key=lambda atom: atom.size)
    size, slack = main.size, SAME_BASELINE * main.size
    line = sheet.within(bar.x0 - WIDEST_LINE, main.y - slack, bar.x1 + WIDEST_LINE, main.y + slack)
    beside = [atom for atom in line if -_OVERHANG_LEFT < gap_between(atom, bar) / size < reach and atom not in side]
    beside = [atom for atom in beside if atom.size > SCRIPT_SIZE * size and not atom.is_floating]
    return any(not any(other.x0 < atom.middle < other.x1 for other in level) for atom in beside)


def _take_line(sheet: Sheet, bar: Box, over: list[Atom], under: list[Atom]) -> bool:
    """Prose is underlined too, so a line under something needs the surer sign of a formula."""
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
    """Returns the small atoms that reach into the crook of a root sign, which a superscript before it does not."""
    top = radical.top + (radical.bottom - radical.top) / 6
    near = sheet.within(radical.x0 - 2 * size, top, radical.x1, radical.bottom - size / 3)
    small = sorted([atom for atom in near if atom.size < SCRIPT_SIZE * size and atom is not radical], key=left_edge)
    runs = runs_of(small, lambda run, atom: max(atom.x0 - run[-1].x1, abs(atom.y - run[-1].y)) < _TOUCHING * atom.size)
    return runs[-1] if runs and runs[-1][-1].x1 > radical.x0 + size / 10 else []
