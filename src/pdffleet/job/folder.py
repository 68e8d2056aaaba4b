"""Where a job's files are, who may write them, and which of them are ours."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from pdffleet.errors import RunError, UsageError


class JobFolder:
    def __init__(self, output: str | os.PathLike[str]) -> None:
        path = Path(output).expanduser()
        if path.name in ("", "..") or os.fspath(output).endswith(("/", os.sep)):
            raise UsageError(f"OUTPUT {os.fspath(output)!r} is a folder. Name the summary, such as out.html.")
        self.shown = path if path.suffix.lower() in (".html", ".htm") else path.with_name(path.name + ".html")
        self.summary = self.shown.absolute()
        self.root = self.summary.with_name(self.summary.stem + "_files")
        self.ledger = self.root / "ledger.sqlite"
        self.results = self.root / "results.jsonl"
        self.pages = self.root / "summary"
        self.scratch = self.root / ".pdffleet-scratch"
        self._lock = self.root / ".pdffleet-lock"

    def require_job(self) -> None:
        if not self.ledger.is_file():
            raise UsageError(f"There is no job at {self.shown}: {self.ledger} does not exist.")

    def relative(self, name: str) -> str:
        """An output's path from the summary's folder."""
        return name if name.startswith("s3://") else f"{self.root.name}/{name}"

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """The lock is SQLite's, which works on every system and ends with the process."""
        if self.summary.is_dir():
            raise UsageError(f"OUTPUT {self.shown} is a folder. Choose another name.")
        if not self.ledger.exists() and os.path.lexists(self.results):
            raise UsageError(f"{self.results} belongs to no job, and would be overwritten. Move it, or change OUTPUT.")
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            lock = self._take_lock(seconds=0.5)
        except (OSError, sqlite3.OperationalError) as error:
            raise UsageError(f"The folder {self.root} cannot be written: {error}.") from None
        if lock is None:
            raise RunError(f"Another pdffleet is already running on {self.shown}. Wait for it, or change OUTPUT.")
        with contextlib.closing(lock):
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            try:
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def in_use(self) -> bool:
        if not self._lock.exists() or not os.access(self._lock, os.W_OK):
            return False
        lock = self._take_lock(seconds=0.05)
        if lock:
            lock.close()
        return lock is None

    def _take_lock(self, seconds: float) -> sqlite3.Connection | None:
        lock = sqlite3.connect(self._lock, timeout=seconds, isolation_level=None)
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            lock.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            return None
        return lock


@contextlib.contextmanager
def replacing(path: Path, scratch: Path) -> Iterator[IO[Any]]:
    """A binary file that takes the place of `path` only once it is whole."""
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".pdffleet-") as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            yield file
        os.replace(draft, path)
