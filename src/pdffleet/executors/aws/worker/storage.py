"""A job's sink and intermediate store on a worker. Small outputs wait on disk, and go to S3 together as a bundle."""

import os
import secrets
import shutil
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from pdffleet.executors.aws.protocol import JobKeys
from pdffleet.executors.aws.services.bucket import Bucket
from pdffleet.executors.aws.services.remedies import AwsError, is_outage
from pdffleet.model.outcome import Result, StoredFile
from pdffleet.options.parts import Options
from pdffleet.store.sinks.bucket import IntermediatePrefix, S3Sink
from pdffleet.store.sinks.contract import is_remote

_LARGEST_BUNDLED = 8_000_000  # bytes


class JobStorage:
    def __init__(self, bucket: Bucket, keys: JobKeys, options: Options, folder: Path, refusal_seconds: float) -> None:
        # A request that S3 refuses is retried for `refusal_seconds`, and one that meets an outage for --patience.
        self._ends_as_objects = options.output.are_objects
        self._bucket = bucket
        self._keys = keys
        self._folder = folder
        self._objects = S3Sink(bucket.client, bucket.address(keys.outputs), options.output.job_tag)
        self._intermediates = IntermediatePrefix(bucket.client, bucket.address(keys()))

        def has_waited_enough(state: RetryCallState) -> bool:
            error = state.outcome and state.outcome.exception()
            patience = options.fetch.patience if error and is_outage(error) else 0
            return (state.seconds_since_start or 0) >= max(refusal_seconds, patience)

        self._patiently = Retrying(
            retry=retry_if_exception_type(AwsError),
            stop=has_waited_enough,
            wait=wait_exponential(0.5, max=refusal_seconds / 4),
            reraise=True,
        )

    def add(self, path: str, name: str) -> str:
        if self._ends_as_objects or os.path.getsize(path) > _LARGEST_BUNDLED:
            return self._patiently(self._objects.add, path, name)
        os.replace(path, self._folder / (waiting := secrets.token_hex(8)))
        return f"{waiting}#{name}"

    def commit(self) -> None:
        """Does nothing, since the worker calls `bundle` before it reports an outcome."""

    def put(self, path: str, name: str) -> None:
        self._patiently(self._intermediates.put, path, name)

    def get(self, name: str, spare_path: str) -> str | None:
        return self._patiently(self._intermediates.get, name, spare_path)

    def bundle(self, results: Collection[Result], upload: bool = True) -> None:
        """Uploads the results' waiting outputs end to end in one object, and renames each to BUNDLE#NAME."""
        name = secrets.token_hex(8)
        key, path = self._keys.bundles + name, self._folder / f"{name}.bundle"

        def append(file: StoredFile) -> StoredFile:
            if is_remote(file.name):
                return file
            waiting, _, own_name = file.name.partition("#")
            offset = bundle.tell()
            with open(self._folder / waiting, "rb") as output:
                shutil.copyfileobj(output, bundle)
            os.remove(output.name)
            return replace(file, name=f"{self._bucket.address(key)}#{own_name}", offset=offset)

        try:
            with open(path, "wb") as bundle:
                for result in results:
                    result.outputs = list(map(append, result.outputs))
            if upload and any(file.is_packed for result in results for file in result.outputs):
                self._patiently(self._bucket.upload, str(path), key)
        finally:
            path.unlink(missing_ok=True)
