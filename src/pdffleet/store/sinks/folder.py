"""A sink and an intermediate store in a local folder, on the same disk as the files that are moved into them."""

import contextlib
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from pdffleet import filesystem
from pdffleet.model.outcome import StoredFile
from pdffleet.store.sinks.contract import is_made_of, names_like

_CHUNK = 1024 * 1024


class FolderSink:
    """A sink in a local folder. It overwrites only a file that is empty or has the same bytes."""

    def __init__(self, root: Path) -> None:
        self._root = os.fspath(root)

    def add(self, path: str, name: str) -> str:
        for candidate in names_like(name):
            target = os.path.join(self._root, candidate)
            if not os.path.lexists(target):
                break
            if _is_start_of(target, path):
                if (size := os.path.getsize(target)) == os.path.getsize(path):
                    filesystem.discard(path)
                    return candidate
                if size:  # truncated by a power cut or by a person, so keep a copy
                    filesystem.set_aside(Path(target))
                break
        _move(path, target)
        return candidate

    def commit(self) -> None:
        """Does nothing: files are not synced. The next run remakes any file that a power cut has truncated."""

    def chunks(self, file: StoredFile) -> Iterator[bytes]:
        with open(os.path.join(self._root, file.container), "rb") as opened:
            opened.seek(file.offset or 0)
            left = file.size if file.is_packed else sys.maxsize
            while chunk := opened.read(min(left, _CHUNK)):
                left -= len(chunk)
                yield chunk

    def is_unedited(self, file: StoredFile) -> bool:
        try:
            return is_made_of(file, self.chunks(file))
        except OSError:
            return False

    def discard(self, file: StoredFile) -> None:
        """Removes a new file. Its folder stays unless it is the result's own, since another thread may need it."""
        path = os.path.join(self._root, file.name)
        filesystem.discard(path)
        if not os.path.basename(path)[0].isdecimal():
            _remove_folder_of(path)

    def delete(self, files: Sequence[StoredFile], size: int | None) -> bool:
        path = os.path.join(self._root, files[0].container)
        with contextlib.suppress(FileNotFoundError):
            found_size = os.path.getsize(path)
            if files[0].is_packed:
                is_unedited = found_size == size and all(map(self.is_unedited, files))
            else:
                is_unedited = any(map(self.is_unedited, files))  # it may have been made again, with other bytes
            if not is_unedited:
                return False
            filesystem.remove(path)
            _remove_folder_of(path)
        return True


class IntermediateFolder:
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
