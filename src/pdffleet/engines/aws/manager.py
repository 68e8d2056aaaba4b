"""The manager's loop. It carries messages and calls; `schedule`, `sizing` and `handover` decide."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pdffleet.engines.aws import handover, sizing
from pdffleet.engines.aws.cluster import Cluster
from pdffleet.engines.aws.foreman import Foreman
from pdffleet.engines.aws.machine import Machine
from pdffleet.engines.aws.protocol import SLOTS_A_CORE, JobKeys, Report
from pdffleet.engines.aws.schedule import Schedule
from pdffleet.engines.aws.services.queues import BATCH, Delivery
from pdffleet.engines.backlog import Backlog
from pdffleet.engines.mailbox import arrived
from pdffleet.settings import Settings

log = logging.getLogger("pdffleet")

_TURN_SECONDS = 1.0  # between looks at control.json, and between journal entries
_GATHER_SECONDS = 0.02  # lets reports pile up, so that the tasks that replace them go out in one call
_MOST_RECEIVERS = 8
_CALLS_AT_ONCE = 8
_LARGEST_WINDOW = 20_000


@dataclass
class _Loaded:
    settings: Settings
    backlog: Backlog
    count: int
    path: Path
    next_entry: int


class Manager:
    def __init__(self, cluster: Cluster, machine: Machine) -> None:
        self._cluster = cluster
        self._machine = machine
        self._control, _ = cluster.update(lambda old: handover.take_charge(old, machine.epoch, machine.id, time.time()))
        self._held = self._control
        self._schedule = Schedule(self._held.term, self._held.lease)
        self._foreman = Foreman(cluster, self._held)
        self._inbox: queue.Queue[list[Delivery] | Exception] = queue.Queue(100)
        self._receivers = 0
        self._receipts: list[str] = []
        self._calls = ThreadPoolExecutor(_CALLS_AT_ONCE)
        self._loader = ThreadPoolExecutor(4)
        self._loading: dict[str, Future[_Loaded | None]] = {}
        self._jobs: dict[str, _Loaded] = {}
        self._finished: set[str] = set()
        self._busy_at = time.monotonic()

    def serve(self) -> None:
        log.info("In charge of epoch %d, term %d.", self._held.epoch, self._held.term)
        turn_at = 0.0
        while self._control.jobs or self._control.state != "draining":
            if time.monotonic() >= turn_at:
                self._take_turn()
                turn_at = time.monotonic() + _TURN_SECONDS
            self._admit_jobs()
            self._send_orders()
            self._take_reports()
        log.info("No job is left; stopping.")
        self._foreman.dismiss_all()
        self._cluster.update(lambda old: handover.stop(old, self._held.epoch))

    def _take_turn(self) -> None:
        self._journal()
        self._sync()
        remaining = self._schedule.remaining()
        claims = [claim for name, claim in self._control.jobs.items() if name in remaining]
        if problem := self._foreman.tend(sizing.wanted(claims, sum(remaining.values()))):
            for name in remaining:
                self._end(name, problem)
            self._busy_at = float("-inf")  # a cluster that cannot get workers need not wait for more jobs
            self._sync()
        while self._receivers < min(_MOST_RECEIVERS, 1 + self._window() // 200):
            self._receivers += 1
            threading.Thread(target=self._receive, daemon=True).start()
        self._machine.still_healthy()

    def _sync(self) -> None:
        idle_for, foreman = time.monotonic() - self._busy_at, self._foreman
        self._control, _ = self._cluster.update(
            lambda old: handover.carry_on(
                old, self._held, self._finished, idle_for, foreman.count, foreman.note, time.time()
            )
        )
        self._finished.clear()
        if self._control.jobs:
            self._busy_at = time.monotonic()
        for name in self._jobs.keys() - self._control.jobs.keys():
            log.info("Job %s was cancelled.", name)
            self._forget(name)
        for name in self._control.jobs.keys() - self._jobs.keys() - self._loading.keys():
            self._loading[name] = self._loader.submit(self._load, JobKeys(name))

    def _load(self, job: JobKeys) -> _Loaded | None:
        """Off the main loop, since a large job takes a while. The journal says what an earlier manager got done."""
        path = self._machine.scratch / job.id
        settings = self._cluster.spec(job)
        if settings is None or self._cluster.ending(job) or not self._cluster.bucket.download(job.tasks, str(path)):
            return None
        backlog, number = Backlog.at(path), 0
        while (outcomes := self._cluster.journal(job, number)) is not None:
            backlog.strike(outcome.task for outcome in outcomes)
            number += 1
        return _Loaded(settings, backlog, len(backlog), path, number)

    def _admit_jobs(self) -> None:
        for name in [name for name, loading in self._loading.items() if loading.done()]:
            if loaded := self._loading.pop(name).result():
                log.info("Job %s has %d tasks to do.", name, loaded.count)
                self._jobs[name] = loaded
                self._schedule.add(name, loaded.backlog, loaded.count, loaded.settings)
            else:
                self._finished.add(name)

    def _window(self) -> int:
        """Enough to keep every slot busy while reports and orders travel."""
        assert self._held.fleet
        return min(_LARGEST_WINDOW, 2 * self._foreman.count * self._held.fleet.cores * SLOTS_A_CORE)

    def _send_orders(self) -> None:
        orders = self._schedule.orders(time.monotonic(), self._window()) if self._foreman.count else []
        self._in_parallel(self._cluster.tasks.send, orders)

    def _in_parallel(self, call: Callable[[list[Any]], None], entries: list[Any]) -> None:
        list(self._calls.map(call, [entries[at : at + BATCH] for at in range(0, len(entries), BATCH)]))

    def _receive(self) -> None:
        try:
            while True:
                if deliveries := self._cluster.results.receive(Report, BATCH, self._held.lease / 2, wait=10):
                    self._inbox.put(deliveries)
                    time.sleep(_GATHER_SECONDS if len(deliveries) < BATCH else 0)
        except Exception as error:
            self._inbox.put(error)

    def _take_reports(self) -> None:
        for deliveries in arrived(self._inbox, 0.1):
            if isinstance(deliveries, Exception):
                raise deliveries
            for receipt, _, report in deliveries:
                if report and self._schedule.take_report(report, time.monotonic()):
                    self._foreman.progressed()
                if not report or report.term <= self._held.term:  # a successor's reports are left for it
                    self._receipts.append(receipt)

    def _journal(self) -> None:
        """Outcomes are in S3 before their messages are deleted."""
        for name, outcomes in self._schedule.settled().items():
            job = self._jobs[name]
            job.next_entry = self._cluster.append(JobKeys(name), job.next_entry, outcomes)
        self._in_parallel(self._cluster.results.delete, self._receipts)
        self._receipts.clear()
        for name in self._schedule.complete():
            self._end(name)

    def _end(self, name: str, problem: str | None = None) -> None:
        log.info("Job %s %s", name, f"failed: {problem}" if problem else "is complete.")
        self._cluster.end(JobKeys(name), problem)
        self._finished.add(name)
        self._forget(name)

    def _forget(self, name: str) -> None:
        self._schedule.drop(name)
        job = self._jobs.pop(name)
        job.backlog.close()
        job.path.unlink()
