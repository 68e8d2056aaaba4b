"""Decides which task is to blame for an actor's death.

A task's first loss is not counted, but from then on it is watched: it sets a flag when it reaches the converter. A task
that may have caused a later death is isolated, and only a death in isolation counts against it. So a PDF that kills its
actor causes six deaths before it fails, and a download that does so causes seven.
"""

from collections.abc import Hashable
from dataclasses import dataclass

from pdffleet.scheduling.scheduler import Order

_CRASHES_BEFORE_ISOLATION = 2  # for a task that was not converting; isolation is slow for downloads


@dataclass
class _History:
    crashes: int = 0  # deaths of the task's actor on a node that survived
    isolated: bool = False


class CrashTracker:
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
        """Records that a watched task was lost again, and returns whether the death counts against it."""
        if node_died and not was_converting:  # a download can crash its process, but not its machine
            return False
        history = self._histories[_key(order)]
        if history.isolated:
            return True
        history.crashes += 0 if node_died else 1
        history.isolated = was_converting or history.crashes >= _CRASHES_BEFORE_ISOLATION
        return False


def _key(order: Order) -> Hashable:
    """Returns a stable key for the task. The ticket would not do, since it changes whenever the task is resent."""
    return order.job, order.task.id, order.task.stage and repr(order.task.stage)
