"""Charts, diagrams and scans become pictures, and their labels go with them."""

import io

import pytest
from PIL import Image

from pdffleet.model.content.plain_text import text_of_block
from support.documents import pdfs
from support.documents.layout import BODY, blocks_of, grid, kinds, level, upright
from support.documents.pages import embedded, parse, texts
from support.documents.pdfs import lines, pdf, text
from support.running import output_of

AXES = level(120, 400, 500) + upright(120, 500, 650) + lines(["20", "10", "0"], 100, 640, 8, leading=8.5)
AXES += "".join(text(name, 150 + 80 * at, 488, 8) for at, name in enumerate(["North", "East", "West"]))
BARS = "1 0 0 rg 150 500 30 140 re f 230 500 30 60 re f 310 500 30 100 re f 0 g "
CURVE = "130 510 m 200 620 l 300 540 l 390 640 l S "
CLIPPED_CURVE = "q 120 500 280 150 re W n 130 640 m 300 540 l 390 200 l S Q "
GRID_LINES = "".join(level(120, 400, y) for y in (550, 600, 650)) + upright(260, 500, 650) + upright(400, 500, 650)
AROUND = lines(BODY, y=700) + text("Figure 2.1: Loans by branch", 120, 465, 10, "B") + lines(BODY, y=430)
LABELS = ["20", "10", "0", "North", "East", "West"]
GREY = bytes([128] * 400)


def letters(x, y, count):
    """Outlines, as of text that was turned into curves."""
    return "".join(f"{x + 8 * at} {y} m {x + 8 * at + 3} {y + 9} l {x + 8 * at + 6} {y} l f " for at in range(count))


def image_of(element):
    return Image.open(io.BytesIO(embedded(element))).convert("RGB")


@pytest.mark.parametrize("chart", [BARS, CURVE, CLIPPED_CURVE, BARS + GRID_LINES, CURVE + GRID_LINES])
def test_a_chart_is_one_picture_with_its_labels_and_its_caption(chart):
    _, picture, caption, _ = blocks_of(pdf(AROUND + AXES + chart))
    assert (picture.kind, caption.kind, caption.text) == ("picture", "caption", "Figure 2.1: Loans by branch")
    assert [word for label in picture.labels for word in label.text.split()] == LABELS


@pytest.mark.parametrize("rotation", [0, 90])
def test_html_shows_the_chart_upright_and_text_keeps_its_labels(convert, rotation):
    data = pdf(AROUND + AXES + BARS, page=f"/Rotate {rotation}")
    page = parse(output_of(convert(data, "ToHTML")))
    assert texts(page, "p") == [" ".join(BODY)] * 2 and texts(page, "figure/figcaption") == [
        "Figure 2.1: Loans by branch"
    ]
    image = page.find(".//figure/img")
    assert image.get("alt").split() == LABELS
    picture = image_of(image)
    tallest_bar, over_shortest = (picture.getpixel((picture.width * x, picture.height * 0.3)) for x in (0.2, 0.48))
    assert (tallest_bar, over_shortest) == ((255, 0, 0), (255, 255, 255))
    assert "North" in output_of(convert(data, "ToText"))


def test_an_axis_title_up_the_side_is_a_label():
    _, picture, *rest = blocks_of(pdf(AROUND + AXES + BARS + "0 1 -1 0 0 0 cm " + text("Loans", 560, -88, 8)))
    assert (picture.labels[-1].text, len(rest)) == ("Loans", 2)


def test_boxes_and_arrows_are_one_diagram():
    boxes = "".join(f"{x} 540 80 60 re S " + text(name, x + 10, 565, 10) for x, name in ((100, "Fetch"), (250, "Read")))
    arrow = level(180, 242, 570) + "242 566 m 250 570 l 242 574 l f "
    _, picture, _ = blocks_of(pdf(lines(BODY) + boxes + arrow + lines(BODY, y=480)))
    assert picture.labels[0].text.split() == ["Fetch", "Read"]


def test_a_fraction_in_the_font_of_the_text_is_a_formula_and_a_sum_in_a_table_is_not():
    formula = text("y =", 200, 640, 10) + text("a + b", 222, 647, 10) + level(220, 248, 643) + text("2", 231, 633, 10)
    _, block, _ = blocks_of(pdf(lines(BODY) + formula + lines(BODY, y=600)))
    assert (block.kind, text_of_block(block)) == ("formula", "y = (a + b)/2")
    rows = [["Item", "Cost"], ["Rent", "1,200"], ["Fuel", "1,300"], ["Total", "2,500"]]
    assert kinds(pdf(grid(rows, (75, 200)) + level(200, 226, 666))) == ["table"]


def test_a_line_of_outlined_text_is_one_picture():
    content = lines(BODY) + letters(72, 650, 6) + letters(135, 650, 9) + lines(BODY, y=620)
    assert kinds(pdf(content)) == ["paragraph", "picture", "paragraph"]


@pytest.mark.parametrize(
    "data",
    [
        pdf(letters(72, 700, 20) + letters(72, 400, 20) + BARS),
        pdf("72 600 200 100 re f"),
        pdf("", page="/Annots [<< /Subtype /Square /Rect [72 600 272 700] /IC [0 0 0] /F 4 >>]"),
        pdfs.mapped(text("aaaa", size=40, font="U"), {"a": "\x7f"}),
        pdfs.picture(
            GREY, 20, 20, "q 612 0 0 792 0 0 cm /P Do Q q 200 0 0 90 72 600 cm /P Do Q 90 0 0 9 72 99 cm /P Do"
        ),
        pdfs.picture(GREY, 20, 20, "".join(f"q 612 0 0 8 0 {8 * at} cm /P Do Q " for at in range(99))),
    ],
    ids=["outlines", "one rectangle", "an annotation", "letters with no meaning", "a layered scan", "a scan in strips"],
)
def test_a_page_with_ink_and_no_text_is_one_picture(convert, data):
    (image,) = parse(output_of(convert(data, "ToHTML"))).iter("img")
    assert min(image_of(image).convert("L").getextrema()) < 200


def test_a_scan_with_a_text_layer_has_both_and_a_backdrop_is_left_out():
    sheet, prose = "q 612 0 0 792 0 0 cm /P Do Q ", lines(BODY * 3)
    assert set(kinds(pdfs.picture(GREY, 20, 20, sheet + "3 Tr " + prose))) == {"picture", "paragraph"}
    assert set(kinds(pdfs.picture(GREY, 20, 20, sheet + prose))) == {"paragraph"}


def test_a_cropped_image_shows_only_what_the_page_does():
    (picture, _) = blocks_of(
        pdfs.picture(GREY, 20, 20, "q 72 600 100 100 re W n 400 0 0 400 0 350 cm /P Do Q " + lines(BODY, y=560))
    )
    assert (picture.box.right - picture.box.left, picture.index) == (100, None)


def test_a_rounded_box_behind_prose_and_shaded_cells_are_no_pictures():
    rounded = ".9 g 70 670 m 400 670 l 406 670 410 674 410 680 c 410 715 l 60 715 l 60 680 l 60 674 64 670 70 670 c f "
    rows = [["Country", "Home", "Abroad"], ["Austria", "92.9", "7.1"], ["Belgium", "0", "100"]]
    shading = "70 596 130 15 re f 70 566 90 15 re f 70 536 60 15 re f 0 g "
    assert "picture" not in kinds(pdf(rounded + shading + lines(BODY) + grid(rows, (75, 205, 305), y=600, step=30)))


def test_drawn_bullets_make_a_list():
    dots = "".join(
        f"78 {y + 3} m 78 {y + 6} 82 {y + 6} 82 {y + 3} c 82 {y + 2} 78 {y + 2} 78 {y + 3} c f " for y in (700, 688)
    )
    (listing,) = blocks_of(pdf(dots + lines(["Apples", "Pears"], 90)))
    assert [(item.label, item.blocks[0].text) for item in listing.items] == [("•", "Apples"), ("•", "Pears")]
