"""Implements --log, which writes a timestamped line for each of a run's notices and failures."""

import contextlib
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import TextIO

from pdffleet.errors import UsageError
from pdffleet.executors.contract import Listener
from pdffleet.model.activity import Activity
from pdffleet.options.parts import JobOptions
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger


@contextlib.contextmanager
def logged(listener: Listener, options: JobOptions) -> Iterator[Listener]:
    """Yields a listener that also writes the log, if --log is set. The log's last line says how the run ended."""
    if not options.log:
        yield listener
        return
    with contextlib.ExitStack() as files:
        try:
            log = _Log(listener, files.enter_context(open(options.log, "a", buffering=1, encoding="utf-8")))
        except OSError as error:
            raise UsageError(f"--log {options.log} cannot be written: {error.strerror}.") from None
        log.write("started")
        try:
            yield log
        except BaseException as error:
            log.write(f"stopped: {error}" if isinstance(error, Exception) else "interrupted")
            raise
        log.write("finished: {:,} of {:,} lines done, {:,} failed".format(*log.counts))


class _Log(Listener):
    def __init__(self, listener: Listener, file: TextIO) -> None:
        self.counts = 0, 0, 0
        self._listener, self._file = listener, file
        self._has_logged_bad_lines = False

    def write(self, text: str) -> None:
        """Writes one line, without control characters, so that a list or a server cannot forge lines or escapes."""
        line = "".join([each if each.isprintable() else " " for each in text])
        self._file.write(f"{datetime.now().astimezone().isoformat(timespec='seconds')} {line}\n")

    def notice(self, text: str) -> None:
        self.write(f"notice: {text}")
        self._listener.notice(text)

    def reading(self, lines: int) -> None:
        self._listener.reading(lines)

    def progress(self, done: int, failed: int, total: int) -> None:
        self.counts = done, total, failed
        self._listener.progress(done, failed, total)

    def workers(self, count: int) -> None:
        self._listener.workers(count)

    def activity(self, activity: Activity) -> None:
        if activity.notice and activity.notice != self.latest_activity.notice:
            self.write(f"notice: {activity.notice}")
        self.latest_activity = activity
        self._listener.activity(activity)

    def finished(self, ledger: Ledger, tasks: Collection[int] | None) -> None:
        if tasks or not self._has_logged_bad_lines:
            for line, url, error, message in reports.failures(ledger, tasks or (), not self._has_logged_bad_lines):
                self.write(f"line {line} failed, {error}: {url}: {message}")
        self._has_logged_bad_lines = True
        self._listener.finished(ledger, tasks)
