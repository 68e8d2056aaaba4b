"""Writes a response body to disk: decompressed, within the size limit, and only while it may be of use."""

from typing import BinaryIO

from pdffleet.fetch import decoding, diagnose, sniff

WRITE_BUFFER = 256 * 1024  # bytes; curl delivers 16 kB at a time, and each write releases the GIL


class UnwantedBody(Exception):
    """The body is clearly neither a PDF nor a landing page."""


class Body:
    """A response body that is being written to a file. Its attributes are final only after `close`, which may raise."""

    def __init__(self, path: str, limit: int) -> None:
        self.head = b""
        self.size = 0
        self.decoder = decoding.Decoder(limit)
        self._path = path
        self._file: BinaryIO | None = None  # opened late, so that a dead link never touches the disk
        self._limit = limit
        self._is_page = False

    def write(self, chunk: bytes) -> None:
        for plain in self.decoder.feed(chunk):
            self._keep(plain)

    def close(self) -> None:
        try:
            for plain in self.decoder.feed(b"", is_last=True):
                self._keep(plain)
        finally:
            if self._file:
                self._file.close()

    @property
    def packed(self) -> bool:
        return self.decoder.is_packed

    @property
    def cut_short(self) -> bool:
        return not self.decoder.is_whole

    def _keep(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if len(self.head) < sniff.HEAD_SIZE:
            self.head += chunk[: sniff.HEAD_SIZE - len(self.head)]
            if len(self.head) == sniff.HEAD_SIZE and sniff.pdf_start(self.head) is None and sniff.kind_of(self.head):
                self._is_page = sniff.may_be_page(self.head)
                if not self._is_page:
                    raise UnwantedBody
        if self._is_page and self.size > min(sniff.LARGEST_PAGE, self._limit):
            raise UnwantedBody
        if self.size > self._limit:
            raise diagnose.too_large(self._limit)
        self._file = self._file or open(self._path, "wb", WRITE_BUFFER)  # noqa: SIM115 (closed in `close`)
        self._file.write(chunk)
