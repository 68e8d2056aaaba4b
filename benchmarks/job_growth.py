"""Compares the CPU time of a whole job, with all its processes, at one size and at ten times that size.

python benchmarks/job_growth.py [CASE ...] [--rounds 1] [--scale 1]

It exits with 1 if a case costs more than 12 times as much. Linux only.
"""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from harness.measure import MOST_GROWTH, PDFFLEET, in_turn, median
from harness.server import serving

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.documents import pdfs


@contextlib.contextmanager
def flat_page_tree(pages):
    Path(f"{pages}.pdf").write_bytes(pdfs.numbered_pages(pages))
    yield [f"{pages}.pdf"]


@contextlib.contextmanager
def balanced_page_tree(pages):
    Path(f"{pages}.pdf").write_bytes(pdfs.with_balanced_tree(pdfs.numbered_pages(pages)))
    yield [f"{pages}.pdf"]


@contextlib.contextmanager
def links_to_one_bad_pdf(links):
    Path("served").mkdir(exist_ok=True)
    Path("served/0.pdf").write_bytes(pdfs.locked("Locked", "secret"))
    with serving("served") as (host,):
        yield [f"{host}/0.pdf?copy={number}" for number in range(links)]


SIZES = {flat_page_tree: 5000, balanced_page_tree: 5000, links_to_one_bad_pdf: 1000}
CASES = {case.__name__: case for case in SIZES}


def growth_of(case, scale, rounds):
    size = round(SIZES[case] * scale)
    sizes = {"small": size, "large": 10 * size}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), contextlib.ExitStack() as servers:
        for name, count in sizes.items():
            Path(f"{name}.txt").write_text("\n".join(servers.enter_context(case(count))))
        commands = {name: [*PDFFLEET, f"{name}.txt", name, "--op", "ToText", "--pages", "all"] for name in sizes}
        small, large = (median(runs, "cpu") for runs in in_turn(commands, rounds).values())
    print(f"{case.__name__:24}{size:7,} {small:7.1f} s{10 * size:9,} {large:7.1f} s{large / small:7.1f}x", flush=True)
    return large / small


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="multiplies both sizes")
    given = parser.parse_args()
    ratios = [growth_of(CASES[name], given.scale, given.rounds) for name in given.cases]
    sys.exit(max(ratios) > MOST_GROWTH)
