"""The manifest: a folder's record of the files that exports wrote to it, and the plan of the current export.

Both are in SQLite, so memory does not grow with the rows. The manifest holds no link and no job's path, since the
folder may be published. Without the manifest, every file in the folder counts as the user's.
"""

import contextlib
import itertools
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from pdffleet.errors import RunError, UsageError
from pdffleet.model.outcome import decode_outputs
from pdffleet.reports.export.file_names import folded
from pdffleet.store import identity
from pdffleet.store.ledger.database import Database
from pdffleet.store.ledger.schema import is_damage
from pdffleet.store.storage import Storage

FILE_NAME = ".pdffleet-export"
LINK_DIGEST_SIZE = 16  # bytes

_BATCH = 200  # rows
# Step N makes format N. A step that has been released never changes.
_MIGRATIONS = (
    """
    CREATE TABLE files (
        key TEXT PRIMARY KEY, path TEXT, job TEXT, owner BLOB, operation TEXT, name_key TEXT, number INTEGER,
        origin TEXT, digest BLOB, stamp TEXT
    ) WITHOUT ROWID;
    CREATE INDEX owned ON files (owner, operation);
    CREATE TABLE pending AS SELECT * FROM files;  -- about to be moved into place
    """,
    """
    UPDATE files SET job = digest(job);  -- it was the stem of OUTPUT
    UPDATE pending SET job = digest(job);
    CREATE INDEX names ON files (name_key);
    CREATE TABLE judged (job TEXT PRIMARY KEY);  -- the jobs that have exported since, and so have taken their files
    """,
)
_PLAN = """
    PRAGMA temp.journal_mode = OFF;
    CREATE TEMP TABLE wanted (
        owner, operation, name_key, stem, is_exact, outputs, converted_at, UNIQUE (owner, operation)
    );
    CREATE TEMP TABLE inputs (name, digest, UNIQUE (name, digest));
    CREATE TEMP TABLE claims (
        name_key, operation, number, owner,
        PRIMARY KEY (name_key, operation, number), UNIQUE (owner, operation)
    ) WITHOUT ROWID;
    CREATE TEMP TABLE present (key PRIMARY KEY, path) WITHOUT ROWID;"""
# A row whose name had to be changed, as from a/b to a_b, leaves the plain name to a row that is really called so.
_MAY_BE_FIRST = """(wanted.is_exact OR NOT EXISTS (
    SELECT 1 FROM wanted AS other WHERE other.name_key = wanted.name_key AND other.is_exact = 1))"""


class PlannedRow(NamedTuple):
    """A row whose outputs are to be exported, with the name that it asks for."""

    owner: bytes  # a digest of its name and source, so it survives moves in the list. See also hidden_logins
    operation: str  # empty for a bad line
    name_key: str  # the stem, folded
    stem: str
    is_exact: bool
    outputs: str | None  # as in the ledger
    converted_at: str | None

    def origins(self, storage: Storage) -> list[str]:
        return [storage.version(file) for file in decode_outputs(self.outputs or "[]")]


class ExportedFile(NamedTuple):
    """The manifest's record of one exported file."""

    key: str  # the path, folded
    path: str
    job: str
    owner: bytes
    operation: str
    name_key: str
    number: int
    origin: str  # the size, checksum and time of the job's output
    digest: bytes
    stamp: str  # the exported file's own size and modification time


def content_in(origin: str) -> str:
    """Returns the size and checksum in an `origin`, which unlike the time survive copying the output."""
    return origin.rpartition(" ")[0]


class Manifest(Database):
    job: str

    @classmethod
    @contextlib.contextmanager
    def opened(cls, folder: Path, job_ids: list[str]) -> Iterator[Self]:
        """Opens and locks a folder's manifest, for the job that has these IDs."""
        path = folder / FILE_NAME
        if path.is_symlink():
            raise UsageError(f"{path} is a symbolic link. Remove it.")
        try:
            self = cls(path)
        except sqlite3.OperationalError:
            raise UsageError(f"The folder {folder} cannot be written.") from None
        with contextlib.closing(self):
            _prepare(self, path)
            self.job = job_ids[0]
            for table, former in itertools.product(("files", "pending", "judged"), job_ids[1:]):
                self.execute(f"UPDATE OR IGNORE {table} SET job = ? WHERE job = ?", (self.job, former))
            yield self
            self.commit()

    def plan(self, rows: Iterable[PlannedRow]) -> None:
        """Records the rows to export. A row that repeats another counts once."""
        self.executemany("INSERT OR IGNORE INTO wanted VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        self.execute("CREATE INDEX temp.named ON wanted (name_key, is_exact)")
        self.execute("CREATE INDEX temp.lacking ON wanted (name_key) WHERE outputs IS NULL")

    def note_input(self, name: str, digest: bytes) -> None:
        """Records a local source by its file name and its digest, which is empty if it is not known."""
        self.execute("INSERT OR IGNORE INTO inputs VALUES (?, ?)", (folded(name), digest))

    def may_be_input(self, file: ExportedFile) -> bool:
        query = "SELECT 1 FROM inputs WHERE name = ? AND digest IN (?, x'')"
        return bool(self.value(query, file.key.rpartition("/")[2], file.digest))

    def rows(self, where: str) -> Iterator[PlannedRow]:
        return map(PlannedRow._make, self.execute(f"SELECT * FROM wanted WHERE {where}"))

    def files(self, where: str, *values: object) -> list[ExportedFile]:
        return list(map(ExportedFile._make, self.execute(f"SELECT * FROM files WHERE {where}", values)))

    def wanted(self) -> Iterator[tuple[PlannedRow, list[int]]]:
        """Yields the rows, each with its preferred numbers.

        Rows with the same name come together, in the list's order.
        """
        self.execute(
            f"""INSERT OR IGNORE INTO claims SELECT files.name_key, operation, number, owner
            FROM files JOIN wanted USING (owner, operation)
            WHERE job = ? AND (number > 1 OR {_MAY_BE_FIRST}) ORDER BY number DESC""",
            (self.job,),
        )
        self.execute(f"""CREATE TEMP TABLE queue AS SELECT wanted.*, {_MAY_BE_FIRST}, number
            FROM wanted LEFT JOIN claims USING (owner, operation) WHERE operation != ''
            ORDER BY wanted.name_key, operation, wanted.rowid""")
        # Read in batches, since the write-ahead log would grow for as long as a query stayed open.
        for done in itertools.count(0, _BATCH):
            batch = self.execute("SELECT * FROM queue WHERE rowid > ? LIMIT ?", (done, _BATCH)).fetchall()
            for *fields, may_be_first, earlier in batch:
                row = PlannedRow(*fields)
                first = [1] if may_be_first and (row.outputs or not earlier) else []
                yield row, [*first, earlier] if earlier else first
            if len(batch) < _BATCH:
                return

    def is_claimed(self, row: PlannedRow, number: int) -> bool:
        """Returns whether another row has this number."""
        query = "SELECT 1 FROM claims WHERE name_key = ? AND operation = ? AND number = ? AND owner != ?"
        return bool(self.value(query, row.name_key, row.operation, number, row.owner))

    def claim(self, row: PlannedRow, number: int) -> None:
        self.execute("REPLACE INTO claims VALUES (?, ?, ?, ?)", (row.name_key, row.operation, number, row.owner))

    def at(self, path: str) -> ExportedFile | None:
        return next(iter(self.files("key = ?", folded(path))), None)

    def files_of(self, row: PlannedRow) -> list[ExportedFile]:
        return self.files("owner = ? AND operation = ? AND job = ?", row.owner, row.operation, self.job)

    def awaits_replacement(self, file: ExportedFile) -> bool:
        """Returns whether a file's row is gone, and another row of its name has failed or is waiting."""
        query = """SELECT NOT EXISTS (SELECT 1 FROM wanted WHERE owner = ?)
            AND EXISTS (SELECT 1 FROM wanted WHERE name_key = ? AND outputs IS NULL)"""
        return bool(self.value(query, file.owner, file.name_key))

    def misplaced(self) -> Iterator[ExportedFile]:
        """Returns the files under a name that the list now gives to another source."""
        self.execute(
            """CREATE TEMP TABLE misplaced AS SELECT * FROM files
            WHERE job = ? AND name_key IN (SELECT name_key FROM wanted) AND (
                owner NOT IN (SELECT owner FROM wanted)
                OR number != (SELECT number FROM claims WHERE owner = files.owner AND operation = files.operation))""",
            (self.job,),
        )
        return map(ExportedFile._make, self.execute("SELECT * FROM misplaced"))

    def unlisted(self) -> Iterator[str]:
        """Returns the paths of files whose name no row has any more."""
        query = "SELECT path FROM files WHERE job = ? AND name_key NOT IN (SELECT name_key FROM wanted)"
        return (path for (path,) in self.execute(query, (self.job,)))

    def announce(self, file: ExportedFile) -> None:
        """Records a file before it is moved into place, so that it is known to be ours even if the export is killed."""
        self.execute(f"INSERT INTO pending VALUES ({', '.join('?' * len(file))})", file)
        self.commit()

    def announced(self) -> ExportedFile | None:
        found = self.execute("SELECT * FROM pending").fetchone()
        return ExportedFile(*found) if found else None

    def drop_announcement(self) -> None:
        self.execute("DELETE FROM pending")

    def record(self, file: ExportedFile) -> None:
        self.execute(f"REPLACE INTO files VALUES ({', '.join('?' * len(file))})", file)

    def forget(self, file: ExportedFile) -> None:
        self.execute("DELETE FROM files WHERE key = ?", (file.key,))

    def note_present(self, paths: Iterable[str]) -> None:
        rows = ((folded(path), path.encode(errors="surrogatepass")) for path in paths)
        self.executemany("INSERT OR IGNORE INTO present VALUES (?, ?)", rows)

    def present_like(self, path: str) -> str | None:
        """Returns the file that the folder held under this path in any letter case or Unicode form, or None."""
        found = self.value("SELECT path FROM present WHERE key = ?", folded(path))
        return found.decode(errors="surrogatepass") if found else None


def _prepare(database: Database, path: Path) -> None:
    database.isolation_level = "DEFERRED"  # so that changes gather until the next commit
    try:
        # With an exclusive lock, WAL needs no shared memory, and so works on a network drive too.
        database.executescript("""PRAGMA busy_timeout = 500; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL; PRAGMA temp_store = FILE; BEGIN EXCLUSIVE; COMMIT;""")
        version = database.value("PRAGMA user_version")
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            remedy = "Export to a new folder, or delete it: the files beside it then count as yours."
            raise RunError(f"{path} is damaged. {remedy}") from None
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise RunError(f"Another export is writing to {path.parent}. Wait for it.") from None
        raise
    if version > len(_MIGRATIONS):
        raise UsageError(f"{path} was written by a newer pdffleet. Upgrade, or export to another folder.")
    database.create_function("digest", 1, identity.digest)
    if steps := "".join(_MIGRATIONS[version:]):
        database.executescript(f"BEGIN; {steps} PRAGMA user_version = {len(_MIGRATIONS)}; COMMIT;")
    if version == 1:
        database.execute("VACUUM")  # or the stems would stay in free pages
    database.executescript(_PLAN)
