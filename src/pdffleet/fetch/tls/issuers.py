"""Fetches the intermediate certificates that a server leaves out, from the addresses that its certificate names."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cachetools import LRUCache

from pdffleet.errors import Failure
from pdffleet.fetch.http.guard import PrivateAddress
from pdffleet.redaction import redact_reached

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

LARGEST_FILE = 128 * 1024
_MOST_FILES = 256
_KEPT_SECONDS = 3600
_FAILURE_KEPT_SECONDS = 30
_TEMPORARY_FAILURE_KEPT_SECONDS = 0.5  # shared with those who waited for it, and gone before any of them is retried

# Returns the body of a good response, or raises a Failure. It should stop reading after LARGEST_FILE bytes.
Download = Callable[[str], bytes]


@dataclass(frozen=True)
class _Problem:
    reason: str
    temporary: bool
    is_private: bool = False  # the guard refused its address


_TOO_LARGE = _Problem(f"the file is larger than {LARGEST_FILE:,} bytes", temporary=False)


@dataclass
class _File:
    lock: threading.Lock = field(default_factory=threading.Lock)
    content: "list[Certificate] | _Problem" = field(default_factory=list)
    expires: float = 0.0


class Issuers:
    def __init__(self) -> None:
        self._files: LRUCache[Hashable, _File] = LRUCache(_MOST_FILES)
        self._lock = threading.Lock()

    def chain(
        self, host: str, sent: bytes, trusted: bytes, download: Download, route: Hashable, deadline: float
    ) -> bytes | None:
        """Returns what `chains.complete` finds. Raises where it finds nothing and a file could not be fetched."""
        from pdffleet.fetch.tls import chains  # cryptography is slow to import, and few jobs need it

        problems: dict[str, _Problem] = {}

        def fetch(url: str) -> "list[Certificate]":
            content = self._fetch_once(url, download, route, deadline)
            if isinstance(content, _Problem):
                problems[url] = content
                return []
            return content

        chain = chains.complete(sent, trusted, fetch)
        if chain or not problems:
            return chain
        url, problem = max(problems.items(), key=lambda item: (item[1].temporary, item[1].is_private))
        message = (
            f"{host} does not send the issuer of its certificate, and {redact_reached(url)[:200]} did not supply it "
            f"({problem.reason.rstrip('.')}); trust the issuer with --ca-bundle, or pass --insecure."
        )
        raise Failure("address_refused" if problem.is_private else "tls", message, problem.temporary)

    def _fetch_once(
        self, url: str, download: Download, route: Hashable, deadline: float
    ) -> "list[Certificate] | _Problem":
        with self._lock:
            file = self._files.setdefault((url, route), _File())
        if not file.lock.acquire(timeout=min(max(0, deadline - time.monotonic()), threading.TIMEOUT_MAX)):
            return _Problem("it took too long", temporary=True)
        try:
            if time.monotonic() >= file.expires:
                file.content = _fetch(url, download)
                file.expires = time.monotonic() + _seconds_to_keep(file.content)
            return file.content
        finally:
            file.lock.release()


def _fetch(url: str, download: Download) -> "list[Certificate] | _Problem":
    from pdffleet.fetch.tls import chains

    try:
        data = download(url)
    except Failure as failure:
        return _Problem(failure.message, failure.retryable, isinstance(failure, PrivateAddress))
    if len(data) > LARGEST_FILE:
        return _TOO_LARGE
    return chains.parse(data) or _Problem("the file holds no certificate", temporary=False)


def _seconds_to_keep(content: "list[Certificate] | _Problem") -> float:
    if isinstance(content, _Problem):
        return _TEMPORARY_FAILURE_KEPT_SECONDS if content.temporary else _FAILURE_KEPT_SECONDS
    return _KEPT_SECONDS
