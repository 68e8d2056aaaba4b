"""Detects print (visible text) that a page's extracted text does not account for: in a scan, or drawn as outlines."""

import math
from collections.abc import Sequence
from enum import Enum
from operator import attrgetter
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from pdffleet.convert.marks import INVISIBLE, PAPER_A_LINE, Box, Marks
from pdffleet.convert.pdfium.document import Document, Page
from pdffleet.convert.pdfium.frame import upright
from pdffleet.convert.pdfium.objects import PageObject
from pdffleet.convert.sequences import runs_of

_FEW_RULES = 4  # such as those under a running head and round the page
_MOSTLY = 1.8  # a page is unread if it has this many times as much print as text
_LEAST_UNREAD = 450  # total length of lines, in points; less is a logo, or the labels of a chart
_FEWEST_IN_A_LAYER = 30  # invisible words; a scan with this many has already been read by OCR
_DRIFT = 4  # pixels by which a line may move from strip to strip, in the thumbnail of a skewed scan
_BLANK_BYTES = 10_000  # that the specks and the edges of a blank scan may take
_BEST_DEFLATION = 500  # the compression ratio of a blank image
_BYTES_A_GRAINY_PIXEL = 0.1  # at least
_BACKGROUNDS_KEPT = 64
_NARROWEST_PICTURE, _LOWEST_PICTURE = 120, 24  # points, of a small table and of two lines
_LETTERHEAD = 0.14  # of the page's height, at its top and its foot
_MOST_PICTURES = 12  # on a page. More are a gallery
_COARSEST_PICTURE = 0.3  # pixels a point. With fewer, even a heading is a blur

_measured = WeakKeyDictionary[Document, LRUCache[int, float]]()  # the length of print in points, by fingerprint
_judged = WeakKeyDictionary[Document, LRUCache[int, bool]]()  # whether a picture shows text, by fingerprint


class Ink(Enum):
    NONE = "the page is blank"
    READ = "the text accounts for most of the print"
    UNREAD = "there is no text, or most of the print is not in it"


def from_objects(marks: Marks) -> Ink | None:
    """Classifies the page from its objects, or returns None if it must be rendered. Most pages need no rendering."""
    drawing = marks.drawing
    if not marks.spans:
        if len(drawing.rules) > _FEW_RULES and not drawing.images:
            return Ink.UNREAD
        return None if drawing.images or drawing.artwork or drawing.panels else Ink.NONE
    room = min(drawing.lettering, marks.box.area / PAPER_A_LINE)
    if room < _LEAST_UNREAD or room < _MOSTLY * _text_length(marks):
        return Ink.READ
    unseen_words = sum([span.word_count for span in marks.spans if span.colour == INVISIBLE])
    return Ink.READ if unseen_words >= _FEWEST_IN_A_LAYER else None


def from_rendering(page: Page, marks: Marks) -> Ink:
    """Classifies the page from a small grey rendering of its graphics."""
    from pdffleet.convert.pdfium.images import raster  # loading Pillow would slow every small job

    if not marks.spans:
        if any(_is_too_full_to_be_blank(image, page) for image in page.objects.images):
            return Ink.UNREAD
        return Ink.NONE if raster.draws_nothing(page.document.page_to_draw(page.number)) else Ink.UNREAD
    measured = _measured.setdefault(page.document, LRUCache(_BACKGROUNDS_KEPT))
    graphics = _fingerprint(page, marks, marks.box)
    if graphics not in measured:
        thumbnail, dpi = raster.render_graphics(page, in_shares(_area_of_graphics(marks), marks))
        bands = raster.bands_of_print(thumbnail), raster.sideways_bands_of_print(thumbnail)
        measured[graphics] = max(_weighted_count(each, raster.STRIP) for each in bands) * raster.STRIP * 72 / dpi
    return Ink.UNREAD if measured[graphics] > max(_LEAST_UNREAD, _MOSTLY * _text_length(marks)) else Ink.READ


def pictures_with_room(page: Page, marks: Marks) -> list[Box]:
    """Returns the boxes of the pictures that could hold a table or a paragraph, and have no text over them."""
    if not marks.drawing.images:
        return []
    # A printer driver cuts a picture into strips.
    strips = sorted([image.box for image in marks.drawing.images], key=lambda box: (round(box.x0), box.top))
    runs = runs_of(strips, lambda run, box: abs(box.x0 - run[-1].x0) < 1 and box.top < run[-1].bottom + 1)
    body = marks.box.grown(0, -_LETTERHEAD * marks.box.height)
    large = [box for box in map(Box.around, runs) if box.width > _NARROWEST_PICTURE and box.height > _LOWEST_PICTURE]

    def is_bare(box: Box) -> bool:
        on_it = [span for span in marks.spans if box.top < span.y < box.bottom and box.x0 < span.x0 < box.x1]
        return sum([span.x1 - span.x0 for span in on_it]) < box.width

    def is_sharp(box: Box) -> bool:
        pixels = sum(math.prod(image.pixel_size()) for image in _images_in(box, page, marks))
        return pixels > _COARSEST_PICTURE**2 * box.area

    return [box for box in list(filter(body.meets, large))[:_MOST_PICTURES] if is_bare(box) and is_sharp(box)]


def pictures_of_print(page: Page, marks: Marks, pictures: list[Box]) -> list[Box]:
    """Returns the pictures that show a table or text."""
    from pdffleet.convert.ocr import pasted
    from pdffleet.convert.pdfium.images import raster

    judged = _judged.setdefault(page.document, LRUCache(_BACKGROUNDS_KEPT))
    keys = {box: _fingerprint(page, marks, box) for box in pictures}
    if new := [box for box in pictures if judged.get(keys[box]) is None]:
        thumbnails = raster.render_parts(page, [in_shares(box, marks) for box in new], raster.THUMBNAIL_DPI, True)
        for box, (thumbnail, _) in zip(new, thumbnails, strict=True):
            judged[keys[box]] = pasted.is_print(thumbnail.rotate(marks.angle - marks.rotation, expand=True))
    return [box for box in pictures if judged[keys[box]]]


def _is_too_full_to_be_blank(image: PageObject, page: Page) -> bool:
    """Returns whether a lossless image's size implies print: clean paper takes far less, and grainy paper far more."""
    if (codec := image.codec()) not in ("CCITTFaxDecode", "JBIG2Decode", "FlateDecode"):
        return False
    pixels = math.prod(image.pixel_size())
    deflated = pixels * image.bits_a_pixel(page.handle) / 8 / _BEST_DEFLATION if codec == "FlateDecode" else 0
    return _BLANK_BYTES + deflated < len(image.stored_bytes()) < pixels * _BYTES_A_GRAINY_PIXEL


def _fingerprint(page: Page, marks: Marks, area: Box) -> int:
    """Returns a hash that is equal for pages with the same graphics in the area, such as slides with one background."""
    drawing = marks.drawing
    boxes = filter(area.meets, [*drawing.artwork, *map(attrgetter("box"), [*drawing.images, *drawing.panels])])
    return hash((area, marks.angle, *boxes, *[image.stored_bytes() for image in _images_in(area, page, marks)]))


def _images_in(area: Box, page: Page, marks: Marks) -> list[PageObject]:
    return [image for image in page.objects.images if area.meets(upright(image.bounds(), marks.angle))]


def _area_of_graphics(marks: Marks) -> Box:
    return Box.around([*marks.drawing.artwork, *[image.box for image in marks.drawing.images]] or [marks.box])


def in_shares(area: Box, marks: Marks) -> Box:
    """Returns an area with its coordinates as shares, from 0 to 1, of the displayed page's width and height."""
    box = area.turned(marks.angle - marks.rotation).cut_to(marks.shown).moved(-marks.shown.x0, -marks.shown.top)
    width, height = marks.size
    return Box(box.x0 / width, box.top / height, box.x1 / width, box.bottom / height)


def _weighted_count(bands: Sequence[tuple[int, int, bool]], strip: int) -> float:
    """Counts the bands. One that lacks a neighbour on either side counts half, since it may be a chart's label."""
    places = {(x, y + drift) for x, y, _ in bands for drift in range(-_DRIFT, _DRIFT + 1)}
    return sum(1 if (x - strip, y) in places and (x + strip, y) in places else 0.5 for x, y, _ in bands)


def _text_length(marks: Marks) -> float:
    """Returns the total length of the page's text spans, in points."""
    return sum([span.x1 - span.x0 for span in marks.spans])
