"""Decides which of a worker's tasks starts next, and whether there is room for more. It does no I/O.

The rest of a run goes back to the manager after a 429, a refused connection, a longer Crawl-delay, three failures in a
row, a shortage of disk space, or `_LONGEST_RUN_SECONDS`.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from pdffleet.executors.aws.protocol import LARGEST_BATCH, Batch, Run
from pdffleet.executors.aws.worker.outbox import Outbox
from pdffleet.model.outcome import AttemptReport, Contact, HandedBack, Postponed
from pdffleet.model.task import Task, is_site
from pdffleet.scheduling.hosts.slot_grant import GRANT_SECONDS

_LONGEST_RUN_SECONDS = 2 * GRANT_SECONDS  # a longer run keeps the host from other jobs, or the host has become slow
_FAILURES_TO_BREAK_OFF = 3  # failures in a row; fewer are taken to be bad links
_FILES_WAITING_PER_CORE = 8
_ARRIVAL_SECONDS = 1.0  # for this long a new batch counts as downloaded, or one worker would take the whole queue
_STRAGGLER_SECONDS = 1.0  # the longest that a freed slot waits to be reported with the rest of its batch


class Start(NamedTuple):
    job: str
    ticket: int
    task: Task


@dataclass(eq=False)
class _Batch:
    job: str
    arrived_at: float
    to_download: int
    is_awaited: bool


@dataclass(eq=False)
class _Run:
    terms: Run
    batch: _Batch
    waiting: deque[tuple[int, Task]]
    downloading: int = 0
    not_before: float = 0
    failures: int = 0
    ends_at: float = math.inf


@dataclass(slots=True)
class _Running:
    run: _Run
    task: Task
    started_at: float
    is_downloading: bool = True
    seconds: float = 0  # the duration of the download


class Workload:
    def __init__(self, cores: int, most_tasks: int, most_downloads: int, outbox: Outbox) -> None:
        self._cores = cores
        self._most_tasks = most_tasks
        self._most_downloads = most_downloads
        self._outbox = outbox
        self._runs: dict[_Run, None] = {}  # the runs that have tasks to start
        self._running: dict[int, _Running] = {}
        self._arrivals: deque[_Batch] = deque()
        self._waiting = 0
        self._downloads = 0  # downloads in flight from web and FTP hosts
        self._backlog = 0  # files that are being converted or wait for a converter

    def __len__(self) -> int:
        return self._waiting + len(self._running)

    def wants_more(self, now: float) -> bool:
        while self._arrivals and now >= self._arrivals[0].arrived_at + _ARRIVAL_SECONDS:
            self._arrivals.popleft()
        expected = self._backlog + sum(batch.to_download for batch in self._arrivals)
        has_room = len(self) + LARGEST_BATCH <= self._most_tasks or not len(self)
        return has_room and expected < _FILES_WAITING_PER_CORE * self._cores

    def add(self, batch: Batch, now: float) -> None:
        count = len(batch.tickets)
        self._arrivals.append(arrival := _Batch(batch.job, now, count, any(run.is_awaited for run in batch.runs)))
        self._runs |= dict.fromkeys(_Run(run, arrival, deque(run.tasks)) for run in batch.runs)
        self._waiting += count

    def starts(self, now: float) -> list[Start]:
        starts = []
        for run in list(self._runs):
            if now >= run.ends_at:
                self._break_off(run, now)
            while run.waiting and run.downloading < run.terms.slots and now >= run.not_before and self._has_thread:
                starts.append(self._start(run, now))
        return starts

    def next_start(self, now: float) -> float:
        """Returns when `starts` must next be called, unless a task ends sooner."""
        return min((run.not_before if run.not_before > now else run.ends_at for run in self._runs), default=math.inf)

    def downloaded(self, ticket: int, contact: Contact, now: float) -> None:
        running = self._running[ticket]
        if not running.is_downloading:
            return
        run, task = running.run, running.task
        running.is_downloading, running.seconds = False, max(now - running.started_at, 1e-6)
        run.downloading -= 1
        if is_site(task.host):
            self._downloads -= 1
            self._backlog += _weight(task)
            contact.seconds = running.seconds
            self._outbox.add_event(ticket, contact)
            run.failures = run.failures + 1 if contact.sign in ("silent", "failing") else 0
            is_slower = contact.crawl_delay > run.terms.delay
            if contact.sign in ("throttled", "unreachable") or is_slower or run.failures >= _FAILURES_TO_BREAK_OFF:
                self._leave_host(task.asked_host, now)
        self._slots_freed(run, 1, now)

    def finished(self, ticket: int, report: AttemptReport | HandedBack, now: float) -> None:
        running = self._running[ticket]
        self.downloaded(ticket, report.contact if isinstance(report, AttemptReport) else Contact(), now)
        del self._running[ticket]
        self._backlog -= _weight(running.task)
        if isinstance(report, AttemptReport):
            report.contact.seconds = running.seconds
            if isinstance(report.end, Postponed) and report.end.disk_is_short:
                self._break_off(running.run, now)
        self._outbox.report(running.run.batch.job, ticket, report, now)
        if not len(self):
            self._outbox.flush()

    def hand_back(self, is_unwanted: Callable[[str], bool], now: float) -> None:
        """Returns the unstarted tasks of unwanted jobs to the manager."""
        for run in [run for run in self._runs if is_unwanted(run.batch.job)]:
            self._break_off(run, now)

    @property
    def _has_thread(self) -> bool:
        return len(self._running) < self._most_tasks and self._downloads < self._most_downloads

    def _start(self, run: _Run, now: float) -> Start:
        ticket, task = run.waiting.popleft()
        if not run.waiting:
            del self._runs[run]
        run.downloading += 1
        run.not_before, run.ends_at = now + run.terms.delay, min(run.ends_at, now + _LONGEST_RUN_SECONDS)
        self._waiting -= 1
        self._running[ticket] = _Running(run, task, now)
        if is_site(task.host):
            self._downloads += 1
        else:
            self._backlog += _weight(task)
        return Start(run.batch.job, ticket, task)

    def _leave_host(self, host: str, now: float) -> None:
        """Hands back all runs of a host that is in trouble, and tells the scheduler soon, so that it can decide."""
        for run in [run for run in self._runs if run.waiting[0][1].asked_host == host]:
            self._break_off(run, now)
        self._outbox.send_by(now + _STRAGGLER_SECONDS)

    def _break_off(self, run: _Run, now: float) -> None:
        if unstarted := len(run.waiting):
            for ticket, _ in run.waiting:
                self._outbox.add_event(ticket, HandedBack())
            run.waiting.clear()
            del self._runs[run]
            self._waiting -= unstarted
            run.batch.is_awaited = True
            self._outbox.send_by(now + _STRAGGLER_SECONDS)
            self._slots_freed(run, unstarted, now)

    def _slots_freed(self, run: _Run, tasks: int, now: float) -> None:
        batch = run.batch
        batch.to_download -= tasks
        if batch.is_awaited and not batch.to_download:
            self._outbox.send_by(now)
        elif run.terms.is_awaited and not run.waiting:
            self._outbox.send_by(now + _STRAGGLER_SECONDS)


def _weight(task: Task) -> int:
    """Returns the task's weight in the converters' backlog. One part of a long document fills a core."""
    return _FILES_WAITING_PER_CORE if task.stage else 1
