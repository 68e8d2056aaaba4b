"""Splits a WARC file into fragments wherever a record seems to start, since record lengths cannot be trusted.

A fragment is a whole record, unless a payload contains something that looks like a record's start.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pdffleet.fetch.archives.kinds import WARC_MAGIC
from pdffleet.fetch.archives.stream import STEP, FileStream, Stream
from pdffleet.fetch.archives.warc import headers
from pdffleet.fetch.archives.warc.gzip_members import Boundary, GzipMembers
from pdffleet.fetch.archives.warc.headers import LONGEST_START, RECORD_START, TERMINATOR, Head

_RECORD_END = re.compile(TERMINATOR + rb"(\Z|" + RECORD_START.pattern + rb")")
_REMAINS = re.compile(rb"WARC-|%PDF-|%%EOF|\0")  # traces of a record whose header is lost
_SHORTEST_RECORD = 64  # bytes; fewer stray bytes than this cannot be a lost record
_BLANK = bytes(16)
_EOF = b"%%EOF"


class Tail(NamedTuple):
    """What was found at the end of a fragment. Offsets count decompressed bytes."""

    content_end: int  # only line breaks lie between here and `following`
    following: int  # where the next fragment starts
    end: int | None  # where the record terminator before `following` starts, if there is one
    ends_as_pdf: bool
    is_before_header: bool  # a record header or the end of the file follows
    is_last: bool
    has_remains: bool  # the fragment may contain traces of another record
    is_blanked: bool  # its terminator is overwritten with zeros
    gzip_end: Boundary | None  # set if a gzip member ends with the fragment

    def closes(self, offset: int | None) -> bool:
        """Returns whether `offset` lies within the line breaks that end the fragment."""
        return offset is not None and self.content_end <= offset <= self.following


class Fragment(NamedTuple):
    head: Head
    tail: Tail
    gzip_start: Boundary | None  # set if a gzip member starts with the fragment

    @property
    def is_sound(self) -> bool:
        """Whether the record's or the server's Content-Length ends exactly at the fragment's terminator."""
        return self.tail.end is not None and self.tail.end in (self.head.stated_end, self.head.http_end)

    @property
    def is_gzip_member(self) -> bool:
        start, end = self.gzip_start, self.tail.gzip_end
        return bool(start and end and end.number == start.number + 1)

    @property
    def end(self) -> int:
        """The offset at which the content ends. Trailing line breaks vary by writer, so the lengths help to decide."""
        tail, stated, promised = self.tail, self.head.stated_end, self.head.http_end
        if tail.end is None:
            return next((end for end in (stated, promised) if end and tail.closes(end)), tail.following)
        if stated == tail.end:
            return stated
        if promised and tail.closes(promised) and (promised <= tail.end or (promised == stated and tail.ends_as_pdf)):
            return promised
        return stated if stated and tail.content_end < stated < tail.end else tail.end


def read(stream: Stream, members: GzipMembers | None) -> Iterator[Fragment]:
    while stream.peek(1):
        gzip_start = members.boundary(stream.position, stream.position) if members else None
        head = headers.read(stream)
        stream.skip(1)
        yield Fragment(head, _pass_block(stream, head, members), gzip_start)


def _pass_block(stream: Stream, head: Head, members: GzipMembers | None) -> Tail:
    """Reads up to the next record's start, or past a terminator at the stated end, whichever comes first."""
    stated = head.stated_end
    if isinstance(stream, FileStream) and stated and (head.http_end or stated) >= stated:
        stream.jump(stated, _RECORD_END)
    content_end, last_content, last_bytes, has_remains, gzip_end = stream.position, b"", b"", False, None
    is_closed = is_blanked = is_over = False
    while not is_over:
        if head.payload <= stream.position == stated:
            is_closed = stream.peek(len(TERMINATOR)) == TERMINATOR
            is_blanked = not is_closed and stream.peek(len(_BLANK)) == _BLANK
        step = min(STEP, stated - stream.position) if stated and stated > stream.position else STEP
        if is_closed:
            window = stream.peek(LONGEST_START)
            chunk = window[: len(window) - len(window.lstrip(b"\r\n"))]
            is_over = len(chunk) < LONGEST_START
        else:
            window = stream.peek(step + LONGEST_START)
            found = RECORD_START.search(window)
            chunk = window[: min(step, found.start()) if found else step]
            is_over = len(chunk) < step
        if content := chunk.rstrip(b"\r\n"):
            content_end, last_content = stream.position + len(content), last_bytes + content[-len(_EOF) :]
            has_remains = has_remains or _has_remains(head, stream.position, content)
        last_bytes = (last_bytes + chunk[-len(_EOF) :])[-len(_EOF) :]
        stream.skip(len(chunk))
        gzip_end = members.boundary(content_end, stream.position) if members else None
    following = stream.peek(LONGEST_START)
    return Tail(
        content_end,
        stream.position,
        stream.position - len(TERMINATOR) if last_bytes.endswith(TERMINATOR) else None,
        last_content.endswith(_EOF),
        following.startswith(WARC_MAGIC[: len(following)]) or b"\nWARC-" in following.partition(TERMINATOR)[0],
        not following,
        has_remains,
        is_blanked,
        gzip_end,
    )


def _has_remains(head: Head, position: int, content: bytes) -> bool:
    """Returns whether `content` shows traces of a lost record. Before the stated end, only %%EOF in a non-PDF does."""
    if position < (head.stated_end or 0):
        return not head.member and _EOF in content
    return len(content) >= _SHORTEST_RECORD and bool(_REMAINS.search(content, max(0, head.payload - position)))
