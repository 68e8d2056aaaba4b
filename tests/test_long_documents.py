import fnmatch
import hashlib
import io
import itertools
import os
import re
import signal
import sys
import time
from pathlib import Path

import pikepdf
import psutil
import pytest

import pdffleet
from pdffleet.convert import conversion
from pdffleet.sandbox import Sandbox
from support.documents import pdfs
from support.documents.pages import parse, texts
from support.running import cli, files_of, output_of, rows_of, until, write_list

pytestmark = pytest.mark.slow

ALL = ("ToImage", "ToText", "ToHTML")


def is_written(pattern):
    """Unlike `Path.rglob`, `os.walk` passes over a folder that the running job deletes meanwhile."""
    return any(fnmatch.filter(names, pattern) for _, _, names in os.walk("out_files"))


def each_page(count, gaps=()):
    return [f"[Page {n} could not be converted]" if n in gaps else f"Page {n}" for n in range(1, count + 1)]


def test_a_damaged_and_a_slow_page_of_500_cost_only_themselves(engine, site):
    site.files["/long"] = pdfs.numbered_pages(500, damaged=[1, 202], slow_to_draw=[300])
    write_list([f"{operation}\t{site.url}/long" for operation in ALL])
    cli("links.txt", "out", *engine, "--pages", "all", "--width", 300, "--convert-timeout", 6, "--strict", expect=3)
    images, text, page = rows = rows_of()
    assert [(row["status"], row["warnings"], row["page_count"]) for row in rows] == [("ok", ["failed_pages"], 500)] * 3
    assert [row["failed_pages"] for row in rows] == [[1, 202, 300], [1, 202], [1, 202]]
    assert [int(path[-8:-4]) for path in images["outputs"]] == [n for n in range(2, 501) if n not in (202, 300)]
    assert output_of(text).strip().split("\n\n") == texts(parse(output_of(page)), "section") == each_page(500, [1, 202])
    assert texts(parse(output_of(page)), "title") == ["Page 2"]
    assert len(site.hits) == 1 and len(files_of()) == 499 and not Path("out_files/.pdffleet-stash").exists()


def test_a_short_document_has_gaps_too_and_one_with_no_good_page_is_an_error(convert):
    row = convert(pdfs.numbered_pages(3, damaged=[2]), pages="all")
    assert (output_of(row).strip().split("\n\n"), row["failed_pages"]) == (each_page(3, [2]), [2])
    hopeless = convert(pdfs.numbered_pages(3, damaged=[2, 3]), pages="2-")
    assert (hopeless["error"], hopeless["failed_pages"], hopeless["outputs"]) == ("corrupt_pdf", None, [])
    assert convert(pdfs.saying("Whole"))["failed_pages"] == []


@pytest.mark.parametrize("count", [3, 70])
def test_a_first_page_that_cannot_be_drawn_costs_only_the_image(count):
    Path("a.pdf").write_bytes(pdfs.numbered_pages(count, slow_to_draw=[1]))
    image, text = pdffleet.run(["ToImage\ta.pdf", "ToText\ta.pdf"], "out", convert_timeout=2)
    assert (image["error"], text["error"]) == ("convert_timeout", None)
    assert output_of(text).strip().split("\n\n") == each_page(count)


def test_a_note_on_a_page_that_is_not_drawn_leaves_the_rows_their_title():
    data = pdfs.pdf(pdfs.text("One"), pdfs.text("Two"), objects=["<< /Title (Tides) >>"], trailer="/Info 3 0 R")
    with pikepdf.open(io.BytesIO(data)) as pdf:
        pdf.pages[1].Annots = [pikepdf.Dictionary(Subtype=pikepdf.Name.Text, Rect=[0, 0, 9, 9])]
        pdf.save("a.pdf")
    assert [row["pdf_title"] for row in pdffleet.run("a.pdf", "out", op="ToImage,ToText")] == ["Tides"] * 2


def test_the_bytes_are_the_same_however_the_work_is_split(monkeypatch):
    Path("a.pdf").write_bytes(pdfs.numbered_pages(150, damaged=[33]))
    lines, made = [f"{operation}\ta.pdf" for operation in ALL], []
    for name, cores in (("one", 1), ("four", 4)):
        rows = pdffleet.run(lines, name, pages="2-70,90-", width=30, cores=cores)
        made.append([Path(path).read_bytes() for row in rows for path in row["outputs"]])

    monkeypatch.setattr(conversion, "MOST_PAGES_UNSPLIT", 1000)
    options = pdffleet.options.parts.ConvertOptions(pages="2-70,90-", width=30)
    request = conversion.Request(conversion.PdfFile("a.pdf", os.path.getsize("a.pdf")), list(ALL), options, "whole")
    whole = conversion.serve(request, lambda _: None)
    assert made[0] == made[1] == [Path(f"whole{file.name}").read_bytes() for r in whole.results for file in r.outputs]


@pytest.mark.parametrize("changes", [False, True], ids=["same file", "changed file"])
def test_every_core_works_and_a_resume_keeps_the_pages_that_were_done(start, changes):
    Path("a.pdf").write_bytes(pdfs.numbered_pages(1000, slow_to_draw=[500, 900]))
    command = (write_list(["ToImage\ta.pdf", "ToText\ta.pdf"]), "out", "--pages", "all", "--width", 300, "--cores", 3)
    process = start(*command, "--convert-timeout", 600)
    assert any("936/1,000 pages" in line for line in process.stdout)  # all but the two runs that hang
    process.kill()
    process.wait()
    dates = {path: path.stat().st_mtime_ns for path in files_of()}
    if changes:
        Path("a.pdf").write_bytes(pdfs.numbered_pages(1000).replace(b"(Page", b"(Leaf"))
    cli(*command, "--convert-timeout", 3, "--prune")
    images, text = rows_of()
    assert output_of(text).split()[::2] == ["Leaf" if changes else "Page"] * 1000
    assert set(map(Path, images["outputs"])) == set(files_of()) - {Path(text["outputs"][0])}
    assert changes or (len(dates) == 936 and all(path.stat().st_mtime_ns == date for path, date in dates.items()))


def test_a_document_whose_every_page_hangs_is_given_up(convert):
    row = convert(pdfs.numbered_pages(9, slow_to_draw=range(10)), "ToImage", pages="all", convert_timeout=0.2)
    assert row["error"] == "convert_timeout"


def test_a_longer_time_limit_tries_the_failed_pages_again(site):
    site.files["/a"] = pdfs.numbered_pages(3, slow_to_draw=[2])
    lines = [f"ToImage\t{site.url}/a"]
    assert next(pdffleet.run(lines, "out", pages="all", convert_timeout=2).rows())["failed_pages"] == [2]
    site.files["/a"] = pdfs.numbered_pages(3)
    assert len(next(pdffleet.run(lines, "out", pages="all", prune=True).rows())["outputs"]) == len(files_of()) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
def test_a_suspended_job_times_nothing_out(site, start):
    Path("a.pdf").write_bytes(pdfs.numbered_pages(60))
    write_list(["ToImage\ta.pdf", *(f"ToText\t{site.url}/held/{number}" for number in range(2))])
    limits = ("--convert-timeout", 5, "--timeout", 6, "--retries", 0, "--patience", 0)
    process = start("links.txt", "out", "--pages", "all", "--dpi", 400, *limits)
    until(lambda: len(site.hits) == 2 and is_written("*out-2.png"))
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
    for member in family:
        member.send_signal(signal.SIGSTOP)
    time.sleep(8)
    site.released.set()
    for member in family:
        member.send_signal(signal.SIGCONT)
    assert re.search("3 ok, 0 failed", process.stdout.read()) and rows_of()[0]["failed_pages"] == []


def test_a_longer_time_limit_at_a_resume_also_redoes_the_failed_pages_of_finished_runs(site, start):
    Path("a.pdf").write_bytes(pdfs.numbered_pages(100, slow_to_draw=[5]))
    command = (write_list(["ToImage\ta.pdf"]), "out", "--pages", "all", "--width", 2000, "--cores", 1)
    process = start(*command, "--convert-timeout", 1)
    until(lambda: is_written("page-0064.png"))
    process.kill()
    process.wait()
    process = start(*command, "--convert-timeout", 300)
    until(lambda: is_written("*out-4.png") or process.poll() is not None)
    assert process.poll() is None


@pytest.mark.parametrize("pages", [3, 200])
@pytest.mark.parametrize("by_renaming", [False, True])
def test_a_file_that_is_replaced_while_it_is_converted_gives_one_version(monkeypatch, pages, by_renaming):
    old = pdfs.numbered_pages(pages)
    new = old.replace(b"(Page", b"(Leaf")
    Path("a.pdf").write_bytes(old)
    convert, requests = Sandbox.convert, itertools.count(1)

    def replace_file(self, request):
        if next(requests) == (1 if pages == 3 else 3):
            Path("new" if by_renaming else "a.pdf").write_bytes(new)
            if by_renaming:
                os.replace("new", "a.pdf")
        return convert(self, request)

    monkeypatch.setattr(Sandbox, "convert", replace_file)
    pdffleet.run(["ToText\ta.pdf"], "out", cores=1)
    Path("copy.pdf").write_bytes(old)
    row, copy = pdffleet.run(["ToText\ta.pdf", "ToText\tcopy.pdf"], "out")
    word = {hashlib.sha256(old).hexdigest(): "Page", hashlib.sha256(new).hexdigest(): "Leaf"}[row["pdf_sha256"]]
    assert (output_of(row).split()[::2], output_of(copy).split()[::2]) == ([word] * pages, ["Page"] * pages)
