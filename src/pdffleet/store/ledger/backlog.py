"""The tasks still to do, in SQLite so that memory use is constant. The ledger and the AWS manager each hold one."""

import contextlib
import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import astuple, replace

from pdffleet.model.cost import Cost
from pdffleet.model.formats import FORMATS, Operation
from pdffleet.model.outcome import Outcome, Result
from pdffleet.model.task import CachedState, HeldOriginal, Task
from pdffleet.store.ledger import schema
from pdffleet.store.ledger.database import Database
from pdffleet.store.ledger.member_index import decode_member

_IDS = 1 << 40  # a task's position in its host's queue is its attempts times this, plus its ID
_TASKS = "queue CROSS JOIN sources ON id = source"

decode_outcome = msgspec.json.Decoder(Outcome).decode
_decode_cached = msgspec.json.Decoder(CachedState).decode


@functools.cache
def operations_in(bits: int) -> tuple[Operation, ...]:
    return tuple(name for name, row in FORMATS.items() if bits & row.bit)


def bits_of(operations: Iterable[Operation]) -> int:
    return sum(FORMATS[name].bit for name in operations)


def slim_outcome(outcome: Outcome) -> Outcome:
    """Returns the outcome without the fields that `Backlog.settle` does not need."""
    if outcome.run:
        return outcome
    results = [Result(result.operation) for result in outcome.results]
    return replace(outcome, results=results, version=None, tracebacks=[], spent=[], cost=Cost())


def _task(
    id: int, address: str, host: str, bits: int, attempt: int, cached: str | None, staged: str | None, member: str
) -> Task:
    state, place = _decode_cached(cached) if cached else None, decode_member(member) if member else None
    return Task(id, address, host, operations_in(bits), attempt, cached=state, staged_validator=staged, member=place)


class TaskLines:
    """A subset of the tasks, as a queue for each host. Tasks that were never tried come first."""

    def __init__(self, database: Database, bits: str, attempt: str, condition: str = "true") -> None:
        self._database = database
        self._select = f"""SELECT attempts * {_IDS} + id, id, address, queue.host, {bits}, {attempt}, cached,
            staged_validator, member FROM {_TASKS} WHERE {bits} > 0 AND {condition} AND queue.host = ?"""
        self._hosts = f"SELECT host FROM queue WHERE {bits} > 0 AND {condition}"

    def host_after(self, host: str | None) -> str | None:
        """Returns the next host, in alphabetical order, that has a task."""
        query = f"{self._hosts} AND host {'>=' if host is None else '>'} ? ORDER BY host LIMIT 1"
        found: str | None = self._database.value(query, host or "")
        return found

    def tasks_of(self, host: str, after: int, limit: int) -> list[tuple[int, Task]]:
        """Returns up to `limit` of the host's tasks after the queue position `after`, each with its position."""
        execute, (attempts, id) = self._database.execute, divmod(after, _IDS)
        # Two queries, since SQLite seeks on neither an OR nor a row value that ends in the rowid.
        query = f"{self._select} AND attempts = ? AND source > ? ORDER BY source LIMIT ?"
        found = execute(query, (host, attempts, id, limit)).fetchall()
        if more := limit - len(found):
            query = f"{self._select} AND attempts > ? ORDER BY attempts, source LIMIT ?"
            found += execute(query, (host, attempts, more))
        return [(place, _task(*columns)) for place, *columns in found]

    def last_place(self, host: str, like: int) -> int:
        """Returns the last queue position among the tasks with as many attempts as the one at position `like`."""
        query = f"{self._select} AND attempts = ? ORDER BY source DESC LIMIT 1"
        return int(self._database.value(query, host, like // _IDS) or like)


class Backlog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._execute = database.execute

    @classmethod
    def at(cls, path: Path | str) -> Self:
        """Opens or creates a standalone backlog. It is not synced to disk, since it can be rebuilt."""
        database = Database(path)
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        if not (version := database.value("PRAGMA user_version")):
            database.executescript(f"{schema.BACKLOG_TABLES} PRAGMA user_version = {schema.FORMAT};")
        elif version < schema.FORMAT:
            from pdffleet.store.ledger import migrations

            migrations.migrate_backlog(database)
        return cls(database)

    def __len__(self) -> int:
        return int(self._database.value("SELECT count(*) FROM queue WHERE todo > 0"))

    def __iter__(self) -> Iterator[Task]:
        columns = "id, address, queue.host, todo, 1, cached, staged_validator, member"
        query, after = f"SELECT {columns} FROM {_TASKS} WHERE todo > 0 AND source > ? ORDER BY source LIMIT 1000", 0
        while rows := self._execute(query, (after,)).fetchall():
            yield from (_task(*row) for row in rows)
            after = rows[-1][0]

    def tasks_by_host(self) -> Iterator[tuple[str, int]]:
        return self._execute("SELECT host, count(*) FROM queue WHERE todo > 0 GROUP BY host")

    def tasks_by_operation(self) -> Counter[Operation]:
        counts: Counter[Operation] = Counter()
        for bits, tasks in self._execute("SELECT todo, count(*) FROM queue WHERE todo > 0 GROUP BY todo"):
            counts.update(dict.fromkeys(operations_in(bits), tasks))
        return counts

    def has_work(self) -> bool:
        return any(self._database.value(f"SELECT 1 FROM queue WHERE {bits} > 0") for bits in ("todo", "again"))

    def undone(self) -> TaskLines:
        return TaskLines(self._database, "todo", "1")

    def provisional(self, due_after: float, due_by: float) -> TaskLines:
        """Returns the failed tasks whose final retry falls due within these times."""
        return TaskLines(self._database, "again", "attempts + 1", f"due > {due_after!r} AND due <= {due_by!r}")

    def url_that_answered(self, host: str) -> str | None:
        url: str | None = self._database.value("SELECT url FROM probe_urls WHERE host = ?", host)
        return url

    def last_to_answer(self, count: int) -> list[tuple[str, str]]:
        return self._execute("SELECT host, url FROM probe_urls ORDER BY rowid DESC LIMIT ?", (count,)).fetchall()

    def finished_runs(self, task: int, document: str) -> list[Outcome]:
        rows = self._execute("SELECT outcome FROM page_runs WHERE source = ? AND document_key = ?", (task, document))
        return [decode_outcome(outcome) for (outcome,) in rows]

    def has_finished_runs(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM page_runs"))

    def add(self, tasks: Iterable[Task]) -> None:
        with self._database.transaction():
            for task in tasks:
                self._execute("INSERT INTO sources (id, address, host) VALUES (?, ?, ?)", astuple(task)[:3])
                row = (task.id, task.host, bits_of(task.operations))
                self._execute("INSERT INTO queue (source, host, todo) VALUES (?, ?, ?)", row)

    def copy_to(self, path: Path) -> None:
        """Writes the undone tasks to a backlog of their own."""
        sources = f"SELECT id, address, queue.host, member FROM {_TASKS} WHERE todo > 0 ORDER BY source"
        queue = (
            "SELECT source, host, todo, attempts, cached, staged_validator FROM queue WHERE todo > 0 ORDER BY source"
        )
        with contextlib.closing(self.at(path)._database) as copy, copy.transaction():
            copy.executemany(
                "INSERT INTO sources (id, address, host, member) VALUES (?, ?, ?, ?)", self._execute(sources)
            )
            copy.executemany("INSERT INTO queue VALUES (?, ?, ?, 0, NULL, ?, ?, ?)", self._execute(queue))

    def use_cached(self, states: Iterable[tuple[int, CachedState]]) -> None:
        """Sets these tasks' cached state, and clears the others'. A task with a stored original needs no host slot."""
        rows = ((_encode(state), isinstance(state, HeldOriginal), task) for task, state in states)
        with self._database.transaction():
            self._execute("""
                UPDATE queue SET cached = NULL, staged_validator = NULL,
                    host = (SELECT host FROM sources WHERE id = source)
                WHERE cached IS NOT NULL OR staged_validator IS NOT NULL""")
            self._database.executemany(
                "UPDATE queue SET cached = ?1, host = iif(?2, '', host), again = iif(?2, 0, again) WHERE source = ?3",
                rows,
            )

    def note_staged(self, tasks: Iterable[Task]) -> None:
        rows = ((task.staged_validator, task.id) for task in tasks)
        with self._database.transaction():
            self._database.executemany("UPDATE queue SET staged_validator = ? WHERE source = ?", rows)

    def settle(self, outcomes: Iterable[Outcome]) -> None:
        """Records that these outcomes' operations are done, in one transaction."""
        with self._database.transaction():
            for outcome in outcomes:
                self.mark_done(outcome, outcome.operations)

    def mark_done(self, outcome: Outcome, done: Iterable[Operation]) -> None:
        """Removes the `done` operations from the outcome's task, or records a finished run of pages."""
        execute, task = self._execute, outcome.task
        if run := outcome.run:
            execute("REPLACE INTO page_runs VALUES (?, ?, ?, ?)", (task, run.document.key, run.first, _encode(outcome)))
            return
        bits, due = bits_of(done), outcome.final_retry_at
        execute(
            "UPDATE queue SET todo = todo & ~?1, again = again & ~?1 | ?2, attempts = ?3, due = ?4 WHERE source = ?5",
            (bits, 0 if due is None else bits, (outcome.attempts or 0) if outcome.retryable else 0, due, task),
        )
        if outcome.document_key:
            execute("DELETE FROM page_runs WHERE source = ? AND document_key = ?", (task, outcome.document_key))
        if outcome.host:
            execute("INSERT OR IGNORE INTO probe_urls SELECT host, address FROM sources WHERE id = ?", (task,))
        if outcome.http_status and outcome.attempts and not outcome.retryable:
            answered = "INSERT OR IGNORE INTO probe_urls SELECT coalesce(?, host), ? FROM sources WHERE id = ?"
            execute(answered, (outcome.host, outcome.final_url, task))

    def reopen_provisional(self) -> None:
        self._execute("UPDATE queue SET todo = todo | again WHERE again > 0")

    def conclude(self) -> None:
        """Makes all failures final when a job ends, and forgets the probe URLs, so a later run judges hosts anew."""
        with self._database.transaction():
            self._execute("DELETE FROM queue WHERE todo = 0")
            self._execute("UPDATE queue SET again = 0 WHERE again > 0")
            self._execute("DELETE FROM probe_urls")

    def close(self) -> None:
        self._database.close()


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()
