"""Public PDFs. The expected values are model-labelled, from the rendered pages and poppler's text."""

import re
import shutil
import unicodedata
from collections import Counter

import pypdfium2
import pytest

import pdffleet
from support.pages import parse, texts
from support.running import output_of


@pytest.fixture(scope="module")
def made(corpus, tmp_path_factory):
    """Each file's error, or its text and its HTML."""
    folder, outputs = tmp_path_factory.mktemp("corpus"), {}
    for row in pdffleet.run(corpus, folder / "out", op=["ToText", "ToHTML"]):
        outputs.setdefault(row["url"], []).append(
            row["error"] or (folder / row["outputs"][0]).read_text(encoding="utf-8")
        )
    return outputs


def letters(text):
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKD", text).replace("ı", "i")))


def test_every_page_is_valid_and_has_the_words_of_its_text_in_order(made):
    for name, (text, markup) in made.items():
        if markup.startswith("<"):
            page = parse(markup)
            body = "".join(page.find("body").itertext())
            assert not re.search(r"[\0-\x08\x0b-\x1f\x7f-\x9f\xad\ufffe]", text), name
            words, markers = iter(text.split()), 0
            for word in body.split():  # the text has each item's marker as well
                while next(words) != word:
                    markers += 1
            assert markers + len(list(words)) <= len(texts(page, "li")), name


def test_the_text_has_the_letters_that_pdfium_sees(made, corpus):
    differing = {}
    for name, (text, markup) in made.items():
        if markup.startswith("<"):
            with pypdfium2.PdfDocument(corpus / name) as document:
                page = document[0]
                seen, typed_on = (
                    letters(page.get_textpage().get_text_bounded()),
                    pypdfium2.raw.FPDFPage_GetAnnotCount(page),
                )
            lost, added = seen - letters(text), Counter() if typed_on else letters(text) - seen
            if lost or added:
                differing[name] = (lost, added)
    # These print their text twice, or set bullets as letters of Wingdings.
    assert set(differing) == {"pdfplumber/issue-71-duplicate-chars-2.pdf", "pdfplumber/issue-842-example.pdf"}
    assert not any(added for _, added in differing.values())


@pytest.mark.parametrize(
    ("name", "in_order"),
    [
        (
            "sample-files/multicolumn.pdf",
            ["Abstract", "consectetuer adipiscing elit", "Nam dui ligula", "Quisque ullamcorper"],
        ),
        ("sample-files/libreoffice-form.pdf", ["Alice", "Bob"]),
        (
            "pdfplumber/federal-register-2020-17221.pdf",
            ["SUMMARY:", "DATES:", "ADDRESSES:", "SUPPLEMENTARY INFO", "Soekarno-\n"],
        ),
        ("docling/right_to_left_01.pdf", ["تحسين الإنتاجية وحل المشكلات"]),
        ("pdfplumber/password-example.pdf", ["password_required"]),
        ("pdfplumber/empty.pdf", ["not_pdf"]),
    ],
)
def test_text_of_known_files(made, name, in_order):
    assert re.search(".*".join(map(re.escape, in_order)), made[name][0], re.DOTALL)


@pytest.mark.parametrize(
    ("name", "path", "expected"),
    [
        ("sample-files/multicolumn.pdf", "h1", ["Two-Column Document with Lorem Ipsum"]),
        ("sample-files/libre-office-link.pdf", "a[@href]", ["a link to an awesome blog."]),
        ("sample-files/google-doc-document.pdf", "h1", ["Example document"]),
        ("sample-files/google-doc-document.pdf", "figure/img", [""]),
        ("sample-files/google-doc-document.pdf", "tr[3]/td[2]", ["Jakarta"]),
        ("pdfplumber/word365_structure.pdf", "h1", ["Titre"]),
        ("pdfplumber/word365_structure.pdf", "ul/li", ["Liste", "Liste 2", "Liste 3"]),
        ("pdfplumber/word365_structure.pdf", "ol/li", ["Liste numérotée"] * 2),
        ("pdfplumber/word365_structure.pdf", "tr[3]/*", ["Linge 2", "Belette", "Bibitte"]),
        ("pdfplumber/pdf_structure.pdf", "ol/li/ol/li", ["Énumération imbriquée"]),
        ("pdfplumber/ca-warn-report.pdf", "tr[4]/*[2]", ["Effective"]),
    ],
)
def test_html_of_known_files(made, name, path, expected):
    assert texts(parse(made[name][1]), path) == expected


@pytest.mark.parametrize("name", ["ocr_test.pdf", "ocr_test_rotated_90.pdf"])
def test_scans_are_read(corpus, need, name):
    need(shutil.which("tesseract"), "Tesseract")
    (row,) = pdffleet.run([f"ToText\t{corpus / 'docling' / name}"], "out", ocr="auto")
    assert "Docling bundles PDF document conversion" in output_of(row)


def test_a_pdf_with_an_unknown_font_is_not_affected_by_the_one_before(corpus):
    lines = [f"{op}\t{corpus / 'pdfplumber/issue-912.pdf'}" for op in ("ToText", "ToHTML")]
    others = [
        f"ToImage\t{corpus / 'pdfplumber' / name}" for name in ("2023-06-20-PV.pdf", "malformed-from-issue-932.pdf")
    ]
    alone = [output_of(row) for row in pdffleet.run(lines, "alone")]
    for number, other in enumerate(others):
        _, *after = pdffleet.run([other, *lines], f"after{number}", cores=1)
        assert [output_of(row) for row in after] == alone
