"""Starts a --refresh, and reports what it found when it ends."""

import os
from dataclasses import dataclass

import msgspec

from pdffleet.errors import UsageError
from pdffleet.model.formats import FORMATS
from pdffleet.options.parts import ConvertOptions
from pdffleet.store.job_folder import JobFolder, replacing
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.refresh.baseline import Change, Remade
from pdffleet.store.ledger.refresh.verdicts import Verdict

REPORT = "refresh.jsonl"
_LOSSES_SHOWN = 5


@dataclass
class RefreshReport:
    counts: dict[Verdict, int]
    first_losses: list[Change]  # gone, or changed into what cannot be converted
    report: str
    removed: int = 0

    def as_lines(self) -> list[str]:
        lines = [
            f"{'Gone' if each.change == 'gone' else 'Changed, and not converted anew'} ({each.error}): "
            f"line {each.line}, {each.url}"
            for each in self.first_losses
        ]
        if self.removed + sum(self.counts.values()) > self.counts.get("unchanged", 0):
            lines.append(f"Changes and failures are listed in {self.report}")
        if self.counts.get("unchecked"):
            lines.append("To check the sources that did not answer, run it with --refresh again.")
        return [*lines, self.totals_sentence()]

    def totals_sentence(self) -> str:
        shown: list[Verdict] = ["new", "changed", "unchanged", "gone"]
        counts = [f"{self.counts.get(verdict, 0):,} {verdict}" for verdict in shown]
        if unchecked := self.counts.get("unchecked"):
            counts.append(f"{unchecked:,} that could not be checked and keep their outputs")
        if failed := self.counts.get("failed"):
            counts.append(f"{failed:,} with no output")
        if self.removed:
            counts.append(f"{self.removed:,} removed from the list")
        return f"Sources refreshed: {', '.join(counts)}."


def keep_baseline(ledger: Ledger, is_wanted: bool) -> None:
    """Records the baseline that the first refresh compares with. Call it before the list or the options change.

    A finished job's results may already be in use, so its baseline is recorded even if `is_wanted` is false.
    """
    job = ledger.job
    if not job.has_baseline and (is_wanted or job.is_refreshing or (job.summary_stamp and not job.sample_size)):
        ledger.refresh.baseline.take()


def begin(ledger: Ledger, folder: JobFolder) -> None:
    if os.path.lexists(folder.root / REPORT) and not ledger.job.owns_refresh_report:
        raise UsageError(f"{folder.root / REPORT} is not pdffleet's, and --refresh would overwrite it. Move it.")
    with ledger.changing():
        ledger.job.owns_refresh_report = ledger.job.is_refreshing = True
        ledger.refresh.mark()


def report(ledger: Ledger, folder: JobFolder, options: ConvertOptions) -> RefreshReport:
    baseline = ledger.refresh.baseline
    with ledger.database.transaction():
        for source in [source for source, results in baseline.remade() if _was_only_saved_again(results, options)]:
            ledger.refresh.note(source, "unchanged", None)
        baseline.note_other_chunks()
    findings = RefreshReport(ledger.refresh.counts(), [], str(folder.shown.parent / folder.relative(REPORT)))
    with replacing(folder.root / REPORT, folder.scratch) as file:
        for change in baseline.changes():
            file.write(msgspec.json.encode(_record(change, folder)) + b"\n")
            findings.removed += change.change == "removed"
            if change.change in ("gone", "changed") and change.error and len(findings.first_losses) < _LOSSES_SHOWN:
                findings.first_losses.append(change)
    return findings


def _was_only_saved_again(results: list[Remade], options: ConvertOptions) -> bool:
    """Returns whether a PDF's content is unchanged: every output is the same, and one covers every page legibly."""

    def shows_all(result: Remade) -> bool:
        is_whole = options.pages_wanted(result.operation, result.page_count) == result.page_count
        is_legible = set(result.warnings) <= {"ocr", "no_text:blank", "hidden_text", "downscaled"}
        return is_whole and is_legible and FORMATS[result.operation].writer != "tables"

    return all(result.is_as_before for result in results) and any(map(shows_all, results))


def _record(change: Change, folder: JobFolder) -> dict[str, object]:
    record = change._asdict()
    if chunks := record.pop("chunks"):
        before, now = set(chunks.before), set(chunks.now)
        record["chunks_added"] = [each for each in chunks.now if each not in before]
        record["chunks_removed"] = [each for each in chunks.before if each not in now]
        record["chunks_file"] = chunks.file and folder.relative(chunks.file)
    return record
