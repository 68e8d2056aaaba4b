"""A job's folder: the paths of its files, its lock, and access to its ledger."""

import contextlib
import errno
import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from pdffleet import filesystem, quoting
from pdffleet.errors import RunError, UsageError
from pdffleet.store import lock
from pdffleet.store.ledger import database, schema
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import is_remote


def as_argument(path: str | Path) -> str:
    """Returns a path as an argument for a printed command: quoted, and never looking like an option."""
    return quoting.as_word(f"./{path}" if str(path).startswith("-") else str(path))


class JobFolder:
    def __init__(self, output: str | os.PathLike[str]) -> None:
        if is_remote(os.fspath(output)) or os.fspath(output).lower().startswith("s3:"):  # Path() drops a slash
            raise UsageError(
                f"OUTPUT is the summary on this disk, such as out.html, and not {os.fspath(output)}. "
                "To write the outputs to S3, add --store s3://bucket/prefix."
            )
        path = Path(output).expanduser()
        if path.name in ("", "..") or os.fspath(output).endswith(("/", os.sep)):
            raise UsageError(f"OUTPUT {os.fspath(output)!r} is a folder. Name the summary, such as out.html.")
        self.shown = path if path.suffix.lower() in (".html", ".htm") else path.with_name(path.name + ".html")
        self.summary = self.shown.absolute()
        self.root = self.summary.with_name(self.summary.stem + "_files")
        if re.search("[\ud800-\udfff]", os.fspath(self.root)):
            raise UsageError(f"The path of OUTPUT, {self.summary}, is not UTF-8. Choose another name or folder.")
        self.ledger = self.root / "ledger.sqlite"
        self.results = self.root / "results.jsonl"
        self.forecast = self.root / "forecast.json"
        self.pages = self.root / "summary"
        self.scratch = self.root / ".pdffleet-scratch"
        self.intermediates = self.root / ".pdffleet-stash"
        self._lock = self.root / ".pdffleet-lock"

    def has_job(self) -> bool:
        self._require_permission(*database.files_of(self.ledger))
        return self.ledger.is_file()

    def require_job(self) -> None:
        if not self.has_job():
            raise UsageError(f"There is no job at {self.shown}: {self.ledger} does not exist.")

    def relative(self, name: str) -> str:
        """Returns an output's path relative to the summary's folder. An S3 address is returned unchanged."""
        return name if is_remote(name) else f"{self.root.name}/{name}"

    @contextlib.contextmanager
    def opened(self) -> Iterator[Ledger]:
        """Opens the ledger for reading, which works while the job runs."""
        self.require_job()
        with self._explained():
            changed_at = self.ledger.stat().st_mtime_ns
            with Ledger.at(self.ledger) as ledger:
                try:
                    yield ledger
                finally:
                    if ledger.database.is_unlocked and self.ledger.stat().st_mtime_ns != changed_at:
                        raise RunError(f"The job at {self.shown} changed while it was read. Run the command again.")

    @contextlib.contextmanager
    def opened_for_writing(self) -> Iterator[Ledger]:
        self._require_permission(*database.files_of(self.ledger), self._lock, writing=True)
        with self._explained(), self._claimed(), Ledger.at(self.ledger, writing=True) as ledger:
            yield ledger

    def in_use(self) -> bool:
        self._require_permission(self._lock)
        return lock.is_held(self._lock)

    def clear_intermediates(self) -> None:
        filesystem.discard_folder(self.intermediates)

    def _require_permission(self, *files: Path, writing: bool = False) -> None:
        """Raises for the first path that this user may not access, which would otherwise seem missing or damaged."""
        needs = [(folder, os.X_OK) for folder in reversed(self.ledger.parents) if os.path.isdir(folder)]
        needs += [(file, os.R_OK) for file in files]
        needs += [(path, os.W_OK) for path in (*files, self.root) if writing]
        for path, access in needs:
            if filesystem.is_denied(path, access):
                error, verb = (UsageError, "change") if access == os.W_OK else (RunError, "read")
                raise error(
                    f"You have no permission to {verb} the job at {self.shown}: access to {path} is denied. "
                    "Run the command as the job's owner, or have the owner give you access."
                )

    @contextlib.contextmanager
    def _claimed(self) -> Iterator[None]:
        if self.summary.is_dir():
            raise UsageError(f"OUTPUT {self.shown} is a folder. Choose another name.")
        if not self.ledger.exists() and os.path.lexists(self.results):
            raise UsageError(f"{self.results} belongs to no job, and would be overwritten. Move it, or change OUTPUT.")
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            held = lock.take(self._lock, seconds=0.5)
        except (OSError, sqlite3.OperationalError) as error:
            raise UsageError(f"The folder {self.root} cannot be written: {error}.") from None
        if held is None:
            raise RunError(f"Another pdffleet is already running on {self.shown}. Wait for it, or change OUTPUT.")
        with contextlib.closing(held):
            filesystem.discard_folder(self.scratch)
            self.scratch.mkdir(exist_ok=True)
            try:
                yield
            finally:
                filesystem.discard_folder(self.scratch)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """Converts disk and SQLite errors into messages for the user."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if schema.is_damage(error):
                raise RunError(schema.remedy_for_damage(self.ledger)) from error
            if isinstance(error, OSError) and filesystem.is_in_use(error):
                # Our temporary file has been removed by now, so the name that still exists is the locked one.
                names = [name for name in (error.filename2, error.filename) if name]
                raise RunError(
                    f"{next(filter(os.path.lexists, names), error.filename)} is open in another program, or may "
                    "not be changed. Finished work is kept: close the file, and run the same command again."
                ) from error
            full = getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT) or "disk is full" in str(error)
            cause = "The disk is full" if full else f"A file could not be read or written ({error})"
            raise RunError(
                f"{cause}. Finished work is kept: fix the problem, and run the same command again."
            ) from error


@contextlib.contextmanager
def replacing(path: Path, scratch: Path) -> Iterator[IO[Any]]:
    """Opens a temporary binary file that replaces `path` once the block has succeeded."""
    with filesystem.temporary_folder(scratch) as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            yield file
        filesystem.replace(draft, path)
