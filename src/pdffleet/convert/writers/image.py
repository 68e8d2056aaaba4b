"""ToImage: renders the page as a viewer shows it."""

import contextlib
import io
import math

from pdffleet.convert.pdfium.document import Page, Pixels
from pdffleet.convert.pdfium.images import jpeg, lost_letters, png
from pdffleet.model.warnings import WarningCase
from pdffleet.options.parts import ConvertOptions

MOST_PIXELS = 40_000_000  # A4 at 600 dpi fits

_ENDINGS = {"png": ".png", "jpeg": ".jpg", "webp": ".webp"}
_LONGEST_SIDE = {"png": 65_500, "jpeg": 65_500, "webp": 16_383}
_QUALITY = 85
_LARGEST_THUMBNAIL = 1200  # pixels a side: up to this, large JPEGs are decoded at a reduced size, which is faster
_SAMPLES = 1000  # pixels, which are enough to show that a page of print is not blank
_STRAY_SHARE = 0.005  # of the samples, at either extreme: dust, and the scanner's lid
_PAPER_LEVELS = 40  # of 255: the grain and shadows of a scanned blank sheet vary by less


def render(page: Page, options: ConvertOptions) -> tuple[str, bytes, list[WarningCase]]:
    """Renders the page, and returns the file extension, the encoded image and any warnings."""
    width, height, downscaled = _pixel_size(page, options)
    is_thumbnail = max(width, height) <= _LARGEST_THUMBNAIL
    warnings: list[WarningCase] = ["downscaled"] if downscaled else []
    with lost_letters.restored(page) as drawn:
        with jpeg.reduced(drawn, width, height) if is_thumbnail else contextlib.nullcontext():
            pixels = drawn.render(width, height)
        if lost_letters.are_in(drawn) or page.lacks_a_font():
            warnings.append("missing_font")
    if _is_blank(page, pixels):
        warnings.append("no_text:blank")
    if options.image_format == "png":
        data = png.encode(pixels)
    else:
        pixels.image().save(file := io.BytesIO(), options.image_format, quality=_QUALITY)
        data = file.getvalue()
    return _ENDINGS[options.image_format], data, warnings


def _is_blank(page: Page, pixels: Pixels) -> bool:
    """Returns whether the image is of one colour, or of an empty sheet that was scanned or tinted."""
    rgb = pixels.rgb
    if rgb.startswith(memoryview(rgb)[3:]):  # each pixel is like the next
        return True
    greens = sorted(rgb[1 :: 3 * (pixels.width * pixels.height // _SAMPLES | 1)])
    strays = int(_STRAY_SHARE * len(greens))
    if greens[-1 - strays] - greens[strays] > _PAPER_LEVELS or page.objects.texts:
        return False
    from pdffleet.convert.pdfium.images import raster  # it loads Pillow, which is slow

    return raster.draws_nothing(page)


def _pixel_size(page: Page, options: ConvertOptions) -> tuple[int, int, bool]:
    """Returns the image's width and height, and whether they are smaller than requested."""
    width, height = (max(side, 0.001) for side in page.size())
    scale = options.width / width if options.width else options.dpi / 72
    largest = min(math.sqrt(MOST_PIXELS / (width * height)), _LONGEST_SIDE[options.image_format] / max(width, height))
    if scale > largest:
        return max(1, int(width * largest)), max(1, int(height * largest)), True
    # The allowance keeps 792 points at 150 dpi from coming out as 1,651 pixels.
    return max(1, math.ceil(width * scale - 0.01)), max(1, math.ceil(height * scale - 0.01)), False
