"""What runs in an actor: the pipeline, with one converter."""

import functools
import shutil
import tempfile
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from pdffleet import s3
from pdffleet.executors.contract import require_ocr
from pdffleet.executors.ray import flags
from pdffleet.executors.ray.claims import ClusterClaims
from pdffleet.executors.ray.files import Files, InlineFiles
from pdffleet.executors.ray.load import REACH
from pdffleet.fetch.http.network import Network, downloads_allowed
from pdffleet.model.conversion import Missing, Reply, Request
from pdffleet.model.outcome import AttemptReport
from pdffleet.model.task import Task
from pdffleet.options.parts import Options
from pdffleet.pipeline import Job, Pipeline
from pdffleet.sandbox import Sandbox
from pdffleet.seats import Party
from pdffleet.store.sinks.bucket import StoreSink
from pdffleet.store.storage import reaching

TASKS_AN_ACTOR = 32
URGENT_TASKS_AN_ACTOR = 8  # on top of those

_flag: ContextVar[str | None] = ContextVar("flag")  # of this thread's task
_require_ocr = functools.lru_cache(require_ocr)  # finding out starts a process


class JobSetup(NamedTuple):
    """It comes with each task, so an actor remembers no job."""

    options: Options
    claims: ClusterClaims | None
    party: Party


class _FlaggingSandbox(Sandbox):
    """The pipeline calls it only when the converter is free, so a task that waits has no flag up."""

    def convert(self, request: Request) -> Reply:
        if flag := _flag.get():
            flags.put(flag)
        reply = super().convert(request)
        if flag and isinstance(reply, Missing):  # it goes back to downloading
            flags.clear(flag)
        return reply


class Worker:
    def __init__(self, spare_converters: int) -> None:
        self.slots = downloads_allowed(TASKS_AN_ACTOR, converters=1 + spare_converters)
        self._scratch = Path(tempfile.mkdtemp(prefix="pdffleet-"))
        sandbox = _FlaggingSandbox(1 + spare_converters)
        self._pipeline = Pipeline(self._scratch, sandbox, Network(self.slots), spare=spare_converters)

    def run(
        self, task: Task, setup: JobSetup, intermediate_files: Files, flag: str | None
    ) -> tuple[AttemptReport, Files, Files]:
        """Returns the files for the driver's sink, and for its intermediate store."""
        _flag.set(flag)
        options, outputs, intermediates = setup.options, InlineFiles({}), InlineFiles(intermediate_files)
        _require_ocr(options.convert)
        store = not options.output.pack and options.output.store  # the driver packs
        sink = StoreSink(s3.client("s3", options.aws), store, options.output.job_tag) if store else outputs
        job = Job(options.fetch, options.convert, options.aws, sink, intermediates, REACH, setup.claims, setup.party)
        with reaching(options.output.store):
            report = self._pipeline.run(task, job)
        return report, outputs.outgoing, intermediates.outgoing

    def close(self) -> None:
        self._pipeline.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
