"""Hands tasks to the actors, with the files that they need, and stores the files that come back."""

import contextlib
import pickle
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import ray
from cachetools import LRUCache
from msgspec.structs import replace
from ray.exceptions import RayError

from pdffleet.executors import staging
from pdffleet.executors.contract import Assignment
from pdffleet.executors.ray import flags, replies
from pdffleet.executors.ray.blame import Blame
from pdffleet.executors.ray.claims import ClusterClaims
from pdffleet.executors.ray.connection import losing_the_cluster
from pdffleet.executors.ray.files import Files, contents
from pdffleet.executors.ray.pool import ActorPool, PooledActor
from pdffleet.executors.ray.worker import REACH
from pdffleet.model.outcome import AttemptReport, Outcome, Split, WorkerLost
from pdffleet.model.task import PageRun, Task
from pdffleet.scheduling.scheduler import Event, Order
from pdffleet.store.claims import CLAIMS_REMEMBERED

_FILES_AN_ACTOR = 3  # tasks that download nothing; their files wait in memory
_LONG_PDFS_SHARED = 3


class _Sent(NamedTuple):
    order: Order
    actor: PooledActor
    flag: str | None  # of a watched task


def _brings_a_file(task: Task) -> bool:
    return not task.host or staging.is_needed(task, REACH)


class RayExecutor:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._claims = ClusterClaims(flags.new_name())
        self._pool = ActorPool(assignment.options, self._claims.run, assignment.listener)
        self._blame = Blame()
        self._tasks = max(1, len(assignment.backlog))
        self._unsent: deque[Order] = deque()
        self._unsent_alone: deque[Order] = deque()
        self._calls: dict[Any, _Sent] = {}
        self._awaiting_ping: dict[Any, list[_Sent]] = {}
        self._events: list[Event] = []
        self._in_hand = self._files = 0
        self._long_pdfs: LRUCache[str, Any] = LRUCache(_LONG_PDFS_SHARED)

    @property
    def capacity(self) -> int:
        if self._files >= _FILES_AN_ACTOR * len(self._pool.up):
            return self._in_hand
        return sum(actor.slots for actor in self._pool.up)

    def submit(self, order: Order) -> None:
        if order.ticket % CLAIMS_REMEMBERED == 0:  # this bounds the head's memory
            with losing_the_cluster():
                self._claims.close()
        self._in_hand += 1
        self._files += 1 if _brings_a_file(order.task) else 0
        self._queue(order)

    def poll(self, seconds: float) -> list[Event]:
        with losing_the_cluster():
            self._pool.grow(self._tasks)
            # Over ray://, hashing a call waits for the head's answer. So all are sent before the first is filed.
            self._calls.update([*self._send_alone(), *self._send_shared()])
            calls = [*self._calls, *self._awaiting_ping, *self._pool.starting]
            for call, reply in replies.arrived(calls, 0 if self._events else max(seconds, 0.005)):
                if call in self._calls:
                    self._finished(self._calls.pop(call), reply)
                elif call in self._awaiting_ping:
                    for sent in self._awaiting_ping.pop(call):
                        self._judge(sent, node_died=isinstance(reply, RayError))
                else:
                    self._pool.started(call, reply)
        events, self._events = self._events, []
        return events

    def close(self) -> None:
        if ray.is_initialized():  # after a lost connection, any call would start a new Ray on this machine
            with contextlib.suppress(ConnectionError):
                self._pool.close()
                self._claims.close()

    def _queue(self, order: Order) -> None:
        (self._unsent_alone if order.alone or self._blame.is_isolated(order.task) else self._unsent).append(order)

    def _send_alone(self) -> list[tuple[Any, _Sent]]:
        """One to a node, since a PDF that takes its node down takes the other actors with it."""
        calls = []
        for actor in sorted(self._pool.up, key=lambda actor: actor.load) if self._unsent_alone else ():
            if self._unsent_alone and not actor.load and actor.node not in self._reserved_nodes():
                calls += self._send(self._unsent_alone.popleft(), actor)
                actor.reserved = bool(actor.load)
        return calls

    def _send_shared(self) -> list[tuple[Any, _Sent]]:
        calls, actors = [], [actor for actor in self._pool.up if not actor.reserved]
        if self._unsent_alone:  # one actor must run empty for it
            reserved = self._reserved_nodes()
            if candidates := [actor for actor in actors if actor.node not in reserved]:
                actors.remove(min(candidates, key=lambda actor: actor.load))
        while self._unsent and actors:
            if (actor := min(actors, key=lambda actor: actor.load)).load >= actor.slots:
                break
            calls += self._send(self._unsent.popleft(), actor)
        return calls

    def _reserved_nodes(self) -> set[str]:
        return {actor.node for actor in self._pool.up if actor.reserved}

    def _send(self, order: Order, actor: PooledActor) -> list[tuple[Any, _Sent]]:
        """Makes no call for a file that need not be sent."""
        task, files = self._with_files(order.task)
        if isinstance(task, Outcome):
            self._report(order, AttemptReport(task))
            return []
        actor.load += 1
        flag = flags.new_name() if self._blame.is_watched(order.task) else None
        return [(actor.handle.run.remote(pickle.dumps(task), files, flag), _Sent(order, actor, flag))]

    def _with_files(self, task: Task) -> tuple[Task | Outcome, Files]:
        files: Files = {}

        def read(path: str) -> None:
            files[task.staged_input] = Path(path).read_bytes()

        for name in task.intermediate_files:
            if name in self._long_pdfs:
                files[name] = self._long_pdfs[name]
            elif path := self._assignment.intermediates.get(name):
                files[name] = ray.put(Path(path).read_bytes())
                if isinstance(task.stage, PageRun):
                    self._long_pdfs[name] = files[name]
        if staging.is_needed(task, REACH):
            return staging.stage(task, self._assignment.options, self._assignment.scratch, read), files
        return task, files

    def _finished(self, sent: _Sent, reply: Any) -> None:
        sent.actor.load -= 1
        sent.actor.reserved = False
        try:
            if isinstance(reply, RayError):
                raise reply
            report: AttemptReport = pickle.loads(reply[0])
            self._store(report, *reply[1:])  # its larger files are gone if the actor has died since
        except RayError as error:
            if not replies.is_loss(error):
                raise replies.fatal(error) from None
            self._lost(sent)
            return
        if sent.flag:
            flags.clear(sent.flag)
        if isinstance(report.end, Split):
            self._tasks += len(report.end.runs)
        self._report(sent.order, report)

    def _lost(self, sent: _Sent) -> None:
        self._pool.lost(sent.actor)
        if sent.flag:
            self._awaiting_ping.setdefault(self._pool.ping_node_of(sent.actor), []).append(sent)
        else:
            self._blame.watch(sent.order.task)
            self._queue(sent.order)

    def _judge(self, sent: _Sent, node_died: bool) -> None:
        assert sent.flag
        if was_converting := flags.is_set(sent.flag):
            flags.clear(sent.flag)
        if self._blame.judge(sent.order.task, was_converting=was_converting, node_died=node_died):
            self._report(sent.order, WorkerLost())
        else:
            self._queue(sent.order)

    def _report(self, order: Order, news: AttemptReport | WorkerLost) -> None:
        self._in_hand -= 1
        self._files -= 1 if _brings_a_file(order.task) else 0
        if isinstance(news, AttemptReport):
            self._blame.forget(order.task)
        self._events.append((order.ticket, news))

    def _store(self, report: AttemptReport, outputs: Files, intermediate_files: Files) -> None:
        sink, path = self._assignment.sink, self._assignment.scratch / "arrived"
        for name, data in contents(intermediate_files):
            path.write_bytes(data)
            self._assignment.intermediates.put(str(path), name)
        stored = {}
        for name, data in contents(outputs):
            path.write_bytes(data)
            stored[name] = sink.add(str(path), name)
        for result in report.results if stored else ():
            result.outputs = [replace(file, name=stored[file.name]) for file in result.outputs]
        sink.commit()
