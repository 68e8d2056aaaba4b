"""The further parts of a PDF whose first part has come, fetched by byte range."""

import re
from collections.abc import Callable
from typing import Self

from pdffleet.errors import Failure
from pdffleet.fetch import failures
from pdffleet.fetch.session import Response, Session
from pdffleet.model import BLOCK_SIZE, Missing, PdfFile

FIRST_PART = 1024 * 1024  # a file up to this size costs one request
WORTH_PICKING = 4 * 1024 * 1024  # under this size, the rest comes in one more request
MOST_REQUESTS = 24  # more than this and the reads scatter, so the rest comes at once


class NoRanges(Exception):
    """The parts cannot be trusted to make one file: download it whole."""


def content_range(response: Response) -> tuple[int, int, int] | None:
    """The start, the end (exclusive) and the whole file's size."""
    found = re.fullmatch(rb"bytes[ =](\d{1,18})-(\d{1,18})/(\d{1,18})", response.headers.get("content-range", b""))
    return (int(found[1]), int(found[2]) + 1, int(found[3])) if found and response.status == 206 else None


def _version(response: Response) -> bytes | None:
    """What tells this version of the file from any other."""
    etag, modified = response.headers.get("etag"), response.headers.get("last-modified")
    if etag and not etag.startswith(b"W/"):
        return etag
    changed, now = failures.http_date(modified), failures.http_date(response.headers.get("date"))
    # A file changed in this very second can change again under the same date.
    return modified if changed is not None and changed != now else None


class Parts:
    def __init__(self, session: Session, first: Response, pdf: PdfFile, version: bytes) -> None:
        self._session = session
        self._first = first
        self._pdf = pdf
        self._version = version
        self._blocks = pdf.blocks = set(range(first.received // BLOCK_SIZE))
        self._count = -(-pdf.size // BLOCK_SIZE)
        self._requests = 0
        self._last_fetched = range(0)

    @classmethod
    def after(cls, session: Session, first: Response, pdf: PdfFile, size: int) -> Self:
        version = _version(first)
        if version is None or not version.isascii():
            raise NoRanges
        pdf.size = size
        parts = cls(session, first, pdf, version)
        if size < WORTH_PICKING:
            parts.fetch_rest()
        return parts

    def fetch(self, missing: Missing) -> None:
        start = missing.offset // BLOCK_SIZE
        stop = min(self._count, -(-(missing.offset + missing.size) // BLOCK_SIZE))
        if self._last_fetched and self._last_fetched.stop in range(start, stop):
            stop = min(self._count, max(stop, self._last_fetched.stop + 2 * len(self._last_fetched)))  # read ahead
        wanted = [block for block in range(start, stop) if block not in self._blocks]
        self._requests += 1
        if not wanted or self._requests > MOST_REQUESTS or len(self._blocks) + len(wanted) > self._count * 0.8:
            self.fetch_rest()
        else:
            self._get(range(wanted[0], wanted[-1] + 1))

    def fetch_rest(self) -> None:
        if absent := [block for block in range(self._count) if block not in self._blocks]:
            self._get(range(absent[0], absent[-1] + 1))
        self._pdf.blocks = None

    def _get(self, blocks: range) -> None:
        start, end = blocks.start * BLOCK_SIZE, min(blocks.stop * BLOCK_SIZE, self._pdf.size)
        with open(self._pdf.path, "r+b") as file:
            file.seek(start)

            def write(chunk: bytes) -> None:
                if file.tell() + len(chunk) > end:
                    raise NoRanges
                file.write(chunk)

            def receive(response: Response) -> Callable[[bytes], object]:
                if content_range(response) != (start, end, self._pdf.size) or _version(response) != self._version:
                    raise NoRanges
                if response.headers.get("content-encoding") != self._first.headers.get("content-encoding"):
                    raise NoRanges
                return write

            headers = [f"Range: bytes={start}-{end - 1}", f"If-Range: {self._version.decode()}"]
            try:
                response = self._session.get(self._first.url, self._first.host, receive, headers)
            except Failure as failure:
                raise failure if failure.code == "timeout" else NoRanges from None
            if response.status == 429:
                raise failures.of_status(429, response.headers)
            if file.tell() != end:
                raise NoRanges
        self._blocks.update(blocks)
        self._last_fetched = blocks
