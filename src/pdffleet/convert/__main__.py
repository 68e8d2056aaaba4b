"""The converter process's main loop: reads one JSON request per line, and writes one JSON reply per line."""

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

from pdffleet.children import leave_sigterm_to_parent, pipes_to_parent
from pdffleet.errors import internal_error
from pdffleet.model.conversion import WHOLE_DOCUMENT, Broken, Converted, Reply, Request, Step
from pdffleet.model.outcome import Result


def main() -> None:
    leave_sigterm_to_parent()
    incoming, replies = pipes_to_parent()

    def send(reply: Reply | Step | Broken) -> None:
        replies.write(msgspec.json.encode(reply) + b"\n")
        replies.flush()

    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_until_orphaned, args=(incoming, requests), daemon=True).start()
    with contextlib.suppress(OSError):  # when memory runs out, Linux should kill this process, not the job
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        from pdffleet.convert.conversion import serve
        from pdffleet.convert.outputs import WriteFailed
    except (ImportError, OSError) as error:
        send(Broken(None, str(error)))
        return
    gc.freeze()
    gc.set_threshold(50_000)  # a page creates thousands of small objects, and almost no cycles
    send(Step(WHOLE_DOCUMENT, []))  # tells the parent that this process is ready

    decode = msgspec.json.Decoder(Request).decode
    while True:
        request = decode(requests.get())
        _limit_memory(request.options.convert_memory)
        try:
            send(serve(request, send))
        except WriteFailed as failed:
            send(Broken(failed.error.errno, failed.error.strerror or str(failed.error)))
        except Exception as error:
            failure, traceback = internal_error(error)
            results = [Result(name, failure.code, failure.message) for name in request.operations]
            send(Converted(results, None, [traceback]))


def _read_until_orphaned(incoming: BinaryIO, requests: queue.SimpleQueue[bytes]) -> None:
    """Queues requests, and exits when the parent dies. Runs in its own thread, so it works even if PDFium hangs."""
    for line in incoming:
        requests.put(line)
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # also kills a running tesseract command
    os._exit(0)


def _limit_memory(size: int) -> None:
    if sys.platform == "linux":  # macOS accepts the call but ignores it
        import resource

        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (size if hard == resource.RLIM_INFINITY else min(size, hard), hard))


if __name__ == "__main__":
    main()
