"""Runs tasks in worker processes, for a machine with more cores than the threads of one process can keep busy.

A worker receives its `Setup`, and then lists of calls on its `Tasks`. It sends back lists of updates, or an error.
"""

import contextlib
import pickle
import queue
import subprocess
import threading
import zlib
from collections import deque

from pdffleet.children import start_child
from pdffleet.errors import RunError
from pdffleet.executors.contract import Workspace
from pdffleet.executors.local.size import Load
from pdffleet.executors.local.threads import Setup, Update, events_among
from pdffleet.executors.mailbox import arrived
from pdffleet.scheduling.scheduler import Event, Order

_SECONDS_TO_END = 5

_Mailbox = queue.SimpleQueue[tuple["_Worker", list[Update] | Exception] | None]


class _Worker:
    """One worker process. It starts with its first order, and exits when its input closes, so it cannot outlive us."""

    def __init__(self, setup: Setup, mailbox: _Mailbox) -> None:
        self.load = Load(setup.size)
        self.jobs: set[str] = set()  # the jobs that are open in this worker
        self.unsent: list[tuple[object, ...]] = []
        self._setup = setup
        self._mailbox = mailbox
        self._process: subprocess.Popen[bytes] | None = None

    def send(self) -> None:
        if not self._process:
            self._process = start_child("pdffleet.executors.local")
            threading.Thread(target=self._listen, args=[self._process], name="worker", daemon=True).start()
            self._write(self._setup)
        self._write(self.unsent)
        self.unsent = []

    def close_input(self) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError):
                self._process.stdin.close()

    def wait_for_exit(self) -> None:
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_END)
            self._process.kill()
            self._process.wait()

    def _write(self, message: object) -> None:
        assert self._process and self._process.stdin
        with contextlib.suppress(OSError):  # a dead child is noticed when its output ends
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _listen(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        try:
            with process.stdout, contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._mailbox.put((self, pickle.load(process.stdout)))
            raise RunError(f"A worker process died (status {process.wait()}). The same command resumes the job.")
        except Exception as error:
            self._mailbox.put((self, error))


class ProcessExecutor:
    def __init__(self, setups: list[Setup]) -> None:
        self._mailbox: _Mailbox = queue.SimpleQueue()
        self._workers = [_Worker(setup, self._mailbox) for setup in setups]
        self._workspaces: dict[str, Workspace] = {}
        self._errors: deque[Exception] = deque()

    @property
    def capacity(self) -> int:
        return sum([worker.load.capacity for worker in self._workers])

    def open_job(self, name: str, workspace: Workspace) -> None:
        self._workspaces[name] = workspace

    def close_job(self, name: str) -> None:
        del self._workspaces[name]
        for worker in self._workers:
            if name in worker.jobs:
                worker.jobs.remove(name)
                worker.unsent.append(("close_job", name))
                worker.send()

    def wake(self) -> None:
        self._mailbox.put(None)

    def submit(self, order: Order) -> None:
        worker = self._worker_for(order.task.asked_host)
        worker.load.add(order)
        if order.job not in worker.jobs:
            worker.jobs.add(order.job)
            worker.unsent.append(("open_job", order.job, self._workspaces[order.job]))
        worker.unsent.append(("start", order))

    def poll(self, seconds: float) -> list[Event]:
        if self._errors:  # raised one poll late, so that the events before the error are passed on first
            raise self._errors.popleft()
        for worker in self._workers:
            worker.load.new_downloads = 0
            if worker.unsent:
                worker.send()
        events = []
        for worker, message in filter(None, arrived(self._mailbox, seconds)):
            if isinstance(message, Exception):
                self._errors.append(message)
            else:
                worker.load.take(message)
                events += events_among(message, self._errors)
        return events

    def close(self) -> None:
        for worker in self._workers:
            worker.close_input()
        for worker in self._workers:
            worker.wait_for_exit()

    def _worker_for(self, host: str) -> _Worker:
        """Returns the host's usual worker, to reuse its connections and robots.txt, unless another is less busy."""
        home = zlib.crc32(host.encode()) % len(self._workers)
        by_preference = self._workers[home:] + self._workers[:home]
        with_room = [worker for worker in by_preference if worker.load.running < worker.load.capacity] or by_preference
        return min(with_room, key=lambda worker: int(worker.load.files_per_converter))
