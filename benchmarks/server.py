"""The benchmarks' web, on loopback. It is kept cheap, since it shares the cores with what is measured.

/N.pdf is file N of the folder, round and round, with N appended so that no two are alike. /dead/N is a 404.
"""

import asyncio
import contextlib
import json
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

_SLICE = 100_000


@contextlib.contextmanager
def serving(folder, hosts=1, delay=0.0, bytes_a_second=0, hanging=0):
    """Yields each host's address. The first `hanging` hosts accept a connection and never answer."""
    options = json.dumps([str(folder), hosts, delay, bytes_a_second, hanging])
    with subprocess.Popen([sys.executable, __file__, options], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield [f"http://127.0.0.1:{port}" for port in json.loads(process.stdout.readline())]
        finally:
            process.kill()


def bytes_sent(host):
    """Since the last call."""
    with urllib.request.urlopen(f"{host}/sent") as reply:
        return int(reply.read())


async def main(folder, hosts, delay, bytes_a_second, hanging):
    files, sent = [path.read_bytes() for path in sorted(Path(folder).rglob("*.pdf"))], 0

    def respond(request):
        nonlocal sent
        path = request.split()[1]
        if path == b"/sent":
            body, sent = b"%d" % sent, 0
            return b"200 OK", body
        if not (number := re.fullmatch(rb"/(\d+)\.pdf", path)):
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
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.closing(writer):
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

    servers = [
        await asyncio.start_server(hang if n < hanging else serve, "127.0.0.1", 0, backlog=512) for n in range(hosts)
    ]
    print(json.dumps([server.sockets[0].getsockname()[1] for server in servers]), flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*json.loads(sys.argv[1])))
