"""A job as a table, as a zip of its summary and files, or as a folder of outputs that are named after their rows."""

import os
from pathlib import Path

from pdffleet import filesystem, s3
from pdffleet.errors import UsageError
from pdffleet.options import loading
from pdffleet.plurals import counted
from pdffleet.reports.export import tables
from pdffleet.reports.export.report import Report
from pdffleet.store import option_sets, relocation
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports, sample
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import is_remote
from pdffleet.store.storage import reaching

_TABLES = ", ".join(tables.ENDINGS)


def export(folder: JobFolder, target: str, *, name: str | None, failed: bool, with_text: bool) -> Report:
    from pdffleet.reports.export import (
        archive,  # slow to load, and of no use to any other command
        named_files,  # slow to load, and of no use to any other command
    )

    if is_remote(target):
        return _export_to_s3(folder, target, name, failed, with_text)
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
            _check_file(ledger, folder, path)
            report = archive.write(ledger, folder, path, unfinished)
        else:
            _check_file(ledger, folder, path)
            report = tables.write(ledger, folder, path, failed, with_text)
    return report._replace(notices=[unfinished, *report.notices]) if unfinished else report


def _export_to_s3(folder: JobFolder, address: str, name: str | None, failed: bool, with_text: bool) -> Report:
    ending = os.path.splitext(s3.split(address)[1])[1].lower()
    if not address.startswith(s3.SCHEME) or name is not None or ending not in (*tables.ENDINGS, ".zip"):
        raise UsageError(
            f"{address} is neither on this disk, nor a file in S3 that ends in {_TABLES} or .zip. "
            "For the outputs themselves, export to a folder and copy that, or run the job with --store."
        )
    with folder.opened() as ledger:
        aws = loading.load({}, option_sets.remembered(ledger)).aws
    with filesystem.temporary_folder() as scratch:
        draft = os.path.join(scratch, f"export{ending}")
        report = export(folder, draft, name=None, failed=failed, with_text=with_text)
        with reaching(address):
            s3.upload(s3.client("s3", aws), draft, address)
    return report._replace(counts=report.counts.replace(draft, address))


def _kind_of(target: str, path: Path, is_named: bool) -> str:
    if target.endswith(("/", os.sep)):
        return "folder"
    if path.suffix.lower() in tables.ENDINGS:
        return "table"
    if path.suffix.lower() == ".zip":
        return "zip"
    if target and (is_named or path.is_dir()):
        return "folder"
    raise UsageError(f"{target} must end in {_TABLES} or .zip, or in / for a folder.")


def _check_file(ledger: Ledger, folder: JobFolder, path: Path) -> None:
    if not path.parent.is_dir() or path.is_dir():
        raise UsageError(f"{path} cannot be written: its folder does not exist, or it is a folder itself.")
    if relocation.is_the_list(ledger, folder, path):
        raise UsageError(f"{path} is the job's own list, which would be overwritten. Choose another name.")
    if path.resolve() == folder.results.resolve():
        raise UsageError(f"{path} is the job's own results. Choose another name.")


def _unfinished(ledger: Ledger, folder: JobFolder, done: int, total: int) -> str:
    if (size := sample.size(ledger)) and ledger.recall("summarised"):
        return (
            f"The job is a sample of {counted(size, 'source')}, with {done:,} of {counted(total, 'line')} done. "
            "This export holds those. Run its command without --sample, and export again for the rest."
        )
    state, remedy = ("is still running", "Wait for it") if folder.in_use() else ("was stopped", "Run its command again")
    return (
        f"The job is not finished: it {state}, with {done:,} of {counted(total, 'line')} done. "
        f"This export holds what it has so far. {remedy}, and export again for the rest."
    )
