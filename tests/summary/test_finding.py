import re
import shutil
import unicodedata
from pathlib import Path

import pytest
from playwright.sync_api import expect

import pdffleet
from pdffleet.reports.summary.words import folded
from support.documents import pdfs
from support.running import rows_of
from support.summary import search, shown

LINES = 218


def test_every_count_leads_to_exactly_its_rows(catalogue, open_page):
    page, rows = open_page(catalogue), rows_of(catalogue.with_suffix(""))
    assert len(shown(page, LINES)) == len(rows)
    search(page, "harbour", 97)  # a count's link also lifts the other filters
    links = page.locator(".totals a, td.count a, td.hosts div a").all()
    for link in links:
        count = int(re.search(r"(\d+)\)?$", link.inner_text())[1])
        link.click()
        page.evaluate("() => update()")
        assert len(shown(page, count)) == count
    page.click("td a:has-text('http_error 403')")
    assert shown(page, 2) == [row["line"] for row in rows if row["http_status"] == 403] and len(links) == 16
    page.click("#chips a")
    assert search(page, "http_error 403", 2) == [row["line"] for row in rows if row["http_status"] == 403]


def test_every_host_of_a_cause_can_be_reached(catalogue, open_page):
    page = open_page(catalogue)
    page.click("text=All 8 hosts")
    expect(page.locator("#hosts td.count")).to_have_text(["2"] + ["1"] * 7)
    host = page.locator("#hosts a").last.inner_text()
    page.locator("#hosts a").last.click()
    assert len(shown(page, 1)) == 1 and f"http://{host}/missing/" in page.inner_text("#lines")


def test_a_cause_has_its_commonest_message_and_commands_are_quoted(catalogue, open_page):
    page = open_page(catalogue, java_script_enabled=False)
    example = page.inner_text("tr:has-text('not_pdf')")
    assert "For example, line 217:" in example and "/html/0" in example and "empty" not in example
    assert "line" not in page.inner_text("tr:has-text('http_error 404')")
    assert page.inner_text("#totals kbd") == "pdffleet retry 'my job.html'"


def test_the_search_covers_what_its_label_says_without_accents_or_escapes(catalogue, open_page):
    page = open_page(catalogue)
    for words, lines in {
        "THESE": [6, 7],  # a link
        "th%C3%A8se": [6, 7],
        "lukasz dvorak": [4, 5],  # a kept column
        "etd-004": [8, 9],
        "uber hafen": [10, 11],  # the PDF's title
        "harbour etd-100": [203],  # its first words
        "line 12": [12],
        "(nothing": [],
        '"number 100"': [203],
        '"100 number"': [],
        "not_pdf empty": [216],  # a cause and a word
        "other http_error 404": [212],
        "http_error 403 report": [],
    }.items():
        found = search(page, words, len(lines))
        assert found == lines, words
    search(page, "bold", 2)
    assert page.text_content(".record").strip() == "Author <b>bold</b></script> ID etd-004"


def test_typing_brings_the_results_into_sight(catalogue, open_page):
    page = open_page(catalogue, viewport={"width": 1280, "height": 500})
    shown(page, LINES)
    page.evaluate("filters.scrollIntoView({ block: 'end' })")
    search(page, "etd-004", 2)
    expect(page.locator("#lines li").first).to_be_in_viewport()


def test_a_query_is_folded_as_what_it_searches_is(catalogue, open_page):
    # Characters of Unicode 3.2, on which every Python and browser agree.
    texts = [chr(code) for code in range(0x20, 0x10000) if unicodedata.ucd_3_2_0.category(chr(code))[0] != "C"]
    texts += ["ΟΔΟΣ ΟΔΟΣ.", "M%C3%BCller", "M%FCller", "100% %zz %2541", "İstanbul…"]
    assert open_page(catalogue).evaluate("texts => texts.map(folded)", texts) == list(map(folded, texts))
    assert {folded(name) for name in ("MÜLLER", "M%C3%BCller", "M%FCller", "Mu\u0308ller")} == {"muller"}


def test_the_address_keeps_the_place(catalogue, open_page):
    page = open_page(catalogue)
    page.select_option("#status", "error")
    failed = shown(page, 16)
    missing = search(page, "missing", 9)
    assert shown(open_page(page.url), 9) == missing
    page.reload()
    assert shown(page, 9) == missing and page.input_value("#search") == "missing"
    page.go_back()
    assert shown(page, 16) == failed and page.input_value("#search") == ""
    page.go_back()
    assert len(shown(page, LINES)) == LINES and page.input_value("#status") == ""


def test_back_returns_to_the_line_that_was_in_sight(long_job, open_page):
    page = open_page(long_job)
    shown(page, 12_000)
    line = page.locator("[data-line='300']")

    def leave_and_come_back(leave, back):
        line.evaluate("line => line.scrollIntoView({ block: 'center' })")
        line.locator(".open").focus()
        page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        top = line.bounding_box()["y"]
        leave()
        back()
        place = "document.querySelector(`[data-line='300']`)?.getBoundingClientRect().top"
        page.wait_for_function(f"top => !viewer.open && !results.ariaBusy && Math.abs({place} - top) < 3", arg=top)
        expect(line.locator(".open")).to_be_focused()

    def view_an_image():
        line.locator(".open").click()
        page.click("#picture img")
        page.wait_for_url("**/*.png")
        page.go_back()
        expect(page.locator("#viewer")).to_be_visible()

    leave_and_come_back(lambda: (page.select_option("#status", "error"), shown(page, 1)), page.go_back)
    leave_and_come_back(lambda: page.goto(Path("out_files/summary/page-0002.html").absolute().as_uri()), page.go_back)
    leave_and_come_back(view_an_image, page.go_back)
    leave_and_come_back(lambda: line.locator(".open").click(), lambda: page.click("#close"))
    page.go_back()
    assert page.url == "about:blank"  # and not the viewer again


def test_the_search_box_is_the_first_stop_and_leads_on_to_the_lines(catalogue, open_page):
    page = open_page(catalogue)
    shown(page, LINES)
    page.keyboard.press("Tab")
    expect(page.locator("#search")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("#views a").first).to_be_focused()
    page.keyboard.press("/")
    expect(page.locator("#search:focus")).to_have_value("")


def test_the_audit_fields_are_counted_and_each_count_is_a_filter(site, open_page):
    prose = ["Der Ausschuss traf sich an einem nassen Morgen, um den Plan für den Hafen zu prüfen."] * 5
    tagged = pdfs.pdf(pdfs.lines(prose), objects=["<< /Producer (<b>Writer & Co) >>"], trailer="/Info 3 0 R")
    site.files |= {"/a": tagged, "/b": pdfs.scan(["A scan"]), "/c": pdfs.locked("Locked", "")}
    report = pdffleet.run([f"{site.url}/{name}" for name in ("a", "b", "c", "missing")], "out", op="ToText")
    page = open_page(report.summary, "#view=properties")
    expect(page.locator("#properties table")).to_have_count(7)
    version = next(iter(report))["pdf_version"]
    for name, value, lines in [
        ("language", "de", [1]),
        ("producer", "<b>Writer & Co", [1]),
        ("scanned", "yes", [2]),
        ("encrypted", "yes", [3]),
        ("tagged", "no", [1, 2, 3]),
        ("standard", "unknown", [4]),
        ("version", version, [row["line"] for row in report if row["pdf_version"] == version]),
    ]:
        link = page.locator(f"[data-property={name}]").get_by_role("link", name=value, exact=True)
        assert link.locator("xpath=../../td[1]").inner_text() == str(len(lines))
        link.click()
        expect(page.locator("#chips a")).to_contain_text(value)
        assert shown(page, len(lines)) == lines
        page.go_back()
    assert "Scanned pages 1" in open_page(report.summary, "#row=2").locator("#about .record").inner_text()


def test_a_line_reads_the_same_with_and_without_javascript(catalogue, open_page):
    scripted, plain = open_page(catalogue), open_page(catalogue, java_script_enabled=False)
    shown(scripted, LINES)
    selector = "#lines li:not([data-line='18']) > div"  # the viewer has that line's other pages
    drawn, written = (
        [" ".join(text.split()) for text in page.locator(selector).all_text_contents()] for page in (scripted, plain)
    )
    assert drawn == written and len(drawn) == LINES - 1 and "PDF title Über Häfen" in drawn[8]


def test_the_first_page_alone_still_lists_its_lines(catalogue, open_page):
    page = open_page(shutil.copy(catalogue, "sent.html"))
    expect(page.locator("#trouble")).to_contain_text("need the job's folder")
    assert page.locator("#lines li").count() == LINES


@pytest.fixture
def long_job():
    for name in ("common", "rare"):
        Path(f"{name}.pdf").write_bytes(pdfs.saying(name))
    lines = ["ToImage\tcommon.pdf"] * 12_000
    lines[2], lines[11_499], lines[11_999] = "ToImage\trare.pdf", "ToText\trare.pdf", "ToText\tgone.pdf"
    return pdffleet.run(lines, "out", dpi=20).summary


def test_one_search_covers_a_long_job(long_job, open_page):
    page = open_page(long_job)
    assert shown(page, 12_000) == list(range(1, 501))
    page.click("#pager >> text=Last")
    expect(page.locator("#lines li").last).to_have_attribute("data-line", "12000")
    assert search(page, "rare", 2) == [3, 11_500] and search(page, "7000", 1) == [7000]
    page.click("td.count a")
    assert shown(page, 1) == [12_000]
    search(page, "rare", 0)
    page.click("#chips a")
    page.click("[aria-label='View line 3']")
    expect(page.locator("#reading")).to_have_text("rare")  # from a line that is two parts further on


def test_without_javascript_a_long_job_is_pages_which_go_when_it_shrinks(long_job, open_page):
    page = open_page(long_job, java_script_enabled=False)
    assert (page.locator("#lines li").count(), page.locator(".pages a").count()) == (0, 3)
    page.locator(".pages a").nth(1).click()
    page.click("text=Next")
    expect(page.locator("#lines li").last).to_have_attribute("data-line", "12000")
    assert page.locator("img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") == 170
    page.click("text=Overview")
    assert page.url.endswith("/out.html")
    Path("out_files/summary/notes.txt").write_text("mine")
    pdffleet.run(["ToImage\tcommon.pdf"], "out", dpi=20)
    left = {path.name for path in Path("out_files/summary").iterdir()}
    assert left == {"notes.txt", "state.js", "rows-0001.js", "words-0001.js", "kinds-0001.js"}
