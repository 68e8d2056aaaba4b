"""The manager's main loop. It does the I/O, and leaves decisions to the scheduler, scaling policy and lease.

Each job's tasks are in a SQLite backlog on the manager's disk. A new manager rebuilds that from the journal, keeps the
workers meanwhile, and sends the remaining tasks again under its own term.
"""

import functools
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pdffleet.clock import AwakeClock
from pdffleet.executors.aws import leader_lease, protocol
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.instance import ThisInstance
from pdffleet.executors.aws.manager import scaling_policy
from pdffleet.executors.aws.manager.autoscaler import Autoscaler
from pdffleet.executors.aws.manager.executor import FleetExecutor
from pdffleet.executors.aws.manager.inbox import Inbox
from pdffleet.executors.aws.manager.journal import Journal
from pdffleet.executors.aws.manager.usage import UsageMeter
from pdffleet.executors.aws.protocol import CANCELLED, Ending, JobKeys, Progress
from pdffleet.executors.aws.services.queues import BATCH
from pdffleet.model.activity import Activity
from pdffleet.options.parts import Options
from pdffleet.scheduling.scheduler import LONGEST_STEP, Scheduler
from pdffleet.store.ledger.backlog import Backlog

log = logging.getLogger("pdffleet")

_STEP_SECONDS = 0.1
_STEP_SECONDS_WHILE_LOADING = 0.01
_CALLS_AT_ONCE = 8
_JOBS_LOADED_AT_ONCE = 4
_QUIET_LEASES = 0.25  # after this share of a lease with no event, a cancelled job has only hung downloads left


@dataclass
class _Job:
    options: Options
    backlog: Backlog
    path: Path
    journal: Journal
    cancelled_at: float | None = None


class Manager:
    def __init__(self, cluster: Cluster, instance: ThisInstance) -> None:
        self._cluster = cluster
        self._instance = instance
        held, _ = cluster.update(lambda old: leader_lease.acquire(old, instance.epoch, instance.id, time.time()))
        assert held.fleet
        self._held = self._control = held
        self._cores = held.fleet.cores
        self._clock = AwakeClock(LONGEST_STEP)
        self._calls = ThreadPoolExecutor(_CALLS_AT_ONCE)
        self._inbox = Inbox(cluster.results, held.term, held.lease / 2)
        send = functools.partial(self._in_batches, cluster.tasks.send)
        self._executor = FleetExecutor(held.term, held.lease, self._cores, self._clock, send, self._inbox.take)
        first_ticket = protocol.first_ticket(held.term)
        self._scheduler = Scheduler(self._executor, self._clock, self._executor.batch_size, first_ticket)
        self._autoscaler = Autoscaler(cluster, held)
        self._meter = UsageMeter(held, time.time())
        self._loader = ThreadPoolExecutor(_JOBS_LOADED_AT_ONCE)
        self._loading: dict[str, Future[_Job | None]] = {}
        self._jobs: dict[str, _Job] = {}
        self._finished: set[str] = set()
        self._heartbeat_at = 0.0

    def serve(self) -> None:
        log.info("In charge of epoch %d, term %d.", self._held.epoch, self._held.term)
        while True:
            if time.monotonic() >= self._heartbeat_at or self._inbox.was_woken or self._finished:
                self._heartbeat()
            if self._control.state == "draining" and not self._control.jobs:
                break
            self._admit_jobs()
            self._scheduler.step(_STEP_SECONDS_WHILE_LOADING if self._loading else _STEP_SECONDS)
            self._settle()
        log.info("No job is left; stopping.")
        while not self._autoscaler.terminate_all():
            time.sleep(self._held.lease / protocol.HEARTBEATS_PER_LEASE)
            self._heartbeat()
        self._cluster.update(lambda old: leader_lease.stop(old, self._held.epoch, self._autoscaler.cannot_terminate))

    def _heartbeat(self) -> None:
        self._inbox.was_woken = False
        for name in self._inbox.problems.keys() & self._jobs.keys():
            self._end(name, self._inbox.problems[name])
        self._inbox.problems.clear()
        for job in self._jobs.values():
            job.journal.flush()
        self._scale()
        self._sync()
        self._in_batches(self._cluster.results.delete, self._inbox.receipts)
        self._inbox.receipts.clear()
        self._instance.still_healthy()
        interval = min(self._held.lease / protocol.HEARTBEATS_PER_LEASE, self._held.idle_timeout)
        self._heartbeat_at = time.monotonic() + interval

    def _settle(self) -> None:
        for name, job in list(self._jobs.items()):
            while outcomes := self._scheduler.settled(name):
                job.backlog.settle(outcomes)
                job.journal.add(outcomes)
                done = sum(not outcome.run and outcome.final_retry_at is None for outcome in outcomes)
                self._executor.jobs[name].remaining -= done
                if not self._scheduler.is_idle(name) or time.monotonic() >= self._heartbeat_at:
                    break
            if self._scheduler.is_complete(name):
                self._end(name)
            elif self._has_wound_down(name, job):
                self._end(name, CANCELLED)

    def _has_wound_down(self, name: str, job: _Job) -> bool:
        """Returns whether a cancelled job can end. Conversions are waited for, and hung downloads are not."""
        if job.cancelled_at is None:
            return False
        now, lease = self._clock.now(), self._held.lease
        quiet_for = now - max(job.cancelled_at, self._executor.jobs[name].heard_at)
        return not self._scheduler.running(name) or quiet_for > _QUIET_LEASES * lease or now - job.cancelled_at > lease

    def _sync(self) -> None:
        """Renews the lease in control.json, and picks up the jobs that were added, cancelled or removed there."""
        self._count_usage()
        activities = {name: self._scheduler.activity(name) for name in self._jobs}
        progress = {name: each for name, each in self._control.progress.items() if name in self._meter.shares}
        progress |= {
            name: Progress(load.remaining, self._meter.shares[name]) for name, load in self._executor.jobs.items()
        }
        state = leader_lease.ManagerState(
            self._autoscaler.count,
            self._autoscaler.note,
            {name: each for name, each in activities.items() if each != Activity()},
            progress,
            self._meter.total,
        )
        self._control, _ = self._cluster.update(
            lambda old: leader_lease.renew(old, self._held, self._finished, state, time.time())
        )
        self._finished.clear()
        for name, job in list(self._jobs.items()):
            if name not in self._control.jobs:
                self._forget(name)
            elif self._control.jobs[name].cancelled and job.cancelled_at is None:
                job.cancelled_at = self._clock.now()
                self._scheduler.halt(name)
        for name in self._control.jobs.keys() - self._jobs.keys() - self._loading.keys():
            self._loading[name] = self._loader.submit(self._load, JobKeys(name))

    def _count_usage(self) -> None:
        converted = {name: 0.0 for name in self._control.jobs if name not in self._finished}
        for name, load in self._executor.jobs.items():
            converted[name], load.seconds_converted = load.seconds_converted, 0
        self._meter.count(self._autoscaler.count, converted, time.time())

    def _scale(self) -> None:
        if self._executor.reports:
            self._executor.reports = 0
            self._autoscaler.progressed()
        active = [name for name, job in self._jobs.items() if job.cancelled_at is None]
        remaining = sum(max(1, self._executor.jobs[name].remaining) for name in active)
        asked = scaling_policy.wanted([self._control.jobs[name] for name in active], remaining)
        useful = scaling_policy.useful(list(map(self._demand, active)), self._cores, self._held.lease)
        if problem := self._autoscaler.scale(asked, useful, keep=len(self._jobs) < len(self._control.jobs)):
            for name in active:
                self._end(name, problem)
            self._cluster.update(leader_lease.drain)  # a cluster that cannot get workers need not wait for jobs
        self._executor.resize(self._autoscaler.count)
        self._inbox.expect(self._autoscaler.count)

    def _demand(self, name: str) -> scaling_policy.Demand:
        load, supply = self._executor.jobs[name], self._scheduler.supply(name)
        return scaling_policy.Demand(supply, load.remaining, load.converter_seconds, load.usual_seconds)

    def _load(self, keys: JobKeys) -> _Job | None:
        """Downloads a job and replays its journal, or returns None if it has ended. It is slow, so use a thread."""
        path, cluster = self._instance.scratch / keys.id, self._cluster
        options = cluster.spec(keys)
        if options is None or cluster.has_ended(keys) or not cluster.bucket.download(keys.tasks, str(path)):
            return None
        backlog, journal = Backlog.at(path), Journal(cluster, keys)
        for outcomes in journal.replay():
            backlog.settle(outcomes)
        return _Job(options, backlog, path, journal)

    def _admit_jobs(self) -> None:
        loaded = [name for name, loading in self._loading.items() if loading.done()]
        for name in loaded:
            if not (job := self._loading.pop(name).result()):
                self._finished.add(name)
            elif name in self._control.jobs:
                remaining, by_operation = len(job.backlog), job.backlog.tasks_by_operation()
                usual = scaling_policy.usual_converter_seconds(job.options.convert, by_operation, remaining)
                log.info("Job %s has %d tasks to do.", name, remaining)
                self._jobs[name] = job
                self._executor.add_job(name, job.options, remaining, usual)
                self._scheduler.add(name, job.backlog, job.options.fetch)
            else:
                _remove(job)
        if loaded:
            self._scale()
            if (self._autoscaler.count, self._autoscaler.note) != (self._control.workers, self._control.note):
                self._sync()

    def _in_batches(self, call: Callable[[list[Any]], None], entries: list[Any]) -> None:
        list(self._calls.map(call, [entries[at : at + BATCH] for at in range(0, len(entries), BATCH)]))

    def _end(self, name: str, problem: str | None = None) -> None:
        log.info("Job %s %s", name, f"ended: {problem}" if problem else "is complete.")
        self._count_usage()
        self._jobs[name].journal.close()
        self._cluster.end(JobKeys(name), Ending(problem, self._meter.shares[name]))
        self._finished.add(name)
        self._forget(name)

    def _forget(self, name: str) -> None:
        self._scheduler.drop(name)
        self._executor.drop_job(name)
        _remove(self._jobs.pop(name))


def _remove(job: _Job) -> None:
    job.backlog.close()
    job.path.unlink()
