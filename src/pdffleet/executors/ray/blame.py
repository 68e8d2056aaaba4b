"""Decides which task an actor's death is held against.

A task's first loss counts for nothing, but from then on it is watched: it flags that it has reached the converter.
A task that may have caused a later death is isolated, and only a death in isolation is held against it.
"""

from collections.abc import Hashable
from dataclasses import dataclass

from pdffleet.scheduling.scheduler import Order

_CRASHES_BEFORE_ISOLATION = 2  # for a task that was not converting, since isolated downloads run one after another


@dataclass
class _History:
    crashes: int = 0  # deaths of its actor on a node that lived on
    isolated: bool = False


class Blame:
    def __init__(self) -> None:
        self._histories: dict[Hashable, _History] = {}

    def is_watched(self, order: Order) -> bool:
        return _key(order) in self._histories

    def is_isolated(self, order: Order) -> bool:
        return self.is_watched(order) and self._histories[_key(order)].isolated

    def watch(self, order: Order) -> None:
        self._histories[_key(order)] = _History()

    def forget(self, order: Order) -> None:
        self._histories.pop(_key(order), None)

    def judge(self, order: Order, *, was_converting: bool, node_died: bool) -> bool:
        """For a watched task that was lost again. Returns whether the death is held against it."""
        if node_died and not was_converting:  # a download can crash its process, but it does not take a machine down
            return False
        history = self._histories[_key(order)]
        if history.isolated:
            return True
        history.crashes += 0 if node_died else 1
        history.isolated = was_converting or history.crashes >= _CRASHES_BEFORE_ISOLATION
        return False


def _key(order: Order) -> Hashable:
    """Not the ticket, which is new whenever the scheduler sends the task again."""
    return order.job, order.task.id, order.task.stage and repr(order.task.stage)
