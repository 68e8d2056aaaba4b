"""Distinguishes a picture of a table or of text from a photograph, a logo or a chart, without OCR."""

from operator import attrgetter

from PIL import Image, ImageChops, ImageFilter, ImageOps

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr.cleaning import deskewing, rules
from pdffleet.convert.ocr.runs import pixels_of, runs_in
from pdffleet.convert.pdfium.images import raster
from pdffleet.convert.sequences import runs_of

# Pixels of the thumbnail.
_SMALLEST_WORD, _TALLEST_WORD = 4, 30  # what is smaller is a speck or a rule
_TALLEST_LETTER = 20  # anything taller and as narrow is more likely part of a curve
_LETTER_GAP = 4
_THINNEST_STRIPE = 11
_ALONG_A_RULE = (8, 16)  # an edge that recurs this far up is taken for a vertical rule
_MARGIN = 12  # ignored at the sides, where it differs from a shaded row's background
_LEAST_PRINT, _LEAST_IN_FEWER_LINES = 250, 700  # total length of the words; less is a logo or a label

_FEWEST_LINES = 3
_MOST_BLACKED_OUT = 1  # bars as low as a word. More are a chart
_SAMPLES_A_ROW = 40
_GRAIN = 15  # levels that count as one shade, as a mask of bits
_INK = 195  # darker than this, of 255, once the background is white
_MOST_EDGES_A_BAND, _SPARE_BANDS = 400, 2  # edge pixels a band, excluding rules (print has 100 to 300), and slack
_MOST_INK = 3  # ink pixels for each edge pixel; bars and photographs have more
_LEAST_EDGES = 0.25  # share of a word's box that is edges; a bar or part of a curve has less
_MOST_OTHER = 0.15  # of the words' area may be anything else, such as a signature or a few icons
_LEAST_FILLED = 0.025  # of the area that the words span. A chart's labels only line its edges


def is_print(thumbnail: Image.Image) -> bool:
    """Returns whether the picture holds some lines of words, and almost nothing else but rules and shading."""
    if (bands := len(raster.bands_of_print(thumbnail))) < _FEWEST_LINES:
        return False
    edges = raster.edges_of(thumbnail)
    unruled = ImageChops.subtract(edges, ImageChops.darker(*(ImageChops.offset(edges, 0, y) for y in _ALONG_A_RULE)))
    if unruled.histogram()[255] > _MOST_EDGES_A_BAND * (bands + _SPARE_BANDS):
        return False
    straight = deskewing.deskewed(thumbnail, deskewing.slope_of_lines(thumbnail)).image
    image = _on_white(straight)
    if sum(image.histogram()[:_INK]) > _MOST_INK * edges.histogram()[255]:
        return False
    image = rules.without(
        image, [box for each in (straight, image) for box in rules.rules_in(each, raster.THUMBNAIL_DPI)]
    )
    edges, inner = raster.edges_of(image), Box(0, 0, *image.size).grown(-_MARGIN, 0)
    words: list[Box] = []
    low: list[Box] = []
    tall: list[Box] = []
    for box in runs_in(image, _INK, 1, _LETTER_GAP):
        if box.height > _TALLEST_WORD or _TALLEST_LETTER < box.height > box.width / 2:
            tall.append(box)
        elif box.height >= _SMALLEST_WORD:
            (words if edges.crop(pixels_of(box)).histogram()[255] > _LEAST_EDGES * box.area else low).append(box)
    lines = runs_of(sorted(words, key=attrgetter("top")), lambda line, box: box.top < line[0].bottom)
    if sum(box.width for box in words) < (_LEAST_PRINT if len(lines) >= _FEWEST_LINES else _LEAST_IN_FEWER_LINES):
        return False
    others = tall + sorted(low, key=attrgetter("area"))[:-_MOST_BLACKED_OUT]
    area, other = sum(box.area for box in words), sum(box.cut_to(inner).area for box in others)
    return other < _MOST_OTHER * area and area > _LEAST_FILLED * Box.around(words).area


def _on_white(image: Image.Image) -> Image.Image:
    """Returns the image on white. Each pixel row has its own background, as a table may have a header and stripes."""
    narrow = image.resize((_SAMPLES_A_ROW, image.height), Image.Resampling.NEAREST)
    samples = narrow.point(lambda level: level | _GRAIN).tobytes()
    rows = (samples[at : at + _SAMPLES_A_ROW] for at in range(0, len(samples), _SAMPLES_A_ROW))
    backgrounds = bytes(max(set(row), key=row.count) for row in rows)
    background = Image.frombytes("L", (1, image.height), backgrounds).filter(ImageFilter.MedianFilter(_THINNEST_STRIPE))
    return ImageOps.invert(ImageChops.difference(image, background.resize(image.size, Image.Resampling.NEAREST)))
