"""Writes results.jsonl and the HTML summary, in one pass over the rows."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pdffleet.errors import RunError
from pdffleet.job import rows
from pdffleet.job.folder import JobFolder, replacing
from pdffleet.job.ledger import Ledger
from pdffleet.job.summary.links import Links
from pdffleet.job.summary.render import GENERATOR, PageInfo, render
from pdffleet.job.tally import Tally
from pdffleet.settings import Settings

ROWS_A_PAGE = 5000


def page_files(folder: JobFolder, total: int) -> list[Path]:
    """Empty where the rows fit on the summary itself."""
    count = -(-total // ROWS_A_PAGE) if total > ROWS_A_PAGE else 0
    return [folder.pages / f"page-{number:04}.html" for number in range(1, count + 1)]


def write(ledger: Ledger, folder: JobFolder, totals: Tally, settings: Settings) -> None:
    paths = page_files(folder, totals.total)
    if ledger.recall("summarised") == _stamp(folder, paths):
        return
    links = Links(settings)
    with replacing(folder.results, folder.scratch) as results:
        pages = []
        readings: list[rows.Reading] = []
        for number, readings in enumerate(_batches(rows.read(ledger, folder)), 1):
            records = [reading.record() if reading.kept else reading.row for reading in readings]
            results.write(msgspec.json.Encoder().encode_lines(records))
            if paths:
                failed = sum(bool(reading.row.error) for reading in readings)
                page = PageInfo(number, paths[number - 1].name, readings[0].row.line, readings[-1].row.line, failed)
                pages.append(page)
                html = render("page.html", folder, links, readings=readings, page=page, paths=paths, up="../../")
                _write_page(paths[number - 1], html, folder)
    html = render("overview.html", folder, links, readings=[] if paths else readings, totals=totals, pages=pages, up="")
    with replacing(folder.summary, folder.scratch) as file:
        file.write(html)
    for path in set(folder.pages.glob("page-*.html")) - set(paths):
        if _is_ours(path):
            path.unlink()
    # Signed links run out, so a summary that has some is written anew each time.
    ledger.remember("summarised", "signed" if links.expiry else _stamp(folder, paths))


def _stamp(folder: JobFolder, pages: list[Path]) -> str:
    with contextlib.suppress(FileNotFoundError):
        return f"{folder.summary.name} {[path.stat().st_size for path in (folder.summary, folder.results, *pages)]}"
    return "missing"


def _batches(readings: Iterator[rows.Reading]) -> Iterator[list[rows.Reading]]:
    while batch := list(itertools.islice(readings, ROWS_A_PAGE)):
        yield batch


def _write_page(path: Path, html: bytes, folder: JobFolder) -> None:
    if path.exists() and not _is_ours(path):
        raise RunError(f"{path} is not pdffleet's, and is in the summary's way. Move it, and run the command again.")
    path.parent.mkdir(exist_ok=True)
    with replacing(path, folder.scratch) as file:
        file.write(html)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(1000)
