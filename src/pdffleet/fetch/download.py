"""One attempt at one link: whole, or as little of it as PDFium turns out to need."""

import contextlib
import os
import re
from collections.abc import Callable

from pdffleet.fetch import failures, ranges, sniff
from pdffleet.fetch.body import Body, Unwanted
from pdffleet.fetch.session import Response, Session
from pdffleet.fetch.urls import redact
from pdffleet.model import Missing, PdfFile, Task
from pdffleet.settings import Settings

FEW_PAGES = 4  # for more, a whole download is cheaper than picking
_TAIL_SIZE = 4096


class Download:
    def __init__(self, session: Session, task: Task, settings: Settings, path: str) -> None:
        self._session = session
        self._task = task
        self._settings = settings
        self._path = path
        self._parts: ranges.Parts | None = None

    def start(self) -> PdfFile:
        pages = sum(last - first + 1 for first, last in self._settings.page_ranges)
        if pages <= FEW_PAGES and self._task.source.startswith("http"):
            try:
                return self._get(by_range=True)
            except ranges.NoRanges:
                pass
        return self._get()

    def extend(self, pdf: PdfFile, missing: Missing | None) -> PdfFile:
        """Fetch what is missing; with None, all that is."""
        assert self._parts
        try:
            if missing:
                self._parts.fetch(missing)
            else:
                self._parts.fetch_rest()
        except ranges.NoRanges:
            return self._get()
        return pdf

    def _get(self, by_range: bool = False, unpack: bool = False) -> PdfFile:
        response, body = self._receive(by_range, unpack)
        if response.status and not response.good:
            if by_range and _refuses_ranges(response):
                raise ranges.NoRanges
            raise failures.of_status(response.status, response.headers)

        url = redact(response.url)
        start = sniff.pdf_start(body.head)
        span = ranges.content_range(response)
        in_part = response.status == 206 and span != (0, response.received, response.received)
        if in_part and by_range and (body.packed or not span or span[:2] != (0, response.received)):
            raise ranges.NoRanges
        if body.cut_short or (in_part and not by_range):
            raise failures.truncated(response.received, span[2] if span else None)
        if start is None:
            encoded = response.headers.get("content-encoding") in (b"br", b"zstd", b"deflate")
            if encoded and not (unpack or body.packed or sniff.kind_of(body.head)):
                return self._get(unpack=True)  # these have no signature, so the header has to be believed
            raise sniff.not_a_pdf(body.head, url)

        pdf = PdfFile(self._path, body.size, start)
        if in_part and span:
            self._parts = ranges.Parts.after(self._session, response, pdf, span[2])
        elif _ends_by_closing(response) and not body.packed and not self._has_trailer(body.size):
            raise failures.truncated(response.received, None)
        return pdf

    def _receive(self, by_range: bool, unpack: bool) -> tuple[Response, Body]:
        limit = self._settings.max_size
        with contextlib.closing(Body(self._path, limit)) as body:

            def receive(response: Response) -> Callable[[bytes], object]:
                span = ranges.content_range(response)
                if (span[2] if span else response.length or 0) > limit:
                    raise failures.too_large(limit)
                return body.write

            headers = [f"Range: bytes=0-{ranges.FIRST_PART - 1}"] if by_range else []
            try:
                response = self._session.get(self._task.source, self._task.host, receive, headers, unpack)
            except Unwanted:
                assert self._session.last
                raise sniff.not_a_pdf(body.head, redact(self._session.last.url)) from None
        return response, body

    def _has_trailer(self, size: int) -> bool:
        with open(self._path, "rb") as file:
            file.seek(-min(size, _TAIL_SIZE), os.SEEK_END)
            tail = file.read()
        return b"startxref" in tail or b"%%EOF" in tail or b"trailer" in tail


def _refuses_ranges(response: Response) -> bool:
    """A dead link must cost one request, so only a refusal that points at the range earns another."""
    if response.status in (400, 403, 405, 406):
        return bool(re.search(rb"(?i)\branges?\b", response.error_body[:512]))
    return response.status in (416, 501)


def _ends_by_closing(response: Response) -> bool:
    """Such a reply looks complete wherever it was cut."""
    return response.status == 200 and response.length is None and "transfer-encoding" not in response.headers
