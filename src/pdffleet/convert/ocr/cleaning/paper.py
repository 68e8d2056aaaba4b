"""Makes a scan's print dark on white. Tesseract has one threshold for a page, which shadows and panels defeat."""

import bisect
import itertools

from PIL import Image, ImageChops, ImageFilter, ImageStat

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr.runs import pixels_of, runs_in
from pdffleet.convert.pdfium.images.raster import edges_of

# Inches.
_PATCH = 1 / 8
_NARROWEST_PANEL, _LOWEST_PANEL = 0.4, 0.11
_SAME_EDGE = 0.06
_TALLEST_TEXT = 1.5  # between the solid top of a panel and its solid bottom

_PATCHES_ACROSS = 5  # together wider than any letter of a heading
_DARKEST_PAPER = 120  # of 255. What is darker is a panel or a photograph
_MOST_PAPER = 0.85
_COARSEST_GRAIN = 50  # levels
_STRONG = 0.7  # a panel is darker than this share of the paper's brightness
_USUAL_PAPER = 220
_TINT = 22  # levels by which a panel's own colour varies
_LEAST_TINTED = 0.6  # of a panel's area. A photograph or a large letter has less of any one shade
_LEAST_FRAMED = 0.9  # of its border
_FEWEST_EDGES = 5  # strokes in one pixel row of a panel's text; a single letter has at most four
_LEAST_BLANK = 0.99  # share of an empty panel that has its tint
_MOST_PANELS = 500
_COARSE = 2  # the downscaling factor in the search for panels


def whitened(image: Image.Image, dpi: float) -> Image.Image:
    """Returns the image with its paper's shadows and noise removed."""
    patches = image.reduce(max(1, round(dpi * _PATCH)))
    paper = patches.filter(ImageFilter.MaxFilter(_PATCHES_ACROSS)).filter(ImageFilter.MinFilter(_PATCHES_ACROSS))
    shade = paper.point(lambda level: 255 - level if level > _DARKEST_PAPER else 0)
    even = ImageChops.add(image, shade.resize(image.size, Image.Resampling.BILINEAR))
    white = 255 - _grain_of(even)  # Tesseract would look for letters among the grains
    return even.point(lambda level: min(255, level * 255 // white))


def _grain_of(even: Image.Image) -> int:
    """Returns the paper's noise: the number of levels below white within which most of the paper lies."""
    lighter = list(itertools.accumulate(even.histogram()[: -_COARSEST_GRAIN - 1 : -1]))
    return bisect.bisect_left(lighter, _MOST_PAPER * lighter[-1])


def clear_panels(image: Image.Image, dpi: float) -> list[Box]:
    """Redraws strongly coloured panels as dark text on white, in place on a deskewed image, and returns their boxes."""
    panels = []
    for box in _solid_boxes(image, dpi):
        own = image.crop(pixels_of(box))
        tint = _shade_of(own)
        if _is_panel(own, tint, dpi) and _has_an_edge(box, tint, image):
            table = [_as_print(level, tint) for level in range(256)]
            image.paste(255, pixels_of(box.grown(_COARSE, _COARSE)))
            inner = box.grown(-_COARSE, -_COARSE)
            image.paste(own.point(table).crop(pixels_of(inner.moved(-box.x0, -box.top))), pixels_of(inner)[:2])
            panels.append(box)
    return panels


def _is_panel(own: Image.Image, tint: int, dpi: float) -> bool:
    """Returns whether a dark box is a panel, not part of a large letter: solid all round, and broad or holding text."""
    inner = own.crop((2 * _COARSE, 2 * _COARSE, own.width - 2 * _COARSE, own.height - 2 * _COARSE))
    core = inner.crop((_COARSE, _COARSE, inner.width - _COARSE, inner.height - _COARSE))
    (tinted, area), (tinted_core, core_area) = (
        (sum(each.histogram()[max(0, tint - _TINT) : tint + _TINT]), each.width * each.height) for each in (inner, core)
    )
    is_framed = tinted - tinted_core > _LEAST_FRAMED * (area - core_area)
    is_filled = _holds_print(core) or (tinted > _LEAST_BLANK * area and own.height > _NARROWEST_PANEL * dpi)
    return tinted > _LEAST_TINTED * area and is_framed and is_filled


def _holds_print(core: Image.Image) -> bool:
    edges = edges_of(core.resize((core.width // _COARSE or 1, core.height), Image.Resampling.NEAREST)).tobytes()
    width = len(edges) // core.height
    return any(edges.count(b"\0\xff", start, start + width) >= _FEWEST_EDGES for start in range(0, len(edges), width))


def _as_print(level: int, tint: int) -> int:
    """Returns a pixel's new level, which is darker the more the pixel differs from the panel's tint."""
    room = max(255 - tint if level > tint else tint, 4 * _TINT)
    return max(0, min(255, 255 - 255 * (abs(level - tint) - _TINT // 2) // (room - _TINT // 2)))


def _solid_boxes(image: Image.Image, dpi: float) -> list[Box]:
    """Returns the solid dark boxes, rejoining a top and a bottom of equal width that a panel's text has separated."""
    coarse = image.resize((image.width // _COARSE or 1, image.height // _COARSE or 1), Image.Resampling.NEAREST)
    dark = _STRONG * max(_shade_of(coarse), _USUAL_PAPER)
    runs = [run.scaled(_COARSE) for run in runs_in(coarse, dark, _NARROWEST_PANEL * dpi / _COARSE, 0)]
    boxes: list[Box] = []
    for run in sorted(sorted(runs, key=lambda box: -box.area)[:_MOST_PANELS], key=lambda box: box.top):
        above = next((box for box in reversed(boxes) if _may_be_one(box, run, dpi)), None)
        if above and _shade_of(image.crop(pixels_of(Box(run.x0, above.bottom, run.x1, run.top + 1)))) < dark:
            boxes[boxes.index(above)] = Box.around([above, run])
        elif not any(box.holds(run) for box in boxes):
            boxes.append(run)
    return [box for box in boxes if box.height > _LOWEST_PANEL * dpi]


def _may_be_one(above: Box, below: Box, dpi: float) -> bool:
    is_as_wide = abs(above.x0 - below.x0) < _SAME_EDGE * dpi > abs(above.x1 - below.x1)
    return is_as_wide and 0 <= below.top - above.bottom < _TALLEST_TEXT * dpi


def _has_an_edge(box: Box, tint: int, image: Image.Image) -> bool:
    """Returns whether the box has a sharp top or bottom edge, unlike a shadow."""
    above, below = (Box(box.x0, y, box.x1, y + _COARSE) for y in (box.top - 3 * _COARSE, box.bottom + 2 * _COARSE))
    is_whole_page = box.area > _LEAST_TINTED * image.width * image.height
    return is_whole_page or any(_shade_of(image.crop(pixels_of(side))) > tint + 2 * _TINT for side in (above, below))


def _shade_of(image: Image.Image) -> int:
    return int(ImageStat.Stat(image).median[0])
