"""The HTML's links, language, descriptions and printing."""

import pypdfium2
import pytest

from pdffleet.convert.writers.html import flowing as html
from support.documents.layout import grid, level, prose
from support.documents.models import page, table, written
from support.documents.pdfs import HARBOUR, lines, pdf, picture, text
from support.running import output_of

pytestmark = pytest.mark.slow

CHAPTERS = ["The harbour", "The orchard", "The library"]
CONTENTS = text("Contents", 72, 730, 16, "B") + grid(
    [[title + " ." * 50, str(number)] for number, title in enumerate(CHAPTERS, 2)], (72, 420)
)
MARK = "BT /F 10 Tf 72 640 Td (It was mended) Tj /F 6 Tf 4 Ts (1) Tj ET "
NOTE = level(72, 200, 112) + "BT 72 100 Td /F 5 Tf 3 Ts (1) Tj /F 8 Tf 0 Ts (By the board.) Tj ET "
GERMAN = [
    "Der Hafenausschuss traf sich an einem nassen Morgen, um den Plan zu besprechen, und war sich",
    "einig, dass die Fahrrinne noch vor den Herbststürmen geräumt werden soll.",
]
LAYOUTS = pytest.mark.parametrize("layout", ["flow", "fixed"])


@pytest.fixture
def tab(browser):
    tab = browser.new_page(viewport={"width": 900, "height": 500})
    yield tab
    tab.close()


@pytest.fixture
def show(tab, convert, tmp_path):
    def open_in_tab(data, layout="flow", **options):
        (path := tmp_path / "shown.html").write_text(output_of(convert(data, "ToHTML", html_layout=layout, **options)))
        tab.goto(path.as_uri())

    return open_in_tab


def target(tab):
    """The text that the last link led to, which must be in view."""
    assert -5 < tab.evaluate("document.querySelector(':target').getBoundingClientRect().top") < 500
    return " ".join(tab.locator(":target").text_content().split())


@LAYOUTS
def test_a_footnote_can_be_followed_there_and_back(show, tab, layout):
    show(pdf(prose(4) + MARK + prose(38, y=610) + NOTE), layout)
    tab.click("[role=doc-noteref]")
    assert target(tab).endswith("By the board.")
    tab.click("[role=doc-backlink]")
    assert tab.locator(":target").get_attribute("role") == "doc-noteref"


@LAYOUTS
def test_an_entry_of_the_contents_leads_to_its_heading(show, tab, layout):
    show(pdf(CONTENTS, *[text(title, 72, 730, 16, "B") + prose(40) for title in CHAPTERS]), layout)
    tab.locator("#page-1 a").nth(1).click()
    assert target(tab) == "The orchard"


@LAYOUTS
def test_the_pdfs_own_link_leads_to_its_place_unless_that_page_is_left_out(show, tab, layout):
    link = "<< /Subtype /Link /Rect [70 735 200 755] /Dest [5 0 R /XYZ 72 312 null] >>"
    pages = text("See the tides", 72, 740, 10) + prose(40), prose(25) + text("Tides are high.", 72, 300, 10)
    show(pdf(*pages, page=f"/Annots [{link}]"), layout)
    tab.click("#page-1 a")
    assert target(tab) == "Tides are high."
    show(pdf(*pages, page=f"/Annots [{link}]"), layout, pages="1")
    assert tab.locator("a").count() == 0


@pytest.mark.parametrize(
    ("rows", "declared", "language"),
    [(GERMAN, "en-US", "de"), (GERMAN, "de-AT", "de-AT"), (HARBOUR, "", "en"), (["Hotel 12"], "fr", "fr")],
)
def test_the_language_is_that_of_the_text(show, tab, rows, declared, language):
    show(pdf(lines(rows), catalog=f"/Lang ({declared})"))
    assert tab.evaluate("document.documentElement.lang") == language


def test_a_picture_is_described_by_its_caption_or_else_by_its_page(show, tab):
    images = "q 200 0 0 100 72 600 cm /P Do Q q 200 0 0 100 72 200 cm /P Do Q "
    show(picture(bytes(range(256)), 16, 16, images + text("Figure 1. The wall", 72, 585, 9) + prose(9, y=500)))
    assert [each.get_attribute("alt") for each in tab.locator("img").all()] == [
        "Figure 1. The wall",
        "Picture on page 1",
    ]


def test_printing_keeps_every_column(tab):
    rows = [[f"{row}{column:02},345" for column in range(26)] for row in range(1, 4)]
    tab.set_content(written(html, page(table(*rows))))
    sheet = pypdfium2.PdfDocument(tab.pdf(format="A4"))[0]
    printed = sheet.get_textpage().get_text_bounded(*sheet.get_mediabox()).split()
    assert printed == [cell for row in rows for cell in row]


def test_leader_dots_stay_out_of_the_labels_of_a_fixed_layout(show, tab):
    rows = [[label + " ." * 12, "1,200", "35"] for label in ("Violent crime", "Motor theft", "Other fraud")]
    show(pdf(grid([["Offence", "Total", "Share"], *rows], (72, 250, 320))), "fixed")
    assert tab.evaluate("find('Violent crime')") and "." not in tab.locator("svg").text_content()
