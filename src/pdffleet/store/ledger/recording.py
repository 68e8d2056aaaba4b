"""Writes a task's outcome into the ledger: its document, its results, and an `outcomes` row for each operation."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import astuple

from pdffleet.model.formats import FORMATS, Operation
from pdffleet.model.outcome import Outcome, Result
from pdffleet.model.task import is_site
from pdffleet.model.version import Metadata, Version
from pdffleet.options.parts import Options
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.schema import Redo

_FILLED_IN_LATER = "sha256", *Metadata.__struct_fields__  # a later fetch may fill in what an earlier one left null
_ADD_DOCUMENT = f"""INSERT INTO documents VALUES (?, ?{", ?" * len(_FILLED_IN_LATER)}) ON CONFLICT (id) DO UPDATE SET
    {", ".join(f"{name} = coalesce(excluded.{name}, {name})" for name in _FILLED_IN_LATER)}"""


@dataclass
class Counts:
    """The numbers of a job's lines, by state."""

    done: int = 0
    failed: int = 0
    total: int = 0
    not_redone: int = 0  # lines whose redo failed, and which keep their earlier result


class _Source(NamedTuple):
    host: str
    awaiting_retry: int  # operations, as bits
    document: int | None
    size: int | None
    sha256: str | None
    validator: str | None

    def has(self, version: Version) -> bool:
        return self.size is not None and bool(Version(self.size, self.sha256, self.validator).is_same(version))


class _Earlier(NamedTuple):
    """A source's existing outcome under one recipe. If there is none, only `lines` is set."""

    lines: int  # the number of lines that ask for it
    redo: int | None
    error: str | None
    attempts: int | None
    document: int | None
    result: int | None
    finished: float | None

    @property
    def has_outputs(self) -> bool:
        return self.redo is not None and not self.error and not self.redo & Redo.LOST


class Recording:
    """Records outcomes that were made with one set of options, which need not be the current one."""

    def __init__(self, ledger: Ledger, options: Options, destination: str, counts: Counts) -> None:
        self.recipes = ledger.recipe_ids(options.convert)
        self.ocr = options.convert.ocr_mode
        self.destination = destination
        self.is_refreshing = ledger.job.is_refreshing
        self._current_recipes = ledger.current_recipes()
        self._is_current_ocr = self.ocr == ledger.job.ocr
        self._max_size = options.fetch.max_size
        self._ledger = ledger
        self._execute = ledger.database.execute
        self._counts = counts

    def add(self, outcome: Outcome, shared: Mapping[Operation, int]) -> None:
        """Records an outcome within the caller's transaction. Recording it twice changes no row.

        `shared` gives the IDs of existing results that the outcome reuses.
        """
        source, earlier = (
            self._source(outcome.task),
            {name: self._earlier(outcome, name) for name in outcome.operations},
        )
        document = self._document(outcome, source) if earlier else None
        if self.is_refreshing and earlier and not outcome.from_original:
            standing = {name: each for name, each in earlier.items() if each.has_outputs}
            are_same = [each.document == document or each.result == shared.get(name) for name, each in standing.items()]
            self._ledger.refresh.judge(outcome, document, all(are_same) if standing else document == source.document)

        done = [name for name in outcome.unchanged if self._confirm(outcome, name, earlier[name], document)]
        for result in outcome.results:
            name = result.operation
            if result.error and earlier[name].has_outputs:
                self._keep_earlier(outcome, result, earlier[name], source, document)
            elif not self._replace(outcome, result, earlier[name], source, document, shared.get(name)):
                continue
            done.append(name)
        self._ledger.backlog.mark_done(outcome, [name for name in done if self._is_current(name)])

    def _source(self, id: int) -> _Source:
        query = """SELECT sources.host, coalesce(again, 0), document, size, nullif(lower(hex(sha256)), ''), validator
            FROM sources LEFT JOIN queue ON source = sources.id LEFT JOIN documents ON documents.id = document
            WHERE sources.id = ?"""
        return _Source(*self._execute(query, (id,)).fetchone())

    def _earlier(self, outcome: Outcome, name: Operation) -> _Earlier:
        query = """SELECT count, redo, error, attempts, document, result, finished
            FROM (SELECT count(*) AS count FROM lines WHERE source = ?1 AND operation = ?2)
            LEFT JOIN outcomes ON source = ?1 AND recipe = ?3"""
        bit = FORMATS[name].bit if self._is_current(name) else None
        return _Earlier(*self._execute(query, (outcome.task, bit, self.recipes[name])).fetchone())

    def _document(self, outcome: Outcome, source: _Source) -> int | None:
        """Finds or adds the document that was fetched, and points the source at it."""
        if not (version := outcome.version):
            return None
        sha256 = bytes.fromhex(version.sha256) if version.sha256 else None
        if is_same := source.has(version):
            known = source.document
        else:
            known = self._ledger.database.value("SELECT id FROM documents WHERE sha256 = ?", sha256)
        inserted = self._execute(_ADD_DOCUMENT, (known, version.size, sha256, *astuple(version.metadata)))
        document = known or inserted.lastrowid
        if not outcome.from_original:
            validator = version.validator or (source.validator if is_same else None)
            self._execute(
                """UPDATE sources SET document = ?, validator = ?, file_name = coalesce(?, iif(?, file_name, NULL))
                   WHERE id = ?""",
                (document, validator, outcome.file_name, bool(is_same), outcome.task),
            )
        return document

    def _confirm(self, outcome: Outcome, name: Operation, earlier: _Earlier, document: int | None) -> bool:
        """Keeps the result of an unchanged source. Returns False if it must be redone for another reason."""
        if not earlier.has_outputs or earlier.document != document or earlier.redo not in (0, Redo.UNCHECKED):
            return False
        self._execute(
            """UPDATE outcomes SET redo = 0, outdated = NULL, final_url = coalesce(?, final_url)
               WHERE source = ? AND recipe = ?""",
            (outcome.final_url, outcome.task, self.recipes[name]),
        )
        self._counts.done += earlier.lines if earlier.redo else 0
        return True

    def _keep_earlier(
        self, outcome: Outcome, failure: Result, earlier: _Earlier, source: _Source, document: int | None
    ) -> None:
        """Keeps a row's earlier outputs after a failure, and marks them outdated if the source has changed."""
        if not earlier.redo:
            return
        # A site may serve an error page for a while, but a file that is no longer a PDF has changed.
        is_no_pdf = failure.error == "not_pdf" and not is_site(source.host)
        has_grown = failure.error == "too_large" and source.size is not None and source.size <= self._max_size
        has_changed = is_no_pdf or has_grown or (document or source.document) != earlier.document
        self._execute(
            "UPDATE outcomes SET redo = 0, outdated = iif(?, ?, outdated) WHERE source = ? AND recipe = ?",
            (has_changed, failure.error, outcome.task, self.recipes[failure.operation]),
        )
        if self.is_refreshing and document and has_changed:
            self._ledger.refresh.note(outcome.task, "changed", failure)
        elif is_no_pdf or has_grown:
            self._ledger.refresh.outdate(outcome.task, None)
        self._counts.done += earlier.lines
        self._counts.not_redone += earlier.lines

    def _replace(
        self,
        outcome: Outcome,
        new: Result,
        earlier: _Earlier,
        source: _Source,
        document: int | None,
        result: int | None,
    ) -> bool:
        """Stores the new outcome, unless the source has a final one. Returns False if it must be redone at once."""
        recipe, was_done = self.recipes[new.operation], earlier.redo == 0
        if not (new.error or result):
            # A file read by range has no hash, so its result is not shared: only the server says which bytes it is.
            destination = self.destination if outcome.version and outcome.version.sha256 else None
            result = self._ledger.results.add(new, document, recipe, self.ocr, destination, outcome.page_count)

        # A final retry that fails in the same way leaves the row unchanged, since not every run lasts long enough for
        # one.
        found_the_same = outcome.retryable and earlier.attempts and new.error == earlier.error
        is_final_retry = source.awaiting_retry & FORMATS[new.operation].bit
        if was_done and not (earlier.error and (not new.error or (is_final_retry and not found_the_same))):
            return True

        redo = Redo.OTHER_OCR if new.depends_on_ocr and not self._is_current_ocr else 0
        finished = earlier.finished if earlier.has_outputs and result == earlier.result else time.time()
        self._execute(
            "REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (
                outcome.task, recipe, document, result or earlier.result, new.error, new.message,
                bool(new.error) and outcome.retryable, outcome.http_status, outcome.final_url, outcome.attempts,
                outcome.page_count, outcome.host, finished, redo,
            ),
        )  # fmt: skip
        if was_done:  # it was counted as a failure
            self._counts.done -= earlier.lines
            self._counts.failed -= earlier.lines
        if not redo:
            self._counts.done += earlier.lines
            self._counts.failed += earlier.lines if new.error else 0
        return not redo

    def _is_current(self, name: Operation) -> bool:
        return self.recipes[name] in self._current_recipes
