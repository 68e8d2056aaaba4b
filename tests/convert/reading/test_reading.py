"""A page is read once, into spans, and is drawn only where its objects leave a doubt."""

import contextlib
import io
import random
from pathlib import Path
from unittest import mock

import pytest

import pdffleet
from pdffleet.convert.conversion import serve
from pdffleet.convert.layout import conventions
from pdffleet.convert.layout.stages import lay_out
from pdffleet.convert.marks import words_in
from pdffleet.convert.pdfium import fonts, objects
from pdffleet.convert.pdfium.document import Document, Page
from pdffleet.convert.pdfium.reading.reader import read_marks
from pdffleet.convert.pdfium.source import Source
from pdffleet.model.content.plain_text import text_of_blocks
from pdffleet.model.conversion import PdfFile, Request
from pdffleet.options.parts import ConvertOptions
from support.documents import pdfs
from support.documents.layout import grid, said
from support.documents.pdfs import HARBOUR, lines, pdf, stream, text

FORM = "/Subtype /Form /BBox [0 0 612 792]"
NOTE = "/Annots [<< /Subtype /FreeText /Rect [72 100 300 130] /Contents (Note) /DA (/Helv 12 Tf) /AP << /N 3 0 R >> >>]"
NOTE_APPEARANCE = stream(text("Typed note", 2, 10), "/Subtype /Form /BBox [0 0 228 30]")
CHART = "".join(f"100 300 m 200 {300 + 20 * step} 300 {500 - 9 * step} 500 600 c S " for step in range(9))


def unknown_font(key, flags, stem, widths=""):
    descriptor = f"<< /Flags {flags} /StemV {stem} /ItalicAngle 0 /Ascent 700 /Descent -200 /CapHeight 700 >>"
    return f"/{key} << /Type /Font /Subtype /Type1 /BaseFont /Nowhere{key} {widths} /FontDescriptor {descriptor} >>"


@contextlib.contextmanager
def first_page(data):
    Path("page.pdf").write_bytes(data)
    fonts.use(None)
    with contextlib.closing(Document(PdfFile("page.pdf", len(data)), None)) as document:
        yield document.page(1)


def converted(data, *operations):
    """Returns each operation's warnings and files, as made in this process."""
    Path("in.pdf").write_bytes(data)
    request = Request(PdfFile("in.pdf", len(data)), list(operations), ConvertOptions(pages="all", dpi=40), "out")
    results = serve(request, lambda _: None).results
    assert not any(result.error or result.failed_pages for result in results)
    return {
        result.operation: (result.warnings, [Path("out" + made.name).read_bytes() for made in result.outputs])
        for result in results
    }


def counting(owner, name):
    return mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def test_a_line_in_one_style_is_one_span_however_many_objects_draw_it():
    content = "BT /F 10 Tf 72 700 Td (The harbour com) Tj (mittee met) Tj /B 10 Tf ( today) Tj [( at)-3000(noon)] TJ ET"
    with first_page(pdf(content)) as page:
        spans = read_marks(page, with_links=False).spans
        assert [span.text for span in spans] == ["The harbour committee met", "today at", "noon"]
        words, glyphs = spans[0].words(), spans[1].glyphs()
        assert [word.text for word in words] == ["The", "harbour", "committee", "met"]
        assert [round(word.x0) for word in words] == [72, 92, 129, 178]
        assert [glyph.text for glyph in glyphs] == list("today at")
        assert [glyph.text for glyph in words[1].glyphs()] == list("harbour")
        assert (glyphs[0].x0, glyphs[-1].x1) == (spans[1].x0, spans[1].x1)
    assert spans[1].glyphs() == []  # its page is closed


def test_the_walk_has_each_objects_order_colour_opacity_and_clip():
    form = stream("0 0 1 rg 0 0 500 500 re f", FORM + " /Matrix [1 0 0 1 100 0]")
    content = text("Under") + "q /Half gs 1 0 0 rg 70 690 90 30 re f Q q 150 50 100 100 re W n /X Do Q " + text("Over")
    resources = "/XObject << /X 3 0 R >> /ExtGState << /Half << /ca 0.5 >> >>"
    with first_page(pdf(content, objects=[form], resources=resources)) as page:
        drawn = [each for each in page.objects.all if each.kind != objects.FORM]
        assert [each.order for each in drawn] == [0, 1, 3, 4]
        assert [each.fill() for each in drawn] == [(0, 255), (0xFF0000, 128), (0x0000FF, 255), (0, 255)]
        assert [clip and clip.rect for clip in map(objects.PageObject.clip, drawn)] == [
            None,
            None,
            (150, 50, 250, 150),
            None,
        ]


def test_text_in_forms_nested_twenty_deep_is_read():
    forms = [stream("/X Do", f"{FORM} /Resources << /XObject << /X {4 + depth} 0 R >> >>") for depth in range(20)]
    innermost = stream(text("Deep down"), FORM)
    assert said(pdf("/X Do", objects=[*forms, innermost], resources="/XObject << /X 3 0 R >>")) == ["Deep down"]


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("(H) Tj {down} (1) Tj {level} (,H) Tj {down} (2) Tj", "H<sub>1</sub>,H<sub>2</sub>"),
        ("(H) Tj {down} (2) Tj {level} (O) Tj", "H<sub>2</sub>O"),
        ("(\\() Tj /C 10 Tf (x) Tj /F 10 Tf (\\)) Tj", "(`x`)"),
    ],
)
def test_a_change_of_setting_inside_a_word_is_kept(shown, expected):
    shown = shown.format(down="/F 7 Tf -2 Ts", level="/F 10 Tf 0 Ts")
    data = pdf(f"BT /F 10 Tf 72 700 Td (Between the two of ) Tj {shown} /F 10 Tf 0 Ts ( there is none.) Tj ET")
    assert pdffleet.convert_pdf(data, "ToMarkdown").text == f"Between the two of {expected} there is none.\n"


def random_content(chance):
    content, y = "", 740
    for _ in range(5):
        if chance.random() < 0.3:
            rows = [["Name of berth", "Depth in m", "Ships a day"], *[["North quay", "12.5", "1 204"]] * 3]
            content += grid(rows, [72, 220, 340], y)
        elif chance.random() < 0.3:
            content += lines([f"{number}. {row[:60]}" for number, row in enumerate(HARBOUR, 1)], y=y)
        else:
            content += text("Dredging the channel", 72, y + 20, 14, "B") * chance.randrange(2)
            content += "".join(lines([row[:48] for row in HARBOUR], x, y) for x in (72, 330)[: chance.randint(1, 2)])
        y -= 120
    return content


def test_layout_gives_the_same_for_spans_as_for_their_words():
    for seed in range(25):
        with first_page(pdf(random_content(random.Random(seed)))) as page:
            whole, cut = read_marks(page, with_links=False), read_marks(page, with_links=False)
            cut.spans = words_in(cut.spans)
            assert len(cut.spans) > 2 * len(whole.spans)
            one, other = lay_out(whole, 1).blocks, lay_out(cut, 1).blocks
        assert [(block.kind, block.box) for block in one] == [(block.kind, block.box) for block in other], seed
        assert text_of_blocks(one, "\n") == text_of_blocks(other, "\n"), seed


def pages_with_notes_charts_and_unknown_fonts(count):
    """Drawing the narrow, heavy font changes how the other, which states no widths, would be measured."""
    narrow = "/FirstChar 97 /LastChar 97 /Widths [300]"
    own_fonts = "".join(unknown_font(f"U{page}", 32, 80) for page in range(count)) + unknown_font("N", 32, 170, narrow)
    contents = [
        text(HARBOUR[0][:60], font=f"U{page}") + CHART + text("aaaa", 200, 400, font="N") for page in range(count)
    ]
    return pdf(*contents, page=NOTE, fonts=own_fonts, objects=[NOTE_APPEARANCE])


def test_a_document_is_not_reopened_nor_pdfium_restarted_for_each_page():
    fonts.use(None)
    with counting(Source, "load") as loads, counting(fonts._Library, "__init__") as restarts:
        made = converted(pages_with_notes_charts_and_unknown_fonts(6), "ToHTML", "ToImage")
    assert (loads.call_count, restarts.call_count) == (2, 0)  # once to read it, and once to draw its notes
    assert made["ToHTML"][1][0].count(b"Typed note") == made["ToHTML"][1][0].count(b"<img") == 6


def test_drawing_a_page_changes_no_other_output():
    data, operations = pages_with_notes_charts_and_unknown_fonts(3), ("ToJSON", "ToHTML", "ToImage")
    alone = {name: converted(data, name)[name] for name in operations}
    assert converted(data, *operations) == alone
    assert converted(data, "ToJSON")["ToJSON"] == alone["ToJSON"]


def as_fax(data):
    pdfs.image_of(data, 300).convert("1").save(scan := io.BytesIO(), "pdf", resolution=300)
    return scan.getvalue()


@pytest.mark.parametrize(
    ("make", "drawings", "warnings"),
    [
        (lambda: pdf(text("Figure 1") + CHART), 0, []),
        (lambda: pdfs.picture(b"\x80" * 16, 4, 4, text("Title") + "612 0 0 600 0 0 cm /P Do"), 0, []),
        (lambda: pdf("72 740 m 540 740 l S"), 0, ["no_text:blank"]),
        (lambda: as_fax(pdf(lines(HARBOUR * 12))), 0, ["no_text"]),
        (lambda: as_fax(pdf("")), 2, ["no_text:blank"]),
    ],
    ids=["chart", "tint", "rule", "fax", "blank fax"],
)
def test_a_page_is_drawn_only_where_its_objects_leave_a_doubt(make, drawings, warnings):
    data = make()
    with counting(Page, "draw") as draw:
        assert converted(data, "ToText")["ToText"][0] == warnings
    assert draw.call_count == drawings


def test_the_background_of_slides_is_looked_at_once():
    background = stream(
        bytes(range(55, 255)) * 300,
        "/Subtype /Image /Width 200 /Height 300 /BitsPerComponent 8 /ColorSpace /DeviceGray",
    )
    slides = ["q 612 0 0 792 0 0 cm /P Do Q " + text(f"Slide {number}") for number in range(5)]
    with counting(Page, "draw") as draw:
        made = converted(pdf(*slides, objects=[background], resources="/XObject << /P 3 0 R >>"), "ToText")
    assert (draw.call_count, made["ToText"][0]) == (2, [])  # for print in it, and for text of its colour


def test_a_picture_that_every_page_repeats_is_looked_at_once():
    image = pdfs.image_of(pdf(lines(HARBOUR, 10, 60), media="0 0 450 80"), 150).convert("L")
    size = f"/Width {image.width} /Height {image.height}"
    picture = stream(image.tobytes(), f"/Subtype /Image {size} /BitsPerComponent 8 /ColorSpace /DeviceGray")
    pages = [lines(HARBOUR * 3) + f"q 450 0 0 80 72 300 cm /P Do Q 72 {90 + at} 50 50 re f" for at in range(4)]
    with counting(Page, "draw") as draw:
        made = converted(pdf(*pages, objects=[picture], resources="/XObject << /P 3 0 R >>"), "ToText")
    assert (draw.call_count, made["ToText"][0]) == (1, ["no_text:picture"])


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_print_in_a_picture_is_found_in_any_corner_of_a_turned_page(turn):
    image = pdfs.image_of(pdf(lines(HARBOUR * 5, 10, 280), media="0 0 450 300"), 150)
    content = text("Appendix", 72, 740) + "450 0 0 300 150 20 cm /P Do"
    data = pdfs.picture(image.convert("L").tobytes(), *image.size, content, page=f"/Rotate {turn}")
    assert converted(data, "ToText")["ToText"][0] == ["no_text"]


@pytest.mark.parametrize(
    ("title", "depth", "is_sure"),
    [
        ("3.1 Method", 2, True),
        ("IV. Results", 1, True),
        ("Appendix B", 1, True),
        ("2 Method", 1, True),
        ("12 ships", 1, False),
        ("A wet morning", 1, False),
    ],
)
def test_a_section_number_has_a_depth_and_may_be_in_doubt(title, depth, is_sure):
    number = conventions.section_number(title)
    assert (number.depth, number.is_sure) == (depth, is_sure)


def test_page_numbers_and_footnotes_are_told_from_their_likes():
    assert list(filter(conventions.is_page_number, ["7", "-7-", "A-7", "xii", "XII", "civil", "7a"])) == [
        "7",
        "-7-",
        "A-7",
        "xii",
        "XII",
    ]
    feet = ["* Not counted", "3 See the survey.", "[2] Ibid", "3 Annual report", "3.1 Method", "a wet morning"]
    assert list(filter(conventions.is_footnote, feet)) == feet[:3]
    assert list(filter(conventions.opens_footnote, feet)) == [*feet[:2], feet[3]]
