"""Measures the AWS engine on the emulators.

tools/emulate-aws python benchmarks/aws.py FOLDER_OF_PDFS [one-host | requests | manager]...

one-host  1,500 small PDFs from one host, on a warm cluster and on this machine, in turn
requests  the requests for 1,000 and 2,500 PDFs of the folder, from a cold start to the end of the cluster
manager   the manager's CPU and memory. The links are dead, so that two cores can feed it quickly

The client, the cluster and the emulators share this machine's cores, so the counts and the manager's figures should
carry over to AWS, but the times do not. Some requests depend on time, so a slow job makes more for each PDF, and a real
boot of four minutes adds about 200. Dead links have shorter reports than PDFs, which favours the manager.
"""

import contextlib
import json
import os
import statistics
import sys
import tempfile
import threading
import urllib.request
from collections import Counter
from pathlib import Path

import psutil

from harness.measure import FIRST_PAGE, PDFFLEET, mixed_list, run
from harness.server import serving

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.documents import pdfs

AWS = ("--on", "aws", "--allow-private", *FIRST_PAGE)


def emulator(**changes):
    address = os.environ["AWS_ENDPOINT_URL"] + "/_emulator"
    with urllib.request.urlopen(address, json.dumps(changes).encode(), timeout=60) as reply:
        return json.load(reply)


def one_host(_folder):
    Path("small").mkdir()
    Path("small/a.pdf").write_bytes(pdfs.pdf(pdfs.lines(pdfs.HARBOUR)))
    with serving("small") as (host,):
        Path("one.txt").write_text("".join(f"ToText\t{host}/{number}.pdf\n" for number in range(1500)))
        run([*PDFFLEET, "one.txt", "warm-up", *AWS])
        pairs = [
            (
                run([*PDFFLEET, "one.txt", f"here{n}", *FIRST_PAGE]).seconds,
                run([*PDFFLEET, "one.txt", f"fleet{n}", *AWS]).seconds,
            )
            for n in range(5)
        ]
        run([*PDFFLEET, "one.txt", "warm-up", "300", "terminate", *AWS])
    here, fleet = map(statistics.median, zip(*pairs, strict=True))
    print(f"== one host: {fleet:.1f} s on a warm cluster, {here:.1f} s on one machine: {fleet / here:.2f}x", flush=True)


def requests(folder):
    files = len(list(folder.rglob("*.pdf")))
    for hosts, tasks in ((50, 1000), (50, 2500), (1, 2500)):
        with serving(folder, hosts=hosts) as addresses:
            emulator(faults=[])  # also resets the counts
            links = mixed_list(addresses, tasks, files)
            cloud = run([*PDFFLEET, links, f"aws{hosts}-{tasks}", 300, "terminate", *AWS])
        calls, services = Counter(emulator()["requests"]), Counter()
        for name, count in calls.items():
            services[name.split()[1].partition(":")[0]] += count
        print(
            f"== {tasks:,} PDFs on {hosts} hosts, {cloud.seconds:.0f} s: {1000 * calls.total() / tasks:.0f} per 1,000"
        )
        for counts in (services, calls):
            print(", ".join(f"{name} {1000 * count / tasks:.0f}" for name, count in counts.most_common(16)), flush=True)


def watch_manager(samples, done):
    manager = None
    while not done.wait(0.25):
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            if manager:
                samples.append((sum(manager.cpu_times()[:2]), manager.memory_info().rss))
                continue
            groups = {i["group"] for i in emulator()["instances"] if i["role"] == "manager" and not i["ended"]}
            roles = (
                p for p in psutil.process_iter(["cmdline"]) if "pdffleet.executors.aws" in (p.info["cmdline"] or ())
            )
            manager = next((process for process in roles if os.getpgid(process.pid) in groups), None)


def manager(folder, tasks=100_000):
    samples, done = [], threading.Event()
    threading.Thread(target=watch_manager, args=(samples, done), daemon=True).start()
    with serving(folder, hosts=50) as hosts:
        links = mixed_list([f"{host}/dead" for host in hosts], tasks, 1)
        run([*PDFFLEET, links, "dead", 300, "terminate", *AWS, "--max-workers", 3])
    done.set()
    if not samples:
        sys.exit("The job ended before its manager was seen.")
    seconds, megabytes = samples[-1][0], max(rss for _, rss in samples) / 1e6
    print(f"== manager: {tasks / seconds:,.0f} tasks a second of its CPU, with its start; at most {megabytes:.0f} MB")


if __name__ == "__main__":
    given, benchmarks = Path(sys.argv[1]).resolve(), {"one-host": one_host, "requests": requests, "manager": manager}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for chosen in sys.argv[2:] or benchmarks:
            benchmarks[chosen](given)
