"""Zip, tar and WARC files and S3 prefixes as INPUT."""

import base64
import gzip
import hashlib
import os
import random
import shutil
import struct
import tarfile
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import brotli
import pytest

import pdffleet
from pdffleet.errors import Failure, UsageError
from pdffleet.fetch.archives import byte_ranges, extraction, listing
from pdffleet.inputs import reader
from pdffleet.model.member import Member
from pdffleet.options.parts import AwsOptions, ListOptions
from support.archives import KINDS, chunked, record, response, tarred, with_length, zipped, zstd
from support.documents import pdfs
from support.running import cli, output_of, rows_of, write_list

pytestmark = pytest.mark.slow

THREE = [(f"{word}.pdf", pdfs.saying(word)) for word in ("One", "Two", "Three")]
PDF = THREE[0][1]
PACKINGS = {
    "plain": b"".join,
    "by record": lambda records: b"".join(map(gzip.compress, records)),
    "whole": lambda records: gzip.compress(b"".join(records)),
}
TO_TEXT = ListOptions(op=("ToText",))


def write(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)
    return name


def told(rows):
    return [(row["url"], row["error"] or output_of(row).strip()) for row in rows]


def run(source, output="out", **options):
    return told(pdffleet.run(source, output, op="ToText", cores=1, **options))


def noisy(count, size):
    noise = random.Random(1)
    return [(f"{number}.pdf", PDF + noise.randbytes(size)) for number in range(count)]


def opened(path):
    return byte_ranges.open_file(os.path.abspath(path), AwsOptions())


def extracted(file, member, limit=10**8):
    """Its bytes, or its error code."""
    try:
        extraction.check(member, limit)
        extraction.extract(file, member, "member", limit)
    except Failure as failure:
        return failure.code
    return Path("member").read_bytes()


def contents(data, limit=10**8, ending=""):
    file = opened(write(f"archive-{zlib.crc32(data)}{ending}", data))
    return [(name, extracted(file, member, limit)) for name, member, _ in listing.files(file) if member]


@pytest.fixture
def bytes_read(monkeypatch):
    """The sizes of all reads from archives on disk."""
    kind, sizes = type(opened(write("any", b""))), []
    chunks = kind.chunks
    monkeypatch.setattr(kind, "chunks", lambda *given: (sizes.append(len(each)) or each for each in chunks(*given)))
    return sizes


def test_every_engine_reads_every_kind_on_disk_and_in_s3(engine, cloud):
    kinds = ("a.tar", "a.tar.gz", "a.warc.gz", "a.zip")
    files = {
        kind: KINDS[kind]([(f"http://a.test/{n}.pdf", pdfs.saying(f"{kind} {n}")) for n in "xy"]) for kind in kinds
    }
    files |= {"b.pdf": pdfs.saying("Loose"), "c.warc": response("http://a.test/", PDF, "Content-Length: 99999\r\n")}
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    for name, data in files.items():
        cloud.s3.put_object(Bucket=cloud.cluster, Key=f"in/{name}", Body=data)
        write(f"in/{name}", data)
    expected = [(f"{kind}#http://a.test/{n}.pdf", f"{kind} {n}") for kind in kinds for n in "xy"]
    expected += [("b.pdf", "Loose"), ("c.warc#http://a.test/", "truncated")]
    prefix = f"s3://{cloud.cluster}/in/"
    urls = [entry.url for entry in reader.read(prefix, ListOptions(op=("ToText",), archives=True))]
    assert urls == [prefix + url for url, _ in expected]
    cli(write_list(urls + [f"in/{url}" for url, _ in expected]), "out", "--op", "ToText", *engine)
    assert told(rows_of()) == [(place + url, text) for place in (prefix, "in/") for url, text in expected]
    targets = [url.partition("#")[2] if "warc" in url else None for url, _ in expected]
    assert [row["final_url"] for row in rows_of()] == targets * 2


def test_a_prefix_passes_over_stored_outputs_unless_it_names_nothing_else(cloud):
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    cloud.s3.put_object(Bucket=cloud.cluster, Key="files/a.pdf", Body=PDF)
    prefix, notices = f"s3://{cloud.cluster}/", []
    pdffleet.run(prefix, "packed", op="ToPDF", store=f"{prefix}deep", pack=True)
    for output, store in (("other", f"{prefix}deep"), ("out", prefix), ("out", prefix)):
        rows = pdffleet.run(prefix, output, op="ToPDF", store=store, archives=True)
        assert [row["url"] for row in rows] == [f"{prefix}files/a.pdf"]
    assert len(list(reader.read(prefix, TO_TEXT, notice=notices.append))) == 1
    assert f"3, such as {prefix}deep/files/, {prefix}deep/shards/, {prefix}files/." in notices[0]
    for named in ("deep/", "deep/files/"):
        assert [entry.url for entry in reader.read(prefix + named, TO_TEXT)] == rows_of("other")[0]["outputs"]


def test_a_prefix_is_listed_page_by_page_and_an_archive_in_s3_is_an_input(cloud):
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    for key, data in {"in/a.pdf": PDF, "in/b, c.pdf; d.PDF": PDF, "in/e.txt": b"", "in/f.zip": zipped(THREE)}.items():
        cloud.s3.put_object(Bucket=cloud.cluster, Key=key, Body=data)
    prefix, notices, pages = f"s3://{cloud.cluster}/in/", [], []

    def one_key_a_page(params, **_):
        pages.append(params.setdefault("MaxKeys", 1))

    events = pdffleet.s3.client("s3", aws := AwsOptions(region="us-west-1")).meta.events
    events.register("provide-client-params.s3.ListObjectsV2", one_key_a_page)
    entries = reader.read(prefix, TO_TEXT, aws=aws, notice=notices.append)
    assert len(pages) == 1
    assert [entry.source for entry in entries] == [prefix + "a.pdf", prefix + "b, c.pdf; d.PDF"]
    assert len(pages) == 4 and "1 archive was left out" in notices[0] and "--archives" in notices[0]
    assert run(prefix + "f.zip") == [(f"{prefix}f.zip#{name}", name[:-4]) for name, _ in THREE]
    before = reader.fingerprint(prefix + "f.zip", TO_TEXT, aws)
    assert before and before == reader.fingerprint(prefix + "f.zip", TO_TEXT, aws)
    cloud.s3.put_object(Bucket=cloud.cluster, Key="in/f.zip", Body=zipped(THREE[:1]))
    assert before != reader.fingerprint(prefix + "f.zip", TO_TEXT, aws)
    for source, cause in (
        (prefix + "no/", "holds no .pdf"),
        ("s3://absent/", "no such"),
        (prefix + "g.tar", "no such"),
    ):
        with pytest.raises(UsageError, match=cause):
            run(source)


@pytest.mark.parametrize("kind", KINDS)
def test_members_come_out_byte_for_byte_in_any_order_and_the_archive_is_read_about_once(kind, bytes_read):
    files = noisy(60, 20_000)
    file = opened(write(kind, KINDS[kind](files)))
    members = [found for found in listing.files(file) if found.member]
    assert [found.name for found in members] == [name for name, _ in files]
    bytes_read.clear()
    for index in random.Random(2).sample(range(60), 60):
        assert extracted(file, members[index].member) == files[index][1]
    assert sum(bytes_read) < 1.1 * file.size


def test_a_long_gzip_stream_is_unpacked_about_once_though_tasks_come_a_little_out_of_order(bytes_read):
    files = noisy(300, 100_000)
    file = opened(write("a.tgz", gzip.compress(tarred(files), 0)))
    members, jitter = [found.member for found in listing.files(file)], random.Random(3)
    bytes_read.clear()
    for index in sorted(range(300), key=lambda index: index + 50 * jitter.random()):
        assert extracted(file, members[index]) == files[index][1]
    assert sum(bytes_read) < 1.2 * file.size


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_cut_anywhere_keeps_its_earlier_members_and_says_so(kind):
    files = noisy(4, 3000)
    whole, kept = KINDS[kind](files), []
    for end in range(1500, min(len(whole), 18_000) - 5, 397):
        *earlier, (_, last) = contents(whole[:end])
        assert earlier == files[: len(earlier)] and last == "truncated", end
        kept.append(len(earlier))
    assert kept == sorted(kept) and kept[-1] >= 3


@pytest.mark.parametrize("kind", KINDS)
def test_damage_anywhere_is_a_failure_of_the_usual_kind_and_gives_no_other_members_bytes(kind):
    whole, chance = KINDS[kind](THREE), random.Random(4)
    for _ in range(100):
        at = chance.randrange(600 if len(whole) > 1000 else 400, len(whole))
        for name, data in contents(whole[:at] + chance.randbytes(3) + whole[at + 3 :]):
            assert data not in [other for its_name, other in THREE if its_name != name and name in dict(THREE)]


def test_a_damaged_header_or_checksum_is_not_taken_for_the_end():
    whole = tarred(THREE)
    assert contents(whole.replace(b"Two.pdf", b"Tw0.pdf")) == [THREE[0], ("", "corrupt_pdf")]
    assert contents(gzip.compress(whole)[:-8] + bytes(8)) == [(name, "corrupt_pdf") for name in [*dict(THREE), ""]]
    assert contents(whole + whole) == THREE * 2
    stored = zipped(THREE, zipfile.ZIP_STORED)
    assert contents(stored.replace(b"/Catalog", b"/Catalug", 1)) == [("One.pdf", "corrupt_pdf"), *THREE[1:]]
    assert contents(stored[:-5]) == [*THREE, ("", "truncated")]
    outer = zipped([THREE[0], ("inner.zip", stored)], zipfile.ZIP_STORED)
    assert contents(outer[: outer.index(stored) + len(stored)]) == [THREE[0], ("", "truncated")]


def test_a_crawl_is_read_by_its_bytes_and_headers():
    pdf_type, in_chunks = "Content-Type: application/pdf\r\n", "Transfer-Encoding: chunked\r\n"
    cases = {
        "no-ending": (PDF, response, PDF, "Content-Type: text/html\r\n"),
        "chunked": (PDF, response, chunked(PDF), in_chunks),
        "both": (PDF, response, chunked(gzip.compress(PDF)), in_chunks + "content-encoding: gzip\r\n"),
        "zlib": (PDF, response, zlib.compress(PDF), "Content-Encoding: deflate\r\n"),
        "deflate": (PDF, response, zlib.compress(PDF, wbits=-15), "Content-Encoding: deflate\r\n"),
        "brotli": (PDF, response, brotli.compress(PDF), "Content-Encoding: br\r\n"),
        "zstd": (PDF, response, chunked(zstd.compress(PDF)), in_chunks + "Content-Encoding: zstd\r\n"),
        "listed": (PDF, response, brotli.compress(gzip.compress(PDF)), "Content-Encoding: x-gzip , BR\r\n"),
        "short-zstd": ("truncated", response, zstd.compress(PDF)[:-20], pdf_type),
        "stored-decoded": (PDF, response, PDF, in_chunks + "Content-Encoding: br\r\n"),
        "resource": (PDF, record, PDF, "resource"),
        "early-hints": (PDF, record, b"HTTP/1.1 103 Hints\r\n\r\nHTTP/2 200\r\n\r\n" + PDF),
        "page.pdf": (None, response, b"<html>Sign in</html>"),
        "gone.pdf": (None, response, PDF, pdf_type, 404),
        "revisit": (None, record, b"HTTP/1.1 200 OK\r\n" + pdf_type.encode() + b"\r\n", "revisit"),
        "liar": ("not_pdf", response, b"<html>Sign in</html>", pdf_type),
        "marked": ("truncated", response, PDF, "", 200, "WARC-Truncated: length\r\n"),
        "short": ("truncated", response, PDF[:-9], f"Content-Length: {len(PDF)}\r\n"),
        "short-chunks": ("truncated", response, chunked(PDF)[:-30], in_chunks),
        "short-gzip": ("truncated", response, gzip.compress(PDF)[:-20], pdf_type),
        "range": ("truncated", response, PDF, f"Content-Range: bytes 0-{len(PDF) - 1}/99999\r\n", 206),
    }
    records = [make(f"<http://a.test/{name}>", *given) for name, (_, make, *given) in cases.items()]
    expected = [(f"http://a.test/{name}", case[0]) for name, case in cases.items() if case[0]]
    assert contents(b"".join(map(gzip.compress, records))) == expected


@pytest.mark.parametrize("name", ["One.pdf", "Two.pdf", "Three.pdf", "page"])
@pytest.mark.parametrize("packing", PACKINGS)
def test_a_wrong_length_costs_no_pdf(packing, name):
    records = {name: response(name, data) for name, data in [*THREE[:2], ("page", b"<p>Hello" * 30), THREE[2]]}
    right = len(records[name].partition(b"\r\n\r\n")[2]) - 4
    near = [right + miss for miss in (-100, -5, -2, -1, 1, 2, 4, 5, 100, len(records["Three.pdf"]))]
    for length in (*near, 0, 17, 10**9, 10**30, -1, "many", ""):
        changed = records | {name: with_length(records[name], length)}
        assert contents(PACKINGS[packing](changed.values())) == THREE, length


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_pdf_that_lacks_bytes_fails_and_the_next_one_is_read(packing):
    first, middle, last = (response(*file) for file in THREE)
    for damaged, code in (
        (middle[:-200], "truncated"),
        (middle[:-6] + middle[-4:], "truncated"),
        (middle[:400] + middle[450:], "corrupt_pdf"),
        (middle[:100] + b"\0" + middle[101:], "corrupt_pdf"),
    ):
        assert [data for _, data in contents(PACKINGS[packing]([first, damaged, last]))] == [PDF, code, THREE[2][1]]


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_record_that_has_lost_its_header_is_told_of(packing):
    first, middle, last = (response(*file) for file in THREE)
    page = response("page", b"<p>Hello")
    for before, damaged in (
        (b"", bytes(300) + middle[300:]),
        (b"", middle[:60]),
        (b"", middle[: middle.index(b"%PDF")]),
        (page[:-4], bytes(300) + middle[300:]),
        (with_length(page, 10**6), bytes(300) + middle[300:]),
    ):
        records = [first, before, damaged, last]
        assert contents(PACKINGS[packing](records)) == [THREE[0], THREE[2], ("", "corrupt_pdf")]
    assert contents(PACKINGS[packing]([first, b"X" + middle[1:], last])) == THREE
    ending = ".warc" if packing == "plain" else ".warc.gz"
    found = contents(PACKINGS[packing]([bytes(300) + first[300:], middle, last]), ending=ending)
    assert found == [*THREE[1:], ("", "corrupt_pdf")]


@pytest.mark.parametrize("packing", PACKINGS)
def test_records_inside_a_payload_are_not_records(packing):
    inner = response("inner", THREE[2][1])
    for payload in (
        inner * 3,
        inner[:-4],
        inner[:200],
        inner[:29],
        b"<pre>\r\n\r\n" + inner + b"</pre>",
        PDF + inner + PDF,
    ):
        rows = [THREE[0], *([("outer", payload)] if payload.startswith(PDF) else []), THREE[1]]
        outers = [response("outer", payload), record("outer", payload, "resource")]
        promised = response("outer", payload, f"Content-Length: {len(payload)}\r\n")
        if payload != inner[:-4]:
            outers += [with_length(promised, length) for length in (5, 10**6, "")]
        for outer in outers:
            assert contents(PACKINGS[packing]([response(*THREE[0]), outer, response(*THREE[1])])) == rows


def test_a_damaged_gzip_member_costs_only_its_record():
    files = noisy(3, 3000)
    first, middle, last = (gzip.compress(response(*file)) for file in files)
    flipped = middle[:-100] + bytes([middle[-100] ^ 1]) + middle[-99:]
    assert contents(first + flipped + last) == [files[0], ("1.pdf", "corrupt_pdf"), files[2]]
    for damaged in (b"junk" + middle[4:], middle[:20], middle[:2000], middle[:-3], middle[:900] + last[900:]):
        rows = contents(first + damaged + last)
        assert [row for row in rows if row[1] != "corrupt_pdf"] == [files[0], files[2]] and len(rows) > 2
    assert contents(b"junk" + first[4:] + middle + last, ending=".warc.gz") == [*files[1:], ("", "corrupt_pdf")]
    joined = gzip.compress(b"".join(response(*file) for file in THREE))
    assert contents(first + flipped + joined) == [files[0], ("1.pdf", "corrupt_pdf"), *THREE]


def test_in_a_gzip_stream_that_fails_its_check_only_a_digest_vouches_for_a_pdf():
    def with_digest(name, data):
        digest = base64.b32encode(hashlib.sha1(data).digest()).decode()
        return response(name, data, fields=f"WARC-Payload-Digest: sha1:{digest}\r\n")

    crawl = with_digest(*THREE[0]) + with_digest(*THREE[1]) + response(*THREE[2])
    damaged = gzip.compress(crawl, 0).replace(b"(Two)", b"(Tw0)")
    assert contents(damaged) == [THREE[0], *((name, "corrupt_pdf") for name in ("Two.pdf", "Three.pdf", ""))]


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_crawl_of_wrong_lengths_is_read_once_in_flat_memory(packing, bytes_read):
    records = [with_length(response(f"{number}", PDF), 10**9 - number) for number in range(4000)]
    file = opened(write("a", PACKINGS[packing](records)))
    tracemalloc.start()
    try:
        assert sum(not found.member.problem for found in listing.files(file)) == 4000
        assert tracemalloc.get_traced_memory()[1] < 2_000_000 + 2 * file.size  # a window of the file is held
    finally:
        tracemalloc.stop()
    assert sum(bytes_read) < file.size + 100_000


def test_large_records_are_jumped_over_only_where_their_length_is_right(bytes_read):
    film = response("film", b"frame" * 400_000)
    records = [response(*THREE[0]), film, response(*THREE[1]), film, response(*THREE[2])]
    assert contents(b"".join(records)) == THREE and sum(bytes_read) < 400_000
    records[1] = with_length(film, 3_000_000)
    assert contents(b"".join(records)) == THREE


def test_a_damaged_crawl_is_read_by_range_in_s3(cloud):
    first, middle, last = (response(*file) for file in THREE)
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    for key, data in {
        "a.warc": with_length(first, 10**6) + middle[:-200] + last,
        "b.warc.gz": gzip.compress(with_length(first, 9)) + gzip.compress(middle)[:-200] + gzip.compress(last),
    }.items():
        cloud.s3.put_object(Bucket=cloud.cluster, Key=key, Body=data)
        texts = [text for _, text in run(f"s3://{cloud.cluster}/{key}", f"out-{key}")]
        assert texts[:3] == ["One", "truncated" if key == "a.warc" else "corrupt_pdf", "Three"]


def counted_from_the_start(prefix, files):
    """A zip whose offsets count the bytes before it."""
    with zipfile.ZipFile(write("prefixed", prefix), "a") as archive:
        for name, data in files:
            archive.writestr(name, data)
    return Path("prefixed").read_bytes()


def test_a_zip_may_follow_a_marker_a_program_or_another_zip(monkeypatch):
    stored = zipped(THREE, zipfile.ZIP_STORED)
    for prefix in (b"PK\x07\x08", b"PK00", b"#!/bin/sh\nunzip $0; exit\n", b"MZ\0PK\x03\x04" + bytes(90_000)):
        for data in (counted_from_the_start(prefix, THREE), prefix + stored, prefix + zipped(THREE)):
            assert contents(data) == THREE
            assert len(list(reader.read(write("input", data), TO_TEXT))) == 3
    assert contents((b"PK00" + stored)[:-5]) == [*THREE, ("", "truncated")]
    assert contents(bytes(100_000) + stored, ending=".zip") == THREE
    assert contents(zipped(THREE[:1]) + zipped(THREE[1:])) == [*THREE, ("", "truncated")]
    assert contents(zipped(THREE[:1]) + zipped(THREE[1:])[:-5]) == [*THREE, ("", "truncated")]
    at = stored.rindex(b"PK\x05\x06") + 12
    assert contents(stored[:at] + b"\xff" * 4 + stored[at + 4 :]) == [*THREE, ("", "truncated")]
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    assert contents(b"stub" + zipped(THREE)) == THREE


def test_what_is_not_read_is_refused_by_its_cause():
    whole = b"PK\x07\x08" + zipped(THREE, zipfile.ZIP_STORED)
    at = whole.rindex(b"PK\x05\x06") + 4
    with_dictionary = struct.pack("<II", 0x184D2A5D, 0) + zstd.compress(response(*THREE[0]))
    for name, data, cause in (
        ("a.z01", whole[:1200], "split zip"),
        ("a.zip", whole[1200:at] + b"\1\0\1\0" + whole[at + 4 :], "split zip"),
        ("a.tar.zst", zstd.compress(tarred(THREE)), "a zstd file; unpack it"),
        ("a.warc.zst", with_dictionary, "a zstd file; unpack it"),
    ):
        with pytest.raises(UsageError, match=cause):
            run(write(f"in/{name}", data))
    assert run("in", archives=True) == [(name, "not_pdf") for name in ("a.tar.zst", "a.warc.zst", "a.zip")]


def test_an_input_whose_first_bytes_show_nothing_is_told_by_its_name():
    first, second = (gzip.compress(response(*file)) for file in THREE[:2])
    rows = [("a.warc.gz#Two.pdf", "Two"), ("a.warc.gz", "corrupt_pdf")]
    assert run(write("a.warc.gz", bytes(50) + first[50:] + second)) == rows
    assert run(write("a.zip", bytes(100_000) + zipped(THREE[:1])), "other") == [("a.zip#One.pdf", "One")]


def test_stray_bytes_after_a_tar_are_ignored_unless_they_were_a_member():
    whole = tarred(THREE)
    for tail in (b"x", b"left over" * 900, random.Random(5).randbytes(3000)):
        assert contents(whole + tail) == contents(gzip.compress(whole + tail)) == THREE
    assert contents(gzip.compress(whole) + b"\nsigned\n") == THREE
    for tail in (b"x" * 512 + whole, b"X" + whole[1:]):
        assert contents(whole + tail) == [*THREE, ("", "corrupt_pdf")]
    at = whole.index(b"Three.pdf")
    for zeros in (512, 1024):
        assert contents(whole[:at] + bytes(zeros) + whole[at + zeros :]) == [*THREE[:2], ("", "corrupt_pdf")]


@pytest.mark.parametrize("digits", [30, 900_000])
def test_a_huge_number_in_a_tars_attributes_is_damage(digits):
    attributes = tarfile.TarInfo("attributes")
    attributes.type, attributes.size = tarfile.XHDTYPE, digits + 5
    header = attributes.tobuf() + (b"9" * digits + b" a=b\n").ljust(-(-attributes.size // 512) * 512, b"\0")
    assert contents(tarred(THREE) + header + tarred(THREE)) == [*THREE, ("", "corrupt_pdf")]


def test_names_are_only_names_and_their_rows_can_be_fed_back(caplog):
    names = [
        "a.pdf",
        "a.pdf",
        "a.pdf",
        "../../up.pdf",
        "/root.pdf",
        "x.zip#y.pdf",
        "caf\udce9\n.pdf",
        "d/" * 80 + ".pdf",
    ]
    shown = ["a.pdf", "a.pdf~2", "a.pdf~3", *names[3:6], "caf%E9%0A.pdf", names[7]]
    files = [(name, pdfs.saying(f"Number {number}")) for number, name in enumerate(names)]
    write("deep/er/a.tar", tarred([*files, ("notes.txt", b""), ("._a.pdf", b""), ("b.zip", b"")], tarfile.GNU_FORMAT))
    expected = [(f"deep/er/a.tar#{name}", f"Number {number}") for number, name in enumerate(shown)]
    assert run("deep/er/a.tar") == expected and not list(Path().rglob("*.pdf"))
    assert "which get no row: 2." in caplog.text and "which are not read: 1." in caplog.text
    again = [*expected[::-1], ("deep/er/a.tar#absent.pdf", "not_found")]
    assert run(write_list([url for url, _ in again]), "again") == again


def test_zip64_old_names_encryption_and_unknown_methods(monkeypatch):
    plain = zipped([("cafX.pdf", PDF)])
    assert contents(plain.replace(b"cafX", b"caf\x82")) == [("café.pdf", PDF)]
    for field, value, code in ((8, 1, "password_required"), (10, 9, "not_pdf")):
        changed = bytearray(plain)
        changed[plain.index(b"PK\x01\x02") + field] = value
        assert contents(bytes(changed)) == [("cafX.pdf", code)]
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    large = zipped(THREE)
    assert b"PK\x06\x06" in large and contents(large) == THREE


@pytest.mark.parametrize("kind", ["a.zip", "bzip2.zip", "a.warc"])
def test_max_size_bounds_what_a_bomb_unpacks_to(kind):
    bomb = PDF + bytes(20_000_000)
    file = opened(write(kind, KINDS[kind]([("a.pdf", gzip.compress(bomb, 1) if kind == "a.warc" else bomb)])))
    ((_, member, _),) = listing.files(file)
    assert extracted(file, member, limit=1_000_000) == "too_large"
    assert not Path("member").exists() or Path("member").stat().st_size <= 1_000_000
    if kind != "a.warc":  # its directory may lie
        liar = Member(member.offset, member.size, 0, member.checksum, 5000, member.compression)
        assert extracted(file, liar) == "corrupt_pdf" and Path("member").stat().st_size == 5000


def test_listing_keeps_no_member_in_memory():
    write("a.zip", zipped(((f"{number}.pdf", b"") for number in range(15_000)), zipfile.ZIP_STORED))
    entries = reader.read("a.zip", TO_TEXT)
    tracemalloc.start()
    try:
        assert sum(1 for _ in entries) == 15_000 and tracemalloc.get_traced_memory()[1] < 2_500_000
    finally:
        tracemalloc.stop()


def test_a_folders_archives_are_counted_or_read_and_a_bad_one_costs_a_row(caplog):
    for name, data in {"a.zip": zipped(THREE[:1]), "b.tgz": b"junk", "c/d.tar": tarred(THREE)[:600]}.items():
        write(f"in/{name}", data)
    with pytest.raises(UsageError, match=r"no \.pdf file\. 3 archives were left out.*--archives"):
        run("in")
    write("in/e.pdf", PDF)
    assert run("in") == [("e.pdf", "One")] and "3 archives were left out" in caplog.text
    rows = [("a.zip#One.pdf", "One"), ("b.tgz", "not_pdf"), ("e.pdf", "One"), ("c/d.tar#One.pdf", "truncated")]
    assert run("in", archives=True) == rows and "not be read to their end: 2" in caplog.text
    assert "4 distinct sources" in cli("check", "in", "--op", "ToText", "--archives", "--strict").stdout


def test_an_archive_on_a_line_is_not_a_pdf(site):
    kinds = ("stored.zip", "a.tar", "a.warc", "a.tar.gz")
    site.routes["file"] = lambda request: request.reply(Path(request.path.rpartition("/")[2]).read_bytes())
    lines = [place + write(kind, KINDS[kind](THREE)) for kind in kinds for place in ("", f"{site.url}/file/")]
    rows = list(pdffleet.run(lines, "out", op="ToText"))
    assert [(row["error"], "give it as INPUT" in row["message"]) for row in rows] == [("not_pdf", True)] * 8


def test_a_whole_copy_of_a_damaged_archive_mends_its_rows():
    whole = zipped(THREE[:2], zipfile.ZIP_STORED)
    assert run(write("a.zip", whole.replace(b"/Catalog", b"/Catalug", 1)))[0] == ("a.zip#One.pdf", "corrupt_pdf")
    assert run(write("a.zip", whole)) == [("a.zip#One.pdf", "One"), ("a.zip#Two.pdf", "Two")]


def test_a_resume_reads_little_and_a_moved_job_keeps_its_results(bytes_read):
    write("old/a.warc", KINDS["a.warc"]([THREE[0], ("film", bytes(200_000)), THREE[1]] * 10))
    first = list(pdffleet.run("old/a.warc", "old/out", op="ToText", cores=1))
    bytes_read.clear()
    assert list(pdffleet.run("old/a.warc", "old/out", op="ToText")) == first and sum(bytes_read) < 200_000
    shutil.move("old", "new")
    moved = list(pdffleet.run("new/a.warc", "new/out", op="ToText"))
    assert [row["outputs"] for row in moved] == [row["outputs"] for row in first] and len(moved) == 20


@pytest.mark.parametrize("kind", ["stored.zip", "a.tar.gz", "a.warc"])
def test_a_changed_archive_never_gives_another_member(kind):
    files = [(f"{word}.pdf", pdfs.saying(word)) for word in ("Aaa", "Bbb")]
    assert [error for _, error in run(write(kind, KINDS[kind](files)), max_size=10)] == ["too_large"] * 2
    write(kind, KINDS[kind](files[::-1]))
    cli("retry", "out", "--max-size", "1MB", "--cores", 1)
    assert {row["error"] for row in rows_of()} <= {"not_found", "corrupt_pdf"}
    assert run(kind) == [(f"{kind}#Bbb.pdf", "Bbb"), (f"{kind}#Aaa.pdf", "Aaa")]
    write(kind, KINDS[kind]([files[1], ("Aaa.pdf", pdfs.saying("Ccc"))]))
    assert [text for _, text in run(kind, refresh=True)] == ["Bbb", "Ccc"]


def test_a_tar_that_fails_gzips_checksum_gives_no_ok_row():
    packed = gzip.compress(tarred(THREE), 0).replace(b"(Two)", b"(Tea)")
    assert packed != gzip.compress(tarred(THREE), 0) and b"(Tea)" in packed
    rows = run(write("a.tgz", gzip.compress(tarred([("First.pdf", PDF)])) + packed))
    assert rows[0] == ("a.tgz#First.pdf", "One") and [error for _, error in rows[1:]] == ["corrupt_pdf"] * 4


def test_a_tars_member_that_runs_into_zeros_or_another_tar_is_not_ok():
    long = [(name, data.replace(b"\n", b"\n%" + b"." * 3000 + b"\n", 1)) for name, data in THREE]
    whole = tarred(long * 3, tarfile.GNU_FORMAT)
    end_of_two = whole.index(long[1][1]) + len(long[1][1])
    start = [("a.tar#One.pdf", "One"), ("a.tar#Two.pdf", "truncated")]
    assert run(write("a.tar", whole[: end_of_two - 100].ljust(len(whole), b"\0"))) == [*start, ("a.tar", "truncated")]
    joined = whole[: end_of_two // 512 * 512] + tarred([("empty", b""), THREE[2]], tarfile.GNU_FORMAT)
    assert run(write("a.tar", joined), "joined")[:2] == start
    padded = tarred([("One.pdf", PDF + bytes(5000))])
    assert run(write("a.tar", padded), "padded") == start[:1]


def test_another_kind_of_archive_after_a_tars_end_is_told_of():
    for number, rest in enumerate((gzip.compress(tarred(THREE)), zipped(THREE))):
        rows = run(write("a.tar", tarred(THREE[:1]) + rest), f"out{number}")
        assert rows == [("a.tar#One.pdf", "One"), ("a.tar", "corrupt_pdf")]


@pytest.mark.parametrize("at", [0, 20, 48])
def test_a_zips_members_are_found_past_damage_in_its_directory(at):
    whole = zipped(THREE)
    start = whole.index(b"PK\1\2", whole.index(b"PK\1\2") + 1) + at
    rows = run(write("a.zip", whole[:start] + bytes(50) + whole[start + 50 :]))
    assert rows == [*((f"a.zip#{name}", name[:-4]) for name, _ in THREE), ("a.zip", "truncated")]


@pytest.mark.parametrize("make", [response, lambda name, data: record(name, data, "resource")], ids=["reply", "file"])
def test_zeros_over_the_end_of_a_pdf_and_the_next_header_are_told_of(make):
    one, two, three = (make(*file) for file in THREE)
    lost = two.index(b"%PDF")
    rows = run(write("a.warc", one[:-50] + bytes(50 + lost) + two[lost:] + three))
    assert rows[0][1] != "One" and rows[1:] == [("a.warc#Three.pdf", "Three"), ("a.warc", "corrupt_pdf")]
