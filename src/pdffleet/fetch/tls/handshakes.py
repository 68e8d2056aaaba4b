"""Works around two faults of TLS servers that browsers tolerate: a missing issuer, and no secure renegotiation.

Each host is tried with the strict settings first. Any workaround that it needs is remembered for its other links. On
Windows, Schannel handles both faults itself: its fetches bypass the guard and the proxy, and credentials are sent.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pycurl
from cachetools import TTLCache

from pdffleet.errors import Failure
from pdffleet.fetch.tls import renegotiation
from pdffleet.fetch.tls.issuers import Download, Issuers

_MOST_HOSTS = 1024
_KEPT_SECONDS = 3600
# X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT, ..._GET_ISSUER_CERT_LOCALLY and ..._VERIFY_LEAF_SIGNATURE
_ISSUER_MISSING = (2, 20, 21)
_NO_PARTIALCHAIN, _REVOKE_BEST_EFFORT = 1 << 2, 1 << 3  # CURLSSLOPT_..., for which pycurl 7.45.6 has no names

# Schannel, on Windows, checks revocation. As in a browser, a missing or unreachable revocation list does not fail the
# check. Other TLS libraries ignore this option.
SSL_OPTIONS = _REVOKE_BEST_EFFORT


@dataclass(frozen=True)
class Trust:
    """A job's trusted roots and network route. Jobs that differ in these do not share cached chains."""

    ca_file: str
    ca_pem: str | None  # takes the place of `ca_file`
    route: Hashable  # whatever decides which addresses can be reached: the proxy, and the guard's decision

    def roots(self) -> bytes:
        with contextlib.suppress(OSError):  # curl has already read the file, and would have reported an error
            return self.ca_pem.encode() if self.ca_pem else Path(self.ca_file).read_bytes()
        return b""


@dataclass(frozen=True)
class Request:
    """A request that is set up on a curl handle, with what is needed to repair its handshake."""

    scheme: str
    host: str
    trust: Trust
    deadline: float  # on the clock of `time.monotonic`
    download: Download | None  # without it, no issuer is fetched
    without_credentials: Callable[[], AbstractContextManager[None]]  # entered for a legacy server; may raise


class Handshakes:
    def __init__(self) -> None:
        self._issuers = Issuers()
        self._chains: TTLCache[tuple[str, Trust], bytes] = TTLCache(_MOST_HOSTS, _KEPT_SECONDS)
        self._legacy_servers: TTLCache[tuple[str, str], bool] = TTLCache(_MOST_HOSTS, _KEPT_SECONDS)
        self._lock = threading.Lock()

    def perform(self, curl: Any, request: Request) -> None:
        """Calls `curl.perform()`, and again if a failed handshake can be repaired. No request is sent twice."""
        host, trust = request.host, request.trust
        with self._lock:
            chain = self._chains.get((host, trust))
        if chain:
            try:
                return self._perform_with_chain(curl, request, chain)
            except pycurl.error as error:
                if error.args[0] != pycurl.E_PEER_FAILED_VERIFICATION:
                    raise
            with self._lock:
                self._chains.pop((host, trust), None)  # the server may have a new certificate
        try:
            return self._perform(curl, request)
        except pycurl.error as error:
            if not request.download or not _lacks_issuer(curl, error):
                raise
            sent = self._certificates_sent(curl, request)
            chain = self._issuers.chain(host, sent, trust.roots(), request.download, trust.route, request.deadline)
            if not chain:
                raise
        with self._lock:
            self._chains[host, trust] = chain
        return self._perform_with_chain(curl, request, chain)

    def _perform_with_chain(self, curl: Any, request: Request, chain: bytes) -> None:
        """Performs the request with `chain` as the CA bundle. Partial chains are off, so only its root is trusted."""
        curl.setopt(pycurl.SSL_OPTIONS, SSL_OPTIONS | _NO_PARTIALCHAIN)
        curl.setopt(pycurl.CAINFO_BLOB, chain)
        try:
            self._perform(curl, request)
        finally:
            curl.setopt(pycurl.CAINFO_BLOB, request.trust.ca_pem.encode() if request.trust.ca_pem else None)
            curl.setopt(pycurl.SSL_OPTIONS, SSL_OPTIONS)

    def offers_http2(self, curl: Any, request: Request) -> bool:
        """Returns whether the server chooses HTTP/2 in a new handshake."""
        log: list[bytes] = []
        with contextlib.suppress(pycurl.error, Failure), _bare_handshake(curl) as probe:
            probe.setopt(pycurl.VERBOSE, True)
            probe.setopt(pycurl.DEBUGFUNCTION, lambda _kind, line: log.append(line))
            self._perform(probe, request)
        return any(line.startswith(b"ALPN: server accepted h2") for line in log)

    def _certificates_sent(self, curl: Any, request: Request) -> bytes:
        with _bare_handshake(curl) as probe:
            probe.setopt(pycurl.OPT_CERTINFO, True)
            self._perform(probe, request)
            certificates = probe.getinfo_raw(pycurl.INFO_CERTINFO)
        return b"\n".join(value for fields in certificates for name, value in fields if name == b"Cert")

    def _perform(self, curl: Any, request: Request) -> None:
        with self._lock:
            is_legacy = (request.scheme, request.host) in self._legacy_servers
        if not is_legacy:
            try:
                _perform_until(curl, request.deadline)
                return
            except pycurl.error as error:
                if not renegotiation.is_needed(error):
                    raise
            with self._lock:
                self._legacy_servers[request.scheme, request.host] = True
        try:
            with request.without_credentials(), renegotiation.allowed():
                _perform_until(curl, request.deadline)
        except pycurl.error as error:
            if not renegotiation.is_needed(error):
                raise
            message = (
                f"{request.host} lacks secure TLS renegotiation, which this build of pycurl cannot allow, even with "
                "--insecure; use pycurl's wheel on Linux, or download the file another way."
            )
            raise Failure("tls", message, False) from None


@contextlib.contextmanager
def _bare_handshake(curl: Any) -> Iterator[Any]:
    """Yields a handle with the same proxy, addresses and guard, which connects and sends no request."""
    with contextlib.closing(curl.duphandle()) as probe:
        probe.setopt(pycurl.CONNECT_ONLY, True)
        probe.setopt(pycurl.PREREQFUNCTION, lambda *_: pycurl.PREREQFUNC_OK)
        probe.setopt(pycurl.SSL_VERIFYPEER, 0)
        probe.setopt(pycurl.SSL_VERIFYHOST, 0)
        yield probe


def _perform_until(curl: Any, deadline: float) -> None:
    curl.setopt(pycurl.TIMEOUT_MS, max(1, math.ceil((deadline - time.monotonic()) * 1000)))  # 0 means no limit
    curl.perform()


def _lacks_issuer(curl: Any, error: pycurl.error) -> bool:
    """Returns whether the handshake failed because an issuer is missing. Schannel fetches issuers by itself."""
    refused = error.args[0] == pycurl.E_PEER_FAILED_VERIFICATION
    return refused and curl.getinfo(pycurl.SSL_VERIFYRESULT) in _ISSUER_MISSING
