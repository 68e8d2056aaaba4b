"""Runs tasks in threads of this process."""

import queue
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pdffleet.executors.contract import JobError, Workspace
from pdffleet.executors.local.size import Load, Size
from pdffleet.executors.mailbox import arrived
from pdffleet.fetch.http.network import Network
from pdffleet.fetch.sources.source import Reach
from pdffleet.model.outcome import TaskEvent
from pdffleet.pipeline import Job, Pipeline
from pdffleet.sandbox import Sandbox
from pdffleet.scheduling.scheduler import Event, Order

_EXTRA_THREADS = 1000  # each job gets one task even when the executor is full; a thread starts only when needed

Update = tuple[int, TaskEvent | JobError]


class Setup(NamedTuple):
    scratch: Path  # on the same disk as the jobs' folders
    size: Size
    disk_share: float  # this process's share of the disk space for downloads
    spare_converters: int = 0  # for urgent tasks


class Tasks:
    """Runs the tasks of the open jobs. One thread may start tasks while another takes their updates."""

    def __init__(self, setup: Setup) -> None:
        size, spare = setup.size, setup.spare_converters
        sandbox, network = Sandbox(size.converters + spare), Network(size.in_flight)
        self._pipeline = Pipeline(setup.scratch, sandbox, network, setup.disk_share, spare)
        self._jobs: dict[str, tuple[Job, Pipeline]] = {}
        self._threads = ThreadPoolExecutor(size.in_flight + _EXTRA_THREADS, "task")
        self._updates: queue.SimpleQueue[Update | None] = queue.SimpleQueue()

    def open_job(self, name: str, workspace: Workspace) -> None:
        options, intermediates, (sink, claims) = workspace.options, workspace.intermediates, workspace.outlet()
        job = Job(
            options.fetch, options.convert, options.aws, sink, intermediates, Reach.CLIENT, claims, workspace.tenant
        )
        self._jobs[name] = job, self._pipeline.branch()

    def close_job(self, name: str) -> None:
        job, pipeline = self._jobs.pop(name)
        pipeline.close()
        if job.claims:
            job.claims.close()

    def start(self, order: Order) -> None:
        self._threads.submit(self._attempt, order, *self._jobs[order.job])

    def updates(self, seconds: float) -> list[Update]:
        return list(filter(None, arrived(self._updates, seconds)))

    def wake(self) -> None:
        self._updates.put(None)

    def close(self) -> None:
        for name in list(self._jobs):
            self.close_job(name)
        self._pipeline.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, order: Order, job: Job, pipeline: Pipeline) -> None:
        try:
            report = pipeline.run(order.task, job, lambda contact: self._updates.put((order.ticket, contact)))
            self._updates.put((order.ticket, report))
        except BaseException as error:
            self._updates.put((order.ticket, JobError(order.job, error)))


def events_among(updates: list[Update], errors: deque[Exception]) -> list[Event]:
    """Returns the events among the updates, and adds the errors to `errors`, to be raised after the events."""
    errors += [each for _, each in updates if isinstance(each, JobError)]
    return [(ticket, each) for ticket, each in updates if not isinstance(each, JobError)]


class ThreadExecutor(Tasks):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._load = Load(setup.size)
        self._errors: deque[Exception] = deque()

    @property
    def capacity(self) -> int:
        return self._load.capacity

    def submit(self, order: Order) -> None:
        self._load.add(order)
        self.start(order)

    def poll(self, seconds: float) -> list[Event]:
        if self._errors:
            raise self._errors.popleft()
        self._load.new_downloads = 0
        self._load.take(updates := self.updates(seconds))
        return events_among(updates, self._errors)
