"""Repairs the gaps ("holes") that hidden text leaves in lines: marks redactions, and inserts text typed over them."""

import bisect
from collections import defaultdict
from collections.abc import Collection
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.convert.marks import NARROWEST_GUTTER, Box, Drawing, Span, Word, words_in
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.text.glyphs import Glyphs
from pdffleet.convert.sequences import runs_of
from pdffleet.convert.spatial_index import SpatialIndex
from pdffleet.model.content.page import PLAIN

REDACTED = "[redacted]"

# Ems.
_SAME_LINE = 0.5
_MIDDLE = 0.3  # from the baseline up to the middle of small letters
_NARROWEST_SPACE, _WIDEST_SPACE = 0.15, 0.6
_MOST_STRETCH = 4  # by which a replacement may be shorter than what it replaces, and leave no gap
_LOWEST_BAR, _TALLEST_BAR, _SHORTEST_BAR = 0.8, 1.7, 2.2

_SMALLEST_SIZE = 8  # points; tiny text stands in a line of ordinary text, so distances use at least this size
_NOT_BLACK = 0xE0E0E0  # the bits that black and the darkest greys lack
_FEWEST_WORDS_BESIDE_A_BAR = 6  # where it has text on one side only. A chart's label has fewer

_left = attrgetter("x0")


class HiddenText(NamedTuple):
    glyphs: Collection[int] = ()  # their indexes, in order
    covered: Collection[int] = ()  # those that lie under something
    redacted: Collection[int] = ()  # those that are blacked out
    has_words: bool = False  # whether more is hidden than white dots, or the shadow of visible text


class Hole(NamedTuple):
    span: Span  # its text is REDACTED, or empty
    is_covered: bool
    has_space_after: bool


def holes_of(hidden: HiddenText, glyphs: Glyphs) -> list[Hole]:
    """Returns a hole for each hidden stretch of a line. Call it before the glyphs are removed from the text."""
    text, letters = glyphs.text, []
    for index in hidden.glyphs:
        if setting := glyphs.setting(index):
            format_, box = setting.format, frame.upright(glyphs.rect(index), setting.format.angle)
            mark, is_spaced = REDACTED if index in hidden.redacted else "", not text[index - 1 : index].strip()
            rest = format_.angle, setting.tag, format_.font, format_.colour, index, index + 1
            letters.append(
                Span(mark, box.x0, box.x1, setting.y, max(format_.size, _SMALLEST_SIZE), PLAIN, is_spaced, *rest)
            )

    def goes_on(run: list[Span], letter: Span) -> bool:
        last = run[-1]
        widest = _WIDEST_SPACE if text[last.end : letter.start].strip() else 2 * NARROWEST_GUTTER
        return letter.text == last.text and letter.x0 - last.x1 < widest * last.size

    holes = []
    lines = runs_of(letters, lambda line, letter: abs(letter.y - line[-1].y) < _SAME_LINE * letter.size)
    for run in [run for line in lines for run in runs_of(sorted(line, key=_left), goes_on)]:
        span = replace(run[0], x1=max(each.x1 for each in run), end=run[-1].end)
        holes.append(Hole(span, span.start in hidden.covered, not text[span.end : span.end + 1].strip()))
    return holes


def black_bars(drawing: Drawing, spans: list[Span], angle: int) -> list[Hole]:
    """Returns the redactions that have no text left under them: black bars in a line of prose."""
    bars = [panel.box for panel in drawing.panels if panel.colour is not None and not panel.colour & _NOT_BLACK]
    on_line, holes = SpatialIndex([span for span in spans if span.angle == angle] if bars else [], line_through), []
    artwork = SpatialIndex(drawing.artwork if bars else [])  # a bar with artwork on it is a badge
    for bar in bars:
        beside = on_line.meeting(bar.grown(_WIDEST_SPACE * bar.height, 0))
        if not beside or not _LOWEST_BAR < bar.height / (size := beside[0].size) < _TALLEST_BAR:
            continue
        words = [word for word in words_in(beside) if any(map(str.isalpha, word.text))]
        is_between = any(word.x0 < bar.x0 for word in words) and any(word.x1 > bar.x1 for word in words)
        is_in_prose = len(words) >= _FEWEST_WORDS_BESIDE_A_BAR or (is_between and len(words) > 2)
        is_bare = not any(bar.x0 < (word.x0 + word.x1) / 2 < bar.x1 for word in words_in(beside))
        if is_in_prose and is_bare and bar.width > _SHORTEST_BAR * size and not artwork.meeting(bar):
            ends_clause = any(word.x0 > bar.x0 and word.text[0] in ".,;:)" for word in words_in(beside))
            holes.append(Hole(beside[0].sign(REDACTED, bar.x0, bar.x1), False, not ends_clause))
    return holes


def repaired(spans: list[Span], holes: list[Hole], drawing: Drawing) -> list[Span]:
    """Returns the spans with their holes repaired. Removes redaction boxes from `drawing`, as they look like cells."""
    if not holes:
        return spans
    index, cut = SpatialIndex(spans, line_through), set[Span]()
    before: defaultdict[Word, list[Word]] = defaultdict(list)
    after: defaultdict[Word, list[Word]] = defaultdict(list)
    moved, alone = set[Word](), []
    for hole in holes:
        gap = hole.span
        near = index.meeting(line_through(gap).grown(NARROWEST_GUTTER * gap.size, _SAME_LINE * gap.size))
        near = [span for span in near if span.angle == gap.angle]
        words = [word for word in words_in(near) if word not in moved]
        left, filling, right = _around(hole, words)
        if right:
            right.spaced = hole.has_space_after
        for word in filling:
            word.tag = gap.tag if word.tag < 0 or left or right else word.tag
        cut.update(near)
        if not left and not right:
            alone += [gap] if gap.text else []
            continue
        moved.update(filling)
        if filling := _fitted(gap, filling):
            (after[left] if left else before[right or gap]).extend(filling)
        elif left and right:  # or the gap would pass for a gutter
            space = gap.x0 - left.x1 + right.x0 - gap.x1
            left.x1, right.spaced = right.x0 - min(space, _MIDDLE * gap.size), space > _NARROWEST_SPACE * gap.size
    parts = [part for span in spans for part in (span.words() if span in cut else (span,))]
    starts = [part.start for part in parts]
    for gap in alone:
        at = bisect.bisect(starts, gap.start)
        (before[parts[at]] if at < len(parts) else after[gap]).append(gap)
    marks = SpatialIndex([line_through(hole.span) for hole in holes if hole.span.text])
    drawing.panels[:] = [panel for panel in drawing.panels if not _is_bar_of(panel.box, panel.colour, marks)]
    kept = [(*before.get(part, ()), *(() if part in moved else (part,)), *after.get(part, ())) for part in parts]
    return [span for group in kept for span in group] + [gap for gap in alone if gap in after]


def _around(hole: Hole, words: list[Word]) -> tuple[Word | None, list[Word], Word | None]:
    """Returns the word to the left of a hole, those that are typed over it, and the one to its right."""
    gap = hole.span
    reach, slack = NARROWEST_GUTTER * gap.size, _MIDDLE * gap.size
    on_line = [word for word in words if abs(word.y - gap.y) < slack]
    left = [word for word in on_line if -slack < gap.x0 - word.x1 < reach and word.x0 < gap.x0 - slack / 2]
    right = [word for word in on_line if -slack < word.x0 - gap.x1 < reach and word.x1 > gap.x1 + slack / 2]
    sides = max(left, key=lambda word: word.x1, default=None), min(right, key=_left, default=None)
    over = [word for word in words if hole.is_covered and word not in sides and gap.x0 < word.x1 - slack / 2]
    return sides[0], sorted([word for word in over if word.x0 < gap.x1 - slack / 2], key=_left), sides[1]


def _fitted(gap: Span, filling: list[Word]) -> list[Word]:
    """Returns the words that fill a hole, moved onto its baseline and given its spacing."""
    if gap.text:
        filling = [replace(gap, x1=max(gap.x0, filling[0].x0)), *filling] if filling else [gap]
    for word in filling:
        word.y = gap.y
    if filling:
        filling[0].spaced = gap.spaced
        if gap.x1 - filling[-1].x1 + filling[0].x0 - gap.x0 < _MOST_STRETCH * gap.size:
            filling[0].x0, filling[-1].x1 = gap.x0, gap.x1
    return filling


def _is_bar_of(box: Box, colour: int | None, marks: SpatialIndex[Box]) -> bool:
    return colour is not None and not colour & _NOT_BLACK and any(map(box.holds_middle_of, marks.meeting(box)))


def line_through(span: Span) -> Box:
    y = span.y - _MIDDLE * span.size
    return Box(span.x0, y, span.x1, y)
