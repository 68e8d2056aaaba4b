import csv
import json
import re
import zipfile
from pathlib import Path
from urllib.parse import unquote

import duckdb
import pandas
import pytest

import pdffleet
from pdffleet.job.summary import ROWS_A_PAGE
from support import pdfs
from support.pages import parse, texts
from support.running import cli, rows_of

MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture
def report(site):
    site.files["/markup"] = pdfs.saying(f"={MARKUP}")
    lines = [f"ToImage\t{site.url}/pdf/a", f"ToText\t{site.url}/markup", f"ToHTML\t{site.url}/missing/{MARKUP}"]
    return pdffleet.run([*lines, "ToText\tjavascript:alert(1)", f"{MARKUP}\tx", "ToText\t=1+1"], "my #1 job")


@pytest.fixture
def open_page(browser):
    contexts = []

    def open_file(path, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.problems = []
        page.on("console", lambda message: page.problems.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or page.problems.append(request.url))
        page.goto(Path(path).absolute().as_uri())
        return page

    yield open_file
    for context in contexts:
        context.close()


def test_each_line_reads_operation_input_and_output_or_error(report, site):
    page = parse(report.summary.read_text(encoding="utf-8"))
    lines = texts(page, "ol/li/div/p[1]")
    assert re.fullmatch(rf"ToImage: {site.url}/pdf/a, [\w-]+\.png", lines[0]) and len(lines) == report.total == 6
    assert lines[2].startswith(f"ToHTML: {site.url}/missing/{MARKUP}, The server answered HTTP 404")
    assert texts(page, "dd") == ["6", "2", "4"] and f"{site.host} 1" in texts(page, "td")
    for link in page.iter("a"):
        assert link.get("href").startswith(site.url) or Path(unquote(link.get("href"))).is_file()


def test_in_a_browser_it_filters_searches_and_loads_nothing_from_outside(report, open_page):
    page = open_page(report.summary)

    def shown():
        return [line.get_attribute("data-line") for line in page.locator("#lines li:not([hidden])").all()]

    page.locator("img").scroll_into_view_if_needed()
    page.wait_for_function("() => document.images[0].naturalWidth == 1275")
    assert page.locator("img").get_attribute("loading") == "lazy" and MARKUP in page.inner_text(".snippet")
    page.select_option("#status", "error")
    assert shown() == ["3", "4", "5", "6"]
    page.select_option("#operation", "ToText")
    assert shown() == ["4", "6"]
    page.fill("#search", "JAVASCRIPT")
    assert shown() == ["4"] and page.inner_text("#shown") == "1 of 6"
    assert not page.problems and page.title().startswith("my #1 job")


def test_it_reads_on_a_dark_phone_without_javascript(report, open_page):
    page = open_page(
        report.summary, java_script_enabled=False, color_scheme="dark", viewport={"width": 340, "height": 700}
    )
    assert page.locator("#lines li").count() == 6 and not page.is_visible("#filters")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert max(map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor")))) < 60


def test_a_long_job_is_split_into_pages_behind_an_overview(site, open_page):
    lines = [f"ToImage\t{site.url}/pdf/a"] * (2 * ROWS_A_PAGE + 1)
    page = open_page(pdffleet.run(lines, "out").summary)
    assert (page.locator("#lines li").count(), page.locator(".pages a").count()) == (0, 3)
    page.locator(".pages a").last.click()
    page.wait_for_function("() => document.images[0]?.naturalWidth == 1275")
    assert page.locator("#lines li").get_attribute("data-line") == str(len(lines))
    page.click("text=Overview")
    assert page.url.endswith("/out.html") and len(rows_of()) == len(lines)
    pdffleet.run(lines[:1], "out")
    assert not list(Path("out_files").rglob("page-*.html"))


def test_parquet_is_typed_and_is_a_corpus_with_text(report):
    cli("export", report.summary, "a.parquet", "--with-text")
    types = dict(duckdb.sql("SELECT column_name, column_type FROM (DESCRIBE 'a.parquet')").fetchall())
    assert (types["line"], types["http_status"], types["outputs"], types["error"]) == (
        "BIGINT",
        "BIGINT",
        "VARCHAR[]",
        "VARCHAR",
    )
    assert pandas.read_parquet("a.parquet")["text"].dropna().tolist() == [f"={MARKUP}\n"]


def test_csv_keeps_formulas_as_text_and_jsonl_is_the_results(report):
    cli("export", report.summary, "a.csv", "--with-text")
    cli("export", report.summary, "a.jsonl")
    with open("a.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (rows[5]["url"], rows[1]["text"], rows[2]["http_status"]) == ("'=1+1", f"'={MARKUP}\n", "404")
    assert list(map(json.loads, Path("a.jsonl").read_bytes().splitlines())) == list(report)
    assert ".parquet" in cli("export", report.summary, "a.xlsx", expect=2).stderr


def test_the_zip_opens_anywhere_with_working_links(report):
    cli("export", report.summary, "a.zip")
    with zipfile.ZipFile("a.zip") as archive:
        archive.extractall("elsewhere")
        assert not any("ledger" in name for name in archive.namelist())
    page = parse(Path("elsewhere", report.summary.name).read_text(encoding="utf-8"))
    own = [unquote(link.get("href")) for link in page.iter("a") if not link.get("href").startswith("http")]
    assert len(own) == 4 and all(Path("elsewhere", path).is_file() for path in own)
