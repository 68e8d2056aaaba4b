"""Makes pictures of the displayed formulas of a scan, whose scripts and fractions OCR cannot read."""

import re
from collections.abc import Iterator

from pdffleet.convert import english
from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraph_of_lines
from pdffleet.convert.layout.drafts import Picture
from pdffleet.convert.layout.lines import Piece, line_of, opening_of
from pdffleet.convert.marks import Box
from pdffleet.convert.maths.symbols import EQUATION_NUMBER
from pdffleet.convert.sequences import runs_of

_RELATION = re.compile(r"[^\s=]\s*[=≈≤≥]|^=")
_WORD = re.compile(r"[^\W\d_]{4,}")
_LINE_OF_PROSE = 7  # words
# Ems.
_INDENT = 2
_LINE_GAP = 0.9
_MARGIN_ACROSS, _MARGIN_DOWN = 2.0, 1.6  # OCR leaves out large signs and limits, which the picture must still show


def with_scanned_formulas(rows: list[list[Piece]], context: Context) -> Iterator[list[Piece] | Picture]:
    """Yields the rows of a column, but a picture for those that stand in, with a relation and hardly a word."""
    prose = [row for row in rows if sum([piece.word_count for piece in row]) >= _LINE_OF_PROSE and _words(row) > 2]
    if not prose:
        yield from rows
        return
    left, size = sorted([row[0].x0 for row in prose])[len(prose) // 2], prose[0][0].size

    def is_symbols(row: list[Piece]) -> bool:
        is_set_off = row[0].x0 > left + _INDENT * size or bool(EQUATION_NUMBER.fullmatch(row[0].text))
        is_text = not row[0].spans or _words(row) > 1 or (len(row) < 2 and list_labels.opening(opening_of(row)))
        return is_set_off and not is_text

    def goes_on(run: list[list[Piece]], row: list[Piece]) -> bool:
        return is_symbols(run[-1]) and is_symbols(row) and row[0].top - run[-1][0].bottom < _LINE_GAP * size

    groups = runs_of(rows, goes_on)
    for at, group in enumerate(groups):
        pieces = [piece for row in group for piece in row]
        is_formula = any(_RELATION.search(piece.text) or piece.text == "=" for piece in pieces)
        if not is_symbols(group[0]) or not (
            is_formula or (len(pieces) > 1 and EQUATION_NUMBER.fullmatch(pieces[-1].text))
        ):
            yield from group
            continue
        box = Box.around(pieces).grown(_MARGIN_ACROSS * size, _MARGIN_DOWN * size)
        top = max([box.top, *[piece.bottom + size / 5 for piece in groups[at - 1][-1] if at]])
        bottom = min([box.bottom, *[piece.top - size / 5 for each in groups[at + 1 : at + 2] for piece in each[0]]])
        lines = [line_of(row, page_right_to_left=False) for row in group]
        label = paragraph_of_lines(lines, [False] * len(lines), context)
        box = Box.around([Box(box.x0, top, box.x1, bottom), *pieces])
        yield Picture(box, None, context.angle, "", [label], is_backdrop=False, is_formula=True)


def _words(row: list[Piece]) -> int:
    """Counts those of any language, but not a run of symbols that OCR has taken for letters."""
    words = _WORD.findall(" ".join([piece.text for piece in row]))
    return sum([english.is_word(word) or (len(word) > 5 and word[1:].islower()) for word in words])
