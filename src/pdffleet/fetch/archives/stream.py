"""Forward-only byte streams that use bounded memory."""

import re
from collections.abc import Iterable, Iterator

from pdffleet.fetch.archives import byte_ranges
from pdffleet.fetch.archives.byte_ranges import RangedFile

STEP = 64 * 1024
_LONGEST_MATCH = 2048  # bytes kept between chunks, so that `find` sees a match that spans two
_LARGEST_WINDOW = 8 * 1024 * 1024
_MIN_SEEK = 256 * 1024  # bytes; reading through less than this is faster than a new request


class Stream:
    """A buffered reader that pulls chunks only when it needs them. At the end, reads return fewer bytes than asked."""

    def __init__(self, chunks: Iterable[bytes], position: int = 0) -> None:
        self.position = position
        self._chunks = iter(chunks)
        self._buffer, self._start = b"", 0

    def peek(self, size: int) -> bytes:
        while self._buffered < size and self._pull():
            pass
        return self._buffer[self._start : self._start + size]

    def peek_some(self, most: int = STEP) -> bytes:
        return self.peek(min(most, self._buffered or (self._pull() and self._buffered)))

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        self._advance(len(data))
        return data

    def readline(self, most: int) -> bytes:
        while (end := self._buffer.find(b"\n", self._start, self._start + most)) < 0:
            if self._buffered >= most or not self._pull():
                return self.read(most)
        return self.read(end + 1 - self._start)

    def take(self, size: int) -> Iterator[bytes]:
        while size > 0 and (chunk := self.peek_some(min(size, STEP))):
            self._advance(len(chunk))
            size -= len(chunk)
            yield chunk

    def skip(self, size: int) -> bool:
        """Skips `size` bytes, and returns whether there were that many."""
        while size > self._buffered:
            size -= self._buffered
            self._advance(self._buffered)
            if not self._pull():
                return False
        self._advance(size)
        return True

    def find(self, pattern: re.Pattern[bytes]) -> bool:
        """Moves to the pattern's next match, which must be short, or else to the end. Returns whether there is one."""
        while not (found := pattern.search(self._buffer, self._start)):
            self._advance(max(0, self._buffered - _LONGEST_MATCH))
            if not self._pull():
                self._advance(self._buffered)
                return False
        self._advance(found.start() - self._start)
        return True

    @property
    def _buffered(self) -> int:
        return len(self._buffer) - self._start

    def _advance(self, size: int) -> None:
        self._start += size
        self.position += size

    def _pull(self) -> bool:
        if chunk := next(filter(None, self._chunks), b""):
            self._buffer, self._start = self._buffer[self._start :] + chunk, 0
        return bool(chunk)


class FileStream(Stream):
    """A stream over the rest of a file. It seeks over long skips, and doubles its read size until the next one."""

    def __init__(self, file: RangedFile, position: int = 0) -> None:
        self._file = file
        super().__init__(self._windows(position), position)

    def skip(self, size: int) -> bool:
        if size < self._buffered + _MIN_SEEK:
            return super().skip(size)
        wanted = self.position + size
        self.position = min(wanted, self._file.size)
        self._chunks, self._buffer, self._start = self._windows(self.position), b"", 0
        return self.position == wanted

    def jump(self, offset: int, pattern: re.Pattern[bytes]) -> None:
        """Seeks to `offset`, but only if that avoids a long read and the pattern matches there."""
        if self.position + self._buffered + _MIN_SEEK <= offset < self._file.size:
            chunks = self._windows(offset)
            if pattern.match(window := next(chunks, b"")):
                self.position, self._chunks, self._buffer, self._start = offset, chunks, window, 0

    def _windows(self, offset: int) -> Iterator[bytes]:
        size = STEP
        while window := byte_ranges.read(self._file, offset, size):
            yield window
            offset, size = offset + len(window), min(2 * size, _LARGEST_WINDOW)
