import sys
from pathlib import Path

import pytest

import pdffleet
from support.documents import pdfs
from support.documents.layout import said
from support.documents.pdfs import CHINESE, lines, mapped, pdf, text
from support.running import output_of, write_list

LEFT = [f"left column line number {word} goes on and" for word in ("one", "two", "six", "ten")]
RIGHT = [f"right column line number {word} goes on to" for word in ("one", "two", "six", "ten")]
HEBREW = dict(zip("abcdef", "שלוםעף", strict=True))

CASES = {
    "cropped": (
        pdf(text("BACK") + text("FRONT", 700), media="0 0 1224 792", page="/CropBox [612 0 1224 792]"),
        "FRONT",
    ),
    "rotated page": (pdf(text("Hello"), page="/Rotate 90"), "Hello"),
    "rotated text": (pdf("0 1 -1 0 800 0 cm " + text("Second", y=600) + text("First")), "First\n\nSecond"),
    "stray bytes first": (b"x" * 2000 + pdfs.saying("Hello"), "Hello"),
    "clipped end": (pdfs.saying("Hello")[:-4], "Hello"),
    "owner password": (pdfs.locked("Hello", ""), "Hello"),
    "ligature": (mapped(text("oXce", font="U"), {"X": "ﬃ"}), "office"),
    "soft hyphen that shows": (mapped(text("01~2301~X", font="U"), {"~": "\xad"}), "01-2301-X"),
    "lone surrogate": (mapped(text("xAy B", font="U"), {"A": "\ud800", "B": "😀"}), "xy 😀"),
    "letter mapped to a control character": (mapped(text("xAy", font="U"), {"A": "\x07"}), "xAy"),
    "accent set apart": (pdf("BT /F 12 Tf 72 700 Td [(caf) -100 (´) 433 (e)] TJ ET"), "café"),
    "right to left": (mapped(text("dbce dcba", font="U"), HEBREW), "שלום עולם"),
    "mixed directions": (mapped(text("dbce XY Z dcba 12.5 dcba", font="U"), HEBREW), "שלום 12.5 שלום XY Z עולם"),
    "hebrew in english": (
        mapped(text("THIS SAYS dbce dcba TWICE OVER", font="U"), HEBREW),
        "THIS SAYS שלום עולם TWICE OVER",
    ),
    "printed twice": (pdf(text("Bold") + text("Other", y=500) + text("Bold", 72.4)), "Bold\n\nOther"),
    "footer drawn first": (pdf(text("Page 7", y=30) + text("Body") + text("Head", y=765)), "Head\n\nBody\n\nPage 7"),
    "columns drawn across": (
        pdf(
            "".join(
                text(a, 72, 600 - 12 * n, 10) + text(b, 320, 600 - 12 * n, 10)
                for n, (a, b) in enumerate(zip(LEFT, RIGHT, strict=True))
            )
        ),
        " ".join(LEFT + RIGHT),
    ),
    "columns between head and foot": (
        pdf(text("3", 320, 30) + text("Foot", 72, 30) + lines(RIGHT, 320) + lines(LEFT) + text("Head", 320, 760)),
        f"Head\n\n{' '.join(LEFT + RIGHT)}\n\nFoot\t3",
    ),
    "labels and values": (pdf(lines(["Name", "Town"]) + lines(["Ann", "Oslo"], 200)), "Name\tAnn\nTown\tOslo"),
    "address": (pdf(lines(["Ann Lee", "12 Long Street", "Oslo"])), "Ann Lee\n12 Long Street\nOslo"),
    "indented paragraphs": (
        pdf(
            lines([*LEFT[:2], "ends."])
            + text("Next paragraph starts here and goes on", 87, 664, 10)
            + text("too.", 72, 652, 10)
        ),
        f"{' '.join(LEFT[:2])} ends.\n\nNext paragraph starts here and goes on too.",
    ),
    "footnote mark on a number": (pdf(text("In 1990") + text("2", 112.2, 705, 7)), "In 1990²"),
}

BREAKS = {
    "permit- ted": "permitted",
    "with- out": "without",
    "high- ly": "highly",
    "inter- related": "interrelated",
    "INFOR- MATION": "INFORMATION",
    "well- known": "well-known",
    "evidence- based": "evidence-based",
    "Soekarno- Hatta": "Soekarno-Hatta",
    "state-of-the- art": "state-of-the-art",
    "COVID- 19": "COVID-19",
    "pre- and": "pre- and",
    "foo-bar foo- bar": "foo-bar foo-bar",
}
for broken, whole in BREAKS.items():
    first, _, second = broken.rpartition(" ")
    CASES[broken] = (
        pdf(lines([f"this line is all about {first}", f"{second} here"])),
        f"this line is all about {whole} here",
    )


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    for number, (data, _) in enumerate(CASES.values()):
        (folder / f"{number:03}.pdf").write_bytes(data)
    rows = pdffleet.run(folder, folder / "out", op="ToText")
    return {
        name: (folder / row["outputs"][0]).read_text(encoding="utf-8") for name, row in zip(CASES, rows, strict=True)
    }


@pytest.mark.parametrize("name", CASES)
def test_text_reads_as_the_page_does(texts, name):
    assert texts[name] == CASES[name][1] + "\n"


@pytest.mark.parametrize(
    ("data", "error"),
    [(b"", "not_pdf"), (b"\x89PNG...", "not_pdf"), (b"%PDF-1.4 junk", "corrupt_pdf"), (pdf(), "corrupt_pdf")],
)
def test_a_file_that_cannot_be_opened_says_why(convert, data, error):
    assert convert(data)["error"] == error


def test_a_password_opens_a_locked_file_and_is_stored_nowhere():
    Path("a.pdf").write_bytes(pdfs.locked("Secret text", "hunter2"))
    Path("b.pdf").write_bytes(pdfs.locked("Open text", ""))
    write_list(["ToText\ta.pdf", "ToText\tb.pdf"])
    for options in ({}, {"password": "wrong"}):
        assert pdffleet.run("links.txt", "out", **options).errors == {"password_required": 1}
    assert [output_of(row) for row in pdffleet.run("links.txt", "out", password="hunter2")] == [
        "Secret text\n",
        "Open text\n",
    ]
    assert not any(b"hunter2" in path.read_bytes() for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize("operation", ["ToImage", "ToText", "ToHTML"])
def test_a_missing_font_is_flagged(convert, need, operation):
    need(sys.platform == "linux", "Linux, where --font-dir hides the system's fonts")
    Path("fonts").mkdir()
    assert "missing_font" in convert(CHINESE, operation, font_dir="fonts")["warnings"]
    assert convert(pdfs.saying("Latin"), operation, font_dir="fonts")["warnings"] == []


def test_chinese_is_whole_where_there_is_a_font(convert, need):
    need(any(Path("/usr/share/fonts").rglob("*CJK*")), "a Noto CJK font")
    row = convert(CHINESE)
    assert (output_of(row), row["warnings"]) == ("中文测试文本\n", [])


def test_a_letter_that_stands_alone_in_a_font_that_lacks_it_is_kept():
    encoding = "/Encoding << /BaseEncoding /WinAnsiEncoding /Differences [49 /eogonek /aogonek] >>"
    font = f"/P << /Type /Font /Subtype /Type1 /BaseFont /Helvetica {encoding} /FirstChar 49 /LastChar 100 "
    font += f"/Widths [{'556 ' * 52}] >>"
    assert said(pdf("BT /P 12 Tf 72 700 Td (b) Tj (1) Tj (d) Tj (2) Tj ET", fonts=font)) == ["będą"]
