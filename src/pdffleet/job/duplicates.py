"""Lets sources with identical bytes share one result."""

from collections import defaultdict

from cachetools import LRUCache
from msgspec.structs import replace

from pdffleet.model.formats import Operation
from pdffleet.model.outcome import Outcome, Result, StoredFile
from pdffleet.model.version import Version
from pdffleet.store.claims import CLAIMS_REMEMBERED
from pdffleet.store.ledger.recording import Recording
from pdffleet.store.ledger.results import Results, Stored
from pdffleet.store.packing import Packer
from pdffleet.store.sinks.contract import is_remote
from pdffleet.store.sinks.spool import is_spooled
from pdffleet.store.storage import Storage

_MOST_WAITING = 100_000  # bounds memory; any more stay undone until the next round


class Duplicates:
    """Matches duplicates to stored results, and holds those that arrive before the result that they will share."""

    def __init__(self, results: Results, storage: Storage, packer: Packer) -> None:
        self._results = results
        self._storage = storage
        self._packer = packer
        self._waiting: defaultdict[tuple[str, int], list[Outcome]] = defaultdict(list)  # by hash and recipe
        self._waiting_count = 0
        self._failures: LRUCache[tuple[str, int], tuple[Result, int | None]] = LRUCache(CLAIMS_REMEMBERED)
        self._verified_objects: LRUCache[str, bool] = LRUCache(CLAIMS_REMEMBERED)

    def resolve(self, outcome: Outcome, recording: Recording) -> dict[Operation, int]:
        """Completes an outcome from what is stored, and returns the ids of the results that it shares."""
        if not (version := outcome.version):
            return {}
        shared = {}
        for result in outcome.results:
            if not result.error and (stored := self._same_as(result, outcome.task, version, recording)):
                shared[result.operation], result.outputs = stored.id, stored.outputs
        names, outcome.duplicates = outcome.duplicates, []
        for name in names:
            assert version.sha256
            key = version.sha256, recording.recipes[name]
            if stored := self._to_share(*key, recording):
                shared[name], outcome.page_count = stored.id, outcome.page_count or stored.page_count
                outcome.results.append(Result(name, warnings=stored.warnings))
            elif key in self._failures:
                failure, page_count = self._failures[key]
                outcome.page_count = outcome.page_count or page_count
                outcome.results.append(failure)
            elif self._waiting_count < _MOST_WAITING:
                self._waiting_count += 1
                self._waiting[key].append(replace(outcome, results=[], unchanged=[], duplicates=[name], tracebacks=[]))
        return shared

    def released_by(self, outcome: Outcome, recording: Recording) -> list[Outcome]:
        """Returns the duplicates that were waiting for an outcome that has just been recorded."""
        released: list[Outcome] = []
        if outcome.version and outcome.version.sha256 and not outcome.retryable:
            for result in outcome.results:
                key = outcome.version.sha256, recording.recipes[result.operation]
                if result.error:
                    self._failures[key] = result, outcome.page_count
                elif result.outputs and is_remote(name := result.outputs[0].name):
                    self._verified_objects[name] = True
                released += self._waiting.pop(key, ())
        self._waiting_count -= len(released)
        return released

    def _to_share(self, sha256: str, recipe: int, recording: Recording) -> Stored | None:
        """Returns a stored result to share. A result with an edited file stays with its rows, but is not shared."""
        while stored := self._results.to_share(sha256, recipe, recording.destination, recording.ocr):
            name = stored.outputs[0].name if stored.outputs else ""
            if name in self._verified_objects or all(map(self._is_unedited, stored.outputs)):
                if is_remote(name):  # reading it again for each duplicate would be slow
                    self._verified_objects[name] = True
                return stored
            self._results.stop_sharing(stored.id)
        return None

    def _is_unedited(self, file: StoredFile) -> bool:
        return self._packer.is_filling(file.container) or self._storage.is_unedited(file)

    def _same_as(self, made: Result, task: int, version: Version, recording: Recording) -> Stored | None:
        """Finds a stored result with the same bytes as one that was just made, and then removes the new files."""
        stored = self._find_same(made.outputs, task, version, recording.recipes[made.operation], recording)
        if not stored or stored.outputs == made.outputs:
            return stored
        # Keep the new files if there is no hash to find their other users by, or if deleting them costs S3 requests.
        if not all(is_spooled(file.name) or (version.sha256 and not is_remote(file.name)) for file in made.outputs):
            return None
        in_use = self._results.file_names(version.sha256) if version.sha256 else set()
        for file in made.outputs:
            if file.name not in in_use and file not in stored.outputs:
                self._storage.discard(file)
        return stored

    def _find_same(
        self, files: list[StoredFile], task: int, version: Version, recipe: int, recording: Recording
    ) -> Stored | None:
        """Returns a result with the same files: the source's own, for a refresh with no hash, or else a duplicate's."""
        own = self._results.possibly_of(version, task, recipe) if recording.is_refreshing else None
        if own and len(own.outputs) == len(files) and all(map(self._has_bytes_of, own.outputs, files)):
            return own
        other = self._to_share(version.sha256, recipe, recording) if version.sha256 else None
        return other if other and list(map(_content, other.outputs)) == list(map(_content, files)) else None

    def _has_bytes_of(self, old: StoredFile, new: StoredFile) -> bool:
        return self._storage.is_unedited(replace(old, size=new.size, checksum=new.checksum))


def _content(file: StoredFile) -> tuple[int, int | None]:
    return file.size, file.checksum
