"""Finished work is never deleted by a slip."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import pdffleet
from pdffleet.store.ledger import schema
from support.documents import pdfs
from support.running import ROOT, cli, files_of, numbered, output_of, rows_of, until, write_list

pytestmark = pytest.mark.slow


@pytest.fixture
def finished(site):
    """A job of 20 images and 10 texts, whose links have died since."""
    site.files = {f"/doc/{number}": pdfs.numbered_pages(2) + b"%%%d" % number for number in range(10)}
    write_list([f"{op}\t{site.url}{path}" for path in site.files for op in ("ToImage", "ToText")])
    cli("links.txt", "out", "--pages", "all", "--width", 20)
    site.files = {}
    assert len(files_of()) == 30
    return rows_of(), files_of()


def test_a_mistaken_option_deletes_nothing_and_going_back_costs_no_request(site, finished):
    notice = cli("links.txt", "out", "--pages", 1, "--width", 20).stderr
    assert "--pages was all and is 1" in notice and "20 earlier results are kept" in notice and "--width" not in notice
    assert {row["error"] for row in rows_of()} == {"http_error"} and files_of() == finished[1]
    site.hits.clear()
    cli("links.txt", "out", "--pages", "all", "--width", 20)
    assert (rows_of(), files_of()) == finished
    cli("links.txt", "out", "--pages", 1, "--width", 20)
    assert not site.hits and {row["error"] for row in rows_of()} == {"http_error"}


def test_another_list_on_the_same_output_deletes_nothing(site, finished):
    cli(write_list(numbered(site, 1), "other.txt"), "out")
    site.hits.clear()
    cli("links.txt", "out", "--pages", "all", "--width", 20)
    assert rows_of() == finished[0] and not site.hits


def test_prune_deletes_what_was_made_under_other_options_unless_it_was_edited(site, finished):
    shutil.copytree("out_files", "copy_files", copy_function=shutil.copy)  # with new dates, as cp -r gives
    edited = Path(finished[0][0]["outputs"][0].replace("out", "copy", 1))
    edited.write_bytes(edited.read_bytes()[::-1])
    site.files = {f"/doc/{number}": pdfs.numbered_pages(2) + b"%%%d" % number for number in range(10)}
    assert "Pruned 19 files" in cli("links.txt", "copy", "--pages", "all", "--width", 30, "--prune").stderr
    assert set(files_of("copy")) == {edited, *(Path(path) for row in rows_of("copy") for path in row["outputs"])}


def test_the_jobs_own_command_after_a_retry_with_ocr_keeps_what_was_read(site, need):
    need(shutil.which("tesseract"), "Tesseract")
    site.files["/scan"] = pdfs.scan(["Words from a scan"])
    cli(write_list([f"ToText\t{site.url}/scan"]), "out")
    cli("retry", "out", "--ocr", "auto")
    assert "--ocr was auto and is off" in cli("links.txt", "out").stderr
    assert rows_of()[0]["warnings"] == ["no_text"]
    cli("links.txt", "out", "--ocr", "auto", "--prune")
    assert list(files_of().values()) == [b"Words from a scan\n"] == [output_of(rows_of()[0]).encode()]
    assert len(site.hits) == 2


def test_what_is_redone_keeps_its_result_until_a_new_one_is_in_place(site, start):
    site.files["/blank"] = pdfs.pdf("")
    cli(write_list([f"ToHTML\t{site.url}/blank"]), "out")
    before = rows_of(), files_of()
    site.files, site.hooks["/blank"] = {}, lambda _: site.released.wait(60)
    process = start("retry", "out", "--only", "no_text")
    until(lambda: len(site.hits) == 2)
    process.kill()
    process.wait()
    assert files_of() == before[1]
    site.released.set()
    assert "keep their earlier outputs: 1" in cli("links.txt", "out").stderr
    assert (rows_of(), files_of()) == before
    site.files["/blank"] = pdfs.saying("Filled in")
    cli("retry", "out", "--only", "no_text", "--prune")
    assert "Filled in" in output_of(rows_of()[0]) and len(files_of()) == 1


def test_a_trimmed_output_is_set_aside_and_made_again_under_its_own_name(site):
    cli(write_list(numbered(site, 1)), "out")
    before = rows_of(), files_of()
    (path := Path(before[0][0]["outputs"][0])).write_bytes(b"Docu")
    cli("links.txt", "out", "--prune")
    assert (rows_of()[0]["outputs"], files_of()) == (
        before[0][0]["outputs"],
        before[1] | {path.with_suffix(".original.txt"): b"Docu"},
    )


def test_a_persons_own_page_is_set_aside_once(site):
    Path("index.html").write_text("<h1>Mine</h1>")
    Path("index.original.html").write_text("Also mine")
    assert "set aside as index.original-2.html" in cli(write_list(numbered(site, 1)), "index.html").stderr
    assert not cli(write_list(numbered(site, 2)), "index.html").stderr
    assert [Path(f"index.original{copy}.html").read_text() for copy in ("", "-2")] == ["Also mine", "<h1>Mine</h1>"]


def test_export_onto_the_jobs_own_list_is_refused_also_after_a_move(site):
    Path("a").mkdir()
    cli(write_list([f"url\n{site.url}/pdf/a"], "a/list.csv"), "a/out", "--op", "ToText")
    assert "own list" in cli("export", "a/out", "a/../a/list.csv", expect=2).stderr
    Path("a").rename("b")
    assert "own list" in cli("export", "b/out", "b/list.csv", expect=2).stderr
    assert Path("b/list.csv").read_text().startswith("url\n")


@pytest.mark.parametrize("given", [["lists/links.txt"], ["pdfs", "--op", "ToText"]], ids=["list", "folder"])
@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree], ids=["moved", "copied"])
def test_a_folder_that_is_moved_or_copied_redoes_nothing_and_strands_no_file(carry, given):
    for folder in ("a/lists", "a/pdfs"):
        Path(folder).mkdir(parents=True)
    for name in "xy":
        Path(f"a/pdfs/{name}.pdf").write_bytes(pdfs.saying(name))
    write_list(["ToText\t../pdfs/x.pdf", "ToText\t../pdfs/y.pdf"], "a/lists/links.txt")
    cli(*given, "jobs/out", cwd="a")
    rows = rows_of("a/jobs/out")
    carry("a", "deeper/b")
    dates = {path: path.stat().st_mtime_ns for path in files_of("deeper/b/jobs/out")}
    cli(*given, "jobs/out", cwd="deeper/b")
    assert rows_of("deeper/b/jobs/out") == rows
    assert {path: path.stat().st_mtime_ns for path in files_of("deeper/b/jobs/out")} == dates


def test_a_copy_reads_its_own_pdfs_even_without_its_list():
    Path("a").mkdir()
    Path("a/x.pdf").write_bytes(pdfs.saying("Copied"))
    pdffleet.run(write_list(["ToText\tx.pdf"], "a/links.txt"), "a/out")
    shutil.copytree("a", "b")
    Path("a/x.pdf").write_bytes(pdfs.saying("Changed in the first"))
    cli("retry", "b/out", "--refresh")
    assert Path("b", rows_of("b/out")[0]["outputs"][0]).read_text() == "Copied\n"


def test_a_copy_whose_pdf_has_broken_keeps_its_original():
    Path("a/in").mkdir(parents=True)
    Path("a/in/x.pdf").write_bytes(pdfs.saying("Good"))
    cli("in", "out", "--op", "ToPDF", cwd="a")
    shutil.copytree("a", "b")
    Path("b/in/x.pdf").write_bytes(b"%PDF-1.7 and no more")
    cli("in", "out", "--op", "ToPDF", "--prune", cwd="b")
    assert rows_of("b/out")[0]["warnings"] == ["outdated"] and list(files_of("b/out").values()) == [pdfs.saying("Good")]


def test_export_onto_an_archive_of_the_jobs_own_is_refused():
    Path("in").mkdir()
    with zipfile.ZipFile("in/papers.zip", "w") as archive:
        archive.writestr("a.pdf", pdfs.saying("Inside"))
    cli("in", "out", "--op", "ToText", "--archives")
    assert "own results or sources" in cli("export", "out", "in/papers.zip", expect=2).stderr
    assert zipfile.ZipFile("in/papers.zip").namelist() == ["a.pdf"]


def test_other_pdfs_under_the_same_names_are_not_taken_for_moved_ones():
    for batch in ("first", "second"):
        Path(batch).mkdir()
        Path(batch, "a.pdf").write_bytes(pdfs.saying(batch))
        (row,) = pdffleet.run(write_list(["ToText\ta.pdf"], f"{batch}/links.txt"), "out")
        assert output_of(row) == f"{batch}\n"
        shutil.rmtree(batch)


@pytest.mark.parametrize("place", [0, 1], ids=["its head", "a table"])
def test_a_damaged_ledger_gets_a_remedy_that_works(site, place):
    cli(write_list(numbered(site, 3)), "out")
    before, ledger = files_of(), Path("out_files/ledger.sqlite")
    with contextlib.closing(sqlite3.connect(ledger)) as database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'outcomes'").fetchone()
    with ledger.open("r+b") as file:
        file.seek(place * (page - 1) * 4096)
        file.write(b"\xff" * 4096)
    for command in (["links.txt", "out"], ["status", "out"], ["export", "out", "a.csv"]):
        assert "move it away, together with results.jsonl" in cli(*command, expect=1 if place else 2).stderr
    ledger.unlink()
    Path("out_files/results.jsonl").unlink()
    cli("links.txt", "out")
    assert files_of() == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names themselves")
def test_names_that_are_not_utf_8_give_no_traceback():
    examples = ROOT / "examples/links.txt"
    for output in ("caf\udce9", "caf\udce9/out"):
        assert "not UTF-8" in cli(examples, output, expect=2).stderr
    shutil.copytree(examples.parent, "caf\udce9")
    assert "not UTF-8" in cli("caf\udce9/links.txt", "out").stdout
    cli("export", "out", "caf\udce9.zip")


def test_a_kill_halfway_through_a_migration_leaves_the_old_format_whole():
    with zipfile.ZipFile(ROOT / "tests/released/906b5db-local.zip") as archive:
        archive.extractall()

    def dump():
        with sqlite3.connect("out_files/ledger.sqlite") as database:
            return [*database.iterdump(), *database.execute("PRAGMA user_version")]

    before = dump()
    dies = """
import os, pathlib
from pdffleet.store.ledger import migrations
database = migrations.Database("out_files/ledger.sqlite")
database.execute("PRAGMA cache_size = 1")
database.set_trace_callback(lambda statement: "UPDATE job" in statement and os._exit(9))
migrations.migrate_ledger(database, pathlib.Path("out_files").absolute())"""
    assert subprocess.run([sys.executable, "-c", dies]).returncode == 9 and dump() == before
    cli("status", "out")
    assert dump() == before
    assert "5 ok" in cli("retry", "out").stdout and dump()[-1] == (schema.FORMAT,)


def test_prune_keeps_what_is_left_of_a_result_that_could_not_be_made_again(finished):
    Path(finished[0][0]["outputs"][0]).unlink()
    assert "Pruned 0 files" in cli("links.txt", "out", "--pages", "all", "--width", 20, "--prune").stderr
    assert rows_of()[0]["error"] == "http_error" and len(files_of()) == 29
