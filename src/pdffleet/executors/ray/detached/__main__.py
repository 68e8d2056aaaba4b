"""The child process of a `DetachedExecutor`. It ends when its input closes, so it cannot outlive its parent."""

import contextlib
import os
import pickle
import queue
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO

from pdffleet import children
from pdffleet.errors import PdffleetError, RunError
from pdffleet.executors.contract import JobError, Listener
from pdffleet.executors.ray.connection import connected
from pdffleet.executors.ray.detached.executor import SECONDS_TO_END, Answer
from pdffleet.executors.ray.executor import RayExecutor

_POLL_SECONDS = 0.02  # short, because new calls wait for the end of a poll


class _Notices(Listener):
    def __init__(self) -> None:
        self.texts: list[str] = []

    def notice(self, text: str) -> None:
        self.texts.append(text)


def main() -> None:
    def answer(message: object) -> None:
        outgoing.write(pickle.dumps(message))
        outgoing.flush()

    children.leave_sigterm_to_parent()
    incoming, outgoing = children.pipes_to_parent()
    options, scratch = pickle.load(incoming)
    call_batches: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, call_batches.put), daemon=True).start()
    notices = _Notices()
    try:
        with (
            connected(options.ray.ray_address, options.job.cores),
            contextlib.closing(RayExecutor(scratch, notices, spare_converters=1)) as executor,
        ):
            answer(None)
            for calls in iter(call_batches.get, None):
                answer(_run_calls(executor, calls, notices))
    except Exception as error:
        answer(error if isinstance(error, PdffleetError) else RunError(traceback.format_exc()))


def _listen(incoming: BinaryIO, pass_on: Callable[[object], None]) -> None:
    try:
        while True:
            pass_on(pickle.load(incoming))
    finally:
        pass_on(None)
        time.sleep(SECONDS_TO_END)  # the main thread may be waiting for a head that is gone
        os._exit(1)


def _run_calls(executor: RayExecutor, calls: list[tuple[Any, ...]], notices: _Notices) -> Answer:
    events, errors, notices.texts = [], [], []
    for verb, *arguments in calls:
        getattr(executor, verb)(*arguments)
    try:
        events = executor.poll(_POLL_SECONDS)
    except JobError as error:
        errors.append(error)
    return Answer(executor.load, events, notices.texts, errors)


if __name__ == "__main__":
    main()
