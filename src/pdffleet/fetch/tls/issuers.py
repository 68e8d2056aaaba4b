"""Fetches the intermediate certificates that a server omits, from the addresses in its certificate."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from pdffleet.errors import Failure
from pdffleet.fetch.http.file_cache import FileCache
from pdffleet.fetch.http.guard import PrivateAddress
from pdffleet.redaction import redact_reached

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

LARGEST_FILE = 128 * 1024
_MOST_FILES = 256
_KEPT_SECONDS = 3600
_FAILURE_KEPT_SECONDS = 30
_TEMPORARY_FAILURE_KEPT_SECONDS = 0.5  # long enough for the threads that waited, and over before their retries

# Returns the body of a good response, or raises a Failure. It should stop reading after LARGEST_FILE bytes.
Download = Callable[[str], bytes]


class Issuers:
    def __init__(self) -> None:
        self._files: FileCache[list[Certificate]] = FileCache(_MOST_FILES, _seconds_to_keep)

    def chain(
        self, host: str, sent: bytes, trusted: bytes, download: Download, route: Hashable, deadline: float
    ) -> bytes | None:
        """Returns the chain that `chains.complete` finds. Raises if there is none and a download has failed."""
        from pdffleet.fetch.tls import chains  # cryptography is slow to import, and few jobs need it

        failures: dict[str, Failure] = {}

        def certificates_in(data: bytes) -> "list[Certificate]":
            if len(data) > LARGEST_FILE:
                raise Failure("tls", f"the file is larger than {LARGEST_FILE:,} bytes")
            if not (certificates := chains.parse(data)):
                raise Failure("tls", "the file holds no certificate")
            return certificates

        def fetch(url: str) -> "list[Certificate]":
            content = self._files.get((url, route), lambda: certificates_in(download(url)), deadline)
            if isinstance(content, Failure):
                failures[url] = content
                return []
            return content

        chain = chains.complete(sent, trusted, fetch)
        if chain or not failures:
            return chain
        url, failure = max(failures.items(), key=lambda item: (item[1].retryable, isinstance(item[1], PrivateAddress)))
        message = (
            f"{host} does not send the issuer of its certificate, and {redact_reached(url)[:200]} did not supply it "
            f"({failure.message.rstrip('.')}); trust the issuer with --ca-bundle, or pass --insecure."
        )
        raise Failure("address_refused" if isinstance(failure, PrivateAddress) else "tls", message, failure.retryable)


def _seconds_to_keep(content: object) -> float:
    if isinstance(content, Failure):
        return _TEMPORARY_FAILURE_KEPT_SECONDS if content.retryable else _FAILURE_KEPT_SECONDS
    return _KEPT_SECONDS
