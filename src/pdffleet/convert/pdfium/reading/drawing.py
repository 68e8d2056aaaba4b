"""Sorts what a page draws into rules, panels, artwork and images."""

import math
from collections.abc import Container, Iterator
from ctypes import byref, c_float, c_int

import pypdfium2_raw as pdfium

from pdffleet.convert.marks import INVISIBLE, PAPER_A_LINE, Box, Drawing, Image, Panel
from pdffleet.convert.pdfium import calls
from pdffleet.convert.pdfium.frame import Rect, upright
from pdffleet.convert.pdfium.objects import IMAGE, PATH, PageObject, PageObjects, tag_of

# Points.
_THICKEST_RULE = 3.5
_SHORTEST_RULE = 5
_WIDEST_DOT = 6  # a drawn bullet, or the small square that closes a corner between two rules
_SMALLEST_BULLET = 1.8
_WIDEST_RING = 22
_LARGEST_MARKER = 40  # width plus height; a plot has too many markers to check each one's clip
_STRAIGHT_TOLERANCE = 1  # the most by which a straight line may miss being horizontal or vertical
_ROUNDEST_CORNER = 0.3  # of a panel's shorter side
_SMALLEST_ROUND_PANEL = 14  # it holds a line of text; a smaller one is a letter's outline
_ROUND = 0.15  # of a ring's width, by which its height may differ
_CROPPED = 0.97  # of an image's area

_PIXELS_A_LINE = 6  # line pitch in the lowest-resolution picture of text that is still readable
# The least area and number of path segments that outlined text takes for each point of its length.
_INK_OF_A_LINE = 4  # square points, within the bounds of its letters
_SEGMENTS_A_POINT = 1.5

_MOST_SEGMENTS = 2000  # in one path; with more, it is a map or a plot, and counts as artwork
_MOST_PATHS = 10_000  # on a page; any further paths count as artwork
_WHITE = 0xFFFFFF
_PALE = 0xE0E0E0  # the bits that white and the lightest greys share
_NEARLY_WHITE = 0xF8F8F8

_draw_mode = calls.quick(pdfium.FPDFPath_GetDrawMode)
_segment_count = calls.quick(pdfium.FPDFPath_CountSegments)
_segment = calls.quick(pdfium.FPDFPath_GetPathSegment, calls.Handle)
_segment_kind = calls.quick(pdfium.FPDFPathSegment_GetType)
_segment_point = calls.quick(pdfium.FPDFPathSegment_GetPoint)
_x, _y, _filled, _stroked = c_float(), c_float(), c_int(), c_int()
_point, _mode = (byref(_x), byref(_y)), (byref(_filled), byref(_stroked))

Outline = list[Rect]  # the straight edges of one subpath


def read_drawing(
    objects: PageObjects, visible: Rect, angle: int, hidden: Container[PageObject], with_text: bool
) -> Drawing:
    """Returns the page's graphics. `with_text` counts text as artwork too, for a page whose text gives no words."""
    reader = _Reader(upright(visible, angle), angle)
    for index, image in enumerate(objects.images):
        if image not in hidden:
            reader.add_image(image, None if objects.is_cut_to_a_shape(image) else index)
    for count, each in enumerate(objects.graphics + objects.texts if with_text else objects.graphics):
        if each.kind == PATH and count < _MOST_PATHS:
            reader.add_path(each)
        elif each.kind != IMAGE:
            reader.add_artwork(each, each.bounds())
    return reader.drawing


class _Reader:
    def __init__(self, page: Box, angle: int) -> None:
        self.drawing = Drawing()
        self._page = page
        self._angle = angle

    def add_artwork(self, shape: PageObject, rect: Rect) -> None:
        box = upright(rect, self._angle)
        if box.width + box.height > _LARGEST_MARKER and (clip := shape.clip()):  # a curve may run far off its axes
            box = box.cut_to(upright(clip.rect, self._angle))
        if self._page.meets(box) and box.area:
            self.drawing.artwork.append(box := box if self._page.holds(box) else box.cut_to(self._page))
            if shape.kind == PATH:
                by_segments = _segment_count(shape.handle) / _SEGMENTS_A_POINT
                self.drawing.lettering += min(box.area / _INK_OF_A_LINE, by_segments)

    def add_image(self, image: PageObject, index: int | None) -> None:
        whole = upright(image.bounds(), self._angle)
        if not self._page.meets(whole):
            return
        clip = image.clip()
        shown = whole.cut_to(upright(clip.rect, self._angle)) if clip else whole
        is_whole = shown.cut_to(self._page).area >= _CROPPED * whole.area
        if min(whole.width, whole.height) < _STRAIGHT_TOLERANCE and max(whole.width, whole.height) > _SHORTEST_RULE:
            self.drawing.rules.append(whole)  # TeX and some word processors draw rules as images
        if shown.area:
            box, most_lines = shown.cut_to(self._page), max(image.pixel_size()) / _PIXELS_A_LINE
            self.drawing.lettering += min(box.area / PAPER_A_LINE, most_lines * max(whole.width, whole.height))
            self.drawing.images.append(Image(box, tag_of(image.handle), index if is_whole else None))

    def add_path(self, path: PageObject) -> None:
        left, bottom, right, top = rect = path.bounds()
        width, height = right - left, top - bottom
        if width < _THICKEST_RULE or height < _THICKEST_RULE:
            if width > _SHORTEST_RULE or height > _SHORTEST_RULE:
                self.drawing.rules.append(upright(rect, self._angle))
                return
            if _segment_count(path.handle) <= 5:  # where two rules meet, or a dash
                if (box := upright(rect, self._angle)).width > 2 * box.height:
                    self.drawing.dashes.append(box)
                elif min(width, height) > _SMALLEST_BULLET:
                    self.drawing.squares.append(box)
                return
        if _WIDEST_DOT <= width <= _WIDEST_RING and abs(width - height) < _ROUND * width:
            self._add_part_of_tick_box(path, upright(rect, self._angle))
        outlines = _outlines(path, min(width, height)) if width + height > 2 * _WIDEST_DOT else None
        if outlines is None:
            self.add_artwork(path, rect)
            if _segment_count(path.handle) == 2:
                self.drawing.slashes.append(upright(rect, self._angle))
            return
        _draw_mode(path.handle, *_mode)
        is_stroked = bool(_stroked.value)
        colour = path.fill().colour if _filled.value else INVISIBLE
        for edges in outlines:
            self._add_outline(edges, is_stroked, None if colour in (_WHITE, INVISIBLE) else colour, len(outlines) == 1)

    def _add_part_of_tick_box(self, path: PageObject, box: Box) -> None:
        _draw_mode(path.handle, *_mode)
        colour = path.fill().colour if _filled.value else INVISIBLE
        if _stroked.value and colour in (_WHITE, INVISIBLE) and _is_one_loop(path):
            self.drawing.rings.append(box)
        elif not _stroked.value and colour != INVISIBLE and colour & _PALE == _PALE:
            self.drawing.blanks.append(box)
            if colour & _NEARLY_WHITE == _NEARLY_WHITE and _is_one_loop(path):
                self.drawing.patches.append(box)

    def _add_outline(self, edges: Outline, is_stroked: bool, colour: int | None, is_alone: bool) -> None:
        sides = [upright(edge, self._angle) for edge in edges]
        if not self._page.meets(box := Box.around(sides)):
            return
        if min(box.width, box.height) < _THICKEST_RULE:
            sides = [box]
        elif len(sides) > 2 and (colour is not None or is_stroked):
            self.drawing.panels.append(Panel(box if self._page.holds(box) else box.cut_to(self._page), colour))
            if not is_stroked and is_alone:  # one filled outline inside another makes a frame
                return
        elif not is_stroked:
            return
        self.drawing.rules += [side for side in sides if side.width + side.height > _SHORTEST_RULE]


def _segments(path: PageObject) -> Iterator[tuple[int, float, float]]:
    """Yields each path segment's kind and its end point on the page."""
    a, b, c, d, e, f = path.matrix()
    for index in range(min(_segment_count(path.handle), _MOST_SEGMENTS)):
        _segment_point(segment := _segment(path.handle, index), *_point)
        yield _segment_kind(segment), _x.value * a + _y.value * c + e, _x.value * b + _y.value * d + f


def _is_one_loop(path: PageObject) -> bool:
    """Returns whether the path is a single closed outline, unlike the strokes of a cross or a tick."""
    segments = list(_segments(path))
    kinds = [kind for kind, _, _ in segments]
    is_closed = len(kinds) > 3 and math.dist(segments[0][1:], segments[-1][1:]) < _STRAIGHT_TOLERANCE
    return is_closed and kinds.count(pdfium.FPDF_SEGMENT_MOVETO) == 1


def _outlines(path: PageObject, shorter_side: float) -> list[Outline] | None:
    """Returns the subpaths' edges, or None unless all are horizontal or vertical, apart from rounded corners."""
    if (count := _segment_count(path.handle)) > _MOST_SEGMENTS:
        return None
    corner = _ROUNDEST_CORNER * shorter_side if shorter_side > _SMALLEST_ROUND_PANEL and count < 24 else -1
    outlines: list[Outline] = [[]]
    x0 = y0 = 0.0
    for kind, x1, y1 in _segments(path):
        if kind == pdfium.FPDF_SEGMENT_MOVETO:
            outlines.append([])
        elif kind == pdfium.FPDF_SEGMENT_BEZIERTO:
            if abs(x1 - x0) + abs(y1 - y0) > corner:
                return None
        elif abs(x1 - x0) < _STRAIGHT_TOLERANCE or abs(y1 - y0) < _STRAIGHT_TOLERANCE:
            left, right = (x0, x1) if x0 < x1 else (x1, x0)
            outlines[-1].append((left, y0, right, y1) if y0 < y1 else (left, y1, right, y0))
        else:
            return None
        x0, y0 = x1, y1
    return [edges for edges in outlines if edges] or None
