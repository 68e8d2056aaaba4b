"""Renders part of a page with and without some of its text, to measure what is visible at a position."""

import functools
from collections.abc import Sequence

from PIL import Image, ImageChops

from pdffleet.convert.marks import Box
from pdffleet.convert.pdfium.document import RGB, TRANSPARENT, Page
from pdffleet.convert.pdfium.images import raster
from pdffleet.convert.pdfium.objects import PageObject, switched
from pdffleet.convert.pdfium.text.actual_text import is_only_ink
from pdffleet.convert.pdfium.visibility.window import Window

_PIXELS_A_POINT = 2

# Levels of 255.
_FAINTEST = 8  # the contrast or the opacity at which text just fails to show
_FLAT = 24  # by which plain paper or a plain box varies

_LEAST_PAPER = 0.35  # the least share of a printed word's box that is background
_EDGES_A_LETTER = 0.6  # in each row of pixels of a printed word, at least

_IS_INK = [255 * (level > _FAINTEST) for level in range(256)]
_LEAST_CHANGE = [level * _FAINTEST // 255 for level in range(256)]  # the rim of a letter changes its pixels less
_IS_NONE = [255] + [0] * 255


class InkMasks:
    """Two masks for a group of texts: where they have ink, and where that ink does not change the rendered page."""

    def __init__(self, ink: Image.Image, before: Image.Image, after: Image.Image) -> None:
        change = functools.reduce(ImageChops.lighter, ImageChops.difference(before, after).split())
        self.ink = ink.point(_IS_INK)
        self.lost = ImageChops.darker(self.ink, ImageChops.subtract(change, ink.point(_LEAST_CHANGE)).point(_IS_NONE))


class AreaRenderer:
    """Renders one area of a page in several ways. All boxes are in unrotated coordinates, whatever its rotation."""

    def __init__(self, page: Page, area: Box, with_notes: bool) -> None:
        self._page, self._with_notes = page, with_notes
        self._window = Window(page, area, _PIXELS_A_POINT)

    def masks_of(self, rounds: Sequence[list[PageObject]]) -> list[InkMasks]:
        """Returns each round's masks. Rounds are added in turn, so that text drawn twice does not hide itself."""
        objects, masks = self._page.objects, []
        pages = [self._without([text for later in rounds[at:] for text in later]) for at in range(len(rounds) + 1)]
        with switched(objects.texts + objects.graphics, on=False):
            for texts, before, after in zip(rounds, pages, pages[1:], strict=False):
                with switched(texts, on=True):
                    masks.append(InkMasks(self._ink(), before, after))
        return masks

    def share_lost(self, masks: InkMasks, box: Box) -> float | None:
        """Returns the share of the ink in a box that does not show, or None if there is no ink."""
        ink = self._crop(masks.ink, box).histogram()[255]
        return self._crop(masks.lost, box).histogram()[255] / ink if ink else None

    def is_flat(self, box: Box) -> bool:
        darkest, lightest = self._levels(box)
        return lightest - darkest <= _FLAT

    def lightest_in(self, box: Box) -> int:
        return self._levels(box)[1]

    def has_print(self, word: Box, letters: int) -> bool:
        """Returns whether the graphics in a word's box look like print, and not a photograph, a rule or nothing."""
        image = self._crop(self._background, word)
        if (image.height > image.width) == (letters > 1):  # it runs up or down the page
            image = image.transpose(Image.Transpose.TRANSPOSE)
        levels, edges = image.histogram(), raster.edges_of(image).histogram()[255]
        paper = max(sum(levels[level : level + 2 * _FLAT]) for level in range(0, 256, _FLAT // 2))
        return paper > _LEAST_PAPER * sum(levels) and edges > _EDGES_A_LETTER * letters * image.height

    def has_text(self, box: Box) -> bool:
        return self._crop(self._all_ink, box).getbbox() is not None

    @functools.cached_property
    def _background(self) -> Image.Image:
        """The area in grey, without its text. Letters whose text a searchable PDF has blanked count as graphics."""
        return self._without([text for text in self._page.objects.texts if not is_only_ink(text)]).convert("L")

    @functools.cached_property
    def _all_ink(self) -> Image.Image:
        with switched(self._page.objects.graphics, on=False):
            return self._ink().point(_IS_INK)

    def _ink(self) -> Image.Image:
        return Image.frombytes("L", self._window.size, self._window.drawn(TRANSPARENT)[3::4])

    def _levels(self, box: Box) -> tuple[int, int]:
        levels = self._crop(self._background, box).tobytes()
        return min(levels), max(levels)

    def _without(self, texts: list[PageObject]) -> Image.Image:
        return Image.frombytes("RGB", self._window.size, self._window.without(texts, RGB, self._with_notes))

    def _crop(self, image: Image.Image, box: Box) -> Image.Image:
        return image.crop(self._window.pixels_of(box))
