"""A job's counts: in all, and by cause and host."""

from collections import Counter
from dataclasses import dataclass, field

from pdffleet.job.ledger import Ledger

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
        return f"{self.code} {self.http_status}" if self.http_status else self.code


@dataclass
class Tally:
    total: int = 0
    ok: int = 0
    failed: int = 0
    may_pass: int = 0
    causes: list[Cause] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)

    @property
    def waiting(self) -> int:
        return self.total - self.ok - self.failed

    @property
    def errors(self) -> dict[str, int]:
        by_code: Counter[str] = Counter()
        for cause in self.causes:
            by_code[cause.code] += cause.lines
        return dict(by_code.most_common())


def count(ledger: Ledger) -> tuple[int, int, int]:
    """Lines done, failed and in all."""
    done, failed, total = ledger.database.execute("""
        SELECT count(*) - count(task) + count(finished), count(*) - count(task) + count(error), count(*)
        FROM lines LEFT JOIN results USING (task, operation)""").fetchone()
    return done, failed, total


def tally(ledger: Ledger) -> Tally:
    totals = Tally()
    causes: dict[tuple[str, int | None], Cause] = {}
    groups = ledger.database.execute("""
        SELECT iif(task IS NULL, 'bad_line', error) AS code, iif(error = 'http_error', http_status, NULL) AS status,
               iif(error IS NULL, '', host) AS site, warnings, count(*) AS size, count(finished), total(may_pass),
               coalesce(message, problem)
        FROM lines LEFT JOIN results USING (task, operation) LEFT JOIN tasks ON id = task
        GROUP BY code, status, site, warnings ORDER BY size DESC""")
    for code, status, host, warnings, lines, finished, may_pass, example in groups:
        totals.total += lines
        if code is None:
            totals.ok += finished
            totals.warnings.update(dict.fromkeys((warnings or "").split(), lines))
            continue
        totals.failed += lines
        totals.may_pass += int(may_pass)
        cause = causes.setdefault((code, status), Cause(code, status, example))
        cause.lines += lines
        cause.host_count += bool(host)
        if host and len(cause.hosts) < HOSTS_SHOWN:
            cause.hosts.append((host, lines))
    totals.causes = sorted(causes.values(), key=lambda cause: -cause.lines)
    return totals
