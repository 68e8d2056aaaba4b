"""Loads what a worker needs for each job: its options, its storage, and the client's fonts and language files."""

import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.errors import CredentialsError
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import JobKeys
from pdffleet.executors.aws.worker.storage import JobStorage
from pdffleet.fetch.sources import kinds
from pdffleet.fetch.sources.source import Reach
from pdffleet.model.outcome import AttemptReport, Contact, Outcome
from pdffleet.model.task import Task
from pdffleet.pipeline import Job, Pipeline
from pdffleet.store.claims import Claims


class LoadedJob(NamedTuple):
    job: Job
    storage: JobStorage

    def run(self, pipeline: Pipeline, task: Task, on_downloaded: Callable[[Contact], object]) -> AttemptReport:
        """Runs a task. An s3:// source that the worker's role may not read stays undone, for the client to copy."""
        try:
            report = pipeline.run(task, self.job, on_downloaded)
        except CredentialsError:
            return AttemptReport(Outcome(task.id, []))
        if isinstance(end := report.end, Outcome) and not end.retryable and not task.staged_validator:
            was_refused = any(result.error == "http_error" for result in end.results)
            if was_refused and kinds.kind_of(task.address).reach == Reach.WITH_CREDENTIALS:
                report.end = Outcome(task.id, [])
        return report


class Jobs:
    def __init__(self, cluster: Cluster, scratch: Path, refusal_seconds: float) -> None:
        self.loaded: dict[str, LoadedJob] = {}
        self._cluster = cluster
        self._scratch = scratch
        self._refusal_seconds = refusal_seconds

    def load(self, name: str) -> bool:
        """Loads the job unless it is already loaded. Returns False if the job has been removed."""
        keys = JobKeys(name)
        if name not in self.loaded and (options := self._cluster.spec(keys)):
            (self._scratch / name).mkdir(exist_ok=True)
            convert = options.convert
            fonts = self._unpack(keys, keys.fonts) if convert.font_dir else None
            languages = self._unpack(keys, keys.languages) if convert.needs_tesseract else None
            convert = replace(convert, font_copy=fonts, language_folder=languages)
            storage = JobStorage(self._cluster.bucket, keys, options, self._scratch, self._refusal_seconds)
            aws = replace(options.aws, region=self._cluster.site.region)
            reach = Reach.WITH_CREDENTIALS if options.fleet.workers_read_s3 else Reach.PUBLIC
            if bool(fonts) == bool(convert.font_dir) and bool(languages) == convert.needs_tesseract:
                # Duplicates are detected per worker, since claims across the fleet would cost a request per PDF.
                claims = None if options.job.converts_duplicates else Claims()
                job = Job(options.fetch, convert, aws, storage, storage, reach, claims)
                self.loaded[name] = LoadedJob(job, storage)
        return name in self.loaded

    def keep_only(self, names: Collection[str]) -> None:
        for name in self.loaded.keys() - names:
            del self.loaded[name]
            shutil.rmtree(self._scratch / name)

    def _unpack(self, keys: JobKeys, key: str) -> str | None:
        archive = self._scratch / keys.id / key.rpartition("/")[2]
        if not self._cluster.bucket.download(key, str(archive)):
            return None
        shutil.unpack_archive(archive, folder := archive.with_suffix(""))
        archive.unlink()
        return str(folder)
