"""Results of several files, or of none: in a job's folder, in shards, in exports and from `convert`."""

import csv
import io
import json
import re
import shutil
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from PIL import Image

import pdffleet
from support.documents import pdfs
from support.running import ROOT, cli, files_of, rows_of

ROWS = [["Berth", "Change"], *([f"Berth {number}", f"-{number}.5"] for number in range(50))]
CAPTION = "Figure 1: Depths [in metres] of the *north* channel"


def tables_in(files):
    return [list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))) for data in files]


def test_a_table_is_whole_over_its_pages_and_no_cell_runs():
    cells = [["=1+1", "@SUM(A1)"], ["-2+3", "+A1"], ["-1,200.5", "+3%"], ["-", "a;=b"]]
    data = pdfs.pdf(pdfs.ruled(ROWS[:34]), pdfs.ruled([ROWS[0], *ROWS[34:]]), pdfs.ruled(cells))
    made = pdffleet.convert_pdf(data, "tables")
    assert tables_in(made.files) == [ROWS, [["'=1+1", "'@SUM(A1)"], ["'-2+3", "'+A1"], *cells[2:]]]
    assert made.names == ["table-0001.csv", "table-0002.csv"] and b'"a;=b"' in made.files[1]
    assert made.text.count("\r\n\r\n") == 1 and "\ufeff" not in made.text


@pytest.mark.parametrize("pack", [False, True])
def test_a_pdf_with_no_table_is_ok_and_stays_done(pack, conversions):
    for name in ("none", "same"):
        Path(f"{name}.pdf").write_bytes(pdfs.saying("Prose"))
    Path("long.pdf").write_bytes(pdfs.pdf(*[pdfs.text("Prose")] * 69, pdfs.ruled(ROWS[:4])))
    lines = ["none.pdf", "same.pdf", "long.pdf"]
    rows = list(pdffleet.run(lines, "out", op="ToTables", pack=pack))
    assert [(row["status"], len(row["outputs"])) for row in rows] == [("ok", 0), ("ok", 0), ("ok", 1)]
    conversions.clear()
    assert list(pdffleet.run(lines, "out", op="ToTables", pack=pack, prune=True, refresh=True)) == rows
    assert not conversions
    for target in ("rows.jsonl", "named/", "all.zip"):
        cli("export", "out", target)
    assert len(Path("rows.jsonl").read_text().splitlines()) == 3
    assert tables_in([path.read_bytes() for path in Path("named").glob("*.csv")]) == [ROWS[:4]]
    assert Path("named/long~table-0001.csv").exists()


def illustrated():
    """Has a photograph with a caption, and then a drawn chart and the photograph again."""
    photograph = Image.linear_gradient("L").resize((900, 450))
    bars = "".join(f"0.2 0.4 0.8 rg {110 + 50 * at} 400 30 {40 + 25 * at} re f " for at in range(6))
    chart = f"{bars} 0 g 100 400 m 420 400 l S 100 400 m 100 590 l S " + pdfs.text("Figure 2: Silt", 100, 375, 10)
    prose, placed = pdfs.lines(pdfs.HARBOUR), "q 300 0 0 150 100 {} cm /P Do Q ".format
    entries = "/Subtype /Image /Width 900 /Height 450 /ColorSpace /DeviceGray /BitsPerComponent 8"
    pages = prose + placed(450) + pdfs.text(CAPTION, 100, 430, 10), prose + chart + pdfs.lines(pdfs.HARBOUR, y=330)
    objects = [pdfs.stream(photograph.tobytes(), entries)]
    return pdfs.pdf(pages[0], pages[1] + placed(100), resources="/XObject << /P 3 0 R >>", objects=objects)


def linked_from(path):
    if path.suffix == ".md":
        return [path.parent / unquote(link) for link in re.findall(r"(?m)^!\[.*\]\((.*)\)$", path.read_text("utf-8"))]
    blocks = [block for page in json.loads(path.read_bytes())["pages"] for block in page["blocks"]]
    return [path.parent / block["file"] for block in blocks if "file" in block]


def assert_its_links_work(path):
    assert [Image.open(figure).width > 890 for figure in linked_from(path)] == [True] * 3


def test_figures_follow_their_document_with_captions_as_descriptions():
    Path("a.pdf").write_bytes(illustrated())
    markdown, structure, html = pdffleet.run(["a.pdf"], "out", op="markdown,json,html", figures=True)
    for row in (markdown, structure):
        document, photograph, chart = map(Path, row["outputs"])
        assert linked_from(document) == [photograph, chart, photograph] and Image.open(photograph).size == (900, 450)
    descriptions = re.findall(r"!\[(.*)\]\(", Path(markdown["outputs"][0]).read_text())
    assert descriptions == [r"Figure 1: Depths \[in metres\] of the \*north\* channel", "Figure 2: Silt", ""]
    parsed = json.loads(Path(structure["outputs"][0]).read_bytes())
    jsonschema.validate(parsed, json.loads((ROOT / "docs/document.schema.json").read_bytes()))
    assert [block["alt"] for block in parsed["pages"][0]["blocks"] if "alt" in block] == [CAPTION]
    assert Path(*html["outputs"]).read_bytes() == pdffleet.convert_pdf("a.pdf", "html").files[0]
    made = pdffleet.convert_pdf("a.pdf", "markdown", figures=True)
    assert dict(zip(made.names, made.files, strict=True)) == {
        path.name: path.read_bytes() for path in map(Path, markdown["outputs"])
    }


@pytest.mark.parametrize("pack", [False, True])
def test_links_to_figures_survive_shards_exports_and_the_zip(pack):
    names = ["Tide (1) & 100% #ü", "copy"]
    for name in names:
        Path(f"{name}.pdf").write_bytes(illustrated())
    lines = [Path(f"{name}.pdf") for name in names]
    pdffleet.run(lines, "out", op="markdown,json", figures=True, pack=pack)
    cli("export", "out", "named/")
    assert "0 new, 0 updated, 12 unchanged" in cli("export", "out", "named/").stdout
    cli("export", "out", "all.zip")
    cli("export", "out", "rows.jsonl", "--with-text")
    rows = rows_of()
    pdffleet.run(lines, "out", op="markdown,json", prune=True)
    assert len(files_of()) == 2 and not list(Path("out_files").rglob("*.tar"))
    shutil.rmtree("out_files")
    for path in [Path("named", name + ending) for name in names for ending in (".md", ".json")]:
        assert_its_links_work(path)
    with zipfile.ZipFile("all.zip") as archive:
        archive.extractall("sent")
    for shard in Path("sent").rglob("*.tar"):
        with tarfile.open(shard) as members:
            members.extractall("sent", filter="data")
    for row in rows:
        assert_its_links_work(Path("sent", row["outputs"][0].rpartition("#")[2]))


def test_convert_names_several_files_after_its_target():
    Path("a.pdf").write_bytes(illustrated())
    cli("convert", "a.pdf", "my paper.md", "--figures")
    assert_its_links_work(Path("my paper.md"))
    assert "TARGET" in cli("convert", "a.pdf", "--figures", expect=2).stderr
    assert "no table" in cli("convert", "a.pdf", "a.csv").stderr and not Path("a.csv").exists()
    Path("b.pdf").write_bytes(pdfs.pdf(pdfs.ruled(ROWS[:3]), "", pdfs.ruled(ROWS[5:9])))
    cli("convert", "b.pdf", "b.csv")
    cli("convert", "b.pdf", "first.csv", "--pages", 1)
    paths = "b~table-0001.csv", "b~table-0002.csv", "first.csv"
    assert tables_in([Path(path).read_bytes() for path in paths]) == [ROWS[:3], ROWS[5:9], ROWS[:3]]
