"""A folder's record of the files that exports put in it, and the plan of the export in hand.

Both are in SQLite, so memory does not grow with the rows. The record holds no link, since the folder may be published.
"""

import contextlib
import itertools
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from pdffleet.errors import RunError, UsageError
from pdffleet.reports.export.file_names import folded
from pdffleet.store.ledger.schema import is_damage

FILE_NAME = ".pdffleet-export"

_BATCH = 200  # rows
_FORMAT = 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE files (
        key TEXT PRIMARY KEY, path TEXT, job TEXT, owner BLOB, operation TEXT, name_key TEXT, number INTEGER,
        origin TEXT, digest BLOB, stamp TEXT
    ) WITHOUT ROWID;
    CREATE INDEX owned ON files (owner, operation);
    CREATE TABLE pending AS SELECT * FROM files;  -- about to be moved into place
    PRAGMA user_version = {_FORMAT};
    COMMIT;"""
_PLAN = """
    PRAGMA temp.journal_mode = OFF;
    CREATE TEMP TABLE wanted (owner, operation, name_key, stem, is_exact, outputs, UNIQUE (owner, operation));
    CREATE TEMP TABLE claims (
        name_key, operation, number, owner,
        PRIMARY KEY (name_key, operation, number), UNIQUE (owner, operation)
    ) WITHOUT ROWID;
    CREATE TEMP TABLE present (key PRIMARY KEY, path) WITHOUT ROWID;"""
# A row whose name had to be changed, as from a/b to a_b, leaves the plain name to a row that is really called so.
_MAY_BE_FIRST = """(wanted.is_exact OR NOT EXISTS (
    SELECT 1 FROM wanted AS other WHERE other.name_key = wanted.name_key AND other.is_exact = 1))"""


class Wanted(NamedTuple):
    """What a row asks for."""

    owner: bytes  # a digest of its name and its source, which stays the same wherever the row moves in the list
    operation: str  # empty for a bad line
    name_key: str  # the stem, folded
    stem: str
    is_exact: bool
    outputs: str | None  # as in the ledger


class Standing(NamedTuple):
    """What a row is entitled to."""

    may_be_first: bool
    number: int | None  # from an earlier export


class Exported(NamedTuple):
    key: str  # the path, folded
    path: str
    job: str
    owner: bytes
    operation: str
    name_key: str
    number: int
    origin: str  # changes whenever the job's output may have
    digest: bytes
    stamp: str  # the size and time that it had here


class Manifest:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._execute = database.execute

    @classmethod
    @contextlib.contextmanager
    def opened(cls, folder: Path) -> Iterator[Self]:
        """It is locked for as long as it is open."""
        path = folder / FILE_NAME
        if path.is_symlink():
            raise UsageError(f"{path} is a symbolic link. Remove it.")
        try:
            database = sqlite3.connect(path, timeout=0.5)
        except sqlite3.OperationalError:
            raise UsageError(f"The folder {folder} cannot be written.") from None
        with contextlib.closing(database):
            _prepare(database, path)
            yield cls(database)
            database.commit()

    def plan(self, rows: Iterable[Wanted]) -> None:
        """A row that repeats another counts once. Each keeps the number that it had."""
        self._database.executemany("INSERT OR IGNORE INTO wanted VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._execute("CREATE INDEX temp.named ON wanted (name_key, is_exact)")
        self._execute("CREATE INDEX temp.lacking ON wanted (name_key) WHERE outputs IS NULL")
        self._execute(f"""
            INSERT OR IGNORE INTO claims SELECT files.name_key, operation, number, owner
            FROM files JOIN wanted USING (owner, operation) WHERE number > 1 OR {_MAY_BE_FIRST} ORDER BY number DESC""")

    def wanted(self) -> Iterator[tuple[Wanted, Standing]]:
        """Rows of one name and operation come together, in the list's order."""
        query = f"""CREATE TEMP TABLE queue AS SELECT wanted.*, {_MAY_BE_FIRST}, number
            FROM wanted LEFT JOIN claims USING (owner, operation) WHERE operation != ''
            ORDER BY wanted.name_key, operation, wanted.rowid"""
        self._execute(query)
        width = len(Wanted._fields)
        # In batches, since the log of our commits would grow for as long as a query stayed open.
        for done in itertools.count(0, _BATCH):
            batch = self._execute("SELECT * FROM queue WHERE rowid > ? LIMIT ?", (done, _BATCH)).fetchall()
            yield from ((Wanted(*row[:width]), Standing(*row[width:])) for row in batch)
            if len(batch) < _BATCH:
                return

    def is_claimed(self, row: Wanted, number: int) -> bool:
        """By another row."""
        query = "SELECT 1 FROM claims WHERE name_key = ? AND operation = ? AND number = ? AND owner != ?"
        return bool(self._execute(query, (row.name_key, row.operation, number, row.owner)).fetchone())

    def claim(self, row: Wanted, number: int) -> None:
        self._execute("REPLACE INTO claims VALUES (?, ?, ?, ?)", (row.name_key, row.operation, number, row.owner))

    def at(self, path: str) -> Exported | None:
        found = self._execute("SELECT * FROM files WHERE key = ?", (folded(path),)).fetchone()
        return Exported(*found) if found else None

    def files_of(self, row: Wanted) -> list[Exported]:
        query = "SELECT * FROM files WHERE owner = ? AND operation = ?"
        return [Exported(*found) for found in self._execute(query, (row.owner, row.operation))]

    def lacks_an_output(self, name_key: str) -> bool:
        """Whether a row of that name has failed or is waiting."""
        return bool(
            self._execute("SELECT 1 FROM wanted WHERE name_key = ? AND outputs IS NULL", (name_key,)).fetchone()
        )

    def is_wanted(self, owner: bytes) -> bool:
        return bool(self._execute("SELECT 1 FROM wanted WHERE owner = ?", (owner,)).fetchone())

    def misplaced(self, job: str) -> Iterator[Exported]:
        """Files under a name that the list now gives to another source."""
        self._execute(
            """CREATE TEMP TABLE misplaced AS SELECT * FROM files
            WHERE job = ? AND name_key IN (SELECT name_key FROM wanted) AND (
                owner NOT IN (SELECT owner FROM wanted)
                OR number != (SELECT number FROM claims WHERE owner = files.owner AND operation = files.operation))""",
            (job,),
        )
        return map(Exported._make, self._execute("SELECT * FROM misplaced"))

    def unlisted(self, job: str) -> Iterator[str]:
        """The paths of files whose name no row has any more."""
        query = "SELECT path FROM files WHERE job = ? AND name_key NOT IN (SELECT name_key FROM wanted)"
        return (path for (path,) in self._execute(query, (job,)))

    def announce(self, file: Exported) -> None:
        """Before a file is moved into place, so that it is known for ours whenever we are killed."""
        self._execute(f"INSERT INTO pending VALUES ({', '.join('?' * len(file))})", file)
        self._database.commit()

    def announced(self) -> Exported | None:
        found = self._execute("SELECT * FROM pending").fetchone()
        return Exported(*found) if found else None

    def drop_announcement(self) -> None:
        self._execute("DELETE FROM pending")

    def record(self, file: Exported) -> None:
        self._execute(f"REPLACE INTO files VALUES ({', '.join('?' * len(file))})", file)

    def forget(self, file: Exported) -> None:
        self._execute("DELETE FROM files WHERE key = ?", (file.key,))

    def note_present(self, paths: Iterable[str]) -> None:
        rows = ((folded(path), path.encode(errors="surrogatepass")) for path in paths)
        self._database.executemany("INSERT OR IGNORE INTO present VALUES (?, ?)", rows)

    def present_like(self, path: str) -> str | None:
        """What was in the folder under this path, in any spelling."""
        found = self._execute("SELECT path FROM present WHERE key = ?", (folded(path),)).fetchone()
        return found[0].decode(errors="surrogatepass") if found else None


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    try:
        # With an exclusive lock, WAL needs no shared memory, and so works on a network drive too.
        database.executescript("""PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL; PRAGMA temp_store = FILE; BEGIN EXCLUSIVE; COMMIT;""")
        (version,) = database.execute("PRAGMA user_version").fetchone()
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            remedy = "Export to a new folder, or delete it: the files beside it then count as yours."
            raise RunError(f"{path} is damaged. {remedy}") from None
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise RunError(f"Another export is writing to {path.parent}. Wait for it.") from None
        raise
    if version > _FORMAT:
        raise UsageError(f"{path} was written by a newer pdffleet. Upgrade, or export to another folder.")
    database.executescript(_PLAN if version else _SCHEMA + _PLAN)
