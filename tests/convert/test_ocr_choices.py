"""What OCR is asked to read beyond plain scans: doubtful figures, pasted pictures, old layers and forced pages."""

import json
import random
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

import pdffleet
from pdffleet.convert.legibility import text_layers
from pdffleet.convert.marks import Box
from pdffleet.convert.ocr import hocr, numerals
from pdffleet.convert.ocr.cleaning.leaders import leaders_in
from pdffleet.model.content.plain_text import text_of_blocks
from support.documents import pdfs
from support.documents.layout import cells, grid, level, page_of, upright
from support.documents.pdfs import HARBOUR, image_of, lines, pdf, scanned, stream, text
from support.running import cli, output_of, rows_of, write_list

pytestmark = pytest.mark.slow

PARAGRAPH = " ".join(HARBOUR)
CROPS = [["Crop", "Beds", "Yield"], ["Parsnip", "12", "340"], ["Rhubarb", "5", "12.8"], ["Marrow", "9", "415"]]
CROPS += [["Spinach", "7", "96"]]
MISREAD = [
    "The harbcur cornmittee met on a wet rnorning to revicw the dredgmg plan and agrced that the",
    "northem chamel should be cleared before the auturnn storms arrive. Members askcd for a sccond",
    "survey of the olcl sea wall, since several stones had shifted durmg the wintcr and the repalr",
]


@pytest.fixture(autouse=True)
def tesseract(need):
    need(shutil.which("tesseract"), "Tesseract")


def set_in(face, content):
    return pdf(content.replace("/F ", "/Own "), fonts=f"/Own << /Type /Font /Subtype /Type1 /BaseFont /{face} >>")


@pytest.mark.parametrize("face", ["Times-Roman", "Helvetica", "Courier"])
@pytest.mark.parametrize("dpi", [200, 300])
def test_decimals_keep_their_points(face, dpi):
    rows = [["Bed", "Spring", "Summer", "Autumn"], ["Leek", "4.4", "7.5", "-7.4"], ["Kale", "1.1", "-4.7", "7.1"]]
    rows += [["Chard", "4.9", "7.7", "-1.3"], ["Beet", "2.5", "4.2", "1,204.50"]]
    image = image_of(set_in(face, lines(HARBOUR, size=8) + grid(rows, (72, 172, 252, 332), y=560, step=18)), dpi)
    page = page_of(scanned(image.point(lambda shade: 255 * (shade > 150))), "eng")
    assert cells(page.blocks[-1]) == ["|".join(row) for row in rows]


def scan_of_rows(face, rows, dpi, need):
    file = subprocess.run(["fc-match", "-f", "%{family}\n%{file}", face], capture_output=True, text=True).stdout
    need(face in file, f"the font {face}")
    draw = ImageDraw.Draw(image := Image.new("L", (5100, 6600), 255))
    draw.font = ImageFont.truetype(file.splitlines()[1], 88)
    for row, cells_of_row in enumerate(rows):
        for column, cell in enumerate(cells_of_row):
            draw.text((1000 + 660 * column, 900 + 150 * row), cell, 0, anchor="rs")
    return scanned(image.reduce(600 // dpi))


@pytest.mark.parametrize("face, dpi", [("EB Garamond 12", 300), ("Liberation Mono", 200)])
def test_old_style_and_typewritten_figures_are_read(face, dpi, need):
    rows = ["Region Rate Change Total Share Count", "North 4.4 5.4 7,891 15.3% 0", "South 6.9 -7.4 48,659 4.5% 10"]
    rows += ["Coast 4.5 5.5 48,731 19.5% 1", "Valley 7.9 9.5 26,578 67.5% 12", "North 9.4 -7.3 63,966 3.8% 8"]
    page = page_of(scan_of_rows(face, [row.split() for row in rows], dpi, need), "eng")
    assert (text_of_blocks(page.blocks, " ").split(), page.warnings) == (" ".join(rows).split(), ["ocr"])


def test_figures_that_stay_in_doubt_flag_the_page():
    image = Image.new("L", (400, 200), 255)
    words = [hocr.Word("44", Box(20, top, 75, top + 24), top + 24, 60) for top in (20, 70, 120)]
    for word in words:
        ImageDraw.Draw(image).text((20, word.baseline), "4.4", 0, ImageFont.load_default(34), "ls")
    for reading, is_settled in [("44", False), ("4.4", True)]:
        found = [hocr.Line([word._replace(text=reading)], 30, 0) for word in words]
        assert numerals.check(found, image, lambda strips: [[] for _ in strips]) == is_settled


def test_the_numbers_of_a_list_stay_apart():
    sentence = "The berths 1, 2, 12, 34 and 5.5, 6 were dredged in 1998. 40 more were left for the coming year."
    page = page_of(scanned(image_of(pdf(lines([*HARBOUR, sentence])))), "eng")
    assert " ".join(text_of_blocks(page.blocks, " ").split()).endswith(sentence)


def picture_of(content):
    """Returns the part of a page from 60, 480 to 510, 580."""
    return image_of(pdf(content), 144).crop((120, 424, 1020, 624))


def table_picture(is_ruled=True):
    ruling = "".join(upright(x, 483, 573) for x in (66, 166, 246, 400))
    ruling += "".join(level(66, 400, y) for y in range(483, 574, 18))
    return picture_of(grid(CROPS, (72, 172, 252), y=560, step=18) + "0.5 w " + ruling * is_ruled)


def pasted(image, over="", strips=1, page=""):
    """Returns a typed page with the image between two paragraphs."""
    objects, content, height = [], lines(HARBOUR), image.height // strips
    for at in range(strips):
        strip = image.crop((0, at * height, image.width, (at + 1) * height))
        entries = f"/Subtype /Image /Width {strip.width} /Height {height} /ColorSpace /DeviceGray /BitsPerComponent 8"
        objects.append(stream(zlib.compress(strip.tobytes()), entries + " /Filter /FlateDecode"))
        content += f"q 450 0 0 {100 / strips} 60 {630 - (at + 1) * 100 / strips} cm /P{at} Do Q "
    names = " ".join(f"/P{at} {3 + at} 0 R" for at in range(strips))
    content += text("Ref. Il1-0O, as typed.", y=500, size=10) + over
    return pdf(content, resources=f"/XObject << {names} >>", objects=objects, page=page)


@pytest.mark.parametrize(
    "is_ruled, more", [(True, {}), (False, {}), (True, {"strips": 10}), (True, {"page": "/Rotate 90"})]
)
def test_a_pasted_table_is_flagged_or_read_in_its_place(is_ruled, more):
    data = pasted(table_picture(is_ruled), **more)
    assert page_of(data).warnings == ["no_text:picture"]
    page = page_of(data, "eng")
    before, table, after = page.blocks
    assert (before.text, after.text, page.warnings) == (PARAGRAPH, "Ref. Il1-0O, as typed.", ["ocr"])
    assert cells(table) == ["|".join(row) for row in CROPS]


@pytest.mark.parametrize("change", [lambda image: image, ImageOps.invert], ids=["dark on light", "light on dark"])
def test_a_pasted_paragraph_is_read(change):
    page = page_of(pasted(change(picture_of(lines(HARBOUR, y=555)))), "eng")
    assert [block.text for block in page.blocks] == [PARAGRAPH, PARAGRAPH, "Ref. Il1-0O, as typed."]


def test_what_a_box_covers_in_a_picture_is_not_read():
    words = text_of_blocks(page_of(pasted(table_picture(), over="0 g 70 588 50 14 re f "), "eng").blocks, "\n")
    assert "Rhubarb" in words and "Parsnip" not in words


def test_a_photograph_a_chart_and_a_logo_are_neither_flagged_nor_read():
    grain = Image.frombytes("L", (900, 200), random.Random(1).randbytes(900 * 200))
    labels = lines(["Spring tides", "Summer tides", "Autumn tides", "Winter tides"], y=560, leading=2)
    bars = "0.4 g " + "".join(f"150 {556 - 20 * at} {width} 12 re f " for at, width in enumerate((90, 310, 40, 180)))
    curve = "150 490 m 250 700 350 400 500 570 c S"
    logo = text("Harbour Trust", y=530, size=28, font="B") + text("Since 1887", y=510)
    photograph = ImageOps.autocontrast(grain.filter(ImageFilter.GaussianBlur(3)))
    for image in (grain, photograph, *map(picture_of, (labels + bars, labels + curve, logo))):
        page = page_of(pasted(image), "eng")
        assert (page.warnings, [block.kind for block in page.blocks]) == ([], ["paragraph", "picture", "paragraph"])


def test_a_layer_of_nonsense_is_flagged_or_replaced():
    data = scanned(image_of(pdf(lines(HARBOUR))), text("Stamp Il1-0O", y=30) + "3 Tr " + lines(MISREAD))
    assert page_of(data).warnings == ["garbled_text:layer"]
    page = page_of(data, "eng")
    assert (text_of_blocks(page.blocks, " ").split(), page.warnings) == (f"{PARAGRAPH} Stamp Il1-0O".split(), ["ocr"])


def test_a_layer_in_the_wrong_alphabet_is_nonsense():
    assert text_layers.is_nonsense("IlopToBbIi KOMHTeT co6pasica JOKJIMBbIM yTpOM, YTOObI o6cyAMTb ruiaH pa6oT " * 4)


@pytest.mark.parametrize(
    "words",
    [
        PARAGRAPH,
        "Der Hafenausschuss traf sich an einem nassen Morgen, was die Pläne für den nördlichen Kanal betraf. " * 3,
        "Satamalautakunta kokoontui sateisena aamuna käsittelemään pohjoisen väylän ruoppausta. " * 4,
        PARAGRAPH + " Cyfarfu pwyllgor yr harbwr ar fore gwlyb i adolygu cynllun carthu sianel ogleddol." * 4,
    ],
    ids=["English", "German", "Finnish", "two languages"],
)
def test_a_good_layer_is_kept(words):
    rows = [" ".join(words.split()[at : at + 9]) for at in range(0, len(words.split()), 9)]
    page = page_of(scanned(image_of(pdf(lines(rows))), "3 Tr " + lines(rows)), "eng")
    assert (text_of_blocks(page.blocks, " ").split(), page.warnings) == (words.split(), [])


def test_force_reads_what_a_page_shows_whatever_its_text_says(site):
    site.files["/swapped"] = pdfs.mapped(text("The fee is 17 pounds a year.", font="U"), {"1": "£"})
    site.files["/layered"] = scanned(image_of(pdf(lines(HARBOUR))), "3 Tr " + lines(HARBOUR).replace("wet", "dry"))
    links = [f"ToText\t{site.url}/swapped", f"ToText\t{site.url}/layered", f"ToImage\t{site.url}/pdf/image"]
    typed = [("The fee is £7 pounds a year.\n", []), (PARAGRAPH.replace("wet", "dry") + "\n", [])]
    shown = [("The fee is 17 pounds a year.\n", ["ocr"]), (PARAGRAPH + "\n", ["ocr"])]
    for ocr, expected in [("auto", typed), ("force", shown), ("off", typed), ("force", shown)]:
        rows = list(pdffleet.run(links, "out", ocr=ocr))
        assert [(output_of(row), row["warnings"]) for row in rows[:2]] == expected
    assert (site.count("/swapped"), site.count("/pdf/image")) == (2, 1)


def forced(data, operation="ToText"):
    return pdffleet.convert_pdf(data, operation, ocr="force").text.strip()


def with_a_name(mark="", before=""):
    """Returns a paragraph whose last line has a name from 166 to 220, at a height of 650."""
    last = (
        text("It was attended by", 72, 650, 11) + text("Mortimer", 169, 650, 11) + text("and two others.", 224, 650, 11)
    )
    return before + lines(HARBOUR) + last + mark


BAR, STRIKE = "0 g 166 647 54 12 re f ", "0.7 w 169 653.5 m 213 653.5 l S "


def test_force_keeps_redactions_and_strikes():
    assert forced(pdf(with_a_name(BAR))).endswith("It was attended by [redacted] and two others.")
    assert "attended by ~~Mortimer~~ and two others." in forced(pdf(with_a_name(STRIKE)), "ToMarkdown")
    amended = text("Pay within 1421 days of the date of this letter.", 72, 650, 11) + "0.7 w 126 653.5 m 138 653.5 l S"
    assert forced(pdf(lines(HARBOUR) + amended)).endswith("Pay within 21 days of the date of this letter.")


@pytest.mark.parametrize("layer", ["", "3 Tr " + lines(MISREAD)], ids=["bare", "under nonsense"])
def test_a_black_bar_in_a_scanned_line_is_a_redaction(layer):
    page = page_of(scanned(image_of(pdf(with_a_name(BAR))), layer), "eng")
    assert text_of_blocks(page.blocks, " ").endswith("It was attended by [redacted] and two others.")


def test_the_bars_of_a_chart_and_the_arms_of_large_letters_are_not_redactions():
    chart = text("Spring tides", 72, 500) + "0 g 140 498 90 11 re f " + text("THE FLEET", 72, 400, 56, "B")
    words = text_of_blocks(page_of(scanned(image_of(pdf(lines(HARBOUR) + chart))), "eng").blocks, " ")
    assert "THE FLEET" in words and "redacted" not in words


def test_ocr_adds_nothing_to_a_typed_page_but_its_garbled_words():
    private = {letter: chr(0xE100 + ord(letter)) for letter in "abcdefghijklmnopqrstuvwxyz"}
    chance = random.Random(0)
    loops = [
        " ".join(f"{x + chance.uniform(0, 9):.1f} {500 + chance.uniform(0, 10):.1f}" for _ in range(3))
        for x in range(80, 300, 8)
    ]
    scribble = "72 500 m " + " c ".join(loops) + " c S "
    content = lines(HARBOUR) + text("signed by the master", y=600, size=11, font="U") + scribble
    page = page_of(pdfs.mapped(content, private), "eng")
    assert (text_of_blocks(page.blocks, " ").split(), page.warnings) == (
        f"{PARAGRAPH} signed by the master".split(),
        ["ocr"],
    )


def test_force_sees_the_letters_of_a_font_that_is_not_embedded(need):
    need(sys.platform == "linux", "Linux, where --font-dir hides the system's fonts")
    Path("fonts").mkdir()
    names = "".join(f"/uni{ord(letter):04X}" for letter in "Гаваньзкрыт")
    font = f"/X << /Type /Font /Subtype /TrueType /BaseFont /Arial /Encoding << /Differences [1 {names}] >> "
    font += f"/FirstChar 1 /LastChar 12 /Widths [{'600 ' * 11} 250] /FontDescriptor << /Flags 32 /StemV 80 >> >>"
    data = pdf("BT /X 14 Tf 72 700 Td <010203040506> Tj 62 0 Td <070208090a0b02> Tj ET", fonts=font)
    read = pdffleet.convert_pdf(data, "ToText", ocr="force", ocr_language="rus", font_dir="fonts")
    assert (read.text.split(), read.warnings) == (["Гавань", "закрыта"], ["ocr"])


def test_the_command_takes_force(site):
    cli(write_list([f"ToText\t{site.url}/pdf/Harbour"]), "out", "--ocr", "force")
    assert (output_of(rows_of()[0]), rows_of()[0]["warnings"]) == ("Document Harbour\n", ["ocr"])


@pytest.mark.parametrize("heading", ["Harbour Report", ""])
def test_a_misread_logo_is_not_the_title(convert, heading):
    image = image_of(pdf(text(heading, y=640, size=16, font="B") + lines(HARBOUR, y=610)))
    draw = ImageDraw.Draw(image)
    draw.ellipse((240, 170, 320, 250), outline=0, width=10)
    draw.text((300, 240), "nwt", 0, ImageFont.load_default(90), "ls")
    document = json.loads(output_of(convert(scanned(image), "ToJSON", ocr="auto")))
    assert "wt" in json.dumps(document["pages"])
    assert document["title"] == (heading or PARAGRAPH[:120])


@pytest.mark.parametrize(("height", "is_leader"), [(4, True), (13, False)])
def test_a_row_of_low_letters_that_touch_is_no_leader(height, is_leader):
    image = Image.new("L", (400, 100), 255)
    for x in range(50, 350, 14):
        ImageDraw.Draw(image).rectangle((x, 44, x + 8, 43 + height), fill=0)
    assert bool(leaders_in(image, 200)) == is_leader
