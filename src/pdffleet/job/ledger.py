"""The job's state, in one SQLite file: every line, every distinct source, and every result."""

import contextlib
import itertools
import os
import sqlite3
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgspec

from pdffleet.engines import backlog
from pdffleet.engines.backlog import BITS, Backlog
from pdffleet.errors import UsageError
from pdffleet.job.lists.entry import Entry
from pdffleet.model import Operation, Outcome, Output

FORMAT = 1
_APPLICATION = 0x70646666  # "pdff"
_SCHEMA = f"""
BEGIN;
{backlog.SCHEMA}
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
CREATE TABLE results (
    task INTEGER, operation INTEGER,
    error TEXT, message TEXT, may_pass INTEGER,
    outputs TEXT,  -- JSON: a name and a size for each
    warnings TEXT, snippet TEXT,
    http_status INTEGER, final_url TEXT, attempts INTEGER, page_count INTEGER,
    finished REAL,
    PRIMARY KEY (task, operation)
) WITHOUT ROWID;
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
PRAGMA journal_mode = WAL;
"""
decode_outputs = msgspec.json.Decoder(list[Output]).decode


class Ledger:
    def __init__(self, path: Path) -> None:
        self._root = path.parent
        if not path.exists():
            _create(path)
        self.database = sqlite3.connect(path, timeout=30)
        try:
            self._prepare(path)
        except BaseException:
            self.database.close()
            raise
        self.backlog = Backlog(self.database)

    def close(self) -> None:
        self.database.close()

    def recall(self, key: str) -> str | None:
        row = self.database.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def remember(self, key: str, value: str | None) -> None:
        with self.database:
            self._note(key, value)

    def take_list(self, entries: Iterable[Entry], fingerprint: str | None, kept_names: Collection[str]) -> None:
        """Replaces the lines, all or nothing. Results stay, so only what is new has to be done."""
        execute, stream = self.database.execute, iter(entries)
        with self._changing():
            execute("DELETE FROM lines")
            while batch := list(itertools.islice(stream, 5000)):
                self.database.executemany(
                    "INSERT OR IGNORE INTO tasks (source, host) VALUES (?, ?)",
                    [(entry.source, entry.host) for entry in batch if entry.source],
                )
                self.database.executemany(
                    "INSERT INTO lines VALUES (?, ?, ?, (SELECT id FROM tasks WHERE source = ?), ?, ?)",
                    [(e.line, e.operation and BITS[e.operation], e.url, e.source, e.problem, e.kept) for e in batch],
                )
            self._note("list", fingerprint)
            self._note("kept", msgspec.json.encode(list(kept_names)).decode())

    def use_recipe(self, operation: Operation, recipe: str) -> None:
        """Results made with other options are forgotten, and their files removed unless someone has changed them."""
        key = f"recipe {operation}"
        if self.recall(key) == recipe:
            return
        self._remove_files("operation = ?", [BITS[operation]])
        with self._changing():
            self.database.execute("DELETE FROM results WHERE operation = ?", (BITS[operation],))
            self._note(key, recipe)

    def forget(self, codes: Collection[str], those_that_may_pass: bool) -> None:
        """Have the results with these errors or warnings done again."""
        tests = ["may_pass"] * those_that_may_pass + ["(error = ? OR instr(warnings, ?))"] * len(codes)
        condition, values = " OR ".join(tests), [code for code in codes for _ in range(2)]
        if tests and self.database.execute(f"SELECT 1 FROM results WHERE {condition}", values).fetchone():
            self._remove_files(condition, values)
            with self._changing():
                self.database.execute(f"DELETE FROM results WHERE {condition}", values)

    def forget_lost_files(self) -> None:
        """Have a result made again if one of its files is gone or cut short, as after a power failure."""
        self.database.create_function("is_intact", 1, self._is_intact)
        condition = "outputs IS NOT NULL AND NOT is_intact(outputs)"
        if self.database.execute(f"SELECT 1 FROM results WHERE {condition}").fetchone():
            with self._changing():
                self.database.execute(f"DELETE FROM results WHERE {condition}")

    def plan(self) -> None:
        """Set each task to do what its lines ask for and have no result for."""
        if self.recall("planned"):
            return
        with self.database:
            self.database.execute("UPDATE tasks SET todo = 0 WHERE todo > 0")
            self.database.execute("""
                UPDATE tasks SET todo = coalesce((
                    SELECT sum(DISTINCT operation) FROM lines WHERE task = tasks.id AND NOT EXISTS (
                        SELECT 1 FROM results WHERE task = lines.task AND operation = lines.operation)
                ), 0)""")
            self._note("planned", "yes")

    def record(self, outcomes: list[Outcome]) -> tuple[int, int]:
        """Returns how many lines this finished, and how many of those failed. A repeated outcome is ignored."""
        execute, now = self.database.execute, time.time()
        done = failed = 0
        with self.database:
            for outcome in sorted(outcomes, key=lambda outcome: outcome.task):
                for result in outcome.results:
                    key = (outcome.task, BITS[result.operation])
                    if not execute(
                        "UPDATE tasks SET todo = todo - ? WHERE id = ? AND todo & ?", (key[1], *key)
                    ).rowcount:
                        continue
                    outputs = msgspec.json.encode(result.outputs).decode() if result.outputs else None
                    execute(
                        "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        (
                            *key, result.error, result.message, outcome.may_pass, outputs, " ".join(result.warnings),
                            result.snippet, outcome.http_status, outcome.final_url, outcome.attempts,
                            outcome.page_count, now,
                        ),
                    )  # fmt: skip
                    lines = execute("SELECT count(*) FROM lines WHERE task = ? AND operation = ?", key).fetchone()[0]
                    done += lines
                    failed += lines if result.error else 0
        return done, failed

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        """A transaction after which the plan and the summary are out of date."""
        with self.database:
            yield
            self._note("planned", None)
            self._note("summarised", None)

    def _note(self, key: str, value: str | None) -> None:
        self.database.execute("REPLACE INTO notes VALUES (?, ?)", (key, value))

    def _is_intact(self, outputs: str) -> bool:
        for output in decode_outputs(outputs):
            if not output.name.startswith("s3://"):
                try:
                    if os.stat(os.path.join(self._root, output.name)).st_size < output.size:
                        return False
                except OSError:
                    return False
        return True

    def _remove_files(self, condition: str, values: list[int] | list[str]) -> None:
        query = f"SELECT outputs, finished FROM results WHERE outputs IS NOT NULL AND ({condition})"
        for outputs, finished in self.database.execute(query, values):
            for output in decode_outputs(outputs):
                path = self._root / output.name
                with contextlib.suppress(OSError):
                    status = path.stat()
                    if status.st_size == output.size and status.st_mtime <= finished:
                        path.unlink()
                        path.parent.rmdir()  # fails unless it is empty

    def _prepare(self, path: Path) -> None:
        try:
            application, version = self.database.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            application, version = None, 0
        if application != _APPLICATION:
            raise UsageError(f"{path} is damaged, or is not pdffleet's. Move it away, or change OUTPUT.")
        if version > FORMAT:
            raise UsageError(f"{path} was written by a newer pdffleet (format {version}). Upgrade to open it.")
        self.database.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000; PRAGMA journal_size_limit = 16000000;"
        )


def _create(path: Path) -> None:
    """Under another name first, so that `status` never meets half a ledger."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".pdffleet-") as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)  # it holds links with their passwords, and --header
        with contextlib.closing(sqlite3.connect(draft)) as database:
            database.executescript(_SCHEMA)
        draft.rename(path)
