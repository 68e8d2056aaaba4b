"""The location of a PDF inside an archive, and the addresses of such members."""

from typing import Literal

from msgspec import Struct

from pdffleet.errors import ErrorCode

# No source in a list may hold a control character, so an address splits in one way only, whatever # the names have.
_SEPARATOR = "\x1f#"

Compression = Literal["none", "deflate", "bzip2", "lzma", "zstd", "brotli"]
BY_STRUCTURE = "structure"


class Member(Struct, frozen=True, omit_defaults=True):
    """The location and encoding of an archive member. With only `offset` and `size`, it is a plain byte range."""

    offset: int = 0  # of its header
    size: int = 0  # of its data, as stored
    header: int = 0  # bytes before its data. A zip's header says for itself how long it is
    checksum: int | None = None  # CRC-32 of that header, or in a zip of the PDF; it detects a changed archive
    unzipped_size: int | None = None  # only in a zip
    compression: Compression = "none"  # in a crawl, set only if the payload's bytes do not reveal it
    chunked: bool = False  # HTTP chunked transfer coding
    gzip_size: int | None = None  # a gzip stream of its own starts at `offset`, and these bytes of it are enough
    solid: bool = False  # the archive is one gzip stream, and `offset` counts its unpacked bytes
    solid_start: int = 0  # where that stream starts, if it follows damage
    proof: str | None = None  # how to verify doubtful bytes: their expected digest, or BY_STRUCTURE
    target: str | None = None  # the link that a crawler got it from
    problem: tuple[ErrorCode, str] | None = None  # why it cannot be read, where the listing showed that


def address_of(archive: str, name: str) -> str:
    return archive + _SEPARATOR + name


def is_member(address: str) -> bool:
    return _SEPARATOR in address


def split(address: str) -> tuple[str, str]:
    """Returns the archive's address and the member's name."""
    archive, _, name = address.rpartition(_SEPARATOR)
    return archive, name
