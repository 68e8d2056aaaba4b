"""Passes files through Ray's calls and replies, since nodes share no disk."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray

_BYTES_IN_A_REPLY = 2_000_000  # further files go by reference, so that a long PDF's pages are never all in memory
_FILES_IN_A_GET = 16  # over ray:// each get is a round trip

Files = dict[str, Any]  # by name: bytes, or a reference to them


def contents(files: Files) -> Iterator[tuple[str, bytes]]:
    yield from ((name, data) for name, data in files.items() if isinstance(data, bytes))
    elsewhere = [name for name, data in files.items() if not isinstance(data, bytes)]
    for start in range(0, len(elsewhere), _FILES_IN_A_GET):
        names = elsewhere[start : start + _FILES_IN_A_GET]
        yield from zip(names, ray.get([files[name] for name in names]), strict=True)


class InlineFiles:
    """A sink or an intermediate store whose files travel with the call and its reply."""

    def __init__(self, received: Files) -> None:
        self.outgoing: Files = {}
        self._received = received
        self._size = 0

    def add(self, path: str, name: str) -> str:
        data = Path(path).read_bytes()
        Path(path).unlink()
        self._size += len(data)
        self.outgoing[name] = data if self._size <= _BYTES_IN_A_REPLY else ray.put(data)
        return name

    def commit(self) -> None:
        """Does nothing, since the driver stores the files before it passes the outcome on."""

    def put(self, path: str, name: str) -> None:
        self.add(path, name)

    def get(self, name: str, spare_path: str) -> str | None:
        if name not in self._received:
            return None
        ((_, data),) = contents({name: self._received[name]})
        Path(spare_path).write_bytes(data)
        return spare_path
