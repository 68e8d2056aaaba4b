"""Detects archives by name or by first bytes. A plain list is recognised without importing any archive reader."""

import re
from typing import Literal

from pdffleet.fetch import sniff

ENDING = re.compile(r"(?i)\.(zip|tgz|tzst|(tar|warc)(\.gz|\.zst|\.xz|\.bz2)?)(?=#|\Z)")
EARLY_ZIP_PART = re.compile(r"(?i)\.z\d\d+\Z")
GZIP_MAGIC, WARC_MAGIC = b"\x1f\x8b", b"WARC/"
ZIP_MAGIC, ZIP_END = b"PK\x03\x04", b"PK\x05\x06"  # an empty zip file has only its end record


def is_named_archive(address: str) -> bool:
    is_left_by_macos = address.rpartition("/")[2].startswith("._")
    return any(found.end() == len(address) for found in ENDING.finditer(address)) and not is_left_by_macos


def kind_of(head: bytes, name: str = "") -> Literal["zip", "tar", "warc", "unread"] | None:
    """Returns the kind of archive, by its first bytes or else its name. "unread" is an unsupported compression."""
    shown, plain = sniff.kind_of(head), head
    if head.startswith((ZIP_MAGIC, ZIP_END)) or shown == sniff.ZIP:
        return "zip"
    if head.startswith(GZIP_MAGIC):
        from pdffleet.fetch.archives.gunzip import Gunzip
        from pdffleet.fetch.archives.stream import Stream

        shown = sniff.kind_of(plain := Stream(Gunzip(Stream([head]))).peek(1024))
    if b"\0" in plain:  # every tar header has a zero byte, and no plain list does
        from pdffleet.fetch.archives import tar

        if tar.starts(plain):
            return "tar"
    if plain.startswith(WARC_MAGIC):
        return "warc"
    if shown or head.startswith(b"PAR1") or sniff.pdf_start(head) == 0:
        return "unread" if shown in sniff.UNSUPPORTED_COMPRESSIONS else None
    is_binary, name = b"\0" in head, name.lower()
    if name.endswith((".warc", ".warc.gz")) and (is_binary or b"\nWARC-" in head):
        return "warc"  # its first record is damaged
    # A zip file may follow other bytes, such as the program that extracts it, or be one part of a split one.
    may_be_zip = name.endswith(".zip") or EARLY_ZIP_PART.search(name) or head.startswith((b"MZ", b"\x7fELF"))
    if plain is head and (sniff.ZIP_MEMBER.search(head) or (is_binary and may_be_zip)):
        return "zip" if sniff.pdf_start(head) is None else None
    return None
