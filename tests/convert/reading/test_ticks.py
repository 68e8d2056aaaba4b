"""Ticks, crosses and boxes that are drawn or pictured."""

import base64
import io
import random

import pytest
from PIL import Image, ImageDraw

from support.documents.layout import BODY, blocks_of, cells, grid, kinds, level, said, upright
from support.documents.pdfs import lines, mapped, pdf, stream, text

PLANS = [("Mooring", "yyy"), ("Fresh water", "nyy"), ("Winter storage", "nny"), ("Crane", "y-n")]
TABLE = ["Service|Day|Season|Owner", "Mooring|✓|✓|✓", "Fresh water|✗|✓|✓", "Winter storage|✗|✗|✓", "Crane|✓||✗"]
TICK, CROSS = "M5 13l4 4L19 7", "M6 6l12 12M18 6L6 18"
SMALL_TICK, SMALL_CROSS = "M7 12.5l3.5 3.5L17 9", "M8 8l8 8M16 8l-8 8"


def svg(shapes, size=16):
    return f"<svg width={size} height={size} viewBox='0 0 24 24' style='vertical-align: middle'>{shapes}</svg>"


def stroke(path, colour="black", width=2.5):
    return f"<path d='{path}' fill='none' stroke='{colour}' stroke-width='{width}'/>"


def disc(colour, more=""):
    return f"<circle cx='12' cy='12' r='11' fill='{colour}' {more}/>"


def bitmap(strokes, ground=(0, 0, 0, 0), kind="png"):
    image = Image.new("RGBA" if kind == "png" else "RGB", (48, 48), ground)
    for points in strokes:
        ImageDraw.Draw(image).line(points, fill="navy", width=7)
    image.save(data := io.BytesIO(), kind)
    return f"<img width=20 alt=mark src='data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}'>"


STROKES = [[(6, 26), (18, 40), (43, 8)]], [[(8, 8), (40, 40)], [(40, 8), (8, 40)]]
RING = disc("none", "stroke='black' stroke-width='1.5'")
SQUARE = "<rect x='1' y='1' width='22' height='22' rx='3' fill='{}'/>"
ICONS = {
    "strokes": (svg(stroke(TICK)), svg(stroke(CROSS))),
    "two paths": (svg(stroke(TICK, width=1)), svg(stroke("M6 6l12 12", width=1) + stroke("M18 6L6 18", width=1))),
    "outlines": (
        svg("<path d='M2 13l3-3 4 4L19 4l3 3L9 20z'/>"),
        svg("<path d='M4 7l3-3 5 5 5-5 3 3-5 5 5 5-3 3-5-5-5 5-3-3 5-5z'/>"),
    ),
    "discs": (
        svg(disc("green") + stroke(SMALL_TICK, "white"), 22),
        svg(disc("red") + stroke(SMALL_CROSS, "white"), 22),
    ),
    "pale discs": (svg(disc("#dfd") + stroke(SMALL_TICK, "green")), svg(disc("#fdd") + stroke(SMALL_CROSS, "red"))),
    "rings": (svg(RING + stroke(SMALL_TICK)), svg(RING + stroke(SMALL_CROSS))),
    "squares": (
        svg(SQUARE.format("green") + stroke(SMALL_TICK, "white")),
        svg(SQUARE.format("red") + stroke(SMALL_CROSS, "white")),
    ),
    "masked pictures": tuple(map(bitmap, STROKES)),
    "JPEGs": tuple(bitmap(strokes, "white", "jpeg") for strokes in STROKES),
}
STYLES = {
    "ruled": "td, th {border: 1px solid #666}",
    "striped": "tr:nth-child(even) {background: #cde} td + td {text-align: center}",
    "bare": "th {text-align: left}",
}


@pytest.fixture(scope="module", params=[True, False], ids=["tagged", "untagged"])
def printed(request, browser):
    tab = browser.new_page()

    def run(markup):
        tab.set_content(f"<body style='margin: 2cm; font-family: sans-serif'><p>{' '.join(BODY)}</p>{markup}")
        return tab.pdf(tagged=request.param, print_background=True)

    yield run
    tab.close()


def plans(yes, no, style="ruled"):
    signs = {"y": yes, "n": no, "-": ""}
    rows = "".join(f"<tr><td>{name}" + "".join(f"<td>{signs[each]}" for each in marks) for name, marks in PLANS)
    look = f"<style>table {{border-collapse: collapse}} td, th {{padding: 5px 16px}} {STYLES[style]}</style>"
    return f"{look}<table><tr><th>Service<th>Day<th>Season<th>Owner{rows}</table>"


def table_in(data):
    (table,) = [block for block in blocks_of(data) if block.kind == "table"]
    return cells(table)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("icons", ICONS)
def test_ticks_and_crosses_are_signs_in_their_cells(printed, icons, style):
    data = printed(plans(*ICONS[icons], style))
    assert (table_in(data), kinds(data)) == (TABLE, ["paragraph", "table"])


@pytest.mark.parametrize("style", STYLES)
def test_any_other_icon_leaves_a_mark_in_its_cell(printed, style):
    data = printed(plans(svg(disc("orange")), svg("<path d='M12 2L23 22H1z'/>"), style))
    assert table_in(data) == [row.replace("✓", "●").replace("✗", "[icon]") for row in TABLE]


def test_tick_boxes_in_cells_of_their_own(printed):
    data = printed(plans("<input type=checkbox checked>", "<input type=checkbox>"))
    assert table_in(data) == [row.replace("✓", "☒").replace("✗", "☐") for row in TABLE]


def test_a_row_with_nothing_but_ticks(printed):
    yes, no = ICONS["strokes"]
    data = printed(f"<table border cellpadding=5><tr><th>Mon<th>Tue<th>Wed<tr><td>{yes}<td>{no}<td>{yes}</table>")
    assert table_in(data) == ["Mon|Tue|Wed", "✓|✗|✓"]


def test_ticks_and_crosses_before_the_lines_of_a_list(printed):
    yes, no = ICONS["discs"]
    data = printed(f"<p>{yes} Fresh water<p>{no} Crane<p>{yes} Mooring")
    assert " ".join(said(data)[1:]) == "✓ Fresh water ✗ Crane ✓ Mooring"


def test_a_button_and_the_icons_beside_words_are_no_signs(printed):
    arrow, close = svg(stroke("M5 9l7 7 7-7")), ICONS["strokes"][1]
    data = printed(f"<p>Menu {arrow}<p>We use cookies <span style='float: right'>{close}</span><p>{svg(RING, 40)} Call")
    assert said(data)[1:] == ["Menu", "We use cookies", "Call"]


def test_a_font_of_icons_with_private_characters():
    def glyph(drawing):
        return stream(f"10 0 d0 1.5 w {drawing}")

    font = (
        "/P << /Type /Font /Subtype /Type3 /FontBBox [0 0 10 10] /FontMatrix [.1 0 0 .1 0 0] /FirstChar 1 /LastChar 2 "
        "/Widths [10 10] /Encoding << /Differences [1 /uniF00C /uniF00D] >> "
        "/CharProcs << /uniF00C 3 0 R /uniF00D 4 0 R >> >>"
    )
    words = grid([["Service", "Day", "Season"], ["Mooring"], ["Water"], ["Crane"]], [72, 160, 220], step=20)
    signs = "".join(text("\2", 163, y, 10, "P") + text("\1", 230, y, 10, "P") for y in (680, 660, 640))
    data = pdf(words + signs, fonts=font, objects=[glyph(tick(4.5, 4.5)), glyph(cross(5, 4.5))])
    assert table_in(data) == ["Service|Day|Season", "Mooring|✗|✓", "Water|✗|✓", "Crane|✗|✓"]


def cross(x, y):
    return f"{x - 4} {y - 4} m {x + 4} {y + 4} l {x - 4} {y + 4} m {x + 4} {y - 4} l S "


def tick(x, y):
    return f"{x - 4} {y} m {x - 1} {y - 4} l {x + 5} {y + 4} l S "


@pytest.mark.parametrize(("turn", "rotation"), [("", 0), ("", 90), ("0 1 -1 0 792 0 cm", 0), ("0 1 -1 0 792 0 cm", 90)])
def test_ticks_on_a_turned_page(turn, rotation):
    words = grid([["Service", "Day", "Season"], ["Mooring"], ["Water"], ["Crane"]], [72, 160, 220], y=600, step=20)
    signs = "".join(cross(168, y) + tick(235, y) for y in (583, 563, 543))
    data = pdf(f"{turn} {words}{signs}", page=f"/Rotate {rotation}", media="0 0 792 792")
    assert table_in(data) == ["Service|Day|Season", "Mooring|✗|✓", "Water|✗|✓", "Crane|✗|✓"]


@pytest.mark.parametrize("paint", ["S", "B"])
def test_ticks_in_small_cells_that_are_drawn_one_by_one(paint):
    places = [(x, width, y) for x, width in ((70, 80), (150, 20), (170, 20)) for y in (696, 680, 664)]
    boxes = "".join(f".9 g {x} {y} {width} 16 re {paint} 0 g " for x, width, y in places)
    words = grid([["Service", "A", "B"], ["Mooring"], ["Water"]], [72, 156, 176], step=16)
    assert table_in(pdf(boxes + words + tick(160, 688) + cross(180, 672))) == ["Service|A|B", "Mooring|✓|", "Water||✗"]


@pytest.mark.parametrize("has_grid", [False, True])
def test_the_points_of_a_chart_are_no_signs(has_grid):
    chance = random.Random(1)
    points = "".join(cross(130 + 30 * at, chance.randrange(410, 590)) for at in range(9)) + cross(420, 583)
    axes = "".join(level(100, 400, y) for y in range(400, 601 if has_grid else 401, 40))
    axes += "".join(upright(x, 400, 600) for x in range(100, 401 if has_grid else 101, 60))
    labels = "".join(text(f"{y} m", 65, y - 3, 10) for y in range(400, 601, 40)) + text("Depth", 428, 580, 10)
    assert "✗" not in "".join(said(pdf(lines(BODY) + axes + labels + points)))


def test_arrowheads_are_no_signs():
    arrows = "".join(f"130 {y} m 200 {y} l S 200 {y - 4} m 208 {y} l 200 {y + 4} l f " for y in (703, 683, 663))
    rows = [["Harbour", "Quay"], ["River", "Lock"], ["Canal", "Basin"]]
    assert " ".join(said(pdf(grid(rows, [72, 230], step=20) + arrows))).count("[icon]") == 0


CHOICES = text("Yes", 88, size=10) + text("No", 138, size=10)


@pytest.mark.parametrize("paint", ["f", "B", "f 122 699 10 10 re S"])
def test_a_solid_square_beside_an_empty_one_is_ticked(paint):
    assert said(pdf(f"72 699 10 10 re S 122 699 10 10 re {paint} {CHOICES}")) == ["☐ Yes ☒ No"]


def test_solid_squares_that_are_bullets_or_keys_are_not_ticked():
    assert said(pdf(f"72 699 8 8 re f 122 699 8 8 re f {CHOICES}")) == ["Yes\tNo"]
    bars = "".join(f"{x} 500 20 {x} re f " for x in (72, 112, 152))
    assert "☒" not in "".join(said(pdf(f"72 699 10 10 re S 122 699 10 10 re f {bars}{CHOICES}")))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["# Yes $ No"], "☐ Yes ☒ No"),
        (["$Yes %No"], "☒Yes ☐No"),
        (["%Yes$No"], "☐Yes☒No"),
        (["# Daily", "$ Weekly", "# Never"], "☐ Daily ☒ Weekly ☐ Never"),
        (["$ Daily", "$ Weekly"], "• Daily • Weekly"),
        (["Rated $$$%% by owners"], "Rated ■■■□□ by owners"),
    ],
)
def test_a_typed_square_is_a_tick_among_empty_boxes(typed, expected):
    assert " ".join(said(mapped(lines(typed, font="U"), {"#": "☐", "$": "■", "%": "□"}))) == expected


@pytest.mark.parametrize("ground", ["0 0 612 792", "60 650 300 80"])
@pytest.mark.parametrize("mark", [tick(127, 704), cross(127, 704), text("X", 124, 700.5, 9)])
def test_white_boxes_on_a_tint(ground, mark):
    boxes = "1 g 72 699 10 10 re f 122 699 10 10 re f 0 g "
    assert said(pdf(f".85 .9 1 rg {ground} re f {boxes}{mark}{CHOICES}")) == ["☐ Yes ☒ No"]


def test_white_squares_on_white_paper_are_nothing():
    assert said(pdf(f"1 g 72 699 10 10 re f 122 699 10 10 re f 0 g {CHOICES}")) == ["Yes\tNo"]
