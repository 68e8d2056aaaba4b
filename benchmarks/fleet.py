"""Simulates jobs on AWS fleets of several sizes.

python benchmarks/fleet.py

The speed-up from 1 to 1,000 workers, on the real scheduler, batches and workers' queues, with made-up queues, hosts and
time. The manager's CPU for a task is that which benchmarks/aws.py measures.

A worker has two cores. A download takes 0.2 s, a message 20 ms, a first page 0.1 s and OCR 1.5 s. Boots are left out,
and so is the client, which falls behind a large fleet without delaying the job. Far more workers than a host can feed
shorten its runs and slow the job. The simulation starts them, but the real manager does not.
"""

import sys
from pathlib import Path

from pdffleet.executors.aws.client.estimate import MANAGER_SECONDS

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.fleet import CORES, Fleet

DOWNLOAD_SECONDS, PER_HOST = 0.2, 6
SECONDS_OF_WORK, MOST_TASKS = 300, 300_000
CASES = {
    "first pages, 5,000 hosts": (5000, 0.1),
    "first pages, 50 hosts": (50, 0.1),
    "first pages, one host": (1, 0.1),
    "OCR, 5,000 hosts": (5000, 1.5),
    "OCR, one host": (1, 1.5),
}


def throughput(hosts, converter_seconds, workers):
    """Returns the tasks a second, and the tightest limit on that rate."""
    limits = {
        "converters": workers * CORES / converter_seconds,
        "hosts": hosts * PER_HOST / DOWNLOAD_SECONDS,
        "manager": 1 / MANAGER_SECONDS,
    }
    bound = min(limits, key=limits.get)
    tasks = min(MOST_TASKS, round(SECONDS_OF_WORK * limits[bound]))
    names = [f"host{number % hosts}" for number in range(tasks)]
    fleet = Fleet(names, workers, DOWNLOAD_SECONDS, converter_seconds, MANAGER_SECONDS).run(per_host=PER_HOST)
    assert len(fleet.outcomes) == tasks and fleet.peak <= PER_HOST
    return tasks / fleet.time, bound, limits[bound]


if __name__ == "__main__":
    for title, case in CASES.items():
        results = {workers: throughput(*case, workers) for workers in (1, 10, 100, 1000)}
        print(f"== {title}")
        for workers, (rate, bound, limit) in results.items():
            speed_up = f"{rate:,.1f} a second, {rate / results[1][0]:.1f}x"
            print(f"{workers:>5} workers: {speed_up}, {rate / limit:.0%} of the {bound}' limit", flush=True)
