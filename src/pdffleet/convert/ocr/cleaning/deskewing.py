"""Deskews a scan: rotates it so that its lines are horizontal.

The two pages of an open book are deskewed separately, so the boxes of their words are approximate.
"""

import functools
import math
from typing import NamedTuple

from PIL import Image, ImageStat

from pdffleet.convert.pdfium.images import raster

# Slopes, in thousandths.
_STEEPEST = 180  # ten degrees
_STEPS = (12, 3, 1)  # step sizes of the search, from coarse to fine
_LEAST_SLOPE = 3  # less moves no line by more than two points across a page, and rotating blurs the image

_COLUMNS_AT_ONCE = 24  # pixels of the thumbnail
_LEAST_SLOPE_DIFFERENCE = 0.012  # the least difference in slope for two facing pages to be deskewed separately
_FEWEST_BANDS = 20  # bands of print needed to trust a slope


class Deskewed(NamedTuple):
    image: Image.Image
    slope: float  # the slope that the lines had before
    margin: int  # pixels that were added all round, for the corners
    slopes_of_halves: tuple[float, float] | None = None  # for two facing pages, in which case `slope` is 0

    def as_scanned(self, x: float, y: float) -> tuple[float, float]:
        """Returns where a pixel was before the image was deskewed."""
        slope, middle_x, middle_y = self.slope, self.image.width / 2, self.image.height / 2
        if self.slopes_of_halves:
            left, right = self.slopes_of_halves
            slope, middle_x = (left, middle_x / 2) if x < middle_x else (right, middle_x * 3 / 2)
        return x - self.margin - slope * (y - middle_y), y - self.margin + slope * (x - middle_x)


def of_sheet(image: Image.Image, thumbnail: Image.Image) -> Deskewed:
    """Returns the deskewed image. Two facing pages that lean different ways are each deskewed in place."""
    if image.width > image.height > 1:
        halves = _halves(thumbnail)
        left, right = map(slope_of_lines, halves)
        are_sure = (len(raster.bands_of_print(each)) > _FEWEST_BANDS for each in halves)
        if abs(left - right) > _LEAST_SLOPE_DIFFERENCE and all(are_sure):
            sheet = image.copy()
            for half, slope, x in zip(_halves(image), (left, right), (0, image.width // 2), strict=True):
                rotated, _, margin, _ = deskewed(half, slope)
                sheet.paste(rotated.crop((margin, margin, margin + half.width, margin + half.height)), (x, 0))
            return Deskewed(sheet, 0, 0, (left, right))
    return deskewed(image, slope_of_lines(thumbnail))


def _halves(image: Image.Image) -> list[Image.Image]:
    middle = image.width // 2
    return [image.crop((0, 0, middle, image.height)), image.crop((middle, 0, image.width, image.height))]


def slope_of_lines(thumbnail: Image.Image) -> float:
    """Returns the slope of the text lines: the shear that gives the sharpest stripes when each pixel row is summed."""
    edges = raster.edges_of(thumbnail).reduce((_COLUMNS_AT_ONCE, 1))

    @functools.cache
    def sharpness(thousandths: int) -> float:
        lean = thousandths / 1000 * _COLUMNS_AT_ONCE
        shear = (1, 0, 0, lean, 1, -lean * edges.width / 2)
        sheared = edges.transform(edges.size, Image.Transform.AFFINE, shear, Image.Resampling.NEAREST)
        return math.hypot(*sheared.reduce((edges.width, 1)).tobytes())

    best, reach = 0, _STEEPEST
    for step in _STEPS:
        best = max((best + turn for turn in sorted(range(-reach, reach + 1, step), key=abs)), key=sharpness)
        reach = step
    return best / 1000 if abs(best) >= _LEAST_SLOPE else 0


def deskewed(image: Image.Image, slope: float) -> Deskewed:
    """Returns the image rotated about its centre to remove `slope`. `skew.shift` is the inverse."""
    if not slope:
        return Deskewed(image, 0, 0)
    margin = round(abs(slope) * max(image.size) / 2)
    width, height = image.width + 2 * margin, image.height + 2 * margin
    turn = (1, -slope, slope * height / 2 - margin, slope, 1, -slope * width / 2 - margin)
    paper = int(ImageStat.Stat(image.reduce(8)).median[0])
    rotated = image.transform((width, height), Image.Transform.AFFINE, turn, Image.Resampling.BICUBIC, fillcolor=paper)
    return Deskewed(rotated, slope, margin)
