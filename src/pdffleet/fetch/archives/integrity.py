"""Checks the integrity of a PDF from a damaged part of an archive."""

import base64
import hashlib
import mmap
import re
from collections.abc import Iterable, Iterator

from pdffleet.errors import Failure

_END = re.compile(rb"startxref\s+(\d{1,18})\s+%%EOF\Z")
_TABLE = re.compile(rb"\s{0,8}(xref|\d{1,10}\s{1,8}\d{1,5}\s{1,8}obj)")
_NOT_PADDING = re.compile(rb"[^\s\0]")
_SAMPLE_SIZE = 1024  # bytes examined at the start, the end and the cross-reference table


def with_digest(chunks: Iterable[bytes], digest: str) -> Iterator[bytes]:
    """Yields the chunks unchanged, and raises after the last unless they match this WARC digest."""
    algorithm, _, value = digest.lower().partition(":")
    hasher = hashlib.new(algorithm, usedforsecurity=False)
    for chunk in chunks:
        hasher.update(chunk)
        yield chunk
    if value.rstrip("=") not in (hasher.hexdigest(), base64.b32encode(hasher.digest()).decode().lower().rstrip("=")):
        raise Failure("corrupt_pdf", "Its record is damaged, and its bytes fail the record's digest.")


def check_structure(path: str) -> None:
    """Raises unless the PDF's own offsets show that no byte is missing or added."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as pdf:
        size = pdf.rfind(b"%%EOF") + len(b"%%EOF")
        if not (end := _END.search(pdf[max(0, size - _SAMPLE_SIZE) : size])) or _NOT_PADDING.search(pdf, size):
            raise Failure("truncated", "The archive is damaged here, and the file does not end as a PDF does.")
        if re.search(rb"(?s)/Linearized.{0,200}/L\s+%d\b" % len(pdf), pdf[:_SAMPLE_SIZE]):
            return
        table = int(end[1])
        # No object follows the last cross-reference table, although that table may itself be a stream object.
        is_last = pdf.find(b"endobj", table) == pdf.rfind(b"endobj", table)
        if not (is_last and _TABLE.match(pdf[table : table + _SAMPLE_SIZE])):
            raise Failure("corrupt_pdf", "The archive is damaged here, and the file has lost or gained bytes.")
