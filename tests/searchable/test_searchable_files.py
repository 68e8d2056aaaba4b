"""What becomes of the file as a whole."""

import io
import subprocess
from pathlib import Path

import pikepdf
import pytest
from fontTools.ttLib import TTFont
from pikepdf import Name
from readers import PRINT, ROWS, SIZE, counts, edited, pixels_of, poppler, searchable

import pdffleet
from support.documents import pdfs
from support.documents.pdfs import pdf, scanned

pytestmark = pytest.mark.slow

SCAN = scanned(PRINT, size=SIZE)


def as_it_comes(data):
    made = pdffleet.convert_pdf(data, "ToSearchablePDF")
    assert made.text == ""
    return made.files[0], made.warnings


@pytest.mark.parametrize("source", [pdfs.report(3), b"Stray bytes\n" + pdfs.saying("Typed"), pdfs.locked("Typed", "")])
def test_a_file_that_needs_nothing_comes_back_as_it_is(source):
    assert as_it_comes(source) == (source, [])


@pytest.mark.parametrize("mode", ["1", "L", "raw", "hex"])
def test_images_keep_their_bytes_and_the_output_is_always_the_same(mode):
    def store(document):
        image = document.pages[0].Resources.XObject.P
        image.write(PRINT.tobytes()) if mode == "raw" else image.write(
            PRINT.tobytes().hex().encode() + b">", filter=Name.ASCIIHexDecode
        )

    PRINT.convert("1" if mode == "1" else "L", dither=0).save(
        saved := io.BytesIO(), "pdf", resolution=200
    )  # CCITT, or JPEG
    source = edited(SCAN, store) if mode in ("raw", "hex") else saved.getvalue()
    output, _ = searchable(source)
    assert counts(output, ROWS[0]) == (1, 1) and as_it_comes(source)[0] == output


def test_bookmarks_links_attachments_and_metadata_are_kept_and_the_font_is_fit_for_pdf_a():
    def furnish(document):
        with document.open_outline() as outline:
            outline.root.append(pikepdf.OutlineItem("Minutes", 0))
        link = {
            "/Subtype": Name.Link,
            "/Rect": [0, 0, 9, 9],
            "/Border": [0, 0, 0],
            "/A": {"/S": Name.URI, "/URI": "a:b"},
        }
        document.pages[0].Annots, document.attachments["notes.txt"] = [link], b"Notes"
        document.Root.StructTreeRoot = {"/Type": Name.StructTreeRoot}
        with document.open_metadata() as metadata:
            metadata.update({"dc:title": "Harbour", "pdfaid:part": "1", "pdfaid:conformance": "B"})

    source = edited(SCAN, furnish, force_version="1.4")
    output, _ = searchable(source)
    with pikepdf.open(io.BytesIO(source)) as before, pikepdf.open(io.BytesIO(output)) as after:
        assert after.Root.Metadata.read_raw_bytes() == before.Root.Metadata.read_raw_bytes()
        assert (dict(after.docinfo), after.trailer.ID[0]) == (dict(before.docinfo), before.trailer.ID[0])
        (bookmark,), page = after.open_outline().root, after.pages[0]
        assert (bookmark.title, bookmark.destination[0].objgen) == ("Minutes", page.objgen)
        assert (page.Annots[0].A.URI, after.attachments["notes.txt"].get_file().read_bytes()) == ("a:b", b"Notes")
        assert after.pdf_version == "1.4" and b"/ObjStm" not in output
        assert page.Contents[0].read_bytes().startswith(b"/Artifact BMC") and counts(output, ROWS[0]) == (1, 1)
        font = page.Resources.Font["/OCR1"].DescendantFonts[0]
        program = TTFont(io.BytesIO(font.FontDescriptor.FontFile2.read_bytes()))
        glyphs = [program.getGlyphName(number) for number in font.CIDToGIDMap.read_bytes()[1::2]]
        assert [program["hmtx"][name][0] for name in glyphs] == list(font.W[1]) and ".notdef" not in glyphs[1:]


def test_packed_objects_stay_small():
    def crowd(document):
        document.Root.Extra = [document.make_indirect({"/Number": number}) for number in range(20_000)]

    with pikepdf.open(io.BytesIO(SCAN)) as document:
        crowd(document)
        document.save(saved := io.BytesIO(), object_stream_mode=pikepdf.ObjectStreamMode.generate)
    assert len(searchable(saved.getvalue())[0]) < 1.1 * len(saved.getvalue())


@pytest.mark.parametrize("revision, password", [(3, "open"), (4, ""), (6, "open")])
def test_an_encrypted_file_keeps_its_passwords_and_permissions(revision, password):
    permissions = pikepdf.Permissions(print_highres=False)
    lock = pikepdf.Encryption("own", password, revision, permissions, aes=revision > 3, metadata=revision > 3)
    output, _ = searchable(edited(SCAN, lambda _: None, encryption=lock), password=password or None)
    assert ROWS[0] in poppler(output, "-upw", password)
    with pikepdf.open(io.BytesIO(output), password="own") as document:
        assert (document.encryption.R, document.owner_password_matched) == (revision, True)
        assert not document.allow.print_highres


@pytest.mark.parametrize("kind", ["signed", "certified", "usage rights", "unsigned"])
def test_a_signed_file_comes_back_as_it_is(kind):
    def sign(document):
        signature = document.make_indirect({"/Type": Name.Sig, "/ByteRange": [0, 1, 2, 3], "/Contents": "x"})
        field = document.make_indirect({"/T": "one"} | ({"/V": signature} if kind == "signed" else {}))
        document.Root.AcroForm = {"/Fields": [{"/T": "all", "/FT": Name.Sig, "/Kids": [field]}]}
        if entry := {"certified": "/DocMDP", "usage rights": "/UR3"}.get(kind):
            document.Root.Perms = {entry: signature}

    output, warnings = as_it_comes(source := edited(SCAN, sign))
    assert (output == source, warnings) == ((False, ["ocr"]) if kind == "unsigned" else (True, ["signed"]))


def test_a_portfolio_comes_back_as_it_is():
    def bundle(document):
        document.attachments["scan.pdf"], document.Root.Collection = SCAN, {"/View": Name.D}

    source = edited(pdf(""), bundle)
    assert as_it_comes(source) == (source, ["portfolio"])


@pytest.mark.parametrize(
    "source, warnings",
    [
        (SCAN[: SCAN.rindex(b"xref\n0")], ["ocr", "repaired"]),
        (SCAN.replace(b"startxref\n", b"startxref\n1"), ["ocr", "repaired"]),
        (b"x" * 900 + SCAN, ["ocr"]),
    ],
    ids=["no index", "wrong address", "stray bytes"],
)
def test_a_damaged_file_gives_a_sound_one(source, warnings):
    output, given = as_it_comes(source)
    Path("out.pdf").write_bytes(output)
    assert subprocess.run(["qpdf", "--check", "out.pdf"], capture_output=True).returncode == 0
    assert (given, counts(output, ROWS[0]), pixels_of(output)) == (warnings, (1, 1), pixels_of(SCAN))
