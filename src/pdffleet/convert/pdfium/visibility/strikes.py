"""Finds the text that is struck out, by an annotation or by a line that is drawn through it."""

import bisect
import itertools
from collections import defaultdict
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.characters import RIGHT_TO_LEFT, clean
from pdffleet.convert.marks import INVISIBLE, Box, Drawing, Span, Word, words_in
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.sequences import runs_of

# Ems.
_LOWEST, _HIGHEST = 0.17, 0.52  # above the baseline. An underline is below it, and a bar over a letter is higher
_MIDDLE = 0.3
_THICKEST = 0.45  # with the slant of a line that was drawn by hand
_MOST_OVERHANG = 1.5  # beyond the text at either end. A grid line or a table's rule runs on
_MOST_OVERHANG_OF_A_ROW = 6  # a line through several cells may run on to the table's edge
_BESIDE = 0.45  # from a line to clear paper

# Points.
_TALLEST_LINE = 7
_SHORTEST_SLANTED = 12  # a shorter curve is part of an icon
_LARGEST_TYPE = 80
_JOINED = 4  # lines whose ends are this near are one, as the dashes of a border are
_TOUCHING = 1.5

_LONGEST_NUMERAL = 3  # letters. Arabic ones that count have a bar over them, which is low
_LEAST_ELONGATION = 2.5
_FEWEST_CELLS = 3
_LEAST_TEXT = 0.2  # of a line's length runs through text

_baseline = attrgetter("y")

Strike = tuple[Box, list[Span]]  # a line, and the spans that it runs through


def marked_strikes(areas: list[Box], spans: list[Span]) -> list[Strike]:
    """Returns the text in the areas that annotations strike out."""
    by_height, strikes = sorted(spans, key=lambda span: span.y - _MIDDLE * span.size) if areas else [], []
    middles = [span.y - _MIDDLE * span.size for span in by_height]
    for area in areas:
        level = by_height[bisect.bisect(middles, area.top) : bisect.bisect(middles, area.bottom)]
        strikes.append((area, [span for span in level if span.x0 < area.x1 and area.x0 < span.x1]))
    return strikes


def drawn_strikes(drawing: Drawing, strokes: list[Box], spans: list[Span]) -> list[Strike]:
    """Returns the lines that lie as strikes do. `strokes` are the boxes of annotations, with their margins."""
    slanted = [box for box in drawing.artwork if box.x1 - box.x0 > _SHORTEST_SLANTED]
    shapes = [*drawing.rules, *drawing.dashes, *slanted, *[panel.box for panel in drawing.panels]]
    thin = [box for box in shapes if box.bottom - box.top < _TALLEST_LINE]
    lines = [box for box in thin if box.x1 - box.x0 > _LEAST_ELONGATION * (box.bottom - box.top)]
    lines += [box.grown(0, 0.5 - box.height / 2) for box in strokes if box.width > box.height]
    if not lines:
        return []
    by_height = sorted([span for span in spans if span.size < _LARGEST_TYPE], key=_baseline)
    largest = max([span.size for span in by_height], default=0)
    rows: defaultdict[int, list[Box]] = defaultdict(list)
    for line in lines:
        rows[round(line.top + line.bottom)].append(line)
    strikes = []
    for twice, row in rows.items():
        y = twice / 2
        near = by_height[
            bisect.bisect(by_height, y, key=_baseline) : bisect.bisect(by_height, y + _HIGHEST * largest, key=_baseline)
        ]
        if level := [span for span in near if _LOWEST * span.size < span.y - y < _HIGHEST * span.size]:
            for parts in runs_of(sorted(row, key=attrgetter("x0")), lambda run, box: box.x0 < run[-1].x1 + _JOINED):
                line = Box.around(parts)
                crossed = [span for span in level if span.x0 + 1 < line.x1 and line.x0 < span.x1 - 1]
                if crossed and _is_strike(line, words_in(crossed), drawing):
                    strikes.append((line, crossed))
    return strikes


def shown_among(strikes: list[Strike], page: Page, angle: int, with_notes: bool) -> list[Strike]:
    """Returns those whose line shows at the text. A diagram's label often stands on a white box, over its line."""
    from pdffleet.convert.pdfium.visibility.proofs import Proofs  # loading Pillow would slow every small job

    area = Box.around([line.grown(0, spans[0].size) for line, spans in strikes])
    proofs = Proofs(page, area.turned(angle), with_notes)

    def shows(line: Box, span: Span) -> bool:
        left, right = max(line.x0, span.x0), min(line.x1, span.x1)
        middle = Box(left, line.top, right, line.bottom).grown((left - right) / 4, 0.5)
        beside = (middle.moved(0, way * _BESIDE * span.size).grown(0, -middle.height / 2) for way in (-1, 1))
        is_on_scan = span.colour == INVISIBLE  # whose print is among the graphics
        return is_on_scan or any(proofs.differ(middle.turned(angle), place.turned(angle)) for place in beside)

    return [(line, [span for span in spans if shows(line, span)]) for line, spans in strikes]


def with_strikes(spans: list[Span], strikes: list[Strike], drawing: Drawing) -> list[Span]:
    """Also takes the lines out of the drawing, where they would pass for a table's rules."""
    lines: defaultdict[Span, list[Box]] = defaultdict(list)
    for line, crossed in strikes:
        for span in crossed:
            lines[span].append(line)
    if not lines:
        return spans
    used = [line for line, crossed in strikes if crossed]
    for boxes in (drawing.rules, drawing.dashes, drawing.artwork):
        boxes[:] = [box for box in boxes if box.height > _TALLEST_LINE or not any(line.holds(box) for line in used)]
    marked: list[Span] = []
    for span in spans:
        marked += [part for word in span.words() for part in _parts(word, lines[span])] if span in lines else [span]
    return marked


def _is_strike(line: Box, words: list[Word], drawing: Drawing) -> bool:
    words = [word for word in words if word.x0 < line.x1 and line.x0 < word.x1]
    text = "".join([word.text for word in words])
    if 3 * sum(map(str.isalnum, text)) < len(text) or (len(text) <= _LONGEST_NUMERAL and RIGHT_TO_LEFT.search(text)):
        return False
    size, left, right = words[0].size, min(word.x0 for word in words), max(word.x1 for word in words)
    length = sum(min(word.x1, line.x1) - max(word.x0, line.x0) for word in words)
    cells = runs_of(sorted(words, key=attrgetter("x0")), lambda cell, word: word.x0 - cell[-1].x1 < size)
    overhang = _MOST_OVERHANG_OF_A_ROW if len(cells) >= _FEWEST_CELLS else _MOST_OVERHANG
    if max(left - line.x0, line.x1 - right) > overhang * size or length < _LEAST_TEXT * line.width:
        return False
    return line.height < _THICKEST * size and not _is_border(line, drawing)


def _is_border(line: Box, drawing: Drawing) -> bool:
    """Tells whether it runs from one upright rule to another, or makes a corner with one."""
    reach = line.grown(_TOUCHING, _TOUCHING)
    walls = [rule for rule in drawing.rules if rule.meets(reach) and rule.height > rule.width]
    left, right = ([wall for wall in walls if abs(wall.x0 - x) < 2 * _TOUCHING] for x in (line.x0, line.x1))
    return bool(left and right) or any(reach.top < wall.top or wall.bottom < reach.bottom for wall in left + right)


def _parts(word: Word, lines: list[Box]) -> list[Word]:
    """Returns the word, marked if it is struck, or its parts if only some of its letters are."""

    def is_struck(part: Span) -> bool:
        return any(line.x0 < (part.x0 + part.x1) / 2 < line.x1 for line in lines)

    glyphs = word.glyphs()
    groups = [list(group) for _, group in itertools.groupby(glyphs, is_struck)]
    parts = [word]
    if len(groups) > 1 and clean("".join([glyph.text for glyph in glyphs])) == word.text:
        parts = [
            replace(word, text=clean("".join([glyph.text for glyph in group])), x0=group[0].x0, x1=group[-1].x1,
                    start=group[0].start, end=group[-1].end, spaced=word.spaced and group is groups[0])
            for group in groups
        ]  # fmt: skip
    for part in filter(is_struck, parts):
        part.style = replace(part.style, struck=True)
    return [part for part in parts if part.text]
