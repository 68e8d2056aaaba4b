"""Takes outputs from where an engine has put them to where the rows will point: at a twin's files, or into a shard."""

import os
from collections.abc import Callable, Iterator

from pdffleet import s3
from pdffleet.job.twin_finder import TwinFinder
from pdffleet.model.outcome import Outcome, Result, StoredFile
from pdffleet.model.version import Version
from pdffleet.options.parts import Options
from pdffleet.store import packing
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.kept_outputs import KeptOutputs
from pdffleet.store.ledger import twins
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.bucket import S3Sink
from pdffleet.store.sinks.contract import Sink, is_own, is_remote
from pdffleet.store.sinks.folder import FolderSink
from pdffleet.store.sinks.spool import Spool, is_spooled
from pdffleet.store.sinks.twins import Twins
from pdffleet.store.storage import Storage


class Delivery:
    def __init__(self, ledger: Ledger, folder: JobFolder, options: Options) -> None:
        self.packer = packing.Packer(ledger, folder, options)
        self.sink = _sink(folder, options)
        self.twin_finder = TwinFinder(folder, options, self.packer.will_ship)
        self._ledger = ledger
        self._folder = folder
        self._storage = Storage(folder, options.aws)
        self._wanted = options.output
        self._aws = options.aws

    def recover(self, notice: Callable[[str], None]) -> None:
        """Has what was lost since the last run made again, and finishes with that run's shards."""
        kept = KeptOutputs(self._aws)

        def holds(file: StoredFile) -> bool:
            if kept.is_gone(file.name):
                return False
            return (self._wanted.pack or not is_spooled(file.name)) and self._storage.holds(file)

        doubted = packing.mend_shards(self._ledger, self._folder)
        self._ledger.redo_lost(holds, FolderSink(self._folder.stash).holds, doubted)
        if kept.any_gone:
            notice("Outputs that were kept in S3 have expired or been removed, so they are made again.")
        for name in doubted:
            self._ledger.shards.close(name)
        self.packer.ship_leftovers()

    def close(self) -> None:
        self.twin_finder.close()
        self.packer.close()

    def batches(self, outcomes: list[Outcome]) -> Iterator[list[Outcome]]:
        """The same outcomes, with their outputs in place. Each batch must be recorded before the next is taken."""
        batch: list[Outcome] = []
        unrecorded: dict[object, list[StoredFile]] = {}
        for outcome in outcomes:
            if not outcome.run and not self.packer.has_room_for(outcome):
                self.packer.commit()
                yield batch
                batch, unrecorded = [], {}
                self.packer.close_shard()
            if not outcome.run:  # a long document's last outcome has all its pages
                self._deliver(outcome, unrecorded)
            batch.append(outcome)
        if batch:
            self.packer.commit()
            yield batch
        self.packer.tend()

    def _deliver(self, outcome: Outcome, unrecorded: dict[object, list[StoredFile]]) -> None:
        version = outcome.version
        made = {_likeness(version, result): result for result in outcome.results if version and result.outputs}
        for likeness, result in made.items():
            assert version
            if shared := unrecorded.get(likeness) or self._recorded_like(version, result):
                self._share(outcome.task, result, shared)
        outcome.results = list(filter(self._is_there, outcome.results))  # any other stays undone
        self.packer.pack(outcome)
        unrecorded |= {likeness: result.outputs for likeness, result in made.items() if result in outcome.results}

    def _recorded_like(self, version: Version, result: Result) -> list[StoredFile] | None:
        for twin in twins.candidates(self._ledger, version, result.operation):
            is_alike = _likeness(version, twin.result) == _likeness(version, result)
            if is_alike and (twin.result.outputs == result.outputs or self.twin_finder.may_share(twin)):
                return twin.result.outputs
        return None

    def _share(self, task: int, result: Result, shared: list[StoredFile]) -> None:
        """Files in S3 are left as they are, since deleting them would cost more requests than it saves."""
        own = [file for file in result.outputs if is_own(task, file.name)]
        if shared == result.outputs or any(is_remote(file.name) for file in own):
            return
        in_use = twins.files_of(self._ledger, task) | {file.name for file in shared}
        for file in own:
            if file.name not in in_use:
                self._storage.discard(file)
        result.outputs = shared

    def _is_there(self, result: Result) -> bool:
        return all(os.path.exists(f"{self._folder.root}/{f.name}") for f in result.outputs if is_spooled(f.name))


def open_elsewhere(folder: JobFolder, options: Options) -> tuple[Sink, Twins]:
    return _sink(folder, options), Twins(TwinFinder(folder, options).find)


def _sink(folder: JobFolder, options: Options) -> Sink:
    if options.output.pack:
        return Spool(folder.root)
    store, tag = options.output.store, options.output.job_tag
    return S3Sink(s3.client("s3", options.aws), store, tag) if store else FolderSink(folder.root)


def _likeness(version: Version, result: Result) -> object:
    """Of a PDF that was read by range there is no hash, so its outputs' sizes and checksums must tell."""
    outputs = tuple((file.size, file.checksum, file.name.rpartition(".")[2]) for file in result.outputs)
    return version.size, version.sha256, result.operation, result.snippet, outputs
