"""Zip, tar and WARC files and S3 prefixes as INPUT."""

import gzip
import os
import random
import shutil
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
from support import pdfs
from support.archives import KINDS, chunked, record, response, tarred, zipped
from support.running import cli, output_of, rows_of, write_list

pytestmark = pytest.mark.slow

THREE = [(f"{word}.pdf", pdfs.saying(word)) for word in ("One", "Two", "Three")]
PDF = THREE[0][1]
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


def contents(data, limit=10**8):
    file = opened(write(f"archive-{zlib.crc32(data)}", data))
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
    assert contents(gzip.compress(whole)[:-8] + bytes(8)) == [*THREE, ("", "corrupt_pdf")]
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
