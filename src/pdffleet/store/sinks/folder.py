"""A folder on the same disk as the files that it is given."""

import contextlib
import itertools
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from pdffleet import filesystem
from pdffleet.model.outcome import StoredFile

_CHUNK = 1024 * 1024


class FolderSink:
    """It overwrites nothing but a file that is the start of the new one, and so was cut short."""

    def __init__(self, root: Path) -> None:
        self._root = os.fspath(root)

    def add(self, path: str, name: str) -> str:
        stem, extension = os.path.splitext(name)
        for copy in itertools.count(2):
            target = os.path.join(self._root, name)
            if not os.path.lexists(target) or _is_start_of(target, path):
                break
            name = f"{stem}-{copy}{extension}"
        try:
            _move(path, target)
        except PermissionError:
            if not (os.path.isfile(target) and os.path.getsize(target) == os.path.getsize(path)):
                raise
            filesystem.discard(path)  # somebody is reading the old one, which has the same bytes
        return name

    def commit(self) -> None:
        """Nothing is synced. A file that a power cut has cut short is noticed by `holds`, and made again."""

    def chunks(self, file: StoredFile) -> Iterator[bytes]:
        with open(os.path.join(self._root, file.container), "rb") as opened:
            opened.seek(file.offset or 0)
            left = file.size if file.is_packed else sys.maxsize
            while chunk := opened.read(min(left, _CHUNK)):
                left -= len(chunk)
                yield chunk

    def holds(self, file: StoredFile) -> bool:
        if file.is_packed:
            return self.is_unedited(file)
        try:
            return os.stat(os.path.join(self._root, file.name)).st_size >= file.size
        except OSError:
            return False

    def is_unedited(self, file: StoredFile) -> bool:
        size = checksum = 0
        try:
            for chunk in self.chunks(file):
                size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
        except OSError:
            return False
        return (size, checksum) == (file.size, file.checksum)

    def checksum_of(self, file: StoredFile) -> int | None:
        """None where it cannot be read."""
        with contextlib.suppress(OSError):
            return _checksum(os.path.join(self._root, file.name))
        return None

    def discard(self, file: StoredFile) -> None:
        """Its folder stays, unless it is one for pages: another thread may be about to use it."""
        path = os.path.join(self._root, file.name)
        filesystem.discard(path)
        if os.path.basename(path).startswith("page-"):
            _remove_folder_of(path)

    def delete(self, file: StoredFile, made_at: float) -> bool:
        path = os.path.join(self._root, file.container)
        with contextlib.suppress(FileNotFoundError):
            status = os.stat(path)
            is_as_old = status.st_size == file.size and status.st_mtime <= made_at
            if not (is_as_old if file.checksum is None else self.is_unedited(file)):
                return False
            filesystem.remove(path)
            _remove_folder_of(path)
        return True


class FolderStash:
    def __init__(self, root: Path) -> None:
        self._root = os.fspath(root)

    def put(self, path: str, name: str) -> None:
        _move(path, os.path.join(self._root, name))

    def get(self, name: str, spare_path: str = "") -> str | None:
        path = os.path.join(self._root, name)
        return path if os.path.isfile(path) else None

    def discard(self, name: str) -> None:
        filesystem.discard(path := os.path.join(self._root, name))
        _remove_folder_of(path)


def stored_file(path: str, name: str) -> StoredFile:
    return StoredFile(name, os.path.getsize(path), _checksum(path))


def _checksum(path: str) -> int:
    value = 0
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK):
            value = zlib.crc32(chunk, value)
    return value


def _is_start_of(old: str, new: str) -> bool:
    if not os.path.isfile(old):
        return False
    with open(old, "rb") as part, open(new, "rb") as whole:
        while chunk := part.read(_CHUNK):
            if chunk != whole.read(len(chunk)):
                return False
    return True


def _move(path: str, target: str) -> None:
    try:
        filesystem.replace(path, target)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        filesystem.replace(path, target)


def _remove_folder_of(path: str) -> None:
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(path))  # fails unless it is empty
