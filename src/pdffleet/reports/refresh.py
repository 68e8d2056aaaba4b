"""Opens a refresh, and at its end tells what it found."""

import os
from dataclasses import dataclass

import msgspec

from pdffleet.errors import UsageError
from pdffleet.store.job_folder import JobFolder, replacing
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.refresh import Change, Verdict

REPORT = "refresh.jsonl"
_LOSSES_SHOWN = 5


@dataclass
class Findings:
    counts: dict[Verdict, int]
    first_losses: list[Change]  # gone, or changed into what cannot be converted
    report: str

    def told(self) -> list[str]:
        lines = [
            f"{'Gone' if each.change == 'gone' else 'Changed, and not converted anew'} ({each.error}): "
            f"line {each.line}, {each.url}"
            for each in self.first_losses
        ]
        if sum(self.counts.values()) > self.counts.get("unchanged", 0):
            lines.append(f"All but the unchanged sources are listed in {self.report}")
        if self.counts.get("unchecked"):
            lines.append("To check the sources that did not answer, run it with --refresh again.")
        return [*lines, self.in_all()]

    def in_all(self) -> str:
        shown: list[Verdict] = ["new", "changed", "unchanged", "gone"]
        counts = [f"{self.counts.get(verdict, 0):,} {verdict}" for verdict in shown]
        if unchecked := self.counts.get("unchecked"):
            counts.append(f"{unchecked:,} that could not be checked and keep their outputs")
        if failed := self.counts.get("failed"):
            counts.append(f"{failed:,} with no output")
        return f"Sources refreshed: {', '.join(counts)}."


def begin(ledger: Ledger, folder: JobFolder) -> None:
    if os.path.lexists(folder.root / REPORT) and not ledger.job.owns_refresh_report:
        raise UsageError(f"{folder.root / REPORT} is not pdffleet's, and --refresh would overwrite it. Move it.")
    with ledger.changing():
        ledger.job.owns_refresh_report = ledger.job.is_refreshing = True
        ledger.refresh.mark()


def report(ledger: Ledger, folder: JobFolder) -> Findings:
    findings = Findings(ledger.refresh.counts(), [], str(folder.shown.parent / folder.relative(REPORT)))
    with replacing(folder.root / REPORT, folder.scratch) as file:
        for change in ledger.refresh.changes():
            file.write(msgspec.json.encode(change._asdict()) + b"\n")
            if change.change in ("gone", "changed") and change.error and len(findings.first_losses) < _LOSSES_SHOWN:
                findings.first_losses.append(change)
    return findings
