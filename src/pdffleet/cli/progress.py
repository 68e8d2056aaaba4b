"""Shows how a job is going, on standard error: a bar on a terminal, and now and then a plain line elsewhere."""

import sys
import time
from collections import deque
from datetime import timedelta
from typing import TYPE_CHECKING, TextIO

from pdffleet.engines.contract import Listener

if TYPE_CHECKING:
    pass

_RATE_SECONDS = 20
_LINE_SECONDS = 10


class Lines(Listener):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._samples: deque[tuple[float, int]] = deque()
        self._workers: int | None = None
        self._shown_at = time.monotonic()

    def notice(self, text: str) -> None:
        print(text, file=self._stream)

    def workers(self, count: int) -> None:
        if count != self._workers:
            self._workers, self._shown_at = count, float("-inf")

    def progress(self, done: int, failed: int, total: int) -> None:
        now = time.monotonic()
        self._samples.append((now, done))
        while len(self._samples) > 2 and self._samples[0][0] < now - _RATE_SECONDS:
            self._samples.popleft()
        then, done_then = self._samples[0]
        rate = (done - done_then) / (now - then) if now > then else 0
        parts = [f"{done:,}/{total:,} lines", f"{failed:,} failed"]
        if rate:
            parts += [f"{rate:,.1f}/s", f"{timedelta(seconds=round((total - done) / rate))} left"]
        if self._workers is not None:
            parts.append(f"{self._workers} worker" + "s" * (self._workers != 1))
        self._show(done, total, ", ".join(parts))

    def close(self) -> None:
        pass

    def _show(self, done: int, total: int, text: str) -> None:
        if time.monotonic() - self._shown_at >= _LINE_SECONDS:
            self._shown_at = time.monotonic()
            self.notice(text)


class Bar(Lines):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

        super().__init__(sys.stderr)
        columns = SpinnerColumn(), BarColumn(24), TextColumn("{task.description}")
        self._bar: Progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("reading the list", total=None)
        self._bar.start()

    def notice(self, text: str) -> None:
        self._bar.console.print(text, markup=False, highlight=False, soft_wrap=True)

    def close(self) -> None:
        self._bar.stop()

    def _show(self, done: int, total: int, text: str) -> None:
        self._bar.update(self._task, completed=done, total=total, description=text)


def display() -> Lines:
    return Bar() if sys.stderr.isatty() else Lines(sys.stderr)
