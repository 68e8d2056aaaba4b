"""The ledger's tables, as the steps that lead from an empty file to the present format."""

import contextlib
import sqlite3
from pathlib import Path

from pdffleet import filesystem
from pdffleet.errors import UsageError

_APPLICATION = 0x70646666  # "pdff"

# A cloud job's tasks.sqlite has only the backlog's tables, and goes through the same steps.
BACKLOG_MIGRATIONS = (
    """
    CREATE TABLE IF NOT EXISTS tasks (
        id INTEGER PRIMARY KEY,
        source TEXT NOT NULL,
        host TEXT NOT NULL,
        todo INTEGER NOT NULL DEFAULT 0  -- a bit for each operation that has no result yet
    );
    CREATE INDEX IF NOT EXISTS waiting ON tasks (host, id) WHERE todo > 0;
    """,
    """
    ALTER TABLE tasks ADD attempts INTEGER NOT NULL DEFAULT 0 /* that ended in a temporary failure */;
    ALTER TABLE tasks ADD again INTEGER NOT NULL DEFAULT 0 /* a bit for each operation whose failure is provisional */;
    ALTER TABLE tasks ADD due REAL /* from when those get a last look */;
    ALTER TABLE tasks ADD held INTEGER NOT NULL DEFAULT 0 /* it is converted from the job's own copy */;
    ALTER TABLE tasks ADD queue TEXT AS (CASE WHEN held THEN '' ELSE host END) /* whose turn it waits for */;
    ALTER TABLE tasks ADD member TEXT /* JSON: where the source lies in its archive */;
    DROP INDEX waiting;
    CREATE INDEX waiting ON tasks (queue, attempts, id) WHERE todo > 0;
    CREATE INDEX provisional ON tasks (queue, attempts, id) WHERE again > 0;
    CREATE TABLE priors (task INTEGER PRIMARY KEY, prior BLOB, staged_validator TEXT);  -- of the tasks in hand
    CREATE TABLE answered (host TEXT PRIMARY KEY, url TEXT NOT NULL);  -- while the job is unfinished
    CREATE TABLE runs (  -- finished, of long documents that are not
        task INTEGER, document TEXT, first INTEGER, outcome BLOB NOT NULL,
        PRIMARY KEY (task, document, first)
    );
    """,
)

# Step N makes format N. A step that has been released never changes.
MIGRATIONS = (
    f"""
    {BACKLOG_MIGRATIONS[0]}
    CREATE UNIQUE INDEX sources ON tasks (source);
    CREATE TABLE lines (  -- in input order, by rowid
        line INTEGER NOT NULL,
        operation INTEGER,  -- its bit
        url TEXT NOT NULL,
        task INTEGER,  -- null for a bad line
        problem TEXT,
        kept TEXT
    );
    CREATE INDEX askers ON lines (task, operation);
    CREATE TABLE results (  -- those made with the job's present options
        task INTEGER, operation INTEGER,
        error TEXT, message TEXT, may_pass INTEGER,
        outputs TEXT,  -- JSON: a StoredFile for each
        warnings TEXT, snippet TEXT,
        http_status INTEGER, final_url TEXT, attempts INTEGER, page_count INTEGER,
        finished REAL,
        PRIMARY KEY (task, operation)
    ) WITHOUT ROWID;
    CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT);
    PRAGMA application_id = {_APPLICATION};
    """,
    f"""
    {BACKLOG_MIGRATIONS[1]}
    ALTER TABLE results RENAME may_pass TO retryable;
    ALTER TABLE results ADD failed_pages TEXT;
    ALTER TABLE results ADD asked TEXT /* the host that a redirect led to */;
    ALTER TABLE results ADD ocr TEXT /* the OCR mode, where it mattered */;
    ALTER TABLE results ADD stale INTEGER NOT NULL DEFAULT 0 /* it stands only until it is redone */;
    ALTER TABLE results ADD version INTEGER /* the number of the one that it was made from */;
    CREATE TABLE versions (  -- of each task's source
        task INTEGER, number INTEGER,
        size INTEGER NOT NULL, sha256 BLOB, validator TEXT,
        title TEXT, author TEXT, language TEXT, created TEXT,
        PRIMARY KEY (task, number)
    ) WITHOUT ROWID;
    CREATE INDEX contents ON versions (size, sha256);
    CREATE TABLE shards (
        number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE,
        size INTEGER NOT NULL DEFAULT 0, closed INTEGER NOT NULL DEFAULT 0, store TEXT
    );
    CREATE TABLE verdicts (task INTEGER PRIMARY KEY, verdict TEXT, error TEXT, message TEXT);  -- of an open refresh
    CREATE TABLE shelf AS SELECT CAST(NULL AS TEXT) AS recipe, * FROM results WHERE false;  -- the other results
    CREATE INDEX shelved ON shelf (task, operation);

    UPDATE results SET ocr = coalesce((
        SELECT coalesce(json_extract(value, '$.ocr_language'), 'eng') FROM notes
        WHERE key = 'options' AND json_extract(value, '$.ocr') = 'auto'
    ), 'off') WHERE instr(warnings, 'no_text') OR instr(warnings, 'ocr');
    UPDATE tasks SET attempts = 1 WHERE id IN (SELECT task FROM results WHERE retryable AND attempts);
    UPDATE notes SET value = json_set(value, '$.options', json((SELECT value FROM notes WHERE key = 'options')))
    WHERE key = 'aws job' AND value IS NOT NULL;
    UPDATE notes SET value = 'format 1' WHERE key = 'summarised' AND value IS NOT NULL;  -- its rows lack a field
    """,
)
FORMAT = len(MIGRATIONS)


def migrate(database: sqlite3.Connection, steps: tuple[str, ...]) -> None:
    """All steps and the new version are one transaction, so a kill halfway leaves the old format whole."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version < len(steps):
        with database:
            database.executescript(f"BEGIN IMMEDIATE; {''.join(steps[version:])} PRAGMA user_version = {len(steps)};")


def connect(path: Path, writing: bool) -> sqlite3.Connection:
    """A reader holds no lock on the job, so it migrates a copy: an older release may be at work on the ledger."""
    if writing and not path.exists():
        _create(path)
    with contextlib.ExitStack() as on_failure:
        database = on_failure.enter_context(
            contextlib.closing(sqlite3.connect(path, timeout=30, check_same_thread=writing))
        )
        if _format_of(database, path) < FORMAT and not writing:
            original, database = database, temporary_copy(database)
            original.close()
        database.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000; PRAGMA journal_size_limit = 16000000;"
        )
        migrate(database, MIGRATIONS)
        on_failure.pop_all()
    return database


def temporary_copy(database: sqlite3.Connection) -> sqlite3.Connection:
    copy = sqlite3.connect("")
    database.backup(copy)
    return copy


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def remedy_for_damage(path: Path) -> str:
    return (
        f"{path} is damaged, or is not pdffleet's. The outputs beside it are untouched. Put back a copy of it if you "
        "have one. Or else move it away, together with results.jsonl and any ledger.sqlite-wal, and run the job's "
        "command again: every line is fetched anew, and outputs that come out the same keep their names."
    )


def _format_of(database: sqlite3.Connection, path: Path) -> int:
    try:
        application, version = database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        application, version = None, 0
    if application != _APPLICATION:
        raise UsageError(remedy_for_damage(path))
    if version > FORMAT:
        raise UsageError(f"{path} was written by a newer pdffleet (format {version}). Upgrade to open it.")
    return int(version)


def _create(path: Path) -> None:
    """Under another name first, so that `status` never meets half a ledger."""
    with filesystem.temporary_folder(path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)  # it holds links with their passwords, and --header
        with contextlib.closing(sqlite3.connect(draft)) as database:
            migrate(database, MIGRATIONS)
            database.execute("PRAGMA journal_mode = WAL")
        filesystem.replace(draft, path)
