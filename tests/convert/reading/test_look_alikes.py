"""Print that resembles something else, which one rule of layout or another once took it for."""

import pytest

from support.documents.layout import BODY, blocks_of, cells, grid, kinds, said
from support.documents.pdfs import lines, pdf, text

PROSE = lines(BODY * 3, y=720)


def in_a_row(*parts, y=600):
    """Each part is its words, its font, its size and its rise."""
    shown = "".join(f"/{font} {size} Tf {rise} Ts ({words}) Tj " for words, font, size, rise in parts)
    return f"BT 72 {y} Td {shown} 0 Ts ET "


def test_short_words_between_other_type_are_no_spaced_letters():
    parts = ("hier", "I", 10, 0), (", il y a L", "F", 10, 0), ("A", "F", 7, 2), ("TEX here", "F", 10, 0)
    assert said(pdf(in_a_row(*parts))) == ["hier, il y a LATEX here"]


def test_two_dashes_one_over_the_other_are_no_shadow():
    bond = text("O", 72, 600, 10) + text("-", 80, 601, 10) + text("-", 80, 599, 10) + text("O", 83.4, 600, 10)
    assert "".join(said(pdf(bond))[0].split()) == "O--O"


def test_a_superscript_and_a_subscript_in_two_fonts_are_not_mixed():
    upper, lower = (f"/I 7 Tf ({a}) Tj /F 7 Tf (+) Tj /I 7 Tf ({b}) Tj " for a, b in ("pk", "qn"))
    content = f"BT /F 10 Tf 72 600 Td (The sum S) Tj 48 4 Td {upper} 0.2 -7 Td {lower} /F 10 Tf 16 3 Td (is 0.) Tj ET"
    assert "S^(p+k) q+n" in said(pdf(content))[0]


def test_an_address_that_wraps_in_prose_is_no_code():
    first = in_a_row(("The guide is at ", "F", 10, 0), ("http://example.org/tex/", "C", 10, 0))
    second = in_a_row(("guide.html", "C", 10, 0), (" and is free.", "F", 10, 0), y=588)
    assert said(pdf(first + second)) == ["The guide is at http://example.org/tex/guide.html and is free."]


def test_prose_among_much_code_is_no_heading():
    code = [f"result_{number} = compute(first_argument, second_argument)" for number in range(24)]
    content = lines(BODY * 2, y=740) + lines(code[:12], y=680, size=9, font="C")
    content += text("Then we load the other packages:", y=530, size=10) + lines(code[12:], y=510, size=9, font="C")
    assert "heading" not in kinds(pdf(content))


def test_a_numbered_bold_line_in_small_type_is_a_heading():
    content = PROSE + text("6.1 The Other Packages and Their Options", y=620, size=9, font="B") + lines(BODY, y=604)
    assert kinds(pdf(content))[-2:] == ["heading", "paragraph"]


@pytest.mark.parametrize(
    "content",
    [
        text("Yours sincerely,", y=620, size=10) + text("Jane Doe", y=590, size=10, font="B"),
        text("4. The tenant shall pay the rent on the first day of each month by transfer.", y=590, size=10, font="B"),
    ],
)
def test_a_signature_and_a_bold_clause_are_no_headings(content):
    assert "heading" not in kinds(pdf(PROSE + content + lines(BODY, y=570)))


def test_a_page_number_beside_a_title_is_not_its_number():
    content = text("3", 520, 660, 16) + text("Installing by hand", y=630, size=16, font="B") + lines(BODY * 3, y=600)
    assert "Installing by hand" in said(pdf(content))


def test_references_at_the_foot_of_a_column_are_no_footnotes():
    column = ["A column of prose has enough words in it to", "be taken for the body of the page that it is on."] * 8
    references = ["[6] A. Author, The first book, 1990.", "[7] B. Writer, The second book, 1991."]
    content = (
        lines(column)
        + lines(references, y=490, size=8)
        + lines(["Then the next column has its own opening", *column], x=320)
    )
    whole = " ".join(said(pdf(content)))
    assert whole.index("[7]") < whole.index("Then the next")


def test_contents_with_lettered_parts_are_no_table():
    rows = [("a", "The version", "6"), ("1.1", "Its definition", "6"), ("1.2", "Its logo", "7"), ("b", "The base", "9")]
    assert "table" not in kinds(pdf(grid(rows, (72, 110, 500))))


def test_two_columns_under_bold_headings_are_a_table():
    rows = [("Quay", "A platform that lies along the water"), ("", "for loading."), ("Berth", "A place for a ship")]
    rows += [("", "at a quay."), ("Tug", "A boat that tows others.")]
    headings = text("Term", 72, 715, 10, "B") + text("Meaning", 160, 715, 10, "B")
    (table,) = blocks_of(pdf(headings + grid(rows, (72, 160), step=12)))
    assert cells(table)[::2] == ["Term|Meaning", "Berth|A place for a ship at a quay."]


def test_a_shaded_bar_behind_a_heading_is_no_picture():
    bar = "0.9 g 72 600 m 500 600 l 520 615 l 500 630 l 72 630 l f 0 g "
    assert "picture" not in kinds(pdf(PROSE + bar + text("Problem One", 80, 610, 16, "B") + lines(BODY, y=570)))
