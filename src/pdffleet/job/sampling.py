"""--sample: holds a run to some of its sources, notes what they cost, and has the rest foretold."""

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

USUAL_COORDINATOR_SECONDS = 0.0005
_SOURCES_TO_TIME_IT = 50  # with fewer, the engine's start outweighs them


def choose(ledger: Ledger, folder: JobFolder, options: Options, listener: Listener) -> None:
    """Holds the job to the sample that is asked for, or frees it. `retry` leaves that as it is."""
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
        raise UsageError("This job is in the middle of a refresh. Finish that first, by its command without --sample.")
    if options.job.refresh or options.output.prune:
        flag = "--refresh" if options.job.refresh else "--prune"
        raise UsageError(f"{flag} acts on the whole job, so it does not go with a sample. Run it without --sample.")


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
        self._ledger.job.summary_stamp = None  # its forecast also depends on options that shape no output
        self._cpu_at_start = time.thread_time()
        return dataclasses.replace(assignment, record=record)

    def note_own_time(self) -> None:
        """Notes the scheduler's CPU time. Only on this machine is scheduling all that this thread does."""
        if self._options.job.on == "local" and self._finished >= _SOURCES_TO_TIME_IT:
            self._ledger.job.seconds_a_source = (time.thread_time() - self._cpu_at_start) / self._finished

    def conclude(self, folder: JobFolder, totals: Tally) -> None:
        """Gives `totals` its forecast, if anything is left to foretell."""
        if not totals.waiting:
            sample.set_size(self._ledger, None)
            totals.sample = None
            return
        from pdffleet.reports import forecast  # which loads AWS's prices, and boto3 with them

        seconds = self._ledger.job.seconds_a_source or USUAL_COORDINATOR_SECONDS
        totals.forecast = forecast.write(self._ledger, folder, totals, self._options, seconds)
