import io
import shutil
from pathlib import Path

import msgspec
import pytest
from PIL import Image

from pdffleet.convert import extract
from pdffleet.convert.pdfium import fonts
from pdffleet.convert.pdfium.document import Document
from pdffleet.convert.writers import text as plain
from pdffleet.convert.writers.html import flowing as html
from pdffleet.model.content.page import Box, Page, Paragraph, Run
from pdffleet.model.conversion import PdfFile
from support.documents import pdfs
from support.documents.models import written
from support.documents.pages import parse, texts
from support.documents.pdfs import lines, pdf, text

BODY = ["This paragraph has enough words in it to be taken for the body of", "the page, and it goes on for a while."]
GREY = bytes([128] * 400)


@pytest.fixture
def opened():
    """The first page of a PDF, in a newly opened document."""
    documents = []

    def open_page(data):
        path = Path(f"{len(documents)}.pdf")
        path.write_bytes(data)
        documents.append(Document(PdfFile(str(path), len(data)), None))
        documents[-1].page_count()
        return documents[-1].page(1)

    fonts.use(None)
    yield open_page
    for document in documents:
        document.close()


def ink(data):
    return pdfs.image_of(data, 72).point(lambda grey: 255 - grey).getbbox()


def test_every_block_has_its_kind_and_the_page_survives_msgpack(opened):
    content = text("Running head", y=765, size=9) + text("Title", size=24) + lines(BODY, y=660)
    content += lines(["1. One", "2. Two"], y=600) + "q 100 0 0 100 72 450 cm /P Do Q "
    content += "".join(lines(["Year", "2020", "2021"], x, 400) for x in (72, 200, 300)) + text("Page 1", y=30, size=9)
    source = opened(pdfs.picture(GREY, 20, 20, content + "0 1 -1 0 0 0 cm " + text("Stamp", 300, -30)))
    page = extract.read(source, None, {"links"})
    extract.load_pictures(page, source.document)
    assert [block.kind for block in page.blocks] == "header heading paragraph list picture table footer margin".split()
    assert (page.number, page.width, page.height, page.warnings) == (1, 612, 792, [])
    for original in (page, Page.gap(7)):
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(original), type=Page) == original


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", ["1 0 0 1", "0 1 -1 0", "-1 0 0 -1", "0 -1 1 0", ".7071 .7071 -.7071 .7071"])
def test_a_box_is_where_the_page_shows_the_text(opened, rotation, turn):
    data = pdf(f"{turn} 250 400 cm " + text("Highly placed", 0, 0), page=f"/Rotate {rotation} /CropBox [50 90 500 700]")
    page = extract.read(opened(data), None, ())
    assert (page.width, page.height) == pdfs.image_of(data, 72).size
    assert msgspec.structs.astuple(page.blocks[0].box) == pytest.approx(ink(data), abs=8)  # a slanted box is loose


def test_text_up_the_margin_has_its_own_box(opened):
    stamp = "0 1 -1 0 0 0 cm " + text("Stamp", 300, -30)
    page = extract.read(opened(pdf(lines(BODY) + stamp)), None, ())
    assert msgspec.structs.astuple(page.blocks[-1].box) == pytest.approx(ink(pdf(stamp)), abs=5)


@pytest.mark.parametrize("angle", [0, 90])
def test_a_scan_has_the_boxes_that_ocr_found(opened, need, angle):
    need(shutil.which("tesseract"), "Tesseract")
    image = pdfs.image_of(pdf(lines(BODY * 4, y=600, size=14)), 144).rotate(angle, fillcolor=255)
    data = pdfs.picture(image.tobytes(), *image.size, "612 0 0 792 0 0 cm /P Do")
    page = extract.read(opened(data), "eng", {"links"})
    scan, *read = page.blocks
    left, top, right, bottom = zip(*[msgspec.structs.astuple(block.box) for block in read], strict=True)
    assert (scan.kind, page.warnings) == ("picture", ["ocr"])
    assert (min(left), min(top), max(right), max(bottom)) == pytest.approx(ink(data), abs=5)


def test_pictures_are_decoded_only_when_loaded(opened):
    data = pdfs.picture(GREY, 20, 20, "100 0 0 50 72 600 cm /P Do")
    page = extract.read(opened(data), None, {"links"})
    assert [(block.box, block.data) for block in page.blocks] == [(Box(72, 142, 172, 192), b"")]
    extract.load_pictures(page, opened(data).document)
    assert Image.open(io.BytesIO(page.blocks[0].data)).getpixel((5, 5)) == (128, 128, 128)


@pytest.mark.parametrize("size", [(60_000, 10), (10, 60_000)])
def test_a_picture_too_long_for_jpeg_is_scaled_to_fit(opened, size):
    width, height = size
    source = opened(
        pdfs.picture(GREY, 20, 20, f"{width} 0 0 {height} 9 9 cm /P Do", media=f"0 0 {width + 90} {height + 90}")
    )
    page = extract.read(source, None, {"links"})
    extract.load_pictures(page, source.document)
    assert 65_000 < max(Image.open(io.BytesIO(page.blocks[0].data)).size) <= 65_500


def test_a_gap_is_written_like_a_paragraph_but_says_nothing_of_the_document():
    real = Page(2, 612, 792, [Paragraph(Box(0, 0, 10, 10), [[Run("שלום עולם")]])])
    pages = [Page.gap(1), real, Page.gap(3)]
    expected = ["[Page 1 could not be converted]", "שלום עולם", "[Page 3 could not be converted]"]
    assert written(plain, *pages) == "\n\n".join(expected) + "\n"
    markup = parse(written(html, *pages))
    assert texts(markup, "section/p") == expected
    assert (texts(markup, "title"), markup.get("lang"), markup.get("dir")) == (["שלום עולם"], "he", "rtl")

    markup = parse(written(html, Page.gap(1)))
    assert (texts(markup, "title"), texts(markup, "section/p")) == (["PDF"], expected[:1])
