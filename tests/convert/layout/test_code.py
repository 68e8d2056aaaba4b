"""Blocks of code, however they are set."""

import pytest

from support.documents.layout import blocks_of, grid, level, prose, said
from support.documents.pdfs import lines, pdf, text
from support.running import output_of

CODE = ["def rota(plots):", "    days = {}", "", "    for plot in plots:", "        days[plot] = 1", "    return days"]
NAMELESS = (
    "/N << /Type /Font /Subtype /Type1 /BaseFont /Nonesuch /Encoding /WinAnsiEncoding /FirstChar 32 /LastChar 126 "
    f"/Widths [{'600 ' * 95}] /FontDescriptor << /Type /FontDescriptor /FontName /Nonesuch /Flags 33 >> >>"
)


def placed(rows, x=100, y=620, font="C"):
    """Indents by position, as TeX does, and not with spaces."""
    starts = [(row.lstrip(), x + 6 * (len(row) - len(row.lstrip())), y - 12 * at) for at, row in enumerate(rows)]
    return "".join(text(*start, 10, font) for start in starts if start[0])


def code_in(content):
    page = pdf(prose(4) + content + prose(4, y=500), fonts=NAMELESS)
    return [block.text.split("\n") for block in blocks_of(page) if block.kind == "code"]


@pytest.mark.parametrize(
    "content",
    [
        placed(CODE),
        placed(CODE, font="N"),
        placed(CODE) + "95 550 300 85 re S ",
        "0.9 g 95 550 300 85 re f 0 g " + placed(CODE),
        lines(list("123456"), 80, 620, size=6, leading=2) + placed(CODE),
        lines([f"{number}  {row}" for number, row in enumerate(CODE, 1)], 100, 620, font="C"),
    ],
    ids=["plain", "measured", "boxed", "shaded", "numbered apart", "numbered within"],
)
def test_code_has_its_indentation_and_blank_lines_and_no_numbers(content):
    assert code_in(content) == [CODE]


def test_a_font_of_maths_is_no_code_though_the_few_letters_on_the_page_are_equally_wide():
    page = pdf(prose(4) + placed(CODE, font="N"), fonts=NAMELESS.replace("Nonesuch", "NonesuchMath"))
    assert "code" not in [block.kind for block in blocks_of(page)]


def test_a_list_of_file_names_and_a_table_in_fixed_width_are_no_code():
    names = "".join(text("–", 90, y, 10) + text("pack_one.tar", 100, y, 10, "C") for y in (620, 608))
    cells = "".join(text(word, x, y, 10, "C") for y in (608, 596, 584) for word, x in (("17", 100), ("25", 203)))
    assert code_in(names) == code_in(grid([["In", "Out"]], (100, 203), 620) + cells) == []


def test_code_that_goes_on_overleaf_keeps_its_indentation(convert):
    data = pdf(prose(40) + placed(CODE[:4], y=140), placed(CODE[4:], y=700) + prose(9, y=640))
    assert "```\n" + "\n".join(CODE) + "\n```" in output_of(convert(data, "ToMarkdown", drop_running=True))


def test_shaded_code_does_not_take_the_top_rule_of_a_wider_table_for_its_frame():
    rules = "".join(level(100, 230, y) for y in (608, 588, 552))
    headings = "".join(text(word, x, 593, 14, "B") for word, x in (("Crop", 104), ("Sown", 147), ("Sold", 195)))
    table = headings + grid([["Leek", "4", "5"], ["Kale", "6", "7"]], (104, 147, 195), 575)
    page = pdf(prose(4) + "0.9 g 98 616 400 14 re f 0 g " + placed(["show(crops)"]) + rules + table)
    assert [block.kind for block in blocks_of(page)] == ["paragraph", "code", "table"]
    assert said(page)[1:3] == ["show(crops)", "Crop\tSown\tSold"]


def test_a_line_on_a_tint_is_code_and_leaves_the_table_under_it_whole():
    rules = "".join(level(100, 260, y) for y in (606, 590, 552))
    table = grid([["crop", "sown", "sold"], ["Leek", "4", "5"], ["Kale", "6", "7"]], (104, 170, 230), 595)
    page = pdf(prose(4) + "0.9 g 98 616 400 14 re f 0 g " + placed(["show(crops)"]) + rules + table)
    assert [block.kind for block in blocks_of(page)] == ["paragraph", "code", "table"]
    assert said(page)[1:3] == ["show(crops)", "crop\tsown\tsold"]
