"""Walks the things drawn on a page, into nested forms too."""

import ctypes
import functools
import itertools
import struct
from collections.abc import Iterator
from ctypes import byref, c_void_p
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from pdffleet.convert.marks import INVISIBLE
from pdffleet.convert.pdfium import calls
from pdffleet.convert.pdfium.frame import Rect, common

Matrix = tuple[float, float, float, float, float, float]
IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)

DEEPEST = 12  # forms within forms
_MOST_CLIP_SEGMENTS = 2000
_ROUNDING = 0.1  # points
_page_object = calls.quick(pdfium.FPDFPage_GetObject, calls.Handle)
_form_object = calls.quick(pdfium.FPDFFormObj_GetObject, calls.Handle)
_form_size = calls.quick(pdfium.FPDFFormObj_CountObjects)
_kind_of = calls.quick(pdfium.FPDFPageObj_GetType)
_bounds = calls.quick(pdfium.FPDFPageObj_GetBounds)
_matrix = calls.quick(pdfium.FPDFPageObj_GetMatrix)
_fill_colour = calls.quick(pdfium.FPDFPageObj_GetFillColor)
render_mode = calls.quick(pdfium.FPDFTextObj_GetTextRenderMode)
_clip_of = calls.quick(pdfium.FPDFPageObj_GetClipPath, calls.Handle)
_clip_path_count = calls.quick(pdfium.FPDFClipPath_CountPaths)
_clip_segment_count = calls.quick(pdfium.FPDFClipPath_CountPathSegments)
_clip_segment = calls.quick(pdfium.FPDFClipPath_GetPathSegment, calls.Handle)
_point_of = calls.quick(pdfium.FPDFPathSegment_GetPoint)
_x, _y = ctypes.c_float(), ctypes.c_float()
_point = (byref(_x), byref(_y))
_floats = ctypes.create_string_buffer(24)
_four_slots = [byref(_floats, offset) for offset in range(0, 16, 4)]
_four_floats = struct.Struct("4f").unpack_from
_four_integers = struct.Struct("4I").unpack_from


class Drawn(NamedTuple):
    kind: int
    handle: c_void_p
    outer: Matrix  # from its container to the page


class Inventory:
    """Asks PDFium once for the objects of a page. It holds until the page is closed or changed."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._children: dict[int | None, list[tuple[int, c_void_p]]] = {}

    def children(self, form: c_void_p | None) -> list[tuple[int, c_void_p]]:
        """The kind and the handle of each object of a form, or of the page itself."""
        if (address := form.value if form else None) not in self._children:
            if form:
                handles = calls.for_each(_form_object, form, range(_form_size(form)))
            else:
                count = pdfium.FPDFPage_CountObjects(self._page)
                handles = calls.for_each(_page_object, ctypes.cast(self._page, c_void_p), range(count))
            self._children[address] = list(zip(map(_kind_of, handles), handles, strict=True))
        return self._children[address]

    def objects(self, *kinds: int) -> Iterator[Drawn]:
        def walk(container: c_void_p | None, matrix: Matrix, depth: int) -> Iterator[Drawn]:
            for kind, handle in self.children(container):
                if kind in kinds:
                    yield Drawn(kind, handle, matrix)
                elif kind == form and depth < DEEPEST:
                    yield from walk(handle, matrix_of(handle, matrix), depth + 1)

        form = pdfium.FPDF_PAGEOBJ_FORM
        return walk(None, IDENTITY, 0)

    def is_cut_to_a_shape(self, handle: c_void_p) -> bool:
        """By a clip that is more than its bounds: a curve, a path with a hole, or letters."""
        if _clip_path_count(_clip_of(handle)) < 0:
            return False
        return not all(map(_is_rectangle, _clip_points(handle))) or self._has_clipping_text

    @functools.cached_property
    def _has_clipping_text(self) -> bool:
        """PDFium does not say which objects such text clips."""
        modes = (render_mode(text.handle) for text in self.objects(pdfium.FPDF_PAGEOBJ_TEXT))
        return any(mode >= pdfium.FPDF_TEXTRENDERMODE_FILL_CLIP for mode in modes)


def page_objects(page: Any, *kinds: int) -> Iterator[Drawn]:
    return Inventory(page).objects(*kinds)


def clip_of(handle: c_void_p, outer: Matrix, within: Rect | None = None) -> Rect | None:
    """The bounds of what an object is clipped to, and of `within` too. Its sides may cross, if nothing is left."""
    if _clip_path_count(_clip_of(handle)) <= 0:
        return within
    for points in filter(None, _clip_points(handle)):
        xs, ys = zip(*points, strict=True)
        rect = transformed((min(xs), min(ys), max(xs), max(ys)), outer)
        within = common(rect, within) if within else rect
    return within


def clipped_among(handles: list[c_void_p]) -> list[c_void_p]:
    counts = map(_clip_path_count, map(_clip_of, handles))
    return [handle for handle, count in zip(handles, counts, strict=True) if count > 0]


def _clip_points(handle: c_void_p) -> list[list[tuple[float, float]]]:
    """Of each path that clips it, and none for one that is too long to follow."""
    clip, paths = _clip_of(handle), []
    for path in range(_clip_path_count(clip)):
        count = _clip_segment_count(clip, path)
        segments = range(count if count <= _MOST_CLIP_SEGMENTS else 0)
        paths.append([(_x.value, _y.value) for at in segments if _point_of(_clip_segment(clip, path, at), *_point)])
    return paths


def _is_rectangle(points: list[tuple[float, float]]) -> bool:
    sides = itertools.pairwise([*points, *points[:1]])
    is_square = all(min(abs(x1 - x0), abs(y1 - y0)) < _ROUNDING for (x0, y0), (x1, y1) in sides)
    return 4 <= len(points) <= 6 and is_square and _has_only_corners(points)


def _has_only_corners(points: list[tuple[float, float]]) -> bool:
    xs, ys = zip(*points, strict=True)
    return all(min(each - min(axis), max(axis) - each) < _ROUNDING for axis in (xs, ys) for each in axis)


def matrix_of(handle: c_void_p, outer: Matrix = IDENTITY) -> Matrix:
    _matrix(handle, _floats)
    a, b, c, d, e, f = struct.unpack("6f", _floats)
    p, q, r, s, t, u = outer
    return a * p + b * r, a * q + b * s, c * p + d * r, c * q + d * s, e * p + f * r + t, e * q + f * s + u


def bounds(handle: c_void_p, outer: Matrix = IDENTITY) -> Rect:
    _bounds(handle, *_four_slots)
    rect: Rect = _four_floats(_floats)
    return rect if outer is IDENTITY else transformed(rect, outer)


def fill_colour(handle: c_void_p) -> int:
    if not _fill_colour(handle, *_four_slots):
        return 0
    red, green, blue, opacity = _four_integers(_floats)
    return int(red << 16 | green << 8 | blue) if opacity else INVISIBLE


def transformed(rect: Rect, matrix: Matrix) -> Rect:
    a, b, c, d, e, f = matrix
    xs = [x * a + y * c + e for x in rect[::2] for y in rect[1::2]]
    ys = [x * b + y * d + f for x in rect[::2] for y in rect[1::2]]
    return min(xs), min(ys), max(xs), max(ys)
