"""The order of reading beside figures, on two-up sheets and between line numbers, and the bullets of lists."""

import pytest

from pdffleet.model.content.plain_text import text_of_block
from support.documents.layout import blocks_of, grid, prose, said
from support.documents.pdfs import lines, pdf, picture, text


def column(name, count, x, y=700, words=5):
    return lines([" ".join([name] * words)] * count, x, y)


def names_in(data):
    """Each word that differs from the one before it."""
    words = [word for block in blocks_of(data) if block.role == "body" for word in text_of_block(block).split()]
    return [word for before, word in zip([None, *words], words, strict=False) if word != before]


def test_each_half_of_a_two_up_sheet_follows_its_own_heading():
    halves = [
        text(name, x, 560, 14, "B") + column(name.lower(), 30, x, 535, 7)
        for name, x in (("Morning", 50), ("Evening", 470))
    ]
    assert names_in(pdf(*["".join(halves)], media="0 0 842 595")) == ["Morning", "morning", "Evening", "evening"]


def test_a_column_that_a_figure_narrows_is_read_before_the_next():
    left = column("harbour", 20, 72, words=6) + column("anchors", 15, 72, 460, 4)
    content = left + column("ferries", 20, 320, words=7) + "q 290 0 0 170 250 290 cm /P Do Q"
    assert names_in(picture(bytes(range(256)), 16, 16, content)) == ["harbour", "anchors", "ferries"]


def test_a_figure_does_not_cut_a_sentence():
    figure = "q 300 0 0 100 72 540 cm /P Do Q " + text("Figure 1. The wall", 72, 525, 9)
    content = prose(4) + figure + lines(["and went out again before the board had met to see it."], y=490)
    blocks = blocks_of(picture(bytes(range(256)), 16, 16, content))
    assert [block.kind for block in blocks] == ["paragraph", "picture", "caption"]
    assert blocks[0].text.endswith("old wall and went out again before the board had met to see it.")


def test_boxes_and_lines_over_a_caption_are_one_picture():
    nodes = "".join(f"{x} 560 80 30 re S " + text(name, x + 10, 571, 9) for name, x in (("Tank", 100), ("Pump", 300)))
    content = prose(4) + nodes + "180 575 m 300 575 l S " + text("Figure 1. The pipes", 170, 535, 9) + prose(4, y=500)
    _, diagram, caption = blocks_of(pdf(content))  # the sentence goes on past them
    assert (text_of_block(diagram).split(), caption.describes) == (["Tank", "Pump"], "previous")


def test_numbers_down_both_margins_of_a_manuscript_stay_out_of_its_columns():
    rulers = [lines([str(first + at) for at in range(50)], x, size=6, leading=1.9) for first, x in ((1, 30), (51, 570))]
    content = "".join(rulers) + column("harbour", 45, 72, words=6) + column("ferries", 45, 320, words=7)
    assert names_in(pdf(content)) == ["harbour", "ferries"]


def test_a_sideways_table_among_level_text_is_read_upright():
    rows = [["Plot", "Crop", "Yield"], ["North", "Leek", "42"], ["South", "Kale", "35"], ["East", "Beet", "27"]]
    turned = "q 0 1 -1 0 0 0 cm " + grid(rows, (200, 280, 360), -200) + "Q "
    assert said(pdf(prose(8) + turned))[1:] == ["\t".join(row) for row in rows]


@pytest.mark.parametrize("bullet", ["BT /C 10 Tf 100 {y} Td (o) Tj ET ", "106 {y}.9 3 3 re f "], ids=["o", "square"])
def test_words_o_and_a_small_square_are_bullets(bullet):
    inner = "".join(
        bullet.format(y=y) + text(words, 118, y, 10) for words, y in (("Fill them", 608), ("Stack them", 596))
    )
    outer = text("• Use cans", 72, 620, 10), text("• Report leaks", 72, 584, 10)
    assert said(pdf(prose(4) + outer[0] + inner + outer[1]))[1:] == [
        "• Use cans",
        "  • Fill them",
        "  • Stack them",
        "• Report leaks",
    ]


def test_a_paragraph_with_an_indented_first_line_is_no_part_of_the_item_above():
    after = text("The board met on a wet morning to review the plan, and", 87, 580, 10) + text("agreed.", 72, 568, 10)
    blocks = blocks_of(pdf(prose(4) + lines(["1. Water.", "2. Fires."], y=620) + after))
    assert [block.kind for block in blocks] == ["paragraph", "list", "paragraph"]


def test_an_address_that_wraps_after_a_dot_gets_no_space():
    rows = ["The tables for each of the harbours are at https://tides.example.", "org/north for all to read."]
    assert "https://tides.example.org/north for" in said(pdf(lines(rows)))[0]


def test_a_figure_with_its_caption_beside_it_leaves_the_heading_below_alone():
    chart = "90 620 120 100 re S 90 620 m 150 700 210 650 210 720 c S " + text("Figure 1. Tides", 240, 622, 10)
    blocks = blocks_of(pdf(chart + text("2 Ordinary tides", 72, 595, 14, "B") + prose(8, y=570)))
    assert [block.text for block in blocks if block.kind == "heading"] == ["2 Ordinary tides"]
