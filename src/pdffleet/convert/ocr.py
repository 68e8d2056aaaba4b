"""Reads a page that has no text layer, with the system's Tesseract."""

import math
import os
import subprocess

from pdffleet.convert import image
from pdffleet.convert.content import Block, Content
from pdffleet.convert.document import Page
from pdffleet.convert.layout.page import lay_out
from pdffleet.convert.marks import Box, Marks, Style, Tag, Word
from pdffleet.convert.reading.characters import UNSPACED, clean
from pdffleet.errors import Failure

DPI = 200
_MOST_PIXELS = 16_000_000


def read(page: Page, language: str) -> list[Block]:
    width, height = (max(side, 1) for side in page.size())
    scale = min(DPI / 72, math.sqrt(_MOST_PIXELS / (width * height)), 30_000 / max(width, height))
    pixels = page.render(math.ceil(width * scale), math.ceil(height * scale))
    page.document.source.check()
    # Mode 1 finds which way is up, where Tesseract's orientation data is installed.
    command = ["tesseract", "stdin", "stdout", "-l", language, "--dpi", str(DPI), "--psm", "1"]
    run = subprocess.run(
        [*command, "-c", "tessedit_create_tsv=1"],
        input=image.png(pixels),
        capture_output=True,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    )
    if run.returncode:
        raise Failure("convert_crash", f"Tesseract failed on page {page.number} (status {run.returncode}).")
    return _content(run.stdout.decode(errors="replace")).blocks


def _content(table: str) -> Content:
    """Tesseract has found the paragraphs, and their order, on a page that may lie on its side.

    So its lines are set again, upright and as one paragraph under another.
    """
    paragraphs: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for row in table.split("\n")[1:]:
        fields = row.split("\t")
        if len(fields) == 12 and (text := clean(fields[11].strip())):
            paragraphs.setdefault(tuple(fields[2:4]), {}).setdefault(fields[4], []).append(text)
    words: list[Word] = []
    for tag, lines in enumerate(paragraphs.values()):
        for line in lines.values():
            text = "".join(
                word if not index or (UNSPACED.match(word) and UNSPACED.match(line[index - 1][-1])) else " " + word
                for index, word in enumerate(line)
            )
            words.append(Word(text, 0, 500, 12 * len(words), 10, Style(), True, tag=tag))
    tags = [Tag("P", [tag]) for tag in range(len(paragraphs))]
    return lay_out(Marks(Box(0, 0, 500, 12 * len(words)), 0, words, list, [], tags))
