"""A figure that stands alone. With no words around it, Tesseract misreads its sign and its point, a 0 and a 1."""

import re

from PIL import Image

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr import hocr
from pdffleet.convert.ocr.runs import pixels_of

FIGURE = re.compile(r"[-+(]?[$€£.]?\d[-\d.,:]*[%)]?")

_INK = 160  # darker than this, of 255
# Shares of the figure's height.
_WIDEST_ZERO, _WIDEST_ONE = 0.85, 0.5  # an O and a 4 are wider
_TALLEST_SIGN = 0.3
_HIGHEST_POINT = 0.7  # from the top
_HIGHEST_MINUS = 0.3


def glyphs_in(box: Box, image: Image.Image) -> list[Box]:
    """From left to right. Those that touch are one."""
    ink = image.crop(pixels_of(box)).point(lambda level: level < _INK)
    glyphs = []
    for found in re.finditer(b"\1+", bytes(ink.getprojection()[0])):
        _, top, _, bottom = ink.crop((found.start(), 0, found.end(), ink.height)).getbbox() or (0, 0, 0, 0)
        glyphs.append(Box(found.start(), top, found.end(), bottom).moved(round(box.x0), round(box.top)))
    return glyphs


def without_sign(box: Box, image: Image.Image) -> tuple[str, Box]:
    """The minus or the point that opens it, and the rest."""
    glyphs, sign = glyphs_in(box, image), ""
    while len(glyphs) > 1 and len(sign) < len("-.") and (first := _sign(glyphs[0], Box.around(glyphs[1:]))):
        sign += first
        box = Box((glyphs.pop(0).x1 + glyphs[0].x0) // 2, box.top, box.x1, box.bottom)
    return sign, box


def _sign(glyph: Box, rest: Box) -> str:
    depth = (glyph.top - rest.top) / rest.height
    if glyph.height > _TALLEST_SIGN * rest.height or depth < _HIGHEST_MINUS:
        return ""
    return "." if depth > _HIGHEST_POINT else "-" if glyph.width > glyph.height else ""


def mended(word: hocr.Word, image: Image.Image) -> hocr.Word:
    """A word of one or two characters. Its box and its baseline become those of its ink."""
    if not (glyphs := glyphs_in(word.box, image)):
        return word
    box = Box.around(glyphs)
    if not word.text.strip("0Oo") and len(glyphs) == 1 and box.width < _WIDEST_ZERO * box.height:
        word = word._replace(text="0", confidence=100)
    elif not word.text.strip("14l") and len(glyphs) <= 2 and all(g.width < _WIDEST_ONE * box.height for g in glyphs):
        word = word._replace(text="1" * len(glyphs)) if word.text != "ll" else word  # its flag makes it a 4
    return word._replace(box=box, baseline=box.bottom) if word.text.isdigit() else word
