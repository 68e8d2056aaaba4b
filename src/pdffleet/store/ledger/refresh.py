"""A refresh: every source is asked for again, and gets a verdict. It stays open, over any kill, until all have one."""

import sqlite3
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from pdffleet.model.formats import ORIGINAL, Operation
from pdffleet.model.outcome import Outcome, StoredFile
from pdffleet.model.task import Recheck
from pdffleet.store.ledger.backlog import bits_of, operations_in
from pdffleet.store.ledger.shelf import Stale, decode_outputs
from pdffleet.store.ledger.versions import Versions

# "unchecked" keeps its outputs, like "gone", but may well be there. "failed" has never had any.
Verdict = Literal["new", "changed", "unchanged", "gone", "unchecked", "failed"]

ChecksumOf = Callable[[StoredFile], int | None]  # for the first release's outputs, of which none was noted

_SIGNS_OF_A_DEAD_LINK = ("not_found", "http_error", "not_pdf", "too_many_redirects")
_INCONCLUSIVE = "verdict IN ('unchecked', 'failed')"
_LISTED = "EXISTS (SELECT 1 FROM lines WHERE lines.task = verdicts.task)"


class Change(NamedTuple):
    line: int
    url: str
    change: Verdict
    error: str | None
    message: str | None


class _Earlier(NamedTuple):
    """A result that succeeded."""

    version: int | None
    outputs: str
    finished: float


class Refresh:
    """Changes join the caller's transaction."""

    def __init__(self, database: sqlite3.Connection, versions: Versions) -> None:
        self._execute = database.execute
        self._versions = versions

    def mark(self) -> None:
        """The results of each source that has no verdict yet. An original is kept fresh even if no line asks for it."""
        self._execute(f"DELETE FROM verdicts WHERE {_INCONCLUSIVE}")
        self._execute(f"""
            UPDATE results SET stale = iif(error IS NULL AND version = (
                SELECT max(version) FROM results AS other
                WHERE other.task = results.task AND other.error IS NULL AND other.stale IN (0, {Stale.UNCHECKED})
            ), {Stale.UNCHECKED}, {Stale.ASKED})
            WHERE NOT stale AND task NOT IN (SELECT task FROM verdicts) AND EXISTS (
                SELECT 1 FROM lines WHERE lines.task = results.task
                AND results.operation IN (lines.operation, {ORIGINAL.bit}))""")

    def put_off_what_an_original_can_serve(self) -> None:
        """Until it is checked. So the request stays conditional, and the work is done even if the link is dead."""
        unchecked = f"FROM results WHERE stale = {Stale.UNCHECKED}"
        self._execute(f"""
            UPDATE tasks SET todo = (SELECT sum(operation) {unchecked} AND task = tasks.id)
            WHERE todo > 0 AND id IN (SELECT task {unchecked} AND operation = {ORIGINAL.bit})""")

    def rechecks(self) -> Iterator[tuple[int, Recheck]]:
        rows = self._execute(f"""
            SELECT task, version, sum(operation) FROM results WHERE stale = {Stale.UNCHECKED} GROUP BY task, version""")
        for task, number, bits in rows:
            yield task, Recheck(self._versions.get(task, number).without_metadata(), operations_in(bits))

    def judge(self, outcome: Outcome, version: int | None, checksum_of: ChecksumOf) -> dict[Operation, float]:
        """Before the outcome is recorded. Returns when each result that has only come out the same was first made."""
        operations = [*outcome.unchanged, *(result.operation for result in outcome.results)]
        if not operations:
            return {}
        earlier = self._earlier(outcome.task, operations)
        if self._execute("SELECT held FROM tasks WHERE id = ?", (outcome.task,)).fetchone()[0]:
            for each in outcome.results:  # the original has had its verdict, but it may be newer than these outputs
                if each.error and each.operation in earlier and earlier[each.operation].version != version:
                    verdict_row = (outcome.task, "changed", each.error, each.message)
                    self._execute("REPLACE INTO verdicts VALUES (?, ?, ?, ?)", verdict_row)
            return {}
        outputs = {result.operation: result.outputs for result in outcome.results}
        alike = {name for name, each in earlier.items() if _are_same(each.outputs, outputs.get(name, []), checksum_of)}
        error, message = next(((each.error, each.message) for each in outcome.results if each.error), (None, None))
        verdict: Verdict
        if not earlier:
            verdict = "new" if any(outputs.values()) else "failed"
        elif not version:
            verdict = "gone" if error in _SIGNS_OF_A_DEAD_LINK and not outcome.retryable else "unchecked"
        elif all(self._is_same(each, outcome, version, name in alike) for name, each in earlier.items()):
            verdict, error, message = "unchanged", None, None
        else:
            verdict = "changed"
        self._execute(f"DELETE FROM verdicts WHERE task = ? AND {_INCONCLUSIVE}", (outcome.task,))
        self._execute("INSERT OR IGNORE INTO verdicts VALUES (?, ?, ?, ?)", (outcome.task, verdict, error, message))
        return {
            name: each.finished for name, each in earlier.items() if name and verdict == "unchanged" and name in alike
        }

    def outdate_other_versions(self, outcome: Outcome, version: int) -> None:
        """After the outcome is recorded. What no line asks for just now is redone when one does."""
        tried = bits_of(result.operation for result in outcome.results)
        outdate = f"SET stale = {Stale.ASKED} WHERE task = ? AND version IS NOT ?"
        asked = "EXISTS (SELECT 1 FROM lines WHERE lines.task = results.task AND lines.operation = results.operation)"
        self._execute(f"UPDATE shelf {outdate}", (outcome.task, version))
        self._execute(f"UPDATE results {outdate} AND NOT (operation & ? OR {asked})", (outcome.task, version, tried))

    def counts(self) -> dict[Verdict, int]:
        """Of sources."""
        return dict(self._execute(f"SELECT verdict, count(*) FROM verdicts WHERE {_LISTED} GROUP BY verdict"))

    def changes(self) -> Iterator[Change]:
        """In input order, with a line once for each of its sources."""
        query = """SELECT line, url, verdict, error, message FROM lines JOIN verdicts USING (task)
            WHERE verdict != 'unchanged' GROUP BY line, task ORDER BY min(lines.rowid)"""
        return map(Change._make, self._execute(query))

    def clear(self) -> None:
        self._execute("DELETE FROM verdicts")
        for table in ("results", "shelf"):  # the list or the options changed while it was open
            self._execute(f"UPDATE {table} SET stale = 0 WHERE stale = {Stale.UNCHECKED}")

    def _earlier(self, task: int, operations: list[Operation]) -> dict[Operation, _Earlier]:
        """Failing any of these operations, the source's latest result of any kind, under an empty name."""
        columns, succeeded = "version, outputs, finished", "task = ? AND error IS NULL"
        rows = self._execute(f"SELECT operation, {columns} FROM results WHERE {succeeded}", (task,))
        current = {name: _Earlier(*row) for bit, *row in rows for name in operations_in(bit) if name in operations}
        if current:
            return current
        query = f"""SELECT {columns} FROM results WHERE {succeeded}
            UNION ALL SELECT {columns} FROM shelf WHERE {succeeded} ORDER BY finished DESC LIMIT 1"""
        latest = self._execute(query, (task, task)).fetchone()
        return {"": _Earlier(*latest)} if latest else {}

    def _is_same(self, earlier: _Earlier, outcome: Outcome, version: int, has_the_same_outputs: bool) -> bool:
        """Where the versions cannot tell, as in a job of the first release, the outputs do."""
        if earlier.version == version:
            return True
        assert outcome.version
        if earlier.version and self._versions.get(outcome.task, earlier.version).is_same(outcome.version) is False:
            return False
        return has_the_same_outputs


def _are_same(stored: str, outputs: list[StoredFile], checksum_of: ChecksumOf) -> bool:
    earlier = decode_outputs(stored)
    return len(earlier) == len(outputs) and all(
        old.size == new.size and new.checksum == (checksum_of(old) if old.checksum is None else old.checksum)
        for old, new in zip(earlier, outputs, strict=True)
    )
