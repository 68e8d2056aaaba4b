"""A converter process: reads a request a line, and writes a reply a line."""

import contextlib
import gc
import os
import queue
import signal
import sys
import threading
from pathlib import Path
from typing import BinaryIO

import msgspec

from pdffleet.model import Alive, Broken, Reply, Request


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    incoming = os.fdopen(os.dup(0), "rb")
    for standard in (0, 1):  # no library may print into the replies, or wait on the requests
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)

    def send(reply: Reply) -> None:
        replies.write(msgspec.json.encode(reply) + b"\n")
        replies.flush()

    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_until_orphaned, args=(incoming, requests), daemon=True).start()
    with contextlib.suppress(OSError):  # when memory runs out, Linux should kill us and not the job
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        from pdffleet.convert.operations import serve
    except (ImportError, OSError) as error:
        send(Broken(None, str(error)))
        return
    gc.freeze()
    gc.set_threshold(50_000)  # a page makes thousands of small objects, and next to no cycles
    send(Alive())

    decode = msgspec.json.Decoder(Request).decode
    while True:
        request = decode(requests.get())
        _limit_memory(request.options.memory)
        try:
            serve(request, send)
        except OSError as error:
            send(Broken(error.errno, error.strerror or str(error)))


def _read_until_orphaned(incoming: BinaryIO, requests: queue.SimpleQueue[bytes]) -> None:
    """In a thread of its own, so that the parent's death ends even a PDFium that hangs."""
    for line in incoming:
        requests.put(line)
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # takes a running Tesseract along
    os._exit(0)


def _limit_memory(size: int) -> None:
    if sys.platform == "linux":  # macOS takes the call and ignores it
        import resource

        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (size if hard == resource.RLIM_INFINITY else min(size, hard), hard))


if __name__ == "__main__":
    main()
