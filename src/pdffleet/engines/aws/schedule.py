"""The manager's decisions about tasks: which go out next, which reports count, and when a job is complete. No I/O."""

from collections import Counter
from dataclasses import dataclass, field

from pdffleet.engines.aws.protocol import Order, Report
from pdffleet.engines.dispatch import Dispatcher, Waiting
from pdffleet.model import Outcome, Task
from pdffleet.settings import Settings


@dataclass(slots=True)
class _Sent:
    task: Task
    patience: float
    due: float


@dataclass
class _Job:
    dispatcher: Dispatcher
    remaining: int
    patience: float
    sent: dict[int, _Sent] = field(default_factory=dict)


class Schedule:
    def __init__(self, term: int, lease: float) -> None:
        self._term = term
        self._lease = lease
        self._jobs: dict[str, _Job] = {}  # the one that was served longest ago comes first
        self._slots: Counter[str] = Counter()
        self._next_sweep = 0.0

    def remaining(self) -> dict[str, int]:
        return {name: job.remaining for name, job in self._jobs.items()}

    def add(self, name: str, waiting: Waiting, count: int, settings: Settings) -> None:
        # SQS hands a dead worker's tasks out again by itself. This is only for a report that was lost for good.
        patience = 2 * (settings.timeout + 3 * settings.convert_timeout) + 5 * self._lease
        self._jobs = {name: _Job(Dispatcher(waiting, settings, self._slots), count, patience)} | self._jobs

    def drop(self, name: str) -> None:
        if job := self._jobs.pop(name, None):
            job.dispatcher.abandon()
            for sent in job.sent.values():
                self._slot_freed(sent.task.host)

    def orders(self, now: float, window: int) -> list[Order]:
        """One task from each job in turn, until `window` are out. A job with none out may always send one."""
        orders = self._overdue(now)
        room = window - sum(len(job.sent) for job in self._jobs.values())
        turn = list(self._jobs)
        while turn:
            name = turn.pop(0)
            job = self._jobs[name]
            if (room > 0 or not job.sent) and (task := job.dispatcher.take(now, window)):
                job.sent[task.id] = _Sent(task, job.patience, now + job.patience)
                orders.append(Order(self._term, name, task))
                room -= 1
                self._jobs[name] = self._jobs.pop(name)
                turn.append(name)
        return orders

    def take_report(self, report: Report, now: float) -> bool:
        """Returns whether it was news. Tasks are counted by id, so a repeated or late report changes nothing."""
        job = self._jobs.get(report.job)
        sent = job.sent.get(report.outcome.task) if job and report.term == self._term else None
        if not job or not sent or sent.task.attempt != report.attempt:
            return False
        del job.sent[sent.task.id]
        job.dispatcher.finish(report.outcome, now)
        self._slot_freed(sent.task.host)
        return True

    def settled(self) -> dict[str, list[Outcome]]:
        """Final outcomes by job, for the journal."""
        batches = {name: outcomes for name, job in self._jobs.items() if (outcomes := job.dispatcher.settled())}
        for name, outcomes in batches.items():
            self._jobs[name].remaining -= len(outcomes)
        return batches

    def complete(self) -> list[str]:
        """Jobs whose every outcome has been handed out by `settled`."""
        return [name for name, job in self._jobs.items() if job.dispatcher.done]

    def _slot_freed(self, host: str) -> None:
        for job in self._jobs.values():
            job.dispatcher.slot_freed(host)

    def _overdue(self, now: float) -> list[Order]:
        if now < self._next_sweep:
            return []
        self._next_sweep = now + self._lease / 2
        orders = []
        for name, job in self._jobs.items():
            for sent in job.sent.values():
                if now > sent.due:
                    sent.patience *= 2  # it may be a long PDF that is still being worked on
                    sent.due = now + sent.patience
                    orders.append(Order(self._term, name, sent.task))
        return orders
