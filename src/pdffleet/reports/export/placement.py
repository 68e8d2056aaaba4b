"""Chooses a path in the export folder for each row's outputs, and writes those that are not there yet."""

import enum
import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pdffleet.model.attachments import has_figures, relinked
from pdffleet.model.outcome import StoredFile, decode_outputs
from pdffleet.reports.export import file_names
from pdffleet.reports.export.destination import Destination, digest_of
from pdffleet.reports.export.manifest import ExportedFile, PlannedRow
from pdffleet.store.storage import Storage


class Disposition(enum.Enum):
    """What an export did with a row or a file. Except for the first three, each value is the notice for the user."""

    NEW = enum.auto()
    UPDATED = enum.auto()
    UNCHANGED = enum.auto()
    NUMBERED = "A number was added to the file name, since another row has the same name: {rows}, such as {example}."
    IN_THE_WAY = (
        "A number was added to the file name, since a file of yours or of another job has that name: {rows}. "
        "To free a name, move the file, such as {example}, and export again."
    )
    EDITED = "Left as you edited them: {files}, such as {example}."
    EDITED_AND_OUTDATED = "Out of date, but left as you edited them: {files}, such as {example}."
    REMOVED = "Removed, since they no longer belong under their names: {files}, such as {example}."
    NOT_REPLACED = "Left from an earlier link, until the row's new one has an output: {files}, such as {example}."
    UNNAMED = "The file is called 'unnamed', since the fields of --name are empty: {rows}, such as {example}."
    UNLISTED = "Left, though no row has their names any more: {files}, such as {example}."
    INPUT = "Left, since the job now reads them as sources: {files}, such as {example}."
    MISSING = (
        "Not exported, since an output is gone or cut short: {rows}, such as {example}. "
        "Run the job's command again to recreate the outputs that were on this disk."
    )
    NO_FOLDER = "Not exported, since a file or a symbolic link has their folder's name: {rows}, such as {example}."


class _MissingOutput(Exception):
    pass


class _Output:
    """One of the job's output files. It is read only when necessary, since it may be in S3."""

    def __init__(self, file: StoredFile, storage: Storage, draft: str, figures: Sequence[str] = ()) -> None:
        self.file, self.draft, self._storage = file, draft, storage
        self._figures = figures  # the paths that the document's figure links must point to
        self.origin = storage.version(file)

    @functools.cached_property
    def digest(self) -> bytes:
        """The output's digest. Reading it first copies the output to its draft file."""
        if not self._storage.copy(self.file, self.draft):
            raise _MissingOutput(self.file.name)
        if self._figures:
            draft = Path(self.draft)
            draft.write_bytes(relinked(draft.read_bytes(), self._figures))
        return digest_of(self.draft)


class _Step(NamedTuple):
    disposition: Disposition
    path: str
    occupant: str | None = None
    ours: ExportedFile | None = None  # the existing file, if this job exported it and so may change it


class Placement:
    def __init__(self, destination: Destination, storage: Storage) -> None:
        self.counts = Counter[Disposition]()
        self.examples: dict[Disposition, str] = {}
        self._destination, self._manifest = destination, destination.manifest
        self._storage, self._job = storage, destination.manifest.job

    def place_all(self) -> None:
        queue = self._manifest.wanted()
        for _, same_name in itertools.groupby(queue, lambda each: (each[0].name_key, each[0].operation)):
            untried = itertools.count(2)  # shared, so that a million rows of one name take linear time
            for row, preferred in same_name:
                numbers = itertools.chain(preferred, untried)
                self._place(row, (number for number in numbers if not self._manifest.is_claimed(row, number)))
        for file in self._manifest.misplaced():
            if not self._manifest.awaits_replacement(file):
                self._remove(file)
            elif self._destination.holds(file.path):
                self._count(Disposition.NOT_REPLACED, file.path)
        for path in filter(self._destination.holds, self._manifest.unlisted()):
            self._count(Disposition.UNLISTED, path)

    def _place(self, row: PlannedRow, numbers: Iterator[int]) -> None:
        if not row.outputs:  # it reserves its number until it has outputs
            self._manifest.claim(row, next(numbers))
        elif not self._destination.can_hold(row.stem):
            self._count(Disposition.NO_FOLDER, row.stem)
        else:
            try:
                self._place_outputs(row, decode_outputs(row.outputs), numbers)
            except _MissingOutput as missing:
                self._count(Disposition.MISSING, str(missing))

    def _place_outputs(self, row: PlannedRow, files: list[StoredFile], numbers: Iterator[int]) -> None:
        """Places a row's outputs under the first number that is free for all of them."""
        drafts, gave_way = self._destination.drafts, False
        outputs = [_Output(file, self._storage, f"{drafts}/.{index}") for index, file in enumerate(files)]
        for number in numbers:
            paths = [file_names.numbered(row.stem, number, file.name) for file in files]
            if has_figures(file.name for file in files):
                outputs[0] = _Output(files[0], self._storage, outputs[0].draft, paths[1:])
            steps = [self._step(row, output, path) for output, path in zip(outputs, paths, strict=True)]
            blocked = next((step for step in steps if step.disposition is Disposition.IN_THE_WAY), None)
            if not blocked:
                break
            if number == 1 and not gave_way:
                gave_way = True
                self._count(Disposition.IN_THE_WAY, blocked.occupant or blocked.path)
        self._manifest.claim(row, number)
        if steps and not row.is_exact and row.stem.rpartition("/")[2] == file_names.UNNAMED:
            self._count(Disposition.UNNAMED, steps[0].path)
        if steps and number > 1 and not gave_way:
            self._count(Disposition.NUMBERED, steps[0].path)

        for output, (disposition, path, occupant, ours) in zip(outputs, steps, strict=True):
            self._count(disposition, path)
            place = (file_names.folded(path), path, self._job, row.owner, row.operation, row.name_key, number)
            if disposition in (Disposition.NEW, Disposition.UPDATED):
                self._destination.put(output.draft, ExportedFile(*place, output.origin, output.digest, ""), occupant)
            elif ours:
                stamp = self._destination.stamp(path) if disposition is Disposition.UNCHANGED else ours.stamp
                if (file := ExportedFile(*place, output.origin, ours.digest, stamp)) != ours:
                    self._manifest.record(file)

        keys = {file_names.folded(step.path) for step in steps}
        for file in self._manifest.files_of(row):
            if file.number == number and file.key not in keys:
                self._remove(file)  # a page that is gone, or another kind of image

    def _step(self, row: PlannedRow, output: _Output, path: str) -> _Step:
        """Returns what must be done to put the output at `path`."""
        destination = self._destination
        known = self._manifest.at(path)
        ours = known if known and known.job == self._job else None
        this_rows = ours if ours and ours.owner == row.owner else None
        digest = this_rows.digest if this_rows and this_rows.origin == output.origin else output.digest
        if not destination.occupant(path):
            digest = output.digest  # this may take a while, so the path is checked again below
        if not (occupant := destination.occupant(path)):
            return _Step(Disposition.NEW, path)

        is_current = this_rows is not None and this_rows.digest == digest
        if ours and is_current and occupant == path and destination.stamp(path) == ours.stamp:
            return _Step(Disposition.UNCHANGED, path, occupant, ours)
        found = destination.digest(occupant)
        if found == digest and occupant == path:
            return _Step(
                Disposition.UNCHANGED, path, occupant, ours._replace(digest=digest, stamp="") if ours else None
            )
        if is_current:
            return _Step(Disposition.EDITED, path, occupant, ours)
        if ours and found == ours.digest and not self._manifest.may_be_input(ours):
            return _Step(Disposition.UPDATED, path, occupant, ours)
        return _Step(Disposition.IN_THE_WAY, path, occupant)

    def _remove(self, file: ExportedFile) -> None:
        was_there = self._destination.holds(file.path)
        if was_there and self._manifest.may_be_input(file):
            self._count(Disposition.INPUT, file.path)
        elif not self._destination.remove(file):
            self._count(Disposition.EDITED_AND_OUTDATED, file.path)
        elif was_there:
            self._count(Disposition.REMOVED, file.path)

    def _count(self, disposition: Disposition, example: str) -> None:
        self.counts[disposition] += 1
        self.examples.setdefault(disposition, example)
