"""The ledger's tables, and how a ledger is created and opened.

A source is a distinct link, file or archive member. A document is a PDF's bytes. A recipe is an operation with the
options that affect its output. A result is the files made from a document by a recipe.

A line reaches its result through the outcome of its source under the current recipe. Duplicates are outcomes that share
a result, a change of options only makes other recipes current, and a file may be deleted only when no outcome uses it.
"""

import contextlib
import enum
import sqlite3
from pathlib import Path

from pdffleet import filesystem
from pdffleet.errors import UsageError
from pdffleet.store.ledger.database import Database

FORMAT = 3  # increase it when the tables change, and add a step to migrations.py
_APPLICATION = 0x70646666  # "pdff"


class Redo(enum.IntEnum):
    """The reasons to redo a line, as bits. Its outcome is shown until then, unless its files are lost."""

    ASKED = 1
    OTHER_OCR = 2  # until --ocr is changed back
    UNCHECKED = 4  # until a refresh finds the source unchanged
    LOST = 8


# A cloud job's tasks.sqlite has only these tables. Operations are stored as their bits.
BACKLOG_TABLES = """
    CREATE TABLE sources (
        id INTEGER PRIMARY KEY,
        address TEXT NOT NULL,
        host TEXT NOT NULL,  -- empty for a file on this disk
        member TEXT,  -- JSON: where the source lies in its archive
        document INTEGER,  -- what it held when it was last fetched
        validator TEXT,  -- tells, without the bytes, that it still holds that document
        file_name TEXT  -- that its server gave
    );
    CREATE TABLE queue (
        source INTEGER PRIMARY KEY,
        host TEXT NOT NULL,  -- the one whose slot it waits for; empty if it is converted from its original
        todo INTEGER NOT NULL,  -- the operations to do
        again INTEGER NOT NULL DEFAULT 0,  -- the operations that have failed, and may get a final retry
        due REAL,  -- the time from which they get it
        attempts INTEGER NOT NULL DEFAULT 0,  -- that ended in a temporary failure
        cached TEXT,  -- JSON: a CachedState
        staged_validator TEXT
    );
    CREATE INDEX undone ON queue (host, attempts, source) WHERE todo > 0;
    CREATE INDEX awaiting_retry ON queue (host, attempts, source) WHERE again > 0;
    CREATE TABLE probe_urls (host TEXT PRIMARY KEY, url TEXT NOT NULL);  -- links that have answered in this run
    CREATE TABLE page_runs (  -- the finished parts of unfinished long documents
        source INTEGER, document_key TEXT, first_page INTEGER, outcome TEXT NOT NULL,
        PRIMARY KEY (source, document_key, first_page)
    );
"""

TABLES = f"""
    {BACKLOG_TABLES}
    CREATE UNIQUE INDEX by_address ON sources (address);
    CREATE TABLE lines (  -- in input order, by rowid
        line INTEGER NOT NULL,
        operation INTEGER,
        url TEXT NOT NULL,  -- as it is shown
        source INTEGER,  -- null for a bad line
        problem TEXT,
        kept TEXT
    );
    CREATE INDEX by_source ON lines (source, operation);
    CREATE TABLE documents (  -- one that was read by range has no hash, and belongs to one source
        id INTEGER PRIMARY KEY,
        size INTEGER, sha256 BLOB,
        title TEXT, author TEXT, language TEXT, created TEXT,
        version TEXT, producer TEXT, is_tagged INTEGER, is_encrypted INTEGER, standard TEXT
    );
    CREATE INDEX by_hash ON documents (sha256);
    CREATE TABLE recipes (
        id INTEGER PRIMARY KEY,
        operation INTEGER NOT NULL,
        options TEXT NOT NULL,  -- a word for each option that shapes the outputs
        is_current INTEGER NOT NULL DEFAULT 0,
        UNIQUE (operation, options)
    );
    CREATE UNIQUE INDEX current_recipes ON recipes (operation) WHERE is_current;
    CREATE TABLE results (  -- successful conversions
        id INTEGER PRIMARY KEY,
        document INTEGER, recipe INTEGER,
        ocr TEXT,  -- the OCR mode, where it mattered
        destination TEXT,  -- a duplicate that is to be stored there may share the result; null if none may
        shard INTEGER,
        outputs TEXT NOT NULL,  -- JSON: a StoredFile for each
        warnings TEXT, snippet TEXT, failed_pages TEXT, page_count INTEGER,
        warning_pages TEXT,  -- JSON: the pages of each case; null where an earlier release made the result
        scanned_pages TEXT, text_language TEXT, chunk_ids TEXT
    );
    CREATE INDEX by_document ON results (document, recipe);
    CREATE INDEX by_shard ON results (shard) WHERE shard IS NOT NULL;
    CREATE TABLE outcomes (  -- what became of a source under a recipe
        source INTEGER, recipe INTEGER,
        document INTEGER,
        result INTEGER,  -- beside an error, this is what is left of a result that lost a file
        error TEXT, message TEXT, retryable INTEGER,
        http_status INTEGER, final_url TEXT, attempts INTEGER, page_count INTEGER,
        final_host TEXT,  -- where a redirect led away from the source's own
        finished REAL,
        redo INTEGER NOT NULL DEFAULT 0,
        outdated TEXT,  -- the source has changed since, and now fails with this error
        PRIMARY KEY (source, recipe)
    ) WITHOUT ROWID;
    CREATE TABLE shards (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT UNIQUE,  -- its address, once it has been uploaded
        size INTEGER NOT NULL DEFAULT 0,  -- of the members that have been recorded
        is_closed INTEGER NOT NULL DEFAULT 0,
        store TEXT  -- where it has yet to be uploaded
    );
    CREATE TABLE changes (source INTEGER PRIMARY KEY, change TEXT, error TEXT, message TEXT);  -- of an open refresh
    CREATE TABLE reported (  -- the lines as they stood when the last refresh ended
        source INTEGER, url TEXT, operation INTEGER, line INTEGER, result INTEGER, chunk_ids TEXT,
        PRIMARY KEY (source, url, operation)
    );
    CREATE TABLE costs (  -- of the sources in a sample
        source INTEGER, recipes TEXT, operations INTEGER NOT NULL, cost BLOB NOT NULL, PRIMARY KEY (source, recipes)
    );
    CREATE TABLE job (  -- one row; job_row.py describes its columns
        list_fingerprint TEXT, list_paths TEXT DEFAULT '[]', kept_names TEXT DEFAULT '[]', home TEXT, inode TEXT,
        tag TEXT DEFAULT '', options TEXT DEFAULT '{{}}', ocr TEXT, engine TEXT, cloud_job TEXT, is_planned INTEGER,
        is_refreshing INTEGER, owns_refresh_report INTEGER, sample_size INTEGER, seconds_a_source REAL,
        summary_stamp TEXT, summary_parts TEXT, has_baseline INTEGER, started REAL, ended REAL
    );
    INSERT INTO job DEFAULT VALUES;
"""

# Joins each line to its outcome, which is null for a bad line and where there is none or its files are lost.
LINES_AND_OUTCOMES = f"""lines
    LEFT JOIN recipes ON recipes.operation = lines.operation AND is_current
    LEFT JOIN outcomes ON outcomes.source = lines.source AND outcomes.recipe = recipes.id AND NOT redo & {Redo.LOST}"""
CURRENT_RECIPES = "(SELECT id FROM recipes WHERE is_current)"


def connect(path: Path, writing: bool) -> Database:
    """Opens a ledger, migrating it if needed. A reader migrates a copy, since an older release may be writing to it."""
    if writing and not path.exists():
        _create(path)
    with contextlib.ExitStack() as on_failure:
        database = on_failure.enter_context(contextlib.closing(Database(path)))
        if _format_of(database, path) < FORMAT:
            from pdffleet.store.ledger import migrations  # imported late: it imports this module

            if not writing:
                with contextlib.closing(database):
                    database = database.temporary_copy()
            migrations.migrate_ledger(database, path.parent)
        database.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000; PRAGMA journal_size_limit = 16000000;"
        )
        on_failure.pop_all()
    return database


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def remedy_for_damage(path: Path) -> str:
    return (
        f"{path} is damaged, or is not pdffleet's. The outputs beside it are untouched. Put back a copy of it if you "
        "have one. Or else move it away, together with results.jsonl and any ledger.sqlite-wal, and run the job's "
        "command again: every line is fetched anew, and outputs that come out the same keep their names."
    )


def _format_of(database: Database, path: Path) -> int:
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
    """Creates a ledger under a temporary name and renames it, so that `status` never sees a half-made one."""
    with filesystem.temporary_folder(path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)  # it holds links with their passwords, and --header
        with contextlib.closing(Database(draft)) as database:
            database.executescript(f"""BEGIN; {TABLES} PRAGMA application_id = {_APPLICATION};
                PRAGMA user_version = {FORMAT}; COMMIT; PRAGMA journal_mode = WAL;""")
        filesystem.replace(draft, path)
