"""Runs any number of jobs over one executor.

The scheduler runs where the job is driven from, so its limits hold over any number of workers. Before a job ends, its
temporary failures get a final retry.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from pdffleet.errors import Failure
from pdffleet.model.activity import Activity
from pdffleet.model.outcome import AttemptReport, Contact, HandedBack, Outcome, Split, TaskEvent, WorkerLost
from pdffleet.model.task import Task
from pdffleet.options.parts import FetchOptions
from pdffleet.scheduling import waits
from pdffleet.scheduling.attempt import Attempt
from pdffleet.scheduling.dispatcher import Dispatcher
from pdffleet.scheduling.hosts import supply
from pdffleet.scheduling.hosts.active import Traffic
from pdffleet.scheduling.hosts.queue import Backlog
from pdffleet.scheduling.hosts.slot_grant import SlotGrant
from pdffleet.scheduling.long_documents import LongDocuments

LONGEST_STEP = 2.0  # seconds between readings of the clock; a longer gap means that the process was suspended
MOST_LOSSES = 4  # a task fails after this many workers died with it; its last try runs alone, so no other is blamed
# Final retries that keep failing get this many rounds, and after those at most this share of the job's time.
_FAILED_ROUNDS = 2
_SHARE_FOR_FAILED_ROUNDS = 0.1
_SECONDS_FOR_FAILED_ROUNDS = 1.0


class Order(NamedTuple):
    """A task as it is submitted to an executor. The `ticket` identifies this submission in the events."""

    ticket: int
    job: str
    task: Task
    losses: int = 0  # workers that died while they held the task
    grant: SlotGrant | None = None  # the orders of one slot grant are submitted consecutively
    is_urgent: bool = False  # somebody is waiting for the answer, so the task has priority at the converters

    @property
    def alone(self) -> bool:
        """Whether the task must have its worker to itself."""
        return self.losses == MOST_LOSSES - 1


# An event is a ticket and an update on its task. A bare `Contact` is optional, and says that the download has ended.
Event = tuple[int, TaskEvent]


class Executor(Protocol):
    """Runs the tasks that the scheduler submits. It makes no decisions about hosts or retries."""

    @property
    def capacity(self) -> int:
        """The number of tasks that the executor can hold at the moment."""

    def submit(self, order: Order) -> None: ...

    def poll(self, seconds: float) -> list[Event]:
        """Waits at most `seconds` for events. The scheduler ignores those that come late or twice."""

    def close(self) -> None: ...


class Clock(Protocol):
    suspensions: int

    def now(self) -> float: ...


@dataclass(eq=False)
class _Job:
    name: str
    backlog: Backlog
    options: FetchOptions
    dispatcher: Dispatcher
    started_at: float
    is_urgent: bool
    documents: LongDocuments = field(default_factory=LongDocuments)
    running: int = 0
    halted: bool = False
    complete: bool = False
    notice: str | None = None
    retried_until: float = 0.0
    failed_rounds: int = 0
    failing_since: float = 0.0


@dataclass(slots=True)
class _Sent:
    job: _Job
    task: Task
    attempt: Attempt | None  # None for a part of a long document
    losses: int = 0


class Scheduler:
    def __init__(
        self, executor: Executor, clock: Clock, largest_grant: Callable[[str], int] | None = None, first_ticket: int = 1
    ) -> None:
        # For remote workers, `largest_grant` returns the most tasks that one slot grant of a job may hold.
        self._executor = executor
        self._largest_grant = largest_grant
        self._clock = clock
        self._traffic = Traffic()
        self._jobs: dict[str, _Job] = {}  # least recently served first
        self._sent: dict[int, _Sent] = {}
        self._tickets = itertools.count(first_ticket)
        self._suspensions = 0

    def add(self, name: str, backlog: Backlog, options: FetchOptions, is_urgent: bool = False) -> None:
        dispatcher = Dispatcher(backlog.undone(), backlog, options, self._traffic)
        job = _Job(name, backlog, options, dispatcher, self._now(), is_urgent)
        self._jobs = {name: job} | self._jobs

    def halt(self, name: str, is_halted: bool = True) -> None:
        """Stops starting the job's tasks, or with `is_halted=False` starts them again."""
        self._jobs[name].halted = is_halted

    def drop(self, name: str) -> None:
        job = self._jobs.pop(name)
        for ticket, sent in list(self._sent.items()):
            if sent.job is job:
                del self._sent[ticket]
                self._free_slot(sent, Contact(), self._clock.now())
        job.dispatcher.hosts.close()

    def running(self, name: str) -> int:
        return self._jobs[name].running

    def step(self, longest_wait: float) -> None:
        """Submits the tasks that can start, and then waits for events and handles them."""
        now = self._now()
        if self._submit(now):
            active = (job for job in self._jobs.values() if not job.halted)
            longest_wait = min([longest_wait, *(job.dispatcher.idle_for(now) for job in active)])
        events = self._executor.poll(longest_wait)
        now = self._now()
        for ticket, update in events:
            self._take(ticket, update, now)

    def settled(self, name: str) -> list[Outcome]:
        """Returns the job's outcomes since the last call. They must be in its backlog before the next call."""
        job, now = self._jobs[name], self._now()
        outcomes = [*job.documents.settled, *job.dispatcher.follow_up.settled(now)]
        job.documents.settled.clear()
        if any(not outcome.retryable for outcome in outcomes):
            job.retried_until, job.failed_rounds = 0, 0
        elif job.failed_rounds and now - job.started_at < job.options.patience:  # no final retry is overdue
            job.dispatcher.out_of_time = not _has_time_to_retry(job, now)
        if not outcomes and self.is_idle(name):
            job.complete = not self._begin_final_retry(job, now)
        return outcomes

    def is_complete(self, name: str) -> bool:
        return self._jobs[name].complete

    def is_idle(self, name: str) -> bool:
        """Returns whether the job has nothing to start or wait for, so that only `settled` is left to call."""
        job = self._jobs[name]
        return job.dispatcher.done and not job.documents

    def activity(self, name: str) -> Activity:
        job = self._jobs[name]
        job.notice = waits.network_notice(job.dispatcher, job.options.patience) or job.notice
        wait = waits.longest_wait(job.dispatcher, job.options.patience, self._now())
        return Activity(*wait, *job.documents.pages(), job.notice)

    def supply(self, name: str) -> supply.Supply:
        job = self._jobs[name]
        return supply.of_hosts(job.dispatcher.hosts.all_active(self._now()))._replace(
            page_runs=job.documents.runs_left()
        )

    def _now(self) -> float:
        now = self._clock.now()
        if self._clock.suspensions != self._suspensions:
            self._suspensions = self._clock.suspensions
            for sent in self._sent.values():
                if sent.attempt:
                    sent.attempt.interrupted = True
        return now

    def _submit(self, now: float) -> bool:
        """Submits the jobs' tasks round-robin, at least one of each job, and returns whether room is left."""
        round_robin = [job for job in self._jobs.values() if not job.halted]
        while round_robin:
            job, capacity = round_robin.pop(0), self._executor.capacity
            if (len(self._sent) < capacity or (capacity and not job.running)) and (some := self._next(job, now)):
                job.running += len(some)
                for sent in some:
                    self._send(sent)
                self._jobs[job.name] = self._jobs.pop(job.name)
                round_robin.append(job)
        return len(self._sent) < self._executor.capacity

    def _next(self, job: _Job, now: float) -> list[_Sent]:
        """Returns the job's next tasks. Long documents come first, which bounds how many are stored at a time."""
        if job.documents.waiting:
            return [_Sent(job, job.documents.waiting.popleft(), None)]
        dispatcher, capacity = job.dispatcher, self._executor.capacity
        if not (first := dispatcher.take(now, capacity)):
            return []
        attempts = [first]
        if self._largest_grant:  # the more hosts there are, the fewer tasks each needs to keep the workers busy
            share = max(job.options.per_host, capacity // len(dispatcher.hosts.active))
            attempts = dispatcher.grant_slots(first, min(share, self._largest_grant(job.name)), now)
        return [_Sent(job, attempt.task, attempt, attempt.losses) for attempt in attempts]

    def _send(self, sent: _Sent) -> None:
        ticket = next(self._tickets)
        self._sent[ticket] = sent
        grant = sent.attempt.grant if sent.attempt else None
        self._executor.submit(Order(ticket, sent.job.name, sent.task, sent.losses, grant, sent.job.is_urgent))

    def _take(self, ticket: int, update: TaskEvent, now: float) -> None:
        if not (sent := self._sent.get(ticket)):
            return
        if isinstance(update, Contact):
            self._free_slot(sent, update, now)
            return
        del self._sent[ticket]
        if isinstance(update, WorkerLost | HandedBack):
            if isinstance(update, WorkerLost):
                sent.losses += 1
            if sent.losses < MOST_LOSSES:
                self._send_again(sent, now)
                return
            message = f"{MOST_LOSSES} workers died while they had this PDF; it may need a machine with more memory."
            update = AttemptReport(Outcome.failed(sent.task, Failure("convert_crash", message)))
        self._finish(sent, update, now)

    def _send_again(self, sent: _Sent, now: float) -> None:
        if not sent.attempt:
            self._send(sent)
            return
        self._free_slot(sent, Contact(), now)
        sent.job.running -= 1
        sent.attempt.losses = sent.losses
        sent.job.dispatcher.finish(sent.attempt, None, now)

    def _finish(self, sent: _Sent, report: AttemptReport, now: float) -> None:
        job, end = sent.job, report.end
        job.running -= 1
        if sent.attempt:
            self._free_slot(sent, report.contact, now)
            job.dispatcher.finish(sent.attempt, report, now)
        elif isinstance(end, Outcome):
            end.cost = report.cost
            job.documents.finish(sent.task, end)
        if isinstance(end, Split):
            job.documents.add(sent.task, end, job.backlog.finished_runs(sent.task.id, end.runs[0].document.key))

    def _free_slot(self, sent: _Sent, contact: Contact, now: float) -> None:
        if sent.attempt:
            sent.job.dispatcher.downloaded(sent.attempt, contact, now)
            for job in self._jobs.values() if sent.attempt.host else [sent.job]:  # local files use no shared slot
                job.dispatcher.slot_freed(sent.attempt.host)

    def _begin_final_retry(self, job: _Job, now: float) -> bool:
        """Starts a round of final retries for the temporary failures that are due, and returns whether it did."""
        lines = job.backlog.provisional(job.retried_until, now)
        if not job.failed_rounds:
            job.failing_since = now
        has_retried_enough = job.failed_rounds >= _FAILED_ROUNDS or job.dispatcher.out_of_time
        if (has_retried_enough and not _has_time_to_retry(job, now)) or lines.host_after(None) is None:
            return False
        job.dispatcher = Dispatcher(lines, job.backlog, job.options, self._traffic, is_final_retry=True)
        job.retried_until, job.failed_rounds = now, job.failed_rounds + 1
        return True


def _has_time_to_retry(job: _Job, now: float) -> bool:
    allowed = max(_SECONDS_FOR_FAILED_ROUNDS, _SHARE_FOR_FAILED_ROUNDS * (now - job.started_at))
    return now - job.failing_since < allowed
