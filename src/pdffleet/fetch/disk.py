"""Reserves disk space, so that concurrent downloads cannot fill the disk. S3 objects and members are not counted."""

import shutil
import threading
from pathlib import Path

_SHARE_OF_FREE = 0.5  # the rest is for outputs and the ledger


class Disk:
    def __init__(self, folder: Path, share: float = 1) -> None:
        """`share` is this process's fraction of the disk, where several processes download to it."""
        self._share_of_free = share * _SHARE_OF_FREE
        self._folder = folder
        self._lock = threading.Lock()
        self._reserved = 0

    def resize(self, old: int, new: int) -> bool:
        """Changes a reservation from `old` to `new` bytes, and returns whether it fits. A lone download always does."""
        with self._lock:
            others = self._reserved - old
            if new > old and others and others + new > shutil.disk_usage(self._folder).free * self._share_of_free:
                return False
            self._reserved = others + new
            return True


class Reservation:
    def __init__(self, disk: Disk) -> None:
        self.size = 0
        self._disk = disk

    def resize(self, size: int) -> bool:
        if granted := self._disk.resize(self.size, size):
            self.size = size
        return granted
