"""Results that were made with other options, or have been replaced. Only --prune deletes them."""

import enum
import itertools
import sqlite3
from collections.abc import Iterator, Sequence

import msgspec

from pdffleet.model.outcome import StoredFile
from pdffleet.store.ledger.backlog import decode_outcome

decode_outputs = msgspec.json.Decoder(list[StoredFile]).decode

# What is left of a result that lost a file is kept until something has taken its place.
_UNUSED = """(recipe IS NOT NULL OR EXISTS (
    SELECT 1 FROM results WHERE task = shelf.task AND operation = shelf.operation AND error IS NULL))"""


class Stale(enum.IntEnum):
    """Why a result is to be redone."""

    ASKED = 1
    OTHER_OCR = 2  # which ends if the option is changed back
    UNCHECKED = 3  # which ends if a refresh finds its source unchanged


class Shelf:
    """A result with no recipe has been replaced, and is never taken back. Changes join the caller's transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, recipe: str, row: Sequence[object]) -> None:
        self._database.execute(f"INSERT INTO shelf VALUES (?{', ?' * len(row)})", (recipe, *row))

    def put(self, recipe: str | None, condition: str, values: Sequence[object] = ()) -> int:
        """Moves current results here. Returns how many of them have outputs."""
        execute = self._database.execute
        (last,) = execute("SELECT coalesce(max(rowid), 0) FROM shelf").fetchone()
        execute(f"INSERT INTO shelf SELECT ?, * FROM results WHERE {condition}", (recipe, *values))
        execute(
            "DELETE FROM results WHERE (task, operation) IN (SELECT task, operation FROM shelf WHERE rowid > ?)",
            (last,),
        )
        return int(execute("SELECT count(outputs) FROM shelf WHERE rowid > ?", (last,)).fetchone()[0])

    def exchange(self, bit: int, old_recipe: str | None, recipe: str, ocr: str) -> int:
        """Makes an operation's results those for `recipe`. Returns how many with outputs are no longer current."""
        execute, wanted = self._database.execute, (bit, recipe, ocr)
        set_aside = self.put(old_recipe, "operation = ?", [bit]) if recipe != old_recipe else 0

        fits = "shelf.operation = ? AND recipe = ? AND coalesce(shelf.ocr = ?, true)"
        same_task = "shelf.task = results.task AND shelf.operation = results.operation"
        better = f"EXISTS (SELECT 1 FROM shelf WHERE {same_task} AND {fits} AND error IS NULL)"
        set_aside += self.put(recipe, f"(ocr != ? OR error IS NOT NULL) AND {better}", (ocr, *wanted))

        execute(
            f"""CREATE TEMP TABLE taken AS SELECT max(rowid) AS id FROM shelf
                WHERE {fits} AND NOT EXISTS (SELECT 1 FROM results WHERE {same_task})
                AND NOT (error IS NOT NULL AND task IN (SELECT task FROM shelf WHERE {fits} AND error IS NULL))
                GROUP BY task""",
            (*wanted, *wanted),
        )
        columns = ", ".join(name for (name,) in execute("SELECT name FROM pragma_table_info('results')"))
        execute(f"INSERT INTO results SELECT {columns} FROM shelf WHERE rowid IN taken")
        execute("DELETE FROM shelf WHERE rowid IN taken")
        execute("DROP TABLE taken")

        redo = f"UPDATE results SET stale = iif(ocr = ?, iif(stale = {Stale.OTHER_OCR}, 0, stale), {Stale.OTHER_OCR})"
        execute(f"{redo} WHERE operation = ? AND ocr IS NOT NULL AND stale != {Stale.ASKED}", (ocr, bit))
        count = f"SELECT count(*) FROM results WHERE operation = ? AND stale = {Stale.OTHER_OCR}"
        return set_aside + int(execute(count, (bit,)).fetchone()[0])

    def unused_files(self) -> Iterator[tuple[StoredFile, float]]:
        """With the time when each was made. Of a shard, one member, and only if no member is in use."""
        execute, candidates = self._database.execute, self._earlier_files()
        execute(
            "CREATE TEMP TABLE IF NOT EXISTS seen (name TEXT PRIMARY KEY) WITHOUT ROWID"
        )  # before any query is open
        execute("DELETE FROM seen")
        if not (first := next(candidates, None)):
            return
        note = "INSERT OR IGNORE INTO seen VALUES (?)"
        for (outputs,) in execute("SELECT outputs FROM results WHERE outputs IS NOT NULL"):  # twins share files
            self._database.executemany(note, [(file.container,) for file in decode_outputs(outputs)])
        for file, made_at in itertools.chain([first], candidates):
            if execute(note, (file.container,)).rowcount:
                yield file, made_at

    def clear(self) -> None:
        with self._database:
            self._database.execute(f"DELETE FROM shelf WHERE {_UNUSED}")
            self._database.execute("DELETE FROM runs")

    def holds_runs(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM runs").fetchone())

    def _earlier_files(self) -> Iterator[tuple[StoredFile, float]]:
        """They include the pages of long documents that were never finished."""
        execute = self._database.execute
        for outputs, finished in execute(
            f"SELECT outputs, finished FROM shelf WHERE outputs IS NOT NULL AND {_UNUSED}"
        ):
            yield from ((file, finished) for file in decode_outputs(outputs))
        for (stored,) in execute("SELECT outcome FROM runs"):
            yield from ((file, 0) for result in decode_outcome(stored).results for file in result.outputs)
