"""Uploads a job: its options, its tasks, its fonts and language files, and the PDFs that only the client can read."""

import contextlib
import itertools
import zipfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from botocore.exceptions import ClientError
from msgspec.structs import replace

from pdffleet import filesystem, s3
from pdffleet.convert.ocr import installation
from pdffleet.errors import UsageError
from pdffleet.executors import staging
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import JobKeys
from pdffleet.executors.contract import Assignment
from pdffleet.fetch.sources import s3_object
from pdffleet.fetch.sources.source import Reach
from pdffleet.model.outcome import Outcome
from pdffleet.model.task import Task
from pdffleet.options.parts import ConvertOptions, Options

_AT_A_TIME = 200
_TRANSFERS_AT_ONCE = 16
_FONT_ENDINGS = (".ttf", ".ttc", ".otf")  # the font files that PDFium reads
_MOST_FONT_BYTES = 2 * 10**9  # each worker keeps them on its disk


def fonts_of(options: ConvertOptions) -> dict[str, Path]:
    if not (folder := options.font_dir):
        return {}
    paths = [path for path in Path(folder).rglob("*") if path.suffix.lower() in _FONT_ENDINGS and path.is_file()]
    if sum(path.stat().st_size for path in paths) > _MOST_FONT_BYTES:
        raise UsageError(f"--font-dir {folder} holds over 2 GB of fonts, which is the most that workers are sent.")
    return {path.relative_to(folder).as_posix(): path for path in paths}


def languages_of(options: ConvertOptions) -> dict[str, Path]:
    return installation.language_files(options.ocr_language) if options.needs_tesseract else {}


@contextlib.contextmanager
def transfers() -> Iterator[ThreadPoolExecutor]:
    """Yields a thread pool for uploads or downloads. An error or Ctrl-C does not wait for its threads."""
    threads = ThreadPoolExecutor(_TRANSFERS_AT_ONCE)
    try:
        yield threads
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def upload(assignment: Assignment, cluster: Cluster, job: JobKeys, reach: Reach) -> None:
    """Uploads the backlog as a job. Sources that prove unreadable or unchanged are recorded here, and not sent."""
    options, path = assignment.options, assignment.scratch / f"{job.id}.upload"
    beyond_reach = (task for task in assignment.backlog if staging.is_needed(task, reach))
    with transfers() as threads:
        while batch := list(itertools.islice(beyond_reach, _AT_A_TIME)):
            staged = list(threads.map(lambda task: _stage(task, assignment, cluster, job), batch))
            assignment.record([each for each in staged if isinstance(each, Outcome)])
            assignment.backlog.note_staged(each for each in staged if isinstance(each, Task))
    if options.convert.font_dir:
        _upload_zip(fonts_of(options.convert), path, cluster, job.fonts)
    if languages := languages_of(options.convert):
        _upload_zip(languages, path, cluster, job.languages)
    assignment.backlog.copy_to(path)
    cluster.bucket.upload(str(path), job.tasks)
    path.unlink()
    fleet = replace(options.fleet, workers_read_s3=reach >= Reach.WITH_CREDENTIALS)
    cluster.write_spec(job, replace(options, fleet=fleet))


def _upload_zip(files: Mapping[str, Path], path: Path, cluster: Cluster, key: str) -> None:
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for name, file in files.items():
            archive.write(file, name)
    cluster.bucket.upload(str(path), key)
    path.unlink()


def _stage(task: Task, assignment: Assignment, cluster: Cluster, job: JobKeys) -> Task | Outcome:
    """Copies a source into the job with the client's permissions, so that workers need none outside the bucket."""
    client, target = cluster.bucket.client, cluster.bucket.address(job(task.staged_input))
    options = staging.options_for(task, assignment.options)

    def copy(address: str) -> None:
        if address.startswith(s3.SCHEME):
            _copy_object(address, client, target, options, assignment.scratch)
        else:
            s3.upload(client, address, target)

    return staging.stage(task, assignment.options, assignment.scratch, copy)


def _copy_object(address: str, client: Any, target: str, options: Options, scratch: Path) -> None:
    """Copies a plain PDF within S3. Any other object is downloaded, unpacked and uploaded.

    A refused copy falls back to that too, since the refusal does not say which of the two buckets caused it.
    """
    with contextlib.suppress(ClientError):
        start = s3.get(s3.source_client(options.aws), address, lambda reply: reply["Body"].read(), Range="bytes=0-3")
        if start == b"%PDF":
            s3.copy(client, address, target, **({"RequestPayer": "requester"} if options.aws.requester_pays else {}))
            return
    with filesystem.temporary_folder(scratch) as folder:
        pdf, _ = s3_object.download(address, f"{folder}/source", options.fetch, options.aws)
        s3.upload(client, pdf.path, target)
