"""Runs tasks in threads of this process."""

import queue
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pdffleet.executors.contract import Outlet
from pdffleet.executors.local.size import Load, Size
from pdffleet.executors.mailbox import arrived
from pdffleet.fetch.http.network import Network
from pdffleet.fetch.sources.source import Reach
from pdffleet.options.parts import Options
from pdffleet.pipeline import Job, Pipeline
from pdffleet.sandbox import Sandbox
from pdffleet.scheduling.scheduler import Event, Order
from pdffleet.store.sinks.folder import IntermediateFolder


class Setup(NamedTuple):
    options: Options
    intermediates: IntermediateFolder
    scratch: Path
    size: Size
    disk_share: float  # of what all downloads may take


class Tasks:
    """One thread may start them while another takes their news."""

    def __init__(self, setup: Setup, outlet: Outlet) -> None:
        options, size, (sink, claims) = setup.options, setup.size, outlet()
        self._job = Job(options.fetch, options.convert, options.aws, sink, setup.intermediates, Reach.CLIENT, claims)
        self._pipeline = Pipeline(setup.scratch, Sandbox(size.converters), Network(size.in_flight), setup.disk_share)
        self._threads = ThreadPoolExecutor(size.in_flight, "task")
        self._news: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._errors: list[BaseException] = []

    def start(self, order: Order) -> None:
        self._threads.submit(self._attempt, order)

    def news(self, seconds: float) -> list[Event]:
        if self._errors:
            raise self._errors[0]
        return arrived(self._news, seconds)

    def close(self) -> None:
        self._pipeline.close()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._job.claims:
            self._job.claims.close()

    def _attempt(self, order: Order) -> None:
        try:
            report = self._pipeline.run(order.task, self._job, lambda contact: self._news.put((order.ticket, contact)))
            self._news.put((order.ticket, report))
        except BaseException as error:
            self._errors.append(error)


class ThreadExecutor:
    def __init__(self, setup: Setup, outlet: Outlet) -> None:
        self._tasks = Tasks(setup, outlet)
        self._load = Load(setup.size)

    @property
    def capacity(self) -> int:
        return self._load.capacity

    def submit(self, order: Order) -> None:
        self._load.add(order)
        self._tasks.start(order)

    def poll(self, seconds: float) -> list[Event]:
        self._load.take(events := self._tasks.news(seconds))
        return events

    def close(self) -> None:
        self._tasks.close()
