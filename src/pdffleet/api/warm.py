"""What `convert_pdf` keeps from call to call: converter processes, and open connections."""

import atexit
import os
import tempfile
import threading
import time
from pathlib import Path

from pdffleet import filesystem
from pdffleet.fetch.http.network import Network
from pdffleet.sandbox import ConverterPool, usable_cores

_NETWORK_SECONDS = 60  # what one knows of hosts, such as their robots.txt, must not grow old with the process
_MOST_IDLE_NETWORKS = 16
_DOWNLOADS_A_NETWORK = 8  # which sizes its store of connections, for the hosts on the way to a PDF


class Warm:
    """Any number of threads may use it. A forked child starts afresh."""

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
        """For one call alone, so that closing it stops no other's download. With the time when it was made."""
        now = time.monotonic()
        with self._lock:
            self._networks = [each for each in self._networks if now - each[1] < _NETWORK_SECONDS]
            return self._networks.pop() if self._networks else (Network(_DOWNLOADS_A_NETWORK), now)

    def give_back(self, network: Network, made_at: float) -> None:
        with self._lock:
            if len(self._networks) < _MOST_IDLE_NETWORKS:
                self._networks.append((network, made_at))

    def new_scratch(self) -> Path:
        """Not a `TemporaryDirectory`, which a forked child would remove as it exits."""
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
        for path in list(self._scratches):  # of calls in daemon threads
            self.remove_scratch(path)

    def leave_to_parent(self) -> None:
        self._inherited.append(self._networks)  # freeing them would say goodbye on the parent's connections
        self._start_afresh()


WARM = Warm()
atexit.register(WARM.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=WARM.leave_to_parent)
