"""Writes the summary's rows in parts, one part at a time.

A part is a page to read without JavaScript, and three data files for the first page's script: `kinds`, which is small
and serves the filters, `words`, which serves the search, and `rows`, which are displayed. An open page may load these
files from different runs, so no file refers to a position in another.
"""

import re
import time
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec
from msgspec import Struct

import pdffleet
from pdffleet.reports import rows
from pdffleet.reports.summary import counts, entries, files, lines, render, words
from pdffleet.reports.summary.links import Links
from pdffleet.reports.summary.markup import NOTHING, fill, joined
from pdffleet.reports.summary.texts.text_store import TextStore
from pdffleet.store import option_sets
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger

ROWS = 5000
_ID_COLUMN = re.compile(r"(?i:(^|[^a-z])(id|identifier))$|[a-z]I[Dd]$")
_UP = "../../"  # from a part's page to the summary's folder
_UNFINISHED = """\
<p class="notice"><strong>This job was unfinished at {}.</strong> These are the lines that were done by then.</p>
"""


class Part(Struct, array_like=True):
    number: int
    last_place: int
    first_line: int
    last_line: int
    counts: counts.Counts
    fingerprint: str | None  # of its lines in the ledger
    version: int  # goes into its files' addresses, so that a browser does not show an older copy
    file_names: list[str]
    label_column: int  # the index of the --keep column that labels its contact sheet tiles

    @property
    def page(self) -> str:
        return _page_name(self.number)


class Written(NamedTuple):
    """A part that this process has written, and what its files depend on."""

    part: Part
    listed_hash: int


class Writer:
    def __init__(self, ledger: Ledger, folder: JobFolder, text_store: TextStore, links: Links, size: int) -> None:
        self.folder = folder
        self.text_store = text_store
        self.links = links
        self.kept_names = rows.kept_names(ledger)
        self.image_page = str(option_sets.remembered_options(ledger).convert.page_ranges("ToImage")[0][0])
        self.count = -(-size // ROWS)  # of parts; `size` is the final number of rows
        self.parts: dict[int, Part] = {}
        self.only_part = b""  # its rows as HTML, where the first page has room for all the rows
        self.written: dict[int, Written] = {}
        self._ledger = ledger
        self._has_put_renderers = False

    def write(self, number: int, listed: Sequence[Any], has_ended: bool) -> list[rows.DetailedRow]:
        """Writes one part and returns its rows. `listed` comes from `reports.rows_between`."""
        details = list(rows.detailed_rows([line[3:] for line in listed], self._ledger, self.folder))
        listed_hash = hash(tuple(listed))
        written = self.written.pop(number, None)  # so that it is forgotten if its files are left half renewed
        html = self._rows_as_written(written) if written and written.listed_hash == listed_hash else b""
        if not (written and html):
            part, html = self._write_data(number, listed, details)
            written = Written(part, listed_hash)
        self._write_page(written.part, html, has_ended)
        self.parts[number], self.written[number] = written.part, written
        return details

    def take_over(self, earlier: "Writer") -> None:
        """Reuses the parts that the live summary wrote, unless they have signed links, which are signed afresh."""
        if self.count > 1 and earlier.count > 1 and not earlier.links.expiry:
            self.written = earlier.written

    def file_names(self) -> set[str]:
        return {
            "state.js",
            *self.text_store.file_names(),
            *(name for part in self.parts.values() for name in part.file_names),
        }

    def remember(self, unless: bool = False) -> None:
        """Saves the parts' metadata, so that a later run can show them at once, unless their links can expire."""
        is_of_use = self.count > 1 and not self.links.expiry and not unless
        note = self._heading() + msgspec.json.encode(self.parts).decode() if is_of_use else None
        self._ledger.job.summary_parts = note

    def recall(self) -> None:
        note = self._ledger.job.summary_parts or ""
        if note.startswith(self._heading()):
            parts = msgspec.json.decode(note.removeprefix(self._heading()), type=dict[int, Part])
            present = {path.name for path in files.beside(self.folder)}
            self.parts = {number: part for number, part in parts.items() if present.issuperset(part.file_names)}

    def _heading(self) -> str:
        """Returns the prefix of the saved metadata. Parts are unusable under another name or by another version."""
        return f"{self.folder.summary.name} by {pdffleet.__version__}\n"

    def _rows_as_written(self, written: Written) -> bytes:
        """Returns the rows' HTML from the part's page, or b"" if it has no page of its own or a file is missing."""
        if self.count > 1 and all((self.folder.pages / name).exists() for name in written.part.file_names):
            return lines.found_in((self.folder.pages / written.part.page).read_bytes())
        return b""

    def _write_data(self, number: int, listed: Sequence[Any], details: list[rows.DetailedRow]) -> tuple[Part, bytes]:
        """Returns the part with the HTML of its rows."""
        shown = list(entries.of(listed, details, self.folder, self.links))
        kinds = _kinds(shown, [line[1] for line in listed])
        data = {
            f"kinds-{number:04}.js": kinds,
            f"words-{number:04}.js": kinds | words.of(shown),
            f"rows-{number:04}.js": shown,
        }
        for name, value in data.items():
            files.put_data(self.folder, name, value)
        fingerprint = reports.fingerprint(self._ledger, shown[0].place, shown[-1].place)
        pages = [] if self.count == 1 else [_page_name(number)]
        part = Part(
            number, shown[-1].place, shown[0].line, shown[-1].line, counts.of(details), fingerprint,
            time.time_ns() // 1_000_000, [*data, *self._renderers_for(shown), *pages],
            _label_column(self.kept_names, shown),
        )  # fmt: skip
        return part, lines.rows_of(shown, self.kept_names, render.advice_for(self.folder), _UP if pages else "")

    def _renderers_for(self, shown: list[entries.Entry]) -> list[str]:
        """Writes the viewer's libraries if these rows need them, and returns the names of the files."""
        if not any(entry.operation in ("ToMarkdown", "ToChunks", "ToJSON") for entry in shown):
            return []
        if not self._has_put_renderers:
            files.put_renderers(self.folder)
            self._has_put_renderers = True
        return [files.RENDERERS]

    def _write_page(self, part: Part, html: bytes, has_ended: bool) -> None:
        if self.count == 1:
            self.only_part = html
            return
        neighbours = {"Previous": part.number - 1, "Next": part.number + 1} if has_ended else {}
        steps = [
            fill('<a href="{}">{}</a>\n', _page_name(number), label)
            for label, number in neighbours.items()
            if 1 <= number <= self.count
        ]
        head = fill("<title>{}: page {} · pdffleet</title>\n", self.folder.summary.stem, part.number)
        body = fill(
            render.template("page.html"),
            name=self.folder.summary.stem,
            first_line=part.first_line,
            last_line=part.last_line,
            overview=_UP + quote(self.folder.summary.name),
            steps=joined(steps),
            number=part.number,
            count=self.count,
            failed=part.counts.failed,
            notice=NOTHING if has_ended else fill(_UNFINISHED, render.now()),
            lines=lines.EMPTY_LIST,
            footer=render.footer(self.folder, self.links, _UP, has_ended),
        )
        files.put(self.folder, part.page, lines.put_into(render.page(self.links, head, body), html))


def _page_name(number: int) -> str:
    return f"page-{number:04}.html"


def _label_column(names: list[str], shown: list[entries.Entry]) -> int:
    """Returns the index of the kept column named like an ID, or else of the first with mostly distinct values."""
    values = [len(set(column)) for column in zip(*(entry.kept for entry in shown), strict=True)]
    telling = [index for index, count in enumerate(values) if 2 * count > max(values)]
    ids = [
        index for index, name in enumerate(names) if _ID_COLUMN.search(name) and values[index] >= min(2, max(values))
    ]
    return (ids or telling or [0])[0]


def _kinds(shown: list[entries.Entry], hosts: list[str]) -> dict[str, object]:
    """Returns the data for the filters. Rows share a kind if every filter treats them alike."""
    kinds: dict[tuple[object, ...], int] = {}
    indexes = [
        kinds.setdefault((entry.operation, entry.cause, host, entry.properties, *entry.warnings), len(kinds))
        for entry, host in zip(shown, hosts, strict=True)
    ]
    return {"kinds": list(kinds), "places": [entry.place for entry in shown], "indexes": indexes}
