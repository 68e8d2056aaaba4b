"""What a job gives an engine, and what it expects back."""

import shutil
import subprocess
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pdffleet.engines.backlog import Backlog
from pdffleet.errors import UsageError
from pdffleet.model import Outcome
from pdffleet.settings import Settings
from pdffleet.store import FolderStore


class Memo(Protocol):
    """Notes that outlive the process."""

    def recall(self, key: str) -> str | None: ...
    def remember(self, key: str, value: str | None) -> None: ...


class Listener:
    """Is told how a job is going. This one ignores it."""

    def notice(self, text: str) -> None: ...
    def progress(self, done: int, failed: int, total: int) -> None: ...
    def workers(self, count: int) -> None: ...


@dataclass
class Assignment:
    settings: Settings
    backlog: Backlog
    store: FolderStore
    scratch: Path  # on the store's disk
    memo: Memo
    listener: Listener


# Batches of final outcomes, some of them empty. A batch is in the ledger by the time the engine is resumed.
Outcomes = Generator[list[Outcome], None, None]


class Engine(Protocol):
    def preflight(self, settings: Settings) -> None:
        """Refuse, before anything is started, options that this engine cannot serve."""

    def run(self, assignment: Assignment) -> Outcomes: ...


def require_ocr(settings: Settings) -> None:
    """For engines, on the machine that converts."""
    if settings.ocr == "off":
        return
    if not shutil.which("tesseract"):
        raise UsageError(
            "--ocr needs Tesseract, which is not installed. Get it with `apt install tesseract-ocr` or "
            "`brew install tesseract`, or with its Windows installer, and put it on the PATH."
        )
    installed = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True).stdout.splitlines()[1:]
    for language in settings.ocr_language.split("+"):
        if language not in installed:
            raise UsageError(
                f"Tesseract has no language {language!r}; it has {', '.join(installed) or 'none'}. "
                f"Install it (tesseract-ocr-{language} on Debian and Ubuntu), or change --ocr-language."
            )
