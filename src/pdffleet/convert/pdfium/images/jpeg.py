"""Handles plain JPEGs, which look the same outside their PDF, so can be decoded at a reduced size or copied as is.

PDFium always decodes an image in full and then shrinks it, which is slower.

The pixels of a reduced decode look alike, but are not exactly PDFium's.
"""

import contextlib
import ctypes
import io
import math
import re
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium import calls, frame, search
from pdffleet.convert.pdfium.document import Document, Page
from pdffleet.convert.pdfium.objects import PageObject, switched
from pdffleet.convert.pdfium.source import Source
from pdffleet.convert.pdfium.visibility.layers import layers_of

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.JpegImagePlugin import JpegImageFile

_FEWEST_PIXELS = 400_000  # PDFium decodes a smaller image faster than we can check it
_SURPLUS = 1.5  # pixels decoded for each pixel shown, along a side; with fewer, small print looks blurred
_MOST_OBJECTS = 5000  # on a page with more, the objects take most of the rendering time
_MOST_IMAGES = 8  # more are probably repeats of one image, which PDFium decodes once
_MODES = {8: "L", 24: "RGB"}  # by bits a pixel
_COLOUR_SPACES = {
    pdfium.FPDF_COLORSPACE_DEVICEGRAY,
    pdfium.FPDF_COLORSPACE_DEVICERGB,
    pdfium.FPDF_COLORSPACE_ICCBASED,
}

_START_OF_IMAGE, _END_OF_IMAGE = b"\xff\xd8", b"\xff\xd9"
_START_OF_SCAN = b"\xda"
_SEGMENT = re.compile(rb"[^\xff]*\xff+(.)(..)", re.DOTALL)  # its kind and its length
_METADATA_SEGMENTS = bytes([*range(0xE1, 0xEE), 0xEF, 0xFE])  # comments, and APPn except JFIF's and Adobe's
_HEAD_SIZE = 4096  # bytes that are hashed to identify a stream
_LONGEST_DICTIONARY = 1000
_FILTER = re.compile(rb"/DCTDecode\b.{0,%d}?stream\r?\n" % _LONGEST_DICTIONARY, re.DOTALL)
# Entries that change how the pixels look, or whether they show. PDFium reports none of them.
_SPECIAL_ENTRY = re.compile(
    rb"/(?:S?Mask|OC|ColorTransform)\b|/Decode\b(?!\s*\[(?:\s*0\s+1\b)+\s*\])|/DecodeParms[\s\[]+\d|/\w*#"
)
# Transfer functions, and colour spaces that take the place of the device's.
_RECOLOURING = search.InAnyObject(rb"/(?:TR2?|DefaultGray|DefaultRGB)\s*(?:\[|<<|\d+\s+\d+\s+R)")


class Jpeg(NamedTuple):
    data: bytes
    image: "JpegImageFile"  # not decoded yet
    profile: bytes  # its ICC colour profile, or empty for sRGB

    def bare(self) -> bytes:
        """Returns the bytes without orientation or metadata, which PDFium ignores but a browser would apply or keep."""
        parts, at = [_START_OF_IMAGE], len(_START_OF_IMAGE)
        while (segment := _SEGMENT.match(self.data, at)) and segment[1] != _START_OF_SCAN:
            at = segment.start(2) + int.from_bytes(segment[2])
            if segment[1] not in _METADATA_SEGMENTS:
                parts.append(self.data[segment.start() : at])
        return b"".join([*parts, *self.data[at:].partition(_END_OF_IMAGE)[:2]])


def has_special_images(document: Document) -> bool:
    """Returns whether the bytes read so far have a masked or recoloured JPEG, which only PDFium renders correctly."""
    kinds = {kind for _, kind in _JPEG_STREAMS.found_in(document.source)}
    return "special" in kinds or _RECOLOURING.may_be_in(document.source, document.handle)


def plain_jpeg(page: Page, original: PageObject) -> Jpeg | None:
    """Returns the image as a plain JPEG, or None if it is no JPEG or only PDFium can render it correctly."""
    picture = original.typed
    if original.codec() != "DCTDecode":
        return None
    document, stored = page.document, original.stored_bytes()
    streams = _JPEG_STREAMS.found_in(document.source)
    key = hash(stored[:_HEAD_SIZE])
    if (key, "plain") not in streams or (key, "special") in streams or pdfium.FPDFPageObj_HasTransparency(picture):
        return None
    declared = pdfium.FPDF_IMAGEOBJ_METADATA()
    pdfium.FPDFImageObj_GetImageMetadata(picture, page.handle, declared)
    if declared.colorspace not in _COLOUR_SPACES or _RECOLOURING.may_be_in(document.source, document.handle):
        return None

    from PIL.JpegImagePlugin import JpegImageFile

    is_packed = not stored.startswith(_START_OF_IMAGE)
    data = calls.data(pdfium.FPDFImageObj_GetImageDataDecoded, picture) if is_packed else stored
    try:
        image = JpegImageFile(io.BytesIO(data))
    except (OSError, SyntaxError, ValueError):
        return None
    if (image.size, image.mode) != ((declared.width, declared.height), _MODES.get(declared.bits_per_pixel)):
        return None
    return Jpeg(data, image, _profile_of(picture, page))


def decoded(jpeg: Jpeg, width: float, height: float, low_detail: bool = False) -> "Image | None":
    """Decodes the JPEG to sRGB or grey, with enough pixels to be shown at this size. Returns None if it is damaged.

    With `low_detail`, the result is grey and has no pixels to spare.
    """
    image, surplus = jpeg.image, 1 if low_detail else _SURPLUS
    image.draft("L" if low_detail else None, (math.ceil(width * surplus) or 1, math.ceil(height * surplus) or 1))
    try:
        image.load()
    except OSError:
        return None
    return _in_srgb(image, jpeg.profile) if jpeg.profile and not low_detail else image


@contextlib.contextmanager
def reduced(
    page: Page, width: int, height: int, low_detail: bool = False, excluding: Container[PageObject] = ()
) -> Iterator[None]:
    """Temporarily replaces the page's large JPEGs with smaller copies, for rendering the page at this size."""
    scale = max(width, height) / max(pdfium.FPDF_GetPageWidthF(page.handle), pdfium.FPDF_GetPageHeightF(page.handle), 1)
    images = page.objects.images if pdfium.FPDFPage_CountObjects(page.handle) <= _MOST_OBJECTS else []
    with contextlib.ExitStack() as stand_ins:
        for original in images[:_MOST_IMAGES][::-1]:  # backwards, so an insertion shifts no image still to come
            if original.container.form or original in excluding:
                continue
            if image := _smaller_copy(page, original, scale, low_detail):
                stand_ins.enter_context(_substituted(image, page, original))
        yield


def _smaller_copy(page: Page, original: PageObject, scale: float, low_detail: bool) -> "Image | None":
    a, b, c, d, _, _ = original.matrix()
    shown_width, shown_height = math.hypot(a, b) * scale, math.hypot(c, d) * scale
    width, height = original.pixel_size()
    can_be_halved = width >= 2 * _SURPLUS * shown_width and height >= 2 * _SURPLUS * shown_height
    if not (can_be_halved or low_detail) or width * height < _FEWEST_PIXELS or layers_of(original):
        return None
    if _is_clipped(original, page, slack=0.5 / scale) or not (jpeg := plain_jpeg(page, original)):
        return None
    return decoded(jpeg, shown_width, shown_height, low_detail)


def _is_clipped(image: PageObject, page: Page, slack: float) -> bool:
    """Returns whether the image is really clipped. Many programs clip to the page or the image's own edges."""
    if page.objects.is_cut_to_a_shape(image):
        return True
    whole = frame.common(image.bounds(), page.visible_box())
    shown = frame.common(clip.rect, whole) if (clip := image.clip()) else whole
    return any(abs(side - cut) > slack for side, cut in zip(whole, shown, strict=True))


@contextlib.contextmanager
def _substituted(image: "Image", page: Page, original: PageObject) -> Iterator[None]:
    is_grey = image.mode == "L"
    pixels = image.tobytes("raw", "L" if is_grey else "BGR")
    kind = pdfium.FPDFBitmap_Gray if is_grey else pdfium.FPDFBitmap_BGR
    bitmap = pdfium.FPDFBitmap_CreateEx(*image.size, kind, pixels, len(pixels) // image.height)
    copy = pdfium.FPDFPageObj_NewImageObj(page.document.handle)
    pdfium.FPDFImageObj_SetBitmap(None, 0, copy, bitmap)
    pdfium.FPDFBitmap_Destroy(bitmap)
    pdfium.FPDFPageObj_SetMatrix(copy, pdfium.FS_MATRIX(*original.matrix()))
    index = sum(not each.container.form for each in page.objects.all[: original.order])
    pdfium.FPDFPage_InsertObjectAtIndex(page.handle, copy, index)
    try:
        with switched([original], on=False):
            yield
    finally:
        pdfium.FPDFPage_RemoveObject(page.handle, copy)
        pdfium.FPDFPageObj_Destroy(copy)


def _in_srgb(image: "Image", profile: bytes) -> "Image | None":
    from PIL import ImageCms

    with contextlib.suppress(ImageCms.PyCMSError):
        return ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
    return None


def _profile_of(picture: Any, page: Page) -> bytes:
    size = ctypes.c_size_t()
    pdfium.FPDFImageObj_GetIccProfileDataDecoded(picture, page.handle, None, 0, size)
    profile = (ctypes.c_ubyte * size.value)()
    pdfium.FPDFImageObj_GetIccProfileDataDecoded(picture, page.handle, profile, size.value, size)
    return b"" if b"sRGB IEC61966-2.1" in bytes(profile) else bytes(profile)


def _jpeg_streams(source: Source, offset: int, window: bytes) -> Iterator[tuple[int, str]]:
    for found in _FILTER.finditer(window):
        start = max(0, offset + found.start() - _LONGEST_DICTIONARY)
        _, opening, dictionary = source.read(start, offset + found.end() - start).rpartition(b" obj")
        kind = "plain" if opening and not _SPECIAL_ENTRY.search(dictionary) else "special"
        yield hash(source.read(offset + found.end(), _HEAD_SIZE)), kind


_JPEG_STREAMS = search.Search(_jpeg_streams)
