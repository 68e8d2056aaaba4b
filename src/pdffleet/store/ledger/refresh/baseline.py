"""A snapshot of the lines at the end of the last refresh, against which the next refresh reports changes."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from pdffleet.model.formats import CHUNKS, Operation
from pdffleet.model.outcome import decode_outputs
from pdffleet.store.ledger.backlog import operations_in
from pdffleet.store.ledger.database import Database
from pdffleet.store.ledger.schema import LINES_AND_OUTCOMES

_LINES_AND_RESULTS = (
    f"{LINES_AND_OUTCOMES} LEFT JOIN results ON results.id = outcomes.result AND outcomes.error IS NULL"
)
_SAME_LINE = "reported.source = lines.source AND reported.url = lines.url"
_IDS_BEFORE = f"(SELECT chunk_ids FROM reported WHERE {_SAME_LINE} AND reported.operation = {CHUNKS.bit})"
_IDS_NOW = f"max(iif(lines.operation = {CHUNKS.bit}, results.chunk_ids, NULL))"


class Chunks(NamedTuple):
    """A line's chunk IDs before and after a refresh, and the file that now holds the chunks."""

    before: list[str]
    now: list[str]
    file: str | None


class Change(NamedTuple):
    line: int
    url: str
    change: str
    error: str | None = None
    message: str | None = None
    chunks: Chunks | None = None  # of a line that has or had ToChunks


class Remade(NamedTuple):
    """A result of a source whose bytes have changed."""

    operation: Operation
    is_as_before: bool
    warnings: list[str]
    page_count: int


class Baseline:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._execute = database.execute

    def take(self) -> None:
        with self._database.transaction():
            self._execute("DELETE FROM reported")
            self._execute(f"""INSERT OR IGNORE INTO reported
                SELECT lines.source, url, lines.operation, line, results.id, chunk_ids FROM {_LINES_AND_RESULTS}
                WHERE lines.source IS NOT NULL""")
            self._execute("UPDATE job SET has_baseline = true")

    def remade(self) -> Iterator[tuple[int, list[Remade]]]:
        """Yields each changed source that was converted anew, with its results."""
        rows = self._execute(f"""
            SELECT lines.source, lines.operation, results.outputs, results.warnings, results.page_count, (
                SELECT outputs FROM reported JOIN results AS old ON old.id = reported.result
                WHERE {_SAME_LINE} AND reported.operation = lines.operation
                AND old.document != results.document AND old.page_count = results.page_count)
            FROM {_LINES_AND_RESULTS}
            WHERE lines.source IN (SELECT source FROM changes WHERE change = 'changed' AND error IS NULL)
            ORDER BY lines.source""")
        for source, results in itertools.groupby(rows, lambda row: row[0]):
            yield source, [_remade(*row[1:]) for row in results]

    def note_other_chunks(self) -> None:
        """Marks an unchanged source as new or changed if its chunks differ, for example because the options do."""
        self._execute(f"""
            UPDATE changes SET change = iif(others.before IS NULL, 'new', 'changed') FROM (
                SELECT lines.source, {_IDS_BEFORE} AS before FROM {_LINES_AND_RESULTS}
                GROUP BY lines.source, url HAVING before IS NOT {_IDS_NOW}) AS others
            WHERE changes.source = others.source AND change = 'unchanged'""")

    def changes(self) -> Iterator[Change]:
        """Yields the lines that have left the list, and then all others but the unchanged, in input order."""
        left = self._execute(f"""
            SELECT min(line), url, max(operation = {CHUNKS.bit}), max(chunk_ids) FROM reported
            WHERE NOT EXISTS (SELECT 1 FROM lines WHERE {_SAME_LINE}) GROUP BY source, url ORDER BY 1""")
        for line, url, had_chunks, ids in left:
            yield Change(line, url, "removed", chunks=_chunks(ids, None, None) if had_chunks else None)
        listed = self._execute(f"""
            SELECT line, url, change, changes.error, changes.message, {_IDS_BEFORE},
                max(lines.operation = {CHUNKS.bit}), {_IDS_NOW}, max(iif(lines.operation = {CHUNKS.bit}, outputs, NULL))
            FROM {_LINES_AND_RESULTS} JOIN changes ON changes.source = lines.source
            WHERE change != 'unchanged' GROUP BY line, lines.source ORDER BY min(lines.rowid)""")
        for line, url, change, error, message, before, has_chunks, now, outputs in listed:
            chunks = _chunks(before, now, outputs) if has_chunks or before else None
            yield Change(line, url, change, error, message, chunks)


def _remade(bit: int, outputs: str | None, warnings: str | None, page_count: int | None, before: str | None) -> Remade:
    old, new = ([(file.size, file.checksum) for file in decode_outputs(each or "[]")] for each in (before, outputs))
    return Remade(operations_in(bit)[0], before is not None and old == new, (warnings or "").split(), page_count or 0)


def _chunks(before: str | None, now: str | None, outputs: str | None) -> Chunks:
    return Chunks((before or "").split(), (now or "").split(), decode_outputs(outputs)[0].name if outputs else None)
