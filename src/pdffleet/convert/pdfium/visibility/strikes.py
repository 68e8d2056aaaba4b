"""Finds the text that is struck out, by an annotation or by a line that is drawn through it."""

import bisect
import itertools
import re
from collections import defaultdict
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.characters import clean
from pdffleet.convert.marks import INVISIBLE, Box, Drawing, Span, Word, words_in
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.visibility.holes import REDACTED
from pdffleet.convert.sequences import runs_of

# Ems.
_LOWEST, _HIGHEST = 0.17, 0.52  # above the baseline. An underline is below it, and a bar over a letter is higher
_MIDDLE = 0.3
_THICKEST = 0.3  # PDFium counts a stroke's width twice
_STEEPEST = 1.6  # the height of a line that runs through its text from corner to corner
_MOST_OVERHANG = 1.5  # beyond the text at either end. A grid line or a table's rule runs on
_MOST_OVERHANG_OF_A_ROW = 6  # a line through several cells may run on to the table's edge
_BESIDE = 0.18  # from a line's middle to the background beside it

# Points.
_TALLEST_LINE, _THICKEST_RULE = 7, 3.5
_LARGEST_FONT_SIZE = 80
_JOINED = 4  # lines whose ends are this near are one, as the dashes of a border are
_TOUCHING = 1.5

_LEAST_ELONGATION = 2.5
_FEWEST_CELLS = 3
_LEAST_TEXT = 0.2  # the least share of a line's length that runs through text

_LETTER = re.compile(r"[^\W_]")
_baseline = attrgetter("y")

Strike = tuple[Box, list[Span]]  # a line, and the spans that it runs through


def marked_strikes(areas: list[Box], spans: list[Span]) -> list[Strike]:
    """Returns the text in the areas that annotations strike out."""
    by_height, strikes = sorted(spans, key=lambda span: span.y - _MIDDLE * span.size) if areas else [], []
    middles = [span.y - _MIDDLE * span.size for span in by_height]
    for area in areas:
        on_line = by_height[bisect.bisect(middles, area.top) : bisect.bisect(middles, area.bottom)]
        strikes.append((area, [span for span in on_line if span.x0 < area.x1 and area.x0 < span.x1]))
    return strikes


def drawn_strikes(drawing: Drawing, strokes: list[Box], spans: list[Span]) -> list[Strike]:
    """Returns the drawn lines whose position suggests a strike. `strokes` are annotations' boxes, with margins."""
    shapes = [*drawing.rules, *drawing.dashes, *drawing.artwork, *[panel.box for panel in drawing.panels]]
    thin = [box for box in shapes if box.bottom - box.top < _TALLEST_LINE]
    lines = [box for box in thin if box.x1 - box.x0 > _LEAST_ELONGATION * (box.bottom - box.top)]
    heights = {_midline(box): box.height for box in [*strokes, *drawing.slashes] if box.width > box.height}
    lines = [*{*lines}.difference(drawing.slashes), *heights]
    if not lines:
        return []
    by_height = sorted(
        [span for span in spans if span.size < _LARGEST_FONT_SIZE and not span.is_garbled], key=_baseline
    )
    largest = max([span.size for span in by_height], default=0)
    rows: defaultdict[int, list[Box]] = defaultdict(list)
    for line in lines:
        rows[round(line.top + line.bottom)].append(line)
    strikes, roots = [], [span for span in spans if span.text.endswith("√")]
    for twice, row in rows.items():
        y = twice / 2
        first, last = (bisect.bisect(by_height, y + reach, key=_baseline) for reach in (0, _HIGHEST * largest))
        if on_line := [
            span for span in by_height[first:last] if _LOWEST * span.size < span.y - y < _HIGHEST * span.size
        ]:
            for parts in runs_of(sorted(row, key=attrgetter("x0")), lambda run, box: box.x0 < run[-1].x1 + _JOINED):
                line, height = Box.around(parts), max([heights.get(part, 0) for part in parts])
                crossed = [span for span in on_line if span.x0 + 1 < line.x1 and line.x0 < span.x1 - 1]
                words = [word for word in words_in(crossed) if word.x0 + 1 < line.x1 and line.x0 < word.x1 - 1]
                is_of_root = any(abs(root.x1 - line.x0) < _JOINED and abs(root.y - y) < 2 * root.size for root in roots)
                if words and not is_of_root and _fits(line, height, words) and not _is_attached(line, drawing):
                    strikes.append((line, crossed))
    return strikes


def shown_among(strikes: list[Strike], page: Page, angle: int, with_notes: bool) -> list[Strike]:
    """Returns the strikes whose line is visible, and has the letters' ink both above and below it.

    A diagram's label often stands on a white box over its line, and a bar may be set low over a short letter.
    """
    from pdffleet.convert.pdfium.visibility.renderer import AreaRenderer  # loading Pillow would slow every small job

    area = Box.around([line.grown(0, spans[0].size) for line, spans in strikes])
    renderer = AreaRenderer(page, area.turned(angle), with_notes)

    def shows(line: Box, span: Span) -> bool:
        left, right, y = max(line.x0, span.x0), min(line.x1, span.x1), (line.top + line.bottom) / 2
        middle = Box(left, y, right, y).grown((left - right) / 4, _BESIDE * span.size)
        if renderer.is_flat(middle.turned(angle)):  # there is no line, or a broad band
            return False
        sides = Box(span.x0, y - _MIDDLE * span.size, span.x1, y), Box(span.x0, y, span.x1, span.y)
        has_no_letters = span.colour == INVISIBLE or not span.text[0].isalnum()
        return has_no_letters or all(renderer.has_text(side.turned(angle)) for side in sides)

    shown = [(line, [span for span in spans if shows(line, span)]) for line, spans in strikes]
    return [(line, spans) for line, spans in shown if any(_LETTER.search(span.text) for span in spans)]


def with_strikes(spans: list[Span], strikes: list[Strike], drawing: Drawing) -> list[Span]:
    """Returns the spans with struck text marked. Removes the lines from `drawing`, as they look like table rules."""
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


def _midline(box: Box) -> Box:
    return box.grown(0, 0.5 - box.height / 2)


def _fits(line: Box, slant: float, words: list[Word]) -> bool:
    """Returns whether a line, which rises by `slant`, is thin and about as long as the words that it runs through."""
    text = "".join([word.text for word in words])
    letters = "".join(_LETTER.findall(text))
    if 3 * len(letters) < len(text) or (len(letters) == 1 and letters.isupper()) or REDACTED in text:
        return False
    size, left, right = words[0].size, min(word.x0 for word in words), max(word.x1 for word in words)
    length = sum(min(word.x1, line.x1) - max(word.x0, line.x0) for word in words)
    cells = runs_of(sorted(words, key=attrgetter("x0")), lambda cell, word: word.x0 - cell[-1].x1 < size)
    overhang = _MOST_OVERHANG_OF_A_ROW if len(cells) >= _FEWEST_CELLS else _MOST_OVERHANG
    if max(left - line.x0, line.x1 - right) > overhang * size or length < _LEAST_TEXT * line.width:
        return False
    return (
        line.height < max(min(_THICKEST * size + 1, _THICKEST_RULE), _THICKEST * size / 2) and slant < _STEEPEST * size
    )


def _is_attached(line: Box, drawing: Drawing) -> bool:
    """Returns whether a line ends on a shape, is a panel's top, or joins vertical rules, and so is no strike."""
    ends = [Box(x, line.top, x, line.bottom).grown(_TOUCHING, 0) for x in (line.x0, line.x1)]
    shapes = [box for box in drawing.artwork if box.height > _TALLEST_LINE and any(map(box.meets, ends))]
    if not all(box.holds_middle_of(line) for box in shapes):
        return True
    reach = line.grown(_TOUCHING, _TOUCHING)
    if any(reach.holds(replace(each.box, bottom=each.box.top)) for each in drawing.panels if not reach.holds(each.box)):
        return True
    verticals = [rule for rule in drawing.rules if rule.meets(reach) and rule.height > rule.width]
    left, right = ([each for each in verticals if abs(each.x0 - x) < 2 * _TOUCHING] for x in (line.x0, line.x1))
    return bool(left and right) or any(reach.top < each.top or each.bottom < reach.bottom for each in left + right)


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
        part.style = replace(part.style, struck=part.text != "C")  # TeX draws € as a C with two bars
    return [part for part in parts if part.text]
