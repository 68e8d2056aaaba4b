"""Compares a conversion's CPU time at one size and at ten times that size.

python benchmarks/growth.py [CASE ...] [--rounds 5] [--scale 1]

It exits with 1 if a case costs more than 12 times as much.
"""

import argparse
import contextlib
import gc
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness.measure import MOST_GROWTH
from pdffleet.convert.pdfium import fonts

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.documents.crowds import CROWDS, to_markdown


def cpu_seconds(path):
    start = time.process_time()
    to_markdown(path)
    return time.process_time() - start


def growth_of(name, scale, rounds):
    make, size = CROWDS[name]
    sizes, paths = (size * scale, size * scale * 10), (Path("small.pdf"), Path("large.pdf"))
    for count, path in zip(sizes, paths, strict=True):
        path.write_bytes(make(count))
    cpu_seconds(paths[0])  # loads fonts and word lists
    times = [[cpu_seconds(path) for path in paths] for _ in range(rounds)]  # in turn, so that neither is remembered
    small, large = (statistics.median(each) * 1000 for each in zip(*times, strict=True))
    ratio = statistics.median(more / less for less, more in times)
    print(f"{name:24}{sizes[0]:6} {small:8.1f} ms{sizes[1]:8} {large:8.1f} ms{ratio:7.1f}x", flush=True)
    return ratio


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", nargs="*", default=CROWDS, help=", ".join(CROWDS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", type=int, default=1, help="multiplies both sizes")
    given = parser.parse_args()
    fonts.use(None)
    gc.set_threshold(50_000)  # as in a converter process
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        ratios = [growth_of(name, given.scale, given.rounds) for name in given.cases]
    sys.exit(max(ratios) > MOST_GROWTH)
