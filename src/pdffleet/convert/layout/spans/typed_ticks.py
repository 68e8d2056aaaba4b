"""Reads a typed ■ as a ticked box where it is one of several choices and the others have an empty box."""

import re

from pdffleet.convert.characters import TICKED, UNTICKED
from pdffleet.convert.marks import Box, Drawing, Span, words_in
from pdffleet.convert.spatial_index import SpatialIndex

_SOLID = re.compile(r"(?<![■□])[■◼⬛](?=\w|$)")  # several in a row are a rating
_EMPTY = re.compile(r"(?<![■□])[☐□◻⬜](?=\w|$)")
_ROW, _COLUMN = 30, 4  # ems within which the next choice must be
_CHART_REACH, _SMALLEST_CHART = 150, 40  # points
_FEWEST_SHAPES_OF_A_CHART = 3


def with_typed_ticks(spans: list[Span], drawing: Drawing) -> list[Span]:
    """Returns the spans with typed boxes as ☒ and ☐, except bullets (no empty box in line) and keys beside a chart."""
    if not re.search("[■◼⬛]", "".join([span.text for span in spans])):
        return spans
    words = words_in(spans)
    boxes = [word for word in words if _SOLID.search(word.text) or _EMPTY.search(word.text)]
    places = SpatialIndex(boxes, lambda word: Box(word.x0, word.y, word.x0, word.y))
    bars = [panel.box for panel in drawing.panels if panel.colour is not None and panel.box.height > panel.box.width]
    shapes = SpatialIndex([*drawing.artwork, *bars])
    pictures = SpatialIndex([image.box for image in drawing.images if image.box.height > 2 * _SMALLEST_CHART])
    for word in [word for word in boxes if _SOLID.search(word.text)]:
        place = Box(word.x0, word.y, word.x0, word.y)
        in_line = places.meeting(place.grown(_ROW * word.size, 2)) + places.meeting(place.grown(1, _COLUMN * word.size))
        near = place.grown(_CHART_REACH, _CHART_REACH)
        has_chart = len(shapes.meeting(near)) >= _FEWEST_SHAPES_OF_A_CHART or pictures.meeting(near)
        empty = [other for other in in_line if (UNTICKED in other.text if has_chart else _EMPTY.search(other.text))]
        if empty and all(other.colour == word.colour for other in in_line):
            for each in (word, *empty):
                each.text = _EMPTY.sub(UNTICKED, _SOLID.sub(TICKED, each.text))
    return words if any(TICKED in word.text for word in boxes) else spans
