"""Reads vertical Chinese and Japanese.

Its glyphs stand upright, one under another. Each column becomes a line at 270 degrees, so that layout reads the columns
from right to left as it reads lines from top to bottom.
"""

import itertools
import re
import unicodedata

from msgspec.structs import replace

from pdffleet.convert.characters import UNSPACED
from pdffleet.convert.marks import Word
from pdffleet.convert.pdfium.text.actual_text import Glyph
from pdffleet.convert.pdfium.text.glyphs import Glyphs
from pdffleet.convert.pdfium.text.writing_systems.glyph_rows import joined
from pdffleet.convert.sequences import runs_of

DOWNWARDS = 270  # degrees

# Ems.
_ASCENT = 0.88  # of an ideograph's square
_BASELINE = 0.38  # left of a column's middle
_OFF_AXIS = 0.3  # the glyphs of one column have their middles this near
_SHORTEST_STEP, _LONGEST_STEP = 0.4, 1.15  # down a column; the lines of horizontal text are further apart
_WIDEST_INSET = 1.6  # of digits that are set across a column

_FEWEST_STACKED = 3  # glyphs needed to tell a column from a narrow cell of horizontal text
_SAMPLING = 4  # one pair of neighbours in this many is checked
_PAIR = re.compile(rf"({UNSPACED.pattern})\s*({UNSPACED.pattern})")
_VERTICAL_FORMS = re.compile("[\ufe10-\ufe18\ufe31-\ufe44\ufe47\ufe48]")


def may_be_vertical(text: str, glyphs: Glyphs) -> bool:
    """Returns whether a sample of the text runs downwards. This avoids reading horizontal text glyph by glyph."""
    for pair in itertools.islice(_PAIR.finditer(text), 0, None, _SAMPLING):
        (x, y), (next_x, next_y) = glyphs.origin(pair.start(1)), glyphs.origin(pair.start(2))
        if abs(next_x - x) < y - next_y and (setting := glyphs.setting(pair.start())):
            if _is_step_down(next_x - x, y - next_y, setting.format.size):
                return True
    return False


def columns_and_rest(glyphs: list[Glyph]) -> tuple[list[Word], list[Glyph]]:
    """Returns the words in vertical columns, and the glyphs of horizontal text. `glyphs` are in drawing order."""
    runs = runs_of(runs_of(glyphs, _is_beside), _is_under)
    stacked = [_stacked(run) for run in runs]
    is_vertical_page = 2 * sum(stacked) > sum(bool(UNSPACED.match(glyph.word.text)) for glyph in glyphs)
    columns: list[list[Word]] = []
    rest: list[Glyph] = []
    for run, count in zip(runs, stacked, strict=True):
        if count >= _FEWEST_STACKED or (is_vertical_page and _fits_a_column(run[0]) and _is_ideographic(run)):
            columns.append(_as_line(run))
        else:
            rest += [glyph for cell in run for glyph in cell]
    return [word for column in columns for word in joined(column)], rest


def _is_beside(cell: list[Glyph], glyph: Glyph) -> bool:
    """Returns whether the glyph continues a cell sideways, as in a horizontal line or digits set across a column."""
    previous, one, other = cell[-1], cell[-1].word, glyph.word
    across, down = glyph.origin[0] - previous.origin[0], previous.origin[1] - glyph.origin[1]
    is_alike = not one.angle and not other.angle and one.size == other.size
    return is_alike and abs(down) < _OFF_AXIS * one.size and 0 <= across < 2 * one.size


def _is_under(run: list[list[Glyph]], cell: list[Glyph]) -> bool:
    if not (_fits_a_column(above := run[-1]) and _fits_a_column(cell)):
        return False
    size = max(above[0].word.size, cell[0].word.size)
    return abs(_axis(cell) - _axis(above)) < _OFF_AXIS * size and _top(cell) > _top(above) - size / 2


def _fits_a_column(cell: list[Glyph]) -> bool:
    first, last = cell[0].word, cell[-1].word
    if first.angle:
        return first.angle == DOWNWARDS
    return len(cell) == 1 or last.x1 - first.x0 < _WIDEST_INSET * first.size


def _is_ideographic(run: list[list[Glyph]]) -> bool:
    """Returns whether the run has an ideograph or rotated text, unlike a page number."""
    return any(cell[0].word.angle or _is_square(cell) for cell in run)


def _is_square(cell: list[Glyph]) -> bool:
    word = cell[0].word
    return len(cell) == 1 and not word.angle and unicodedata.east_asian_width(word.text[0]) in "WF"


def _stacked(run: list[list[Glyph]]) -> int:
    """Returns how many ideographs and kana stand directly under or over another."""
    steps = [
        _is_square(above) and _is_square(cell) and _is_step_down(0, _top(cell) - _top(above), cell[0].word.size)
        for above, cell in itertools.pairwise(run)
    ]
    return sum(steps) + any(steps)


def _is_step_down(across: float, down: float, size: float) -> bool:
    return abs(across) < _OFF_AXIS * size and _SHORTEST_STEP * size < down < _LONGEST_STEP * size


def _axis(cell: list[Glyph]) -> float:
    """Returns the x of the cell's centre on the page."""
    first, last = cell[0].word, cell[-1].word
    if first.angle:
        return -first.y + _BASELINE * first.size
    return cell[0].origin[0] + first.size / 2 if _is_square(cell) else (first.x0 + last.x1) / 2


def _top(cell: list[Glyph]) -> float:
    """Returns the y of the cell's top, growing down the page."""
    word = cell[0].word
    return word.x0 if word.angle else -cell[0].origin[1] - _ASCENT * word.size


def _as_line(run: list[list[Glyph]]) -> list[Word]:
    main = next(filter(_is_square, run), run[0])
    baseline = _BASELINE * main[0].word.size - _axis(main)
    line = []
    for cell in run:
        word = cell[0].word
        if word.angle:
            line.append(replace(word, y=baseline))
        else:
            text = "".join([glyph.word.text for glyph in cell])
            text = _VERTICAL_FORMS.sub(lambda form: _horizontal_form(form[0]), text)
            top = _top(cell)
            line.append(replace(word, text=text, x0=top, x1=top + word.size, y=baseline, angle=DOWNWARDS))
    return line


def _horizontal_form(form: str) -> str:
    """Returns the horizontal, full-width form of a vertical punctuation mark. NFKC alone gives the narrow form."""
    sign = unicodedata.normalize("NFKC", form)
    return chr(ord(sign) + ord("！") - ord("!")) if sign.isascii() and len(sign) == 1 else sign
