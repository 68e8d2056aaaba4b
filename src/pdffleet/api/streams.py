"""`pdffleet.stream`: a job in a thread of its own, whose rows are read as they finish."""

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
    """Like `run`, but gives each row as soon as it is final. Leaving the loop stops the job, which can be resumed.

    The whole list is read by this call, which raises `UsageError` as `run` does. Nothing is requested until the first
    row is asked for.
    """
    folder, loaded = JobFolder(output), loading.load(options)
    if loaded.fleet.dry_run:
        raise UsageError("A dry run has no rows to stream. Use pdffleet.run for it.")
    return Stream(lines_or_path, folder, loaded)


class Stream:
    """The rows of a running job, made by `stream`. Closing it, or letting go of it, stops the job."""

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
        """What `run` would have returned, once the job has come to its end."""
        return self._job.report

    def close(self) -> None:
        """Returns when the job has stopped, and its folder is free."""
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
        # A loop that is left drops this generator, even where a variable still holds the stream. That only pauses
        # the job, since the next loop may want the rest, as with `itertools.islice`.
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
    """Runs a job and listens to it. It holds no reference to its `Stream`, which could otherwise never be collected.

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
            # What remains is the failures that were provisional to the end, and what is in the last shard.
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
        """The garbage collector may call this in one of the job's own threads, which must not wait for the job."""
        self.stop(wait=threading.get_ident() in (self.reader, threading.main_thread().ident))

    def reading(self, lines: int) -> None:
        self._handoff.raise_if_stopped()

    def progress(self, done: int, failed: int, total: int) -> None:
        self._handoff.wait_for_reader()

    def finished(self, ledger: Ledger, tasks: Collection[int] | None) -> None:
        self._send(self._lines.so_far(ledger, tasks), ledger)

    def _send(self, lines: Iterable[Any], ledger: Ledger) -> None:
        for reading in rows.readings_of(lines, ledger, self._folder):
            self._handoff.put(cast(Row, reading.record()))
