"""Images of pages whose fonts are not embedded, and of blank pages."""

import io
import random
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageChops, ImageStat

import pdffleet
from support.documents import pdfs
from support.documents.pages import embedded, parse

LETTERS = "ęąćńżśčřůőğșặλΩЖяїש"
STEP = 30  # points from one letter to the next


@pytest.fixture(autouse=True)
def no_fonts(need):
    need(sys.platform == "linux", "Linux, where --font-dir hides the system's fonts")
    Path("fonts").mkdir()


def descriptor(flags, angle=0):
    return (
        f"/FontDescriptor << /Flags {flags} /StemV 80 /ItalicAngle {angle} /Ascent 900 /Descent -200 /CapHeight 700 >>"
    )


def simple_font(letters, name="Arial", kind="TrueType", flags=32, angle=0, width=600):
    names = "".join(f"/uni{ord(letter):04X}" for letter in letters)
    widths = f"{width} " * len(letters) + "250"  # were all alike, PDFium would take it for a fixed-width font
    metrics = f"/FirstChar 1 /LastChar {len(letters) + 1} /Widths [{widths}] {descriptor(flags, angle)}"
    encoding = f"/Encoding << /BaseEncoding /WinAnsiEncoding /Differences [1 {names}] >>"
    return f"<< /Type /Font /Subtype /{kind} /BaseFont /{name} {encoding} {metrics if flags else ''} >>"


def cid_font(to_unicode="/ToUnicode 3 0 R"):
    inner = f"/Subtype /CIDFontType2 /BaseFont /Verdana /CIDToGIDMap /Identity /DW 600 {descriptor(32)}"
    return f"<< /Type /Font /Subtype /Type0 /Encoding /Identity-H {to_unicode} /DescendantFonts [<< {inner} >>] >>"


def spelling(letters, font, before="", pages=1):
    digits = 4 if "Type0" in font else 2
    shown = "".join(f"<{code:0{digits}x}> Tj {STEP} 0 Td " for code in range(1, len(letters) + 1))
    pairs = "".join(f"<{code:04x}> <{ord(letter):04x}>\n" for code, letter in enumerate(letters, 1))
    table = f"begincmap 1 begincodespacerange <0000> <ffff> endcodespacerange {len(letters)} beginbfchar\n{pairs}"
    objects = [pdfs.stream(table + "endbfchar endcmap")]
    contents = [f"BT /X 24 Tf {before} 4 15 Td {shown} ET"] * pages
    return pdfs.pdf(*contents, fonts=f"/X {font}", objects=objects, media=f"0 0 {STEP * len(letters)} 45")


def converted(data, operation="ToImage", **options):
    return pdffleet.convert_pdf(data, operation, font_dir="fonts", **options)


def ink_of(file):
    return ImageChops.invert(Image.open(io.BytesIO(file)).convert("L"))


def cells(ink, count):
    return [ink.crop((n * ink.width // count, 0, (n + 1) * ink.width // count, ink.height)) for n in range(count)]


FONTS = {
    "Arial": simple_font(LETTERS),
    "a standard font with no widths": simple_font(LETTERS, "Times-Bold", "Type1", flags=0),
    "Courier": simple_font(LETTERS, "Courier-Oblique", "Type1", flags=0),
    "an unknown font": simple_font(LETTERS, "Calibri"),
    "one that claims to be of symbols": simple_font(LETTERS, "Tahoma", flags=4),
    "a CID font": cid_font(),
}


@pytest.mark.parametrize("font", FONTS)
def test_each_letter_is_drawn_and_unlike_the_others(font):
    made = converted(spelling(LETTERS, FONTS[font]), dpi=144)
    shapes = cells(ink_of(made.files[0]), len(LETTERS))
    assert all(shape.getbbox() for shape in shapes) and len({shape.tobytes() for shape in shapes}) == len(LETTERS)
    assert made.warnings == []


def test_a_stand_in_has_the_kind_the_style_and_the_widths_of_the_font():
    def drawn(name, **font):
        return ink_of(converted(spelling("Ш", simple_font("Ш", name, **{"width": 1000} | font)), dpi=288).files[0])

    def cropped(name, **font):
        return (ink := drawn(name, **font)).crop(ink.getbbox())

    plain = cropped("Calibri")
    assert ImageStat.Stat(cropped("Calibri-Bold")).sum[0] > 1.3 * ImageStat.Stat(plain).sum[0]
    assert cropped("Calibri", width=500).width < 0.6 * plain.width
    others = [cropped("Cambria"), cropped("Unknown", flags=33), cropped("Calibri-Italic", flags=96, angle=-12)]
    assert len({ink.tobytes() for ink in [plain, *others]}) == 4
    assert drawn("Unknown", flags=34) == drawn("Cambria")


def test_the_fixed_layouts_picture_has_the_letters_and_the_text_is_unchanged():
    data = spelling("ęąć", simple_font("ęąć"), pages=2)
    for image in parse(converted(data, "ToHTML", html_layout="fixed").text).iter("img"):
        assert all(shape.getextrema()[1] > 200 for shape in cells(ink_of(embedded(image)), 3))
    Path("a.pdf").write_bytes(data)
    _, row = pdffleet.run(["ToImage\ta.pdf", "ToJSON\ta.pdf"], "out", pages="all", font_dir="fonts")
    assert Path(row["outputs"][0]).read_text() == converted(data, "ToJSON").text


def test_every_run_of_a_long_document_has_the_letters():
    made = converted(spelling("ę", simple_font("ę"), pages=70), pages="all")
    assert len(made.files) == 70 and len(set(made.files)) == 1 and ink_of(made.files[0]).getbbox() and not made.warnings


def test_a_charts_labels_have_the_letters():
    def chart(label):
        curves = "".join(f"100 300 m 200 {300 + 20 * n} 300 {500 - 9 * n} 500 600 c S " for n in range(9))
        data = pdfs.pdf(curves + pdfs.text(label, 120, 560, font="X"), fonts=f"/X {simple_font('ęą')}")
        (image,) = parse(converted(data, "ToHTML").text).iter("img")
        return embedded(image)

    assert chart("\1\2\1") != chart("\2\1\2")


def test_a_forms_value_is_drawn_with_its_letters():
    look = pdfs.stream(
        "BT /X 24 Tf 4 15 Td <01> Tj ET", f"/BBox [0 0 30 45] /Resources << /Font << /X {simple_font('ę')} >> >>"
    )
    field = "<< /Subtype /Widget /FT /Tx /T (a) /V <FEFF0119> /F 4 /Rect [0 0 30 45] /AP << /N 3 0 R >> >>"
    places = {"page": "/Annots [4 0 R]", "catalog": "/AcroForm << /Fields [4 0 R] >>"}
    made = converted(pdfs.pdf("", objects=[look, field], media="0 0 30 45", **places))
    assert ink_of(made.files[0]).getbbox() and made.warnings == []


def test_a_letter_that_no_font_has_is_flagged_unless_it_is_not_meant_to_show():
    assert converted(spelling("ęก", simple_font("ęก"))).warning_pages == {"missing_font": [1]}
    assert "missing_font" in converted(spelling("abcd", cid_font(to_unicode=""))).warnings
    assert "missing_font" not in converted(spelling("ęก", simple_font("ęก"), before="3 Tr")).warnings


def empty_sheet():
    grain = random.Random(1).choices(range(228, 240), k=850 * 1100)
    return pdfs.scanned(Image.frombytes("L", (850, 1100), bytes(grain)))


@pytest.mark.parametrize(
    ("make", "is_blank"),
    [
        (lambda: pdfs.pdf(""), True),
        (lambda: pdfs.pdf("1 g " + pdfs.text("White on white")), True),
        (lambda: pdfs.pdf("1 1 .8 rg 0 0 595.3 841.9 re f", media="0 0 595.3 841.9"), True),
        (empty_sheet, True),
        (lambda: pdfs.saying("."), False),
        (lambda: pdfs.pdf("100 100 m 300 120 l S"), False),
        (lambda: pdfs.scan(["A scan"]), False),
    ],
)
def test_only_a_blank_image_gets_no_text(make, is_blank):
    assert converted(make()).warning_pages == ({"no_text": [1]} if is_blank else {})


def test_a_blank_image_is_not_made_again_for_ocr(conversions, need):
    need(shutil.which("tesseract"), "Tesseract")
    Path("a.pdf").write_bytes(pdfs.pdf(""))
    first = list(pdffleet.run(["ToImage\ta.pdf"], "out"))
    assert list(pdffleet.run(["ToImage\ta.pdf"], "out", ocr="auto")) == first and len(conversions) == 1
