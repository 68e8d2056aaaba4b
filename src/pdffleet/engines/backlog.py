"""The tasks still to do, in SQLite so that memory stays flat. The ledger and the AWS manager each hold one."""

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from pdffleet.model import OPERATIONS, Operation, Task

BITS: dict[Operation, int] = {operation: 1 << index for index, operation in enumerate(OPERATIONS)}
SCHEMA = """
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    host TEXT NOT NULL,
    todo INTEGER NOT NULL DEFAULT 0  -- a bit for each operation that has no result yet
);
CREATE INDEX waiting ON tasks (host, id) WHERE todo > 0;
"""
_OPERATIONS_IN = [tuple(name for name, bit in BITS.items() if mask & bit) for mask in range(1 << len(BITS))]


class Backlog:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @classmethod
    def at(cls, path: Path | str) -> Self:
        """A backlog by itself, which can be made again if it is lost."""
        database = sqlite3.connect(path, check_same_thread=False)
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            database.executescript(SCHEMA)
        return cls(database)

    def __len__(self) -> int:
        count: int = self._database.execute("SELECT count(*) FROM tasks WHERE todo > 0").fetchone()[0]
        return count

    def __iter__(self) -> Iterator[Task]:
        after = 0
        while batch := self._select("id > ? ORDER BY id LIMIT 1000", after):
            yield from batch
            after = batch[-1].id

    def host_after(self, host: str | None) -> str | None:
        """The next host, in alphabetical order, that has a task to do."""
        query = f"SELECT min(host) FROM tasks WHERE todo > 0 AND host {'>=' if host is None else '>'} ?"
        found: str | None = self._database.execute(query, (host or "",)).fetchone()[0]
        return found

    def tasks_of(self, host: str, after: int, limit: int) -> list[Task]:
        return self._select("host = ? AND id > ? ORDER BY id LIMIT ?", host, after, limit)

    def add(self, tasks: Iterable[Task]) -> None:
        rows = ((task.id, task.source, task.host, sum(BITS[name] for name in task.operations)) for task in tasks)
        with self._database:
            self._database.executemany("INSERT INTO tasks VALUES (?, ?, ?, ?)", rows)

    def strike(self, ids: Iterable[int]) -> None:
        with self._database:
            self._database.executemany("UPDATE tasks SET todo = 0 WHERE id = ?", ((id,) for id in ids))

    def close(self) -> None:
        self._database.close()

    def _select(self, condition: str, *values: object) -> list[Task]:
        rows = self._database.execute(
            f"SELECT id, source, host, todo FROM tasks WHERE todo > 0 AND {condition}", values
        )
        return [Task(id, source, host, _OPERATIONS_IN[todo]) for id, source, host, todo in rows]
