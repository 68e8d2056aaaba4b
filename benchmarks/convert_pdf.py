"""Measures what a warm `convert_pdf` call adds to the same conversion in this process.

python benchmarks/convert_pdf.py [PDF]
"""

import functools
import gc
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import pdffleet
from pdffleet.convert.conversion import serve
from pdffleet.model.conversion import PdfFile, Request
from pdffleet.options.parts import ConvertOptions

ROUNDS = 200
EXAMPLE = Path(__file__).parents[1] / "examples/field-guide.pdf"


def in_process(path, operation, prefix):
    reply = serve(
        Request(PdfFile(str(path), path.stat().st_size), [operation], ConvertOptions(pages="1"), prefix), lambda _: None
    )
    made = Path(prefix + reply.results[0].outputs[0].name)
    data = made.read_bytes()
    made.unlink()
    return [data]


def timed(function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    function(*arguments)
    return (time.perf_counter() - wall) * 1000, (time.process_time() - cpu) * 1000


def main(path, prefix):
    gc.set_threshold(50_000)  # as in a converter process
    data, convert = path.read_bytes(), functools.partial(pdffleet.convert_pdf, pages=1)
    print(f"first call {timed(convert, data, 'ToText')[0]:.0f} ms; then medians of {ROUNDS} alternating calls, in ms")
    print(f"{'':12}{'in process':>12}{'convert_pdf':>12}{'added':>12}{'caller CPU':>12}")
    for operation in ("ToText", "ToMarkdown", "ToImage"):
        assert convert(data, operation).files == in_process(path, operation, prefix)
        rounds = []
        for _ in range(ROUNDS):
            (bare, _), (ours, cpu) = timed(in_process, path, operation, prefix), timed(convert, data, operation)
            rounds.append((bare, ours, ours - bare, cpu))
        print(f"{operation:12}" + "".join(f"{statistics.median(each):12.2f}" for each in zip(*rounds, strict=True)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]) if sys.argv[1:] else EXAMPLE, os.path.join(scratch, "out"))
