import re
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import pdffleet
from pdffleet.reports.summary.texts import text_store
from support.documents import pdfs
from support.summary import PHONE, at_top, is_loaded, shown

ARABIC = "PDF مرحبا بالعالم الواسع"
READING_VIEWS = "#search=page+2", "#search=etd-009&row=17", "#row=19&page=2", "#view=properties"


def test_the_contact_sheet_shows_a_hundred_records_in_three_screens(catalogue, open_page):
    page = open_page(catalogue, "#view=sheet")
    shown(page, 100)
    assert page.locator("#sheet bdi").all_inner_texts() == [f"etd-{number:03}" for number in range(1, 101)]
    assert page.locator("#sheet").bounding_box()["height"] < 3 * (
        720 - page.locator("#filters").bounding_box()["height"]
    )
    expect(page.locator("#sheet li").nth(30).locator("canvas")).to_be_visible()
    assert 30 < sum(url.endswith(".png") for url in page.asked) <= 70
    last = page.locator("#sheet .thumbnail").last
    assert last.inner_text() == "Loading…" and "gradient" in last.evaluate("tile => getComputedStyle(tile).background")
    last.scroll_into_view_if_needed()
    expect(last.locator("canvas")).to_be_visible()


def test_a_tile_whose_image_is_gone_or_failed_says_so(open_page):
    Path("a.pdf").write_bytes(pdfs.saying("A"))
    made, _ = report = pdffleet.run(["a.pdf", "gone.pdf"], "out", op="ToImage")
    Path(made["outputs"][0]).unlink()
    page = open_page(report.summary, "#view=sheet")
    expect(page.locator(".thumbnail.missing")).to_have_text(["Could not be loaded", "not found"])


@pytest.mark.parametrize(
    ("columns", "record", "label"),
    [
        ("Collection,Accession No", "Theses,A-{}", "A-{}"),
        ("Collection ID,Title,itemId", "7,Title {0},{0}", "{}"),
        ("Handle", "oai:repository.example.edu:2027.42/100{}", "…edu:2027.42/100{}"),
        ("Handle", "oai:repository.example.edu:item{}/datastream/content", "…ample.edu:item{}…"),
        ("Title", "Annual report of the harbour committee no {} with its appendices", "… committee no {}…"),
        ("Shelf", "Theses", None),
    ],
)
def test_tiles_can_be_told_apart_on_a_phone(columns, record, label, open_page):
    Path("a.pdf").write_bytes(pdfs.saying("A"))
    Path("list.csv").write_text("\n".join([f"url,{columns}", *(f"a.pdf,{record.format(n)}" for n in range(5))]))
    report = pdffleet.run("list.csv", "out", op="ToImage", keep=columns, dpi=20)
    labels = open_page(report.summary, "#view=sheet", viewport=PHONE).locator("#sheet bdi")
    expect(labels).to_have_text([label.format(n) if label else f"{n + 2} · {record}" for n in range(5)])
    assert labels.first.evaluate("label => label.scrollHeight <= label.clientHeight")


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 720}, PHONE], ids=["desktop", "phone"])
def test_text_follows_the_page_beside_its_image(catalogue, open_page, viewport):
    page = open_page(catalogue, "#row=17&page=20&format=ToText", viewport=viewport)
    at_top(page, 20)
    assert "PDF pages 30" in page.inner_text("#about")
    page.click("#formats >> text=Markdown")
    expect(page.locator("#source")).to_be_visible()
    at_top(page, 20)
    page.evaluate("reading.scrollTop = 0")
    expect(page.locator("#picture img")).to_have_attribute("alt", "Page 1 of line 18")


def test_the_viewer_says_when_a_frame_has_the_keys(catalogue, open_page):
    page = open_page(catalogue, "#row=17&format=ToHTML")
    page.frame_locator("#reading iframe").locator("#page-1").click()
    expect(page.locator(".keys:visible")).to_contain_text("Click outside")
    page.click("#viewer-title")
    expect(page.locator(".keys:visible")).to_contain_text("for lines")


def test_the_viewer_steps_through_lines_and_pages_by_keyboard(catalogue, open_page):
    page = open_page(catalogue, "#view=sheet")
    page.locator("#sheet a").nth(7).press("Enter")
    expect(page.locator("#reading")).to_have_text("Harbour number 8")
    assert is_loaded(page, "#picture img") and "etd-008" in page.inner_text("#about")
    picture, text = (page.locator(pane).bounding_box() for pane in ("#picture", "#reading"))
    assert picture["y"] == text["y"] and picture["x"] + picture["width"] < text["x"]

    page.keyboard.press("ArrowRight")
    expect(page.locator("#page option")).to_have_count(30)
    page.click("#formats >> text=Markdown")
    page.select_option("#page", "29")
    expect(page.locator("#picture img")).to_have_attribute("alt", "Page 29 of line 18")
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator("#picture img")).to_have_attribute("src", re.compile("page-0030.png"))
    expect(page.locator("#reading p").last).to_be_in_viewport()
    page.click("#formats >> text=HTML")
    page.reload()
    expect(page.frame_locator("#reading iframe").locator("#page-30")).to_be_in_viewport()
    steps = page.evaluate("history.length")
    page.select_option("#page", "3")
    expect(page.frame_locator("#reading iframe").locator("#page-3")).to_be_in_viewport()
    assert page.evaluate("history.length") == steps

    page.keyboard.press("ArrowLeft")
    expect(page.locator("#viewer-title")).to_have_text("Line 16 · 8 of 100")
    page.keyboard.press("Escape")
    expect(page.locator("#sheet a").nth(7)).to_be_focused()


@pytest.mark.parametrize(("is_copied", "pack"), [(True, False), (True, True), (False, False)])
def test_text_reads_on_a_phone_right_to_left_from_a_plain_web_server(
    is_copied, pack, web_server, open_page, monkeypatch
):
    monkeypatch.setattr(text_store, "JOB_BYTES", text_store.JOB_BYTES if is_copied else 0)
    letters = dict(zip("abcdefghijklmnopqrstuvwxyz", sorted(set(ARABIC[4:]) - {" "}), strict=False))
    codes = {letter: code for code, letter in letters.items()}
    drawn = "".join(codes.get(letter, letter) for letter in reversed(ARABIC[4:]))
    Path("a.pdf").write_bytes(pdfs.mapped(pdfs.text(f"{drawn} PDF", font="U"), letters))
    pdffleet.run("a.pdf", "out", op="ToText", pack=pack)
    page = open_page(f"{web_server}/out.html", "#row=1", may_ask=web_server, viewport=PHONE, is_mobile=True)
    paragraph = page.locator("#reading article p")
    expect(paragraph).to_contain_text(ARABIC[4:])
    assert paragraph.get_attribute("dir") == "rtl" and paragraph.bounding_box()["width"] <= PHONE["width"]
    assert any(url.endswith(".txt") for url in page.asked) != is_copied


def test_text_beyond_the_copies_is_framed_from_disk(open_page, monkeypatch):
    monkeypatch.setattr(text_store, "JOB_BYTES", 10)
    for name in ("First", "Second"):
        Path(f"{name}.pdf").write_bytes(pdfs.saying(name))
    pdffleet.run(["First.pdf"], "out", op="ToText")  # the one copy goes to the line that finishes first
    page = open_page(pdffleet.run(["First.pdf", "Second.pdf"], "out", op="ToText").summary, "#row=1")
    expect(page.locator("#reading article")).to_have_text("First")
    page.click("#next-line")
    expect(page.frame_locator("#reading iframe").locator("body")).to_have_text("Second")


def test_signed_links_are_asked_for_only_by_the_sheet_and_the_viewer(cloud, emulator, open_page):
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    Path("a.pdf").write_bytes(pdfs.saying("From S3"))
    report = pdffleet.run(["ToImage\ta.pdf", "ToText\ta.pdf"], "out", store=f"s3://{cloud.cluster}/made here")
    page = open_page(report.summary, may_ask=emulator)
    assert shown(page, 2) and all(url.startswith("file:") for url in page.asked)
    assert "expire on" in page.inner_text("footer") and re.fullmatch(r"[\w-]+\.png", page.inner_text(".made a"))
    page.click("text=Contact sheet")
    page.click("#sheet canvas")
    assert is_loaded(page, "#picture img")
    expect(page.frame_locator("#reading iframe").locator("body")).to_have_text("From S3")


def test_the_focus_is_never_under_the_filters(catalogue, open_page):
    page = open_page(catalogue)
    shown(page, 218)
    page.locator(".open").nth(40).focus()
    for _ in range(40):
        page.keyboard.press("Shift+Tab")
        clearance = "document.activeElement.getBoundingClientRect().top - filters.getBoundingClientRect().bottom"
        assert page.evaluate(clearance) >= 0


@pytest.mark.parametrize("options", [{}, {"color_scheme": "dark", "viewport": PHONE}], ids=["desktop", "dark phone"])
def test_every_view_passes_an_accessibility_check_and_fits_the_screen(catalogue, open_page, options):
    page = open_page(catalogue, **options)
    for view in ("#search=etd-00", "#search=etd-00&view=sheet", "#cause=not_pdf&view=hosts", *READING_VIEWS):
        page.goto(catalogue.as_uri() + view)
        page.evaluate("() => update()")
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()
        assert page.evaluate("Math.max(document.documentElement.scrollWidth, viewer.scrollWidth) <= innerWidth")


def test_it_reads_on_a_dark_phone_without_javascript(catalogue, open_page):
    page = open_page(catalogue, java_script_enabled=False, color_scheme="dark", viewport=PHONE)
    assert page.locator("#lines li").count() == 218 and not page.is_visible("#filters")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert max(map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor")))) < 60


@pytest.fixture
def firefox(need):
    from marionette_driver.marionette import Marionette

    program = need(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    offline = {"network.dns.disabled": True, "network.proxy.type": 1, "network.proxy.failover_direct": False}
    for scheme in ("http", "ssl"):
        offline |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": 1}
    driver = Marionette(bin=program, headless=True, port=0, prefs=offline, gecko_log="firefox.log")
    driver.start_session()
    driver.timeout.implicit = 60
    yield driver
    driver.quit(in_app=False, clean=True)
    driver.cleanup()


@pytest.mark.slow
def test_in_firefox_a_record_is_found_and_viewed(catalogue, firefox):
    firefox.navigate(catalogue.as_uri())
    firefox.find_element("id", "search").send_keys("these")
    firefox.find_element("xpath", "//output[.='2 of 218']")
    firefox.find_element("link text", "Contact sheet").click()
    firefox.find_element("css selector", "#sheet canvas").click()
    assert firefox.find_element("css selector", "#reading article").text == "Harbour number 3"
    firefox.navigate(catalogue.as_uri() + "#search=%22page+29%22&operation=ToMarkdown")
    firefox.find_element("xpath", "//a[b='Page 29'][.//mark]").click()
    assert firefox.find_element("css selector", "#reading [data-page='29'] mark").text == "Page 29"
