"""Fetch, convert, store: one attempt at one task. The same code runs on a laptop, an EC2 worker and a Ray actor."""

import contextlib
import functools
import glob
import itertools
import os
import secrets
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pdffleet.errors import Failure
from pdffleet.fetch import files, sniff
from pdffleet.fetch.download import Download
from pdffleet.fetch.robots import Robots
from pdffleet.fetch.session import Network, Session
from pdffleet.fetch.urls import redact
from pdffleet.model import OPERATIONS, Converting, Done, Missing, Outcome, Output, PdfFile, Request, Task
from pdffleet.sandbox import Sandbox
from pdffleet.settings import Settings
from pdffleet.store import Store, output_name

_OPEN_FILES_WANTED = 4096


@dataclass
class Job:
    """What the pipeline needs to know of the job that a task belongs to."""

    settings: Settings
    store: Store
    # Puts a source that is not on the web onto this disk, given a free path; returns where it is.
    # By default the source is read directly, which is right only where the list's author runs the pipeline.
    bring: Callable[[Task, str], str] | None = None

    @functools.cached_property
    def converting(self) -> Converting:
        settings = self.settings
        return Converting(
            pages=settings.page_ranges,
            dpi=settings.dpi,
            width=settings.width,
            image_format=settings.image_format,
            ocr_language=settings.ocr_in,
            password=settings.password,
            font_dir=settings.font_dir,
            memory=settings.convert_memory,
        )

    @functools.cached_property
    def recipes(self) -> dict[str, str]:
        return {operation: self.settings.recipe(operation) for operation in OPERATIONS}


class Pipeline:
    """Call `run` from as many threads as there should be tasks in flight."""

    def __init__(self, scratch: Path, cores: int) -> None:
        _allow_many_open_files()
        # Threads of an interrupted run in this process may still be clearing up under their own names.
        self._scratch = os.path.join(scratch, secrets.token_hex(4))
        self._serial = itertools.count()
        self._sandbox = Sandbox(cores)
        self._network = Network()
        self._robots = Robots(self._network)

    def run(self, task: Task, job: Job, on_downloaded: Callable[[], object] = lambda: None) -> Outcome:
        """A bad link or PDF is an outcome. A failing disk or store raises."""
        prefix = f"{self._scratch}_{next(self._serial)}_"
        try:
            if task.on_web:
                return self._from_web(task, job, prefix, on_downloaded)
            spare = prefix + "source"
            path = job.bring(task, spare) if job.bring else files.bring(task.source, spare, job.settings)
            on_downloaded()
            return self._store(task, job, prefix, self._convert_whole(task, job, prefix, sniff.as_pdf(path)))
        except Failure as failure:
            return Outcome.failed(task, failure)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(prefix + "source")

    def close(self) -> None:
        self._network.close()
        self._sandbox.close()

    def _from_web(self, task: Task, job: Job, prefix: str, on_downloaded: Callable[[], object]) -> Outcome:
        session = Session(self._network, job.settings, task.source, task.host)
        if job.settings.respect_robots:
            session.spacing_for = functools.partial(self._robots.spacing, job.settings)
        try:
            with contextlib.closing(session):
                download = Download(session, task, job.settings, prefix + "source")
                pdf, finished = self._convert_in_part(task, job, prefix, download)
            on_downloaded()
            outcome = self._store(task, job, prefix, finished or self._convert_whole(task, job, prefix, pdf))
        except Failure as failure:
            outcome = Outcome.failed(task, failure)
            if session.last and session.last.host != task.host and failure.sign == "silent":
                outcome.sign = "answered"  # the link's own host did: it is the redirect's target that is dead
        if response := session.last:
            outcome.http_status = 200 if response.status == 206 else response.status  # ranges are our own affair
            outcome.final_url = redact(response.url) if response.status or response.received else None
        return outcome

    def _convert_in_part(self, task: Task, job: Job, prefix: str, download: Download) -> tuple[PdfFile, list[Done]]:
        """Try with what has come, and fetch what PDFium missed, until it misses nothing or the file is whole.

        No converter is held while the network is waited for.
        """
        pdf = download.start()
        while pdf.blocks is not None:
            reply = self._convert(task, job, prefix, pdf)
            if isinstance(reply, Missing):
                pdf = download.extend(pdf, reply)
            elif any(done.result.error in ("convert_crash", "convert_timeout") for done in reply):
                pdf = download.extend(pdf, None)  # the holes may be to blame
            else:
                return pdf, reply
            _remove_outputs(prefix)
        return pdf, []

    def _convert_whole(self, task: Task, job: Job, prefix: str, pdf: PdfFile) -> list[Done]:
        reply = self._convert(task, job, prefix, pdf)
        if isinstance(reply, Missing):
            raise Failure("truncated", "The file changed or vanished while it was read; retry it.", may_pass=True)
        return reply

    def _convert(self, task: Task, job: Job, prefix: str, pdf: PdfFile) -> list[Done] | Missing:
        request = Request(pdf, list(task.operations), job.converting, prefix + "out")
        return self._sandbox.convert(request, job.settings.convert_timeout)

    def _store(self, task: Task, job: Job, prefix: str, finished: list[Done]) -> Outcome:
        results = [done.result for done in finished]
        for result in results:
            recipe = job.recipes[result.operation]
            result.outputs = [
                Output(job.store.put(f"{prefix}out{made.name}", output_name(task, recipe, made.name)), made.size)
                for made in result.outputs
            ]
        if any(result.error for result in results):
            _remove_outputs(prefix)
        page_count = next((done.page_count for done in finished if done.page_count), None)
        return Outcome(task.id, results, attempts=task.attempt if task.host else None, page_count=page_count)


def _remove_outputs(prefix: str) -> None:
    for path in glob.glob(glob.escape(prefix) + "out*"):
        os.remove(path)


def _allow_many_open_files() -> None:
    """macOS starts a process with room for 256, fewer than our downloads need."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES_WANTED:
            wanted = _OPEN_FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES_WANTED)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
