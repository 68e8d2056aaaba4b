"""The lines as the summary lists them: those that have a result, even one that stands only until it is redone."""

from collections.abc import Iterator
from typing import Any

from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.reports import ROW_COLUMNS

_LINES_AND_RESULTS = "lines LEFT JOIN results USING (task, operation)"
_IS_LISTED = "(finished OR lines.task IS NULL)"
_OTHER_OUTPUTS = """(
    SELECT nullif(json_group_object(CAST(other.operation AS TEXT), json(other.outputs)), '{}') FROM results AS other
    WHERE other.task = lines.task AND other.operation != lines.operation AND other.outputs IS NOT NULL
    AND EXISTS (SELECT 1 FROM lines AS asker WHERE asker.task = other.task AND asker.operation = other.operation))"""


def last_place(ledger: Ledger) -> int:
    """A row's place is its rank in the list, from 1. Rows may share a line's number, but not a place."""
    return int(ledger.database.execute("SELECT coalesce(max(rowid), 0) FROM lines").fetchone()[0])


def between(ledger: Ledger, first: int, last: int) -> Iterator[Any]:
    """The place, the host, what other lines made of the same source, and then the columns of `reports.lines`."""
    query = f"""
        SELECT lines.rowid, coalesce(iif(error IS NULL, NULL, asked), host, ''), {_OTHER_OUTPUTS}, {ROW_COLUMNS}
        FROM {_LINES_AND_RESULTS} LEFT JOIN tasks ON id = lines.task
        LEFT JOIN versions ON versions.task = lines.task AND number = version
        WHERE lines.rowid BETWEEN ? AND ? AND {_IS_LISTED} ORDER BY lines.rowid"""
    return ledger.database.execute(query, (first, last))


def fingerprint(ledger: Ledger, first: int, last: int) -> str | None:
    """It changes when one of these lines gets a result, or its outputs move. None where none has a result."""
    query = f"""SELECT count(*), total(finished), total(length(outputs)) FROM {_LINES_AND_RESULTS}
        WHERE lines.rowid BETWEEN ? AND ? AND {_IS_LISTED}"""
    count, times, lengths = ledger.database.execute(query, (first, last)).fetchone()
    return f"{count}-{times}-{lengths:.0f}" if count else None
