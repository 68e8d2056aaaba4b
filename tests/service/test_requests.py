"""The service's requests give what the commands give."""

import gzip
import io
import json
import re
import shlex
import shutil
import socket
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pytest

import pdffleet
from pdffleet.model.formats import FORMATS
from support.documents import pdfs
from support.running import COMMAND, ROOT, cli, numbered, until
from support.service import Service

GUIDE = (ROOT / "examples/field-guide.pdf").read_bytes()
AS_CURL_SENDS = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service("--allow-private", "--retries", 0, folder=tmp_path_factory.mktemp("service"))
    yield service
    service.close()


@pytest.fixture
def ada(service, request):
    return service.person(request.node.name[:100])


def zipped(**files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(f"{name}.pdf", content)
    return data.getvalue()


def test_a_conversion_has_the_bytes_of_the_python_call(ada):
    for operation in FORMATS.keys() - {"ToSearchablePDF"}:
        reply = ada.post("/v1/convert", GUIDE, op=operation)
        assert [reply.content] == pdffleet.convert_pdf(GUIDE, operation).files
        assert reply.headers["content-type"] in FORMATS[operation].media_types.values()
    assert ada.post("/v1/convert", files={"file": GUIDE}).text == pdffleet.convert_pdf(GUIDE, "markdown").text


def test_options_are_named_as_flags_and_several_files_come_as_a_zip(ada, site):
    report = pdfs.numbered_pages(3)
    assert ada.post("/v1/convert?op=text&pages=2-3&page-marks", report).text.split() == ["Page", "2", "Page", "3"]
    assert "\f" in ada.post("/v1/convert?op=text&page-marks", report).text
    assert "\f" not in ada.post("/v1/convert?op=text&page_marks=no", report).text
    images = ada.post("/v1/convert?op=image&pages=all&image-format=jpeg&dpi=20", report)
    assert zipfile.ZipFile(io.BytesIO(images.content)).namelist() == [f"page-000{n}.jpg" for n in (1, 2, 3)]
    ada.post("/v1/convert", report, op="tables", expect=204)
    assert ada.post("/v1/convert", url=f"{site.url}/pdf/far", op="text").text == "Document far\n"


def test_a_long_pdf_with_a_lost_page_says_so(ada):
    long = pdfs.numbered_pages(300, damaged=[200])
    reply, expected = ada.post("/v1/convert", long, op="text"), pdffleet.convert_pdf(long, "text")
    assert reply.text == expected.text and expected.failed_pages == [200]
    told = [reply.headers[f"pdffleet-{name}"] for name in ("page-count", "warnings", "failed-pages")]
    assert told == ["300", "failed_pages", "200"]


def test_a_conversion_fails_with_the_error_of_its_row(ada, site, service):
    def error(data=None, expect=422, **query):
        return ada.post("/v1/convert", data, expect=expect, **query).json()["error"]

    assert error(b"<html>Not here</html>") == "not_pdf"
    assert error(pdfs.locked("Locked", "key")) == "password_required"
    assert error(GUIDE, pages=9) == "no_such_page"
    assert error(url=f"{site.url}/missing/a") == "http_error"
    assert error(url="http://") == "bad_line"
    wrong = [{}, {"data": GUIDE, "url": site.url}, {"data": GUIDE, "op": "text,html"}, {"data": GUIDE, "dpi": "many"}]
    assert {error(expect=400, **each) for each in wrong} == {"bad_request"}
    assert ada.post("/v1/convert", pdfs.locked("Locked", "key"), password="key", op="text").text == "Locked\n"
    until(lambda: not any(map(Path.is_file, (service.folder / "scratch").rglob("*"))))


def test_a_caller_who_hangs_up_frees_the_converter(ada, service):
    slow, (host, port) = pdfs.slow(), service.url.removeprefix("http://").split(":")
    head = f"POST /v1/convert?op=image HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {ada.token}\r\n"
    with socket.create_connection((host, port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(slow)}\r\n\r\n".encode() + slow)
        until(lambda: any((service.folder / "scratch").glob("*/input/upload")))
    until(
        lambda: not any(map(Path.is_file, (service.folder / "scratch").rglob("*"))), seconds=45
    )  # less than --convert-timeout


def test_a_job_is_an_ordinary_folder_with_the_rows_and_status_of_the_command(ada, site, service):
    lines = [*numbered(site, 3), f"ToImage\t{site.url}/pdf/0", f"ToText\t{site.url}/missing/a", "bad"]
    rows = ada.finished(job := ada.submit(lines, dpi=30))
    expected = list(pdffleet.run(lines, "out", dpi=30))
    varying = {"outputs": None, "converted_at": None}
    assert [row | varying for row in rows] == [row | varying for row in expected]
    assert [ada.output(job, row) for row in rows[:4]] == [Path(row["outputs"][0]).read_bytes() for row in expected[:4]]
    summary = service.folder / "jobs" / job.rpartition("/")[2] / "summary.html"
    assert json.loads(cli("status", summary, "--json").stdout).items() <= ada.status(job).items()
    assert ada.get(f"{job}/files/summary.html").content == summary.read_bytes()
    (entry,) = ada.get("/v1/jobs").json()
    assert (entry["state"], entry["lines"]) == ("finished", {"total": 6, "ok": 4, "failed": 2, "waiting": 0})
    assert 'pdffleet_requests_total{route="/v1/jobs/{id}/rows",status="200"}' in ada.get("/metrics").text


def test_a_list_may_come_in_any_form_that_the_command_reads(ada, site):
    link, book = f"{site.url}/pdf/a", openpyxl.Workbook()
    book.active.append(["ID", "Link"])
    book.active.append(["A-1", link])
    book.save(workbook := io.BytesIO())
    jobs = [
        ada.submit(workbook.getvalue(), op="text", keep="ID"),
        ada.submit({"op": "text", "keep": "ID"}, files={"file": ("my list.xlsx", workbook.getvalue())}),
        ada.submit(gzip.compress(f"ID,Link\nA-1,{link}".encode("utf-16")), op="text", keep="ID"),
        ada.submit(files={"links": (None, f"ID\tLink\nA-1\t{link}"), "file": ("", b"")}, op="text", keep="ID"),
        ada.submit({"op": "text", "keep": "ID", "links": f"ID,Link\nA-1,{link}?a=1&b=%20"}),
        ada.submit(f"ID,Link\nA-1,{link}?a=1&b=2", op="text", keep="ID", headers=AS_CURL_SENDS),
        ada.submit(f"sep=;\r\nID;Link\r\nA-1;{link}", op="text", keep="ID", headers=AS_CURL_SENDS),
    ]
    for job in jobs:
        assert [(row["ID"], ada.output(job, row)) for row in ada.finished(job)] == [("A-1", b"Document a\n")]


def test_every_uploaded_pdf_gets_a_row_under_its_own_name(ada):
    names = ["a.pdf", "a.pdf", "../../Übersicht 1.PDF", "no ending", ".hidden.pdf"]
    files = [("file", (name, pdfs.saying(f"File {number}"))) for number, name in enumerate(names)]
    files += [("file", ("page.pdf", b"<html>")), ("file", ("more", zipped(inner=pdfs.saying("Inner"))))]
    rows = ada.finished(job := ada.submit(files=files, op="text"))
    assert {row["url"]: row["error"] or ada.output(job, row).decode().strip() for row in rows} == {
        "a.pdf": "File 0",
        "a (2).pdf": "File 1",
        "Übersicht 1.PDF": "File 2",
        "no ending.pdf": "File 3",
        "_hidden.pdf": "File 4",
        "page.pdf": "not_pdf",
        "more.zip#inner.pdf": "Inner",
    }


def test_an_upload_that_cannot_be_used_is_refused_with_its_cause_and_leaves_nothing(ada, service):
    before = set((service.folder / "jobs").iterdir())
    for cause, options in {
        "no list and no PDF": {"op": "text"},
        "notes.txt holds no links": {"files": {"file": ("notes.txt", b"# nothing")}},
        "notes.txt is neither a PDF": {"files": [("file", ("a.pdf", GUIDE)), ("file", ("notes.txt", b"a"))]},
        "Say what to do": {"data": GUIDE},
        "no .pdf file": {"data": zipped(), "op": "text"},
        "form cannot be read": {
            "data": b"--a\r\nbroken",
            "headers": {"Content-Type": "multipart/form-data; boundary=a"},
        },
        "not an operation": {"data": GUIDE, "op": "poem"},
        "--data-binary": {"data": GUIDE.translate(None, b"\r\n\0"), "op": "text", "headers": AS_CURL_SENDS},
        "does not take the option 'link'": {"data": {"link": "a.pdf"}, "op": "text"},
        "cannot read scans in 'xyz'. It has eng": {"data": GUIDE, "op": "text", "ocr": "auto", "ocr-language": "xyz"},
    }.items():
        message = ada.post("/v1/jobs", expect=400, **options).json()["message"]
        assert cause in message and str(service.folder) not in message
    assert set((service.folder / "jobs").iterdir()) == before


def test_check_tells_what_the_command_would_and_requests_nothing(ada, site):
    lines = ["# note", *numbered(site, 2), *numbered(site, 1), "ToTxet\tx.pdf", f"ToText\t{ROOT}/README.md"]
    found = ada.post("/v1/check", "\n".join(lines)).json()
    assert (found["lines"], found["repeats"], found["bad"], found["top_hosts"]) == (5, 1, 1, [[site.host, 3]])
    assert found["missing"]["count"] == found["skipped"]["comment"]["count"] == 1
    assert not site.hits and ada.get("/v1/jobs").json() == []


def test_a_notice_names_an_upload_as_its_sender_does_and_only_once(ada, site):
    book = openpyxl.Workbook()
    book.active.append([f"{site.url}/pdf/a"])
    book.create_sheet("More").append([f"{site.url}/pdf/b"])
    book.save(workbook := io.BytesIO())
    form = {"files": {"file": ("list.xlsx", workbook.getvalue())}, "op": "text"}
    (notice,) = ada.post("/v1/check", **form).json()["notices"]
    assert notice.startswith("Only the first sheet of list.xlsx is read.")
    ada.ended(job := ada.submit(**form))
    ada.post(f"{job}/refresh")
    assert [each for each in ada.ended(job)["notices"] if "sheet" in each] == [notice]


def test_a_job_shows_its_options_and_tells_only_of_their_last_change(ada, site):
    site.files["/a"] = pdfs.numbered_pages(3)
    job = ada.submit([f"{site.url}/a", f"{site.url}/held/a"], op="text", password="key")
    assert ada.status(job)["options"] == {"op": ["text"]}
    site.released.set()
    for pages in ("1", "2"):
        ada.ended(job)
        ada.post(f"{job}/resume", pages=pages)
    (notice,) = (status := ada.ended(job))["notices"]
    assert "--pages was 1 and is 2" in notice and "prune" not in notice and status["options"]["pages"] == "2"
    assert "--ocr" in ada.post(f"{job}/resume?ocr", expect=400).text


def test_new_options_come_in_either_kind_of_form_and_no_other_body_is_ignored(ada):
    ada.ended(job := ada.submit(pdfs.locked("Locked", "clé"), op="text"))
    assert "not a form" in ada.post(f"{job}/retry", '{"password": "x"}', expect=400).text
    assert "option 'pasword'" in ada.post(f"{job}/retry", files={"pasword": (None, "clé")}, expect=400).text
    ada.post(f"{job}/retry", files={"password": (None, "clé")})
    assert ada.output(job, *ada.finished(job)) == b"Locked\n"


def test_stop_resume_retry_refresh_and_delete(ada, site, service):
    site.files |= {"/locked": pdfs.locked("Locked", "key"), "/changing": pdfs.saying("Old")}
    routes = ["fails_once/503", "locked", "changing", "held/a"]
    job = ada.submit([f"ToText\t{site.url}/{route}" for route in routes])
    until(lambda: len(ada.rows(job)) == 3)
    assert ada.post(f"{job}/retry", expect=409).json()["error"] == "job_running"
    assert "not finished" in ada.get(f"{job}/export.csv").headers["pdffleet-notice"]
    assert ada.post(f"{job}/stop").json()["state"] == "stopped"
    site.released.set()
    ada.post(f"{job}/resume")
    assert [row["error"] for row in ada.finished(job)][1:] == ["password_required", None, None]
    ada.post(f"{job}/retry", {"password": "key"})
    assert [row["error"] for row in ada.finished(job)] == [None] * 4
    folder = service.folder / "jobs" / job.rpartition("/")[2]
    assert '"password"' not in (folder / "job.json").read_text()
    site.files["/changing"] = pdfs.saying("New")
    ada.post(f"{job}/refresh")
    assert ada.output(job, ada.finished(job)[2]) == b"New\n"
    ada.ask("DELETE", job, expect=204)
    assert not folder.exists() and ada.get(job, expect=404).json()["error"] == "not_found"


def test_exports_are_those_of_the_command(ada, site):
    rows = ada.finished(job := ada.submit([*numbered(site, 2), "bad"], name='Théses "1"\r\n.xlsx'))
    archive = zipfile.ZipFile(io.BytesIO((reply := ada.get(f"{job}/export.zip")).content))
    assert {"summary.html", *rows[0]["outputs"]} <= set(archive.namelist())
    assert reply.headers["content-disposition"].endswith("''Th%C3%A9ses%20_1_-results.zip")
    sheet = openpyxl.load_workbook(io.BytesIO(ada.get(f"{job}/export.xlsx").content)).active
    assert sheet.max_row == 4
    assert [json.loads(line)["line"] for line in ada.get(f"{job}/export.jsonl?failed").iter_lines()] == [3]
    assert "Document 1" in ada.get(f"{job}/export.csv?with-text=true").text
    assert ada.get(f"{job}/export.parquet").content.startswith(b"PAR1")
    ada.get(f"{job}/export.zip?failed", expect=400)


@pytest.mark.slow
def test_the_docs_first_job_with_curl(service, need):
    need(shutil.which("curl"), "curl")
    script = re.search(r"(?s)with curl\n.*?```sh\n(.*?)```", (ROOT / "docs/reference/service.md").read_text("utf-8"))[1]
    script = script.replace(".venv/bin/pdffleet token team", shlex.join([*COMMAND, "token", str(service.folder)]))
    shutil.copytree(ROOT / "examples", "examples")
    said = subprocess.check_output(["bash", "-ec", script.replace("http://127.0.0.1:8080", service.url)], text=True)
    assert "# A Field Guide to Rock Pools" in said and said.count('"status":"ok"') == 4
    assert "summary.html" in zipfile.ZipFile("results.zip").namelist()


def test_a_large_output_arrives_whole(ada):
    large = pdfs.large(3)
    assert ada.post("/v1/convert", large, op="pdf").content == large
    (row,) = ada.finished(job := ada.submit(large, op="pdf"))
    assert ada.output(job, row) == large
