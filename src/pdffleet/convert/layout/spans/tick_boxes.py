"""Tick boxes and radio buttons, as fields or as drawn shapes, become ☒ and ☐ beside their labels."""

import bisect
import itertools
import math
from collections import defaultdict
from operator import attrgetter

from msgspec.structs import astuple

from pdffleet.convert.characters import TICKED, UNTICKED
from pdffleet.convert.marks import Box, Drawing, Marks, Span, TickBox, Word, words_in
from pdffleet.convert.spatial_index import SpatialIndex

# Ems of the label.
_SMALLEST, _LARGEST = 0.58, 1.9  # a smaller ring is a bullet
_LABEL_REACH = 3

_SMALLEST_MARK, _LARGEST_MARK = 0.25, 1.6  # of the box's width: a tick may stick out
_SQUARE = 0.03  # of its width, by which its height may differ
_SAME_SIZE = 1.5  # points
_SAME_PATH = 0.1  # points
_RAISED = 4  # points, by which a box may stand above its label's baseline
_FEWEST_IN_A_GRID = 4  # so many alike are boxes even far from any label, as in a questionnaire
_MOST_STROKES = 3
_MOST_BOXES = 500
_MARKS = frozenset("Xx×✓✔✕✖✗✘√•●")

_y = attrgetter("y")


def with_tick_boxes(spans: list[Span], marks: Marks) -> list[Span]:
    """Also takes their shapes out of the drawing, where they would pass for a figure."""
    if not marks.tick_boxes and not marks.drawing.rings and not marks.drawing.ticks:
        return spans
    by_height = sorted(spans, key=_y)
    fields = marks.tick_boxes[:_MOST_BOXES]
    outlined = _outlined_boxes(marks.drawing)
    drawn = _apart_from(fields, outlined + _apart_from(outlined, _solid_boxes(marks.drawing)))
    outlines: SpatialIndex[Box] = SpatialIndex()
    signs: defaultdict[Word, list[Word]] = defaultdict(list)  # by their label
    replaced: set[Word] = set()
    for each, is_field in [*[(field, True) for field in fields], *[(shape, False) for shape in drawn]]:
        box = each.box
        first, last = (bisect.bisect(by_height, y, key=_y) for y in (box.top + box.height / 3, box.bottom + _RAISED))
        line = words_in(by_height[first:last])
        own = [word for word in line if box.x0 - 1 < (word.x0 + word.x1) / 2 < box.x1 + 1 and len(word.text) == 1]
        label = _label_of(box, [word for word in line if word not in own] if own else line)
        if label and (is_field or _is_believable(box, label, own, drawn)):
            sign = TICKED if each.is_ticked or (own and not is_field) else UNTICKED
            signs[label].append(label.sign(sign, box.x0, box.x1))
            label.spaced |= box.x0 < label.x0
            replaced.update(own)
            outlines.add(box.grown(2, 2))
    if not signs:
        return spans
    artwork = marks.drawing.artwork
    artwork[:] = [shape for shape in artwork if not any(outline.holds(shape) for outline in outlines.meeting(shape))]
    groups = [sorted([word, *signs.get(word, ())], key=attrgetter("x0")) for word in words_in(spans)]
    return [word for group in groups for word in group if word not in replaced]


def _label_of(box: Box, line: list[Word]) -> Word | None:
    """The next word if it is near, or else the one before."""
    after = min([word for word in line if word.x0 > box.x0], key=lambda word: word.x0, default=None)
    before = max([word for word in line if word.x1 < box.x1], key=lambda word: word.x1, default=None)
    return after if after and (after.x0 - box.x1 < _LABEL_REACH * after.size or not before) else before


def _is_believable(box: Box, label: Word, own: list[Word], drawn: list[TickBox]) -> bool:
    """A ring around a letter or a number, or a point of a chart, is not."""
    if any(word.text not in _MARKS for word in own) or not _SMALLEST < box.width / label.size < _LARGEST:
        return False
    if not any(map(str.isalpha, label.text)) and not label.text.rstrip(".)").isdecimal():
        return False
    if label.x0 < box.x0 and label.text.endswith("."):  # the end of a proof
        return False
    gap = max(label.x0 - box.x1, box.x0 - label.x1)
    return gap > -1 and (gap < _LABEL_REACH * label.size or _is_in_a_grid(box, drawn))


def _is_in_a_grid(box: Box, drawn: list[TickBox]) -> bool:
    in_line = (each for each in drawn if abs(each.box.x0 - box.x0) < 1 or abs(each.box.top - box.top) < 1)
    return len(list(itertools.islice(in_line, _FEWEST_IN_A_GRID))) == _FEWEST_IN_A_GRID


def _apart_from(known: list[TickBox], others: list[TickBox]) -> list[TickBox]:
    index = SpatialIndex([each.box for each in known])
    return [each for each in others if not index.meeting(each.box)]


def _solid_boxes(drawing: Drawing) -> list[TickBox]:
    """Browsers draw a ticked box as a solid shape with the tick on it, and a page may have no empty one."""
    if not drawing.ticks:
        return []
    squares = [box for box in _filled_shapes(drawing) if abs(box.width - box.height) < _SQUARE * box.width]
    boxes, index = [], SpatialIndex(squares[: 4 * _MOST_BOXES])
    for tick in drawing.ticks[:_MOST_BOXES]:
        under = [box for box in index.meeting(tick) if box.holds(tick) and tick.width > _SMALLEST_MARK * box.width]
        if under:
            boxes.append(TickBox(max(under, key=attrgetter("area")), is_ticked=True))
    return boxes


def _outlined_boxes(drawing: Drawing) -> list[TickBox]:
    if not (rings := _outermost(drawing.rings[:_MOST_BOXES])):
        return []
    largest, rings_by_place = _LARGEST_MARK * max([ring.width for ring in rings]), SpatialIndex(rings)
    blanks = drawing.blanks[: 4 * _MOST_BOXES]
    own = {*rings, *[blank for blank in blanks if any(_fills(blank, ring) for ring in rings_by_place.meeting(blank))]}
    small = [box for box in _filled_shapes(drawing) if box.width < largest > box.height and box not in own]
    shapes = SpatialIndex(small[: 4 * _MOST_BOXES])
    frames = SpatialIndex([panel.box for panel in drawing.panels if panel.colour is None and panel.box.width < largest])
    fills = SpatialIndex([panel.box for panel in drawing.panels if panel.colour is not None])
    hollow = [ring for ring in rings if not _is_swatch(ring, fills, frames, shapes)]
    boxes = [each for ring in hollow if (each := _as_tick_box(ring, shapes.meeting(ring)))]
    curved = set(drawing.artwork) if all(each.is_ticked for each in boxes) else ()  # a radio button is never alone
    return [each for each in boxes if each.box not in curved]


def _filled_shapes(drawing: Drawing) -> list[Box]:
    return [*drawing.artwork, *[panel.box for panel in drawing.panels if panel.colour is not None]]


def _is_swatch(ring: Box, fills: SpatialIndex[Box], frames: SpatialIndex[Box], shapes: SpatialIndex[Box]) -> bool:
    """Tells whether it is a key in a chart's legend. Office fills one and then strokes the same path, thickly."""
    if any(_fills(fill, ring) and fill.width < _LARGEST_MARK * ring.width for fill in fills.meeting(ring)):
        return True
    pairs = itertools.product(frames.meeting(ring), shapes.meeting(ring))
    return any(math.dist(astuple(frame), astuple(shape)) < _SAME_PATH for frame, shape in pairs)


def _fills(shape: Box, ring: Box) -> bool:
    return ring.holds_middle_of(shape) and shape.width > ring.width - 2 * _SAME_SIZE


def _as_tick_box(box: Box, shapes: list[Box]) -> TickBox | None:
    """A mark is a few strokes over the middle. With anything else in it, such as a face, it is an icon."""
    inside = [shape for shape in shapes if box.holds_middle_of(shape)]
    if not inside:
        return TickBox(box, is_ticked=False)
    is_over_the_middle = any(shape.grown(1, 1).holds_middle_of(box) for shape in inside)
    is_mark = is_over_the_middle and Box.around(inside).width > _SMALLEST_MARK * box.width
    return TickBox(box, is_ticked=True) if is_mark and len(inside) <= _MOST_STROKES else None


def _outermost(boxes: list[Box]) -> list[Box]:
    kept: SpatialIndex[Box] = SpatialIndex()
    for box in sorted(boxes, key=lambda box: -box.area):
        if not any(other.holds_middle_of(box) for other in kept.meeting(box)):
            kept.add(box)
    return list(kept)
