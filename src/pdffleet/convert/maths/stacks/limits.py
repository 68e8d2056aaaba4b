"""Joins an operator or an arrow to the small rows that are centred over and under it."""

from collections.abc import Iterator

from pdffleet.convert.marks import Box
from pdffleet.convert.maths.atoms import SCRIPT_SIZE, Atom, Sheet, gap_between, joined
from pdffleet.convert.maths.parsing import parsed
from pdffleet.convert.maths.rows import rows_of
from pdffleet.convert.maths.stacks.placing import ASCENT, OFF_CENTRE, nearest_row
from pdffleet.convert.maths.symbols import INTEGRALS, LIMIT_FUNCTIONS
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content.formula import EMPTY, OPERATORS, Node, core_of, table

_TAKE_LIMITS = LIMIT_FUNCTIONS.union("=→←↔⟶⟵⟷⇒⟹⇔⟺∼≈≃≡⇌≤≥<>↦⊗⊕∪∩∨∧")

# In ems of the limit: the largest gaps from it to its base, or to the limit's previous row.
_OPERATOR_GAP, _RELATION_GAP, _ROW_GAP = 0.89, 0.43, 0.62
# In ems of the base.
_DISPLAYED = 1.3  # the least height of an integral that is not in a line of text
_WIDEST_HALF = 12
_NEXT_OPERATOR = 2
_INTEGRAL_PENALTY = 0.3  # an integral seldom has limits over and under it
_SLANT = 0.57  # by which the limits of a displayed integral may be off centre
_OVERLAP = 0.2
_SCRIPT_GAP = 0.17
_TOUCHING, _APART = 0.125, 0.5


def takes_limits(atom: Atom) -> bool:
    return atom.node.kind == "large" or atom.node.text in _TAKE_LIMITS


def take_limits(sheet: Sheet, base: Atom) -> None:
    taken: set[Atom] = set()
    under, over = list(_limit_rows(sheet, base, False, taken)), list(_limit_rows(sheet, base, True, taken))
    if under or over:
        lower, upper = list(map(parsed, under)), list(map(parsed, reversed(over)))
        whole = joined(Node("limits", "", (base.node, _limit(lower), _limit(upper))), [base, *lower, *upper], base)
        sheet.stack([base, *[atom for atoms in under + over for atom in atoms]], whole)
    elif base.node.kind == "name" and (name := _with_prefix(sheet, base)):
        take_limits(sheet, name)


def _limit(rows: list[Atom]) -> Node:
    if len(rows) > 1:
        return table("stack", [[row.node] for row in rows])
    return rows[0].node if rows else EMPTY


def _with_prefix(sheet: Sheet, name: Atom) -> Atom | None:
    """Joins a name such as "sup" or "max" to a "lim" or "arg" before it, since the limit may be centred under both."""
    for before in sheet.within(name.x0 - 1.5 * name.size, name.y - 0.1, name.x0, name.y + 0.1):
        text = before.node.text + name.node.text
        if before.node.kind == "name" and text in LIMIT_FUNCTIONS and name.x0 - before.x1 < _APART * name.size:
            sheet.replace([before, name], whole := joined(Node("name", text), [before, name], name))
            return whole
    return None


def _limit_rows(sheet: Sheet, base: Atom, is_over: bool, taken: set[Atom]) -> Iterator[list[Atom]]:
    """Yields the rows of a limit from the base outwards, and adds their atoms to `taken`."""
    size, edge, middle = base.size, base.top if is_over else base.bottom, base.middle
    is_slanted = base.node.text in INTEGRALS and base.bottom - base.top > _DISPLAYED * size
    slack = (_SLANT if is_slanted else OFF_CENTRE) * size
    beside = sheet.within(base.x0 - 2 * size, base.y - size / 2, base.x1 + 2 * size, base.y + size / 2)
    rivals = [atom for atom in beside if atom.node.kind == "large" and atom is not base]
    furthest = _RELATION_GAP if base.node.kind in OPERATORS else _OPERATOR_GAP
    while True:
        top, bottom = (edge - size, edge + size / 20) if is_over else (edge + size / 8, edge + 1.5 * size)
        near = _small(sheet.within(base.x0 - size / 2, top, base.x1 + size / 2, bottom), size)
        central = [atom for atom in near if atom.x0 < middle + 2 * slack and middle - 2 * slack < atom.x1]
        if not (central := nearest_row(central, edge, is_over, furthest)):
            return
        band = _small(sheet.within(middle - _WIDEST_HALF * size, top, middle + _WIDEST_HALF * size, bottom), size)
        atoms = _centred_part(next(row for row in rows_of(band) if central[0] in row), base, slack, rivals)
        if not atoms or not taken.isdisjoint(atoms) or _is_script(sheet, box := Box.around(atoms), base):
            return
        if _is_nearer_to_another(sheet, box, base):
            return
        if (box.bottom - edge if is_over else edge - box.top) > _OVERLAP * size:
            return  # a script in the curve of an integral
        taken.update(atoms)
        yield atoms
        edge, furthest = box.top if is_over else box.bottom, _ROW_GAP


def _small(atoms: list[Atom], size: float) -> list[Atom]:
    return [atom for atom in atoms if atom.size < SCRIPT_SIZE * size and not atom.is_body]


def _is_script(sheet: Sheet, box: Box, base: Atom) -> bool:
    """Returns whether the box's contents touch a letter on another line, and so are that letter's script."""
    size = base.size
    return any(
        atom.size > SCRIPT_SIZE * size and -_OVERLAP < (box.x0 - atom.x1) / size < _SCRIPT_GAP
        for atom in sheet.within(box.x0 - size, box.top, box.x0, box.bottom + ASCENT * size)
        if atom is not base and not atom.is_floating and abs(atom.y - base.y) > _OVERLAP * size
    )


def _is_nearer_to_another(sheet: Sheet, box: Box, base: Atom) -> bool:
    """Returns whether the box's contents are more likely a limit or a script of an operator on the next line."""

    def distance(atom: Atom) -> float:
        gap = max(atom.top - box.bottom, box.top - atom.bottom)
        return gap + _INTEGRAL_PENALTY * atom.size if gap > 0 and core_of(atom.node).text in INTEGRALS else gap

    reach = _NEXT_OPERATOR * base.size
    near = sheet.within(box.x0 - reach, box.top - reach, box.x1 + reach, box.bottom + reach)
    others = [atom for atom in near if core_of(atom.node).kind == "large" and abs(atom.y - base.y) > base.size]
    others = [atom for atom in others if atom.size > SCRIPT_SIZE * base.size]  # and not in the limit itself
    return any(gap_between(atom, box) < _OVERLAP * base.size and distance(atom) < distance(base) for atom in others)


def _centred_part(row: list[Atom], base: Atom, slack: float, rivals: list[Atom]) -> list[Atom]:
    """Returns the part of a row that is centred on the base.

    The limits of two sums may nearly touch, so the part excludes anything at the neighbouring operators (`rivals`), and
    neighbouring parts that are whole limits by themselves.
    """
    middle = base.middle
    stretch = min(_runs(row, _APART * base.size), key=lambda run: max(run[0].x0 - middle, middle - run[-1].x1))
    parts = _runs(stretch, _TOUCHING * base.size)
    boxes = list(map(Box.around, parts))
    fits = [
        [atom for part in parts[start : end + 1] for atom in part]
        for start, first in enumerate(boxes)
        for end, last in enumerate(boxes)
        if start <= end and abs((first.x0 + last.x1) / 2 - middle) < slack and first.x0 < base.x1 and base.x0 < last.x1
    ]
    fits = [atoms for atoms in fits if len(atoms) > 1 or atoms[0].node.kind not in OPERATORS or len(fits) == 1]
    own = [atoms for atoms in fits if not any(atoms[0].x0 < rival.middle < atoms[-1].x1 for rival in rivals)]
    return (min if all(map(_is_whole_limit, parts)) else max)(own, key=len, default=[])


def _runs(atoms: list[Atom], widest_gap: float) -> list[list[Atom]]:
    return runs_of(atoms, lambda run, atom: atom.x0 - max([each.x1 for each in run[-3:]]) < widest_gap)


def _is_whole_limit(atoms: list[Atom]) -> bool:
    """Returns whether the atoms are one symbol with its scripts, or an equation such as i=1."""
    first = atoms[0]
    if all(atom.size < SCRIPT_SIZE * first.size for atom in atoms[1:]):
        return not first.is_word and first.node.kind not in (*OPERATORS, "punctuation")
    return any(atom.node.kind == "relation" for atom in atoms[1:-1])
