"""What Windows does differently: it keeps open files in place, and has a shell and code pages of its own.

These run everywhere. Elsewhere its refusal to remove an open file is acted out.
"""

import contextlib
import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import pdffleet
from pdffleet import filesystem, quoting
from pdffleet.fetch import sniff
from pdffleet.model.conversion import Converted, Missing, PdfFile, Request, TooLong
from pdffleet.model.formats import FORMATS
from pdffleet.options.parts import ConvertOptions
from pdffleet.reports.export import export
from pdffleet.sandbox import Sandbox
from pdffleet.store.job_folder import JobFolder
from support.documents import pdfs
from support.running import COMMAND, assert_each_line_once, cli, numbered, output_of, rows_of, until, write_list
from support.systems import ON_WINDOWS

pytestmark = pytest.mark.slow


class Reader:
    """Another program, which has a file open just as this process removes, renames or replaces it."""

    def __init__(self):
        self.met = set()
        self.keeps = lambda path: False  # any other file it lets go of after one refusal

    def in_the_way_of(self, change):
        def attempt(*paths, **options):
            files = [os.path.abspath(path) for path in paths if os.path.isfile(path) and not options]
            if not (held := next((path for path in files if path not in self.met or self.keeps(path)), None)):
                return change(*paths, **options)
            self.met.add(held)
            if ON_WINDOWS:
                with open(held, "rb"):
                    return change(*paths)
            error = PermissionError(errno.EACCES, "Sharing violation", paths[0], None, *paths[1:])
            error.winerror = 32
            raise error

        return attempt


@pytest.fixture
def reader(monkeypatch):
    reader = Reader()
    for name in ("remove", "unlink", "rename", "replace"):
        monkeypatch.setattr(os, name, reader.in_the_way_of(getattr(os, name)))
    return reader


@pytest.fixture
def little_patience(monkeypatch):
    monkeypatch.setattr(filesystem, "_WAIT_SECONDS", 0.05)


def test_a_converter_has_closed_every_file_when_it_answers():
    whole, texts = pdfs.numbered_pages(3, damaged=[2]), [name for name in FORMATS if name != "ToPDF"]
    cases = [
        (whole, None, texts, Converted),
        (whole, None, ["ToPDF"], Converted),
        (b"stray bytes" + whole, None, texts, Converted),
        (whole[: whole.rindex(b"\nxref")], None, texts, Converted),
        (pdfs.locked("Locked", "key"), None, texts, Converted),
        (pdfs.numbered_pages(70), None, texts, TooLong),
        (pdfs.large(1), {0}, texts, Missing),
    ]
    with contextlib.closing(Sandbox(1)) as sandbox:
        for data, blocks, operations, kind in cases:
            (folder := Path("scratch").absolute()).mkdir()
            (path := folder / "source").write_bytes(data)
            pdf = PdfFile(str(path), len(data), sniff.pdf_start(data), blocks)
            request = Request(pdf, operations, ConvertOptions(pages="all", width=20), str(folder / "out"))
            assert isinstance(sandbox.convert(request), kind)
            if not ON_WINDOWS:  # where the removal shows it
                opened = [file.path for child in psutil.Process().children() for file in child.open_files()]
                assert not [name for name in opened if name.startswith(str(folder))]
            for file in folder.iterdir():
                file.unlink()
            folder.rmdir()


@pytest.mark.parametrize("pack", [False, True])
def test_a_scanner_that_opens_every_file_costs_nothing(site, reader, pack):
    site.files |= {"/long": pdfs.numbered_pages(70), "large": pdfs.large(6), "cut": pdfs.large(1, "Cut")}
    paths = ["pdf/a", "gzipped/a", "landing/b", "long", "ranged/large", "fitful/cuts/cut"]
    lines = [(operation, f"{site.url}/{path}") for path in paths for operation in ("ToText", "ToImage")]
    Path("out.html").write_text("mine")
    for options in ({"pages": 1}, {"pages": "all", "prune": True}):
        assert pdffleet.run(lines, "out", width=20, pack=pack, **options).ok == len(lines)
        for target in ("named/", "rows.csv", "job.zip"):
            assert export(JobFolder("out"), target, name=None, failed=False, with_text=False).is_whole
    assert {"out.html", "results.jsonl", "ledger.sqlite", "rows.csv"} <= set(map(os.path.basename, reader.met))
    assert not list(Path().rglob(".pdffleet-s*"))


def test_a_scanner_costs_convert_pdf_nothing(site, reader):
    from pdffleet.api.resources import RESOURCES

    with contextlib.closing(RESOURCES):
        assert pdffleet.convert_pdf(f"{site.url}/pdf/a", "ToText").text == "Document a\n"
    assert reader.met


def test_a_download_that_stays_open_does_not_stop_the_job(site, reader, little_patience):
    reader.keeps = lambda path: path.endswith("source")
    pdffleet.run(lines := numbered(site, 2), "out")
    assert_each_line_once(lines)


def test_an_output_that_is_being_read_can_be_made_again(site, reader, little_patience):
    (first,) = pdffleet.run(lines := numbered(site, 1), "out")
    reader.keeps = lambda path: path.endswith(os.path.basename(first["outputs"][0]))
    for name in ("ledger.sqlite", "results.jsonl"):
        filesystem.remove(Path("out_files", name))
    (again,) = pdffleet.run(lines, "out")
    assert (again["outputs"], len(site.hits)) == (first["outputs"], 2)


@pytest.mark.parametrize("name", ["out.html", "results.jsonl"])
def test_a_result_that_stays_open_is_named_and_no_work_is_lost(site, reader, little_patience, name):
    lines = numbered(site, 2)
    pdffleet.run(lines[:1], "out")
    reader.keeps = lambda path: path.endswith(name)
    with pytest.raises(pdffleet.RunError, match=f"{name} is open in another program"):
        pdffleet.run(lines, "out")
    reader.keeps = lambda path: False
    pdffleet.run(lines, "out")
    assert_each_line_once(lines)
    assert len(site.hits) == 2


def test_a_killed_job_lets_go_of_its_lock_and_resumes(site, start):
    lines = numbered(site, 3) + numbered(site, 1, "held")
    process = start(write_list(lines), "out", "--stall-timeout", 300)
    until(lambda: Path("out_files/ledger.sqlite").exists() and "3 ok" in cli("status", "out").stdout)
    assert "already running" in cli("links.txt", "out", expect=1).stderr
    assert "still running" in cli("export", "out", "a.zip").stdout
    process.kill()
    process.wait()
    site.released.set()
    cli("links.txt", "out")
    assert_each_line_once(lines)
    assert sum(hit.path.startswith("/pdf") for hit in site.hits) == 3


def test_names_in_any_script_are_read_written_and_printed(site):
    Path("報告 é").mkdir()
    Path("報告 é/отчёт.pdf").write_bytes(pdfs.numbered_pages(70))
    write_list(["ToText\tотчёт.pdf", *numbered(site, 1)], "報告 é/список.txt")
    assert cli("報告 é/список.txt", "結果", "--pages", "all").stdout.endswith("Summary: 結果.html\n")
    long, short = map(output_of, rows_of("結果"))
    assert "70" in long and short == "Document 0\n"
    cli("export", "結果", "出力/")
    assert Path("出力/отчёт.txt").read_text(encoding="utf-8") == long
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert cli("status", "結果", env=legacy).stdout.startswith("??.html: finished")


def test_a_pipe_that_is_closed_early_gives_no_traceback():
    command = [*COMMAND, "check", write_list(["ToText\ta.pdf"])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.parametrize("output", ["my jobs/R&D (it's 1^2)", "%OS% $HOME"])
def test_the_printed_command_works_in_the_systems_shell(site, output):
    write_list([f"ToText\t{site.url}/fails_once/503"])
    printed = re.search("pdffleet retry .*", cli("links.txt", output, "--retries", 0).stdout)[0]
    subprocess.run(f"{quoting.as_word(sys.executable)} -m {printed}", shell=True, check=True)
    assert [row["status"] for row in rows_of(output)] == ["ok"]


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("C:\\jobs\\été-1.html", "C:\\jobs\\été-1.html"),
        ("my jobs\\it's.html", '"my jobs\\it\'s.html"'),
        ("R&D.html", '"R&D.html"'),
        ("my jobs\\", '"my jobs\\\\"'),
        ("%OS%.html", '%"OS"%".html"'),
        ('5" & up', '"5"" & up"'),
        ("", '""'),
    ],
)
def test_words_are_quoted_for_cmd(monkeypatch, text, word):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        quoted = quoting.as_word(text)
    assert quoted == word
