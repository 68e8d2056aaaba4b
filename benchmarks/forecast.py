"""Measures the accuracy of `--sample` forecasts.

python benchmarks/forecast.py FOLDER_OF_PDFS [JOB...] [--sample 300] [--scale 1]

Forecasts each job from a sample, runs the rest, and compares. Each job's function describes it.

The model of dead hosts was tuned on `slow_web`, so expect a larger error on another list of that kind.
"""

import argparse
import contextlib
import json
import random
import sys
import tempfile
from pathlib import Path

from harness.measure import FIRST_PAGE, PDFFLEET, run
from harness.server import serving

TARGET = 0.3


@contextlib.contextmanager
def images(folder, scale):
    """Sets up a job whose time depends on the converters."""
    with serving(folder, hosts=40) as hosts:
        yield [f"ToImage\t{hosts[n % 40]}/{n}.pdf" for n in range(round(2400 * scale))], []


@contextlib.contextmanager
def one_host(folder, scale):
    """Sets up a job that waits for one host.

    Under --rate, half of the links are on one host, and a tenth more are redirected to it. Outputs are packed.
    """
    with serving(folder, hosts=12, delay=0.05) as (large, *small):

        def link(n):
            onward = f"/to/{large.rpartition(':')[2]}" if n % 10 == 5 else ""
            return f"{large if n % 10 < 5 else small[n % 11]}{onward}/{n}.pdf"

        yield [f"ToImage\t{link(n)}" for n in range(round(1500 * scale))], ["--rate", 25, "--width", 200, "--pack"]


@contextlib.contextmanager
def slow_web(folder, scale):
    """Sets up a job with slow and dead hosts.

    Replies take 2 s, and half are 404s. Of 105 hosts, five hang and five refuse connections.
    """
    chance = random.Random(0)
    with serving(folder, hosts=100, delay=2, bytes_a_second=2_000_000, hanging=5) as hosts:
        hosts += [f"http://127.1.0.{n}:1" for n in range(1, 6)]
        links = (f"{chance.choice(hosts)}{chance.choice(['', '/dead'])}/{n}.pdf" for n in range(round(2300 * scale)))
        yield (
            [f"{chance.choice(['ToImage', 'ToText'])}\t{link}" for link in links],
            ["--stall-timeout", 3, "--width", 200],
        )


def compare(job, folder, sample, scale):
    """Returns whether the time and the size meet the target."""
    with job(folder, scale) as (lines, options):
        Path("links.txt").write_text("\n".join(lines))
        command = [*PDFFLEET, "links.txt", "out", *FIRST_PAGE, *options]
        print(run([*command, "--sample", sample]).output.partition("\n\n")[2])
        forecast = json.loads(Path("out_files/forecast.json").read_text())
        seconds = run(command).seconds
    rows = [json.loads(line) for line in Path("out_files/results.jsonl").read_bytes().splitlines()]
    files = {path.partition("#")[0] for row in rows for path in row["outputs"]}
    misses = {}
    for name, foretold, real, unit in (
        ("seconds", forecast["here"]["seconds"], seconds, 1),
        ("MB stored", forecast["bytes_stored"], sum(Path(path).stat().st_size for path in files), 1e6),
        ("% converted", forecast["converted"], sum(not row["error"] for row in rows) / len(rows), 0.01),
    ):
        misses[name] = real / foretold["value"] - 1
        value, low, high = (foretold[key] / unit for key in ("value", "low", "high"))
        print(f"{name:12} forecast {value:.1f} ({low:.1f} to {high:.1f}), real {real / unit:.1f}: {misses[name]:+.0%}")
    return all(abs(miss) <= TARGET for miss in misses.values())


JOBS = {job.__name__: job for job in (images, one_host, slow_web)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--sample", type=int, default=300)
    parser.add_argument("--scale", type=float, default=1, help="of each list's length")
    given, missed = parser.parse_args(), []
    for name in given.jobs:
        print(f"== {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            if not compare(JOBS[name], given.folder, given.sample, given.scale):
                missed.append(name)
    sys.exit(f"Off by more than {TARGET:.0%}: {', '.join(missed)}" if missed else 0)
