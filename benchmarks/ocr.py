"""python benchmarks/ocr.py FOLDER_OF_PDFS [--pages N] [--keep FOLDER]

First pages with known text are made into scans, and read by pdffleet and by the tesseract command. POSIX only.
"""

import argparse
import io
import os
import random
import re
import resource
import subprocess
import tempfile
import unicodedata
from collections import Counter
from pathlib import Path
from statistics import fmean

import pypdfium2
from PIL import Image, ImageChops, ImageFilter

import pdffleet

FEWEST_WORDS = 100


def clean(image, chance):
    return image, 300


def degraded(image, chance):
    """As from an office copier: coarse, crooked, soft, grainy and shadowed."""
    image = image.rotate(chance.choice([-1, 1]) * chance.uniform(0.5, 3), Image.Resampling.BICUBIC, fillcolor=255)
    image = image.filter(ImageFilter.GaussianBlur(1.1)).reduce(2).point(lambda level: 45 + level * 0.75)
    grain = Image.frombytes("L", image.size, chance.randbytes(image.width * image.height)).point(lambda n: n // 10)
    shadow = Image.linear_gradient("L").rotate(90).resize(image.size).point(lambda level: level**2 // 1300)
    return ImageChops.subtract(ImageChops.subtract(image, shadow), grain), 150


def fax(image, chance):
    image = image.rotate(chance.uniform(-1, 1), Image.Resampling.BICUBIC, fillcolor=255)
    image = image.resize((image.width * 2 // 3, image.height * 2 // 3), Image.Resampling.BILINEAR)
    return image.point(lambda level: 255 * (level > 160)).convert("1"), 200


def sideways(image, chance):
    return image.rotate(chance.choice([90, 180, 270]), expand=True), 300


def words_in(text):
    return Counter(re.findall(r"\w+", unicodedata.normalize("NFKC", re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text))))


def accuracy(truth, text):
    """F1 of the words, in any order."""
    found = words_in(text)
    return 2 * (truth & found).total() / (truth.total() + found.total())


def by_pdffleet(paths, **options):
    with tempfile.TemporaryDirectory() as scratch:
        lines = [f"ToText\t{path.resolve()}" for path in paths]
        rows = pdffleet.run(lines, Path(scratch, "out.html"), pages=1, **options)
        return ["".join(Path(scratch, name).read_text("utf-8") for name in row["outputs"]) for row in rows]


def by_command(paths):
    """A process for each page, at 200 dpi, which also finds the way up."""
    for path in paths:
        file = io.BytesIO()
        rendered(path, 200).save(file, "ppm")
        command = ["tesseract", "stdin", "stdout", "--dpi", "200", "--psm", "1"]
        one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}
        yield subprocess.run(command, input=file.getvalue(), capture_output=True, env=one_thread).stdout.decode()


def rendered(path, dpi):
    with pypdfium2.PdfDocument(path) as document:
        return document[0].render(scale=dpi / 72).to_pil().convert("L")


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def main(folder, count, scratch):
    scratch.mkdir(exist_ok=True)
    paths = sorted(folder.glob("*.pdf"))
    known = {path: words_in(text) for path, text in zip(paths, by_pdffleet(paths), strict=True)}
    chosen = random.Random(0).sample([path for path in paths if known[path].total() >= FEWEST_WORDS], count)
    readers = {"pdffleet": lambda scans: by_pdffleet(scans, ocr="auto"), "tesseract": by_command}
    for kind in (clean, degraded, fax, sideways):
        scans = [scratch / f"{kind.__name__}-{path.name}" for path in chosen]
        for path, scan in zip(chosen, scans, strict=True):
            image, dpi = kind(rendered(path, 300), random.Random(path.name))
            image.save(scan, resolution=dpi)
        for name, read in readers.items():
            start = cpu_seconds()
            scores = [accuracy(known[path], text) for path, text in zip(chosen, read(scans), strict=True)]
            seconds = (cpu_seconds() - start) / count
            print(f"{kind.__name__:9} {name:10} words {fmean(scores):.3f}, worst {min(scores):.3f}, {seconds:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=24)
    parser.add_argument("--keep", type=Path, help="leave the scans in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(arguments.folder, arguments.pages, arguments.keep or Path(temporary))
