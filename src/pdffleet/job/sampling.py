"""Implements --sample, which limits a run to some sources, records their costs, and forecasts the whole job."""

import dataclasses
import time

from pdffleet import filesystem
from pdffleet.errors import UsageError
from pdffleet.executors.contract import Assignment, Listener
from pdffleet.model.outcome import Outcome
from pdffleet.options.parts import Options
from pdffleet.reports.tally import Tally
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import sample
from pdffleet.store.ledger.ledger import Ledger

USUAL_COORDINATOR_SECONDS = 0.0005  # the scheduler's CPU time per source, assumed where it was not measured
_FEWEST_SOURCES_TO_TIME = 50  # with fewer, the engine's start-up dominates the measured time


def choose(ledger: Ledger, folder: JobFolder, options: Options, listener: Listener) -> None:
    """Limits the job to the requested sample, or lifts the limit. `retry` does not call this, so it keeps a sample."""
    size = options.job.sample
    if size and size >= (sources := sample.sources_listed(ledger)):
        listener.notice(f"--sample {size} covers all {sources:,} sources, so the whole job is done, with no forecast.")
        size = None
    if size:
        _check(ledger, options)
    sample.set_size(ledger, size)
    if not options.fleet.dry_run:
        filesystem.discard(folder.forecast)


def _check(ledger: Ledger, options: Options) -> None:
    if ledger.job.is_refreshing:
        raise UsageError("This job is in the middle of a refresh. To finish it, run the command without --sample.")
    if options.job.refresh or options.output.prune:
        flag = "--refresh" if options.job.refresh else "--prune"
        raise UsageError(f"{flag} acts on the whole job, so it cannot be used on a sample. Leave out --sample.")


class SampleRun:
    def __init__(self, ledger: Ledger, options: Options, size: int) -> None:
        _check(ledger, options)
        self._size = size
        self._ledger = ledger
        self._options = options
        self._finished = 0
        self._cpu_at_start = 0.0

    def begin(self, assignment: Assignment) -> Assignment:
        """Narrows the ledger's plan to the sample, and returns the assignment for it."""

        def record(outcomes: list[Outcome], made_with: Options | None = None) -> None:
            sample.note_costs(self._ledger, outcomes, (made_with or self._options).convert)
            self._finished += sum(not outcome.run for outcome in outcomes)
            assignment.record(outcomes, made_with)

        sample.confine(self._ledger, self._size)
        self._ledger.job.summary_stamp = None  # the forecast also depends on options that affect no output
        self._cpu_at_start = time.thread_time()
        return dataclasses.replace(assignment, record=record)

    def record_scheduler_time(self) -> None:
        """Records the scheduler's CPU time per source. With a remote engine, this thread's time measures other work."""
        if self._options.job.on == "local" and self._finished >= _FEWEST_SOURCES_TO_TIME:
            self._ledger.job.seconds_a_source = (time.thread_time() - self._cpu_at_start) / self._finished

    def conclude(self, folder: JobFolder, totals: Tally) -> None:
        """Adds the forecast to `totals`, unless the sample has finished the whole job."""
        if not totals.waiting:
            sample.set_size(self._ledger, None)
            totals.sample = None
            return
        from pdffleet.reports import forecast  # imported late, because it loads boto3

        seconds = self._ledger.job.seconds_a_source or USUAL_COORDINATOR_SECONDS
        totals.forecast = forecast.write(self._ledger, folder, totals, self._options, seconds)
