"""Runs the service until it gets a signal, and then shuts it down gracefully."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address
from urllib.parse import urlsplit

import uvicorn

from pdffleet.errors import RunError, UsageError
from pdffleet.options.parts import Options
from pdffleet.service import manager, web
from pdffleet.service.home import Home
from pdffleet.store.job_folder import as_argument

_DRAIN_SECONDS = 20  # for the requests and tasks in flight
_SECONDS_TO_RECORD = 5  # after that, for the jobs to save their state
_KEEP_ALIVE_SECONDS = 150  # longer than a reverse proxy keeps an idle connection, so that the proxy closes it first
_THREADS = 256  # for requests that wait for the disk
# A request takes the GIL dozens of times, and each time may wait this long for a thread that is reading a list.
_SWITCH_SECONDS = 0.0005


class _Server(uvicorn.Server):
    def __init__(self, service: manager.Manager, on_started: Callable[[], None]) -> None:
        config = uvicorn.Config(
            web.application(service),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # an address may hold a token or a PDF's password
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        super().__init__(config)
        self._service = service
        self._on_started = on_started

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS, "request"))
        await super().startup(sockets)
        self._on_started()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logging.getLogger("pdffleet").warning("Shutting down. Unfinished jobs resume at the next start.")
        self._service.jobs.drain(_DRAIN_SECONDS)
        deadline = asyncio.get_running_loop().time() + _DRAIN_SECONDS + _SECONDS_TO_RECORD
        await super().shutdown(sockets)
        while self._service.jobs.running() and not self.force_exit and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(0.05)


def serve(folder: str, options: Options, scripts_token: str | None, say: Callable[[str], None]) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.WARNING)
    sys.setswitchinterval(_SWITCH_SECONDS)
    with _listen(options.service.listen) as listener, manager.running(Home(folder), options, scripts_token) as service:

        def greet() -> None:
            address = _address_of(listener)
            say(f"Serving {folder} at {address}")
            if not ip_address(listener.getsockname()[0]).is_loopback:
                say(
                    "Other machines can reach it, and plain HTTP shows tokens to the network. Put a TLS proxy in front."
                )
            if token := service.people.first_token():
                say(f"Sign in with this link, which is shown once: {address}?token={token}")
            say(f"To let somebody in: pdffleet token {as_argument(folder)} NAME")

        server = _Server(service, greet)
        gc.freeze()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)  # uvicorn raises the signal again when it has finished
        server.run([listener])


def _listen(address: str) -> socket.socket:
    try:
        place = urlsplit(f"//127.0.0.1:{address}" if address.isdecimal() else f"//{address}")
        host, port = place.hostname, place.port
    except ValueError:
        host = port = None
    if not host or port is None:
        raise UsageError(f"--listen {address!r} is not valid: it takes HOST:PORT, such as 127.0.0.1:8080.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise RunError(f"The service cannot listen on {address}: {error.strerror}. Change --listen.") from None


def _address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"
