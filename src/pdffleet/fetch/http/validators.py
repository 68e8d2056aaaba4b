"""HTTP validators (ETag and Last-Modified), and the conditional requests that use them."""

import hashlib
import re

from pdffleet.fetch import diagnose
from pdffleet.fetch.http.exchange import Response

_VALID_IN_HEADER = re.compile(rb"[ -~]{1,200}")


def of(response: Response) -> str | None:
    """Returns the ETag, weak or strong, or else the date, tagged with the one address that it is valid for."""
    if _VALID_IN_HEADER.fullmatch(etag := response.headers.get("etag", b"")):
        return f"{_tag(response.url)}E{etag.decode()}"
    return f"{_tag(response.url)}D{date}" if (date := date_of(response)) else None


def date_of(response: Response) -> str | None:
    """Returns Last-Modified if it is in the past. A file changed this second can change again with the same date."""
    modified = response.headers.get("last-modified", b"")
    changed, now = diagnose.http_date(modified), diagnose.http_date(response.headers.get("date"))
    is_past = changed is not None and (now is None or changed < now)
    return modified.decode() if is_past and _VALID_IN_HEADER.fullmatch(modified) else None


def condition(validator: str | None, url: str) -> list[str]:
    """Returns the If-None-Match header to send, if the validator is an ETag of this address."""
    prefix = f"{_tag(url)}E"
    return [f"If-None-Match: {validator.removeprefix(prefix)}"] if validator and validator.startswith(prefix) else []


def is_date(validator: str | None, url: str) -> bool:
    """Returns whether the validator is a date for this address. If-Modified-Since is not used: older files pass it."""
    return bool(validator and validator.startswith(f"{_tag(url)}D"))


def _tag(url: str) -> str:
    """Returns a short hash of the address, since the address itself may be long and contain secrets."""
    return hashlib.blake2s(url.encode(), digest_size=6).hexdigest()
