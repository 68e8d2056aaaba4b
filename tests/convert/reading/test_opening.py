"""Portfolios, XFA forms and files that have lost their index."""

import io
import random
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pikepdf
import pytest

import pdffleet
from pdffleet.convert.pdfium.opening import choice, qpdf
from support.documents import pdfs
from support.documents.pdfs import pdf, saying, stream, text
from support.running import output_of

PACKED = {"object_stream_mode": pikepdf.ObjectStreamMode.generate}
STYLES = {"plain": {}, "packed": PACKED, "linearized": {"linearize": True}, "both": {"linearize": True, **PACKED}}
OPERATIONS = ["ToText", "ToImage", "ToHTML", "ToMarkdown", "ToJSON"]
REPORT = pdfs.report(4)


def saved(data, **style):
    with pikepdf.open(io.BytesIO(data)) as document:
        document.save(file := io.BytesIO(), **style)
    return file.getvalue()


def lock(password, revision=6):
    return {"encryption": pikepdf.Encryption(user=password, owner="owner", R=revision)}


def holding(files, collection="/Collection << >>", pack=zlib.compress):
    objects = [stream(pack(data), "/Filter /FlateDecode") for data in files.values()]
    names = sorted(f"({name}) << /EF << /F {number} 0 R >> >>" for number, name in enumerate(files, 3))
    catalog = f"{collection} /Names << /EmbeddedFiles << /Names [{' '.join(names)}] >> >>"
    return pdf(text("Cover"), objects=objects, catalog=catalog)


def nested(depth):
    return holding({"a.pdf": nested(depth - 1)}) if depth else saying("Inside")


def without_index(data):
    last = list(re.finditer(rb"\d+ 0 obj", data))[-1].start()
    return data[:last] if b"/XRef" in data[last:] else data[: data.rindex(b"endobj") + 7]


def gist(row):
    return row["error"] or (output_of(row).strip(), row["warnings"])


def outputs(source, operations=OPERATIONS, **options):
    if isinstance(source, bytes):
        Path(name := f"{zlib.crc32(source)}.pdf").write_bytes(source)
        source = name
    rows = pdffleet.run([f"{each}\t{source}" for each in operations], f"out{zlib.crc32(source.encode())}", **options)
    return [(row["error"], row["warnings"], [Path(path).read_bytes() for path in row["outputs"]]) for row in rows]


@pytest.mark.parametrize("style", [{}, PACKED, PACKED | lock(""), lock("secret", 4)])
def test_a_portfolio_of_one_pdf_gives_that_pdf(style):
    portfolio = saved(holding({"report.pdf": REPORT}), **style)
    assert outputs(portfolio, pages="all", password="secret") == outputs(REPORT, pages="all")


A, B, PART = saying("A"), saying("B"), ["placeholder"]
PORTFOLIOS = {
    "first": (holding({"b.pdf": B, "a.pdf": A}), ("A", PART)),
    "initial": (holding({"a.pdf": A, "b.pdf": B}, "/Collection << /D (b.pdf) >>"), ("B", PART)),
    "initial is no PDF": (holding({"a.txt": b"x", "b": B}, "/Collection << /D (a.txt) >>"), ("B", PART)),
    "folder": (holding({"<1>a.pdf": A}, "/Collection << /Folders << /ID 0 /Child << /ID 1 >> >> >>"), ("A", [])),
    "many others": (holding({f"{n}.csv": b"x" for n in range(500)} | {"z.pdf": B}), ("B", PART)),
    "first is cut": (holding({"a.pdf": A[:200], "b.pdf": B}), ("B", PART)),
    "locked member": (holding({"a.pdf": pdfs.locked("A", "secret")}), ("Cover", PART)),
    "no PDF": (holding({"a.txt": b"x"}), ("Cover", PART)),
    "empty": (pdf(text("Cover"), catalog="/Collection << >>"), ("Cover", PART)),
    "no indexes": (without_index(holding({"a.pdf": without_index(A)})), ("A", [])),
    "nested": (nested(choice.MOST_NESTED_PORTFOLIOS), ("Inside", [])),
    "nested too deep": (nested(choice.MOST_NESTED_PORTFOLIOS + 1), ("Cover", PART)),
    "mere attachments": (holding({"a.pdf": A, "invoice.xml": b"<a/>"}, collection=""), ("Cover", [])),
}


@pytest.mark.parametrize("case", PORTFOLIOS)
def test_which_pdf_of_a_portfolio_is_converted(convert, case):
    data, expected = PORTFOLIOS[case]
    assert gist(convert(data)) == expected


def test_a_member_that_unpacks_beyond_the_limit_is_passed_over(convert):
    def padded(data):
        packer, megabytes = zlib.compressobj(1), qpdf.MOST_UNPACKED_BYTES // 10**6 + 1
        return b"".join(map(packer.compress, [data, *[b" " * 10**6] * megabytes])) + packer.flush()

    assert gist(convert(holding({"a.pdf": A}, pack=padded))) == ("Cover", PART)


def test_long_documents_are_unpacked_and_repaired_for_every_run():
    long, operations = pdfs.numbered_pages(70), ["ToText", "ToImage"]
    whole = outputs(long, operations, pages="all", width=40)
    assert outputs(without_index(saved(long, **PACKED)), operations, pages="all", width=40) == whole
    inside = outputs(holding({"a.pdf": long, "b.pdf": B}), operations, pages="all", width=40)
    assert inside == [(None, PART, files) for _, _, files in whole]


def xfa(catalog="", rendering="forbidden", filler=()):
    packet = stream(f"<xdp><config><dynamicRender>{rendering}</dynamicRender></config></xdp>")
    form = f"<< /Fields [] /XFA {4 + len(filler)} 0 R >>"
    objects = [*filler[:1], form, *filler[1:], packet]
    return pdf(text("Page"), objects=objects, catalog=f"/AcroForm {4 if filler else 3} 0 R {catalog}")


@pytest.mark.parametrize(
    ("data", "warnings"),
    [
        (xfa("/NeedsRendering true"), PART),
        (saved(xfa("/NeedsRendering true"), **PACKED, **lock("")), PART),
        (xfa(rendering="required"), PART),
        (holding({"form.pdf": xfa("/NeedsRendering true")}), PART),
        (xfa(), []),
        (xfa("/NeedsRendering false"), []),
    ],
    ids=["dynamic", "encrypted", "only the XML says so", "in a portfolio", "static", "expressly static"],
)
def test_only_a_dynamic_xfa_form_is_a_placeholder(data, warnings):
    assert [each[:2] for each in outputs(data)] == [(None, warnings)] * len(OPERATIONS)


def test_links_that_are_read_by_range_give_the_same(site):
    filler = [stream(random.Random(seed).randbytes(3_000_000)) for seed in range(2)]
    large = pdfs.large(6)
    site.files = {
        "portfolio": holding({"a.pdf": large}),
        "bare": without_index(large),
        "cut": large[:-500_000],
        "xfa": xfa("/NeedsRendering true", filler=filler),
        "form": pdf(text("Page"), objects=[filler[0], "<< /Fields [] >>", filler[1]], catalog="/AcroForm 4 0 R"),
        "plain": pdf(text("Page"), objects=[filler[0], "<< >>", filler[1]]),
    }
    gists, requests = {}, {}
    for name in site.files:
        before = len(site.hits)
        (row,) = pdffleet.run([f"ToText\t{site.url}/ranged/{name}"], name, pages=1)
        gists[name], requests[name] = gist(row), len(site.hits) - before
    assert list(gists.values()) == [("Large", [])] * 2 + ["corrupt_pdf", ("Page", PART)] + [("Page", [])] * 2
    assert requests["form"] == requests["plain"] == 2


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.slow
def test_a_file_that_lacks_only_its_index_gives_the_same(style):
    data = saved(
        pdf(text("One"), text("Two"), objects=["<< /Title (Tides) >>"], trailer="/Info 3 0 R"), **STYLES[style]
    )
    whole, bare, end = outputs(data, pages="all"), without_index(data), data.rindex(b"startxref")
    wrong_address = data[:end] + b"startxref\n7\n%%EOF\n"
    for damaged in (bare, data[: (len(bare) + end) // 2], data[:end], wrong_address, b"stray\n" + bare):
        assert outputs(damaged, pages="all") == whole


@pytest.mark.parametrize("style", STYLES)
def test_a_file_that_lacks_more_is_refused_wherever_it_is_cut(style):
    data = without_index(saved(REPORT, **STYLES[style]))
    boundaries = [found.end() for found in re.finditer(b"endobj", data)][:-1]
    cuts = {*boundaries, *random.Random(0).sample(range(20, len(data) - 30), 40)}
    for cut in cuts:
        Path(f"{cut}.pdf").write_bytes(data[:cut])
    rows = pdffleet.run([f"ToText\t{cut}.pdf" for cut in cuts], "out")
    assert [row["error"] for row in rows] == ["corrupt_pdf"] * len(cuts)


def test_an_update_counts_if_it_is_whole(convert):
    def update(number):
        return A + b"%d 0 obj\n%b\nendobj\n" % (number, stream(text("Revised")))

    assert gist(convert(update(4))) == ("Revised", [])
    assert gist(convert(update(4)[:-30])) == "corrupt_pdf"
    assert gist(convert(update(5))) == "corrupt_pdf"  # the page that would show it is lost


@pytest.mark.parametrize("length", ["{}", "4 0 R"])
def test_repair_takes_no_objects_from_an_attached_pdf(convert, length):
    inner = pdf(text("B"), text("C"))
    attached = f"<< /Length {length.format(len(inner))} >>\nstream\n".encode() + inner + b"\nendstream"
    assert gist(convert(without_index(pdf(text("A"), objects=[attached, str(len(inner))])), pages="all")) == ("A", [])


@pytest.mark.parametrize("style", [{}, PACKED, {"compress_streams": False}], ids=["plain", "packed", "uncompressed"])
def test_an_encrypted_file_is_repaired_only_if_its_key_survives(convert, style):
    modern, old = (without_index(saved(A, **style, **lock("secret", revision))) for revision in (6, 4))
    assert gist(convert(modern, password="secret")) == ("A", [])
    assert gist(convert(modern)) == "password_required"
    assert gist(convert(old, password="secret")) == "corrupt_pdf"  # its key depends on the trailer's /ID
    without_lock = modern[: list(re.finditer(rb"\d+ 0 obj", modern))[-1].start()]
    assert b"/Standard" not in without_lock and gist(convert(without_lock, password="secret")) == "corrupt_pdf"


def test_an_ordinary_pdf_does_not_load_pikepdf():
    Path("a.pdf").write_bytes(data := saved(holding({"a.pdf": A}, collection=""), **PACKED) + b"\0" * 500)
    script = (
        "import sys; from pdffleet.convert import conversion as c; c.reuse.fonts.use(None);"
        f"c.reuse.Document(c.PdfFile('a.pdf', {len(data)}), None).page(1); print('pikepdf' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


LAYERS = [f"<< /Type /OCG /Name ({name}) >>" for name in "AB"]
LAYERS += [f"<< /Type /OCMD /OCGs [{number} 0 R] >>" for number in (3, 4)]


@pytest.mark.parametrize("state", ["/OFF [4 0 R]", "/BaseState /OFF /ON [3 0 R]"])
@pytest.mark.parametrize(("on", "off"), [(3, 4), (5, 6)], ids=["groups", "memberships"])
@pytest.mark.parametrize("content", ["/On Do /Off Do", "/OC /On BDC {} EMC /OC /Off BDC {} EMC"], ids=["form", "mark"])
def test_text_on_a_layer_that_is_off_is_gone(convert, state, on, off, content):
    texts = text("Shown"), text("Hidden", y=600)
    forms = [
        stream(words, f"/Subtype /Form /BBox [0 0 612 792] /OC {layer} 0 R")
        for words, layer in zip(texts, (on, off), strict=True)
    ]
    data = pdf(
        content.format(*texts),
        objects=LAYERS + forms,
        catalog=f"/OCProperties << /OCGs [3 0 R 4 0 R] /D << {state} >> >>",
        resources=f"/XObject << /On 7 0 R /Off 8 0 R >> /Properties << /On {on} 0 R /Off {off} 0 R >>",
    )
    assert gist(convert(data)) == ("Shown", [])
