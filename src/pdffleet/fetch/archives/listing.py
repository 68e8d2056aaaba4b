"""Lists an archive's PDFs in one pass."""

import math
import pickle
import re
import tempfile
from collections.abc import Iterator

from msgspec.structs import replace

from pdffleet.errors import ErrorCode, Failure
from pdffleet.fetch import sniff, urls
from pdffleet.fetch.archives import tar, zip
from pdffleet.fetch.archives.byte_ranges import RangedFile
from pdffleet.fetch.archives.findings import CannotContinue, Found, LostDirectory
from pdffleet.fetch.archives.gunzip import Gunzip
from pdffleet.fetch.archives.kinds import GZIP_MAGIC, kind_of
from pdffleet.fetch.archives.stream import STEP, FileStream, Stream
from pdffleet.fetch.archives.warc import records
from pdffleet.fetch.archives.warc.headers import NO_NAME
from pdffleet.model.member import Member
from pdffleet.redaction import redact_listed

_FAILED_CHECKSUM = (
    "The archive fails gzip's checksum, so this member or another has wrong bytes; "
    "get a whole copy of it, or unpack it and give the folder as INPUT."
)
_UNPRINTABLE = re.compile("[\0-\x1f\x7f\udc80-\udcff]")


def files(file: RangedFile) -> Iterator[Found]:
    """Yields each file in the archive, under a printable name.

    Damage is reported as the `problem` of the PDF that it affects, or else of a final member with an empty name.
    """
    stream: Stream = FileStream(file)
    head, unpacker = stream.peek(STEP), None
    if not (kind := kind_of(head, file.address)):
        raise Failure("not_pdf", f"This is {sniff.describe(head)}, not a zip, tar or WARC file that can be read.")
    if kind == "unread":
        raise Failure("not_pdf", f"This is {sniff.describe(head)}; unpack it first, since only gzip is supported.")
    if kind == "tar" and head.startswith(GZIP_MAGIC):
        stream = Stream(unpacker := Gunzip(stream))
    try:
        if kind == "warc":
            has_lost_magic = file.address.lower().endswith(".gz") and b"\nWARC-" not in head
            yield from map(_with_target, records.files(file, head.startswith(GZIP_MAGIC) or has_lost_magic))
        else:
            listed = zip.files(file) if kind == "zip" else tar.files(stream)
            for name, member, _ in _in_gzip(listed, unpacker) if unpacker else listed:
                yield Found(_printable(name), member)
        if unpacker and (unpacker.is_cut or unpacker.is_damaged):
            raise CannotContinue(unpacker.is_cut)
    except CannotContinue as end:
        damage = Member(problem=_problem(end.is_cut and not (unpacker and unpacker.is_damaged)))
        if end.within and end.within.member:
            found = Found(_printable(end.within.name), damage, is_damage=True)
            yield _with_target(found) if kind == "warc" else found
        else:
            yield Found("", damage, is_damage=True)
    except LostDirectory:
        message = (
            "The zip file's directory is cut or damaged. Its members were found without it, "
            "and none is missing unless the file was joined from several."
        )
        yield Found("", Member(problem=("truncated", message)), is_damage=True)


def _in_gzip(listed: Iterator[Found], unpacker: Gunzip) -> Iterator[Found]:
    """Yields a gzipped tar's members, buffered in a temporary file until gzip's trailing checksum has been read.

    If the damage breaks the tar's structure, its position is known. If only the checksum fails, any member may be
    wrong.
    """
    with tempfile.TemporaryFile() as held:
        count, suspect_from, end = 0, math.inf, None
        try:
            for found in listed:
                pickle.dump(found, held)
                count += 1
            suspect_from = unpacker.stream_start.unpacked if unpacker.is_damaged else math.inf
        except CannotContinue as broken:
            end = broken
        held.seek(0)
        for name, member, _ in (pickle.load(held) for _ in range(count)):
            if member and not member.problem and member.offset + member.header + member.size > suspect_from:
                member = Member(problem=("corrupt_pdf", _FAILED_CHECKSUM))
            yield Found(name, member and replace(member, solid=True))
    if end:
        raise end


def _problem(is_cut: bool) -> tuple[ErrorCode, str]:
    rest = "Its earlier members were read, and any later ones are missing; get a whole copy of it."
    if is_cut:
        return "truncated", f"The archive is cut short. {rest}"
    return "corrupt_pdf", f"The archive is damaged. {rest}"


def _printable(name: str) -> str:
    return _UNPRINTABLE.sub(lambda match: f"%{ord(match[0]) & 0xFF:02X}", name[: urls.LONGEST_LINK])


def _with_target(found: Found) -> Found:
    """Returns a crawl's PDF with its captured link as `target`, and any user name and password redacted."""
    name = redact_listed(_printable(found.name))
    if not (found.member and name):
        return found._replace(name=name)
    return found._replace(name=name, member=replace(found.member, target=None if name == NO_NAME else name))
