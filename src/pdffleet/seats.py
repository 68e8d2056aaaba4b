"""Decides whose turn it is at the converters of one process."""

import contextlib
import threading
from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple


class Party(NamedTuple):
    """Those who take their turns as one: a job's tasks, or one person's single conversions."""

    name: str = ""
    is_urgent: bool = False  # somebody is waiting for the answer


class Seats:
    """There is a seat for each converter, and a free one goes to the party that holds the fewest.

    A spare seat goes only to an urgent party that holds none, so that it never waits for another's long PDF.
    """

    def __init__(self, count: int, spare: int = 0) -> None:
        self._count = count
        self._spare = spare
        self._held: Counter[Party] = Counter()
        self._waiting: dict[Party, deque[threading.Lock]] = {}  # the party that was served longest ago comes first
        self._most_in_use = 0
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def taken(self, party: Party) -> Iterator[bool]:
        """Waits for a seat, and yields whether its converter is used for the first time."""
        gate = threading.Lock()
        gate.acquire()
        with self._lock:
            self._waiting.setdefault(party, deque()).append(gate)
            self._hand_out()
        gate.acquire()
        with self._lock:
            is_cold = self._held.total() > self._most_in_use
            self._most_in_use += 1 if is_cold else 0
        try:
            yield is_cold
        finally:
            with self._lock:
                self._held -= Counter([party])
                self._hand_out()

    def _hand_out(self) -> None:
        while parties := [party for party in self._waiting if self._has_seat_for(party)]:
            party = min(parties, key=lambda party: self._held[party])
            gates = self._waiting.pop(party)
            self._held[party] += 1
            gates.popleft().release()
            if gates:
                self._waiting[party] = gates

    def _has_seat_for(self, party: Party) -> bool:
        spare = self._spare if party.is_urgent and not self._held[party] else 0
        return self._held.total() < self._count + spare
