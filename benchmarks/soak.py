"""Checks that outages and kills do not change a job's results.

python benchmarks/soak.py FOLDER_OF_PDFS [LINES]

One job twice: calm, and then through outages and kills. Both must end in the same rows and bytes. POSIX only.

In the second run, servers go down or hang, singly and all together, and the job is killed and suspended. Only
`attempts` and `converted_at` may differ.
"""

import contextlib
import hashlib
import itertools
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import server
from harness.measure import FIRST_PAGE, MIX, PDFFLEET, run

JOB = [*FIRST_PAGE, "--width", "60"]
SERVERS, HOSTS_A_SERVER = 3, 20
TROUBLES = ["one server down", "kill", "all down", "all hang", "kill while all are down", "one server hangs", "suspend"]
FIRST_PORT = 21000  # below those that the system hands out, so that a server can come back to its own


class Web:
    def __init__(self, folder):
        self.folder = folder
        self.ports = [[FIRST_PORT + n * HOSTS_A_SERVER + h for h in range(HOSTS_A_SERVER)] for n in range(SERVERS)]
        self.processes = [server.start(folder, ports)[0] for ports in self.ports]

    @contextlib.contextmanager
    def down(self, numbers):
        self.close(numbers)
        yield
        for number in numbers:
            self.processes[number] = server.start(self.folder, self.ports[number])[0]

    @contextlib.contextmanager
    def hanging(self, numbers):
        with stopped(*(self.processes[number] for number in numbers)):
            yield

    def close(self, numbers=range(SERVERS)):
        for number in numbers:
            self.processes[number].kill()
            self.processes[number].wait()


@contextlib.contextmanager
def stopped(*processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    yield
    for process in processes:
        process.send_signal(signal.SIGCONT)


def write_list(web, count, chance):
    """Writes the list.

    A fifth are 404s, a fifth go through a resolver, and one in a hundred is on a dead host of its own.
    """
    resolver, *ports = itertools.chain(*web.ports)
    with open("links.txt", "w") as links:
        for n in range(count):
            path = f"{chance.choice(ports)}{'/dead' if chance.random() < 0.2 else ''}/{n}.pdf"
            url = f"127.0.0.1:{resolver}/to/{path}" if chance.random() < 0.2 else f"127.0.0.1:{path}"
            if n % 100 == 0:
                url = f"127.1.{n // 100 // 250}.{n // 100 % 250 + 1}:1/{n}.pdf"
            links.write(f"{chance.choice(MIX)}\thttp://{url}\n")


def troubled_run(web, chance):
    def launch():
        return subprocess.Popen([*PDFFLEET, "links.txt", "troubled", *JOB], stdout=log, stderr=log)

    def restart():
        job.kill()
        job.wait()
        return launch()

    met, outage_seconds = Counter(), 0
    with open("troubled.log", "w") as log:
        job = launch()
        while True:
            trouble = TROUBLES[met.total() % len(TROUBLES)]
            with contextlib.suppress(subprocess.TimeoutExpired):
                return job.wait(chance.uniform(15, 30)), met, outage_seconds
            seconds = 0 if trouble == "kill" else chance.choice([6, 30, 45])
            numbers = [chance.randrange(SERVERS)] if "one" in trouble else range(SERVERS)
            how = web.hanging(numbers) if "hang" in trouble else web.down(numbers) if "down" in trouble else None
            with how or (stopped(job) if trouble == "suspend" else contextlib.nullcontext()):
                time.sleep(seconds / 2)
                job = restart() if "kill" in trouble else job
                time.sleep(seconds / 2)
            met[trouble] += 1
            outage_seconds += seconds


def rows(name):
    """Returns a job's rows with their outputs' bytes, and without the attempt counts and times, which may differ."""
    with open(f"{name}_files/results.jsonl") as file:
        for row in map(json.loads, file):
            digests = [hashlib.sha256(Path(path).read_bytes()).digest() for path in row["outputs"]]
            yield row | {"attempts": None, "converted_at": bool(row["converted_at"]), "outputs": digests}


def main(folder, count):
    chance = random.Random(0)
    with contextlib.closing(Web(folder)) as web:
        write_list(web, count, chance)
        calm = run([*PDFFLEET, "links.txt", "calm", *JOB], memory=True)
        print(f"calm: {calm.output.splitlines()[-1]} At most {calm.megabytes:.0f} MB.", flush=True)
        started = time.perf_counter()
        status, met, outage_seconds = troubled_run(web, chance)
    print(f"troubled: exit {status} after {time.perf_counter() - started:.0f} s, {outage_seconds} s of it in trouble")
    print(", ".join(f"{trouble}: {times}" for trouble, times in met.items()))
    differing = [pair for pair in zip(rows("calm"), rows("troubled"), strict=True) if pair[0] != pair[1]]
    files = [sum(path.is_file() for path in Path(f"{name}_files/files").rglob("*")) for name in ("calm", "troubled")]
    print(f"{len(differing)} of {count:,} rows differ; {files[0]:,} and {files[1]:,} files", *differing[:3], sep="\n")
    return status or bool(differing)


if __name__ == "__main__":
    pdfs = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        sys.exit(main(pdfs, int(sys.argv[2]) if sys.argv[2:] else 100_000))
