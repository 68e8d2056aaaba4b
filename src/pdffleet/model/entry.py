"""A parsed line of an input list, ready to be stored in the ledger."""

from typing import NamedTuple

from pdffleet.model.formats import Operation
from pdffleet.model.member import Member


class Entry(NamedTuple):
    line: int
    operation: Operation | None
    url: str  # as given, without any password
    source: str | None = None  # as it is requested; None where there is a problem
    host: str = ""
    problem: str | None = None
    kept: str | None = None  # the --keep columns, as a JSON array
    member: Member | None = None  # where the source lies in its archive
    unsettled: bool = False  # it depends on more than the list's fingerprint covers, so the list is read at every run
