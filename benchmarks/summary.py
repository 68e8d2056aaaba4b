"""python benchmarks/summary.py FOLDER_OF_PDFS [--lines 1000000] [--rounds 3] [--folder KEEP_THE_JOB_HERE]

What the live summary costs a job, and how fast a large job's summary answers in Chromium.
"""

import argparse
import contextlib
import csv
import os
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import pdffleet
from measure import FIRST_PAGE, MIX, PDFFLEET, mixed_list, run
from pdffleet.reports.summary.live import LiveSummary
from server import serving

SOURCES = 5000
WORDS = "annual report harbour committee études rivière Müller survey minutes thesis atlas of the northern".split()
QUESTIONS = {
    "a status": "status=error",
    "a cause, by host": "cause=http_error 404&view=hosts",
    "the contact sheet": "view=sheet",
    "a search": "search=riviere atlas",
    "one record": "search=etd-0000777",
}


def live_share(folder):
    spent, progress = 0, LiveSummary.progress

    def timed(*arguments):
        nonlocal spent
        started = time.thread_time()
        progress(*arguments)
        spent += time.thread_time() - started

    LiveSummary.progress = timed
    with serving(folder) as hosts:
        before = sum(os.times()[:4])
        links = mixed_list(hosts, 12_000, len(list(folder.rglob("*.pdf"))), "live.txt")
        report = pdffleet.run(links, "live.html", pages=1)
        total = sum(os.times()[:4]) - before
    print(f"Live, over {report.total:,} lines: {spent:.1f} s of the job's {total:.0f} CPU seconds, {spent / total:.1%}")


def make_job(folder, lines):
    """Links repeat, so that it takes minutes. Each line has an ID and a title of its own, and one in ten is dead."""
    chance = random.Random(0)
    with serving(folder, hosts=50) as hosts:
        with open("catalogue.csv", "w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["operation", "url", "ID", "Title"])
            for line in range(lines):
                source = chance.randrange(SOURCES)
                link = f"{hosts[source % 50]}{'/dead' * (source % 10 == 0)}/{source}.pdf"
                table.writerow([MIX[line % 2], link, f"etd-{line:07}", " ".join(chance.choices(WORDS, k=6))])
        job = run([*PDFFLEET, "catalogue.csv", "out", *FIRST_PAGE, "--keep", "ID,Title", "--width", 300], memory=True)
    size = sum(path.stat().st_size for path in Path("out_files/summary").iterdir())
    print(f"{job.output.splitlines()[-1]} Peak {job.megabytes:.0f} MB; the summary's files take {size / 1e6:,.0f} MB.")


def answer_times(browser, question):
    """Seconds to open the summary, and then to draw the answer, with nothing in the browser's caches."""
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(Path("out.html").absolute().as_uri())
        page.wait_for_selector("#results li")
        opened = time.perf_counter()
        page.evaluate("question => { history.pushState(null, '', `#${question}`); return update() }", question)
        return opened - started, time.perf_counter() - opened, page.inner_text("#shown")


def answers(rounds):
    offline = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    openings = []
    with (
        sync_playwright() as tool,
        tool.chromium.launch(executable_path=shutil.which("chromium"), args=offline) as browser,
    ):
        for name, question in QUESTIONS.items():
            opened, answered, counts = zip(*(answer_times(browser, question) for _ in range(rounds)), strict=True)
            openings += opened
            print(f"{name:18}{statistics.median(answered):5.1f} s  {counts[0]}")
    print(f"{'opening':18}{statistics.median(openings):5.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("pdfs", type=lambda name: Path(name).resolve())
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(given.folder or scratch):
        live_share(given.pdfs)
        make_job(given.pdfs, given.lines)
        answers(given.rounds)
