"""Operations share a reading of each page, and yet none depends on another."""

import itertools
import os
import textwrap
from pathlib import Path

import pytest

import pdffleet
from pdffleet.convert import conversion, extract
from pdffleet.job.recorder import ERROR_LOG_BYTES
from pdffleet.model.formats import FORMATS
from pdffleet.options.parts import ConvertOptions
from support.documents import pdfs
from support.documents.pages import parse, texts
from support.running import ROOT, cli, output_of, rows_of, write_list

LINK = "<< /Subtype /Link /Rect [70 697 300 712] /A << /S /URI /URI (https://example.org/) >> >>"
FIELD = "<< /Subtype /Widget /FT /Tx /T (n) /V (FILLED) /F 4 /DA (/Helv 20 Tf 0 g) /Rect [72 600 300 640] >>"
CONVERSIONS = [name for name, row in FORMATS.items() if row.writer]
FORM = pdfs.pdf(
    *[pdfs.text("A link")] * 3,
    page=f"/Annots [3 0 R {LINK}]",
    catalog="/AcroForm << /Fields [3 0 R] /NeedAppearances true >>",
    objects=[FIELD],
)
UNKNOWN_FONT = pdfs.pdf(
    *(
        pdfs.text(words, font="N", size=size)
        for words, size in (("Wide WWW", 40), ("narrow illicit", 9), ("Mixed", 20))
    ),
    fonts="/N << /Type /Font /Subtype /Type1 /BaseFont /Nonesuch /FirstChar 87 /LastChar 87 /Widths [400] >>",
)


def made_by(folder, operations, name, **options):
    rows = pdffleet.run(folder, name, op=operations, pages="1-3", dpi=30, **options)
    return {
        (row["url"], row["operation"]): (row["error"], row["warnings"], [Path(p).read_bytes() for p in row["outputs"]])
        for row in rows
    }


def assert_independent(folder, sizes):
    alone = {}
    for operation in CONVERSIONS:
        alone |= made_by(folder, [operation], operation)
    for size in sizes:
        for operations in itertools.combinations(CONVERSIONS, size):
            together = made_by(folder, operations, "".join(operations))
            assert [key for key, value in together.items() if value != alone[key]] == []
    return alone


@pytest.mark.slow
def test_an_output_is_the_same_whatever_else_was_asked():
    Path("in").mkdir()
    files = {"form": FORM, "font": UNKNOWN_FONT, "scan": pdfs.scan(["A scan"])}
    for name, data in (files | {"guide": (ROOT / "examples/field-guide.pdf").read_bytes()}).items():
        Path(f"in/{name}.pdf").write_bytes(data)
    page = parse(assert_independent("in", (2, len(CONVERSIONS)))["form.pdf", "ToHTML"][2][0].decode())
    assert texts(page, "section//a") == ["A link"] * 3 and texts(page, "section") == ["A link FILLED"] * 3


def test_so_is_each_of_the_corpus(corpus):
    assert_independent(corpus, [len(CONVERSIONS)])


def test_each_page_is_read_once(monkeypatch):
    read, pages = extract.read, []
    monkeypatch.setattr(extract, "read", lambda page, *rest: pages.append(page.number) or read(page, *rest))
    Path("a.pdf").write_bytes(pdfs.numbered_pages(3))
    pdf = conversion.PdfFile("a.pdf", os.path.getsize("a.pdf"))
    options = ConvertOptions(pages="all", ocr="auto")  # as ToSearchablePDF reads
    conversion.serve(conversion.Request(pdf, list(CONVERSIONS), options, "out"), lambda _: None)
    assert pages == [1, 2, 3]


@pytest.fixture
def sabotage(monkeypatch):
    """Runs a statement in each converter, in place of the HTML writer's work on a page that says Bad."""

    def plant(statement):
        Path("planted").mkdir()
        Path("planted/sitecustomize.py").write_text(
            textwrap.dedent(f"""
                import os
                from pdffleet.convert.writers.html.flowing import Writer
                add = Writer.add
                def sabotaged(self, page):
                    if "Bad" in repr(page):
                        {statement}
                    add(self, page)
                Writer.add = sabotaged""")
        )
        monkeypatch.setenv("PYTHONPATH", os.path.abspath("planted"), prepend=os.pathsep)
        Path("bad.pdf").write_bytes(pdfs.saying("Bad"))
        Path("good.pdf").write_bytes(pdfs.saying("Good"))

    return plant


@pytest.mark.parametrize(("statement", "error"), [("os.abort()", "convert_crash"), ("{}['oops']", "internal_error")])
def test_a_crash_or_a_fault_of_ours_is_blamed_on_its_own_operation(sabotage, statement, error):
    sabotage(statement)
    cli(write_list([f"{operation}\t{name}.pdf" for name in ("bad", "good") for operation in CONVERSIONS]), "out")
    rows = rows_of()
    assert [(row["line"], row["error"]) for row in rows if row["error"]] == [(3, error)]
    assert output_of(rows[1]) == "Bad\n"
    if error == "internal_error":
        assert "out_files/errors.log" in rows[2]["message"] and "damaged" not in rows[2]["message"]
        assert all(
            part in Path("out_files/errors.log").read_text(encoding="utf-8")
            for part in ("bad.pdf", "sabotaged", "'oops'")
        )


def test_the_error_log_is_bounded(sabotage):
    sabotage("raise ValueError('x' * 7000)")
    for number in range(300):
        Path(f"{number}.pdf").write_bytes(Path("bad.pdf").read_bytes() + b"%%%d" % number)
    cli(write_list([f"ToHTML\t{number}.pdf" for number in range(300)]), "out")
    sizes = [path.stat().st_size for path in Path("out_files").glob("errors.log*")]
    assert len(sizes) == 2 and max(sizes) <= ERROR_LOG_BYTES


def test_an_os_error_that_is_no_write_of_ours_stops_no_job(monkeypatch):
    Path("planted").mkdir()
    Path("planted/sitecustomize.py").write_text(
        "from PIL import Image\ndef refuse(*_, **__): raise OSError('encoder error')\nImage.Image.save = refuse"
    )
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("planted"), prepend=os.pathsep)
    Path("a.pdf").write_bytes(pdfs.scan(["A scan"]))
    cli(write_list(["ToHTML\ta.pdf", "ToImage\ta.pdf", "ToText\ta.pdf"]), "out", "--image-format", "jpeg")
    assert [row["error"] for row in rows_of()] == ["internal_error", "internal_error", None]


def test_a_fault_of_ours_in_a_download_costs_one_line(site, monkeypatch):
    monkeypatch.setattr("pdffleet.fetch.sniff.not_a_pdf", lambda *_: 1 / 0)
    report = pdffleet.run([f"ToText\thttp://me:s3cret@{site.host}/{route}/a" for route in ("html", "pdf")], "out")
    log = Path("out_files/errors.log").read_text(encoding="utf-8")
    assert report.errors == {"internal_error": 1} and "ZeroDivisionError" in log and "s3cret" not in log
