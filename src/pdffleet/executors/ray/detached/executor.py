"""Runs the Ray executor in a child process, since Ray kills a driver's process when its head or node is gone.

The two processes alternate: the parent sends the queued calls, and the child makes them, polls once, and answers.
"""

import contextlib
import pickle
import queue
import subprocess
import threading
from pathlib import Path
from typing import Any, NamedTuple

from pdffleet import children
from pdffleet.errors import RunError
from pdffleet.executors.contract import JobError, Listener, Workspace
from pdffleet.executors.mailbox import arrived
from pdffleet.executors.ray.load import Load
from pdffleet.options.parts import Options
from pdffleet.scheduling.scheduler import Event, Order

SECONDS_TO_END = 5


class Answer(NamedTuple):
    load: Load
    events: list[Event]
    notices: list[str]
    errors: list[JobError]


class DetachedExecutor:
    def __init__(self, options: Options, scratch: Path, listener: Listener) -> None:
        """Starts the child, and waits until it has joined the cluster."""
        self._listener = listener
        self._load = Load()
        self._calls: list[tuple[Any, ...]] = []
        self._mailbox: queue.SimpleQueue[Answer | Exception | None] = queue.SimpleQueue()
        self._errors: list[Exception] = []
        self._has_answered = threading.Event()
        self._is_our_turn = True
        self._process = children.start_child("pdffleet.executors.ray.detached")
        threading.Thread(target=self._listen, name="ray", daemon=True).start()
        self._write((options, scratch))
        if isinstance(greeting := self._mailbox.get(), Exception):
            self.close()
            raise greeting

    @property
    def capacity(self) -> int:
        return self._load.capacity

    def open_job(self, name: str, workspace: Workspace) -> None:
        self._calls.append(("open_job", name, workspace))

    def close_job(self, name: str) -> None:
        if self._load.tasks[name]:  # the child may be writing into a folder that is about to be deleted
            self._has_answered.wait(SECONDS_TO_END)
        self._load.forget(name)
        self._calls.append(("close_job", name))

    def wake(self) -> None:
        self._mailbox.put(None)

    def submit(self, order: Order) -> None:
        self._load.add(order)
        self._calls.append(("submit", order))

    def poll(self, seconds: float) -> list[Event]:
        if self._errors:  # raised one poll late, so that the events before the error are passed on first
            raise self._errors.pop(0)
        if self._is_our_turn:
            self._write(self._calls)
            self._calls, self._is_our_turn = [], False
        events = []
        for answer in filter(None, arrived(self._mailbox, seconds)):
            if isinstance(answer, Exception):
                self._errors.append(answer)
            else:
                events = self._take(answer)
        return events

    def close(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(SECONDS_TO_END)
        self._process.kill()
        self._process.wait()

    def _take(self, answer: Answer) -> list[Event]:
        self._load, self._is_our_turn = answer.load, True
        for verb, subject, *_ in self._calls:  # the child has not seen these yet
            if verb == "submit":
                self._load.add(subject)
            elif verb == "close_job":
                self._load.forget(subject)
        for text in answer.notices:
            self._listener.notice(text)
        self._errors += answer.errors
        return answer.events

    def _write(self, message: object) -> None:
        assert self._process.stdin
        self._has_answered.clear()
        with contextlib.suppress(OSError):  # a dead child is noticed when its output ends
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as answers, contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    answer = pickle.load(answers)
                    self._has_answered.set()
                    self._mailbox.put(answer)
            raise RunError("The connection to the Ray cluster was lost.")
        except Exception as error:
            self._mailbox.put(error)
