"""The local engine as a job sees it."""

from pdffleet.children import dismiss_unused_converter
from pdffleet.executors.contract import Assignment, require_ocr
from pdffleet.executors.driver import drive
from pdffleet.executors.local.size import sizes_for
from pdffleet.executors.local.threads import Setup, ThreadExecutor
from pdffleet.options.parts import Options


def preflight(options: Options) -> None:
    require_ocr(options.convert)


def run(assignment: Assignment) -> None:
    if not assignment.backlog.has_work():
        return
    sizes = sizes_for(assignment.options, len(assignment.backlog))
    setups = [
        Setup(assignment.options, assignment.intermediates, assignment.scratch, size, 1 / len(sizes)) for size in sizes
    ]
    if len(setups) == 1:
        drive(assignment, ThreadExecutor(setups[0], assignment.outlet))
    else:
        from pdffleet.executors.local.processes import ProcessExecutor

        dismiss_unused_converter()  # each worker process starts its own
        drive(assignment, ProcessExecutor(setups, assignment.outlet))
