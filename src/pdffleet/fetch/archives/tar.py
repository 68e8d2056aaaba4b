"""Lists the members of a tar file."""

import re
import tarfile
import zlib
from collections.abc import Iterator
from typing import IO, cast

from msgspec.structs import replace

from pdffleet.fetch import sniff
from pdffleet.fetch.archives.findings import CannotContinue, Found, is_named_pdf
from pdffleet.fetch.archives.stream import Stream
from pdffleet.model.member import BY_STRUCTURE, Member

_BLOCK = tarfile.BLOCKSIZE
_REMAINS = re.compile(rb"ustar[\0 ]|[0-7]{6}\0 [0-7\0]\0|%PDF-|%%EOF")  # traces of a tar header or of a PDF
_TAIL = 2048  # bytes at a member's end, which show whether a PDF ends there
_BLANK = bytes(16)
_MOST_CLOSING_BLOCKS = tarfile.RECORDSIZE // _BLOCK + 1
_LONG_NUMBER = re.compile(rb"(?<!\d)\d{1000}")  # older versions of tarfile take quadratic time to parse one
_LONGEST_HEADER = 1024 * 1024  # bytes, including long names and attributes, on which tarfile sets no limit


def starts(head: bytes) -> bool:
    """Returns whether `head` starts with a tar header. It tests the checksum, as the oldest format has no signature."""
    try:
        tarfile.TarInfo.frombuf(head[:_BLOCK], "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


def files(stream: Stream) -> Iterator[Found]:
    """Yields the members. Reading continues after the end-of-archive zeros, since tar files may be concatenated."""
    zeros, ends_in_zeros = 0, False  # consecutive zero blocks, and whether the last member ended in zeros
    while block := stream.peek(_BLOCK):
        if not block.strip(b"\0"):
            zeros += 1
            stream.skip(len(block))
            continue
        if zeros >= 2 and not starts(block):
            if sniff.is_container(block) or stream.find(_REMAINS):
                raise CannotContinue(is_cut=False)
            return  # some programs leave stray bytes after the end
        zeros = 0
        offset, header = stream.position, _Header(stream)
        info, end = header.parse()
        member = _member(info, offset, header.seen) if is_named_pdf(info.name) else None
        size = info.size if info.isreg() and not info.issparse() else 0
        if not stream.skip(max(0, size - _TAIL)) or len(tail := stream.read(min(size, _TAIL))) < min(size, _TAIL):
            raise CannotContinue(is_cut=True, within=Found(info.name, member))
        is_padded = stream.skip(max(0, end - stream.position))
        ends_in_zeros = tail.endswith(_BLANK) and b"%%EOF" not in tail
        if member and (ends_in_zeros or _may_overlap_next(tail, stream.peek(_BLOCK))):
            member = replace(member, proof=BY_STRUCTURE)
        if not info.isdir():
            yield Found(info.name, member)
        if not is_padded:
            break
    # An interrupted download into a preallocated file ends in more zeros than a complete tar does.
    if not zeros or (ends_in_zeros and zeros > _MOST_CLOSING_BLOCKS):
        raise CannotContinue(is_cut=True)


def _may_overlap_next(tail: bytes, following: bytes) -> bool:
    """Returns whether a PDF that ends in `tail` may have lost bytes, so that it overlaps the next member."""
    if tarfile.POSIX_MAGIC in tail or tarfile.GNU_MAGIC in tail:  # a tar header inside the member
        return True
    return b"%%EOF" not in tail and len(following) == _BLOCK and any(following) and not starts(following)


def _member(info: tarfile.TarInfo, offset: int, header: bytes) -> Member:
    if info.issparse():
        return Member(problem=("not_pdf", "The member is stored as a sparse file; unpack the archive to read it."))
    if info.islnk():
        remedy = "its PDF has the row of that name. For a row of its own, pack with tar --hard-dereference"
        return Member(problem=("not_found", f"The member is a hard link to {info.linkname[:200]!a}; {remedy}."))
    if not info.isreg():
        return Member(problem=("not_found", "The member is a link or a device, and has no bytes of its own."))
    return Member(offset, info.size, len(header), zlib.crc32(header))


class _Header:
    """A file object from which tarfile parses one header. Unaided, tarfile caches them all and takes damage for EOF."""

    def __init__(self, stream: Stream) -> None:
        self.seen = b""
        self._stream = stream
        self._is_cut = False

    def parse(self) -> tuple[tarfile.TarInfo, int]:
        """Returns the header, and the offset of the next one."""
        try:
            archive = tarfile.TarFile(fileobj=cast(IO[bytes], self), encoding="utf-8")
            info = archive.next()
        except (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError):
            info = None
        if not info or info.size < 0 or archive.offset < self._stream.position:
            raise CannotContinue(self._is_cut)
        return info, archive.offset

    def tell(self) -> int:
        return self._stream.position

    def seek(self, offset: int) -> None:
        """Raises `CannotContinue`, because tarfile seeks back only when it has found no header."""
        raise CannotContinue(self._is_cut)

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LONGEST_HEADER - len(self.seen):
            raise CannotContinue(is_cut=False)
        data = self._stream.read(size)
        if _LONG_NUMBER.search(data):
            raise CannotContinue(is_cut=False)
        self.seen += data
        self._is_cut = len(data) < size
        return data
