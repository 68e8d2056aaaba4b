"""python benchmarks/chunk_export.py [--lines 1000]

The time and the memory of `export --chunks`, for so many lines of 100 chunks each, and for ten times as many.
"""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

from harness.measure import PDFFLEET, run

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.documents import pdfs

CHUNKS_A_LINE = 100

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--lines", type=int, default=1000)
    fewest = parser.parse_args().lines
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("a.pdf").write_bytes(pdfs.sections(*[f"Berth {number}" for number in range(CHUNKS_A_LINE)]))
        for lines in (fewest, 10 * fewest):
            Path("links.txt").write_text("ToChunks\ta.pdf\n" * lines)
            run([*PDFFLEET, "links.txt", "out"])
            for ending in ("parquet", "jsonl"):
                done = run([*PDFFLEET, "export", "out", f"chunks.{ending}", "--chunks"], memory=True)
                print(f"{done.output.strip():45}{done.seconds:6.1f} s {done.megabytes:5.0f} MB", flush=True)
