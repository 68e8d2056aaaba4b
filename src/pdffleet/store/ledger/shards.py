"""The job's tar shards, on this disk or uploaded."""

from typing import NamedTuple

import msgspec

from pdffleet.store.ledger.database import Database


class Shard(NamedTuple):
    name: str
    size: int  # of the members that have been recorded
    is_closed: bool
    store: str | None  # where it has yet to be uploaded


class Shards:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._execute = database.execute

    def all(self) -> list[Shard]:
        return list(map(Shard._make, self._execute("SELECT name, size, is_closed, store FROM shards")))

    def open(self, tag: str, store: str | None) -> str:
        """Adds a shard, and returns its name. No number is used twice."""
        with self._database.transaction():
            number = self._execute("INSERT INTO shards (store) VALUES (?)", (store,)).lastrowid
            name = f"shards/{number:06}-{tag}.tar"
            self._execute("UPDATE shards SET name = ? WHERE id = ?", (name, number))
        return name

    def note_size(self, name: str, size: int) -> None:
        self._execute("UPDATE shards SET size = ? WHERE name = ?", (size, name))

    def close(self, name: str) -> None:
        self._execute("UPDATE shards SET is_closed = true WHERE name = ?", (name,))

    def forget(self, name: str) -> None:
        self._execute("DELETE FROM shards WHERE name = ?", (name,))

    def uploaded(self, name: str, address: str) -> None:
        """Points the shard's results at its S3 address."""
        old, new = (msgspec.json.encode(f"{each}#").decode()[:-1] for each in (name, address))
        shard = self._database.value("SELECT id FROM shards WHERE name = ?", name)
        with self._database.transaction():
            self._execute("UPDATE results SET outputs = replace(outputs, ?, ?) WHERE shard = ?", (old, new, shard))
            self._execute("UPDATE shards SET name = ?, store = NULL WHERE id = ?", (address, shard))
            self._execute("UPDATE job SET summary_stamp = NULL")
