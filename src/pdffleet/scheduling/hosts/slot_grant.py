"""Slot grants, which lend a remote worker some of a host's download slots together with a run of its tasks.

The worker starts the next download as soon as one ends, so no slot waits for a round trip to the scheduler. When the
run's downloads are over, the slots can go to another worker while the first is still converting. A 429 ends that
worker's run; a second run of the same host goes on until it ends or gets its own 429.
"""

import math
from dataclasses import dataclass

GRANT_SECONDS = 10.0  # a grant holds about this many seconds of downloads, at the host's measured speed
MOST_SLOTS = 24  # per grant, so that a large --per-host is spread over several workers


@dataclass(slots=True, eq=False)
class SlotGrant:
    """A worker's permission to start a run of tasks in order, at most `slots` at once, `delay` seconds apart."""

    slots: int = 1
    delay: float = 0
    unreported: int = 1  # downloads whose end has not been reported
    is_open: bool = False  # the worker may still start downloads
    is_awaited: bool = False  # the host has more tasks waiting for these slots

    def download_ended(self, is_last: bool) -> bool:
        """Counts a download's end, and returns whether that frees a slot. The ends may be reported in any order."""
        self.unreported -= 1
        if is_last or (not self.delay and self.unreported <= self.slots):
            self.is_open = False
        return self.unreported < self.slots


def tasks_per_second(slots: float, download_seconds: float, delay: float) -> float:
    return min(slots / download_seconds, 1 / delay if delay else math.inf)
