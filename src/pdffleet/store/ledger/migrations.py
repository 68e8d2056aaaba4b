"""Migrates data stored by earlier releases to the current format. No other module knows the old formats.

Format 1 was written by commit 906b5db, and format 2 by commit 0c78919. Each migration is one transaction, so a kill
halfway leaves the old format intact.
"""

import ast
import itertools
import json
import os
from pathlib import Path
from typing import Any

from pdffleet.model.formats import FORMATS
from pdffleet.model.outcome import StoredFile, decode_outputs, encode_outputs
from pdffleet.options.parts import OutputOptions
from pdffleet.redaction import redact_listed, redact_reached, redact_text, without_user_info
from pdffleet.store.ledger import schema
from pdffleet.store.ledger.database import Database
from pdffleet.store.ledger.schema import Redo
from pdffleet.store.sinks.contract import is_remote, without_member
from pdffleet.store.sinks.folder import stored_file

_FIRST_PAGE = {"pages": "1"}  # what an absent --pages meant

_BACKLOG_1_TO_2 = """
    ALTER TABLE tasks ADD attempts INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE tasks ADD again INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE tasks ADD due REAL;
    ALTER TABLE tasks ADD member TEXT;
    CREATE TABLE priors (task INTEGER PRIMARY KEY, prior, staged_validator);
    CREATE TABLE answered (host, url);
    CREATE TABLE runs (task, document, first, outcome);
"""

_LEDGER_1_TO_2 = f"""
    {_BACKLOG_1_TO_2}
    ALTER TABLE results RENAME may_pass TO retryable;
    ALTER TABLE results ADD failed_pages TEXT;
    ALTER TABLE results ADD asked TEXT;
    ALTER TABLE results ADD ocr TEXT;
    ALTER TABLE results ADD stale INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE results ADD version INTEGER;
    CREATE TABLE versions (task, number, size, sha256, validator, title, author, language, created);
    CREATE TABLE shards (number, name, size, closed, store);
    CREATE TABLE verdicts (task, verdict, error, message);
    CREATE TABLE shelf AS SELECT NULL AS recipe, * FROM results WHERE false;
    UPDATE results SET ocr = note('ocr') WHERE instr(warnings, 'no_text') OR instr(warnings, 'ocr');
"""

_COPY_BACKLOG = """
    INSERT INTO sources (id, address, host, member) SELECT id, source, host, member FROM tasks;
    INSERT INTO queue SELECT id, host, todo, again, due, attempts, CAST(prior AS TEXT), staged_validator
    FROM tasks LEFT JOIN priors ON task = id WHERE todo > 0 OR again > 0;
    INSERT INTO probe_urls SELECT host, url FROM answered ORDER BY rowid;
    INSERT INTO page_runs SELECT task, document, first, CAST(outcome AS TEXT) FROM runs;
    DROP TABLE tasks; DROP TABLE priors; DROP TABLE answered; DROP TABLE runs;
"""

# Format 2 kept a task's current results in `results`, and the others on the `shelf`, where one with no recipe had been
# replaced or had lost a file. Each task numbered the versions of its source, but not for results made by format 1.
_LEDGER_2_TO_3 = f"""
    CREATE TABLE IF NOT EXISTS costs (task, recipes, operations, cost);
    DROP INDEX sources;
    ALTER TABLE lines RENAME TO old_lines; ALTER TABLE results RENAME TO old_results;
    ALTER TABLE shards RENAME TO old_shards; ALTER TABLE costs RENAME TO old_costs;
    {schema.TABLES}
    {_COPY_BACKLOG}
    INSERT INTO lines SELECT line, operation, redact_listed(url), task, redact_text(problem, url), redact_cells(kept)
    FROM old_lines ORDER BY rowid;
    INSERT INTO costs SELECT * FROM old_costs ORDER BY rowid;
    INSERT INTO changes SELECT task, verdict, error, redact_text(message, '') FROM verdicts;
    INSERT INTO sqlite_sequence SELECT 'shards', seq FROM sqlite_sequence WHERE name = 'old_shards';
    INSERT INTO shards SELECT * FROM old_shards;

    INSERT INTO recipes (operation, options, is_current)
    SELECT bit_of(substr(key, 8)), value, true FROM notes WHERE key LIKE 'recipe %';
    INSERT OR IGNORE INTO recipes (operation, options) SELECT operation, recipe FROM shelf WHERE recipe NOT NULL;

    CREATE TEMP TABLE made AS
    SELECT 'current' AS kind, (SELECT id FROM recipes WHERE operation = old.operation AND is_current) AS recipe_id,
           NULL AS recipe, old.*, NULL AS document FROM old_results AS old
    UNION ALL SELECT iif(recipe IS NULL, 'replaced', 'other'), (
        SELECT id FROM recipes WHERE operation = shelf.operation AND coalesce(options = shelf.recipe, is_current)
    ), shelf.*, NULL FROM shelf;
    UPDATE made SET outputs = with_checksums(outputs, finished) WHERE outputs NOT NULL AND version IS NULL;

    CREATE TEMP TABLE seen AS SELECT *, 0 AS document FROM versions;
    INSERT INTO seen (task, number) SELECT DISTINCT task, 0 FROM made WHERE version IS NULL AND outputs NOT NULL;
    CREATE INDEX temp.seen_by_hash ON seen (sha256);
    CREATE INDEX temp.seen_by_task ON seen (task, number);
    UPDATE seen SET document = coalesce((SELECT min(rowid) FROM seen AS same WHERE same.sha256 = seen.sha256), rowid);
    INSERT INTO documents (id, size, sha256, title, author, language, created)
    SELECT document, size, sha256, max(title), max(author), max(language), max(created)
    FROM seen GROUP BY document;
    UPDATE made SET document = (SELECT document FROM seen WHERE task = made.task AND number = coalesce(version, 0))
    WHERE version NOT NULL OR outputs NOT NULL;
    CREATE INDEX temp.made_by_task ON made (task, finished);
    CREATE INDEX temp.made_by_files ON made (document, recipe_id, outputs);
    UPDATE sources SET (document, validator) = (
        SELECT made.document, validator FROM made JOIN seen ON seen.task = made.task AND number = coalesce(version, 0)
        WHERE made.task = sources.id AND made.document NOT NULL ORDER BY finished DESC LIMIT 1);

    INSERT INTO results
    SELECT min(made.rowid), document, recipe_id, ocr,
           iif(sha256 NOT NULL AND NOT max(stale = 1 OR kind = 'replaced'), destination(outputs, store), NULL),
           shards.id, outputs, warnings, snippet, failed_pages, page_count, NULL, NULL, NULL, NULL
    FROM made JOIN documents ON documents.id = document LEFT JOIN shards ON name = shard_of(outputs)
    WHERE outputs NOT NULL GROUP BY document, recipe_id, outputs;

    INSERT INTO outcomes
    SELECT task, recipe_id, made.document, (
        SELECT min(rowid) FROM made AS same
        WHERE (same.document, same.recipe_id, same.outputs) = (made.document, made.recipe_id, made.outputs)
    ), error, redact_text(message, address), error NOT NULL AND retryable, http_status,
    redact_reached(final_url, address), attempts, page_count, asked, finished, CASE
        WHEN kind = 'replaced' THEN {Redo.LOST}
        WHEN stale = 1 THEN {Redo.ASKED}
        WHEN ocr != note('ocr') AND (stale OR kind = 'other') THEN {Redo.OTHER_OCR}
        WHEN stale = 3 THEN {Redo.UNCHECKED}
        ELSE 0 END, NULL
    FROM made JOIN sources ON sources.id = task WHERE recipe_id NOT NULL AND (kind != 'replaced' OR outputs NOT NULL)
    ORDER BY task, recipe_id, kind, error NOT NULL, ocr IS NOT note('ocr') AND ocr NOT NULL, finished DESC
    ON CONFLICT (source, recipe) DO UPDATE SET result = excluded.result WHERE result IS NULL;

    UPDATE job SET list_fingerprint = note('list'), kept_names = coalesce(note('kept'), '[]'), home = note('home'),
        ocr = note('ocr'), engine = note('engine'), cloud_job = note('aws job'), sample_size = note('sample'),
        is_refreshing = note('refreshing') NOT NULL, owns_refresh_report = note('refresh report') NOT NULL,
        seconds_a_source = note('seconds a source'), summary_stamp = iif(note('summarised') IS NULL, NULL, 'format 2');
    DROP TABLE made; DROP TABLE seen; DROP TABLE old_lines; DROP TABLE old_results; DROP TABLE old_shards;
    DROP TABLE old_costs; DROP TABLE shelf; DROP TABLE versions; DROP TABLE verdicts; DROP TABLE notes;
"""


def migrate_ledger(database: Database, root: Path) -> None:
    """Migrates a ledger in place. `root` is the job's folder."""
    notes: dict[str, Any] = dict(database.execute("SELECT * FROM notes"))
    options = json.loads(notes.get("options") or "{}")
    if is_first := database.value("PRAGMA user_version") == 1:
        notes["ocr"] = options.get("ocr_language", "eng") if options.get("ocr") == "auto" else "off"
        notes["aws job"] = notes.get("aws job") and json.dumps(json.loads(notes["aws job"]) | {"options": options})
    database.create_function("note", 1, notes.get)
    database.create_function("redact_cells", 1, _redact_cells)
    database.create_function("redact_listed", 1, redact_listed)
    database.create_function("redact_reached", 2, lambda url, source: url and redact_reached(url, source))
    database.create_function("redact_text", 2, lambda text, source: text and redact_text(text, source))
    database.create_function("bit_of", 1, lambda name: FORMATS[name].bit)
    database.create_function("shard_of", 1, _shard_of)
    database.create_function("destination", 2, _destination)
    database.create_function("with_checksums", 2, lambda outputs, made_at: _with_checksums(root, outputs, made_at))
    with database:
        database.executescript(f"BEGIN IMMEDIATE; {_LEDGER_1_TO_2 if is_first else ''} {_LEDGER_2_TO_3}")
        # Format 1 noted neither the job's folder, nor the list's path other than within its fingerprint.
        list_paths = notes.get("list paths") or json.dumps(ast.literal_eval(notes.get("list") or "()")[1:2])
        database.execute(
            "UPDATE job SET options = ?, list_paths = ?, home = coalesce(home, ?)",
            (json.dumps(_FIRST_PAGE | options), list_paths, _former_home(database, root.parent)),
        )
        database.execute(f"PRAGMA user_version = {schema.FORMAT}")


def migrate_backlog(database: Database) -> None:
    """Migrates a cloud job's tasks.sqlite."""
    first_step = _BACKLOG_1_TO_2 if database.value("PRAGMA user_version") == 1 else ""
    database.executescript(
        f"BEGIN; {first_step} {schema.BACKLOG_TABLES} {_COPY_BACKLOG} PRAGMA user_version = {schema.FORMAT}; COMMIT;"
    )


def migrate_spec(values: dict[str, object]) -> dict[str, object]:
    """Migrates a cloud job's spec.json, which has stated its format since format 3."""
    return values if "format" in values else _FIRST_PAGE | values


def _redact_cells(kept: str | None) -> str | None:
    return json.dumps(without_user_info(json.loads(kept))) if kept and "@" in kept else kept


def _shard_of(outputs: str) -> str | None:
    return next((file.container for file in decode_outputs(outputs) if file.is_packed), None)


def _destination(outputs: str, store_to_upload_to: str | None) -> str:
    file = decode_outputs(outputs)[0]
    store = without_member(file.name).rpartition("/shards/" if file.is_packed else "/files/")[0]
    return OutputOptions(store=store_to_upload_to or store, pack=file.is_packed).destination


def _with_checksums(root: Path, outputs: str, made_at: float) -> str:
    """Adds the checksums that format 1 lacked, for each file whose size and time show that it has not been edited."""

    def completed(file: StoredFile) -> StoredFile:
        path = root / file.name
        if file.checksum is not None or is_remote(file.name) or not os.access(path, os.R_OK):
            return file
        is_unedited = path.stat().st_size == file.size and path.stat().st_mtime <= made_at
        return stored_file(str(path), file.name) if is_unedited else file

    return encode_outputs(list(map(completed, decode_outputs(outputs))))


def _former_home(database: Database, home: Path) -> str | None:
    """Returns the job's former folder, inferred from where a file that is listed by a relative path is now."""
    query = "SELECT url, address FROM lines JOIN sources ON id = source WHERE host = '' LIMIT 100"
    paths = [Path(path) for as_listed, path in database.execute(query) if not os.path.isabs(as_listed)]
    for above, path in itertools.product([home, *home.parents], paths):
        for former in reversed(path.parents):
            if os.path.isfile(above / path.relative_to(former)):
                return str(former / home.relative_to(above))
    return None
