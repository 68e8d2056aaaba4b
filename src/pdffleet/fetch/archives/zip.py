"""Lists a zip file's members. `zipfile` loads the whole directory into memory, and reads nothing if it is lost."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from pdffleet.errors import Failure
from pdffleet.fetch import sniff
from pdffleet.fetch.archives import byte_ranges
from pdffleet.fetch.archives.byte_ranges import RangedFile
from pdffleet.fetch.archives.findings import CannotContinue, Found, LostDirectory, is_named_pdf
from pdffleet.fetch.archives.kinds import EARLY_ZIP_PART, ZIP_END, ZIP_MAGIC
from pdffleet.fetch.archives.stream import STEP, FileStream, Stream
from pdffleet.model.member import Compression, Member

_IN_DIRECTORY, _DESCRIPTOR = b"PK\x01\x02", b"PK\x07\x08"
_LOCAL = struct.Struct("<4s2xHH4xIIIHH")
_CENTRAL = struct.Struct("<4s4xHH4xIIIHHH8xI")
_END = struct.Struct("<4xH6xII2x")
_END_64 = struct.Struct("<16xI20xQQ")
_LOCATOR_64 = 20  # bytes
_LONGEST_COMMENT = 0xFFFF
_SEE_ZIP64 = 0xFFFFFFFF
_ZIP64_FIELD, _UNICODE_NAME_FIELD = 0x0001, 0x7075
_ENCRYPTED, _SIZES_FOLLOW = 0x1, 0x8  # flags
_STORED, _DEFLATED = 0, 8
_METHODS: dict[int, Compression] = {_STORED: "none", _DEFLATED: "deflate", 12: "bzip2", 14: "lzma", 93: "zstd"}
_SPLIT = "This is one part of a split zip file. Join the parts with `zip -s 0 NAME.zip --out whole.zip`, and give that."


class _Directory(NamedTuple):
    start: int
    end: int
    shift: int  # bytes that precede the zip data, and that its offsets do not count
    is_split: bool


class _Header(NamedTuple):
    name: str
    flags: int
    method: int
    checksum: int
    unzipped_size: int
    size: int
    offset: int
    is_zip64: bool


def files(file: RangedFile) -> Iterator[Found]:
    directory = _find_directory(file)
    if directory and not (directory.shift or directory.is_split):
        headers = _from_directory(file, directory)
    else:
        headers = _without_plain_directory(file, directory)
    return (_found(header) for header in headers if not header.name.endswith(("/", "\\")))


def _without_plain_directory(file: RangedFile, directory: _Directory | None) -> Iterator[_Header]:
    """Reads a zip file that follows other bytes, is split, or has lost its directory."""
    head = byte_ranges.read(file, 0, STEP)
    # A split file starts with a descriptor's signature. Some programs give an unsplit file the disk number 1.
    is_split = bool(directory and directory.is_split and not head.startswith(ZIP_MAGIC))
    if (is_split and not head.startswith(_DESCRIPTOR)) or (not directory and EARLY_ZIP_PART.search(file.address)):
        raise Failure("not_pdf", _SPLIT)
    first = 0 if head.startswith(ZIP_MAGIC) else found.start() if (found := sniff.ZIP_MEMBER.search(head)) else None
    # If a member precedes the directory's own data, the directory belongs to a nested or an appended zip file.
    if directory and not is_split and 0 <= directory.shift <= (directory.shift if first is None else first):
        return _from_directory(file, directory)
    if first is None and not head.startswith(b"PK"):
        raise Failure("not_pdf", f"This is {sniff.describe(head)}, not a zip file that can be read.")
    return _from_the_start(FileStream(file, first or 0))


def _found(header: _Header) -> Found:
    if not is_named_pdf(header.name):
        return Found(header.name, None)
    if header.flags & _ENCRYPTED:
        message = "The zip file is encrypted, and --password opens only PDFs; unpack it, and give the folder as INPUT."
        return Found(header.name, Member(problem=("password_required", message)))
    if not (compression := _METHODS.get(header.method)):
        message = f"Zip's compression method {header.method} is not supported; unpack it, and give the folder as INPUT."
        return Found(header.name, Member(problem=("not_pdf", message)))
    return Found(header.name, Member(header.offset, header.size, 0, header.checksum, header.unzipped_size, compression))


def _find_directory(file: RangedFile) -> _Directory | None:
    """Returns the last directory that ends where its end record starts, or None if more members follow it."""
    base = max(0, file.size - _LONGEST_COMMENT - _END.size - _LOCATOR_64 - _END_64.size)
    tail = byte_ranges.read(file, base, file.size - base)
    at = max(0, len(tail) - _END.size + len(ZIP_END))
    of_a_part = None
    while (at := tail.rfind(ZIP_END, 0, at)) >= 0:
        (disk, size, start), end = _END.unpack_from(tail, at), base + at
        if at >= _LOCATOR_64 and tail.startswith(b"PK\x06\x07", at - _LOCATOR_64):
            if (record := tail.rfind(b"PK\x06\x06", 0, max(0, at - _LOCATOR_64 - _END_64.size + 4))) < 0:
                continue
            (disk, size, start), end = _END_64.unpack_from(tail, record), base + record
        directory = _Directory(end - size, end, end - size - start, bool(disk))
        if not directory.shift or (directory.shift > 0 and byte_ranges.read(file, end - size, 4) == _IN_DIRECTORY):
            return None if sniff.ZIP_MEMBER.search(tail, at) else directory
        if disk:
            of_a_part = directory
    return of_a_part


def _from_directory(file: RangedFile, directory: _Directory) -> Iterator[_Header]:
    """Yields the directory's entries. If it is damaged, the remaining members are found by their local headers."""
    latest, is_in_order = -1, True
    try:
        for header in _entries(file, directory):
            latest, is_in_order = header.offset, is_in_order and header.offset > latest
            yield header
    except CannotContinue:
        if not is_in_order:  # then the remaining members cannot be identified
            raise
        yield from (header for header in _from_the_start(FileStream(file, directory.shift)) if header.offset > latest)


def _entries(file: RangedFile, directory: _Directory) -> Iterator[_Header]:
    stream, end = FileStream(file, directory.start), directory.end
    while stream.position < end:
        fixed = stream.read(_CENTRAL.size).ljust(_CENTRAL.size)
        signature, flags, method, checksum, size, unzipped, name, extra, comment, offset = _CENTRAL.unpack(fixed)
        if signature != _IN_DIRECTORY or stream.position + name + extra + comment > end:
            raise CannotContinue(is_cut=False)
        header = _header(stream.read(name), stream.read(extra), flags, method, checksum, [unzipped, size, offset])
        stream.skip(comment)
        is_followed = stream.position == end or stream.peek(len(_IN_DIRECTORY)) == _IN_DIRECTORY
        if not is_followed and ("\0" in header.name or not header.name):  # the damage starts within this entry
            raise CannotContinue(is_cut=False)
        yield header._replace(offset=header.offset + directory.shift)


def _from_the_start(stream: Stream) -> Iterator[_Header]:
    while header := local_header(stream):
        if header.flags & _SIZES_FOLLOW:
            whole = _measured(header, stream)
        else:
            whole = header if stream.skip(header.size) else None
        if not whole:
            raise CannotContinue(not stream.peek(1), within=_found(header))
        yield whole
        # Another zip file may follow the directory.
        if stream.peek(len(_IN_DIRECTORY)) == _IN_DIRECTORY and not stream.find(sniff.ZIP_MEMBER):
            raise LostDirectory
    raise CannotContinue(len(stream.peek(_LOCAL.size)) < _LOCAL.size)


def local_header(stream: Stream) -> _Header | None:
    offset, fixed = stream.position, stream.peek(_LOCAL.size)
    if len(fixed) < _LOCAL.size or not fixed.startswith(ZIP_MAGIC):
        return None
    _, flags, method, checksum, size, unzipped, name, extra = _LOCAL.unpack(stream.read(_LOCAL.size))
    if len(rest := stream.read(name + extra)) < name + extra:
        return None
    return _header(rest[:name], rest[name:], flags, method, checksum, [unzipped, size, 0])._replace(offset=offset)


def _header(name: bytes, extra: bytes, flags: int, method: int, checksum: int, numbers: list[int]) -> _Header:
    """Builds a header. `numbers` is [unzipped size, size, offset], the order in which zip64 stores large values."""
    fields, at = {}, 0
    while at + 4 <= len(extra):
        kind, length = struct.unpack_from("<HH", extra, at)
        fields[kind], at = extra[at + 4 : at + 4 + length], at + 4 + length
    large = fields.get(_ZIP64_FIELD, b"")
    for index, number in enumerate(numbers):
        if number == _SEE_ZIP64 and len(large) >= 8:
            numbers[index], large = int.from_bytes(large[:8], "little"), large[8:]
    if (unicode := fields.get(_UNICODE_NAME_FIELD, b""))[1:5] == zlib.crc32(name).to_bytes(4, "little"):
        name = unicode[5:]
    try:
        text = name.decode()  # many programs write UTF-8 without setting the UTF-8 flag
    except UnicodeDecodeError:
        text = name.decode("cp437")
    unzipped, size, offset = numbers
    return _Header(text, flags, method, checksum, unzipped, size, offset, _ZIP64_FIELD in fields)


def _measured(header: _Header, stream: Stream) -> _Header | None:
    """Returns a streamed member's header, completed with the sizes and checksum in the descriptor after its data."""
    start, narrow, wide = stream.position, struct.Struct("<4xIII"), struct.Struct("<4xIQQ")
    while len(window := stream.peek(STEP)) >= narrow.size:
        if (at := window.find(_DESCRIPTOR)) < 0:
            stream.skip(len(window) - len(_DESCRIPTOR) + 1)
            continue
        stream.skip(at)
        layout = wide if header.is_zip64 or stream.position - start >= _SEE_ZIP64 else narrow
        checksum, size, unzipped = layout.unpack(stream.peek(layout.size).ljust(layout.size))
        if size == stream.position - start and stream.skip(layout.size):
            return header._replace(checksum=checksum, size=size, unzipped_size=unzipped)
        stream.skip(1)
    stream.skip(len(window))
    return None
