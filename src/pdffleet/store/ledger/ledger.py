"""The job's state, in one SQLite file: what the list asks for, what has been made, and what is left to do."""

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Self

import msgspec

from pdffleet.model import member
from pdffleet.model.entry import Entry
from pdffleet.model.formats import FORMATS, ORIGINAL, Operation
from pdffleet.model.outcome import decode_outputs
from pdffleet.model.task import HeldOriginal
from pdffleet.options import catalogue
from pdffleet.options.parts import ConvertOptions
from pdffleet.store.ledger import schema
from pdffleet.store.ledger.backlog import Backlog
from pdffleet.store.ledger.database import Database
from pdffleet.store.ledger.job_row import JobRow
from pdffleet.store.ledger.member_index import encode_member
from pdffleet.store.ledger.refresh.verdicts import Refresh
from pdffleet.store.ledger.results import Results
from pdffleet.store.ledger.schema import CURRENT_RECIPES, LINES_AND_OUTCOMES, Redo
from pdffleet.store.ledger.shards import Shards


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.job = JobRow(database)
        self.backlog = Backlog(database)
        self.results = Results(database)
        self.shards = Shards(database)
        self.refresh = Refresh(database)
        self._execute = database.execute

    @classmethod
    def at(cls, path: Path, writing: bool = False) -> Self:
        """Opens a ledger. With `writing`, the caller must hold the job's lock."""
        return cls(schema.connect(path, writing))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Starts a transaction after which the plan and the summary are out of date."""
        with self.database.transaction():
            yield
            self.job.is_planned, self.job.summary_stamp = False, None

    def take_list(self, entries: Iterable[Entry], fingerprint: str | None, kept_names: Collection[str]) -> None:
        """Replaces the lines in one transaction. Outcomes are kept, so only new lines have to be done."""
        stream, bits = iter(entries), {None: None} | {name: row.bit for name, row in FORMATS.items()}
        insert = self.database.executemany
        with self.changing():
            self._execute("DELETE FROM lines")
            while batch := list(itertools.islice(stream, 5000)):
                sources = [(entry.source, entry.host, encode_member(entry.member)) for entry in batch if entry.source]
                self._move_members([(address, place) for address, _, place in sources if place])
                insert("INSERT OR IGNORE INTO sources (address, host, member) VALUES (?, ?, ?)", sources)
                insert(
                    "INSERT INTO lines VALUES (?, ?, ?, (SELECT id FROM sources WHERE address = ?), ?, ?)",
                    [(e.line, bits[e.operation], e.url, e.source, e.problem, e.kept) for e in batch],
                )
                if any(entry.unsettled for entry in batch):
                    fingerprint = None
            self.job.list_fingerprint, self.job.summary_parts = fingerprint, None
            self.job.kept_names = msgspec.json.encode(list(kept_names)).decode()

    def _move_members(self, members: list[tuple[str, str]]) -> None:
        """Updates members' offsets after a new listing, and marks those that may have changed for redoing."""
        query = """
            SELECT id, json_extract(member, '$.checksum') IS NOT json_extract(?2, '$.checksum')
            FROM sources WHERE address = ?1 AND (member IS NOT ?2 OR json_extract(?2, '$.problem') IS NULL
                AND EXISTS (SELECT 1 FROM outcomes WHERE source = id AND outcomes.document IS NULL
                            AND error IN ('not_found', 'corrupt_pdf')))"""  # extracting it failed
        redo = f"UPDATE outcomes SET redo = redo | {Redo.ASKED} WHERE source = ? AND (? OR document IS NULL)"
        for address, place in members:
            for source, is_another_file in self._execute(query, (address, place)).fetchall():
                self._execute("UPDATE sources SET member = ? WHERE id = ?", (place, source))
                self._execute(redo, (source, is_another_file))

    def move_files(self, new_place: Callable[[str, str | None], tuple[str, bool] | None]) -> None:
        """Updates local sources' paths. `new_place` returns a file's new path and whether its bytes are the same."""
        files = "SELECT id, address, (SELECT url FROM lines WHERE source = id) FROM sources NOT INDEXED WHERE host = ''"
        for source, address, as_listed in self._execute(files):
            if place := new_place(address, as_listed):
                moved = self._execute("UPDATE OR IGNORE sources SET address = ? WHERE id = ?", (place[0], source))
                if moved.rowcount and not place[1]:
                    with self.changing():
                        self._execute(f"UPDATE outcomes SET redo = redo | {Redo.ASKED} WHERE source = ?", (source,))

    def recipe_ids(self, options: ConvertOptions) -> dict[Operation, int]:
        """Returns each operation's recipe under these options, adding those that are new."""
        ids = {}
        for name, words in catalogue.recipes(options).items():
            recipe = FORMATS[name].bit, words
            self._execute("INSERT OR IGNORE INTO recipes (operation, options) VALUES (?, ?)", recipe)
            ids[name] = self.database.value("SELECT id FROM recipes WHERE operation = ? AND options = ?", *recipe)
        return ids

    def current_recipes(self) -> set[int]:
        return {recipe for (recipe,) in self._execute("SELECT id FROM recipes WHERE is_current")}

    def use_options(self, options: ConvertOptions) -> int:
        """Makes these options current. Returns how many successful outcomes that supersedes."""
        wanted, ocr = set(self.recipe_ids(options).values()), options.ocr_mode
        if wanted == self.current_recipes() and ocr == self.job.ocr:
            return 0
        ids = ", ".join(map(str, wanted))
        with self.changing():
            superseded = self.database.value(
                f"""SELECT count(*) FROM outcomes CROSS JOIN results ON id = result
                    WHERE outcomes.recipe IN {CURRENT_RECIPES} AND (outcomes.recipe NOT IN ({ids}) OR ocr != ?)""",
                ocr,
            )
            self._execute("UPDATE recipes SET is_current = false")
            self._execute(f"UPDATE recipes SET is_current = true WHERE id IN ({ids})")
            if ocr != self.job.ocr:
                self._use_ocr(ocr)
            self.job.summary_parts = None
        return int(superseded)

    def _use_ocr(self, mode: str) -> None:
        """Switches the OCR mode. It is not in the recipes, since it affects only results with unreadable pages."""
        was_made_otherwise = "coalesce((SELECT ocr != ?1 FROM results WHERE id = result), false)"
        made_so = """SELECT max(other.id) FROM results AS own JOIN results AS other USING (document, recipe)
            WHERE own.id = result AND coalesce(other.ocr = ?1, true)"""
        self._execute(f"UPDATE outcomes SET result = coalesce(({made_so}), result) WHERE {was_made_otherwise}", (mode,))
        self._execute(
            f"""UPDATE outcomes SET redo = iif({was_made_otherwise}, redo | ?2, redo & ~?2)
                WHERE redo & ?2 OR {was_made_otherwise}""",
            (mode, Redo.OTHER_OCR),
        )
        self.job.ocr = mode

    def redo(self, codes: Collection[str], retryable: bool = False) -> bool:
        """Marks for redoing the lines with these errors or warnings, and with `retryable` the temporary failures.

        Returns whether there were any.
        """
        if not (codes or retryable):
            return False
        codes_given = {"codes": msgspec.json.encode(list(codes)).decode(), "retryable": retryable}
        is_warned = "EXISTS (SELECT 1 FROM json_each(:codes) WHERE instr(warnings, value))"
        redo = f"""UPDATE outcomes SET redo = redo | {Redo.ASKED}
            WHERE :retryable AND retryable OR result IN (SELECT id FROM results WHERE {is_warned})
            OR EXISTS (SELECT 1 FROM json_each(:codes) WHERE value IN (error, outdated)
                       OR value = 'outdated' AND outdated IS NOT NULL)"""
        with self.database.transaction():
            if "failed_pages" in codes:
                self._execute("""DELETE FROM page_runs WHERE instr(outcome, '"failed_pages":')""")
            if marked := self._execute(redo, codes_given).rowcount:
                with self.changing():
                    self._execute(f"UPDATE results SET destination = NULL WHERE {is_warned}", codes_given)
        return bool(marked)

    def plan(self) -> None:
        """Fills the queue with each operation that a line asks for and that has no final outcome."""
        if self.job.is_planned:
            return
        with self.database.transaction():
            self._execute("DELETE FROM queue WHERE again = 0")
            self._execute(f"""
                UPDATE queue SET todo = 0, again = again & (
                    SELECT coalesce(sum(DISTINCT lines.operation), 0) FROM {LINES_AND_OUTCOMES}
                    WHERE lines.source = queue.source AND redo = 0 AND retryable)""")
            self._execute(f"""
                INSERT INTO queue (source, host, todo, attempts)
                SELECT lines.source, (SELECT host FROM sources WHERE sources.id = lines.source),
                       sum(DISTINCT lines.operation), coalesce(max(retryable * attempts), 0)
                FROM {LINES_AND_OUTCOMES} WHERE lines.source IS NOT NULL AND redo IS NOT 0 GROUP BY lines.source
                ON CONFLICT (source) DO UPDATE SET todo = excluded.todo""")
            self.job.is_planned = True

    def originals(self, address_of: Callable[[str], str]) -> Iterator[tuple[int, HeldOriginal]]:
        """Yields each undone task whose PDF was kept by ToPDF. `address_of` is given an output's name."""
        rows = self._execute(f"""
            SELECT sources.id, outputs, sha256, http_status, final_url FROM queue NOT INDEXED
            CROSS JOIN outcomes ON outcomes.source = queue.source
                AND outcomes.recipe = (SELECT id FROM recipes WHERE operation = {ORIGINAL.bit} AND is_current)
            CROSS JOIN sources ON sources.id = queue.source AND sources.document = outcomes.document
            CROSS JOIN results ON results.id = result CROSS JOIN documents ON documents.id = sources.document
            WHERE todo > 0 AND error IS NULL AND redo = 0""")
        for task, outputs, sha256, http_status, final_url in rows:
            (file,) = decode_outputs(outputs)
            address, place = address_of(file.container), None
            if file.offset is not None:
                address, place = member.address_of(address, "original"), member.Member(file.offset, file.size)
            yield task, HeldOriginal(address, sha256.hex(), http_status, final_url, place)
