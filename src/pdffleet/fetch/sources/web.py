"""Downloads a link: the whole file, or only the byte ranges that PDFium needs."""

import contextlib
import io
import os
import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from pdffleet.errors import Failure
from pdffleet.fetch import decoding, diagnose, sniff, urls
from pdffleet.fetch.http import file_name, ranges, resume, validators
from pdffleet.fetch.http.body import Body, UnwantedBody
from pdffleet.fetch.http.exchange import Response
from pdffleet.fetch.http.guard import PrivateAddress
from pdffleet.fetch.http.session import Session
from pdffleet.fetch.http.slot import Slot
from pdffleet.fetch.landing import target
from pdffleet.fetch.sources.source import FetchContext, MustWait, Reach, Source
from pdffleet.model.conversion import Missing, PdfFile
from pdffleet.model.outcome import Contact, Outcome, Postponed, Transfer
from pdffleet.model.task import Hop, Task
from pdffleet.redaction import redact_reached, redact_text

_TAIL_SIZE = 4096  # bytes at the end of a PDF that are searched for its trailer
_FIRST_RESERVATION = 256 * 1024  # bytes of disk for a file of unknown size; doubled as needed


class WebLink(Source):
    reach = Reach.PUBLIC

    def __init__(self, task: Task, place: FetchContext) -> None:
        super().__init__(task, place)
        self.contact.cut = task.cut
        self._slot = Slot(task, place, self.contact)
        self._parts: ranges.Parts | None = None
        self._range_was_forbidden = False
        self._file_name: str | None = None

    @staticmethod
    def locate(given: str, base: str) -> tuple[str, str]:
        return urls.prepare(given)

    def fetch(self) -> PdfFile:
        task, hop = self.task, self._slot.first_hop
        takes_ranges = hop.url.startswith("http") and task.ranges in ("unknown", "works") and not hop.whole
        by_range = self.place.few_pages and takes_ranges and not self._slot.has_delay and not task.cut
        with self._explaining_failures():
            try:
                if task.cut and task.cut.landing_pages <= len(hop.leads):
                    resume.finish(self._slot, task.cut, self.path)
                    assert self._slot.session.last
                    self._note(self._slot.session.last)
                    return sniff.as_pdf(self.path, hop.url)
                return self._get(by_range)
            except ranges.NoRanges:
                return self._restart()

    def extend(self, pdf: PdfFile, missing: Missing | None) -> PdfFile:
        with self._explaining_failures():
            try:
                self._fetch_parts(missing)
            except ranges.NoRanges:
                return self._restart()
        return pdf

    def close(self) -> None:
        last = self._slot.session.last
        if self._range_was_forbidden and last and last.status and 300 <= last.status < 400:
            self.contact.ranges = "refused"
        _note_last_response(self._slot.session, self.contact)
        self._slot.session.close()

    def describe(self, outcome: Outcome) -> None:
        if response := self._slot.session.last:
            outcome.http_status = 200 if response.status == 206 else response.status  # ranges are an internal detail
            if response.status or response.received:
                outcome.final_url = redact_reached(response.url, self.task.source)
        outcome.file_name = self._file_name

    @contextlib.contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        """Adds context to the message of any download failure, and redacts secrets in it."""
        try:
            yield
        except Failure as failure:
            if isinstance(failure, PrivateAddress) and self.place.options.readable is not None:
                # A user of the service cannot pass --allow-private, and must not learn internal addresses.
                failure = failure.reworded("The link leads to a private address, which this server does not request.")
            failure = _with_precaution_note(failure, self._slot.session)
            message = failure.message
            if leads := self._slot.first_hop.leads:
                message = f"The page {target.shown(leads[0].page)} leads to {target.shown(leads[-1].target)}. {message}"
            raise failure.reworded(redact_text(message, self.task.source)) from None

    def _note(self, response: Response) -> None:
        self.validator, self._file_name = validators.of(response), file_name.of(response)

    def _fetch_parts(self, missing: Missing | None) -> None:
        assert self._parts
        try:
            self._parts.fetch(missing)
        except Failure:
            resume.keep_start(self._slot, self.path, self._parts.unbroken_length, self._parts.first)
            raise

    def _restart(self) -> PdfFile:
        """Downloads the whole file from the original link, since a redirect's target may be valid only once."""
        self.contact.cut = None
        if self._slot.first_hop.redirects and not self._range_was_forbidden:
            raise MustWait(Postponed(Hop(self.task.source, self.task.host, whole=True)))
        return self._get()

    def _get(self, by_range: bool = False) -> PdfFile:
        response, body = self._receive(by_range)
        self._note(response)
        self._record_range_support(response, by_range)
        if response.status and not response.good:
            if by_range and (self._range_was_forbidden or _refuses_ranges(response)):
                raise ranges.NoRanges
            raise diagnose.of_status(response.status, response.headers)

        start = sniff.pdf_start(body.head)
        span = ranges.content_range(response)
        in_part = response.status == 206 and span != (0, response.received, response.received)
        if in_part and by_range and (body.packed or not span or span[:2] != (0, response.received)):
            raise ranges.NoRanges
        if body.cut_short or (in_part and not by_range):
            raise diagnose.truncated(response.received, span[2] if span else None)
        if start is None:
            if not (response.status and sniff.may_be_page(body.head)):
                raise sniff.not_a_pdf(body.head, response.url)
            if in_part:
                raise ranges.NoRanges  # the rest of the page may name a second PDF
            with open(self.path, "rb") if body.size else io.BytesIO(body.head) as page:
                self._slot.continue_at(target.next_hop(page, response, self._slot.hop))

        pdf = PdfFile(self.path, body.size, start)
        if in_part and span:
            pdf.size = span[2]
            self._parts = ranges.Parts(self._slot, response, pdf)
            if pdf.size < ranges.SPARSE_FROM_SIZE:
                self._fetch_parts(None)
        elif _has_no_length(response) and not self._has_trailer(body.size):
            raise diagnose.truncated(response.received, None)
        return pdf

    def _receive(self, by_range: bool) -> tuple[Response, Body]:
        limit, slot = self.place.options.max_size, self._slot
        body = Body(self.path, limit)

        def write(chunk: bytes) -> None:
            body.write(chunk)
            if body.size > self.place.disk.size:
                slot.reserve_disk(2 * body.size)

        def receive(response: Response) -> Callable[[bytes], object]:
            span = ranges.content_range(response)
            if (size := span[2] if span else response.length or 0) > limit:
                raise diagnose.too_large(limit)
            slot.reserve_disk(size or _FIRST_RESERVATION)
            body.decoder.hint = decoding.hint_in(response.headers.get("content-encoding", b""))
            return write

        headers = [f"Range: bytes=0-{ranges.FIRST_PART - 1}"] if by_range else []
        try:
            with contextlib.closing(body):
                return slot.get(slot.first_hop, receive, headers, unless=self.task.unwanted_version), body
        except UnwantedBody:
            assert slot.session.last
            refusal = sniff.page_too_large if body.size > sniff.LARGEST_PAGE else sniff.not_a_pdf
            raise refusal(body.head, slot.session.last.url) from None
        except Failure as failure:
            is_plain_pdf = not body.packed and sniff.pdf_start(body.head) is not None
            if failure.retryable and is_plain_pdf and (last := slot.session.last) and ranges.starts_at_zero(last):
                resume.keep_start(self._slot, self.path, body.size, last)
            raise

    def _record_range_support(self, response: Response, by_range: bool) -> None:
        """Records whether the host accepts ranges. Some firewalls answer a Range with 403, so one try omits it."""
        if by_range:
            self._range_was_forbidden = response.status == 403 and self.task.ranges == "unknown"
            self.contact.ranges = "works" if response.good else None
        elif self._range_was_forbidden:
            self.contact.ranges = "refused" if response.good else "doubted"
        elif self.task.ranges == "doubted" and response.good:
            self.contact.ranges = "unknown"

    def _has_trailer(self, size: int) -> bool:
        with open(self.path, "rb") as file:
            file.seek(-min(size, _TAIL_SIZE), os.SEEK_END)
            tail = file.read()
        return b"startxref" in tail or b"%%EOF" in tail or b"trailer" in tail


def probe_host(task: Task, place: FetchContext) -> Contact:
    """Sends a health probe. Its link may be a redirect's target, so it gets no --header and no login.

    A link that was stored for a later run has had its signature redacted. A refusal still shows that the host is up.
    """
    contact, task = Contact(), replace(task, source=urls.without_login(task.source))
    with contextlib.closing(Session(place.network, replace(place.options, header=()), task)) as session:
        try:
            response, _ = session.read(0, is_probe=True)
            if response.status and not response.good:
                raise diagnose.of_status(response.status, response.headers)
        except Failure as failure:
            contact.sign, contact.retry_after = failure.sign, failure.retry_after
        _note_last_response(session, contact)
    return contact


def _with_precaution_note(failure: Failure, session: Session) -> Failure:
    """Returns the failure with a note on any precaution that may have caused it, and the option that lifts it."""
    if not (last := session.last):
        return failure
    code, was_denied = failure.code, last.status in (401, 403)
    if last.cookies_withheld and (was_denied or code in ("not_pdf", "too_many_redirects")):
        code, note = "tls", diagnose.unsafe_renegotiation(last.host).message
    elif last.headers_withheld and was_denied:
        note = f"--header was not sent to {last.host}: it goes where --header-host says, and never from https to http."
    elif failure.sign == "unreachable" and last.host in session.guard.left_out:
        note = "Its private addresses were not tried, since it has public ones too; --allow-private tries them all."
    else:
        return failure
    return failure.reworded(f"{failure.message} {note}", code)


def _note_last_response(session: Session, contact: Contact) -> None:
    contact.host_is_public = session.first_hop.host in session.guard.public_hosts
    if (response := session.last) and (response.status or response.received):
        contact.sign, contact.url = contact.sign or "answered", urls.without_login(response.url)
        if response.good:
            contact.transfer = Transfer(response.received, response.length, response.seconds, response.timed_out)


def _refuses_ranges(response: Response) -> bool:
    """Returns whether an error response blames the Range header. Other errors get no second request."""
    if response.status in (400, 403, 405, 406):
        return bool(re.search(rb"(?i)\branges?\b", response.error_body[:512]))
    return response.status in (416, 501)


def _has_no_length(response: Response) -> bool:
    """Returns whether the body has no length or chunks, so that a truncated one looks complete."""
    return response.status == 200 and response.length is None and "transfer-encoding" not in response.headers
