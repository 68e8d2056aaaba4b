"""The state of a refresh, which rechecks every source and gives it a verdict. It resumes after a kill.

A source with no hash, such as a large PDF that was read by range, is converted again and counts as changed if its
outputs differ.
"""

from collections.abc import Iterator
from typing import Literal

from pdffleet.model.formats import ORIGINAL
from pdffleet.model.outcome import Outcome, Result
from pdffleet.model.task import Recheck
from pdffleet.model.version import Version
from pdffleet.store.ledger.backlog import operations_in
from pdffleet.store.ledger.database import Database
from pdffleet.store.ledger.refresh.baseline import Baseline
from pdffleet.store.ledger.schema import Redo

# "unchecked" and "gone" both keep their outputs, but an unchecked source may still exist. "failed" never had any.
Verdict = Literal["new", "changed", "unchanged", "gone", "unchecked", "failed"]

_DEAD_LINK_ERRORS = ("not_found", "http_error", "not_pdf", "too_many_redirects")
_INCONCLUSIVE = "change IN ('unchecked', 'failed')"
_UNCHECKED = f"outcomes JOIN recipes ON recipes.id = recipe AND is_current AND redo = {Redo.UNCHECKED}"


def _is_asked_for(also: int = 0) -> str:
    """Returns SQL for whether a line asks for an outcome. Every line counts as asking for the operation `also`."""
    return f"""EXISTS (SELECT 1 FROM recipes CROSS JOIN lines WHERE recipes.id = outcomes.recipe AND is_current
        AND lines.source = outcomes.source AND recipes.operation IN (lines.operation, {also}))"""


class Refresh:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._execute = database.execute
        self.baseline = Baseline(database)

    def mark(self) -> None:
        """Marks each source without a verdict for checking, and its stored original even if no line asks for that."""
        self._execute(f"DELETE FROM changes WHERE {_INCONCLUSIVE}")
        self._execute(f"""
            UPDATE outcomes SET redo = iif(
                error IS NULL AND document = (
                    SELECT document FROM sources JOIN documents ON documents.id = document
                    WHERE sources.id = source AND size IS NOT NULL),
                {Redo.UNCHECKED}, {Redo.ASKED})
            WHERE redo = 0 AND source NOT IN (SELECT source FROM changes) AND {_is_asked_for(also=ORIGINAL.bit)}""")

    def check_originals_first(self) -> None:
        """Delays work that a stored original could serve, until that original has been revalidated.

        This keeps the request conditional, and gets the work done even if the link is dead.
        """
        self._execute(f"""
            UPDATE queue SET todo = (SELECT sum(operation) FROM {_UNCHECKED} WHERE source = queue.source)
            WHERE todo > 0 AND source IN (SELECT source FROM {_UNCHECKED} WHERE operation = {ORIGINAL.bit})""")

    def rechecks(self) -> Iterator[tuple[int, Recheck]]:
        """Yields each source whose results stay valid if it still holds the same document."""
        rows = self._execute(f"""
            SELECT source, size, sha256, validator, sum(operation) FROM {_UNCHECKED}
            JOIN sources ON sources.id = source AND sources.document = outcomes.document
            JOIN documents ON documents.id = sources.document GROUP BY source""")
        for source, size, sha256, validator, bits in rows:
            yield source, Recheck(Version(size, sha256 and sha256.hex(), validator), operations_in(bits))

    def judge(self, outcome: Outcome, document: int | None, is_same: bool) -> None:
        """Gives a source its verdict, unless it has a conclusive one. Call it before the outcome is recorded."""
        failure = next((result for result in outcome.results if result.error), None)
        had_outputs = self._database.value("SELECT 1 FROM outcomes WHERE source = ? AND result", outcome.task)
        verdict: Verdict
        if not had_outputs:
            verdict = "failed" if all(result.error for result in outcome.results) else "new"
        elif not document:
            is_dead = failure and failure.error in _DEAD_LINK_ERRORS and not outcome.retryable
            verdict = "gone" if is_dead else "unchecked"
        else:
            verdict, failure = ("unchanged", None) if is_same else ("changed", failure)
        if not self._database.value(f"SELECT 1 FROM changes WHERE source = ? AND NOT {_INCONCLUSIVE}", outcome.task):
            self.note(outcome.task, verdict, failure)
        if document:
            self.outdate(outcome.task, document)

    def outdate(self, source: int, document: int | None) -> None:
        """Marks the source's outcomes for any other document, to be redone when a line next asks for them."""
        outdate = f"UPDATE outcomes SET redo = redo | {Redo.ASKED} WHERE source = ? AND document IS NOT ?"
        self._execute(f"{outdate} AND NOT {_is_asked_for()}", (source, document))

    def note(self, source: int, verdict: Verdict, failure: Result | None) -> None:
        cause = (failure.error, failure.message) if failure else (None, None)
        self._execute("REPLACE INTO changes VALUES (?, ?, ?, ?)", (source, verdict, *cause))

    def counts(self) -> dict[Verdict, int]:
        """Counts the listed sources by verdict."""
        is_listed = "EXISTS (SELECT 1 FROM lines WHERE lines.source = changes.source)"
        return dict(self._execute(f"SELECT change, count(*) FROM changes WHERE {is_listed} GROUP BY change"))

    def close(self) -> None:
        with self._database.transaction():
            self._execute("DELETE FROM changes")
            # Unchecked outcomes remain if the list or the options changed during the refresh.
            self._execute(f"UPDATE outcomes SET redo = redo & ~{Redo.UNCHECKED} WHERE redo & {Redo.UNCHECKED}")
            self._execute("UPDATE job SET is_refreshing = false")
            self.baseline.take()
