"""A loopback web server whose routes are named faults. /NAME/anything is served by `Handler.NAME`."""

import contextlib
import gzip
import os
import re
import socket
import struct
import threading
import time
import zlib
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from support.documents import pdfs

LOGIN_PAGE = b"<!DOCTYPE html><html><head><title>Please sign in</title></head><body>%PDF-1.4 inside</body></html>"
SIGNED = "/pdf/a%2fb%2Fc%7e?sig=AbC%2bd%3D%3d&x=~[1]"


class Hit(NamedTuple):
    path: str
    headers: dict
    at: float


class Site(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, tls=None, port=0, address="127.0.0.1"):
        super().__init__((address, port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.host = f"{address}:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.hits, self.files, self.hooks, self.routes = [], {}, {}, {}
        self.down = False  # connections that are still open then break
        self.in_flight = self.peak = self.bytes_sent = 0
        self.lock, self.released = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.down = True
        self.released.set()
        self.shutdown()
        self.server_close()

    def version_of(self, data):
        """Returns the headers by which /ranged/ and /fitful/ state a file's version."""
        return {"ETag": f'"{zlib.crc32(data)}"'}

    def count(self, path):
        return sum(hit.path == path for hit in self.hits)

    def handle_error(self, request, client_address):
        pass


@contextlib.contextmanager
def ftp_site(address="127.0.0.1", **quirks):
    """Serves the current folder, and yields its link. `quirks` replace attributes of pyftpdlib's handler."""
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.ioloop import IOLoop
    from pyftpdlib.servers import FTPServer

    handler = type("Handler", (FTPHandler,), {"authorizer": DummyAuthorizer(), **quirks})
    handler.authorizer.add_anonymous(os.getcwd())
    server, stop = FTPServer((address, 0), handler, IOLoop()), threading.Event()

    def serve():
        while not stop.is_set():
            server.serve_forever(timeout=0.02, blocking=False, handle_exit=False)
        server.close_all()

    threading.Thread(target=serve, daemon=True).start()
    try:
        yield f"ftp://{address}:{server.address[1]}"
    finally:
        stop.set()


def dead_url():
    """Returns a link to port 1, on which nothing listens."""
    return "http://127.0.0.1:1"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        site = self.server
        if site.down:
            self.resets()
            return
        with site.lock:
            site.hits.append(Hit(self.path, dict(self.headers), time.monotonic()))
            site.in_flight += 1
            site.peak = max(site.peak, site.in_flight)
            self.counted, self.company, self.visit = True, site.in_flight, site.count(self.path)
        path = urlsplit(self.path).path  # a proxy is sent the whole URL
        route, _, self.rest = path[1:].partition("/")
        self.document = pdfs.saying(f"Document {unquote(self.rest).encode('ascii', 'replace').decode()}")
        try:
            if hook := site.hooks.get(path):
                hook(self)
            if route in site.routes:
                site.routes[route](self)
            elif path in site.files:
                self.reply(site.files[path])
            else:
                getattr(self, route, self.missing)()
        finally:
            self.leave()

    def do_HEAD(self):
        self.do_GET()

    def leave(self):
        with self.server.lock:
            self.server.in_flight -= self.counted
            self.counted = False

    def reply(self, body=b"", status=200, length=True, **headers):
        self.send_response(status)
        if length is not None:
            self.send_header("Content-Length", len(body) if length is True else length)
        for name, value in ({"Content_Type": "application/pdf"} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.close_connection = length is not True
        self.leave()  # before the client can see the reply, and start another request
        self.end_headers()
        if self.command != "HEAD":
            self.server.bytes_sent += len(body)
            self.wfile.write(body)

    def pdf(self):
        self.reply(self.document)

    def missing(self):
        self.reply(b"gone", 404)

    def status(self):
        self.reply(b"no", int(self.rest[:3]))

    def unhurried(self):
        time.sleep(0.1)
        self.pdf()

    def held(self):
        self.server.released.wait(300)
        self.pdf()

    def html(self):
        self.reply(LOGIN_PAGE)

    def to_html(self):
        self.reply(status=302, Location="/html/login")

    def empty(self):
        self.reply()

    def wrong_type(self):
        self.reply(self.document, Content_Type="text/html")

    def gzipped(self):
        self.reply(gzip.compress(self.document), Content_Encoding="gzip")

    def gzipped_unsaid(self):
        self.reply(gzip.compress(self.document[:50]) + gzip.compress(self.document[50:]))

    def deflated(self):
        self.reply(zlib.compress(self.document, wbits=-15), Content_Encoding="deflate")

    def false_encoding(self):
        self.reply(self.document, Content_Encoding="gzip")

    def unknown_encoding(self):
        self.reply(self.document, Content_Encoding="UTF-8")

    def no_length(self):
        self.reply(self.document, length=None)

    def closes_early(self):
        self.reply(self.document[:100], length=5000)

    def closes_early_unsaid(self):
        self.reply(self.document[:100], length=None)

    def drips(self):
        self.reply(b"%PDF-1.7\n", length=10**6)
        while not self.server.released.wait(0.05):
            self.wfile.write(b" ")

    def never_ends(self):
        self.reply(b"%PDF-1.7\n", length=None)
        while not self.server.released.is_set():
            self.wfile.write(b"0" * 65536)

    def bomb(self):
        self.reply(gzip.compress(b"%PDF-1.7\n" + bytes(30_000_000), 1), Content_Encoding="gzip")

    def resets(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True
        self.rfile.close()
        self.connection.close()

    def fails_once(self):
        self.pdf() if self.visit > 1 else self.resets() if self.rest == "reset" else self.status()

    def retry_after(self):
        wait = formatdate(time.time() + 3, usegmt=True) if self.rest == "date" else "2"
        self.reply(status=429, Retry_After=wait) if len(self.server.hits) == 1 else self.pdf()

    def two_at_most(self):
        self.reply(status=429) if self.company > 2 else self.unhurried()

    def sets_cookie(self):
        self.reply(status=302, Location=f"/wants_cookie/{self.rest}", Set_Cookie="seen=1; Path=/")

    def wants_cookie(self):
        self.pdf() if self.headers.get("Cookie") == "seen=1" else self.reply(status=403)

    def landing(self):
        page = f'<meta name="citation_pdf_url" content="/wants_page/{self.rest}">'
        self.reply(page.encode(), Content_Type="text/html", Set_Cookie="seen=1; Path=/")

    def wants_page(self):
        self.wants_cookie() if "/landing/" in self.headers.get("Referer", "") else self.reply(status=403)

    def loops(self):
        self.reply(status=302, Location=f"/loops/{self.rest}x")

    def to_bytes(self):
        self.reply(status=302, Location="/pdf/café 1".encode(self.rest).decode("latin-1"))

    def to_signed(self):
        self.reply(status=307, Location=SIGNED)

    def to(self):
        self.reply(status=302, Location=unquote(self.rest))

    def no_libraries(self):
        self.reply(status=403) if re.search("(?i)curl|python", self.headers["User-Agent"]) else self.pdf()

    def refuses_ranges(self):
        self.reply(status=416) if "Range" in self.headers else self.pdf()

    def forbids_ranges(self):
        self.reply(b"Blocked", 403) if "Range" in self.headers or "secret" in self.rest else self.pdf()

    def fitful(self):
        """Serves `site.files[NAME]` from where it is asked to, but only 300 kB a time. Then it /cuts/ or /crawls/."""
        data = self.server.files[self.rest.rpartition("/")[2]]
        version = self.server.version_of(data)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if wanted and self.headers.get("If-Range") in (None, *version.values()):
            start, end = int(wanted[1]), min(int(wanted[2]) + 1, len(data))
            details = {"status": 206, "Content_Range": f"bytes {start}-{end - 1}/{len(data)}"}
        else:
            start, end, details = 0, len(data), {}
        self.reply(data[start : min(end, start + 300_000)], length=end - start, **version, **details)
        if "crawls" in self.rest and end > start + 300_000:
            self.rfile.read(1)  # until the client hangs up

    def ranged(self):
        """Serves `site.files[NAME]` by range. Under /ranged/unversioned/ it sends no ETag."""
        data = self.server.files[self.rest.rpartition("/")[2]]
        version = {} if "unversioned" in self.rest else self.server.version_of(data)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not wanted:
            self.reply(data, **version)
            return
        start, end = int(wanted[1]), min(int(wanted[2]), len(data) - 1)
        with contextlib.suppress(ConnectionError):  # ignores If-Range, as careless servers do
            self.reply(data[start : end + 1], 206, Content_Range=f"bytes {start}-{end}/{len(data)}", **version)
