"""Finds, in the ledger, files that a result can share with a source of the same bytes."""

import threading
from collections.abc import Callable

from pdffleet.model.formats import Operation
from pdffleet.model.outcome import StoredFile, Twin
from pdffleet.model.version import Version
from pdffleet.options.parts import Options
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import twins
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import is_remote
from pdffleet.store.storage import Storage


class TwinFinder:
    def __init__(
        self, folder: JobFolder, options: Options, will_ship: Callable[[StoredFile], bool] = lambda _: False
    ) -> None:
        self._folder = folder
        self._storage = Storage(folder, options.aws)
        self._wanted = options.output
        self._will_ship = will_ship
        self._reader: Ledger | None = None
        self._reading = threading.Lock()
        self._is_closed = False

    def find(self, version: Version, operation: Operation) -> Twin | None:
        """For the threads of tasks, which may outlive a job that is stopped."""
        with self._reading:
            if self._is_closed:
                return None
            self._reader = self._reader or Ledger.at(self._folder.ledger)
            candidates = list(twins.candidates(self._reader, version, operation))
        return next(filter(self.may_share, candidates), None)

    def may_share(self, twin: Twin) -> bool:
        return all(self._is_where_wanted(file) and self._storage.is_unedited(file) for file in twin.result.outputs)

    def close(self) -> None:
        with self._reading:
            self._is_closed = True
            if self._reader:
                self._reader.database.close()

    def _is_where_wanted(self, file: StoredFile) -> bool:
        if file.is_packed != self._wanted.pack:
            return False
        if store := self._wanted.store:
            return file.name.startswith(store.rstrip("/") + "/") or self._will_ship(file)
        return not is_remote(file.name)
