"""Reads members of a solid archive: a single gzip stream, which can only be decompressed from its start.

Tasks arrive roughly in the archive's order, so the threads of a process share one pass over it. The pass saves
checkpoints for tasks that arrive late: close together near its current position, and sparser further back.
"""

import bisect
import contextlib
import threading
from collections.abc import Iterator

from cachetools import LRUCache

from pdffleet.fetch.archives import byte_ranges
from pdffleet.fetch.archives.byte_ranges import RangedFile
from pdffleet.fetch.archives.gunzip import Checkpoint, Gunzip
from pdffleet.fetch.archives.stream import Stream

_ARCHIVES = 4  # passes kept in memory; each holds up to 15 MB
_CHECKPOINTS = 128
_SPACING = 128 * 1024  # the minimum of decompressed bytes between checkpoints
_BLOCK, _BLOCKS = 1024 * 1024, 8  # a cache of compressed bytes, so that seeking back needs no request


class _Pass:
    def __init__(self, start: int) -> None:
        self._lock = threading.Lock()
        self._latest: Stream | None = None
        self._checkpoints = [Checkpoint(packed=start)]
        self._blocks: LRUCache[int, bytes] = LRUCache(_BLOCKS)

    @contextlib.contextmanager
    def opened_at(self, file: RangedFile, offset: int) -> Iterator[Stream]:
        with self._lock:
            start = self._checkpoints[self._index_after(offset) - 1]
            stream, self._latest = self._latest, None  # a stream that has raised must not be reused
            if not (stream and start.unpacked - _SPACING <= stream.position <= offset):
                gunzip = Gunzip(Stream(self._packed(file, start.packed), start.packed), start)
                stream = Stream(self._unpacked(gunzip), start.unpacked)
            stream.skip(offset - stream.position)
            yield stream
            self._latest = stream

    def _packed(self, file: RangedFile, offset: int) -> Iterator[bytes]:
        while offset < file.size:
            number, within = divmod(offset, _BLOCK)
            if number not in self._blocks:
                self._blocks[number] = byte_ranges.read(file, number * _BLOCK, _BLOCK)
            if not (chunk := self._blocks[number][within : within + _SPACING]):
                return
            offset += len(chunk)
            yield chunk

    def _unpacked(self, gunzip: Gunzip) -> Iterator[bytes]:
        """Yields chunks, and saves checkpoints before them, since the next member may start inside a chunk."""
        while not gunzip.is_damaged:
            index = self._index_after(gunzip.unpacked)
            if gunzip.unpacked - self._checkpoints[index - 1].unpacked >= _SPACING:
                self._checkpoints.insert(index, gunzip.checkpoint())
                if len(self._checkpoints) > _CHECKPOINTS:
                    self._drop_checkpoint(gunzip.unpacked)
            if not (chunk := next(gunzip, b"")):
                return
            yield chunk

    def _index_after(self, offset: int) -> int:
        return bisect.bisect_right(self._checkpoints, offset, key=lambda checkpoint: checkpoint.unpacked)

    def _drop_checkpoint(self, here: int) -> None:
        """Drops the checkpoint whose removal leaves the smallest gap relative to its distance from `here`."""
        places = [checkpoint.unpacked for checkpoint in self._checkpoints]

        def loss(index: int) -> float:
            return (places[index + 1] - places[index - 1]) / (abs(places[index] - here) + 1)

        del self._checkpoints[min(range(1, len(places) - 1), key=loss)]


_passes: LRUCache[tuple[str, str, int], _Pass] = LRUCache(_ARCHIVES)
_passes_lock = threading.Lock()


def opened_at(file: RangedFile, start: int, offset: int) -> contextlib.AbstractContextManager[Stream]:
    """Opens the gzip stream that begins at `start`, at the decompressed `offset`. Other threads wait their turn."""
    key = file.address, file.validator, start
    with _passes_lock:
        return _passes.setdefault(key, _Pass(start)).opened_at(file, offset)
