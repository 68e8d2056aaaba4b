"""The service's page, as a librarian uses it in Chromium."""

import contextlib
import http.client
import io
import re
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import openpyxl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect as expect_soon

from pdffleet.model.formats import FORMATS
from support import archives
from support.documents import pdfs
from support.running import until
from support.service import Service

PHONE = {"width": 360, "height": 740}
MARKUP = '<img src=x onerror="alert(1)"><b>&amp;'


def expect(locator):
    """The page asks for news only every few seconds, and the machine may be busy."""
    expect_soon.set_options(timeout=60_000)
    return expect_soon(locator)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    words = "--allow-private", "--retries", 0, "--max-jobs", 1, "--max-upload", "30MB", "--max-disk", "25MB"
    with contextlib.closing(Service(*words, folder=tmp_path_factory.mktemp("page") / "served")) as running:
        yield running


@pytest.fixture
def person(service, request):
    return service.person(request.node.name[-60:].strip())


@pytest.fixture
def visit(browser):
    """Opens an address in a new browser. Afterwards, no page may have had an error, an alert or a blocked part."""
    problems = []
    with contextlib.ExitStack() as contexts:

        def open_address(address, **options):
            page = contexts.enter_context(browser.new_context(**options)).new_page()
            page.set_default_timeout(60_000)
            page.on("pageerror", problems.append)
            page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
            page.goto(address)
            return page

        yield open_address
    assert not problems


@pytest.fixture
def page(visit, person):
    return visit(f"{person.url}/?token={person.token}")


@pytest.fixture
def under_a_prefix(service):
    """The service's address behind a reverse proxy, which answers nothing outside /tools/pdf/."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/tools/pdf/"):
                return self.send_error(404)
            with contextlib.closing(http.client.HTTPConnection(urlsplit(service.url).netloc)) as upstream:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                upstream.request(self.command, self.path.removeprefix("/tools/pdf"), body, dict(self.headers))
                reply = upstream.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                return self.wfile.write(reply.read())

        do_POST = do_DELETE = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}/tools/pdf/"
        proxy.shutdown()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def run(page):
    press(page, "Check")
    press(page, "Start the job")


def stands(page, state, counts):
    expect(page.locator("#known > p").first).to_contain_text(f"{state} · {counts}")


def summary_of(page):
    return page.frame_locator("iframe.summary")


def downloaded(page, act):
    with page.expect_download() as download:
        act()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def open_job(page, job):
    page.goto(f"{page.url.partition('#')[0]}#job={job.rpartition('/')[2]}")


def test_the_printed_link_signs_in_and_a_wrong_token_does_not(visit, serve):
    service = serve()
    link = re.search(r"http\S+token=\S+", service.output)[0]
    page = visit(link)
    expect(page.locator("#top")).to_contain_text(re.compile(r"Signed in as owner\s+0 bytes of 20 GB used"))
    assert page.url == f"{service.url}/"
    assert sorted(page.locator("[name=op]").evaluate_all("ticks => ticks.map(tick => tick.value)")) == sorted(FORMATS)

    press(page, "Sign out")
    page.get_by_label("Your token").fill("wrong")
    assert page.request.get(f"{service.url}/v1/jobs").status == 401
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("This token is not valid")
    page.goto(f"{service.url}/?token=wrong#job=0")
    page.wait_for_url(f"{service.url}/#job=0")
    page.get_by_label("Your token").fill(link)
    press(page, "Sign in")
    expect(page.locator("#name")).to_contain_text("You have no such job")


def test_a_link_from_another_site_says_whom_it_signs_in(visit, service, site):
    link = f'<a href="{service.url}/?token={service.token(MARKUP)}">Your link</a>'
    site.routes["mail"] = lambda asked: asked.reply(link.encode(), Content_Type="text/html")
    page = visit(f"{site.url}/mail")
    page.click("a")
    expect(page.get_by_role("alert")).to_contain_text(f"signs you in as {MARKUP}.")
    page.wait_for_url(f"{service.url}/")
    press(page, "Sign in")
    expect(page.locator("#top")).to_contain_text(MARKUP)


def test_pasted_links_are_checked_watched_stopped_resumed_and_found_again(page, person, site):
    lines = [f"{site.url}/pdf/1", f"{site.url}/pdf/1", "# a note", "Annual report", "http://", f"{site.url}/held/2"]
    page.get_by_label("Paste links").fill("\n".join(lines))
    press(page, "Check")
    for words in ("Lines5", "Repeats1", "Line 5: The link has no valid host", "Line 4: Annual report", "skipped"):
        expect(page.locator("#findings")).to_contain_text(words)
    expect(page.locator("#findings")).to_contain_text(f"{site.host}: 3 lines")
    assert not site.hits
    page.get_by_label("Markdown").check()
    expect(page.locator("#start")).to_be_hidden()
    press(page, "Check")
    expect(page.locator("#start")).to_be_visible()  # a script's click does not wait for the check to end
    page.locator("#start").evaluate("start => { start.click(); start.click() }")

    expect(summary_of(page).locator("#progress")).to_contain_text("it is running")
    assert len(person.get("/v1/jobs").json()) == 1 and not page.inner_text("#new .problem")
    press(page, "Stop")
    expect(summary_of(page).locator("#progress")).to_contain_text("it was stopped")
    assert downloaded(page, lambda: press(page, "Download a workbook"))[0].endswith("-results.xlsx")
    expect(page.locator("#known .problem")).not_to_be_empty()  # the export's notice that it is incomplete
    site.released.set()
    press(page, "Resume")
    stands(page, "Finished", "6 of 10 lines converted · 4 failed")
    expect(page.locator("#advice")).to_contain_text("No failure looks temporary")

    page.reload()
    page.get_by_role("link", name="All jobs").click()
    expect(page.locator("#jobs li")).to_contain_text("Links from 127.0.0.1Finished · 6 of 10")
    page.go_back()
    expect(summary_of(page).locator("#lines li")).to_have_count(10)


def test_a_retry_and_a_password_cure_failures_and_the_summary_follows(page, person, site):
    site.files["/locked.pdf"] = pdfs.locked("Secret", "sésame &1")
    site.routes["flaky"] = lambda asked: asked.reply(status=503)
    person.ended(job := person.submit([f"{site.url}/{path}" for path in ("flaky", "locked.pdf", "late")], op="text"))
    open_job(page, job)
    converted = summary_of(page).locator(".good dd")
    expect(converted).to_have_text("0")
    expect(summary_of(page).locator("#totals")).to_contain_text("pdffleet retry")
    expect(summary_of(page).get_by_text("pdffleet retry")).to_be_hidden()

    site.routes["flaky"] = site.routes["late"] = lambda asked: asked.pdf()
    press(page, "Retry 1 line")
    expect(converted).to_have_text("1")
    expect(page.locator("#advice")).to_contain_text("1 line failed on a locked PDF")
    page.get_by_text("Change options, or give a password").click()
    page.locator("#changes").get_by_label("Password").fill("sésame &1")
    press(page, "Run again")
    stands(page, "Finished", "2 of 3")
    press(page, "Retry anyway")
    expect(converted).to_have_text("3")


def test_retry_takes_a_password_that_was_typed(page, person):
    person.ended(job := person.submit(pdfs.locked("Secret", "key"), op="text"))
    open_job(page, job)
    page.get_by_text("Change options, or give a password").click()
    page.locator("#changes").get_by_label("Password").fill("key")
    press(page, "Retry anyway")
    stands(page, "Finished", "1 of 1")


def test_a_dropped_workbook_comes_back_with_its_columns(page, site):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Theses")
    sheet.append(["Title", "Record", "Scan"])
    sheet.append(["Harbours", f"{site.url}/html/1", f"{site.url}/pdf/1"])
    book.save(data := io.BytesIO())
    drop = "bytes => { const all = new DataTransfer(); all.items.add(new File([new Uint8Array(bytes)], 'Thèses.xlsx'))"
    dropped = page.evaluate_handle(drop + "; return all }", list(data.getvalue()))
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    page.get_by_text("More options").click()
    for label, value in {"Sheet of": "Thesis", "Column of links": "Scan", "Columns to keep": "Title"}.items():
        page.get_by_label(label).fill(value)
    page.get_by_text("More options").click()
    press(page, "Check")
    expect(page.locator("#new .problem")).to_contain_text("has no sheet 'Thesis'")
    expect(page.get_by_label("Sheet of")).to_be_visible()
    page.get_by_label("Sheet of").fill("Theses")
    run(page)
    stands(page, "Finished", "1 of 1 line")
    name, export = downloaded(page, lambda: press(page, "Download a workbook"))
    _, row = openpyxl.load_workbook(io.BytesIO(export)).active.values
    assert name == "Thèses-results.xlsx" and {"Harbours", f"{site.url}/pdf/1"} <= set(row)


def test_a_csv_in_excels_encoding_can_be_started(page, site):
    Path("list.csv").write_bytes(f"Author,Link\r\nMüller,{site.url}/pdf/1".encode("cp1252"))
    page.set_input_files("#picker", "list.csv")
    press(page, "Check")
    page.get_by_label("Encoding of").fill("windows-1252")  # the error has unfolded it
    run(page)
    stands(page, "Finished", "1 of 1 line")


def test_pdfs_add_up_are_sent_whole_only_once_and_come_back_in_a_zip(page):
    page.set_input_files("#picker", upload("large.pdf", pdfs.large(2)))
    page.set_input_files("#picker", upload("more.zip", archives.zipped([("inner.pdf", pdfs.saying("Inner"))])))
    with page.expect_request("**/v1/check") as check:
        press(page, "Check")
    expect(page.locator("#findings")).to_contain_text("Lines2")
    assert int(check.value.header_value("content-length")) < 10_000
    press(page, "Start the job")
    stands(page, "Finished", "2 of 2")
    with zipfile.ZipFile(io.BytesIO(downloaded(page, lambda: press(page, "Download a zip"))[1])) as export:
        assert {export.read(name) for name in export.namelist() if name.endswith(".txt")} >= {b"Large\n", b"Inner\n"}


def test_by_keyboard_alone_under_a_prefix_a_job_is_made_downloaded_and_deleted(visit, under_a_prefix, person, site):
    page = visit(under_a_prefix)

    def reach(selector, key="Tab"):
        for _ in range(30):
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
            page.keyboard.press(key)
        pytest.fail(f"{key} never leads to {selector}")

    reach("[name=token]")
    page.keyboard.type(person.token + "\n")
    page.wait_for_selector("textarea")
    reach("textarea")
    page.keyboard.type(f"{site.url}/pdf/1")
    reach("[value=ToImage]")
    page.keyboard.press("Space")
    reach("#given .primary")
    page.keyboard.press("Enter")
    expect(page.locator("#checked-title")).to_be_focused()
    reach("#start")
    page.keyboard.press("Enter")
    expect(page.locator("#name")).to_be_focused()
    stands(page, "Finished", "2 of 2")
    expect(summary_of(page).locator("#lines li")).to_have_count(2)
    reach("#zip")
    assert zipfile.is_zipfile(io.BytesIO(downloaded(page, lambda: page.keyboard.press("Enter"))[1]))
    reach("#delete")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")  # which keeps it
    expect(page.locator("#delete")).to_be_focused()
    assert person.get("/v1/jobs").json()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#jobs-title")).to_be_focused()
    assert page.is_visible("#no-jobs") and not person.get("/v1/jobs").json()
    reach("#top button", "Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Your token")).to_be_visible()
    assert page.url == under_a_prefix


def test_refusals_are_told_in_words_and_lose_nothing(page, person, site):
    problem, saved = page.locator("#new .problem"), []
    page.on("download", lambda download: saved.append(download))
    Path("changed.txt").write_text("one")
    page.set_input_files("#picker", "changed.txt")
    Path("changed.txt").unlink()
    press(page, "Check")
    expect(problem).to_contain_text("changed.txt has changed since you chose it")
    Path("large.zip").write_bytes(bytes(26_000_000))
    page.set_input_files("#picker", "large.zip")
    run(page)
    expect(problem).to_contain_text("more than the 25MB that each person may keep")
    page.set_input_files("#picker", shutil.copy("large.zip", "second.zip"))
    press(page, "Check")
    expect(problem).to_contain_text("These files have 52 MB, and a job may have 30 MB")

    press(page, "Remove the files")
    job = person.submit([f"ToText\t{site.url}/held/1"])
    page.fill("textarea", f"{site.url}/pdf/1")
    run(page)
    expect(problem).to_contain_text("which is the limit")
    open_job(page, job)
    stands(page, "Running", "0 of 1")
    page.context.clear_cookies()
    press(page, "Download a zip")
    with page.expect_popup() as tab:
        page.locator("#known").get_by_role("link", name="Sign in again").click()
    tab.value.get_by_label("Your token").fill(person.token)
    press(tab.value, "Sign in")
    tab.value.wait_for_selector("#top")
    press(page, "Stop")
    expect(summary_of(page).locator("#progress")).to_contain_text("it was stopped")
    page.go_back()
    press(page, "Start the job")
    stands(page, "Finished", "1 of 1")
    assert not saved


def test_the_page_outlasts_a_restart_of_the_service(visit, serve, site):
    service = serve("--allow-private")
    page = visit(f"{service.url}/?token={service.token()}")
    page.fill("textarea", f"{site.url}/pdf/1")
    service.process.kill()
    service.process.wait()
    press(page, "Check")
    expect(page.locator("#new .problem")).to_contain_text("The server does not answer")
    serve("--allow-private", port=urlsplit(service.url).port)
    run(page)
    stands(page, "Finished", "1 of 1")
    expect(page.locator("#connection")).to_be_empty()


def test_every_state_fits_a_phone_passes_an_accessibility_check_and_shows_markup_as_text(visit, person, site):
    page = visit(f"{person.url}/?token=wrong", viewport=PHONE)

    def shows(selector, words):
        expect(page.locator(selector)).to_contain_text(words)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            results = Axe().run(page)
            assert not results.violations_count, results.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert not page.locator("img").count()

    shows("main", "not valid")
    page.goto(f"{person.url}/?token={person.token}")
    lines = [MARKUP, f"# {MARKUP}", f"{site.url}/status/503/{'long' * 50}"]
    page.set_input_files("#picker", upload(f"{MARKUP}.txt", "\n".join(lines).encode()))
    expect(page.locator("#chosen")).to_contain_text(MARKUP)
    page.get_by_text("More options").click()
    page.get_by_label("Name of the job").fill(name := MARKUP + "long" * 30)
    press(page, "Check")
    shows("#findings", MARKUP)
    press(page, "Start the job")
    page.get_by_text("Change options").click()
    shows("#name", name)
    press(page, "Delete")
    shows("#confirm", name)
    press(page, "Keep it")
    page.go_back()
    press(page, "Check")
    shows("#jobs", name)


def test_outputs_are_viewed_in_the_summary_and_cannot_act_in_the_pages_origin(page, person, site):
    rows = person.finished(job := person.submit([f"{site.url}/pdf/1"], op=["text", "html", "image", "pdf"]))
    open_job(page, job)
    summary = summary_of(page)
    summary.locator(".open").first.click()
    expect(summary.locator("#reading article")).to_have_text("Document 1")
    expect(summary.locator("#picture img")).not_to_have_js_property("naturalWidth", 0)
    assert page.locator("iframe.summary").bounding_box() == {"x": 0, "y": 0, **page.viewport_size}
    summary.locator("#next-line").click()
    expect(summary.frame_locator("#reading iframe").locator("body")).to_contain_text("Document 1")

    with page.context.expect_page() as tab:
        summary.locator("#about a[href$='.html']").click()
    expect(tab.value.locator("body")).to_contain_text("Document 1")
    assert tab.value.evaluate("origin") == "null"
    pdf = f"{person.url}{job}/files/{rows[3]['outputs'][0]}"
    _, saved = downloaded(page, lambda: page.evaluate("address => { location = address }", pdf))
    assert saved == pdfs.saying("Document 1")


def test_a_page_on_another_port_can_neither_start_nor_delete_a_job_nor_frame_the_page(page, person, site):
    person.ended(job := person.submit([f"ToText\t{site.url}/pdf/1"]))
    form = f"""<iframe src="{person.url}/"></iframe>
        <form method="post" enctype="multipart/form-data" action="{person.url}/v1/jobs?op=text">
        <input name="links" value="{site.url}/pdf/2"><button>Send</button></form>"""
    site.routes["other"] = lambda asked: asked.reply(form.encode(), Content_Type="text/html")
    other = page.context.new_page()
    other.goto(f"{site.url}/other")
    until(lambda: other.frames[1].evaluate("location.protocol") == "chrome-error:")
    delete = "url => fetch(url, { method: 'DELETE', credentials: 'include' }).then(() => 'sent', () => 'refused')"
    assert other.evaluate(delete, person.url + job) == "refused"
    press(other, "Send")
    expect(other.locator("body")).to_contain_text("came from another site")
    assert [f"/v1/jobs/{each['id']}" for each in person.get("/v1/jobs").json()] == [job]
