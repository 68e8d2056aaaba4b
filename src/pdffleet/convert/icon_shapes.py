"""Recognises an icon as a tick, a cross, a dot or a box from a small image of it, on any background."""

import functools
import itertools
import math
from collections.abc import Collection, Iterator
from statistics import median_low
from typing import NamedTuple

from pdffleet.convert.characters import UNTICKED
from pdffleet.convert.marks import Pixels

TICK, CROSS, DOT, RING, OTHER = "✓", "✗", "●", "○", "[icon]"

_FAINTEST = 40  # least contrast with the background, in RGB levels out of 255
_SMALLEST_MARK = 0.2  # share of the icon's side
_FULLEST_MARK, _EMPTIEST_DOT = 0.78, 0.72  # share of the bounding box that is ink; a disc fills 0.785
# Shares of the mark's width and height.
_THICKEST_ARM = 0.24  # distance from the arm's centre line
_SHORTEST_ARM = 0.15  # in height; a tick's two arms differ by at least this much, unlike a menu arrow's

_SHAPES_KEPT = 64  # a document repeats a few icons

_Point = complex  # x is the real part, and y (downwards) the imaginary part


class Shape(NamedTuple):
    sign: str  # empty where nothing shows
    is_on_a_square: bool = False


@functools.lru_cache(_SHAPES_KEPT)
def shape_of(rows: Pixels) -> Shape:
    if not rows:
        return Shape("")
    colours = dict(zip(_points(len(rows)), itertools.chain(*rows), strict=True))
    rim = [*rows[0], *rows[-1], *[row[end] for row in rows for end in (0, -1)]]
    if not (ink := _unlike(rim, colours)):
        return Shape("")
    if sign := _sign_in(ink, len(rows)):
        return Shape(sign)
    corner, size = _bounds(ink)
    is_square = any(corner + step in ink for step in (1 + 1j, 2 + 2j))
    on_plate = _unlike([colours[point] for point in ink], colours)
    if sign := _sign_in(on_plate, len(rows)):
        return Shape(sign, is_square)
    centre = _disc(corner + size / 2, abs(size) / 4, len(rows))
    if len(ink) > _EMPTIEST_DOT * size.real * size.imag and centre.isdisjoint(on_plate):
        is_white = all(min(colours[point]) > 255 - _FAINTEST for point in centre)
        return Shape(UNTICKED if is_white else DOT)
    return Shape(OTHER if centre & ink else UNTICKED if is_square else RING)


@functools.cache
def _points(side: int) -> list[_Point]:
    """Returns the positions of a square image's pixels, row by row."""
    return [complex(x, y) for y in range(side) for x in range(side)]


@functools.lru_cache(_SHAPES_KEPT)
def _disc(centre: _Point, radius: float, side: int) -> frozenset[_Point]:
    return frozenset([point for point in _points(side) if abs(point - centre) < radius])


def _unlike(background: list[tuple[int, ...]], colours: dict[_Point, tuple[int, ...]]) -> frozenset[_Point]:
    """Returns the pixels that differ clearly from the background's median colour."""
    usual = list(map(median_low, zip(*background, strict=True)))
    contrasts = {colour: math.dist(colour, usual) for colour in set(colours.values())}
    least = max(_FAINTEST, max(contrasts.values()) * 0.4)
    inks = {colour for colour, contrast in contrasts.items() if contrast > least}
    return frozenset(itertools.compress(colours, map(inks.__contains__, colours.values())))


@functools.lru_cache(_SHAPES_KEPT)
def _sign_in(ink: frozenset[_Point], side: int) -> str:
    """Returns TICK, CROSS or "". Each central connected shape is tested alone, so a ring around it does not matter."""
    _, whole = _bounds(ink) if ink else (0, 0j)
    for component in _components(ink) if len(ink) < _FULLEST_MARK * whole.real * whole.imag else ():
        corner, size = _bounds(component)
        is_central = corner.real < side / 2 < (corner + size).real and corner.imag < side / 2 < (corner + size).imag
        if is_central and min(size.real, size.imag) >= _SMALLEST_MARK * side:
            points = [
                complex((at.real + 0.5) / size.real, (at.imag + 0.5) / size.imag)
                for at in (p - corner for p in component)
            ]
            if len(component) < _FULLEST_MARK * size.real * size.imag and (sign := _sign_of(points)):
                return sign
    return ""


def _sign_of(points: list[_Point]) -> str:
    def tip(towards: complex) -> _Point:
        """Returns the mean of the points that lie furthest in this direction."""
        ends = sorted(points, key=lambda point: -(point / towards).real)[: len(points) // 12 + 1]
        return sum(ends) / len(ends)

    def has_ink(place: _Point) -> bool:
        return any(abs(point - place) < 0.08 for point in points)

    def is_made_of(*arms: tuple[_Point, _Point]) -> bool:
        strays = sum(min([_distance(point, *arm) for arm in arms]) > _THICKEST_ARM for point in points)
        steps = [start + (end - start) * step / 6 for start, end in arms for step in range(1, 6)]
        return strays < len(points) / 20 and all(map(has_ink, steps))

    corners = one, two, three, four = list(map(tip, (-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j)))
    notches = [(corner + following) / 2 for corner, following in zip(corners, (two, three, four, one), strict=True)]
    if sum(map(has_ink, notches)) == 0 and is_made_of((one, three), (two, four)):
        return CROSS
    left, foot = tip(-1 - 0.3j), tip(1j)
    is_bent = foot.imag - _SHORTEST_ARM > left.imag > two.imag + _SHORTEST_ARM and left.real + 0.1 < foot.real < 0.55
    return (
        TICK
        if is_bent and not has_ink((3 * left + 2 * two) / 5 - 0.05j) and is_made_of((left, foot), (foot, two))
        else ""
    )


def _distance(point: _Point, start: _Point, end: _Point) -> float:
    along = ((point - start) / (end - start)).real if end != start else 0
    return abs(point - start - (end - start) * min(1, max(0, along)))


def _bounds(points: Collection[_Point]) -> tuple[_Point, complex]:
    """Returns the top left corner and the size of the points' bounding box."""
    xs, ys = [point.real for point in points], [point.imag for point in points]
    return complex(min(xs), min(ys)), complex(max(xs) - min(xs) + 1, max(ys) - min(ys) + 1)


def _components(ink: frozenset[_Point]) -> Iterator[set[_Point]]:
    left = set(ink)
    while left:
        component, edge = set(), {left.pop()}
        while edge:
            component |= edge
            edge = left & {
                point + step for point in edge for step in (1, -1, 1j, -1j, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j)
            }
            left -= edge
        yield component
