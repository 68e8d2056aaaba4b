"""Spares converting bytes that another link has already given. Such sources are twins."""

import contextlib
import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager

from cachetools import LRUCache
from msgspec.structs import replace

from pdffleet.model.formats import Operation
from pdffleet.model.outcome import Outcome, Twin
from pdffleet.model.version import Version

_REMEMBERED = 2000  # far more than are made between two writes to the ledger


class Twins:
    """Any number of threads may use it. `recorded` looks in the ledger, which has only successes."""

    def __init__(self, recorded: Callable[[Version, Operation], Twin | None]) -> None:
        self._recorded = recorded
        self._recent: LRUCache[tuple[str, Operation], Twin] = LRUCache(_REMEMBERED)
        self._turns: weakref.WeakValueDictionary[str, threading.Lock] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()

    def turn(self, version: Version) -> AbstractContextManager[object]:
        """Twins that arrive together go one by one, so that the first does the work."""
        if not version.sha256:
            return contextlib.nullcontext()
        with self._lock:
            return self._turns.setdefault(version.sha256, threading.Lock())

    def find(self, version: Version, operation: Operation) -> Twin | None:
        if not version.sha256:
            return None
        if twin := self._recorded(version, operation):
            return twin
        with self._lock:
            twin = self._recent.get((version.sha256, operation))
        return twin and twin._replace(result=replace(twin.result))

    def remember(self, outcome: Outcome) -> None:
        if (version := outcome.version) and version.sha256 and not outcome.retryable:
            with self._lock:
                for result in outcome.results:
                    twin = Twin(replace(result), outcome.page_count, version.metadata)
                    self._recent[version.sha256, result.operation] = twin
