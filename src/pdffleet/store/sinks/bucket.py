"""A prefix in S3."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from pdffleet import filesystem, s3
from pdffleet.model.formats import MEDIA_TYPES
from pdffleet.model.outcome import StoredFile
from pdffleet.store.sinks.contract import retagged

_CHUNK = 256 * 1024


class S3Sink:
    """A file's name in it is its whole address."""

    def __init__(self, client: Any, address: str = "", job_tag: str = "") -> None:
        """`job_tag` is for a prefix that other jobs may write to."""
        self._client = client
        self._address = address.rstrip("/")
        self._job_tag = job_tag

    def add(self, path: str, name: str) -> str:
        address = self._address_of(name)
        s3.upload(self._client, path, address, ContentType=MEDIA_TYPES[os.path.splitext(name)[1]])
        filesystem.discard(path)
        return address

    def add_object(self, source: str, name: str) -> str | None:
        """Copies it within S3. None where it is gone."""
        address = self._address_of(name)
        try:
            s3.copy(self._client, source, address)
        except self._client.exceptions.ClientError as error:
            if error.response["Error"]["Code"] not in ("404", "NoSuchKey"):
                raise
            return None
        return address

    def commit(self) -> None:
        """An upload is durable as soon as it returns."""

    def chunks(self, file: StoredFile) -> Iterator[bytes]:
        if file.size:  # a range cannot be empty
            bucket, key = s3.split(file.container)
            part = {} if file.offset is None else {"Range": f"bytes={file.offset}-{file.offset + file.size - 1}"}
            with contextlib.closing(self._client.get_object(Bucket=bucket, Key=key, **part)["Body"]) as body:
                yield from body.iter_chunks(_CHUNK)

    def holds(self, file: StoredFile) -> bool:
        """Taken on trust, since asking would cost a request for each output at every resume."""
        return True

    def delete(self, file: StoredFile, made_at: float) -> bool:
        bucket, key = s3.split(file.container)
        with contextlib.suppress(self._client.exceptions.NoSuchBucket):
            self._client.delete_object(Bucket=bucket, Key=key)
        return True

    def _address_of(self, name: str) -> str:
        return f"{self._address}/{retagged(name, self._job_tag) if self._job_tag else name}"


class S3Stash:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address

    def put(self, path: str, name: str) -> None:
        s3.upload(self._client, path, self._address + name)
        filesystem.discard(path)

    def get(self, name: str, spare_path: str) -> str | None:
        return spare_path if s3.download(self._client, self._address + name, spare_path) else None
