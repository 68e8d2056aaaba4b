"""Times the summary page of two large jobs.

python benchmarks/summary.py FOLDER_OF_PDFS [--lines 1000000] [--documents 10000] [--rounds 3]
     [--folder KEEP_THE_JOB_HERE]

What the live summary costs a job, and how fast a large job's summary answers in Chromium. One job has many lines,
and the other has documents of 20 pages, whose text is searched. --lines 0 or --documents 0 leaves that job out.
"""

import argparse
import contextlib
import csv
import os
import random
import shutil
import statistics
import tempfile
import textwrap
import time
from pathlib import Path
from unittest import mock

import pikepdf
from playwright.sync_api import sync_playwright

import pdffleet
from harness.measure import FIRST_PAGE, MIX, PDFFLEET, mixed_list, run
from harness.server import serving
from pdffleet.reports.summary.live import LiveSummary

SOURCES = 5000
WORDS = "annual report harbour committee études rivière Müller survey minutes thesis atlas of the northern".split()
QUESTIONS = {
    "a status": "status=error",
    "a cause, by host": "cause=http_error 404&view=hosts",
    "the contact sheet": "view=sheet",
    "a search": "search=riviere atlas",
    "one record": "search=etd-0000777",
}
PAGES = 20
TEXT_QUESTIONS = {
    "a rare word": "search=shelfmark77x3",
    "the commonest word": "search=the",
    "a word's start": "search=con",
    "a common phrase": 'search="in the case of"',
    "a sentence": "search=the results of this study show that the number of values is not known",
}


def cpu_seconds():
    return sum(os.times()[:4])


def print_share(name, *arguments, **options):
    """Runs a job, and prints what the summary takes of the main process, while the job runs and at its end."""
    spent = {"progress": 0, "conclude": 0}

    def timed(method):
        def call(*arguments):
            started = time.thread_time()
            method(*arguments)
            spent[method.__name__] += time.thread_time() - started

        return call

    with mock.patch.multiple(LiveSummary, **{method: timed(getattr(LiveSummary, method)) for method in spent}):
        before = cpu_seconds()
        pdffleet.run(*arguments, **options)
        total = cpu_seconds() - before
    live, last = (f"{seconds:.1f} s ({seconds / total:.1%})" for seconds in spent.values())
    print(f"{name}: of {total:.0f} CPU seconds, the main process gave the summary {live} live and {last} at the end.")
    return total


def live_share(folder):
    with serving(folder) as hosts:
        links = mixed_list(hosts, 12_000, len(list(folder.rglob("*.pdf"))), "live.txt")
        print_share("12,000 mixed lines", links, "live.html", pages=1)


def full_pages(folder):
    """Returns the corpus's pages of prose, as lines of Latin text."""
    report = pdffleet.run(list(map(str, sorted(folder.rglob("*.pdf")))), "corpus", op="ToText", page_marks=True)
    texts = (Path(name).read_text(encoding="utf-8") for row in report for name in row["outputs"])
    pages = (" ".join(page.split()) for text in texts for page in text.split("\f"))
    return [textwrap.wrap(page, 100)[:55] for page in pages if len(page) > 2000 and " the " in page]


def write_pdf(name, pages):
    font = pikepdf.Dictionary(Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica, Type=pikepdf.Name.Font)
    with pikepdf.new() as pdf:
        for lines in pages:
            shown = b"".join(b"<%s> '" % line.encode("ascii", "ignore").hex().encode() for line in lines)
            page = pdf.add_blank_page()
            page.Resources = pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font))
            page.Contents = pdf.make_stream(b"BT /F 9 Tf 12 TL 60 750 Td %s ET" % shown)
        pdf.save(name)


def make_text_job(folder, documents):
    """Runs a job of documents made from the corpus's pages. Each page has one word that no other has."""
    chance, pages = random.Random(0), full_pages(folder)
    Path("pdfs").mkdir(exist_ok=True)
    names = [f"pdfs/{number}.pdf" for number in range(documents)]
    for number, name in enumerate(names):
        chosen = enumerate(chance.choices(pages, k=PAGES), 1)
        write_pdf(name, [[*lines[:9], f"shelfmark{number}x{page}", *lines[9:]] for page, lines in chosen])
    total = print_share(f"{documents:,} documents", names, "texts.html", op="ToText")
    shutil.rmtree("texts_files/summary")
    before = cpu_seconds()
    pdffleet.run(names, "texts.html", op="ToText")
    share = (cpu_seconds() - before) / total
    text, summary = (megabytes(f"texts_files/{name}") for name in ("files", "summary"))
    print(f"With its child processes it takes {share:.1%}, and {summary:,.0f} MB for {text:,.0f} MB of text.")


def megabytes(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file()) / 1e6


def make_job(folder, lines):
    """Runs a job of many lines.

    Links repeat, so that it takes minutes. Each line has an ID and a title of its own, and one in ten is dead.
    """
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
    size = megabytes("out_files/summary")
    print(f"{job.output.splitlines()[-1]} Peak {job.megabytes:.0f} MB; the summary's files take {size:,.0f} MB.")


def answer_times(browser, summary, question):
    """Returns the seconds to open the summary and then to show the answer, with empty browser caches."""
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(Path(summary).absolute().as_uri())
        page.wait_for_selector("#results li")
        opened = time.perf_counter()
        page.evaluate("question => { history.pushState(null, '', `#${question}`); return update() }", question)
        page.wait_for_function("() => !document.querySelector('.hit span')?.matches(':empty')")
        return opened - started, time.perf_counter() - opened, page.inner_text("#shown")


def answers(summary, questions, rounds):
    offline = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    openings = []
    with (
        sync_playwright() as tool,
        tool.chromium.launch(executable_path=shutil.which("chromium"), args=offline) as browser,
    ):
        for name, question in questions.items():
            times = [answer_times(browser, summary, question) for _ in range(rounds)]
            opened, answered, counts = zip(*times, strict=True)
            openings += opened
            print(f"{name:20}{statistics.median(answered):5.1f} s  {counts[0]}")
    print(f"{'opening':20}{statistics.median(openings):5.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("pdfs", type=lambda name: Path(name).resolve())
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--documents", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(given.folder or scratch):
        if given.lines:
            live_share(given.pdfs)
            make_job(given.pdfs, given.lines)
            answers("out.html", QUESTIONS, given.rounds)
        if given.documents:
            make_text_job(given.pdfs, given.documents)
            answers("texts.html", TEXT_QUESTIONS, given.rounds)
