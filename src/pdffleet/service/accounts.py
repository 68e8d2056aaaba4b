"""Tracks each person's use of the service, and enforces the per-person limits."""

import asyncio
import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from pdffleet import filesystem
from pdffleet.options.parts import ServiceOptions
from pdffleet.options.types import shown_size
from pdffleet.service.home import UPLOADS
from pdffleet.service.refusal import Refusal, too_large, too_many

_READS_OR_EXPORTS_AT_ONCE = 2


class Account:
    def __init__(self, person: str, limits: ServiceOptions) -> None:
        self.person = person
        self.limits = limits
        self.sizes: dict[Path, int] = {}  # bytes in the folder of each of the person's jobs and requests
        self.readings = asyncio.Semaphore(_READS_OR_EXPORTS_AT_ONCE)  # limits the lists that are read at once
        self.exports = asyncio.Semaphore(_READS_OR_EXPORTS_AT_ONCE)  # exports use disk beyond --max-disk until sent
        self._requests = 0
        self._spare_folders: list[Path] = []

    @property
    def used(self) -> int:
        return sum(self.sizes.values())

    def has_room(self, more: int = 0) -> bool:
        return self.used + more <= self.limits.max_disk

    def disk_refusal(self) -> Refusal:
        limit = shown_size(self.limits.max_disk)
        return too_large(f"Your files would take more than the {limit} that each person may keep here. Delete a job.")

    def require_room(self, more: int = 0) -> None:
        if not self.has_room(more):
            raise self.disk_refusal()

    @contextlib.contextmanager
    def request_folder(self, parent: Path) -> Iterator[Path]:
        """Counts a request against --max-requests, and yields its working folder, with an empty UPLOADS inside."""
        if self._requests >= self.limits.max_requests:
            raise too_many(f"You have {self._requests} requests under way, which is the limit. Wait for an answer.")
        folder = self._spare_folders.pop() if self._spare_folders else parent / secrets.token_hex(8)
        (folder / UPLOADS).mkdir(parents=True, exist_ok=True)
        self._requests += 1
        self.sizes[folder] = 0
        try:
            yield folder
        except BaseException:
            filesystem.discard_folder(folder)  # an abandoned task may still write to it, so it is not reused
            raise
        else:
            self._keep(folder)
        finally:
            self._requests -= 1
            del self.sizes[folder]

    def _keep(self, folder: Path) -> None:
        """Empties a folder for reuse, since creating and removing one takes a millisecond on some disks."""
        try:
            for entry in (*os.scandir(folder / UPLOADS), *os.scandir(folder)):
                if entry.name != UPLOADS or not entry.is_dir():
                    os.remove(entry)
            self._spare_folders.append(folder)
        except OSError:  # the folder has become a job, or holds subfolders
            filesystem.discard_folder(folder)


def size_of(folder: Path) -> int:
    """Returns the total size of the files in a folder, which may be changing."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
