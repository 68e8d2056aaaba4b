"""Writes results.jsonl and the HTML summary of a job that has ended, in one pass over the rows."""

import contextlib
import itertools
from collections.abc import Callable

import msgspec

import pdffleet
from pdffleet.reports.summary import files, overview, parts
from pdffleet.reports.summary.links import Links
from pdffleet.reports.summary.overview import Progress
from pdffleet.reports.summary.texts.text_store import TextStore
from pdffleet.reports.summary.totals import FinalState
from pdffleet.reports.tally import Tally, texts_cut_short
from pdffleet.store import option_sets
from pdffleet.store.job_folder import JobFolder, replacing
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger


def write(
    ledger: Ledger,
    folder: JobFolder,
    totals: Tally,
    text_store: TextStore,
    links: Links,
    notice: Callable[[str], None],
    after_each_part: Callable[[], None] = lambda: None,
    live_writer: parts.Writer | None = None,
    unfinished: tuple[Progress, int] | None = None,
) -> None:
    """Writes results.jsonl and the summary. In a sample, the lines that are waiting get no row.

    If `ledger` holds only the finished lines of a job, `unfinished` gives that job's progress and number of lines.
    """
    text_store.complete()
    size = reports.lines_with_a_result(ledger) if totals.waiting else totals.total
    writer = parts.Writer(ledger, folder, text_store, links, size)
    if live_writer:
        writer.take_over(live_writer)
    with replacing(folder.results, folder.scratch) as results:
        lines = reports.rows_between(ledger, 1, reports.last_place(ledger))
        while batch := list(itertools.islice(lines, parts.ROWS)):
            details = writer.write(len(writer.parts) + 1, batch, has_ended=not unfinished)
            records = (detail.record() if detail.kept else detail.row for detail in details)
            results.write(msgspec.json.Encoder().encode_lines(records))
            after_each_part()
    pages = option_sets.remembered_options(ledger).convert.pages or "all"
    job_state, total = unfinished or (FinalState(totals, pages, texts_cut_short(ledger, pages)), totals.total)
    overview.write(writer, total, job_state, notice)
    files.remove_all_but(folder, writer.file_names())
    writer.remember(unless=bool(totals.waiting))  # a sample's parts are cut at other places than its job's will be
    # Signed links expire, so a summary that has any is rewritten each time.
    ledger.job.summary_stamp = "signed" if links.expiry else _stamp(folder)


def is_current(ledger: Ledger, folder: JobFolder) -> bool:
    """Returns whether the summary's files are the final ones for the ledger as it stands."""
    return ledger.job.summary_stamp == _stamp(folder)


def _stamp(folder: JobFolder) -> str:
    with contextlib.suppress(FileNotFoundError):
        sizes = [path.stat().st_size for path in (folder.summary, folder.results, *files.beside(folder))]
        return f"{folder.summary.name} by {pdffleet.__version__}: {len(sizes)} files, {sum(sizes)} bytes"
    return "missing"
