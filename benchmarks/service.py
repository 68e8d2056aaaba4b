"""`pdffleet serve` on loopback, beside a job, a bare conversion and a Flask wrapper. Each call converts a first page.

python benchmarks/service.py FOLDER [overhead] [rate] [latency] [memory]

FOLDER holds real PDFs. The wrapper needs flask and gunicorn.
"""

import asyncio
import contextlib
import gc
import itertools
import json
import os
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from convert_pdf import EXAMPLE, in_process
from harness import server
from pdffleet.sandbox import usable_cores

CALLERS, TOKEN = 32, secrets.token_hex(16)
COMMAND = [sys.executable, "-m", "pdffleet"]


@contextlib.contextmanager
def listening(command_for):
    """Yields a server's process and port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | {"PDFFLEET_TOKEN": TOKEN}
    with subprocess.Popen(command_for(f"127.0.0.1:{port}"), env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield process, port
        finally:
            process.terminate()


def service():
    return listening(lambda address: [*COMMAND, "serve", secrets.token_hex(4), "--listen", address, "--allow-private"])


def wrapper():
    """Starts the Flask wrapper with a process for each core, since PDFium is not thread-safe."""
    harness = str(Path(__file__).with_name("harness"))
    gunicorn = [sys.executable, "-m", "gunicorn", "--pythonpath", harness, "--log-level", "error"]
    gunicorn += ["--no-control-socket", "--workers", str(usable_cores())]
    return listening(lambda address: [*gunicorn, "--bind", address, "flask_wrapper:app"])


class Caller:
    """Speaks just enough HTTP, since it shares the cores with what it measures."""

    def __init__(self, port):
        self._port, self._streams = port, None

    async def ask(self, line, body=b""):
        reader, writer = self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
        head = f"{line} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write(head.encode() + body)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        answer = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        if b"connection: close" in head:
            writer.close()
            self._streams = None
        assert head.startswith(b"http/1.1 20"), answer
        return answer

    async def convert(self, pdf, operation="ToText"):
        """Returns the milliseconds that it took."""
        started = time.perf_counter()
        await self.ask(f"POST /v1/convert?op={operation}&pages=1", pdf)
        return (time.perf_counter() - started) * 1000


async def calls_a_second(port, pdfs, count, operation="ToText"):
    queue, started = itertools.islice(itertools.cycle(pdfs), count), time.perf_counter()

    async def call(caller):
        for pdf in queue:
            await caller.convert(pdf, operation)

    await asyncio.gather(*(call(Caller(port)) for _ in range(CALLERS)))
    return count / (time.perf_counter() - started)


async def overhead(folder):
    gc.set_threshold(50_000)  # as in a converter process
    print(f"{'median ms':12}{'in process':>12}{'service':>12}{'added':>12}{'wrapper':>12}")
    with service() as (_, ours), wrapper() as (_, theirs):
        for operation in ("ToText", "ToImage"):
            callers, rounds = (Caller(ours), Caller(theirs)), []
            for _ in range(300):
                started = time.perf_counter()
                in_process(EXAMPLE, operation, "bare")
                bare = (time.perf_counter() - started) * 1000
                served, wrapped = [await caller.convert(EXAMPLE.read_bytes(), operation) for caller in callers]
                rounds.append((bare, served, served - bare, wrapped))
            print(f"{operation:12}" + "".join(f"{statistics.median(each):12.2f}" for each in zip(*rounds, strict=True)))


async def rate(folder, count=1000):
    """Compares the service's rate with that of a job on distinct copies of the same PDFs, without its start-up."""
    real = itertools.cycle(path.read_bytes() for path in sorted(folder.rglob("*.pdf")))
    pdfs = [next(real) + b"\n%%%d\n" % number for number in range(count)]
    Path("pdfs").mkdir()
    for number, pdf in enumerate(pdfs):
        Path(f"pdfs/{number}.pdf").write_bytes(pdf)
    print(f"{'a second':12}{'job':>12}{'service':>12}{'of the job':>12}{'wrapper':>12}")
    with service() as (_, ours), wrapper() as (_, theirs):
        await calls_a_second(ours, pdfs, 100)
        for operation in ("ToText", "ToMarkdown", "ToImage"):
            rounds = []
            for _ in range(3):
                output = secrets.token_hex(4)
                job = [*COMMAND, "pdfs", output, "--op", operation, "--pages", "1", "--quiet"]
                subprocess.run(job, check=True, stdout=subprocess.DEVNULL)
                status = json.loads(subprocess.check_output([*COMMAND, "status", output, "--json"]))
                of_job, served = count / status["seconds"], await calls_a_second(ours, pdfs, count, operation)
                wrapped = await calls_a_second(theirs, pdfs, count, operation) if operation != "ToMarkdown" else 0
                rounds.append((of_job, served, served / of_job, wrapped))
            print(f"{operation:12}" + "".join(f"{statistics.median(each):12.2f}" for each in zip(*rounds, strict=True)))


async def latency(folder, lines=100_000, calls=1000):
    """Times calls beside a job that converts every page. They begin while the job's list is still being read."""
    with service() as (_, port), server.serving(folder, hosts=20) as hosts:
        caller, pdf, times = Caller(port), EXAMPLE.read_bytes(), []
        await caller.convert(pdf)
        links = "\n".join(f"ToMarkdown\t{hosts[number % 20]}/{number}.pdf" for number in range(lines))
        submitted = asyncio.ensure_future(Caller(port).ask("POST /v1/jobs", links.encode()))
        for _ in range(calls):
            times.append(await caller.convert(pdf))
            await asyncio.sleep(0.03)
        status = json.loads(await caller.ask(f"GET /v1/jobs/{json.loads(await submitted)['id']}"))
        assert status["state"] == "running"
        median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
        print(f"beside a job: median {median:.0f} ms, 99% {p99:.0f}, most {max(times):.0f}; lines {status['lines']}")


async def memory(folder, calls=100_000):
    with service() as (process, port):
        main = psutil.Process(process.pid)
        for done in range(calls // 10, calls + 1, calls // 10):
            speed = await calls_a_second(port, [EXAMPLE.read_bytes()], calls // 10)
            own, *converters = (each.memory_info().rss / 1e6 for each in (main, *main.children()))
            held = f"{own:.1f} MB, {main.num_fds()} open files; converters {sum(converters):.0f} MB"
            print(f"{done:7,} calls, {speed:.0f} a second: {held}")


if __name__ == "__main__":
    pdf_folder, cases = (
        Path(sys.argv[1]).absolute(),
        {each.__name__: each for each in (overhead, rate, latency, memory)},
    )
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in sys.argv[2:] or cases:
            asyncio.run(cases[name](pdf_folder))
