"""Tests `pdffleet convert`, --quiet, --log and `status --json`."""

import json
import os
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from PIL import Image

import pdffleet
from pdffleet.cli import progress
from support.documents import pdfs
from support.running import COMMAND, cli, rows_of, write_list


def test_the_format_is_the_operation_or_else_the_extension_or_else_markdown():
    Path("a.pdf").write_bytes(data := pdfs.report(70))
    for target, operation, *flags in [("a.md", "markdown"), ("a.TXT", "text"), ("b.md", "json", "--op", "JSON")]:
        done = cli("convert", "a.pdf", target, *flags)
        assert (done.stdout, done.stderr) == ("", "")
        assert [Path(target).read_bytes()] == pdffleet.convert_pdf(data, operation).files
    assert "Markdown" in cli("convert", "a.pdf", "a.docx", "--pages", 1).stderr
    cli("convert", "a.pdf", "a.jpeg", "--width", 50, "--pages", "2-3")
    assert Image.open("a~p0003.jpg").format == "JPEG"
    assert sorted(os.listdir()) == ["a.TXT", "a.docx", "a.md", "a.pdf", "a~p0002.jpg", "a~p0003.jpg", "b.md"]


def test_it_works_through_a_pipe_and_on_a_link(site):
    piped = subprocess.run([*COMMAND, "convert", "-"], input=pdfs.saying("Grüße"), capture_output=True, check=True)
    assert (piped.stdout, piped.stderr) == ("Grüße\n".encode(), b"")
    assert cli("convert", f"{site.url}/landing/a", "-", "--op", "text").stdout == "Document a\n"


def test_a_failure_exits_1_and_leaves_the_target_alone(site):
    Path("a.md").write_text("Mine")
    for source, code in {"absent.pdf": "not_found", f"{site.url}/missing/a": "http_error", "a.md": "not_pdf"}.items():
        assert code in cli("convert", source, "a.md" if code != "not_pdf" else "b.md", expect=1).stderr
    assert os.listdir() == ["a.md"] and Path("a.md").read_text() == "Mine"


def test_no_pdf_is_overwritten():
    Path("a.pdf").write_bytes(first := pdfs.saying("A"))
    Path("b.pdf").write_bytes(second := pdfs.saying("B"))
    assert "itself" in cli("convert", "a.pdf", "./a.pdf", "--op", "text", expect=2).stderr
    assert "b.original.pdf" in cli("convert", "a.pdf", "b.pdf").stderr
    assert [Path(name).read_bytes() for name in ("a.pdf", "b.pdf", "b.original.pdf")] == [first, first, second]


def test_warnings_go_to_standard_error_with_their_pages():
    Path("a.pdf").write_bytes(pdfs.numbered_pages(3, damaged=[2]))
    assert cli("convert", "a.pdf").stderr.startswith("pdffleet: failed_pages, page 2: ")
    assert cli("convert", "a.pdf", "--quiet").stderr == ""


def test_short_names_are_for_the_option_and_not_for_a_lists_header():
    Path("a.pdf").write_bytes(pdfs.saying("A"))
    cli(write_list(["text,pdf,url", "x,y,a.pdf"], "list.csv"), "out", "--op", "Text,pdf", "--op", "chunks")
    assert [row["operation"] for row in rows_of()] == ["ToText", "ToPDF", "ToChunks"]


def test_quiet_shows_notices_and_no_progress(capsys):
    for quiet in (False, True):
        display = progress.display(quiet)
        display.workers(2)
        display.progress(1, 0, 9)
        display.notice("Mind")
    assert capsys.readouterr().err == "1/9 lines, 0 failed, 2 workers\nMind\nMind\n"


def test_the_log_and_the_status_have_times(site):
    def logged():
        times, texts = zip(*[line.split(" ", 1) for line in Path("run.log").read_text().splitlines()], strict=True)
        assert all(began <= datetime.fromisoformat(each) <= datetime.now(UTC) for each in times)
        return texts

    def status():
        return json.loads(cli("status", "out", "--json").stdout)

    began, dead = datetime.now(UTC).replace(microsecond=0), site.url.replace("//", "//me:secret@") + "/missing/a"
    lines = write_list([f"ToText\t{site.url}/pdf/a", f"ToText\t{dead}", "bad\x1b[2J"])
    assert cli(lines, "out", "--quiet", "--log", "run.log").stderr == ""
    starts = ["started", "line 3 failed, bad_line: bad", "line 2 failed, http_error: http://***@", "finished: 3 of 3"]
    assert all(text.startswith(start) and text.isprintable() for text, start in zip(logged(), starts, strict=True))
    first = status()
    times = [datetime.fromisoformat(first[f"{name}_at"]) for name in ("started", "updated", "finished")]
    assert began <= times[0] <= times[1] <= times[2] <= datetime.now(UTC) and first["seconds"] >= 0
    cli(lines, "out")
    assert status() == first  # a run with nothing to do
    cli("retry", "out", "--page-marks", "--log", "run.log")
    assert any(text.startswith("notice: The options have changed") for text in logged()[4:])
    assert "--log" in cli(lines, "out", "--log", lines, expect=2).stderr
    assert "--log" in cli(lines, "out", "--log", "no/folder.log", expect=2).stderr
