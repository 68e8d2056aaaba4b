"""Lists a page's objects in drawing order, including those in nested form XObjects ("forms")."""

import contextlib
import ctypes
import functools
import itertools
import struct
from collections.abc import Iterator, Sequence
from ctypes import byref, c_void_p
from typing import Any, NamedTuple

import pypdfium2_raw as pdfium
from msgspec import Struct

from pdffleet.convert.marks import INVISIBLE
from pdffleet.convert.pdfium import calls
from pdffleet.convert.pdfium.frame import EVERYWHERE, IDENTITY, Matrix, Rect, around, common, transformed

TEXT, PATH, IMAGE = pdfium.FPDF_PAGEOBJ_TEXT, pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_IMAGE
FORM = pdfium.FPDF_PAGEOBJ_FORM

_MOST_CLIP_SEGMENTS = 2000
_ROUNDING = 0.1  # points

_page_object = calls.quick(pdfium.FPDFPage_GetObject, c_void_p)
_form_object = calls.quick(pdfium.FPDFFormObj_GetObject, c_void_p)
_form_size = calls.quick(pdfium.FPDFFormObj_CountObjects)
_kind_of = calls.quick(pdfium.FPDFPageObj_GetType)
_bounds = calls.quick(pdfium.FPDFPageObj_GetBounds)
_matrix = calls.quick(pdfium.FPDFPageObj_GetMatrix)
_fill_colour = calls.quick(pdfium.FPDFPageObj_GetFillColor)
_pixel_size = calls.quick(pdfium.FPDFImageObj_GetImagePixelSize)
_set_active = calls.quick(pdfium.FPDFPageObj_SetIsActive)
_clip_of = calls.quick(pdfium.FPDFPageObj_GetClipPath, c_void_p)
_clip_path_count = calls.quick(pdfium.FPDFClipPath_CountPaths)
_clip_segment_count = calls.quick(pdfium.FPDFClipPath_CountPathSegments)
_clip_segment = calls.quick(pdfium.FPDFClipPath_GetPathSegment, c_void_p)
_point_of = calls.quick(pdfium.FPDFPathSegment_GetPoint)
_mark = calls.quick(pdfium.FPDFPageObj_GetMark, calls.Handle)
mark_count = calls.quick(pdfium.FPDFPageObj_CountMarks)
render_mode = calls.quick(pdfium.FPDFTextObj_GetTextRenderMode)
has_transparency = calls.quick(pdfium.FPDFPageObj_HasTransparency)
_BOUNDS = calls.Records("4f", (pdfium.FPDFPageObj_GetBounds, (0, 4, 8, 12)))
tag_of = calls.quick(pdfium.FPDFPageObj_GetMarkedContentID)

_answer = ctypes.create_string_buffer(24)
_four_slots = [byref(_answer, offset) for offset in range(0, 16, 4)]
_two_floats, _four_floats = struct.Struct("2f").unpack_from, struct.Struct("4f").unpack_from
_six_floats, _four_integers = struct.Struct("6f").unpack_from, struct.Struct("4I").unpack_from


class Fill(NamedTuple):
    colour: int  # RGB, or INVISIBLE
    opacity: int  # of 255


class Clip(NamedTuple):
    """The part of the page that an object is confined to."""

    rect: Rect  # its width or height is negative if everything is clipped away
    is_shaped: bool  # whether the clip is less than its rectangle: a curve, or a path with a hole

    def cut_to(self, other: "Clip | None") -> "Clip":
        return Clip(common(self.rect, other.rect), self.is_shaped or other.is_shaped) if other else self


class Container(Struct, eq=False):
    """The page, or a form on it."""

    form: "PageObject | None"
    matrix: Matrix  # from its coordinates to the page's
    clip: Clip | None
    opacity: int = 255  # the lowest opacity among this form and the forms around it
    known_clips: dict[int, Clip | None] = {}  # by the address of a path's first point, which objects share


class PageObject(Struct, gc=False, eq=False):
    """A text, a path, an image, a shading or a form. Its fill and its clip are read from PDFium on demand."""

    kind: int
    order: int  # each object is drawn over those of a lower order
    address: int
    handle: calls.Pointer
    container: Container

    @property
    def typed(self) -> Any:
        """The handle that pypdfium2's own functions take."""
        return ctypes.cast(self.address, pdfium.FPDF_PAGEOBJECT)

    def bounds(self) -> Rect:
        _bounds(self.handle, *_four_slots)
        rect: Rect = _four_floats(_answer)
        return rect if self.container.matrix is IDENTITY else transformed(rect, self.container.matrix)

    def own_matrix(self) -> Matrix:
        """Returns the matrix from its coordinates to its container's."""
        _matrix(self.handle, _answer)
        return _six_floats(_answer)

    def matrix(self) -> Matrix:
        """Returns the matrix from its coordinates to the page's."""
        a, b, c, d, e, f = self.own_matrix()
        p, q, r, s, t, u = self.container.matrix
        return a * p + b * r, a * q + b * s, c * p + d * r, c * q + d * s, e * p + f * r + t, e * q + f * s + u

    def fill(self) -> Fill:
        has_fill = _fill_colour(self.handle, *_four_slots)
        red, green, blue, opacity = _four_integers(_answer) if has_fill else (0, 0, 0, 255)
        return Fill(red << 16 | green << 8 | blue if opacity else INVISIBLE, opacity)

    def content_marks(self) -> list[calls.Handle]:
        """Returns the marked content that it lies in, such as a layer or a replacement text."""
        return calls.for_each(_mark, self.handle, range(mark_count(self.handle)))

    def pixel_size(self) -> tuple[int, int]:
        """Returns an image's width and height."""
        return _four_integers(_answer)[:2] if _pixel_size(self.handle, *_four_slots[:2]) else (0, 0)

    def codec(self) -> str:
        """Returns the name of an image's last filter, such as DCTDecode."""
        last = pdfium.FPDFImageObj_GetImageFilterCount(self.typed) - 1
        return calls.string(pdfium.FPDFImageObj_GetImageFilter, self.typed, last, encoding="latin-1")

    def bits_a_pixel(self, page: Any) -> int:
        declared = pdfium.FPDF_IMAGEOBJ_METADATA()
        pdfium.FPDFImageObj_GetImageMetadata(self.typed, page, declared)
        return int(declared.bits_per_pixel)

    def stored_bytes(self) -> bytes:
        """Returns an image's stream as it is in the file."""
        return calls.data(pdfium.FPDFImageObj_GetImageDataRaw, self.typed)

    def clip(self) -> Clip | None:
        paths, known, clip = calls.pointer(_clip_of(self.handle)), self.container.known_clips, self.container.clip
        for number in range(_clip_path_count(paths)):
            if (key := _clip_segment(paths, number, 0)) not in known:
                known[key] = _clip_by(paths, number, self.container.matrix)
            if own := known[key]:
                clip = own.cut_to(clip)
        return clip


class PageObjects:
    """All the objects that a page draws, in drawing order. Valid until the page is closed."""

    def __init__(self, page: Any) -> None:
        self.all: list[PageObject] = []
        count = pdfium.FPDFPage_CountObjects(page)
        self._walk(calls.for_each(_page_object, calls.pointer_to(page), range(count)), Container(None, IDENTITY, None))
        self.texts = [each for each in self.all if each.kind == TEXT]
        self.graphics = [each for each in self.all if each.kind != TEXT and each.kind != FORM]
        self.images = [each for each in self.graphics if each.kind == IMAGE]

    def is_cut_to_a_shape(self, each: PageObject) -> bool:
        """Returns whether the object's clip is not a plain rectangle: a curve, a path with a hole, or letters."""
        if (clip := each.clip()) and clip.is_shaped:
            return True
        return _clip_path_count(calls.pointer(_clip_of(each.handle))) >= 0 and self._has_clipping_text

    @functools.cached_property
    def _has_clipping_text(self) -> bool:
        """Whether any text on the page acts as a clip. PDFium does not report which objects it clips."""
        return any(render_mode(text.handle) >= pdfium.FPDF_TEXTRENDERMODE_FILL_CLIP for text in self.texts)

    def _walk(self, addresses: list[int], container: Container) -> None:
        """Appends these objects and those in their forms. PDFium's own nesting limit bounds the recursion."""
        objects, handles = self.all, list(map(calls.pointer, addresses))
        for kind, address, handle in zip(map(_kind_of, handles), addresses, handles, strict=True):
            objects.append(each := PageObject(kind, len(objects), address, handle, container))
            if kind == FORM:
                inside = calls.for_each(_form_object, handle, range(_form_size(handle)))
                opacity = min(container.opacity, each.fill().opacity)
                self._walk(inside, Container(each, each.matrix(), each.clip(), opacity))


def all_bounds(objects: Sequence[PageObject]) -> list[Rect]:
    """Returns each object's `bounds`, with far fewer calls."""
    pairs = zip(objects, _BOUNDS.read([each.handle for each in objects]), strict=True)
    return [transformed(rect, each.container.matrix) if each.container.form else rect for each, rect in pairs]


def own_clip_counts(handles: Sequence[calls.Pointer]) -> Iterator[int]:
    """Returns how many paths clip each object, not counting its container's. A count under 1 means none."""
    return map(_clip_path_count, map(calls.pointer, map(_clip_of, handles)))


@contextlib.contextmanager
def switched(objects: Sequence[PageObject], on: bool) -> Iterator[None]:
    """Temporarily switches objects on or off. PDFium neither renders nor reads an object that is off."""
    for each in objects:
        _set_active(each.handle, on)
    try:
        yield
    finally:
        for each in objects:
            _set_active(each.handle, not on)


@contextlib.contextmanager
def set_aside(texts: Sequence[PageObject]) -> Iterator[None]:
    """Temporarily switches texts off and moves them away, as PDFium skips duplicates even of a text that is off."""
    matrices = [text.own_matrix() for text in texts]
    for text, matrix in zip(texts, matrices, strict=True):
        pdfium.FPDFPageObj_SetMatrix(text.typed, pdfium.FS_MATRIX(*matrix[:4], *EVERYWHERE[:2]))
    try:
        with switched(texts, on=False):
            yield
    finally:
        for text, matrix in zip(texts, matrices, strict=True):
            pdfium.FPDFPageObj_SetMatrix(text.typed, pdfium.FS_MATRIX(*matrix))


def _clip_by(paths: calls.Pointer, number: int, matrix: Matrix) -> Clip | None:
    if not (count := _clip_segment_count(paths, number)):
        return None
    if count > _MOST_CLIP_SEGMENTS:
        return Clip(EVERYWHERE, is_shaped=True)
    segments = (calls.pointer(_clip_segment(paths, number, at)) for at in range(count))
    points = [_two_floats(_answer) for segment in segments if _point_of(segment, *_four_slots[:2])]
    rect = around(*zip(*points, strict=True))
    return Clip(transformed(rect, matrix), not _is_rectangle(points, rect))


def _is_rectangle(points: list[tuple[float, float]], bounds: Rect) -> bool:
    left, bottom, right, top = bounds
    if not 4 <= len(points) <= 6:
        return False
    sides = itertools.pairwise([*points, points[0]])
    is_square = all(abs(x1 - x0) < _ROUNDING or abs(y1 - y0) < _ROUNDING for (x0, y0), (x1, y1) in sides)
    return is_square and all(min(x - left, right - x) < _ROUNDING > min(y - bottom, top - y) for x, y in points)
