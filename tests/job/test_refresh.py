"""--refresh asks again for every source, and redoes only what it must."""

import contextlib
import json
import os
import sqlite3
import threading
import zipfile
import zlib
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import pdffleet
from support.documents import pdfs
from support.running import ROOT, cli, files_of, output_of, rows_of, until, write_list
from support.systems import opens_a_job_from_linux
from support.web import LOGIN_PAGE

pytestmark = pytest.mark.slow

LONG_AGO = "2001-09-09T01:46:40Z"


@pytest.fixture
def archive(site):
    """/KIND/NAME serves `site.files[NAME]`, or that status, with one kind of validator. Bodies sent are noted."""
    site.sent = []

    def serve(request):
        kind, data = request.path.split("/")[1], site.files[request.rest]
        if isinstance(data, int):
            return request.reply(b"no", data)
        tag = f'"{zlib.crc32(data)}"'
        name, value = {
            "strong": ("ETag", tag),
            "weak": ("ETag", f"W/{tag}"),
            "dated": ("Last_Modified", f"Mon, 01 Jan 2001 00:{len(data) % 60:02}:00 GMT"),
            "restless": ("ETag", f'"{request.visit}"'),
            "same": ("ETag", '"1"'),
            "bare": ("Server", "bare"),
        }[kind]
        if value == request.headers["If-None-Match"]:
            return request.reply(status=304)
        if request.command == "GET":
            site.sent.append(request.path)
        return request.reply(data, **{name: value})

    site.routes |= dict.fromkeys(("strong", "weak", "dated", "restless", "same", "bare"), serve)
    return site


def aged():
    """The rows, as if they had been made long ago, so that any conversion shows."""
    with contextlib.closing(sqlite3.connect("out_files/ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE outcomes SET finished = 1e9")
    return [row | {"converted_at": row["converted_at"] and LONG_AGO} for row in rows_of()]


def spoil_unnoticed(name):
    """With the same size and time."""
    status = os.stat(name)
    Path(name).write_bytes(bytes(status.st_size))
    os.utime(name, ns=(status.st_atime_ns, status.st_mtime_ns))


def changes():
    return [
        (row["line"], row["change"], row["error"])
        for row in map(json.loads, Path("out_files/refresh.jsonl").read_bytes().splitlines())
    ]


def test_only_what_changed_is_converted_whatever_the_server_gives_to_know_it_by(archive):
    archive.files |= {"kept": pdfs.saying("Kept"), "edited": pdfs.saying("First")}
    kinds = ("strong", "weak", "dated", "restless", "bare")
    links = [f"{archive.url}/{kind}/{name}" for name in archive.files for kind in kinds]
    pdffleet.run(links, "out", op="ToText,ToMarkdown")
    before, written = aged(), {path: path.stat().st_mtime_ns for path in files_of()}
    archive.files["edited"], archive.sent = pdfs.saying("Second"), []
    rows = list(pdffleet.run(links, "out", op="ToText,ToMarkdown", refresh=True))
    assert rows[:10] == before[:10] and written.items() <= {(p, p.stat().st_mtime_ns) for p in files_of()}
    assert {(output_of(row).strip(), row["pdf_size"]) for row in rows[10:]} == {
        ("Second", len(archive.files["edited"]))
    }
    assert all(row["converted_at"] > LONG_AGO for row in rows[10:])
    assert sorted(path for path in archive.sent if "kept" in path) == ["/bare/kept", "/restless/kept"]
    assert changes() == [(line, "changed", None) for line in range(6, 11)] and len(archive.hits) == 21


def test_dead_links_keep_their_outputs_failures_are_tried_again_and_all_are_counted(archive):
    names = ["same", "dies", "page", "busy", "spoilt", "repaired", "dead", "added"]
    archive.files |= {name: pdfs.saying(name) for name in names} | {"repaired": 404, "dead": 404}
    lines = [f"ToText\t{archive.url}/strong/{name}" for name in names]
    pdffleet.run(lines[:-1], "out")
    before = aged()
    archive.files |= {
        "dies": 410,
        "page": LOGIN_PAGE,
        "busy": 503,
        "spoilt": b"%PDF-1.7",
        "repaired": pdfs.saying("Back"),
    }
    said = cli(write_list(lines), "out", "--refresh", "--retries", 0, "--patience", 0, "--prune").stdout
    assert "2 new, 1 changed, 1 unchanged, 2 gone, 1 that could not be checked" in said and "/strong/dies" in said
    assert rows_of()[:5] == [*before[:4], before[4] | {"warnings": ["outdated"], "warning_pages": {"outdated": []}}]
    assert [output_of(row).strip() for row in rows_of()[:6]] == [*names[:5], "Back"]
    assert changes() == [
        (2, "gone", "http_error"), (3, "gone", "not_pdf"), (4, "unchecked", "http_error"),
        (5, "changed", "corrupt_pdf"), (6, "new", None), (7, "failed", "http_error"), (8, "new", None),
    ]  # fmt: skip
    archive.hits.clear()
    pdffleet.run(lines, "out")
    assert not archive.hits


def test_a_validator_is_sent_only_to_the_address_that_gave_it(archive):
    archive.files |= {"old": pdfs.saying("Old"), "new": pdfs.saying("New")}
    archive.routes["doi"] = lambda request: request.reply(status=302, Location=f"/same/{target}")
    landing = '<html><head><meta name="citation_pdf_url" content="/same/{}"></head></html>'
    archive.routes["record"] = lambda request: request.reply(landing.format(target).encode(), ETag='"1"')
    for target, bodies in (("old", 2), ("old", 2), ("new", 4)):
        rows = pdffleet.run([f"{archive.url}/doi/1", f"{archive.url}/record/1"], "out", op="ToText", refresh=True)
        assert [output_of(row) for row in rows] == [f"{target.title()}\n"] * 2 and len(archive.sent) == bodies


def test_results_of_other_options_and_operations_do_not_come_back_stale(archive):
    archive.files |= {"kept": pdfs.saying("Kept"), "edited": pdfs.saying("First")}
    links = [f"{archive.url}/strong/{name}" for name in archive.files]
    pdffleet.run(links, "out", op="ToText,ToMarkdown")
    pdffleet.run(links, "out", op="ToText", page_marks=True)
    archive.files["edited"], archive.sent = pdfs.saying("Second"), []
    pdffleet.run(links, "out", op="ToText", page_marks=True, refresh=True)
    rows = pdffleet.run(links, "out", op="ToText,ToMarkdown")
    assert [output_of(row).strip() for row in rows] == ["Kept", "Kept", "Second", "Second"]
    assert archive.sent == ["/strong/edited"] * 2


def test_a_held_original_is_checked_and_then_converted_from(archive):
    archive.files |= {name: pdfs.saying(name) for name in ("kept", "edited", "dies")}
    links = [f"{archive.url}/strong/{name}" for name in archive.files]
    pdffleet.run(links, "out", op="ToPDF")
    archive.files |= {"edited": pdfs.saying("Second"), "dies": 404}
    for operation, refresh in (("ToText", True), ("ToMarkdown", False)):
        rows = pdffleet.run(links, "out", op=operation, refresh=refresh)
        assert [output_of(row).strip() for row in rows] == ["kept", "Second", "dies"]
    assert archive.sent[3:] == ["/strong/edited"] and len(archive.hits) == 6
    assert changes() == [(2, "changed", None), (3, "gone", "http_error")]


def test_a_large_pdf_that_is_read_by_range_is_known_by_its_validator(site):
    site.files |= {"kept": pdfs.large(6), "edited": pdfs.large(6)}
    links = [f"{site.url}/ranged/{name}" for name in site.files]
    pdffleet.run(links, "out", op="ToText", pages=1)
    before, site.files["edited"] = aged(), pdfs.large(6, "Other")
    site.hits.clear()
    kept, edited = pdffleet.run(links, "out", op="ToText", pages=1, refresh=True)
    assert kept == before[0] and site.count("/ranged/kept") == 1 and output_of(edited) == "Other\n"


def test_a_killed_refresh_goes_on_and_counts_all_of_it(archive, start):
    archive.files |= {"edited": pdfs.saying("First"), "slow": pdfs.saying("Slow")}
    command = (write_list([f"ToText\t{archive.url}/strong/{name}" for name in archive.files]), "out", "--refresh")
    pdffleet.run(command[0], "out")
    archive.files["edited"] = pdfs.saying("Second")
    archive.hooks["/strong/slow"] = lambda _: archive.released.wait(300)
    process = start(*command, "--stall-timeout", 300)
    until(lambda: archive.count("/strong/slow") == 2 and "1 ok, 0 failed, 1 waiting" in cli("status", "out").stdout)
    process.kill()
    process.wait()
    archive.released.set()
    assert "0 new, 1 changed, 1 unchanged, 0 gone." in cli(*command).stdout
    assert [output_of(row) for row in rows_of()] == ["Second\n", "Slow\n"] and archive.count("/strong/edited") == 2


@opens_a_job_from_linux
def test_a_released_job_is_converted_once_more_and_from_then_on_known():
    with zipfile.ZipFile(ROOT / "tests/released/906b5db-local.zip") as released:
        released.extractall()
    options = {"keep": "ID", "pages": "all", "width": 60}
    old = list(pdffleet.run("list.csv", "out", **options))
    assert not any(row["pdf_size"] or row["converted_at"] for row in old)
    rows = list(pdffleet.run("list.csv", "out", **options, refresh=True))
    assert [bool(row["pdf_sha256"] and row["converted_at"]) for row in rows] == [row["status"] == "ok" for row in old]
    made = [[[Path(path).read_bytes() for path in row["outputs"]] for row in each] for each in (old, rows)]
    differ = {row["url"] for row, before, now in zip(rows, *made, strict=True) if before != now}
    changed = {row["url"] for row in rows if (row["line"], "changed", None) in changes()}
    assert changed == differ < {row["url"] for row in rows if row["outputs"]}
    before = aged()
    for pdf in Path().glob("*.pdf"):
        os.utime(pdf, (1, 1))
    assert list(pdffleet.run("list.csv", "out", **options, refresh=True)) == before
    assert {change for _, change, _ in changes()} <= {"failed"}


def test_a_file_of_the_users_is_not_taken_for_the_report():
    pdffleet.run(["ToText\tabsent.pdf"], "out")
    Path("out_files/refresh.jsonl").write_text("mine")
    with pytest.raises(pdffleet.UsageError, match="Move it"):
        pdffleet.run(["ToText\tabsent.pdf"], "out", refresh=True)


def test_every_engine_refreshes_links_files_and_objects_and_converts_from_originals(engine, archive, cloud):
    def put(name, data):
        cloud.s3.put_object(Bucket=cloud.cluster, Key=name, Body=data)

    cloud.s3.create_bucket(Bucket=cloud.cluster)
    archive.files |= {"kept.pdf": pdfs.saying("Kept"), "edited.pdf": pdfs.saying("First")}
    for name, data in archive.files.items():
        Path(name).write_bytes(data)
        put(name, data)
    places = (f"{archive.url}/strong/", "", f"s3://{cloud.cluster}/")
    lines = [f"{op}\t{place}{name}" for name in archive.files for place in places for op in ("ToPDF", "ToText")]
    engine = [word for word in engine if word != "--terminate"]  # one fleet serves all rounds
    pdffleet.run(lines, "out", pages="all")
    before = aged()

    long = archive.files["edited.pdf"] = pdfs.numbered_pages(65)
    Path("edited.pdf").write_bytes(long)
    put("edited.pdf", long)
    spoil_unnoticed("kept.pdf")
    lines += [f"ToMarkdown\t{place}kept.pdf" for place in places]
    said = cli(write_list(lines), "out", *engine, "--pages", "all", "--refresh").stdout
    rows = rows_of()
    assert "0 new, 3 changed, 3 unchanged, 0 gone." in said and rows[:6] == before[:6]
    assert {Path(row["outputs"][0]).read_bytes() for row in rows[6:12:2]} == {long}
    assert all("65" in output_of(row) for row in rows[7:12:2]) and all("Kept" in output_of(row) for row in rows[12:])
    assert archive.sent.count("/strong/kept.pdf") == 1 and len(archive.hits) == 4

    spoil_unnoticed("edited.pdf")  # so the engine must have noted what it staged
    assert list(pdffleet.run(lines, "out", pages="all", refresh=True)) == rows and not changes()


@pytest.mark.parametrize("operations", ["ToText", "ToText,ToPDF"])
def test_each_refresh_tells_of_a_pdf_that_has_become_locked(operations):
    Path("a.pdf").write_bytes(pdfs.saying("Open"))
    cli("a.pdf", "out", "--op", operations)
    Path("a.pdf").write_bytes(pdfs.locked("Shut", "key"))
    for _ in range(2):
        said = cli("a.pdf", "out", "--op", operations, "--refresh", "--strict", expect=3).stdout
        assert "Changed, and not converted anew (password_required): line 1" in said
        assert (output_of(rows_of()[0]), rows_of()[0]["warnings"]) == ("Open\n", ["outdated"])
    cli("a.pdf", "out", "--op", operations, "--password", "key", "--strict")
    assert (output_of(rows_of()[0]), rows_of()[0]["warnings"]) == ("Shut\n", [])


@pytest.mark.parametrize(
    "spoilt", [b"%PDF-1.7 and no more", b"No PDF", pdfs.large(1)], ids=["corrupt", "other", "large"]
)
def test_a_row_is_outdated_while_its_changed_source_does_not_convert(spoilt):
    for data, warnings in [(pdfs.saying("Good"), []), (spoilt, ["outdated"]), (pdfs.saying("Good"), [])]:
        Path("a.pdf").write_bytes(data)
        (row,) = pdffleet.run(["a.pdf"], "out", op="ToText", refresh=True, prune=True, max_size=100_000)
        assert (output_of(row), row["warnings"]) == ("Good\n", warnings)


def test_going_back_to_other_options_does_not_hide_that_a_row_is_outdated():
    Path("a.pdf").write_bytes(pdfs.saying("Good"))
    pdffleet.run(["a.pdf"], "out", op="ToText", pages=1)
    pdffleet.run(["a.pdf"], "out", op="ToText")
    Path("a.pdf").write_bytes(b"No PDF")
    pdffleet.run(["a.pdf"], "out", op="ToText", refresh=True)
    assert next(pdffleet.run(["a.pdf"], "out", op="ToText", pages=1).rows())["warnings"] == ["outdated"]


def test_a_refresh_redoes_a_row_whose_source_changed_before_another_operation_was_added():
    for text, operations in [("Old", "ToText"), ("New", "ToText,ToMarkdown")]:
        Path("a.pdf").write_bytes(pdfs.saying(text))
        pdffleet.run("a.pdf", "out", op=operations)
    rows = pdffleet.run("a.pdf", "out", op="ToText,ToMarkdown", refresh=True)
    assert [output_of(row).strip() for row in rows] == ["New", "New"] and changes() == [(1, "changed", None)]


@pytest.mark.parametrize("options", [{}, {"rate": 50}])
def test_an_older_file_in_a_files_place_is_a_change(options):
    """Python's own server gives no ETag, and answers 304 for any file that is no newer than the date asked."""
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        lines = [f"http://127.0.0.1:{server.server_port}/a.pdf", "a.pdf"]
        for text, date in [("First", 1e9), ("Older one", 9e8), ("Older two", 8e8), ("As old as that", 8e8)]:
            Path("a.pdf").write_bytes(pdfs.saying(text))
            os.utime("a.pdf", (date, date))
            rows = pdffleet.run(lines, "out", op="ToText", refresh=True, **options)
            assert [output_of(row).strip() for row in rows] == [text] * 2
        server.shutdown()
