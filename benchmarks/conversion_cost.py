"""CPU time of ToText and ToHTML in the converter, against PDFium's bare open-and-extract.

python benchmarks/conversion_cost.py FOLDER_OF_PDFS
"""

import gc
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import pypdfium2

from pdffleet.convert import fonts
from pdffleet.convert.operations import serve
from pdffleet.model import PdfFile, Request
from pdffleet.pipeline import Job
from pdffleet.settings import Settings

ROUNDS = 15


def bare(path):
    with pypdfium2.PdfDocument(path) as document:
        document[0].get_textpage().get_text_range()


def opens(path):
    try:
        bare(path)
    except pypdfium2.PdfiumError:
        return False
    return True


def main(folder, scratch):
    fonts.use(None)
    gc.set_threshold(50_000)  # as in a converter process
    paths = [path for path in sorted(Path(folder).rglob("*.pdf")) if opens(path)]
    options = Job(Settings(), None).converting

    def ours(operation):
        def convert(path):
            pdf = PdfFile(str(path), path.stat().st_size)
            serve(Request(pdf, [operation], options, os.path.join(scratch, str(time.monotonic_ns()))), lambda _: None)

        return convert

    ways = {"bare": bare, "ToText": ours("ToText"), "ToHTML": ours("ToHTML")}
    times = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, convert in ways.items():
            start = time.process_time()
            for path in paths:
                convert(path)
            times[name].append((time.process_time() - start) / len(paths))
    print(f"{len(paths)} files, median of {ROUNDS} rounds")
    for name, values in times.items():
        ratio = statistics.median(value / base for value, base in zip(values, times["bare"], strict=True))
        print(f"{name:8}{statistics.median(values) * 1000:6.2f} ms a file {ratio:6.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
