import contextlib
import csv
import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import pytest

import pdffleet
from support.documents import pdfs
from support.web import Site

HOSTS, RECORDS = 8, 100


@pytest.fixture
def open_page(browser):
    """Afterwards, no page may have had an error, or asked for anything but files and `may_ask`."""
    contexts, problems = [], []

    def open_file(path, view="", may_ask="file:", **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 720}} | options))
        page = contexts[-1].new_page()
        page.asked = []
        page.on("request", lambda request: page.asked.append(request.url))
        page.on("request", lambda ask: ask.url.startswith(("file:", "data:", may_ask)) or problems.append(ask.url))
        page.on("pageerror", problems.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        page.goto((path if "://" in str(path) else Path(path).absolute().as_uri()) + view)
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture
def web_server():
    """Serves the current folder as `python -m http.server` does, with no charset."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=Path.cwd())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    """The summary of a librarian's job. Record 7 is blank, and record 9 has 30 pages."""
    folder = tmp_path_factory.mktemp("catalogue")
    with contextlib.ExitStack() as stack, contextlib.chdir(folder), open("list.csv", "w", encoding="utf-8") as file:
        sites, table = [stack.enter_context(contextlib.closing(Site())) for _ in range(HOSTS)], csv.writer(file)
        table.writerow(["operation", "url", "Author", "ID"])
        for number in range(1, RECORDS + 1):
            site, path = sites[number % HOSTS], quote(f"/thèse {number}.pdf" if number == 3 else f"/item-{number}.pdf")
            special = {5: titled("Über Häfen"), 7: pdfs.pdf(""), 9: pdfs.numbered_pages(30)}
            site.files[path] = special.get(number) or pdfs.saying(f"Harbour number {number}")
            author = {2: "Łukasz Dvořák", 4: "<b>bold</b></script>"}.get(number, "Anon")
            operations = ["ToImage", "ToText", *["ToMarkdown", "ToHTML"] * (number == 9)]
            table.writerows([operation, site.url + path, author, f"etd-{number:03}"] for operation in operations)
        dead = [f"{site.url}/missing/report-403.pdf" for site in sites] + [f"{sites[0].url}/missing/other"]
        sites[0].files["/empty"] = b""
        dead += [f"{sites[0].url}/{path}" for path in ("status/403", "status/403/b", "status/500", "empty")]
        dead += [f"{sites[0].url}/html/{number}" for number in range(3)]
        table.writerows(["ToText", link, "Anon", "lost"] for link in dead)
        file.flush()
        return pdffleet.run("list.csv", "my job.html", keep="Author,ID", pages="all", dpi=40, retries=0).summary


def titled(title):
    information = f"<< /Title <{title.encode('utf-16').hex()}> >>"
    return pdfs.pdf(pdfs.text("A report"), objects=[information], trailer="/Info 3 0 R")
