"""One request on a curl handle, and its response. A host whose HTTP/2 is broken is switched to HTTP/1.1.

The download then restarts from its link in a new slot, and uses no retry. A server that only goes silent is a timeout.

curl is used because it has a deadline for a whole download and a socket hook for the address guard, and it accepts
sloppy responses.
"""

import contextlib
import errno
import re
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pycurl

from pdffleet.errors import Failure, RunError
from pdffleet.fetch import diagnose, urls
from pdffleet.fetch.http.guard import check_address
from pdffleet.fetch.http.network import Network
from pdffleet.fetch.tls import handshakes
from pdffleet.model.task import Hop

MOST_REDIRECTS = 20

_REDIRECTS = (301, 302, 303, 307, 308)
_STATUS_LINE = re.compile(rb"HTTP/[\d.]+\s+(\d{3})")
_ERROR_BODY_SIZE = 64 * 1024  # bytes of an error page that are read before hanging up

_HTTP1, _HTTP2 = pycurl.CURL_HTTP_VERSION_1_1, pycurl.CURL_HTTP_VERSION_2_0
_HTTP2_ERRORS = (pycurl.E_HTTP2, diagnose.HTTP2_STREAM_ERROR)
# After a GOAWAY or a bad frame, curl often reports only that the connection has ended.
_CONNECTION_ERRORS = (pycurl.E_GOT_NOTHING, pycurl.E_PARTIAL_FILE, pycurl.E_RECV_ERROR, pycurl.E_SEND_ERROR)
_VERSION_REFUSED = (426, 505)


@dataclass
class Response:
    url: str
    host: str
    status: int | None = None  # None for FTP
    headers: dict[str, bytes] = field(default_factory=dict)
    has_all_headers: bool = False
    received: int = 0
    error_body: bytes = b""
    seconds: float = 0.0
    timed_out: bool = False  # --timeout was exceeded
    headers_withheld: bool = False  # --header was not for this host
    cookies_withheld: bool = False  # the server lacks secure renegotiation

    @property
    def good(self) -> bool:
        return self.status is None or 200 <= self.status < 300

    @property
    def length(self) -> int | None:
        value = self.headers.get("content-length", b"")
        return int(value) if value.isdigit() and len(value) < 20 else None

    def redirect(self, hop: Hop) -> Hop | None:
        if self.status not in _REDIRECTS or not self.headers.get("location"):
            return None
        if hop.redirects >= MOST_REDIRECTS:
            message = f"The link redirects more than {MOST_REDIRECTS} times; it may need a login, or be broken."
            raise Failure("too_many_redirects", message)
        url, host = urls.follow(self.url, self.headers["location"])
        return Hop(url, host, hop.redirects + 1, whole=hop.whole, leads=hop.leads)

    def take_header(self, line: bytes) -> None:
        if status := _STATUS_LINE.match(line):  # a new response also starts after a 100, or after a proxy's own
            self.status, self.headers, self.has_all_headers = int(status[1]), {}, False
        elif not line.strip():
            self.has_all_headers = True
        elif self.status:
            name, _, value = line.partition(b":")
            key = name.decode("latin-1").lower()
            if key == "content-encoding" and key in self.headers:  # each layer may have a line of its own
                value = self.headers[key] + b"," + value
            self.headers[key] = value.strip()


# A callback that gets a successful response once its headers have arrived, and returns a writer for its body.
Receiver = Callable[[Response], Callable[[bytes], object]]


class VersionChanged(Exception):
    """The host has been switched to another HTTP version. Whatever was received of this response must be discarded."""


class TimedOut(Exception):
    """The deadline has passed, or the host has stalled."""


class Exchange:
    def __init__(self, network: Network, response: Response, receiver: Receiver, allow_private: bool) -> None:
        self._network = network
        self._response = response
        self._receiver = receiver
        self._allow_private = allow_private
        self._write: Callable[[bytes], object] | None = None
        self._stopped: list[Exception] = []  # raised by callbacks; an exception cannot pass through curl
        self._sockets = contextlib.ExitStack()  # curl works on duplicates of them
        self._has_connected = False
        self._times_sent = 0
        self._was_sent_on_new_connection = False

    def perform(self, curl: Any, request: handshakes.Request) -> None:
        """Sends the request. Raises a `Failure`, `VersionChanged`, `TimedOut`, or whatever the receiver raises."""
        response = self._response
        version = self._network.http_version(response.host) if request.scheme == "https" else None
        curl.setopt(pycurl.HTTP_VERSION, _HTTP1 if version == _HTTP1 else pycurl.CURL_HTTP_VERSION_NONE)
        curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        curl.setopt(pycurl.PREREQFUNCTION, self._before_request)
        curl.setopt(pycurl.HEADERFUNCTION, response.take_header if request.scheme.startswith("http") else len)
        curl.setopt(pycurl.WRITEFUNCTION, self._on_body)
        code, detail = pycurl.E_OK, ""
        with self._sockets:
            try:
                self._network.handshakes.perform(curl, request)
            except pycurl.error as error:
                code, detail = error.args
                self._raise_callback_error(code)
                if code == pycurl.E_ABORTED_BY_CALLBACK:
                    code, detail = diagnose.HTTP2_STREAM_ERROR, "the server refused the HTTP/2 stream"
            if version == _HTTP1 and _refuses_http1(response, detail):
                self._switch_to(_HTTP2)
            may_fall_back = request.scheme == "https" and not version
            is_refusal = bool(response.status and response.status >= 300)  # then the body does not matter
            if code and may_fall_back and not (is_refusal and response.has_all_headers):
                if self._is_http2_fault(curl, request, code):
                    self._switch_to(_HTTP1)
        if may_fall_back and self._times_sent > 1 and curl.getinfo(pycurl.INFO_HTTP_VERSION) == _HTTP1:
            self._network.set_http_version(response.host, _HTTP1)  # curl has fallen back by itself
        if code and not is_refusal:
            if code == pycurl.E_OPERATION_TIMEDOUT:
                raise TimedOut
            raise diagnose.of_curl(code, detail, response.host, response.received, response.length)

    def _raise_callback_error(self, code: int) -> None:
        """Re-raises the error with which a callback stopped curl. Of socket errors, only too many open files counts."""
        for error in self._stopped[:1]:
            is_out_of_files = getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE)
            if code == pycurl.E_WRITE_ERROR or isinstance(error, Failure) or is_out_of_files:
                raise error from None

    def _is_http2_fault(self, curl: Any, request: handshakes.Request, code: int) -> bool:
        if code not in _CONNECTION_ERRORS:
            return code in _HTTP2_ERRORS
        if curl.getinfo(pycurl.INFO_HTTP_VERSION) == _HTTP2:
            return True
        # curl reports the version only after a response, and that response may be a proxy's.
        return not self._response.received and self._network.handshakes.offers_http2(curl, request)

    def _switch_to(self, version: int) -> None:
        self._network.set_http_version(self._response.host, version)
        raise VersionChanged

    def _open_socket(self, _purpose: int, address: Any) -> Any:
        self._has_connected = True
        try:
            check_address(address.addr[0], self._allow_private)
            return self._sockets.enter_context(socket.socket(address.family, address.socktype, address.protocol))
        except (Failure, OSError) as error:
            self._stopped.append(error)
            return pycurl.SOCKET_BAD

    def _before_request(self, address: str, *_: object) -> int:
        """Aborts a request to a refused address, even on a connection that another line opened, and an unsafe repeat.

        curl may repeat a request because its connection had gone stale, which is allowed. It would also repeat one
        whose HTTP/2 stream is refused, ignoring the host's delay, and would append the second body to the partial first
        one.
        """
        try:
            check_address(address, self._allow_private)
        except Failure as failure:
            self._stopped.append(failure)
            return int(pycurl.PREREQFUNC_ABORT)
        if self._was_sent_on_new_connection or self._response.received:
            return int(pycurl.PREREQFUNC_ABORT)
        self._times_sent += 1
        self._was_sent_on_new_connection = self._has_connected
        return int(pycurl.PREREQFUNC_OK)

    def _on_body(self, chunk: bytes) -> int | None:
        response = self._response
        response.received += len(chunk)
        if not response.good:
            response.error_body += chunk
            return None if response.received < _ERROR_BODY_SIZE else 0
        try:
            if self._network.closed:
                raise RunError("The job was stopped.")
            self._write = self._write or self._receiver(response)
            self._write(chunk)
        except Exception as error:
            self._stopped[:] = [error]
            return 0
        return None


def _refuses_http1(response: Response, detail: str) -> bool:
    """Returns whether the server supports only HTTP/2, as shown by its handshake, its status or a reply in frames."""
    return "no application protocol" in detail or response.status in _VERSION_REFUSED or "HTTP/0.9" in detail
