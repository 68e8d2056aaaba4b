"""A file lock that uses SQLite's locking, which works on every system and is released when the process ends."""

import contextlib
import sqlite3
from pathlib import Path


def take(path: Path, seconds: float) -> sqlite3.Connection | None:
    """Takes the lock, or returns None if somebody else holds it. Close the result to release it."""
    lock = sqlite3.connect(path, timeout=seconds, isolation_level=None)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return None
    return lock


def is_held(path: Path) -> bool:
    """Returns whether somebody holds the lock. It only reads the file, so it needs no write permission."""
    if not path.exists():
        return False
    with contextlib.closing(sqlite3.connect(path, timeout=0.05)) as reader:
        try:
            reader.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            return True
    return False
