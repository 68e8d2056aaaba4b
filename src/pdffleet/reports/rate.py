"""Measures and describes a job's speed, for both the terminal and the summary."""

import time
from collections import deque
from datetime import timedelta

from pdffleet.model.activity import Activity

_RATE_SECONDS = 20


class RateMeter:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque()

    def note(self, done: int) -> None:
        now = time.monotonic()
        self._samples.append((now, done))
        while len(self._samples) > 2 and self._samples[0][0] < now - _RATE_SECONDS:
            self._samples.popleft()

    @property
    def rate(self) -> float:
        """The recent rate, in lines per second."""
        (then, done_then), (now, done) = self._samples[0], self._samples[-1]
        return (done - done_then) / (now - then) if now > then else 0

    def time_left(self, total: int) -> timedelta:
        """Returns the estimated time left. Call it only while `rate` is above zero."""
        return timedelta(seconds=round((total - self._samples[-1][1]) / self.rate))


def describe_wait(activity: Activity) -> str:
    return f"up to {timedelta(seconds=activity.seconds_left)} for {activity.waiting_for}"
