"""Detects a file's type from its first bytes, regardless of its name or content type."""

import html
import os
import re

from pdffleet.errors import Failure
from pdffleet.model.conversion import PdfFile

HEAD_SIZE = 64 * 1024  # a PDF's header may follow this many stray bytes
LARGEST_PAGE = 8 * 1024 * 1024  # decompressed bytes; a landing page with inline styles and state has 1 or 2 MiB

ZSTD = rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"  # a normal or a skippable frame
ZIP_MEMBER = re.compile(rb"PK\x03\x04[\x0a-\x3f][\0-\x13]..[\0-\x63]\0", re.DOTALL)  # a local header's start
ZIP = "a zip archive or workbook"
UNSUPPORTED_COMPRESSIONS = ("an xz file", "a bzip2 file", "a zstd file")  # compressions that INPUT may not have

_TAR = rb".{257}ustar(\0|  \0)|.{147}[\0 ][0-7 ]{5}[0-7]\0 "  # the oldest format has only a checksum
_SIGNATURES = [
    (rb"%PDF-", "a PDF"),
    (rb"PK\x03\x04.*?xl/", "an Excel workbook"),
    (rb"PK\x03\x04.*?opendocument\.spreadsheet", "an OpenDocument workbook"),
    (rb"PK\x03\x04.*?word/", "a Word document"),
    (rb"(PK\x07\x08|PK00)?PK\x03\x04", ZIP),
    (rb"\xd0\xcf\x11\xe0", "an old Excel workbook or Word document"),
    (rb"\x1f\x8b", "a gzip archive"),
    (_TAR, "a tar archive"),
    (rb"WARC/\d", "a WARC archive"),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive"),
    (rb"\xfd7zXZ", "an xz file"),
    (rb"BZh\d1AY", "a bzip2 file"),
    (ZSTD, "a zstd file"),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP", "an image"),
    (rb"SQLite format 3", "an SQLite database"),
    (rb"\{\\rtf", "an RTF document"),
    (rb"%!PS", "a PostScript file"),
    (
        rb"(?i)(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*){0,9}<(!doctype html|html|head|body|script|meta|title|h1|div|p)\b",
        "an HTML page",
    ),
    (rb"(\xef\xbb\xbf)?\s*<\?xml", "an XML document"),
    (rb"\s*(\{\s*\"|\[\s*[{\"])", "JSON data"),
]
_READ_AS_INPUT = (ZIP, "a gzip archive", "a tar archive", "a WARC archive")
_CONTAINER = re.compile(rb"PK\x03\x04|\x1f\x8b|WARC/\d|7z\xbc\xaf|Rar!\x1a|" + _TAR, re.DOTALL)


def kind_of(head: bytes) -> str | None:
    return next((kind for pattern, kind in _SIGNATURES if re.match(pattern, head, re.DOTALL)), None)


def may_be_page(head: bytes) -> bool:
    """Returns whether the bytes may be a web page. A browser shows any text as one."""
    kind = kind_of(head)
    if kind == "an XML document":
        return b"<html" in head
    if kind:
        return kind == "an HTML page"
    return b"\0" not in head[:1024] or head.startswith((b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<"))  # UTF-16


def is_container(head: bytes) -> bool:
    return bool(_CONTAINER.match(head)) or kind_of(head) in UNSUPPORTED_COMPRESSIONS


def pdf_start(head: bytes) -> int | None:
    """Returns the offset of the PDF header in a file's first bytes, or None if the file is not a PDF."""
    if head.startswith(b"%PDF"):
        return 0
    if _CONTAINER.match(head):  # a PDF header further in would belong to one of the archive's members
        return None
    # A header further in counts only if an object follows it, since a web page may mention "%PDF-".
    found = re.search(rb"%PDF-\d\.\d(?=[\r\n %].{0,2000}?\d\s+\d+\s+obj)", head, re.DOTALL)
    return found.start() if found and not ZIP_MEMBER.search(head, 0, found.start()) else None


def describe(head: bytes) -> str:
    if not head:
        return "an empty file"
    guess = ZIP if ZIP_MEMBER.search(head) else "binary data" if b"\0" in head[:1024] else "plain text"
    kind = kind_of(head) or guess
    if kind == "an HTML page" and (title := re.search(rb"(?i)<title[^>]{0,200}>([^<]{1,500})", head)):
        words = html.unescape(title[1].decode(errors="replace")).split()
        return f"{kind} titled “{''.join(filter(str.isprintable, ' '.join(words)))[:80]}”"
    return kind


def not_a_pdf(head: bytes, url: str | None = None, reason: str = "") -> Failure:
    """Returns a `not_pdf` failure that says what the file is instead, with `reason` or else a remedy."""
    if not reason and describe(head) in _READ_AS_INPUT:
        first = "download it and " if url else ""
        reason = f"to convert the PDFs in a zip, tar or WARC file, {first}give it as INPUT, with --op"
    if url:
        reason = reason or "open the link to see what is there"
    what = f"Got {describe(head)} from {url}" if url else f"This is {describe(head)}"
    return Failure("not_pdf", f"{what}, not a PDF; {reason}." if reason else f"{what}, not a PDF.")


def page_too_large(head: bytes, url: str) -> Failure:
    return not_a_pdf(head, url, f"a landing page is read only up to {LARGEST_PAGE // 1024**2} MiB")


def as_pdf(path: str, url: str | None = None) -> PdfFile:
    with open(path, "rb", buffering=0) as file:
        head = file.read(HEAD_SIZE)
        size = os.fstat(file.fileno()).st_size
    start = pdf_start(head)
    if start is None:
        raise not_a_pdf(head, url)
    return PdfFile(path, size, start)
