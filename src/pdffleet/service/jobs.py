"""The service's jobs, and what their owners can do with them. Most methods block on the disk, so use a thread."""

import contextlib
import logging
import re
import threading
import time
from collections.abc import Callable, Collection, Iterator
from http import HTTPStatus
from pathlib import Path

import msgspec

from pdffleet import filesystem
from pdffleet.executors.hub import Hub
from pdffleet.job import runner
from pdffleet.service import home, intake, policy
from pdffleet.service.accounts import Account, size_of
from pdffleet.service.home import UPLOADS
from pdffleet.service.job import RECORD, SUMMARY, Job, Lines, Record, Run
from pdffleet.service.policy import Given, Policy
from pdffleet.service.refusal import Refusal, not_found, too_many
from pdffleet.store.job_folder import JobFolder

_ID = re.compile(r"[0-9a-f]{16}")
_INCOMPLETE = ".incomplete"  # marks a folder that was never accepted, or is being deleted


class Jobs:
    def __init__(self, root: Path, hub: Hub, rules: Policy, account_of: Callable[[str], Account]) -> None:
        self._root = root
        self._hub = hub
        self._rules = rules
        self._all: dict[str, Job] = {}
        self._starting = threading.RLock()
        self._is_draining = False
        for folder in root.iterdir():
            if _ID.fullmatch(folder.name):
                self._load(folder, account_of)

    def resume_running(self) -> None:
        """Resumes the jobs that were running when the service last ended."""
        for job in sorted(self, key=lambda job: job.record.created_at):
            if job.record.state == "running":
                self._start(job)

    def __iter__(self) -> Iterator[Job]:
        return iter(list(self._all.values()))

    def running(self) -> list[Job]:
        return [job for job in self if job.is_running]

    def of(self, account: Account) -> list[Job]:
        """Returns the person's jobs, the newest first."""
        own = [job for job in self if job.account is account]
        return sorted(own, key=lambda job: -job.record.created_at)

    def get(self, account: Account, id: str) -> Job:
        if (job := self._all.get(id)) and job.account is account:
            return job
        raise not_found("You have no job with this id.")

    def require_job_slot(self, account: Account) -> None:
        if (count := sum(job.account is account for job in self.running())) >= account.limits.max_jobs:
            raise too_many(f"You have {count} unfinished jobs, which is the limit. Wait for one, or stop one.")

    def submit(self, account: Account, request: Path, name: str, given: Given) -> Job:
        """Turns a request's folder into a job and starts it. On return, the job survives a kill or a power cut."""
        (request / _INCOMPLETE).touch()
        root = request.rename(self._root / request.name)
        try:
            record = self._read(root, account, name, given)
            with self._starting:
                self.require_job_slot(account)
                account.require_room(record.size - account.sizes[request])
                home.save(root / RECORD, msgspec.json.encode(record))
                filesystem.remove(root / _INCOMPLETE)
                home.sync(root)
                home.sync(self._root)
                job = self._all[root.name] = Job(root, record, account)
                account.sizes[request] = 0
                self._start(job)
                return job
        except BaseException:
            filesystem.discard_folder(root)
            raise

    def stop(self, job: Job) -> None:
        with self._changing(job):
            self._halt(job)
            if job.record.state == "running":
                job.record.state = "stopped"
                job.save()

    def resume(self, job: Job, given: Given) -> None:
        with self._changing(job):
            if given or not job.is_running:
                self._reopen(job, given)
                self._start(job)

    def retry(self, job: Job, given: Given, only: Collection[str]) -> None:
        runner.check_codes(only)
        with self._changing(job):
            self._reopen(job, given)
            with job.folder.opened_for_writing() as ledger:
                ledger.redo(only, retryable=not only)
            self._start(job)

    def refresh(self, job: Job, given: Given) -> None:
        with self._changing(job):
            self._reopen(job, given, is_refresh=True)
            self._start(job)

    def delete(self, job: Job) -> None:
        with self._changing(job):
            self._halt(job)
            (job.root / RECORD).rename(job.root / _INCOMPLETE)  # a rename works on a full disk
            del self._all[job.id], job.account.sizes[job.root]
            _remove(job.root)

    def drain(self, seconds: float) -> None:
        """Stops all jobs, giving their running tasks `seconds` to finish. The jobs resume at the next start."""
        with self._starting:
            self._is_draining = True
        for job in self.running():
            assert job.run
            job.run.stop("The service was shut down. The job goes on when it is back.", seconds)

    def _load(self, folder: Path, account_of: Callable[[str], Account]) -> None:
        if (folder / _INCOMPLETE).exists():
            _remove(folder)
            return
        try:
            record = msgspec.json.decode((folder / RECORD).read_bytes(), type=Record)
        except (OSError, msgspec.DecodeError) as error:
            logging.getLogger("pdffleet").error("%s is left alone, since its record is unreadable: %s", folder, error)
            return
        self._all[folder.name] = Job(folder, record, account_of(record.person))

    def _read(self, root: Path, account: Account, name: str, given: Given) -> Record:
        source = intake.source_in(uploads := root / UPLOADS)
        total, notices = intake.take(source, JobFolder(root / SUMMARY), intake.options_for(source, given, self._rules))
        for path in (*uploads.iterdir(), uploads):
            home.sync(path)
        return Record(
            person=account.person,
            name=name,
            created_at=time.time(),
            source="" if source == uploads else source.name,
            options=given,
            lines=Lines(total, waiting=total),
            size=size_of(root),
            list_notices=notices,
        )

    @contextlib.contextmanager
    def _changing(self, job: Job) -> Iterator[None]:
        with job.lock:
            self.get(job.account, job.id)  # it may have been deleted meanwhile
            yield

    def _halt(self, job: Job) -> None:
        if job.run:
            job.run.stop("Finished work is kept, and Resume does the rest.")
            job.run.join()

    def _reopen(self, job: Job, given: Given, is_refresh: bool = False) -> None:
        """Stores the job as running, with these options on top of its own."""
        if job.is_running:
            raise Refusal(HTTPStatus.CONFLICT, "job_running", "The job is still running. Wait for it, or stop it.")
        record = job.record
        policy.preflight(intake.options_for(job.source, record.options | given, self._rules), ())
        self.require_job_slot(job.account)
        job.account.require_room()
        record.options |= given
        record.is_refreshing |= is_refresh
        record.state, record.notices, job.message = "running", [], None
        job.save()

    def _start(self, job: Job) -> None:
        with self._starting:
            if not self._is_draining:
                (run := Run(job, self._hub, self._rules)).start()
                job.run = run


def _remove(folder: Path) -> None:
    """Removes a job's folder. The marker file goes last, so the next start can finish an interrupted removal."""
    for inner in filter(Path.is_dir, list(folder.iterdir())):
        filesystem.discard_folder(inner)
    filesystem.discard_folder(folder)
