"""The requests of one download: one curl handle, one cookie jar and one time budget."""

import contextlib
import math
import os
import re
import time
from collections.abc import Hashable, Iterator, Sequence
from urllib.parse import SplitResult, urlsplit

import certifi
import pycurl
from msgspec.structs import replace

import pdffleet
from pdffleet.errors import Failure
from pdffleet.fetch import decoding, diagnose, urls
from pdffleet.fetch.http import dns
from pdffleet.fetch.http.credentials import Credentials
from pdffleet.fetch.http.exchange import Exchange, Receiver, Response, TimedOut, VersionChanged
from pdffleet.fetch.http.guard import Guard
from pdffleet.fetch.http.network import Network
from pdffleet.fetch.tls import handshakes, issuers
from pdffleet.model.task import Hop, Task
from pdffleet.options.parts import FetchOptions, credential_among

USER_AGENT = f"Mozilla/5.0 (compatible; pdffleet/{pdffleet.__version__}; PDF link converter)"


class _Enough(Exception):
    """Stops a transfer once enough bytes have arrived."""


class Session:
    def __init__(self, network: Network, options: FetchOptions, task: Task, guard: Guard | None = None) -> None:
        """Starts at the task's link, or at the hop where an earlier session stopped."""
        self.first_hop = task.hop or Hop(task.source, task.host)
        self.guard = guard or Guard(options, task, network.resolver)
        self.last: Response | None = None
        self._seconds_used = self.first_hop.seconds_used
        self._may_fetch_issuers = True
        self._network = network
        self._options = options
        self._task = task
        self._credentials = Credentials(options, task)
        self._ca_file = os.environ.get("SSL_CERT_FILE") or certifi.where()
        self._curl = network.borrow(self.first_hop.host)
        self._configure()
        self._add_cookies(self.first_hop.cookies)

    def close(self) -> None:
        if self.last and self.last.status in (429, 503):
            self._curl.close()  # a site that counts connections counts idle ones too
        else:
            self._network.give_back(self.first_hop.host, self._curl)

    def with_state(self, hop: Hop) -> Hop:
        """Returns the hop with the cookies and other state that a later session, on any worker, needs to continue."""
        return replace(
            hop,
            cookies=self._cookies(),
            seconds_used=self._seconds_used,
            private_allowed=self.guard.private_allowed,
            https_only=self._credentials.https_only,
        )

    def read_auxiliary(
        self, url: str, host: str, options: FetchOptions, limit: int, may_fetch_issuers: bool = True
    ) -> tuple[Response, bytes]:
        """Downloads a small file such as robots.txt in a new session, with the same guard but no login or cookie."""
        hop = Hop(url, host, https_only=self._credentials.https_only)
        task = replace(self._task, source=urls.without_login(self._task.source), hop=hop)
        with contextlib.closing(Session(self._network, options, task, self.guard)) as session:
            session._may_fetch_issuers = may_fetch_issuers
            return session.read(limit)

    def access_to(self, hop: Hop) -> Hashable:
        """Checks the hop with the guard, and returns a cache key for this line's private access and headers there."""
        url = urlsplit(hop.url)
        self._pin(url, hop.host, self._proxy_for(url.scheme, hop.host), self._options.timeout)
        return self.guard.private_allowed, self._credentials.for_request(url, hop.host)[0]

    def request(self, hop: Hop, receiver: Receiver | None, headers: Sequence[str]) -> Response:
        """Makes one request, a HEAD if there is no receiver. curl follows no redirect, so the guard sees each."""
        self._curl.setopt(pycurl.HTTPGET if receiver else pycurl.NOBODY, True)
        if hop.leads and (referrer := urls.referrer(hop.leads[-1].page, hop.url)):
            headers = [*headers, f"Referer: {referrer}"]
        response = self.last = Response(hop.url, hop.host)
        started = time.monotonic()
        try:
            deadline = started + self._options.timeout - self._seconds_used
            self._request(response, receiver or (lambda _: len), headers, deadline)
        finally:
            response.seconds = time.monotonic() - started
            self._seconds_used += response.seconds
        return response

    def read(self, limit: int, is_probe: bool = False) -> tuple[Response, bytes]:
        """Downloads a small file from the session's first hop, and returns the response and up to `limit` + 1 bytes."""
        body = bytearray()

        def keep(chunk: bytes) -> None:
            body.extend(chunk)
            if len(body) > limit:
                raise _Enough

        hop: Hop | None = self.first_hop
        headers = ["Cache-Control: no-cache"] if is_probe else []
        try:
            while hop:
                response = self.request(hop, lambda _: keep, headers)
                hop = None if is_probe else response.redirect(hop)
        except _Enough:
            pass
        except VersionChanged:
            if not is_probe:
                raise
            if self._task.delay:  # a second request would need another slot, and the host has proved to be up
                raise Failure("connection", "The host's HTTP/2 is broken.", sign="answered") from None
            return self.read(limit, is_probe)
        assert self.last
        hint = decoding.hint_in(self.last.headers.get("content-encoding", b""))
        return self.last, decoding.start_of(bytes(body), limit + 1, hint)

    def _configure(self) -> None:
        options, setopt = self._options, self._curl.setopt
        setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS | pycurl.PROTO_FTP)
        setopt(pycurl.NOSIGNAL, True)
        setopt(pycurl.MAXCONNECTS, 2)
        setopt(pycurl.BUFFERSIZE, 128 * 1024)
        setopt(pycurl.COOKIEFILE, "")
        setopt(pycurl.USERAGENT, (options.user_agent or USER_AGENT).encode())
        setopt(pycurl.CONNECTTIMEOUT_MS, math.ceil(options.stall_timeout * 1000))
        setopt(pycurl.LOW_SPEED_LIMIT, 1)
        setopt(pycurl.LOW_SPEED_TIME, math.ceil(options.stall_timeout))
        setopt(pycurl.NOPROXY, "")
        setopt(pycurl.FTP_SKIP_PASV_IP, True)  # ignore the data address that an FTP server names
        setopt(pycurl.SSL_OPTIONS, handshakes.SSL_OPTIONS)
        setopt(pycurl.PROXY_SSL_OPTIONS, handshakes.SSL_OPTIONS)
        setopt(pycurl.CAINFO, os.fsencode(self._ca_file))
        if options.ca_pem:
            setopt(pycurl.CAINFO_BLOB, options.ca_pem.encode())
        if options.insecure:
            setopt(pycurl.SSL_VERIFYPEER, 0)
            setopt(pycurl.SSL_VERIFYHOST, 0)

    def _request(self, response: Response, receiver: Receiver, headers: Sequence[str], deadline: float) -> None:
        options, curl = self._options, self._curl
        target = urlsplit(response.url)
        proxy = self._proxy_for(target.scheme, response.host)
        if (seconds := deadline - time.monotonic()) <= 0:
            raise diagnose.timed_out(options.timeout, 0)
        curl.setopt(pycurl.RESOLVE, self._pin(target, response.host, proxy, seconds))

        given, user, password = self._credentials.for_request(target, response.host)
        response.headers_withheld = given != options.header
        curl.setopt(pycurl.USERNAME, user)
        curl.setopt(pycurl.PASSWORD, password)
        if any(line.lower().startswith("referer:") for line in given):
            headers = [line for line in headers if not line.startswith("Referer:")]
        lines = ("Accept: application/pdf, */*;q=0.8", *headers, *given)
        curl.setopt(pycurl.HTTPHEADER, [line.encode() for line in lines])
        curl.setopt(pycurl.URL, response.url)
        curl.setopt(pycurl.REQUEST_TARGET, _verbatim_target(target, response.host, proxy))
        curl.setopt(pycurl.PROXY, proxy)

        has_login = bool(user or password or credential_among(given) or re.match(r"https://.*@", proxy))
        request = handshakes.Request(
            target.scheme,
            response.host,
            handshakes.Trust(self._ca_file, options.ca_pem, (options.proxy, self.guard.private_allowed)),
            deadline,
            (lambda link: self._download_issuer(link, deadline)) if self._may_fetch_issuers else None,
            contextlib.nullcontext if options.insecure else lambda: self._without_credentials(response, has_login),
        )
        exchange = Exchange(self._network, response, receiver, allow_private=bool(self.guard.private_allowed or proxy))
        try:
            exchange.perform(curl, request)
        except TimedOut:
            raise self._timeout(response, deadline) from None

    @contextlib.contextmanager
    def _without_credentials(self, response: Response, has_login: bool) -> Iterator[None]:
        """Keeps credentials off a connection without secure renegotiation, where they can be stolen (CVE-2009-3555).

        A request with a login fails. Cookies are only withheld, since most sites that set them do not need them.
        """
        if has_login:
            raise diagnose.unsafe_renegotiation(response.host)
        cookies, name = self._cookies(), f".{urlsplit(response.url).hostname}"
        domains = (line.partition("\t")[0].removeprefix("#HttpOnly_").lstrip(".") for line in cookies)
        response.cookies_withheld = any(name.endswith(f".{domain}") for domain in domains)
        self._curl.setopt(pycurl.COOKIELIST, "ALL")
        self._curl.setopt(pycurl.FORBID_REUSE, True)  # otherwise a later request with credentials could reuse it
        try:
            yield
        finally:
            self._curl.setopt(pycurl.FORBID_REUSE, False)
            self._add_cookies((*cookies, *self._cookies()))

    def _cookies(self) -> tuple[str, ...]:
        return tuple(line.decode("latin-1") for line in self._curl.getinfo_raw(pycurl.INFO_COOKIELIST))

    def _add_cookies(self, cookies: Sequence[str]) -> None:
        for cookie in cookies:
            self._curl.setopt(pycurl.COOKIELIST, cookie.encode("latin-1"))

    def _download_issuer(self, link: str, deadline: float) -> bytes:
        options = replace(self._options, header=(), timeout=max(0, deadline - time.monotonic()))
        response, body = self.read_auxiliary(
            *urls.prepare(link), options, issuers.LARGEST_FILE, may_fetch_issuers=False
        )
        if response.status and not response.good:
            raise diagnose.of_status(response.status, response.headers)
        return body

    def _timeout(self, response: Response, deadline: float) -> Failure:
        response.timed_out = time.monotonic() >= deadline - 0.05
        if response.timed_out:
            failure = diagnose.timed_out(self._options.timeout, response.received)
        else:
            message = f"{response.host} sent nothing for {self._options.stall_timeout:g} s"
            failure = Failure("timeout", f"{message}; retry later, or raise --stall-timeout.", retryable=True)
        if not (response.status or response.received):
            connected = self._curl.getinfo(pycurl.CONNECT_TIME) or self._curl.getinfo(pycurl.REQUEST_SIZE)
            failure.sign = "silent" if connected else "unreachable"
        return failure

    def _proxy_for(self, scheme: str, host: str) -> str:
        proxies = self._network.environment_proxies
        # A proxy can hide addresses from the guard, so the environment's is ignored if private addresses are refused.
        if self._options.proxy or self._options.private_allowed is False or not proxies:
            return self._options.proxy or ""
        import urllib.request  # slow to load, and needed only behind a proxy

        if urllib.request.proxy_bypass_environment(host, proxies):  # type: ignore[attr-defined]
            return ""
        return proxies.get(scheme) or proxies.get("all", "")

    def _pin(self, url: SplitResult, host: str, proxy: str, seconds: float) -> list[str]:
        """Resolves the link's host through the guard, and returns RESOLVE entries that pin curl to the result."""
        name = url.hostname or ""
        addresses = self.guard.addresses(name, host, bool(proxy), min(self._options.stall_timeout, seconds))
        if not addresses or dns.literal(name):
            return []
        return [f"+{name}:{urls.port_of(url)}:" + ",".join(f"[{each}]" if ":" in each else each for each in addresses)]


def _verbatim_target(url: SplitResult, host: str, proxy: str) -> str:
    """Returns the request target exactly as written. curl would turn %2f into %2F, which breaks a signed link."""
    origin = f"{url.scheme}://{host}" if proxy and url.scheme != "https" and not proxy.startswith("socks") else ""
    return origin + url.path + (f"?{url.query}" if url.query else "")
