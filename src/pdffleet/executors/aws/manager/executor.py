"""The scheduler's executor for the fleet: orders go out in batches on one queue, and events return on the other."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from pdffleet.executors.aws import protocol
from pdffleet.executors.aws.protocol import LARGEST_BATCH, Batch, Run
from pdffleet.model.outcome import AttemptReport, Contact, HandedBack
from pdffleet.options.parts import Options
from pdffleet.scheduling.scheduler import MOST_LOSSES, Clock, Event, Order

_BATCH_SECONDS = 10  # a batch is this much work for a worker, which is also about how far apart the workers finish
_BATCHES_PER_WORKER = 3  # one being reported, one being converted, and one being downloaded
_FEWEST_TASKS_PER_WORKER = 24
_MOST_TASKS_OUT = 100_000  # bounds memory
_BATCH_AFTER_LOSSES = {MOST_LOSSES - 2: 8, MOST_LOSSES - 1: 1}  # batch size by lost workers; such a batch runs alone
_WEIGHT_OF_THE_GUESS, _TASKS_AVERAGED = 10, 500


@dataclass
class JobLoad:
    usual_seconds: float  # converter time per task, as guessed before any is measured
    converter_seconds: float  # converter time per task, as a moving average
    patience: float  # seconds to wait for an event before a batch's tasks are sent again
    remaining: int = 0  # tasks
    heard_at: float = 0
    seconds_converted: float = 0  # since the manager last added them to the bill
    reports: int = 0


@dataclass(slots=True, eq=False)
class _Sent:
    job: str
    heard_at: float


@dataclass
class FleetExecutor:
    _term: int
    _lease: float
    _cores: int  # of one worker
    _clock: Clock
    _send: Callable[[list[Batch]], None]
    _receive: Callable[[float], list[Event]]
    capacity: int = 0
    reports: int = 0  # tasks that workers have finished since the manager last reset this
    jobs: dict[str, JobLoad] = field(default_factory=dict)
    _workers: int = 0
    _outstanding: dict[int, _Sent] = field(default_factory=dict)
    _unsent: list[Order] = field(default_factory=list)
    _sweep_at: float = 0.0

    def add_job(self, name: str, options: Options, remaining: int, usual_seconds: float) -> None:
        # SQS redelivers a dead worker's batch by itself. This timeout is only for events that were lost for good.
        patience = 2 * (options.fetch.timeout + 3 * options.convert.convert_timeout) + 5 * self._lease
        self.jobs[name] = JobLoad(usual_seconds, usual_seconds, patience, remaining)
        self.resize(self._workers)

    def drop_job(self, name: str) -> None:
        del self.jobs[name]
        self._outstanding = {ticket: sent for ticket, sent in self._outstanding.items() if sent.job != name}

    def resize(self, workers: int) -> None:
        """Sets the capacity to just keep the workers busy. Any more queued tasks would delay a job that comes later."""
        quickest = min((job.converter_seconds for job in self.jobs.values()), default=1)
        most = protocol.max_tasks_per_worker(self._cores) + LARGEST_BATCH
        each = min(max(_BATCHES_PER_WORKER * self._tasks_in_a_batch(quickest), _FEWEST_TASKS_PER_WORKER), most)
        self._workers, self.capacity = workers, min(_MOST_TASKS_OUT, workers * each)

    def batch_size(self, name: str) -> int:
        job = self.jobs[name]
        share = math.ceil(job.remaining / max(1, self._workers))
        return max(1, min(LARGEST_BATCH, share, self._tasks_in_a_batch(job.converter_seconds)))

    def submit(self, order: Order) -> None:
        self._unsent.append(order)

    def poll(self, seconds: float) -> list[Event]:
        if self._unsent:
            self._send_batches()
        events = self._overdue()
        received, now = self._receive(0 if events else seconds), self._clock.now()
        for ticket, content in received:
            if sent := self._outstanding.get(ticket):
                job = self.jobs[sent.job]
                job.heard_at = sent.heard_at = now
                events.append((ticket, content))
                if not isinstance(content, Contact):
                    del self._outstanding[ticket]
                if isinstance(content, AttemptReport):
                    self._count(job, content)
        return events

    def close(self) -> None:
        """Does nothing, since the fleet outlives any job."""

    def _tasks_in_a_batch(self, converter_seconds: float) -> int:
        return math.ceil(_BATCH_SECONDS * self._cores / max(converter_seconds, 0.001))

    def _count(self, job: JobLoad, report: AttemptReport) -> None:
        self.reports += 1
        job.reports += 1
        job.seconds_converted += report.cost.converter
        weight = min(_WEIGHT_OF_THE_GUESS + job.reports, _TASKS_AVERAGED)
        job.converter_seconds += (report.cost.converter - job.converter_seconds) / weight

    def _send_batches(self) -> None:
        def kind(order: Order) -> tuple[str, int, bool]:
            return order.job, order.losses if order.losses in _BATCH_AFTER_LOSSES else 0, bool(order.task.stage)

        has_room = len(self._outstanding) + len(self._unsent) < self.capacity
        batches = []
        for (job, losses, are_parts), orders in itertools.groupby(sorted(self._unsent, key=kind), kind):
            size = _BATCH_AFTER_LOSSES.get(losses) or (self._cores if are_parts else self.batch_size(job))
            batches += [Batch(self._term, job, runs, bool(losses)) for runs in _packed(_runs(orders, has_room), size)]
        now, self._unsent = self._clock.now(), []
        for batch in batches:
            self._outstanding |= dict.fromkeys(batch.tickets, _Sent(batch.job, now))
        self._send(batches)

    def _overdue(self) -> list[Event]:
        now = self._clock.now()
        if now < self._sweep_at or not self.capacity:
            return []
        self._sweep_at = now + self._lease / 2
        overdue = {
            ticket: sent.job
            for ticket, sent in self._outstanding.items()
            if now > sent.heard_at + self.jobs[sent.job].patience
        }
        for name in set(overdue.values()):
            self.jobs[name].patience *= 2  # the worker may only have been slow
        for ticket in overdue:
            del self._outstanding[ticket]
        return [(ticket, HandedBack()) for ticket in overdue]


def _runs(orders: Iterator[Order], are_awaited: bool) -> Iterator[Run]:
    for grant, some in itertools.groupby(orders, lambda order: order.grant):
        tasks = [(order.ticket, order.task) for order in some]
        if grant:
            yield Run(tasks, grant.slots, grant.delay, grant.is_awaited and are_awaited)
        else:
            yield from (Run([task]) for task in tasks)


def _packed(runs: Iterator[Run], size: int) -> Iterator[list[Run]]:
    batch: list[Run] = []
    filled = 0
    for run in runs:
        if batch and filled + len(run.tasks) > size:
            yield batch
            batch, filled = [], 0
        batch.append(run)
        filled += len(run.tasks)
    yield batch
