"""Finds the text objects that may be hidden, from their geometry and colour. Most pages have none."""

import bisect
import functools
import math
from ctypes import byref, c_float, c_int
from operator import attrgetter
from weakref import WeakKeyDictionary

import pypdfium2_raw as pdfium
from cachetools import LRUCache
from msgspec import Struct

from pdffleet.convert.marks import INVISIBLE, Box
from pdffleet.convert.pdfium import calls, frame
from pdffleet.convert.pdfium.document import GREY, Document, Page
from pdffleet.convert.pdfium.objects import IMAGE, PATH, PageObject, all_bounds
from pdffleet.convert.pdfium.text.glyphs import Glyphs
from pdffleet.convert.pdfium.visibility.window import Window
from pdffleet.convert.spatial_index import SpatialIndex

_PAPER = 0xFFFFFF
_ALIKE = 24  # levels of 255 in each channel, within which text may vanish into its background
_THINNEST_COVER = 3.5  # points. What is thinner is a rule, and hides no letter
_SMALLEST_TEXT = 1.5  # points, on a page of the usual size or larger
_USUAL_SIDE = 600  # points
_HALF = 0.5  # of the page: pictures that take this much may be a scan
_MOSTLY_UNPAINTED = 0.8  # of the text's length, on a scan with a text layer and perhaps a stamp
_MOST_SHADINGS = 1000  # more are a gradient mesh, which may take minutes to render
_THUMBNAIL_SCALE = 0.5  # pixels a point, for the quick rendering of backgrounds
_KEPT = 8  # renderings of backgrounds cached for each document
_MOST_PAIRS = 200_000  # shape and text pairs to compare; beyond this, it is quicker to render all the text
_FAX_CODECS = ("CCITTFaxDecode", "JBIG2Decode")  # a layered scan keeps its print in many such images

_draw_mode = calls.quick(pdfium.FPDFPath_GetDrawMode)
_stroke_width = calls.quick(pdfium.FPDFPageObj_GetStrokeWidth)
_backgrounds: "WeakKeyDictionary[Document, LRUCache[object, bytearray]]" = WeakKeyDictionary()
_filled, _stroked, _width = c_int(), c_int(), c_float()


class Shape(Struct, gc=False, eq=False):
    """Something broad enough to hide a letter or to be its background. Its box is in unrotated coordinates."""

    box: Box
    order: float  # its position in drawing order
    drawn: PageObject | None = None  # None for an annotation
    colour: int | None = None  # None unless it is a single colour

    @property
    def is_picture(self) -> bool:
        return self.drawn is not None and self.drawn.kind == IMAGE


class Suspects:
    def __init__(self, glyphs: Glyphs, visible: frame.Rect, covers: list[frame.Rect]) -> None:
        self._glyphs, self._texts = glyphs, glyphs.objects.texts
        self.page = frame.upright(visible, 0)
        self._shapes = _shapes_of(glyphs.objects.graphics) + [
            Shape(frame.upright(rect, 0), math.inf) for rect in covers
        ]
        self.shapes = SpatialIndex(self._shapes, attrgetter("box"))
        pictures = [shape for shape in self._shapes if shape.is_picture]
        is_scan = sum([shape.box.cut_to(self.page).area for shape in pictures]) > _HALF * self.page.area
        self.sheets = [shape for shape in pictures if is_scan and self._is_sheet(shape.box)]  # a scan, or its strips
        self._smallest = _SMALLEST_TEXT * min(1, max(self.page.width, self.page.height) / _USUAL_SIDE)

    def find(self) -> tuple[set[PageObject], list[PageObject]]:
        """Returns the texts that are covered, unpainted or tiny, and those that may match their background's colour."""
        glyphs = self._glyphs
        is_odd = any(t.is_doubtful or t.colour == INVISIBLE or _are_alike(t.colour, _PAPER) for t in glyphs.formats)
        if not (is_odd or self._shapes or glyphs.has_measured_sizes):
            return set(), []
        layer = self._text_layer()
        doubted, faded = self._covered_and_faded(layer)
        for text in self._texts if is_odd or glyphs.has_measured_sizes else ():
            format_ = glyphs.settings[text.address].format
            if text not in layer and (format_.is_doubtful or format_.colour == INVISIBLE or self.is_tiny(text)):
                doubted.add(text)
            elif text not in layer and _are_alike(format_.colour, _PAPER):
                faded.add(text)
        spaces = {text for text in doubted | faded if not self.box_of(text).area}
        return doubted - spaces, list(faded - doubted - spaces)

    def on_own_colour(self, texts: list[PageObject], page: Page) -> list[PageObject]:
        """Returns the texts that have their own shade behind them, in a small grey rendering of the graphics."""
        window, pixels = self._render_backgrounds(list(map(self.box_of, texts)), page)
        width, found = window.size[0], []
        for text in texts:
            left, top, right, bottom = window.pixels_of(self.box_of(text))
            row, column = (top + bottom) // 2 * width, (left + right) // 2
            across, down = pixels[row + left : row + right], pixels[top * width + column : bottom * width : width]
            under = max(across, down, key=len).translate(_near(self._glyphs.settings[text.address].format.colour))
            if b"\1" * min(2, len(under)) in under:
                found.append(text)
        return found

    def _render_backgrounds(self, places: list[Box], page: Page) -> tuple[Window, bytearray]:
        """Renders only the shapes at these places. A background picture that slides share is rendered once."""
        backgrounds = {shape.drawn: shape for box in places for shape in self.shapes.meeting(box) if shape.drawn}
        others = self._texts + [each for each in page.objects.graphics if each not in backgrounds]
        if backgrounds.keys().isdisjoint([sheet.drawn for sheet in self.sheets]):
            return (window := Window(page, Box.around(places), _THUMBNAIL_SCALE)), window.without(others, GREY)
        window, known = (
            Window(page, self.page, _THUMBNAIL_SCALE),
            _backgrounds.setdefault(page.document, LRUCache(_KEPT)),
        )
        key = self.page, page.rotation(), *[_fingerprint(*pair, page.number) for pair in backgrounds.items()]
        if key not in known:
            known[key] = window.without(others, GREY)
        return window, known[key]

    def is_tiny(self, text: PageObject) -> bool:
        if self._glyphs.settings[text.address].format.size >= self._smallest:
            return False
        return min((box := self.box_of(text)).width, box.height) < self._smallest

    def box_of(self, text: PageObject) -> Box:
        return frame.upright(self._bounds[text], 0)

    def is_box_on_scan(self, shape: Shape) -> bool:
        """Returns whether the shape is drawn over the scan, rather than being part of it."""
        if shape.is_picture and shape.drawn and (shape in self.sheets or shape.drawn.codec() in _FAX_CODECS):
            return False
        return not self.sheets or shape.order > self.sheets[0].order

    @functools.cached_property
    def _bounds(self) -> dict[PageObject, frame.Rect]:
        return dict(zip(self._texts, all_bounds(self._texts), strict=True))

    def _is_sheet(self, box: Box) -> bool:
        return box.width > _HALF * self.page.width or box.height > _HALF * self.page.height

    def _text_layer(self) -> set[PageObject]:
        """Returns the unpainted text of a page that is clearly a scan, which avoids rendering that page."""
        # The layer is not compared with the image, so words under a box that is part of the image are kept.
        if not self.sheets:
            return set()
        layer = {text for text in self._texts if self._glyphs.settings[text.address].format.colour == INVISIBLE}
        lengths = {text: max(rect[2] - rect[0], rect[3] - rect[1]) for text, rect in self._bounds.items()}
        return layer if sum(map(lengths.__getitem__, layer)) >= _MOSTLY_UNPAINTED * sum(lengths.values()) else set()

    def _covered_and_faded(self, layer: set[PageObject]) -> tuple[set[PageObject], set[PageObject]]:
        """Returns the texts that a later shape overlaps, and those over a shape that may have their colour."""
        covered, faded, settings = set[PageObject](), set[PageObject](), self._glyphs.settings
        if not self._shapes:
            return covered, faded
        rows = sorted([((r[1] + r[3]) / -2, text.order, r[0], r[2], text) for text, r in self._bounds.items()])
        turned = [text for text in self._texts if settings[text.address].format.angle % 180]
        middles, pairs = [row[0] for row in rows], 0
        for shape in self._shapes:
            box, colour = shape.box, shape.colour
            in_range = rows[bisect.bisect(middles, box.top) : bisect.bisect(middles, box.bottom)]
            if (pairs := pairs + len(in_range) + len(turned)) > _MOST_PAIRS:
                return set(self._texts), faded
            met = [text for _, _, left, right, text in in_range if left + 1 < box.x1 and box.x0 < right - 1]
            met += [text for text in turned if box.grown(-1, -1).meets(self.box_of(text))]
            is_box = bool(met and layer) and self.is_box_on_scan(shape)
            for text in met:
                if is_box if text in layer else text.order < shape.order:
                    covered.add(text)
                elif text not in layer and (colour is None or _are_alike(colour, settings[text.address].format.colour)):
                    faded.add(text)
        return covered, faded


def is_covered(page: Page, image: PageObject) -> bool:
    """Returns whether a later shape or an annotation may hide part of an image."""
    inner = frame.upright(image.bounds(), 0).grown(-_THINNEST_COVER, -_THINNEST_COVER)
    later = page.objects.graphics[bisect.bisect(page.objects.graphics, image.order, key=attrgetter("order")) :]
    return page.is_annotated or any(shape.box.meets(inner) for shape in _shapes_of(later))


def _shapes_of(graphics: list[PageObject]) -> list[Shape]:
    shapes = []
    for drawn, (left, bottom, right, top) in zip(graphics, all_bounds(graphics), strict=True):
        if right - left > _THINNEST_COVER < top - bottom:
            colour = None
            if drawn.kind == PATH:
                _draw_mode(drawn.handle, byref(_filled), byref(_stroked))
                if _filled.value:
                    colour = drawn.fill().colour
                if colour == INVISIBLE or not (_filled.value or _is_thick_stroke(drawn)):
                    continue
            shapes.append(Shape(Box(left, -top, right, -bottom), drawn.order, drawn, colour))
    unshaded = [shape for shape in shapes if shape.drawn and shape.drawn.kind in (PATH, IMAGE)]
    return unshaded if len(shapes) - len(unshaded) > _MOST_SHADINGS else shapes


def _fingerprint(drawn: PageObject, shape: Shape, page: int) -> object:
    """Returns a key that is equal for shapes that look the same. Shadings, which PDFium cannot describe, go by page."""
    appearance = hash(drawn.stored_bytes()) if shape.is_picture else shape.colour if drawn.kind == PATH else page
    return drawn.kind, shape.box, drawn.clip(), appearance


def _is_thick_stroke(path: PageObject) -> bool:
    _stroke_width(path.handle, byref(_width))
    return _width.value * math.hypot(*path.matrix()[:2]) > _THINNEST_COVER


@functools.lru_cache(1024)
def _near(colour: int) -> bytes:
    """Returns a `bytes.translate` table that gives 1 for the grey levels close to this colour's."""
    grey = (30 * (colour >> 16) + 59 * (colour >> 8 & 0xFF) + 11 * (colour & 0xFF)) // 100
    return bytes(abs(level - grey) <= _ALIKE for level in range(256))


@functools.lru_cache(1024)
def _are_alike(one: int, other: int) -> bool:
    return all(abs((one >> shift & 0xFF) - (other >> shift & 0xFF)) <= _ALIKE for shift in (0, 8, 16))
