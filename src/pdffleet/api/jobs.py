"""Implements `pdffleet.run`, which runs a job and returns its report."""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, cast

from pdffleet.api.row import Row
from pdffleet.executors.contract import Listener
from pdffleet.inputs import reader
from pdffleet.job import runner
from pdffleet.options import loading
from pdffleet.options.parts import Options
from pdffleet.store.job_folder import JobFolder


class Table(Protocol):
    """A pyarrow table, which unlike other data frames is not iterable."""

    def to_pylist(self) -> list[Any]: ...


Input = str | os.PathLike[str] | Iterable[object] | Table


@dataclass(frozen=True)
class Report:
    """A job's counts and file paths. Iterating over the report yields the job's rows."""

    total: int
    ok: int
    failed: int
    errors: dict[str, int]  # lines by error code
    summary: Path
    results: Path
    waiting: int = 0  # the lines outside the sample
    forecast: dict[str, Any] | None = None  # after a sample, the content of forecast.json

    def rows(self) -> Iterator[Row]:
        """Yields the rows of results.jsonl in input order, reading one at a time."""
        with self.results.open("rb") as file:
            yield from map(json.loads, file)

    __iter__ = rows


class Logger(Listener):
    def notice(self, text: str) -> None:
        logging.getLogger("pdffleet").warning(text)


def run(lines_or_path: Input, output: str | os.PathLike[str], **options: object) -> Report:
    """Convert a list, or resume it, and write the summary to `output`.

    `lines_or_path` is the path of a list or a folder, a data frame, or an iterable of lines, paths, (operation, source)
    pairs or dictionaries. `options` are the command's, with underscores: `per_host=2`.
    A failed line is reported in its row. A wrong option or an unusable list raises `UsageError`, and a job that cannot
    continue raises `RunError`.
    """
    return run_job(lines_or_path, JobFolder(output), loading.load(options), Logger())


def run_job(source: Input, folder: JobFolder, options: Options, logger: Logger) -> Report:
    totals = runner.run(cast(reader.Input, source), folder, options, logger)
    for line in totals.refreshed.as_lines() if totals.refreshed else ():
        logger.notice(line)
    forecast = None
    if totals.forecast:
        logger.notice("\n".join(totals.forecast.as_lines()))
        forecast = json.loads(folder.forecast.read_bytes())
    counts = totals.total, totals.ok, totals.failed, totals.errors
    return Report(*counts, folder.summary, folder.results, totals.waiting, forecast)
