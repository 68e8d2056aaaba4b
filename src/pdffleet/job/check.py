"""Checks a list for bad lines, missing files and repeats, without requesting any link."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from pdffleet import filesystem
from pdffleet.fetch.http import guard
from pdffleet.fetch.sources.permission import may_read
from pdffleet.inputs import reader
from pdffleet.inputs.entry import printable
from pdffleet.model import member
from pdffleet.model.task import NO_HOST, is_site
from pdffleet.options.parts import Options
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger

LINES_SHOWN = 50  # of each kind
_TOP = 10


@dataclass
class Lines:
    """A count of lines, with the line number and text of the first few."""

    count: int = 0
    first: list[tuple[int, str]] = field(default_factory=list)

    def add(self, number: int, text: str) -> None:
        self.count += 1
        if self.count <= LINES_SHOWN:
            self.first.append((number, printable(text)))


class Findings(NamedTuple):
    rows: reports.ListFindings
    missing: Lines  # lines that name a missing or forbidden file or, in an untrusted list, a forbidden host
    skipped: dict[str, Lines]  # by reason


def check(source: reader.Input, options: Options, notice: Callable[[str], None] = lambda text: None) -> Findings:
    missing = Lines()
    skipped: dict[str, Lines] = {}

    def skip(number: int, reason: str, text: str) -> None:
        skipped.setdefault(reason, Lines()).add(number, text)

    entries = reader.read(source, options.list, skip, options.aws, notice)
    with filesystem.temporary_folder() as scratch, JobFolder(Path(scratch, "job")).opened_for_writing() as ledger:
        ledger.take_list(entries, None, ())
        for number, as_listed, host, path in reports.lines_on(ledger, [NO_HOST, *_refused_hosts(ledger, options)]):
            file = member.split(path)[0] if member.is_member(path) else path
            if host or not (may_read(file, options.list.readable) and os.path.isfile(file)):
                missing.add(number, as_listed)
        return Findings(reports.list_findings(ledger, LINES_SHOWN, _TOP), missing, skipped)


def _refused_hosts(ledger: Ledger, options: Options) -> list[str]:
    """Returns the buckets and the private hosts that an untrusted list may not use, judging by name only."""

    def is_refused(host: str) -> bool:
        if not is_site(host):
            return not may_read(host, options.list.readable)
        return not options.fetch.private_allowed and guard.is_plainly_private(urlsplit(f"//{host}").hostname or "")

    return [] if options.list.readable is None else list(filter(is_refused, reports.hosts(ledger)))
