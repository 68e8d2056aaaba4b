"""Gathers atoms into rows, each with all of its scripts."""

import bisect
from collections import defaultdict
from operator import attrgetter

from msgspec import Struct

from pdffleet.convert.maths.atoms import SCRIPT_SIZE, Atom, left_edge

# Ems.
SAME_BASELINE = 0.075
_TOUCHING = 0.12
_WIDEST_GAP = 0.84  # in a string
_SCRIPT_GAP, _PRESCRIPT_GAP = 0.45, 0.2
_HIGHEST, _LOWEST = 0.68, 0.48  # that a script's baseline is from that of a base of the usual height
_OVER_TALL, _UNDER_TALL = 0.1, 0.45  # the same, from the ink of a tall base
_BAND = 12  # points


class _String(Struct, eq=False):
    """Neighbours on one baseline."""

    atoms: list[Atom]
    line: int  # the same number is the same baseline
    y: float
    size: float
    x0: float
    reach: float  # where it ends, with the scripts that have been found so far
    top: float
    bottom: float
    base: "_String | None" = None


def rows_of(atoms: list[Atom]) -> list[list[Atom]]:
    """Returns them from the top down, and each from left to right. A row may cross several columns."""
    strings = _strings(atoms)
    bands: defaultdict[float, list[_String]] = defaultdict(list)
    for string in strings:
        for band in range(int((string.top - string.size) // _BAND), int((string.bottom + string.size) // _BAND) + 1):
            bands[band].append(string)
    for string in sorted(strings, key=left_edge):
        string.base = base = _base_of(string, bands[string.y // _BAND])
        while base:
            base.reach, base = max(base.reach, string.reach), base.base
    rows: defaultdict[int, list[Atom]] = defaultdict(list)
    for string in strings:
        root = string
        while root.base:
            root = root.base
        rows[root.line] += string.atoms
    return [sorted(rows[line], key=left_edge) for line in sorted(rows)]


def _strings(atoms: list[Atom]) -> list[_String]:
    lines: list[list[Atom]] = []
    lowest = float("-inf")
    for atom in sorted(atoms, key=attrgetter("y")):
        if atom.y > lowest:
            lines.append([])
            lowest = atom.y + SAME_BASELINE * atom.size
        lines[-1].append(atom)
    strings: list[_String] = []
    for number, line in enumerate(lines):
        string = None
        for atom in sorted(line, key=left_edge):
            if not string or atom.x0 - string.reach > _WIDEST_GAP * min(atom.size, string.size):
                strings.append(
                    string := _String([], number, atom.y, atom.size, atom.x0, atom.x1, atom.top, atom.bottom)
                )
            string.atoms.append(atom)
            if atom.x1 > string.reach:
                string.reach = atom.x1
            if atom.size > string.size:
                string.size = atom.size
            if atom.top < string.top:
                string.top = atom.top
            if atom.bottom > string.bottom:
                string.bottom = atom.bottom
    return strings


def _is_set_on(script: _String, atom: Atom, following: list[Atom]) -> bool:
    """Tells whether a string of the same size is a script: it touches a symbol, and the line leaves room for it."""
    size = atom.size
    is_touching = abs(script.x0 - atom.x1) < _TOUCHING * size and abs(script.y - atom.y) > _TOUCHING * size
    return (
        is_touching
        and not atom.is_word
        and all(each.x0 > script.reach - _PRESCRIPT_GAP * size for each in following)
        and (atom.is_variable or atom.is_maths)
    )


def _base_of(script: _String, near: list[_String]) -> _String | None:
    """Returns the string that this one is a script of."""
    best, least = None, 1.0
    for base in near:
        size = base.size
        if not (base.x0 - _PRESCRIPT_GAP * size < script.reach and script.x0 < base.reach + _SCRIPT_GAP * size):
            continue
        if (
            abs(script.y - base.y) > base.bottom - base.top + size
            or script.size > size / SCRIPT_SIZE
            or base.line == script.line
        ):
            continue
        at = bisect.bisect(base.atoms, script.x0, key=left_edge)
        atom = base.atoms[max(0, at - 1)]
        if script.size > SCRIPT_SIZE * size and not (
            base.x0 < script.x0 and _is_set_on(script, atom, base.atoms[at : at + 1])
        ):
            continue
        if script.y < base.y:
            furthest = max(_HIGHEST * size, base.y - atom.top + _OVER_TALL * size)
        else:
            furthest = max(_LOWEST * size, atom.bottom - base.y + _UNDER_TALL * size * (not atom.is_word))
        distance = abs(script.y - base.y) / furthest
        if distance < 1 and (distance := (distance + (script.x0 < atom.middle)) / 2) < least:
            best, least = base, distance
    return best
