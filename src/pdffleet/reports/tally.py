"""A job's counts of lines: in total, and by cause of failure and host."""

from collections import Counter
from dataclasses import dataclass, field

from pdffleet.model.formats import FORMATS
from pdffleet.model.warnings import codes_of
from pdffleet.options.types import page_ranges
from pdffleet.reports.refresh import RefreshReport
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger

HOSTS_SHOWN = 5


@dataclass
class Cause:
    code: str
    http_status: int | None
    example: str
    lines: int = 0
    hosts: list[tuple[str, int]] = field(default_factory=list)  # those with the most such lines
    host_count: int = 0

    @property
    def label(self) -> str:
        return label_of(self.code, self.http_status)


def label_of(code: str, http_status: int | None) -> str:
    return f"{code} {http_status}" if http_status else code


@dataclass
class ForecastText:
    """A forecast, formatted as text for the user."""

    title: str
    figures: list[tuple[str, str]]
    notes: list[str]

    def as_lines(self) -> list[str]:
        width = max(len(name) for name, _ in self.figures)
        return [f"{self.title}:", *(f"  {name:{width}}  {figure}" for name, figure in self.figures), *self.notes]


@dataclass
class Tally:
    total: int = 0
    ok: int = 0
    failed: int = 0
    retryable: int = 0
    causes: list[Cause] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)
    warning_cases: Counter[str] = field(default_factory=Counter)
    refreshed: RefreshReport | None = None  # where this run has ended a refresh
    sample: int | None = None  # the number of sources that --sample limits the job to
    forecast: ForecastText | None = None  # where this run has ended a sample

    @property
    def waiting(self) -> int:
        return self.total - self.ok - self.failed

    @property
    def errors(self) -> dict[str, int]:
        by_code: Counter[str] = Counter()
        for cause in self.causes:
            by_code[cause.code] += cause.lines
        return dict(by_code.most_common())


def tally(ledger: Ledger, hosts_shown: int = HOSTS_SHOWN) -> Tally:
    totals = Tally(sample=ledger.job.sample_size)
    causes: dict[tuple[str, int | None], Cause] = {}
    for code, status, host, warnings, is_waiting, lines, retryable, example in reports.groups(ledger):
        totals.total += lines
        if is_waiting:
            continue
        if code is None:
            totals.ok += lines
            cases = (warnings or "").split()
            totals.warning_cases.update(dict.fromkeys(cases, lines))
            totals.warnings.update(dict.fromkeys(codes_of(cases), lines))
            continue
        totals.failed += lines
        totals.retryable += retryable
        cause = causes.setdefault((code, status), Cause(code, status, example))
        cause.lines += lines
        cause.host_count += bool(host)
        if host and len(cause.hosts) < hosts_shown:
            cause.hosts.append((host, lines))
    totals.causes = sorted(causes.values(), key=lambda cause: -cause.lines)
    return totals


def texts_cut_short(ledger: Ledger, pages: str) -> int:
    """Returns how many PDFs have pages that --pages left out of their text. Images of only the cover are normal."""
    read_through = 0
    for first, last in page_ranges(pages):
        if first <= read_through + 1:
            read_through = max(read_through, last)
    texts = sum(row.bit for row in FORMATS.values() if "text" in row.needs)
    return reports.sources_with_more_pages(ledger, texts, read_through)
