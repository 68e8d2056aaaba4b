"""Lists a zip file. zipfile would hold the whole directory in memory, and reads nothing of a file that has lost it."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from pdffleet.fetch.archives import byte_ranges
from pdffleet.fetch.archives.byte_ranges import RangedFile
from pdffleet.fetch.archives.findings import BrokenOff, Found, LostDirectory, is_named_pdf
from pdffleet.fetch.archives.kinds import ZIP_END, ZIP_MAGIC
from pdffleet.fetch.archives.stream import STEP, FileStream, Stream
from pdffleet.model.member import Compression, Member

_IN_DIRECTORY, _DESCRIPTOR = b"PK\x01\x02", b"PK\x07\x08"
_LOCAL = struct.Struct("<4s2xHH4xIIIHH")
_CENTRAL = struct.Struct("<4s4xHH4xIIIHHH8xI")
_END = struct.Struct("<12xII2x")
_END_64 = struct.Struct("<4s36xQQ")
_LOCATOR_64 = struct.Struct("<4s4xQ4x")
_LONGEST_COMMENT = 0xFFFF
_SEE_ZIP64 = 0xFFFFFFFF
_ZIP64_FIELD, _UNICODE_NAME_FIELD = 0x0001, 0x7075
_ENCRYPTED, _SIZES_FOLLOW = 0x1, 0x8  # flags
_STORED, _DEFLATED = 0, 8
_METHODS: dict[int, Compression] = {_STORED: "none", _DEFLATED: "deflate", 12: "bzip2", 14: "lzma"}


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
    headers = _from_directory(file, *directory) if directory else _from_the_start(file)
    return (_found(header) for header in headers if not header.name.endswith(("/", "\\")))


def _found(header: _Header) -> Found:
    if not is_named_pdf(header.name):
        return Found(header.name, None)
    if header.flags & _ENCRYPTED:
        message = "The zip file is encrypted, and --password opens only PDFs; unpack it, and give the folder as INPUT."
        return Found(header.name, Member(problem=("password_required", message)))
    if not (compression := _METHODS.get(header.method)):
        message = f"Zip's compression method {header.method} is not read; unpack it, and give the folder as INPUT."
        return Found(header.name, Member(problem=("not_pdf", message)))
    return Found(header.name, Member(header.offset, header.size, 0, header.checksum, header.unzipped_size, compression))


def _find_directory(file: RangedFile) -> tuple[int, int] | None:
    """Returns the directory's start and end. It must end where its end record starts, as a member may hold one too."""
    base = max(0, file.size - _LONGEST_COMMENT - _END.size - _LOCATOR_64.size - _END_64.size)
    tail = byte_ranges.read(file, base, file.size - base)
    at = max(0, len(tail) - _END.size + len(ZIP_END))
    while (at := tail.rfind(ZIP_END, 0, at)) >= 0:
        (size, start), end = _END.unpack_from(tail, at), base + at
        if at >= _LOCATOR_64.size and tail.startswith(b"PK\x06\x07", at - _LOCATOR_64.size):
            end = _LOCATOR_64.unpack_from(tail, at - _LOCATOR_64.size)[1]
            record = byte_ranges.read(file, min(end, file.size), _END_64.size).ljust(_END_64.size)
            signature, size, start = _END_64.unpack(record)
            if signature != b"PK\x06\x06":
                continue
        if start + size == end:
            return start, end
    return None


def _from_directory(file: RangedFile, start: int, end: int) -> Iterator[_Header]:
    stream = FileStream(file, start)
    while stream.position < end:
        fixed = stream.read(_CENTRAL.size).ljust(_CENTRAL.size)
        signature, flags, method, checksum, size, unzipped, name, extra, comment, offset = _CENTRAL.unpack(fixed)
        if signature != _IN_DIRECTORY or stream.position + name + extra + comment > end:
            raise BrokenOff(is_cut=False)
        yield _header(stream.read(name), stream.read(extra), flags, method, checksum, [unzipped, size, offset])
        stream.skip(comment)


def _from_the_start(file: RangedFile) -> Iterator[_Header]:
    stream = FileStream(file)
    while header := local_header(stream):
        if header.flags & _SIZES_FOLLOW:
            whole = _measured(header, stream)
        else:
            whole = header if stream.skip(header.size) else None
        if not whole:
            raise BrokenOff(not stream.peek(1), within=_found(header))
        yield whole
    if stream.peek(len(_IN_DIRECTORY)) == _IN_DIRECTORY:
        raise LostDirectory
    raise BrokenOff(len(stream.peek(_LOCAL.size)) < _LOCAL.size)


def local_header(stream: Stream) -> _Header | None:
    offset, fixed = stream.position, stream.peek(_LOCAL.size)
    if len(fixed) < _LOCAL.size or not fixed.startswith(ZIP_MAGIC):
        return None
    _, flags, method, checksum, size, unzipped, name, extra = _LOCAL.unpack(stream.read(_LOCAL.size))
    if len(rest := stream.read(name + extra)) < name + extra:
        return None
    return _header(rest[:name], rest[name:], flags, method, checksum, [unzipped, size, 0])._replace(offset=offset)


def _header(name: bytes, extra: bytes, flags: int, method: int, checksum: int, numbers: list[int]) -> _Header:
    """`numbers` are the two sizes and the offset, in the order in which zip64 gives those that are too large."""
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
        text = name.decode()  # many programs write UTF-8 without its flag
    except UnicodeDecodeError:
        text = name.decode("cp437")
    unzipped, size, offset = numbers
    return _Header(text, flags, method, checksum, unzipped, size, offset, _ZIP64_FIELD in fields)


def _measured(header: _Header, stream: Stream) -> _Header | None:
    """Measures a member that was written to a pipe, which ends at the descriptor that gives its true size."""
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
