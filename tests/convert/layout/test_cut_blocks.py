"""Tables, lists and paragraphs that the end of a page or a column cuts."""

import json

import pytest

from support.documents.layout import grid, prose
from support.documents.pdfs import lines, pdf, text
from support.running import output_of

XS = (72, 200, 300, 400)
HEADER = ["Lot", "Crop", "Packets", "Price"]
ROWS = [[f"L{number}", "Leek", str(number + 3), f"{number}.50"] for number in range(50)]
FIRST = grid([HEADER, *ROWS[:40]], XS)


@pytest.fixture
def blocks(convert):
    def of(*contents, **options):
        pages = json.loads(output_of(convert(pdf(*contents), "ToJSON", **options)))["pages"]
        return [block for page in pages for block in page["blocks"]]

    return of


def tables(blocks):
    return [[row.split("\t") for row in block["text"].split("\n")] for block in blocks if block["kind"] == "table"]


@pytest.mark.parametrize(
    "second",
    [
        grid(ROWS[40:], XS),
        grid([HEADER, *ROWS[40:]], XS),
        text("Table 1 (continued)", 72, 720, 10) + grid([HEADER, *ROWS[40:]], XS),
        grid(ROWS[40:], [x + 30 for x in XS]),
    ],
    ids=["bare", "headed", "with a notice", "on a facing page"],
)
def test_a_table_is_one_without_running_lines_and_repeats_its_header_with_them(blocks, second):
    (whole,) = blocks(FIRST, second, drop_running=True)
    assert tables([whole]) == [[HEADER, *ROWS]] and [place["page"] for place in whole["places"]] == [1, 2]
    assert {cell["row"] for cell in whole["cells"] if cell["header"]} == {0}
    assert whole["cells"][-1]["blocks"][0]["places"][0]["page"] == 2
    assert tables(blocks(FIRST, second)) == [[HEADER, *ROWS[:40]], [HEADER, *ROWS[40:]]]


def test_a_last_row_by_itself_and_rows_with_an_empty_column_keep_their_columns(blocks):
    assert tables(blocks(FIRST, grid(ROWS[40:41], XS), drop_running=True)) == [[HEADER, *ROWS[:41]]]
    sparse = [[lot, "", packets, price] for lot, _, packets, price in ROWS[40:]]
    assert tables(blocks(FIRST, grid(sparse, XS), drop_running=True)) == [[HEADER, *ROWS[:40], *sparse]]


@pytest.mark.parametrize(
    "pages",
    [
        (FIRST, text("Table 2. Sales", 72, 720, 10) + grid([HEADER, *ROWS[40:]], XS)),
        (FIRST, grid([["Lot", "Buyer", "Year", "Sum"], *ROWS[40:]], XS)),
        (FIRST, grid([[*row, "1", "2"] for row in ROWS[40:]], (72, 200, 300, 330, 400, 430))),
        (FIRST + text("So the season ended.", 72, 80, 10), grid(ROWS[40:], XS)),
        (grid([HEADER, *ROWS[:5]], XS), grid(ROWS[40:], XS)),
    ],
    ids=["a caption", "another header", "other columns", "text between", "room left"],
)
def test_two_tables_stay_two(blocks, pages):
    assert len(tables(blocks(*pages, drop_running=True))) == 2


def test_items_overleaf_keep_their_depth(convert):
    first = prose(45) + text("1. Water", 72, 120, 10) + text("a. Use cans", 92, 108, 10)
    second = text("b. Report leaks", 92, 700, 10) + text("2. Fires", 72, 688, 10) + prose(4, y=650)
    markdown = output_of(convert(pdf(first, second), "ToMarkdown", drop_running=True))
    assert "1. Water\n   - a. Use cans\n   - b. Report leaks\n2. Fires\n" in markdown


def test_a_paragraph_has_a_place_in_each_column_and_on_each_page(blocks):
    columns = prose(50, width=1) + lines(["the tide came over the old wall"] * 50, x=320)
    (whole,) = blocks(columns, text("and went out again.", 72, 700, 10), drop_running=True)
    assert [(place["page"], round(place["box"][0])) for place in whole["places"]] == [(1, 72), (1, 320), (2, 72)]


def test_a_paragraph_overleaf_is_no_part_of_a_last_item_without_a_stop(blocks):
    items = lines(
        ["• Use cans before hoses on the upper terrace", "• Report all leaks in the pipes to the warden"], y=120
    )
    kinds = [block["kind"] for block in blocks(prose(45) + items, prose(4), drop_running=True)]
    assert kinds == ["paragraph", "list", "paragraph"]
