"""Fetches the remaining parts of a PDF by byte range, after its first part has arrived.

The converter gets a sparse file. When PDFium reads a hole, the conversion is abandoned, the block is fetched and the
conversion is repeated, so no converter waits on the network. Every part must have the first one's version and size.
"""

import re
from collections.abc import Callable

from pdffleet.errors import Failure
from pdffleet.fetch import diagnose
from pdffleet.fetch.http import validators
from pdffleet.fetch.http.body import WRITE_BUFFER
from pdffleet.fetch.http.exchange import Response
from pdffleet.fetch.http.slot import Slot
from pdffleet.model.conversion import BLOCK_SIZE, Missing, PdfFile
from pdffleet.model.task import Hop

FIRST_PART = 1024 * 1024  # bytes; a file up to this size costs one request
SPARSE_FROM_SIZE = 4 * 1024 * 1024  # bytes; the rest of a smaller file is fetched in one more request
MOST_REQUESTS = 24  # after this many the reads are too scattered, so all the rest is fetched at once


class NoRanges(Exception):
    """The parts may not belong to the same file, so it must be downloaded whole."""


def content_range(response: Response) -> tuple[int, int, int] | None:
    """Returns the start, the end (exclusive) and the whole file's size."""
    found = re.fullmatch(rb"bytes[ =](\d{1,18})-(\d{1,18})/(\d{1,18})", response.headers.get("content-range", b""))
    if not found or response.status != 206:
        return None
    start, last, size = map(int, found.groups())
    end = min(last + 1, size)  # some servers echo the requested range, even past the end of the file
    return (start, end, size) if start < end else None


def starts_at_zero(response: Response) -> bool:
    span = content_range(response)
    return response.status == 200 or (span is not None and span[0] == 0)


def version_of(response: Response) -> str | None:
    """Returns a string that identifies this version of the file: a strong ETag, or else any weak ETag and the date."""
    etag = response.headers.get("etag", b"").decode("latin-1")
    if not (etag.isascii() and etag.isprintable()):  # it may be sent in a request header
        return None
    if etag and not _is_weak(etag):
        return etag
    return f"{etag} {date}".lstrip() if (date := validators.date_of(response)) else None


def headers_for(start: int, end: int, version: str) -> list[str]:
    """Returns the headers that ask for a part. The caller must compare the reply's version, as servers may not.

    If-Range may hold neither a weak ETag, nor the date of a file that has one (RFC 9110, 13.1.5).
    """
    return [f"Range: bytes={start}-{end - 1}", *([] if _is_weak(version) else [f"If-Range: {version}"])]


def _is_weak(version: str) -> bool:
    return version.startswith(("W/", "w/"))


class Parts:
    def __init__(self, slot: Slot, first: Response, pdf: PdfFile) -> None:
        self.first = first
        self.unbroken_length = first.received  # bytes held from the file's start, without a gap
        self._slot = slot
        self._pdf = pdf
        if not (version := version_of(first)):
            raise NoRanges
        self._version = version
        self._blocks = pdf.blocks = set(range(first.received // BLOCK_SIZE))
        self._count = -(-pdf.size // BLOCK_SIZE)
        self._requests = 0
        self._last_fetched = range(0)

    def fetch(self, missing: Missing | None) -> None:
        """Fetches the blocks that PDFium found missing, or all remaining blocks if `missing` is None."""
        wanted = self._blocks_for(missing) if missing else []
        self._requests += 1
        if wanted and self._requests <= MOST_REQUESTS and len(self._blocks) + len(wanted) <= self._count * 0.8:
            self._get(range(wanted[0], wanted[-1] + 1))
            return
        if absent := [block for block in range(self._count) if block not in self._blocks]:
            self._get(range(absent[0], absent[-1] + 1))
        self._pdf.blocks = None

    def _blocks_for(self, missing: Missing) -> list[int]:
        start = missing.offset // BLOCK_SIZE
        stop = min(self._count, -(-(missing.offset + missing.size) // BLOCK_SIZE))
        if self._last_fetched and self._last_fetched.stop in range(start, stop):
            stop = min(self._count, max(stop, self._last_fetched.stop + 2 * len(self._last_fetched)))  # read ahead
        return [block for block in range(start, stop) if block not in self._blocks]

    def _get(self, blocks: range) -> None:
        start, end = blocks.start * BLOCK_SIZE, min(blocks.stop * BLOCK_SIZE, self._pdf.size)
        with open(self._pdf.path, "r+b", WRITE_BUFFER) as file:
            reached = file.seek(start)

            def write(chunk: bytes) -> None:
                nonlocal reached
                if reached + len(chunk) > end:
                    raise NoRanges
                reached += file.write(chunk)
                if start <= self.unbroken_length:
                    self.unbroken_length = max(self.unbroken_length, reached)

            def receive(response: Response) -> Callable[[bytes], object]:
                if content_range(response) != (start, end, self._pdf.size) or version_of(response) != self._version:
                    raise NoRanges
                if response.headers.get("content-encoding") != self.first.headers.get("content-encoding"):
                    raise NoRanges
                return write

            headers = headers_for(start, end, self._version)
            way = self._slot.first_hop
            hop = Hop(self.first.url, self.first.host, way.redirects, allowed_by_robots=True, leads=way.leads)
            try:
                response = self._slot.get(hop, receive, headers)
            except Failure as failure:
                has_other_cause = failure.code == "timeout" or failure.sign == "unreachable" or reached > start
                raise failure if has_other_cause else NoRanges from None
            if response.status == 429:
                raise diagnose.of_status(429, response.headers)
            if reached != end:
                raise NoRanges
        self._blocks.update(blocks)
        self._last_fetched = blocks
