"""Parses a WARC record's headers and first bytes.

A `response` with a 2xx status or a `resource` counts as a PDF if its type or its first 8 KiB say so.
"""

import contextlib
import re
import zlib
from typing import NamedTuple

from pdffleet.errors import ErrorCode
from pdffleet.fetch import decoding, sniff
from pdffleet.fetch.archives import encodings
from pdffleet.fetch.archives.kinds import WARC_MAGIC
from pdffleet.fetch.archives.stream import Stream
from pdffleet.model.member import Member

RECORD_START = re.compile(rb"WARC/\d\.\d\d?\r?\n(?:[\w-]{1,40}:.{0,200}\n){0,4}?(?i:WARC-)")
NO_NAME = "record"
LONGEST_START = 1024  # bytes; an upper bound on a match of RECORD_START
TERMINATOR = b"\r\n\r\n"

_USUAL_HEADERS, _LONGEST_HEADERS = 8 * 1024, 512 * 1024
_SAMPLE_SIZE = 8 * 1024  # bytes of a payload that are examined for a PDF header
_EMPTY_LINE = re.compile(rb"\n\r?\n")
_STATUS = re.compile(rb"HTTP/[\d.]{1,8} {1,8}(\d{3})")
_WHOLE_RANGE = re.compile(rb"bytes 0-(\d{1,18})/(\d{1,18})")
_PDF_TYPE = re.compile(rb"(?i)application/(x-)?pdf\b")
_NUMBER = re.compile(rb"\d{1,18}")
_DIGEST = re.compile(rb"(?i)(sha1|sha256|md5):[a-z0-9]{26,64}=*")
_CAPTURES = (b"response", b"resource")
_ABOUT_THE_CRAWL = (b"warcinfo", b"request", b"metadata", b"conversion", b"continuation")

Fields = dict[bytes, bytes]


class Head(NamedTuple):
    """What a record's headers and first bytes say. Offsets count decompressed bytes."""

    offset: int
    payload: int  # where its headers end
    stated_end: int | None  # according to the record's Content-Length
    http_end: int | None = None  # according to the server's Content-Length
    name: str | None = None  # None for a record that is about the crawl, such as a request
    member: Member | None = None  # set for a PDF; its size is not known yet
    digest: str | None = None  # of the payload
    is_damaged: bool = False
    is_cut: bool = False  # the WARC header has no end


def read(stream: Stream) -> Head:
    """Parses the start of the record at the stream's position, without advancing the stream."""
    head = _parse(view := _view(stream, _USUAL_HEADERS + _SAMPLE_SIZE), stream.position)
    if len(view) == _USUAL_HEADERS + _SAMPLE_SIZE and head.payload - head.offset > _USUAL_HEADERS:
        return _parse(_view(stream, _LONGEST_HEADERS + _SAMPLE_SIZE), stream.position)
    return head


def _view(stream: Stream, size: int) -> bytes:
    view = stream.peek(size)
    return view[: following.start()] if (following := RECORD_START.search(view, 1)) else view


def _parse(view: bytes, offset: int) -> Head:
    record, block = _fields(view, 0)
    kind, end = record.get(b"warc-type", b"").lower(), _end(record, offset + block)
    is_cut = not _EMPTY_LINE.search(view, 0, block)
    is_damaged = is_cut or not kind or b"\0" in view[:block]
    head = Head(offset, offset + block, end, is_damaged=is_damaged, is_cut=is_cut and WARC_MAGIC.startswith(view[:5]))
    if kind in _ABOUT_THE_CRAWL:
        return head

    status, payload, reply = 200, block, {b"content-type": record.get(b"content-type", b"")}
    while line := _STATUS.match(view, payload):
        status, (reply, payload) = int(line[1]), _fields(view, payload)
        if status >= 200:  # 100 and 103 come before the real reply
            break
    is_closed = end is not None and end - offset >= payload and view.startswith(TERMINATOR, end - offset)
    start = view[payload : end - offset if end and is_closed else None][:_SAMPLE_SIZE]
    # Some crawlers store the payload decoded, under the headers that it came with.
    chunked = b"chunked" in reply.get(b"transfer-encoding", b"").lower() and encodings.looks_chunked(start)
    name = (record.get(b"warc-target-uri") or record.get(b"warc-record-id", b"")).strip(b"<>")
    head = head._replace(
        payload=offset + payload,
        http_end=None if chunked or b"\0" in view[:payload] else _end(reply, offset + payload),
        name=name.decode(errors="surrogateescape") or (NO_NAME if kind else None),
    )
    if kind == b"revisit" or status // 100 != 2 or head.name is None:
        return head

    hint = decoding.hint_in(reply.get(b"content-encoding", b""))
    start = decoding.start_of(_dechunked(start) if chunked else start, _SAMPLE_SIZE, hint)
    types = reply.get(b"content-type", b""), record.get(b"warc-identified-payload-type", b"")
    if not any(map(_PDF_TYPE.match, types)) and sniff.pdf_start(start) is None:
        return head
    cause = _why_partial(record, reply, status)
    problem = partial(cause) if cause else None
    member = Member(offset, 0, payload, zlib.crc32(view[:payload]), compression=hint, chunked=chunked, problem=problem)
    digest = _DIGEST.fullmatch(record.get(b"warc-block-digest" if payload == block else b"warc-payload-digest", b""))
    is_damaged = head.is_damaged or kind not in _CAPTURES
    return head._replace(member=member, digest=digest[0].decode() if digest else None, is_damaged=is_damaged)


def partial(cause: str) -> tuple[ErrorCode, str]:
    return "truncated", f"The crawl holds only a part of this file: {cause}."


def _why_partial(record: Fields, reply: Fields, status: int) -> str | None:
    if (reason := record.get(b"warc-truncated")) is not None:
        return f"the crawler cut it off (WARC-Truncated: {re.sub(rb'[^ -~]', b'?', reason[:40]).decode()})"
    if b"warc-segment-number" in record:
        return "it is split over several records, which are not joined"
    span = _WHOLE_RANGE.match(reply.get(b"content-range", b""))
    if status == 206 and not (span and int(span[1]) + 1 == int(span[2])):
        return "the server sent a range of it"
    return None


def _dechunked(start: bytes) -> bytes:
    parts: list[bytes] = []
    with contextlib.suppress(EOFError, decoding.Undecodable):
        parts.extend(encodings.dechunk([start]))
    return b"".join(parts)


def _end(fields: Fields, start: int) -> int | None:
    length = fields.get(b"content-length", b"")
    return start + int(length) if _NUMBER.fullmatch(length) else None


def _fields(view: bytes, start: int) -> tuple[Fields, int]:
    """Returns the fields of the header at `start`, and where it ends."""
    end = found.end() if (found := _EMPTY_LINE.search(view, start)) else len(view)
    lines = re.sub(rb"\r?\n[ \t]+", b" ", view[start:end]).split(b"\n")[1:]
    return {name.strip().lower(): value.strip() for name, _, value in (line.partition(b":") for line in lines)}, end
