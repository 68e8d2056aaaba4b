"""Decides which of the tasks that fetch the same bytes converts them. The others share its result.

Claims are not shared between worker processes. Above eight cores, and on AWS, identical PDFs that arrive together may
therefore be converted once by each worker.
"""

import threading
from collections.abc import Sequence
from pathlib import Path

from cachetools import LRUCache

from pdffleet.model.formats import Operation
from pdffleet.options.parts import Options
from pdffleet.store.ledger.ledger import Ledger

CLAIMS_REMEMBERED = 20_000


class Claims:
    """The most recent claims in one process. A claim is a task's right to convert a given hash. Thread-safe."""

    def __init__(self) -> None:
        self._claimants: LRUCache[tuple[str, Operation], int] = LRUCache(CLAIMS_REMEMBERED)
        self._lock = threading.Lock()

    def left_to_others(self, task: int, sha256: str, operations: Sequence[Operation]) -> list[Operation]:
        """Claims the operations for this task, and returns those that another task has claimed before."""
        with self._lock:
            return [name for name in operations if self._claimants.setdefault((sha256, name), task) != task]

    def close(self) -> None:
        """Releases any resources. A thread that outlives its job may still call `left_to_others` afterwards."""


class LedgerClaims(Claims):
    """Claims on the job's own machine, which also check the ledger for results of other runs and processes."""

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__()
        self._ledger: Ledger | None = Ledger.at(path)
        self._wanted = options.output.destination, options.convert.ocr_mode

    def left_to_others(self, task: int, sha256: str, operations: Sequence[Operation]) -> list[Operation]:
        with self._lock:
            made = self._ledger.results.operations_to_share(sha256, *self._wanted) if self._ledger else ()
        claimed = super().left_to_others(task, sha256, [name for name in operations if name not in made])
        return [name for name in operations if name in made or name in claimed]

    def close(self) -> None:
        with self._lock:
            if self._ledger:
                self._ledger.database.close()
                self._ledger = None
