"""Analyses a line that may belong to a display: its terms, its equation number and its words of prose."""

import re
from collections.abc import Sequence

from msgspec import Struct

from pdffleet.convert.layout.blocks import captions, list_labels
from pdffleet.convert.layout.lines import Segment, opening_of, spans_in
from pdffleet.convert.marks import Box, FormulaSpan, Span
from pdffleet.convert.maths.atoms import Atom
from pdffleet.convert.maths.page import PageMaths
from pdffleet.convert.maths.parsing import is_english, letters_of
from pdffleet.convert.maths.symbols import EQUATION_NUMBER
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content.formula import OPERATORS, core_of
from pdffleet.model.content.formula_text import text_of_formula

CONTINUATIONS = tuple("=≈≤≥<>≡∼+−·⋅×")  # a line that starts with one of these may continue the line above

OPTIMISATION = re.compile(r"(?:m(?:in|ax)imi[sz]e|subject to)$")  # these start a line, followed by a wide gap

_NUMBER_GAP, _LEFT_NUMBER_GAP = 0.45, 2  # ems from a formula. A nearer number on the left is the label of an item
_TALL = 1.9  # ems: the line of a list item is seldom this tall
_LONGEST_NUMBER = 16  # terms
_MOST_WORDS = 7
_MOST_PROSE, _MOST_IF_NUMBERED = 0.5, 0.8  # share of a line's width


class Line(Struct, eq=False):
    """A row of a column, with the facts that decide whether it belongs to a display."""

    segments: list[Segment]
    box: Box  # excludes the equation number, if the line has terms
    terms: list[Atom] = []  # empty unless the line may belong to a display
    number: str = ""
    words: int = 0  # the number of words of prose
    has_formula: bool = False

    @property
    def size(self) -> float:
        return self.segments[0].size

    @property
    def goes_on(self) -> bool:
        """Whether the line starts with an operator."""
        return bool(self.terms) and core_of(self.terms[0].node).kind in OPERATORS


def line_of_column(row: list[Segment], maths: PageMaths) -> Line:
    formulas = [span for span in spans_in(row) if type(span) is FormulaSpan]
    line = Line(row, Box.around([*row, *[span.box for span in formulas]]), has_formula=bool(formulas))
    number = _as_number([span.text for span in row[-1].spans])
    if not (formulas or row[0].text.startswith(CONTINUATIONS)):
        line.number = number if len(row) == 1 else ""
        return line
    segments = row[:-1] if number and len(row) > 1 else row
    main = formulas[0] if formulas else row[0]
    terms = maths.terms_between(main.y, main.size, line.box.x0, max([segment.x1 for segment in segments]))
    if not _are_all_of(terms, spans := spans_in(segments)):
        return line
    if segments is row:
        number, terms = _number_and_rest(terms)
    keyword = OPTIMISATION.match(row[0].text)
    words = [term for term in terms[len(keyword[0].split()) if keyword else 0 :] if _is_prose(term, formulas)]
    count, box = sum([word.node.text.count(" ") + 1 for word in words]), Box.around(terms)
    is_wordy = sum([word.x1 - word.x0 for word in words]) > (_MOST_IF_NUMBERED if number else _MOST_PROSE) * box.width
    is_item = not (number or spans[0] in formulas or row[0].text.startswith(CONTINUATIONS))
    is_labelled = captions.opens_caption(opening := opening_of(row)) or (is_item and list_labels.opening(opening))
    if count <= _MOST_WORDS and not (is_wordy or is_labelled):
        line.terms, line.number, line.words = terms, number, count
        line.box = Box(box.x0, min(box.top, segments[0].top), box.x1, max(box.bottom, segments[0].bottom))
    return line


def _as_number(texts: list[str]) -> str:
    return text if EQUATION_NUMBER.fullmatch(text := "".join(texts)) else ""


def _texts(terms: list[Atom]) -> list[str]:
    return [text_of_formula(term.node) for term in terms[:_LONGEST_NUMBER]]


def _are_all_of(terms: list[Atom], spans: list[Span]) -> bool:
    """Returns whether the terms cover every span's glyphs, with no word that a formula cannot hold, such as code."""
    glyphs = {index for term in terms for index in term.glyphs}
    is_whole = all(is_among(span, glyphs) for span in spans)
    return bool(terms) and is_whole and not any(term.is_faulty and term.is_word for term in terms)


def indexes_of(span: Span) -> Sequence[int]:
    """Returns the indexes of the span's glyphs in the page's text."""
    return span.indexes if type(span) is FormulaSpan else range(span.start, span.end)


def is_among(span: Span, glyphs: set[int]) -> bool:
    if type(span) is FormulaSpan:
        return glyphs.issuperset(span.indexes)
    return span.start in glyphs and not glyphs.isdisjoint((span.end - 1, span.end - 2))  # may end in a space


def _number_and_rest(terms: list[Atom]) -> tuple[str, list[Atom]]:
    first, *others = runs_of(terms, lambda run, term: term.x0 - run[-1].x1 < _NUMBER_GAP * term.size)
    if others and (number := _as_number(_texts(others[-1]))):
        return number, terms[: -len(others[-1])]
    size, is_tall = first[0].size, Box.around(terms).height > _TALL * first[0].size
    is_apart = others and (others[0][0].x0 - first[-1].x1 > _LEFT_NUMBER_GAP * size or is_tall)
    if is_apart and (number := _as_number(_texts(first))):
        return number, terms[len(first) :]
    return "", terms


def _is_prose(term: Atom, formulas: list[FormulaSpan]) -> bool:
    if not term.is_word or len(letters := letters_of(term)) < 2:
        return False
    is_word = term.node.kind == "text" or is_english(term) or (len(letters) > 3 and letters.islower())
    return is_word and not any(span.x0 <= term.middle <= span.x1 for span in formulas)
