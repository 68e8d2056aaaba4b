import io

import pytest
from PIL import Image

from support.documents import pdfs
from support.documents.pages import embedded, parse, texts
from support.documents.pdfs import lines, pdf, text
from support.running import output_of

BODY = [
    "This paragraph has enough words in it to be taken for the body of",
    "the page, and it goes on for a second line.",
]


@pytest.fixture
def page_of(convert):
    return lambda data, **options: parse(output_of(convert(data, "ToHTML", **options)))


def test_headings_by_size_and_by_weight(page_of):
    page = page_of(
        pdf(text("Title", size=24) + lines(BODY, y=660) + text("Method", y=620, size=10, font="B") + lines(BODY, y=600))
    )
    assert [(element.tag, element.text) for element in page.find(".//section")] == [
        ("h1", "Title"),
        ("p", " ".join(BODY)),
        ("h2", "Method"),
        ("p", " ".join(BODY)),
    ]
    assert texts(page, "title") == ["Title"]


def test_styled_runs(page_of):
    runs = "/F 12 Tf (A ) Tj /B 12 Tf (bold) Tj /F 12 Tf ( and ) Tj /I 12 Tf (slanted) Tj /F 12 Tf ( x) Tj "
    runs += "/F 7 Tf 5 Ts (2) Tj"
    page = page_of(pdf(f"BT 72 700 Td {runs} ET"))
    assert [texts(page, name) for name in ("p", "strong", "em", "sup")] == [
        ["A bold and slanted x2"],
        ["bold"],
        ["slanted"],
        ["2"],
    ]


def test_nested_lists(page_of):
    items = [(72, "3. Third"), (92, "• Inner"), (92, "• Other"), (72, "4. Fourth"), (92, "a) Letter")]
    page = page_of(pdf("".join(text(words, x, 700 - 14 * number) for number, (x, words) in enumerate(items))))
    assert [item.text.strip() for item in page.iterfind(".//section/ol/li")] == ["Third", "Fourth"]
    assert (texts(page, "ol/li/ul/li"), texts(page, "ol/li/ol[@type='a']/li")) == (["Inner", "Other"], ["Letter"])
    assert page.find(".//li").get("value") == "3"


def test_a_lone_number_or_initial_is_no_list(page_of):
    page = page_of(pdf(text("A. Smith wrote this.") + text("12. is a number.", y=650)))
    assert texts(page, "p") == ["A. Smith wrote this.", "12. is a number."]


def test_a_ruled_table_with_a_spanning_cell(page_of):
    rules = (
        "".join(f"70 {y} m 370 {y} l S " for y in (720, 690, 660, 630))
        + "70 630 m 70 720 l 370 630 m 370 720 l 220 660 m 220 720 l S "
    )
    cells = (
        text("City", 75, font="B")
        + text("Note", 225, font="B")
        + text("Jakarta", 75, 670)
        + text("Both columns", 75, 640)
    )
    page = page_of(pdf(rules + cells + lines(["runs over", "two lines"], 225, 678)))
    assert (texts(page, "th"), texts(page, "td")) == (
        ["City", "Note"],
        ["Jakarta", "runs over two lines", "Both columns"],
    )
    assert texts(page, "td[@colspan='2']") == ["Both columns"]


def test_an_unruled_table_but_not_a_box_around_text(page_of):
    columns = lines(["Year", "2020", "2021"]) + lines(["In", "1.5", "2.5"], 200) + lines(["Out", "7", "8"], 300)
    page = page_of(pdf(columns + "60 400 400 100 re S " + lines(BODY, y=470)))
    assert [texts(row, "*") for row in page.iter("tr")] == [
        ["Year", "In", "Out"],
        ["2020", "1.5", "7"],
        ["2021", "2.5", "8"],
    ]
    assert texts(page, "p") == [" ".join(BODY)]


def test_the_structure_tree_outranks_geometry(page_of):
    marked = [text("Plain size", y=600), text("Read second", y=650), text("a", 72, 500), text("c", 300, 500)]
    content = "".join(f"/P << /MCID {number} >> BDC {words} EMC " for number, words in enumerate(marked))
    elements = [("H3", 3, "0"), ("P", 3, "1"), ("Table", 3, "7 0 R"), ("TR", 6, "[8 0 R 9 0 R 10 0 R]")]
    elements += [("TH", 7, "2"), ("TD", 7, "[]"), ("TD", 7, "3")]
    objects = [
        "<< /Type /StructTreeRoot /K [4 0 R 5 0 R 6 0 R] /ParentTree << /Nums [0 [4 0 R 5 0 R 8 0 R 10 0 R]] >> >>"
    ]
    objects += [f"<< /S /{kind} /P {parent} 0 R /Pg 11 0 R /K {kids} >>" for kind, parent, kids in elements]
    catalog = "/StructTreeRoot 3 0 R /MarkInfo << /Marked true >> /Lang (fr-CA)"
    page = page_of(pdf(text("Footer", y=30) + content, objects=objects, catalog=catalog, page="/StructParents 0"))
    assert (texts(page, "h3"), texts(page, "p"), texts(page, "tr/*")) == (
        ["Plain size"],
        ["Read second", "Footer"],
        ["a", "", "c"],
    )
    assert page.get("lang") == "fr-CA"


@pytest.mark.parametrize("label", ["Exhibit A", "Table 1"])
def test_a_page_whose_only_tagged_heading_stands_under_a_caption_keeps_its_text(convert, label):
    marked = [text(label, y=692, size=11), text("Scope of Work", y=672, size=14), lines(BODY, y=640)]
    content = "".join(f"/P << /MCID {number} >> BDC {words} EMC " for number, words in enumerate(marked))
    objects = ["<< /Type /StructTreeRoot /K [4 0 R 5 0 R 6 0 R] /ParentTree << /Nums [0 [4 0 R 5 0 R 6 0 R]] >> >>"]
    objects += [f"<< /S /{kind} /P 3 0 R /Pg 7 0 R /K {number} >>" for number, kind in enumerate(["P", "H1", "P"])]
    catalog = "/StructTreeRoot 3 0 R /MarkInfo << /Marked true >>"
    row = convert(pdf(content, objects=objects, catalog=catalog, page="/StructParents 0"))
    assert row["error"] is None
    assert output_of(row).split() == " ".join([label, "Scope of Work", *BODY]).split()


def test_only_safe_links_are_kept_and_markup_stays_text(page_of):
    targets = {700: 'https://example.org/?a=1&b="2"', 600: "javascript:alert\\(1\\)"}
    links = "".join(
        f"<< /Subtype /Link /Rect [70 {y - 3} 300 {y + 12}] /A << /S /URI /URI ({to}) >> >>"
        for y, to in targets.items()
    )
    content = text("Safe link") + text("<script>alert(1)</script>", y=600)
    page = page_of(
        pdf(content, page=f"/Annots [{links}]", trailer="/Info 3 0 R", objects=["<< /Title (</title><b>) >>"])
    )
    assert [(link.text, link.get("href")) for link in page.iter("a")] == [
        ("Safe link", "https://example.org/?a=1&b=%222%22")
    ]
    assert texts(page, "p")[1] == "<script>alert(1)</script>" and texts(page, "title") == ["</title><b>"]
    assert "default-src 'none'" in page.find(".//meta[@http-equiv]").get("content") and not texts(page, "script")


def test_a_picture_is_inside_the_page_in_its_place_and_the_right_way_up(page_of):
    content = text("Above") + "q 100 0 0 100 72 550 cm /P Do Q " + text("Below", y=500)
    page = page_of(pdfs.picture(bytes([255, 0, 0] * 200 + [0, 0, 255] * 200), 20, 20, content, "DeviceRGB"))
    assert [element.tag for element in page.find(".//section")] == ["p", "figure", "p"]
    image = Image.open(io.BytesIO(embedded(page.find(".//img"))))
    assert [image.getpixel((50, y)) for y in (5, image.height - 5)] == [(255, 0, 0), (0, 0, 255)]


def test_direction_and_language_follow_the_script(page_of):
    page = page_of(pdfs.mapped(text("dcba", font="U"), dict(zip("abcd", "שלום", strict=True))))
    assert (page.get("dir"), page.get("lang"), texts(page, "p")) == ("rtl", "he", ["שלום"])


def test_several_pages_make_one_file(page_of):
    assert texts(page_of(pdf(text("One"), text("Two"), text("Three")), pages="1,3"), "section") == ["One", "Three"]
