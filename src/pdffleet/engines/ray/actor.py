"""What runs on a node: the pipeline, with one converter. Files come and go through Ray, since nodes share no disk."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import ray

from pdffleet import s3
from pdffleet.engines.contract import require_ocr
from pdffleet.fetch import files
from pdffleet.model import Outcome, Task
from pdffleet.pipeline import Job, Pipeline
from pdffleet.settings import Settings
from pdffleet.store import S3Store

_FILES_IN_A_REPLY = 8  # any more go by reference, so that a long PDF's pages are never all in memory


class Parcel(dict[str, Any]):
    """A store whose files travel with the outcome: bytes, or references to them."""

    def put(self, file: str, name: str) -> str:
        data = Path(file).read_bytes()
        Path(file).unlink()
        self[name] = data if len(self) < _FILES_IN_A_REPLY else ray.put(data)
        return name


class Converter:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._scratch = Path(tempfile.mkdtemp(prefix="pdffleet-"))
        self._pipeline = Pipeline(self._scratch, cores=1)

    def ready(self) -> None:
        require_ocr(self._settings)

    def run(self, task: Task, data: bytes | None) -> tuple[Outcome, dict[str, Any]]:
        """`data` is the PDF, where it is a file on the driver's disk."""
        settings, parcel = self._settings, Parcel()

        def bring(task: Task, path: str) -> str:
            if data is None:
                return files.bring(task.source, path, settings)
            Path(path).write_bytes(data)
            return path

        store = S3Store(s3.client("s3", settings), settings.store) if settings.store else parcel
        return self._pipeline.run(task, Job(settings, store, bring)), dict(parcel)

    def close(self) -> None:
        self._pipeline.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
