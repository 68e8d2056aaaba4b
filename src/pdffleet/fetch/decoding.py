"""Decompresses gzip, zlib, zstd, Brotli and raw deflate as the bytes arrive, in steps of bounded size."""

import contextlib
import re
import sys
import zlib
from collections.abc import Generator, Iterable, Iterator
from typing import Literal

from pdffleet.errors import Failure
from pdffleet.fetch import diagnose, sniff

Coding = Literal["gzip", "zstd", "deflate", "brotli"]  # "gzip" includes zlib

_STEP = 256 * 1024
_INPUT_STEP = 16 * 1024  # bytes; small, because the unused input is copied at the end of each frame
_SAMPLE_SIZE = 256  # bytes from which a coding is detected
_MOST_LAYERS = 3  # of compression, one inside another
_ZSTD_WINDOW_LOG = 27  # 128 MiB, the default limit of the zstd command
_GZIP = re.compile(rb"\x1f\x8b|\x78[\x01\x5e\x9c\xda]")
_TEXT = re.compile(rb"[\t-\r -~]{16}|[\t-\r -~]*\Z")


class Undecodable(Exception):
    """The bytes are not valid in their encoding."""


def hint_in(content_encoding: bytes) -> Literal["brotli", "deflate", "none"]:
    """Returns "brotli" or "deflate" if a Content-Encoding names it. These have no signature to be detected by."""
    names = re.findall(rb"\w+", content_encoding.lower())
    return "brotli" if b"br" in names else "deflate" if b"deflate" in names else "none"


class Unpacker:
    """A decompressor for one known coding. It accepts concatenated gzip members and zstd frames."""

    def __init__(self, coding: Coding) -> None:
        self._coding = coding
        self._frame = _frame(coding)
        self._is_over = False

    @property
    def is_whole(self) -> bool:
        return self._frame.eof

    def feed(self, data: bytes) -> Iterator[bytes]:
        for at in range(0, len(data), _INPUT_STEP):
            chunk = data[at : at + _INPUT_STEP]
            while chunk and not self._is_over:
                if not self._frame.eof:
                    chunk = yield from self._frame.unpack(chunk)
                elif chunk := chunk.lstrip(b"\0\r\n "):
                    if self._coding == "zstd" or (self._coding == "gzip" and chunk.startswith(b"\x1f")):
                        self._frame = _frame(self._coding)
                    else:
                        self._is_over = True  # trailing bytes are ignored, as in browsers


class Decoder:
    """A decompressor that detects codings from the bytes: Content-Encoding is often wrong, and absent for .pdf.gz."""

    def __init__(self, limit: int, hint: str = "none", layers: int = _MOST_LAYERS) -> None:
        self.hint = hint
        self._limit, self._layers = limit, layers
        self._start: bytes | None = b""
        self._unpacked = 0
        self._stages: tuple[Unpacker, Decoder] | None = None

    @property
    def is_packed(self) -> bool:
        return bool(self._stages)

    @property
    def is_whole(self) -> bool:
        return all(stage.is_whole for stage in self._stages or ())

    def feed(self, chunk: bytes, is_last: bool = False) -> Iterator[bytes]:
        """Yields what can be decoded so far. The first bytes are held back until they show their coding."""
        if self._start is not None:
            chunk = self._start = self._start + chunk
            if len(chunk) < _SAMPLE_SIZE and not (is_last or chunk.startswith(b"%PDF")):
                return
            self._start = None
            if self._layers and (coding := _coding_of(chunk[:_SAMPLE_SIZE], self.hint)):
                hint = "none" if coding == self.hint else self.hint
                self._stages = Unpacker(coding), Decoder(self._limit, hint, self._layers - 1)
        if not self._stages:
            yield from filter(None, [chunk])
            return
        unpacker, inner = self._stages
        try:
            for plain in unpacker.feed(chunk):
                yield from inner.feed(plain)
                self._unpacked += len(plain)
                if self._unpacked > self._limit:  # an inner layer may consume any amount and yield nothing
                    raise diagnose.too_large(self._limit)
        except Undecodable as error:
            raise Failure("not_pdf", f"The server sent compressed data that cannot be unpacked ({error}).") from None
        yield from inner.feed(b"", is_last)


def start_of(data: bytes, most: int, hint: str) -> bytes:
    """Returns up to `most` decoded bytes of data that may be truncated or damaged."""
    plain = bytearray()
    with contextlib.suppress(Failure):
        for chunk in Decoder(most, hint).feed(data, is_last=True):
            plain += chunk
    return bytes(plain[:most])


def unpack(chunks: Iterable[bytes], coding: Coding) -> Iterator[bytes]:
    unpacker = Unpacker(coding)
    for chunk in chunks:
        yield from unpacker.feed(chunk)


def _coding_of(start: bytes, hint: str) -> Coding | None:
    if re.match(sniff.ZSTD, start):
        return "zstd"
    if _GZIP.match(start):
        return "gzip"
    if hint == "none" or _TEXT.match(start) or sniff.kind_of(start):
        return None
    codings: list[Coding] = ["brotli"] if hint == "brotli" else ["gzip", "deflate"]
    for coding in codings:
        try:
            next(Unpacker(coding).feed(start), None)
        except Undecodable:
            continue
        return coding
    return None


class _Zlib:
    def __init__(self, wbits: int) -> None:
        self._inflater = zlib.decompressobj(wbits)
        self.eof = False

    def unpack(self, chunk: bytes) -> Generator[bytes, None, bytes]:
        try:
            while not self._inflater.eof and (plain := self._inflater.decompress(chunk, _STEP)):
                yield plain
                chunk = self._inflater.unconsumed_tail
        except zlib.error as error:
            raise Undecodable(error) from None
        self.eof = self._inflater.eof
        return self._inflater.unused_data


class _Zstd:
    def __init__(self) -> None:
        if sys.version_info >= (3, 14):  # imported late: few servers and archives use zstd
            from compression import zstd
        else:
            from backports import zstd

        self._unpacker = zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG})
        self._error = zstd.ZstdError
        self.eof = False

    def unpack(self, chunk: bytes) -> Generator[bytes, None, bytes]:
        try:
            yield self._unpacker.decompress(chunk, _STEP)
            while not (self._unpacker.eof or self._unpacker.needs_input):
                yield self._unpacker.decompress(b"", _STEP)
        except self._error as error:
            raise Undecodable(error) from None
        self.eof = self._unpacker.eof
        return self._unpacker.unused_data


class _Brotli:
    def __init__(self) -> None:
        import brotli  # imported late: few servers and crawls use it

        self._unpacker, self._error = brotli.Decompressor(), brotli.error
        self.eof = False

    def unpack(self, chunk: bytes) -> Generator[bytes, None, bytes]:
        try:
            while not self.eof and (plain := self._unpacker.process(chunk, output_buffer_limit=_STEP)):
                yield plain
                chunk, self.eof = b"", self._unpacker.is_finished()
        except self._error as error:
            raise Undecodable(error) from None
        self.eof = self._unpacker.is_finished()
        return b""


def _frame(coding: Coding) -> _Zlib | _Zstd | _Brotli:
    """Returns a decompressor for one frame. Its `unpack` yields decoded data, and returns any bytes after the frame."""
    return _Zstd() if coding == "zstd" else _Brotli() if coding == "brotli" else _Zlib(47 if coding == "gzip" else -15)
