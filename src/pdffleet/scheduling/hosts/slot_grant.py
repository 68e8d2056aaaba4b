"""Grants a worker some of a host's slots with a run of tasks, so that no slot waits for a trip to the scheduler."""

import math
from dataclasses import dataclass

GRANT_SECONDS = 10.0  # a grant holds about this long a run of downloads, at the host's measured speed
MOST_SLOTS = 24  # so that a large --per-host is spread over several workers


@dataclass(slots=True, eq=False)
class SlotGrant:
    """The worker starts its tasks in order, at most `slots` at once, and `delay` seconds apart."""

    slots: int = 1
    delay: float = 0
    unheard: int = 1  # downloads of which no end is known
    is_open: bool = False  # the worker may still start downloads
    is_awaited: bool = False  # the host has more tasks

    def download_ended(self, is_last: bool) -> bool:
        """Counts a download's end, and returns whether that frees a slot. The ends may be reported in any order."""
        self.unheard -= 1
        if is_last or (not self.delay and self.unheard <= self.slots):
            self.is_open = False
        return self.unheard < self.slots


def tasks_a_second(slots: float, download_seconds: float, delay: float) -> float:
    return min(slots / download_seconds, 1 / delay if delay else math.inf)
