"""Runs converters in child processes with timeouts, so that no PDF can crash or hang the job.

PDFium is not thread-safe, and can crash or hang. So each child converts one document at a time and announces each step.
When a child dies or times out, the request is repeated in a new child without that step.
"""

import contextlib
import math
import mmap
import os
import queue
import signal
import sys
import threading
import time

import msgspec

from pdffleet.children import start_converter
from pdffleet.clock import AwakeClock
from pdffleet.errors import Failure, RunError
from pdffleet.model.conversion import WHOLE_DOCUMENT, Broken, Crash, Reply, Request, Step

_START_SECONDS = 120
_WATCH_SECONDS = 0.1
_REQUESTS_PER_PROCESS = 2000  # then the process is replaced, because PDFium's caches only grow
_STOPPED = "The job was stopped."
_decode_reply = msgspec.json.Decoder(Reply | Step | Broken).decode


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Converter:
    """One converter process. It exits by itself when its input closes, so it cannot outlive its parent."""

    def __init__(self, clock: AwakeClock) -> None:
        self._clock = clock
        self.deadline = math.inf
        self.timed_out = False
        self.requests = 0
        self._memory = 0  # the memory limit of the last request
        self.process = start_converter()

    def is_fit_for(self, request: Request) -> bool:
        if self.timed_out or self.requests >= _REQUESTS_PER_PROCESS or self.process.poll() is not None:
            return False
        # A lower limit frees no memory in a process that has grown under a higher one.
        limit = request.options.convert_memory
        return limit >= self._memory or self._address_space() < limit / 2

    def send(self, request: Request) -> None:
        assert self.process.stdin
        if not self.requests and not isinstance(greeting := self.receive(_START_SECONDS), Step):
            cause = greeting.message if isinstance(greeting, Broken) else f"exit status {self.process.wait()}"
            raise RunError(f"A converter process did not start ({cause}). Check that pypdfium2 is installed.")
        self.requests += 1
        self._memory = request.options.convert_memory
        with contextlib.suppress(OSError):  # a dead child is noticed when its output ends
            self.process.stdin.write(msgspec.json.encode(request) + b"\n")
            self.process.stdin.flush()

    def receive(self, seconds: float) -> Reply | Step | Broken | None:
        assert self.process.stdout
        self.deadline = self._clock.now() + seconds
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

    def _address_space(self) -> int:
        """Returns the size of the process's address space in bytes, or 0 on systems that cannot limit it."""
        with contextlib.suppress(OSError), open(f"/proc/{self.process.pid}/statm") as sizes:
            return int(sizes.read().split()[0]) * mmap.PAGESIZE
        return 0


class ConverterPool:
    """A pool of up to `size` converter processes, each started when it is first needed."""

    def __init__(self, size: int) -> None:
        self._idle: queue.LifoQueue[_Converter | None] = queue.LifoQueue()
        self._all: set[_Converter] = set()
        self._lock = threading.Lock()
        self._clock = AwakeClock(longest_step=5 * _WATCH_SECONDS)
        self._taken = 0
        self._is_watched = False
        self.size = size
        self.is_closed = False
        for place in range(1, size + 1):
            self._idle.put(self.replace(None) if place == size else None)  # one starts during the first download

    def take(self) -> _Converter | None:
        """Waits for a free place in the pool, and returns its converter, or None if none was started there."""
        converter = self._idle.get()
        with self._lock:
            self._taken += 1
            if not self._is_watched:
                threading.Thread(target=self._watch, name="converter-watch", daemon=True).start()
                self._is_watched = True
        return converter

    def give_back(self, converter: _Converter | None) -> None:
        with self._lock:
            self._taken -= 1
        self._idle.put(converter)

    def replace(self, old: _Converter | None) -> _Converter:
        if old:
            old.close()
        with self._lock:
            self._all -= {old}
            if self.is_closed:
                raise RunError(_STOPPED)
            self._all.add(new := _Converter(self._clock))
            return new

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
            converters = list(self._all)
        for converter in converters:
            converter.kill()
        for converter in converters:
            converter.close()

    def _watch(self) -> None:
        """Kills converters that pass their deadline. The thread exits when idle, so an unused pool has no thread."""
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._lock:
                if not self._taken:
                    self._is_watched = False
                    return
                now = self._clock.now()
                for converter in self._all:
                    if now > converter.deadline:
                        converter.timed_out = True
                        converter.kill()


class Sandbox:
    """Converts PDFs in a pool of child processes. Any number of threads may call `convert`."""

    def __init__(self, converters: int | ConverterPool) -> None:
        """Takes a number of converters to own, or a shared pool, in which `close` ends only this sandbox's work."""
        self._owns_pool = isinstance(converters, int)
        self._pool = ConverterPool(converters) if isinstance(converters, int) else converters
        self.size = self._pool.size
        self._busy: set[_Converter] = set()
        self._lock = threading.Lock()
        self._is_closed = False

    def branch(self) -> "Sandbox":
        return Sandbox(self._pool)

    def convert(self, request: Request) -> Reply:
        """Returns a converter's reply. A crash or hang fails only that step, and a new process does the rest."""
        converter = self._pool.take()
        try:
            while True:
                self._refuse_if_closed()
                if not (converter and converter.is_fit_for(request)):
                    converter = self._pool.replace(converter)
                step, reply = self._ask(converter, request)
                if isinstance(reply, Broken):
                    raise OSError(reply.errno, reply.message)
                if reply:
                    return reply
                if not step and converter.requests > 1 and not converter.timed_out:
                    continue  # the process may have been dying before this request
                step = step or Step(WHOLE_DOCUMENT, request.operations)
                crash = self._cause_of_death(converter, step, request.options.convert_timeout)
                costs_all = step == Step(WHOLE_DOCUMENT, request.operations)
                if costs_all or any(step == earlier.step for earlier in request.crashes):
                    raise Failure(crash.code, crash.message)
                request = msgspec.structs.replace(request, crashes=[*request.crashes, crash])
        finally:
            self._pool.give_back(converter)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for converter in self._busy:
                converter.kill()
        if self._owns_pool:
            self._pool.close()

    def _ask(self, converter: _Converter, request: Request) -> tuple[Step | None, Reply | Broken | None]:
        """Sends a request, and returns the last step that was announced and the reply, or None if the child died."""
        with self._lock:
            self._refuse_if_closed()
            self._busy.add(converter)
        step, reply = None, None
        try:
            converter.send(request)
            while isinstance(answer := converter.receive(request.options.convert_timeout), Step):
                step = answer
            reply = answer
        finally:
            with self._lock:
                self._busy.discard(converter)
            if not reply or self._is_closed:  # the next request must not get a busy or dying process
                converter.close()
        return step, reply

    def _refuse_if_closed(self) -> None:
        if self._is_closed or self._pool.is_closed:
            raise RunError(_STOPPED)

    def _cause_of_death(self, converter: _Converter, step: Step, seconds: float) -> Crash:
        self._refuse_if_closed()  # then we killed it ourselves, and the PDF is not to blame
        if converter.timed_out:
            message = f"A page took over {seconds:g} s to convert; raise --convert-timeout."
            return Crash(step, "convert_timeout", message)
        message = (
            f"The converter died on this PDF (status {converter.process.returncode}); "
            "the file is damaged, or needs more --convert-memory."
        )
        return Crash(step, "convert_crash", message)
