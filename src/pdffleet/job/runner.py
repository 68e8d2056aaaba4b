"""Runs a job from its list to its summary: list -> ledger -> engine -> ledger -> results and summary."""

import contextlib
import functools
import os
import secrets
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from pdffleet.errors import ErrorCode, RunError, UsageError
from pdffleet.executors import engine_named
from pdffleet.executors.contract import CLOUD_JOB, Assignment, Engine, Listener
from pdffleet.inputs import reader
from pdffleet.job import sampling
from pdffleet.job.delivery import Delivery, open_elsewhere
from pdffleet.job.recorder import Recorder
from pdffleet.model.entry import Entry
from pdffleet.model.warnings import WarningCode
from pdffleet.options import catalogue, loading
from pdffleet.options.parts import AwsOptions, Options
from pdffleet.reports import refresh, tally
from pdffleet.reports.summary.live import LiveSummary
from pdffleet.store import option_sets, relocation
from pdffleet.store.job_folder import JobFolder, as_argument
from pdffleet.store.ledger import originals, sample
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.folder import FolderStash
from pdffleet.store.sinks.twins import Twins
from pdffleet.store.storage import Storage, check_store, reaching

_INTAKE_SECONDS = 0.2


def run(source: reader.Input, folder: JobFolder, options: Options, listener: Listener) -> tally.Tally:
    engine = _engine(options)
    entries, path = reader.read(source, options.list, aws=options.aws, notice=listener.notice), reader.path_of(source)
    if path and os.path.realpath(path) == os.path.realpath(folder.summary):
        raise UsageError("OUTPUT is the list itself, which would be overwritten. Choose another name.")
    with (
        _rehearsal(folder) if options.fleet.dry_run else folder.opened_for_writing() as ledger,
        LiveSummary(ledger, folder, options, listener) as listener,
    ):
        relocation.follow_moved_files(ledger, folder, reader.base_of(source))
        fingerprint = reader.fingerprint(source, options.list, options.aws)
        if fingerprint is None or fingerprint != ledger.recall("list"):
            ledger.take_list(_with_progress(entries, listener), fingerprint, options.list.keep)
        relocation.note_list(ledger, folder, path)
        sampling.choose(ledger, folder, options, listener)
        return _work(engine, folder, ledger, options, listener, remedies=True)


def retry(
    folder: JobFolder, only: Collection[str], given: Mapping[str, object], listener: Listener
) -> tuple[tally.Tally, Options]:
    codes = (*get_args(ErrorCode), *get_args(WarningCode))
    if unknown := [code for code in only if code not in codes]:
        raise UsageError(f"--only {unknown[0]} is not a code. The codes are: {', '.join(codes)}.")
    if given.get("sample"):
        raise UsageError("--sample goes with a list, not with retry, which keeps to a job's sample by itself.")
    folder.require_job()
    with folder.opened_for_writing() as ledger:
        options = loading.load(given, option_sets.remembered(ledger))
        if options.fleet.dry_run:
            raise UsageError("--dry-run goes with a list, not with retry.")
        engine = _engine(options)
        if (before := ledger.recall("engine")) not in (None, options.job.on):
            listener.notice(f"This job last ran with --on {before}; add that to retry it there.")
        relocation.follow_moved_files(ledger, folder, None)
        ledger.redo(only, retryable=not only)
        with LiveSummary(ledger, folder, options, listener) as listener:
            return _work(engine, folder, ledger, options, listener, remedies=not only), options


def cancel_in_cloud(folder: JobFolder, aws: AwsOptions, listener: Listener) -> tally.Tally:
    from pdffleet.executors.aws.client import engine

    with folder.opened_for_writing() as ledger:
        options = option_sets.remembered_options(ledger)
        with _assignment(folder, ledger, options, listener) as (assignment, _):
            engine.cancel(assignment, aws)
        LiveSummary(ledger, folder, options, listener).leave_cancelled()
        return tally.tally(ledger)


def _with_progress(entries: Iterator[Entry], listener: Listener) -> Iterator[Entry]:
    tell_at = time.monotonic() + _INTAKE_SECONDS
    for count, entry in enumerate(entries, 1):
        yield entry
        if (now := time.monotonic()) >= tell_at:
            tell_at = now + _INTAKE_SECONDS
            listener.reading(count)


def _engine(options: Options) -> Engine:
    engine = engine_named(options.job.on)
    engine.preflight(options)
    if not options.fleet.dry_run:
        check_store(options)
    return engine


@contextlib.contextmanager
def _rehearsal(real: JobFolder) -> Iterator[Ledger]:
    """A copy of the ledger, of which nothing is left behind."""
    with tempfile.TemporaryDirectory() as scratch, JobFolder(Path(scratch, "job")).opened_for_writing() as ledger:
        if real.ledger.exists():
            with real.opened() as original:
                ledger.replace_with(original)
        yield ledger


@contextlib.contextmanager
def _assignment(
    folder: JobFolder, ledger: Ledger, options: Options, listener: Listener
) -> Iterator[tuple[Assignment, Recorder]]:
    """Once it is left without an error, every output is in its last place."""
    if options.output.store:
        ledger.remember("tag", tag := ledger.recall("tag") or secrets.token_hex(8))
        options = replace(options, output=replace(options.output, job_tag=tag))
    delivery = Delivery(ledger, folder, options)
    with reaching(options.output.store):
        if not options.fleet.dry_run:
            delivery.recover(listener.notice)
        recorder = Recorder(ledger, folder, options, listener, delivery)
        twins, stash = Twins(delivery.twin_finder.find), FolderStash(folder.stash)
        outlet = functools.partial(open_elsewhere, folder, options)
        with contextlib.closing(delivery):
            places = delivery.sink, stash, folder.scratch
            yield Assignment(options, ledger.backlog, *places, ledger, listener, recorder, twins, outlet), recorder
            delivery.packer.finish()


def _plan(ledger: Ledger, storage: Storage) -> None:
    ledger.plan()
    ledger.backlog.forget_priors()
    ledger.backlog.use_originals(originals.held(ledger, storage.address_of))
    if ledger.is_refreshing:
        ledger.plan_rechecks()


def _work(
    engine: Engine, folder: JobFolder, ledger: Ledger, options: Options, listener: LiveSummary, remedies: bool
) -> tally.Tally:
    output, storage = as_argument(folder.shown), Storage(folder, options.aws)
    sampled = sampling.SampleRun(ledger, options, size) if (size := sample.size(ledger)) else None
    if options.job.on != "aws" and ledger.recall(CLOUD_JOB):
        listener.notice(
            "This job is also open on AWS, where it may be running, or hold finished work. Add --on aws to attach to "
            f"it, or end it and collect that work with `pdffleet aws cancel {output}`."
        )
    if remedies:
        ledger.redo(catalogue.remedied(option_sets.remembered_options(ledger), options))
    if notice := option_sets.switch_to(ledger, options):
        listener.notice(notice)
    if ledger.is_refreshing:
        listener.notice("Going on with the refresh that was interrupted. What it has checked is not asked again.")
    with _assignment(folder, ledger, options, listener) as (assignment, recorder):
        if ledger.is_refreshing or options.job.refresh:
            refresh.begin(ledger, folder)
        _plan(ledger, storage)
        if sampled:
            assignment = sampled.begin(assignment)
        ledger.remember("engine", options.job.on)
        if options.fleet.dry_run:
            from pdffleet.job import dry_run  # which loads boto3

            listener.notice(dry_run.describe(ledger, options))
            return tally.tally(ledger)
        recorder.begin()
        engine.run(assignment)
        if ledger.is_refreshing:  # what was put off until its original had been checked
            _plan(ledger, storage)
            if len(ledger.backlog):
                engine.run(assignment)
        if ledger.backlog.forget_priors():  # some originals have turned out to be gone, or edited
            engine.run(assignment)
        if sampled:
            sampled.note_own_time()
    totals = tally.tally(ledger)
    if totals.waiting and (not sampled or len(ledger.backlog)):
        raise RunError(f"{totals.waiting:,} lines were left undone. Run the same command again to finish them.")
    if recorder.not_redone and not ledger.is_refreshing:
        listener.notice(f"Lines that could not be redone, and keep their earlier outputs: {recorder.not_redone:,}.")
    ledger.backlog.conclude()
    if sampled:
        sampled.conclude(folder, totals)
    if ledger.is_refreshing:
        totals.refreshed = refresh.report(ledger, folder)
    listener.conclude(totals)
    if ledger.is_refreshing:
        ledger.close_refresh()
    if options.output.prune:
        listener.notice(option_sets.prune(ledger, storage))
    if not ledger.shelf.holds_runs():
        folder.clear_stash()
    return totals
