"""Drawings of part of a page, with and without some of its text, and what they show at a place."""

import contextlib
import functools
import math
from collections.abc import Sequence

from PIL import Image, ImageChops

from pdffleet.convert.marks import Box
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import RGB, TRANSPARENT, Page
from pdffleet.convert.pdfium.images import jpeg, raster
from pdffleet.convert.pdfium.objects import PageObject, switched

_PIXELS_A_POINT = 2
_MOST_PIXELS = 2_000_000  # all of an A4 page fits
_MARGIN = 4  # points around the area

# Levels of 255.
_FAINTEST = 12  # the contrast or the opacity at which text just fails to show
_FLAT = 24  # by which plain paper or a plain box varies
_DARKEST_GREY = 90  # a darker box blacks its text out

_LEAST_PAPER = 0.35  # of a printed word's box
_EDGES_A_LETTER = 0.6  # in each row of pixels of a printed word, at least

_IS_INK = [255 * (level > _FAINTEST) for level in range(256)]
_LEAST_CHANGE = [level * _FAINTEST // 255 for level in range(256)]  # the rim of a letter changes its pixels less
_IS_NONE = [255] + [0] * 255


class Proof:
    """Where some texts have ink, and where that ink does not change the page."""

    def __init__(self, ink: Image.Image, before: Image.Image, after: Image.Image) -> None:
        change = functools.reduce(ImageChops.lighter, ImageChops.difference(before, after).split())
        self.ink = ink.point(_IS_INK)
        self.lost = ImageChops.darker(self.ink, ImageChops.subtract(change, ink.point(_LEAST_CHANGE)).point(_IS_NONE))


class Proofs:
    """All boxes are upright for level text, whatever the page's rotation."""

    def __init__(self, page: Page, area: Box, with_notes: bool) -> None:
        self._page, self._with_notes, self._rotation = page, with_notes, page.rotation()
        shown = frame.upright(page.visible_box(), self._rotation)
        self._area = area = area.grown(_MARGIN, _MARGIN).turned(-self._rotation).cut_to(shown)
        self._scale = scale = min(_PIXELS_A_POINT, math.sqrt(_MOST_PIXELS / max(area.area, 1)))
        self._size = math.ceil(area.width * scale) or 1, math.ceil(area.height * scale) or 1
        left, top, right, bottom = (round(side) for side in self._in_pixels(shown))
        self._place = left, top, right - left, bottom - top

    def of(self, rounds: Sequence[list[PageObject]]) -> list[Proof]:
        """Adds the texts to the page round by round, so that one that is drawn twice does not hide itself."""
        objects, proofs = self._page.objects, []
        pages = [self._without([text for later in rounds[at:] for text in later]) for at in range(len(rounds) + 1)]
        with switched(objects.texts + objects.graphics, on=False):
            for texts, before, after in zip(rounds, pages, pages[1:], strict=False):
                with switched(texts, on=True):
                    pixels = self._page.draw(*self._size, self._place, TRANSPARENT, with_notes=False)
                proofs.append(Proof(Image.frombytes("L", self._size, pixels[3::4]), before, after))
        return proofs

    def share_lost(self, proof: Proof, box: Box) -> float | None:
        """Returns the share of the ink in a box that does not show, or None if there is no ink."""
        ink = self._crop(proof.ink, box).histogram()[255]
        return self._crop(proof.lost, box).histogram()[255] / ink if ink else None

    def is_flat(self, box: Box) -> bool:
        darkest, lightest = self._levels(box)
        return lightest - darkest <= _FLAT

    def is_black(self, box: Box) -> bool:
        return self.is_flat(box) and self._levels(box)[1] < _DARKEST_GREY

    def has_print(self, word: Box, letters: int) -> bool:
        """Tells whether the graphics show strokes on paper there, and not a photograph, a rule or nothing."""
        image = self._crop(self._ground, word)
        if (image.height > image.width) == (letters > 1):  # it runs up or down the page
            image = image.transpose(Image.Transpose.TRANSPOSE)
        levels, edges = image.histogram(), raster.edges_of(image).histogram()[255]
        paper = max(sum(levels[level : level + 2 * _FLAT]) for level in range(0, 256, _FLAT // 2))
        return paper > _LEAST_PAPER * sum(levels) and edges > _EDGES_A_LETTER * letters * image.height

    def differ(self, one: Box, other: Box) -> bool:
        """Tells whether the graphics have a mark in one of two places that the other lacks."""
        return math.dist(self._levels(one), self._levels(other)) > _FLAT

    @functools.cached_property
    def _ground(self) -> Image.Image:
        """The page with no text, in grey."""
        return self._without(self._page.objects.texts).convert("L")

    def _levels(self, box: Box) -> tuple[int, int]:
        levels = self._crop(self._ground, box).tobytes()
        return min(levels), max(levels)

    def _without(self, texts: list[PageObject]) -> Image.Image:
        with contextlib.ExitStack() as changes:
            changes.enter_context(switched(texts, on=False))
            changes.enter_context(jpeg.reduced(self._page, *self._place[2:]))
            pixels = self._page.draw(*self._size, self._place, RGB, self._with_notes)
        self._page.document.source.check()
        return Image.frombytes("RGB", self._size, pixels)

    def _crop(self, image: Image.Image, box: Box) -> Image.Image:
        """Returns at least one pixel, and none from outside the image."""
        left, top, right, bottom = map(round, self._in_pixels(box.turned(-self._rotation) if self._rotation else box))
        left, top = min(max(left, 0), image.width - 1), min(max(top, 0), image.height - 1)
        return image.crop((left, top, min(max(right, left + 1), image.width), min(max(bottom, top + 1), image.height)))

    def _in_pixels(self, box: Box) -> tuple[float, float, float, float]:
        box = box.moved(-self._area.x0, -self._area.top).scaled(self._scale)
        return box.x0, box.top, box.x1, box.bottom
