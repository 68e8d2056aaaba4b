"""Holds one host's tasks that are not running: in the backlog, ready to start, or waiting for a retry."""

import heapq
import math
from collections import deque
from typing import Protocol

from pdffleet.model.outcome import Outcome
from pdffleet.model.task import Task
from pdffleet.scheduling.attempt import Attempt

_READ_AHEAD = 16
_FIRST_SAMPLE = 0.98  # the first sample is taken at this fraction of the host's tasks
_GOLDEN_RATIO = 0.6180339887  # steps of this size spread the samples evenly, however many are taken


class TaskLines(Protocol):
    def host_after(self, host: str | None) -> str | None: ...
    def tasks_of(self, host: str, after: int, limit: int) -> list[tuple[int, Task]]: ...
    def last_place(self, host: str, like: int) -> int: ...


class Backlog(Protocol):
    """A job's tasks, and what the job knew about its hosts before it was interrupted."""

    def undone(self) -> TaskLines: ...
    def provisional(self, due_after: float, due_by: float) -> TaskLines: ...
    def finished_runs(self, task: int, document: str) -> list[Outcome]: ...
    def url_that_answered(self, host: str) -> str | None: ...
    def last_to_answer(self, count: int) -> list[tuple[str, str]]: ...


class HostQueue:
    def __init__(self, host: str, lines: TaskLines) -> None:
        self.ready: deque[Attempt] = deque()  # redirected here, or postponed
        self.retries: list[tuple[float, int, Attempt]] = []  # a heap, ordered by due time
        self._host = host
        self._lines = lines
        self._fresh: deque[tuple[int, Task]] = deque()
        self._read_up_to: int | None = None  # a position in the host's backlog; None if there is no more to read
        self._taken_early: set[int] = set()
        self._samples = 0

    def __bool__(self) -> bool:
        return bool(self.ready or self.retries or self.has_fresh())

    def length(self) -> float:
        """Returns the number of waiting tasks, or infinity while the backlog has more."""
        self.has_fresh()
        return len(self.ready) + len(self.retries) + (len(self._fresh) if self._read_up_to is None else math.inf)

    def admit(self) -> None:
        """Starts reading the host's backlog. Until then, the queue holds only what was redirected to the host."""
        self._read_up_to = 0

    def has_fresh(self, read_ahead: int = _READ_AHEAD) -> bool:
        while not self._fresh and self._read_up_to is not None:
            found = self._lines.tasks_of(self._host, self._read_up_to, read_ahead)
            self._read_up_to = found[-1][0] if len(found) == read_ahead else None
            self._fresh.extend(entry for entry in found if entry[0] not in self._taken_early)
        return bool(self._fresh)

    def has_untried(self) -> bool:
        return bool(self.ready) or self.has_fresh()

    def next_fresh(self) -> Attempt | None:
        return Attempt(self._fresh.popleft()[1]) if self.has_fresh() else None

    def some_fresh(self, count: int) -> list[Task]:
        self.has_fresh(max(count, _READ_AHEAD))
        tasks = [task for _, task in self._fresh]
        self._fresh.clear()
        return tasks

    def drop_fresh(self) -> None:
        self._fresh.clear()
        self._read_up_to = None

    def sample(self) -> Attempt | None:
        """Takes a link from elsewhere among the host's tasks, since bad links tend to be next to each other."""
        fraction = (_FIRST_SAMPLE + self._samples * _GOLDEN_RATIO) % 1
        self._samples += 1
        if self.has_fresh() and self._read_up_to is not None:
            length = self._lines.last_place(self._host, self._read_up_to) - self._read_up_to
            after = self._read_up_to + max(0, math.ceil(fraction * length) - 1)
            for place, task in self._lines.tasks_of(self._host, after, 1):
                if place not in self._taken_early:
                    self._taken_early.add(place)
                    return Attempt(task)
        if self._fresh:
            index = int(fraction * (len(self._fresh) - 1))
            attempt = Attempt(self._fresh[index][1])
            del self._fresh[index]
            return attempt
        return self.ready.pop() if self.ready else None

    def retry_at(self, moment: float, attempt: Attempt) -> None:
        heapq.heappush(self.retries, (moment, attempt.task.id, attempt))

    def next_retry(self, due_by: float) -> Attempt | None:
        return heapq.heappop(self.retries)[2] if self.retries and self.retries[0][0] <= due_by else None

    def drain(self) -> list[Attempt]:
        """Removes and returns all attempts that have begun."""
        attempts = [*self.ready, *(attempt for _, _, attempt in self.retries)]
        self.ready.clear()
        self.retries.clear()
        return attempts
