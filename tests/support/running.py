"""Running pdffleet as a user does, and reading what it made."""

import json
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import psutil

import pdffleet

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "pdffleet"]


def cli(*words, expect=0, **options):
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, encoding="utf-8", timeout=360, **options)
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    return done


def write_list(lines, name="links.txt"):
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return name


def rows_of(output="out"):
    return [json.loads(line) for line in Path(f"{output}_files/results.jsonl").read_bytes().splitlines()]


def output_of(row):
    (path,) = row["outputs"]
    return Path(path).read_text(encoding="utf-8")


def files_of(output="out"):
    return {path: path.read_bytes() for path in Path(f"{output}_files/files").rglob("*") if path.is_file()}


def redirected(resolver, lines):
    """Returns the same ToText lines, each redirected through `resolver`."""
    return [f"ToText\t{resolver.url}/to/{quote(line.split()[1], safe='')}" for line in lines]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def numbered(site, count, route="pdf"):
    return [f"ToText\t{site.url}/{route}/{number}" for number in range(count)]


def assert_each_line_once(lines, output="out"):
    """Checks that each ToText line was converted once. The routes must serve "Document REST"."""
    rows = rows_of(output)
    assert [(row["line"], row["url"], row["error"]) for row in rows] == [
        (number, line.split("\t")[1], None) for number, line in enumerate(lines, 1)
    ]
    assert [output_of(row) for row in rows] == [f"Document {line.rpartition('/')[2]}\n" for line in lines]


def fetch(url, **options):
    (row,) = pdffleet.run([f"ToText\t{url}"], f"out{time.monotonic_ns()}", **options)
    return row
