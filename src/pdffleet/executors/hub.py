"""Runs the service's jobs on one scheduler and one executor, so that they share hosts' limits and converters."""

import contextlib
import itertools
import logging
import math
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future

from pdffleet.clock import AwakeClock
from pdffleet.errors import PdffleetError, RunError
from pdffleet.executors.contract import JobError, JobExecutor, Workspace
from pdffleet.executors.driver import RECORD_SECONDS
from pdffleet.executors.mailbox import arrived
from pdffleet.model.activity import Activity
from pdffleet.model.outcome import Outcome
from pdffleet.scheduling.hosts.queue import Backlog
from pdffleet.scheduling.scheduler import LONGEST_STEP, Scheduler

_REST_SECONDS = 0.5


class ExecutorLost(RunError):
    """A worker process or the cluster is gone. No job is to blame, and the next one gets a new executor."""


class Member:
    """A job in a hub. Its methods are called in the hub's thread, which they must not keep waiting."""

    def __init__(self, backlog: Backlog, workspace: Workspace) -> None:
        self.backlog = backlog
        self.workspace = workspace
        self.is_recording = False  # outcomes are being written to the backlog, so no task may start
        self.has_one_task = False  # so nothing else can start while that task runs
        self.error: BaseException | None = None  # why the member is being dismissed
        self.leave_by = math.inf
        self.record_at = 0.0

    def take(self, outcomes: list[Outcome], activity: Activity) -> None:
        raise NotImplementedError

    def end(self, error: BaseException | None) -> None:
        """Receives the job's end, once, after the last `take`. From then on the hub does not read the backlog."""
        raise NotImplementedError


class Hub:
    """The thread that runs the shared scheduler. Any thread may call its public methods."""

    def __init__(self, open_executor: Callable[[], contextlib.AbstractContextManager[JobExecutor]]) -> None:
        self._open_executor = open_executor
        self._clock = AwakeClock(LONGEST_STEP)
        self._joining: queue.SimpleQueue[Member | None] = queue.SimpleQueue()
        self._members: dict[str, Member] = {}
        self._names = map(str, itertools.count())
        self._executor: JobExecutor | None = None
        self._is_closed = False
        self._started: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name="hub", daemon=True)

    def start(self) -> None:
        """Starts the hub, and waits until its executor is open. Raises the error if it cannot be opened."""
        self._thread.start()
        self._started.result()

    def add(self, member: Member) -> None:
        self._joining.put(member)
        self.wake()

    def dismiss(self, member: Member, error: BaseException, grace_seconds: float = 0) -> None:
        """Starts no more of the member's tasks, and ends it with `error` once the running ones finish or time out."""
        member.error = member.error or error
        member.leave_by = min(member.leave_by, self._clock.now() + grace_seconds)
        self.wake()

    def wake(self) -> None:
        if executor := self._executor:
            executor.wake()

    def close(self) -> None:
        """Ends the executor. Call it once every member has ended."""
        self._is_closed = True
        self._joining.put(None)
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        while not self._is_closed:
            try:
                with self._open_executor() as self._executor:
                    if not self._started.done():
                        self._started.set_result(None)
                    self._serve(self._executor)
            except Exception as error:
                self._executor = None
                if not self._started.done():
                    self._started.set_exception(error)
                    return
                logging.getLogger("pdffleet").error("%s", error, exc_info=not isinstance(error, PdffleetError))
                self._admit(0)
                for name in list(self._members):
                    self._members.pop(name).end(ExecutorLost(str(error)))
                while not (self._members or self._is_closed):
                    self._admit(_REST_SECONDS)

    def _admit(self, seconds: float) -> list[str]:
        new = {next(self._names): member for member in arrived(self._joining, seconds) if member}
        self._members |= new
        return list(new)

    def _serve(self, executor: JobExecutor) -> None:
        scheduler, new, longest_wait = Scheduler(executor, self._clock), list(self._members), 0.0
        while not self._is_closed:
            for name in new:
                self._open(name, scheduler, executor)
            try:
                scheduler.step(longest_wait)
            except JobError as error:
                if member := self._members.get(error.job):
                    self.dismiss(member, error.cause)
            longest_wait = self._deliver_outcomes(scheduler, executor)
            new = self._admit(0 if self._members else _REST_SECONDS)
            longest_wait = longest_wait if self._members else 0

    def _open(self, name: str, scheduler: Scheduler, executor: JobExecutor) -> None:
        member = self._members[name]
        try:
            with contextlib.ExitStack() as undo:
                scheduler.add(name, member.backlog, member.workspace.options.fetch, member.workspace.tenant.is_urgent)
                undo.callback(scheduler.drop, name)
                executor.open_job(name, member.workspace)
                undo.pop_all()
        except Exception as error:
            self._members.pop(name).end(error)

    def _deliver_outcomes(self, scheduler: Scheduler, executor: JobExecutor) -> float:
        """Hands out the outcomes that are due and ends the members that are done. Returns how long a step may wait."""
        now, longest_wait = self._clock.now(), RECORD_SECONDS
        for name, member in list(self._members.items()):
            is_running = scheduler.running(name)
            if is_running and member.has_one_task and not member.error:
                scheduler.halt(name)  # so that each step skips the job
                continue
            if not member.is_recording and (not is_running or now >= min(member.record_at, member.leave_by)):
                if (outcomes := scheduler.settled(name)) or now >= member.record_at or member.has_one_task:
                    member.record_at = now + RECORD_SECONDS
                    member.take(outcomes, scheduler.activity(name))
                if scheduler.is_complete(name) or (member.error and (not is_running or now >= member.leave_by)):
                    error = None if scheduler.is_complete(name) else member.error
                    scheduler.drop(name)
                    executor.close_job(name)
                    self._members.pop(name).end(error)
                    continue
            scheduler.halt(name, member.is_recording or member.error is not None)
            if not member.is_recording and scheduler.is_idle(name):
                longest_wait = 0
        return longest_wait
