"""Compares ToSearchablePDF with OCRmyPDF.

python benchmarks/quality/searchable.py FOLDER_OF_PDFS [--pages N] [--ocrmypdf COMMAND] [--keep FOLDER]

The first pages of the folder's PDFs become four kinds of scan, each kind one PDF. pdffleet and OCRmyPDF make them
searchable, as whole commands on one core. Scored are the words that poppler extracts, and the share of three-word
phrases that poppler and PDFium find. OCRmyPDF does no more than pdffleet does: it makes no PDF/A, optimises nothing,
and leaves the images as they are. It looks for the way up only in the scans that lie sideways. The row `defaults`
is OCRmyPDF as it comes, which does more. POSIX only.
"""

import argparse
import io
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import pypdfium2

from ocr import FEWEST_WORDS, accuracy, by_pdffleet, clean, cpu_seconds, degraded, fax, rendered, sideways, words_in
from pdffleet.convert.ocr import tesseract

OCRMYPDF = ["--output-type", "pdf", "--optimize", "0", "--fast-web-view", "1000000", "--jobs", "1", "--quiet"]
TURNING = ["--rotate-pages", "--rotate-pages-threshold", "2"]  # its default of 14 leaves many pages as they lie


def in_poppler(path):
    """Returns the text of each page."""
    return subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True).stdout.decode().split("\f")[:-1]


def phrases_in(path):
    """Returns each three neighbouring words of a line of the first page."""
    lines = [line.split() for line in in_poppler(path)[0].splitlines()]
    phrases = {" ".join(line[at : at + 3]) for line in lines for at in range(len(line) - 2)}
    return [phrase for phrase in phrases if phrase.replace(" ", "").isalpha()]


def scan_of(kind, paths, target):
    with pypdfium2.PdfDocument.new() as scans:
        for path in paths:
            image, dpi = kind(rendered(path, 300), random.Random(path.name))
            image.save(page := io.BytesIO(), "pdf", resolution=dpi)
            scans.import_pages(pypdfium2.PdfDocument(page.getvalue()))
        scans.save(target)


def scores(output, words, phrases):
    texts = in_poppler(output)
    by_poppler = [phrase in " ".join(text.split()) for text, own in zip(texts, phrases, strict=True) for phrase in own]
    with pypdfium2.PdfDocument(output) as document:
        pages = [page.get_textpage() for page in document]
        searches = [page.search(phrase) for page, own in zip(pages, phrases, strict=True) for phrase in own]
        by_pdfium = [bool(search.get_next()) for search in searches]
    return fmean(map(accuracy, words, texts)), fmean(by_poppler), fmean(by_pdfium)


def compare(folder, count, ocrmypdf, scratch):
    paths = sorted(folder.glob("*.pdf"))
    known = {path: words_in(text) for path, text in zip(paths, by_pdffleet(paths), strict=True)}
    chosen = random.Random(0).sample([path for path in paths if known[path].total() >= FEWEST_WORDS], count)
    words, phrases = [known[path] for path in chosen], list(map(phrases_in, chosen))
    print(
        "OCRmyPDF",
        subprocess.run(
            [ocrmypdf, "--version"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout.strip(),
        *OCRMYPDF,
    )
    images, start = [rendered(path, 200) for path in chosen], cpu_seconds()
    tesseract.recognise(images, 200, "eng", tesseract.Segmentation.PAGE)
    print(f"Tesseract's recognition alone, of clean pages at 200 dpi: {(cpu_seconds() - start) / count:.2f} s a page")
    print(f"{'scans':10}{'tool':10}words  poppler  PDFium  CPU s a page  size")
    for kind in (clean, degraded, fax, sideways):
        scan_of(kind, chosen, scan := scratch / f"{kind.__name__}.pdf")
        commands = {
            "pdffleet": [sys.executable, "-m", "pdffleet", "convert", "--op", "ToSearchablePDF"],
            "OCRmyPDF": [ocrmypdf, *OCRMYPDF, *(TURNING if kind is sideways else [])],
            "defaults": [ocrmypdf, "--jobs", "1", *(TURNING if kind is sideways else [])],
        }
        for name, command in commands.items():
            output, start = scan.with_stem(f"{scan.stem}-{name}"), cpu_seconds()
            subprocess.run(
                [*command, scan, output], env=os.environ | {"OMP_THREAD_LIMIT": "1"}, capture_output=True, check=True
            )
            seconds, growth = (cpu_seconds() - start) / count, output.stat().st_size / scan.stat().st_size - 1
            figures = "{:.3f}  {:7.3f}  {:6.3f}".format(*scores(output, words, phrases))
            print(f"{kind.__name__:10}{name:10}{figures}  {seconds:12.2f}  {growth:+.1%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=12)
    parser.add_argument("--ocrmypdf", default="ocrmypdf", help="its command")
    parser.add_argument("--keep", type=Path, help="leave the scans and the outputs in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (scratch := arguments.keep or Path(temporary)).mkdir(exist_ok=True)
        compare(arguments.folder, arguments.pages, arguments.ocrmypdf, scratch)
