"""Jobs that release 0c78919 made open whole. The zips were made by that release: never make them again.

Each folder holds its PDFs, its list and its job, whose images are 20 pixels wide. rows.jsonl is that release's export.
`loose` and `packed` have duplicates, originals and failures, and were run with --pages all (all.jsonl) and then with no
--pages; so was `exported`, and then exported. `refresh` was killed in a refresh, and `long` after 64 of its 70 pages.
`cloud` was left to finish without its client, and holds the objects of its bucket.
"""

import contextlib
import json
import os
import shutil
import sqlite3
import zipfile
from pathlib import Path

import pytest

import pdffleet
from pdffleet.reports.rows import LATER_FIELDS
from support.documents import pdfs
from support.running import cli, output_of, rows_of
from support.systems import opens_a_job_from_linux

pytestmark = opens_a_job_from_linux


def unpack(folder):
    name = "0c78919-cloud.zip" if folder == "cloud" else "0c78919-local.zip"
    with zipfile.ZipFile(Path(__file__).with_name(name)) as zipped:
        zipped.extractall()
    os.chdir(folder)


def released_rows(name="rows.jsonl"):
    """A signature is the one thing that they may lose. The fields that came later are unknown."""
    lines = Path(name).read_text().replace("=planted", "=***").splitlines()
    return [dict.fromkeys(LATER_FIELDS) | json.loads(line) for line in lines]


def stored():
    paths = [*Path("out_files").glob("files/**/*.*"), *Path("out_files").glob("shards/*")]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


@pytest.mark.parametrize("folder", ["loose", "packed"])
def test_both_sets_of_options_open_with_their_rows_and_nothing_is_redone(folder, conversions):
    unpack(folder)
    files, options = stored(), {"width": 20, "pack": folder == "packed"}
    cli("export", "out", "read.jsonl")
    assert released_rows("read.jsonl") == released_rows()
    cli("export", "out", "read.zip")
    with zipfile.ZipFile("read.zip") as zipped:
        assert not any(b"planted" in zipped.read(name) for name in zipped.namelist())
    cli("retry", "out")
    assert rows_of() == released_rows()
    assert list(pdffleet.run("links.txt", "out", pages="all", **options)) == released_rows("all.jsonl")
    assert list(pdffleet.run("links.txt", "out", pages=1, **options)) == released_rows()
    assert stored() == files and not conversions


@pytest.mark.parametrize("folder", ["loose", "packed"])
def test_its_results_serve_new_duplicates_its_originals_new_operations_and_prune_takes_the_rest(folder, conversions):
    unpack(folder)
    shutil.copy("a.pdf", "new.pdf")
    with open("links.txt", "a") as links:
        links.write("ToText\tnew.pdf\n")
    first, *_, new = pdffleet.run("links.txt", "out", width=20, pack=folder == "packed", pages=1, prune=True)
    assert new["outputs"] == first["outputs"] and not conversions
    assert set(stored()) == {Path(path.split("#")[0]) for row in rows_of() for path in row["outputs"]}
    Path("b.pdf").unlink()
    (row,) = pdffleet.run(["ToMarkdown\tb.pdf"], "out")
    assert output_of(row) == "Second\n"


def test_the_new_default_of_pages_never_prunes_unasked():
    unpack("loose")
    files = stored()
    for _ in range(2):
        assert "Add --pages 1" in cli("links.txt", "out", "--width", 20, "--prune", expect=2).stderr
    assert stored() == files


def test_a_packed_job_knows_what_it_exported_under_other_options():
    unpack("exported")
    cli("a.pdf", "out", "--op", "ToText", "--pack")
    assert "0 new, 1 updated" in cli("export", "out", "named/").stdout and "Page 2" in Path("named/a.txt").read_text()


def test_an_open_refresh_goes_on_and_counts_all_of_it():
    unpack("refresh")
    files = stored()
    Path("kept.pdf").write_bytes(pdfs.saying("Not asked again"))
    assert "0 new, 1 changed, 2 unchanged, 0 gone." in cli("links.txt", "out", "--width", 20).stdout
    assert rows_of() == released_rows() and stored() == files


def test_half_a_long_pdf_needs_only_its_other_pages(conversions):
    unpack("long")
    files = stored()
    images, text = pdffleet.run("links.txt", "out", pages="all", width=20, convert_timeout=2)
    assert output_of(text).split()[1::2] == [str(page) for page in range(1, 71)]
    assert set(files) <= set(map(Path, images["outputs"])) and len(files) == 64 and files.items() < stored().items()
    assert [request.stage.first for request in conversions if hasattr(request.stage, "first")] == [65]


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_cloud_job_is_collected_or_carried_on(cloud, is_finished, monkeypatch):
    monkeypatch.delenv("PDFFLEET_ALLOW_PRIVATE")
    unpack("cloud")
    cli("aws", "setup")
    for path in filter(Path.is_file, Path("bucket").rglob("*")):
        if is_finished or path.parent.name == "in" or path.name in ("spec.json", "tasks.sqlite"):
            cloud.s3.put_object(Bucket=cloud.bucket, Key=path.relative_to("bucket").as_posix(), Body=path.read_bytes())
    with contextlib.closing(sqlite3.connect("out_files/ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE notes SET value = replace(value, 'released', ?)", (cloud.cluster,))
    done = cli("links.txt", "out", "terminate", "--width", 20, "--pages", 1, "--on", "aws")
    assert "Attaching" in done.stderr and "uploaded" not in done.stderr and "12 ok, 6 failed" in done.stdout
    assert output_of(rows_of()[0]) == "Page 1\n" and not cloud.keys("jobs/")
    assert bool(cloud.launched("worker")) != is_finished
