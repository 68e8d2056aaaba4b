"""Finds the digits that a font itself draws as superscripts or subscripts.

OpenType fonts have small raised and lowered digits, which Typst and InDesign use for footnote marks and exponents.
Such a glyph has the size and the baseline of its line, and its text is a plain digit, so 10³ would be read as 103.
"""

import re

from pdffleet.convert.marks import INVISIBLE
from pdffleet.convert.maths.fonts import maths_font
from pdffleet.convert.pdfium.text.glyphs import Glyphs, Shape
from pdffleet.model.content.formula_text import LOWERED, RAISED

_DIGITS_AND_SIGNS = "0123456789+-−"
_NUMBER = re.compile("[0-9]+")

_OFF_BASELINE = 0.15  # of a glyph's height. Round digits overshoot the baseline by far less
# Thousandths of an em.
_SHORTEST, _TALLEST = 280, 520  # an old-style digit that hangs below the baseline is taller
_LOWEST_RAISED_DIGIT, _LOWEST_RAISED_SIGN, _HIGHEST_LOWERED_DIGIT = 220, 380, -60  # the bottom of the ink


def corrections(glyphs: Glyphs) -> dict[int, str]:
    """Returns the Unicode superscript or subscript for each such glyph, by its index."""
    lasts = [number.end() - 1 for number in _NUMBER.finditer(glyphs.text)]
    found: dict[int, str] = {}
    for last, (_, _, bottom, top, _, y) in zip(lasts, glyphs.inks_and_origins(lasts), strict=True):
        if abs(bottom - y) > _OFF_BASELINE * (top - bottom):
            found |= _scripts_ending_at(glyphs, last)
    return found


def _scripts_ending_at(glyphs: Glyphs, last: int) -> dict[int, str]:
    found = {}
    for index in range(last, -1, -1):
        character = glyphs.text[index]
        if character not in _DIGITS_AND_SIGNS or not (script := _as_script(character, glyphs.shapes([index])[0])):
            break
        if not _is_in_text_font(glyphs, index):
            break
        found[index] = script
    return found


def _as_script(character: str, shape: Shape) -> str | None:
    _, bottom, _, top = shape
    if not character.isdigit():
        return character.translate(RAISED) if bottom > _LOWEST_RAISED_SIGN else None
    if not _SHORTEST < top - bottom < _TALLEST:
        return None
    if bottom > _LOWEST_RAISED_DIGIT:
        return character.translate(RAISED)
    return character.translate(LOWERED) if bottom < _HIGHEST_LOWERED_DIGIT else None


def _is_in_text_font(glyphs: Glyphs, index: int) -> bool:
    """Returns whether the glyph is really a digit. Fonts of symbols have other shapes at the codes of the digits."""
    if not (setting := glyphs.setting(index)) or setting.format.colour == INVISIBLE:
        return False
    face = setting.format.face
    return not (face.signs or maths_font(face.name) or glyphs.count_unmapped([index]))
