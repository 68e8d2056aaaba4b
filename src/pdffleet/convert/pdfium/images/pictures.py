"""Encodes a picture as it looks on its page: masked, rotated, and with no more pixels than a screen needs."""

import ctypes
import io
import math
from typing import TYPE_CHECKING, Any

import pypdfium2_raw as pdfium
from msgspec.structs import astuple

from pdffleet.convert.marks import axes
from pdffleet.convert.pdfium.document import Page, Pixels
from pdffleet.convert.pdfium.images import jpeg, lost_letters, png
from pdffleet.convert.pdfium.objects import PageObject
from pdffleet.model.content import page as model

if TYPE_CHECKING:
    from PIL.Image import Image

_PIXELS_A_POINT = 4 / 3
_MOST_PIXELS = 1_200_000
_LONGEST_SIDE = 65_499  # pixels: JPEG holds 65,500, and PDFium rounds up
_SMALL = 40_000  # pixels: a picture this small is probably a logo, which JPEG would smear
_JPEG_QUALITY = 85
_BYTES_A_PIXEL_OF_JPEG = 0.4  # at that quality, for a detailed photograph
# Rendered regions get more pixels than images do, since drawings and scans contain small print.
_DRAWN_PIXELS_A_POINT, _MOST_DRAWN_PIXELS = 2, 2_500_000
_FILE_PIXELS_A_POINT, _MOST_PIXELS_IN_A_FILE = 3, 6_000_000
_BYTES_A_PIXEL_OF_LINE_ART = 0.25  # as PNG; anything larger is a photograph or a scan


def encode(page: Page, image: PageObject, angle: int, for_a_file: bool = False) -> tuple[str, bytes] | None:
    """Returns an image's media type and data, or None if undecodable. `for_a_file` keeps its own resolution."""
    picture, own = image.typed, image.own_matrix()
    a, b, c, d, _, _ = image.matrix()
    cos, sin = axes(angle)
    a, b, c, d = a * cos + b * sin, b * cos - a * sin, c * cos + d * sin, d * cos - c * sin
    width, height = abs(a) + abs(c), abs(b) + abs(d)
    scale = _scale(width, height, 2 if width * height < _SMALL else _PIXELS_A_POINT, _MOST_PIXELS)
    if for_a_file:
        own_scale = math.sqrt(math.prod(image.pixel_size()) / max(width * height, 1))
        scale = max(scale, _scale(width, height, own_scale, _MOST_PIXELS_IN_A_FILE))
    if a > 0 and d > 0 and b == c == 0 and (data := _from_jpeg(page, image, a * scale, d * scale)):
        return "image/jpeg", data

    # PDFium renders an image at one pixel per unit of its matrix, so the matrix is changed temporarily.
    pdfium.FPDFPageObj_SetMatrix(picture, pdfium.FS_MATRIX(a * scale, b * scale, c * scale, d * scale, 0, 0))
    bitmap = pdfium.FPDFImageObj_GetRenderedBitmap(page.document.handle, page.handle, picture)
    pdfium.FPDFPageObj_SetMatrix(picture, pdfium.FS_MATRIX(*own))
    if not bitmap:
        return None
    try:
        return _compress(bitmap, for_a_file)
    finally:
        pdfium.FPDFBitmap_Destroy(bitmap)


def render(page: Page, picture: model.Picture, sheet: model.Page, for_a_file: bool = False) -> tuple[str, bytes]:
    """Renders the picture's region of the page, and returns the media type and the data."""
    left, top, right, bottom = astuple(picture.box)
    width, height = max(right - left, 1), max(bottom - top, 1)
    detail = (
        (_FILE_PIXELS_A_POINT, _MOST_PIXELS_IN_A_FILE) if for_a_file else (_DRAWN_PIXELS_A_POINT, _MOST_DRAWN_PIXELS)
    )
    scale = _scale(width, height, *detail)
    place = (-round(left * scale), -round(top * scale), round(sheet.width * scale), round(sheet.height * scale))
    with lost_letters.restored(page) as drawn:
        pixels = drawn.render(math.ceil(width * scale), math.ceil(height * scale), place)
    turn = (page.rotation() - picture.angle) % 360
    if turn in (90, 180, 270):
        image = pixels.image().rotate(turn, expand=True)
        pixels = Pixels(*image.size, bytearray(image.tobytes()))
    return _png_or_jpeg(pixels)


def _png_or_jpeg(pixels: Pixels) -> tuple[str, bytes]:
    lossless = png.encode(pixels)
    if len(lossless) < _BYTES_A_PIXEL_OF_LINE_ART * pixels.width * pixels.height:
        return "image/png", lossless
    return _jpeg(pixels.image())


def _scale(width: float, height: float, wanted: float, most_pixels: int) -> float:
    return min(wanted, math.sqrt(most_pixels / max(width * height, 1)), _LONGEST_SIDE / max(width, height, 1))


def _from_jpeg(page: Page, picture: PageObject, width: float, height: float) -> bytes | None:
    """Returns the PDF's own JPEG, unless one that we encode would be much smaller."""
    if not (found := jpeg.plain_jpeg(page, picture)):
        return None
    if not found.profile and len(bare := found.bare()) <= _BYTES_A_PIXEL_OF_JPEG * max(width * height, _SMALL):
        return bare if jpeg.decoded(found, 1, 1, low_detail=True) else None
    if width * height <= _SMALL or not (image := jpeg.decoded(found, width, height)):
        return None
    from PIL.Image import Resampling

    if image.width > width and image.height > height:
        image = image.resize((math.ceil(width), math.ceil(height)), Resampling.HAMMING)
    return _jpeg(image)[1]


def _jpeg(image: "Image") -> tuple[str, bytes]:
    image.save(data := io.BytesIO(), "jpeg", quality=_JPEG_QUALITY)
    return "image/jpeg", data.getvalue()


def _compress(bitmap: Any, for_a_file: bool) -> tuple[str, bytes] | None:
    from PIL import Image

    width, height = pdfium.FPDFBitmap_GetWidth(bitmap), pdfium.FPDFBitmap_GetHeight(bitmap)
    stride = pdfium.FPDFBitmap_GetStride(bitmap)
    address = ctypes.cast(pdfium.FPDFBitmap_GetBuffer(bitmap), ctypes.c_void_p).value or 0
    pixels = memoryview((ctypes.c_char * (stride * height)).from_address(address))
    image = Image.frombuffer("RGBA", (width, height), pixels, "raw", "BGRA", stride, 1)  # type: ignore[arg-type]
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image, mask=image)
    if width * height > _SMALL:
        return _png_or_jpeg(Pixels(width, height, bytearray(paper.tobytes()))) if for_a_file else _jpeg(paper)
    paper.save(data := io.BytesIO(), "png", compress_level=1)
    return "image/png", data.getvalue()
