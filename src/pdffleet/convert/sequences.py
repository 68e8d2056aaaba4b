"""Cuts a sequence into runs of neighbours that belong together."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def runs_of(items: Iterable[T], goes_on: Callable[[list[T], T], object]) -> list[list[T]]:
    """`goes_on` tells whether an item belongs to the run so far."""
    runs: list[list[T]] = []
    for item in items:
        if runs and goes_on(runs[-1], item):
            runs[-1].append(item)
        else:
            runs.append([item])
    return runs
