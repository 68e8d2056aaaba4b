"""Checks pdffleet's hidden text against poppler's rendering.

python benchmarks/quality/hidden_text.py FOLDER...

Lists each stretch of text that is left out as hidden although poppler draws something at its place, to be looked at.
It needs the pdftoppm command.
"""

import contextlib
import io
import subprocess
import sys
from pathlib import Path
from unittest import mock

from PIL import Image

from pdffleet.convert.marks import Box
from pdffleet.convert.pdfium import fonts
from pdffleet.convert.pdfium.document import Document
from pdffleet.convert.pdfium.reading.reader import read_marks
from pdffleet.convert.pdfium.visibility import holes
from pdffleet.errors import Failure
from pdffleet.model.conversion import PdfFile

SCALE = 2  # pixels a point
FLAT = 24  # levels of 255


def left_out(page):
    """Returns the page's marks, and the text and the span of each hidden stretch that has a letter or a digit."""
    found, holes_of = [], holes.holes_of

    def noted(hidden, glyphs):
        own = holes_of(hidden, glyphs)
        found.extend((glyphs.text[hole.span.start : hole.span.end], hole.span) for hole in own)
        return own

    with mock.patch.object(holes, "holes_of", noted):
        return read_marks(page, with_links=False), [each for each in found if any(map(str.isalnum, each[0]))]


def drawn(path, number):
    command = ["pdftoppm", "-cropbox", "-gray", "-r", str(72 * SCALE), "-f", str(number), "-l", str(number), path]
    return Image.open(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout))


def is_flat(image, span, marks):
    box = Box(span.x0, span.y - span.size / 2, span.x1, span.y).turned(span.angle - marks.rotation)
    box = box.moved(-marks.shown.x0, -marks.shown.top).scaled(SCALE)
    darkest, lightest = image.crop((box.x0, box.top, box.x1 + 1, box.bottom + 1)).getextrema()
    return lightest - darkest <= FLAT


def main(folders):
    pages = flagged = stretches = doubted = 0
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*.pdf")):
        fonts.use(None)
        with (
            contextlib.closing(Document(PdfFile(str(path), path.stat().st_size), None)) as pdf,
            contextlib.suppress(Failure),
        ):
            for number in range(1, pdf.page_count() + 1):
                marks, found = left_out(pdf.page(number))
                pages, flagged, stretches = pages + 1, flagged + bool(marks.warnings), stretches + len(found)
                image = drawn(path, number) if found else None
                if marked := [text for text, span in found if not is_flat(image, span, marks)]:
                    doubted += len(marked)
                    print(f"{path}, page {number}: {' | '.join(marked)[:100]!r}")
    print(f"{flagged} of {pages} pages hide text. Of {stretches} stretches, {doubted} have something drawn there.")


if __name__ == "__main__":
    main(sys.argv[1:])
