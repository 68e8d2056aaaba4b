"""Which pages earned each warning, wherever rows go."""

import csv
import json
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest

import pdffleet
from pdffleet.model.outcome import Result
from support.documents import pdfs
from support.documents.pages import parse, texts
from support.running import cli, rows_of, write_list

PAGES = "li//span[@class='quiet']"


def with_blanks(count, blank):
    return pdfs.pdf(*("" if n in blank else pdfs.text(f"Page {n}") for n in range(1, count + 1)))


def test_rows_duplicates_and_exports_name_the_pages():
    for name in ("a.pdf", "copy.pdf"):
        Path(name).write_bytes(with_blanks(6, {2, 4, 5}))
    Path("sound.pdf").write_bytes(pdfs.saying("Sound"))
    Path("damaged.pdf").write_bytes(pdfs.numbered_pages(3, damaged=[2]))
    report = pdffleet.run(["a.pdf", "copy.pdf", "sound.pdf", "damaged.pdf", "absent.pdf"], "out", op="ToText")
    expected = [{"no_text": [2, 4, 5]}, {"no_text": [2, 4, 5]}, {}, {"failed_pages": [2]}, None]
    assert [row["warning_pages"] for row in report] == expected
    assert texts(parse(Path("out.html").read_text()), PAGES) == ["pages 2, 4–5", "pages 2, 4–5", "page 2"]

    for ending in ("csv", "xlsx", "parquet", "jsonl"):
        cli("export", "out", f"rows.{ending}")
    with open("rows.csv", encoding="utf-8-sig", newline="") as file:
        assert [json.loads(row["warning_pages"] or "null") for row in csv.DictReader(file)] == expected
    name, *cells = (row[-1] for row in openpyxl.load_workbook("rows.xlsx").active.values)
    assert name == "warning_pages" and [cell and json.loads(cell) for cell in cells] == [e or None for e in expected]
    maps = pyarrow.parquet.read_table("rows.parquet")["warning_pages"].to_pylist()
    assert [None if pairs is None else dict(pairs) for pairs in maps] == expected
    assert [json.loads(line)["warning_pages"] for line in Path("rows.jsonl").read_text().splitlines()] == expected


def test_pages_keep_their_own_numbers_and_the_cases_of_a_code_are_merged():
    picture = "q 500 0 0 700 50 50 cm BI /W 2 /H 2 /CS /G /BPC 8 /F /AHx ID 00FF8040> EI Q"
    made = pdffleet.convert_pdf(pdfs.pdf("", pdfs.text("Two"), "", picture, ""), "ToText", pages="2-")
    assert (made.warnings, made.warning_pages) == (["no_text"], {"no_text": [3, 4, 5]})


@pytest.mark.slow
def test_a_long_document_has_all_its_pages_in_the_row_and_few_in_the_summary(engine, site):
    site.files["/long"] = with_blanks(100, range(1, 101, 2))
    write_list([f"{operation}\t{site.url}/long" for operation in ("ToText", "ToMarkdown")])
    cli("links.txt", "out", *engine, "--pages", "all", "--drop-running")
    assert [row["warning_pages"] for row in rows_of()] == [{"no_text": list(range(1, 101, 2))}] * 2
    shown = texts(parse(Path("out.html").read_text()), PAGES)
    assert shown == ["pages 1, 3, 5, 7, 9, 11, 13, 15, 17, 19 and 40 more"] * 2


def test_a_warning_of_the_whole_source_names_no_page():
    Path("a.pdf").write_bytes(with_blanks(2, {2}))
    pdffleet.run(["ToText\ta.pdf"], "out")
    Path("a.pdf").write_bytes(b"no PDF any more")
    (row,) = pdffleet.run(["ToText\ta.pdf"], "out", refresh=True)
    assert row["warning_pages"] == {"no_text": [2], "outdated": []}
    assert Result.of_page("ToText", 1, ["placeholder"]).warning_pages == {"placeholder": []}


def test_a_run_of_pages_from_an_earlier_release_leaves_the_pages_unknown_and_not_incomplete():
    earlier = Result("ToImage", warnings=["downscaled"])
    combined = Result.combine([earlier, Result.of_page("ToImage", 40, ["downscaled"])])
    assert (combined.warnings, combined.warning_pages) == (["downscaled"], {})
