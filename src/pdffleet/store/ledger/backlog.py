"""The tasks still to do, in SQLite so that memory stays flat. The ledger and the AWS manager each hold one."""

import contextlib
import functools
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import replace

from pdffleet.model.cost import Cost
from pdffleet.model.formats import FORMATS, Operation
from pdffleet.model.outcome import Outcome, Result
from pdffleet.model.task import HeldOriginal, Prior, Recheck, Task
from pdffleet.store.ledger import schema
from pdffleet.store.ledger.member_index import decode_member

_IDS = 1 << 40  # a task's place in its host's line is its attempts times this, plus its id

_TASKS = "tasks LEFT JOIN priors ON task = id"
_NO_COST = Cost()

decode_outcome = msgspec.json.Decoder(Outcome).decode
_decode_prior = msgspec.json.Decoder(Prior).decode


@functools.cache
def operations_in(bits: int) -> tuple[Operation, ...]:
    return tuple(name for name, row in FORMATS.items() if bits & row.bit)


def bits_of(operations: Iterable[Operation]) -> int:
    return sum(FORMATS[name].bit for name in operations)


def struck_part(outcome: Outcome) -> Outcome:
    """Without all that `Backlog.strike` does not read."""
    if outcome.run:
        return outcome
    results = [Result(result.operation) for result in outcome.results]
    return replace(outcome, results=results, version=None, tracebacks=[], spent=[], cost=_NO_COST)


def _task(
    id: int,
    source: str,
    host: str,
    bits: int,
    attempt: int,
    stored: bytes | None,
    staged: str | None,
    place: str | None,
) -> Task:
    prior = _decode_prior(stored) if stored else None
    member = decode_member(place) if place else None
    return Task(id, source, host, operations_in(bits), attempt, prior=prior, staged_validator=staged, member=member)


class TaskLines:
    """Some of the tasks, in a line for each host. Those that were never tried stand first."""

    def __init__(self, database: sqlite3.Connection, bits: str, attempt: str, condition: str = "true") -> None:
        self._execute = database.execute
        self._columns = f"attempts * {_IDS} + id, id, source, queue, {bits}, {attempt}, prior, staged_validator, member"
        self._from = f"FROM {_TASKS} WHERE {bits} > 0 AND {condition}"

    def host_after(self, host: str | None) -> str | None:
        """The next host, in alphabetical order, that has a task."""
        query = f"SELECT queue {self._from} AND queue {'>=' if host is None else '>'} ? ORDER BY queue LIMIT 1"
        found: tuple[str | None] = self._execute(query, (host or "",)).fetchone() or (None,)
        return found[0]

    def tasks_of(self, host: str, after: int, limit: int) -> list[tuple[int, Task]]:
        """Each with its place."""
        attempts, id = divmod(after, _IDS)
        select = f"SELECT {self._columns} {self._from} AND queue = ?"
        # Two queries, since SQLite seeks on neither an OR nor a row value that ends in the rowid.
        rows = self._execute(f"{select} AND attempts = ? AND id > ? ORDER BY id LIMIT ?", (host, attempts, id, limit))
        found = rows.fetchall()
        if more := limit - len(found):
            found += self._execute(f"{select} AND attempts > ? ORDER BY attempts, id LIMIT ?", (host, attempts, more))
        return [(place, _task(*columns)) for place, *columns in found]

    def last_place(self, host: str, like: int) -> int:
        """Of the tasks that were tried as often as the one at the place `like`."""
        query = f"SELECT {self._columns} {self._from} AND queue = ? AND attempts = ? ORDER BY id DESC LIMIT 1"
        found: tuple[int] = self._execute(query, (host, like // _IDS)).fetchone() or (like,)
        return found[0]


class Backlog:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @classmethod
    def at(cls, path: Path | str) -> Self:
        """A backlog by itself, which can be made again if it is lost."""
        database = sqlite3.connect(path, check_same_thread=False)
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        schema.migrate(database, schema.BACKLOG_MIGRATIONS)
        return cls(database)

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM tasks WHERE todo > 0").fetchone()[0])

    def __iter__(self) -> Iterator[Task]:
        columns = "id, source, queue, todo, 1, prior, staged_validator, member"
        query, after = f"SELECT {columns} FROM {_TASKS} WHERE todo > 0 AND id > ? ORDER BY id LIMIT 1000", 0
        while rows := self._database.execute(query, (after,)).fetchall():
            yield from (_task(*row) for row in rows)
            after = rows[-1][0]

    def tasks_by_host(self) -> Iterator[tuple[str, int]]:
        return self._database.execute("SELECT queue, count(*) FROM tasks WHERE todo > 0 GROUP BY queue")

    def tasks_by_operation(self) -> Counter[Operation]:
        counts: Counter[Operation] = Counter()
        for bits, tasks in self._database.execute("SELECT todo, count(*) FROM tasks WHERE todo > 0 GROUP BY todo"):
            counts.update(dict.fromkeys(operations_in(bits), tasks))
        return counts

    def has_work(self) -> bool:
        return any(
            self._database.execute(f"SELECT 1 FROM tasks WHERE {bits} > 0").fetchone() for bits in ("todo", "again")
        )

    def undone(self) -> TaskLines:
        return TaskLines(self._database, "todo", "1")

    def provisional(self, due_after: float, due_by: float) -> TaskLines:
        return TaskLines(self._database, "again", "attempts + 1", f"due > {due_after!r} AND due <= {due_by!r}")

    def url_that_answered(self, host: str) -> str | None:
        found: tuple[str] | None = self._database.execute("SELECT url FROM answered WHERE host = ?", (host,)).fetchone()
        return found[0] if found else None

    def last_to_answer(self, count: int) -> list[tuple[str, str]]:
        return self._database.execute("SELECT host, url FROM answered ORDER BY rowid DESC LIMIT ?", (count,)).fetchall()

    def finished_runs(self, task: int, document: str) -> list[Outcome]:
        rows = self._database.execute("SELECT outcome FROM runs WHERE task = ? AND document = ?", (task, document))
        return [decode_outcome(outcome) for (outcome,) in rows]

    def add(self, tasks: Iterable[Task]) -> None:
        rows = ((task.id, task.source, task.host, bits_of(task.operations)) for task in tasks)
        with self._database:
            self._database.executemany("INSERT INTO tasks (id, source, host, todo) VALUES (?, ?, ?, ?)", rows)

    def copy_to(self, path: Path) -> None:
        """What is undone, as a backlog by itself."""
        undone = self._database.execute(
            "SELECT id, source, queue, todo, attempts, 0, NULL, 0, member FROM tasks WHERE todo > 0"
        )
        priors = self._database.execute("SELECT priors.* FROM priors JOIN tasks ON id = task WHERE todo > 0")
        with contextlib.closing(self.at(path)) as copy, copy._database as database:
            database.executemany("INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", undone)
            database.executemany("INSERT INTO priors VALUES (?, ?, ?)", priors)

    def use_originals(self, originals: Iterable[tuple[int, HeldOriginal]]) -> None:
        """By task. These wait for no host."""
        rows = ((task, msgspec.json.encode(original)) for task, original in originals)
        with self._database:
            if self._database.executemany("INSERT INTO priors (task, prior) VALUES (?, ?)", rows).rowcount > 0:
                self._database.execute("UPDATE tasks SET held = 1, again = 0 WHERE id IN (SELECT task FROM priors)")

    def use_rechecks(self, rechecks: Iterable[tuple[int, Recheck]]) -> None:
        rows = ((task, msgspec.json.encode(recheck)) for task, recheck in rechecks)
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO priors (task, prior) VALUES (?, ?)", rows)

    def note_staged(self, tasks: Iterable[Task]) -> None:
        note = """INSERT INTO priors VALUES (?, NULL, ?)
            ON CONFLICT (task) DO UPDATE SET staged_validator = excluded.staged_validator"""
        with self._database:
            self._database.executemany(note, ((task.id, task.staged_validator) for task in tasks))

    def forget_priors(self) -> bool:
        """Returns whether a task that was to be converted from its original is still undone."""
        held = "id IN (SELECT task FROM priors) AND held"
        with self._database:
            undone = self._database.execute(f"SELECT 1 FROM tasks WHERE {held} AND todo > 0").fetchone()
            self._database.execute(f"UPDATE tasks SET held = 0 WHERE {held}")
            self._database.execute("DELETE FROM priors")
        return bool(undone)

    def settle(self, outcomes: Iterable[Outcome]) -> None:
        with self._database:
            for outcome in outcomes:
                self.strike(outcome)

    def strike(self, outcome: Outcome) -> None:
        """Within the caller's transaction."""
        execute, task = self._database.execute, outcome.task
        if run := outcome.run:
            row = (task, run.document.key, run.first, msgspec.json.encode(outcome))
            execute("REPLACE INTO runs VALUES (?, ?, ?, ?)", row)
            return
        bits = bits_of(result.operation for result in outcome.results) | bits_of(outcome.unchanged)
        again = 0 if outcome.look_again_at is None else bits
        attempts = (outcome.attempts or 0) if outcome.retryable else 0
        execute(
            "UPDATE tasks SET todo = todo & ~?, again = again & ~? | ?, attempts = ?, due = ? WHERE id = ?",
            (bits, bits, again, attempts, outcome.look_again_at, task),
        )
        if outcome.document:
            execute("DELETE FROM runs WHERE task = ? AND document = ?", (task, outcome.document))
        if outcome.host:
            execute("INSERT OR IGNORE INTO answered SELECT host, source FROM tasks WHERE id = ?", (task,))
        if outcome.http_status and outcome.attempts and not outcome.retryable:
            answered = "INSERT OR IGNORE INTO answered SELECT coalesce(?, host), ? FROM tasks WHERE id = ?"
            execute(answered, (outcome.host, outcome.final_url, task))

    def reopen_provisional(self) -> None:
        with self._database:
            self._database.execute("UPDATE tasks SET todo = todo | again WHERE again > 0")

    def conclude(self) -> None:
        """The job has come to its end, so its failures are final, and a later run judges each host afresh."""
        with self._database:
            self._database.execute("UPDATE tasks SET again = 0 WHERE again > 0")
            self._database.execute("DELETE FROM answered")

    def close(self) -> None:
        self._database.close()
