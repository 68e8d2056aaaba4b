"""Decodes zip compression and HTTP chunking, in steps of bounded size."""

import bz2
import lzma
import re
from collections.abc import Iterable, Iterator

from pdffleet.fetch import decoding
from pdffleet.fetch.archives.stream import STEP, Stream
from pdffleet.fetch.decoding import Undecodable
from pdffleet.model.member import Compression

_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(;.*)?\r?\n")
_LONGEST_LINE = 4096
_LZMA_MEMORY = 128 * 1024 * 1024  # bytes; LZMA's strongest preset needs 65 MiB


def looks_chunked(start: bytes) -> bool:
    return bool(_CHUNK_SIZE.match(start))


def dechunk(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yields the data of a chunked HTTP body. Raises EOFError if the last chunk is missing."""
    stream = Stream(chunks)
    while found := _CHUNK_SIZE.fullmatch(stream.readline(_LONGEST_LINE)):
        if not (size := int(found[1], 16)):
            return
        yield from stream.take(size)
        stream.readline(2)
    raise Undecodable if stream.peek(1) else EOFError


def decompress(chunks: Iterable[bytes], compression: Compression) -> Iterator[bytes]:
    """Yields a zip member's decompressed data. The caller detects missing data by the member's checksum."""
    try:
        match compression:
            case "none":
                yield from chunks
            case "bzip2":
                yield from _drain(bz2.BZ2Decompressor(), chunks)
            case "lzma":
                yield from _unlzma(Stream(chunks))
            case _:
                yield from decoding.unpack(chunks, compression)
    except (lzma.LZMAError, OSError):  # bz2 raises OSError
        raise Undecodable from None


def _drain(unpacker: bz2.BZ2Decompressor | lzma.LZMADecompressor, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield unpacker.decompress(chunk, STEP)
        while not (unpacker.eof or unpacker.needs_input):
            yield unpacker.decompress(b"", STEP)
        if unpacker.eof:
            return


def _unlzma(stream: Stream) -> Iterator[bytes]:
    """Decompresses zip's variant of LZMA, which has four bytes before the properties and no size after them."""
    unpacker = lzma.LZMADecompressor(lzma.FORMAT_ALONE, _LZMA_MEMORY)
    unpacker.decompress(stream.read(9)[4:] + b"\xff" * 8)
    return _drain(unpacker, iter(lambda: stream.read(STEP), b""))
