"""Starts, times out and replaces converter processes, so that no PDF can take the job down."""

import contextlib
import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time

import msgspec

from pdffleet.errors import Failure, RunError
from pdffleet.model import Alive, Broken, Done, Missing, Reply, Request, Result

_START_SECONDS = 120
_WATCH_SECONDS = 0.1
_REQUESTS_A_PROCESS = 2000  # PDFium's caches only grow
# One arena fits the memory limit. A bitmap's memory is kept for the next page, which spares thousands of page faults.
_MALLOC = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "16000000", "MALLOC_TRIM_THRESHOLD_": "32000000"}
_decode_reply = msgspec.json.Decoder(Reply).decode


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Converter:
    """One child process. It exits by itself when its input closes, so it cannot outlive us."""

    def __init__(self) -> None:
        self.deadline = math.inf
        self.timed_out = False
        self.requests = 0
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pdffleet.convert"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), **_MALLOC},
            start_new_session=True,  # out of Ctrl-C's reach, and in one group with its Tesseract
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def send(self, request: Request) -> None:
        assert self.process.stdin
        if not self.requests and not isinstance(greeting := self.receive(_START_SECONDS), Alive):
            cause = greeting.message if isinstance(greeting, Broken) else f"exit status {self.process.wait()}"
            raise RunError(f"A converter process did not start ({cause}). Check that pypdfium2 is installed.")
        self.requests += 1
        with contextlib.suppress(OSError):  # a dead child shows as the end of its output
            self.process.stdin.write(msgspec.json.encode(request) + b"\n")
            self.process.stdin.flush()

    def receive(self, seconds: float) -> Reply | None:
        assert self.process.stdout
        self.deadline = time.monotonic() + seconds
        line = self.process.stdout.readline()
        self.deadline = math.inf
        return _decode_reply(line) if line.endswith(b"\n") and not self.timed_out else None

    def kill(self) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(OSError):
                if sys.platform == "win32":
                    self.process.kill()
                else:
                    os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        with contextlib.suppress(OSError), self.process:  # closes the pipes, and waits
            pass


class Sandbox:
    """A pool of converters, started as they are needed. Any number of threads may call `convert`."""

    def __init__(self, size: int) -> None:
        self._idle: queue.LifoQueue[_Converter | None] = queue.LifoQueue()
        self._all: set[_Converter] = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        for _ in range(size - 1):
            self._idle.put(None)
        self._idle.put(self._start())  # boots while the first download runs
        threading.Thread(target=self._watch, name="converter-watch", daemon=True).start()

    def convert(self, request: Request, seconds_a_page: float) -> list[Done] | Missing:
        """A crash or a hang costs the operation that it happened in; the others go on in a new process."""
        finished: list[Done] = []
        converter = self._idle.get()
        try:
            while left := request.operations[len(finished) :]:
                converter = self._fit_for_work(converter)
                converter.send(msgspec.structs.replace(request, operations=left))
                for operation in left:
                    while isinstance(reply := converter.receive(seconds_a_page), Alive):
                        pass
                    if isinstance(reply, Missing):
                        return reply
                    if isinstance(reply, Broken):
                        raise OSError(reply.errno, reply.message)
                    if reply is None:
                        failure = self._cause_of_death(converter, seconds_a_page)
                        finished.append(Done(Result(operation, failure.code, failure.message), None))
                        break
                    finished.append(reply)
        finally:
            self._idle.put(converter)
        return finished

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            converters = list(self._all)
        for converter in converters:
            converter.kill()
        for converter in converters:
            converter.close()

    def _fit_for_work(self, converter: _Converter | None) -> _Converter:
        if converter:
            worn = converter.timed_out or converter.requests >= _REQUESTS_A_PROCESS
            if not worn and converter.process.poll() is None:
                return converter
            converter.close()
            with self._lock:
                self._all.discard(converter)
        return self._start()

    def _start(self) -> _Converter:
        with self._lock:
            self._refuse_if_closed()
            converter = _Converter()
            self._all.add(converter)
            return converter

    def _refuse_if_closed(self) -> None:
        if self._closed.is_set():
            raise RunError("The job was stopped.")

    def _cause_of_death(self, converter: _Converter, seconds: float) -> Failure:
        self._refuse_if_closed()  # we killed it, and the PDF is not to blame
        converter.close()
        if converter.timed_out:
            return Failure("convert_timeout", f"A page took over {seconds:g} s to convert; raise --convert-timeout.")
        return Failure(
            "convert_crash",
            f"The converter died on this PDF (status {converter.process.returncode}); "
            "the file is damaged, or needs more --convert-memory.",
        )

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            with self._lock:
                for converter in self._all:
                    if time.monotonic() > converter.deadline:
                        converter.timed_out = True
                        converter.kill()
