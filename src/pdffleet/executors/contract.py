"""What a job gives an engine, and what it expects back."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from pdffleet.convert.ocr import installation
from pdffleet.model.activity import Activity
from pdffleet.model.outcome import Outcome
from pdffleet.options.parts import ConvertOptions, Options
from pdffleet.scheduling.scheduler import Executor
from pdffleet.seats import Party
from pdffleet.store.claims import Claims
from pdffleet.store.ledger.backlog import Backlog
from pdffleet.store.ledger.job_row import JobRow
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import Sink
from pdffleet.store.sinks.folder import IntermediateFolder

# It can be pickled, and opens a sink and claims for one process of this machine.
Outlet = Callable[[], tuple[Sink, Claims | None]]


class Listener:
    """Is told how a job is going. This one ignores it."""

    latest_activity = Activity()

    def notice(self, text: str) -> None: ...
    def reading(self, lines: int) -> None: ...
    def progress(self, done: int, failed: int, total: int) -> None: ...
    def workers(self, count: int) -> None: ...

    def finished(self, ledger: Ledger, tasks: Collection[int] | None) -> None:
        """Is told which tasks have new outcomes in the ledger. None stands for all that are there."""

    def activity(self, activity: Activity) -> None:
        if activity.notice and activity.notice != self.latest_activity.notice:
            self.notice(activity.notice)
        self.latest_activity = activity


class Record(Protocol):
    def __call__(self, outcomes: list[Outcome], made_with: Options | None = None) -> None:
        """They are in the ledger when it returns. Call it now and then even with none, to keep the display alive."""


class Workspace(NamedTuple):
    """What an executor needs to run one job's tasks. It can be pickled."""

    options: Options
    intermediates: IntermediateFolder
    outlet: Outlet
    tasks: int
    party: Party = Party()


class JobError(Exception):
    """Something that no line is to blame for, such as a full disk, ends one of an executor's jobs."""

    def __init__(self, job: str, cause: BaseException) -> None:
        super().__init__(job, cause)  # pickle makes it again from these
        self.job = job
        self.cause = cause


class JobExecutor(Executor, Protocol):
    """An executor that this process holds. Its `poll` raises `JobError`, or else an error that ends all jobs."""

    def open_job(self, name: str, workspace: Workspace) -> None: ...

    def close_job(self, name: str) -> None:
        """Abandons the job's tasks that are still running."""

    def wake(self) -> None:
        """Makes `poll` return soon. Any thread may call it."""


@dataclass
class Assignment:
    options: Options
    backlog: Backlog
    sink: Sink
    intermediates: IntermediateFolder
    scratch: Path  # on the sink's disk
    job: JobRow
    listener: Listener
    record: Record
    outlet: Outlet

    def workspace(self) -> Workspace:
        return Workspace(self.options, self.intermediates, self.outlet, len(self.backlog))


class Engine(Protocol):
    def preflight(self, options: Options) -> None:
        """Refuse, before anything is started, options that this engine cannot serve."""

    def run(self, assignment: Assignment) -> None: ...


class SharedEngine(Engine, Protocol):
    """An engine whose executor can outlive a job, and hold several."""

    def shared_executor(
        self, options: Options, scratch: Path, listener: Listener
    ) -> AbstractContextManager[JobExecutor]: ...


def require_ocr(options: ConvertOptions) -> None:
    """For engines, on the machine that converts."""
    if options.needs_tesseract:
        installation.require(options.ocr_language)
