"""What qpdf, poppler and PDFium make of a searchable PDF."""

import ctypes
import io
import re
import subprocess
from html import unescape
from pathlib import Path

import pikepdf
import pypdfium2

import pdffleet
from support.documents.pdfs import image_of, lines, pdf

ROWS = ["The harbour committee met on a wet morning", "to review the dredging plan before autumn"]
PRINT = image_of(pdf(lines(ROWS, 30, 120, 14), media="0 0 360 160"))
SIZE = 360, 160


def searchable(data, **options):
    """Returns the output and its warnings, once it is known to be sound and to look like the source."""
    made = pdffleet.convert_pdf(data, "ToSearchablePDF", **options)
    (output,), password = made.files, options.get("password")
    Path("checked.pdf").write_bytes(output)
    check = subprocess.run(["qpdf", f"--password={password or ''}", "--check", "checked.pdf"], capture_output=True)
    assert check.returncode == 0, check.stdout + check.stderr
    assert pixels_of(output, password) == pixels_of(data, password)
    assert images_in(output, password) == images_in(data, password)
    return output, made.warnings


def pixels_of(data, password=None):
    with pypdfium2.PdfDocument(data, password) as document:
        return [bytes(page.render().buffer) for page in document]


def images_in(data, password=None):
    with pikepdf.open(io.BytesIO(data), password=password or "") as document:
        streams = [each for each in document.objects if isinstance(each, pikepdf.Stream)]
        return sorted(each.read_raw_bytes() for each in streams if each.get("/Subtype") == "/Image")


def poppler(data, *options):
    done = subprocess.run(["pdftotext", *options, "-", "-"], input=data, capture_output=True, check=True)
    return re.sub("[\u202a-\u202e]", "", done.stdout.decode())


def poppler_boxes(data):
    """Returns each word with its left, top, right and bottom, on the page as shown."""
    words = re.findall(r'xMin="(.+?)" yMin="(.+?)" xMax="(.+?)" yMax="(.+?)">(.*)</word>', poppler(data, "-bbox"))
    return [(unescape(word), list(map(float, box))) for *box, word in words]


def pdfium_text(data, page=0):
    with pypdfium2.PdfDocument(data) as document:
        return document[page].get_textpage().get_text_range()


def pdfium_hits(data, phrase, page=0):
    """Returns the left, top, right and bottom of each hit, in shares of the page as shown."""
    with pypdfium2.PdfDocument(data) as document:
        shown, hits, scale = document[page], [], 100_000
        text = shown.get_textpage()
        for start, count in iter(text.search(phrase).get_next, None):
            xs, ys, x, y = [], [], ctypes.c_int(), ctypes.c_int()
            for left, bottom, right, top in map(text.get_charbox, range(start, start + count)):
                for corner in ((left, bottom), (right, top)):
                    pypdfium2.raw.FPDF_PageToDevice(shown, 0, 0, scale, scale, 0, *corner, x, y)
                    xs.append(x.value / scale)
                    ys.append(y.value / scale)
            hits.append((min(xs), min(ys), max(xs), max(ys)))
        return hits


def counts(data, phrase, page=0):
    """Returns how often poppler and PDFium find the phrase."""
    text = poppler(data, "-f", str(page + 1), "-l", str(page + 1))
    return " ".join(text.split()).count(phrase), len(pdfium_hits(data, phrase, page))


def edited(data, edit, **saving):
    with pikepdf.open(io.BytesIO(data)) as document:
        edit(document)
        document.save(saved := io.BytesIO(), compress_streams=False, **saving)
    return saved.getvalue()
