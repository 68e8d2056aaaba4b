"""Uploads a job: its options, its tasks, and the PDFs that only the client can read."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import msgspec

from pdffleet import s3
from pdffleet.engines.aws.protocol import JobKeys
from pdffleet.engines.aws.services.bucket import Bucket
from pdffleet.engines.backlog import Backlog
from pdffleet.engines.contract import Assignment, Outcomes
from pdffleet.errors import Failure
from pdffleet.fetch import failures, files
from pdffleet.model import Outcome, Task

_AT_A_TIME = 200


def upload(assignment: Assignment, bucket: Bucket, job: JobKeys, threads: ThreadPoolExecutor) -> Outcomes:
    """Yields the outcomes of files that cannot be read. All else that is in the backlog afterwards is in the job."""
    settings, path = assignment.settings, assignment.scratch / f"{job.id}.sqlite"

    def stage(task: Task) -> Outcome | None:
        try:
            _stage(task, bucket, job, settings.max_size)
        except Failure as failure:
            return Outcome.failed(task, failure)
        return None

    tasks = iter(assignment.backlog)
    with contextlib.closing(Backlog.at(path)) as copy:
        while batch := list(itertools.islice(tasks, _AT_A_TIME)):
            unreadable = list(filter(None, threads.map(stage, [task for task in batch if not task.on_web])))
            left_out = {outcome.task for outcome in unreadable}
            copy.add(task for task in batch if task.id not in left_out)
            yield unreadable
    with path.open("rb") as file:
        bucket.write(job.tasks, file)
    path.unlink()
    bucket.write(job.spec, msgspec.json.encode(msgspec.structs.replace(settings, profile=None, ca_bundle=None)))


def _stage(task: Task, bucket: Bucket, job: JobKeys, max_size: int) -> None:
    """An s3:// source is copied with the client's rights, so that workers need none outside the cluster's bucket."""
    if task.source.startswith("s3://"):
        source_bucket, key = s3.split(task.source)
        with files.s3_failures():
            if bucket.client.head_object(Bucket=source_bucket, Key=key)["ContentLength"] > max_size:
                raise failures.too_large(max_size)
            bucket.copy_in(source_bucket, key, job.input(task.id))
    else:
        files.check_file(task.source, max_size)
        with open(task.source, "rb") as file:
            bucket.write(job.input(task.id), file)
