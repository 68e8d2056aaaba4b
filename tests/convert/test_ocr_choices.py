"""What OCR is asked to read beyond plain scans: doubtful figures, pasted pictures, old layers and forced pages."""

import json
import random
import shutil
import zlib

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

import pdffleet
from pdffleet.convert.legibility import text_layers
from pdffleet.model.plain_text import text_of_blocks
from support import pdfs
from support.layout import cells, grid, level, page_of, upright
from support.pdfs import HARBOUR, image_of, lines, pdf, scanned, stream, text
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
