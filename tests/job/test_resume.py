import signal
import sqlite3
import sys
from pathlib import Path

import psutil
import pytest
from PIL import Image

import pdffleet
from support.documents import pdfs
from support.running import assert_each_line_once, cli, is_gone, numbered, output_of, rows_of, until, write_list
from support.systems import not_on_windows

pytestmark = pytest.mark.slow

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")
watches_a_child = not_on_windows("Wine does not tell another process's CPU time")


def converters_of(process):
    return [child for child in psutil.Process(process.pid).children() if "pdffleet.convert" in child.cmdline()]


def busy_converter(process):
    return until(lambda: next((child for child in converters_of(process) if child.cpu_times().user > 1.5), None))


@posix_only
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (9, -9)])
def test_a_stopped_job_keeps_its_work_and_leaves_no_child(site, start, number, status):
    lines = numbered(site, 10) + numbered(site, 3, "held")
    process = start(write_list(lines), "out", "--stall-timeout", "300")
    until(
        lambda: Path("out_files/ledger.sqlite").exists() and "10 ok, 0 failed, 3 waiting" in cli("status", "out").stdout
    )
    assert "running" in cli("status", "out").stdout
    assert "already running" in cli("links.txt", "out", expect=1).stderr
    assert "not finished" in cli("export", "out", "a.csv").stdout
    children = converters_of(process)
    process.send_signal(number)
    assert process.wait(30) == status and "Traceback" not in process.stdout.read()
    until(lambda: children and all(map(is_gone, children)))

    site.released.set()
    cli("links.txt", "out")
    assert_each_line_once(lines)
    assert sum(hit.path.startswith("/pdf") for hit in site.hits) == 10


@posix_only
def test_a_converter_that_hangs_does_not_outlive_a_killed_parent(start):
    Path("slow.pdf").write_bytes(pdfs.slow())
    process = start(write_list(["ToImage\tslow.pdf"]), "out")
    converter = busy_converter(process)
    process.kill()
    until(lambda: is_gone(converter), 20)


@pytest.mark.parametrize("error", ["convert_timeout", pytest.param("convert_crash", marks=watches_a_child)])
def test_a_hang_or_a_crash_costs_one_line(start, error):
    Path("slow.pdf").write_bytes(pdfs.slow())
    Path("ok.pdf").write_bytes(pdfs.saying("Fine"))
    write_list(["ToImage\tslow.pdf", "ToText\tslow.pdf", "ToText\tok.pdf"])
    process = start("links.txt", "out", "--cores", 1, "--convert-timeout", 3 if error == "convert_timeout" else 300)
    if error == "convert_crash":
        busy_converter(process).kill()
    assert process.wait() == 0
    crashed, *others = rows_of()
    assert (crashed["error"], [output_of(row) for row in others]) == (error, ["Slow\n", "Fine\n"])


def test_a_converter_is_held_to_its_memory_limit(convert, need):
    need(sys.platform == "linux", "Linux, which enforces the limit")
    row = convert(
        pdfs.pdf("1 0 0 rg 0 0 9 9 re f", media="0 0 14400 14400"),
        "ToImage",
        convert_memory="200MB",
        image_format="jpeg",
    )
    assert row["error"] == "convert_crash" and "--convert-memory" in row["message"]


@posix_only
@pytest.mark.parametrize("what", ["download", "output"])
def test_a_failing_disk_ends_the_run_and_blames_no_line(site, what):
    import resource

    site.files["/big"] = pdfs.large(2)
    write_list([f"ToImage\t{site.url}/{'big' if what == 'download' else 'pdf/a'}"])
    command = ("links.txt", "out", "--dpi", 600, "--image-format", "jpeg")
    failed = cli(*command, expect=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)))
    assert "run the same command again" in failed.stderr and not list(Path().rglob("*.jpg"))
    cli(*command)
    Image.open(rows_of()[0]["outputs"][0]).load()


def test_an_edited_list_costs_only_what_is_new(site):
    lines = numbered(site, 4)
    pdffleet.run(write_list(lines[:3]), "out")
    edited = [lines[3], lines[2], lines[0]]
    pdffleet.run(write_list(edited), "out")
    assert_each_line_once(edited)
    assert len(site.hits) == 4


def test_changed_options_redo_the_outputs_that_they_shape(site):
    lines = [f"ToImage\t{site.url}/pdf/a", f"ToText\t{site.url}/pdf/b"]
    old, _ = pdffleet.run(lines, "out", dpi=36)
    new, _ = pdffleet.run(lines, "out", dpi=72)
    assert Image.open(new["outputs"][0]).size == (612, 792) and Image.open(old["outputs"][0]).width == 306
    assert (site.count("/pdf/a"), site.count("/pdf/b")) == (2, 1)


def test_a_deleted_or_cut_output_is_made_again(site):
    lines = numbered(site, 3)
    first, second, _ = (Path(row["outputs"][0]) for row in pdffleet.run(lines, "out"))
    first.unlink()
    second.write_text("")
    pdffleet.run(lines, "out")
    assert_each_line_once(lines)
    assert len(site.hits) == 5


def test_files_of_others_are_neither_deleted_nor_overwritten(site):
    lines = numbered(site, 2)
    name = next(iter(pdffleet.run(lines, "scout")))["outputs"][0].replace("scout", "out")
    mine = [Path(name), Path("out_files/notes.txt")]
    mine[0].parent.mkdir(parents=True)
    for path in mine:
        path.write_text("mine")
    pdffleet.run(lines, "out")
    assert_each_line_once(lines)
    mine.append(Path(rows_of()[1]["outputs"][0]))
    mine[-1].write_text("mine, now that I have edited it")
    pdffleet.run(lines, "out", pages=1)
    assert all(path.read_text().startswith("mine") for path in mine)


@pytest.mark.parametrize("name", ["results.jsonl", "ledger.sqlite"])
def test_a_strangers_file_under_one_of_our_names_stops_the_job(name):
    Path("out_files").mkdir()
    Path("out_files", name).write_text("mine" * 100)
    assert name in cli(write_list(["ToText\ta.pdf"]), "out", expect=2).stderr
    assert Path("out_files", name).read_text() == "mine" * 100


def test_a_job_can_be_moved(site):
    write_list(lines := numbered(site, 2))
    pdffleet.run("links.txt", "a/out")
    for name in ("out.html", "out_files"):
        Path("a", name).rename(name)
    pdffleet.run("links.txt", "out")
    assert_each_line_once(lines)
    assert len(site.hits) == 2


def test_a_ledger_of_a_newer_release_is_refused():
    pdffleet.run(["ToText\ta.pdf"], "out")
    ledger = sqlite3.connect("out_files/ledger.sqlite")
    ledger.execute("PRAGMA user_version = 99")
    ledger.close()
    assert "newer pdffleet" in cli("status", "out", expect=2).stderr


def test_retry_redoes_what_may_pass_or_what_is_asked_for_with_the_jobs_options(site):
    write_list([f"ToImage\t{site.url}/{path}" for path in ("fails_once/503", "fails_once/404", "pdf/a")])
    assert "1 line may succeed" in cli("links.txt", "out", "--retries", 0, "--width", 30).stdout
    assert "http_error 503" in cli("status", "out").stdout
    cli("retry", "out", "--strict", expect=3)
    assert [row["status"] for row in rows_of()] == ["ok", "error", "ok"] and len(site.hits) == 4
    cli("retry", "out.html", "--only", "http_error", "--strict")
    assert [Image.open(row["outputs"][0]).width for row in rows_of()] == [30] * 3 and len(site.hits) == 5
    assert "No failure is temporary" in cli("retry", "out").stderr and len(site.hits) == 5
    assert "not a code" in cli("retry", "out", "--only", "nope", expect=2).stderr
