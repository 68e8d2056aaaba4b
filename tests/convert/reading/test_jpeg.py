"""Large JPEGs are decoded at a reduced size, and must look as they do when PDFium decodes them."""

import base64
import io
import random
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, ImageChops, ImageCms, ImageStat

import pdffleet
from support.documents import pdfs
from support.documents.pages import embedded, parse
from support.documents.pdfs import pdf, stream

WHOLE_PAGE = "q 612 0 0 792 0 0 cm /P Do Q "
INVERTER = "<< /FunctionType 2 /N 1 /Domain [0 1] /C0 [1] /C1 [0] >>"
RED = "[/Separation /Red /DeviceRGB << /FunctionType 2 /N 1 /Domain [0 1] /C0 [1 0 0] /C1 [1 1 1] >>]"
HOLE = "0 0 612 792 re 20 40 320 340 re W* n "  # over the sheet's red patch
LETTERS = "q 7 Tr BT /F 300 Tf 20 500 Td (ABC) Tj ET "
SOFT_MASK = stream(b"\x00\xff", "/Subtype /Image /Width 2 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8")
HIDDEN_LAYER = {
    "more": ["<< /Type /OCG /Name (a) >>"],
    "catalog": "/OCProperties << /OCGs [4 0 R] /D << /OFF [4 0 R] >> >>",
}


@pytest.fixture(scope="module")
def sheet():
    image = pdfs.image_of(pdf(pdfs.lines(pdfs.HARBOUR * 12)), 200).convert("RGB")
    image.paste((200, 60, 30), (100, 1200, 900, 2000))
    return image


def as_jpeg(image, **options):
    image.save(data := io.BytesIO(), "jpeg", **options)
    return data.getvalue()


def showing(image, content=WHOLE_PAGE, entries="", colours=None, data=None, more=(), resources="", **options):
    colours = colours or {"L": "/DeviceGray", "RGB": "/DeviceRGB", "CMYK": "/DeviceCMYK"}[image.mode]
    entries += f" /Subtype /Image /Width {image.width} /Height {image.height} /ColorSpace {colours} /BitsPerComponent 8"
    entries += "" if "/Filter" in entries else " /Filter /DCTDecode"
    objects = [stream(data or as_jpeg(image), entries), *more]
    return pdf(content, resources="/XObject << /P 3 0 R >>" + resources, objects=objects, **options)


def with_swapped_primaries():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


def difference_from_pdfium(data):
    (png,) = pdffleet.convert_pdf(data, "ToImage", width=306).files
    with pypdfium2.PdfDocument(data) as document:
        page = document[0]
        expected = page.render(scale=306 / page.get_width() - 1e-9).to_pil().convert("RGB")
    return max(ImageStat.Stat(ImageChops.difference(Image.open(io.BytesIO(png)).convert("RGB"), expected)).mean)


REDUCED = {
    "colour": showing,
    "grey": lambda image: showing(image.convert("L")),
    "progressive": lambda image: showing(image, data=as_jpeg(image, progressive=True)),
    "rotated": lambda image: showing(image, page="/Rotate 90"),
    "mirrored": lambda image: showing(image, "q -612 0 0 792 612 0 cm /P Do Q"),
    "between marks": lambda image: showing(image, f"0 0 300 300 re f {WHOLE_PAGE} 300 0 300 300 re f"),
    "clipped to the page": lambda image: showing(image, "0 0 612 792 re W n " + WHOLE_PAGE),
    "usual decode": lambda image: showing(image, entries="/Decode [0 1 0 1 0 1]"),
    "as text": lambda image: showing(
        image, entries="/Filter [/ASCII85Decode /DCTDecode]", data=base64.a85encode(as_jpeg(image)) + b"~>"
    ),
    "profile": lambda image: showing(
        image, colours="[/ICCBased 4 0 R]", more=[stream(with_swapped_primaries(), "/N 3")]
    ),
    "large file": lambda image: showing(image, more=[stream(random.Random(0).randbytes(6_000_000))]),
}
LEFT_TO_PDFIUM = {
    "inverted": lambda image: showing(image, entries="/Decode [1 0 1 0 1 0]"),
    "masked": lambda image: showing(image, entries="/SMask 4 0 R", more=[SOFT_MASK]),
    "keyed": lambda image: showing(image, entries="/Mask [150 255 0 100 0 100]"),
    "cmyk": lambda image: showing(image.convert("CMYK")),
    "clipped": lambda image: showing(image, "0 0 200 792 re W n " + WHOLE_PAGE),
    "clipped aslant": lambda image: showing(image, "0 0 m 612 0 l 612 792 l h W n " + WHOLE_PAGE),
    "clipped crosswise": lambda image: showing(image, "0 0 m 612 792 l 612 0 l 0 792 l h W n " + WHOLE_PAGE),
    "with a hole": lambda image: showing(image, HOLE + WHOLE_PAGE),
    "clipped by letters": lambda image: showing(image, LETTERS + WHOLE_PAGE),
    "clipped by the page and letters": lambda image: showing(image, "0 0 612 792 re W n " + LETTERS + WHOLE_PAGE),
    "default colours": lambda image: showing(image.convert("L"), resources=f"/ColorSpace << /DefaultGray {RED} >>"),
    "faint": lambda image: showing(image, "/G gs " + WHOLE_PAGE, resources="/ExtGState << /G << /ca 0.3 >> >>"),
    "transfer": lambda image: showing(
        image, "/G gs " + WHOLE_PAGE, resources=f"/ExtGState << /G << /TR {INVERTER} >> >>"
    ),
    "own layer": lambda image: showing(image, entries="/OC 4 0 R", **HIDDEN_LAYER),
    "in a layer": lambda image: showing(
        image, f"/OC /L BDC {WHOLE_PAGE} EMC", resources="/Properties << /L 4 0 R >>", **HIDDEN_LAYER
    ),
    "cut short": lambda image: showing(image, data=as_jpeg(image)[:60_000]),
}


@pytest.mark.parametrize("name", REDUCED)
def test_a_thumbnail_from_a_reduced_jpeg_is_all_but_pdfiums(sheet, name):
    assert 0 < difference_from_pdfium(REDUCED[name](sheet)) < 3


@pytest.mark.parametrize("name", LEFT_TO_PDFIUM)
def test_a_jpeg_that_its_pdf_changes_is_left_to_pdfium(sheet, name):
    assert difference_from_pdfium(LEFT_TO_PDFIUM[name](sheet)) == 0


def test_a_thumbnail_changes_no_other_output_of_its_page(sheet):
    Path("scan.pdf").write_bytes(showing(sheet, "q 306 0 0 396 72 200 cm /P Do Q " + pdfs.lines(pdfs.HARBOUR)))
    _, together = pdffleet.run(["ToImage\tscan.pdf", "ToHTML\tscan.pdf"], "out", width=300)
    assert Path(together["outputs"][0]).read_bytes() == pdffleet.convert_pdf("scan.pdf", "ToHTML").files[0]


@pytest.mark.parametrize("is_tagged_by_a_camera", [False, True])
def test_html_takes_a_jpeg_as_it_is_but_for_the_tags_that_a_browser_would_heed(sheet, is_tagged_by_a_camera):
    photo, exif = sheet.resize((408, 528)), Image.Exif()
    exif[0x0112] = 6  # on its side
    data = as_jpeg(photo, **({"exif": exif} if is_tagged_by_a_camera else {}))
    document = showing(photo, "q 306 0 0 396 72 200 cm /P Do Q " + pdfs.lines(pdfs.HARBOUR), data=data)
    (image,) = images_of(document)
    assert image.get("src").startswith("data:image/jpeg;base64,")
    shown = Image.open(io.BytesIO(embedded(image)))
    assert (embedded(image), dict(shown.getexif())) == (as_jpeg(photo), {})


def images_of(document):
    return parse(pdffleet.convert_pdf(document, "ToHTML").text).findall(".//img")


def pictures_of(document):
    return list(map(embedded, images_of(document)))


def has_red(picture):
    return ImageChops.subtract(*Image.open(io.BytesIO(picture)).convert("RGB").split()[:2]).getextrema()[1] > 60


@pytest.mark.parametrize("name", ["own layer", "in a layer"])
def test_html_leaves_out_an_image_on_a_layer_unless_that_is_on(sheet, name):
    document = LEFT_TO_PDFIUM[name](sheet)
    assert pictures_of(document) == []
    assert list(map(has_red, pictures_of(document.replace(b"/OFF [", b"/ON  [")))) == [True]


@pytest.mark.parametrize(
    ("changes", "shows_the_patch"),
    [
        ({}, True),
        ({"page": "/CropBox [0 400 612 792]"}, False),
        ({"content": "q 1224 0 0 792 -612 0 cm /P Do Q", "page": "/CropBox [60 0 612 792]"}, False),
        ({"content": HOLE + WHOLE_PAGE}, False),
    ],
)
def test_html_shows_no_part_of_an_image_that_the_page_cuts_away(sheet, changes, shows_the_patch):
    assert list(map(has_red, pictures_of(showing(sheet, **changes)))) == [shows_the_patch]


def test_html_passes_on_nothing_that_follows_a_jpeg(sheet):
    photo = sheet.resize((408, 528))
    (picture,) = pictures_of(showing(photo, "q 306 0 0 396 72 200 cm /P Do Q", data=as_jpeg(photo) + b"A NOTE"))
    assert has_red(picture) and b"A NOTE" not in picture
