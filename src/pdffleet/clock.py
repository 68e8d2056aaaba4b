"""A clock that stands still while the process is suspended or the machine is asleep."""

import threading
import time


class AwakeClock:
    """A clock that skips suspensions, so that they count against no timeout.

    Call `now` several times within each `longest_step` seconds: a longer gap is taken for a suspension, and counts as
    one step. The clock starts at the time of day, so that a time stored by one run is meaningful to the next.
    """

    def __init__(self, longest_step: float) -> None:
        self.suspensions = 0
        self._longest_step = longest_step
        self._now = time.time()
        self._asked_at = time.monotonic()
        self._lock = threading.Lock()

    def now(self) -> float:
        with self._lock:
            before, self._asked_at = self._asked_at, time.monotonic()
            step = self._asked_at - before
            if step > self._longest_step:
                self.suspensions += 1
            self._now += min(step, self._longest_step)
            return self._now
