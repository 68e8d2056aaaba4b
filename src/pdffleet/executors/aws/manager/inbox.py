"""Receives the manager's messages from the results queue, in background threads."""

import queue
import threading

from pdffleet.executors.aws.protocol import JobFailed, TaskEvents, WakeUp
from pdffleet.executors.aws.services.queues import BATCH, Delivery, Queue
from pdffleet.executors.mailbox import arrived
from pdffleet.scheduling.scheduler import Event

_MOST_RECEIVERS = 8
_WORKERS_PER_RECEIVER = 50


class Inbox:
    def __init__(self, results: Queue, term: int, visibility: float) -> None:
        self.receipts: list[str] = []  # receipt handles of the messages to delete
        self.problems: dict[str, str] = {}  # by job
        self.was_woken = False
        self._results = results
        self._term = term
        self._visibility = visibility
        self._arrivals: queue.Queue[list[Delivery] | Exception] = queue.Queue(100)
        self._receivers = 0

    def expect(self, workers: int) -> None:
        while self._receivers < min(_MOST_RECEIVERS, 1 + workers // _WORKERS_PER_RECEIVER):
            self._receivers += 1
            threading.Thread(target=self._receive, daemon=True).start()

    def take(self, seconds: float) -> list[Event]:
        events = []
        for deliveries in arrived(self._arrivals, seconds):
            if isinstance(deliveries, Exception):
                raise deliveries
            for receipt, _, message in deliveries:
                if message and message.term > self._term:
                    continue  # leave it for the newer manager
                self.receipts.append(receipt)
                if isinstance(message, TaskEvents):
                    events += message.events
                elif isinstance(message, JobFailed) and message.term == self._term:
                    self.problems[message.job] = message.problem
                self.was_woken |= isinstance(message, JobFailed | WakeUp)
        return events

    def _receive(self) -> None:
        try:
            while True:
                if deliveries := self._results.receive(TaskEvents | JobFailed | WakeUp, BATCH, self._visibility):
                    self._arrivals.put(deliveries)
        except Exception as error:
            self._arrivals.put(error)
