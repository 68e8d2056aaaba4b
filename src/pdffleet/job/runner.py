"""Runs a job from its list to its summary: list -> ledger -> engine -> ledger -> results and summary."""

import contextlib
import dataclasses
import functools
import os
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from pdffleet.children import dismiss_unused_converter
from pdffleet.errors import ErrorCode, RunError, UsageError
from pdffleet.executors import engine_named
from pdffleet.executors.contract import Assignment, Engine, Listener
from pdffleet.inputs import reader
from pdffleet.job import plan, sampling
from pdffleet.job.log import logged
from pdffleet.job.recorder import Recorder
from pdffleet.model.entry import Entry
from pdffleet.model.formats import OCR_OF_ORIGINALS, ORIGINAL, SEARCHABLE
from pdffleet.model.warnings import WarningCode
from pdffleet.options import catalogue, loading
from pdffleet.options.parts import AwsOptions, Options
from pdffleet.reports import refresh, tally
from pdffleet.reports.summary.live import LiveSummary
from pdffleet.store import option_sets, relocation, upkeep
from pdffleet.store.claims import Claims, LedgerClaims
from pdffleet.store.job_folder import JobFolder, as_argument
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import Sink
from pdffleet.store.sinks.folder import IntermediateFolder
from pdffleet.store.storage import Storage, check_store, s3_errors, sink_for

_PROGRESS_SECONDS = 0.2


def run(
    source: reader.Input, folder: JobFolder, options: Options, listener: Listener, engine: Engine | None = None
) -> tally.Tally:
    """Runs or resumes a job, on the engine that the options name unless one is given."""
    engine = engine or _engine(options)
    entries, path = reader.read(source, options.list, aws=options.aws, notice=listener.notice), reader.path_of(source)
    if path and options.job.log and os.path.realpath(path) == os.path.realpath(options.job.log):
        raise UsageError("--log is the list itself, which would be written to. Choose another name.")
    if path and os.path.realpath(path) == os.path.realpath(folder.summary):
        raise UsageError("OUTPUT is the list itself, which would be overwritten. Choose another name.")
    with (
        logged(listener, options.job) as listener,
        _ledger_copy(folder) if options.fleet.dry_run else folder.opened_for_writing() as ledger,
        LiveSummary(ledger, folder, options, listener) as listener,
    ):
        relocation.follow_move(ledger, folder, reader.base_of(source))
        fingerprint = reader.fingerprint(source, options.list, options.aws)
        if fingerprint is None or fingerprint != ledger.job.list_fingerprint:
            refresh.keep_baseline(ledger, options.job.refresh)
            ledger.take_list(_with_progress(entries, listener), fingerprint, options.list.keep)
        relocation.note_list(ledger, folder, path)
        sampling.choose(ledger, folder, options, listener)
        return _work(engine, folder, ledger, options, listener, remedies=True)


def retry(
    folder: JobFolder, only: Collection[str], given: Mapping[str, object], listener: Listener
) -> tuple[tally.Tally, Options]:
    check_codes(only)
    if given.get("sample"):
        raise UsageError("retry does not take --sample. If the job is a sample, retry covers only that sample.")
    folder.require_job()
    with folder.opened_for_writing() as ledger:
        options = loading.load(given, option_sets.remembered(ledger))
        if options.fleet.dry_run:
            raise UsageError("retry does not take --dry-run. Add it to the job's own command instead.")
        engine = _engine(options)
        if (before := ledger.job.engine) not in (None, options.job.on):
            listener.notice(f"This job last ran with --on {before}; add that to retry it there.")
        if not options.output.store and (store := reports.any_store(ledger)):
            listener.notice(f"This job has outputs in {store}. Without --store, new outputs stay on this disk.")
        relocation.follow_move(ledger, folder, None)
        if not ledger.redo(only, retryable=not only):
            listener.notice("No line has that code." if only else "No failure is temporary. --only retries other ones.")
        with logged(listener, options.job) as listener, LiveSummary(ledger, folder, options, listener) as listener:
            return _work(engine, folder, ledger, options, listener, remedies=not only), options


def check_codes(only: Collection[str]) -> None:
    codes = (*get_args(ErrorCode), *get_args(WarningCode))
    if unknown := [code for code in only if code not in codes]:
        raise UsageError(f"--only {unknown[0]} is not a code. The codes are: {', '.join(codes)}.")


def cancel_in_cloud(folder: JobFolder, aws: AwsOptions, listener: Listener) -> tally.Tally:
    from pdffleet.executors.aws.client import engine

    with folder.opened_for_writing() as ledger:
        options = option_sets.remembered_options(ledger)
        with _assignment(folder, ledger, options, listener) as (assignment, _):
            engine.cancel(assignment, aws)
        LiveSummary(ledger, folder, options, listener).leave_cancelled()
        return tally.tally(ledger)


def _with_progress(entries: Iterator[Entry], listener: Listener) -> Iterator[Entry]:
    report_at = time.monotonic() + _PROGRESS_SECONDS
    for count, entry in enumerate(entries, 1):
        yield entry
        if (now := time.monotonic()) >= report_at:
            report_at = now + _PROGRESS_SECONDS
            listener.reading(count)


def _engine(options: Options) -> Engine:
    if options.job.on != "local":
        dismiss_unused_converter()
    engine = engine_named(options.job.on)
    engine.preflight(options)
    if not options.fleet.dry_run:
        check_store(options)
    return engine


@contextlib.contextmanager
def _ledger_copy(real: JobFolder) -> Iterator[Ledger]:
    """Opens a temporary copy of the ledger, for a dry run."""
    with tempfile.TemporaryDirectory() as scratch, JobFolder(Path(scratch, "job")).opened_for_writing() as ledger:
        if real.has_job():
            with real.opened() as original:
                original.database.backup(ledger.database)
        yield ledger


@contextlib.contextmanager
def _assignment(
    folder: JobFolder, ledger: Ledger, options: Options, listener: Listener
) -> Iterator[tuple[Assignment, Recorder]]:
    """Yields an engine's assignment and its recorder. After a clean exit, every output is at its destination."""
    if not options.fleet.dry_run:
        relocation.retag_if_copy(ledger, folder)
    options = replace(options, output=replace(options.output, job_tag=ledger.job.tag))
    recorder = Recorder(ledger, folder, options, listener)
    with s3_errors(options.output.store), contextlib.closing(recorder.packer):
        if not options.fleet.dry_run:
            upkeep.find_losses(ledger, folder, options, listener.notice)
            recorder.packer.upload_pending()
        places = sink_for(folder, options), IntermediateFolder(folder.intermediates), folder.scratch
        outlet = functools.partial(_outlet, folder, options)
        yield Assignment(options, ledger.backlog, *places, ledger.job, listener, recorder, outlet), recorder
        recorder.packer.finish()


def _outlet(folder: JobFolder, options: Options) -> tuple[Sink, Claims | None]:
    return sink_for(folder, options), None if options.job.converts_duplicates else LedgerClaims(folder.ledger, options)


def _work(
    engine: Engine, folder: JobFolder, ledger: Ledger, options: Options, listener: LiveSummary, remedies: bool
) -> tally.Tally:
    job, storage, started = ledger.job, Storage(folder, options.aws), time.time()
    operations = reports.operations(ledger)
    if SEARCHABLE.name in operations:
        options = replace(options, convert=replace(options.convert, list_needs_ocr=True))
        engine.preflight(options)
    elif ORIGINAL.name in operations and options.convert.ocr != "off":
        listener.notice(OCR_OF_ORIGINALS)
    loading.check_header_hosts(options.fetch, reports.hosts(ledger))
    sampled = sampling.SampleRun(ledger, options, size) if (size := job.sample_size) else None
    if options.job.on != "aws" and job.cloud_job:
        listener.notice(
            "This job is also open on AWS, where it may be running, or hold finished work. Add --on aws to attach to "
            f"it, or end it and collect that work with `pdffleet aws cancel {as_argument(folder.shown)}`."
        )
    if job.is_refreshing or options.job.refresh:
        refresh.keep_baseline(ledger, is_wanted=True)
    if remedies:
        ledger.redo(catalogue.remedied(option_sets.remembered_options(ledger), options))
    if notice := option_sets.switch_to(ledger, options):
        listener.notice(notice)
    if job.is_refreshing:
        listener.notice("Resuming the interrupted refresh. Sources that were already checked are not requested again.")
    with _assignment(folder, ledger, options, listener) as (assignment, recorder):
        if job.is_refreshing or options.job.refresh:
            refresh.begin(ledger, folder)
        plan.first_round(ledger, storage)
        if sampled:
            assignment = sampled.begin(assignment)
        job.engine = options.job.on
        if options.fleet.dry_run:
            from pdffleet.job import dry_run  # imported late, because it loads boto3

            listener.notice(dry_run.describe(ledger, storage, options))
            return tally.tally(ledger)
        if not job.summary_stamp:
            job.started, job.ended = started, None
        recorder.begin()
        engine.run(assignment)
        if plan.second_round(ledger, storage):
            engine.run(assignment)
        if plan.last_round(ledger):
            unshared = replace(assignment.options, job=replace(options.job, converts_duplicates=True))
            engine.run(
                dataclasses.replace(assignment, options=unshared, outlet=functools.partial(_outlet, folder, unshared))
            )
        if sampled:
            sampled.record_scheduler_time()
    return _conclude(folder, ledger, options, listener, sampled, recorder.counts.not_redone)


def _conclude(
    folder: JobFolder,
    ledger: Ledger,
    options: Options,
    listener: LiveSummary,
    sampled: sampling.SampleRun | None,
    not_redone: int,
) -> tally.Tally:
    totals, is_refreshing = tally.tally(ledger), ledger.job.is_refreshing
    if totals.waiting and (not sampled or len(ledger.backlog)):
        raise RunError(f"{totals.waiting:,} lines were left undone. Run the same command again to finish them.")
    if not_redone and not is_refreshing:
        listener.notice(f"Lines that could not be redone, and keep their earlier outputs: {not_redone:,}.")
    ledger.backlog.conclude()
    if sampled:
        sampled.conclude(folder, totals)
    if is_refreshing:
        totals.refreshed = refresh.report(ledger, folder, options.convert)
    listener.conclude(totals)
    ledger.job.ended = ledger.job.ended or time.time()
    if is_refreshing:
        ledger.refresh.close()
    if options.output.prune:
        listener.notice(upkeep.prune(ledger, folder, options))
    if not ledger.backlog.has_finished_runs():
        folder.clear_intermediates()
    return totals
