"""A loopback server that offers HTTP/2 and HTTP/1.1. Both serve the routes of `web.Handler`."""

import contextlib
import socket
from http.client import HTTPMessage

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.events import RequestReceived
from h2.exceptions import StreamClosedError

from support.web import Handler, Site

BEFORE_THE_BODY = (
    "upgrade", "connection", "transfer-encoding", "reset", "refused_stream", "http_1_1_required", "goaway",
    "polite_goaway", "garbage", "plain_text", "hang_up", "reset_after_headers",
)  # fmt: skip
IN_THE_BODY = ("reset", "http_1_1_required", "goaway", "polite_goaway", "garbage")
FAULTS = (*BEFORE_THE_BODY, *(f"late_{name}" for name in IN_THE_BODY))

_FORBIDDEN_HEADERS = {"upgrade": "h2,h2c", "connection": "keep-alive", "transfer-encoding": "chunked"}
_RESETS = {
    "reset": ErrorCodes.INTERNAL_ERROR,
    "reset_after_headers": ErrorCodes.INTERNAL_ERROR,
    "refused_stream": ErrorCodes.REFUSED_STREAM,
    "http_1_1_required": ErrorCodes.HTTP_1_1_REQUIRED,
}
_LAST_WORDS = {"garbage": b"\xff" * 64, "plain_text": b"HTTP/1.1 400 Bad Request\r\n\r\n"}


class Http2Site(Site):
    """An HTTP/2 server. `fault` names what goes wrong over HTTP/2, or is a function of the handler that names it."""

    def __init__(self, tls, fault=None, offers=("h2", "http/1.1")):
        tls.set_alpn_protocols(offers)
        self.fault, self.offers = fault, offers
        self.versions = []  # of each request
        super().__init__(tls)
        self.RequestHandlerClass = _Handler


class _Handler(Handler):
    def handle(self):
        self.connection.do_handshake()
        self.h2 = None
        if self.connection.selected_alpn_protocol() != "h2" and "http/1.1" in self.server.offers:
            super().handle()
            return
        self.h2 = H2Connection(
            H2Configuration(
                False, header_encoding="latin-1", validate_outbound_headers=False, normalize_outbound_headers=False
            )
        )
        self.h2.initiate_connection()
        self.requests = []
        while True:
            while not self.requests:
                self.exchange()
            request = self.requests.pop(0)
            self.stream, self.headers = request.stream_id, HTTPMessage()
            for name, value in request.headers:
                self.headers[name.title()] = value
            self.command, self.path = self.headers[":method"], self.headers[":path"]
            with contextlib.suppress(StreamClosedError):
                self.do_GET()

    def do_GET(self):
        self.server.versions.append(2 if self.h2 else 1)
        super().do_GET()

    def exchange(self):
        self.wfile.write(self.h2.data_to_send())
        if not (data := self.connection.recv(65536)):
            raise ConnectionError
        self.requests += [event for event in self.h2.receive_data(data) if isinstance(event, RequestReceived)]

    def reply(self, body=b"", status=200, length=True, **headers):
        if not self.h2:
            super().reply(body, status, length, **headers)
            return
        self.leave()
        fault = (self.server.fault(self) if callable(self.server.fault) else self.server.fault) or ""
        lines = [(":status", str(status)), ("content-length", str(len(body) if length is True else length))]
        if fault in _FORBIDDEN_HEADERS:
            lines.append((fault, _FORBIDDEN_HEADERS[fault]))
        lines += [(name.replace("_", "-").lower(), value) for name, value in headers.items()]
        is_whole = fault in ("", "goaway_after_reply", *_FORBIDDEN_HEADERS)
        if is_whole or fault.startswith("late_") or fault == "reset_after_headers":
            self.h2.send_headers(self.stream, lines)
        if fault.startswith("late_"):  # the bytes are spoilt, so that it shows if any of them are kept
            self.send_body(body[:20] + b"?" * (len(body) // 2))
        if is_whole:
            self.send_body(b"" if self.command == "HEAD" else body)
            self.h2.end_stream(self.stream)
        if not is_whole or fault == "goaway_after_reply":
            self.break_off(fault.removeprefix("late_"))

    def send_body(self, body):
        while body:
            if size := min(self.h2.local_flow_control_window(self.stream), self.h2.max_outbound_frame_size):
                self.h2.send_data(self.stream, body[:size])
                body = body[size:]
            else:
                self.exchange()

    def break_off(self, fault):
        if fault in _RESETS:
            self.h2.reset_stream(self.stream, _RESETS[fault])
            return
        if fault == "goaway":
            self.h2.close_connection(ErrorCodes.PROTOCOL_ERROR)
        elif fault == "polite_goaway":
            self.h2.close_connection(last_stream_id=0)
        elif fault == "goaway_after_reply":  # as a sound server ends a connection
            self.h2.close_connection()
        self.wfile.write(self.h2.data_to_send() + _LAST_WORDS.get(fault, b""))
        self.connection.shutdown(socket.SHUT_WR)
        while self.connection.recv(65536):  # closing with unread data would reset the connection
            pass
        raise ConnectionError
