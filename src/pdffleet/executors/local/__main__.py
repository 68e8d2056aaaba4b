"""A worker process of `ProcessExecutor`."""

import contextlib
import os
import pickle
import threading
from typing import BinaryIO

from pdffleet.children import leave_sigterm_to_parent, pipes_to_parent
from pdffleet.executors.local.threads import Tasks

_WAIT_SECONDS = 60


def main() -> None:
    leave_sigterm_to_parent()
    incoming, outgoing = pipes_to_parent()
    tasks = Tasks(pickle.load(incoming))
    threading.Thread(target=_report, args=(tasks, outgoing), daemon=True).start()
    with contextlib.suppress(EOFError, pickle.UnpicklingError):  # the job has ended, or the parent has died
        while True:
            for method, *arguments in pickle.load(incoming):
                getattr(tasks, method)(*arguments)
    tasks.close()


def _report(tasks: Tasks, outgoing: BinaryIO) -> None:
    def send(message: object) -> None:
        outgoing.write(pickle.dumps(message))
        outgoing.flush()

    try:
        while True:
            if events := tasks.updates(_WAIT_SECONDS):
                send(events)
    except Exception as error:
        send(error)
    finally:
        os._exit(1)


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # without waiting for the threads whose downloads are still in flight
