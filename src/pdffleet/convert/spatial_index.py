"""Finds the items near a position without scanning everything on the page."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from pdffleet.convert.marks import Extent

T = TypeVar("T")

_FEW_ITEMS = 16  # scanning this few is as quick as using a grid
_SEARCHES_WORTH_A_GRID = 12  # building a grid costs about as much as this many full scans


class SpatialIndex(Generic[T]):
    """Items searchable by bounding box, which must not change. A grid is built only after repeated searches."""

    def __init__(self, items: Iterable[T] = (), box_of: Callable[[Any], Extent] = lambda item: item) -> None:
        self._box_of = box_of
        self._entries = dict(enumerate([(box_of(item), item) for item in items]))  # by serial number
        self._serials = itertools.count(len(self._entries))
        self._grid: _Grid | None = None
        self._searches = 0

    def __iter__(self) -> Iterator[T]:
        return (item for _, item in self._entries.values())

    def add(self, item: T) -> None:
        serial, box = next(self._serials), self._box_of(item)
        self._entries[serial] = box, item
        if self._grid and serial > 2 * self._grid.planned_for:
            self._grid = None
        elif self._grid:
            self._grid.add(serial, box)

    def remove(self, item: T) -> None:
        serials = self._candidates(self._box_of(item))
        del self._entries[next(serial for serial in serials if self._entries[serial][1] is item)]

    def meeting(self, box: Extent) -> list[T]:
        """Returns the items that overlap or touch the box, in the order in which they were added."""
        if not self._entries:
            return []
        x0, top, x1, bottom = box.x0, box.top, box.x1, box.bottom
        entries = map(self._entries.__getitem__, self._candidates(box))
        return [item for at, item in entries if at.top <= bottom and top <= at.bottom and at.x0 <= x1 and x0 <= at.x1]

    def _candidates(self, box: Extent) -> Iterable[int]:
        self._searches += 1
        if len(self._entries) <= _FEW_ITEMS or self._searches <= _SEARCHES_WORTH_A_GRID:
            return self._entries
        if not self._grid:
            self._grid = _Grid({serial: box for serial, (box, _) in self._entries.items()})
        return sorted(filter(self._entries.__contains__, self._grid.serials_near(box)))


class _Grid:
    """A grid with about as many cells as boxes. No cell is smaller than the average box; each edge is a box's."""

    def __init__(self, boxes: dict[int, Extent]) -> None:
        self.planned_for = max(boxes)
        lefts, tops = sorted([box.x0 for box in boxes.values()]), sorted([box.top for box in boxes.values()])
        side = math.sqrt(abs((lefts[-1] - lefts[0]) * (tops[-1] - tops[0])) / len(boxes))
        self._xs = _spaced(lefts, max(side, sum([box.x1 - box.x0 for box in boxes.values()]) / len(boxes)))
        self._ys = _spaced(tops, max(side, sum([box.bottom - box.top for box in boxes.values()]) / len(boxes)))
        self._cells: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for serial, box in boxes.items():
            self.add(serial, box)

    def add(self, serial: int, box: Extent) -> None:
        for cell in self._cells_under(box):
            self._cells[cell].append(serial)

    def serials_near(self, box: Extent) -> set[int]:
        return set().union(*filter(None, map(self._cells.get, self._cells_under(box))))

    def _cells_under(self, box: Extent) -> Iterator[tuple[int, int]]:
        return itertools.product(_steps(self._xs, box.x0, box.x1), _steps(self._ys, box.top, box.bottom))


def _spaced(places: list[float], least_gap: float) -> list[float]:
    lines = places[:1]
    for place in places:
        if place > lines[-1] + least_gap:
            lines.append(place)
    return lines


def _steps(lines: list[float], start: float, end: float) -> range:
    """Returns the grid cells that an interval covers. `end` may precede `start`, for a box that has been shrunk."""
    first, last = bisect.bisect(lines, start), bisect.bisect(lines, end)
    return range(first, last + 1) if first <= last else range(last, first + 1)
