"""A picture on a page, encoded as it looks there: masked, turned, and at no more pixels than a screen needs."""

import ctypes
import io
import math
from typing import Any

import pypdfium2.raw as pdfium

from pdffleet.convert.reading import frame
from pdffleet.convert.reading.objects import Matrix, matrix_of

_PIXELS_A_POINT = 4 / 3
_MOST_PIXELS = 1_200_000
_SMALL = 40_000  # pixels: a logo, which JPEG would smear


def encode(document: Any, page: Any, handle: ctypes.c_void_p, outer: Matrix, angle: int) -> tuple[str, bytes] | None:
    picture = ctypes.cast(handle, pdfium.FPDF_PAGEOBJECT)
    own = matrix_of(handle)
    a, b, c, d, _, _ = matrix_of(handle, outer)
    cos, sin = frame.axes(angle)
    a, b, c, d = a * cos + b * sin, b * cos - a * sin, c * cos + d * sin, d * cos - c * sin
    area = (abs(a) + abs(c)) * (abs(b) + abs(d))
    scale = min(2 if area < _SMALL else _PIXELS_A_POINT, math.sqrt(_MOST_PIXELS / max(area, 1)))

    # PDFium renders a picture at a pixel a unit of its matrix, so the matrix is changed for the moment.
    pdfium.FPDFPageObj_SetMatrix(picture, pdfium.FS_MATRIX(a * scale, b * scale, c * scale, d * scale, 0, 0))
    bitmap = pdfium.FPDFImageObj_GetRenderedBitmap(document, page, picture)
    pdfium.FPDFPageObj_SetMatrix(picture, pdfium.FS_MATRIX(*own))
    if not bitmap:
        return None
    try:
        return _compress(bitmap)
    finally:
        pdfium.FPDFBitmap_Destroy(bitmap)


def _compress(bitmap: Any) -> tuple[str, bytes] | None:
    from PIL import Image

    width, height = pdfium.FPDFBitmap_GetWidth(bitmap), pdfium.FPDFBitmap_GetHeight(bitmap)
    stride = pdfium.FPDFBitmap_GetStride(bitmap)
    address = ctypes.cast(pdfium.FPDFBitmap_GetBuffer(bitmap), ctypes.c_void_p).value or 0
    pixels = memoryview((ctypes.c_char * (stride * height)).from_address(address))
    image = Image.frombuffer("RGBA", (width, height), pixels, "raw", "BGRA", stride, 1)  # type: ignore[arg-type]
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image, mask=image)
    data = io.BytesIO()
    if width * height <= _SMALL:
        paper.save(data, "png", compress_level=1)
        return "image/png", data.getvalue()
    paper.save(data, "jpeg", quality=85)
    return "image/jpeg", data.getvalue()
