"""Finds leaders, the rows of dots in a table of contents. Tesseract would read them as "ssceseee"."""

import re
from statistics import median

from PIL import Image, ImageChops

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr.runs import pixels_of

_INK = 170  # darker than this, of 255
_FEWEST_DOTS = 6
_ROUNDNESS = 1.5  # a dot's height to its width
_ROWS_AT_ONCE = 2
# Inches.
_WIDEST_DOT, _WIDEST_GAP = 0.045, 0.13
_CLEAR_ABOVE, _CLEAR_BELOW = 0.045, 0.04  # letters have ink there, and dots have none


def leaders_in(image: Image.Image, dpi: float) -> list[Box]:
    all_ink = image.point(lambda level: level < _INK)
    ink = all_ink.resize((image.width, image.height // _ROWS_AT_ONCE or 1), Image.Resampling.NEAREST)
    above, below = (
        ImageChops.offset(ink, 0, round(way * dpi / _ROWS_AT_ONCE)) for way in (_CLEAR_ABOVE, -_CLEAR_BELOW)
    )
    around = ImageChops.lighter(above, below)
    kinds = ImageChops.add(ink, ImageChops.add(around, around)).tobytes()  # 0 is paper, 1 a dot, and more a letter
    dot, gap = rb"\x01{1,%d}+" % (1 + _WIDEST_DOT * dpi), rb"\x00{1,%d}+" % (1 + _WIDEST_GAP * dpi)
    leader = re.compile(rb"\x01(?:%b)?(?:%b%b){%d,}" % (dot, gap, dot, _FEWEST_DOTS))
    boxes = []
    for found in leader.finditer(kinds):
        row, x = divmod(found.start(), ink.width)
        y, reach = row * _ROWS_AT_ONCE, _CLEAR_ABOVE * dpi
        for left in (x - 1, x + found[0].index(0) + 1):  # the first may be the foot of a letter
            box = Box(left, y - reach, x + len(found[0]), y + reach).cut_to(Box(0, 0, *image.size))
            if _is_dotted(all_ink.crop(pixels_of(box)), found[0], dpi):
                boxes.append(box.grown(0, -1))
                break
    return boxes


def _is_dotted(strip: Image.Image, row: bytes, dpi: float) -> bool:
    """Returns whether the strip holds dots. A pixel row through letters is dotted too, but letters are taller."""
    drawn, stem = strip.getbbox(), median(map(len, row.replace(b"\0", b" ").split()))
    return drawn is not None and drawn[3] - drawn[1] <= min(_ROUNDNESS * stem, _WIDEST_DOT * dpi) + 2
