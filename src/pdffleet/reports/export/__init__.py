"""Exports a job as a table, as a zip of its summary and files, or as a folder of outputs named after their rows."""

import os
from pathlib import Path
from typing import NamedTuple

from pdffleet import s3
from pdffleet.errors import UsageError
from pdffleet.plurals import counted
from pdffleet.reports.export import archive, chunk_rows, named_files, tables, targets
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import is_remote

_TABLES = ", ".join(tables.ENDINGS)


class Report(NamedTuple):
    counts: str
    notices: list[str]
    is_whole: bool = True  # False where something that the job made could not be exported


def export(
    folder: JobFolder, target: str, *, name: str | None, failed: bool, with_text: bool, chunks: bool = False
) -> Report:
    path = Path(os.path.expanduser(target))
    kind = _kind_of(target, path, is_named=name is not None)
    if kind != "folder" and name is not None:
        raise UsageError(f"--name names the files in a folder. End {target} with / if it is one.")
    if kind != "table" and failed:
        raise UsageError(f"--failed needs a table: {_TABLES}.")
    if kind == "folder" and with_text:
        raise UsageError(f"--with-text needs a table: {_TABLES}.")

    if chunks and (kind != "table" or failed or with_text or path.suffix.lower() == ".xlsx"):
        raise UsageError("--chunks needs a .parquet, .jsonl or .csv file, and neither --failed nor --with-text.")
    with folder.opened() as ledger:
        reports.freeze(ledger)
        done, _, total = reports.progress(ledger)
        unfinished = _unfinished(ledger, folder, done, total) if done < total or not total else None
        notices = [unfinished] if unfinished else []
        if kind == "folder":
            counts, is_whole = named_files.write(ledger, folder, path, name, notices.append)
            return Report(counts, notices, is_whole)
        place = targets.in_s3 if is_remote(target) else targets.on_disk
        with place(ledger, folder, target, notices.append) as draft:
            if kind == "zip":
                archive.write(ledger, folder, draft, unfinished, notices.append)
            elif chunks:
                count = chunk_rows.write(ledger, folder, draft, notices.append)
            else:
                tables.write(ledger, folder, draft, failed, with_text, notices.append)
        if chunks:
            return Report(f"Wrote {counted(count, 'chunk')} to {target}", notices)
        lines = counted(reports.lines_with_a_result(ledger, failed), "failed line" if failed else "line")
        return Report(f"Wrote {lines} to {target}", notices)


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
