"""Finds the baseline of a stack, and the row directly above or below an edge."""

from pdffleet.convert.marks import Extent
from pdffleet.convert.maths.atoms import AXIS, SCRIPT_SIZE, Atom, Sheet, gap_between

# In ems.
ASCENT = 0.66
OFF_CENTRE = 0.22  # the largest offset between two things that are centred on each other
_OFF_AXIS = 0.09
_NEXT_ROW = 0.7  # the least distance between baselines
_NEAR = 3
_OFF_MIDDLE = 0.11, 0.5  # the least and the most from the middle of an enlarged sign down to the baseline
# In points.
TALLEST = 60  # from a bar or a brace to the baseline of what it spans
WIDEST_LINE = 400

_NEAREST = 4  # the number of atoms from which a row's font size is taken


def neighbour_on_axis(sheet: Sheet, box: Extent, axis: float, smallest: float, reach: float = _NEAR) -> Atom | None:
    """Returns the nearest atom within `reach` ems beside the box whose maths axis is at the height `axis`."""
    near = sheet.within(box.x0 - WIDEST_LINE, axis, box.x1 + WIDEST_LINE, axis + smallest)
    on_axis = [atom for atom in near if abs(atom.y - AXIS * atom.size - axis) < _OFF_AXIS * atom.size]
    on_axis = [
        a for a in on_axis if a.size > SCRIPT_SIZE * smallest and not (a.is_floating or box.x0 < a.middle < box.x1)
    ]
    nearest = min(on_axis, key=lambda atom: gap_between(atom, box), default=None)
    return nearest if nearest and gap_between(nearest, box) < reach * nearest.size else None


def line_like(neighbour: Atom | None, axis: float, size: float) -> tuple[float, float]:
    """Returns the baseline and the size of something that is centred on an axis."""
    return (neighbour.y, neighbour.size) if neighbour else (axis + AXIS * size, size)


def move_to_baseline(sheet: Sheet, sign: Atom) -> None:
    """Puts a floating sign on the baseline of its neighbours."""
    axis = (sign.top + sign.bottom) / 2
    neighbour = neighbour_on_axis(sheet, sign, axis, sign.size) or _smaller_neighbour(sheet, sign, axis)
    sheet.move(sign, *line_like(neighbour, axis, sign.size))


def _smaller_neighbour(sheet: Sheet, sign: Atom, axis: float) -> Atom | None:
    """Returns the neighbour of a sign that was enlarged by font size and only roughly centred, as by LibreOffice."""
    least, most = _OFF_MIDDLE
    near = sheet.within(sign.x0 - 2 * sign.size, axis, sign.x1 + 2 * sign.size, sign.bottom)
    beside = [atom for atom in near if not atom.is_floating and atom.y - axis < most * atom.size]
    main = max(beside, key=lambda atom: atom.size, default=None)
    return main if main and main.size > sign.size / 3 and main.y - axis > least * main.size else None


def nearest_row(atoms: list[Atom], edge: float, is_over: bool, furthest: float) -> list[Atom]:
    """Returns the row of atoms that is nearest to an edge, if it is within `furthest` ems, or else []."""
    if not atoms:
        return []
    first, *others = atoms = sorted(atoms, key=(lambda atom: -atom.bottom) if is_over else (lambda atom: atom.top))
    if (edge - first.bottom if is_over else first.top - edge) > furthest * max([a.size for a in atoms[:_NEAREST]]):
        return []
    found, main, (top, bottom) = [first], max(atoms, key=lambda atom: atom.size), _body_of(first)
    for atom in others:
        own_top, own_bottom = _body_of(atom)
        if own_top < bottom and top < own_bottom and not (main in found and _are_in_two_rows(main, atom)):
            found.append(atom)
            top, bottom = min(top, own_top), max(bottom, own_bottom)
    return found


def _are_in_two_rows(one: Atom, other: Atom) -> bool:
    """Returns whether two atoms of one size are in different rows, which in cases may be so tight as to overlap."""
    is_alike = one.size == other.size and not (one.is_floating or other.is_floating)
    return is_alike and abs(one.y - other.y) > _NEXT_ROW * one.size


def _body_of(atom: Atom) -> tuple[float, float]:
    """Returns a vertical range that overlaps the atom's scripts, but not the next line."""
    return min(atom.top, atom.y - ASCENT * atom.size), max(atom.y, atom.bottom - atom.size / 4)
