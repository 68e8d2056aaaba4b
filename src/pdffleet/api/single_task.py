"""Runs one task through the scheduler and pipeline that jobs use, with no ledger and no lasting files."""

import queue
import threading
import urllib.request
from typing import Self

from pdffleet import filesystem
from pdffleet.api.resources import RESOURCES
from pdffleet.clock import AwakeClock
from pdffleet.fetch.sources.source import Reach
from pdffleet.model.outcome import AttemptReport, Outcome
from pdffleet.model.task import Task
from pdffleet.options.parts import Options
from pdffleet.pipeline import Job, Pipeline
from pdffleet.sandbox import Sandbox
from pdffleet.scheduling.scheduler import LONGEST_STEP, Event, Order, Scheduler
from pdffleet.scheduling.single_backlog import SingleBacklog
from pdffleet.store.sinks.folder import IntermediateFolder

_JOB = "call"
_STEP_SECONDS = 0.2
_STOP_SECONDS = 0.2  # a download from a silent host takes longer, and is left to end by itself


class SingleTask:
    """The scheduler's executor for one task. Attempts run in threads, so that Ctrl-C interrupts only a wait."""

    def __init__(self, options: Options, cores: int = 1) -> None:
        self.capacity = cores
        self.scratch = RESOURCES.new_scratch()
        sink, intermediates = _MemorySink(), IntermediateFolder(self.scratch)
        self.files = sink.files
        self._job = Job(options.fetch, options.convert, options.aws, sink, intermediates, Reach.CLIENT)
        self._events: queue.SimpleQueue[tuple[int, AttemptReport] | BaseException] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        RESOURCES.remove_scratch(self.scratch)

    def run(self, task: Task) -> Outcome:
        network, made_at = RESOURCES.borrow_network()
        if task.host:
            network.environment_proxies = urllib.request.getproxies_environment()  # these may change between calls
        self._pipeline = Pipeline(self.scratch, Sandbox(RESOURCES.converters()), network)
        try:
            outcome = self._schedule(task)
        except BaseException:
            self.close()
            raise
        RESOURCES.give_back(network, made_at)
        return outcome

    def submit(self, order: Order) -> None:
        thread = threading.Thread(target=self._attempt, args=(order,), name="pdffleet-call", daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def poll(self, seconds: float) -> list[Event]:
        try:
            event = self._events.get(timeout=seconds)
        except queue.Empty:
            return []
        if isinstance(event, BaseException):
            raise event
        return [event]

    def close(self) -> None:
        self._is_closed = True
        self._pipeline.close()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(_STOP_SECONDS / len(self._threads))

    def _schedule(self, task: Task) -> Outcome:
        scheduler, backlog = Scheduler(self, AwakeClock(LONGEST_STEP)), SingleBacklog(task)
        scheduler.add(_JOB, backlog, self._job.fetch)
        while not scheduler.is_complete(_JOB):
            scheduler.step(0 if scheduler.is_idle(_JOB) else _STEP_SECONDS)
            backlog.settle(scheduler.settled(_JOB))
        assert backlog.outcome
        return backlog.outcome

    def _attempt(self, order: Order) -> None:
        try:
            self._events.put((order.ticket, self._pipeline.run(order.task, self._job)))
        except BaseException as error:
            self._events.put(error)
        if self._is_closed:  # the intermediate store may have recreated the folder after the caller removed it
            RESOURCES.remove_scratch(self.scratch)


class _MemorySink:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def add(self, path: str, name: str) -> str:
        with open(path, "rb") as file:
            self.files[name] = file.read()
        filesystem.discard(path)
        return name

    def commit(self) -> None:
        """Does nothing, since the files are kept only in memory."""
