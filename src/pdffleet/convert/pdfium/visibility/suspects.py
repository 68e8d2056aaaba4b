"""Finds the text objects that may not show, without drawing anything. Most pages have none."""

import bisect
import functools
import math
from ctypes import byref, c_float, c_int
from operator import attrgetter

import pypdfium2_raw as pdfium
from msgspec import Struct

from pdffleet.convert.marks import INVISIBLE, Box
from pdffleet.convert.pdfium import calls, frame
from pdffleet.convert.pdfium.objects import IMAGE, PATH, PageObject, PageObjects, all_bounds, has_transparency
from pdffleet.convert.pdfium.text.glyphs import Glyphs
from pdffleet.convert.spatial_index import SpatialIndex

_PAPER = 0xFFFFFF
_ALIKE = 24  # levels of 255 in each channel, within which text may vanish into its ground
_THINNEST_COVER = 3.5  # points. What is thinner is a rule, and hides no letter
_SMALLEST_TEXT = 1.5  # points, on a page of the usual size or larger
_USUAL_SIDE = 600  # points
_HALF = 0.5  # of the page: pictures that take this much may be a scan
_MOSTLY_UNPAINTED = 0.8  # of the text's length, on a scan with a text layer and perhaps a stamp
_MOST_SHADINGS = 1000  # more are a mesh of artwork, which may take minutes to draw
_MOST_RECTANGLE_SEGMENTS = 5
_MOST_PAIRS = 200_000  # of a shape and a text to compare. Beyond this, it is quicker to draw all the text
_FAX_CODECS = ("CCITTFaxDecode", "JBIG2Decode")  # a layered scan keeps its print in many such images

_draw_mode = calls.quick(pdfium.FPDFPath_GetDrawMode)
_stroke_width = calls.quick(pdfium.FPDFPageObj_GetStrokeWidth)
_segment_count = calls.quick(pdfium.FPDFPath_CountSegments)
_filled, _stroked, _width = c_int(), c_int(), c_float()


class Shape(Struct, gc=False, eq=False):
    """Something broad enough to hide a letter or to be its ground. Its box is upright for level text."""

    box: Box
    order: float  # of drawing
    drawn: PageObject | None = None  # None for an annotation
    colour: int | None = None  # where it has only one

    @property
    def is_picture(self) -> bool:
        return self.drawn is not None and self.drawn.kind == IMAGE


class Suspects:
    def __init__(self, glyphs: Glyphs, visible: frame.Rect, covers: list[frame.Rect]) -> None:
        self._glyphs, self._texts = glyphs, glyphs.objects.texts
        self.page = frame.upright(visible, 0)
        self._shapes = _shapes_of(glyphs.objects) + [Shape(frame.upright(rect, 0), math.inf) for rect in covers]
        self.shapes = SpatialIndex(self._shapes, attrgetter("box"))
        pictures = [shape for shape in self._shapes if shape.is_picture]
        is_scan = sum([shape.box.cut_to(self.page).area for shape in pictures]) > _HALF * self.page.area
        self.sheets = [shape for shape in pictures if is_scan and self._is_sheet(shape.box)]  # a scan, or its strips
        self._smallest = _SMALLEST_TEXT * min(1, max(self.page.width, self.page.height) / _USUAL_SIDE)

    def find(self) -> list[PageObject]:
        """Returns them in drawing order."""
        types = self._glyphs.types
        has_odd_type = any(t.is_doubtful or t.colour == INVISIBLE or _are_alike(t.colour, _PAPER) for t in types)
        if not (self._shapes or has_odd_type or self._glyphs.has_measured_sizes):
            return []
        layer = self._text_layer()
        covered, grounds = self._covers_and_grounds(layer)
        if has_odd_type or grounds or self._glyphs.has_measured_sizes:
            covered.update([text for text in self._texts if text not in layer and self._may_fade(text, grounds)])
        return sorted(covered, key=attrgetter("order"))

    def is_tiny(self, text: PageObject) -> bool:
        if self._glyphs.settings[text.address].type.size >= self._smallest:
            return False
        return min((box := self.box_of(text)).width, box.height) < self._smallest

    def box_of(self, text: PageObject) -> Box:
        return frame.upright(self._bounds[text], 0)

    def is_box_on_scan(self, shape: Shape) -> bool:
        """Tells whether it is drawn over the scan, and is no part of it."""
        if shape.is_picture and shape.drawn and (shape in self.sheets or shape.drawn.codec() in _FAX_CODECS):
            return False
        return not self.sheets or shape.order > self.sheets[0].order

    @functools.cached_property
    def _bounds(self) -> dict[PageObject, frame.Rect]:
        return dict(zip(self._texts, all_bounds(self._texts), strict=True))

    def _is_sheet(self, box: Box) -> bool:
        return box.width > _HALF * self.page.width or box.height > _HALF * self.page.height

    def _text_layer(self) -> set[PageObject]:
        """Returns the unpainted text of a page that is plainly a scan. That page need not be drawn to tell."""
        if not self.sheets:
            return set()
        layer = {text for text in self._texts if self._glyphs.settings[text.address].type.colour == INVISIBLE}
        lengths = {text: max(rect[2] - rect[0], rect[3] - rect[1]) for text, rect in self._bounds.items()}
        return layer if sum(map(lengths.__getitem__, layer)) >= _MOSTLY_UNPAINTED * sum(lengths.values()) else set()

    def _covers_and_grounds(self, layer: set[PageObject]) -> tuple[set[PageObject], dict[PageObject, list[Shape]]]:
        """Returns the texts that a later shape reaches into, and the shapes under each text that they may match."""
        covered: set[PageObject] = set()
        grounds: dict[PageObject, list[Shape]] = {}
        rows = sorted([((r[1] + r[3]) / -2, text.order, r[0], r[2], text) for text, r in self._bounds.items()])
        turned = [text for text in self._texts if self._glyphs.settings[text.address].type.angle % 180]
        middles, pairs = [row[0] for row in rows], 0
        for shape in self._shapes:
            box = shape.box
            level = rows[bisect.bisect(middles, box.top) : bisect.bisect(middles, box.bottom)]
            if (pairs := pairs + len(level) + len(turned)) > _MOST_PAIRS:
                return set(self._texts), {}
            met = [text for _, _, left, right, text in level if left + 1 < box.x1 and box.x0 < right - 1]
            met += [text for text in turned if box.grown(-1, -1).meets(self.box_of(text))]
            is_box = bool(met and layer) and self.is_box_on_scan(shape)
            for text in met:
                if is_box if text in layer else text.order < shape.order:
                    covered.add(text)
                elif text not in layer:
                    grounds.setdefault(text, []).append(shape)
        return covered, grounds

    def _may_fade(self, text: PageObject, grounds: dict[PageObject, list[Shape]]) -> bool:
        """Tells whether it may be unpainted, too small, or the colour of what lies under it."""
        type_ = self._glyphs.settings[text.address].type
        if type_.is_doubtful or type_.colour == INVISIBLE or self.is_tiny(text):
            return True
        under = grounds.get(text, [])
        for at in reversed(range(len(under))):
            if (colour := under[at].colour) is None or _are_alike(colour, type_.colour):
                return True
            if (at or _are_alike(type_.colour, _PAPER)) and _lies_on(self.box_of(text), under[at]):
                return False
        return _are_alike(type_.colour, _PAPER)


def _shapes_of(objects: PageObjects) -> list[Shape]:
    shapes = []
    for drawn, (left, bottom, right, top) in zip(objects.graphics, all_bounds(objects.graphics), strict=True):
        if right - left > _THINNEST_COVER < top - bottom:
            colour = None
            if drawn.kind == PATH:
                _draw_mode(drawn.handle, byref(_filled), byref(_stroked))
                if _filled.value:
                    colour = drawn.fill().colour
                if colour == INVISIBLE or not (_filled.value or _is_marker_pen(drawn)):
                    continue
            shapes.append(Shape(Box(left, -top, right, -bottom), drawn.order, drawn, colour))
    unshaded = [shape for shape in shapes if shape.drawn and shape.drawn.kind in (PATH, IMAGE)]
    return unshaded if len(shapes) - len(unshaded) > _MOST_SHADINGS else shapes


def _is_marker_pen(path: PageObject) -> bool:
    _stroke_width(path.handle, byref(_width))
    return _width.value * math.hypot(*path.matrix()[:2]) > _THINNEST_COVER


def _lies_on(text: Box, shape: Shape) -> bool:
    """Tells whether the shape is an opaque rectangle under all of the text, so that nothing deeper matters."""
    path, core = shape.drawn, text.grown(-1, -text.height / 4)
    if not path or not shape.box.holds(core) or _segment_count(path.handle) > _MOST_RECTANGLE_SEGMENTS:
        return False
    clip = path.clip()
    return not has_transparency(path.handle) and (not clip or frame.upright(clip.rect, 0).holds(core))


@functools.lru_cache(1024)
def _are_alike(one: int, other: int) -> bool:
    return all(abs((one >> shift & 0xFF) - (other >> shift & 0xFF)) <= _ALIKE for shift in (0, 8, 16))
