"""One job of the service: an ordinary job folder, with a record of its owner and its state."""

import logging
import os
import threading
import time
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pdffleet.errors import PdffleetError, RunError
from pdffleet.executors.contract import Listener
from pdffleet.executors.hub import ExecutorLost, Hub
from pdffleet.job import runner
from pdffleet.model.outcome import Outcome, size_of_outputs
from pdffleet.options.parts import Options
from pdffleet.reports import status
from pdffleet.service import home, intake
from pdffleet.service.accounts import Account, size_of
from pdffleet.service.engine import HubEngine
from pdffleet.service.home import UPLOADS
from pdffleet.service.policy import Given, Policy
from pdffleet.store.job_folder import JobFolder

RECORD, SUMMARY = "job.json", "summary.html"
_NOTICES_KEPT = 20
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1, 60
_MEASURE_SECONDS, _SHARE_FOR_MEASURING = 30, 0.02  # a folder's size is measured this rarely, in this share of the time

State = Literal["running", "stopped", "finished"]


class Lines(Struct):
    total: int
    ok: int = 0
    failed: int = 0
    waiting: int = 0


class Record(Struct, kw_only=True):
    """The content of job.json. Old files must still load, so a new field needs a default."""

    person: str
    name: str
    created_at: float
    source: str  # the list's name among the uploads; empty if the uploads are PDFs
    options: Given
    lines: Lines
    size: int
    list_notices: list[str] = []
    notices: list[str] = []  # since the owner last started the job
    state: State = "running"  # a job that is stored as running resumes when the service starts
    is_refreshing: bool = False


class Stopped(RunError):
    """The job's owner has stopped it, or the service is closing."""


class Job:
    """A job of the service. While a run is alive, only the run changes the record; otherwise, hold `lock` to do so."""

    def __init__(self, root: Path, record: Record, account: Account) -> None:
        self.root = root
        self.id = root.name
        self.folder = JobFolder(root / SUMMARY)
        self.record = record
        self.account = account
        self.message: str | None = None  # why the job cannot go on at the moment
        self.run: Run | None = None
        self.lock = threading.Lock()
        account.sizes[root] = record.size

    @property
    def source(self) -> Path:
        return self.root / UPLOADS / self.record.source

    @property
    def is_running(self) -> bool:
        return bool(self.run and self.run.is_alive())

    @property
    def state(self) -> State:
        if self.is_running:
            return "running"
        return "finished" if self.record.state == "finished" else "stopped"

    def save(self) -> None:
        home.save(self.root / RECORD, msgspec.json.encode(self.record))

    def measure(self) -> None:
        self.record.size = self.account.sizes[self.root] = size_of(self.root)


class Run(threading.Thread, Listener):
    """The thread that works on a job until it is finished, is stopped, or cannot go on."""

    def __init__(self, job: Job, hub: Hub, rules: Policy) -> None:
        super().__init__(name=f"job-{job.id}", daemon=True)
        self._job = job
        self._rules = rules
        self._engine = HubEngine(hub, job.folder.ledger, self._charge)
        self._is_stopping = threading.Event()
        self._measure_at = 0.0

    def stop(self, explanation: str, grace_seconds: float = 0) -> None:
        self._is_stopping.set()
        self._engine.stop(Stopped(explanation), grace_seconds)

    def run(self) -> None:
        job, record = self._job, self._job.record
        try:
            self._work()
            record.state, record.is_refreshing = "finished", False
            record.options.pop("password", None)
        except Stopped:
            job.message = None
        except Exception as error:
            self._report_error(error)
        try:
            job.measure()
            totals = status.of(job.folder).totals
            record.lines = Lines(totals.total, totals.ok, totals.failed, totals.waiting)
            job.save()
        except (OSError, PdffleetError) as error:
            self._report_error(error)

    def notice(self, text: str) -> None:
        notices, text = self._job.record.notices, self._for_its_owner(text)
        self._job.record.notices = [*(each for each in notices if each != text), text][-_NOTICES_KEPT:]

    def reading(self, lines: int) -> None:
        self._engine.raise_if_stopped()

    def progress(self, done: int, failed: int, total: int) -> None:
        self._job.record.lines = Lines(total, done - failed, failed, total - done)

    def _work(self) -> None:
        job, seconds = self._job, _FIRST_RETRY_SECONDS
        while True:
            try:
                runner.run(job.source, job.folder, self._options(), self, self._engine)
                job.message = None
                return
            except ExecutorLost:
                job.message = "The server has lost its workers. The job goes on by itself once they are back."
            self._is_stopping.wait(seconds)
            self._engine.raise_if_stopped()
            seconds = min(2 * seconds, _LONGEST_RETRY_SECONDS)

    def _options(self) -> Options:
        record = self._job.record
        options = intake.options_for(self._job.source, record.options, self._rules)
        return replace(options, job=replace(options.job, refresh=record.is_refreshing))

    def _charge(self, outcomes: list[Outcome]) -> None:
        """Counts new outputs against --max-disk, and stops the job at the limit.

        Duplicates make the running sum too high, so the folder is measured before the job is stopped.
        """
        job, account = self._job, self._job.account
        if outcomes:
            job.message = None
        job.record.size = account.sizes[job.root] = job.record.size + size_of_outputs(outcomes)
        if (started := time.monotonic()) >= self._measure_at or (outcomes and not account.has_room()):
            job.measure()
            self._measure_at = started + max(_MEASURE_SECONDS, (time.monotonic() - started) / _SHARE_FOR_MEASURING)
            if not account.has_room():
                self._engine.stop(RunError(f"{account.disk_refusal()} Then resume this job; its work is kept."))

    def _report_error(self, error: Exception) -> None:
        is_known = isinstance(error, PdffleetError | OSError)
        logging.getLogger("pdffleet").error("Job %s has stopped: %s", self._job.id, error, exc_info=not is_known)
        unknown = "pdffleet itself failed. Finished work is kept, and the server's log has the cause."
        self._job.message = self._for_its_owner(str(error)) if is_known else unknown

    def _for_its_owner(self, text: str) -> str:
        """Rewords a message for the job's owner, who has no command line and should not see the server's paths."""
        text = intake.with_own_names(text, self._job.source).replace(f"{self._job.root}{os.sep}", "")
        text = text.replace(" until you use --prune", "")
        return text.replace("run the same command again", "resume the job")
