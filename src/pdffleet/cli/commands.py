"""What each command does and prints. Each returns its exit status."""

import contextlib
import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path

from pdffleet import settings
from pdffleet.cli import progress
from pdffleet.errors import UsageError
from pdffleet.job import runner, tally
from pdffleet.job.check import check as check_list
from pdffleet.job.export import export as export_job
from pdffleet.job.folder import JobFolder
from pdffleet.job.ledger import Ledger
from pdffleet.model import WARNING_ADVICE

A_LINE_FAILED = 3

Options = dict[str, object]


def run(source: str, output: str, options: Options) -> int:
    started, chosen, folder = time.monotonic(), settings.load(options), JobFolder(output)
    with contextlib.closing(progress.Lines(sys.stdout) if chosen.dry_run else progress.display()) as display:
        if chosen.on != "aws" and (chosen.terminate or "n" in options):
            display.notice("N and terminate matter only with --on aws; nothing is started there.")
        totals = runner.run(source, folder, chosen, display)
    return 0 if chosen.dry_run else _conclude(totals, folder, chosen.strict, started)


def retry(output: str, only: list[str], options: Options) -> int:
    started, folder = time.monotonic(), JobFolder(output)
    codes = [code.strip().lower() for item in only for code in item.split(",")]
    with contextlib.closing(progress.display()) as display:
        totals, chosen = runner.retry(folder, codes, options, display)
    return _conclude(totals, folder, chosen.strict, started)


def check(source: str, options: Options) -> int:
    chosen = settings.load(options)
    with runner.disk_errors():
        found = check_list(source, chosen)
    _say(f"{_lines(found.lines)}: {found.sources:,} distinct sources, {found.repeats:,} repeats, {found.bad:,} bad.")
    if found.bad:
        _say("\nBad lines:")
        for problem, text in found.bad_lines:
            _say(f"  {problem} [{text[:100]}]")
        if found.bad > len(found.bad_lines):
            _say(f"  and {found.bad - len(found.bad_lines):,} more")
    _table("Most repeated:", found.most_named)
    _table("Top hosts:", found.top_hosts)
    return A_LINE_FAILED if chosen.strict and found.bad else 0


def status(output: str) -> int:
    folder = JobFolder(output)
    folder.require_job()
    with runner.disk_errors(), contextlib.closing(Ledger(folder.ledger)) as ledger:
        totals, in_use = tally.tally(ledger), folder.in_use()
        state = (
            "running" if in_use else "finished" if ledger.recall("summarised") else "stopped; its command resumes it"
        )
        if not in_use and totals.waiting and ledger.recall("aws job"):
            state = "handed to AWS; its command attaches again and updates these counts"
    _say(f"{folder.shown}: {state}")
    _say(f"{_lines(totals.total)}: {totals.ok:,} ok, {totals.failed:,} failed, {totals.waiting:,} waiting.")
    if totals.causes:
        _say("\nErrors by code and host:")
    for cause in totals.causes:
        _say(f"{cause.lines:>10,}  {cause.label}")
        for host, lines in cause.hosts:
            _say(f"{lines:>14,}  {host}")
        if cause.host_count > len(cause.hosts):
            _say(f"{'':16}and {cause.host_count - len(cause.hosts):,} more hosts")
    _table("Warnings:", totals.warnings.most_common())
    return 0


def export(output: str, file: str, with_text: bool) -> int:
    _say(f"Wrote {_lines(export_job(JobFolder(output), Path(file), with_text))} to {file}")
    return 0


def aws(action: str, job: str | None, options: Options) -> int:
    from pdffleet.engines.aws import admin

    remembered = None
    if job and action != "cancel":
        raise UsageError(f"`pdffleet aws {action}` takes no JOB.")
    if job and (folder := JobFolder(job)).ledger.exists():
        with contextlib.closing(Ledger(folder.ledger)) as ledger:
            remembered, job = runner.remembered_options(ledger), admin.job_of(ledger)
    for line in admin.carry_out(action, job, settings.load(options | {"on": "aws"}, remembered)):
        _say(line)
    return 0


COMMANDS: dict[str, Callable[..., int]] = {
    command.__name__: command for command in (run, retry, check, status, export, aws)
}


def _conclude(totals: tally.Tally, folder: JobFolder, strict: bool, started: float) -> int:
    output = shlex.quote(str(folder.shown))
    for warning in ("missing_font", "no_text"):
        if lines := totals.warnings[warning]:
            _say(f"{warning}, {_lines(lines)}: {WARNING_ADVICE[warning].replace('OUTPUT', output)}")
    if totals.causes and not totals.ok:
        _say(f"Nothing converted. {totals.causes[0].label}: {totals.causes[0].example}")
    if totals.may_pass:
        _say(f"{_lines(totals.may_pass)} may pass on another try: pdffleet retry {output}")
    seconds = time.monotonic() - started
    counts = f"{_lines(totals.total)}: {totals.ok:,} ok, {totals.failed:,} failed"
    _say(f"{counts} in {seconds:,.1f} s. Summary: {folder.shown}")
    return A_LINE_FAILED if strict and totals.failed else 0


def _table(title: str, counts: list[tuple[str, int]]) -> None:
    if counts:
        _say(f"\n{title}")
    for name, count in counts:
        _say(f"{count:>10,}  {name}")


def _lines(count: int) -> str:
    return f"{count:,} line" + "s" * (count != 1)


def _say(text: str) -> None:
    """What comes from a list, a server or a log must not drive the terminal."""
    print("".join(character if character.isprintable() or character in "\n\t" else "\ufffd" for character in text))
