"""Makes the lines of an INPUT that holds the PDFs themselves: a folder, an S3 prefix or an archive."""

import hashlib
import itertools
import re
from collections.abc import Iterator

from pdffleet import s3
from pdffleet.errors import Failure, UsageError
from pdffleet.fetch.archives import byte_ranges
from pdffleet.inputs import archives
from pdffleet.inputs.entry import EntryMaker, printable
from pdffleet.inputs.folders import JOB_OUTPUTS, File, Listing, Skipped, refusal
from pdffleet.model.entry import Entry
from pdffleet.model.member import Member, address_of
from pdffleet.options.parts import AwsOptions


def digest(listing: Listing, aws: AwsOptions) -> str:
    """Returns a digest of the listing, which changes if its lines may have changed. No archive is read."""
    hasher = hashlib.sha256()
    for file in listing:
        if isinstance(file, File):
            try:
                state = file.is_archive and (file.validator or byte_ranges.open_file(file.address, aws).validator)
            except Failure as failure:
                state = failure.message
            hasher.update(ascii((file.address, file.shown, state)).encode())
        elif file.reason != JOB_OUTPUTS:  # so that a newly broken symbolic link is reported
            hasher.update(ascii(file).encode())
    return hasher.hexdigest()


def entries_of_pdf(number: int, file: File, maker: EntryMaker) -> list[Entry]:
    if file.address.startswith(s3.SCHEME):  # a key may contain anything, so it is not parsed as a line
        return [Entry(number, name, file.shown, file.address, _host(file)) for name in maker.defaults]
    entries = maker.entries_of_one(number, maker.defaults, file.address)
    return [entry if entry.problem else entry._replace(url=file.shown) for entry in entries]


def read_archive(file: File, maker: EntryMaker) -> Iterator[Entry]:
    omissions, number = archives.Omissions(), 0
    if not _is_text(file.address):
        raise UsageError(f"The path of the archive {file.shown!a} is not UTF-8. Rename it.")
    try:
        for number, (name, member) in enumerate(archives.members(file.address, maker.aws, omissions), 1):
            maker.require_operation(f"{file.shown} is an archive")
            yield from _entries_of_member(number, file, name, member, maker)
    except Failure as failure:
        raise refusal(file.shown, failure) from None
    omissions.report(maker.notice)
    if not number:
        raise UsageError(
            f"{file.shown} is an archive or a document with no PDF in it, and not a list. "
            "If it holds links, save them as .xlsx, .ods or CSV."
        )


def read(what: str, listing: Listing, maker: EntryMaker) -> Iterator[Entry]:
    omissions, numbers = archives.Omissions(), itertools.count(1)
    for file in listing:
        if isinstance(file, Skipped):
            omissions.skipped.setdefault(file.reason, []).append(printable(file.shown))
        elif file.is_archive and not maker.options.archives:
            omissions.unread_archives += 1
        elif file.is_archive and _is_text(file.address):
            yield from _entries_of_archive(numbers, file, maker, omissions)
        else:
            yield from entries_of_pdf(next(numbers), file, maker)
    if next(numbers) == 1:
        reasons = [f"{what} holds no .pdf file."]
        omissions.report(reasons.append)
        raise UsageError(" ".join(reasons))
    omissions.report(maker.notice)


def _entries_of_archive(
    numbers: Iterator[int], file: File, maker: EntryMaker, omissions: archives.Omissions
) -> Iterator[Entry]:
    try:
        for name, member in archives.members(file.address, maker.aws, omissions):
            yield from _entries_of_member(next(numbers), file, name, member, maker)
    except Failure as failure:
        omissions.damaged_archives += 1
        entries = _entries_of_member(next(numbers), file, "", archives.unreadable(file.shown, failure), maker)
        # Read permission can be granted without changing the file, so it must be listed again at the next run.
        yield from (entry._replace(unsettled=failure.code != "not_pdf") for entry in entries)


def _entries_of_member(number: int, file: File, name: str, member: Member, maker: EntryMaker) -> list[Entry]:
    url, source = f"{file.shown}#{name}" if name else file.shown, address_of(file.address, name)
    return [Entry(number, operation, url, source, _host(file), member=member) for operation in maker.defaults]


def _host(file: File) -> str:
    return s3.SCHEME + s3.split(file.address)[0] if file.address.startswith(s3.SCHEME) else ""


def _is_text(path: str) -> bool:
    return not re.search("[\ud800-\udfff]", path)
