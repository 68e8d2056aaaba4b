"""Joins lines into paragraphs."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from pdffleet.convert import characters
from pdffleet.convert.characters import HYPHENS, SOFT_HYPHEN, SPACED_BY_PHRASE, UNSPACED
from pdffleet.convert.hyphenation import judgement, korean
from pdffleet.convert.hyphenation.vocabulary import Vocabulary, words_of
from pdffleet.convert.layout.blocks import breaks
from pdffleet.convert.layout.blocks.justified import close_stretched_spaces
from pdffleet.convert.layout.drafts import Paragraph
from pdffleet.convert.layout.lines import Line
from pdffleet.convert.marks import INVISIBLE, Box, Span
from pdffleet.convert.maths.page import PageMaths
from pdffleet.model.content.formula import is_unfinished, row
from pdffleet.model.content.page import BrokenWord, Formula, Run

_LONGEST_WORD = 60  # characters; looking no further back keeps joining a long paragraph fast
_GOES_ON_IN_AN_ADDRESS = re.compile(r"(?:(?:://|\bwww\.)\S*[._=?&] [a-z\d].?|\bhttps?: //)$")
_REPETITION_MARKS = "ๆໆ"  # Thai and Lao put a space after them
# Takes the last word of a line, without its hyphen, and the first word of the next. Returns the text between them.
HyphenJudge = Callable[[str, str], str]


class Hyphens:
    """Decides whether to keep a page's line-end hyphens, and records the words for a later check across pages."""

    def __init__(self, text: str, spans: Sequence[Span] = ()) -> None:
        self._text, self._spans = text, spans
        self._judged: dict[BrokenWord, BrokenWord] = {}  # layout may try a paragraph more than once

    @functools.cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(words_of(self._text))

    @functools.cached_property
    def _wraps(self) -> korean.Wraps:
        return korean.Wraps(self._spans)

    def seam(self, before: str, after: str) -> str:
        if korean.is_between_syllables(before, after):
            return " " * self._wraps.has_space(before, after)
        if not (word := judgement.broken_word(before, after)):
            return judgement.seam_of_other(after)
        if word not in self._judged:
            self._judged[word] = judgement.judged(word, self._vocabulary)
        return self._judged[word].seam

    def broken_words(self) -> list[BrokenWord]:
        return list(self._judged.values())


class Context(Struct, frozen=True):
    """Facts about the whole page that the stages of layout share."""

    text: str
    hyphens: Hyphens
    right_to_left: bool
    angle: int
    maths: PageMaths | None = None
    is_scanned: bool = False  # the words come from OCR, either ours or the PDF's own

    @classmethod
    def of(cls, spans: list[Span], angle: int = 0, maths: PageMaths | None = None) -> Self:
        text = " ".join([span.text for span in spans])
        is_scanned = bool(spans) and spans[len(spans) // 2].colour == INVISIBLE
        return cls(text, Hyphens(text, spans), characters.mostly_right_to_left(text), angle, maths, is_scanned)


def paragraphs_of(lines: list[Line], context: Context, cell_margins: breaks.Margins | None = None) -> list[Paragraph]:
    if not lines:
        return []
    if len(lines) == 1:
        return [paragraph_of_lines(lines, [False], context)]
    margins = cell_margins or breaks.margins_of(lines)
    paragraphs = []
    for group in breaks.evenly_spaced_groups(lines):
        justified = close_stretched_spaces(group)
        wrapped = breaks.wrapped_lines(group, cell_margins or breaks.own_margins(group) or margins)
        for index in justified:
            wrapped[index] = True
        start, so_far = 0, group[:1]
        hanging = breaks.hanging_starts(group, wrapped) if len(group) > 4 else []
        for index in range(1, len(group)):
            if (hanging and hanging[index]) or breaks.starts_paragraph(group[index], so_far, wrapped[index - 1]):
                paragraphs.append(paragraph_of_lines(so_far, wrapped[start:index], context))
                start, so_far = index, []
            so_far.append(group[index])
        paragraphs.append(paragraph_of_lines(so_far, wrapped[start:], context))
    return paragraphs


def paragraph_of_lines(printed: list[Line], wrapped: list[bool], context: Context) -> Paragraph:
    first, last = printed[0], printed[-1]
    lines = [first.runs]
    left, right = first.x0, first.x1
    if last is not first:
        left, right = breaks.margins_of(printed)
        for line, joins_previous in zip(printed[1:], wrapped, strict=False):
            if joins_previous:
                join_wrapped(lines[-1], line.runs, context.hyphens.seam)
            else:
                lines.append(line.runs)
    for runs in lines:
        if runs[-1].text.endswith(SOFT_HYPHEN):  # no line was joined to it, so the hyphen is visible
            runs[-1].text = runs[-1].text[:-1] + "-"
    box = Box(left, first.y - first.size, right, last.y)
    start = -first.x1 if context.right_to_left else first.x0
    open_end = wrapped[-1] and not last.text.endswith(breaks.SENTENCE_ENDS)
    return Paragraph(lines, printed, box, first.size, start, open_end)


def join_wrapped(line: list[Run], following: list[Run], hyphens: HyphenJudge) -> None:
    """Appends the runs of the next printed line to a line that wrapped."""
    last, first = line[-1], following[0]
    if last.style.formula and (whole := joined_formula(last, first)):
        line[-1:] = [whole, *following[1:]]
        return
    if last.text.endswith(HYPHENS) and (head := _word_before_hyphen(line)):
        tail = first.text.split(None, 1)[0]
        is_mere_break = last.text[-1] == SOFT_HYPHEN and head[-1].isalpha() and tail[0].islower()
        is_korean = korean.is_between_syllables(head, tail)  # Korean is never hyphenated, so the hyphen is real
        last.text = last.text[:-1] + ("-" if is_korean else "" if is_mere_break else hyphens(head, tail))
    elif korean.is_between_syllables(last.text, first.text):
        last.text += hyphens(last.text, first.text)
    elif _needs_space(last.text, first.text):
        last.text = last.text.replace(SOFT_HYPHEN, "-") + " "
    if last.style is first.style or last.style == first.style:
        last.text += first.text
        line += following[1:]
    else:
        line += following


def joined_formula(last: Run, first: Run) -> Run | None:
    """Returns the two runs as one if they are a formula that wrapped after an operator, or else None."""
    one, other = last.style.formula, first.style.formula
    if not (one and other and is_unfinished(one.tree)):
        return None
    style = replace(last.style, formula=Formula(row([one.tree, other.tree]), one.text + other.text, one.serial))
    return Run(last.text + first.text, style, last.link)


def _word_before_hyphen(line: list[Run]) -> str:
    """Returns the word before the line's final hyphen, or "" if the hyphen stands alone as a dash."""
    before = "".join([run.text[-_LONGEST_WORD:] for run in line[-3:]])[-_LONGEST_WORD:-1]
    return before.rsplit(None, 1)[-1] if before and not before[-1].isspace() else ""


def _needs_space(end: str, start: str) -> bool:
    if UNSPACED.match(end[-1]) or UNSPACED.match(start):
        return False
    if SPACED_BY_PHRASE.match(end[-1]) and SPACED_BY_PHRASE.match(start):
        return end[-1] in _REPETITION_MARKS
    if end[-1] in ".:_=?&" and _GOES_ON_IN_AN_ADDRESS.search(f"{end[-_LONGEST_WORD:]} {start[:2]}"):
        return False
    closed_up = end[-1] in "—–/" and end[-2:-1].strip()  # no space before a dash or slash, so none after
    return not closed_up


def runs_after(line: list[Run], length: int) -> list[Run]:
    """Returns the line without its first `length` characters."""
    while length and len(line[0].text) <= length:
        length, line = length - len(line[0].text), line[1:]
    return [Run(line[0].text[length:], line[0].style, line[0].link), *line[1:]]
