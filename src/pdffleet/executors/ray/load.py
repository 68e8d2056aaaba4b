"""Counts the tasks that the Ray executor holds, and works out how many it can take."""

from collections import Counter

from pdffleet.executors import staging
from pdffleet.fetch.sources.source import Reach
from pdffleet.scheduling.scheduler import Order

REACH = Reach.WITH_CREDENTIALS  # the kinds of source that an actor can read
_FILES_PER_ACTOR = 3  # limits the tasks that download nothing, since their files wait in memory


class Load:
    def __init__(self) -> None:
        self.slots: list[int] = []  # the task limit of each running actor
        self.tasks: Counter[str] = Counter()  # by job
        self._files: Counter[str] = Counter()

    @property
    def capacity(self) -> int:
        return self.tasks.total() if self._files.total() >= _FILES_PER_ACTOR * len(self.slots) else sum(self.slots)

    def add(self, order: Order, count: int = 1) -> None:
        self.tasks[order.job] += count
        if not order.is_urgent and (not order.task.host or staging.is_needed(order.task, REACH)):
            self._files[order.job] += count

    def forget(self, job: str) -> None:
        del self.tasks[job], self._files[job]
