"""The blocks of a page, read in this process, and parts to draw pages with."""

import contextlib
import tempfile
from pathlib import Path

from pdffleet.convert import extract
from pdffleet.convert.pdfium import fonts
from pdffleet.convert.pdfium.document import Document
from pdffleet.model.content.plain_text import text_of_blocks
from pdffleet.model.conversion import PdfFile
from support.documents.pdfs import lines, text

BODY = ["This paragraph has enough words in it to be taken for the body of", "the page, and it goes on for a while."]


def blocks_of(data):
    return page_of(data).blocks


def page_of(data, ocr_language=None, **options):
    fonts.use(None)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "page.pdf")).write_bytes(data)
        with contextlib.closing(Document(PdfFile(str(path), len(data)), None)) as document:
            document.page_count()
            return extract.read(document.page(1), ocr_language, (), **options)


def kinds(data):
    return [block.kind for block in blocks_of(data)]


def cells(table):
    def shown(cell):
        words = " ".join(word for block in cell.blocks for word in block.text.split())
        return words + (f"<{cell.columns}x{cell.rows}>" if cell.columns * cell.rows > 1 else "")

    return ["|".join(map(shown, row)) for row in table.rows]


def grid(rows, xs, y=700, step=15):
    places = ((cell, x, y - step * at) for at, row in enumerate(rows) for cell, x in zip(row, xs, strict=False))
    return "".join(text(cell, x, baseline, 10) for cell, x, baseline in places if cell)


def level(x0, x1, y):
    return f"{x0} {y} m {x1} {y} l S "


def upright(x, y0, y1):
    return f"{x} {y0} m {x} {y1} l S "


def said(data):
    return [line for line in text_of_blocks(blocks_of(data), "\n").splitlines() if line]


def prose(count, x=72, y=700, width=3):
    """Returns full lines of one sentence, which continues past the last line."""
    words = " ".join(["the tide came over the old wall"] * width)
    return lines([words.capitalize(), *[words] * (count - 1)], x, y)
