"""Builds a page's facsimile for fixed-layout HTML: an image of the page, and its clickable areas."""

import io
import math

from msgspec.structs import astuple

from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import Page, Pixels
from pdffleet.convert.pdfium.images import lost_letters
from pdffleet.convert.pdfium.reading.links import read_links
from pdffleet.convert.pdfium.visibility.holes import REDACTED
from pdffleet.model.content import page as model

_CSS_PIXELS_A_POINT = 4 / 3
_DENSITY = 2  # pixels to a CSS pixel, as on a good screen: 192 dpi
_MOST_PIXELS = 8_000_000  # enough for A3, and a phone can hold several such pages decoded
_LONGEST_SIDE = 16_383  # pixels: WebP's limit

_EDGE_CONTRAST = 2  # levels of 255, between a pixel and the mean around it. Fills and gradients stay within it
_EDGE_STEP = 17  # levels of 255, which leaves 16 shades to smooth an edge: enough for the eye
_PLAIN_PAGE = 0.02  # bytes a pixel; if the lossless image is this small, a lossy one is not tried
_LOSSY_QUALITY = 75
_LOSSY_SHARE = 0.6  # of the lossless size; photographs and scans fall below it, and text does not


def of(page: Page, content: model.Page) -> model.Facsimile:
    # Whole CSS pixels, or the browser would blur the picture by stretching it a little.
    width, height = (max(1, round(side * _CSS_PIXELS_A_POINT)) for side in page.size())
    scale = min(_DENSITY, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))
    with lost_letters.restored(page) as drawn:
        pixels = drawn.render(max(1, round(width * scale)), max(1, round(height * scale)))
    return model.Facsimile(width, height, _encode(pixels), _links(page, content))


def _encode(pixels: Pixels) -> bytes:
    """Returns the page as WebP. Text is sharper and smaller in lossless WebP, once its edges have fewer shades."""
    from PIL import Image, ImageChops, ImageFilter

    image = pixels.image()
    grey = image.convert("L")
    contrast = ImageChops.difference(grey, grey.filter(ImageFilter.BoxBlur(1)))
    edges = contrast.point(lambda level: 255 if level > _EDGE_CONTRAST else 0)
    stepped = image.point(lambda level: round(level / _EDGE_STEP) * _EDGE_STEP)

    # These are the fastest settings that compress well.
    lossless, lossy = io.BytesIO(), io.BytesIO()
    Image.composite(stepped, image, edges).save(lossless, "webp", lossless=True, quality=25, method=1)
    if lossless.tell() > _PLAIN_PAGE * pixels.width * pixels.height:
        image.save(lossy, "webp", quality=_LOSSY_QUALITY, method=2)
        if lossy.tell() < _LOSSY_SHARE * lossless.tell():
            return lossy.getvalue()
    return lossless.getvalue()


def _links(page: Page, content: model.Page) -> list[model.Link]:
    """Returns the page's links. If it has hidden or redacted text, only the URLs on visible text are kept."""
    shown = frame.upright(page.visible_box(), rotation := page.rotation())
    links = read_links(page, with_destinations=True)
    runs = [run for paragraph in content.paragraphs() for line in paragraph.lines for run in line] if links else []
    if "hidden_text" in content.warnings or any(REDACTED in run.text for run in runs):
        kept = {run.link for run in runs}
        links = [(rect, target) for rect, target in links if target.startswith("#") or target in kept]
    boxes = [frame.upright(rect, rotation).moved(-shown.x0, -shown.top) for rect, _ in links]
    return [model.Link(model.Box(*astuple(box)), target) for box, (_, target) in zip(boxes, links, strict=True)]
