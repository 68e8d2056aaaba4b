"""An SQLite connection whose transactions are explicit, and may be nested."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from pdffleet import filesystem

# URI parameters that read a database without creating a missing write-ahead log or log index.
_WITHOUT_LOG = "immutable=1"
_WITHOUT_INDEX = f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none"


class Database(sqlite3.Connection):
    """A connection on which any statement outside `transaction` is committed at once."""

    def __init__(self, path: Path | str) -> None:
        """An empty `path` makes a temporary database. One that may not be written is opened for reading."""
        mode = _read_only_mode(Path(path)) if path else None
        name = f"file:{quote(os.fsencode(path), safe='')}?{mode}" if mode else path
        super().__init__(name, timeout=30, isolation_level=None, check_same_thread=False, uri=bool(mode))
        self.is_unlocked = mode in (_WITHOUT_LOG, _WITHOUT_INDEX)  # then a writer that starts later is not blocked
        if mode == _WITHOUT_INDEX:
            self.execute("PRAGMA locking_mode = EXCLUSIVE")  # makes SQLite index the log in memory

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


def files_of(path: Path) -> tuple[Path, Path, Path]:
    """Returns the paths of a database, its write-ahead log and the log's index."""
    return path, Path(f"{path}-wal"), Path(f"{path}-shm")


def _read_only_mode(path: Path) -> str | None:
    """Returns None for a writable database, or else a mode that creates no file, which its owner could not use."""
    _, log, index = files = files_of(path)
    if not any(filesystem.is_denied(each, os.W_OK) for each in (path.parent, *files)):
        return None
    return _WITHOUT_LOG if not log.exists() else "mode=ro" if index.exists() else _WITHOUT_INDEX
