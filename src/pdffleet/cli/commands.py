"""The commands that work on jobs. Each function is named after its command, and returns the exit status."""

import contextlib
import json
import sys
import time

from pdffleet.cli import progress
from pdffleet.errors import RunError, UsageError
from pdffleet.job import runner
from pdffleet.job.check import Lines
from pdffleet.job.check import check as check_list
from pdffleet.model.warnings import WARNING_ADVICE, code_of
from pdffleet.options import catalogue, loading
from pdffleet.options.parts import Options
from pdffleet.plurals import counted
from pdffleet.reports import tally
from pdffleet.reports.status import HOSTS_IN_JSON, State
from pdffleet.reports.status import of as status_of
from pdffleet.store.job_folder import JobFolder, as_argument

A_LINE_FAILED = 3

_STATES: dict[State, str] = {
    "running": "running",
    "on_aws": "submitted to AWS; run the job's command again to update these counts",
    "stopped": "stopped; run the job's command again to resume",
    "sampled": "its sample is finished",
    "finished": "finished",
}

Given = dict[str, object]


def run(source: str, output: str, options: Given) -> int:
    started, chosen, folder = time.monotonic(), loading.load(options), JobFolder(output)
    display = progress.Lines(sys.stdout) if chosen.fleet.dry_run else progress.display(chosen.job.quiet)
    with contextlib.closing(display):
        _warn_of_unused_fleet_options(chosen, options, display)
        totals = runner.run(source, folder, chosen, display)
    return 0 if chosen.fleet.dry_run else _print_outcome(totals, folder, chosen.job.strict, started)


def retry(output: str, only: list[str], options: Given) -> int:
    started, folder = time.monotonic(), JobFolder(output)
    codes = [code.strip().lower() for item in only for code in item.split(",")]
    with contextlib.closing(progress.display(loading.is_quiet(options))) as display:
        totals, chosen = runner.retry(folder, codes, options, display)
        _warn_of_unused_fleet_options(chosen, options, display)
    return _print_outcome(totals, folder, chosen.job.strict, started)


def check(source: str, options: Given) -> int:
    chosen = loading.load(options)
    found, missing, skipped = check_list(source, chosen, _print)
    sources, repeats = counted(found.sources, "distinct source"), counted(found.repeats, "repeat")
    _print(f"{_lines(found.lines)}: {sources}, {repeats}, {found.bad:,} bad.")
    if found.bad:
        _print("\nBad lines:")
        for problem, text in found.bad_lines:
            _print(f"  {problem} [{text[:100]}]")
        if found.bad > len(found.bad_lines):
            _print(f"  and {found.bad - len(found.bad_lines):,} more")
    _print_lines("Paths that do not exist", missing)
    if skipped:
        _print(f"\nSkipped, with no row: {_lines(sum(lines.count for lines in skipped.values()))}.")
    for reason, lines in skipped.items():
        _print_lines(f"Skipped as {reason}", lines)
    _print_counts("Most repeated:", found.most_named)
    _print_counts("Top hosts:", found.top_hosts)
    return A_LINE_FAILED if chosen.job.strict and (found.bad or missing.count) else 0


def status(output: str, as_json: bool) -> int:
    folder = JobFolder(output)
    if as_json:
        print(json.dumps(status_of(folder, HOSTS_IN_JSON).as_json()))
        return 0
    state, open_on_aws, totals, *_ = status_of(folder)
    words = _STATES[state] + (", and also open on AWS" if open_on_aws and state not in ("running", "on_aws") else "")
    _print(f"{folder.shown}: {words}")
    if totals.sample:
        _print(f"This is a sample of {totals.sample:,} sources. Run the job without --sample to convert the rest.")
    _print(f"{_lines(totals.total)}: {totals.ok:,} ok, {totals.failed:,} failed, {totals.waiting:,} waiting.")
    if totals.causes:
        _print("\nErrors by code and host:")
    for cause in totals.causes:
        _print(f"{cause.lines:>10,}  {cause.label}")
        for host, lines in cause.hosts:
            _print(f"{lines:>14,}  {host}")
        if cause.host_count > len(cause.hosts):
            _print(f"{'':16}and {cause.host_count - len(cause.hosts):,} more hosts")
    if totals.causes:
        _print("To list the failed links, use `pdffleet export` with --failed.")
    _print_counts("Warnings:", totals.warnings.most_common())
    return 0


def export(output: str, target: str, name: str | None, failed: bool, with_text: bool, chunks: bool) -> int:
    from pdffleet.reports.export import export as export_job  # slow to import

    report = export_job(JobFolder(output), target, name=name, failed=failed, with_text=with_text, chunks=chunks)
    for line in (*report.notices, report.counts):
        _print(line)
    return 0 if report.is_whole else RunError.exit_code


def aws(action: str, job: str | None, options: Given) -> int:
    from pdffleet.executors.aws.client import admin
    from pdffleet.executors.aws.client.collection import JobHandle

    if job and action != "cancel":
        raise UsageError(f"`pdffleet aws {action}` takes no JOB.")
    chosen = loading.load(options | {"on": "aws"})
    if job and (folder := JobFolder(job)).has_job():
        with folder.opened() as ledger:
            handle = JobHandle.load(ledger.job)
        if not handle:
            raise UsageError("That job is not running on AWS.")
        job, its_cluster = handle.job.id, catalogue.flattened(Options(aws=handle.options))
        chosen = loading.load(its_cluster | options | {"on": "aws"})
        if not folder.in_use() and not chosen.fleet.dry_run:  # an attached client collects the results itself
            with contextlib.closing(progress.display(chosen.job.quiet)) as display:
                totals = runner.cancel_in_cloud(folder, chosen.aws, display)
            _print(f"Cancelled job {job}. Kept: {_lines(totals.ok)}. Run it again for the other {totals.waiting:,}.")
            return 0
    for line in admin.carry_out(action, job, chosen, _confirm if sys.stdin and sys.stdin.isatty() else None):
        _print(line)
    return 0


def _warn_of_unused_fleet_options(chosen: Options, given: Given, display: progress.Lines) -> None:
    if chosen.job.on != "aws" and (chosen.fleet.terminate or "n" in given):
        display.notice("N and terminate matter only with --on aws; nothing is started there.")


def _print_outcome(totals: tally.Tally, folder: JobFolder, strict: bool, started: float) -> int:
    output = as_argument(folder.shown)
    for case, advice in WARNING_ADVICE.items():
        if (lines := totals.warning_cases[case]) and case not in ("downscaled", "ocr"):  # these two need no action
            _print(f"{code_of(case)}, {_lines(lines)}: {advice.replace('OUTPUT', output)}")
    if totals.causes and not totals.ok:
        _print(f"Nothing converted. {totals.causes[0].label}: {totals.causes[0].example}")
    if totals.retryable:
        _print(f"{_lines(totals.retryable)} may succeed if retried: pdffleet retry {output}")
    for line in totals.refreshed.as_lines() if totals.refreshed else ():
        _print(line)
    if totals.forecast:
        _print("\n".join(["", *totals.forecast.as_lines(), ""]))
        _print("This was a sample. Run the command without --sample to keep these results and convert the rest.")
    seconds = time.monotonic() - started
    counts = f"{_lines(totals.total)}: {totals.ok:,} ok, {totals.failed:,} failed"
    counts += f", {totals.waiting:,} waiting" if totals.waiting else ""
    _print(f"{counts} in {seconds:,.1f} s. Summary: {folder.shown}")
    has_failures = totals.failed or totals.warnings["failed_pages"] or totals.warnings["outdated"]
    return A_LINE_FAILED if strict and has_failures else 0


def _confirm(question: str) -> bool:
    with contextlib.suppress(EOFError):
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    return False


def _print_lines(title: str, lines: Lines) -> None:
    if lines.count:
        _print(f"\n{title}: {lines.count:,}")
    for number, text in lines.first:
        _print(f"  Line {number}: {text[:100]}".rstrip(": "))
    if lines.count > len(lines.first):
        _print(f"  and {lines.count - len(lines.first):,} more")


def _print_counts(title: str, counts: list[tuple[str, int]]) -> None:
    if counts:
        _print(f"\n{title}")
    for name, count in counts:
        _print(f"{count:>10,}  {name}")


def _lines(count: int) -> str:
    return counted(count, "line")


def _print(text: str) -> None:
    """Prints the text without control characters, with which a list or a server could control the terminal."""
    print("".join(character if character.isprintable() or character in "\n\t" else "\ufffd" for character in text))
