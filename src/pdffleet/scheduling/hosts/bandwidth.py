"""Finds by trial how many downloads at once fit our bandwidth and disk, like TCP's congestion window.

When downloads make each other time out, the window shrinks and no retry is used up. If that makes them no faster, the
servers are slow, and the window is restored.
"""

import math

from pdffleet.model.outcome import Transfer
from pdffleet.scheduling.attempt import Attempt

_SHARE_OF_TIMEOUT = 0.5  # the window is sized so that downloads finish within this share of the timeout
_QUICK = 0.25  # a download that takes less than this share of the timeout lets the window grow
# If our bandwidth is the bottleneck, a download must get at least 1.3 times as fast when a quarter as many run. The bar
# is low because some of the downloads may only be hanging.
_GAIN_FROM_SHRINKING = 1.3
_SHRINKING_THAT_MUST_SHOW = 4
_TIMEOUTS_WITHOUT_SHRINKING = 10  # after shrinking did not help, it is off for this many timeout periods
_ALONE = 1.1  # with fewer downloads in flight on average, a download ran alone


class Window:
    def __init__(self) -> None:
        self.size: float = math.inf
        self.in_flight = 0
        self._bytes_finished = 0
        self._load = 0.0  # the total seconds that downloads have been in flight, up to `_counted_at`
        self._counted_at = 0.0
        self._before_shrinking: tuple[float, float] | None = None  # downloads in flight, and bytes per second of one
        self._frozen_until = 0.0
        self._no_shrinking_until = 0.0

    @property
    def is_full(self) -> bool:
        return self.in_flight >= self.size

    def started(self, attempt: Attempt, timeout: float, now: float) -> None:
        self._count(+1, now)
        attempt.load_at_start, attempt.bytes_at_start = self._load, self._bytes_finished
        if attempt.crowding_not_counted:  # or small files would widen the window while this large one downloads
            self._frozen_until = now + timeout

    def finished(self, transfer: Transfer | None, timeout: float, now: float) -> None:
        was_full = self.in_flight >= self.size
        self._count(-1, now)
        if transfer and not transfer.timed_out:
            self._bytes_finished += transfer.received
            if was_full and transfer.seconds < _QUICK * timeout and now >= self._frozen_until:
                self.size, self._before_shrinking = self.size + 1, None

    def disk_is_short(self) -> None:
        self.size = max(1, min(self.size, self.in_flight))

    def timed_out(self, attempt: Attempt, transfer: Transfer, timeout: float, now: float) -> bool:
        """Returns whether our other downloads may have caused a timeout, and if so shrinks the window."""
        crowd = (self._load - attempt.load_at_start) / max(now - attempt.started_at, 0.001)  # mean downloads in flight
        share = transfer.received / (transfer.expected or 2 * transfer.received or 1)
        rate = transfer.received / max(transfer.seconds, 0.001)
        if self._before_shrinking and transfer.received:
            crowd_before, rate_before = self._before_shrinking
            if rate >= _GAIN_FROM_SHRINKING * rate_before:
                self._before_shrinking = None
            elif crowd <= max(_ALONE, crowd_before / _SHRINKING_THAT_MUST_SHOW):  # no gain: the server is slow
                self.size, self._before_shrinking = math.inf, None
                self._no_shrinking_until = now + _TIMEOUTS_WITHOUT_SHRINKING * timeout

        hopeless_even_alone = share * crowd < _SHARE_OF_TIMEOUT
        others_were_quick = self._bytes_finished - attempt.bytes_at_start > 2 * crowd * transfer.received
        if crowd < _ALONE or hopeless_even_alone or others_were_quick or now < self._no_shrinking_until:
            return False
        if (fitting := max(1, int(crowd * share * _SHARE_OF_TIMEOUT))) < self.size:
            self.size, self._before_shrinking = fitting, self._before_shrinking or (crowd, rate)
        self._frozen_until = now + timeout
        return True

    def _count(self, change: int, now: float) -> None:
        self._load += self.in_flight * (now - self._counted_at)
        self._counted_at = now
        self.in_flight += change
