"""The engine of a job in the service. The shared hub runs the tasks, and the job's own thread records outcomes."""

import queue
from collections.abc import Callable
from pathlib import Path

from pdffleet.converter_slots import Tenant
from pdffleet.executors import engine_named
from pdffleet.executors.contract import Assignment, Workspace
from pdffleet.executors.hub import Hub, Member
from pdffleet.model.activity import Activity
from pdffleet.model.outcome import Outcome
from pdffleet.options.parts import Options
from pdffleet.scheduling.hosts.queue import Backlog
from pdffleet.store.ledger.ledger import Ledger


class _Member(Member):
    def __init__(self, backlog: Backlog, workspace: Workspace) -> None:
        super().__init__(backlog, workspace)
        self.inbox: queue.SimpleQueue[tuple[list[Outcome], Activity] | BaseException | None] = queue.SimpleQueue()

    def take(self, outcomes: list[Outcome], activity: Activity) -> None:
        self.is_recording = True
        self.inbox.put((outcomes, activity))

    def end(self, error: BaseException | None) -> None:
        self.inbox.put(error)


class HubEngine:
    def __init__(self, hub: Hub, ledger: Path, on_recorded: Callable[[list[Outcome]], None]) -> None:
        self._hub = hub
        self._ledger = ledger
        self._on_recorded = on_recorded
        self._member: Member | None = None
        self._stop: tuple[BaseException, float] | None = None

    def stop(self, error: BaseException, grace_seconds: float = 0) -> None:
        """Makes `run` raise the error once the running tasks end or their time is up. Any thread may call it."""
        self._stop = error, grace_seconds
        if member := self._member:
            self._hub.dismiss(member, error, grace_seconds)

    def raise_if_stopped(self) -> None:
        if self._stop:
            raise self._stop[0]

    def preflight(self, options: Options) -> None:
        engine_named(options.job.on).preflight(options)

    def run(self, assignment: Assignment) -> None:
        if not assignment.backlog.has_work():
            return
        with Ledger.at(self._ledger) as for_the_hub:  # two threads must not share a connection
            workspace = assignment.workspace()._replace(tenant=Tenant(str(self._ledger)))
            member = self._member = _Member(for_the_hub.backlog, workspace)
            self.raise_if_stopped()
            self._hub.add(member)
            failure: BaseException | None = None
            while isinstance(message := member.inbox.get(), tuple):
                try:
                    if not failure:
                        self._record(assignment, *message)
                except Exception as error:
                    self._hub.dismiss(member, failure := error)
                member.is_recording = False
                self._hub.wake()
        if failure := failure or message:
            raise failure

    def _record(self, assignment: Assignment, outcomes: list[Outcome], activity: Activity) -> None:
        assignment.listener.activity(activity)
        assignment.record(outcomes)
        self._on_recorded(outcomes)
