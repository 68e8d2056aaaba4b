"""Splits a sequence into runs of neighbours that belong together."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def runs_of(items: Iterable[T], goes_on: Callable[[list[T], T], object]) -> list[list[T]]:
    """Returns the items grouped into runs. `goes_on(run, item)` says whether the item continues the run so far."""
    runs: list[list[T]] = []
    for item in items:
        if runs and goes_on(runs[-1], item):
            runs[-1].append(item)
        else:
            runs.append([item])
    return runs
