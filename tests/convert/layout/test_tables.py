"""Tables as people set them. A row is shown as its cells, with <columns x rows> after one that spans."""

import pytest

from pdffleet.convert.layout import drafts
from pdffleet.convert.layout.regions.tables.realign import realigned
from pdffleet.convert.layout.stages import lay_out
from pdffleet.convert.marks import Box, Marks, Tag, Word
from pdffleet.model.content.page import PLAIN
from pdffleet.model.content.plain_text import text_of_block
from support.documents.layout import BODY, blocks_of, cells, grid, kinds, level, prose, upright
from support.documents.pdfs import lines, pdf, text

FIGURES = [["Country", "Home", "Abroad"], ["Austria", "92.9", "7.1"], ["Belgium", "0", "100"], ["Cyprus", "88", "12"]]
SHOWN = ["|".join(row) for row in FIGURES]
XS = (75, 205, 305)


def table_in(content):
    (table,) = [block for block in blocks_of(pdf(content)) if block.kind == "table"]
    return cells(table)


def rules_under(*rows, x0=70, x1=400):
    """Under each of those rows of a `grid`, counted from 1. 0 is the rule on top."""
    return "".join(level(x0, x1, 711 - 15 * row) for row in rows)


@pytest.mark.parametrize(
    "drawn",
    [
        "",
        rules_under(0, 1, 4),
        rules_under(0, 1),
        rules_under(1, 2, 3),
        rules_under(0, 1, 2, 3, 4) + "".join(upright(x, 696, 711) for x in (200, 300)),
        rules_under(0, 1, 4) + "".join(upright(x, 651, 711) for x in (70, 200, 300, 400)),
        rules_under(0, 1, 4) + "".join(upright(x, 651, 711) for x in (70, 200, 400)),
        rules_under(0, 4) + rules_under(1, 2, 3, x0=200) + "".join(upright(x, 651, 711) for x in (70, 200, 300, 400)),
        ".9 g 70 681 330 15 re f 70 651 330 15 re f 0 g ",
    ],
    ids=[
        "no rules",
        "three rules",
        "no rule at the bottom",
        "rules between rows only",
        "walls in the header only",
        "walls and no floors",
        "one wall missing",
        "no floors under the labels",
        "stripes",
    ],
)
def test_the_cells_are_the_same_however_few_rules_are_drawn(drawn):
    assert table_in(lines(BODY, y=750) + drawn + grid(FIGURES, XS) + lines(BODY, y=620)) == SHOWN


def test_headings_span_the_columns_that_their_rules_do():
    rows = [["Age", "No.", "Rate", "No.", "Rate"], ["45-54", "345", "15.5", "1,205", "52.7"]]
    rows += [["55-64", "806", "60.9", "1,906", "156.5"]]
    content = text("Women", 215, 715, 10) + text("Men", 325, 715, 10) + grid(rows, (75, 200, 250, 300, 350))
    content += level(70, 400, 727) + level(198, 280, 711) + level(298, 400, 711) + rules_under(1, 3)
    assert table_in(content) == [
        "|Women<2x1>|Men<2x1>",
        "Age|No.|Rate|No.|Rate",
        "45-54|345|15.5|1,205|52.7",
        "55-64|806|60.9|1,906|156.5",
    ]


def test_wrapped_headings_and_labels_stay_in_their_cells_and_a_subheading_gets_a_row():
    rows = [
        ["", "Number", "Share"],
        ["Cause", "of cases", "of all"],
        ["Infections"],
        ["Diseases of the heart and", "120", "60"],
        ["blood vessels"],
        ["Injuries at work or"],
        ["on the road", "50", "25"],
        ["Other", "30", "15"],
    ]
    assert table_in(rules_under(0, 2, 8) + grid(rows, XS)) == [
        "Cause|Number of cases|Share of all",
        "Infections||",
        "Diseases of the heart and blood vessels|120|60",
        "Injuries at work or on the road|50|25",
        "Other|30|15",
    ]


def test_labels_that_are_centred_on_their_rows():
    content = grid([["Measure", "1997", "1998"]], XS) + rules_under(0, 1) + level(70, 400, 630)
    for y, label in ((675, ["Median household", "Income"]), (645, ["Premature", "Mortality"])):
        content += lines(label, 75, y + 6) + text("0.45", 205, y, 10) + text("0.46", 305, y, 10)
    assert table_in(content)[1:] == ["Median household Income|0.45|0.46", "Premature Mortality|0.45|0.46"]


def test_typewritten_figures_one_space_apart_under_a_rule_of_dashes():
    typed = ["Age          Male    Female", "---------------------------", "2-11    1,087,948 1,022,490"]
    typed += ["12-19   9,795,497 9,208,607", "20-29     935,862 3,576,723"]
    assert table_in(lines(typed, font="C")) == [
        "Age|Male|Female",
        "2-11|1,087,948|1,022,490",
        "12-19|9,795,497|9,208,607",
        "20-29|935,862|3,576,723",
    ]


def test_spaces_between_thousands_and_after_a_currency_part_no_cells():
    rows = [["Item", "", "Cost", "Units"], *[[name, "$", "15 455", "44 307"] for name in ("Rent", "Wages", "Fuel")]]
    assert table_in(rules_under(0, 1, 4) + grid(rows, (75, 185, 205, 305)))[1] == "Rent|$ 15 455|44 307"


def test_leader_dots_are_left_out():
    rows = [FIGURES[0], *[[f"{name} . . . . . . . . .", *rest] for name, *rest in FIGURES[1:]]]
    assert table_in(grid(rows, XS)) == SHOWN


def test_two_rows_or_two_columns_of_words_are_a_table_between_rules_only():
    content = grid([["Variable", "Assumption"], ["Population", "As in the census"]], XS)
    assert table_in(rules_under(0, 1, 2) + content) == ["Variable|Assumption", "Population|As in the census"]
    assert "table" not in kinds(pdf(content))


def test_prose_between_two_tables_parts_them():
    one = rules_under(0, 1, 4) + grid(FIGURES, XS)
    content = one + lines(BODY, 70, 635) + "1 0 0 1 0 -100 cm " + one
    assert kinds(pdf(content)) == ["table", "paragraph", "table"]


def test_a_title_and_a_source_that_are_ruled_in_are_no_rows():
    rows = [["Table 4: Origin of cases"], *FIGURES, ["Source: our own survey."]]
    content = rules_under(*range(7)) + upright(70, 621, 711) + upright(400, 621, 711) + grid(rows, XS)
    content += upright(200, 636, 696) + upright(300, 636, 696)
    assert (kinds(pdf(content)), table_in(content)) == (["caption", "table", "paragraph"], SHOWN)


def test_upright_headings_are_in_their_cells():
    content = level(70, 400, 760) + rules_under(1, 2, 3) + "".join(upright(x, 666, 760) for x in (70, 200, 300, 400))
    content += grid([["Country"], *FIGURES[1:3]], XS)
    content += "0 1 -1 0 0 0 cm " + text("Home", 705, -220, 10) + text("Abroad", 705, -320, 10)
    assert table_in(content) == SHOWN[:3]


@pytest.mark.parametrize("leader", ["", " . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . ."])
def test_a_table_of_contents_keeps_an_entry_a_line(leader):
    entries = [["Preface", "v"], ["The harbour", "1"], ["The orchard", "12"], ["The library", "12"], ["Index", "40"]]
    page = blocks_of(pdf(grid([[title + leader, number] for title, number in entries], (75, 400))))
    printed = [line.replace(".", " ").split() for block in page for line in text_of_block(block).split("\n")]
    assert printed == [" ".join(entry).split() for entry in entries]
    assert {block.kind for block in page} == {"list" if leader else "paragraph"}


def test_columns_of_prose_between_rules_or_in_a_frame_are_no_table():
    column = ["the committee met on a wet morning to", "review the plan, and agreed that the north"] * 6
    prose = lines(column, 75) + lines(column, 320)
    assert set(kinds(pdf(level(70, 540, 715) + level(70, 540, 550) + prose))) == {"paragraph"}
    assert set(kinds(pdf("70 550 470 165 re S " + upright(310, 550, 715) + prose))) == {"paragraph"}


def test_debits_and_credits_stay_apart_past_a_wrapped_line():
    rows = [["Date", "Details", "Out", "In"], ["1 Mar", "Card payment", "42.10"], ["", "Ref 88213 Leeds"]]
    rows += [["", "Gas", "60.00"], ["5 Mar", "Salary", "", "2,100.00"], ["9 Mar", "Cash", "50.00"]]
    shown = table_in(rules_under(1) + grid(rows, (75, 130, 260, 330)))
    assert (shown[0], shown[-2:]) == ("Date|Details|Out|In", ["5 Mar|Salary||2,100.00", "9 Mar|Cash|50.00|"])


def test_a_spreadsheet_with_headings_flush_left_and_figures_flush_right():
    content = grid([["Ref", "Payee", "Debit", "Credit"]], (75, 135, 220, 280))
    rows = [["1040", "Gas", "30"], ["1041", "Rent", "", "90"], ["1042", "Water", "28"]]
    assert table_in(content + grid(rows, (110.5, 135, 266, 326), y=685)) == [
        "Ref|Payee|Debit|Credit",
        "1040|Gas|30|",
        "1041|Rent||90",
        "1042|Water|28|",
    ]


def test_wrapped_cells_with_no_rules_are_not_columns_of_prose():
    cell = ["A key supplier may stop", "trading at short notice and", "leave us without parts"]
    content = grid([["Risk", "Description", "Remedy"]], (75, 170, 330), y=660)
    for y, risk in ((640, "Supply"), (595, "Fraud"), (550, "Rates")):
        content += text(risk, 75, y, 10) + lines(cell, 170, y) + lines(cell[:2], 330, y)
    assert table_in(content)[1:] == [
        f"{risk}|{' '.join(cell)}|{' '.join(cell[:2])}" for risk in ("Supply", "Fraud", "Rates")
    ]


def test_a_worksheet_keeps_its_blank_rows():
    walls = "".join(upright(x, 666, 711) for x in (70, 200, 300, 400))
    assert table_in(rules_under(0, 1, 2, 3) + walls + grid(FIGURES[:1], XS)) == [SHOWN[0], "||", "||"]


def test_a_tagged_table_that_omits_its_empty_cells_and_tags_its_shading():
    rows = [["Item", "Debit", "Credit"], ["Rent", "500", ""], ["Salary", "", "900"]]
    words, tags = [], []
    for number, row in enumerate(rows):
        tags.append(Tag("TR", [99] if number == 1 else []))
        for x, cell in zip(XS, row, strict=True):
            if cell:
                tags[-1].children.append(Tag("TD", [len(words)]))
                words.append(Word(cell, x, x + 25, 200 + 15 * number, 10, PLAIN, True, tag=len(words)))
    sheet = Box(0, 0, 612, 792)
    (table,) = lay_out(Marks(sheet, 0, sheet, 0, words, [Tag("Table", tags)]), 1).blocks
    assert cells(table) == ["|".join(row) for row in rows]


def test_labels_at_the_top_of_their_groups_span_no_other_rows():
    rows = [
        ["Plot", "Bed", "In", "Out"],
        *[[label, bed, "4", "5"] for label, bed in zip(["0", "", "", "1", "", ""], "345345", strict=True)],
    ]
    assert table_in(grid(rows, (72, 130, 190, 250))) == ["|".join(row) for row in rows]


def test_an_amount_on_its_entrys_last_line_stays_with_that_entry():
    rows = [["Date", "Entry", "Paid out", "Balance"], ["03 Mar", "Card payment"], ["", "Ref 88213", "84.20"]]
    rows += [["", "Direct debit"], ["", "Meter 4471", "31.75", "134.05"], ["09 Mar", "Cheque", "20.00", "114.05"]]
    assert table_in(grid(rows, (72, 140, 300, 380), step=12))[1:3] == [
        "03 Mar|Card payment Ref 88213|84.20|",
        "|Direct debit Meter 4471|31.75|134.05",
    ]


def test_figures_set_flush_right_are_parted_from_the_text_that_follows_closely():
    rows = [("Lot", "Count", 26.68, "Owner"), *[(f"L{at}", f"{at}07", 16.68, "Lee") for at in range(1, 5)]]
    placed = [
        text(lot, 72, 700 - 15 * at, 10)
        + text(count, 200 - width, 700 - 15 * at, 10)
        + text(owner, 204, 700 - 15 * at, 10)
        for at, (lot, count, width, owner) in enumerate(rows)
    ]
    assert table_in("".join(placed))[:2] == ["Lot|Count|Owner", "L1|107|Lee"]


def test_tagged_rows_that_each_leave_out_an_empty_cell_keep_their_columns():
    def cell(left):
        return drafts.Cell([drafts.Picture(Box(left, 0, left + 40, 10), None, 0, str(left), [], False)])

    rows = realigned([[cell(left) for left in lefts] for lefts in ((100, 200, 400), (0, 100, 200), (100, 400))])
    assert [[bool(each.blocks) for each in row] for row in rows] == [
        [False, True, True, True],
        [True, True, True, False],
        [False, True, False, True],
    ]


def test_the_turned_axes_of_two_charts_are_no_table():
    ticks = grid([list("01234"), ["", "", "Visits"]], (200, 240, 280, 320, 360), -100)
    axes = "q 0 1 -1 0 0 0 cm " + ticks + "1 0 0 1 0 -40 cm " + ticks + "Q "
    assert "table" not in kinds(pdf(prose(8) + axes))


def test_two_numbered_headings_below_a_caption_are_no_table():
    headings = [text("2.1.4", 72, 560, 12, "B"), text("Names", 120, 560, 12, "B")]
    headings += [text("2.1.4.1", 72, 538, 10, "B"), text("Lines", 120, 538, 10, "B")]
    content = (
        lines(BODY, y=700) + text("Table 2.1: Element types", 200, 600, 10) + "".join(headings) + lines(BODY, y=515)
    )
    assert [block.text for block in blocks_of(pdf(content)) if block.kind == "heading"] == [
        "2.1.4 Names",
        "2.1.4.1 Lines",
    ]


def test_entries_of_contents_whose_titles_line_up_are_no_table():
    titles = ["Parameters", "Registers", "Limitations"]
    rows = [(f"13.5.{at}", "DISK3", f"{title} {'.' * 40}{48 + at}") for at, title in enumerate(titles, 1)]
    content = "".join(
        text(words, x, 600 - 14 * at, 10)
        for at, row in enumerate(rows)
        for words, x in zip(row, (75, 130, 190), strict=True)
    )
    assert "table" not in [block.kind for block in blocks_of(pdf(lines(BODY, y=700) + content))]


def test_a_table_of_equations_whose_header_has_no_rule_above_it():
    rows = [["Rule", "Plain", "Weighted"], *[[f"Type {at}", f"P = K/{at}", f"P = C/{at}"] for at in (4, 5, 6)]]
    assert table_in(grid(rows, XS) + rules_under(1, 4)) == ["|".join(row) for row in rows]
