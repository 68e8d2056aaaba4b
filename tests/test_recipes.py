"""Runs the commands and programs of docs/recipes.md as they are written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import duckdb
import openpyxl
import pandas
import pypdfium2
import pytest
import xlsxwriter
from PIL import Image

from support.documents import pdfs
from support.running import ROOT, cli, rows_of, write_list

pytestmark = pytest.mark.slow


def code_under(heading, language):
    recipes = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
    return re.search(rf"(?s)## {heading}\n.*?```{language}\n(.*?)```", recipes)[1]


def commands_under(heading):
    return [shlex.split(line, comments=True) for line in code_under(heading, "sh").splitlines()]


def follow(heading):
    """Runs the recipe's pdffleet commands, and returns what they printed."""
    runs = [cli(*words[1:]) for words in commands_under(heading) if words[0] == "pdffleet"]
    return "".join(run.stdout + run.stderr for run in runs)


def program_under(heading, **names):
    """Runs the recipe's Python, and returns its variables."""
    exec(code_under(heading, "python"), names)
    return names


def write_catalogue(records):
    with xlsxwriter.Workbook("catalogue.xlsx", {"strings_to_urls": False, "strings_to_formulas": False}) as book:
        sheet, padded = book.add_worksheet(), book.add_format({"num_format": "0000"})
        sheet.write("A1", "Theses of the Harbour Institute")
        sheet.write_row("A3", ["ID", "Title", "Full text"])
        for row, (number, (title, link)) in enumerate(records.items(), 3):
            sheet.write(row, 0, number, padded)
            sheet.write(row, 1, title)
            if "||" in link:
                sheet.write(row, 2, link)
            else:
                sheet.write_url(row, 2, link, string="Download")


def cover(grey):
    return pdfs.pdf(f"{grey / 255} g 0 0 612 792 re f")


def covers():
    """Returns the grey level of each exported thumbnail, by file name."""
    images = {path.name: Image.open(path).convert("L") for path in Path("covers").glob("*.png")}
    assert {image.width for image in images.values()} == {300}
    return {name: image.getpixel((9, 9)) for name, image in images.items()}


def failures():
    names, *rows = openpyxl.load_workbook("failed.xlsx").active.values
    return [tuple(row[names.index(name)] for name in ("line", "ID", "Title", "error")) for row in rows]


def test_a_catalogue_becomes_named_thumbnails_and_again_next_month(site):
    site.files |= {f"/{grey}.pdf": cover(grey) for grey in (10, 20, 30, 40, 50)}
    landing_page = b'<html><head><meta name="citation_pdf_url" content="/20.pdf"></head></html>'
    site.routes["record"] = lambda request: request.reply(landing_page, Content_Type="text/html")
    records = {
        7: ("Tides", f"{site.url}/10.pdf"),
        8: ("Silt", f"{site.url}/record/8"),
        42: ("Walls", f"{site.url}/30.pdf||{site.url}/40.pdf"),
        43: ("=1+1", f"{site.url}/60.pdf"),
        44: ("Lamps", f"{site.url}/html/login"),
    }
    write_catalogue(records)
    follow("Thumbnails for a catalogue")
    first = {"0007.png": 10, "0008.png": 20, "0042.png": 30, "0042~2.png": 40}
    assert covers() == first
    assert failures() == [(7, "0043", "=1+1", "http_error"), (8, "0044", "Lamps", "not_pdf")]

    written = {path.name: path.stat().st_mtime_ns for path in Path("covers").glob("*.png")}
    site.files |= {"/20.pdf": cover(25), "/60.pdf": cover(60)}
    del site.files["/10.pdf"]
    write_catalogue({3: ("Boats", f"{site.url}/50.pdf")} | records)
    said = follow("Thumbnails for a catalogue")
    assert covers() == first | {"0003.png": 50, "0008.png": 25, "0043.png": 60}
    assert failures() == [(9, "0044", "Lamps", "not_pdf")]
    assert "2 new, 1 changed, 2 unchanged, 1 gone" in said
    untouched = [name for name, time in written.items() if Path("covers", name).stat().st_mtime_ns == time]
    assert sorted(untouched) == ["0007.png", "0042.png", "0042~2.png"]
    changes = map(json.loads, Path("thumbs_files/refresh.jsonl").read_bytes().splitlines())
    assert [(each["line"], each["change"]) for each in changes if each["change"] == "gone"] == [(5, "gone")]


def test_the_corpus_query_keeps_what_ocr_has_read(need):
    need(shutil.which("tesseract"), "Tesseract")
    documents = {"typed": pdfs.pdf(pdfs.text("Typed"), ""), "scan": pdfs.scan(["Scanned words"]), "blank": pdfs.pdf("")}
    for name, data in documents.items():
        Path(f"{name}.pdf").write_bytes(data)
    write_list([f"{name}.pdf" for name in (*documents, "absent")])
    follow("A text corpus")
    query = commands_under("A text corpus")[-1][-1]
    assert duckdb.sql(query).fetchall() == [("typed.pdf", "Typed\n"), ("scan.pdf", "Scanned words\n")]


def test_chunks_go_into_duckdb_and_langchain_and_an_index_follows_them():
    Path("a.pdf").write_bytes(pdfs.sections("Tides", "Walls"))
    Path("b.pdf").write_bytes(pdfs.saying("Lamps"))
    write_list(["a.pdf", "b.pdf"])
    follow("Chunks for retrieval")
    query = commands_under("Chunks for retrieval")[-1][-1]
    assert duckdb.sql(query).fetchall() == [("a.pdf", ["Tides"], 1), ("a.pdf", ["Walls"], 2)]
    documents = program_under("Chunks for retrieval")["documents"]
    assert documents[1].metadata == {"source": "a.pdf", "page": 2, "section": "Walls"}

    index = {each.id: each.page_content for each in documents}
    Path("a.pdf").write_bytes(pdfs.sections("Tides", "Boats"))
    write_list(["a.pdf"])
    follow("Keeping an index up to date")
    program_under("Keeping an index up to date", index=index)
    assert [text.split("\n")[0] for text in index.values()] == ["# Tides", "# Boats"]


def test_figures_and_tables_are_exported_under_their_pdfs_names():
    Path("reports").mkdir()
    Path("reports/budget.pdf").write_bytes(pdfs.pdf(pdfs.ruled([["Item", "Cost"], ["Rope", "12"], ["Tar", "7"]])))
    follow("Tables as spreadsheets")
    assert Path("sheets/budget~table-0001.csv").read_text("utf-8-sig") == '"Item","Cost"\n"Rope","12"\n"Tar","7"\n'
    content = (
        pdfs.lines(pdfs.HARBOUR) + "q 200 0 0 200 72 400 cm /P Do Q " + pdfs.text("Figure 1: Silt", y=380, size=10)
    )
    Path("paper.pdf").write_bytes(pdfs.picture(Image.linear_gradient("L").tobytes(), 256, 256, content))
    write_list(["paper.pdf"])
    follow("Markdown with its figures")
    (link,) = re.findall(r"!\[Figure 1: Silt\]\((.*)\)", Path("notes/paper.md").read_text())
    assert Image.open(Path("notes", link)).width >= 256


def test_scans_become_searchable(need):
    need(shutil.which("tesseract"), "Tesseract")
    Path("scans").mkdir()
    Path("scans/minutes.pdf").write_bytes(pdfs.scan(["Scanned words"]))
    follow("Searchable scans")
    with pypdfium2.PdfDocument("searchable/minutes.pdf") as document:
        assert document[0].get_textpage().search("Scanned words").get_next()
    names, row = openpyxl.load_workbook("audit.xlsx").active.values
    assert row[names.index("scanned_pages")] == "1"


def test_a_sample_is_forecast_twice_and_each_link_is_requested_once(site):
    write_list(f"{site.url}/pdf/{number}" for number in range(310))
    assert follow("Forecasting a large job").count("from a sample of 300") == 2
    assert len(site.hits) == 310 and all(row["status"] == "ok" for row in rows_of())


@pytest.mark.parametrize("heading", ["Downloading politely from one site", "Running overnight"])
def test_the_download_recipes_take_a_list_of_bare_links(site, heading):
    write_list([f"{site.url}/pdf/a"])
    assert "1 ok, 0 failed" in follow(heading)


def test_going_back_to_earlier_options_needs_no_download(site):
    write_list([f"{site.url}/pdf/a"])
    follow("Trying other options")
    assert [Image.open(path).width for path in Path("out_files/files").rglob("*.png")] == [300]
    assert len(site.hits) == 2


def test_a_data_frame_is_streamed():
    Path("a.pdf").write_bytes(pdfs.saying("Tides"))
    frame = pandas.DataFrame({"ID": [7, 8], "link": ["a.pdf", "absent.pdf"]})
    assert program_under("Processing rows as they finish", frame=frame)["texts"] == {7: "Tides\n"}
