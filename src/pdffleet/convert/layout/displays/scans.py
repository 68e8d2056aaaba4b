"""Turns the displayed formulas of a scan into pictures, since OCR cannot read their scripts and fractions."""

import re
from collections.abc import Iterator
from statistics import median_low

from pdffleet.convert import english
from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraph_of_lines
from pdffleet.convert.layout.drafts import Picture
from pdffleet.convert.layout.lines import Segment, line_of, opening_of
from pdffleet.convert.marks import Box
from pdffleet.convert.maths.symbols import EQUATION_NUMBER
from pdffleet.convert.sequences import runs_of

_RELATION = re.compile(rf"(?<!=)[=≈≤≥](?!=)|[^\w\s].* (?:{EQUATION_NUMBER.pattern})$")
_BRACKET_OR_RELATION = re.compile(rf"{_RELATION.pattern}|\w\(")
_EQUATION = re.compile(r"\).*=.*\(.*\(")  # an equation so long that it fills its line
_WORD = re.compile(r"[^\W\d_]{4,}")
_LINE_OF_PROSE = 7  # words
# In ems.
_INDENT = 2
_LINE_GAP = 0.9
_MARGIN = 3  # OCR leaves out large signs and limits, which the picture must still show


def with_scanned_formulas(rows: list[list[Segment]], context: Context) -> Iterator[list[Segment] | Picture]:
    """Yields the rows of a column, with a picture in place of indented rows that have a relation and hardly a word.

    If the column has one such formula, brackets are enough for the others, since OCR may miss most of a formula.
    """
    prose = [row for row in rows if sum([segment.word_count for segment in row]) >= _LINE_OF_PROSE and _words(row) > 2]
    if not prose:
        yield from rows
        return
    left, right = median_low([row[0].x0 for row in prose]), max([row[-1].x1 for row in prose])
    size = prose[0][0].size

    def is_symbols(row: list[Segment]) -> bool:
        is_text = not row[0].spans or _words(row) > 1 or (len(row) < 2 and list_labels.opening(opening_of(row)))
        is_set_off = row[0].x0 > left + _INDENT * size or EQUATION_NUMBER.fullmatch(row[0].text)
        return not is_text and bool(is_set_off or (not _words(row) and _EQUATION.search(_text([row]))))

    def goes_on(run: list[list[Segment]], row: list[Segment]) -> bool:
        return is_symbols(run[-1]) and is_symbols(row) and row[0].top - run[-1][0].bottom < _LINE_GAP * size

    groups = runs_of(rows, goes_on)
    texts = [_text(group) if is_symbols(group[0]) else "" for group in groups]
    sign = _BRACKET_OR_RELATION if any(map(_RELATION.search, texts)) else _RELATION
    for at, (group, text) in enumerate(zip(groups, texts, strict=True)):
        if not sign.search(text):
            yield from group
            continue
        own = Box.around([segment for row in group for segment in row])
        top = max([own.top - _MARGIN * size, *[segment.bottom + size / 5 for segment in groups[at - 1][-1] if at]])
        below = [segment.top - size / 5 for each in groups[at + 1 : at + 2] for segment in each[0]]
        box = Box.around([Box(left, top, right, min([own.bottom + _MARGIN * size, *below])), own])
        lines = [line_of(row, page_right_to_left=False) for row in group]
        label = paragraph_of_lines(lines, [False] * len(lines), context)
        yield Picture(box, None, context.angle, "", [label], is_backdrop=False, is_formula=True)


def _text(rows: list[list[Segment]]) -> str:
    return " ".join([segment.text for row in rows for segment in row])


def _words(row: list[Segment]) -> int:
    """Counts the row's words in any language, but not runs of symbols that OCR has misread as letters."""
    words = _WORD.findall(_text([row]))
    return sum([english.is_word(word) or (len(word) > 5 and word[1:].islower()) for word in words])
