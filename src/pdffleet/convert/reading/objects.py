"""Walks the things drawn on a page, into nested forms too."""

import ctypes
import struct
from collections.abc import Iterator
from ctypes import byref, c_void_p
from typing import Any

import pypdfium2.raw as pdfium

from pdffleet.convert import calls
from pdffleet.convert.reading.frame import Rect

Matrix = tuple[float, float, float, float, float, float]
IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)

_DEEPEST = 12
_page_object = calls.quick(pdfium.FPDFPage_GetObject, calls.Handle)
_form_object = calls.quick(pdfium.FPDFFormObj_GetObject, calls.Handle)
_form_size = calls.quick(pdfium.FPDFFormObj_CountObjects)
_kind_of = calls.quick(pdfium.FPDFPageObj_GetType)
_bounds = calls.quick(pdfium.FPDFPageObj_GetBounds)
_matrix = calls.quick(pdfium.FPDFPageObj_GetMatrix)
_floats = ctypes.create_string_buffer(24)
_four_slots = [byref(_floats, offset) for offset in range(0, 16, 4)]


def page_objects(page: Any, kind: int) -> Iterator[tuple[c_void_p, Matrix]]:
    """Each object of one type, with the matrix from its container to the page."""

    def walk(
        get: Any, container: c_void_p, count: int, matrix: Matrix, depth: int
    ) -> Iterator[tuple[c_void_p, Matrix]]:
        for index in range(count):
            handle = get(container, index)
            found = _kind_of(handle)
            if found == kind:
                yield handle, matrix
            elif found == form and depth < _DEEPEST:
                yield from walk(_form_object, handle, _form_size(handle), matrix_of(handle, matrix), depth + 1)

    form = pdfium.FPDF_PAGEOBJ_FORM
    return walk(_page_object, ctypes.cast(page, c_void_p), pdfium.FPDFPage_CountObjects(page), IDENTITY, 0)


def matrix_of(handle: c_void_p, outer: Matrix = IDENTITY) -> Matrix:
    _matrix(handle, _floats)
    a, b, c, d, e, f = struct.unpack("6f", _floats)
    p, q, r, s, t, u = outer
    return a * p + b * r, a * q + b * s, c * p + d * r, c * q + d * s, e * p + f * r + t, e * q + f * s + u


def bounds(handle: c_void_p, outer: Matrix = IDENTITY) -> Rect:
    _bounds(handle, *_four_slots)
    rect: Rect = struct.unpack_from("4f", _floats)
    return rect if outer is IDENTITY else transformed(rect, outer)


def transformed(rect: Rect, matrix: Matrix) -> Rect:
    a, b, c, d, e, f = matrix
    xs = [x * a + y * c + e for x in rect[::2] for y in rect[1::2]]
    ys = [x * b + y * d + f for x in rect[::2] for y in rect[1::2]]
    return min(xs), min(ys), max(xs), max(ys)
