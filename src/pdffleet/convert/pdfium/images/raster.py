"""Renders a page as a grey image, and detects lines of print (visible text) in such an image without OCR."""

import contextlib
import math
import re
from typing import NamedTuple
from weakref import WeakKeyDictionary

from PIL import Image, ImageChops, ImageFilter, ImageStat

from pdffleet.convert.marks import Box
from pdffleet.convert.pdfium.document import GREY, Page, Place
from pdffleet.convert.pdfium.images import jpeg, lost_letters
from pdffleet.convert.pdfium.objects import switched

_MOST_PIXELS = 16_000_000
_LONGEST_SIDE = 30_000  # pixels; Tesseract refuses more than 32,767
_SMALLEST_PAGE = 8  # inches. A smaller one may be a scan that was given the wrong resolution
_USUAL_SCAN = 300  # dpi

THUMBNAIL_DPI = 100  # the lengths below are pixels at this resolution
STRIP = 48  # the width of a vertical strip: narrow enough that the lines of a skewed scan stay apart in it
_CONTRAST = 28  # levels of 255 between neighbouring pixels, at the edge of a stroke
_LEAST_EDGES, _LEAST_PEAK = 0.12, 0.3  # share of a strip's row that is edges: in every row of a band, and at its peak
_LOWEST_BAND, _TALLEST_BAND = 3, 28
_LEADING = 5  # a nearly empty row must lie this close above and below a line
_CLEAR = 0.25  # a row is nearly empty below this share of the band's peak
_BORDER = 0.03  # of a scan's side, where the scanner's lid shows
_PAPER_RADIUS = 12
_FAINTEST_MARK, _GRAINS = 8, 7  # a mark's least contrast: levels of 255, plus this multiple of the paper's noise
_COARSEST_GRAIN = 6  # levels of noise; a noisier image is a picture
_MOST_SPECKS = 20  # pixels, on a blank page
_SLICE_TOP, _SLICE_HEIGHT = 0.1, 0.15  # of the page's height
_FEWEST_BANDS_OF_PRINT = 6  # fewer may be the holes or the staples of a blank sheet
_IS_EDGE = [255 * (step > _CONTRAST) for step in range(256)]
_BAND = re.compile(rb"[\x%02x-\xff]{%d,}" % (round(255 * _LEAST_EDGES), _LOWEST_BAND))

_thumbnails = WeakKeyDictionary[Page, tuple[Image.Image, int, int]]()  # each page's graphics, with their left and top


class Band(NamedTuple):
    """The part of a line of print that lies in one vertical strip."""

    x: int
    y: int
    top_heavy: bool  # more strokes lie above its x-height than below its baseline, as in upright Latin text


def render(page: Page, dpi: float, with_text: bool) -> tuple[Image.Image, float]:
    """Returns the page as a viewer shows it, and the resolution, which differs for a very large or small page."""
    width, height, dpi = _size(page, dpi)
    lettered = lost_letters.restored(page) if with_text else contextlib.nullcontext(page)
    unseen = [] if with_text else page.objects.texts
    with lettered as drawn, switched(unseen, on=False), jpeg.reduced(drawn, width, height):
        return _grey(drawn, width, height), dpi


def render_graphics(page: Page, area: Box) -> tuple[Image.Image, float]:
    """Renders part of a page without its text, and returns the image and its dpi. `area` is in shares of the page."""
    width, height, dpi = _size(page, THUMBNAIL_DPI)
    left, top = math.floor(area.x0 * width / STRIP) * STRIP, math.floor(area.top * height / STRIP) * STRIP
    size = max(1, math.ceil(area.x1 * width) - left), max(1, math.ceil(area.bottom * height) - top)
    with switched(page.objects.texts, on=False), jpeg.reduced(page, width, height, low_detail=True):
        _thumbnails[page] = _grey(page, *size, (-left, -top, width, height), with_notes=False), left, top
    return _thumbnails[page][0], dpi


def render_parts(page: Page, areas: list[Box], dpi: float, low_detail: bool) -> list[tuple[Image.Image, float]]:
    """Renders each area without its text, and returns the images with their dpi. `areas` are in shares of the page."""
    width, height, dpi = _size(page, dpi)
    corners = [(round(area.x0 * width), round(area.top * height)) for area in areas]
    sizes = [(math.ceil(area.width * width) or 1, math.ceil(area.height * height) or 1) for area in areas]
    places = zip(corners, sizes, strict=True)
    if low_detail and page in _thumbnails:
        thumbnail, left, top = _thumbnails[page]
        parts = [
            Box(0, 0, *size).moved(x - left, y - top).cut_to(Box(0, 0, *thumbnail.size)) for (x, y), size in places
        ]
        return [(thumbnail.crop((part.x0, part.top, part.x1, part.bottom)), dpi) for part in parts]
    with switched(page.objects.texts, on=False), jpeg.reduced(page, width, height, low_detail):
        return [(_grey(page, *size, (-x, -y, width, height), not low_detail), dpi) for (x, y), size in places]


def draws_nothing(page: Page) -> bool:
    """Returns whether the page renders blank. One slice is tried first: that is faster, and settles most scans."""
    width, height, _ = _size(page, THUMBNAIL_DPI)
    with jpeg.reduced(page, width, height, low_detail=True):
        part = _grey(page, width, math.ceil(_SLICE_HEIGHT * height), (0, -round(_SLICE_TOP * height), width, height))
        has_print = max(len(bands_of_print(part)), len(sideways_bands_of_print(part))) >= _FEWEST_BANDS_OF_PRINT
        return not has_print and is_blank(_grey(page, width, height))


def _size(page: Page, dpi: float) -> tuple[int, int, float]:
    width, height = (max(side, 1) for side in page.size())
    scale = dpi / 72
    if (too_small := _SMALLEST_PAGE * 72 / max(width, height)) > 1:
        most_pixels = max([max(image.pixel_size()) for image in page.objects.images], default=0)
        scale *= max(1, min(too_small, most_pixels * 72 / max(width, height) / _USUAL_SCAN))
    scale = min(scale, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))
    return math.ceil(width * scale), math.ceil(height * scale), scale * 72


def _grey(page: Page, width: int, height: int, place: Place | None = None, with_notes: bool = True) -> Image.Image:
    pixels = page.draw(width, height, place, GREY, with_notes)
    page.document.source.check()
    return Image.frombytes("L", (width, height), pixels)


def thumbnail_of(image: Image.Image, dpi: float) -> Image.Image:
    return image.reduce(max(1, round(dpi / THUMBNAIL_DPI)))


def edges_of(image: Image.Image, step: tuple[int, int] = (1, 0)) -> Image.Image:
    """Returns an image that is white at the edges of strokes across `step`, whether dark on light or light on dark."""
    return ImageChops.difference(image, ImageChops.offset(image, *step)).point(_IS_EDGE)


def is_blank(thumbnail: Image.Image) -> bool:
    """Returns whether the image is blank paper, however grainy or shadowed."""
    across, down = _BORDER * thumbnail.width, _BORDER * thumbnail.height
    inner = thumbnail.crop((across, down, thumbnail.width - across, thumbnail.height - down))
    marks = ImageChops.difference(*(inner.filter(ImageFilter.BoxBlur(radius)) for radius in (1, _PAPER_RADIUS)))
    grain = ImageStat.Stat(marks).median[0]
    return grain < _COARSEST_GRAIN and sum(marks.histogram()[_FAINTEST_MARK + _GRAINS * grain :]) <= _MOST_SPECKS


def bands_of_print(image: Image.Image) -> list[Band]:
    """Returns the horizontal bands of print: low, dense with strokes and between empty rows, unlike a photograph."""
    return _bands(edges_of(image).reduce((STRIP, 1)).transpose(Image.Transpose.TRANSPOSE))


def sideways_bands_of_print(image: Image.Image) -> list[Band]:
    """Returns the bands of print of the image rotated 90 degrees anticlockwise, without the cost of rotating it."""
    return _bands(edges_of(image, (0, 1)).reduce((1, STRIP)).transpose(Image.Transpose.FLIP_LEFT_RIGHT))


def _bands(strips: Image.Image) -> list[Band]:
    """Returns the bands in an image of edge densities, each of whose rows runs down one vertical strip."""
    rows, bands = strips.tobytes(), []
    for found in _BAND.finditer(rows):
        start, end = found.span()
        peak = max(found[0])
        above, below = rows[max(0, start - _LEADING) : start], rows[end : end + _LEADING]
        is_apart = max(min(above, default=0), min(below, default=0)) < _CLEAR * peak
        if is_apart and end - start <= _TALLEST_BAND and peak >= 255 * _LEAST_PEAK:
            strip, y = divmod((start + end) // 2, strips.width)
            bands.append(Band(strip * STRIP + STRIP // 2, y, _is_top_heavy(above[-2:] + found[0] + below[:2])))
    return bands


def _is_top_heavy(rows: bytes) -> bool:
    half = max(rows) / 2
    core = [at for at, edges in enumerate(rows) if edges > half]
    return sum(rows[: core[0]]) >= sum(rows[core[-1] + 1 :])
