"""Exports a zip of the summary and the outputs. The ledger is left out, since it holds links with their passwords."""

import os
import zipfile
from collections.abc import Callable
from pathlib import Path

from pdffleet import filesystem
from pdffleet.model.formats import MEDIA_TYPES
from pdffleet.plurals import counted
from pdffleet.reports import summary, tally
from pdffleet.reports.summary import files
from pdffleet.reports.summary.links import Links
from pdffleet.reports.summary.overview import Progress, done_figure
from pdffleet.reports.summary.texts.text_store import TextStore
from pdffleet.store import option_sets
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import is_remote


def write(ledger: Ledger, folder: JobFolder, path: Path, unfinished: str | None, notice: Callable[[str], None]) -> None:
    """Writes the zip. For an unfinished job, `unfinished` is the text of UNFINISHED.txt."""
    in_s3 = 0
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        if summary.is_current(ledger, folder) and (not unfinished or ledger.job.sample_size):
            _add_summary(archive, folder)
        else:
            _add_summary_so_far(archive, ledger, folder, is_finished=not unfinished)
        if unfinished:
            archive.writestr("UNFINISHED.txt", f"{unfinished}\n")
        for name in reports.files(ledger):
            if is_remote(name):
                in_s3 += 1
            else:
                _add(archive, folder.root / name, folder)
    if in_s3:
        notice(
            f"In S3, and not in the zip: {counted(in_s3, 'output')}. An export to a FOLDER/ fetches them. "
            "Whoever has the zip can read them for up to seven days, by the summary's signed links."
        )


def _add_summary_so_far(archive: zipfile.ZipFile, ledger: Ledger, folder: JobFolder, is_finished: bool) -> None:
    """Adds a summary of the finished lines, built in a temporary folder because a running job may change its own."""
    with filesystem.temporary_folder() as scratch, reports.without_waiting_lines(ledger) as so_far:
        stand_in = JobFolder(Path(scratch, folder.summary.name))
        stand_in.scratch.mkdir(parents=True)
        links, text_store = Links(option_sets.remembered_options(ledger).aws), TextStore(so_far, stand_in, folder.root)
        unfinished = None if is_finished else _progress_of(ledger)
        summary.write(so_far, stand_in, tally.tally(so_far), text_store, links, lambda _: None, unfinished=unfinished)
        _add_summary(archive, stand_in)


def _progress_of(ledger: Ledger) -> tuple[Progress, int]:
    """Returns an unfinished job's progress, and its number of lines."""
    (done, failed, _), total = reports.progress(ledger), reports.last_place(ledger)
    explanation = "This copy and its results.jsonl hold only the lines that were done by then."
    return Progress("exported", explanation, [done_figure(done, failed, total)]), total


def _add_summary(archive: zipfile.ZipFile, folder: JobFolder) -> None:
    for path in (folder.summary, folder.results, *files.beside(folder)):
        _add(archive, path, folder)


def _add(archive: zipfile.ZipFile, path: Path, folder: JobFolder) -> None:
    is_packed = MEDIA_TYPES.get(path.suffix, "").startswith("image/")
    packing = zipfile.ZIP_STORED if is_packed else zipfile.ZIP_DEFLATED
    archive.write(path, os.path.relpath(path, folder.summary.parent), packing)
