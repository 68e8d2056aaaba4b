"""Finds the baseline of a stack, and the row that stands right over or under something."""

from pdffleet.convert.marks import Extent
from pdffleet.convert.maths.atoms import AXIS, SCRIPT_SIZE, Atom, Sheet, gap_between

# Ems.
ASCENT = 0.66
OFF_CENTRE = 0.22  # the most by which two things differ that are centred on one another
_OFF_AXIS = 0.09
_NEXT_ROW = 0.7  # the least from one baseline to the next
_NEAR = 3
_OFF_MIDDLE = 0.11, 0.5  # the least and the most from the middle of an enlarged sign down to the baseline
# Points.
TALLEST = 60  # from a bar or a brace to the baseline of what it spans
WIDEST_LINE = 400

_NEAREST = 4  # atoms whose sizes tell that of a row


def neighbour_on_axis(sheet: Sheet, box: Extent, axis: float, smallest: float, reach: float = _NEAR) -> Atom | None:
    """Returns the nearest atom within so many ems beside the box whose axis is at that height."""
    near = sheet.within(box.x0 - WIDEST_LINE, axis, box.x1 + WIDEST_LINE, axis + smallest)
    level = [atom for atom in near if abs(atom.y - AXIS * atom.size - axis) < _OFF_AXIS * atom.size]
    level = [a for a in level if a.size > SCRIPT_SIZE * smallest and not (a.is_floating or box.x0 < a.middle < box.x1)]
    nearest = min(level, key=lambda atom: gap_between(atom, box), default=None)
    return nearest if nearest and gap_between(nearest, box) < reach * nearest.size else None


def line_like(neighbour: Atom | None, axis: float, size: float) -> tuple[float, float]:
    """Returns the baseline and the size of something that is centred on an axis."""
    return (neighbour.y, neighbour.size) if neighbour else (axis + AXIS * size, size)


def settle(sheet: Sheet, sign: Atom) -> None:
    """Puts a floating sign on the baseline of its neighbours."""
    axis = (sign.top + sign.bottom) / 2
    neighbour = neighbour_on_axis(sheet, sign, axis, sign.size) or _smaller_neighbour(sheet, sign, axis)
    sheet.move(sign, *line_like(neighbour, axis, sign.size))


def _smaller_neighbour(sheet: Sheet, sign: Atom, axis: float) -> Atom | None:
    """LibreOffice enlarges a sign by the size of its font, and centres it only roughly."""
    least, most = _OFF_MIDDLE
    near = sheet.within(sign.x0 - 2 * sign.size, axis, sign.x1 + 2 * sign.size, sign.bottom)
    beside = [atom for atom in near if not atom.is_floating and atom.y - axis < most * atom.size]
    main = max(beside, key=lambda atom: atom.size, default=None)
    return main if main and main.size > sign.size / 3 and main.y - axis > least * main.size else None


def nearest_row(atoms: list[Atom], edge: float, is_over: bool, furthest: float) -> list[Atom]:
    """Returns the row among the atoms that is nearest to an edge, if its ink is within so many ems."""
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
    """The rows of cases may be set so tight that they overlap."""
    is_alike = one.size == other.size and not (one.is_floating or other.is_floating)
    return is_alike and abs(one.y - other.y) > _NEXT_ROW * one.size


def _body_of(atom: Atom) -> tuple[float, float]:
    """Returns a top and a bottom between which its scripts reach, and the next line does not."""
    return min(atom.top, atom.y - ASCENT * atom.size), max(atom.y, atom.bottom - atom.size / 4)
