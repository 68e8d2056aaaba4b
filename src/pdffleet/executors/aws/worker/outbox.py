"""Gathers a worker's events, and decides when they are worth a request. It does no I/O.

An event that frees a host's slot is small, and may be urgent. A report must wait until its outputs are stored.
"""

import math
from typing import NamedTuple

from pdffleet.executors.aws.protocol import LARGEST_BATCH
from pdffleet.model.outcome import AttemptReport, HandedBack, TaskEvent
from pdffleet.scheduling.scheduler import Event

_BYTES_WORTH_STORING = 32_000_000


class Finished(NamedTuple):
    job: str
    ticket: int
    report: AttemptReport


class Outbox:
    def __init__(self, longest_wait: float) -> None:
        self.events_due_at = math.inf
        self.reports_due_at = math.inf
        self._longest_wait = longest_wait
        self._events: dict[int, TaskEvent] = {}
        self._finished: list[Finished] = []
        self._bytes = 0
        self._reports = 0

    def __bool__(self) -> bool:
        return bool(self._events or self._finished)

    def add_event(self, ticket: int, update: TaskEvent) -> None:
        """Queues an event, which goes with the next message that is sent."""
        self._events[ticket] = update

    def send_by(self, moment: float) -> None:
        self.events_due_at = min(self.events_due_at, moment)

    def flush(self) -> None:
        self.reports_due_at = 0

    def report(self, job: str, ticket: int, report: AttemptReport | HandedBack, now: float) -> None:
        if isinstance(report, AttemptReport) and (sizes := [f.size for r in report.results for f in r.outputs]):
            self._finished.append(Finished(job, ticket, report))
            self._bytes += sum(sizes)
        else:
            self.add_event(ticket, report)
        self._reports += 1
        is_full = self._reports >= LARGEST_BATCH or self._bytes >= _BYTES_WORTH_STORING
        self.reports_due_at = min(self.reports_due_at, now if is_full else now + self._longest_wait)

    def take_events(self) -> list[Event]:
        events, self._events, self.events_due_at = self._events, {}, math.inf
        return list(events.items())

    def take_finished(self) -> list[Finished]:
        """Returns the finished tasks whose outputs must be stored. After that, pass each to `add_event`."""
        finished, self._finished = self._finished, []
        self._bytes, self._reports, self.reports_due_at = 0, 0, math.inf
        return finished
