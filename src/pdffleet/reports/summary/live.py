"""Keeps the summary up to date while a job runs, and leaves it accurate when the job is stopped."""

import contextlib
import functools
import sqlite3
import time
from collections.abc import Collection, Iterator
from typing import Self

from pdffleet.errors import PdffleetError
from pdffleet.executors.contract import Listener
from pdffleet.model.activity import Activity
from pdffleet.options.parts import Options
from pdffleet.reports import summary
from pdffleet.reports.rate import RateMeter, describe_wait
from pdffleet.reports.summary import overview, parts
from pdffleet.reports.summary.links import Links
from pdffleet.reports.summary.overview import Progress
from pdffleet.reports.summary.texts.text_store import TextStore
from pdffleet.reports.tally import Tally
from pdffleet.sandbox import usable_cores
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger

_FIRST_SECONDS, _UPDATE_SECONDS = 1, 2
_SHARE_FOR_ROWS, _SHARE_FOR_FIRST_PAGE = 0.005, 0.002  # of one core, at the most
_SHARE_FOR_WAITING = 0.1  # of the job's time, where a reader keeps a file from being replaced
_CATCH_UP_SECONDS = 2  # the longest wait for the summary after Ctrl-C


class _TimeBudget:
    """Spaces out a recurring piece of work, so that it takes no more than its share of the time."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._due_at = time.monotonic() + _FIRST_SECONDS

    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    @contextlib.contextmanager
    def spending(self) -> Iterator[None]:
        started, started_at = time.thread_time(), time.monotonic()
        try:
            yield
        finally:
            worked, waited = time.thread_time() - started, time.monotonic() - started_at
            self._due_at = time.monotonic() + max(_UPDATE_SECONDS, worked / self._share, waited / _SHARE_FOR_WAITING)


class LiveSummary(Listener):
    """A listener that updates the summary and forwards events to `listener`. A run with no work leaves it alone."""

    def __init__(self, ledger: Ledger, folder: JobFolder, options: Options, listener: Listener) -> None:
        self._ledger = ledger
        self._folder = folder
        self._options = options
        self._listener = listener
        self._writer: parts.Writer | None = None
        self._is_shown = False  # as running
        self._next_part = 0
        self._rows, self._first_page = _TimeBudget(_SHARE_FOR_ROWS), _TimeBudget(_SHARE_FOR_FIRST_PAGE)
        self._rate_meter = RateMeter()
        self._done = self._failed = self._total = self._places = 0
        self._workers = (options.job.cores or usable_cores()) if options.job.on == "local" else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._is_shown:
            with _ignoring_errors():
                self._leave(self._why_stopped(error))

    def leave_cancelled(self) -> None:
        self._done, self._failed, self._total = reports.progress(self._ledger)
        with _ignoring_errors():
            if not self._ledger.job.summary_stamp:
                self._begin()
                self._leave("It was cancelled on AWS. Finished work is kept, and the job's command does the rest.")

    def notice(self, text: str) -> None:
        self._listener.notice(text)

    def finished(self, ledger: Ledger, tasks: Collection[int] | None) -> None:
        self._listener.finished(ledger, tasks)

    def activity(self, activity: Activity) -> None:
        self.latest_activity = activity
        self._listener.activity(activity)

    def workers(self, count: int) -> None:
        self._workers = count
        self._listener.workers(count)

    def reading(self, lines: int) -> None:
        """Shows that the list is being read. An earlier summary stays for now, since the list may yet be refused."""
        self._listener.reading(lines)
        if self._is_shown or not (self._folder.summary.exists() or self._options.fleet.dry_run):
            self._show_if_due(Progress("running", "The list is being read.", [("Lines so far", f"{lines:,}")]))

    def progress(self, done: int, failed: int, total: int) -> None:
        self._done, self._failed, self._total = done, failed, total
        self._rate_meter.note(done)
        with _ignoring_errors():
            if not self._writer and done < total and not self._options.fleet.dry_run:
                self._begin()
                self._show(self._running())
            elif self._writer and not self._options.output.store:
                self._text_store.follow()
            if self._writer and self._first_page.is_due():
                self._text_store.write_if_due()
                if self._rows.is_due():
                    with self._rows.spending():
                        self._update_rows(seconds=_UPDATE_SECONDS * _SHARE_FOR_ROWS)
                self._show_if_due(self._running())
        self._listener.progress(done, failed, total)

    def conclude(self, totals: Tally) -> None:
        """Writes the final summary and results.jsonl, unless they are current."""
        if not summary.is_current(self._ledger, self._folder):
            links = Links(self._options.aws)
            summary.write(
                self._ledger, self._folder, totals, self._text_store, links, self.notice, self._concluding, self._writer
            )
        self._is_shown = False

    @functools.cached_property
    def _text_store(self) -> TextStore:
        return TextStore(self._ledger, self._folder, self._folder.root)

    def _concluding(self) -> None:
        """Keeps the page updating while the final summary is written, which takes minutes for ten million lines."""
        if self._writer:
            self._show_if_due(Progress("running", "Every line is done. The results are being written.", self._counts()))

    def _begin(self) -> None:
        """Starts the live summary. This is not charged to a time budget, which would delay the first rows."""
        self._rows, self._first_page = _TimeBudget(_SHARE_FOR_ROWS), _TimeBudget(_SHARE_FOR_FIRST_PAGE)
        self._ledger.job.summary_stamp = None
        self._places = reports.last_place(self._ledger)
        self._writer = self._new_writer()
        self._writer.recall()
        self._update_rows(seconds=0)

    def _leave(self, explanation: str) -> None:
        with _ignoring_errors():
            self._update_rows(seconds=_CATCH_UP_SECONDS)
            self._text_store.finish()
        self._show(Progress("stopped", explanation, self._counts() if self._writer else []))

    def _update_rows(self, seconds: float) -> None:
        """Checks parts in rotation for `seconds`, but at least one, and rewrites those whose lines have changed."""
        if not (writer := self._writer):
            return
        stop_at, has_changed = time.monotonic() + seconds, False
        for _ in range(writer.count):
            number = self._next_part = self._next_part % writer.count + 1
            places, part = ((number - 1) * parts.ROWS + 1, number * parts.ROWS), writer.parts.get(number)
            if (fingerprint := reports.fingerprint(self._ledger, *places)) != (part.fingerprint if part else None):
                has_changed = True
                if fingerprint:
                    writer.write(number, list(reports.rows_between(self._ledger, *places)), has_ended=False)
                else:
                    del writer.parts[number]
            if time.monotonic() >= stop_at:
                break
        if has_changed:
            writer.remember()

    def _new_writer(self) -> parts.Writer:
        return parts.Writer(self._ledger, self._folder, self._text_store, Links(self._options.aws), self._places)

    def _show(self, progress: Progress) -> None:
        overview.write(self._writer or self._new_writer(), self._places, progress, self.notice)
        self._is_shown = True

    def _show_if_due(self, progress: Progress) -> None:
        if self._first_page.is_due():
            with self._first_page.spending(), _ignoring_errors():
                self._show(progress)

    def _counts(self) -> list[tuple[str, str]]:
        return [overview.done_figure(self._done, self._failed, self._total)]

    def _running(self) -> Progress:
        figures, activity, rate = self._counts(), self.latest_activity, self._rate_meter.rate
        figures.append(("Rate", f"{rate:,.1f} lines a second"))
        besides = ", besides the wait" if activity.waiting_for else ""
        time_left = f"about {self._rate_meter.time_left(self._total)}{besides}" if rate > 0 else "not known yet"
        figures.append(("Time left", time_left))
        if self._workers is not None:
            where = " on this machine" if self._options.job.on == "local" else ""
            figures.append(("Workers", f"{self._workers}{where}"))
        if activity.pages:
            figures.append(("Long PDFs", f"{activity.pages_done:,} of {activity.pages:,} pages"))
        if activity.waiting_for:
            figures.append(("Waiting", describe_wait(activity)))
        explanation = "This page updates itself. The counts and lines below follow a little later."
        return Progress("running", explanation, figures)

    def _why_stopped(self, error: BaseException | None) -> str:
        if isinstance(error, PdffleetError):
            return str(error)
        if self._ledger.job.cloud_job:
            return "It may still be running on AWS. The same command attaches to it, and collects what is finished."
        return "Finished work is kept, and the same command resumes it."


def _ignoring_errors() -> contextlib.AbstractContextManager[None]:
    """Suppresses errors, so the live summary cannot fail a job. The final summary reports a fault that persists."""
    return contextlib.suppress(OSError, sqlite3.Error, PdffleetError)
