"""Joins spans that stand close together into segments, and segments into lines."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from pdffleet.convert.characters import BEYOND_EUROPE, RIGHT_TO_LEFT, SOFT_HYPHEN, UNSPACED, mostly_right_to_left
from pdffleet.convert.layout import bidi
from pdffleet.convert.layout.drafts import Paragraph, Picture, Table
from pdffleet.convert.marks import NARROWEST_GUTTER, Span, Word, words_in
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content.page import Run

# In ems.
ASCENT, DESCENT = 0.72, 0.18
_SEGMENT_OVERLAP = 0.5  # a larger overlap is not kerning
_SEGMENT_RISE = 0.55  # a superscript is within this distance of the baseline, and the next line is not
_HIGHEST_MARK = 0.8
_OVERPRINT_OFFSET = 0.3
_TAB_GAP = 2.0
_SPACE_GAP = 0.2
_SUBSCRIPT_DROP, _SUPERSCRIPT_RISE = 0.08, 0.18  # small text nearer to the baseline is small capitals
# Ratio to the font size of the neighbouring text.
_SCRIPT_SIZE = 0.87

_LONGEST_MARK = 3  # characters
_OPENING, _OPENING_SPANS = 48, 6  # characters and spans that are enough to recognise how a line starts
_STOPS = (".", "!", ":")
_USUAL_SIZE = 10.0  # points
_left, _baseline = attrgetter("x0"), attrgetter("y")


class Segment(Struct, gc=False, eq=False):
    """Spans on one baseline with no wide gap between them, or a whole table, picture or block of code."""

    spans: list[Span]
    text: str  # the spans' text, joined by one space even where none is printed
    x0: float
    x1: float
    y: float
    size: float
    top: float
    bottom: float
    block: Table | Picture | Paragraph | None = None

    @property
    def word_count(self) -> int:
        return self.text.count(" ") + 1 if self.spans else 0

    @property
    def first_word(self) -> str:
        return self.text.partition(" ")[0]

    @property
    def last_word(self) -> str:
        return self.text.rpartition(" ")[2]

    def words(self) -> list[Word]:
        return self.spans[0].words() if len(self.spans) == 1 else words_in(self.spans)


class Line(Struct, gc=False):
    """A printed line: a row of segments with its text, spacing and styles resolved."""

    segments: list[Segment]
    spans: list[Span]  # in reading order
    runs: list[Run]
    text: str
    x0: float
    x1: float
    y: float
    size: float
    bold: bool
    right_to_left: bool = False


def segments_of(spans: list[Span]) -> list[Segment]:
    if len(spans) < 2:
        return [_segment(spans)] if spans else []
    segments, start = [], 0
    previous = spans[0]
    for index in range(1, len(spans)):
        span = spans[index]
        size = span.size if span.size > previous.size else previous.size
        gap = (span.x0 - previous.x1) / (span.size + previous.size) * 2
        if not (-_SEGMENT_OVERLAP < gap < NARROWEST_GUTTER and abs(span.y - previous.y) < _SEGMENT_RISE * size):
            if span.size == previous.size or not _is_raised_mark(previous, span):
                segments.append(_segment(spans[start:index]))
                start = index
        previous = span
    segments.append(_segment(spans[start:]))
    return segments


def spans_in(segments: Iterable[Segment]) -> list[Span]:
    return [span for segment in segments for span in segment.spans]


def _is_raised_mark(one: Span, other: Span) -> bool:
    """Returns whether one span is a footnote mark on the other. Some marks are higher than other superscripts."""
    mark, span = (one, other) if one.size < other.size else (other, one)
    is_raised = 0 < span.y - mark.y < _HIGHEST_MARK * span.size and mark.size < _SCRIPT_SIZE * span.size
    return is_raised and -_SPACE_GAP < (other.x0 - one.x1) / span.size < _SEGMENT_OVERLAP


def _segment(spans: list[Span]) -> Segment:
    main = first = spans[0]
    text = first.text
    if len(spans) > 1:
        text, last = " ".join([span.text for span in spans]), spans[-1]
        if first.size != last.size or first.y != last.y or first.size != spans[len(spans) // 2].size:
            main = _main_among(spans)
    y, size = main.y, main.size
    return Segment(spans, text, first.x0, spans[-1].x1, y, size, y - ASCENT * size, y + DESCENT * size)


def _main_among(spans: list[Span]) -> Span:
    """Returns the span that gives the segment its size and baseline, which is never a long subscript or a bracket."""
    weights: defaultdict[float, float] = defaultdict(float)
    for span in spans:
        weights[span.size] += len(span.text) * span.size**4
    size = max(weights, key=weights.__getitem__)
    return max([span for span in spans if span.size == size], key=lambda span: (len(span.text), span.text.isalnum()))


def rows_of(segments: list[Segment]) -> list[list[Segment]]:
    """Returns the segments in rows: runs of consecutive segments, in the given order, that share a baseline."""
    rows: list[list[Segment]] = []
    for segment in segments:
        if rows and not segment.block and not (first := rows[-1][0]).block:
            smaller, larger = (segment.size, first.size) if segment.size < first.size else (first.size, segment.size)
            apart = abs(segment.y - first.y)
            if apart < 0.5 * larger and apart < 0.8 * smaller:
                rows[-1].append(segment)
                continue
        rows.append([segment])
    return rows


def rows_down_the_page(segments: list[Segment]) -> list[list[Segment]]:
    """Returns the segments in rows from top to bottom, each row from left to right."""
    if len(segments) == 1:
        return [segments]
    rows = rows_of(sorted(segments, key=_baseline))
    for row in rows:
        if len(row) > 1:
            row.sort(key=_left)
    return rows


def opening_of(row: list[Segment]) -> str:
    """Returns the first few words of a row, spaced as they are printed."""
    first = row[0]
    if not first.spans or (len(first.spans) == 1 and (len(row) == 1 or len(first.text) >= _OPENING)):
        return first.text[:_OPENING]
    parts = [first.spans[0].text]
    for span in (first.spans + row[1].spans if len(row) > 1 else first.spans)[1:_OPENING_SPANS]:
        parts.append(" " + span.text if span.spaced or span is row[-1].spans[0] else span.text)
    return "".join(parts)[:_OPENING]


def usual_size(parts: Iterable[Segment | Span]) -> float:
    """Returns the font size that most of the words have."""
    sizes: defaultdict[float, int] = defaultdict(int)
    for part in parts:
        if part.text:
            sizes[part.size] += part.word_count
    return max(sizes, key=sizes.__getitem__, default=_USUAL_SIZE)


def line_of(row: list[Segment], page_right_to_left: bool) -> Line:
    main = row[0]
    spans, text = main.spans, main.text
    is_plain = text.isascii() or not (SOFT_HYPHEN in text or BEYOND_EUROPE.search(text))
    if is_plain and len(row) == 1 and (len(spans) == 1 or _are_plainly_spaced(main)):
        style = spans[0].style
        return Line(row, spans, [Run(text, style)], text, main.x0, main.x1, main.y, main.size, style.bold)

    x1 = main.x1
    if len(row) > 1:
        row.sort(key=_left)
        main, x1 = max(row, key=lambda segment: segment.x1 - segment.x0), max([segment.x1 for segment in row])
        spans, text = _without_overprints(row), "".join([segment.text for segment in row])
    right_to_left = False
    ends_on_the_left = page_right_to_left and row[0].first_word in _STOPS and len(text) > 1
    if ends_on_the_left or (not text.isascii() and RIGHT_TO_LEFT.search(text)):
        right_to_left, spans = page_right_to_left or mostly_right_to_left(text), words_in(spans)
        spans, spaces = bidi.logical_order(spans, _spaces(spans), right_to_left)
    else:
        spaces = _spaces(spans)
    runs = _runs(spans, spaces, main)
    if right_to_left or (page_right_to_left and not any(map(str.isalpha, text))):
        bidi.face_brackets_inwards(runs)
    text = runs[0].text if len(runs) == 1 else "".join([run.text for run in runs])
    is_bold = runs[0].style.bold and all(run.style.bold for run in runs)
    return Line(row, spans, runs, text, row[0].x0, x1, main.y, main.size, is_bold, right_to_left)


def _are_plainly_spaced(segment: Segment) -> bool:
    """Returns whether the segment's spans share one style and one baseline, and are all separated by spaces."""
    first = segment.spans[0]
    style, y = first.style, first.y
    for span in segment.spans:
        if span.style is not style or span.y != y or span.angle or not (span.spaced or span is first):
            return False
    return "fi " not in segment.text and "fl " not in segment.text and " -" not in segment.text


def _without_overprints(row: list[Segment]) -> list[Span]:
    """Returns the row's spans without text that is printed twice, slightly offset, to imitate bold or a shadow."""
    spans = spans_in(row)
    if all(left.x1 <= right.x0 for left, right in itertools.pairwise(row)):
        return spans
    kept: list[Word] = []
    for word in itertools.chain(*sorted(runs_of(words_in(spans), _is_same_word), key=lambda parts: parts[0].x0)):
        if not any(_repeats(word, other) for other in kept[-2:]):
            kept.append(word)
    return kept


def _is_same_word(parts: list[Word], part: Word) -> bool:
    return part.y == parts[-1].y and not part.spaced and abs(part.x0 - parts[-1].x1) < _SPACE_GAP * part.size


def _repeats(word: Word, other: Word) -> bool:
    """Returns whether `word` is printed over the whole, the start or the end of `other`."""
    if word.y != other.y and not any(map(str.isalnum, word.text)):  # two dashes may form an equals sign
        return False
    tolerance = _OVERPRINT_OFFSET * min(word.size, word.x1 - word.x0)
    is_end = other.text.endswith(word.text) and abs(word.x1 - other.x1) < tolerance
    return is_end or (other.text.startswith(word.text) and abs(word.x0 - other.x0) < tolerance)


def _spaces(spans: list[Span]) -> list[str]:
    """Returns the whitespace to the left of each span: nothing, a space or a tab."""
    spaces, previous = [""], spans[0]
    for span in spans[1:]:
        gap = (span.x0 - previous.x1) / span.size
        if gap > _TAB_GAP:
            spaces.append("\t")
        elif gap > _SPACE_GAP or gap < -1:
            spaces.append(" ")
        elif span.spaced:  # PDFium also puts spaces between ideographs, and breaks the line at a superscript
            is_script = abs(span.y - previous.y) > 0.15 * span.size and gap < 0.1 * max(1, previous.size / span.size)
            tight = is_script or (gap < 0.1 and UNSPACED.match(span.text))
            slanted = gap < 0.1 and span.angle and span.source  # and between rotated letters that are drawn one by one
            under_ligature = gap < 0.06 and previous.text.endswith(("fi", "fl"))
            is_hyphen = gap < 0.06 and span.text.startswith(("-", SOFT_HYPHEN))  # Typst draws it separately
            spaces.append("" if tight or slanted or under_ligature or is_hyphen else " ")
        else:
            spaces.append("")
        previous = span
    return spaces


def _runs(spans: list[Span], spaces: list[str], main: Segment) -> list[Run]:
    runs: list[Run] = []
    parts: list[str] = []
    small, current = main.size * _SCRIPT_SIZE, None
    for span, space in zip(spans, spaces, strict=True):
        style = span.style
        if span.size < small and not -_SUBSCRIPT_DROP < (rise := (main.y - span.y) / main.size) < _SUPERSCRIPT_RISE:
            if len(span.text) <= _LONGEST_MARK or main.x0 <= span.x0 <= main.x1:  # not small print beside the line
                style = replace(style, shift=1 if rise > 0 else -1)
        if style is not current and style != current:
            if current is not None:
                runs.append(Run("".join(parts), current))
            parts, current = [], style
        parts.append(space + span.text)
    runs.append(Run("".join(parts), current or spans[0].style))
    for run in runs:
        if SOFT_HYPHEN in run.text:  # only a soft hyphen at the end of the line can be a mere word break
            run.text = re.sub(f"{SOFT_HYPHEN}(?!$)" if run is runs[-1] else SOFT_HYPHEN, "-", run.text)
    return runs
