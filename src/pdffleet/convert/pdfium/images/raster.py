"""A page as a grey image, and where lines of print run in one."""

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

SURVEY_DPI = 100  # the lengths below are pixels at this resolution
STRIP = 48  # so narrow that the lines of a crooked scan stay apart in it
_CONTRAST = 28  # levels of 255 between neighbours, at the side of a stroke
_LEAST_EDGES, _LEAST_PEAK = 0.12, 0.3  # shares of a strip's row, throughout the band and somewhere in it
_LOWEST_BAND, _TALLEST_BAND = 3, 28
_LEADING = 5  # within this of a line, there is a row that is nearly clear
_CLEAR = 0.25  # of the edges at the band's peak
_BORDER = 0.03  # of a scan's side, where the scanner's lid shows
_PAPER_RADIUS = 12
_FAINTEST_MARK, _GRAINS = 8, 7  # levels of 255, and times the paper's usual grain more
_COARSEST_GRAIN = 6  # levels. More is a picture
_MOST_SPECKS = 20  # pixels, on a blank page
_SLICE_TOP, _SLICE_HEIGHT = 0.1, 0.15  # of the page's height
_FEWEST_BANDS_OF_PRINT = 6  # fewer may be the holes or the staples of a blank sheet
_IS_EDGE = [255 * (step > _CONTRAST) for step in range(256)]
_BAND = re.compile(rb"[\x%02x-\xff]{%d,}" % (round(255 * _LEAST_EDGES), _LOWEST_BAND))

_surveys = WeakKeyDictionary[Page, tuple[Image.Image, int, int]]()  # of graphics, each with its left and its top


class Band(NamedTuple):
    """A strip's width of a line of print."""

    x: int
    y: int
    top_heavy: bool  # it has more strokes above its core than below, as Latin print has the right way up


def render(page: Page, dpi: float, with_text: bool) -> tuple[Image.Image, float]:
    """Returns the page as a viewer shows it, and the resolution, which differs for a very large or small page."""
    width, height, dpi = _size(page, dpi)
    lettered = lost_letters.restored(page) if with_text else contextlib.nullcontext(page)
    unseen = [] if with_text else page.objects.texts
    with lettered as drawn, switched(unseen, on=False), jpeg.reduced(drawn, width, height):
        return _grey(drawn, width, height), dpi


def render_graphics(page: Page, area: Box) -> tuple[Image.Image, float]:
    """Returns what is not text in part of a page, and the resolution. The area is in shares of the page as shown."""
    width, height, dpi = _size(page, SURVEY_DPI)
    left, top = math.floor(area.x0 * width / STRIP) * STRIP, math.floor(area.top * height / STRIP) * STRIP
    size = max(1, math.ceil(area.x1 * width) - left), max(1, math.ceil(area.bottom * height) - top)
    with switched(page.objects.texts, on=False), jpeg.reduced(page, width, height, for_a_glance=True):
        _surveys[page] = _grey(page, *size, (-left, -top, width, height), with_notes=False), left, top
    return _surveys[page][0], dpi


def render_parts(page: Page, areas: list[Box], dpi: float, for_a_glance: bool) -> list[tuple[Image.Image, float]]:
    """Returns what is not text in each area, and the resolution. The areas are in shares of the page as shown."""
    width, height, dpi = _size(page, dpi)
    corners = [(round(area.x0 * width), round(area.top * height)) for area in areas]
    sizes = [(math.ceil(area.width * width) or 1, math.ceil(area.height * height) or 1) for area in areas]
    places = zip(corners, sizes, strict=True)
    if for_a_glance and page in _surveys:
        survey, left, top = _surveys[page]
        parts = [Box(0, 0, *size).moved(x - left, y - top).cut_to(Box(0, 0, *survey.size)) for (x, y), size in places]
        return [(survey.crop((part.x0, part.top, part.x1, part.bottom)), dpi) for part in parts]
    with switched(page.objects.texts, on=False), jpeg.reduced(page, width, height, for_a_glance):
        return [(_grey(page, *size, (-x, -y, width, height), not for_a_glance), dpi) for (x, y), size in places]


def draws_nothing(page: Page) -> bool:
    """Most scans show print in one slice of the page, which is drawn far sooner than all of it."""
    width, height, _ = _size(page, SURVEY_DPI)
    with jpeg.reduced(page, width, height, for_a_glance=True):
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


def survey_of(image: Image.Image, dpi: float) -> Image.Image:
    return image.reduce(max(1, round(dpi / SURVEY_DPI)))


def edges_of(image: Image.Image, step: tuple[int, int] = (1, 0)) -> Image.Image:
    """White at the sides of strokes that cross the step, whether they are dark on light or light on dark."""
    return ImageChops.difference(image, ImageChops.offset(image, *step)).point(_IS_EDGE)


def is_blank(survey: Image.Image) -> bool:
    """However grainy or shadowed its paper is."""
    across, down = _BORDER * survey.width, _BORDER * survey.height
    inner = survey.crop((across, down, survey.width - across, survey.height - down))
    marks = ImageChops.difference(*(inner.filter(ImageFilter.BoxBlur(radius)) for radius in (1, _PAPER_RADIUS)))
    grain = ImageStat.Stat(marks).median[0]
    return grain < _COARSEST_GRAIN and sum(marks.histogram()[_FAINTEST_MARK + _GRAINS * grain :]) <= _MOST_SPECKS


def bands_of_print(image: Image.Image) -> list[Band]:
    """Level print, in any script, is a low band that is dense with strokes, between clear rows. Photographs are not."""
    return _bands(edges_of(image).reduce((STRIP, 1)).transpose(Image.Transpose.TRANSPOSE))


def sideways_bands_of_print(image: Image.Image) -> list[Band]:
    """Those of the image turned a quarter to the left, which is slow to do."""
    return _bands(edges_of(image, (0, 1)).reduce((1, STRIP)).transpose(Image.Transpose.FLIP_LEFT_RIGHT))


def _bands(strips: Image.Image) -> list[Band]:
    """Each row of `strips` runs down one strip."""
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
