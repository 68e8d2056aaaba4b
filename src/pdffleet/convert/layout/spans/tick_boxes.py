"""Tick boxes and radio buttons, as fields or as drawn shapes, become ☒ and ☐ beside their labels."""

import bisect
import itertools
from collections import defaultdict
from operator import attrgetter

from pdffleet.convert.characters import TICKED, UNTICKED
from pdffleet.convert.marks import Box, Drawing, Marks, Span, TickBox, Word, words_in
from pdffleet.convert.spatial_index import SpatialIndex

# Ems of the label.
_SMALLEST, _LARGEST = 0.58, 1.9  # a smaller ring is a bullet
_LABEL_REACH = 3

_SMALLEST_MARK, _LARGEST_MARK = 0.25, 1.6  # of the box's width: a tick may stick out
_SQUARE = 0.03  # of its width, by which its height may differ
_SAME_SIZE = 1.5  # points
_SAME_PATH = 0.05  # points
_RAISED = 4  # points, by which a box may stand above its label's baseline
_FEWEST_IN_A_GRID = 4  # so many alike are boxes even far from any label, as in a questionnaire
_MOST_STROKES = 3
_MOST_BOXES = 500
_MARKS = frozenset("Xx×✓✔✕✖✗✘√•●")

_baseline = attrgetter("y")


def with_tick_boxes(spans: list[Span], marks: Marks) -> list[Span]:
    """Also takes their shapes out of the drawing, where they would pass for a figure."""
    if not marks.tick_boxes and not marks.drawing.rings and not marks.drawing.ticks:
        return spans
    by_height = sorted(spans, key=_baseline)
    fields = marks.tick_boxes[:_MOST_BOXES]
    drawn = _apart_from(fields, _drawn_boxes(marks))
    outlines: SpatialIndex[Box] = SpatialIndex()
    signs: defaultdict[Word, list[Word]] = defaultdict(list)  # by their label
    replaced: set[Word] = set()
    for each, is_field in [*[(field, True) for field in fields], *[(shape, False) for shape in drawn]]:
        box = each.box
        first, last = (
            bisect.bisect(by_height, y, key=_baseline) for y in (box.top + box.height / 3, box.bottom + _RAISED)
        )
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
    marks.drawing.artwork = [
        shape for shape in marks.drawing.artwork if not any(outline.holds(shape) for outline in outlines.meeting(shape))
    ]
    with_signs = (
        sorted([word, *signs[word]], key=attrgetter("x0")) if word in signs else [word] for word in words_in(spans)
    )
    return [word for group in with_signs for word in group if word not in replaced]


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
    is_near = max(label.x0 - box.x1, box.x0 - label.x1) < _LABEL_REACH * label.size
    is_beside = max(label.x0 - box.x1, box.x0 - label.x1) > -1
    return is_beside and (is_near or _is_in_a_grid(box, drawn))


def _is_in_a_grid(box: Box, drawn: list[TickBox]) -> bool:
    in_line = (each for each in drawn if abs(each.box.x0 - box.x0) < 1 or abs(each.box.top - box.top) < 1)
    return len(list(itertools.islice(in_line, _FEWEST_IN_A_GRID))) == _FEWEST_IN_A_GRID


def _drawn_boxes(marks: Marks) -> list[TickBox]:
    outlined = _outlined_boxes(marks.drawing)
    return outlined + _apart_from(outlined, _solid_boxes(marks.drawing))


def _apart_from(known: list[TickBox], others: list[TickBox]) -> list[TickBox]:
    index = SpatialIndex([each.box for each in known])
    return [each for each in others if not index.meeting(each.box)]


def _solid_boxes(drawing: Drawing) -> list[TickBox]:
    """Browsers draw a ticked box as a solid shape with the tick on it, and a page may have no empty one."""
    if not drawing.ticks:
        return []
    shapes = [*drawing.artwork, *[panel.box for panel in drawing.panels if panel.colour is not None]]
    squares = [box for box in shapes if abs(box.width - box.height) < _SQUARE * box.width][: 4 * _MOST_BOXES]
    boxes, index = [], SpatialIndex(squares)
    for tick in drawing.ticks[:_MOST_BOXES]:
        under = [box for box in index.meeting(tick) if box.holds(tick) and tick.width > _SMALLEST_MARK * box.width]
        if under:
            boxes.append(TickBox(max(under, key=attrgetter("area")), is_ticked=True))
    return boxes


def _outlined_boxes(drawing: Drawing) -> list[TickBox]:
    if not (rings := _outermost(drawing.rings[:_MOST_BOXES])):
        return []
    largest, own_outlines = _LARGEST_MARK * max([ring.width for ring in rings]), set(rings)
    rings_by_place = SpatialIndex(rings)
    own_outlines.update(
        blank
        for blank in drawing.blanks[: 4 * _MOST_BOXES]
        if any(_fills(blank, ring) for ring in rings_by_place.meeting(blank))
    )
    shapes = [*drawing.artwork, *[panel.box for panel in drawing.panels if panel.colour is not None]]
    small = [box for box in shapes if box.width < largest > box.height and box not in own_outlines][: 4 * _MOST_BOXES]
    fills = [panel.box for panel in drawing.panels if panel.colour is not None and panel.box.width < largest]
    small_by_place, fills_by_place = SpatialIndex(small), SpatialIndex(fills)
    frames = SpatialIndex([panel.box for panel in drawing.panels if panel.colour is None and panel.box.width < largest])
    hollow = [
        ring
        for ring in rings
        if not _is_swatch(ring, fills_by_place.meeting(ring))
        and not _is_framed_swatch(frames.meeting(ring), small_by_place.meeting(ring))
    ]
    boxes = [each for ring in hollow if (each := _as_tick_box(ring, small_by_place.meeting(ring)))]
    if all(each.is_ticked for each in boxes):  # a radio button has others beside it that are not
        curved = set(drawing.artwork)
        boxes = [each for each in boxes if each.box not in curved]
    # A solid shape of the same size, with a mark of any shape on it, is a ticked box.
    widths = {round(ring.width) for ring in rings}
    solid = [
        box
        for box in small
        if any(abs(box.width - width) + abs(box.height - width) < 2 * _SAME_SIZE for width in widths)
    ]
    for box in _outermost([box for box in solid if not rings_by_place.meeting(box)]):
        each = _as_tick_box(
            box, [shape for shape in small_by_place.meeting(box) if shape.width < box.width - _SAME_SIZE]
        )
        if each and each.is_ticked:
            boxes.append(each)
    return boxes


def _is_swatch(ring: Box, fills: list[Box]) -> bool:
    """As in a chart's legend."""
    return any(_fills(fill, ring) for fill in fills)


def _is_framed_swatch(frames: list[Box], shapes: list[Box]) -> bool:
    """Office fills a legend's key and then strokes the same path, thickly, so the fill looks like a mark in a box."""
    return any(
        frame.grown(_SAME_PATH, _SAME_PATH).holds(shape) and shape.grown(_SAME_PATH, _SAME_PATH).holds(frame)
        for frame in frames
        for shape in shapes
    )


def _fills(shape: Box, ring: Box) -> bool:
    return ring.holds_middle_of(shape) and shape.width > ring.width - 2 * _SAME_SIZE


def _as_tick_box(box: Box, shapes: list[Box]) -> TickBox | None:
    """A mark is a few strokes over the middle. With anything else in it, such as a face, it is an icon."""
    inside = [shape for shape in shapes if box.holds_middle_of(shape)]
    if not inside:
        return TickBox(box, is_ticked=False)
    mark = Box.around(inside)
    is_mark = mark.width > _SMALLEST_MARK * box.width and any(
        shape.grown(1, 1).holds_middle_of(box) for shape in inside
    )
    return TickBox(box, is_ticked=True) if is_mark and len(inside) <= _MOST_STROKES else None


def _outermost(boxes: list[Box]) -> list[Box]:
    kept: SpatialIndex[Box] = SpatialIndex()
    for box in sorted(boxes, key=lambda box: -box.area):
        if not any(other.holds_middle_of(box) for other in kept.meeting(box)):
            kept.add(box)
    return list(kept)
