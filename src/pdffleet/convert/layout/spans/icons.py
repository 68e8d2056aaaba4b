"""Turns drawn and pictured ticks and crosses into ✓ and ✗, and other icons alone in a table cell into a symbol."""

from collections import Counter
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.convert.characters import TICKED
from pdffleet.convert.icon_shapes import CROSS, TICK, shape_of
from pdffleet.convert.layout.drafts import Block, Table, paragraphs_in
from pdffleet.convert.layout.regions.figures.cores import Core, clusters
from pdffleet.convert.layout.spans.signs import CellSign, Surroundings, sign_for
from pdffleet.convert.marks import Box, Drawing, Marks, Span, Word, words_in
from pdffleet.convert.spatial_index import SpatialIndex

_SMALLEST, _LARGEST = 4, 32  # points a side
_WORD_SPACE = 5  # points: closer shapes are outlined letters, or parts of one icon
_ROW_REACHES, _ROW_HEIGHT = (100, 700), 20  # points within which to look for a word, the nearer reach first
_OVERLAP = 0.1  # points: icons in tight rows may touch
# In ems of the nearest word.
_SMALLEST_TO_TEXT = 0.55  # a smaller shape is a bullet
_ON_THE_LINE, _IN_THE_ROW = 0.4, 0.9  # from the middle of the word's line; a cell's middle may lie between two lines
_LABEL_REACH = 1

_WIDEST, _TALLEST = 2, 1.6  # ratios to the other side; a root sign is taller
_MOSTLY = 0.7  # share of the shapes of one size that must be in rows of text, or they are all points of a chart
_MARGIN = 0.08  # share of the page's height, where a logo or a slide's buttons are
_MOST_SHAPES = 2000  # with more small shapes, the page is a plot or is set in outlines


class Icon(NamedTuple):
    sign: Word
    label: Word
    box: Box


def icons_among(spans: list[Span], marks: Marks) -> list[Icon]:
    """Returns all shapes that may be icons. Most count only inside a table, which `icons_that_stay` checks."""
    drawing = marks.drawing
    if marks.is_scan or not (pixels_in := drawing.pixels_in) or not (boxes := _small_things(drawing)):
        return []
    around, lines = Surroundings(spans, drawing), SpatialIndex([*drawing.artwork, *drawing.rules])
    text_at = SpatialIndex(spans, lambda span: Box(span.x0, span.y - span.size / 2, span.x1, span.y))
    labels = {box: label for box in boxes if (label := _label_of(box, text_at)) and not _is_on_a_line(box, lines)}
    alike, in_rows, in_column = Counter(map(_size, boxes)), Counter(map(_size, labels)), Counter(map(_column, labels))
    body, fields = marks.box.grown(0, -_MARGIN * marks.box.height), SpatialIndex(marks.tick_boxes, attrgetter("box"))
    boxes = [box for box in labels if in_rows[_size(box)] >= _MOSTLY * alike[_size(box)] and not fields.meeting(box)]
    shown = {box: shape_of(pixels_in(box)) for box in boxes if body.meets(box) or in_column[_column(box)] > 1}
    has_crosses, icons = any(shape.sign == CROSS for shape in shown.values()), []
    pictures = {image.box for image in drawing.images}
    for box, (text, is_on_a_square) in shown.items():
        if text == TICK and is_on_a_square and not has_crosses and box not in pictures:
            text = TICKED  # as browsers draw a ticked box
        offset = _offset(box, label := labels[box])
        sign = sign_for(label, text, box, offset < _IN_THE_ROW and around.is_beside(box, label, _LABEL_REACH))
        if offset > _ON_THE_LINE:
            sign.y = (box.top + box.bottom) / 2 + label.size / 3
        if text in (TICK, TICKED, CROSS) or (text and offset < _IN_THE_ROW and isinstance(sign, CellSign)):
            icons.append(Icon(sign, label, box))
    return icons


def icons_that_stay(icons: list[Icon], blocks: list[Block]) -> list[Icon]:
    """Returns the icons to keep: ticks anywhere, crosses in a table or on a page with ticks, others alone in a cell.

    A cross anywhere else may be a button.
    """
    signs = {icon.sign for icon in icons}
    cells = [cell for block in blocks if isinstance(block, Table) for row in block.rows for cell in row]
    printed = ([line for each in paragraphs_in(cell.blocks) for line in each.printed] for cell in cells)
    contents = [{span for line in lines for span in line.spans} for lines in printed]
    staying = {sign for own in contents for sign in own & signs if sign.text == CROSS or own <= signs}
    anywhere = (TICK, TICKED, CROSS) if any(sign.text in (TICK, TICKED) for sign in signs) else ()
    return [icon for icon in icons if icon.sign in staying or icon.sign.text in anywhere]


def without_icons(drawing: Drawing, icons: list[Icon]) -> Drawing:
    """Returns the drawing without the icons' shapes. Images other than ticks and crosses stay as pictures too."""
    every = SpatialIndex([icon.box for icon in icons])
    read = SpatialIndex([icon.box for icon in icons if icon.sign.text in (TICK, CROSS)])
    artwork = [shape for shape in drawing.artwork if not any(box.holds(shape) for box in every.meeting(shape))]
    images = [each for each in drawing.images if not any(box.holds(each.box) for box in read.meeting(each.box))]
    return replace(drawing, artwork=artwork, images=images)


def _small_things(drawing: Drawing) -> list[Box]:
    """Returns the boxes of the shapes and images that, alone or together, have the size of an icon."""
    panels = [panel.box for panel in drawing.panels]
    shapes = [*drawing.artwork, *[image.box for image in drawing.images]]
    small, squares = ([box for box in each if box.width < _LARGEST > box.height] for each in (shapes, panels))
    if len(small) + len(squares) > _MOST_SHAPES:
        return []
    grid = SpatialIndex([*drawing.rules, *panels] if squares else ())
    for box in squares:  # a small cell touches others, or the rules of its table
        if all(box.grown(2, 2).holds(other) or other.holds(box.grown(1, 1)) for other in grid.meeting(box.grown(1, 1))):
            small.append(box)
    boxes = [core.box for core in clusters([Core(box, [], 1) for box in small], _WORD_SPACE, -_OVERLAP)]
    compact = [box for box in boxes if box.width < _WIDEST * box.height and box.height < _TALLEST * box.width]
    return [box for box in compact if _SMALLEST < box.width < _LARGEST and _SMALLEST < box.height < _LARGEST]


def _label_of(box: Box, spans: SpatialIndex[Span]) -> Word | None:
    """Returns the nearest word in the icon's row, or else above it. None if the icon has text on it or is tiny."""
    in_column = words_in(spans.meeting(Box(box.x0, box.top - _LARGEST, box.x1, box.bottom)))
    in_column = [word for word in in_column if box.x0 + 1 < word.x1 and word.x0 < box.x1 - 1]
    if any(box.top < word.y - word.size / 3 < box.bottom for word in in_column):
        return None
    nearby = (words_in(spans.meeting(box.grown(reach, _ROW_HEIGHT / 2 - box.height / 2))) for reach in _ROW_REACHES)
    row = next(filter(None, ([word for word in near if _offset(box, word) < _IN_THE_ROW] for near in nearby)), [])
    on_line, above = (
        [word for word in row if _offset(box, word) < _ON_THE_LINE],
        [w for w in in_column if w.y < box.top],
    )
    label = min(on_line or row or above[-1:], key=lambda word: max(word.x0 - box.x1, box.x0 - word.x1), default=None)
    return label if label and max(box.width, box.height) > _SMALLEST_TO_TEXT * label.size else None


def _is_on_a_line(box: Box, lines: SpatialIndex[Box]) -> bool:
    """Returns whether a line runs into the shape, as into an arrowhead or a data point, and does not just pass it."""
    near = box.grown(1, 1)
    across, down = near.grown(0, -0.3 * near.height), near.grown(-0.3 * near.width, 0)
    others = [line for line in lines.meeting(near) if not near.holds(line) and not line.holds(box)]
    return any((across if line.width > line.height else down).meets(line) for line in others)


def _offset(box: Box, word: Word) -> float:
    return abs((box.top + box.bottom) / 2 - word.y + word.size / 3) / word.size


def _size(box: Box) -> tuple[int, int]:
    return round(box.width), round(box.height)


def _column(box: Box) -> int:
    return round((box.x0 + box.x1) / 2)
