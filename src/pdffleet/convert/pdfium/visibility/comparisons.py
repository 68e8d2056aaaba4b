"""Finds which way a sign such as < points in right-to-left text. PDFs store either the drawn or the logical sign."""

from pdffleet.convert.characters import COMPARISONS, RIGHT_TO_LEFT
from pdffleet.convert.marks import Box, Span, Word
from pdffleet.convert.pdfium.document import TRANSPARENT, Page
from pdffleet.convert.pdfium.objects import switched
from pdffleet.convert.pdfium.visibility.window import Window

_OPEN_TO_THE_RIGHT = "<≤⩽≪"
_HEIGHT = 0.7  # ems above the baseline, which hold the sign and nothing of the line before
_PIXELS_AN_EM = 40
_SOLID = 100  # opacity, of 255
_MOST_SIGNS = 300


def signs_in_doubt(spans: list[Span]) -> list[Word]:
    """Returns the comparison signs that are words by themselves, if the page has any right-to-left text."""
    signs = [span for span in spans if len(span.text) == 1 and ord(span.text) in COMPARISONS]
    return signs[:_MOST_SIGNS] if signs and any(RIGHT_TO_LEFT.search(span.text) for span in spans) else []


def set_as_drawn(signs: list[Word], page: Page) -> None:
    """Sets each sign's text to the sign that is drawn. Its highest ink is on its open side."""
    with switched(page.objects.graphics, on=False):
        for sign in signs:
            box = Box(sign.x0, sign.y - _HEIGHT * sign.size, sign.x1, sign.y).turned(sign.angle)
            window = Window(page, box, _PIXELS_AN_EM / sign.size)
            left, top, right, bottom = window.pixels_of(box.grown(-box.width / 10, 0))
            ink, width = window.drawn(TRANSPARENT)[3::4], window.size[0]
            inked = (x for y in range(top, bottom) for x in range(left, right) if ink[y * width + x] > _SOLID)
            if sign.angle == page.rotation() and (highest := next(inked, None)) is not None:
                if (2 * highest > left + right) != (sign.text in _OPEN_TO_THE_RIGHT):
                    sign.text = sign.text.translate(COMPARISONS)
