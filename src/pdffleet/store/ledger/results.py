"""The `results` table and its files: which can be shared, which are lost, and which are no longer used."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import json

from pdffleet.model.formats import Operation
from pdffleet.model.outcome import Result, StoredFile, decode_outputs, encode_outputs
from pdffleet.model.version import Version
from pdffleet.model.warnings import WarningCase
from pdffleet.store.ledger.backlog import decode_outcome, operations_in
from pdffleet.store.ledger.database import Database
from pdffleet.store.ledger.schema import CURRENT_RECIPES, Redo
from pdffleet.store.sinks.contract import without_member

_OF_HASH = "documents CROSS JOIN results ON document = documents.id WHERE sha256 = ?"
_MAY_BE_SHARED = "destination = ? AND coalesce(ocr = ?, true)"
_IS_USED = "results.id IN (SELECT result FROM outcomes WHERE result IS NOT NULL)"


class Stored(NamedTuple):
    """A row of the table `results`."""

    id: int
    outputs: list[StoredFile]
    warnings: list[WarningCase]
    page_count: int | None


class Results:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._execute = database.execute

    def add(
        self, result: Result, document: int | None, recipe: int, ocr: str, destination: str | None, pages: int | None
    ) -> int | None:
        """Inserts a result, and returns its ID."""
        shard = next((file.container for file in result.outputs if file.is_packed), None)
        are_pages_known = all(case in result.warning_pages for case in result.warnings)
        return self._execute(
            f"INSERT INTO results VALUES (NULL, ?, ?, ?, ?, (SELECT id FROM shards WHERE name = ?){', ?' * 9})",
            (
                document, recipe, ocr if result.depends_on_ocr else None, destination, shard,
                encode_outputs(result.outputs), " ".join(result.warnings), result.snippet,
                " ".join(map(str, result.failed_pages)), pages,
                json.encode(result.warning_pages).decode() if are_pages_known else None,
                None if result.scanned_pages is None else " ".join(map(str, result.scanned_pages)),
                result.language, result.chunk_ids,
            ),
        ).lastrowid  # fmt: skip

    def operations_to_share(self, sha256: str, destination: str, ocr: str) -> tuple[Operation, ...]:
        """Returns the operations for which these bytes have a result under the current options."""
        query = f"""SELECT sum(operation) FROM recipes
            WHERE is_current AND id IN (SELECT recipe FROM {_OF_HASH} AND {_MAY_BE_SHARED})"""
        return operations_in(self._database.value(query, bytes.fromhex(sha256), destination, ocr) or 0)

    def to_share(self, sha256: str, recipe: int, destination: str, ocr: str) -> Stored | None:
        condition = f"{_OF_HASH} AND recipe = ? AND {_MAY_BE_SHARED}"
        return self._first(condition, bytes.fromhex(sha256), recipe, destination, ocr)

    def possibly_of(self, version: Version, source: int, recipe: int) -> Stored | None:
        """Returns the source's own result if it may be of this version, but a missing hash prevents a comparison."""
        condition = f"""outcomes JOIN results ON results.id = result JOIN documents ON documents.id = outcomes.document
            WHERE source = ? AND outcomes.recipe = ? AND error IS NULL AND NOT redo & {Redo.LOST | Redo.OTHER_OCR}
            AND coalesce(size = ?, true) AND (sha256 IS NULL OR ? IS NULL)"""
        return self._first(condition, source, recipe, version.size, version.sha256)

    def stop_sharing(self, id: int) -> None:
        self._execute("UPDATE results SET destination = NULL WHERE id = ?", (id,))

    def file_names(self, sha256: str) -> set[str]:
        """Returns the names of all files that were made from these bytes."""
        rows = self._execute(f"SELECT outputs FROM {_OF_HASH}", (bytes.fromhex(sha256),))
        return {file.name for (outputs,) in rows for file in decode_outputs(outputs)}

    def all_files(self) -> Iterator[StoredFile]:
        """Yields the files of every result, superseded ones too."""
        return (file for (outputs,) in self._execute("SELECT outputs FROM results") for file in decode_outputs(outputs))

    def mark_lost(self, is_there: Callable[[StoredFile], bool], is_kept: Callable[[StoredFile], bool]) -> bool:
        """Marks current results and page runs that lack a file for redoing. Returns whether any line is affected."""

        def run_is_whole(stored: str) -> bool:
            run = decode_outcome(stored)
            outputs = (output for result in run.results for output in result.outputs)
            return all(map(is_there, outputs)) and (not run.page_models or is_kept(run.page_models))

        runs = self._execute("SELECT rowid, outcome FROM page_runs")
        broken_runs = [(rowid,) for rowid, stored in runs if not run_is_whole(stored)]
        self._database.executemany("DELETE FROM page_runs WHERE rowid = ?", broken_runs)

        current = f"SELECT id, outputs FROM results WHERE recipe IN {CURRENT_RECIPES} AND"
        self._execute("CREATE TEMP TABLE IF NOT EXISTS lost (id INTEGER PRIMARY KEY)")
        self._execute("DELETE FROM lost")
        # Objects come in the order of their names, so that each folder in S3 is listed once.
        for which in ("NOT instr(outputs, '://')", "instr(outputs, '://') ORDER BY outputs"):
            rows = self._execute(f"{current} {which}")
            lost = ((id,) for id, outputs in rows if not all(map(is_there, decode_outputs(outputs))))
            self._database.executemany("INSERT INTO lost VALUES (?)", lost)
        if not self._database.value("SELECT 1 FROM lost"):
            return False
        self._execute("UPDATE results SET destination = NULL WHERE id IN lost")
        mark = f"UPDATE outcomes SET redo = {Redo.LOST} WHERE result IN lost AND error IS NULL AND redo != {Redo.LOST}"
        return bool(self._execute(mark).rowcount)

    def drop_superseded(self) -> None:
        """Forgets the outcomes of other options and the unfinished long documents, so that their files are unused."""
        with self._database.transaction():
            self._execute(f"DELETE FROM outcomes WHERE recipe NOT IN {CURRENT_RECIPES}")
            for (stored,) in self._execute("SELECT outcome FROM page_runs"):
                files = [file for result in decode_outcome(stored).results for file in result.outputs]
                self._execute("INSERT INTO results (outputs) VALUES (?)", (encode_outputs(files),))
            self._execute("DELETE FROM page_runs")

    def unused_files(self) -> Iterator[list[StoredFile]]:
        """Yields, for each file or shard that no outcome uses, all the results' records of it."""
        if not self._database.value(f"SELECT 1 FROM results WHERE NOT {_IS_USED}"):
            return
        self._database.create_function("without_member", 1, without_member)
        query = f"""SELECT json_group_array(json(value)) FROM results, json_each(outputs)
            GROUP BY without_member(json_extract(value, '$[0]')) HAVING NOT max({_IS_USED})"""
        yield from (decode_outputs(files) for (files,) in self._execute(query))

    def forget_unused(self) -> None:
        """Forgets unused results, once their files are deleted. Those in a shard still in use are kept to verify it."""
        with self._database.transaction():
            self._execute(f"DELETE FROM shards WHERE id NOT IN (SELECT shard FROM results WHERE shard AND {_IS_USED})")
            self._execute(
                f"DELETE FROM results WHERE NOT {_IS_USED} AND coalesce(shard, 0) NOT IN (SELECT id FROM shards)"
            )

    def _first(self, condition: str, *values: object) -> Stored | None:
        row = self._execute(
            f"SELECT results.id, outputs, warnings, results.page_count FROM {condition} LIMIT 1", values
        ).fetchone()
        return Stored(row[0], decode_outputs(row[1]), row[2].split(), row[3]) if row else None
