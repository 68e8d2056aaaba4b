"""A worker's side of the tasks queue. A batch's message is deleted only when all its tasks have been reported."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import Batch, JobKeys, Retire
from pdffleet.executors.aws.services.queues import BATCH
from pdffleet.executors.aws.worker.jobs import Jobs


class Received(NamedTuple):
    receipt: str
    order: Batch | Retire | None = None  # None: the message is only to be deleted
    is_lost: bool = False  # another worker took the batch, and did not finish it


@dataclass(eq=False)
class _Held:
    receipt: str
    batch: Batch
    unreported: int


class Intake:
    """Receives batches and holds their messages. `receive` runs in a thread, and the main loop calls the rest."""

    def __init__(self, cluster: Cluster, epoch: int) -> None:
        self.control = cluster.control()
        self._cluster = cluster
        self._code = self.control.code if self.control.epoch == epoch else None
        self._visibility = self.control.lease / 2
        self._held: dict[int, _Held] = {}  # by ticket
        self._to_delete: list[str] = []

    @property
    def held_jobs(self) -> set[str]:
        return {held.batch.job for held in self._held.values()}

    def job_of(self, ticket: int) -> str:
        return self._held[ticket].batch.job

    def is_wanted(self, now: float) -> bool:
        """Returns whether this worker should go on: the manager's lease is live, and the cluster runs our code."""
        return self.control.code == self._code and self.control.is_alive(now)

    def is_at_work(self, job: str) -> bool:
        return job in self.control.jobs and not self.control.jobs[job].cancelled

    def receive(self, jobs: Jobs) -> Received | None:
        deliveries = self._cluster.tasks.receive(Batch | Retire, 1, self._visibility)
        if not deliveries:
            return None
        ((receipt, times, order),) = deliveries
        if order and order.term >= self.control.term and not self._is_current(order):
            self.control = self._cluster.control()  # our copy may be out of date
        if self.control.code != self._code:
            return None  # leave it for the workers that run the cluster's new code
        if not order or not self._is_current(order):
            return Received(receipt)
        if isinstance(order, Retire):
            return Received(receipt, order)
        if not jobs.load(order.job):
            return Received(receipt)
        # SQS may deliver a message twice. Running both would exceed the host's limit on downloads.
        if self._cluster.bucket.write_first(JobKeys(order.job).taken(order.tickets[0]), secrets.token_bytes(8)):
            return Received(receipt, order)
        return Received(receipt, order, is_lost=True) if times > 1 else Received(receipt)

    def hold(self, receipt: str, batch: Batch) -> bool:
        """Starts holding the batch's message. Returns False if the batch is already held, and keeps the new receipt."""
        tickets = batch.tickets
        if held := next(filter(None, map(self._held.get, tickets)), None):
            held.receipt = receipt
            return False
        self._held |= dict.fromkeys(tickets, _Held(receipt, batch, len(tickets)))
        return True

    def reported(self, tickets: Iterable[int]) -> None:
        for held in map(self._held.pop, tickets):
            held.unreported -= 1
            if not held.unreported:
                self.discard(held.receipt)
        if not self._held:  # the cluster may stop now, and would leave these messages to the next one
            self.delete_discarded()

    def discard(self, receipt: str) -> None:
        self._to_delete.append(receipt)
        if len(self._to_delete) >= BATCH:
            self.delete_discarded()

    def heartbeat(self) -> None:
        """Keeps the held messages hidden and rereads control.json. Call it three times per visibility timeout."""
        self._cluster.tasks.keep_hidden(list({held.receipt for held in self._held.values()}), self._visibility)
        self.delete_discarded()
        self.control = self._cluster.control()

    def delete_discarded(self) -> None:
        self._cluster.tasks.delete(self._to_delete)
        self._to_delete = []

    def _is_current(self, order: Batch | Retire) -> bool:
        """Returns whether the order is from this term and still wanted. A new manager resends unfinished tasks."""
        return order.term == self.control.term and (isinstance(order, Retire) or self.is_at_work(order.job))
