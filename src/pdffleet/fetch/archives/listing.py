"""Finds an archive's PDFs in one pass."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from pdffleet.errors import ErrorCode, Failure
from pdffleet.fetch import sniff, urls
from pdffleet.fetch.archives import tar, warc, zip
from pdffleet.fetch.archives.byte_ranges import RangedFile
from pdffleet.fetch.archives.findings import BrokenOff, Found, LostDirectory
from pdffleet.fetch.archives.gunzip import Gunzip
from pdffleet.fetch.archives.kinds import GZIP_MAGIC, kind_of
from pdffleet.fetch.archives.stream import STEP, FileStream, Stream
from pdffleet.model.member import Member
from pdffleet.redaction import redact_listed

_UNPRINTABLE = re.compile("[\0-\x1f\x7f\udc80-\udcff]")
_GZIP_TRAILER = 64  # bytes, to spare, from a record's last data to the end of its stream's checksum


def files(file: RangedFile) -> Iterator[Found]:
    """Names are printable. Damage comes last, as the problem of the PDF that it hit, or of a member with no name."""
    stream: Stream = FileStream(file)
    head, unpacker = stream.peek(STEP), None
    if not (kind := kind_of(head)):
        raise Failure("not_pdf", f"This is {sniff.describe(head)}, not a zip, tar or WARC file that can be read.")
    if head.startswith(GZIP_MAGIC):
        stream = Stream(unpacker := Gunzip(stream))
    try:
        if kind == "warc":
            yield from map(_with_target, _captures(stream, unpacker))
        else:
            for name, member, _ in zip.files(file) if kind == "zip" else tar.files(stream):
                yield Found(_printable(name), replace(member, solid=True) if member and unpacker else member)
        if unpacker and (unpacker.is_cut or unpacker.is_damaged):
            raise BrokenOff(unpacker.is_cut)
    except BrokenOff as end:
        damage = Member(problem=_problem(end.is_cut and not (unpacker and unpacker.is_damaged)))
        if end.within and end.within.member:
            found = Found(_printable(end.within.name), damage, is_damage=True)
            yield _with_target(found) if kind == "warc" else found
        else:
            yield Found("", damage, is_damage=True)
    except LostDirectory:
        message = "The zip file's directory is cut or damaged. Its members were found without it, and none is missing."
        yield Found("", Member(problem=("truncated", message)), is_damage=True)


def _problem(is_cut: bool) -> tuple[ErrorCode, str]:
    rest = "Its earlier members were read, and any later ones are missing; get a whole copy of it."
    if is_cut:
        return "truncated", f"The archive is cut short. {rest}"
    return "corrupt_pdf", f"The archive is damaged. {rest}"


def _captures(stream: Stream, unpacker: Gunzip | None) -> Iterator[Found]:
    while warc.has_record(stream):
        start = unpacker.stream_start if unpacker else None
        if not (found := warc.read_record(stream)):
            continue
        if (member := found.member) and unpacker and start:
            if start.unpacked == member.offset:
                size = unpacker.packed.position - start.packed + _GZIP_TRAILER
                member = replace(member, offset=start.packed, gzip_size=size)
            else:
                member = replace(member, solid=True)
        yield Found(_printable(found.name), member)


def _printable(name: str) -> str:
    return _UNPRINTABLE.sub(lambda match: f"%{ord(match[0]) & 0xFF:02X}", name[: urls.LONGEST_LINK])


def _with_target(found: Found) -> Found:
    """Notes the link that a crawl's PDF is named by, without its user info."""
    if not found.member:
        return found
    name = redact_listed(found.name)
    return found._replace(name=name or "record", member=replace(found.member, target=name or None))
