"""What a server gives to know a file by, and the conditional request that is made of it."""

import hashlib
import re

from pdffleet.fetch import diagnose
from pdffleet.fetch.http.session import Response

_CONDITIONS = {"E": "If-None-Match", "D": "If-Modified-Since"}
_FIT_FOR_A_HEADER = re.compile(rb"[ -~]{1,200}")


def of(response: Response) -> str | None:
    """Returns the ETag, weak or strong, or else the date. Either holds only for the address that gave it."""
    etag, modified = response.headers.get("etag", b""), response.headers.get("last-modified", b"")
    if _FIT_FOR_A_HEADER.fullmatch(etag):
        return f"{_tag(response.url)}E{etag.decode()}"
    changed, now = diagnose.http_date(modified), diagnose.http_date(response.headers.get("date"))
    # A file changed in this very second can change again under the same date.
    if changed is not None and (now is None or changed < now) and _FIT_FOR_A_HEADER.fullmatch(modified):
        return f"{_tag(response.url)}D{modified.decode()}"
    return None


def condition(validator: str | None, url: str) -> list[str]:
    """Returns the header that makes a request for `url` conditional, if the validator is for that address."""
    if not validator or not validator.startswith(tag := _tag(url)):
        return []
    value = validator.removeprefix(tag)
    return [f"{_CONDITIONS[value[0]]}: {value[1:]}"]


def _tag(url: str) -> str:
    """Returns a short hash of the address, which may be long and hold secrets."""
    return hashlib.blake2s(url.encode(), digest_size=6).hexdigest()
