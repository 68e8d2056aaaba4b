import csv
import json
import os
import re
import zipfile
from pathlib import Path
from urllib.parse import unquote

import duckdb
import pandas
import pytest

import pdffleet
from support.documents import pdfs
from support.documents.pages import parse, texts
from support.running import cli

MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture
def report(site):
    site.files["/markup"] = pdfs.saying(f"={MARKUP}")
    lines = [f"ToImage\t{site.url}/pdf/a", f"ToText\t{site.url}/markup", f"ToHTML\t{site.url}/missing/{MARKUP}"]
    return pdffleet.run([*lines, "ToText\tjavascript:alert(1)", f"{MARKUP}\tx", "ToText\t=1+1"], "my #1 job")


def test_each_line_reads_operation_input_and_output_or_error(report, site):
    page = parse(report.summary.read_text(encoding="utf-8"))
    lines = texts(page, "ol/li/div/p[1]")
    assert re.fullmatch(rf"ToImage: {site.url}/pdf/a, [\w-]+\.png", lines[0]) and len(lines) == report.total == 6
    assert lines[2].startswith(f"ToHTML: {site.url}/missing/{MARKUP}, The server answered HTTP 404")
    assert texts(page, "dd") == ["6", "2", "4"] and f"{site.host} (1)" in texts(page, "td")
    for link in page.iter("a"):
        assert link.get("href").startswith((site.url, "#")) or Path(unquote(link.get("href"))).is_file()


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
    assert ".parquet" in cli("export", report.summary, "a.xls", expect=2).stderr


def test_the_zip_opens_anywhere_with_working_links(report):
    cli("export", report.summary, "a.zip")
    with zipfile.ZipFile("a.zip") as archive:
        archive.extractall("elsewhere")
        assert not any("ledger" in name for name in archive.namelist())
    page = parse(Path("elsewhere", report.summary.name).read_text(encoding="utf-8"))
    own = [unquote(link.get("href")) for link in page.iter("a") if not link.get("href").startswith(("http", "#"))]
    assert len(own) == 4 and all(Path("elsewhere", path).is_file() for path in own)
    assert {path.name for path in Path("elsewhere").glob("*/summary/*")} == set(os.listdir("my #1 job_files/summary"))


@pytest.mark.parametrize(("pages", "cut"), [("1", "2 PDFs"), ("1-2,3", "1 PDF"), ("2-", "2 PDFs"), ("all", None)])
def test_the_summary_says_how_many_texts_are_not_whole(pages, cut):
    for count in (3, 4):
        Path(f"{count}.pdf").write_bytes(pdfs.numbered_pages(count))
    summary = pdffleet.run(["3.pdf", "4.pdf"], "out", op="ToText", pages=pages).summary.read_text(encoding="utf-8")
    assert re.findall("The text of (.+?) is not whole", summary) == ([cut] if cut else [])


def test_a_printed_command_does_not_take_output_for_an_option(site):
    Path("links.txt").write_text(f"ToText\t{site.url}/status/503")
    said = cli("links.txt", "./-x.html", "--retries", 0).stdout
    assert "pdffleet retry ./-x.html" in said and "pdffleet retry ./-x.html" in Path("-x.html").read_text(
        encoding="utf-8"
    )
