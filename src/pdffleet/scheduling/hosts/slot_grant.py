"""Some of a host's slots, lent to one worker with a run of tasks, so that no slot waits for a trip to the scheduler."""

import math
from dataclasses import dataclass

LEASE_SECONDS = 10.0  # of downloads, at the pace that the host has shown
MOST_SLOTS = 24  # so that a large --per-host is spread over several workers


@dataclass(slots=True, eq=False)
class Lease:
    """The worker starts its tasks in order, at most `slots` at once, and `spacing` seconds apart."""

    slots: int = 1
    spacing: float = 0
    unheard: int = 1  # downloads of which no end is known
    is_open: bool = False  # the worker may still start some
    is_awaited: bool = False  # the host has more tasks

    def download_ended(self, is_last: bool) -> bool:
        """Returns whether that frees a slot. News may come in any order, so only the count can tell."""
        self.unheard -= 1
        if is_last or (not self.spacing and self.unheard <= self.slots):
            self.is_open = False
        return self.unheard < self.slots


def tasks_a_second(slots: float, download_seconds: float, spacing: float) -> float:
    return min(slots / download_seconds, 1 / spacing if spacing else math.inf)
