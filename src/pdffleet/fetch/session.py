"""The requests of one download: one curl handle, one cookie jar and one time budget."""

import contextlib
import math
import os
import socket
import threading
import time
import urllib.request
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

import certifi
import pycurl

import pdffleet
from pdffleet.errors import Failure, RunError
from pdffleet.fetch import dns, failures, guard, urls
from pdffleet.fetch.gate import Gate
from pdffleet.settings import Settings

MOST_REDIRECTS = 20
USER_AGENT = f"Mozilla/5.0 (compatible; pdffleet/{pdffleet.__version__}; PDF link converter)"

_REDIRECTS = (301, 302, 303, 307, 308)
_ERROR_BODY_SIZE = 64 * 1024
_MOST_IDLE_HANDLES = 64


@dataclass
class Response:
    url: str
    host: str
    status: int | None = None  # none on FTP
    headers: dict[str, bytes] = field(default_factory=dict)
    received: int = 0
    error_body: bytes = b""

    @property
    def good(self) -> bool:
        return self.status is None or 200 <= self.status < 300

    @property
    def length(self) -> int | None:
        value = self.headers.get("content-length", b"")
        return int(value) if value.isdigit() and len(value) < 20 else None

    def take_header(self, line: bytes) -> None:
        if line.startswith(b"HTTP/"):  # also after a 100, or a proxy's own reply
            self.status, self.headers = int(line.split()[1][:3]), {}
        elif self.status:
            name, _, value = line.partition(b":")
            self.headers[name.decode("latin-1").lower()] = value.strip()


# Is shown the headers of a good response, and returns what takes its body.
Receiver = Callable[[Response], Callable[[bytes], object]]


class Network:
    """What all downloads of a process share."""

    def __init__(self) -> None:
        self.gate = Gate()
        self.resolver = dns.Resolver()
        self.environment_proxies = urllib.request.getproxies_environment()
        self.closed = False
        self._idle: list[tuple[str, Any]] = []
        self._lock = threading.Lock()

    def borrow(self, host: str) -> Any:
        """A handle that last spoke to `host` if there is one, since it still holds the connection."""
        with self._lock:
            for index in reversed(range(len(self._idle))):
                if self._idle[index][0] == host:
                    return self._idle.pop(index)[1]
            return self._idle.pop(0)[1] if len(self._idle) >= _MOST_IDLE_HANDLES else pycurl.Curl()

    def give_back(self, host: str, curl: Any) -> None:
        curl.setopt(pycurl.COOKIELIST, "ALL")
        curl.reset()
        with self._lock:
            self._idle.append((host, curl))

    def close(self) -> None:
        with self._lock:
            self.closed = True
            self._idle.clear()


class Session:
    def __init__(self, network: Network, settings: Settings, url: str, host: str) -> None:
        self.last: Response | None = None
        self.spacing_for: Callable[[str, str], float] = lambda url, host: 0.0  # may also refuse the link
        self._network = network
        self._settings = settings
        self._origin = urlsplit(url)
        self._host = host
        self._seconds_left = settings.timeout
        self._curl = network.borrow(host)
        self._configure()

    def close(self) -> None:
        if self.last and self.last.status in (429, 503):
            self._curl.close()  # a site that counts connections counts idle ones too
        else:
            self._network.give_back(self._host, self._curl)

    def get(
        self, url: str, host: str, receiver: Receiver, headers: Sequence[str] = (), unpack: bool = False
    ) -> Response:
        """Follows redirects itself, so that each hop passes the guard and the gate."""
        self._curl.setopt(pycurl.ACCEPT_ENCODING, "" if unpack else None)
        for _ in range(MOST_REDIRECTS + 1):
            response = self.last = Response(url, host)
            spacing = max(self.spacing_for(url, host), 1 / (self._settings.rate or math.inf))
            with self._network.gate.slot(host, self._settings.per_host, spacing):
                started = time.monotonic()  # waiting for the slot is not the server's time
                try:
                    self._request(response, receiver, headers)
                finally:
                    self._seconds_left -= time.monotonic() - started
            if response.status not in _REDIRECTS or not response.headers.get("location"):
                return response
            url, host = urls.follow(url, response.headers["location"])
        message = f"The link redirects more than {MOST_REDIRECTS} times; it may need a login, or be broken."
        raise Failure("too_many_redirects", message)

    def _configure(self) -> None:
        settings, setopt = self._settings, self._curl.setopt
        setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS | pycurl.PROTO_FTP)
        setopt(pycurl.NOSIGNAL, True)
        setopt(pycurl.MAXCONNECTS, 2)
        setopt(pycurl.BUFFERSIZE, 128 * 1024)
        setopt(pycurl.COOKIEFILE, "")
        setopt(pycurl.USERAGENT, (settings.user_agent or USER_AGENT).encode())
        setopt(pycurl.CONNECTTIMEOUT_MS, math.ceil(settings.stall_timeout * 1000))
        setopt(pycurl.LOW_SPEED_LIMIT, 1)
        setopt(pycurl.LOW_SPEED_TIME, math.ceil(settings.stall_timeout))
        setopt(pycurl.NOPROXY, "")
        setopt(pycurl.CAINFO, os.fsencode(os.environ.get("SSL_CERT_FILE") or certifi.where()))
        if settings.ca_pem:
            setopt(pycurl.CAINFO_BLOB, settings.ca_pem.encode())
        if settings.insecure:
            setopt(pycurl.SSL_VERIFYPEER, 0)
            setopt(pycurl.SSL_VERIFYHOST, 0)

    def _request(self, response: Response, receiver: Receiver, headers: Sequence[str]) -> None:
        settings, curl = self._settings, self._curl
        target = urlsplit(response.url)
        proxy = self._proxy_for(target.scheme, response.host)
        started = time.monotonic()
        curl.setopt(
            pycurl.RESOLVE, self._pin(target.hostname or "", target.port or urls.DEFAULT_PORTS[target.scheme], proxy)
        )
        seconds = self._seconds_left - (time.monotonic() - started)
        if seconds <= 0:
            raise failures.timed_out(settings.timeout, 0)

        at_home = response.host == self._host and (self._origin.scheme != "https" or target.scheme == "https")
        login = self._origin if at_home and not target.username else target
        curl.setopt(pycurl.USERNAME, unquote_to_bytes(login.username).replace(b"\0", b"") if login.username else None)
        curl.setopt(pycurl.PASSWORD, unquote_to_bytes(login.password).replace(b"\0", b"") if login.password else None)
        curl.setopt(
            pycurl.HTTPHEADER,
            [
                line.encode()
                for line in ("Accept: application/pdf, */*;q=0.8", *headers, *(settings.header if at_home else ()))
            ],
        )
        curl.setopt(pycurl.URL, response.url)
        curl.setopt(pycurl.REQUEST_TARGET, _verbatim_target(target, response.host, proxy))
        curl.setopt(pycurl.PROXY, proxy)
        curl.setopt(pycurl.TIMEOUT_MS, math.ceil(seconds * 1000))
        self._perform(response, receiver, allow_private=settings.private_allowed or bool(proxy), seconds=seconds)

    def _perform(self, response: Response, receiver: Receiver, allow_private: bool, seconds: float) -> None:
        stopped: list[Exception] = []  # an exception cannot cross curl
        write: Callable[[bytes], object] | None = None
        sockets = contextlib.ExitStack()  # curl works on duplicates of them

        def open_socket(_purpose: int, address: Any) -> Any:
            try:
                guard.check_address(address.addr[0], allow_private)
                return sockets.enter_context(socket.socket(address.family, address.socktype, address.protocol))
            except (Failure, OSError) as error:
                stopped.append(error)
                return pycurl.SOCKET_BAD

        def on_body(chunk: bytes) -> int | None:
            nonlocal write
            response.received += len(chunk)
            if not response.good:
                response.error_body += chunk
                return None if response.received < _ERROR_BODY_SIZE else 0
            try:
                if self._network.closed:
                    raise RunError("The job was stopped.")
                write = write or receiver(response)
                write(chunk)
            except Exception as error:
                stopped[:] = [error]
                return 0
            return None

        self._curl.setopt(pycurl.OPENSOCKETFUNCTION, open_socket)
        self._curl.setopt(pycurl.HEADERFUNCTION, response.take_header if response.url.startswith("http") else len)
        self._curl.setopt(pycurl.WRITEFUNCTION, on_body)
        try:
            with sockets:
                self._curl.perform()
        except pycurl.error as error:
            code, detail = error.args
            if stopped and (code == pycurl.E_WRITE_ERROR or isinstance(stopped[0], Failure)):
                raise stopped[0] from None
            if response.status and response.status >= 300:  # the status says it all, whatever became of the body
                return
            if code == pycurl.E_OPERATION_TIMEDOUT:
                raise self._timeout(response, seconds) from None
            raise failures.of_curl(code, detail, response.host, response.received, response.length) from None

    def _timeout(self, response: Response, seconds: float) -> Failure:
        if self._curl.getinfo(pycurl.TOTAL_TIME) >= seconds - 0.05:
            failure = failures.timed_out(self._settings.timeout, response.received)
        else:
            message = f"{response.host} sent nothing for {self._settings.stall_timeout:g} s"
            failure = Failure("timeout", f"{message}; retry later, or raise --stall-timeout.", may_pass=True)
        failure.sign = "answered" if response.status or response.received else "silent"
        return failure

    def _proxy_for(self, scheme: str, host: str) -> str:
        proxies = self._network.environment_proxies
        # A proxy hides addresses from the guard, so none is picked up unasked while private ones are refused.
        if self._settings.proxy or not self._settings.private_allowed or not proxies:
            return self._settings.proxy or ""
        if urllib.request.proxy_bypass_environment(host, proxies):  # type: ignore[attr-defined]
            return ""
        return proxies.get(scheme) or proxies.get("all", "")

    def _pin(self, name: str, port: int, proxy: str) -> list[str]:
        """Check where `name` leads, and tell curl to go nowhere else."""
        allow_private = self._settings.private_allowed
        guard.check_name(name)
        if address := dns.literal(name):
            guard.check_address(address, allow_private)
            return []
        if proxy and allow_private:  # the proxy may know names that we do not
            return []
        addresses = self._network.resolver.resolve(name, max(0, min(self._settings.stall_timeout, self._seconds_left)))
        for address in addresses:
            guard.check_address(address, allow_private)
        return [f"+{name}:{port}:" + ",".join(f"[{address}]" if ":" in address else address for address in addresses)]


def _verbatim_target(url: SplitResult, host: str, proxy: str) -> str:
    """Left to itself, curl turns a path's %2f into %2F, which breaks a signature."""
    origin = f"{url.scheme}://{host}" if proxy and url.scheme != "https" and not proxy.startswith("socks") else ""
    return origin + url.path + (f"?{url.query}" if url.query else "")
