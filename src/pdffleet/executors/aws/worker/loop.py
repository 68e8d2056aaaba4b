"""A worker's main loop. It does the I/O, and leaves decisions to `Workload` and `Outbox`."""

import functools
import logging
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from pdffleet.executors.aws import protocol
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.instance import ThisInstance
from pdffleet.executors.aws.protocol import Batch, JobFailed, Retire, TaskEvents
from pdffleet.executors.aws.services.remedies import AwsError, explain
from pdffleet.executors.aws.worker.intake import Intake, Received
from pdffleet.executors.aws.worker.jobs import Jobs
from pdffleet.executors.aws.worker.outbox import Finished, Outbox
from pdffleet.executors.aws.worker.workload import Start, Workload
from pdffleet.executors.mailbox import arrived
from pdffleet.fetch.http.network import Network, downloads_allowed
from pdffleet.model.outcome import AttemptReport, Contact, HandedBack, WorkerLost
from pdffleet.pipeline import Pipeline
from pdffleet.sandbox import Sandbox, usable_cores
from pdffleet.scheduling.scheduler import Event

log = logging.getLogger("pdffleet")

_LONGEST_SLEEP = 0.25
_HEARTBEATS_PER_LEASE = 6
_CALLS_AT_ONCE = 3  # one thread each to receive, to store and to send


class Worker:
    def __init__(self, cluster: Cluster, instance: ThisInstance) -> None:
        self._cluster = cluster
        self._instance = instance
        self._intake = Intake(cluster, instance.epoch)
        self._term, self._lease = self._intake.control.term, self._intake.control.lease
        cores = usable_cores()
        most_tasks = protocol.max_tasks_per_worker(cores)
        downloads = downloads_allowed(min(most_tasks, cores * protocol.DOWNLOADS_PER_CORE), cores)
        self._pipeline = Pipeline(instance.scratch, Sandbox(cores), Network(downloads))
        self._jobs = Jobs(cluster, instance.scratch, self._lease / 2)
        self._outbox = Outbox(self._lease / protocol.HEARTBEATS_PER_LEASE)
        self._workload = Workload(cores, most_tasks, downloads, self._outbox)
        self._threads = ThreadPoolExecutor(most_tasks + _CALLS_AT_ONCE)
        self._callbacks: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

        self._exclusive: Batch | None = None  # a batch that waits until the worker is empty
        self._runs_exclusive = False
        self._receiving = self._storing = self._sending = self._retiring = False

    def serve(self) -> None:
        log.info("Working.")
        heartbeat_at = time.monotonic() + self._lease / _HEARTBEATS_PER_LEASE
        while not self._retiring or self._intake.held_jobs:
            if (now := time.monotonic()) >= heartbeat_at:
                heartbeat_at = now + self._lease / _HEARTBEATS_PER_LEASE
                self._heartbeat()
            if not self._intake.is_wanted(time.time()) and not self._heartbeat():
                log.info("The cluster has stopped, or its manager is gone.")
                return
            self._take_work(now)
            for start in self._workload.starts(now):
                self._start(start)
            wake_at = min(self._send_due_events(now), self._workload.next_start(now), now + _LONGEST_SLEEP)
            for callback in arrived(self._callbacks, max(0, wake_at - time.monotonic())):
                callback()
        self._intake.delete_discarded()
        log.info("Retired.")

    def _heartbeat(self) -> bool:
        """Renews the held messages and the shutdown timer, and returns whether this worker is still wanted."""
        self._intake.heartbeat()
        self._follow_control()
        self._instance.still_healthy()
        return self._intake.is_wanted(time.time())

    def _follow_control(self) -> None:
        """Hands back the unstarted tasks of ended jobs, or of all jobs if a new manager may grant their slots again."""
        is_new, self._term = self._term != self._intake.control.term, self._intake.control.term
        self._workload.hand_back(lambda job: is_new or not self._intake.is_at_work(job), time.monotonic())

    def _in_background(self, work: Callable[[], Any], then: Callable[[Future[Any]], None]) -> None:
        """Runs `work` in a thread, and afterwards calls `then` on the main loop."""
        self._threads.submit(work).add_done_callback(lambda done: self._callbacks.put(lambda: then(done)))

    def _take_work(self, now: float) -> None:
        if self._exclusive or self._runs_exclusive:
            if self._workload or self._outbox or self._storing or self._sending:
                return
            if self._exclusive:
                self._workload.add(self._exclusive, now)
            self._exclusive, self._runs_exclusive = None, bool(self._exclusive)
        elif not self._receiving and not self._retiring and self._workload.wants_more(now):
            self._receiving = True
            self._in_background(lambda: self._intake.receive(self._jobs), self._received)

    def _received(self, receiving: Future[Received | None]) -> None:
        self._receiving = False
        self._follow_control()
        if received := receiving.result():
            self._take(*received)
        self._jobs.keep_only(self._intake.control.jobs.keys() | self._intake.held_jobs)

    def _take(self, receipt: str, order: Batch | Retire | None, is_lost: bool) -> None:
        if not isinstance(order, Batch):
            self._retiring = isinstance(order, Retire)
            self._intake.discard(receipt)
        elif not self._intake.hold(receipt, order):
            pass
        elif is_lost:
            for ticket in order.tickets:
                self._outbox.add_event(ticket, WorkerLost())
            self._outbox.send_by(0)
        elif order.is_exclusive:
            self._exclusive = order
        else:
            self._workload.add(order, time.monotonic())

    def _start(self, start: Start) -> None:
        def downloaded(contact: Contact) -> None:
            self._callbacks.put(lambda: self._workload.downloaded(start.ticket, contact, time.monotonic()))

        job = self._jobs.loaded[start.job]
        self._in_background(
            lambda: job.run(self._pipeline, start.task, downloaded), functools.partial(self._finished, start)
        )

    def _finished(self, start: Start, running: Future[AttemptReport]) -> None:
        report: AttemptReport | HandedBack
        try:
            report = running.result()
        except AwsError as error:
            self._give_up(start.job, error)
            report = HandedBack()
        self._workload.finished(start.ticket, report, time.monotonic())

    def _send_due_events(self, now: float) -> float:
        """Starts storing the outputs and sending the events that are due. Returns when the next ones are due."""
        outbox = self._outbox
        if not self._storing and now >= outbox.reports_due_at:
            self._storing, finished = True, outbox.take_finished()
            self._in_background(lambda: self._store(finished), functools.partial(self._stored, finished))
        if not self._sending and now >= outbox.events_due_at and (events := outbox.take_events()):
            self._sending, send = True, functools.partial(self._cluster.results.send, self._events_by_job(events))
            self._in_background(send, functools.partial(self._sent, events))
        never = now + _LONGEST_SLEEP
        return min(never if self._storing else outbox.reports_due_at, never if self._sending else outbox.events_due_at)

    def _events_by_job(self, events: list[Event]) -> list[TaskEvents]:
        by_job: dict[str, list[Event]] = {}
        for ticket, update in events:
            by_job.setdefault(self._intake.job_of(ticket), []).append((ticket, update))
        return [TaskEvents(self._term, job, its_events) for job, its_events in by_job.items()]

    def _store(self, finished: list[Finished]) -> dict[str, Exception]:
        """Uploads the finished tasks' outputs in one bundle per job, and returns the errors by job."""
        errors: dict[str, Exception] = {}
        for job in {each.job for each in finished}:
            results = [result for each in finished if each.job == job for result in each.report.results]
            try:
                self._jobs.loaded[job].storage.bundle(results, upload=job in self._intake.control.jobs)
            except AwsError as error:
                errors[job] = error
        return errors

    def _stored(self, finished: list[Finished], storing: Future[dict[str, Exception]]) -> None:
        self._storing, errors = False, storing.result()
        for job, error in errors.items():
            self._give_up(job, error)
        for job, ticket, report in finished:
            self._outbox.add_event(ticket, HandedBack() if job in errors else report)
        self._outbox.send_by(0)

    def _sent(self, events: list[Event], sending: Future[None]) -> None:
        self._sending = False
        sending.result()
        self._intake.reported(ticket for ticket, update in events if not isinstance(update, Contact))

    def _give_up(self, job: str, error: Exception) -> None:
        """Tells the manager to end a job whose outputs cannot be stored. Its lines stay waiting, and do not fail."""
        problem = f"A worker could not store its work in the cluster's bucket. {explain(error)}"
        log.info(problem)
        self._cluster.results.send([JobFailed(self._term, job, problem)])
