"""What typesetters do to a line, as a browser prints it or as TeX draws it, comes back as the text that went in."""

import pytest

from pdffleet.convert.writers.html.inline import line_markup
from pdffleet.model.content.plain_text import text_of_block
from support.documents import pdfs
from support.documents.layout import blocks_of, said
from support.documents.pdfs import HARBOUR, pdf, stream, text

PARAGRAPH = " ".join(HARBOUR)


@pytest.fixture(scope="module")
def printed(browser):
    tab = browser.new_page()

    def run(markup):
        tab.set_content(f"<body style='margin: 2cm'>{markup}")
        return tab.pdf()

    yield run
    tab.close()


@pytest.mark.parametrize("style", ["float: left; font-size: 3.4em; line-height: .9", "initial-letter: 3"])
def test_each_drop_cap_joins_its_word_or_is_one(printed, style):
    openings = ["Once more,", "A long winter ended.", "I went there.", "Along the quay, all was still.", "In time,"]
    parts = [f"{opening} {PARAGRAPH}" for opening in openings]
    assert said(printed(f"<style>p::first-letter {{{style}}}</style><p>" + "<p>".join(parts))) == parts


def test_a_slanted_watermark_leaves_the_words_under_it_whole(printed):
    style = "position: fixed; top: 200px; left: 100px; font-size: 90px; color: #ccc; transform: rotate(-35deg)"
    data = printed(f"<div style='{style}'>Confidential</div>" + f"<p>{PARAGRAPH}" * 8)
    assert said(data) == [*[PARAGRAPH] * 8, "Confidential"]


def test_the_boxes_of_a_printed_form(printed):
    markup = "<p><input type=checkbox checked> Mooring <input type=checkbox> Fishing"
    markup += "<p><input type=radio name=a> Daily <input type=radio name=a checked> Yearly"
    assert " ".join(said(printed(markup))).split() == "☒ Mooring ☐ Fishing ☐ Daily ☒ Yearly".split()
    assert said(printed("<p><input type=checkbox checked> I agree")) == ["☒ I agree"]


def test_a_shadow_is_not_read(printed):
    heading = "Annual fill of all wells by the office in Mississippi"
    data = printed(f"<h1 style='text-shadow: 2px 2px #999; font: 20px Noto Serif'>{heading}</h1><p>{PARAGRAPH}")
    assert said(data) == [heading, PARAGRAPH]


def test_stretched_spaces_are_no_tabs(printed):
    prose = "The international telecommunications organisation has recommended a comprehensive reconsideration of "
    prose += "all its administrative responsibilities and of the environmental characteristics of the neighbourhood."
    assert said(printed(f"<p style='width: 230px; text-align: justify'>{prose}")) == [prose]


def test_a_power_is_raised_in_plain_text_and_in_markup(printed):
    (block,) = blocks_of(printed("<p>It weighs 10<sup>6</sup> tonnes."))
    assert text_of_block(block) == "It weighs 10⁶ tonnes."
    assert line_markup(block.lines[0]) == "It weighs 10<sup>6</sup> tonnes."


def test_a_list_box_shows_what_is_chosen():
    field = "<< /Subtype /Widget /FT /Ch /T (berth) /F 4 /Rect [72 640 200 700] /Opt [(North) (South)] /V (South) "
    field += "/AP << /N 3 0 R >> >>"
    look = stream(text("North", 4, 46) + text("South", 4, 32), "/Subtype /Form /BBox [0 0 128 60]")
    data = pdf("", objects=[look, field], page="/Annots [4 0 R]", catalog="/AcroForm << /Fields [4 0 R] >>")
    assert said(data) == ["☐ North", "☒ South"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("BT /U 10 Tf 72 700 Td [(if a ) -150 (/) 430 (= b)] TJ ET", "if a ≠ b"),
        ("BT /U 10 Tf 72 700 Td [(mean ) -80 (^) 550 (x is)] TJ ET", "mean x̄ is"),
        ("BT /U 10 Tf 72 700 Td (Kr) Tj 7 -2 Td (.) Tj 3 2 Td (ta) Tj ET", "Kṛta"),
        (text("max", size=10) + "91.5 699.8 3.5 .4 re f " + text("size", 95.2, size=10), "max_size"),
        (
            text("Add 1", size=10)
            + text("1", 99.5, 704, 7)
            + "99.5 702.3 4 .4 re f "
            + text("2", 99.5, 696.5, 7)
            + text("cups", 108, size=10),
            "Add 1 1/2 cups",
        ),
    ],
    ids=["negation", "bar", "dot under", "underscore", "fraction"],
)
def test_signs_that_tex_draws_in_parts_are_whole(content, expected):
    assert said(pdfs.mapped(content, {"^": "¯"})) == [expected]
