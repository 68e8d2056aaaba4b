"""Measures the time and bytes that one attempt uses. It runs in the worker, so every engine measures alike."""

import contextlib
import time
from collections.abc import Iterator

from pdffleet.converter_slots import ConverterSlots, Tenant
from pdffleet.model.conversion import BLOCK_SIZE, PdfFile
from pdffleet.model.cost import Cost, Visit
from pdffleet.model.outcome import Contact
from pdffleet.model.task import Task


class Meter:
    """The timers and counters of one attempt. Use it only in that attempt's thread."""

    def __init__(self, task: Task, converter_slots: ConverterSlots, tenant: Tenant) -> None:
        self._task = task
        self._converter_slots = converter_slots
        self._tenant = tenant
        self._started, self._cpu_at_start = time.monotonic(), time.thread_time()
        self._queued = self._converter = 0.0
        self._cold_starts = self._fetched = 0
        self._download: float | None = None

    def downloaded(self, pdf: PdfFile) -> None:
        self._download = self._busy()
        self._fetched = pdf.size if pdf.blocks is None else min(pdf.size, len(pdf.blocks) * BLOCK_SIZE)

    @contextlib.contextmanager
    def converting(self) -> Iterator[None]:
        """Waits for a converter slot and holds it, timing the wait and the conversion separately."""
        asked = time.monotonic()
        with self._converter_slots.taken(self._tenant) as is_cold:
            acquired = time.monotonic()
            self._queued += acquired - asked
            self._cold_starts += is_cold
            try:
                yield
            finally:
                self._converter += time.monotonic() - acquired

    def cost(self, contact: Contact) -> Cost:
        task, cpu = self._task, time.thread_time() - self._cpu_at_start
        visits: tuple[Visit, ...] = ()
        received = 0
        if task.host:
            host = task.asked_host
            seconds = self._busy() if self._download is None else self._download
            answered = contact.sign in ("answered", "failing")
            visits = (Visit(host, round(seconds, 5), int(bool(contact.sign)), answered, contact.crawl_delay),)
            last_reply = contact.transfer.received if contact.transfer else 0
            # The first part of a resumed download was counted by the attempt that fetched it.
            received = max(last_reply, self._fetched - (task.cut.received if task.cut else 0))
        return Cost(visits, received, round(self._converter, 5), self._cold_starts, round(cpu, 5))

    def _busy(self) -> float:
        return time.monotonic() - self._started - self._queued
