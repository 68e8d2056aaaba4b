"""Pages whose text, taken as PDFium gives it, says something other than what is shown."""

import pytest

from pdffleet.model.content.plain_text import text_of_blocks
from support.documents import pdfs
from support.documents.layout import BODY, blocks_of
from support.documents.pdfs import lines, pdf, stream, text

PROSE = " ".join(BODY)


def said(data):
    return " ".join(text_of_blocks(blocks_of(data), " ").split())


def circle(x, y, radius):
    arcs = "-1 .55 -.55 1 0 1 c .55 1 1 .55 1 0 c 1 -.55 .55 -1 0 -1 c -.55 -1 -1 -.55 -1 0 c"
    return f"q {radius} 0 0 {radius} {x} {y} cm .1 w -1 0 m {arcs} "


@pytest.mark.parametrize(
    ("empty", "mark"),
    [
        ("{x} 699 9 9 re S ", "72 699 m 81 708 l S 72 708 m 81 699 l S "),
        ("{x} 699 9 9 re S ", "74 703 m 76 700 l 82 709 l S "),
        ("{x} 699 9 9 re S ", text("X", 73.5, 700.5, 9)),
        ("{x} 699 9 9 re S ", "74.5 701.5 4 4 re f "),
    ],
    ids=["a cross", "a tick", "a letter", "a dot"],
)
def test_drawn_boxes_stand_before_their_labels(empty, mark):
    labels = text("Yes", 86, size=10) + text("No", 134, size=10) + text("Charges filed?", 160, size=10)
    assert said(pdf(empty.format(x=72) + empty.format(x=120) + mark + labels)) == "☒ Yes ☐ No Charges filed?"


def test_a_radio_button_with_a_dot():
    rings = circle(77, 704, 5) + "S Q " + circle(125, 704, 5) + "S Q " + circle(125, 704, 2.5) + "f Q "
    assert said(pdf(rings + text("Men", 86, size=10) + text("Women", 134, size=10))) == "☐ Men ☒ Women"


def test_fields_are_ticked_as_they_are_shown():
    look = stream("0.5 0.5 11 11 re S", "/Subtype /Form /BBox [0 0 12 12]")
    widgets = [
        f"<< /Subtype /Widget /FT /Btn /T ({name}) /F 4 /Rect [72 {y} 84 {y + 12}] /AS /{state} /V /{state} "
        "/AP << /N << /Off 3 0 R /Yes 3 0 R >> >> >>"
        for name, y, state in (("a", 697, "Off"), ("b", 677, "Yes"))
    ]
    form = {"page": "/Annots [4 0 R 5 0 R]", "catalog": "/AcroForm << /Fields [4 0 R 5 0 R] >>"}
    data = pdf(text("Mooring", 90) + text("Fishing", 90, 680), objects=[look, *widgets], **form)
    assert said(data) == "☐ Mooring ☒ Fishing"


def test_a_face_is_no_radio_button():
    face = circle(77, 704, 6) + "S Q " + circle(75, 707, 0.7) + "f Q " + circle(79, 707, 0.7) + "f Q "
    assert said(pdf(face + "74 701 m 75 699 79 699 80 701 c S " + text("Staff", 88, size=10))) == "Staff"


def test_a_legend_and_the_end_of_a_proof_are_no_tick_boxes():
    legend = "1 0 0 rg 72 699 9 9 re f 72 699 9 9 re S 0 g " + text("Loans", 86, size=10)
    assert said(pdf(legend + text("So it holds.", 72, 650, 10) + "130 650 7 7 re S")) == "Loans So it holds."


def test_a_key_that_is_filled_and_then_framed_in_white_is_no_ticked_box():
    key = "0 0 1 rg 72 700 4.25 4.25 re f 1 G 1.7 w 72 700 4.25 4.25 re S 0 g "
    assert said(pdf(key + text("Diesel oil", 79, size=8))) == "Diesel oil"


@pytest.mark.parametrize(
    ("font", "codes", "expected"),
    [
        ("Symbol", "lm\xb3", "λμ ≥"),
        ("Wingdings-Regular", "\xfe\xa8\xfc", "☒☐✓"),
        ("Wingdings2", "R\xa3", "☒☐"),
    ],
)
def test_symbol_fonts_give_their_signs(font, codes, expected):
    private = {code: chr(0xF000 + ord(code)) for code in codes}
    data = pdfs.mapped(text("Read", size=10) + text(codes, 100, size=10, font="U"), private, font)
    assert said(data) == f"Read {expected}"


def test_a_tick_that_opens_an_item_is_kept():
    (listing,) = blocks_of(
        pdfs.mapped(lines(["a Yes", "b Yes"], font="U"), {"a": "✓", "b": "✗", **{c: c for c in " Yes"}})
    )
    assert [item.label for item in listing.items] == ["✓", "✗"]


@pytest.mark.parametrize("turn", ["1 0 0 1", "0 1 -1 0", "-1 0 0 -1", "0 -1 1 0"])
def test_an_accent_that_is_raised_over_a_capital(turn):
    content = f"BT /F 11 Tf {turn} 300 400 Tm (At the ) Tj 35 2.3 Td (´) Tj -1.5 -2.3 Td (Ecole today) Tj ET"
    assert said(pdf(content)) == "At the École today"


@pytest.mark.parametrize("spacing", [3, 6])
def test_a_letter_spaced_heading(spacing):
    letters = "".join(f"({letter}) {-spacing * 60} " for letter in "ANNUAL REPORT OF 2024")
    assert said(pdf(f"BT /F 16 Tf 72 700 Td [{letters}] TJ ET")) == "ANNUAL REPORT OF 2024"


@pytest.mark.parametrize("row", ["A B C D E", "Y N Y N Y", "x y z w", "if a = b"])
def test_letters_that_are_no_word_stay_apart(row):
    assert said(pdf(text(row))) == row


def test_a_level_watermark_stands_apart():
    *prose, watermark = blocks_of(pdf(".85 g " + text("SPECIMEN", 80, 655, 60, "B") + "0 g " + lines(BODY * 3)))
    assert (" ".join(block.text for block in prose), watermark.kind) == (" ".join([PROSE] * 3), "margin")


def test_text_that_is_clipped_away_or_outside_its_form_is_left_out():
    form = stream(text("Outside", y=600) + text("Inside", y=500), "/Subtype /Form /BBox [60 480 300 540]")
    clipped = "q 60 640 60 30 re W n " + text("Shown   and more that is cut off", y=650) + "Q "
    assert said(pdf(clipped + "/X Do", resources="/XObject << /X 3 0 R >>", objects=[form])) == "Shown Inside"


def test_only_layers_that_are_on_are_read():
    content = "/OC /On BDC " + text("Keep the gate closed") + "EMC /OC /Off BDC " + text("Fermez la porte") + "EMC"
    layers = ["<< /Type /OCG /Name (English) >>", "<< /Type /OCG /Name (French) >>"]
    catalog = "/OCProperties << /OCGs [3 0 R 4 0 R] /D << /OFF [4 0 R] >> >>"
    data = pdf(content, objects=layers, catalog=catalog, resources="/Properties << /On 3 0 R /Off 4 0 R >>")
    assert said(data) == "Keep the gate closed"


@pytest.mark.parametrize("slope", [0.018, -0.04])
def test_the_text_layer_of_a_crooked_scan_keeps_its_order(slope):
    words = (f"w{number:03}" for number in range(96))
    places = [(72 + 36 * column, 600 - 13 * row) for row in range(8) for column in range(12)]
    content = "".join(
        text(word, x - slope * y + 30, y + slope * x, 12) for word, (x, y) in zip(words, places, strict=True)
    )
    assert said(pdf(content)).split() == [f"w{number:03}" for number in range(96)]
