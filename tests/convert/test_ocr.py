"""Scans, made from pages with known text, read by the real Tesseract."""

import json
import random
import shutil
import string
from pathlib import Path

import pytest
from msgspec.structs import astuple
from PIL import Image, ImageChops, ImageOps

import pdffleet
from pdffleet.model.content.plain_text import text_of_blocks
from support.documents import pdfs
from support.documents.layout import BODY, cells, grid, level, page_of, upright
from support.documents.pdfs import HARBOUR, image_of, lines, pdf, scanned, text
from support.running import cli, output_of, rows_of, write_list

pytestmark = pytest.mark.slow

PARAGRAPH = " ".join(HARBOUR)
TITLED = pdf(text("Harbour Report", y=730, size=20) + lines(HARBOUR))
TABLE = [["Berth", "Ships", "Boats", "Depth"], ["North", "0", "7", "12.5"], ["South", "4", "0", "9.0"]]
TABLE += [["East", "1", "3", "11.2"], ["West", "8", "5", "10.8"]]
RUSSIAN = (
    "Портовый комитет собрался дождливым утром, чтобы обсудить план работ и очистить северный канал до осени. " * 3
)


@pytest.fixture(autouse=True)
def tesseract(need):
    need(shutil.which("tesseract"), "Tesseract")


@pytest.fixture
def without_the_extra(monkeypatch):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("import sys; sys.modules['tesserocr'] = None")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))


def read(image, typed="", size=(612, 792)):
    """The blocks after the scan's own picture."""
    page = page_of(scanned(image, typed, size), "eng")
    assert page.warnings == ["ocr"]
    return [block for block in page.blocks if block.kind != "picture"]


def outline(blocks):
    return [(block.kind, text_of_blocks([block], "\n")) for block in blocks]


def test_a_scan_is_flagged_and_its_html_shows_it(convert):
    scan = pdfs.scan(["Scanned words"])
    plain, page = convert(scan), convert(scan, "ToHTML")
    assert (output_of(plain), plain["warnings"], page["warnings"]) == ("", ["no_text"], ["no_text"])
    assert "<img" in output_of(page)


def test_only_pages_without_text_are_read(convert):
    row = convert(pdfs.scan(["Scanned words can be read again, by permit-", "ting a machine."]), ocr="auto")
    assert (output_of(row), row["warnings"]) == ("Scanned words can be read again, by permitting a machine.\n", ["ocr"])
    assert convert(pdfs.saying("Typed"), ocr="auto")["warnings"] == []


@pytest.mark.parametrize("angle", [0, 90, 180, 270, -3, 7, 92])
def test_a_scan_is_read_whichever_way_it_lies_and_its_boxes_are_true(angle):
    image = image_of(TITLED).rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    blocks = read(image, size=[side * 72 / 200 for side in image.size])
    assert outline(blocks) == [("heading", "Harbour Report"), ("paragraph", PARAGRAPH)]
    left, top, right, bottom = zip(*(astuple(block.box) for block in blocks), strict=True)
    ink = [side * 72 / 200 for side in image.point(lambda level: level < 128).getbbox()]
    assert [min(left), min(top), max(right), max(bottom)] == pytest.approx(
        ink, abs=7 + 3 * min(angle % 90, -angle % 90)
    )


def test_no_letter_is_read_twice():
    blocks = read(image_of(pdf(lines(BODY * 4, size=14)), 144).rotate(90, fillcolor=255))
    assert "n" not in text_of_blocks(blocks, "\n").split() and sum(" in it " in block.text for block in blocks) >= 3


def test_a_shadow_and_a_negative_are_read():
    image = image_of(TITLED)
    shadow = Image.linear_gradient("L").rotate(-90).resize(image.size).point(lambda level: level // 2)
    for poor in (ImageChops.subtract(image, shadow), ImageOps.invert(image)):
        assert text_of_blocks(read(poor), "\n").split() == f"Harbour Report {PARAGRAPH}".split()


def test_a_scan_has_columns_headings_and_lists():
    left = ["The left column is read before the other", "one, and no line of it is ever mixed with"] * 3 + [
        "its neighbour."
    ]
    right = ["The right column comes after that, with", "every one of its own words in order, and"] * 3 + [
        "then it ends."
    ]
    content = "0.15 g 0 730 612 50 re f 1 g " + text("Annual Review", y=745, size=24) + "0 g "
    content += lines(left, y=690) + lines(right, 320, 690) + text("Next steps", y=570, size=10, font="B")
    content += lines(["• Clear the channel", "• Survey the wall", "• Mend the lamps"], y=550, leading=1.5)
    assert outline(read(image_of(pdf(content)))) == [
        ("heading", "Annual Review"),
        ("paragraph", " ".join(left)),
        ("heading", "Next steps"),
        ("list", "• Clear the channel\n• Survey the wall\n• Mend the lamps"),
        ("paragraph", " ".join(right)),
    ]


@pytest.mark.parametrize("ruling", ["grid", "frame", "none"])
@pytest.mark.parametrize("angle", [0, 2])
def test_a_table_keeps_its_lone_figures(ruling, angle):
    walls = {"grid": (66, 166, 246, 326, 400), "frame": (66, 400), "none": ()}[ruling]
    content = lines(HARBOUR) + grid(TABLE, (72, 172, 252, 332), y=560, step=18) + "0.5 w "
    content += "".join(upright(x, 483, 573) for x in walls) + "".join(
        level(66, 400, y) for y in range(483, 574, 18) if walls
    )
    _, table = read(image_of(pdf(content)).rotate(angle, Image.Resampling.BICUBIC, fillcolor=255))
    assert cells(table) == ["|".join(row) for row in TABLE]


@pytest.mark.parametrize("angle", [0, 2])
def test_a_dark_header_is_a_row_of_its_own(angle):
    header, *body = rows = [
        ["Boat", "Harbour", "Catch"],
        ["Heron", "North quay", "Crab"],
        ["Tern", "Old mole", "Cod"],
        ["Gull", "Inner dock", "Eel"],
    ]
    content = lines(HARBOUR) + "0.25 g 66 553 334 22 re f 1 g " + grid([header], (72, 182, 292), y=560, step=22)
    content += "0 g 0.5 w " + grid(body, (72, 182, 292), y=538, step=22)
    content += "".join(upright(x, 487, 553) for x in (66, 176, 286, 400))
    content += "".join(level(66, 400, y) for y in (487, 509, 531))
    _, table = read(image_of(pdf(content)).rotate(angle, Image.Resampling.BICUBIC, fillcolor=255))
    assert cells(table) == ["|".join(row) for row in rows]


def test_dots_that_lead_to_a_page_number_are_not_read_as_letters():
    entries = {"The harbour committee": "12", "Dredging the channel": "27", "Repairs to the wall": "45"}
    content = lines([f"{title} {'.' * 90}" for title in entries], leading=2) + lines(entries.values(), 440, leading=2)
    words = text_of_blocks(read(image_of(pdf(content))), "\n").split()
    assert words == " ".join(f"{title} {number}" for title, number in entries.items()).split()


@pytest.mark.parametrize("size", [48, 72, 130])
def test_a_poster_keeps_its_heading(size):
    heading, *rest = read(image_of(pdf(text("PUBLIC", 60, 640, size, "B") + lines(HARBOUR, y=560))))
    assert [words for _, words in outline([heading, *rest])] == ["PUBLIC", PARAGRAPH]


def test_figures_keep_their_signs_and_points():
    rows = [["Berth", "Change", "Share", "Ships"], ["North", "-1", ".75", "11"], ["South", "-12.5", ".08", "-"]]
    rows += [["East", "4", ".17", "1"], ["West", "-0.3", "1.00", "0"]]
    _, table = read(image_of(pdf(lines(HARBOUR) + grid(rows, (72, 172, 252, 332), y=560, step=18))))
    assert cells(table) == ["|".join(row) for row in rows]


def test_a_faint_paragraph_is_read_beside_a_dark_one():
    blocks = read(image_of(pdf(lines(HARBOUR) + "0.7 g " + lines(HARBOUR, y=600))))
    assert outline(blocks) == [("paragraph", PARAGRAPH)] * 2


def test_each_page_of_an_open_book_is_levelled_by_itself():
    page = image_of(pdf(lines(HARBOUR * 4, y=600)))
    spread = Image.new("L", (2 * page.width, page.height))
    for side, angle in enumerate((3, -3)):
        spread.paste(page.rotate(angle, Image.Resampling.BICUBIC, fillcolor=255), (side * page.width, 0))
    assert text_of_blocks(read(spread, size=(1224, 792)), "\n").split() == PARAGRAPH.split() * 8


def test_a_scan_that_claims_to_be_tiny_is_read_by_its_pixels():
    blocks = read(image_of(pdf(lines(HARBOUR)), 300), size=(153, 198))
    assert text_of_blocks(blocks, "\n").split() == PARAGRAPH.split()


def test_grainy_paper_is_blank():
    grain = Image.frombytes("L", (1700, 2200), random.Random(1).randbytes(1700 * 2200))
    assert page_of(scanned(grain.point(lambda level: 205 + level // 8)), "eng").warnings == ["no_text:blank"]


def test_german_does_not_pass_for_english():
    german = [
        "Der Hafenausschuss traf sich an einem nassen Morgen, um über die Pläne für den nördlichen Kanal zu",
        "sprechen, und beschloss, dass dieser vor den Stürmen geräumt werden müsse, weil größere Schiffe warten.",
    ]
    assert page_of(scanned(image_of(pdf(lines(german)))), "eng").warnings == ["ocr", "garbled_text:ocr"]


def test_a_stamp_stays_beside_what_is_read():
    stamp = "Downloaded from the county archive on 3 May"
    blocks = read(image_of(pdf(lines(HARBOUR))), typed=text(stamp, 200, 20, 8))
    assert [words for _, words in outline(blocks)] == [PARAGRAPH, stamp]


def test_only_the_garbled_words_are_read_anew():
    shifted = {letter: chr(97 + (at + 3) % 26) for at, letter in enumerate(string.ascii_lowercase)}
    exact = "Ref. Il1-0O|rn, as typed."
    page = page_of(pdfs.mapped(lines(HARBOUR, font="U") + text(exact, y=500, size=10), shifted), "eng")
    assert (outline(page.blocks), page.warnings) == ([("paragraph", PARAGRAPH), ("paragraph", exact)], ["ocr"])


def test_the_wrong_language_is_flagged_with_its_remedy(browser):
    tab = browser.new_page()
    tab.set_content(f"<p style='margin: 2cm'>{RUSSIAN}")
    Path("a.pdf").write_bytes(scanned(image_of(tab.pdf())))
    tab.close()
    said = cli(write_list(["ToText\ta.pdf"]), "out", "--ocr", "auto").stderr + Path("out.html").read_text(
        encoding="utf-8"
    )
    assert rows_of()[0]["warnings"] == ["ocr", "garbled_text"]
    assert "--ocr-language" in said and "--ocr auto" not in said
    cli("links.txt", "out", "--ocr", "auto", "--ocr-language", "rus")
    assert (output_of(rows_of()[0]).split(), rows_of()[0]["warnings"]) == (RUSSIAN.split(), ["ocr"])


@pytest.mark.parametrize(
    "kind, flags, is_told",
    [
        ("scan", [], True),
        ("blank", [], False),
        ("drawing", ["--ocr", "auto"], False),
        ("blank", ["--ocr", "auto"], False),
    ],
)
def test_ocr_is_advised_only_where_it_could_help(kind, flags, is_told):
    drawing = "100 100 m 300 500 400 200 500 600 c S"
    Path("a.pdf").write_bytes({"scan": pdfs.scan(["Words"]), "blank": pdf(""), "drawing": pdf(drawing)}[kind])
    done = cli(write_list(["ToText\ta.pdf"]), "out", *flags)
    assert rows_of()[0]["warnings"] == ["no_text"]
    assert [
        "--ocr auto" in said for said in (done.stdout + done.stderr, Path("out.html").read_text(encoding="utf-8"))
    ] == [is_told] * 2


def test_turning_ocr_on_or_off_redoes_only_the_pages_that_it_touches(site):
    site.files["/scan"] = pdfs.scan(["Scanned words"])
    site.files["/garbled"] = pdfs.mapped(lines(HARBOUR, font="U"), dict.fromkeys("aeiost", "\0"))
    links = [f"ToText\t{site.url}/{path}" for path in ("scan", "garbled", "pdf/typed")]
    runs = [[row["warnings"] for row in pdffleet.run(links, "out", ocr=ocr)] for ocr in ("off", "auto", "off")]
    flagged = [["no_text"], ["garbled_text"], []]
    assert (runs, site.count("/pdf/typed")) == ([flagged, [["ocr"], ["ocr"], []], flagged], 1)


def test_a_page_reads_the_same_whatever_was_read_before_it():
    first, other = scanned(image_of(TITLED)), pdfs.scan(["Something else entirely, 12345"])
    once, _, again = (page_of(data, "eng") for data in (first, other, first))
    assert once == again


def run_on_a_table():
    Path("a.pdf").write_bytes(scanned(image_of(pdf(lines(HARBOUR) + grid(TABLE, (72, 172, 252, 332), y=560, step=18)))))
    cli(write_list(["ToJSON\ta.pdf"]), "out", "--ocr", "auto")
    _, paragraph, table = json.loads(output_of(rows_of()[0]))["pages"][0]["blocks"]
    return paragraph["text"], [row.split("\t") for row in table["text"].split("\n")]


def test_the_command_alone_is_enough(without_the_extra):
    assert run_on_a_table() == (PARAGRAPH, TABLE)


def test_the_extra_alone_is_enough(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert run_on_a_table() == (PARAGRAPH, TABLE)


def test_with_neither_the_job_does_not_start(without_the_extra, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "pdffleet[ocr]" in cli(write_list(["ToText\ta.pdf"]), "out", "--ocr", "auto", expect=2).stderr
    assert not Path("out_files").exists()


def test_a_missing_language_gets_the_command_that_installs_it(convert):
    with pytest.raises(pdffleet.UsageError, match=r"no language 'xyz_old'.* install tesseract-\w+-xyz.old"):
        convert(pdfs.saying("Typed"), ocr="auto", ocr_language="eng+xyz_old")
