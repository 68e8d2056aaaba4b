"""Joins fragments into records, and decides which of their PDFs can be trusted.

Digests are checked only where there is a sign of damage, so changed bytes inside a plain WARC's payload go unnoticed.
"""

import contextlib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.fetch.archives.byte_ranges import RangedFile
from pdffleet.fetch.archives.findings import CannotContinue, Found
from pdffleet.fetch.archives.stream import FileStream, Stream
from pdffleet.fetch.archives.warc import fragments, headers
from pdffleet.fetch.archives.warc.fragments import Fragment
from pdffleet.fetch.archives.warc.gzip_members import GzipMembers
from pdffleet.fetch.archives.warc.lookahead import Lookahead
from pdffleet.model.member import BY_STRUCTURE, Member

_SLACK = 32  # bytes by which a length may be wrong, and still identify the record's end
_WHOLE_COPY = "get a whole copy of the archive"


class _Group(NamedTuple):
    """The fragments of one gzip member."""

    last: Fragment
    suspect_from: int | None  # where its damage may start, if it has any


def files(file: RangedFile, is_gzipped: bool) -> Iterator[Found]:
    """Yields the captured files. Damage that belongs to no known PDF comes last, as one member with an empty name."""
    members, places, is_cut, within = GzipMembers(file) if is_gzipped else None, 0, False, None
    while True:
        is_reported = False  # whether a PDF's row already reports the damage that ends these gzip members
        for record, suspect_from in _records(Stream(members) if members else FileStream(file), members):
            head, found = record.head, _found(record, suspect_from, members)
            if suspect_from is None and _is_cut(record) and not (members and members.is_damaged):
                is_cut, within = True, found
                continue
            if found:
                yield found
            if members and suspect_from is not None:
                size = (head.stated_end or 0) + len(headers.TERMINATOR) - head.offset
                is_reported = bool(head.member and record.gzip_start and members.is_one_member_lost(size))
            elif _may_hide_a_record(record):
                places += 1
        if members:
            places += 1 if members.is_damaged and not is_reported else 0
            is_cut = is_cut or members.is_cut
        if not (members := members and members.following):
            break
    if places:
        where = ("1 place" if places == 1 else f"{places:,} places") + (", and cut short" if is_cut else "")
        message = f"The archive is damaged in {where}. PDFs there may be missing, and the other records were read"
        yield Found("", Member(problem=("corrupt_pdf", f"{message}; {_WHOLE_COPY}.")))
    if is_cut and (not places or (within and within.member)):
        raise CannotContinue(is_cut=True, within=within)


def _records(stream: Stream, members: GzipMembers | None) -> Iterator[tuple[Fragment, int | None]]:
    """Yields each record, with the offset from which its gzip member may be damaged."""
    group, is_by_record = None, False
    with contextlib.closing(Lookahead(fragments.read(stream, members))) as ahead:
        for record in ahead:
            if members and not (group and record.head.offset <= group.last.head.offset):
                group = _group(record, ahead, members)
            if not _is_complete(record) and (last := _last_part(record, ahead, group if is_by_record else None)):
                ahead.drop_through(last)
                # Unless its end is confirmed, the joined record may contain real records.
                record = record._replace(tail=last.tail._replace(has_remains=True))
            is_by_record = record.is_gzip_member
            yield record, group.suspect_from if group else None


def _group(first: Fragment, ahead: Lookahead, members: GzipMembers) -> _Group:
    """Reads ahead to the end of a gzip member, since only its checksum shows whether its bytes are correct."""
    unsound = None
    for last in itertools.chain([first], ahead.ending_after(0)):
        if last.tail.gzip_end:
            return _Group(last, None)
        if unsound is None and not last.is_sound:
            unsound = last.head.offset
    return _Group(last, (first.head.offset if unsound is None else unsound) if members.is_damaged else None)


def _is_complete(first: Fragment) -> bool:
    """Returns whether the fragment is clearly a whole record, so that nothing needs joining to it."""
    tail = first.tail
    return first.is_gzip_member or (tail.is_before_header and (first.is_sound or tail.closes(first.head.stated_end)))


def _last_part(first: Fragment, ahead: Lookahead, group: _Group | None) -> Fragment | None:
    """Returns the fragment that ends this record, if the following fragments are really part of its payload.

    The last record inside a payload is not `is_sound`, since more payload or a second terminator follows it.
    """
    head, tail = first.head, first.tail
    for end in (head.stated_end, head.http_end):
        if end is None or end <= tail.following:
            continue
        near = itertools.islice(ahead.ending_after(end - _SLACK), 3)
        if not (last := min(near, key=lambda each: abs(each._replace(head=head).end - end), default=None)):
            continue
        miss = abs(last._replace(head=head).end - end)
        # A sound fragment counts only if the length is exact, and nothing shows that the record ended sooner.
        is_open = not head.member and (tail.end or 0) < head.payload
        if (miss == 0 and is_open) if last.is_sound else miss <= min(_SLACK, (end - tail.following) // 2):
            return last
    # If each record has its own gzip member, the record ends where the member does.
    if group and first.gzip_start and group.last.tail.gzip_end and not group.last.is_sound:
        return group.last
    return None


def _found(record: Fragment, suspect_from: int | None, members: GzipMembers | None) -> Found | None:
    head = record.head
    if not head.name:
        return None
    if not head.member:
        return Found(head.name, None)
    member = replace(head.member, size=max(0, record.end - head.payload))
    if (start := record.gzip_start) and (end := record.tail.gzip_end):
        member = replace(member, offset=start.packed, gzip_size=end.packed - start.packed)
    elif members:
        member = replace(member, solid=True, solid_start=members.start)

    if head.is_damaged or (suspect_from is not None and head.offset >= suspect_from and not head.digest):
        cause = "Its record's header" if suspect_from is None else "The gzip stream that holds its record"
        member = replace(member, problem=("corrupt_pdf", f"{cause} is damaged; {_WHOLE_COPY}."))
    elif suspect_from is not None and head.digest:
        member = replace(member, proof=head.digest)
    elif head.http_end and record.end < head.http_end:
        problem = headers.partial(f"{member.size:,} of {head.http_end - head.payload:,} bytes")
        member = replace(member, problem=member.problem or problem)
    elif not _is_confirmed(record) and not member.chunked:
        member = replace(member, proof=head.digest or BY_STRUCTURE)
    return Found(head.name, member)


def _is_confirmed(record: Fragment) -> bool:
    """Returns whether a Content-Length or a gzip boundary confirms the record's end."""
    end, stated, tail = record.end, record.head.stated_end, record.tail
    if end == record.head.http_end or (end == stated and tail.is_before_header):
        return True
    if stated is None or end < stated:
        return False
    is_little_more = tail.end == end <= stated + _SLACK and tail.is_before_header and not tail.has_remains
    return record.is_gzip_member or is_little_more


def _is_cut(record: Fragment) -> bool:
    """Returns whether the file ends within this record."""
    head, tail = record.head, record.tail
    if not tail.is_last or head.is_damaged:
        return tail.is_last and head.is_cut
    if tail.closes(head.stated_end) or record.is_sound:
        return False
    is_longer = (head.stated_end or 0) > tail.following
    return tail.end is None or (is_longer and not (tail.ends_as_pdf or record.is_gzip_member))


def _may_hide_a_record(record: Fragment) -> bool:
    """Returns whether this record may hide a lost PDF that no row reports."""
    head, tail = record.head, record.tail
    if head.member:  # if it runs far past a reliable end, the next record has lost its header
        is_end_known = tail.is_blanked or head.stated_end == head.http_end
        return is_end_known and record.end > (head.stated_end or record.end) + _SLACK and tail.has_remains
    if head.is_damaged:
        return True
    if _is_confirmed(record):
        return False
    # A capture may have been truncated before its bytes could show its type.
    is_unknown = head.name is not None and (tail.end is None or tail.end - head.payload < _SLACK)
    return (is_unknown and (head.stated_end or 0) > tail.following) or (tail.has_remains and not record.is_gzip_member)
