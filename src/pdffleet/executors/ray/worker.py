"""The code that runs in a Ray actor: the pipeline, with one converter."""

import functools
import shutil
import tempfile
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from pdffleet import s3
from pdffleet.converter_slots import Tenant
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
from pdffleet.store.sinks.bucket import StoreSink
from pdffleet.store.storage import s3_errors

TASKS_PER_ACTOR = 32
URGENT_TASKS_PER_ACTOR = 8  # in addition to TASKS_PER_ACTOR

_flag: ContextVar[str | None] = ContextVar("flag")  # the flag of this thread's task
_require_ocr = functools.lru_cache(require_ocr)  # cached, since the check starts a process


class JobSetup(NamedTuple):
    """A job's settings, which are sent with each task so that an actor keeps no state about jobs."""

    options: Options
    claims: ClusterClaims | None
    tenant: Tenant


class _FlaggingSandbox(Sandbox):
    """A sandbox that sets the task's flag. It is called only when a converter is free, so waiting tasks have none."""

    def convert(self, request: Request) -> Reply:
        if flag := _flag.get():
            flags.put(flag)
        reply = super().convert(request)
        if flag and isinstance(reply, Missing):  # the task goes back to downloading
            flags.clear(flag)
        return reply


class Worker:
    def __init__(self, spare_converters: int) -> None:
        self.slots = downloads_allowed(TASKS_PER_ACTOR, converters=1 + spare_converters)
        self._scratch = Path(tempfile.mkdtemp(prefix="pdffleet-"))
        sandbox = _FlaggingSandbox(1 + spare_converters)
        self._pipeline = Pipeline(self._scratch, sandbox, Network(self.slots), spare=spare_converters)

    def run(
        self, task: Task, setup: JobSetup, intermediate_files: Files, flag: str | None
    ) -> tuple[AttemptReport, Files, Files]:
        """Runs a task, and returns its report and the files for the driver's sink and intermediate store."""
        _flag.set(flag)
        options, outputs, intermediates = setup.options, InlineFiles({}), InlineFiles(intermediate_files)
        _require_ocr(options.convert)
        store = not options.output.pack and options.output.store  # with --pack, the driver stores the outputs
        sink = StoreSink(s3.client("s3", options.aws), store, options.output.job_tag) if store else outputs
        job = Job(options.fetch, options.convert, options.aws, sink, intermediates, REACH, setup.claims, setup.tenant)
        with s3_errors(options.output.store):
            report = self._pipeline.run(task, job)
        return report, outputs.outgoing, intermediates.outgoing

    def close(self) -> None:
        self._pipeline.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
