"""Times every operation through the command, `convert_pdf` and the service, on 1, 100 and 1,000 pages.

python benchmarks/operations.py PDF [OPERATION ...] [--rounds 3]

PDF needs at least 100 pages. The longest input is its first 100 pages ten times over, so that the two long inputs
hold the same kind of page. The benchmark exits with 1 if ten times the pages take over 12 times as long.
"""

import argparse
import contextlib
import functools
import http.client
import itertools
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import pikepdf

import pdffleet
from harness.measure import MOST_GROWTH, PDFFLEET, run
from pdffleet.model.formats import FORMATS
from service import TOKEN, service


def write_inputs(source):
    """Returns the paths of the three inputs. Pages are copied from a fresh opening each time, so none is shared."""
    ranges = {"1.pdf": [slice(50, 51)], "100.pdf": [slice(100)], "1000.pdf": [slice(100)] * 10}
    for name, parts in ranges.items():
        with pikepdf.new() as document, contextlib.ExitStack() as openings:
            for part in parts:
                document.add_pages_from(openings.enter_context(pikepdf.open(source)), part)
            document.save(name)
    return list(map(Path, ranges))


def by_command(path, operation):
    Path("links.txt").write_text(f"{operation}\t{path}\n")
    assert "1 ok" in run([*PDFFLEET, "links.txt", "out", "--pages", "all"]).output


def by_python(path, operation):
    pdffleet.convert_pdf(path, operation, pages="all")


def by_service(port, path, operation):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        connection.request("POST", f"/v1/convert?op={operation}&pages=all", path.read_bytes(), headers)
        response = connection.getresponse()
        assert response.status in (200, 204)
        while response.read(2**20):
            pass


def seconds_taken(convert, path, operation):
    shutil.rmtree("out_files", ignore_errors=True)
    started = time.perf_counter()
    convert(path, operation)
    return time.perf_counter() - started


def main(source, operations, rounds):
    inputs, worst = write_inputs(source), 0
    with service() as (_, port):
        ways = {"command": by_command, "convert_pdf": by_python, "service": functools.partial(by_service, port)}
        print(f"{'seconds':30}{'1 page':>9}{'100':>9}{'1,000':>9}")
        for operation, (name, convert) in itertools.product(operations, ways.items()):
            seconds_taken(convert, inputs[0], operation)  # starts a converter and loads the writer
            times = [[seconds_taken(convert, path, operation) for path in inputs] for _ in range(rounds)]
            one, hundred, thousand = map(statistics.median, zip(*times, strict=True))
            worst = max(worst, growth := thousand / hundred)
            print(f"{operation:17}{name:13}{one:9.3f}{hundred:9.2f}{thousand:9.2f}{growth:7.1f}x", flush=True)
    return worst


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("pdf", type=lambda name: Path(name).resolve())
    parser.add_argument("operations", nargs="*", default=list(FORMATS))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        sys.exit(main(given.pdf, given.operations, given.rounds) > MOST_GROWTH)
