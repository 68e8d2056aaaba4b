"""Pages that have text of their own: no word is found twice, and nothing hidden comes to light."""

import io
import zlib

import pikepdf
import pytest
from PIL import Image
from readers import PRINT, ROWS, SIZE, counts, edited, pdfium_hits, pdfium_text, poppler, searchable

import pdffleet
from support.documents.pdfs import HARBOUR, image_of, lines, mapped, pdf, picture, scanned, stream, text

pytestmark = pytest.mark.slow

PAGE = image_of(pdf(lines(HARBOUR, 20, 130), media="0 0 480 160"))
PAGE_SIZE = 480, 160
MISREAD = [
    "The harbour c0mmittee m3t on a w;et rnorn1ng to rev!ew the dr3dging pl4n and agr3ed that the",
    "n0rthern ch4nnel sh0uld be cle4red bef0re the aut!mn st0rms arr1ve. Memb3rs ask3d for a sec0nd",
    "surv3y of the old sea w4ll, s1nce sev3ral st0nes had sh1fted dur1ng the w1nter and the rep4ir",
]
SHIFTED = {chr(code): chr(code + 3) for code in range(0x21, 0x7B)}


def once_and_for_all(source, **options):
    output, warnings = searchable(source, **options)
    assert output != source and searchable(output, **options)[0] == output
    return output, warnings


def assert_reads(output, *rows):
    for found in (poppler(output), pdfium_text(output), pdffleet.convert_pdf(output, "ToText").text):
        assert sorted(found.split()) == sorted(" ".join(rows).split())
    assert [counts(output, row) for row in rows] == [(1, 1)] * len(rows)


@pytest.mark.parametrize("ocr", ["off", "force"])
def test_a_typed_stamp_on_a_scan_stays_as_it_is(ocr):
    output, _ = once_and_for_all(scanned(PAGE, text("Received in May", 20, 20), PAGE_SIZE), ocr=ocr)
    assert_reads(output, *HARBOUR, "Received in May")


def test_a_scan_of_few_words_is_done_once_but_may_be_read_in_another_language():
    wrong, _ = once_and_for_all(scanned(PRINT, size=SIZE), ocr_language="rus")
    assert counts(wrong, "morning") == (0, 0)
    assert_reads(once_and_for_all(wrong, ocr="force")[0], *ROWS)


@pytest.mark.parametrize("angle", [0, 2])
def test_a_pasted_picture_of_text_is_read_in_its_place(angle):
    image = PAGE.rotate(angle, Image.Resampling.BICUBIC, fillcolor=255)
    typed = lines([f"Typed line number {n} goes on for long enough to be most of this page" for n in range(20)])
    source = picture(image.tobytes(), *image.size, typed + "q 480 0 0 160 60 200 cm /P Do Q")
    output, warnings = once_and_for_all(source)
    assert (counts(output, "dredging"), counts(output, "number 7 goes"), warnings) == ((1, 1), (1, 1), ["ocr"])
    ((left, top, right, bottom),) = pdfium_hits(output, "budget")
    drawn = image_of(source, 72)
    under, beside = (
        drawn.crop((612 * left, 792 * y0, 612 * right, 792 * y1))
        for y0, y1 in ((top, bottom), (bottom + 0.002, bottom + 0.01))
    )
    assert under.getextrema()[0] < 150 and beside.getextrema()[0] > 200


def test_a_garbled_font_gives_way_to_what_it_shows():
    output, _ = once_and_for_all(mapped(lines(HARBOUR, font="U") + text("A sound heading", y=740, font="B"), SHIFTED))
    assert_reads(output, *HARBOUR, "A sound heading")


@pytest.mark.parametrize("kind", ["unpainted", "in a form", "transparent", "under the scan"])
def test_a_poor_old_layer_is_replaced(kind):
    old, stamp = lines(MISREAD, 20, 130), text("Received in May", 20, 20, font="B")
    entries = f"/Subtype /Image /Width {PAGE.width} /Height {PAGE.height} /ColorSpace /DeviceGray /BitsPerComponent 8"
    objects = [stream(zlib.compress(PAGE.tobytes()), entries + " /Filter /FlateDecode")]
    objects.append(stream(old, "/Subtype /Form /BBox [0 0 480 160]"))
    layer = {"unpainted": f"3 Tr {old}", "in a form": "3 Tr /L Do", "transparent": f"/T gs {old}"}.get(kind, old)
    content = f"q {layer} Q q 480 0 0 160 0 0 cm /P Do Q {stamp}"
    resources = "/XObject << /P 3 0 R /L 4 0 R >> /ExtGState << /T << /ca 0 >> >>"
    output, _ = once_and_for_all(pdf(content, resources=resources, objects=objects, media="0 0 480 160"))
    assert_reads(output, *HARBOUR, "Received in May")


def test_a_good_old_layer_stays_unless_ocr_is_forced():
    source = scanned(PAGE, "3 Tr " + lines([row.replace("wet", "dry") for row in HARBOUR], 20, 130), PAGE_SIZE)
    assert searchable(source) == (source, [])
    assert_reads(once_and_for_all(source, ocr="force")[0], *HARBOUR)


def test_painted_text_that_runs_on_from_an_old_layer_keeps_its_place():
    old = "BT /F 10 Tf 20 20 Td 3 Tr (Stale words ) Tj 0 Tr (Received in May) Tj ET"
    output, _ = searchable(scanned(PAGE, old, PAGE_SIZE), ocr="force")
    assert [counts(output, phrase) for phrase in ("Stale", "Received in May")] == [(0, 0), (1, 1)]


def test_forced_ocr_replaces_only_the_typed_text_that_it_contradicts():
    sound = pdf(lines(HARBOUR))
    assert searchable(sound, ocr="force") == (sound, [])
    assert counts(searchable(sound, ocr="force", ocr_language="heb")[0], "dredging plan") == (1, 1)
    swapped = mapped(lines(HARBOUR, font="U") + text("A sound heading", y=740, font="B"), {"a": "e", "e": "a"})
    assert_reads(once_and_for_all(swapped, ocr="force")[0], *HARBOUR, "A sound heading")


@pytest.mark.parametrize("cover", ["drawn", "annotation"])
def test_words_under_a_black_box_do_not_become_text(cover):
    def annotate(document):
        look = document.make_stream(b"0 g 0 0 1 1 re f", Subtype=pikepdf.Name.Form, BBox=[0, 0, 1, 1])
        box = {"/Subtype": pikepdf.Name.Square, "/Rect": [76, 127, 123, 139], "/F": 4, "/AP": {"/N": look}}
        document.pages[0].Annots = [document.make_indirect(box)]

    source = scanned(PAGE, "0 g 76 127 47 12 re f" if cover == "drawn" else "", PAGE_SIZE)
    output, _ = searchable(source if cover == "drawn" else edited(source, annotate))
    assert [counts(output, word) for word in ("harbour", "committee", "redacted", "wet")] == [
        (1, 1),
        (0, 0),
        (0, 0),
        (1, 1),
    ]


def test_text_that_the_source_hides_is_flagged():
    source = pdf(lines(HARBOUR) + "1 g " + text("Secret words", y=500))
    assert searchable(source) == (source, ["hidden_text"])


@pytest.mark.parametrize("ocr", ["off", "force"])
def test_the_value_of_a_field_is_not_copied_into_the_page(ocr):
    def add_field(document):
        font = document.pages[0].Resources.Font
        look = document.make_stream(text("Filled answer", 2, 4).encode(), Subtype=pikepdf.Name.Form)
        look.BBox, look.Resources = [0, 0, 100, 16], {"/Font": font}
        field = {"/Subtype": pikepdf.Name.Widget, "/FT": pikepdf.Name.Tx, "/T": "name", "/V": "Filled answer"}
        field = document.make_indirect(field | {"/Rect": [20, 20, 120, 36], "/F": 4, "/AP": {"/N": look}})
        document.pages[0].Annots, document.Root.AcroForm = [field], {"/Fields": [field]}

    output, _ = searchable(edited(scanned(PAGE, size=PAGE_SIZE), add_field), ocr=ocr)
    assert (counts(output, "Filled"), counts(output, HARBOUR[0])) == ((1, 0), (1, 1))  # only poppler reads fields
    with pikepdf.open(io.BytesIO(output)) as document:
        assert document.Root.AcroForm.Fields[0] == document.pages[0].Annots[0]
        assert document.Root.AcroForm.Fields[0].V == "Filled answer"
