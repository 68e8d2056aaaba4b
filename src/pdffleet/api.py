"""`pdffleet.run`."""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pdffleet import settings
from pdffleet.engines.contract import Listener
from pdffleet.job import runner
from pdffleet.job.folder import JobFolder


@dataclass(frozen=True)
class Report:
    """What became of a job. Iterating over it gives its rows."""

    total: int
    ok: int
    failed: int
    errors: dict[str, int]  # lines by error code
    summary: Path
    results: Path

    def rows(self) -> Iterator[dict[str, Any]]:
        """The rows of results.jsonl, in input order, read one at a time."""
        with self.results.open("rb") as file:
            yield from map(json.loads, file)

    __iter__ = rows


class _Logger(Listener):
    def notice(self, text: str) -> None:
        logging.getLogger("pdffleet").warning(text)


def run(
    lines_or_path: str | os.PathLike[str] | Iterable[str], output: str | os.PathLike[str], **options: object
) -> Report:
    """Convert a list, or resume it, and write the summary to `output`.

    `lines_or_path` is the path of a list or a folder, or the list's lines. `options` are the command's, with
    underscores: `per_host=2`. A line that fails is a row. A wrong option or an unusable list raises `UsageError`,
    and a job that cannot go on raises `RunError`.
    """
    folder = JobFolder(output)
    totals = runner.run(lines_or_path, folder, settings.load(options), _Logger())
    return Report(totals.total, totals.ok, totals.failed, totals.errors, folder.summary, folder.results)
