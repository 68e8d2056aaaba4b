"""The states in which each source has been seen. A result names the one that it was made from."""

import sqlite3

from msgspec.structs import astuple

from pdffleet.model.version import Metadata, Version


class Versions:
    """They are numbered from 1 for each task. Changes join the caller's transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute

    def get(self, task: int, number: int) -> Version:
        row = self._execute("SELECT * FROM versions WHERE task = ? AND number = ?", (task, number)).fetchone()
        return _version(*row[2:])

    def add(self, task: int, seen: Version) -> int:
        """Returns its number. What is seen of the same bytes at different times adds up."""
        rows = self._execute("SELECT * FROM versions WHERE task = ? ORDER BY number DESC", (task,)).fetchall()
        number, values = len(rows) + 1, _columns(seen)
        for _, known_number, *known in rows:
            if _version(*known).is_same(seen):
                number, values = known_number, [new or old for new, old in zip(values, known, strict=True)]
                break
        self._execute("REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (task, number, *values))
        return number


def _version(size: int, sha256: bytes | None, validator: str | None, *metadata: str | None) -> Version:
    return Version(size, sha256.hex() if sha256 else None, validator, Metadata(*metadata))


def _columns(version: Version) -> list[object]:
    digest = version.sha256 and bytes.fromhex(version.sha256)
    return [version.size, digest, version.validator, *astuple(version.metadata)]
