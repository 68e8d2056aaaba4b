"""The job's state, in one SQLite file: every line, every distinct source, and every result."""

import contextlib
import itertools
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from pdffleet.model.entry import Entry
from pdffleet.model.formats import FORMATS, Operation
from pdffleet.model.outcome import Outcome, Result, StoredFile
from pdffleet.store.ledger import schema
from pdffleet.store.ledger.backlog import Backlog, decode_outcome
from pdffleet.store.ledger.member_index import encode_member
from pdffleet.store.ledger.refresh import ChecksumOf, Refresh
from pdffleet.store.ledger.shards import Shards
from pdffleet.store.ledger.shelf import Shelf, Stale, decode_outputs
from pdffleet.store.ledger.versions import Versions

SUMMARY_PARTS = "summary parts"  # the key of the note on what the summary's files hold


class Recorded(NamedTuple):
    """Changes in the counts of lines."""

    done: int
    failed: int
    not_redone: int  # these failed, and keep their earlier result


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.backlog = Backlog(database)
        self.shelf = Shelf(database)
        self.shards = Shards(database)
        self.versions = Versions(database)
        self.refresh = Refresh(database, self.versions)

    @classmethod
    def at(cls, path: Path, writing: bool = False) -> Self:
        """Whoever is `writing` must hold the job's lock."""
        return cls(schema.connect(path, writing))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def replace_with(self, other: Self) -> None:
        other.database.backup(self.database)

    def recall(self, key: str) -> str | None:
        row = self.database.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def remember(self, key: str, value: str | None) -> None:
        with self.database:
            self._note(key, value)

    def take_list(self, entries: Iterable[Entry], fingerprint: str | None, kept_names: Collection[str]) -> None:
        """Replaces the lines, all or nothing. Results stay, so only what is new has to be done."""
        stream, bits = iter(entries), {None: None} | {name: row.bit for name, row in FORMATS.items()}
        with self._changing():
            self.database.execute("DELETE FROM lines")
            while batch := list(itertools.islice(stream, 5000)):
                tasks = [(entry.source, entry.host, encode_member(entry.member)) for entry in batch if entry.source]
                self._move_members([(source, member) for source, _, member in tasks if member])
                self.database.executemany("INSERT OR IGNORE INTO tasks (source, host, member) VALUES (?, ?, ?)", tasks)
                if any(entry.unsettled for entry in batch):
                    fingerprint = None
                self.database.executemany(
                    "INSERT INTO lines VALUES (?, ?, ?, (SELECT id FROM tasks WHERE source = ?), ?, ?)",
                    [(e.line, bits[e.operation], e.url, e.source, e.problem, e.kept) for e in batch],
                )
            self._note("list", fingerprint)
            self._note(SUMMARY_PARTS, None)
            self._note("kept", msgspec.json.encode(list(kept_names)).decode())

    def _move_members(self, members: list[tuple[str, str]]) -> None:
        """Notes their places in an archive that is listed anew. Those that may now come out otherwise are redone."""
        execute = self.database.execute
        query = """
            SELECT id, member IS NOT :new, json_extract(member, '$.checksum') IS NOT json_extract(:new, '$.checksum')
            FROM tasks WHERE source = :source AND (member IS NOT :new OR json_extract(:new, '$.problem') IS NULL
                AND EXISTS (SELECT 1 FROM results WHERE task = id AND version IS NULL
                            AND error IN ('not_found', 'corrupt_pdf')))"""  # it could not be got out of the archive
        for source, member in members:
            for task, has_moved, is_another_file in execute(query, {"source": source, "new": member}).fetchall():
                if has_moved:
                    execute("UPDATE tasks SET member = ? WHERE id = ?", (member, task))
                redo = f"SET stale = {Stale.ASKED} WHERE task = ? AND (? OR error IS NOT NULL AND version IS NULL)"
                for table in ("results", "shelf"):
                    execute(f"UPDATE {table} {redo}", (task, is_another_file))

    def move_files(self, new_path: Callable[[str, str | None], str | None]) -> None:
        """`new_path` is given each file, with its spelling in the list, and may give it a new place."""
        self.database.create_function("new_path", 2, new_path)
        with self.database:
            self.database.execute("""
                UPDATE OR IGNORE tasks SET source = coalesce(
                    new_path(source, (SELECT url FROM lines WHERE task = tasks.id)), source
                ) WHERE host = ''""")

    def use_options(self, recipes: Mapping[Operation, str], ocr: str, options: str) -> int:
        """Puts results that were made otherwise on the shelf, and takes fitting ones back.

        Returns how many successful results are no longer current.
        """
        set_aside, ocr_changed = 0, ocr != self.recall("ocr")
        changed = [name for name, recipe in recipes.items() if ocr_changed or recipe != self._recipe(name)]
        with self._changing() if changed else self.database:
            for name in changed:
                set_aside += self.shelf.exchange(FORMATS[name].bit, self._recipe(name), recipes[name], ocr)
                self._note(f"recipe {name}", recipes[name])
                self._note(SUMMARY_PARTS, None)
            self._note("ocr", ocr)
            self._note("options", options)
        return set_aside

    def redo(self, codes: Collection[str], retryable: bool = False) -> None:
        """Have the results with these errors or warnings done again. They stand until then."""
        tests, values = ["retryable" if retryable else "false"], []
        for code in codes:
            tests.append("error = ? OR instr(warnings, ?)")
            values += [code, code]
        if "failed_pages" in codes:
            with self.database:
                self.database.execute("""DELETE FROM runs WHERE instr(CAST(outcome AS TEXT), '"failed_pages":')""")
        for table in ("results", "shelf") if codes or retryable else ():
            if self.database.execute(f"SELECT 1 FROM {table} WHERE {' OR '.join(tests)}", values).fetchone():
                with self._changing():
                    self.database.execute(
                        f"UPDATE {table} SET stale = {Stale.ASKED} WHERE {' OR '.join(tests)}", values
                    )

    def redo_lost(
        self, in_sink: Callable[[StoredFile], bool], in_stash: Callable[[StoredFile], bool], doubted: Collection[str]
    ) -> None:
        """Have a result made again if one of its files is gone or cut short, as after a power failure.

        Packed files are looked at only in the `doubted` shards.
        """

        def run_is_intact(stored: bytes) -> bool:
            run = decode_outcome(stored)
            outputs = (output for result in run.results for output in result.outputs)
            return all(map(in_sink, outputs)) and (not run.page_models or in_stash(run.page_models))

        self.database.create_function("is_intact", 1, lambda outputs: all(map(in_sink, decode_outputs(outputs))))
        self.database.create_function("run_is_intact", 1, run_is_intact)
        with self.database:
            self.database.execute("DELETE FROM runs WHERE NOT run_is_intact(outcome)")
        # The outputs of one result are in one shard, whose name follows [[".
        shard, names = "substr(outputs, 4, instr(outputs, '.tar#'))", [msgspec.json.encode(list(doubted)).decode()]
        lost = f"outputs IS NOT NULL AND iif({shard} IN (SELECT value FROM json_each(?) UNION SELECT ''), "
        lost += "NOT is_intact(outputs), false)"
        if self.database.execute(f"SELECT 1 FROM results WHERE {lost}", names).fetchone():
            with self._changing():
                self.shelf.put(None, lost, names)

    @property
    def is_refreshing(self) -> bool:
        return bool(self.recall("refreshing"))

    def open_refresh(self) -> None:
        """Or go on with the one that is open."""
        with self._changing():
            self.refresh.mark()
            self._note("refreshing", "yes")

    def plan_rechecks(self) -> None:
        """After `plan`, which has to be repeated for what this puts off."""
        with self._changing():
            self.refresh.put_off_what_an_original_can_serve()
        self.backlog.use_rechecks(self.refresh.rechecks())

    def close_refresh(self) -> None:
        with self.database:
            self.refresh.clear()
            self._note("refreshing", None)

    def plan(self) -> None:
        """Set each task to do what its lines ask for and have no result for."""
        if self.recall("planned"):
            return
        asked = "SELECT coalesce(sum(DISTINCT operation), 0) FROM lines WHERE task = tasks.id"
        result = "SELECT 1 FROM results WHERE task = lines.task AND operation = lines.operation AND NOT stale"
        with self.database:
            execute = self.database.execute
            execute("UPDATE tasks SET todo = 0 WHERE todo > 0")
            execute(f"UPDATE tasks SET todo = ({asked} AND NOT EXISTS ({result}))")
            execute(f"UPDATE tasks SET again = again & ({asked} AND EXISTS ({result} AND retryable)) WHERE again > 0")
            self._note("planned", "yes")

    def record(
        self, outcomes: list[Outcome], recipes: Mapping[Operation, str], ocr: str, checksum_of: ChecksumOf
    ) -> Recorded:
        """Given the options that they were made with. A repeated outcome changes nothing."""
        current = {name: self._recipe(name) for name in recipes} if outcomes else {}
        changes, is_refreshing = [Recorded(0, 0, 0)], self.is_refreshing
        with self.database:
            for outcome in sorted(outcomes, key=lambda outcome: outcome.task):
                if outcome.run:
                    self.backlog.strike(outcome)
                    continue
                version = self.versions.add(outcome.task, outcome.version) if outcome.version else None
                first_made = self.refresh.judge(outcome, version, checksum_of) if is_refreshing else {}
                wanted, confirmed = [], []
                for result in outcome.results:
                    row = _row(outcome, result, ocr, version, first_made.get(result.operation) or time.time())
                    if (recipe := recipes[result.operation]) == current[result.operation]:
                        changes.append(self._record(row, result, outcome.retryable))
                        wanted.append(result)
                    else:
                        self.shelf.add(recipe, row)
                for operation in outcome.unchanged:
                    if change := self._confirm(outcome, operation, version):
                        changes.append(change)
                        confirmed.append(operation)
                if is_refreshing and version:
                    self.refresh.outdate_other_versions(outcome, version)
                self.backlog.strike(msgspec.structs.replace(outcome, results=wanted, unchanged=confirmed))
            if outcomes:
                self._note("summarised", None)
        return Recorded(*map(sum, zip(*changes, strict=True)))

    def _confirm(self, outcome: Outcome, operation: Operation, version: int | None) -> Recorded | None:
        """None where the result has since been lost or set aside."""
        execute, key, this = self.database.execute, (outcome.task, FORMATS[operation].bit), "task = ? AND operation = ?"
        found = execute(
            f"""SELECT iif(stale, (SELECT count(*) FROM lines WHERE {this}), 0) FROM results
                WHERE {this} AND version = ? AND stale IN (0, {Stale.UNCHECKED})""",
            (*key, *key, version),
        ).fetchone()
        if not found:
            return None
        execute(
            f"UPDATE results SET stale = 0, final_url = coalesce(?, final_url) WHERE {this}", (outcome.final_url, *key)
        )
        return Recorded(found[0], 0, 0)

    def _record(self, row: tuple[object, ...], new: Result, retryable: bool) -> Recorded:
        execute, key, this = self.database.execute, row[:2], "task = ? AND operation = ?"
        lines, provisional, exists, error, stale, ocr, attempts = execute(
            f"""SELECT (SELECT count(*) FROM lines WHERE {this}), again & ?,
                       finished, error, stale, ocr, results.attempts
                FROM tasks LEFT JOIN results ON {this} WHERE id = ?""",
            (*key, key[1], *key, key[0]),
        ).fetchone()
        was_done = exists and not stale
        # A row does not change for a last look that finds the same, since not every run is long enough for one.
        found_the_same = retryable and attempts and new.error == error
        overrules = (provisional and not found_the_same) or (error and not new.error)
        if was_done and not overrules:
            return Recorded(0, 0, 0)
        done = 0 if was_done else lines
        if exists and not error:
            if new.error:
                execute(f"UPDATE results SET stale = 0 WHERE {this}", key)
                return Recorded(done, 0, done)
            may_be_wanted_again = ocr not in (None, self.recall("ocr"))
            self.shelf.put(self._recipe(new.operation) if may_be_wanted_again else None, this, key)
        execute(f"REPLACE INTO results VALUES ({', '.join('?' * len(row))})", row)
        failed_before = lines if was_done and error else 0
        return Recorded(done, (lines if new.error else 0) - failed_before, 0)

    def _recipe(self, operation: Operation) -> str | None:
        return self.recall(f"recipe {operation}")

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        """A transaction after which the plan and the summary are out of date."""
        with self.database:
            yield
            self._note("planned", None)
            self._note("summarised", None)

    def _note(self, key: str, value: str | None) -> None:
        self.database.execute("REPLACE INTO notes VALUES (?, ?)", (key, value))


def _row(outcome: Outcome, result: Result, ocr: str, version: int | None, finished: float) -> tuple[object, ...]:
    """Of the table `results`."""
    outputs = msgspec.json.encode(result.outputs).decode() if result.outputs else None
    return (
        outcome.task, FORMATS[result.operation].bit, result.error, result.message, outcome.retryable, outputs,
        " ".join(result.warnings), result.snippet, outcome.http_status, outcome.final_url, outcome.attempts,
        outcome.page_count, finished, " ".join(map(str, result.failed_pages)), outcome.host,
        ocr if result.depends_on_ocr else None, 0, version,
    )  # fmt: skip
