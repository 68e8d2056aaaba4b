import os
import zlib
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, ImageChops

from support.documents import pdfs
from support.documents.pdfs import pdf, text


def image_of(row):
    return Image.open(row["outputs"][0])


def ink(image):
    return ImageChops.invert(image.convert("L")).getbbox()


def in_an_object_stream():
    """The page's dictionary, with its /UserUnit, is compressed."""
    packed = b"3 0 << /Type /Page /Parent 2 0 R /MediaBox [0 0 306 396] /UserUnit 2 >>"
    entries = ["<< /Type /Catalog /Pages 2 0 R >>", "<< /Type /Pages /Count 1 /Kids [3 0 R] >>"]
    objects = {1: entries[0].encode(), 2: entries[1].encode()}
    objects[4] = pdfs.stream(zlib.compress(packed), "/Type /ObjStm /N 1 /First 4 /Filter /FlateDecode")
    data, table = b"%PDF-1.7\n", {0: b"\0\0\0\0", 3: b"\2\0\4\0"}
    for number, body in objects.items():
        table[number] = b"\1" + len(data).to_bytes(2) + b"\0"
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    index = pdfs.stream(b"".join(table[n] for n in range(5)), "/Type /XRef /Size 5 /W [1 2 1] /Root 1 0 R")
    return data + b"5 0 obj\n%b\nendobj\nstartxref\n%d\n%%%%EOF" % (index, len(data))


@pytest.mark.parametrize(
    ("data", "options", "size"),
    [
        (pdfs.saying("a"), {}, (1275, 1650)),
        (pdfs.saying("a"), {"dpi": 72}, (612, 792)),
        (pdfs.saying("a"), {"width": 306}, (306, 396)),
        (pdf("", page="/Rotate 90"), {}, (1650, 1275)),
        (pdf("", media="0 0 1224 792", page="/CropBox [612 0 1224 792]"), {}, (1275, 1650)),
        (pdf("", media="0 0 8.5 11", page="/UserUnit 72"), {}, (1275, 1650)),
        (pdf("", media="0 0 306 396", page="/UserUnit 3 0 R", objects=["2.0"]), {}, (1275, 1650)),
        (pdfs.saying("/UserUnit 5"), {}, (1275, 1650)),
        (in_an_object_stream(), {}, (1275, 1650)),
        (pdf("", media="0 0 306 396", page="/UserUnit 2", objects=[pdfs.stream(bytes(6_000_000))]), {}, (1275, 1650)),
    ],
    ids="default dpi width rotated cropped unit indirect-unit unit-as-text packed-unit large-file-unit".split(),
)
def test_an_image_has_the_size_that_a_viewer_shows(convert, data, options, size):
    row = convert(data, "ToImage", **options)
    assert image_of(row).size == size and "downscaled" not in row["warnings"]


@pytest.mark.parametrize(("content", "mode"), [(text("Grey"), "L"), (text("Grey") + "1 0 0 rg 9 9 1 1 re f", "RGB")])
def test_a_png_has_exactly_pdfiums_pixels_and_is_grey_where_it_can_be(convert, content, mode):
    image = image_of(convert(pdf(content), "ToImage", dpi=144))
    with pypdfium2.PdfDocument(pdf(content)) as document:
        expected = document[0].render(scale=2).to_pil().convert("RGB")
    assert image.mode == mode and image.convert("RGB").tobytes() == expected.tobytes()
    assert expected.getpixel((0, 0)) == (255, 255, 255) and ink(expected)


@pytest.mark.parametrize(("name", "ending"), [("jpeg", ".jpg"), ("webp", ".webp")])
def test_other_formats(convert, name, ending):
    row = convert(pdf("1 0 0 rg 0 0 612 792 re f"), "ToImage", image_format=name, width=50)
    assert row["outputs"][0].endswith(ending) and image_of(row).format == name.upper()
    assert image_of(row).getpixel((20, 20)) == pytest.approx((255, 0, 0), abs=5)


def test_an_enormous_page_is_scaled_down_and_flagged(convert):
    row = convert(pdf(text("a"), media="0 0 14400 14400"), "ToImage")
    assert (image_of(row).size, row["warnings"]) == ((6324, 6324), ["downscaled"])


def test_form_values_and_annotations_are_drawn(convert):
    field = "<< /Subtype /Widget /FT /Tx /T (n) /V (FILLED) /F 4 /DA (/Helv 20 Tf 0 g) /Rect [72 600 300 640] >>"
    form = pdf(
        "", page="/Annots [3 0 R]", catalog="/AcroForm << /Fields [3 0 R] /NeedAppearances true >>", objects=[field]
    )
    note = pdf("", page="/Annots [<< /Subtype /Square /Rect [72 600 300 640] /C [1 0 0] /F 4 >>]")
    for data in (form, note):
        left, top, right, bottom = ink(image_of(convert(data, "ToImage", dpi=72)))
        assert left >= 71 and right <= 301 and top >= 151 and bottom <= 193
    assert Path(convert(form)["outputs"][0]).read_text() == "FILLED\n"


def test_each_wanted_page_gets_an_image(convert):
    data = pdf(*[text("I", x=100 * number) for number in range(1, 6)])
    row = convert(data, "ToImage", pages="4-9,1,4", dpi=72)
    assert [ink(Image.open(path))[0] // 100 for path in row["outputs"]] == [1, 4, 5] and row["page_count"] == 5
    absent = convert(data, "ToImage", pages=6)
    assert (absent["error"], absent["page_count"]) == ("no_such_page", 5)


@pytest.mark.slow
def test_two_thousand_pages_convert_under_a_small_memory_limit_and_a_time_limit_for_each_page(convert):
    data = pdf(*[text(f"Page {number}") for number in range(1, 2101)])
    images = convert(data, "ToImage", pages="all", width=20, convert_memory="300MB", convert_timeout=5)
    assert len(images["outputs"]) == 2100 and max(len(files) for _, _, files in os.walk(".")) < 2000
    words = Path(convert(data, pages="all", convert_memory="300MB")["outputs"][0]).read_text().split()
    assert words[1::2] == [str(number) for number in range(1, 2101)]
