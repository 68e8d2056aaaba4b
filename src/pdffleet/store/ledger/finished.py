"""The lines whose results will not change any more in this run."""

from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.reports import ROW_COLUMNS


class FinishedLines:
    """Gives each line once, with the columns of `reports.lines`. It remembers one bit for a line."""

    def __init__(self) -> None:
        self.count = 0
        self._given = bytearray()

    def so_far(self, ledger: Ledger, tasks: Collection[int] | None) -> Iterator[Any]:
        """Of these tasks, or of all. A failure that may get a last look is left for later."""
        settled = "NOT (todo | again) & operation"
        if tasks is None:
            return self._new(ledger, settled, "true")
        among = "lines.task IN (SELECT value FROM json_each(?))"
        return self._new(ledger, settled, among, msgspec.json.encode(list(tasks)).decode())

    def the_rest(self, ledger: Ledger) -> Iterator[Any]:
        """Once the run is over."""
        return self._new(ledger, "true", "true")

    def _new(self, ledger: Ledger, settled: str, among: str, *values: str) -> Iterator[Any]:
        ledger.database.create_function("was_given", 1, self._was_given)
        query = f"""
            SELECT lines.rowid, {ROW_COLUMNS} FROM lines LEFT JOIN results USING (task, operation)
            LEFT JOIN tasks ON id = lines.task LEFT JOIN versions ON versions.task = lines.task AND number = version
            WHERE {among} AND NOT was_given(lines.rowid) AND (problem IS NOT NULL OR NOT stale AND {settled})
            ORDER BY lines.rowid"""
        for place, *columns in ledger.database.execute(query, values):
            byte, bit = divmod(place, 8)
            self._given += bytes(max(0, byte + 1 - len(self._given)))
            self._given[byte] |= 1 << bit
            self.count += 1
            yield columns

    def _was_given(self, place: int) -> bool:
        byte, bit = divmod(place, 8)
        return byte < len(self._given) and bool(self._given[byte] >> bit & 1)
