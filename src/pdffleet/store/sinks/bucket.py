"""Sinks and an intermediate store under an S3 prefix."""

import base64
import contextlib
import os
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Any

from msgspec.structs import replace

from pdffleet import filesystem, s3
from pdffleet.model.formats import MEDIA_TYPES
from pdffleet.model.outcome import StoredFile
from pdffleet.store.sinks.contract import is_made_of, names_like, retagged
from pdffleet.store.sinks.folder import stored_file

_CHUNK = 256 * 1024
_OWNER = "pdffleet-job"  # in an object's metadata: the tag of the job that wrote it


class S3Sink:
    """A sink under a prefix that only one job writes to. A stored file's name is its full s3:// address."""

    def __init__(self, client: Any, address: str = "", job_tag: str = "") -> None:
        self._client = client
        self._address = address.rstrip("/")
        self._job_tag = job_tag

    def add(self, path: str, name: str) -> str:
        address = self.upload(path, name)
        filesystem.discard(path)
        return address

    def upload(self, path: str, name: str) -> str:
        """Stores a copy of the file, and returns its address."""
        address = self._address_for(stored_file(path, name))
        s3.upload(self._client, path, address, **self._headers(name))
        return address

    def add_object(self, source: str, file: StoredFile) -> str | None:
        """Copies an object within S3, and returns its new address. Returns None if it is gone."""
        address = self._address_for(file)
        try:
            s3.copy(self._client, source, address, MetadataDirective="REPLACE", **self._headers(file.name))
        except self._client.exceptions.ClientError as error:
            if s3.status_of(error) != HTTPStatus.NOT_FOUND:
                raise
            return None
        return address

    def commit(self) -> None:
        """Does nothing, since an upload is durable as soon as it returns."""

    def chunks(self, file: StoredFile) -> Iterator[bytes]:
        if file.size or not file.is_packed:  # a range cannot be empty
            bucket, key = s3.split(file.container)
            part = {} if file.offset is None else {"Range": f"bytes={file.offset}-{file.offset + file.size - 1}"}
            with contextlib.closing(self._client.get_object(Bucket=bucket, Key=key, **part)["Body"]) as body:
                yield from body.iter_chunks(_CHUNK)

    def delete(self, files: Sequence[StoredFile], size: int | None) -> bool:
        address = files[0].container
        if head := self._head(address):
            expected = [StoredFile(address, size or 0)] if files[0].is_packed else files
            if not any(self._is_ours(head, file) for file in expected):
                return False
            bucket, key = s3.split(address)
            self._client.delete_object(Bucket=bucket, Key=key)
        return True

    def _address_for(self, file: StoredFile) -> str:
        return f"{self._address}/{file.name}"

    def _headers(self, name: str) -> dict[str, Any]:
        media_type = MEDIA_TYPES.get(os.path.splitext(name)[1], "application/x-tar")
        return {"ContentType": media_type, "Metadata": {_OWNER: self._job_tag}}

    def _head(self, address: str, absent: tuple[int, ...] = (HTTPStatus.NOT_FOUND,)) -> dict[str, Any] | None:
        bucket, key = s3.split(address)
        has_checksums = self._client.meta.config.response_checksum_validation == "when_supported"
        with_checksum = {"ChecksumMode": "ENABLED"} if has_checksums else {}
        try:
            return dict(self._client.head_object(Bucket=bucket, Key=key, **with_checksum))
        except self._client.exceptions.ClientError as error:
            if s3.status_of(error) not in absent:
                raise
            return None

    def _is_ours(self, head: dict[str, Any], file: StoredFile) -> bool:
        """Returns whether this job wrote an object, and it still has the file's bytes."""
        metadata = {name.lower(): value for name, value in head["Metadata"].items()}
        if (metadata.get(_OWNER), head["ContentLength"]) != (self._job_tag, file.size):
            return False
        if file.checksum is None or head.get("ChecksumCRC32") == base64.b64encode(file.checksum.to_bytes(4)).decode():
            return True
        return is_made_of(file, self.chunks(file))  # not every store keeps that checksum


class StoreSink(S3Sink):
    """The sink for --store, whose prefix people and other jobs may write to. It never overwrites their objects."""

    def _address_for(self, file: StoredFile) -> str:
        def is_free(address: str) -> bool:
            # S3 answers 403 for a missing object if the caller may not list the bucket.
            head = self._head(address, absent=(HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN))
            return not head or self._is_ours(head, replace(file, name=address))

        return next(filter(is_free, names_like(f"{self._address}/{retagged(file.name, self._job_tag)}")))


class IntermediatePrefix:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address

    def put(self, path: str, name: str) -> None:
        s3.upload(self._client, path, self._address + name)
        filesystem.discard(path)

    def get(self, name: str, spare_path: str) -> str | None:
        return spare_path if s3.download(self._client, self._address + name, spare_path) else None
