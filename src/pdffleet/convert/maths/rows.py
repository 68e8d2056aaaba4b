"""Gathers atoms into rows, each with all of its scripts."""

import bisect
from collections import defaultdict
from operator import attrgetter

from msgspec import Struct

from pdffleet.convert.maths.atoms import SCRIPT_SIZE, Atom, left_edge

# In ems.
SAME_BASELINE = 0.075
_TOUCHING = 0.12
_WIDEST_GAP = 0.84  # between the atoms of a cluster
_SCRIPT_GAP, _PRESCRIPT_GAP = 0.45, 0.2
_HIGHEST, _LOWEST = 0.68, 0.48  # the furthest that a script's baseline is from that of a base of normal height
_OVER_TALL, _UNDER_TALL = 0.1, 0.45  # the same, measured from the top and the bottom of a tall base
_BAND = 12  # points


class _Cluster(Struct, eq=False):
    """Neighbouring atoms on one baseline."""

    atoms: list[Atom]
    line: int  # clusters with the same number share a baseline
    y: float
    size: float
    x0: float
    reach: float  # the right edge, including the scripts found so far
    top: float
    bottom: float
    base: "_Cluster | None" = None


def rows_of(atoms: list[Atom]) -> list[list[Atom]]:
    """Returns the atoms in rows from top to bottom, each from left to right. A row may cross several columns."""
    clusters = _clusters(atoms)
    bands: defaultdict[float, list[_Cluster]] = defaultdict(list)
    for cluster in clusters:
        for band in range(
            int((cluster.top - cluster.size) // _BAND), int((cluster.bottom + cluster.size) // _BAND) + 1
        ):
            bands[band].append(cluster)
    for cluster in sorted(clusters, key=left_edge):
        cluster.base = base = _base_of(cluster, bands[cluster.y // _BAND])
        while base:
            base.reach, base = max(base.reach, cluster.reach), base.base
    rows: defaultdict[int, list[Atom]] = defaultdict(list)
    for cluster in clusters:
        root = cluster
        while root.base:
            root = root.base
        rows[root.line] += cluster.atoms
    return [sorted(rows[line], key=left_edge) for line in sorted(rows)]


def _clusters(atoms: list[Atom]) -> list[_Cluster]:
    lines: list[list[Atom]] = []
    lowest = float("-inf")
    for atom in sorted(atoms, key=attrgetter("y")):
        if atom.y > lowest:
            lines.append([])
            lowest = atom.y + SAME_BASELINE * atom.size
        lines[-1].append(atom)
    clusters: list[_Cluster] = []
    for number, line in enumerate(lines):
        cluster = None
        for atom in sorted(line, key=left_edge):
            if not cluster or atom.x0 - cluster.reach > _WIDEST_GAP * min(atom.size, cluster.size):
                clusters.append(
                    cluster := _Cluster([], number, atom.y, atom.size, atom.x0, atom.x1, atom.top, atom.bottom)
                )
            cluster.atoms.append(atom)
            if atom.x1 > cluster.reach:
                cluster.reach = atom.x1
            if atom.size > cluster.size:
                cluster.size = atom.size
            if atom.top < cluster.top:
                cluster.top = atom.top
            if atom.bottom > cluster.bottom:
                cluster.bottom = atom.bottom
    return clusters


def _is_set_on(script: _Cluster, atom: Atom, following: list[Atom]) -> bool:
    """Returns whether a full-size cluster is a script: it touches a symbol, and the line leaves room for it."""
    size = atom.size
    is_touching = abs(script.x0 - atom.x1) < _TOUCHING * size and abs(script.y - atom.y) > _TOUCHING * size
    return (
        is_touching
        and not atom.is_word
        and all(each.x0 > script.reach - _PRESCRIPT_GAP * size for each in following)
        and (atom.is_variable or atom.is_maths)
    )


def _base_of(script: _Cluster, near: list[_Cluster]) -> _Cluster | None:
    """Returns the cluster that `script` is a subscript or a superscript of, or None."""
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
