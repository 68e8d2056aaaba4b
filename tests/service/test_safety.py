"""The service is safe as it starts: who may ask, what a line may name, and how much a person may take."""

import gzip
import io
import re
import socket
import zipfile
from pathlib import Path

import pytest
import requests

import pdffleet
from pdffleet.options import loading
from support.documents import pdfs
from support.running import cli, numbered, until
from support.service import Person

PDF = pdfs.saying("Secret")


def test_tokens_let_people_in_and_are_stored_as_hashes(serve):
    service = serve(PDFFLEET_TOKEN="a-token-for-the-scripts")
    (link,) = re.findall(r"http://\S+token=\S+", service.output)
    token = cli("token", service.folder, "ada").stdout.strip()
    ada, browser, owner = Person(service.url, token), requests.Session(), requests.Session()
    assert owner.get(link).url == f"{service.url}/" and owner.get(f"{service.url}/v1/jobs").json() == []
    assert browser.post(f"{service.url}/sign-in", {"token": token}).ok
    job = ada.submit(PDF, op="text")
    assert browser.get(service.url + job).ok
    Person(service.url, "a-token-for-the-scripts").get("/v1/jobs")
    ada.ended(job)
    stored = b"".join(bytes(path) + path.read_bytes() for path in service.folder.rglob("*") if path.is_file())
    for secret in (token, link.partition("=")[2], "a-token-for-the-scripts", *browser.cookies.values()):
        assert secret.encode() not in stored

    cli("token", service.folder, "ada", "--revoke")
    assert ada.get(job, expect=401).json()["error"] == "unauthorized"
    assert browser.get(service.url + job).status_code == 401
    assert "Nobody named ada" in cli("token", service.folder, "ada", "--revoke", expect=2).stderr
    service.person("ada").get(job)
    service.close()
    assert "token=" not in serve().output


def test_a_token_for_a_mistyped_folder_says_so():
    assert "not the folder of a service" in cli("token", "taem", "ada", "--revoke", expect=2).stderr
    assert not Path("taem").exists()
    assert "No service has used taem" in cli("token", "taem", "ada").stderr
    assert not cli("token", "taem", "bo").stderr


def test_a_person_reaches_only_their_own_jobs_and_only_their_outputs(serve):
    service = serve()
    ada, bob = service.person("ada"), service.person("bob")
    page, original = ada.finished(job := ada.submit(PDF, op="html,pdf"))
    described = ada.get("/openapi.json").json()["paths"]
    for path, operations in [*described.items(), ("/", ["get"]), ("/openapi.json", ["get"])]:
        address = path.replace("/v1/jobs/{id}", job).replace("{path}", page["outputs"][0])
        for method in operations:
            assert requests.request(method, service.url + address).status_code == (200 if path == "/healthz" else 401)
            if "{id}" in path:
                bob.ask(method, address, expect=404)
    assert bob.get("/v1/jobs").json() == []

    for name in ("job.json", "input/upload.pdf", "summary_files/ledger.sqlite", "summary_files/files/00"):
        assert (service.folder / "jobs" / job.rpartition("/")[2] / name).exists()
        ada.get(f"{job}/files/{name}", expect=404)
    ada.get(f"{job}/files/summary_files/files/00/000/..%2f..%2f..%2fledger.sqlite", expect=404)
    headers = ada.get(f"{job}/files/{page['outputs'][0]}").headers
    assert headers["content-security-policy"].startswith("sandbox;") and headers["x-content-type-options"] == "nosniff"
    assert ada.get(f"{job}/files/{original['outputs'][0]}").headers["content-disposition"].startswith("attachment")

    browser = requests.Session()
    browser.post(f"{service.url}/sign-in", {"token": ada.token})
    for elsewhere in ({"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert browser.delete(service.url + job, headers=elsewhere).status_code == 403
    assert browser.delete(service.url + job, headers={"Origin": service.url}).status_code == 204
    led_here = requests.get(f"{service.url}/?token={ada.token}", headers={"Sec-Fetch-Site": "cross-site"})
    assert led_here.status_code == 401 and not led_here.cookies


def sources_of_the_server(site):
    Path("secret.pdf").write_bytes(PDF)
    with zipfile.ZipFile("secret.zip", "w") as archive:
        archive.writestr("a.pdf", PDF)
    paths = ["secret.pdf", "absent.pdf", "secret.zip#a.pdf", "secret.zip#absent.pdf"]
    links = [
        "s3://bucket/a.pdf",
        "S3://bucket/a.zip#a.pdf",
        f"{site.url}/pdf/a",
        f"http://localhost:{site.server_port}/",
    ]
    return [*(str(Path(path).absolute()) for path in paths), *paths, "../../../../secret.pdf", "~/a.pdf", *links]


def test_paths_objects_and_private_addresses_are_refused_whether_they_exist_or_not(serve, site):
    sources, ada = sources_of_the_server(site), serve(AWS_ENDPOINT_URL=site.url).person()
    rows = ada.finished(ada.submit([f"ToPDF\t{source}" for source in [*sources, "upload", "../job.json"]]))
    assert [row["error"] for row in rows] == ["address_refused"] * (len(sources) + 2)
    assert len({row["message"] for row in rows[:10]}) == 1
    assert "127.0.0.1" not in rows[13]["message"] and "localhost" in rows[13]["url"]
    assert {ada.post("/v1/convert", url=each, expect=422).json()["error"] for each in sources} == {"address_refused"}
    public = ["https://pdf.example/a.pdf", "https://[2001:4860::1]/a.pdf"]  # a check requests nothing
    refused = ada.post("/v1/check", "\n".join([*public, *sources, "http://[::1]:1/a"]), op="text").json()["missing"]
    assert [line for line, _ in refused["first"]] == list(range(3, len(sources) + 4))
    for option in ("allow-private", "font-dir", "proxy", "header", "store", "log", "max-size", "per-host", "readable"):
        for path in ("/v1/convert", "/v1/jobs"):
            assert "does not take the option" in ada.post(f"{path}?op=text&{option}=1", PDF, expect=400).text
    assert not site.hits


def test_links_only_refuses_the_same_for_those_who_wrap_convert_pdf(site):
    for source in [*sources_of_the_server(site), Path("secret.pdf")]:
        with pytest.raises(pdffleet.ConversionError) as refused:
            pdffleet.convert_pdf(source, "text", links_only=True, endpoint_url=site.url)
        assert refused.value.code == "address_refused"
    assert not site.hits
    assert pdffleet.convert_pdf(io.BytesIO(PDF), "text", links_only=True).text == "Secret\n"
    assert pdffleet.convert_pdf(f"{site.url}/pdf/a", "text", links_only=True, allow_private=True).text == "Document a\n"


def test_the_operator_allows_each_kind_by_itself(serve, site):
    (shelf := Path("shelf").absolute()).mkdir()
    for path in (shelf / "a.pdf", Path("secret.pdf"), Path("shelf2.pdf")):
        path.write_bytes(PDF)
    (shelf / "out.pdf").symlink_to("../secret.pdf")
    site.files["/bucket/a.pdf"] = PDF
    ada = serve("--allow-paths", "shelf", "--allow-s3", "--endpoint-url", site.url).person()
    sources = [shelf / "a.pdf", "s3://bucket/a.pdf", shelf / "b.pdf", shelf / "out.pdf", shelf / "../secret.pdf"]
    rows = ada.finished(ada.submit([f"ToText\t{each}" for each in (*sources, f"{shelf}2.pdf", f"{site.url}/pdf/a")]))
    assert [row["error"] for row in rows] == [None, None, "not_found", *["address_refused"] * 4]


def test_a_service_that_would_be_unsafe_or_destroy_files_does_not_start(serve):
    assert loading.load({}).service.listen.startswith("127.0.0.1:")
    Path("mine/scratch").mkdir(parents=True)
    service = serve()
    for words, cause, status in [
        (["mine"], "pdffleet did not create it", 2),
        (["new", "--allow-paths", "."], "each other's jobs", 2),
        (["new", "--header", "Cookie: a=b"], "--header-host", 2),
        (["new", "--listen", "nowhere"], "HOST:PORT", 2),
        (["new", "--listen", service.url.removeprefix("http://")], "cannot listen", 1),
        ([service.folder], "already serving", 1),
    ]:
        assert cause in cli("serve", "--listen", "127.0.0.1:0", *words, expect=status).stderr


def test_each_limit_is_refused_at_once_and_holds_for_one_person(serve, site):
    limits = "--max-upload", "100kB", "--max-lines", 3, "--max-jobs", 1, "--max-requests", 1
    service = serve("--allow-private", "--stall-timeout", 300, *limits)
    ada, bob = service.person("ada"), service.person("bob")
    head = f"POST /v1/jobs HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {ada.token}\r\nContent-Length: %d\r\n\r\n"
    address = service.url.removeprefix("http://").split(":")
    with socket.create_connection(tuple(address), timeout=60) as unsent:
        unsent.sendall((head % 100_001).encode())
        assert unsent.recv(100).startswith(b"HTTP/1.1 413")
    assert "100KB" in ada.post("/v1/convert", iter([b"a" * 60_000] * 2), expect=413).text
    assert "Unpacked" in ada.post("/v1/jobs", gzip.compress(b"\n" * 200_000), expect=413).text
    for path in ("/v1/jobs", "/v1/check"):
        assert "3 lines" in ada.post(path, "\n".join(numbered(site, 4)), expect=413).json()["message"]
    with socket.create_connection(tuple(address)) as unsent:
        unsent.sendall((head % 10).encode())
        until(lambda: any((service.folder / "scratch").glob("*/input/upload")))
        assert ada.post("/v1/convert", PDF, expect=429).headers["retry-after"]
        bob.post("/v1/convert", PDF)
    until(lambda: ada.post("/v1/convert", PDF, expect=None).ok)

    first = ada.submit(numbered(site, 3, "held"))
    assert ada.post("/v1/jobs", PDF, op="text", expect=429).json()["error"] == "too_many"
    bob.finished(bob.submit(PDF, op="text"))
    ada.post(f"{first}/stop")
    ada.submit(numbered(site, 1, "held"))
    ada.post(f"{first}/resume", expect=429)


def test_a_job_stops_at_its_owners_disk_limit_and_goes_on_once_there_is_room(serve, site):
    site.files |= {f"/{number}": pdfs.large(1, f"Large {number}") for number in range(30)}
    service = serve("--allow-private", "--max-disk", "40MB", "--per-host", 1, "--rate", 50)
    ada = service.person()
    ada.finished(other := ada.submit(pdfs.large(15), op="pdf"))
    assert "40MB" in ada.post("/v1/jobs", pdfs.large(15), op="text", expect=413).text
    job = ada.submit([f"ToPDF\t{site.url}/{number}" for number in range(30)] + numbered(site, 1, "held"))
    status = ada.ended(job)
    assert status["state"] == "stopped" and "Delete a job" in status["message"]
    ada.post(f"{job}/resume", expect=413)
    service.person("bob").post("/v1/convert", PDF)
    ada.ask("DELETE", other, expect=204)
    site.released.set()
    ada.post(f"{job}/resume")
    assert [row["status"] for row in ada.finished(job)] == ["ok"] * 31
