"""Shows a job's progress on standard error: a bar on a terminal, and otherwise a plain line at intervals."""

import sys
import time
from typing import TextIO

from pdffleet.executors.contract import Listener
from pdffleet.model.activity import Activity
from pdffleet.plurals import counted
from pdffleet.reports.rate import RateMeter, describe_wait

_LINE_SECONDS, _FIRST_LINE_SECONDS = 10, 1.5


class Lines(Listener):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._rate_meter = RateMeter()
        self._workers: int | None = None
        self._is_reading = False
        self._shown_at = time.monotonic()

    def notice(self, text: str) -> None:
        print(text, file=self._stream)

    def reading(self, lines: int) -> None:
        if not self._is_reading:  # print the first line early, to show that the job has started
            self._is_reading, self._shown_at = True, time.monotonic() - _LINE_SECONDS + _FIRST_LINE_SECONDS
        self._show(lines, None, f"reading the list: {lines:,} lines")

    def workers(self, count: int) -> None:
        if count != self._workers:
            self._workers, self._shown_at = count, float("-inf")

    def activity(self, activity: Activity) -> None:
        begins_to_wait = activity.waiting_for and not self.latest_activity.waiting_for
        if begins_to_wait:
            self._shown_at = float("-inf")
        super().activity(activity)

    def progress(self, done: int, failed: int, total: int) -> None:
        self._rate_meter.note(done)
        parts = [f"{done:,}/{total:,} lines", f"{failed:,} failed"]
        activity = self.latest_activity
        if activity.pages:
            parts.append(f"{activity.pages_done:,}/{activity.pages:,} pages of long PDFs")
        if activity.waiting_for:
            parts.append(f"waiting {describe_wait(activity)}")
        elif self._rate_meter.rate > 0:
            parts += [f"{self._rate_meter.rate:,.1f}/s", f"{self._rate_meter.time_left(total)} left"]
        if self._workers is not None:
            parts.append(counted(self._workers, "worker"))
        self._show(done, total, ", ".join(parts))

    def close(self) -> None:
        pass

    def _show(self, done: int, total: int | None, text: str) -> None:
        if time.monotonic() - self._shown_at >= _LINE_SECONDS:
            self._shown_at = time.monotonic()
            self.notice(text)


class Bar(Lines):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

        super().__init__(sys.stderr)
        columns = SpinnerColumn(), BarColumn(24), TextColumn("{task.description}", markup=False)
        self._bar: Progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("reading the list", total=None)
        self._bar.start()

    def notice(self, text: str) -> None:
        self._bar.console.print(text, markup=False, highlight=False, soft_wrap=True)

    def close(self) -> None:
        self._bar.stop()

    def _show(self, done: int, total: int | None, text: str) -> None:
        self._bar.update(self._task, completed=done, total=total, description=text)


class Quiet(Lines):
    """Shows only notices."""

    def _show(self, done: int, total: int | None, text: str) -> None:
        pass


def display(quiet: bool) -> Lines:
    if quiet:
        return Quiet(sys.stderr)
    return Bar() if sys.stderr.isatty() else Lines(sys.stderr)
