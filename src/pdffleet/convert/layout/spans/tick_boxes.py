"""Turns tick boxes and radio buttons, whether form fields or drawn shapes, into ☒ and ☐ beside their labels."""

import itertools
import math

from msgspec.structs import astuple

from pdffleet.convert.characters import TICKED, UNTICKED
from pdffleet.convert.icon_shapes import CROSS, TICK, shape_of
from pdffleet.convert.layout.spans.signs import Surroundings, sign_for, with_signs
from pdffleet.convert.marks import Box, Drawing, Marks, Span, TickBox, Word
from pdffleet.convert.spatial_index import SpatialIndex

# In ems of the label.
_SMALLEST, _LARGEST = 0.58, 1.9  # a smaller ring is a bullet
_LABEL_REACH = 3

_SMALLEST_MARK, _LARGEST_MARK = 0.25, 1.6  # shares of the box's width: a tick may stick out
_NARROWEST_TINT = 50  # points: a narrower shape round a white patch is an icon
_SAME_SIZE = 1.5  # points
_SAME_PATH = 0.1  # points
_RAISED = 4  # points, by which a box may stand above its label's baseline
_FEWEST_IN_A_GRID = 4  # this many aligned shapes are tick boxes even far from any label, as in a questionnaire
_MOST_STROKES = 3
_MOST_BOXES = 500
_MARKS = frozenset("Xx×✓✔✕✖✗✘√•●")


def with_tick_boxes(spans: list[Span], marks: Marks) -> list[Span]:
    """Returns the spans with tick boxes inserted. Removes their shapes from the drawing, so they form no figure."""
    rings = marks.drawing.rings + _patches_on_a_tint(marks.drawing)
    if not marks.tick_boxes and not rings:
        return spans
    around, fields = Surroundings(spans, marks.drawing), marks.tick_boxes[:_MOST_BOXES]
    outlined = _outlined_boxes(rings, marks.drawing)
    drawn = _apart_from(fields, outlined + _apart_from(outlined, _solid_boxes(outlined, marks.drawing)))
    outlines: SpatialIndex[Box] = SpatialIndex()
    signs, replaced = [], set()
    for each, is_field in [*[(field, True) for field in fields], *[(shape, False) for shape in drawn]]:
        box = each.box
        line = around.words_between(box.top + box.height / 3, box.bottom + _RAISED)
        own = [word for word in line if box.x0 - 1 < (word.x0 + word.x1) / 2 < box.x1 + 1 and len(word.text) == 1]
        label, is_beside = _label_of(box, [word for word in line if word not in own] if own else line, around)
        if label and (is_field or _is_tick_box(box, label, own, drawn)):
            text = TICKED if each.is_ticked or (own and not is_field) else UNTICKED
            signs.append((sign_for(label, text, box, is_beside), label))
            replaced.update(own)
            outlines.add(box.grown(2, 2))
    if not signs:
        return spans
    artwork = marks.drawing.artwork
    artwork[:] = [shape for shape in artwork if not any(outline.holds(shape) for outline in outlines.meeting(shape))]
    return [word for word in with_signs(spans, signs) if word not in replaced]


def _label_of(box: Box, line: list[Word], around: Surroundings) -> tuple[Word | None, bool]:
    """Returns the box's label, preferring the next word to the previous one, and whether it is beside the box."""
    after = min([word for word in line if word.x0 > box.x0], key=lambda word: word.x0, default=None)
    before = max([word for word in line if word.x1 < box.x1], key=lambda word: word.x1, default=None)
    beside = next((word for word in (after, before) if word and around.is_beside(box, word, _LABEL_REACH)), None)
    return beside or before or after, bool(beside)


def _is_tick_box(box: Box, label: Word, own: list[Word], drawn: list[TickBox]) -> bool:
    """Returns whether a drawn shape is a tick box, and not a ring around a character or a point of a chart."""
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


def _patches_on_a_tint(drawing: Drawing) -> list[Box]:
    if not drawing.patches:
        return []
    grounds = SpatialIndex([box for box in _filled_shapes(drawing) if box.width > _NARROWEST_TINT])
    return [box for box in drawing.patches[:_MOST_BOXES] if any(ground.holds(box) for ground in grounds.meeting(box))]


def _solid_boxes(outlined: list[TickBox], drawing: Drawing) -> list[TickBox]:
    """Returns the filled squares that are aligned with an empty box, as ticked boxes.

    A legend's squares are excluded: they differ in colour, or share their colour with bars.
    """
    empty = [each.box for each in outlined if not each.is_ticked]
    filled = [panel for panel in drawing.panels if panel.colour is not None] if empty else []
    small = [panel for panel in filled if panel.box.width < _NARROWEST_TINT][:_MOST_BOXES]
    solid = [panel for panel in small if any(_are_alike_and_in_line(panel.box, box) for box in empty)]
    colours = {panel.colour for panel in solid}
    is_legend = len(colours) > 1 or sum(panel.colour in colours for panel in filled) > len(solid) + 1
    return [] if is_legend else [TickBox(panel.box, is_ticked=True) for panel in solid]


def _are_alike_and_in_line(one: Box, other: Box) -> bool:
    is_alike = abs(one.width - other.width) < 2 * _SAME_SIZE > abs(one.height - other.height)
    return is_alike and min(abs(one.x0 - other.x0), abs(one.top - other.top)) < 2 * _SAME_SIZE and not one.meets(other)


def _outlined_boxes(rings: list[Box], drawing: Drawing) -> list[TickBox]:
    if not (rings := _outermost(rings[:_MOST_BOXES])):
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
    marked = [drawing.pixels_in(each.box) for each in boxes if each.is_ticked and drawing.pixels_in]
    if {shape_of(pixels).sign for pixels in marked} >= {TICK, CROSS}:  # they are icons for yes and no
        return [each for each in boxes if not each.is_ticked]
    curved = set(drawing.artwork) if all(each.is_ticked for each in boxes) else ()  # a radio button is never alone
    return [each for each in boxes if each.box not in curved]


def _filled_shapes(drawing: Drawing) -> list[Box]:
    panels = [panel.box for panel in drawing.panels if panel.colour is not None]
    return [*drawing.artwork, *panels, *[image.box for image in drawing.images]]


def _is_swatch(ring: Box, fills: SpatialIndex[Box], frames: SpatialIndex[Box], shapes: SpatialIndex[Box]) -> bool:
    """Returns whether the shape is a key in a chart's legend. Office fills a key and then strokes the same path."""
    if any(_fills(fill, ring) and fill.width < _LARGEST_MARK * ring.width for fill in fills.meeting(ring)):
        return True
    pairs = itertools.product(frames.meeting(ring), shapes.meeting(ring))
    return any(math.dist(astuple(frame), astuple(shape)) < _SAME_PATH for frame, shape in pairs)


def _fills(shape: Box, ring: Box) -> bool:
    return ring.holds_middle_of(shape) and shape.width > ring.width - 2 * _SAME_SIZE


def _as_tick_box(box: Box, shapes: list[Box]) -> TickBox | None:
    """Returns a ticked box if a few strokes cross its middle, an unticked one if it is empty, and None for an icon."""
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
