"""Lists an archive's PDFs for use as the lines of a list."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from pdffleet.errors import Failure, RunError
from pdffleet.fetch.archives import byte_ranges
from pdffleet.fetch.archives.findings import CannotContinue, LostDirectory
from pdffleet.fetch.archives.kinds import is_named_archive
from pdffleet.model.member import Member
from pdffleet.options.parts import AwsOptions
from pdffleet.store.ledger.member_index import MemberIndex

_WORKBOOK_PARTS = {"_rels/.rels", "xl/workbook.xml", "mimetype"}  # also found in other office documents
_PARTS_SEARCHED = 2000  # zip members that are searched for the parts of a workbook
_NAMES_SHOWN = 5


@dataclass
class Omissions:
    """Counts of the files that get no row, for the notices that report them."""

    unread_archives: int = 0
    inner_archives: int = 0
    other_files: int = 0
    damaged_archives: int = 0
    skipped: dict[str, list[str]] = field(default_factory=dict)  # names skipped in a folder, by reason

    def report(self, notice: Callable[[str], None]) -> None:
        for reason, names in self.skipped.items():
            notice(f"Skipped. {reason}: {len(names):,}, such as {', '.join(names[:_NAMES_SHOWN])}.")
        if count := self.unread_archives:
            left_out = "1 archive was" if count == 1 else f"{count:,} archives were"
            notice(f"{left_out} left out. To read the PDFs in zip, tar and WARC files, add --archives.")
        if count := self.inner_archives:
            notice(f"Archives inside an archive, which are not read: {count:,}. Unpack the outer one to read them.")
        if count := self.other_files:
            notice(f"Other files in archives, which get no row: {count:,}. In a zip or tar, only .pdf names are read.")
        if count := self.damaged_archives:
            notice(f"Archives that could not be read to their end: {count:,}. Each has a failed row.")


def is_workbook(path: str) -> bool:
    """Returns whether a zip file is a workbook, by its extension or else by its contents."""
    from pdffleet.fetch.archives import zip

    if path.lower().endswith((".xlsx", ".xlsm", ".ods")):
        return True
    if is_named_archive(path):
        return False
    with contextlib.suppress(CannotContinue, LostDirectory, Failure):
        parts = itertools.islice(zip.files(byte_ranges.open_file(path, AwsOptions())), _PARTS_SEARCHED)
        if any(name.lower().replace("\\", "/").lstrip("/") in _WORKBOOK_PARTS for name, *_ in parts):
            from pdffleet.inputs import workbooks  # imported late: it loads lxml, which most runs do not need

            return workbooks.has_sheets(path)
    return False


def members(address: str, aws: AwsOptions, omissions: Omissions) -> Iterator[tuple[str, Member]]:
    """Yields each PDF of an archive under a distinct name. An empty name stands for the archive itself."""
    from pdffleet.fetch.archives import listing  # imported late: most jobs need no archive reader

    with contextlib.closing(MemberIndex()) as names:
        for name, member, is_damage in listing.files(byte_ranges.open_file(address, aws)):
            omissions.damaged_archives += 1 if is_damage else 0
            if member:
                yield names.add("", name), member
            elif is_named_archive(name):
                omissions.inner_archives += 1
            else:
                omissions.other_files += 1


def unreadable(address: str, failure: Failure) -> Member:
    """Returns a failed member for an unreadable archive. A temporary failure raises, as a row would hide its PDFs."""
    if failure.retryable:
        raise RunError(f"{address} could not be listed. {failure.message}")
    remedy = " For an archive, run the job's own command again, since `retry` does not list archives."
    return Member(problem=(failure.code, failure.message + (remedy if failure.code == "http_error" else "")))


class MemberFinder:
    """Finds the members that lines name as ARCHIVE#MEMBER. Each archive is listed once, however many lines name it."""

    def __init__(self, aws: AwsOptions) -> None:
        self._aws = aws
        self._index = MemberIndex()

    def find(self, archive: str, name: str) -> Member:
        if not (absent := self._index.get(archive, "")):
            absent = self._list(archive)
            self._index.add(archive, "", absent)
        return self._index.get(archive, name) or absent

    def _list(self, archive: str) -> Member:
        """Indexes an archive, and returns the failed member to report for any name that it lacks."""
        absent = Member(
            problem=("not_found", "The archive has no PDF of this name; give it as INPUT to read them all.")
        )
        try:
            for name, member in members(archive, self._aws, Omissions()):
                if name:
                    self._index.add(archive, name, member)
                else:
                    absent = member
        except Failure as failure:
            return unreadable(archive, failure)
        return absent
