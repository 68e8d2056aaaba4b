"""Measures the accuracy and the CPU time of OCR.

python benchmarks/quality/ocr.py [FOLDER_OF_PDFS] [--pages N] [--keep FOLDER] [--seed N] [--faces NAME,NAME]

Scans with known text are read by pdffleet and by the tesseract command. With a folder, they are made from the first
pages of its PDFs, and words are scored. Without one, they are generated pages of figures, in a table and in prose, and
the score is the share of numbers that are read exactly. POSIX only.

For words, the score is their F1 in any order, and the command reads each page at 200 dpi. For numbers, the command
reads each scan at its own resolution, in the better of two modes.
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
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

import pdffleet

FEWEST_WORDS = 100
FACES = "Liberation Serif,Nimbus Roman,DejaVu Serif,C059,Liberation Sans,DejaVu Sans,Carlito"
FACES += ",EB Garamond 12,Liberation Mono"  # old-style figures, and a typewriter's
LABELS = "Leek Kale Chard Beet Swede Onion Carrot Turnip Radish Marrow Celery Fennel Endive Garlic Potato".split()
SENTENCES = [
    "The yield of the northern beds came to {} in the spring, against {} a year before.",
    "A change of {} was reported by the treasurer, who had expected {} at the most.",
    "Members drew {} from the tank and {} from the well during the dry months.",
]
NUMBERS = [
    lambda chance: f"{chance.uniform(0, 10):.1f}",
    lambda chance: f"{chance.uniform(-10, 10):.1f}",
    lambda chance: f"{chance.uniform(-100, 100):.2f}",
    lambda chance: f"{chance.uniform(0, 1):.3f}",
    lambda chance: f"{chance.uniform(0, 100):.1f}%",
    lambda chance: f"{chance.randrange(10 ** chance.randint(1, 3))}",
    lambda chance: f"{chance.randrange(10 ** chance.randint(4, 7)):,}",
    lambda chance: f"{chance.uniform(-9000, 90000):,.2f}",
    lambda chance: f"{chance.uniform(0, 100):.1f}".replace(".", ","),
    lambda chance: chance.choice(["({:,})", "${:,}"]).format(chance.randrange(5000)),
]
DRAWN_DPI = 600


def clean(image, chance):
    return image, 300


def degraded(image, chance):
    """Makes an image look like an office copy: coarse, crooked, soft, grainy and shadowed."""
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


def page_of_figures(face, chance):
    """Returns a page, and the numbers of its table and of its prose."""
    file = subprocess.run(["fc-match", "-f", "%{file}", face], capture_output=True, text=True, check=True).stdout
    em = chance.randint(8, 12) * DRAWN_DPI / 72
    image = Image.new("L", (round(8.5 * DRAWN_DPI), 11 * DRAWN_DPI), 255)
    draw = ImageDraw.Draw(image)
    draw.font, draw.ink = ImageFont.truetype(file, em), 0
    in_prose, left = [], 0.5 * DRAWN_DPI
    for row, sentence in enumerate(SENTENCES * 2):
        in_prose += [chance.choice(NUMBERS)(chance) for _ in range(2)]
        draw.text((left, DRAWN_DPI + 1.3 * em * row), sentence.format(*in_prose[-2:]))
    columns, step = chance.sample(NUMBERS, 5), chance.uniform(1.4, 2) * em
    rows = [[label, *(number(chance) for number in columns)] for label in LABELS]
    xs = [left + 1.2 * DRAWN_DPI * column for column in range(7)]
    ys = [DRAWN_DPI + 10 * em + step * row for row in range(len(rows) + 2)]
    for y, (label, *cells) in zip(ys, [["Bed", "North", "South", "East", "West", "Total"], *rows], strict=False):
        draw.text((left + em / 2, y + step / 2), label, anchor="lm")
        for x, cell in zip(xs[2:], cells, strict=True):
            draw.text((x - em / 2, y + step / 2), cell, anchor="rm")
    if chance.random() < 0.5:
        for ends in [(x, ys[0], x, ys[-1]) for x in xs] + [(xs[0], y, xs[-1], y) for y in ys]:
            draw.line(ends, width=5)
    in_table = [cell for row in rows for cell in row[1:]]
    return image.rotate(chance.uniform(-0.6, 0.6), Image.Resampling.BILINEAR, fillcolor=255), in_table, in_prose


def scans_of_figures(faces, count, seed, scratch):
    """Yields each scan's path and resolution, and its numbers. They are grey or bilevel, at 200 or 300 dpi."""
    for number in range(count):
        image, *numbers = page_of_figures(faces[number % len(faces)], random.Random(f"{seed} {number}"))
        dpi, path = (200, 300)[number % 2], scratch / f"figures-{seed}-{number}.pdf"
        image = image.reduce(DRAWN_DPI // dpi)
        if number % 4 > 1:
            image = image.point(lambda level: 255 * (level > 150)).convert("1")
        image.save(path, resolution=dpi)
        yield path, dpi, *numbers


def missed(numbers, text):
    return Counter(numbers) - Counter(re.sub("[−–—]", "-", text).replace("|", " ").split())


def words_in(text):
    return Counter(re.findall(r"\w+", unicodedata.normalize("NFKC", re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text))))


def accuracy(truth, text):
    """Returns the F1 score of the words, in any order."""
    found = words_in(text)
    return 2 * (truth & found).total() / (truth.total() + found.total())


def by_pdffleet(paths, **options):
    with tempfile.TemporaryDirectory() as scratch:
        lines = [f"ToText\t{path.resolve()}" for path in paths]
        rows = pdffleet.run(lines, Path(scratch, "out.html"), pages=1, **options)
        return ["".join(Path(scratch, name).read_text("utf-8") for name in row["outputs"]) for row in rows]


def by_command(path, dpi=200, segmentation=1):
    """Reads a page in a process of its own. The default segmentation also finds the way up."""
    file = io.BytesIO()
    rendered(path, dpi).save(file, "ppm")
    command = ["tesseract", "stdin", "stdout", "--dpi", str(dpi), "--psm", str(segmentation)]
    one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}
    return subprocess.run(command, input=file.getvalue(), capture_output=True, env=one_thread).stdout.decode()


def rendered(path, dpi):
    with pypdfium2.PdfDocument(path) as document:
        scale = dpi / 72 - 1e-6  # so that rounding up adds no pixel, which would blur the scan
        return document[0].render(scale=scale).to_pil().convert("L")


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def score_figures(faces, count, seed, scratch):
    """Scores scans of numbers.

    The command gets each scan at its own resolution, and the better of two segmentations counts for each page.
    """
    paths, resolutions, tables, prose = zip(*scans_of_figures(faces, count, seed, scratch), strict=True)

    def at_its_best(path, dpi, numbers):
        return min((by_command(path, dpi, mode) for mode in (3, 6)), key=lambda text: missed(numbers, text).total())

    readers = {
        "pdffleet": lambda: by_pdffleet(paths, ocr="auto"),
        "tesseract, twice": lambda: list(map(at_its_best, paths, resolutions, tables)),
    }
    for name, read in readers.items():
        start, texts = cpu_seconds(), read()
        print(f"{name:17}{(cpu_seconds() - start) / count:.2f} s", end="")
        for place, pages in {"tables": tables, "prose": prose}.items():
            wrong, total = sum(each.total() for each in map(missed, pages, texts)), sum(map(len, pages))
            print(f", {1 - wrong / total:.2%} of {total} numbers in {place}", end="")
        print()


def score_words(folder, count, scratch):
    paths = sorted(folder.glob("*.pdf"))
    known = {path: words_in(text) for path, text in zip(paths, by_pdffleet(paths), strict=True)}
    chosen = random.Random(0).sample([path for path in paths if known[path].total() >= FEWEST_WORDS], count)
    readers = {
        "pdffleet": lambda scans: by_pdffleet(scans, ocr="auto"),
        "tesseract": lambda scans: map(by_command, scans),
    }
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
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--pages", type=int, default=24)
    parser.add_argument("--keep", type=Path, help="leave the scans in this folder")
    parser.add_argument("--seed", type=int, default=0, help="of the pages of figures")
    parser.add_argument("--faces", default=FACES, help="of the pages of figures, as fontconfig names them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (scratch := arguments.keep or Path(temporary)).mkdir(exist_ok=True)
        if arguments.folder:
            score_words(arguments.folder, arguments.pages, scratch)
        else:
            score_figures(arguments.faces.split(","), arguments.pages, arguments.seed, scratch)
