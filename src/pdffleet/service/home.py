"""The service's folder, with its jobs, tokens and scratch files, which only the operator may read."""

import os
import secrets
from pathlib import Path

from pdffleet import filesystem
from pdffleet.errors import UsageError

UPLOADS = "input"  # in the folder of a job or a request
_MARK = ".pdffleet-service"


class Home:
    def __init__(self, folder: str) -> None:
        self.root = Path(os.path.realpath(os.path.expanduser(folder)))
        self.jobs = self.root / "jobs"
        self.tokens = self.root / "tokens"
        self.scratch = self.root / "scratch"  # emptied at each start
        self.lock = self.root / _MARK
        folders = self.jobs, self.tokens, self.scratch
        try:
            if not self.lock.exists() and (taken := next(filter(os.path.lexists, folders), None)):
                raise UsageError(f"{taken} already exists, and pdffleet did not create it. Choose another FOLDER.")
            self.root.mkdir(parents=True, exist_ok=True)
            if not self.lock.exists():
                self.lock.touch()
            for each in folders:
                each.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise UsageError(f"The folder {self.root} cannot be written: {error.strerror}.") from None

    @staticmethod
    def is_at(folder: str) -> bool:
        return os.path.exists(os.path.join(os.path.expanduser(folder), _MARK))


def save(path: Path, data: bytes) -> None:
    """Writes a small file atomically and durably, so that it survives a power cut."""
    draft = path.with_name(f".{secrets.token_hex(8)}")
    try:
        draft.write_bytes(data)
        sync(draft)
        filesystem.replace(draft, path)
    finally:
        filesystem.discard(draft)
    sync(path.parent)


def sync(path: Path) -> None:
    """Flushes a file or a folder's entries to the disk. Windows cannot do so for a folder."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
