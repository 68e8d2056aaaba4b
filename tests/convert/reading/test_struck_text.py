"""Struck text is marked in markup and left out of plain text, and a power stays a power."""

import json

import cmarkgfm
import pytest

import pdffleet
from support.documents.layout import grid, level, page_of, said, upright
from support.documents.pages import parse, texts
from support.documents.pdfs import HARBOUR, lines, pdf, text

# In Courier at 10 points, each character is 6 points wide, so 14 runs from 108 to 120.
LINE = text("Allow 1421 days.", size=10, font="C")


def converted(data, operation, **options):
    return pdffleet.convert_pdf(data, operation, **options).files[0].decode()


def note(kind, entries):
    return f"/Annots [<< /Type /Annot /Subtype /{kind} /F 4 /C [1 0 0] {entries} >>]"


@pytest.mark.parametrize(
    ("drawn", "page"),
    [
        (level(108, 120, 703), ""),
        ("108 702.5 12 0.6 re f", ""),
        (level(108, 120, 702) + level(108, 120, 704), ""),
        ("107 702 m 121 704 l S", ""),
        ("108 699 m 120 707 l S", ""),
        (level(108, 120, 703), "/Rotate 90"),
        ("", note("StrikeOut", "/Rect [108 697 120 709] /QuadPoints [108 709 120 709 108 697 120 697]")),
        ("", note("Ink", "/Rect [107 700 121 706] /InkList [[108 703 120 703]]")),
    ],
)
def test_a_struck_figure_does_not_join_the_new_one(drawn, page):
    data = pdf(lines(HARBOUR, y=600) + LINE + drawn, page=page)
    assert said(data)[0] == "Allow 21 days."
    assert "~~14~~21" in converted(
        pdf(lines(HARBOUR, y=600) + text("Allow 1421 days.", 76) + drawn, page=page), "ToMarkdown"
    )


@pytest.mark.parametrize(
    "drawn",
    [
        level(108, 120, 698.5),
        level(108, 120, 708),
        level(20, 500, 703),
        level(70, 170, 703) + upright(70, 680, 720) + upright(170, 680, 720),
        level(66, 174, 703) + "1 g 71 696 98 13 re f 0 g",
        "1 G " + level(108, 120, 703),
        "1 0 0 rg 72 699.5 30 6 re f 108 699 24 5 re B",
        "1 0 0 RG 6 w " + level(72, 102, 703),
        level(66, 104, 703) + "50 703 m 58 711 l 66 703 l 58 695 l h S",
        level(103, 107, 703),
    ],
    ids=[
        "underline",
        "overline",
        "grid line",
        "rule of a table",
        "line behind a label",
        "white line",
        "tint",
        "broad stroke",
        "edge",
        "in a space",
    ],
)
def test_other_lines_strike_nothing(drawn):
    assert said(pdf(f"q {drawn} Q {LINE}"))[0].endswith("Allow 1421 days.")


def test_a_euro_sign_that_is_built_from_a_letter_is_not_struck():
    content = text("Pay 25 Ceach", size=10, font="C") + "113 702.5 5 0.5 re f 113 704 5 0.5 re f"
    assert said(pdf(content)) == ["Pay 25 Ceach"]


def test_every_format_marks_struck_text_or_leaves_it_out():
    heading = text("Draft Lease", y=740, size=20, font="B") + level(72, 119, 746)
    struck = lines(["The rent is forty sixty pounds, not less.", "", "", "A deposit is due."])
    data = pdf(heading + struck + level(121, 141, 703) + level(72, 147, 667) + lines(HARBOUR, y=600))
    assert converted(data, "ToText").startswith("Lease\n\nThe rent is sixty pounds, not less.\n\nThe harbour")
    for markup in (
        converted(data, "ToHTML"),
        "<!doctype html>" + cmarkgfm.github_flavored_markdown_to_html(converted(data, "ToMarkdown")),
    ):
        assert texts(parse(markup), "del") == ["Draft", "forty", "A deposit is due."]
    assert json.loads(converted(data, "ToJSON"))["title"] == "Lease"
    layer = texts(parse(converted(data, "ToHTML", html_layout="fixed")), "{*}text")
    assert layer[:2] == ["Lease", "The rent is sixty pounds, not less."]


def test_a_struck_row_stays_in_its_table():
    rows = [["Item", "Count", "Cost"], ["Twine", "10", "12.50"], ["Nets", "4", "46.10"], ["Bark", "15", "60.00"]]
    markdown = converted(pdf(grid(rows, [72, 130, 180]) + level(70, 208, 673)), "ToMarkdown")
    assert "| Twine | 10 | 12.50 |\n| ~~Nets~~ | ~~4~~ | ~~46.10~~ |" in markdown


@pytest.mark.parametrize(
    ("base", "script", "rise", "expected"),
    [
        ("3 × 10", "6", 4, "3 × 10⁶"),
        ("10", "-4", 4, "10⁻⁴"),
        ("25 m", "2", 4, "25 m²"),
        ("10", "2.5", 4, "10^2.5"),
        ("2", "k", 4, "2^k"),
        ("2", "n+1", 4, "2^(n+1)"),
        ("21", "st", 4, "21st"),
        ("CO", "2", -2, "CO2"),
        ("101", "2", -2, "101₂"),
    ],
)
def test_plain_text_keeps_a_script_from_running_into_its_base(base, script, rise, expected):
    data = pdf(f"BT /F 12 Tf 72 700 Td (It is {base}) Tj /F 8 Tf {rise} Ts ({script}) Tj /F 12 Tf 0 Ts ( in all) Tj ET")
    assert said(data) == [f"It is {expected} in all"]
    assert texts(parse(converted(data, "ToHTML", html_layout="fixed")), "{*}text") == [f"It is {expected} in all"]


def test_a_page_too_slow_to_confirm_a_strike_keeps_its_text_and_says_so():
    page = page_of(pdf(lines(HARBOUR, y=600) + LINE + level(108, 120, 703)), attempt=lambda work: None)
    assert page.blocks[0].text == "Allow 1421 days."
    assert page.warnings == ["hidden_text:unjudged"]
