"""The straight lines in a path, from which ruled tables are found."""

from ctypes import byref, c_float, c_int, c_void_p

import pypdfium2.raw as pdfium

from pdffleet.convert import calls
from pdffleet.convert.reading.frame import Rect
from pdffleet.convert.reading.objects import Matrix, bounds, matrix_of

_THICKEST = 3.5
_SHORTEST = 5
_MOST_SEGMENTS = 2000

_draw_mode = calls.quick(pdfium.FPDFPath_GetDrawMode)
_segment_count = calls.quick(pdfium.FPDFPath_CountSegments)
_segment = calls.quick(pdfium.FPDFPath_GetPathSegment, calls.Handle)
_segment_kind = calls.quick(pdfium.FPDFPathSegment_GetType)
_segment_point = calls.quick(pdfium.FPDFPathSegment_GetPoint)
_x, _y, _fill, _stroke = c_float(), c_float(), c_int(), c_int()
_point, _mode = (byref(_x), byref(_y)), (byref(_fill), byref(_stroke))


def rules_in(path: c_void_p, outer: Matrix) -> list[Rect]:
    left, bottom, right, top = rect = bounds(path, outer)
    width, height = right - left, top - bottom
    if width < _THICKEST or height < _THICKEST:
        return [rect] if width > _SHORTEST or height > _SHORTEST else []
    count = _segment_count(path)
    _draw_mode(path, *_mode)
    shading = not _stroke.value and count <= 5
    return [] if shading or count > _MOST_SEGMENTS or width + height < 24 else _edges(path, count, outer)


def _edges(path: c_void_p, count: int, outer: Matrix) -> list[Rect]:
    a, b, c, d, e, f = matrix_of(path, outer)
    edges: list[Rect] = []
    x0 = y0 = 0.0
    for index in range(count):
        segment = _segment(path, index)
        kind = _segment_kind(segment)
        if kind == pdfium.FPDF_SEGMENT_BEZIERTO and not (_stroke.value and count < 24):  # more than a rounded box
            return []
        _segment_point(segment, *_point)
        x1, y1 = _x.value * a + _y.value * c + e, _x.value * b + _y.value * d + f
        across, down = abs(x1 - x0), abs(y1 - y0)
        if kind == pdfium.FPDF_SEGMENT_LINETO and min(across, down) < 1 and across + down > _SHORTEST:
            edges.append((min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)))
        x0, y0 = x1, y1
    return edges
