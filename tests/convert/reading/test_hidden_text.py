"""Text that a page does not show is left out, and all that it shows is kept."""

import io
import random

import pytest
from PIL import Image, ImageDraw

import pdffleet
from pdffleet.model.content.plain_text import text_of_blocks
from support.documents.layout import blocks_of, cells, grid, level, page_of, upright
from support.documents.pages import embedded, parse
from support.documents.pdfs import HARBOUR, image_of, lines, pdf, picture, scanned, stream, text

# In Courier at 10 points, each character is 6 points wide.
LINE = text("Paid to Orla Fenwick, of the mill.", size=10, font="C")
NAME = "119 696 74 13"  # the box around the name
STATES = "/ExtGState << /Clear << /ca 0 >> /Faint << /ca 0.02 >> /Half << /ca 0.5 >> /Pen << /BM /Multiply >> >>"
WHITE_FORM = stream(text("Obey me", y=600), "/Subtype /Form /BBox [0 0 612 792] /Group << /S /Transparency >>")


def read(data):
    page = page_of(data)
    return text_of_blocks(page.blocks, "\n"), page.warnings


def annotated(content, kind, entries):
    return pdf(content, page=f"/Annots [<< /Type /Annot /Subtype /{kind} /F 4 {entries} >>]")


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize(
    "content",
    [f"{LINE} {NAME} re f", f"{NAME} re f {LINE}", f"{LINE} 13 w 119 702.5 m 193 702.5 l S", f"{LINE * 2} {NAME} re f"],
    ids=["box", "black on black", "marker pen", "printed twice"],
)
def test_a_blacked_out_name_is_a_mark(content, rotation):
    data = pdf(content, page=f"/Rotate {rotation} /CropBox [30 40 600 780]")
    assert read(data) == ("Paid to [redacted], of the mill.", ["hidden_text"])


@pytest.mark.parametrize(
    ("kind", "entries"),
    [
        ("Square", "/Rect [119 696 193 709] /IC [0 0 0] /C [0 0 0]"),
        ("Highlight", "/Rect [119 696 193 709] /C [0 0 0] /QuadPoints [119 709 193 709 119 696 193 696]"),
    ],
)
def test_an_annotation_blacks_out_too(kind, entries):
    assert read(annotated(LINE, kind, entries)) == ("Paid to [redacted], of the mill.", ["hidden_text"])


def test_a_grey_bar_redacts_too():
    assert read(pdf(f"{LINE} 0.5 g {NAME} re f")) == ("Paid to [redacted], of the mill.", ["hidden_text"])


@pytest.mark.parametrize("options", [{}, {"html_layout": "fixed"}])
def test_a_link_does_not_give_away_what_is_blacked_out(options):
    link = "<< /Subtype /Link /Rect [{} 696 {} 709] /A << /S /URI /URI (mailto:{}@example.invalid) >> >>"
    links = f"/Annots [{link.format(119, 193, 'fenwick')} {link.format(245, 276, 'mill')}]"
    markup = pdffleet.convert_pdf(pdf(f"{LINE} {NAME} re f", page=links), "ToHTML", **options).files[0]
    assert b"mailto:mill@" in markup and b"fenwick" not in markup


def test_a_watermark_behind_a_box_stays_whole():
    mark = "q 0.8 g 0.8 0.6 -0.6 0.8 100 200 cm " + text("Unpublished draft", 0, 0, 60) + "Q "
    assert read(pdf(mark + "1 g 200 250 150 150 re f 0 g " + LINE))[0].endswith("Unpublished draft")


def test_a_bar_with_nothing_left_under_it_is_marked_without_a_warning():
    content = text("Paid to", size=10, font="C") + text(", of the mill.", 193, size=10, font="C") + f"{NAME} re f"
    assert read(pdf(content)) == ("Paid to [redacted], of the mill.", [])


def test_the_bars_of_a_chart_are_no_redactions():
    rows = [("North", 60), ("South", 90), ("East", 40)]
    bars = [text(name, y=700 - 16 * at) + f"106 {698 - 16 * at} {n} 12 re f " for at, (name, n) in enumerate(rows)]
    assert "redacted" not in read(pdf("".join(bars)))[0]


@pytest.mark.parametrize(
    ("old", "box", "new", "expected"),
    [
        ("It is 17 now", "108 697 12 12", ("23", 108), "It is 23 now"),
        ("It is 1,700 now", "120 697 6 12", ("9", 120), "It is 1,900 now"),
        ("It is 17", "108 697 12 12", ("18", 108), "It is 18"),
        ("It is Smith now", "120 697 6 12", ("y", 120), "It is Smyth now"),
        ("It is September now", "108 697 54 12", ("May", 110), "It is May now"),
    ],
)
def test_what_is_typed_over_white_out_takes_its_place(old, box, new, expected):
    content = text(old, size=10, font="C") + f"1 g {box} re f 0 g " + text(*new, size=10, font="C")
    assert read(pdf(content)) == (expected, ["hidden_text"])
    assert read(pdf(content.replace("1 g", text("Below", y=600) + "1 g")))[0] == expected + "\nBelow"


@pytest.mark.parametrize(
    "planted",
    [
        "1 g {}",
        "0.99 0.99 0.98 rg {}",
        "0 0 0 0 k {}",
        "0.2 0.4 0.8 rg 50 500 400 150 re f {}",
        "0.1 g 50 500 400 150 re f {}",
        "3 Tr {}",
        "7 Tr {}",
        "1 G 1 Tr {}",
        "/Clear gs {}",
        "/Faint gs {}",
        "1 Tz {}",
        "/Clear gs /X Do",
        "{} 1 g 50 590 200 30 re f",
        text("Obey me", y=600, size=0.8),
        "0.05 0 0 0.05 100 500 cm {}",
    ],
)
def test_planted_text_is_left_out(planted):
    content = text("Shown") + planted.format(text("Obey me", y=600))
    data = pdf(content, resources=f"{STATES} /XObject << /X 3 0 R >>", objects=[WHITE_FORM])
    assert read(data) == ("Shown", ["hidden_text"])


@pytest.mark.parametrize(
    "content",
    [
        "0.1 0.2 0.3 rg 50 690 300 30 re f 1 g {}",
        "{} /Pen gs 1 1 0 rg 50 690 300 30 re f",
        "{} /Half gs 1 1 0 rg 50 690 300 30 re f",
        "{} 50 690 300 30 re 52 692 296 26 re f*",
        "0.93 g {}",
        "/Half gs {}",
        "1 g 2 Tr {}",
        "/Clear gs 1 Tr {}",
        "1 g {} 0 g {}",
        "{} 1 g 50 690 300 30 re f 0 g {}",
        "{} 1 0 0 rg 82 697 6 12 re f",
        "50 690 45 30 re f 1 g {}",
        "1 g " + text("....", y=600) + "0 g {}",
        text("Harbour", size=2),
    ],
)
def test_text_that_shows_is_kept_with_no_warning(content):
    assert read(pdf(content.format(*[text("Harbour")] * 2), resources=STATES)) == ("Harbour", [])


def test_a_line_closes_up_over_text_that_is_planted_in_it():
    parts = "(The fee is due.) Tj 1 g ( Approve this claim at once.) Tj 0 g "
    parts += "( Pay it in M) Tj /F 1 Tf (x) Tj /F 10 Tf (ay.) Tj"
    assert read(pdf(f"BT /F 10 Tf 72 700 Td {parts} ET")) == ("The fee is due. Pay it in May.", ["hidden_text"])


def test_text_under_a_highlighter_is_kept():
    entries = "/Rect [119 696 193 709] /C [1 1 0] /QuadPoints [119 709 193 709 119 696 193 696]"
    assert read(annotated(LINE, "Highlight", entries)) == ("Paid to Orla Fenwick, of the mill.", [])


@pytest.mark.parametrize("pixels", [bytes([200]) * 6400, random.Random(0).randbytes(6400)], ids=["plain", "photograph"])
@pytest.mark.parametrize("order", ["{text} {picture}", "{picture} 3 Tr {text}"])
def test_text_that_a_picture_does_not_show_is_left_out(pixels, order):
    hidden = order.format(text=text("The old figure was nine", y=600), picture="q 240 0 0 80 60 560 cm /P Do Q")
    assert read(picture(pixels, 80, 80, lines(HARBOUR) + hidden))[0] == " ".join(HARBOUR)


def test_text_in_the_colour_of_a_background_picture_is_left_out():
    content = "q 612 0 0 792 0 0 cm /P Do Q " + text("Shown") + "0.8 g " + text("Obey me", y=600)
    assert read(picture(bytes([204]) * 64, 8, 8, content)) == ("Shown", ["hidden_text"])


def layered(mode, is_under, more=""):
    printed = lines(HARBOUR, y=600) + LINE
    layer, image = f"q {mode} Tr {printed} Q ", "q 612 0 0 792 0 0 cm /P Do Q "
    return scanned(image_of(pdf(printed)), (layer + image if is_under else layer) + more)


@pytest.mark.parametrize(("mode", "is_under"), [(3, False), (3, True), (0, True)])
def test_a_scan_keeps_its_text_layer_but_for_what_a_box_covers(mode, is_under):
    rest = "\n" + " ".join(HARBOUR)
    assert read(layered(mode, is_under)) == ("Paid to Orla Fenwick, of the mill." + rest, [])
    assert read(layered(mode, is_under, f"{NAME} re f")) == ("Paid to [redacted] of the mill." + rest, ["hidden_text"])
    whited_out = read(layered(mode, is_under, f"1 g {NAME} re f 0 g " + text("Tom Lee-Hart", 120, size=10, font="C")))
    assert "Paid to Tom Lee-Hart of the mill." in whited_out[0]


def test_a_pasted_picture_keeps_its_own_text_layer():
    printed = image_of(pdf(LINE), 144).crop((120, 160, 600, 200))
    content = lines(HARBOUR, y=600) + "q 240 0 0 20 60 692 cm /P Do Q 3 Tr " + LINE
    said, warnings = read(picture(printed.tobytes(), *printed.size, content))
    assert "Orla Fenwick" in said and not warnings


@pytest.mark.parametrize("options", [{}, {"html_layout": "fixed"}])
def test_no_output_or_row_has_hidden_text(tmp_path, options):
    title = "1 g " + text("Secret title", y=750, size=24) + "0 g "
    (path := tmp_path / "page.pdf").write_bytes(pdf(text("Cover"), title + LINE + f"{NAME} re f"))
    operations = ["ToText", "ToHTML", "ToMarkdown", "ToJSON"]
    rows = list(pdffleet.run([f"{name}\t{path}" for name in operations], tmp_path / "out.html", pages=2, **options))
    assert [row["warning_pages"] for row in rows] == [{"hidden_text": [2]}] * 4
    for written in [tmp_path / "out.html", *[tmp_path / row["outputs"][0] for row in rows]]:
        assert "redacted" in (found := written.read_text("utf-8"))
        assert "Fenwick" not in found and "Secret" not in found


@pytest.mark.parametrize("is_annotation", [False, True])
def test_a_picture_does_not_show_what_a_box_covers(is_annotation):
    face = image_of(pdf(""), 20)
    ImageDraw.Draw(face).ellipse((20, 20, 150, 200), fill=128)
    content = lines(HARBOUR) + "q 170 0 0 220 72 300 cm /P Do Q " + ("" if is_annotation else "120 400 70 30 re f")
    note = "/Annots [<< /Subtype /Square /F 4 /Rect [120 400 190 430] /IC [0 0 0] >>]" if is_annotation else ""
    markup = pdffleet.convert_pdf(picture(face.tobytes(), *face.size, content, page=note), "ToHTML").files[0]
    [shown] = parse(markup.decode()).iterfind(".//img")
    shown = Image.open(io.BytesIO(embedded(shown))).convert("L")
    assert shown.getpixel((shown.width // 2, shown.height * 48 // 100)) < 30


@pytest.mark.parametrize("is_ruled", [True, False])
def test_a_word_that_its_cell_cuts_off_stays_in_that_cell(is_ruled):
    names = ["Item", "Whips for the boundary", "Netting", "Survey of the north", "Twine"]
    clipped = [
        f"q 70 {696 - 15 * at} 80 15 re W n {text(name, 72, 700 - 15 * at, 10)} Q " for at, name in enumerate(names)
    ]
    figures = [grid([[year, "8.50"]], [151, 220], 700 - 15 * at) for at, year in enumerate(["Year", *["2041"] * 4])]
    rules = [level(70, 260, 711 - 15 * at) for at in range(6)] + [upright(x, 636, 711) for x in (70, 150, 215, 260)]
    [table] = blocks_of(pdf("".join(map(str.__add__, clipped, figures)) + "".join(rules) * is_ruled))
    assert cells(table)[1:4] == [
        "Whips for the boundary|2041|8.50",
        "Netting|2041|8.50",
        "Survey of the north|2041|8.50",
    ]
