"""The interfaces of sinks and intermediate stores, and the naming of output files."""

import hashlib
import itertools
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from pdffleet.model.outcome import StoredFile
from pdffleet.model.task import Task

TASKS_PER_FOLDER = 500
FOLDERS_PER_FOLDER = 1000
PAGES_PER_FOLDER = 2000

_PAGE = re.compile(r"[/_.]page-([0-9]+)[^/]*$")  # a file in a folder, or a member of a shard
_TAG = re.compile(r"(?<=\d-)[0-9a-f]{8}(?!\.tar)")  # a shard's tag is already random
_MEMBER = re.compile(r"(?<=\.tar)#[\w.-]+$")


class Sink(Protocol):
    """A destination for outputs. A file appears whole or not at all, and adding one twice is harmless."""

    def add(self, path: str, name: str) -> str:
        """Moves the file at `path` into the sink, and returns the name under which it is stored."""

    def commit(self) -> None:
        """Returns once all added files will outlive this process. An outcome is reported only after that."""


class ReadableSink(Sink, Protocol):
    """A sink whose files can also be read and deleted."""

    def chunks(self, file: StoredFile) -> Iterator[bytes]: ...

    def delete(self, files: Sequence[StoredFile], size: int | None) -> bool:
        """Deletes the file that `files` describe, or the shard of this `size` that they are members of.

        Returns False if it was kept because somebody else has written or changed it.
        """


class IntermediateStore(Protocol):
    """Files that one task leaves for a later one, which may run on another machine."""

    def put(self, path: str, name: str) -> None:
        """Moves the file at `path` into the store."""

    def get(self, name: str, spare_path: str) -> str | None:
        """Returns the file's local path, or None if it is gone. A remote file is downloaded to `spare_path`."""


def is_remote(name: str) -> bool:
    """Returns whether the name is an S3 address, and not a path within the job's folder."""
    return "://" in name


def is_made_of(file: StoredFile, chunks: Iterable[bytes]) -> bool:
    size = checksum = 0
    for chunk in chunks:
        size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
    return (size, checksum) == (file.size, file.checksum)


def names_like(name: str) -> Iterator[str]:
    """Yields the name, and then numbered alternatives for when it is taken."""
    stem, extension = os.path.splitext(name)
    return itertools.chain([name], (f"{stem}-{copy}{extension}" for copy in itertools.count(2)))


def page_digits(name: str) -> str | None:
    """Returns the page number in the name of a per-page output, or None for any other output."""
    return found[1] if (found := _PAGE.search(name)) else None


def retagged(name: str, job_tag: str) -> str:
    """Returns a name for the output that no other job gives it."""
    return _TAG.sub(lambda found: _tag(found[0] + job_tag), name, count=1)


def without_member(name: str) -> str:
    """Returns the shard of a packed output, and any other output as it is."""
    return _MEMBER.sub("", name)


def output_name(task: Task, recipe: str, content: str, ending: str) -> str:
    """Returns the name of a task's output. `ending` is ".txt", "-12.png" for one page, or "-table-0001.csv".

    `content` identifies the source's bytes, so that each version of a source has files of its own.
    """
    upper, lower = divmod(task.id // TASKS_PER_FOLDER, FOLDERS_PER_FOLDER)
    tag = _tag(f"{task.source} {recipe} {content}")
    stem = f"files/{upper:02}/{lower:03}/{task.id:06}-{tag}"
    page, extension = ending.split(".", 1)
    if not page:
        return f"{stem}.{extension}"
    if not page[1:].isdecimal():  # a document and its figures must share one folder
        return f"{stem}-0/{ending[1:]}"
    number = int(page[1:])
    return f"{stem}-{number // PAGES_PER_FOLDER}/page-{number:04}.{extension}"


def _tag(text: str) -> str:
    return hashlib.blake2s(text.encode(), digest_size=4).hexdigest()
