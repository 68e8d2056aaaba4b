"""tools/emulate-aws python benchmarks/aws.py FOLDER_OF_PDFS [TASKS...]

The same job on the emulators and on this machine, its requests, and the manager's CPU and memory. A job of more than
2,500 tasks has dead links only, so that two cores can feed the manager quickly.
"""

import contextlib
import json
import os
import sys
import tempfile
import threading
import urllib.request
from collections import Counter
from pathlib import Path

import psutil

from measure import PDFFLEET, mixed_list, run
from server import serving


def emulator(**changes):
    with urllib.request.urlopen(os.environ["AWS_ENDPOINT_URL"] + "/_emulator", json.dumps(changes).encode()) as reply:
        return json.load(reply)


def watch_manager(samples, done):
    manager = None
    while not done.wait(0.25):
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            if manager:
                samples.append((sum(manager.cpu_times()[:2]), manager.memory_info().rss))
                continue
            groups = {i["group"] for i in emulator()["instances"] if i["role"] == "manager" and not i["ended"]}
            roles = (p for p in psutil.process_iter(["cmdline"]) if "pdffleet.engines.aws" in (p.info["cmdline"] or ()))
            manager = next((process for process in roles if os.getpgid(process.pid) in groups), None)


def measure(folder, hosts, tasks):
    files, dead = len(list(folder.rglob("*.pdf"))), tasks > 2500
    links = mixed_list([f"{host}/dead" for host in hosts] if dead else hosts, tasks, files)
    local = run([*PDFFLEET, links, f"local{tasks}"])
    emulator(faults=[])  # also resets the counts
    samples, done = [], threading.Event()
    threading.Thread(target=watch_manager, args=(samples, done)).start()
    cloud = run([*PDFFLEET, links, f"aws{tasks}", 300, "terminate", "--on", "aws", "--allow-private"])
    done.set()

    print(f"== {tasks:,} {'dead links' if dead else 'PDFs'}")
    print(f"{cloud.seconds:.1f} s emulated, {local.seconds:.1f} s on one machine")
    print(f"manager: {samples[-1][0]:.1f} s of CPU, at most {max(rss for _, rss in samples) / 1e6:.0f} MB")
    requests, totals = emulator()["requests"], Counter()
    for name, count in requests.items():
        totals[name.partition(":")[0]] += count
    for title, counts in (("by service", totals), ("by call", Counter(requests))):
        shown = (f"{name} {1000 * count / tasks:.0f}" for name, count in counts.most_common() if count > tasks / 1000)
        print(f"requests for each 1,000 tasks, {title}: {', '.join(shown)}", flush=True)


if __name__ == "__main__":
    pdfs = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), serving(pdfs, hosts=50) as addresses:
        for size in map(int, sys.argv[2:] or ["2500", "25000"]):
            measure(pdfs, addresses, size)
