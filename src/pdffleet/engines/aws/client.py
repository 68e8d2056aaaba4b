"""The engine as a job sees it: hand the backlog to the cluster, follow the journal, and fetch the outputs."""

import contextlib
import re
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, Self

import msgspec

from pdffleet.engines.aws import estimate, handover, submission
from pdffleet.engines.aws.account import Account
from pdffleet.engines.aws.keeper import Keeper
from pdffleet.engines.aws.protocol import Claim, JobKeys
from pdffleet.engines.aws.services.bucket import KEPT_DAYS
from pdffleet.engines.aws.services.problems import explained
from pdffleet.engines.contract import Assignment, Memo, Outcomes
from pdffleet.errors import RunError, UsageError
from pdffleet.model import OPERATIONS, Outcome, Output
from pdffleet.settings import Settings

_TRANSFERS_AT_ONCE = 16
_POLL_SECONDS = 0.5
_TEND_SECONDS = 2.0
_OUTPUT_NAME = re.compile(r"files(/[\w-]+)+\.\w+")  # a worker's word is not trusted with a path on this disk


class Ticket(msgspec.Struct):
    """What the ledger keeps of a job in the cloud, so that the same command can attach to it again."""

    job: JobKeys
    bucket: str
    recipes: list[str]
    stage: Literal["uploading", "running", "collected"] = "uploading"
    tasks: int = 0
    next_entry: int = 0
    outputs_stay: bool = False

    @classmethod
    def load(cls, memo: Memo) -> Self | None:
        text = memo.recall("aws job")
        return msgspec.json.decode(text, type=cls) if text else None


def preflight(settings: Settings) -> None:
    if settings.ocr != "off":
        raise UsageError(
            "--ocr is not available with --on aws: the workers do not install Tesseract. Run the job without "
            "it, and then read the scans on this machine: pdffleet retry OUTPUT --only no_text --ocr auto"
        )
    if settings.font_dir:
        raise UsageError("--font-dir is not available with --on aws. The workers install Noto CJK fonts.")


def run(assignment: Assignment) -> Outcomes:
    settings = assignment.settings
    with explained():
        if settings.dry_run:
            assignment.listener.notice(estimate.describe(settings, len(assignment.backlog)))
        elif Ticket.load(assignment.memo) or len(assignment.backlog) or settings.terminate:
            with contextlib.closing(_Client(assignment)) as client:
                yield from client.run()


class _Client:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._settings = settings = assignment.settings
        self._notice = assignment.listener.notice
        account = Account(settings, self._notice)
        self._cluster = account.ensure_cluster()
        self._bucket = self._cluster.bucket
        self._keeper = Keeper(account, self._cluster, settings, assignment.listener)
        self._threads = ThreadPoolExecutor(_TRANSFERS_AT_ONCE)
        self._recipes = [settings.recipe(operation) for operation in OPERATIONS]

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def run(self) -> Outcomes:
        if ticket := Ticket.load(self._assignment.memo):
            yield from self._attach(ticket)
        if len(self._assignment.backlog):  # all of a new job, or the lines added since
            yield from self._submit()
        if self._settings.terminate:
            self._keeper.see_off()

    def _attach(self, ticket: Ticket) -> Outcomes:
        if ticket.bucket != self._bucket.address(""):
            self._notice(f"Job {ticket.job.id} was handed to another cluster ({ticket.bucket}), and is left there.")
            self._save(None)
        elif ticket.stage == "running" and ticket.recipes == self._recipes and self._cluster.spec(ticket.job):
            self._notice(f"Attaching to job {ticket.job.id}.")
            yield from self._follow(ticket)
        else:
            self._clean_up(ticket)

    def _submit(self) -> Outcomes:
        self._keeper.check()
        job = JobKeys(f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}")
        ticket = Ticket(job, self._bucket.address(""), self._recipes)
        self._save(ticket)
        yield from submission.upload(self._assignment, self._bucket, job, self._threads)
        ticket.stage, ticket.tasks = "running", len(self._assignment.backlog)
        if not ticket.tasks:
            self._clean_up(ticket)
            return
        self._save(ticket)
        self._notice(f"Job {job.id} is uploaded. Ctrl-C leaves it running; `pdffleet aws cancel {job.id}` ends it.")
        yield from self._follow(ticket)

    def _follow(self, ticket: Ticket) -> Outcomes:
        claim = Claim(ticket.tasks, self._settings.n, self._settings.max_workers)
        ending, tend_at = None, 0.0
        while True:
            if not ending and time.monotonic() >= tend_at:
                self._keeper.tend(ticket.job, claim)
                tend_at = time.monotonic() + _TEND_SECONDS
            if (outcomes := self._cluster.journal(ticket.job, ticket.next_entry)) is not None:
                self._keeper.progressed()
                yield self._collect(ticket, outcomes)
                ticket.next_entry += 1
                self._save(ticket)
            elif ending:  # the journal was read to its end after the job had ended
                break
            elif not (ending := self._cluster.ending(ticket.job)):
                yield []
                time.sleep(_POLL_SECONDS)
        self._clean_up(ticket)
        if ending.problem:
            raise RunError(f"{ending.problem}\nFinished work is kept, and the same command does the rest.")
        if ticket.outputs_stay:
            expiry = "" if self._settings.bucket else f" for {KEPT_DAYS} days, or until `pdffleet aws down`"
            self._notice(f"The outputs stay in {self._bucket.address(ticket.job.outputs)}{expiry}.")

    def _collect(self, ticket: Ticket, outcomes: list[Outcome]) -> list[Outcome]:
        if self._settings.keep_in_s3:
            ticket.outputs_stay = True
            self._save(ticket)
            return outcomes
        root = self._bucket.address(ticket.job.outputs)

        def fetch(output: Output) -> Output | None:
            name, path = output.name.removeprefix(root), self._assignment.scratch / secrets.token_hex(8)
            if not (_OUTPUT_NAME.fullmatch(name) and self._bucket.download(ticket.job.outputs + name, str(path))):
                return None
            size = path.stat().st_size
            return Output(self._assignment.store.put(str(path), name), size)

        wanted = list({output: None for outcome in outcomes for result in outcome.results for output in result.outputs})
        fetched = dict(zip(wanted, self._threads.map(fetch, wanted), strict=True))
        for outcome in outcomes:  # a result whose file is gone stays undone
            outcome.results = [result for result in outcome.results if all(map(fetched.get, result.outputs))]
            for result in outcome.results:
                result.outputs = list(filter(None, map(fetched.get, result.outputs)))
        return outcomes

    def _clean_up(self, ticket: Ticket) -> None:
        """Only now, with every output on this disk, are the job's objects deleted."""
        job = ticket.job
        ticket.stage = "collected"
        self._save(ticket)
        self._cluster.update(lambda old: handover.without(old, [job.id]))
        stays = job.outputs if ticket.outputs_stay else None
        self._bucket.delete(key for key in self._bucket.keys(job()) if not (stays and key.startswith(stays)))
        self._save(None)

    def _save(self, ticket: Ticket | None) -> None:
        self._assignment.memo.remember("aws job", msgspec.json.encode(ticket).decode() if ticket else None)
