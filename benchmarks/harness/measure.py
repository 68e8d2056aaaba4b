"""Times whole commands, in turn, and watches their memory."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil

PDFFLEET = [sys.executable, "-m", "pdffleet"]
FIRST_PAGE = ("--pages", "1")  # every benchmark names its pages, so that it measures the same work in any release
MIX = ("ToImage", "ToText", "ToImage", "ToHTML")
MOST_GROWTH = 12  # the most that ten times the size may cost


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the summed RSS of its processes; 0 unless asked for
    output: str
    own_cpu: float  # seconds, of its first process alone
    cpu: float  # with its children's


def mixed_list(hosts, count, files, name="links.txt"):
    """Writes the mixed job's list.

    The operations shift each time round the folder, so that every file meets each of them.
    """
    lines = (f"{MIX[(n % files + n // files) % 4]}\t{hosts[n % len(hosts)]}/{n}.pdf\n" for n in range(count))
    Path(name).write_text("".join(lines))
    return name


def run(command, memory=False):
    peak, start = 0, time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def watch():
        nonlocal peak
        while process.returncode is None:
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(process.pid)
                # A child that has not yet started its own program would count the parent's memory twice.
                children = [child for child in root.children(recursive=True) if child.cmdline() != root.cmdline()]
                peak = max(peak, sum(member.memory_info().rss for member in [root, *children]))
            time.sleep(0.2)

    if memory:
        threading.Thread(target=watch, daemon=True).start()
    with process.stdout:
        output = process.stdout.read()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # which leaves its times to be read
    seconds, times = time.perf_counter() - start, psutil.Process(process.pid).cpu_times()
    if process.wait():
        sys.exit(f"{command} failed:\n{output}")
    return Run(seconds, peak / 1e6, output, sum(times[:2]), sum(times[:4]))


def in_turn(commands, rounds, memory=False):
    """Runs the commands alternately, and returns their runs. NAME and NAME_files are cleared before each run."""
    runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            for folder in (name, f"{name}_files"):
                shutil.rmtree(folder, ignore_errors=True)
            runs[name].append(run(command, memory))
    return runs


def median(runs, field="seconds"):
    return statistics.median(getattr(one, field) for one in runs)
