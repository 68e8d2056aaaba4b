"""Downloads a cloud job's outcomes and outputs, and then removes the job from the bucket."""

import re
import secrets
import zlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, Self

import msgspec
from msgspec.structs import replace

from pdffleet.executors.aws import leader_lease
from pdffleet.executors.aws.client.submission import transfers
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import JobKeys
from pdffleet.executors.contract import Assignment
from pdffleet.model.outcome import Outcome, StoredFile
from pdffleet.options.parts import AwsOptions, Options
from pdffleet.store.ledger.job_row import JobRow
from pdffleet.store.sinks.bucket import S3Sink
from pdffleet.store.sinks.contract import Sink

_OUTPUT_NAME = re.compile(r"files(/[\w-]+)+(\.\w+)+")  # a name from a worker is checked before use as a path


class JobHandle(msgspec.Struct):
    """The ledger's reference to a cloud job, through which a later command can attach to it."""

    job: JobKeys
    bucket: str
    options: AwsOptions  # the options that select the job's cluster
    stage: Literal["uploading", "running", "collected"] = "uploading"
    tasks: int = 0
    next_entry: int = 0
    outputs_stay: bool = False

    @classmethod
    def load(cls, row: JobRow) -> Self | None:
        text = row.cloud_job
        return msgspec.json.decode(text, type=cls) if text else None

    def save(self, row: JobRow) -> None:
        row.cloud_job = msgspec.json.encode(self).decode()


@dataclass
class Collector:
    assignment: Assignment
    cluster: Cluster
    handle: JobHandle
    is_at_the_end: bool = False  # the journal's last entry was read, so the job's ending exists or soon will
    tasks: int = 0  # this field and the next two are for the bill
    objects: int = 0
    downloaded: int = 0

    def collect_next(self, made_with: Options) -> bool:
        """Collects the journal's next entry, and returns whether there was one."""
        handle, row = self.handle, self.assignment.job
        if (entry := self.cluster.journal(handle.job, handle.next_entry)) is None:
            return False
        outcomes = [outcome for outcome in entry if not outcome.run]  # a long document's last outcome has all its pages
        self.is_at_the_end, self.tasks = not entry, self.tasks + len(outcomes)
        sink = self.assignment.sink
        if made_with.output.keep_in_s3:
            handle.outputs_stay = True
            handle.save(row)
            sink = S3Sink(self.cluster.bucket.client, self.cluster.bucket.address(handle.job.outputs), row.tag)
        self._fetch_outputs(outcomes, sink, keep=made_with.output.keep_in_s3)
        self.assignment.record(outcomes, made_with)
        handle.next_entry += 1
        handle.save(row)
        return True

    def clean_up(self) -> None:
        """Deletes the job's objects. Call it only when every output has been collected."""
        handle, job, bucket = self.handle, self.handle.job, self.cluster.bucket
        handle.stage = "collected"
        handle.save(self.assignment.job)
        self.cluster.update(lambda old: leader_lease.without(old, [job.id]))
        bucket.delete(key for key in bucket.keys(job()) if not (handle.outputs_stay and key.startswith(job.files)))
        bucket.abort_uploads(job())  # left by dead workers; a --bucket may have no rule that expires them
        self.assignment.job.cloud_job = None

    def _fetch_outputs(self, outcomes: list[Outcome], sink: Sink, keep: bool) -> None:
        by_object: defaultdict[str, set[StoredFile]] = defaultdict(set)
        for output in (output for outcome in outcomes for result in outcome.results for output in result.outputs):
            by_object[output.container].add(output)

        def fetch(outputs: set[StoredFile]) -> dict[StoredFile, StoredFile]:
            if (one := next(iter(outputs))).is_packed:
                return self._unbundle(one.container, outputs, sink)
            fetched = one if keep else self._fetch_object(one, sink)
            return {one: fetched} if fetched else {}

        with transfers() as threads:
            fetched = {old: new for some in threads.map(fetch, by_object.values()) for old, new in some.items()}
        sink.commit()
        self.objects += sum(not output.is_packed for output in fetched)
        self.downloaded += sum(output.size for output in fetched if output.is_packed or not isinstance(sink, S3Sink))
        for outcome in outcomes:  # a result whose file is gone stays undone
            outcome.results = [result for result in outcome.results if all(map(fetched.get, result.outputs))]
            for result in outcome.results:
                result.outputs = [fetched[output] for output in result.outputs]

    def _fetch_object(self, output: StoredFile, sink: Sink) -> StoredFile | None:
        bucket, prefix = self.cluster.bucket, self.handle.job.outputs
        name, path = output.name.removeprefix(bucket.address(prefix)), self.assignment.scratch / secrets.token_hex(8)
        if not _OUTPUT_NAME.fullmatch(name):
            return None
        if isinstance(sink, S3Sink):
            address = sink.add_object(bucket.address(prefix + name), StoredFile(name, output.size, output.checksum))
            return replace(output, name=address) if address else None
        if not bucket.download(prefix + name, str(path)):
            return None
        size = path.stat().st_size
        return replace(output, name=sink.add(str(path), name), size=size)

    def _unbundle(self, address: str, outputs: set[StoredFile], sink: Sink) -> dict[StoredFile, StoredFile]:
        """Stores outputs from a bundle in the sink, with one range request for the part that holds them."""
        bucket, prefix = self.cluster.bucket, self.handle.job.bundles
        key, path = prefix + address.rpartition("/")[2], self.assignment.scratch / secrets.token_hex(8)
        first = min(output.offset or 0 for output in outputs)
        end = max((output.offset or 0) + output.size for output in outputs)
        if end == first:  # a range cannot be empty
            path.touch()
        elif not bucket.download(key, str(path), Range=f"bytes={first}-{end - 1}"):
            return {}
        fetched, one = {}, path.with_suffix(".output")
        with path.open("rb") as part:
            for output in outputs:
                part.seek((output.offset or 0) - first)
                name, data = output.name.rpartition("#")[2], part.read(output.size)
                if _OUTPUT_NAME.fullmatch(name) and zlib.crc32(data) == output.checksum:
                    one.write_bytes(data)
                    fetched[output] = replace(output, name=sink.add(str(one), name), offset=None)
        path.unlink()
        return fetched
