"""--pack and --store: where the outputs go, and that no row points at one that is not there."""

import csv
import io
import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import duckdb
import pandas
import pytest
from webdataset import tariterators

import pdffleet
from pdffleet.store import packing
from support.documents import pdfs
from support.documents.pages import parse
from support.running import cli, numbered, rows_of, until, write_list

pytestmark = pytest.mark.slow


def shards():
    return sorted(Path("out_files/shards").glob("*.tar"))


def members(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as shard:
        return [(member.name, shard.extractfile(member).read()) for member in shard]


def texts(rows, read=lambda name: Path(name).read_bytes()):
    places = [row["outputs"][0].split("#") for row in rows]
    contents = {shard: dict(members(read(shard))) for shard in {shard for shard, _ in places}}
    return [contents[shard][member].decode() for shard, member in places]


def documents(lines):
    return [f"Document {line.rpartition('/')[2]}\n" for line in lines]


def exported(name="rows.jsonl", *flags):
    cli("export", "out", name, *flags)
    return list(map(json.loads, Path(name).read_bytes().splitlines()))


@pytest.fixture
def store(cloud):
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    cloud.read = lambda address: cloud.s3.get_object(Bucket=cloud.cluster, Key=address.split("/", 3)[3])["Body"].read()
    return f"s3://{cloud.cluster}/made here"


def test_webdataset_reads_a_sample_for_each_source(site):
    Path("long.pdf").write_bytes(pdfs.numbered_pages(70))
    sources = [f"{site.url}/pdf/{number}" for number in range(20)] + ["long.pdf", f"{site.url}/missing"]
    rows = list(pdffleet.run(sources, "out", op="ToText,ToImage", pages="all", width=20, pack=True))
    with shards()[0].open("rb") as stream:
        files = tariterators.tar_file_expander([{"url": "shard", "stream": stream}])
        samples = {sample["__key__"]: sample for sample in tariterators.group_by_keys(files)}
    assert len(samples) == 21 and samples["000003"]["txt"] == b"Document 2\n"
    assert samples["000021"]["page-0070.png"].startswith(b"\x89PNG") and b"Page 70" in samples["000021"]["txt"]
    pointed_at = [path for row in rows for path in row["outputs"]]
    assert sorted(pointed_at) == sorted(
        f"{shards()[0].as_posix()}#{name}" for name, _ in members(shards()[0].read_bytes())
    )
    assert {path.name for path in Path("out_files").iterdir() if path.is_dir()} == {"shards", "summary"}


@pytest.mark.parametrize(("limit", "value"), [("SHARD_BYTES", 10_000), ("SHARD_SECONDS", 0)])
def test_a_shard_is_closed_by_size_or_age(site, monkeypatch, limit, value):
    monkeypatch.setattr(packing, limit, value)
    lines = numbered(site, 30, "unhurried")
    assert texts(pdffleet.run(lines, "out", pack=True, per_host=2)) == documents(lines)
    assert len(shards()) >= 3


def test_a_kill_loses_no_member_and_leaves_none_twice(site, start):
    lines = numbered(site, 40) + numbered(site, 2, "held")[::-1]
    lines[-2:] = [f"{line}0{at}" for at, line in enumerate(lines[-2:])]
    command = (write_list(lines), "out", "--pack", "--stall-timeout", 300)
    process = start(*command)
    until(lambda: site.count("/held/001") and "40 ok" in cli("status", "out").stdout)
    process.kill()
    process.wait()
    assert texts(exported()) == documents(lines[:40])
    whole = shards()[0].read_bytes()
    shards()[0].write_bytes(whole[:-1024] + whole[:1500])  # as if more had been packed, but not recorded
    site.released.set()
    cli(*command)
    assert texts(rows_of()) == documents(lines) and shards()[0].read_bytes() == whole
    assert sum("/pdf/" in hit.path for hit in site.hits) == 40


def test_only_what_a_shard_has_lost_is_made_again(site):
    lines = numbered(site, 30)
    pdffleet.run(lines[:20], "out", pack=True)
    pdffleet.run(lines, "out", pack=True)
    first, second = shards()
    first.write_bytes(first.read_bytes()[: 15 * 1024 + 515])
    second.unlink()
    site.hits.clear()
    assert texts(pdffleet.run(lines, "out", pack=True)) == documents(lines)
    assert (len(site.hits), len(members(first.read_bytes()))) == (15, 15)
    pdffleet.run(lines, "out", pack=True)
    assert len(site.hits) == 15


def test_retry_exports_and_the_summary_of_a_packed_job(site):
    lines = [*numbered(site, 2), f"ToText\t{site.url}/fails_once/503", f"ToImage\t{site.url}/pdf/cover"]
    cli(write_list(lines), "out", "--pack", "--retries", 0)
    cli("retry", "out")
    assert [row["text"] for row in exported("rows.jsonl", "--with-text")] == [*documents(lines[:3]), None]
    cli("export", "out", "rows.parquet", "--with-text")
    assert list(pandas.read_parquet("rows.parquet").text[:3]) == documents(lines[:3])
    assert duckdb.sql("SELECT count(text) FROM 'rows.parquet'").fetchall() == [(3,)]
    cli("export", "out", "named/")
    assert Path("named/1.txt").read_text() == "Document 1\n" and Path("named/cover.png").read_bytes()[1:4] == b"PNG"
    cli("export", "out", "all.zip")
    with zipfile.ZipFile("all.zip") as archive:
        assert texts(rows_of()[:3], archive.read) == documents(lines[:3])
    summary = Path("out.html").read_text(encoding="utf-8")
    links = {link.get("href") for link in parse(summary).iter("a")}
    assert links >= set(map(Path.as_posix, shards())) and "Document 1" in summary and "<img " not in summary


@pytest.mark.parametrize("pack", [False, True])
def test_every_page_image_is_exported(pack):
    Path("book.pdf").write_bytes(pdfs.pdf(*[pdfs.text(f"Page {number}") for number in range(4)]))
    pdffleet.run(["ToImage\tbook.pdf"], "out", pages="2-4", width=100, pack=pack)
    cli("export", "out", "named/")
    images = {path.name: path.read_bytes() for path in Path("named").glob("*.png")}
    assert sorted(images) == [f"book~p000{page}.png" for page in (2, 3, 4)] and len(set(images.values())) == 3


def test_a_packed_original_is_converted_with_no_request(site):
    links = [f"{site.url}/pdf/{number}" for number in range(3)]
    pdffleet.run(links, "out", op="ToPDF", pack=True)
    assert texts(pdffleet.run(links, "out", op="ToText", pack=True)) == documents(links) and len(site.hits) == 3


def test_prune_deletes_a_shard_once_no_row_points_into_it(site):
    lines = [f"ToImage\t{site.url}/pdf/a", f"ToText\t{site.url}/pdf/a"]
    pdffleet.run(lines, "out", pack=True, width=10)
    pdffleet.run(lines, "out", pack=True, width=20)
    first, _ = shards()
    rows = list(pdffleet.run(lines, "out", pack=True, width=30, prune=True))
    assert texts(rows[1:]) == ["Document a\n"] and shards() == [first, Path(rows[0]["outputs"][0].split("#")[0])]


def test_every_engine_stores_loose_files_and_shards_in_s3(engine, site, cloud, store):
    engine = [word for word in engine if word != "--terminate"]  # one fleet serves both jobs
    lines = numbered(site, 5)
    cli(write_list(lines), "loose", *engine, "--store", store)
    assert [cloud.read(row["outputs"][0]).decode() for row in rows_of("loose")] == documents(lines)
    cli(write_list([*lines, f"{lines[0]}?again"]), "out", *engine, "--store", store, "--pack")
    (shard,) = cloud.keys("made here/shards/", cloud.cluster)
    assert texts(rows_of(), cloud.read) == documents([*lines, lines[0]])
    assert len(members(cloud.read(f"s3://{cloud.cluster}/{shard}"))) == 5
    assert not shards() and not Path("loose_files/files").exists()


def test_a_shard_that_a_kill_left_here_is_uploaded_and_exports_go_to_s3(site, start, cloud, store):
    lines = [*numbered(site, 5), f"ToText\t{site.url}/held/last"]
    command = (write_list(lines), "out", "--pack", "--store", store, "--stall-timeout", 300)
    process = start(*command)
    until(lambda: site.count("/held/last") and "5 ok" in cli("status", "out").stdout)
    process.kill()
    process.wait()
    assert texts(exported()) == documents(lines[:5])
    site.released.set()
    cli(*command)
    assert texts(rows_of(), cloud.read) == documents(lines) and not shards() and len(site.hits) == 7
    assert f"to {store}/rows.csv" in cli("export", "out", f"{store}/rows.csv", "--with-text").stdout
    table = csv.DictReader(io.StringIO(cloud.read(f"{store}/rows.csv").decode("utf-8-sig")))
    assert [row["text"] for row in table] == documents(lines)
    assert "no such bucket" in cli("export", "out", "s3://absent/rows.csv", expect=1).stderr
    assert "no such bucket" in cli("links.txt", "other", "--store", "s3://absent", expect=2).stderr


def test_a_prune_leaves_the_objects_of_another_job_in_the_store(cloud, store):
    Path("a.pdf").write_bytes(pdfs.saying("Shared"))
    (_,), (other,) = (pdffleet.run("a.pdf", name, op="ToText", store=store) for name in ("out", "other"))
    pdffleet.run("a.pdf", "out", op="ToText", store=store, pages=1, prune=True)
    assert cloud.read(other["outputs"][0]) == b"Shared\n" and len(cloud.keys("made here/", cloud.cluster)) == 2


@pytest.mark.parametrize("pack", [False, True])
def test_a_copy_of_a_job_prunes_only_its_own_objects_and_a_moved_job_all(cloud, store, pack):
    def run(home, **options):
        pdffleet.run(Path("a.pdf").absolute(), f"{home}/out", op="ToText", pack=pack, **options)
        return set(cloud.keys("", cloud.cluster))

    Path("a.pdf").write_bytes(pdfs.saying("Shared"))
    firsts = run("first", store=store)
    shutil.copytree("first", "copy")
    run("copy", store=f"{store}/copy", pages=1, prune=True)
    both = run("copy", store=f"{store}/copy", pages="1-2", prune=True)
    assert firsts < both and len(both) == 2
    Path("first").rename("moved")
    assert run("moved", pages=1, prune=True) == both - firsts


def test_an_object_that_is_gone_is_made_again_and_an_edited_one_is_never_touched(site, cloud, store):
    lines = numbered(site, 3)
    gone, trimmed, edited = (row["outputs"][0] for row in pdffleet.run(lines, "out", store=store))
    cloud.s3.delete_object(Bucket=cloud.cluster, Key=gone.split("/", 3)[3])
    for address, body in ((trimmed, b"Docu"), (edited, b"Document 7\n")):
        place = {"Bucket": cloud.cluster, "Key": address.split("/", 3)[3]}
        cloud.s3.put_object(**place, Body=body, Metadata=cloud.s3.head_object(**place)["Metadata"])
    outputs = [row["outputs"][0] for row in pdffleet.run(lines, "out", store=store)]
    assert [cloud.read(each) for each in outputs] == [b"Document 0\n", b"Document 1\n", b"Document 7\n"]
    assert outputs[0] == gone and len(site.hits) == 5
    pdffleet.run(lines, "out", pages=1, prune=True)
    assert (cloud.read(trimmed), cloud.read(edited)) == (b"Docu", b"Document 7\n")
    assert len(cloud.keys("", cloud.cluster)) == 2


def test_prune_leaves_a_shard_that_a_person_added_to(site):
    pdffleet.run(numbered(site, 2), "out", pack=True)
    with tarfile.open(shards()[0], "a") as shard:
        shard.add(write_list(["Mine"], "notes.txt"))
    before = shards()[0].read_bytes()
    pdffleet.run(numbered(site, 2), "out", pack=True)
    pdffleet.run(numbered(site, 2), "out", pack=True, pages=1, prune=True)
    assert shards()[0].read_bytes() == before and len(site.hits) == 4


def test_an_output_in_s3_is_refused():
    assert "--store" in cli(write_list(["ToText\ta.pdf"]), "s3://bucket/out.html", expect=2).stderr
    assert [path.name for path in Path().iterdir()] == ["links.txt"]
