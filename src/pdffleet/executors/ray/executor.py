"""Sends tasks to Ray actors with the files that they need, and stores the files that come back."""

import contextlib
import math
import pickle
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import ray
from cachetools import LRUCache
from msgspec.structs import replace
from ray.exceptions import RayError

from pdffleet.errors import RunError
from pdffleet.executors import staging
from pdffleet.executors.contract import JobError, Listener, Workspace
from pdffleet.executors.ray import flags, replies
from pdffleet.executors.ray.claims import ClusterClaims
from pdffleet.executors.ray.connection import is_lost_connection, losing_the_cluster
from pdffleet.executors.ray.crashes import CrashTracker
from pdffleet.executors.ray.files import Files, contents
from pdffleet.executors.ray.load import REACH, Load
from pdffleet.executors.ray.pool import ActorPool, PooledActor
from pdffleet.executors.ray.worker import URGENT_TASKS_PER_ACTOR, JobSetup
from pdffleet.model.outcome import AttemptReport, Outcome, Split, WorkerLost
from pdffleet.model.task import PageRun, Task
from pdffleet.scheduling.scheduler import Event, Order
from pdffleet.store.claims import CLAIMS_REMEMBERED
from pdffleet.store.sinks.contract import Sink
from pdffleet.store.sinks.folder import IntermediateFolder

_LONG_PDFS_SHARED = 3
_IDLE_SECONDS = 300  # after this long with no job, the actors are released, so that an autoscaling cluster can shrink


@dataclass
class _Job:
    setup: JobSetup
    sink: Sink
    intermediates: IntermediateFolder
    tasks: int
    submitted: int = 0
    long_pdfs: LRUCache[str, Any] = field(default_factory=lambda: LRUCache(_LONG_PDFS_SHARED))


class _Sent(NamedTuple):
    order: Order
    actor: PooledActor
    flag: str | None  # the name of the task's flag, if the task is watched


class RayExecutor:
    def __init__(self, scratch: Path, listener: Listener, spare_converters: int = 0) -> None:
        self.load = Load()
        self._scratch = scratch
        self._pool = ActorPool(listener, spare_converters)
        self._crashes = CrashTracker()
        self._jobs: dict[str, _Job] = {}
        self._idle_at = math.inf
        self._errors: deque[JobError] = deque()
        self._unsent: deque[Order] = deque()
        self._unsent_alone: deque[Order] = deque()
        self._calls: dict[Any, _Sent] = {}
        self._awaiting_ping: dict[Any, list[_Sent]] = {}
        self._events: list[Event] = []

    @property
    def capacity(self) -> int:
        return self.load.capacity

    def open_job(self, name: str, workspace: Workspace) -> None:
        try:
            sink, local_claims = workspace.outlet()
        except Exception as error:
            self._errors.append(JobError(name, error))
            return
        if local_claims:
            local_claims.close()
        setup = JobSetup(workspace.options, ClusterClaims(flags.new_name()) if local_claims else None, workspace.tenant)
        self._jobs[name] = _Job(setup, sink, workspace.intermediates, max(1, workspace.tasks))

    def close_job(self, name: str) -> None:
        if job := self._jobs.pop(name, None):
            self._forget_claims(job)
        self.load.forget(name)
        self._idle_at = time.monotonic() + _IDLE_SECONDS

    def wake(self) -> None:
        """Does nothing, since a wait for Ray cannot be interrupted."""

    def submit(self, order: Order) -> None:
        if not (job := self._jobs.get(order.job)):  # the job could not be opened
            return
        job.submitted += 1
        if job.submitted % CLAIMS_REMEMBERED == 0:  # this bounds the head's memory
            self._forget_claims(job)
        self.load.add(order)
        self._queue(order)

    def poll(self, seconds: float) -> list[Event]:
        if self._errors:
            raise self._errors.popleft()
        with losing_the_cluster():
            self._pool.grow(sum(job.tasks for job in self._jobs.values()))  # with no job, still detects a lost head
            if not self._jobs and time.monotonic() >= self._idle_at:
                self._pool.close()
            # Over ray://, hashing a call waits for the head's answer. So all are sent before any is put in the dict.
            self._calls.update([*self._send_alone(), *self._send_shared()])
            calls = [*self._calls, *self._awaiting_ping, *self._pool.starting]
            for call, reply in replies.arrived(calls, 0 if self._events else max(0.005, seconds)):
                if call in self._calls:
                    self._finished(self._calls.pop(call), reply)
                elif call in self._awaiting_ping:
                    for sent in self._awaiting_ping.pop(call):
                        self._judge(sent, node_died=isinstance(reply, RayError))
                else:
                    self._pool.started(call, reply)
        self.load.slots = [actor.slots for actor in self._pool.up]
        events, self._events = self._events, []
        return events

    def close(self) -> None:
        if ray.is_initialized():  # after a lost connection, any call would start a new Ray on this machine
            with contextlib.suppress(ConnectionError, RunError):
                self._pool.close()
                for name in list(self._jobs):
                    self.close_job(name)

    def _forget_claims(self, job: _Job) -> None:
        if job.setup.claims:
            with losing_the_cluster():
                job.setup.claims.close()

    def _queue(self, order: Order) -> None:
        unsent = self._unsent_alone if order.alone or self._crashes.is_isolated(order) else self._unsent
        unsent.insert(sum(each.is_urgent for each in unsent) if order.is_urgent else len(unsent), order)

    def _send_alone(self) -> list[tuple[Any, _Sent]]:
        """Sends isolated tasks, at most one per node, since a PDF that kills its node kills the other actors too."""
        calls = []
        for actor in sorted(self._pool.up, key=lambda actor: actor.load) if self._unsent_alone else ():
            if self._unsent_alone and not actor.load and actor.node not in self._reserved_nodes():
                calls += self._send(self._unsent_alone.popleft(), actor)
                actor.reserved = bool(actor.load)
        return calls

    def _send_shared(self) -> list[tuple[Any, _Sent]]:
        calls, actors = [], [actor for actor in self._pool.up if not actor.reserved]
        if self._unsent_alone:  # let one actor run empty for the isolated task
            reserved = self._reserved_nodes()
            if candidates := [actor for actor in actors if actor.node not in reserved]:
                actors.remove(min(candidates, key=lambda actor: actor.load))
        while self._unsent and actors:
            actor = min(actors, key=lambda actor: actor.load)
            if actor.load >= actor.slots + (URGENT_TASKS_PER_ACTOR if self._unsent[0].is_urgent else 0):
                break
            calls += self._send(self._unsent.popleft(), actor)
        return calls

    def _reserved_nodes(self) -> set[str]:
        return {actor.node for actor in self._pool.up if actor.reserved}

    def _send(self, order: Order, actor: PooledActor) -> list[tuple[Any, _Sent]]:
        """Sends a task to an actor, and returns the call in a list. The list is empty if the task ends without one."""
        if not (job := self._jobs.get(order.job)):
            self._release(order)
            return []
        try:
            task, files = self._with_files(order.task, job)
        except Exception as error:
            self._fail(order, error)
            return []
        if isinstance(task, Outcome):
            self._report(order, AttemptReport(task))
            return []
        actor.load += 1
        flag = flags.new_name() if self._crashes.is_watched(order) else None
        return [(actor.handle.run.remote(pickle.dumps((task, job.setup)), files, flag), _Sent(order, actor, flag))]

    def _with_files(self, task: Task, job: _Job) -> tuple[Task | Outcome, Files]:
        files: Files = {}

        def read(path: str) -> None:
            files[task.staged_input] = Path(path).read_bytes()

        for name in task.intermediate_files:
            if name in job.long_pdfs:
                files[name] = job.long_pdfs[name]
            elif path := job.intermediates.get(name):
                files[name] = ray.put(Path(path).read_bytes())
                if isinstance(task.stage, PageRun):
                    job.long_pdfs[name] = files[name]
        if staging.is_needed(task, REACH):
            return staging.stage(task, job.setup.options, self._scratch, read), files
        return task, files

    def _finished(self, sent: _Sent, reply: Any) -> None:
        sent.actor.load -= 1
        sent.actor.reserved = False
        if not (job := self._jobs.get(sent.order.job)):
            self._release(sent.order)
            return
        try:
            if isinstance(reply, RayError):
                raise reply
            report: AttemptReport = pickle.loads(reply[0])
            self._store(job, report, *reply[1:])  # raises if the actor has since died with the larger files
        except RayError as error:
            if replies.is_loss(error):
                self._lost(sent)
            else:
                self._fail(sent.order, replies.fatal(error))
            return
        except Exception as error:
            self._fail(sent.order, error)
            return
        if sent.flag:
            flags.clear(sent.flag)
        if isinstance(report.end, Split):
            job.tasks += len(report.end.runs)
        self._report(sent.order, report)

    def _lost(self, sent: _Sent) -> None:
        self._pool.lost(sent.actor)
        if sent.flag:
            self._awaiting_ping.setdefault(self._pool.ping_node_of(sent.actor), []).append(sent)
        else:
            self._crashes.watch(sent.order)
            self._queue(sent.order)

    def _judge(self, sent: _Sent, node_died: bool) -> None:
        assert sent.flag
        if was_converting := flags.is_set(sent.flag):
            flags.clear(sent.flag)
        if self._crashes.judge(sent.order, was_converting=was_converting, node_died=node_died):
            self._report(sent.order, WorkerLost())
        else:
            self._queue(sent.order)

    def _report(self, order: Order, update: AttemptReport | WorkerLost) -> None:
        self._release(order, comes_again=isinstance(update, WorkerLost))
        self._events.append((order.ticket, update))

    def _fail(self, order: Order, error: Exception) -> None:
        """Ends only the order's job, unless the cluster itself is gone."""
        if is_lost_connection(error):
            raise error
        self._release(order)
        self._errors.append(JobError(order.job, error))

    def _release(self, order: Order, comes_again: bool = False) -> None:
        if order.job in self._jobs:
            self.load.add(order, -1)
        if not comes_again:
            self._crashes.forget(order)

    def _store(self, job: _Job, report: AttemptReport, outputs: Files, intermediate_files: Files) -> None:
        sink, path = job.sink, self._scratch / "arrived"
        for name, data in contents(intermediate_files):
            path.write_bytes(data)
            job.intermediates.put(str(path), name)
        stored = {}
        for name, data in contents(outputs):
            path.write_bytes(data)
            stored[name] = sink.add(str(path), name)
        for result in report.results if stored else ():
            result.outputs = [replace(file, name=stored[file.name]) for file in result.outputs]
        sink.commit()
