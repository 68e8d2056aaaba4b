"""The local engine's entry points, for a job and for the service."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from pdffleet.children import dismiss_unused_converter
from pdffleet.executors.contract import Assignment, JobExecutor, Listener, require_ocr
from pdffleet.executors.driver import drive
from pdffleet.executors.local.size import sizes_for
from pdffleet.executors.local.threads import Setup, ThreadExecutor
from pdffleet.options.parts import Options


def preflight(options: Options) -> None:
    require_ocr(options.convert)


def run(assignment: Assignment) -> None:
    if assignment.backlog.has_work():
        drive(assignment, _executor(assignment.options, assignment.scratch, len(assignment.backlog), spare=0))


@contextlib.contextmanager
def shared_executor(options: Options, scratch: Path, listener: Listener) -> Iterator[JobExecutor]:
    with contextlib.closing(_executor(options, scratch, tasks=sys.maxsize, spare=1)) as executor:
        yield executor


def _executor(options: Options, scratch: Path, tasks: int, spare: int) -> JobExecutor:
    sizes = sizes_for(options, tasks)
    setups = [Setup(scratch, size, 1 / len(sizes), spare) for size in sizes]
    if len(setups) == 1:
        return ThreadExecutor(setups[0])
    from pdffleet.executors.local.processes import ProcessExecutor

    dismiss_unused_converter()  # each worker process starts its own
    return ProcessExecutor(setups)
