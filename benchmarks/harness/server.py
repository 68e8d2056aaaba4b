"""The benchmarks' web, on loopback. It is kept cheap, since it shares the cores with what is measured.

/N.pdf is file N of the folder, round and round, with N appended so that no two are alike. A query changes nothing.
/dead/N is a 404, and /to/PORT/N.pdf redirects to that port.
"""

import asyncio
import contextlib
import json
import os
import re
import ssl
import subprocess
import sys
import urllib.request
from pathlib import Path
from unittest import mock

_SLICE = 100_000


def start(folder, ports, delay=0.0, bytes_a_second=0, hanging=0, certificate=None):
    """Returns its process and its ports; 0 asks for any. The first `hanging` take a connection and never answer."""
    options = json.dumps([str(folder), ports, delay, bytes_a_second, hanging, certificate])
    process = subprocess.Popen([sys.executable, __file__, options], stdout=subprocess.PIPE, text=True)
    with process.stdout:
        return process, json.loads(process.stdout.readline())


@contextlib.contextmanager
def serving(folder, hosts=1, **behaviour):
    """Yields each host's address."""
    process, ports = start(folder, [0] * hosts, **behaviour)
    try:
        yield [f"{'https' if behaviour.get('certificate') else 'http'}://127.0.0.1:{port}" for port in ports]
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def trusted_certificate():
    """Yields a server's certificate. Commands trust it, among the usual roots, which they take as long to load."""
    import certifi
    import trustme

    authority, roots = trustme.CA(), Path("roots.pem").absolute()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("server.pem")
    roots.write_bytes(Path(certifi.where()).read_bytes() + authority.cert_pem.bytes())
    with mock.patch.dict(os.environ, dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), str(roots))):
        yield "server.pem"


def bytes_sent(host):
    """Returns the bytes that the host has sent since the last call."""
    with urllib.request.urlopen(f"{host}/sent") as reply:
        return int(reply.read())


async def main(folder, ports, delay, bytes_a_second, hanging, certificate):
    files, sent = [path.read_bytes() for path in sorted(Path(folder).rglob("*.pdf"))], 0

    def respond(request):
        nonlocal sent
        path = request.split()[1]
        if path == b"/sent":
            body, sent = b"%d" % sent, 0
            return b"200 OK", body
        if onward := re.fullmatch(rb"/to/(\d+)(/.*)", path):
            return b"302 Found\r\nLocation: http://127.0.0.1:%b%b" % onward.groups(), b""
        if not (number := re.fullmatch(rb"/(\d+)\.pdf(?:\?.*)?", path)):
            return b"404 Not Found", b""
        data, tail = files[int(number[1]) % len(files)], b"\n%%%b\n" % number[1]
        size, status = len(data) + len(tail), b"200 OK"
        start, end = 0, size
        if wanted := re.search(rb"Range: bytes=(\d+)-(\d+)", request):
            start, end = int(wanted[1]), min(int(wanted[2]) + 1, size)
            status = b"206 Partial Content\r\nContent-Range: bytes %d-%d/%d" % (start, end - 1, size)
        sent += end - start
        body = data[start:end] + tail[max(0, start - len(data)) : max(0, end - len(data))]
        return status + b'\r\nETag: "%b"' % number[1], body

    async def serve(reader, writer):
        with contextlib.suppress(asyncio.IncompleteReadError, OSError), contextlib.closing(writer):
            while True:
                status, body = respond(await reader.readuntil(b"\r\n\r\n"))
                if delay:
                    await asyncio.sleep(delay)
                writer.write(b"HTTP/1.1 %b\r\nContent-Length: %d\r\n\r\n" % (status, len(body)))
                step = _SLICE if bytes_a_second else len(body) + 1
                for start in range(0, len(body), step):
                    part = body[start : start + step]
                    if bytes_a_second:
                        await asyncio.sleep(len(part) / bytes_a_second)
                    writer.write(part)
                    await writer.drain()

    async def hang(reader, writer):
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            await reader.read()

    tls = certificate and ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    if tls:
        tls.load_cert_chain(certificate)
    servers = [
        await asyncio.start_server(hang if n < hanging else serve, "127.0.0.1", port, backlog=512, ssl=tls)
        for n, port in enumerate(ports)
    ]
    print(json.dumps([server.sockets[0].getsockname()[1] for server in servers]), flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*json.loads(sys.argv[1])))
