"""An SQLite connection whose transactions are explicit, and may be nested."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self


class Database(sqlite3.Connection):
    """A statement outside `transaction` is committed by itself."""

    def __init__(self, path: Path | str) -> None:
        """An empty `path` makes a temporary database."""
        super().__init__(path, timeout=30, isolation_level=None, check_same_thread=False)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Starts a transaction, or joins the one that is open."""
        if self.in_transaction:
            yield
            return
        self.execute("BEGIN")
        with self:
            yield

    def value(self, query: str, *values: object) -> Any:
        """Returns the first column of the first row, or None if there is no row."""
        row = self.execute(query, values).fetchone()
        return row[0] if row else None

    def temporary_copy(self) -> Self:
        copy = type(self)("")
        self.backup(copy)
        return copy
