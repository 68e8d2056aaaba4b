"""Reads, checks and deletes a job's outputs, whichever sink each is in."""

import contextlib
import os
from collections.abc import Iterator, Sequence

from pdffleet import s3
from pdffleet.errors import RunError, UsageError
from pdffleet.model.outcome import StoredFile
from pdffleet.options.parts import AwsOptions, Options
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.sinks.bucket import S3Sink, StoreSink
from pdffleet.store.sinks.contract import ReadableSink, Sink, is_made_of, is_remote
from pdffleet.store.sinks.folder import FolderSink, stored_file
from pdffleet.store.sinks.spool import Spool


class Gone(RunError):
    """An output, or its bucket, no longer exists."""


class Storage:
    def __init__(self, folder: JobFolder, aws: AwsOptions, job_tag: str = "") -> None:
        self._folder = FolderSink(folder.root)
        self._root = folder.root
        self._aws = aws
        self._job_tag = job_tag

    def address_of(self, name: str) -> str:
        return name if is_remote(name) else str(self._root / name)

    def is_unedited(self, file: StoredFile) -> bool:
        """Returns whether the file still has the bytes that were written. An unreadable file counts as edited."""
        try:
            with s3_errors(file.container):
                return is_made_of(file, self._sink_of(file.name).chunks(file))
        except (OSError, RunError):
            return False

    def read(self, file: StoredFile) -> bytes:
        try:
            with s3_errors(file.container):
                return b"".join(self._sink_of(file.name).chunks(file))
        except FileNotFoundError as error:
            raise Gone(f"{error.filename} is gone. The job's own command makes it again; then export again.") from None

    def copy(self, file: StoredFile, path: str) -> bool:
        """Copies the file to `path`. Returns False if it is gone or cut short, or its shard is damaged."""
        try:
            with s3_errors(file.container), open(path, "wb") as copy:
                copy.writelines(self._sink_of(file.name).chunks(file))
        except (Gone, FileNotFoundError):
            return False
        if file.is_packed:
            return stored_file(path, file.name).checksum == file.checksum
        return os.path.getsize(path) >= file.size

    def discard(self, file: StoredFile) -> None:
        self._folder.discard(file)

    def version(self, file: StoredFile) -> str:
        """Returns a string that changes when the file is remade or edited, without reading it or making a request."""
        edited = 0
        if not is_remote(file.name) and not file.is_packed:
            with contextlib.suppress(FileNotFoundError):
                edited = os.stat(f"{self._root}/{file.name}").st_mtime_ns
        return f"{file.size} {file.checksum} {edited}"

    def delete(self, files: Sequence[StoredFile], size: int | None) -> bool:
        with s3_errors(files[0].container):
            return self._sink_of(files[0].name).delete(files, size)

    def _sink_of(self, name: str) -> ReadableSink:
        return S3Sink(s3.client("s3", self._aws), job_tag=self._job_tag) if is_remote(name) else self._folder


def sink_for(folder: JobFolder, options: Options) -> Sink:
    """Returns where an engine is to put new outputs."""
    if options.output.pack:
        return Spool(folder.root)
    store, tag = options.output.store, options.output.job_tag
    return StoreSink(s3.client("s3", options.aws), store, tag) if store else FolderSink(folder.root)


def check_store(options: Options) -> None:
    """Raises if the --store bucket does not exist. Denied access is no error, since writing may still be allowed."""
    if store := options.output.store:
        with s3_errors(store):
            if not s3.look_up_region(s3.split(store)[0], options.aws):
                raise UsageError(f"--store {store}: S3 has no such bucket. Make it first, or check --region.")


@contextlib.contextmanager
def s3_errors(name: str | None) -> Iterator[None]:
    """Turns errors of S3 into messages for the user, if the name is an address there."""
    if not name or not is_remote(name):
        yield
        return
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        s3.check_credentials(error, name)
        if isinstance(error, ClientError) and s3.status_of(error) == 404:
            raise Gone(f"{name} cannot be reached: S3 has no such bucket or key.") from None
        raise RunError(f"{name} cannot be reached ({error}). Check your AWS credentials and their rights.") from None
