"""A job's outputs, whichever sink each is in."""

import contextlib
import os
from collections.abc import Iterator
from http import HTTPStatus

from pdffleet import s3
from pdffleet.errors import RunError, UsageError
from pdffleet.model.outcome import StoredFile
from pdffleet.options.parts import AwsOptions, Options
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.sinks.bucket import S3Sink
from pdffleet.store.sinks.contract import ReadableSink, is_remote
from pdffleet.store.sinks.folder import FolderSink


class Gone(RunError):
    pass


class Storage:
    def __init__(self, folder: JobFolder, aws: AwsOptions) -> None:
        self._folder = FolderSink(folder.root)
        self._root = folder.root
        self._aws = aws

    def address_of(self, name: str) -> str:
        return name if is_remote(name) else str(self._root / name)

    def holds(self, file: StoredFile) -> bool:
        return self._sink_of(file.name).holds(file)

    def is_unedited(self, file: StoredFile) -> bool:
        return is_remote(file.name) or self._folder.is_unedited(file)

    def read(self, file: StoredFile) -> bytes:
        try:
            with reaching(file.container):
                return b"".join(self._sink_of(file.name).chunks(file))
        except FileNotFoundError as error:
            raise Gone(f"{error.filename} is gone. The job's own command makes it again; then export again.") from None

    def copy(self, file: StoredFile, path: str) -> bool:
        """False where it is gone or cut short."""
        if not self.holds(file):
            return False
        try:
            with reaching(file.container), open(path, "wb") as copy:
                copy.writelines(self._sink_of(file.name).chunks(file))
        except Gone:
            return False
        return True

    def discard(self, file: StoredFile) -> None:
        self._folder.discard(file)

    def version(self, file: StoredFile) -> str:
        """It changes when the file is made again or edited. Asking reads nothing, and costs no request."""
        edited = 0
        if not is_remote(file.name) and not file.is_packed:
            with contextlib.suppress(FileNotFoundError):
                edited = os.stat(f"{self._root}/{file.name}").st_mtime_ns
        return f"{file.size} {file.checksum} {edited}"

    def delete(self, file: StoredFile, made_at: float) -> bool:
        with reaching(file.container):
            return self._sink_of(file.name).delete(file, made_at)

    def _sink_of(self, name: str) -> ReadableSink:
        return S3Sink(s3.client("s3", self._aws)) if is_remote(name) else self._folder


def check_store(options: Options) -> None:
    """Before any work is done for it. One who may write to a bucket need not be allowed to look into it."""
    if store := options.output.store:
        try:
            with reaching(store):
                client, (bucket, _) = s3.client("s3", options.aws), s3.split(store)
                try:
                    s3.note_region(bucket, client.head_bucket(Bucket=bucket))
                except client.exceptions.ClientError as error:
                    if error.response["ResponseMetadata"]["HTTPStatusCode"] != HTTPStatus.FORBIDDEN:
                        raise
                    s3.note_region(bucket, error.response)
        except Gone:
            raise UsageError(f"--store {store}: S3 has no such bucket. Make it first, or check --region.") from None


@contextlib.contextmanager
def reaching(name: str | None) -> Iterator[None]:
    """Where the name is an address in S3, explains what S3 or the way there does wrong."""
    if not name or not is_remote(name):
        yield
        return
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError) and error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
            raise Gone(f"{name} cannot be reached: S3 has no such bucket or key.") from None
        raise RunError(f"{name} cannot be reached ({error}). Check your AWS credentials and their rights.") from None
