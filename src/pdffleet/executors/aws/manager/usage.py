"""Adds up the billed time of the instances, and shares it among the jobs. It does no I/O."""

from collections.abc import Mapping

from pdffleet.executors.aws.protocol import Control, Usage


class UsageMeter:
    def __init__(self, held: Control, now: float) -> None:
        """Continues from an earlier manager's figures, and counts this manager's boot time."""
        self.total = held.usage
        self.shares = {name: progress.usage for name, progress in held.progress.items()}
        self._counted_to = max(held.launched_at, held.counted_to)
        self.count(held.workers, dict.fromkeys(held.jobs, 0), now)

    def count(self, workers: int, converted: Mapping[str, float], now: float) -> None:
        """Adds the time since the last call. `converted` maps every job to its converter seconds in that time."""
        seconds, self._counted_to = (1 + workers) * max(0, now - self._counted_to), now
        self.total += Usage(seconds, sum(converted.values()))
        self.shares = {
            name: self.shares.get(name, Usage()) + Usage(seconds / len(converted), own)
            for name, own in converted.items()
        }
