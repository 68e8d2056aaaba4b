"""A job's state and counts, as `pdffleet status` reports them."""

import time
from typing import Literal, NamedTuple

from pdffleet.reports import tally
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports

State = Literal["running", "on_aws", "stopped", "sampled", "finished"]

HOSTS_IN_JSON = 100  # for each cause
_JSON_FORMAT = 1  # increases only if a key is removed or changes its meaning


class Status(NamedTuple):
    state: State
    open_on_aws: bool
    totals: tally.Tally
    started: float | None  # the latest run that had work to do
    last_result: float | None
    ended: float | None

    def as_json(self) -> dict[str, object]:
        """Returns the status as JSON-ready data. Users' scripts rely on every key."""
        totals = self.totals
        return {
            "format": _JSON_FORMAT,
            "state": self.state,
            "open_on_aws": self.open_on_aws,
            "sample": totals.sample,
            "lines": {name: getattr(totals, name) for name in ("total", "ok", "failed", "waiting", "retryable")},
            "errors": totals.errors,
            "causes": [
                {
                    "code": cause.code,
                    "http_status": cause.http_status,
                    "lines": cause.lines,
                    "example": cause.example,
                    "hosts": dict(cause.hosts),
                    "host_count": cause.host_count,
                }
                for cause in totals.causes
            ],
            "warnings": dict(totals.warnings.most_common()),
            "started_at": _iso(self.started),
            "updated_at": _iso(self.last_result),
            "finished_at": _iso(self.ended),
            "seconds": None if self.seconds is None else round(self.seconds, 1),
        }

    @property
    def seconds(self) -> float | None:
        """The duration of the latest run: so far, to its end, or to its last result if it was stopped."""
        until = time.time() if self.state == "running" else self.ended or self.last_result
        return max(0, until - self.started) if self.started and until else None


def of(folder: JobFolder, hosts_shown: int = tally.HOSTS_SHOWN) -> Status:
    with folder.opened() as ledger:
        in_use = folder.in_use()  # first, or a job that ends meanwhile would seem to have been stopped
        reports.freeze(ledger)
        totals, open_on_aws = tally.tally(ledger, hosts_shown), bool(ledger.job.cloud_job)
        has_ended = bool(ledger.job.summary_stamp)
        times = ledger.job.started, reports.last_result_at(ledger), ledger.job.ended if has_ended else None
    state: State
    if in_use:
        state = "running"
    elif has_ended:
        state = "sampled" if totals.sample else "finished"
    else:
        state = "on_aws" if open_on_aws and totals.waiting else "stopped"
    return Status(state, open_on_aws, totals, *times)


def _iso(seconds: float | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)) if seconds else None
