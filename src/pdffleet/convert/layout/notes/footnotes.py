"""Removes the footnotes from a page's text before that text is put in reading order.

Producers draw a column's footnotes one after another, so their lines are followed in drawing order.
"""

import functools
import itertools
from collections import defaultdict
from operator import attrgetter

from pdffleet.convert.layout.blocks.breaks import SENTENCE_ENDS
from pdffleet.convert.layout.blocks.paragraphs import Context
from pdffleet.convert.layout.conventions import is_page_number, names_bibliography
from pdffleet.convert.layout.drafts import Paragraph
from pdffleet.convert.layout.lines import Line, Segment, line_of, opening_of, rows_of, segments_of
from pdffleet.convert.layout.notes.labels import (
    BASELINE_MARK,
    LABEL,
    is_mark,
    is_raised,
    notes_of,
    opening,
    plain_label,
)
from pdffleet.convert.layout.regions.margins import is_in_margin
from pdffleet.convert.marks import Box, Marks, Span

_SMALLER = 0.96  # ratio: the next smaller font size is below this
_BODY_SHARE = 0.12  # the least share of a page's characters in the body's size, since footnotes may fill most of it
# Points. LaTeX's separator is two fifths of the text's width. A longer rule may belong to a table or a footer.
_SHORTEST_SEPARATOR, _LONGEST_SEPARATOR = 20, 220
_MOST_RULES = 200  # a page with more is a form or a table, and searching them would be slow
_MOST_TRIES = 20  # places on a page at which notes may start
# In ems.
_LINE_STEP, _PARAGRAPH_STEP, _NOTE_STEP = 1.6, 2.2, 3.2  # the largest distances between baselines
_DEEPEST_INDENT = 4
_CLEARANCE = 0.3  # a rule that is nearer to the baseline above it is an underline

_SURE_MARKS = "†‡¹²³"

Row = list[Segment]


def take_footnotes(spans: list[Span], marks: Marks, context: Context) -> tuple[list[Paragraph], list[Span]]:
    """Returns the page's footnotes, and the spans that are not part of them."""
    pairs = [pair for pair in itertools.pairwise(spans) if pair[0].size != pair[1].size]
    raised = [mark.text for pair in pairs for mark, text in (pair, pair[::-1]) if is_raised(mark, text)]
    labels = {plain_label(label) for text in raised if is_mark(text) for label in LABEL.findall(text)}
    rules = marks.drawing.rules if len(marks.drawing.rules) < _MOST_RULES else []
    rules = [rule for rule in rules if rule.x1 - rule.x0 > _SHORTEST_SEPARATOR]
    if marks.is_vertical or not (labels or (rules and pairs) or any(map(context.text.__contains__, _SURE_MARKS))):
        return [], spans
    page = _Page(spans, labels, rules, marks.box, context)
    notes: list[Paragraph] = []
    taken: set[Span] = set()
    for start in page.possible_starts()[-_MOST_TRIES:]:
        if page.rows[start][0].spans[0] not in taken and (lines := page.lines_of_notes(start)):
            notes += notes_of(lines, page, context)
            taken.update([span for line in lines for segment in line.segments for span in segment.spans])
    return notes, [span for span in spans if span not in taken] if taken else spans


class _Page:
    """A page that is being searched for footnotes. `label in page` tells whether its text has that mark."""

    def __init__(self, spans: list[Span], raised: set[str], rules: list[Box], box: Box, context: Context) -> None:
        self._segments = segments_of(spans)
        self.rows = rows_of(self._segments)
        self._raised, self._box, self._context = raised, box, context
        self._small = _SMALLER * _body_size(self._segments)
        extents = [(round(rule.x0), round(rule.x1)) for rule in rules]
        # A table has several rules of one length.
        self._rules = [rule for rule, extent in zip(rules, extents, strict=True) if extents.count(extent) == 1]

    def __contains__(self, label: object) -> bool:
        return label in self._raised or label in self._baseline_marks

    @functools.cached_property
    def _baseline_marks(self) -> set[str]:
        texts = [segment.text[1:] for segment in self._segments if segment.size >= self._small]
        return set(map(plain_label, BASELINE_MARK.findall("\n".join(texts))))

    def possible_starts(self) -> list[int]:
        """Returns the indexes of the rows that are below a rule, or are small, spaced apart and start with a label."""
        starts = []
        for index, (above, row) in enumerate(itertools.pairwise(self.rows), 1):
            first, size = row[0], row[-1].size
            if above[-1].size == size and 0 < first.y - above[0].y < _LINE_STEP * size:
                continue
            if row[-1].spans[-1].style.mono and not is_raised(first.spans[0], row[-1].spans[-1]):  # numbered code
                continue
            if self._rule_over(row) or (size < self._small and opening(opening_of(row))):
                starts.append(index)
        return starts

    def lines_of_notes(self, start: int) -> list[Line]:
        """Returns the lines of the footnotes that start at this row, or [] if none start there."""
        lines = [self._line(self.rows[start])]
        for row in itertools.islice(self.rows, start + 1, None):
            if not self._continues(lines, line := self._line(row)):
                break
            lines.append(line)
        if len(lines) > 1 and self._is_footer(lines[-1], lines[-2]):
            lines.pop()
        return lines if self._are_notes(lines) else []

    def _line(self, row: Row) -> Line:
        return line_of(list(row), self._context.right_to_left)

    def _rule_over(self, row: Row) -> Box | None:
        y, size = row[-1].y, row[-1].size
        for rule in self._rules:
            if y - _NOTE_STEP * size < rule.top < y - size / 2:
                indent = rule.x1 - max([p.x1 for p in row]) if self._context.right_to_left else row[0].x0 - rule.x0
                if abs(indent) < _DEEPEST_INDENT * size and self._is_clear(rule, row[0]):
                    return rule
        return None

    def _is_clear(self, rule: Box, below: Segment) -> bool:
        """Returns whether no text is beside the rule (unlike a fraction bar) or between it and `below`."""
        reach = rule.grown(below.size, 0)
        top, bottom = rule.top - _CLEARANCE * below.size, below.y - below.size * 0.8
        return not any(top < each.y < bottom and each.x0 < reach.x1 and each.x1 > reach.x0 for each in self._segments)

    def _continues(self, lines: list[Line], line: Line) -> bool:
        first, last = lines[0], lines[-1]
        step, indent = (line.y - last.y) / first.size, (line.x0 - first.x0) / first.size
        if line.size * _SMALLER > max(first.size, min(last.size, self._small)) and line.size > self._small:
            return False
        if abs(step) < _LINE_STEP and (step > 0 or line.size < first.size or last.size < first.size):
            return line.x1 > first.x0 - _DEEPEST_INDENT * first.size
        if self._context.right_to_left:
            indent = (line.x1 - first.x1) / first.size
        if not 0 < step < _NOTE_STEP or abs(indent) > _DEEPEST_INDENT or self._rule_over(line.segments):
            return False
        if (own := opening(line.text, line.runs)) and (own.is_raised or own.label in self):
            return line.size > _SMALLER * first.size
        is_prose = len(line.segments) == 1 and (line.text.endswith(SENTENCE_ENDS) or line.x1 > last.x1 - line.size)
        return step < _PARAGRAPH_STEP and is_prose and line.size == last.size

    def _is_footer(self, line: Line, above: Line) -> bool:
        """Returns whether the line is a footer with a page number, and not part of the footnote just above it."""
        words, own = line.text.split(), opening(line.text, line.runs)
        if line.text.endswith(SENTENCE_ENDS) or not is_in_margin(line.segments[0], self._box):
            return False
        is_apart = above.text.endswith(SENTENCE_ENDS) or line.x0 > above.x0 + _DEEPEST_INDENT * line.size
        is_note = own and (own.is_raised or (own.label in self and line.x0 < above.x0 + _DEEPEST_INDENT * line.size))
        return is_apart and not is_note and bool(is_page_number(words[0]) or is_page_number(words[-1]))

    def _are_notes(self, lines: list[Line]) -> bool:
        first, last = lines[0], lines[-1]
        own, rule = opening(first.text, first.runs), self._rule_over(first.segments)
        is_small = first.size < self._small
        has_separator = rule is not None and rule.width < _LONGEST_SEPARATOR
        if not any(char.isalpha() for line in lines for char in line.text):
            return False
        has_mark = own is not None and own.label in (self._raised if first.text[0] == "[" else self)
        if has_separator and has_mark and is_small:  # a figure or a notice may come below the notes
            return True
        if not self._is_at_foot(lines):
            return False
        if own and own.is_raised:
            return is_small or rule is not None
        is_prose = last.text.endswith(SENTENCE_ENDS) or len(lines) > 1 or "/" in last.segments[-1].last_word
        if has_mark:
            return has_separator or (is_prose and not first.bold and (rule is not None or self._is_under_text(first)))
        later = filter(None, [opening(line.text, line.runs) for line in lines[1:]])
        if rule and any(each.label in self and (is_small or each.is_raised) for each in later):
            return True  # the lines start with the rest of a footnote from the previous page
        return has_separator and is_small and (first.text[0].islower() or (is_prose and own is not None))

    def _is_under_text(self, line: Line) -> bool:
        """Returns whether the text just above the line is larger, and is not the heading of a bibliography."""
        over = [each for each in self._segments if each.bottom < line.y and each.x0 < line.x1 and each.x1 > line.x0]
        above = max(over, key=attrgetter("y"), default=None)
        return above is not None and line.size < _SMALLER * above.size and not names_bibliography(above.text)

    def _is_at_foot(self, lines: list[Line]) -> bool:
        left, right, y = lines[0].x0, max([line.x1 for line in lines]), lines[-1].y
        below = [each for each in self._segments if each.y > y + each.size and each.x0 < right and each.x1 > left]
        if y < self._box.top + self._box.height / 2:
            return False
        inside = [each for each in below if not is_in_margin(each, self._box) and not each.text.isdecimal()]
        return len(inside) < 2 or all(each.size < self._small for each in inside)


def _body_size(segments: list[Segment]) -> float:
    characters: defaultdict[float, int] = defaultdict(int)
    for segment in segments:
        characters[segment.size] += len(segment.text)
    fewest = min(_BODY_SHARE * sum(characters.values()), max(characters.values()))
    return max([size for size, count in characters.items() if count >= fewest])
