"""Implements `pdffleet.stream`, which runs a job in a thread and yields its rows as they finish."""

import os
import threading
import weakref
from collections.abc import Collection, Iterable, Iterator
from typing import Any, Self, cast

from pdffleet.api.handoff import Handoff, Stopped
from pdffleet.api.jobs import Input, Logger, Report, run_job
from pdffleet.api.row import Row
from pdffleet.errors import UsageError
from pdffleet.inputs.lists import objects
from pdffleet.options import loading
from pdffleet.options.parts import Options
from pdffleet.reports import rows
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger.finished import FinishedLines
from pdffleet.store.ledger.ledger import Ledger


def stream(lines_or_path: Input, output: str | os.PathLike[str], **options: object) -> "Stream":
    """Run a job like `run`, and yield each row once it is final. A job that is stopped early can be resumed.

    The whole list is read by this call, which raises `UsageError` as `run` does. Nothing is requested until the first
    row is asked for. Bad lines and the rows of earlier runs come first. A temporary failure waits for its last retry,
    and with both `pack` and `store`, a row waits until its shard is uploaded.
    """
    folder, loaded = JobFolder(output), loading.load(options)
    if loaded.fleet.dry_run:
        raise UsageError("A dry run has no rows to stream. Use pdffleet.run for it.")
    return Stream(lines_or_path, folder, loaded)


class Stream:
    """An iterator over a running job's rows, returned by `stream`. Closing or dropping it stops the job."""

    def __init__(self, source: Input, folder: JobFolder, options: Options) -> None:
        handoff = self._handoff = Handoff()
        items: Iterator[object] = iter(())
        if not isinstance(source, str | os.PathLike):
            items, source = objects.items_of(source), handoff.items()
        job = self._job = _JobThread(source, folder, options, handoff)
        weakref.finalize(self, job.abandon)  # also when the interpreter exits
        try:
            job.start()
            handoff.supply(items)
        except BaseException:
            self.close()
            raise

    @property
    def report(self) -> Report | None:
        """The job's `Report`, or None until the job has finished."""
        return self._job.report

    def close(self) -> None:
        """Stops the job and unlocks its folder. A silent host can still delay the program's exit by `stall_timeout`."""
        self._job.stop(wait=True)

    def __next__(self) -> Row:
        if self._job.process != os.getpid():
            raise UsageError("A stream can be read only in the process that made it.")
        self._job.reader = threading.get_ident()
        try:
            if (row := self._handoff.take()) is None:
                raise StopIteration
        except BaseException:
            self.close()
            raise
        return row

    def __iter__(self) -> Iterator[Row]:
        # Breaking out of a loop drops this generator, even if a variable still holds the stream. That only pauses
        # the job, since another loop may read the rest, as with `itertools.islice`.
        try:
            while (row := next(self, None)) is not None:
                yield row
        finally:
            self._handoff.pause()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _JobThread(threading.Thread, Logger):
    """The thread that runs a stream's job, and the job's listener.

    The thread holds no reference to its `Stream`, which could otherwise never be garbage collected.
    Every engine reports to its listener several times a second, so this is also where a job is paused and stopped.
    """

    def __init__(self, source: Input, folder: JobFolder, options: Options, handoff: Handoff) -> None:
        super().__init__(name="pdffleet-stream", target=self._work, args=(source, options), daemon=True)
        self.report: Report | None = None
        self.process, self.reader = os.getpid(), threading.get_ident()
        self._folder = folder
        self._handoff = handoff
        self._lines = FinishedLines()

    def _work(self, source: Input, options: Options) -> None:
        try:
            self.report = run_job(source, self._folder, options, self)
            # Still unsent are the failures that could have been retried until the end, and the last shard's rows.
            if self._lines.count < self.report.ok + self.report.failed:
                with self._folder.opened() as ledger:
                    self._send(self._lines.the_rest(ledger), ledger)
            self._handoff.end(None)
        except BaseException as error:
            self._handoff.end(None if isinstance(error, Stopped) else error)

    def stop(self, wait: bool) -> None:
        if self.process == os.getpid():  # a forked child has only a copy
            self._handoff.stop()
            if wait and self.is_alive():
                self.join()

    def abandon(self) -> None:
        """Stops the job of a dropped stream. Does not wait if the garbage collector calls from one of its threads."""
        self.stop(wait=threading.get_ident() in (self.reader, threading.main_thread().ident))

    def reading(self, lines: int) -> None:
        self._handoff.raise_if_stopped()

    def progress(self, done: int, failed: int, total: int) -> None:
        self._handoff.wait_for_reader()

    def finished(self, ledger: Ledger, tasks: Collection[int] | None) -> None:
        self._send(self._lines.so_far(ledger, tasks), ledger)

    def _send(self, lines: Iterable[Any], ledger: Ledger) -> None:
        for reading in rows.detailed_rows(lines, ledger, self._folder):
            self._handoff.put(cast(Row, reading.record()))
