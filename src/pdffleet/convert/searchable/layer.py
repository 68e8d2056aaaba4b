"""Writes OCR's words as a content stream of invisible text, in which poppler and PDFium can find phrases.

PDFium extracts characters beyond U+FFFF from this text, but its search does not find them.
"""

import cmath
import math
import re
import unicodedata

from pikepdf import Name

from pdffleet.convert.characters import RIGHT_TO_LEFT
from pdffleet.convert.pdfium.text.actual_text import NO_TEXT
from pdffleet.convert.searchable.font import InvisibleFont, width_of
from pdffleet.model.content.page import ScannedLine, ScannedWord

# Ems.
_NARROWEST_SPACE = 0.2  # poppler joins two words across a gap of half this
_TIGHTEST, _LOOSEST = -0.15, 0.08  # between letters; poppler splits a word a little beyond these
_MOST_RISE = 0.4  # from one end of a line to the other. Poppler ends a line where it has risen or fallen by 0.5
_MOST_OFF_INK = 0.25  # by which text may lie above or below its print, to be closer to horizontal
_MOST_RISE_OF_A_WORD = 1.0  # for a word that is set horizontally; a longer one is a line of ideographs

_LEAST_KEPT = 0.5  # of a word's width, where it is shortened to make room for a space
# A word's bidi outline: L for a left-to-right character, and a comma for a sign that may stand within a number.
_OUTLINE = {"L": "L", "EN": "L", "AN": "L", "ET": "L", "CS": ",", "ES": ","}
_STRETCH = re.compile("L+(?:,L+)*|.")


def content_of(lines: list[ScannedLine], font: InvisibleFont, font_name: Name) -> bytes:
    """Returns instructions that paint nothing, and leave the graphics state as they find it."""
    content = "".join(f"{font_name} {line.size:.3f} Tf\n{_line(line, font)}" for line in lines)
    return f"q BT 3 Tr\n{content}ET Q\n".encode()


def _line(line: ScannedLine, font: InvisibleFont) -> str:
    """Returns a line's instructions. Each word is stretched over its ink, and unskewed so poppler keeps it whole."""
    words, length = _with_room_for_spaces(line), line.words[-1].end
    tilt = math.remainder(line.angle, math.pi / 2)
    printed, level = cmath.rect(1, line.angle), cmath.rect(1, line.angle - tilt)
    rise = abs(math.sin(tilt)) * length / line.size
    is_nearly_level = _MOST_RISE < rise <= _MOST_RISE + 2 * _MOST_OFF_INK
    baseline = level * cmath.rect(1, tilt * _MOST_RISE / rise) if is_nearly_level else printed
    middle, content = complex(line.x, line.y) + printed * length / 2, ""
    # PDFium sorts a line's text objects from left to right, so an upside-down line has to be a single object.
    for group in [words] if line.is_upside_down else [[word] for word in words]:
        start, end = group[0].start, group[-1].end
        may_be_level = len(group) == 1 and rise * (end - start) / length < _MOST_RISE_OF_A_WORD
        along = level if may_be_level else baseline
        origin = middle + baseline * (start + end - length) / 2 - along * (end - start) / 2
        content += f"{_matrix(origin, along)} {_text(group, line.size, font)}\n"
    if rise > _MOST_RISE and not is_nearly_level:
        # PDFium would merge this line with the next if they meet at one height. A blank text elsewhere prevents it.
        blank = f"/Span <</ActualText ({NO_TEXT})>> BDC {font.encode(' ')} Tj EMC"
        content += f"{_matrix(complex(line.x, line.y), level)} {blank}\n"
    return content


def _matrix(origin: complex, along: complex) -> str:
    cos, sin = along.real, along.imag
    return f"{cos:.5f} {sin:.5f} {-sin:.5f} {cos:.5f} {origin.real:.2f} {origin.imag:.2f} Tm"


def _with_room_for_spaces(line: ScannedLine) -> list[ScannedWord]:
    """Returns the words as they are stored. All but the last end in a space, which lies beyond their end."""
    words = []
    for (text, start, end), following in zip(line.words, [*line.words[1:], None], strict=True):
        if following:
            end = max(start + _LEAST_KEPT * (end - start), min(end, following.start - _NARROWEST_SPACE * line.size))
        words.append(ScannedWord(_as_seen(text) + (" " if following else ""), start, end))
    return words


def _text(words: list[ScannedWord], size: float, font: InvisibleFont) -> str:
    """Returns one TJ instruction that places each word. The words share a scale, so letter spacing does the rest."""
    widths = [width_of(word.text.rstrip()) for word in words]
    em = sum(word.end - word.start for word in words) / sum(widths)  # the length of an em along the line
    parts, position = [], words[0].start
    for (text, start, end), width in zip(words, widths, strict=True):
        spacing = (end - start - width * em) / len(text)
        spacing = max(_TIGHTEST * size, min(_LOOSEST * size, spacing))
        for at, character in enumerate(text):
            step = spacing if at else start - position
            parts.append(f"{-1000 * step / em:.0f}" if abs(step) > em / 1000 else "")
            parts.append(font.encode(character))
            position += step + width_of(character) * em
    return f"{100 * em / size:.1f} Tz [{''.join(parts).replace('><', '')}] TJ"


def _as_seen(word: str) -> str:
    """Returns the characters from left to right, which is how readers expect right-to-left text to be stored."""
    if not RIGHT_TO_LEFT.search(word):
        return word
    outline = "".join(_OUTLINE.get(unicodedata.bidirectional(character), ".") for character in word)
    return "".join(reversed([word[slice(*stretch.span())] for stretch in _STRETCH.finditer(outline)]))
