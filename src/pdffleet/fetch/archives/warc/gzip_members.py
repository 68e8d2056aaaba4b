"""Decompresses a gzipped WARC file up to the first damage, and finds the gzip member at which to resume."""

import collections
import contextlib
import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from pdffleet.fetch.archives import byte_ranges
from pdffleet.fetch.archives.byte_ranges import RangedFile
from pdffleet.fetch.archives.gunzip import Gunzip
from pdffleet.fetch.archives.kinds import WARC_MAGIC
from pdffleet.fetch.archives.stream import FileStream

_MEMBER_START = re.compile(rb"\x1f\x8b\x08")
_SAMPLE_SIZE = 2048  # compressed bytes, enough for a member's header and the start of its data
_LONGEST_OVERRUN = 1024 * 1024  # bytes; zlib may read the members after a damaged one as more of its data
_FREE_REREADING = 16 * _LONGEST_OVERRUN  # bytes that may be reread whatever the size of the file


class Boundary(NamedTuple):
    """A position between two gzip members, as a decompressed and a compressed offset."""

    number: int
    unpacked: int
    packed: int


class GzipMembers:
    """An iterable of the decompressed bytes from `start` on. `is_cut` and `is_damaged` are set once it is exhausted."""

    def __init__(self, file: RangedFile, start: int = 0, reread: int = 0) -> None:
        self.start = start
        self.is_cut = self.is_damaged = False
        self.following: GzipMembers | None = None  # the members after the damage
        self._file, self._reread = file, reread
        self._boundaries = collections.deque([Boundary(0, 0, start)])

    def __iter__(self) -> Iterator[bytes]:
        gunzip = Gunzip(FileStream(self._file, self.start))
        for chunk in gunzip:
            self._note(gunzip.stream_start.unpacked, gunzip.stream_start.packed)
            yield chunk
        if not (gunzip.is_cut or gunzip.is_damaged):
            self._note(gunzip.unpacked, gunzip.packed.position)
            return
        self._note(gunzip.stream_start.unpacked, gunzip.stream_start.packed)
        self.following = self._after(gunzip.stream_start.packed, gunzip.packed.position)
        self.is_damaged = gunzip.is_damaged or bool(self.following)
        self.is_cut = not self.is_damaged

    def boundary(self, first: int, last: int) -> Boundary | None:
        """Returns the last boundary between these decompressed offsets. `last` must not decrease between calls."""
        while len(self._boundaries) > 1 and self._boundaries[1].unpacked <= last:
            self._boundaries.popleft()
        return self._boundaries[0] if first <= self._boundaries[0].unpacked else None

    def is_one_member_lost(self, size: int) -> bool:
        """Returns whether only one member, of `size` bytes, is damaged, by the trailer before the next good one."""
        end = self.following.start if self.following else self._file.size
        return byte_ranges.read(self._file, max(0, end - 4), 4) == (size % 2**32).to_bytes(4, "little")

    def _note(self, unpacked: int, packed: int) -> None:
        if (latest := self._boundaries[-1]).packed != packed:
            self._boundaries.append(Boundary(latest.number + 1, unpacked, packed))

    def _after(self, damaged: int, reached: int) -> "GzipMembers | None":
        """Returns the members from the next one that starts a record. Rereading is limited to a few times the file."""
        may_go_back = self._reread < _FREE_REREADING + 4 * reached
        stream = FileStream(self._file, max(damaged + 1, reached - _LONGEST_OVERRUN if may_go_back else reached))
        while stream.find(_MEMBER_START):
            with contextlib.suppress(zlib.error):
                if zlib.decompressobj(wbits=31).decompress(stream.peek(_SAMPLE_SIZE), len(WARC_MAGIC)) == WARC_MAGIC:
                    return GzipMembers(self._file, stream.position, self._reread + max(0, reached - stream.position))
            stream.skip(1)
        return None
