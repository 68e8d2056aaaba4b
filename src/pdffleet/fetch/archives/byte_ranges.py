"""Reads any byte range of a file, on disk or in S3.

A file has an `address`, a `size` and a `validator`. The validator changes when the file does, and costs no request
after a read. `chunks` yields fewer bytes than asked for at the end of the file. Read errors raise `Failure`.
"""

import contextlib
from collections.abc import Iterator

from pdffleet import s3
from pdffleet.errors import Failure
from pdffleet.fetch import diagnose
from pdffleet.fetch.sources import local_file, s3_object
from pdffleet.options.parts import AwsOptions

_CHUNK = 64 * 1024
_TRIES = 5  # for a reply that breaks off, which boto3 does not retry


class _OnDisk:
    def __init__(self, path: str) -> None:
        status = local_file.status_of(path)
        self.address, self.size, self.validator = path, status.st_size, local_file.validator_of(status)

    def chunks(self, offset: int, size: int) -> Iterator[bytes]:
        try:
            with open(self.address, "rb", buffering=0) as file:
                file.seek(min(offset, self.size))
                while size > 0 and (chunk := file.read(min(size, _CHUNK))):
                    size -= len(chunk)
                    yield chunk
        except OSError as error:
            raise diagnose.unreadable(error) from None


class _InS3:
    def __init__(self, address: str, aws: AwsOptions) -> None:
        self.address = address
        self._aws = aws
        self._client = s3.source_client(aws)
        self._object = dict(zip(("Bucket", "Key"), s3.split(address), strict=True))
        self._known: tuple[int, str] | None = None

    @property
    def size(self) -> int:
        return self._described()[0]

    @property
    def validator(self) -> str:
        return self._described()[1]

    def chunks(self, offset: int, size: int) -> Iterator[bytes]:
        from botocore import exceptions

        broke_off = (exceptions.IncompleteReadError, exceptions.ReadTimeoutError, exceptions.ResponseStreamingError)
        end = offset + size
        with s3_object.as_failure(self.address, self._aws):
            for tries_left in reversed(range(_TRIES)):
                try:
                    for chunk in self._get(offset, end):
                        offset += len(chunk)
                        yield chunk
                    return
                except broke_off:
                    if not tries_left:
                        raise

    def _get(self, offset: int, end: int) -> Iterator[bytes]:
        if offset >= (min(end, self._known[0]) if self._known else end):
            return
        try:
            reply = self._client.get_object(**self._object, Range=f"bytes={offset}-{end - 1}")
        except self._client.exceptions.ClientError as error:
            if s3.status_of(error) == 416:  # the range starts past the end of the object
                return
            raise
        with contextlib.closing(reply["Body"]) as body:
            if "ContentRange" not in reply:
                raise Failure("http_error", "This S3 service ignores Range, so an archive cannot be read in place.")
            size = int(reply["ContentRange"].rpartition("/")[2])
            found = size, s3_object.validator_of(size, reply)
            if self._known not in (None, found):
                raise Failure("truncated", "The object was replaced while it was read; try again.", retryable=True)
            self._known = found
            yield from body.iter_chunks(_CHUNK)

    def _described(self) -> tuple[int, str]:
        if not self._known:
            reply = s3_object.head(self.address, self._aws)
            self._known = reply["ContentLength"], s3_object.validator_of(reply["ContentLength"], reply)
        return self._known


RangedFile = _OnDisk | _InS3


def open_file(address: str, aws: AwsOptions) -> RangedFile:
    return _InS3(address, aws) if address.startswith(s3.SCHEME) else _OnDisk(address)


def read(file: RangedFile, offset: int, size: int) -> bytes:
    return b"".join(file.chunks(offset, size))
