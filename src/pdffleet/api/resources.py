"""The converter processes and open connections that `convert_pdf` reuses between calls."""

import atexit
import os
import tempfile
import threading
import time
from pathlib import Path

from pdffleet import filesystem
from pdffleet.fetch.http.network import Network
from pdffleet.sandbox import ConverterPool, usable_cores

_NETWORK_SECONDS = 60  # how long a network is reused, so that cached data such as robots.txt does not go stale
_MOST_IDLE_NETWORKS = 16
_DOWNLOADS_A_NETWORK = 8  # sizes the connection cache, to hold the hosts that one link redirects through


class SharedResources:
    """A thread-safe pool of converters, networks and temporary folders. A forked child starts with an empty pool."""

    def __init__(self) -> None:
        self._inherited: list[object] = []
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._converters: ConverterPool | None = None
        self._networks: list[tuple[Network, float]] = []
        self._scratches: set[Path] = set()

    def converters(self) -> ConverterPool:
        with self._lock:
            self._converters = self._converters or ConverterPool(usable_cores())
            return self._converters

    def borrow_network(self) -> tuple[Network, float]:
        """Returns a network and its creation time. No other call shares it, so closing it stops no other download."""
        now = time.monotonic()
        with self._lock:
            self._networks = [each for each in self._networks if now - each[1] < _NETWORK_SECONDS]
            return self._networks.pop() if self._networks else (Network(_DOWNLOADS_A_NETWORK), now)

    def give_back(self, network: Network, made_at: float) -> None:
        with self._lock:
            if len(self._networks) < _MOST_IDLE_NETWORKS:
                self._networks.append((network, made_at))

    def new_scratch(self) -> Path:
        """Creates a temporary folder. A `TemporaryDirectory` would be removed when a forked child exits."""
        self._scratches.add(path := Path(tempfile.mkdtemp(prefix="pdffleet-")))
        return path

    def remove_scratch(self, path: Path) -> None:
        filesystem.discard_folder(path)
        self._scratches.discard(path)

    def close(self) -> None:
        with self._lock:
            converters, self._converters = self._converters, None
        if converters:
            converters.close()
        for path in list(self._scratches):  # left by calls in daemon threads
            self.remove_scratch(path)

    def reset_after_fork(self) -> None:
        self._inherited.append(self._networks)  # freeing them would shut down the parent's connections
        self._start_afresh()


RESOURCES = SharedResources()
atexit.register(RESOURCES.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=RESOURCES.reset_after_fork)
