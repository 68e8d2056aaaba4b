"""What a job gives an engine, and what it expects back."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pdffleet.convert.ocr import installation
from pdffleet.model.activity import Activity
from pdffleet.model.outcome import Outcome
from pdffleet.options.parts import ConvertOptions, Options
from pdffleet.store.ledger.backlog import Backlog
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import Sink
from pdffleet.store.sinks.folder import FolderStash
from pdffleet.store.sinks.twins import Twins

CLOUD_JOB = "aws job"  # the key of the note on a job that is open in the cloud

Outlet = Callable[[], tuple[Sink, Twins]]  # it can be pickled, and gives another process of this machine its own


class Notes(Protocol):
    """They outlive the process."""

    def recall(self, key: str) -> str | None: ...
    def remember(self, key: str, value: str | None) -> None: ...


class Listener:
    """Is told how a job is going. This one ignores it."""

    latest_activity = Activity()

    def notice(self, text: str) -> None: ...
    def reading(self, lines: int) -> None: ...
    def progress(self, done: int, failed: int, total: int) -> None: ...
    def workers(self, count: int) -> None: ...

    def finished(self, ledger: Ledger, tasks: Collection[int] | None) -> None:
        """These tasks have results whose outputs are in their last place. None: so has all that is in the ledger."""

    def activity(self, activity: Activity) -> None:
        if activity.notice and activity.notice != self.latest_activity.notice:
            self.notice(activity.notice)
        self.latest_activity = activity


class Record(Protocol):
    def __call__(self, outcomes: list[Outcome], made_with: Options | None = None) -> None:
        """They are in the ledger when it returns. Call it now and then even with none, to keep the display alive."""


@dataclass
class Assignment:
    options: Options
    backlog: Backlog
    sink: Sink
    stash: FolderStash
    scratch: Path  # on the sink's disk
    notes: Notes
    listener: Listener
    record: Record
    twins: Twins
    open_elsewhere: Outlet


class Engine(Protocol):
    def preflight(self, options: Options) -> None:
        """Refuse, before anything is started, options that this engine cannot serve."""

    def run(self, assignment: Assignment) -> None: ...


def require_ocr(options: ConvertOptions) -> None:
    """For engines, on the machine that converts."""
    if options.ocr != "off":
        installation.require(options.ocr_language)
