"""Shares the converters of one process fairly between jobs and single conversions."""

import contextlib
import threading
from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple


class Tenant(NamedTuple):
    """A group of tasks that gets one share of the converters: a job, or one person's single conversions."""

    name: str = ""
    is_urgent: bool = False  # somebody is waiting for the answer


class ConverterSlots:
    """One slot for each converter. A free slot goes to the waiting tenant that holds the fewest.

    A spare slot goes only to an urgent tenant that holds none, so that it never waits for another tenant's long PDF.
    """

    def __init__(self, count: int, spare: int = 0) -> None:
        self._count = count
        self._spare = spare
        self._held: Counter[Tenant] = Counter()
        self._waiting: dict[Tenant, deque[threading.Lock]] = {}  # least recently served first
        self._most_in_use = 0
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def taken(self, tenant: Tenant) -> Iterator[bool]:
        """Waits for a slot and holds it. Yields whether its converter is used for the first time."""
        gate = threading.Lock()
        gate.acquire()
        with self._lock:
            self._waiting.setdefault(tenant, deque()).append(gate)
            self._hand_out()
        gate.acquire()
        with self._lock:
            is_cold = self._held.total() > self._most_in_use
            self._most_in_use += 1 if is_cold else 0
        try:
            yield is_cold
        finally:
            with self._lock:
                self._held -= Counter([tenant])
                self._hand_out()

    def _hand_out(self) -> None:
        while tenants := [tenant for tenant in self._waiting if self._has_slot_for(tenant)]:
            tenant = min(tenants, key=lambda tenant: self._held[tenant])
            gates = self._waiting.pop(tenant)
            self._held[tenant] += 1
            gates.popleft().release()
            if gates:
                self._waiting[tenant] = gates

    def _has_slot_for(self, tenant: Tenant) -> bool:
        spare = self._spare if tenant.is_urgent and not self._held[tenant] else 0
        return self._held.total() < self._count + spare
