"""Gives each row's outputs their place in the folder, and writes those that are not there yet."""

import enum
import functools
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pdffleet.model.outcome import StoredFile, decode_outputs
from pdffleet.reports.export import file_names
from pdffleet.reports.export.destination import Destination, digest_of
from pdffleet.reports.export.manifest import Exported, Standing, Wanted
from pdffleet.store.storage import Storage


class Fate(enum.Enum):
    NEW = enum.auto()
    UPDATED = enum.auto()
    UNCHANGED = enum.auto()
    REMOVED = enum.auto()
    EDITED = enum.auto()
    EDITED_AND_OUTDATED = enum.auto()
    IN_THE_WAY = enum.auto()
    NUMBERED = enum.auto()
    NOT_REPLACED = enum.auto()
    UNNAMED = enum.auto()
    UNLISTED = enum.auto()
    INPUT = enum.auto()
    MISSING = enum.auto()
    NO_FOLDER = enum.auto()


class _MissingOutput(Exception):
    pass


class _Output:
    """One of the job's files. It is read only if it has to be, since it may be in S3."""

    def __init__(self, file: StoredFile, storage: Storage, draft: str) -> None:
        self.file, self.draft, self._storage = file, draft, storage
        self.origin = storage.version(file)

    @functools.cached_property
    def digest(self) -> bytes:
        """Copies the output to its draft, and returns the digest of that."""
        if not self._storage.copy(self.file, self.draft):
            raise _MissingOutput(self.file.name)
        return digest_of(self.draft)


class _Step(NamedTuple):
    fate: Fate
    path: str
    occupant: str | None = None
    ours: Exported | None = None  # the occupant, if it is the job's to change


class Placement:
    def __init__(self, destination: Destination, storage: Storage) -> None:
        self.counts = Counter[Fate]()
        self.examples: dict[Fate, str] = {}
        self._destination, self._manifest = destination, destination.manifest
        self._storage, self._job = storage, destination.manifest.job

    def place_all(self) -> None:
        for _, namesakes in itertools.groupby(
            self._manifest.wanted(), lambda pair: (pair[0].name_key, pair[0].operation)
        ):
            untried = itertools.count(2)  # shared, so that a million rows of one name take linear time
            for row, standing in namesakes:
                self._place(row, self._numbers(row, standing, untried))
        for file in self._manifest.misplaced():
            if self._manifest.is_wanted(file.owner) or not self._manifest.lacks_an_output(file.name_key):
                self._remove(file)
            elif self._destination.holds(file.path):
                self._count(Fate.NOT_REPLACED, file.path)
        for path in filter(self._destination.holds, self._manifest.unlisted()):
            self._count(Fate.UNLISTED, path)

    def origins(self, row: Wanted) -> list[str]:
        return [output.origin for output in self._outputs(row)]

    def _outputs(self, row: Wanted) -> list[_Output]:
        if not row.outputs:
            return []
        return [
            _Output(file, self._storage, f"{self._destination.drafts}/.{index}")
            for index, file in enumerate(decode_outputs(row.outputs))
        ]

    def _numbers(self, row: Wanted, standing: Standing, untried: Iterator[int]) -> Iterator[int]:
        """Yields the numbers that the row may have, the best first."""
        wants_first = not standing.number or row.outputs
        first = [1] if standing.may_be_first and wants_first else []
        earlier = [standing.number] if standing.number else []
        for number in itertools.chain(first, earlier, untried):
            if not self._manifest.is_claimed(row, number):
                yield number

    def _place(self, row: Wanted, numbers: Iterator[int]) -> None:
        if not row.outputs:  # it keeps its place for when it has some
            self._manifest.claim(row, next(numbers))
        elif not self._destination.can_hold(row.stem):
            self._count(Fate.NO_FOLDER, row.stem)
        else:
            try:
                self._place_outputs(row, self._outputs(row), numbers)
            except _MissingOutput as missing:
                self._count(Fate.MISSING, str(missing))

    def _place_outputs(self, row: Wanted, outputs: list[_Output], numbers: Iterator[int]) -> None:
        """Places a row's outputs under the first number that is free for all of them."""
        gave_way = False
        for number in numbers:
            steps = [self._step(row, each, file_names.numbered(row.stem, number, each.file.name)) for each in outputs]
            blocked = next((step for step in steps if step.fate is Fate.IN_THE_WAY), None)
            if not blocked:
                break
            if number == 1 and not gave_way:
                gave_way = True
                self._count(Fate.IN_THE_WAY, blocked.occupant or blocked.path)
        self._manifest.claim(row, number)
        if not row.is_exact and row.stem.rpartition("/")[2] == file_names.UNNAMED:
            self._count(Fate.UNNAMED, steps[0].path)
        if number > 1 and not gave_way:
            self._count(Fate.NUMBERED, steps[0].path)

        for output, (fate, path, occupant, ours) in zip(outputs, steps, strict=True):
            self._count(fate, path)
            place = (file_names.folded(path), path, self._job, row.owner, row.operation, row.name_key, number)
            if fate in (Fate.NEW, Fate.UPDATED):
                self._destination.put(output.draft, Exported(*place, output.origin, output.digest, ""), occupant)
            elif ours:
                stamp = self._destination.stamp(path) if fate is Fate.UNCHANGED else ours.stamp
                if (file := Exported(*place, output.origin, ours.digest, stamp)) != ours:
                    self._manifest.record(file)

        keys = {file_names.folded(step.path) for step in steps}
        for file in self._manifest.files_of(row):
            if file.number == number and file.key not in keys:
                self._remove(file)  # a page that is gone, or another kind of image

    def _step(self, row: Wanted, output: _Output, path: str) -> _Step:
        """Works out what has to be done to have the output at `path`."""
        destination = self._destination
        known = self._manifest.at(path)
        ours = known if known and known.job == self._job else None
        this_rows = ours if ours and ours.owner == row.owner else None
        digest = this_rows.digest if this_rows and this_rows.origin == output.origin else output.digest
        if not destination.occupant(path):
            digest = output.digest  # which may take a while, so the place is looked at again
        if not (occupant := destination.occupant(path)):
            return _Step(Fate.NEW, path)

        is_current = this_rows is not None and this_rows.digest == digest
        if ours and is_current and occupant == path and destination.stamp(path) == ours.stamp:
            return _Step(Fate.UNCHANGED, path, occupant, ours)
        found = destination.digest(occupant)
        if found == digest and occupant == path:
            return _Step(Fate.UNCHANGED, path, occupant, ours._replace(digest=digest, stamp="") if ours else None)
        if is_current:
            return _Step(Fate.EDITED, path, occupant, ours)
        if ours and found == ours.digest and not self._manifest.may_be_input(ours):
            return _Step(Fate.UPDATED, path, occupant, ours)
        return _Step(Fate.IN_THE_WAY, path, occupant)

    def _remove(self, file: Exported) -> None:
        was_there = self._destination.holds(file.path)
        if was_there and self._manifest.may_be_input(file):
            self._count(Fate.INPUT, file.path)
        elif not self._destination.remove(file):
            self._count(Fate.EDITED_AND_OUTDATED, file.path)
        elif was_there:
            self._count(Fate.REMOVED, file.path)

    def _count(self, fate: Fate, example: str) -> None:
        self.counts[fate] += 1
        self.examples.setdefault(fate, example)
