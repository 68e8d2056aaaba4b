"""Finds the lines whose rows are final for this run."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.reports import ROW_COLUMNS, ROW_TABLES


class FinishedLines:
    """Yields each finished line once, with the columns of `reports.lines`. It uses one bit of memory per line."""

    def __init__(self) -> None:
        self.count = 0
        self._given = bytearray()
        self._awaiting_upload: defaultdict[int, set[int]] = defaultdict(set)  # sources, by shard

    def so_far(self, ledger: Ledger, sources: Collection[int] | None) -> Iterator[Any]:
        """Yields the finished lines of these sources, or of all, except those awaiting a final retry or an upload."""
        is_final = "NOT EXISTS (SELECT 1 FROM queue WHERE source = lines.source AND (todo | again) & lines.operation)"
        if sources is None:
            return self._new(ledger, is_final, "true")
        wanted = list(sources)
        for shard in list(self._awaiting_upload):
            if not ledger.database.value("SELECT store FROM shards WHERE id = ?", shard):
                wanted += self._awaiting_upload.pop(shard)
        among = "lines.source IN (SELECT value FROM json_each(?))"
        return self._new(ledger, is_final, among, msgspec.json.encode(wanted).decode())

    def the_rest(self, ledger: Ledger) -> Iterator[Any]:
        """Yields the remaining lines, once the run is over."""
        return self._new(ledger, "true", "true")

    def _new(self, ledger: Ledger, is_final: str, among: str, *values: str) -> Iterator[Any]:
        ledger.database.create_function("was_given", 1, self._was_given)
        query = f"""
            SELECT lines.rowid, lines.source, (SELECT id FROM shards WHERE id = shard AND store IS NOT NULL),
                   {ROW_COLUMNS} FROM {ROW_TABLES}
            WHERE {among} AND NOT was_given(lines.rowid) AND (problem IS NOT NULL OR redo = 0 AND {is_final})
            ORDER BY lines.rowid"""
        for place, source, shard_to_upload, *columns in ledger.database.execute(query, values):
            if shard_to_upload:
                self._awaiting_upload[shard_to_upload].add(source)
                continue
            byte, bit = divmod(place, 8)
            self._given += bytes(max(0, byte + 1 - len(self._given)))
            self._given[byte] |= 1 << bit
            self.count += 1
            yield columns

    def _was_given(self, place: int) -> bool:
        byte, bit = divmod(place, 8)
        return byte < len(self._given) and bool(self._given[byte] >> bit & 1)
