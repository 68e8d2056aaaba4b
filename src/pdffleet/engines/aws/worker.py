"""A worker's loop: receive, run the pipeline, report, and only then delete the message."""

import functools
import logging
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from msgspec.structs import replace

from pdffleet.engines.aws.cluster import Cluster
from pdffleet.engines.aws.machine import Machine
from pdffleet.engines.aws.protocol import SLOTS_A_CORE, JobKeys, Order, Report, Retire
from pdffleet.engines.aws.services.problems import AwsError
from pdffleet.engines.aws.services.queues import Delivery
from pdffleet.engines.mailbox import arrived
from pdffleet.errors import Failure
from pdffleet.model import Outcome, Task
from pdffleet.pipeline import Job, Pipeline
from pdffleet.sandbox import usable_cores
from pdffleet.store import S3Store

log = logging.getLogger("pdffleet")

ALONE_FROM = 3  # deliveries; from here on a task runs by itself, so that it takes no neighbour down with it
GIVEN_UP_AT = 5
_WORTH_RECEIVING = 5  # free slots
_GATHER_SECONDS = 0.02  # lets outcomes pile up, so that they are reported in one call
_MOST_MISHAPS = 20


class Worker:
    def __init__(self, cluster: Cluster, machine: Machine) -> None:
        self._cluster = cluster
        self._machine = machine
        self._control = cluster.control()
        self._code = self._control.code if self._control.epoch == machine.epoch else None
        self._visibility = self._control.lease / 2
        self._slots = usable_cores() * SLOTS_A_CORE
        self._pipeline = Pipeline(machine.scratch, usable_cores())
        self._threads = ThreadPoolExecutor(self._slots + 1)
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._job = functools.lru_cache(maxsize=256)(self._load_job)
        self._held: set[str] = set()
        self._suspect: Delivery | None = None
        self._suspect_started = False
        self._reports: list[Report] = []
        self._spent: list[str] = []
        self._receiving = False
        self._retiring = False
        self._mishaps = 0

    def serve(self) -> None:
        log.info("Working, with %d slots.", self._slots)
        beat_at = 0.0
        while self._held or self._receiving or not self._retiring:
            if time.monotonic() >= beat_at:
                beat_at = time.monotonic() + self._visibility / 3
                if not self._beat():
                    log.info("The cluster has stopped, or its manager is gone.")
                    return
            self._fill_slots()
            events = arrived(self._events, 0.2)
            for handle in events:
                handle()
            if self._reports and self._held:
                time.sleep(_GATHER_SECONDS)
                for handle in arrived(self._events, 0):
                    handle()
            self._cluster.results.send(self._reports)
            self._cluster.tasks.delete(self._spent)
            self._reports, self._spent = [], []
        log.info("Retired.")

    def _beat(self) -> bool:
        """Returns whether this worker is still wanted."""
        self._cluster.tasks.keep_hidden(list(self._held), self._visibility)
        control = self._control = self._cluster.control()
        self._machine.still_healthy()
        return control.code == self._code and control.is_alive(time.time())

    def _fill_slots(self) -> None:
        if self._suspect:
            if not self._suspect_started and len(self._held) == 1:
                self._suspect_started = True
                self._start(self._suspect)
        elif not self._receiving and not self._retiring and (free := self._slots - len(self._held)) >= _WORTH_RECEIVING:
            self._receiving = True
            receive = functools.partial(self._cluster.tasks.receive, Order | Retire, free, self._visibility, wait=5)
            self._in_background(receive, self._received)

    def _in_background(self, work: Callable[[], Any], then: Callable[[Future[Any]], None]) -> None:
        """`then` runs on the main loop."""
        self._threads.submit(work).add_done_callback(lambda done: self._events.put(lambda: then(done)))

    def _received(self, receiving: Future[list[Delivery]]) -> None:
        self._receiving = False
        deliveries = receiving.result()
        if any(message and not self._is_current(message) for _, _, message in deliveries):
            self._control = self._cluster.control()
        for delivery in sorted(deliveries, key=_strikes, reverse=True):
            message = delivery.message
            if not message or not self._is_current(message) or (isinstance(message, Retire) and not self._retiring):
                self._retiring |= bool(message) and self._is_current(message)
                self._spent.append(delivery.receipt)
            elif isinstance(message, Retire) or self._suspect or self._control.code != self._code:
                self._pass_on(delivery)
            elif _strikes(delivery) >= GIVEN_UP_AT:
                text = f"Workers died {GIVEN_UP_AT - 1} times while converting this PDF; try a larger --instance-type."
                self._report(delivery, Outcome.failed(message.task, Failure("convert_crash", text)))
            else:
                self._held.add(delivery.receipt)
                if _strikes(delivery) >= ALONE_FROM:
                    self._suspect, self._suspect_started = delivery, False
                else:
                    self._start(delivery)

    def _is_current(self, message: Order | Retire) -> bool:
        """A new manager sends every unfinished task again, so its predecessor's are dropped."""
        return message.term == self._control.term and (isinstance(message, Retire) or message.job in self._control.jobs)

    def _pass_on(self, delivery: Delivery) -> None:
        """As a new message, so that this delivery is not held against it."""
        message = delivery.message
        self._cluster.tasks.send(
            [replace(message, strikes=_strikes(delivery) - 1) if isinstance(message, Order) else message]
        )
        self._cluster.tasks.delete([delivery.receipt])

    def _start(self, delivery: Delivery) -> None:
        order: Order = delivery.message
        if job := self._job(order.job):
            self._in_background(
                lambda: self._pipeline.run(order.task, job), functools.partial(self._finished, delivery)
            )
        else:
            self._release(delivery)
            self._spent.append(delivery.receipt)

    def _finished(self, delivery: Delivery, running: Future[Outcome]) -> None:
        self._release(delivery)
        try:
            self._report(delivery, running.result())
            self._mishaps = 0
        except AwsError as error:  # the task stays undone, and SQS hands it out again
            log.info("Task %d could not be stored: %s", delivery.message.task.id, error)
            self._mishaps += 1
            if self._mishaps >= _MOST_MISHAPS:
                raise

    def _release(self, delivery: Delivery) -> None:
        self._held.discard(delivery.receipt)
        if delivery is self._suspect:
            self._suspect = None

    def _report(self, delivery: Delivery, outcome: Outcome) -> None:
        order: Order = delivery.message
        self._reports.append(Report(order.term, order.job, order.task.attempt, outcome))
        self._spent.append(delivery.receipt)

    def _load_job(self, name: str) -> Job | None:
        keys, bucket = JobKeys(name), self._cluster.bucket

        def bring(task: Task, path: str) -> str:
            """Only what the client uploaded: a list never names a file on this disk, or an object of another job."""
            if not bucket.download(keys.input(task.id), path):
                raise Failure("not_found", "The copy of this file in S3 is gone; retry the line.", may_pass=True)
            return path

        settings = self._cluster.spec(keys)
        return Job(settings, S3Store(bucket.client, bucket.address(keys.outputs)), bring) if settings else None


def _strikes(delivery: Delivery) -> int:
    return delivery.times + (delivery.message.strikes if isinstance(delivery.message, Order) else 0)
