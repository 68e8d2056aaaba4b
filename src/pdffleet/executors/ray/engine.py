"""The Ray engine's entry points, for a job and for the service."""

import contextlib
import importlib.util
from pathlib import Path

from pdffleet.errors import UsageError
from pdffleet.executors.contract import Assignment, Listener
from pdffleet.executors.driver import drive
from pdffleet.executors.ray.connection import connected
from pdffleet.executors.ray.detached.executor import DetachedExecutor
from pdffleet.options.parts import Options


def preflight(options: Options) -> None:
    if not importlib.util.find_spec("ray"):
        raise UsageError(
            '--on ray needs the extra pdffleet[ray]. In a clone: pip install ".[ray]"; or: pip install "ray[client]"'
        )


def run(assignment: Assignment) -> None:
    if assignment.backlog.has_work():
        with connected(assignment.options.ray.ray_address, assignment.options.job.cores):
            from pdffleet.executors.ray.executor import RayExecutor  # imports Ray, which is an extra

            drive(assignment, RayExecutor(assignment.scratch, assignment.listener))


def shared_executor(options: Options, scratch: Path, listener: Listener) -> contextlib.closing[DetachedExecutor]:
    return contextlib.closing(DetachedExecutor(options, scratch, listener))
