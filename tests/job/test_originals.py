"""ToPDF keeps the source, and the job converts from what it has kept."""

import hashlib
from pathlib import Path

import pytest
from PIL import Image

import pdffleet
from support.documents import pdfs
from support.running import output_of

PLAIN = pdfs.saying("Plain")


def bytes_of(row):
    (path,) = row["outputs"]
    return Path(path).read_bytes()


def test_the_original_is_kept_byte_for_byte_whatever_becomes_of_its_pages(site):
    sound = {
        "stray": b"\xef\xbb\xbfWarning: headers sent\n" + PLAIN + b"<!-- served -->",
        "repaired": PLAIN[: PLAIN.index(b"xref")],
        "locked": pdfs.locked("Locked", "key"),
        "large": pdfs.large(6),
    }
    site.files |= sound | {"junk": b"%PDF-1.7\nand no more", "page": b"<html><body>Sign in</body></html>"}
    rows = list(pdffleet.run([f"{site.url}/ranged/{name}" for name in site.files], "out", op="ToPDF,ToText", pages=2))
    kept, texts = rows[::2], rows[1::2]
    assert [row["error"] for row in kept] == [None, None, None, None, "corrupt_pdf", "not_pdf"]
    assert [row["error"] for row in texts[:4]] == ["no_such_page", "no_such_page", "password_required", "no_such_page"]
    assert [bytes_of(row) for row in kept[:4]] == list(sound.values())
    assert [row["pdf_sha256"] for row in kept[:4]] == [hashlib.sha256(data).hexdigest() for data in sound.values()]
    assert len(site.hits) == len(site.files) and len(list(Path("out_files").rglob("*.pdf"))) == len(sound)


def test_other_operations_options_and_a_lost_output_cost_no_request(site):
    site.files |= {"/a.pdf": pdfs.numbered_pages(3), "/b.pdf": pdfs.locked("Locked", "key")}
    links = [f"{site.url}/a.pdf", f"{site.url}/b.pdf"]
    before = list(pdffleet.run(links, "out", op="ToPDF"))
    image, locked = pdffleet.run(links, "out", op="ToImage", width=40, rate=0.001)  # no turn is waited for, either
    assert (image["final_url"], image["pdf_sha256"]) == (links[0], before[0]["pdf_sha256"])
    assert locked["error"] == "password_required"
    Path(image["outputs"][0]).unlink()
    assert [Image.open(row["outputs"][0]).width for row in pdffleet.run(links[:1], "out", op="ToImage", width=40)] == [
        40
    ]
    rows = list(pdffleet.run(links, "out", op="ToPDF,ToText", pages="all", password="key", prune=True))
    assert before[1]["pdf_encrypted"] and rows[2]["pdf_version"] == "1.7"  # which the password has revealed
    assert [rows[0], rows[2] | {"pdf_version": None, "pdf_tagged": None}] == before
    assert "3" in output_of(rows[1]) and output_of(rows[3]) == "Locked\n"
    assert len(site.hits) == 2


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(pdfs.saying("Other"))])
def test_an_original_that_is_gone_or_edited_is_not_converted(site, spoil):
    site.files["/a.pdf"] = PLAIN
    (row,) = pdffleet.run([f"ToPDF\t{site.url}/a.pdf"], "out")
    spoil(Path(row["outputs"][0]))
    (text,) = pdffleet.run([f"ToText\t{site.url}/a.pdf"], "out")
    assert output_of(text) == "Plain\n" and len(site.hits) == 2
