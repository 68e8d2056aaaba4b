"""The tar shards on this disk. One that has been uploaded is known only by its members' addresses."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

import msgspec


class Shard(NamedTuple):
    name: str
    size: int  # of the members that results point at
    is_closed: bool
    store: str | None  # where it is to go


class Shards:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def all(self) -> list[Shard]:
        return list(map(Shard._make, self._database.execute("SELECT name, size, closed, store FROM shards")))

    def open(self, tag: str, store: str | None) -> str:
        """Returns its name. No number is used twice."""
        with self._database:
            number = self._database.execute("INSERT INTO shards (store) VALUES (?)", (store,)).lastrowid
            name = f"shards/{number:06}-{tag}.tar"
            self._database.execute("UPDATE shards SET name = ? WHERE number = ?", (name, number))
        return name

    def note_size(self, name: str, size: int) -> None:
        """It is committed with the results that point at the new members."""
        self._database.execute("UPDATE shards SET size = ? WHERE name = ?", (size, name))

    def close(self, name: str) -> None:
        with self._database:
            self._database.execute("UPDATE shards SET closed = 1 WHERE name = ?", (name,))

    def forget(self, name: str) -> None:
        with self._database:
            self._database.execute("DELETE FROM shards WHERE name = ?", (name,))

    def moved(self, name: str, address: str, tasks: Collection[int] | None) -> None:
        """`tasks` are those that point into it, where that is known."""
        old, new = (msgspec.json.encode(f"{each}#").decode()[:-1] for each in (name, address))
        among = "true" if tasks is None else f"task IN ({','.join(map(str, tasks))})"
        with self._database:
            for table in ("results", "shelf"):
                change = f"UPDATE {table} SET outputs = replace(outputs, ?1, ?2) WHERE {among} AND instr(outputs, ?1)"
                self._database.execute(change, (old, new))
            self._database.execute("DELETE FROM notes WHERE key = 'summarised'")
            self.forget(name)
