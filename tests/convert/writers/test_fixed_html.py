"""`--html-layout fixed`, as a browser shows it."""

import io
import random
import shutil
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, ImageChops, ImageStat

import pdffleet
from pdffleet.convert import conversion
from pdffleet.model.conversion import PdfFile, Request
from pdffleet.options.parts import ConvertOptions
from support.documents import pdfs
from support.documents.pages import embedded, parse, texts
from support.documents.pdfs import lines, pdf, text
from support.running import output_of

pytestmark = pytest.mark.slow

BODY = ["This paragraph has enough words in it to be taken for the body of", "the page, and it goes on for a while."]
FIELD = "<< /Subtype /Widget /FT /Tx /T (n) /V (FILLED) /F 4 /DA (/Helv 20 Tf 0 g) /Rect [72 600 300 640] >>"
NOTE = "<< /Subtype /Highlight /Rect [70 695 200 715] /QuadPoints [70 715 200 715 70 695 200 695] /C [1 1 0] >>"
FORM = pdf(
    *[text("A form")] * 3,
    page=f"/Annots [3 0 R {NOTE}]",
    catalog="/AcroForm << /Fields [3 0 R] /NeedAppearances true >>",
    objects=[FIELD],
)
UNKNOWN_FONT = pdf(
    *(text(words, font="N", size=size) for words, size in (("Wide WWW", 40), ("narrow illicit", 9), ("Mixed", 20))),
    fonts="/N << /Type /Font /Subtype /Type1 /BaseFont /Nonesuch /FirstChar 87 /LastChar 87 /Widths [400] >>",
)
NOISE = pdfs.picture(random.Random(0).randbytes(900 * 900), 900, 900, "200 0 0 200 72 400 cm /P Do " + text("Noise"))


@pytest.fixture
def markup_of(convert):
    return lambda data, **options: output_of(convert(data, "ToHTML", html_layout="fixed", **options))


@pytest.fixture
def shown(browser, markup_of):
    """A tab that shows the PDF."""
    tabs = []

    def show(data, window=900, **options):
        tabs.append(browser.new_page(viewport={"width": window, "height": 1100}))
        tabs[-1].set_content(markup_of(data, **options))
        return tabs[-1]

    yield show
    for tab in tabs:
        tab.close()


def ink(data):
    return pdfs.image_of(data, 72).point(lambda grey: 255 * (grey < 200)).getbbox()


def screenshot(tab):
    return Image.open(io.BytesIO(tab.locator(".sheet").first.screenshot())).convert("RGB")


def finds(tab, phrase):
    return tab.evaluate("phrase => (getSelection().removeAllRanges(), find(phrase))", phrase)


def highlight(tab, phrase, page_width=612):
    """The box, in points, of the pixels that change when the phrase is found."""
    tab.evaluate("getSelection().removeAllRanges()")
    before = screenshot(tab)
    assert finds(tab, phrase)
    return [edge * page_width / before.width for edge in ImageChops.difference(before, screenshot(tab)).getbbox()]


def copied(tab):
    tab.keyboard.press("Control+A")
    return tab.evaluate("getSelection().toString()").strip()


def on_screen(tab, x, y):
    """From the coordinates of a letter page."""
    sheet = tab.locator(".sheet").first.bounding_box()
    return sheet["x"] + x / 612 * sheet["width"], sheet["y"] + (1 - y / 792) * sheet["height"]


def picture_in(markup):
    return embedded(parse(markup).find(".//img"))


def test_it_looks_like_the_image_with_its_form_and_notes(shown, convert):
    tab = shown(FORM, pages=1)
    image = Image.open(convert(FORM, "ToImage", dpi=192)["outputs"][0]).convert("RGB").reduce(2)
    assert max(most for _, most in ImageChops.difference(screenshot(tab), image).getextrema()) <= 12
    assert copied(tab) == "A form\nFILLED"


@pytest.mark.parametrize("window", [280, 1400])
def test_a_found_word_is_highlighted_where_it_is_printed(shown, window):
    start = "BT /F 14 Tf 72 700 Td {0} Tr (illicit little lilies WWW MMM ) Tj 0 Tr (Wiggly) Tj {0} Tr ( ill) Tj ET"
    tab = shown(pdf(start.format(0)), window)
    assert highlight(tab, "wiggly") == pytest.approx(ink(pdf(start.format(3))), abs=4)
    assert tab.evaluate("document.documentElement.scrollWidth") == window


def test_a_minimum_font_size_moves_nothing(browser, markup_of):
    data = pdf(text("Highly placed small print", size=8))
    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    options = ["--blink-settings=minimumFontSize=24", "--disable-background-networking"]
    options += ["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with browser.browser_type.launch(executable_path=executable, args=options) as strict:
        tab = strict.new_page(viewport={"width": 360, "height": 700})
        tab.set_content(markup_of(data))
        assert tab.evaluate("getComputedStyle(document.body).fontSize") == "24px"
        assert highlight(tab, "Highly placed small print") == pytest.approx(ink(data), abs=4)


@pytest.mark.parametrize(
    ("rotation", "turn"),
    [(90, "1 0 0 1"), (180, "0 1 -1 0"), (270, "0 -1 1 0"), (0, "-1 0 0 -1"), (90, ".7071 .7071 -.7071 .7071")],
)
def test_turned_text_on_a_turned_and_cropped_page(shown, rotation, turn):
    data = pdf(f"{turn} 250 400 cm " + text("Highly placed", 0, 0), page=f"/Rotate {rotation} /CropBox [50 90 500 700]")
    assert highlight(shown(data), "Highly placed", pdfs.image_of(data, 72).width) == pytest.approx(ink(data), abs=5)


@pytest.mark.parametrize(
    ("characters", "whole", "phrase"),
    [
        ("םלועםולש", "שלום עולם", "עולם"),
        ("ملاعمالس", "سلام عالم", "عالم"),
        ("日本語の文章です", "日本語の 文章です", "日本語の"),
    ],
)
def test_other_scripts(shown, characters, whole, phrase):
    letters = dict(zip("ABHDEFGK", characters, strict=True))
    tab = shown(pdfs.mapped(text("ABHD EFGK", size=20, font="U"), letters))
    left, _, right, _ = highlight(tab, phrase)
    assert (left, right) == pytest.approx(ink(pdf(text("ABHD", size=20)))[::2], abs=3)
    assert copied(tab) == whole


@pytest.mark.parametrize("angle", [0, 90])
def test_a_scan_has_its_words_where_ocr_found_them(shown, need, angle):
    need(shutil.which("tesseract"), "Tesseract")

    def scan(content):
        image = pdfs.image_of(pdf(content), 144).rotate(angle, fillcolor=255)
        return pdfs.picture(image.tobytes(), *image.size, "612 0 0 792 0 0 cm /P Do")

    sought = text("Highly", 110, 500, 14)
    tab = shown(scan(lines(BODY * 3, 110, 650, 14) + sought + text("placed words end it.", 154, 500, 14)), ocr="auto")
    assert highlight(tab, "Highly") == pytest.approx(ink(scan(sought)), abs=4)


def test_text_is_copied_and_found_in_reading_order(shown):
    left = ["The left column is read first and is not per-", "mitted to mix with the one that stands by it."]
    right = ["The right column comes after that one, though", "it was drawn on the page before the other was."]
    styled = "BT 72 740 Td /F 10 Tf (A ) Tj /B 10 Tf (bold) Tj /F 10 Tf (ly set opening.) Tj ET "
    tab = shown(pdf(lines(right * 3, x=320) + lines(left * 3) + styled))
    joined = " ".join(left * 3).replace("- ", "")
    assert copied(tab).split() == f"A boldly set opening. {joined} {' '.join(right * 3)}".split()
    assert copied(tab).startswith("A boldly set opening.\nThe left")
    assert finds(tab, "a boldly set") and finds(tab, "not permitted to") and finds(tab, "though it was")


def test_lists_tables_and_headings(shown):
    content = text("Title", size=24) + lines(BODY, y=660) + lines(["1. One", "2. Two"], y=600)
    for column, x in (("A", 72), ("B", 200), ("C", 300)):
        content += lines([f"{column}{row}" for row in range(3)], x, 500)
    tab = shown(pdf(content))
    assert copied(tab).split("\n")[2:4] == ["1. One", "2. Two"]
    assert [row.split() for row in copied(tab).split("\n")[4:]] == [[f"A{n}", f"B{n}", f"C{n}"] for n in range(3)]
    assert tab.get_by_role("heading", level=1).all_text_contents() == ["Title"]


def test_a_label_that_is_tagged_apart_is_still_text(markup_of):
    content = f"/P <</MCID 0>> BDC {text('1.')} EMC /P <</MCID 1>> BDC {text('Tagged item', x=100)} EMC"
    objects = [
        "<< /Type /StructTreeRoot /K 4 0 R /ParentTree << /Nums [0 [6 0 R 7 0 R]] >> >>",
        "<< /S /L /P 3 0 R /K 5 0 R >>",
        "<< /S /LI /P 4 0 R /K [6 0 R 7 0 R] >>",
        *(f"<< /S /P /P 5 0 R /Pg 8 0 R /K {mark} >>" for mark in range(2)),
    ]
    catalog = "/StructTreeRoot 3 0 R /MarkInfo << /Marked true >>"
    data = pdf(content, objects=objects, catalog=catalog, page="/StructParents 0")
    assert texts(parse(markup_of(data)), "{*}text") == ["1. Tagged item"]


def test_a_drag_selects_through_a_link_and_a_watermark(shown):
    link = "<< /Subtype /Link /Rect [135 697 400 712] /A << /S /URI /URI (https://example.org/) >> >>"
    watermark = ".7071 .7071 -.7071 .7071 60 640 cm " + text("DRAFT", 0, 0, 90)
    content = text("Drag over these words", font="C") + lines(BODY, y=400) + watermark
    tab = shown(pdf(content, page=f"/Annots [{link}]"))
    tab.mouse.move(*on_screen(tab, 73, 703))
    tab.mouse.down()
    tab.mouse.move(*on_screen(tab, 179, 703), steps=5)
    tab.mouse.up()
    assert tab.evaluate("getSelection().toString()") == "Drag over these"


def test_links_lead_to_the_web_and_to_converted_pages(shown):
    actions = ["/A << /S /URI /URI (https://example.org/?a&b) >>", "/A << /S /URI /URI (javascript:alert) >>"]
    actions += ["/Dest [5 0 R /Fit]", "/A << /S /GoTo /D [7 0 R /Fit] >>", "/A << /S /GoToR /F (b.pdf) /D [0 /Fit] >>"]
    links = [f"<< /Subtype /Link /Rect [70 {695 - 50 * n} 200 {715 - 50 * n}] {to} >>" for n, to in enumerate(actions)]
    tab = shown(pdf(*[text("Linked")] * 3, page=f"/Annots [{' '.join(links)}]"), pages="1-2")
    under = "([x, y]) => document.elementFromPoint(x, y).closest('a')?.getAttribute('href')"
    targets = [tab.evaluate(under, list(on_screen(tab, 80, 704 - 50 * n))) for n in range(len(actions))]
    assert targets == ["https://example.org/?a&b", None, "#page-2", None, None]


def test_text_stays_text_under_the_same_policy(markup_of, convert):
    words = '</text></svg><script>alert("&amp;")</script>'
    fixed, flow = parse(markup_of(pdfs.saying(words))), parse(output_of(convert(pdfs.saying(words), "ToHTML")))
    assert texts(fixed, "{*}text") == texts(fixed, "title") == [words] and not fixed.findall(".//{*}script")
    assert fixed.find(".//meta[@http-equiv]").attrib == flow.find(".//meta[@http-equiv]").attrib


def test_pages_have_anchors_labels_and_notices(markup_of):
    def sections(markup):
        return [(section.get("id"), section.get("aria-label")) for section in parse(markup).iter("section")]

    markup = markup_of(pdfs.numbered_pages(3, damaged=[1]), pages="all")
    assert sections(markup) == [(f"page-{number}", f"Page {number}") for number in (1, 2, 3)]
    assert texts(parse(markup), "section") == ["[Page 1 could not be converted]", "Page 2", "Page 3"]
    assert sections(markup_of(pdfs.numbered_pages(3), pages=1)) == [("page-1", None)]


def test_each_page_prints_on_one_sheet(shown):
    data = pdf(*[text("Printed", 20, 20)] * 3, media="0 0 595.28 841.89").replace(b"595.28 841.89", b"841.89 595.28", 1)
    for options in ({"prefer_css_page_size": True}, {"format": "Letter"}):
        with pypdfium2.PdfDocument(shown(data, pages="all").pdf(**options)) as printed:
            assert [sheet.render().to_pil().convert("L").getextrema()[0] < 128 for sheet in printed] == [True] * 3


def test_a_long_document_is_the_same_split_or_whole_and_is_searched_to_its_end(shown, markup_of, monkeypatch):
    count = conversion.MOST_PAGES_UNSPLIT + 2
    data = pdf(*(text(f"Leaf {number}.", 10, 20) for number in range(1, count + 1)), media="0 0 100 300")
    assert finds(shown(data, pages="all"), f"Leaf {count}.")

    monkeypatch.setattr(conversion, "MOST_PAGES_UNSPLIT", count)
    Path("a.pdf").write_bytes(data)
    options = ConvertOptions(pages="all", html_layout="fixed")
    conversion.serve(Request(PdfFile("a.pdf", len(data)), ["ToHTML"], options, "whole"), lambda _: None)
    assert Path("whole.html").read_text(encoding="utf-8") == markup_of(data, pages="all")


@pytest.mark.parametrize("data", [FORM, UNKNOWN_FONT], ids=["form", "font"])
def test_a_page_is_the_same_whichever_came_before_it(markup_of, data):
    alone, last = (markup_of(data, pages=pages).rpartition('<div class="sheet"')[2] for pages in ("3", "all"))
    assert alone == last


def test_it_neither_changes_other_outputs_nor_is_changed_by_them():
    def made_by(*operations):
        rows = pdffleet.run("in", "".join(operations), op=operations, pages="all", dpi=30, html_layout="fixed")
        return {(row["url"], row["operation"]): [Path(path).read_bytes() for path in row["outputs"]] for row in rows}

    Path("in").mkdir()
    for name, data in {"form": FORM, "font": UNKNOWN_FONT, "noise": NOISE}.items():
        Path(f"in/{name}.pdf").write_bytes(data)
    others = ["ToImage", "ToText", "ToMarkdown"]
    apart = made_by("ToHTML") | made_by(*others)
    assert all(apart.values()) and made_by("ToHTML", *others) == apart


@pytest.mark.parametrize(
    ("media", "page", "pixels"),
    [
        ("0 0 612 792", "", (1632, 2112)),
        ("0 0 61.2 79.2", "/UserUnit 10", (1632, 2112)),
        ("0 0 14000 14000", "", (2828, 2828)),
        ("0 0 3 14000", "", (4, 16383)),
    ],
)
def test_the_picture_is_192_dpi_up_to_a_cap(markup_of, media, page, pixels):
    assert Image.open(io.BytesIO(picture_in(markup_of(pdf("", media=media, page=page))))).size == pixels


def test_a_tint_keeps_its_colour_and_a_photograph_stays_small(markup_of):
    tinted = picture_in(markup_of(pdf(".96 g 0 0 612 792 re f 0 g " + lines(BODY))))
    assert Image.open(io.BytesIO(tinted)).getpixel((9, 9)) == (245, 245, 245)

    smooth = Image.frombytes("RGB", (40, 40), random.Random(0).randbytes(4800)).resize((400, 400))
    data = pdfs.picture(smooth.tobytes(), 400, 400, "612 0 0 792 0 0 cm /P Do", "DeviceRGB")
    photograph = picture_in(markup_of(data))
    error = ImageChops.difference(Image.open(io.BytesIO(photograph)).resize(smooth.size), smooth)
    assert len(photograph) < 300_000 and max(ImageStat.Stat(error).mean) < 5


def test_a_page_that_cannot_be_drawn_in_time_costs_no_other_output():
    Path("slow.pdf").write_bytes(pdfs.slow())
    rows = pdffleet.run(["ToHTML\tslow.pdf", "ToText\tslow.pdf"], "out", html_layout="fixed", convert_timeout=4)
    assert [row["error"] for row in rows] == ["convert_timeout", None]
