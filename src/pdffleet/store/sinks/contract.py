"""What a sink can do, and what the files in it are called."""

import hashlib
import itertools
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from pdffleet.model.outcome import StoredFile
from pdffleet.model.task import Task

TASKS_A_FOLDER = 500
FOLDERS_A_FOLDER = 1000
PAGES_A_FOLDER = 2000

_PAGE = re.compile(r"[/_.]page-([0-9]+)[^/]*$")  # a file in a folder, or a member of a shard
_TAG = re.compile(r"(?<=\d-)[0-9a-f]{8}(?!\.tar)")  # a shard's is random already
_MEMBER = re.compile(r"(?<=\.tar)#[\w.-]+$")


class Sink(Protocol):
    """A file appears whole or not at all, and adding one twice is harmless."""

    def add(self, path: str, name: str) -> str:
        """Take the file over. Returns the name under which it is kept."""

    def commit(self) -> None:
        """Returns once all that was added will outlive this process. Only then is an outcome reported."""


class ReadableSink(Sink, Protocol):
    """A sink as the job sees it afterwards."""

    def chunks(self, file: StoredFile) -> Iterator[bytes]: ...

    def delete(self, files: Sequence[StoredFile], size: int | None) -> bool:
        """Deletes the file that these describe, or the shard of this `size` that they are members of.

        Returns False if it was left, because somebody else has written or changed it.
        """


class IntermediateStore(Protocol):
    """Files that one task leaves for a later one, which may run on another machine."""

    def put(self, path: str, name: str) -> None:
        """Take the file over."""

    def get(self, name: str, spare_path: str) -> str | None:
        """The file's path on this disk, which may be `spare_path`; None where it is gone."""


def is_remote(name: str) -> bool:
    """Tells an address from a path within the job's folder."""
    return "://" in name


def is_made_of(file: StoredFile, chunks: Iterable[bytes]) -> bool:
    size = checksum = 0
    for chunk in chunks:
        size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
    return (size, checksum) == (file.size, file.checksum)


def names_like(name: str) -> Iterator[str]:
    """Yields the name, and then the names to use where it is taken."""
    stem, extension = os.path.splitext(name)
    return itertools.chain([name], (f"{stem}-{copy}{extension}" for copy in itertools.count(2)))


def page_digits(name: str) -> str | None:
    """Returns the page's number as it stands in the name of an output that is one page of several."""
    return found[1] if (found := _PAGE.search(name)) else None


def retagged(name: str, job_tag: str) -> str:
    """Returns a name for the output that no other job gives it."""
    return _TAG.sub(lambda found: _tag(found[0] + job_tag), name, count=1)


def without_member(name: str) -> str:
    """Returns the shard of a packed output, and any other output as it is."""
    return _MEMBER.sub("", name)


def output_name(task: Task, recipe: str, content: str, ending: str) -> str:
    """Returns the name of a task's output. `ending` is ".txt", "-12.png" for one page, or "-table-0001.csv".

    `content` stands for the source's bytes, so that each version of a source has files of its own.
    """
    upper, lower = divmod(task.id // TASKS_A_FOLDER, FOLDERS_A_FOLDER)
    tag = _tag(f"{task.source} {recipe} {content}")
    stem = f"files/{upper:02}/{lower:03}/{task.id:06}-{tag}"
    page, extension = ending.split(".", 1)
    if not page:
        return f"{stem}.{extension}"
    if not page[1:].isdecimal():  # a document and its figures must share one folder
        return f"{stem}-0/{ending[1:]}"
    number = int(page[1:])
    return f"{stem}-{number // PAGES_A_FOLDER}/page-{number:04}.{extension}"


def _tag(text: str) -> str:
    return hashlib.blake2s(text.encode(), digest_size=4).hexdigest()
