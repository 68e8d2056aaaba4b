"""Fuzzes an archive reader. Needs atheris:  python tools/fuzz/archives.py zip|tar|warc -max_total_time=600

Each input is listed, and each member is extracted. Nothing but a Failure may be raised, and members must have the
bytes that zipfile or tarfile read. An input's first byte says whether a tar's checksums are mended, and whether
the rest is a WARC file or a list of faults to put into a crawl whose right contents are known.
"""

import contextlib
import gzip
import io
import itertools
import os
import re
import sys
import tarfile
import tempfile
import warnings
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pdffleet.fetch"]):
    from pdffleet.errors import Failure
    from pdffleet.fetch.archives import extraction, findings, listing
    from pdffleet.store.ledger.member_index import decode_member, encode_member

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support import archives
from support.documents import pdfs

LIMIT = 1_000_000
FILES = [(f"{word}.pdf", pdfs.saying(word)) for word in ("One", "Two", "Three", "Four")]
SMALL = [("a.pdf", b"%PDF-1.4 a"), ("b.txt", b"b"), ("d/" * 60 + "é.pdf", b"%PDF-1.4 " + b"c" * 90)]
versions = itertools.count()


class InMemory:
    def __init__(self, data: bytes) -> None:
        self.data, self.size, self.address, self.validator = data, len(data), f"a.{kind}", str(next(versions))

    def chunks(self, offset: int, size: int):
        assert offset >= 0 and size >= 0
        yield self.data[offset : offset + size]


def contents(data: bytes) -> list[tuple[str, bytes | str]]:
    """Returns the name of each row, with its bytes or its error code."""
    file, rows = InMemory(data), []
    try:
        listed = list(listing.files(file))
    except Failure as failure:
        return [("", failure.code)]
    assert sum(1 for name, member, _ in listed if member and not name) <= 1
    for name, member, _ in listed:
        assert not re.search("[\0-\x1f\ud800-\udfff]", name)
        if member:
            assert decode_member(encode_member(member)) == member
            try:
                extraction.check(member, LIMIT)
                extraction.extract(file, member, path, LIMIT)
                rows.append((name, Path(path).read_bytes()))
                assert len(rows[-1][1]) <= LIMIT
            except Failure as failure:
                rows.append((name, failure.code))
    return rows


def compare(rows: list[tuple[str, bytes | str]], theirs: list[tuple[str, bytes]]) -> None:
    """Checks that each PDF that the other reader found is there, unless a row reports a failure."""
    ours = [data for _, data in rows]
    if all(isinstance(data, bytes) for data in ours):
        for name, data in theirs:
            is_pdf = findings.is_named_pdf(name) and data.startswith(b"%PDF")
            assert not is_pdf or data in ours, f"{name!a} was lost or changed in silence"


def try_zip(mode: int, data: bytes) -> None:
    rows = contents(data)
    try:
        with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(io.BytesIO(data)) as archive:
            theirs = [(each.orig_filename, archive.open(each).read(LIMIT + 1)) for each in archive.infolist()]
    except Exception:
        return
    compare(rows, theirs)


def with_checksums(data: bytes) -> bytes:
    """Mends each tar header's checksum, or few mutations would get past it."""
    blocks = [data[at : at + 512] for at in range(0, len(data), 512)]
    for index, block in enumerate(blocks):
        if block[257:262] == b"ustar":
            blocks[index] = block[:148] + b"%06o\0 " % (sum(block[:148] + block[156:]) + 256) + block[156:]
    return b"".join(blocks)


def try_tar(mode: int, data: bytes) -> None:
    data = with_checksums(data) if mode % 2 else data
    rows = contents(data)
    if data.startswith(b"\x1f\x8b"):
        return
    if rows != [("", "not_pdf")]:
        assert contents(gzip.compress(data, 1)) == rows
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8") as archive:
            files = [each for each in itertools.islice(archive, 1000) if each.isreg()]
            theirs = [(each.name, archive.extractfile(each).read(LIMIT + 1)) for each in files]
    except Exception:
        return
    compare(rows, theirs)


def try_warc(mode: int, data: bytes) -> None:
    if mode % 2:
        try_faults(mode // 2, data)
        return
    rows = contents(data)
    if data.startswith(b"WARC/"):  # gzip members can only vouch for more
        whole = contents(gzip.compress(data, 1))
        assert all(row in whole for row in rows if isinstance(row[1], bytes))
        contents(b"".join(gzip.compress(part, 1) for part in re.split(rb"(?=WARC/1)", data)))


def is_ambiguous(records: list[bytes], hit: dict) -> bool:
    """Tells whether a length leads to the end of a later faulty record, which then looks like a part of a payload."""
    ends = list(itertools.accumulate(map(len, records)))
    for index in hit:
        if found := re.search(rb"Content-Length: (\d+)\r\n\r\n", records[index]):
            stated = ends[index] - len(records[index]) + found.end() + int(found[1])
            if any(abs(ends[later] - stated) <= (40 if later in hit else 4) for later in range(index + 1, len(ends))):
                return True
    return False


def try_faults(mode: int, data: bytes) -> None:
    """Reads a crawl with faults.

    Every five bytes put a fault into a record: a wrong length, a lost stretch, or an overwritten header.
    """
    length = "Content-Length: {}\r\n" if mode % 2 else ""
    records = []
    for name, pdf in FILES:
        records.append(archives.response(name, pdf, length.format(len(pdf))))
        records.append(archives.response(f"{name}.html", b"<p>WARC/1.0\r\n\r\n" * 9, length.format(135)))
    packing, hit = mode // 2 % 3, {}
    for at in range(0, min(len(data) - 4, 15), 5):
        hit[data[at] % len(records)] = data[at + 1] % 5, int.from_bytes(data[at + 2 : at + 4]), data[at + 4] + 1
    for index, (fault, number, size) in hit.items():
        record = records[index]
        if fault < 2:
            record = archives.with_length(record, ("", "x", "-1")[number % 3] if fault else number)
        elif fault == 2:
            record = record[: 1 + number % len(record)]
        elif fault == 3:
            start = number % record.index(b"HTTP/1.1")
            record = record[:start] + bytes(len(record[start : start + size])) + record[start + size :]
        records[index] = record
    if is_ambiguous(records, hit):
        return
    if packing == 1:
        records = [gzip.compress(record, 1, mtime=0) for record in records]
        for index, (fault, number, size) in hit.items():
            if fault == 4:
                start = number % len(records[index])
                records[index] = records[index][:start] + records[index][start + size :]
    first = archives.record("", b"", "warcinfo")
    whole = b"".join([gzip.compress(first) if packing == 1 else first, *records])
    rows = contents(gzip.compress(whole, 1) if packing == 2 else whole)
    has_failure = any(isinstance(data, str) for _, data in rows)
    for index, (name, pdf) in enumerate(FILES):
        fault = hit.get(2 * index, (None,))[0]
        if (name, pdf) not in rows:
            assert has_failure or not records[2 * index], f"{name} was lost in silence"
            assert fault is not None and max(fault, hit.get(2 * index + 1, (0,))[0]) >= 2, (
                f"{name} is whole, but was not read"
            )
    for name, found in rows:
        is_right = isinstance(found, str) or any(found.strip() == pdf.strip() for _, pdf in FILES)
        assert is_right, f"{name} has wrong bytes"


def seeds() -> list[bytes]:
    if kind == "zip":
        plain = [make(SMALL) for name, make in archives.KINDS.items() if name.endswith(".zip")]
        zipfile.ZIP64_LIMIT, usual = 5, zipfile.ZIP64_LIMIT
        plain.append(archives.zipped(SMALL))
        zipfile.ZIP64_LIMIT = usual
        return [*plain, b"#!/bin/sh\n" + plain[0], b"PK00" + plain[0], b"PK\x07\x08" + plain[0], plain[0] + plain[1]]
    if kind == "tar":
        plain = [archives.tarred(SMALL, each).rstrip(b"\0") for each in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT)]
        plain = [each + bytes(1024 + -len(each) % 512) for each in plain]
        return [*plain, plain[0] + plain[1], plain[0] + b"stray", gzip.compress(plain[0])]
    pdf, digest = SMALL[0][1], "WARC-Payload-Digest: md5:" + "0" * 32 + "\r\n"
    records = [
        archives.response("a", archives.chunked(gzip.compress(pdf)), "Transfer-Encoding: chunked\r\n"),
        archives.response("b", pdf, f"Content-Length: {len(pdf)}\r\n", fields=digest),
        archives.record("c", archives.response("inner", pdf), "resource"),
        archives.with_length(archives.response(*FILES[0]), 300),
        *(
            archives.response("d", pack(pdf), f"Content-Encoding: {name}\r\n")
            for name, pack in archives.CODINGS.items()
        ),
    ]
    whole = b"".join(records)
    return [*records, whole, gzip.compress(whole), b"".join(map(gzip.compress, records)), bytes(range(15))]


def try_one(data: bytes) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)
    if data:
        {"zip": try_zip, "tar": try_tar, "warc": try_warc}[kind](data[0], data[1:])


if __name__ == "__main__":
    kind = sys.argv.pop(1)
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as corpus:
        path = os.path.join(scratch, "member")
        for number, (mode, seed) in enumerate(itertools.product(range(2), seeds())):
            Path(corpus, str(number)).write_bytes(bytes([mode]) + seed)
        is_replay = any(map(os.path.isfile, sys.argv[1:]))
        atheris.Setup(sys.argv if is_replay else [*sys.argv, corpus], try_one)
        atheris.Fuzz()
