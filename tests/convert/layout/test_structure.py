"""Headings, running lines and the order of reading, on a page with no tags."""

import pytest

from support.documents import pdfs
from support.documents.layout import BODY, blocks_of, kinds
from support.documents.pdfs import lines, pdf, text
from support.running import output_of

COLUMN = ["the committee met on a wet morning to", "review the plan, and agreed that the north"] * 4


def between_prose(content):
    return blocks_of(pdf(lines(BODY * 2, y=680) + content + lines(BODY * 2, y=560)))[2:-2]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (text("4 Results", y=605, size=10, font="B") + text("4.1 Method", y=582, size=10, font="B"), 2),
        ("0 0 1 rg " + text("2.3 Sampling", y=582, size=10) + "0 g ", 1),
        (text("3.2.1 Sampling", y=582, size=10, font="I"), 1),
        (text("Sampling", y=582, size=11.5), 1),
        ("BT /B 10 Tf 72 582 Td (Sampling in the northern channel ) Tj /F 10 Tf ((n)) Tj ET ", 1),
    ],
    ids=["bold above bold", "numbered and coloured", "numbered and italic", "a little larger", "mostly bold"],
)
def test_these_are_headings(content, expected):
    assert [block.kind for block in between_prose(content)] == ["heading"] * expected


@pytest.mark.parametrize(
    ("words", "font", "kind"),
    [
        ("Table 3: Loans by branch", "B", "caption"),
        ("Figure 2.1 Loans by branch", "B", "caption"),
        ("Table 3 shows the loans by branch.", "F", "paragraph"),
        ("Do not open the lid.", "B", "paragraph"),
        ("Source: Annual report", "B", "paragraph"),
        ("Sampling . . . . . . . . . . 12", "B", "paragraph"),
    ],
)
def test_these_are_not(words, font, kind):
    assert [block.kind for block in between_prose(text(words, y=590, size=10, font=font))] == [kind]


def test_a_chapter_number_joins_its_title_and_a_caption_number_its_words():
    content = text("4", y=690, size=24) + text("Basis Fields", y=660, size=20) + lines(BODY * 2, y=630)
    content += text("Figure 7.", y=500, size=10, font="B") + text("Damage to blades", y=488, size=10, font="I")
    first, *_, last = blocks_of(pdf(content))
    assert (first.level, first.text, last.kind, last.text) == (
        1,
        "4 Basis Fields",
        "caption",
        "Figure 7.\nDamage to blades",
    )


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (text("Annual report", y=750, size=9), "header"),
        (text("Annual report", y=750, size=10, font="B") + text("12", 500, 750, 10), "header"),
        (text("Contents", y=730, size=18), "heading"),
        (text("Figure 4: Loans by branch", y=730, size=9), "caption"),
        (text("which is the end of a sentence.", y=730, size=10), "paragraph"),
        (text("12", 300, 40, 9), "footer"),
        (text("3 See the minutes of the last meeting.", y=60, size=8), "paragraph"),
    ],
)
def test_only_running_lines_get_a_role_that_may_be_dropped(content, kind):
    assert sorted(kinds(pdf(content + lines(BODY * 2, y=660)))) == sorted([kind, "paragraph", "paragraph"])


def test_line_numbers_stand_apart_and_a_double_spaced_first_line_is_no_running_head():
    numbers = lines([str(number) for number in range(8, 16)], 40, 720, leading=2.4)
    paragraph, margin = blocks_of(pdf(numbers + lines(["The north " + COLUMN[0], *COLUMN[1:]], 72, 720, leading=2.4)))
    assert (paragraph.kind, paragraph.text.split()[2:]) == ("paragraph", " ".join(COLUMN).split())
    assert (margin.kind, margin.text.split()) == ("margin", [str(number) for number in range(8, 16)])


def test_a_drop_cap_opens_its_word_and_a_title_beside_it_comes_first():
    body = lines(["he harbour committee met on a wet", "morning to review the plan, and the"], 325, 660)
    content = (
        lines(["Executive", "Summary"], 72, 655, 24, "B") + text("T", 300, 648, 34) + body + lines(COLUMN, 300, 636)
    )
    title, paragraph = blocks_of(pdf(content))
    assert (title.kind, title.text.split()) == ("heading", ["Executive", "Summary"])
    assert paragraph.text.startswith("The harbour committee met on a wet morning to review the plan, and the the")


def test_a_picture_at_the_top_of_a_column_does_not_put_the_other_first():
    left = "q 200 0 0 150 72 510 cm /P Do Q " + text("Figure 1: The harbour", 72, 495, 9)
    left += lines(["First comes the column on the left, which", "starts under a picture."], 72, 470)
    content = left + lines(["Then comes the one on the right, where", *COLUMN * 2], 320, 650)
    picture, caption, first, second = blocks_of(pdfs.picture(bytes(400), 20, 20, content))
    assert [picture.kind, caption.kind, first.text[:5], second.text[:4]] == ["picture", "caption", "First", "Then"]


def test_panels_side_by_side_are_read_one_after_another():
    panels = {
        72: ("Our Purpose", "Making Loans Easy"),
        240: ("Our Mission", "Books For Everyone"),
        400: ("Our Work", "Forty Branches Open"),
    }
    content = "".join(text(title, x, 600, 16, "B") + text(line, x, 575, 11) for x, (title, line) in panels.items())
    assert [block.text for block in blocks_of(pdf(content))] == [part for panel in panels.values() for part in panel]


def test_a_footnote_does_not_cut_the_paragraph_that_goes_on_in_the_next_column():
    content = lines(COLUMN, 72, 650) + text("1 See the minutes.", 72, 530, 8) + lines(COLUMN + COLUMN[:3], 320, 650)
    assert [block.text for block in blocks_of(pdf(content))] == [
        " ".join(COLUMN * 2 + COLUMN[:3]),
        "1 See the minutes.",
    ]


def test_two_lists_side_by_side_stay_two():
    content = lines(["• Cheap", "• Fast", "• Simple"], 72, 600, 14) + lines(
        ["• Noisy", "• Fragile", "• New"], 320, 600, 14
    )
    items = [item.blocks[0].text for listing in blocks_of(pdf(content)) for item in listing.items]
    assert items == ["Cheap", "Fast", "Simple", "Noisy", "Fragile", "New"]


def test_a_paragraph_is_no_part_of_the_full_item_above_it():
    item = "The northern channel should be cleared before the storms of the autumn arrive in the harbour."
    content = lines(["• The wall is mended.", f"• {item}"], 92, 700) + lines(pdfs.HARBOUR, 72, 676)
    listing, paragraph = blocks_of(pdf(content))
    assert (listing.items[1].blocks[0].text, paragraph.text) == (item, " ".join(pdfs.HARBOUR))


def test_cards_are_read_one_after_another():
    cards = {72: ["Revenue", "4.2 million", "up a tenth"], 232: ["Customers", "1,830", "down a third"]}
    content = "".join(f"{x - 8} 560 140 60 re S " + lines(words, x, 600) for x, words in cards.items())
    blocks = blocks_of(pdf(content + lines(BODY[1:], y=530)))
    assert " ".join(block.text for block in blocks).split() == " ".join([*cards[72], *cards[232], BODY[1]]).split()


def test_code_keeps_its_indentation(convert):
    code = ["def total(rows):", "    for row in rows:", "        yield row.value", "    return"]
    data = pdf(lines(BODY * 3) + lines(code, y=600, font="C"))
    assert "```\n" + "\n".join(code) + "\n```" in output_of(convert(data, "ToMarkdown"))
    assert "<pre><code>" + "\n".join(code) + "</code></pre>" in output_of(convert(data, "ToHTML"))


def dropping_running_lines(convert, *pages):
    return output_of(convert(pdf(*pages), "ToText", pages="all", drop_running=True))


def test_a_head_as_far_down_as_latex_sets_it_is_dropped(convert):
    page = text("Journal of Tides", 72, 696, 10) + text("Reed et al.", 420, 696, 10) + lines(BODY * 3, y=660)
    assert dropping_running_lines(convert, page, page, page).split() == " ".join(BODY * 9).split()


def test_fields_that_change_are_kept_even_where_they_repeat(convert):
    fields = [(f"Invoice number {1041 + at}", f"Total due: ${due}") for at, due in enumerate([120, 85, 85, 85, 300])]
    pages = [text(top, y=740, size=10) + lines(BODY * 3, y=660) + text(bottom, y=60, size=10) for top, bottom in fields]
    kept = dropping_running_lines(convert, *pages).split("\n\n")
    assert [line.strip() for line in kept if line.startswith(("Invoice", "Total"))] == [
        each for pair in fields for each in pair
    ]


def test_all_that_a_page_says_is_never_a_running_line(convert):
    assert dropping_running_lines(convert, text("Signed by Foo Bar", y=30, size=8)) == "Signed by Foo Bar\n"
