"""Renders part of a page at a chosen scale."""

import math

from pdffleet.convert.marks import Box
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.images import jpeg
from pdffleet.convert.pdfium.objects import PageObject, switched

_MOST_PIXELS = 2_000_000  # an A4 page fits at two pixels a point
_MARGIN = 4  # points around the area


class Window:
    """An area of a page to render. All boxes are in unrotated coordinates, whatever the page's rotation."""

    def __init__(self, page: Page, area: Box, pixels_a_point: float) -> None:
        self.page, self._rotation = page, page.rotation()
        shown = frame.upright(page.visible_box(), self._rotation)
        self._area = area = area.grown(_MARGIN, _MARGIN).turned(-self._rotation).cut_to(shown)
        self._scale = min(pixels_a_point, math.sqrt(_MOST_PIXELS / max(area.area, 1)))
        self.size = math.ceil(area.width * self._scale) or 1, math.ceil(area.height * self._scale) or 1
        left, top, right, bottom = self._rounded(shown)
        self._place = left, top, right - left, bottom - top

    def without(self, objects: list[PageObject], bytes_a_pixel: int, with_notes: bool = False) -> bytearray:
        """Renders the window with these objects left out, and returns its pixels."""
        with jpeg.reduced(self.page, *self._place[2:], excluding=objects), switched(objects, on=False):
            return self.drawn(bytes_a_pixel, with_notes)

    def drawn(self, bytes_a_pixel: int, with_notes: bool = False) -> bytearray:
        pixels = self.page.draw(*self.size, self._place, bytes_a_pixel, with_notes)
        self.page.document.source.check()
        return pixels

    def pixels_of(self, box: Box) -> tuple[int, int, int, int]:
        """Returns a box's left, top, right and bottom in pixels: at least one pixel, and none outside the window."""
        left, top, right, bottom = self._rounded(box.turned(-self._rotation) if self._rotation else box)
        width, height = self.size
        left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
        return left, top, min(max(right, left + 1), width), min(max(bottom, top + 1), height)

    def _rounded(self, box: Box) -> tuple[int, int, int, int]:
        x, y, scale = self._area.x0, self._area.top, self._scale
        left, top, right, bottom = box.x0 - x, box.top - y, box.x1 - x, box.bottom - y
        return round(left * scale), round(top * scale), round(right * scale), round(bottom * scale)
