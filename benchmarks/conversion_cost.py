"""A converter's CPU time, against PDFium alone and against liteparse, in one process.

python benchmarks/conversion_cost.py first_pages|markdown|formats|thumbnails FOLDER_OF_PDFS [--rounds 9]

`markdown` needs `pip install liteparse`. `thumbnails` first makes each PDF's first page into a JPEG scan.
"""

import argparse
import contextlib
import gc
import io
import statistics
import tempfile
import time
from pathlib import Path

import pypdfium2
from PIL import Image, ImageChops, ImageStat

from pdffleet.convert.conversion import serve
from pdffleet.convert.pdfium import fonts
from pdffleet.model.conversion import PdfFile, Request
from pdffleet.options.parts import ConvertOptions

THUMBNAIL_WIDTH = 300
SCAN_DPI = 300


def ours(operation, pages, **options):
    """Returns a function that converts a PDF into a file in the current folder, and returns that file's name."""
    chosen = ConvertOptions(pages=pages, **options)

    def convert(path):
        prefix = str(time.monotonic_ns())
        reply = serve(Request(PdfFile(str(path), path.stat().st_size), [operation], chosen, prefix), lambda _: None)
        return next((prefix + file.name for file in reply.results[0].outputs), None)

    return convert


def bare_text(path):
    with pypdfium2.PdfDocument(path) as document:
        return document[0].get_textpage().get_text_range()


def bare_thumbnail(path):
    with pypdfium2.PdfDocument(path) as document:
        page = document[0]
        return page.render(scale=THUMBNAIL_WIDTH / page.get_width())


def compare(ways, paths, rounds):
    """Prints the time that each way takes, and its ratio to the first way."""
    times = {name: [] for name in ways}
    for _ in range(rounds):
        for name, convert in ways.items():
            start = time.process_time()
            for path in paths:
                convert(path)
            times[name].append((time.process_time() - start) / len(paths))
    print(f"{len(paths)} files, median of {rounds} rounds")
    yardstick = next(iter(times.values()))
    for name, values in times.items():
        ratio = statistics.median(value / base for value, base in zip(values, yardstick, strict=True))
        print(f"{name:12}{statistics.median(values) * 1000:6.2f} ms a file {ratio:6.2f}x")


def first_pages(paths, rounds):
    compare({"PDFium": bare_text, "ToText": ours("ToText", "1"), "ToHTML": ours("ToHTML", "1")}, paths, rounds)


def markdown(paths, rounds):
    from liteparse import LiteParse

    peer = LiteParse(output_format="markdown", ocr_enabled=False, keep_headers_footers=True, quiet=True)
    compare({"liteparse": peer.parse, "ToMarkdown": ours("ToMarkdown", "all")}, paths, rounds)


def formats(paths, rounds):
    ways = {name: ours(name, "all") for name in ("ToMarkdown", "ToChunks", "ToTables")}
    compare(ways | {"--figures": ours("ToMarkdown", "all", figures=True)}, paths, rounds)


def thumbnails(paths, rounds):
    scans = [scan_of(path, Path(f"scan{number}.pdf")) for number, path in enumerate(paths[::3])]
    thumbnail = ours("ToImage", "1", width=THUMBNAIL_WIDTH)
    compare({"PDFium": bare_thumbnail, "ToImage": thumbnail}, scans, rounds)
    differences = [difference(Image.open(thumbnail(scan)), bare_thumbnail(scan).to_pil()) for scan in scans]
    print(
        f"mean difference of a pixel, of 255: median {statistics.median(differences):.2f}, most {max(differences):.2f}"
    )


def scan_of(path, target):
    """Saves a PDF's first page as a colour scan, on tinted paper with some grain."""
    with pypdfium2.PdfDocument(path) as document:
        page = document[0]
        image = page.render(scale=min(SCAN_DPI / 72, 3500 / max(page.get_size()))).to_pil()
    grain = Image.effect_noise(image.size, 3)
    paper = Image.merge("RGB", [grain.point(lambda level, lift=lift: level + lift) for lift in (118, 114, 104)])
    ImageChops.multiply(image, paper).save(data := io.BytesIO(), "pdf", resolution=SCAN_DPI, quality=75)
    target.write_bytes(data.getvalue())
    return target


def difference(one, other):
    return statistics.fmean(ImageStat.Stat(ImageChops.difference(one.convert("RGB"), other)).mean)


def opens(path):
    try:
        bare_text(path)
    except pypdfium2.PdfiumError:
        return False
    return True


MEASURES = {measure.__name__: measure for measure in (first_pages, markdown, formats, thumbnails)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--rounds", type=int, default=9)
    given = parser.parse_args()
    fonts.use(None)
    gc.set_threshold(50_000)  # as in a converter process
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        MEASURES[given.measure](list(filter(opens, sorted(given.folder.rglob("*.pdf")))), given.rounds)
