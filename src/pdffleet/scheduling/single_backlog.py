"""The backlog of a single conversion, which has no ledger and no earlier run to remember."""

from collections.abc import Iterable

from msgspec.structs import replace

from pdffleet.model.outcome import Outcome
from pdffleet.model.task import Task


class _Line:
    """A `TaskLines` with one task, or none."""

    def __init__(self, task: Task | None) -> None:
        self._task = task

    def host_after(self, host: str | None) -> str | None:
        return self._task.host if self._task and host is None else None

    def tasks_of(self, host: str, after: int, limit: int) -> list[tuple[int, Task]]:
        task = self._task
        return [(task.id, task)] if task and task.host == host and after < task.id else []

    def last_place(self, host: str, like: int) -> int:
        return like


class SingleBacklog:
    def __init__(self, task: Task) -> None:
        self.outcome: Outcome | None = None
        self._task = task

    def settle(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            if not outcome.run:
                self.outcome = outcome

    def undone(self) -> _Line:
        return _Line(self._task)

    def provisional(self, due_after: float, due_by: float) -> _Line:
        if (last := self.outcome) and last.final_retry_at and due_after < last.final_retry_at <= due_by:
            return _Line(replace(self._task, attempt=(last.attempts or 0) + 1))
        return _Line(None)

    def finished_runs(self, task: int, document: str) -> list[Outcome]:
        return []

    def url_that_answered(self, host: str) -> str | None:
        return None

    def last_to_answer(self, count: int) -> list[tuple[str, str]]:
        return []
