"""A job as a table, as a zip of its summary and files, or as a folder of outputs that are named after their rows."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

from pdffleet import filesystem, s3
from pdffleet.errors import UsageError
from pdffleet.options import loading
from pdffleet.plurals import counted
from pdffleet.reports import rows
from pdffleet.reports.export import tables
from pdffleet.reports.export.report import Report
from pdffleet.store import option_sets, relocation
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import is_remote
from pdffleet.store.storage import reaching

_TABLES = ", ".join(tables.ENDINGS)


def export(folder: JobFolder, target: str, *, name: str | None, failed: bool, with_text: bool) -> Report:
    from pdffleet.reports.export import archive, named_files  # slow to load, and of no use to any other command

    path = Path(os.path.expanduser(target))
    kind = _kind_of(target, path, is_named=name is not None)
    if kind != "folder" and name is not None:
        raise UsageError(f"--name names the files in a folder. End {target} with / if it is one.")
    if kind != "table" and failed:
        raise UsageError(f"--failed needs a table: {_TABLES}.")
    if kind == "folder" and with_text:
        raise UsageError(f"--with-text needs a table: {_TABLES}.")

    with folder.opened() as ledger:
        reports.freeze(ledger)
        done, _, total = reports.progress(ledger)
        unfinished = _unfinished(ledger, folder, done, total) if done < total or not total else None
        if kind == "folder":
            report = named_files.write(ledger, folder, path, name)
        elif kind == "zip":
            report = _write_file(ledger, folder, target, lambda draft: archive.write(ledger, folder, draft, unfinished))
        else:
            write = functools.partial(tables.write, ledger, folder, only_failed=failed, with_text=with_text)
            report = _write_file(ledger, folder, target, write)
    return report._replace(notices=[unfinished, *report.notices]) if unfinished else report


def _write_file(ledger: Ledger, folder: JobFolder, target: str, write: Callable[[Path], Report]) -> Report:
    """Has a table or a zip written as a draft, and then puts it in the target's place."""
    from pdffleet.reports.export import targets

    given = path = Path(os.path.expanduser(target))
    if not (in_s3 := is_remote(target)) and (not path.parent.is_dir() or path.is_dir()):
        raise UsageError(f"{path} cannot be written: its folder does not exist, or it is a folder itself.")
    if _is_needed_in_s3(ledger, folder, target) if in_s3 else _is_needed(ledger, folder, path):
        raise UsageError(f"{target} is the job's own list, or one of its own results or sources. Choose another name.")
    if not in_s3 and targets.is_own_export(real := Path(os.path.realpath(path)), folder):
        path = real  # so that a symbolic link to it stays

    with filesystem.temporary_folder(None if in_s3 else path.parent) as scratch:
        report = write(draft := Path(scratch, f"export{given.suffix}"))
        if in_s3:
            aws = loading.load({}, option_sets.remembered(ledger)).aws
            with reaching(target):
                aside = targets.put_in_s3(draft, target, folder, s3.client("s3", aws))
        else:
            aside = targets.put_on_disk(draft, path, folder)
    if aside:
        report.notices.append(f"{target} was edited, or is not known as this job's export. It is set aside as {aside}.")
    return report._replace(counts=f"{report.counts} to {target}")


def _is_needed(ledger: Ledger, folder: JobFolder, path: Path) -> bool:
    """Tells whether the job reads or writes this file, under any name."""
    real, root = Path(os.path.realpath(path)), folder.root.resolve()
    is_written = real in (folder.results.resolve(), root / "refresh.jsonl") or real.is_relative_to(root / "files")
    return is_written or relocation.is_input(ledger, folder, path)


def _is_needed_in_s3(ledger: Ledger, folder: JobFolder, address: str) -> bool:
    key = address.removeprefix(s3.SCHEME) + "#"  # a list may spell the scheme in capitals
    names = (name for reading in rows.read(ledger, folder) for name in (reading.row.url, *reading.row.outputs))
    return any(f"{name}#".startswith(key, len(s3.SCHEME)) for name in names)


def _kind_of(target: str, path: Path, is_named: bool) -> str:
    ending = os.path.splitext(s3.split(target)[1])[1].lower()
    if is_remote(target) and (not target.startswith(s3.SCHEME) or is_named or ending not in (*tables.ENDINGS, ".zip")):
        raise UsageError(
            f"{target} is neither on this disk, nor a file in S3 that ends in {_TABLES} or .zip. "
            "For the outputs themselves, export to a folder and copy that, or run the job with --store."
        )
    if target.endswith(("/", os.sep)):
        return "folder"
    if path.suffix.lower() in tables.ENDINGS:
        return "table"
    if path.suffix.lower() == ".zip":
        return "zip"
    if target and (is_named or path.is_dir()):
        return "folder"
    raise UsageError(f"{target} must end in {_TABLES} or .zip, or in / for a folder.")


def _unfinished(ledger: Ledger, folder: JobFolder, done: int, total: int) -> str:
    if (size := ledger.job.sample_size) and ledger.job.summary_stamp:
        return (
            f"The job is a sample of {counted(size, 'source')}, with {done:,} of {counted(total, 'line')} done. "
            "This export holds those. Run its command without --sample, and export again for the rest."
        )
    state, remedy = ("is still running", "Wait for it") if folder.in_use() else ("was stopped", "Run its command again")
    return (
        f"The job is not finished: it {state}, with {done:,} of {counted(total, 'line')} done. "
        f"This export holds what it has so far. {remedy}, and export again for the rest."
    )
