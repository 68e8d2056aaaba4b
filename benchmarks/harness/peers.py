"""The programs that pdffleet is compared with: python peers.py script|poppler|limit|liteparse LIST FOLDER"""

import contextlib
import html
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pypdfium2
import requests

CORES = len(os.sched_getaffinity(0))
TIMEOUT = 5

_POPPLER = """
curl -sfL -m 5 -o "$2.pdf" "$1" && case $0 in
ToImage) pdftoppm -png -r 150 -f 1 -l 1 -singlefile "$2.pdf" "$2" ;;
ToText) pdftotext -f 1 -l 1 "$2.pdf" "$2.txt" ;;
ToHTML) pdftohtml -q -s -dataurls -noframes -f 1 -l 1 "$2.pdf" "$2.html" ;;
esac
rm -f "$2.pdf"
"""


def bare(operation, data):
    with pypdfium2.PdfDocument(data) as document:
        page = document[0]
        return page.render(scale=150 / 72) if operation == "ToImage" else page.get_textpage().get_text_range()


def convert(operation, data, stem):
    made = bare(operation, data)
    if operation == "ToImage":
        made.to_pil().save(f"{stem}.png")
    else:
        Path(f"{stem}.txt").write_text(
            made if operation == "ToText" else f"<pre>{html.escape(made)}</pre>", errors="replace"
        )


def script(lines, folder):
    """Converts the list as a capable user would: with 32 download threads, and a process for each core."""

    def handle(number, operation, url):
        try:
            reply = requests.get(url, timeout=TIMEOUT)
            reply.raise_for_status()
            processes.submit(convert, operation, reply.content, folder / str(number)).result()
        except (requests.RequestException, pypdfium2.PdfiumError) as error:
            return error

    with ProcessPoolExecutor(CORES, get_context("spawn")) as processes, ThreadPoolExecutor(32) as threads:
        list(threads.map(handle, range(len(lines)), *zip(*lines, strict=True)))


def poppler(lines, folder):
    """Runs one download and one poppler command for each line."""
    if missing := [name for name in ("curl", "pdftoppm", "pdftotext", "pdftohtml") if not shutil.which(name)]:
        sys.exit(f"Install {', '.join(missing)}.")
    words = "".join(f"{operation} {url} {folder}/{number}\n" for number, (operation, url) in enumerate(lines))
    subprocess.run(
        ["xargs", "-P", str(2 * CORES), "-L1", "sh", "-c", _POPPLER], input=words, text=True, stderr=subprocess.DEVNULL
    )


def limit(lines, _folder):
    """Prints PDFium's own CPU seconds, divided by the cores."""
    seconds = 0
    with requests.Session() as session:
        for operation, url in lines:
            data, start = session.get(url).content, time.process_time()
            try:
                bare(operation, data)
            except pypdfium2.PdfiumError:
                continue
            finally:
                seconds += time.process_time() - start
    print(seconds / CORES)


def liteparse(lines, folder):
    """Converts whole documents to Markdown, one after another. Needs `pip install liteparse`."""
    from liteparse import LiteParse

    parser = LiteParse(output_format="markdown", ocr_enabled=False, keep_headers_footers=True, quiet=True)
    for number, (_, path) in enumerate(lines):
        with contextlib.suppress(Exception):  # it raises no narrower kind for a file that it cannot read
            (folder / f"{number}.md").write_text(parser.parse(path).text)


if __name__ == "__main__":
    name, links, target = sys.argv[1:]
    Path(target).mkdir()
    {"script": script, "poppler": poppler, "limit": limit, "liteparse": liteparse}[name](
        [line.split("\t") for line in Path(links).read_text().splitlines()], Path(target)
    )
