"""Public PDFs. The expected values are model-labelled, from the rendered pages and poppler's text."""

import re
import shutil
import unicodedata
from collections import Counter

import pypdfium2
import pytest

import pdffleet
from support.documents.pages import parse, texts
from support.running import output_of

ERRORS = {
    "pdfplumber/empty.pdf": "not_pdf",
    "pdfplumber/password-example.pdf": "password_required",
    "sample-files/libreoffice-writer-password.pdf": "password_required",
    "sample-files/unreadablemetadata.pdf": "corrupt_pdf",
}


@pytest.fixture(scope="module")
def rows(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    return folder, list(pdffleet.run(corpus, folder / "out", op=["ToText", "ToHTML"], pages=1))


@pytest.fixture(scope="module")
def made(rows):
    """The text and the HTML of each file that should convert."""
    folder, all_rows = rows
    outputs = {}
    for row in all_rows:
        if row["url"] not in ERRORS:
            assert not row["error"], row
            outputs.setdefault(row["url"], []).append((folder / row["outputs"][0]).read_text(encoding="utf-8"))
    return outputs


def test_only_the_locked_and_broken_files_fail(rows):
    _, all_rows = rows
    failed = [(row["url"], row["error"]) for row in all_rows if row["error"]]
    assert sorted(failed) == sorted([*ERRORS.items()] * 2)  # as text and as HTML


def letters(text):
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKD", text).replace("ı", "i")))


def on_the_line(text):
    """Without what plain text has for a power."""
    return re.sub("[()^]", "", unicodedata.normalize("NFKC", text)).replace("−", "-").replace("–", "-")


def test_every_page_is_valid_and_has_the_words_of_its_text_in_order(made):
    for name, (text, markup) in made.items():
        page = parse(re.sub("<del>.*?</del>", "", markup))
        if "<math" in markup:  # plain text spells a formula in other signs, but with the same letters and digits
            described = "".join(image.get("alt") for image in page.iter("img"))
            shown = letters("".join(page.find("body").itertext()))
            assert shown <= letters(text) <= shown + letters(described), name
            continue
        body = "".join(page.find("body").itertext()).replace("[Page 1 has no text and no picture]", "")
        assert not re.search(r"[\0-\x08\x0b-\x1f\x7f-\x9f\xad\ufffe]", text), name
        words, labels = iter(on_the_line(text).split()), 0
        for word in on_the_line(body).split():  # the text has the labels of items and of pictures as well
            while next(words) != word:
                labels += 1
        described = sum(len(image.get("alt").split()) for image in page.iter("img"))
        assert labels + len(list(words)) <= len(texts(page, "li")) + described, name


def test_the_text_has_the_letters_that_pdfium_sees(made, corpus):
    differing = {}
    for name, (text, _) in made.items():
        with pypdfium2.PdfDocument(corpus / name) as document:
            page = document[0]
            seen, typed_on = (
                letters(page.get_textpage().get_text_bounded()),
                pypdfium2.raw.FPDFPage_GetAnnotCount(page),
            )
        lost, added = seen - letters(text), Counter() if typed_on else letters(text) - seen
        if lost or added:
            differing[name] = (lost, added)
    # These print their text twice, set bullets as letters of Wingdings, or clip what overflows a cell.
    known = ("issue-71-duplicate-chars-2.pdf", "issue-842-example.pdf", "issue-912.pdf")
    hiding = ("annotations.pdf", "federal-register-2020-17221.pdf")
    mended = ("habibi.pdf", "habibi-oneline-cmap.pdf", "habibi-rotated.pdf")  # their fonts know better than their maps
    assert {name.partition("/")[2] for name in differing} == {*known, *hiding, *mended}
    assert not any(added for name, (_, added) in differing.items() if not name.endswith(mended))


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
        ("pdfplumber/150109DSP-Milw-505-90D.pdf", ["☐ Female ☒ Male", "☒ Yes ☐ No Criminal charges filed?"]),
        ("pdfplumber/scotus-transcript-p1.pdf", ["came on for oral", "\nargument before the Supreme Court"]),
        ("docling/right_to_left_01.pdf", ["تحسين الإنتاجية وحل المشكلات"]),
    ],
)
def test_text_of_known_files(made, name, in_order):
    assert re.search(".*".join(map(re.escape, in_order)), made[name][0], re.DOTALL)


@pytest.mark.parametrize(
    ("name", "path", "expected"),
    [
        ("sample-files/multicolumn.pdf", "h1", ["Two-Column Document with Lorem Ipsum"]),
        ("sample-files/libre-office-link.pdf", "a[@href]", ["a link to an awesome blog"]),
        ("sample-files/google-doc-document.pdf", "h1", ["Example document"]),
        ("sample-files/google-doc-document.pdf", "figure/img", [""]),
        ("sample-files/google-doc-document.pdf", "tbody/tr[2]/td[2]", ["Jakarta"]),
        ("pdfplumber/word365_structure.pdf", "h1", ["Titre"]),
        ("pdfplumber/word365_structure.pdf", "ul/li", ["Liste", "Liste 2", "Liste 3"]),
        ("pdfplumber/word365_structure.pdf", "ol/li", ["Liste numérotée"] * 2),
        ("pdfplumber/word365_structure.pdf", "tbody/tr[2]/*", ["Linge 2", "Belette", "Bibitte"]),
        ("pdfplumber/pdf_structure.pdf", "ol/li/ol/li", ["Énumération imbriquée"]),
        ("pdfplumber/figure_structure.pdf", "figure/figcaption", ["Figure 1: Chart"]),
        ("pdfplumber/issue-203-decimalize.pdf", "figure/img", [""]),
        ("pdfplumber/senate-expenditures.pdf", "tbody/tr[1]/td[7]", ["37,499.96"]),
        ("pdfplumber/ag-energy-round-up-2017-02-24.pdf", "tbody/tr[2]/td[5]", ["Iowa Ethanol"]),
        ("pdfplumber/ca-warn-report.pdf", "thead/tr[4]/*[2]", ["Effective"]),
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
