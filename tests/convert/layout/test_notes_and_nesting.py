"""Text that PDFium does not hand over: notes with no appearance stream, and forms that are nested very deep."""

import io

import pikepdf
import pytest

from pdffleet import convert_pdf
from support.documents.layout import said
from support.documents.pdfs import pdf, stream, text

HELVETICA = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
QUESTIONS = text("Berth wanted:") + text("Signed by the harbour master", y=600)


def note(words, rect="170 696 400 712", more=""):
    contents = f"/Contents <feff{words.encode('utf-16-be').hex()}>"
    return f"<< /Type /Annot /Subtype /FreeText /Rect [{rect}] /DA (/Helv 12 Tf 0 g) {contents} {more} >>"


def annotated(*notes, content=QUESTIONS, page="", **parts):
    return pdf(content, page=f"/Annots [{' '.join(notes)}] {page}", **parts)


def words(data):
    return [" ".join(line.split()) for line in said(data)]


@pytest.mark.parametrize("answer", ["North quay", "Łódź, причал 7", "北码头", "a" * 90])
def test_a_note_with_no_appearance_stands_in_place(answer):
    assert words(annotated(note(answer))) == [f"Berth wanted: {answer}", "Signed by the harbour master"]


def test_a_note_in_hebrew_is_in_logical_order():
    assert "רציף צפוני מספר 12 בנמל" in words(annotated(note("רציף צפוני מספר 12 בנמל", "72 650 400 666")))


@pytest.mark.parametrize("operation", ["ToText", "ToMarkdown", "ToHTML", "ToJSON"])
def test_every_format_has_the_note_once(operation):
    assert convert_pdf(annotated(note("Northquay", "250 596 400 612")), operation).text.count("Northquay") == 1


def test_a_note_of_several_lines_stays_in_its_box():
    long = "The north quay is wanted from the first of May until the storms set in, for two boats"
    found = words(annotated(note(f"Dear master,\r{long}", "72 620 250 690")))
    assert " ".join(found) == f"Berth wanted: Dear master, {long} Signed by the harbour master"


def test_a_note_on_a_rotated_page():
    data = annotated(note("North quay", "80 170 96 400"), content=f"0 1 -1 0 792 0 cm {QUESTIONS}", page="/Rotate 90")
    assert words(data)[0] == "Berth wanted: North quay"


def test_a_note_that_has_only_rich_text():
    rich = "/RC (<body><p>Fish &amp; <b>chips</b></p></body>)"
    assert words(annotated(note("", more=rich)))[0] == "Berth wanted: Fish & chips"


@pytest.mark.parametrize("more", ["/F 2", "/F 32", "/F 36 /AP << /N 3 0 R >>"])
def test_a_hidden_note_stays_out(more):
    look = stream(text("North quay", 2, 2), f"/Subtype /Form /BBox [0 0 230 16] /Resources << {HELVETICA} >>")
    assert words(annotated(note("North quay", more=more), objects=[look]))[0] == "Berth wanted:"


def test_a_field_with_no_appearance_gives_its_value():
    field = "<< /Subtype /Widget /FT /Tx /T (a) /V (North quay) /F 4 /Rect [170 696 400 712] /DA (/Helv 12 Tf 0 g) >>"
    data = annotated("3 0 R", objects=[field], catalog="/AcroForm << /Fields [3 0 R] >>")
    assert words(data)[0] == "Berth wanted: North quay"


def nested(depth, innermost, each="/X Do", entries="", others=(), **parts):
    """Page one draws a chain of forms, the last of which may draw the first again as /X."""

    def form(content, inner):
        resources = f"/Resources << {HELVETICA} /XObject << /X {inner} 0 R >> >>"
        return stream(content, f"/Subtype /Form /BBox [0 0 612 792] {entries} {resources}")

    forms = [*[form(each, 4 + level) for level in range(depth - 1)], form(innermost, 3)]
    first = text("Before") + "/X Do " + text("After", y=100)
    return pdf(first, *others, resources="/XObject << /X 3 0 R >>", objects=forms, **parts)


@pytest.mark.parametrize("depth", [40, 41, 100, 2000])
def test_text_in_deep_forms_is_read(depth):
    assert said(nested(depth, text("Deep", y=400))) == ["Before", "Deep", "After"]


def test_deep_forms_are_drawn_as_shallow_ones_are():
    unbalanced = "Q Q q 1 0 0 rg 100 300 900 20 re f " + text("Deep", y=400)
    deep, shallow = nested(60, unbalanced, entries="/Matrix [1 0 0 1 0 -1]"), "/Matrix [1 0 0 1 0 -30]"
    assert convert_pdf(deep, "ToImage").files == convert_pdf(nested(2, unbalanced, entries=shallow), "ToImage").files


def test_a_form_that_draws_itself_is_read_once():
    assert said(nested(3, text("Deep", y=400) + "1 0 0 1 0 -20 cm /X Do")) == ["Before", "Deep", "After"]


def test_deep_forms_in_a_locked_file_with_inherited_resources():
    with pikepdf.open(io.BytesIO(nested(50, text("Deep", y=400)))) as document:
        document.Root.Pages.Resources = document.pages[0].Resources
        del document.pages[0].obj["/Resources"]
        document.save(locked := io.BytesIO(), encryption=pikepdf.Encryption(user="key", owner="other"))
    assert convert_pdf(locked.getvalue(), "ToText", password="key").text.split() == ["Before", "Deep", "After"]


def test_forms_that_multiply_fail_their_page_alone():
    """PDFium follows the first 40, and the 30 after those would draw the last a billion times."""
    with pikepdf.open(io.BytesIO(nested(71, text("Deep"), others=[text("Second")]))) as document:
        form = document.pages[0].obj
        for level in range(70):
            form = form.Resources.XObject.X
            form.write(b"/X Do /X Do" if level >= 40 else b"/X Do")
        document.save(saved := io.BytesIO())
    result = convert_pdf(saved.getvalue(), "ToText", pages="all")
    assert (result.text.split()[-1], result.failed_pages) == ("Second", [1])
