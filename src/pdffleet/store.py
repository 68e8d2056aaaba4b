"""Where converted files go. A file appears whole or not at all, and storing one twice is harmless."""

import filecmp
import hashlib
import itertools
import os
from pathlib import Path
from typing import Any, Protocol

from pdffleet import s3
from pdffleet.model import Task

TASKS_A_FOLDER = 500
FOLDERS_A_FOLDER = 1000
PAGES_A_FOLDER = 2000

_MEDIA_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "webp": "image/webp",
    "txt": "text/plain; charset=utf-8",
    "html": "text/html; charset=utf-8",
}


class Store(Protocol):
    def put(self, file: str, name: str) -> str:
        """Take `file` over. Returns the name under which it is kept."""


def output_name(task: Task, recipe: str, ending: str) -> str:
    """`ending` is ".txt", say, or "-12.png" for one page of several."""
    upper, lower = divmod(task.id // TASKS_A_FOLDER, FOLDERS_A_FOLDER)
    tag = hashlib.blake2s(f"{task.source} {recipe}".encode(), digest_size=4).hexdigest()
    stem = f"files/{upper:02}/{lower:03}/{task.id:06}-{tag}"
    page, extension = ending.split(".")
    if not page:
        return f"{stem}.{extension}"
    number = int(page.lstrip("-"))
    return f"{stem}-{number // PAGES_A_FOLDER}/page-{number:04}.{extension}"


class FolderStore:
    """A folder on the same disk as the files that it is given. It never overwrites."""

    def __init__(self, root: Path) -> None:
        self._root = os.fspath(root)

    def put(self, file: str, name: str) -> str:
        stem, extension = os.path.splitext(name)
        for copy in itertools.count(2):
            path = os.path.join(self._root, name)
            if not os.path.lexists(path):
                if not os.path.isdir(folder := os.path.dirname(path)):
                    os.makedirs(folder, exist_ok=True)
                os.rename(file, path)
                break
            if os.path.isfile(path) and filecmp.cmp(file, path, shallow=False):
                os.remove(file)
                break
            name = f"{stem}-{copy}{extension}"
        return name


class S3Store:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address.rstrip("/")

    def put(self, file: str, name: str) -> str:
        address = f"{self._address}/{name}"
        bucket, key = s3.split(address)
        with open(file, "rb") as body:
            self._client.put_object(
                Bucket=bucket, Key=key, Body=body, ContentType=_MEDIA_TYPES[name.rpartition(".")[2]]
            )
        os.remove(file)
        return address
