"""Lists the PDFs that a crawl has captured."""

import contextlib
import re
import zlib
from collections.abc import Iterable

from msgspec.structs import replace

from pdffleet.fetch import sniff
from pdffleet.fetch.archives import encodings
from pdffleet.fetch.archives.findings import BrokenOff, Found
from pdffleet.fetch.archives.kinds import WARC_MAGIC
from pdffleet.fetch.archives.stream import Stream
from pdffleet.model.member import Compression, Member

_LONGEST_HEADER = 256 * 1024
_LOOKED_AT = 8 * 1024  # of a payload, to tell whether it is a PDF
_STATUS = re.compile(rb"HTTP/[\d.]+ +(\d{3})")
_WHOLE_RANGE = re.compile(rb"bytes 0-(\d{1,18})/(\d{1,18})")
_PDF_TYPE = re.compile(rb"(?i)application/(x-)?pdf\b")
_NUMBER = re.compile(rb"\d{1,18}")
_ENCODINGS: dict[bytes, Compression] = {b"br": "brotli", b"deflate": "deflate"}  # gzip and zlib show in the bytes

Fields = dict[bytes, bytes]


def has_record(stream: Stream) -> bool:
    """Moves on to the next record, and tells whether there is one."""
    while stream.peek(1) in (b"\r", b"\n"):
        stream.skip(1)
    return bool(stream.peek(1))


def read_record(stream: Stream) -> Found | None:
    """Reads one record. Returns None for one that is about the crawl, such as a request."""
    offset, header = stream.position, _read_header(stream, _LONGEST_HEADER)
    fields = _fields(header)
    length = fields.get(b"content-length", b"")
    if not (header.startswith(WARC_MAGIC) and _is_whole(header) and _NUMBER.fullmatch(length)):
        raise BrokenOff(is_cut=WARC_MAGIC.startswith(header[: len(WARC_MAGIC)]) and not stream.peek(1))
    end, found = stream.position + int(length), None
    if (kind := fields.get(b"warc-type", b"").lower()) in (b"response", b"resource", b"revisit"):
        name = fields.get(b"warc-target-uri") or fields.get(b"warc-record-id", b"")
        member = None if kind == b"revisit" else _capture(stream, offset, end, header, fields)
        found = Found(name.strip(b"<>").decode(errors="surrogateescape"), member)
    if not stream.skip(end - stream.position):
        raise BrokenOff(is_cut=True, within=found)
    if stream.peek(1) not in (b"\r", b"\n", b"W", b""):  # its length was wrong
        raise BrokenOff(is_cut=False, within=found)
    return found


def _capture(stream: Stream, offset: int, end: int, header: bytes, record: Fields) -> Member | None:
    """Returns where a record's payload lies, if it is a PDF by its bytes or by its type."""
    status, reply = 200, {b"content-type": record.get(b"content-type", b"")}
    while line := _STATUS.match(stream.peek(min(32, end - stream.position))):
        http = _read_header(stream, min(_LONGEST_HEADER, end - stream.position))
        status, reply, header = int(line[1]), _fields(http), header + http
        if status >= 200 or len(header) > _LONGEST_HEADER:  # 100 and 103 come before the real reply
            break
    if status // 100 != 2:
        return None
    size = end - stream.position
    start = stream.peek(min(size, _LOOKED_AT))
    # Some crawlers store the payload decoded, under the headers that it came with.
    chunked = b"chunked" in reply.get(b"transfer-encoding", b"").lower() and encodings.looks_chunked(start)
    if chunked:
        start = _start_of(encodings.dechunk([start]))
    encoding = reply.get(b"content-encoding", b"").lower()
    compression, start = _decoded(start, encoding)
    types = reply.get(b"content-type", b""), record.get(b"warc-identified-payload-type", b"")
    is_pdf = sniff.pdf_start(start) is not None
    if not is_pdf and not any(map(_PDF_TYPE.match, types)):
        return None
    member = Member(offset, size, len(header), zlib.crc32(header), compression=compression, chunked=chunked)
    if cause := _why_partial(record, reply, status, None if chunked else size):
        return replace(member, problem=("truncated", f"The crawl holds only a part of this file: {cause}."))
    if encoding == b"zstd" and not is_pdf:
        return replace(member, problem=("not_pdf", "The payload is encoded with zstd, which is not read."))
    return member


def _decoded(start: bytes, encoding: bytes) -> tuple[Compression, bytes]:
    with contextlib.suppress(zlib.error):
        return "none", zlib.decompressobj(wbits=47).decompress(start, _LOOKED_AT)
    if (compression := _ENCODINGS.get(encoding)) and not start.startswith(b"%PDF"):
        return compression, _start_of(encodings.decompress([start], compression))
    return "none", start


def _why_partial(record: Fields, reply: Fields, status: int, size: int | None) -> str | None:
    if (reason := record.get(b"warc-truncated")) is not None:
        return f"the crawler cut it off (WARC-Truncated: {re.sub(rb'[^ -~]', b'?', reason[:40]).decode()})"
    if b"warc-segment-number" in record:
        return "it is split over several records, which are not joined"
    span = _WHOLE_RANGE.match(reply.get(b"content-range", b""))
    if status == 206 and not (span and int(span[1]) + 1 == int(span[2])):
        return "the server sent a range of it"
    promised = reply.get(b"content-length", b"")
    if size is not None and _NUMBER.fullmatch(promised) and size < int(promised):
        return f"{size:,} of {int(promised):,} bytes"
    return None


def _start_of(chunks: Iterable[bytes]) -> bytes:
    start = b""
    with contextlib.suppress(EOFError, encodings.Undecodable):
        for chunk in chunks:
            if len(start := start + chunk) >= _LOOKED_AT:
                break
    return start


def _read_header(stream: Stream, most: int) -> bytes:
    """Reads a header, with the empty line that ends it."""
    header = bytearray()
    while line := stream.readline(most - len(header)):
        header += line
        if line in (b"\r\n", b"\n"):
            break
    return bytes(header)


def _is_whole(header: bytes) -> bool:
    return header.endswith((b"\n\r\n", b"\n\n"))


def _fields(header: bytes) -> Fields:
    lines = re.sub(rb"\r?\n[ \t]+", b" ", header).split(b"\n")[1:]
    return {name.strip().lower(): value.strip() for name, _, value in (line.partition(b":") for line in lines)}
