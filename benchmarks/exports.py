"""Times every kind of export as a whole command, and measures its memory, at one size and at ten times the rows.

python benchmarks/exports.py [--rows 10000]

Each line of the job is a distinct PDF. The benchmark exits with 1 if an export costs over 12 times as much.
"""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from harness.measure import MOST_GROWTH, PDFFLEET, run
from harness.server import serving

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.documents import pdfs

TABLES = ("rows.xlsx", "rows.csv", "rows.parquet", "rows.jsonl")
EXPORTS = [
    *TABLES,
    *(f"{table} --with-text" for table in TABLES),
    *(f"chunks.{ending} --chunks" for ending in ("csv", "parquet", "jsonl")),
    "rows.csv --failed",
    "all.zip",
    "folder/",
]


def run_job(rows):
    """Runs a job in which half of the lines are ToMarkdown, half are ToChunks, and one in ten is a dead link."""
    with serving("../served", hosts=4) as hosts:
        links = [f"{hosts[n % 4]}{'' if n % 10 else '/dead'}/{n}.pdf" for n in range(rows // 2)]
        Path("links.txt").write_text("".join(f"ToMarkdown\t{link}\nToChunks\t{link}\n" for link in links))
        print(run([*PDFFLEET, "links.txt", "out"]).output.splitlines()[-1], flush=True)


def exports_of(rows):
    Path(str(rows)).mkdir()
    with contextlib.chdir(str(rows)):
        run_job(rows)
        return [run([*PDFFLEET, "export", "out", *words.split()], memory=True) for words in EXPORTS]


def main(rows):
    Path("served").mkdir()
    Path("served/0.pdf").write_bytes(pdfs.sections(*[f"Berth {number}" for number in range(4)]))
    worst = 0
    for words, small, large in zip(EXPORTS, exports_of(rows), exports_of(10 * rows), strict=True):
        worst = max(worst, growth := large.cpu / small.cpu)
        figures = "".join(f"{each.cpu:8.2f} s{each.megabytes:5.0f} MB" for each in (small, large))
        print(f"{words:26}{figures}{growth:7.1f}x")
    return worst


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        sys.exit(main(given.rows) > MOST_GROWTH)
