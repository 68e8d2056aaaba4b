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
from pdffleet.model.outcome import TaskNews
from pdffleet.pipeline import Job, Pipeline
from pdffleet.sandbox import Sandbox
from pdffleet.scheduling.scheduler import Event, Order

_EXTRA_THREADS = 1000  # each job gets one task even when the executor is full. A thread starts only when it is needed

News = tuple[int, TaskNews | JobError]


class Setup(NamedTuple):
    scratch: Path  # on the same disk as the jobs' folders
    size: Size
    disk_share: float  # of what all downloads may take
    spare_converters: int = 0  # for urgent tasks


class Tasks:
    """Runs the tasks of the open jobs. One thread may start them while another takes their news."""

    def __init__(self, setup: Setup) -> None:
        size, spare = setup.size, setup.spare_converters
        sandbox, network = Sandbox(size.converters + spare), Network(size.in_flight)
        self._pipeline = Pipeline(setup.scratch, sandbox, network, setup.disk_share, spare)
        self._jobs: dict[str, tuple[Job, Pipeline]] = {}
        self._threads = ThreadPoolExecutor(size.in_flight + _EXTRA_THREADS, "task")
        self._news: queue.SimpleQueue[News | None] = queue.SimpleQueue()

    def open_job(self, name: str, workspace: Workspace) -> None:
        options, intermediates, (sink, claims) = workspace.options, workspace.intermediates, workspace.outlet()
        job = Job(
            options.fetch, options.convert, options.aws, sink, intermediates, Reach.CLIENT, claims, workspace.party
        )
        self._jobs[name] = job, self._pipeline.branch()

    def close_job(self, name: str) -> None:
        job, pipeline = self._jobs.pop(name)
        pipeline.close()
        if job.claims:
            job.claims.close()

    def start(self, order: Order) -> None:
        self._threads.submit(self._attempt, order, *self._jobs[order.job])

    def news(self, seconds: float) -> list[News]:
        return list(filter(None, arrived(self._news, seconds)))

    def wake(self) -> None:
        self._news.put(None)

    def close(self) -> None:
        for name in list(self._jobs):
            self.close_job(name)
        self._pipeline.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, order: Order, job: Job, pipeline: Pipeline) -> None:
        try:
            report = pipeline.run(order.task, job, lambda contact: self._news.put((order.ticket, contact)))
            self._news.put((order.ticket, report))
        except BaseException as error:
            self._news.put((order.ticket, JobError(order.job, error)))


def events_among(news: list[News], errors: deque[Exception]) -> list[Event]:
    """Returns the events, and adds the rest to `errors`, which are raised once the events have been passed on."""
    errors += [each for _, each in news if isinstance(each, JobError)]
    return [(ticket, each) for ticket, each in news if not isinstance(each, JobError)]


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
        self._load.take(news := self.news(seconds))
        return events_among(news, self._errors)
