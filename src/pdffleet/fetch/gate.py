"""Holds each request of this process to --per-host and --rate.

The dispatcher already does so for the host in a task's link. Only this gate sees the hosts that links redirect to,
and the further requests of one download.
"""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Iterator

_MOST_HOSTS = 4096


class Gate:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._open: Counter[str] = Counter()
        self._last_start: dict[str, float] = {}

    @contextlib.contextmanager
    def slot(self, host: str, limit: int, spacing: float) -> Iterator[None]:
        with self._changed:
            while True:
                early = self._last_start.get(host, -spacing) + spacing - time.monotonic()
                if early <= 0 and self._open[host] < limit:
                    break
                self._changed.wait(early if early > 0 else None)
            self._open[host] += 1
            self._last_start.pop(host, None)
            self._last_start[host] = time.monotonic()
            if len(self._last_start) > _MOST_HOSTS:
                del self._last_start[next(iter(self._last_start))]
        try:
            yield
        finally:
            with self._changed:
                self._open[host] -= 1
                if not self._open[host]:
                    del self._open[host]
                self._changed.notify_all()
