"""Runs a job from its list to its summary: list -> ledger -> engine -> ledger -> results and summary."""

import contextlib
import errno
import importlib
import os
import sqlite3
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import cast, get_args

import msgspec

from pdffleet import settings as options
from pdffleet.engines.contract import Assignment, Engine, Listener
from pdffleet.errors import ErrorCode, RunError, UsageError
from pdffleet.job import summary, tally
from pdffleet.job.folder import JobFolder
from pdffleet.job.ledger import Ledger
from pdffleet.job.lists import reader
from pdffleet.model import OPERATIONS, WarningCode
from pdffleet.settings import Settings
from pdffleet.store import FolderStore

# A secret, or a choice that must be made anew each time, such as to spend money.
_NOT_REMEMBERED = ("password", "ca_pem", "on", "terminate", "dry_run", "strict", "keep_in_s3", "store")
# When one of these options changes, the lines that failed for want of it are done again.
_REMEDIES = {
    "password": "password_required",
    "max_size": "too_large",
    "convert_timeout": "convert_timeout",
    "convert_memory": "convert_crash",
    "insecure": "tls",
    "ca_bundle": "tls",
    "allow_private": "address_refused",
    "respect_robots": "address_refused",
}


def run(source: reader.Input, folder: JobFolder, settings: Settings, listener: Listener) -> tally.Tally:
    engine = _engine(settings)
    entries = reader.read(source, settings)
    if isinstance(source, str | os.PathLike) and os.path.realpath(source) == os.path.realpath(folder.summary):
        raise UsageError("OUTPUT is the list itself, which would be overwritten. Choose another name.")
    with _opened(folder, rehearsal=settings.dry_run) as (folder, ledger):
        fingerprint = reader.fingerprint(source, settings)
        if fingerprint is None or fingerprint != ledger.recall("list"):
            ledger.take_list(entries, fingerprint, settings.keep)
        return _work(engine, folder, ledger, settings, listener)


def retry(
    folder: JobFolder, only: Collection[str], given: Mapping[str, object], listener: Listener
) -> tuple[tally.Tally, Settings]:
    codes = (*get_args(ErrorCode), *get_args(WarningCode))
    if unknown := [code for code in only if code not in codes]:
        raise UsageError(f"--only {unknown[0]} is not a code. The codes are: {', '.join(codes)}.")
    folder.require_job()
    with _opened(folder) as (folder, ledger):
        settings = options.load(given, remembered_options(ledger))
        if settings.dry_run:
            raise UsageError("--dry-run goes with a list, not with retry.")
        engine = _engine(settings)
        if (before := ledger.recall("engine")) not in (None, settings.on):
            listener.notice(f"This job last ran with --on {before}; add that to retry it there.")
        ledger.forget(only, those_that_may_pass=not only)
        return _work(engine, folder, ledger, settings, listener, remedies=not only), settings


def remembered_settings(ledger: Ledger) -> Settings:
    return msgspec.convert(remembered_options(ledger), Settings)


@contextlib.contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        full = getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT) or "disk is full" in str(error)
        cause = "The disk is full" if full else f"A file could not be read or written ({error})"
        raise RunError(f"{cause}. Finished work is kept: put that right, and run the same command again.") from error


def _engine(settings: Settings) -> Engine:
    name = {"local": "local", "aws": "aws.client", "ray": "ray.driver"}[settings.on]
    engine = cast(Engine, importlib.import_module(f"pdffleet.engines.{name}"))
    engine.preflight(settings)
    return engine


@contextlib.contextmanager
def _opened(folder: JobFolder, rehearsal: bool = False) -> Iterator[tuple[JobFolder, Ledger]]:
    """A rehearsal works on a copy of the ledger, and leaves nothing behind."""
    with disk_errors(), contextlib.ExitStack() as stack:
        real = folder
        if rehearsal:
            folder = JobFolder(Path(stack.enter_context(tempfile.TemporaryDirectory()), "rehearsal"))
        stack.enter_context(folder.claimed())
        ledger = stack.enter_context(contextlib.closing(Ledger(folder.ledger)))
        if rehearsal and real.ledger.exists():
            stack.enter_context(contextlib.closing(Ledger(real.ledger))).database.backup(ledger.database)
        yield folder, ledger


def remembered_options(ledger: Ledger) -> dict[str, object]:
    return msgspec.json.decode(ledger.recall("options") or "{}", type=dict[str, object])


def _work(
    engine: Engine, folder: JobFolder, ledger: Ledger, settings: Settings, listener: Listener, remedies: bool = True
) -> tally.Tally:
    before = remembered_settings(ledger)
    changed = {code for name, code in _REMEDIES.items() if getattr(before, name) != getattr(settings, name)}
    ledger.forget(changed if remedies else (), those_that_may_pass=False)
    if before.ocr_in != settings.ocr_in:  # OCR touches only the pages that have no text
        ledger.forget(["no_text", "ocr"], those_that_may_pass=False)
    for operation in OPERATIONS:
        ledger.use_recipe(operation, settings.recipe(operation))
    if not settings.dry_run:
        ledger.forget_lost_files()
    ledger.plan()
    kept = {name: value for name, value in msgspec.to_builtins(settings).items() if name not in _NOT_REMEMBERED}
    ledger.remember("options", msgspec.json.encode(kept).decode())
    ledger.remember("engine", settings.on)

    done, failed, total = tally.count(ledger)
    assignment = Assignment(settings, ledger.backlog, FolderStore(folder.root), folder.scratch, ledger, listener)
    if not settings.dry_run:
        listener.progress(done, failed, total)
    with contextlib.closing(engine.run(assignment)) as batches:
        for outcomes in batches:
            more_done, more_failed = ledger.record(outcomes)
            done, failed = done + more_done, failed + more_failed
            listener.progress(done, failed, total)

    totals = tally.tally(ledger)
    if not settings.dry_run:
        if totals.waiting:
            raise RunError(f"{totals.waiting:,} lines were left undone. Run the same command again to finish them.")
        summary.write(ledger, folder, totals, settings)
    return totals
