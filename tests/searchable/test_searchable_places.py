"""The words lie on their ink, and phrases are found, however a scan lies and whatever its script."""

import contextlib
from pathlib import Path

import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont
from readers import (
    PRINT,
    ROWS,
    SIZE,
    counts,
    edited,
    pdfium_hits,
    pdfium_text,
    poppler,
    poppler_boxes,
    searchable,
)

import pdffleet
from pdffleet.convert.searchable.editing import EditablePdf
from pdffleet.model.content.page import Overlay, Page, ScannedLine, ScannedWord
from pdffleet.model.conversion import PdfFile
from pdffleet.options.parts import ConvertOptions
from support.documents.pdfs import HARBOUR, image_of, lines, pdf, scanned

pytestmark = pytest.mark.slow

LACKING_A_WORD = image_of(pdf(lines([ROWS[0].removesuffix("morning"), ROWS[1]], 30, 120, 14), media="0 0 360 160"))
JAPANESE = ["港の委員会は雨の朝に集まりました", "新しい計画について話し合いました"]
RUSSIAN = ["Портовый комитет собрался утром", "чтобы обсудить план"]
HEBREW = ["ועדת הנמל נפגשה בבוקר גשום", "כדי לדון בתוכנית החדשה"]
FONTS = Path("/usr/share/fonts")


def turned(image, angle):
    return image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)


def scan_of(image):
    return scanned(image, size=[side * 72 / 200 for side in image.size])


def ink_of(data, without):
    """Returns the box in which two pages differ, in points of the page as shown, and the page's size."""
    difference = ImageChops.difference(image_of(data, 144), image_of(without, 144))
    box = difference.point(lambda level: level > 100).getbbox()
    return [side / 2 for side in box], [side / 2 for side in difference.size]


def assert_on_its_ink(output, word, ink, size, points=6):
    """The boxes are those of a line of type, which is higher than a word's ink."""
    (hit,) = pdfium_hits(output, word)
    assert [share * side for share, side in zip(hit, size * 2, strict=True)] == pytest.approx(ink, abs=points)


@pytest.mark.parametrize("angle", [0, 90, 180, 270, 1, -3, 7, 92, 181])
def test_a_scan_may_lie_any_way(angle):
    source = scan_of(turned(PRINT, angle))
    output, warnings = searchable(source)
    ink, size = ink_of(source, scan_of(turned(LACKING_A_WORD, angle)))
    assert_on_its_ink(output, "morning", ink, size)
    boxes = poppler_boxes(output)
    assert dict(boxes)["morning"] == pytest.approx(ink, abs=7)
    assert sorted(word for word, _ in boxes) == sorted(" ".join(ROWS).split()) and warnings == ["ocr"]
    for row in ROWS:
        in_poppler, in_pdfium = counts(output, row)
        assert in_pdfium == 1 and (in_poppler == 1 or angle in (-3, 7))  # poppler cuts a steep line between words


@pytest.mark.parametrize("rotation, angle", [(90, 90), (180, 180), (270, 270), (90, 0), (180, 0), (-90, 2)])
def test_a_page_may_be_rotated_cropped_and_scaled(rotation, angle):
    def page_of(image):
        def edit(document):
            page = document.pages[0]
            _, _, width, height = map(float, page.MediaBox)
            page.contents_add(b"1 0 0 1 -500 300 cm ", prepend=True)
            page.MediaBox, page.CropBox = [-600, 200, 400, 900], [-490, 307, width - 505, height + 290]
            page.UserUnit, document.Root.Pages.Rotate = 1.5, rotation

        return edited(scan_of(turned(image, angle)), edit)

    output, _ = searchable(source := page_of(PRINT))
    assert_on_its_ink(output, "morning", *ink_of(source, page_of(LACKING_A_WORD)))
    assert counts(output, "on a wet")[1] == 1 and counts(output, "morning") == (1, 1)


@pytest.mark.parametrize("ending", ["3 0 0 3 50 50 cm", "q q 0 0 1 1 re W n 0 1 -1 0 9 9 cm", "Q Q 9 Tc 50 Tz 20 Ts"])
def test_the_state_that_a_page_leaves_behind_does_not_move_the_words(ending):
    made = pdffleet.convert_pdf(scanned(PRINT, ending, SIZE), "ToSearchablePDF").files[0]
    assert poppler_boxes(made) == poppler_boxes(searchable(scanned(PRINT, size=SIZE))[0]) != []


def test_pages_that_share_their_content_and_resources_each_get_their_own_words():
    def edit(document):
        first = document.pages[0].obj
        document.Root.Pages.Resources = document.make_indirect(first.Resources)
        del first.Resources
        first.Contents, first.CropBox = document.make_indirect([first.Contents]), [0, 116, 360, 160]
        second = document.make_indirect(first.copy())
        second.CropBox = [0, 0, 360, 116]
        document.Root.Pages.Kids.append(second)
        document.Root.Pages.Count = 2

    output, _ = searchable(edited(scanned(PRINT, size=SIZE), edit))
    assert [[counts(output, row, page) for row in ROWS] for page in (0, 1)] == [[(1, 1), (0, 0)], [(0, 0), (1, 1)]]


def test_each_page_of_an_open_book_has_its_own_tilt():
    def spread(first_rows):
        image = Image.new("L", (3000, 1100))
        for side, rows in enumerate((first_rows, HARBOUR[1:] * 3)):
            page = image_of(pdf(lines(rows, 60, 330), media="0 0 540 396")).crop((0, 0, 1500, 1100))
            image.paste(page.rotate(3 - 6 * side, Image.Resampling.BICUBIC, fillcolor=255), (1500 * side, 0))
        return scan_of(image)

    source = spread(["Quayside", *HARBOUR * 2])
    assert_on_its_ink(searchable(source)[0], "Quayside", *ink_of(source, spread(["", *HARBOUR * 2])), points=4)


@pytest.mark.parametrize(
    "language, font, direction, rows, phrase",
    [
        ("rus", "NotoSans-Regular.ttf", "ltr", RUSSIAN, "комитет собрался"),
        ("heb", "NotoSansHebrew-Regular.ttf", "rtl", HEBREW, "הנמל נפגשה בבוקר"),
        ("jpn", "NotoSansCJK-Regular.ttc", "ltr", JAPANESE, "委員会は雨の朝"),
        ("jpn_vert", "NotoSansCJK-Regular.ttc", "ttb", JAPANESE, "委員会は雨の朝"),
    ],
)
def test_phrases_are_found_in_other_scripts(need, language, font, direction, rows, phrase):
    face = ImageFont.truetype(need(next(FONTS.rglob(font), None), font), 40)

    def scan_with(rows):
        image = Image.new("L", (1000, 1000), 255)
        for at, row in enumerate(rows):
            place = (600 - 70 * at, 100) if direction == "ttb" else (100, 100 + 70 * at)
            ImageDraw.Draw(image).text(place, row, 0, face, direction=direction)
        return scan_of(image)

    output, _ = searchable(source := scan_with(rows), ocr_language=language)
    assert counts(output, phrase) == (1, 1)
    assert_on_its_ink(output, rows[0], *ink_of(source, scan_with(["", rows[1]])))
    assert phrase in pdffleet.convert_pdf(output, "ToText").text


@pytest.mark.parametrize(
    "seen, phrase",
    [
        (["野家の𠮷田さん", "𝒜𝓁𝓅𝒽𝒶"], "𠮷田さん 𝒜𝓁𝓅𝒽𝒶"),
        (["الصباح،", "في", "الميناء", "لجنة"], "لجنة الميناء في الصباح"),
        (["הוועדה", "נפגשה", "ב-2024"], "2024"),
    ],
)
def test_any_character_can_be_stored(seen, phrase):
    """Tesseract's usual languages have none beyond the BMP, so the words are given. PDFium extracts those, but
    its own search finds them in no PDF.
    """
    size = Path("a.pdf").write_bytes(pdf(""))
    words = [ScannedWord(word, 60 * at, 60 * at + 55) for at, word in enumerate(seen)]
    with contextlib.ExitStack() as files:
        document = EditablePdf(PdfFile("a.pdf", size), ConvertOptions(), files)
        document.add(Page(1, 612, 792, [], overlay=Overlay([ScannedLine(72, 700, 0, 12, words)])))
        document.save("out.pdf")
    output = Path("out.pdf").read_bytes()
    assert phrase in poppler(output) and phrase in pdfium_text(output)
