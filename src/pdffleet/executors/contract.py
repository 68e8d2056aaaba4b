"""The interfaces between a job and its engine."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from pdffleet.convert.ocr import installation
from pdffleet.converter_slots import Tenant
from pdffleet.model.activity import Activity
from pdffleet.model.outcome import Outcome
from pdffleet.options.parts import ConvertOptions, Options
from pdffleet.scheduling.scheduler import Executor
from pdffleet.store.claims import Claims
from pdffleet.store.ledger.backlog import Backlog
from pdffleet.store.ledger.job_row import JobRow
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import Sink
from pdffleet.store.sinks.folder import IntermediateFolder

# A picklable function that opens the job's sink and duplicate claims, in one process of this machine.
Outlet = Callable[[], tuple[Sink, Claims | None]]


class Listener:
    """Receives a job's progress and notices. This base class ignores them."""

    latest_activity = Activity()

    def notice(self, text: str) -> None: ...
    def reading(self, lines: int) -> None: ...
    def progress(self, done: int, failed: int, total: int) -> None: ...
    def workers(self, count: int) -> None: ...

    def finished(self, ledger: Ledger, tasks: Collection[int] | None) -> None:
        """Receives the tasks that have new outcomes in the ledger. None stands for all tasks."""

    def activity(self, activity: Activity) -> None:
        if activity.notice and activity.notice != self.latest_activity.notice:
            self.notice(activity.notice)
        self.latest_activity = activity


class Record(Protocol):
    def __call__(self, outcomes: list[Outcome], made_with: Options | None = None) -> None:
        """Writes outcomes to the ledger. Call it regularly even with none, to keep the progress display moving."""


class Workspace(NamedTuple):
    """The picklable options and storage that an executor needs to run one job's tasks."""

    options: Options
    intermediates: IntermediateFolder
    outlet: Outlet
    tasks: int
    tenant: Tenant = Tenant()


class JobError(Exception):
    """An error that ends one of an executor's jobs and is no line's fault, such as a full disk."""

    def __init__(self, job: str, cause: BaseException) -> None:
        super().__init__(job, cause)  # pickle rebuilds the exception from these
        self.job = job
        self.cause = cause


class JobExecutor(Executor, Protocol):
    """An executor whose jobs this process opens. `poll` raises `JobError` for one job; any other error ends all."""

    def open_job(self, name: str, workspace: Workspace) -> None: ...

    def close_job(self, name: str) -> None:
        """Abandons the job's tasks that are still running."""

    def wake(self) -> None:
        """Makes `poll` return soon. Any thread may call it."""


@dataclass
class Assignment:
    """Everything that an engine is given to run one job."""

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
        """Raises before anything is started if this engine cannot serve the options."""

    def run(self, assignment: Assignment) -> None: ...


class SharedEngine(Engine, Protocol):
    """An engine whose executor can outlive a job, and hold several."""

    def shared_executor(
        self, options: Options, scratch: Path, listener: Listener
    ) -> AbstractContextManager[JobExecutor]: ...


def require_ocr(options: ConvertOptions) -> None:
    """Raises if the options need Tesseract or a language that is missing. Call it on the machine that converts."""
    if options.needs_tesseract:
        installation.require(options.ocr_language)
