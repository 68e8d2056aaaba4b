"""Finds a scan's orientation, cleans it up and runs Tesseract on it."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr import hocr, missed_regions, numerals, redactions
from pdffleet.convert.ocr.cleaning import deskewing, leaders, paper, rules
from pdffleet.convert.ocr.tesseract import Segmentation, is_vertical_language, recognise
from pdffleet.convert.pdfium.images import raster

_SURE = 70  # Tesseract's confidence. Print that is upside down stays well below it
_BEYOND_DOUBT, _CLEARLY_BETTER = 85, 10
_SAMPLE_WIDTH, _SAMPLE_HEIGHT = 3.5, 1.0  # inches of the sample that is read to test an orientation
_CLEARLY_SIDEWAYS = 1.5  # times as much print runs down the page as across it


class Reading(NamedTuple):
    """The result of OCR on one image. Its lengths are in pixels of the deskewed image."""

    dpi: float
    turn: int  # degrees clockwise by which the page was rotated to be upright
    deskewed: deskewing.Deskewed
    rules: list[Box]
    panels: list[Box]
    lines: list[hocr.Line]
    confidence: float  # the mean for a character, of 100
    has_doubtful_numbers: bool


def read(image: Image.Image, dpi: float, language: str) -> Reading:
    """Runs OCR on an image. Other orientations are tried only if the print suggests them, or upright reads badly."""
    scan = _Scan(image, dpi, language)
    turns = [0] if is_vertical_language(language) else scan.likely_turns()
    first = scan.read(scan.likeliest(turns) if len(turns) > 1 else 0)
    if first.confidence >= _SURE:
        return first
    turn = scan.likeliest([first.turn, *(turn for turn in (0, 180, 90, 270) if turn != first.turn)])
    return first if turn == first.turn else max(first, scan.read(turn), key=lambda each: each.confidence)


def confidence_of(lines: Sequence[hocr.Line]) -> float:
    words = [word for line in lines for word in line.words]
    return sum(len(word.text) * word.confidence for word in words) / max(1, sum(len(word.text) for word in words))


class _Scan:
    def __init__(self, image: Image.Image, dpi: float, language: str) -> None:
        self._image, self._dpi, self._language = image, dpi, language
        self._thumbnail = raster.thumbnail_of(image, dpi)
        self._sampled: dict[int, float] = {}

    def likely_turns(self) -> list[int]:
        """Returns the rotations that the shapes of the print suggest, the likeliest first."""
        across, down = (raster.bands_of_print(_turned(self._thumbnail, turn)) for turn in (0, 90))
        if len(down) > _CLEARLY_SIDEWAYS * len(across):
            return [270, 90, 0] if _looks_upside_down(down) else [90, 270, 0]
        return [0, 180] if _looks_upside_down(across) else [0]

    def likeliest(self, turns: list[int]) -> int:
        """Returns the rotation at which a sample reads best, or the first unless another is clearly better."""
        for turn in turns:
            if turn not in self._sampled:
                self._sampled[turn] = self._confidence_in_sample(turn)
            if self._sampled[turn] >= _BEYOND_DOUBT:
                return turn
        best = max(turns, key=self._sampled.__getitem__)
        return best if self._sampled[best] > self._sampled[turns[0]] + _CLEARLY_BETTER else turns[0]

    def read(self, turn: int) -> Reading:
        deskewed = deskewing.of_sheet(_turned(self._image, turn), _turned(self._thumbnail, turn))
        panels = paper.clear_panels(deskewed.image, self._dpi)
        image = paper.whitened(deskewed.image, self._dpi)
        ruled, bars = rules.rules_in(image, self._dpi), redactions.bars_in(image, self._dpi)
        deskewed = deskewed._replace(image=rules.without(image, ruled + bars + leaders.leaders_in(image, self._dpi)))
        [lines] = recognise([deskewed.image], self._dpi, self._language, Segmentation.PAGE)
        confidence, has_doubtful_numbers = confidence_of(lines), False
        if confidence >= _SURE and not is_vertical_language(self._language):
            lines = missed_regions.completed(lines, deskewed.image, self._read_lines)
            has_doubtful_numbers = not numerals.check(lines, deskewed.image, self._read_lines)
        lines = redactions.marked(lines, bars)
        ruled += rules.edges_in_grids(panels, ruled, self._dpi)
        return Reading(self._dpi, turn, deskewed, ruled, panels, lines, confidence, has_doubtful_numbers)

    def _read_lines(self, images: list[Image.Image]) -> list[list[hocr.Line]]:
        return recognise(images, self._dpi, self._language, Segmentation.LINE)

    def _confidence_in_sample(self, turn: int) -> float:
        thumbnail, image = _turned(self._thumbnail, turn), _turned(self._image, turn)
        if bands := raster.bands_of_print(thumbnail):
            x, y = (image.width / thumbnail.width * coordinate for coordinate in _busiest(bands)[:2])
            across, down = _SAMPLE_WIDTH * self._dpi / 2, _SAMPLE_HEIGHT * self._dpi / 2
            box = Box(x - across, y - down, x + across, y + down).cut_to(Box(0, 0, *image.size))
            image = image.crop((box.x0, box.top, box.x1, box.bottom))
        elif raster.bands_of_print(_turned(thumbnail, 90)):
            return 0
        sample = deskewing.deskewed(image, deskewing.slope_of_lines(thumbnail)).image
        sample = paper.whitened(sample, self._dpi)
        sample = rules.without(sample, rules.rules_in(sample, self._dpi))
        return confidence_of(recognise([sample], self._dpi, self._language, Segmentation.BLOCK)[0])


def _turned(image: Image.Image, turn: int) -> Image.Image:
    return image.rotate(-turn, expand=True)


def _looks_upside_down(bands: list[raster.Band]) -> bool:
    return 2 * sum(band.top_heavy for band in bands) < len(bands)


def _busiest(bands: list[raster.Band]) -> raster.Band:
    """Returns a band from the square inch that has the most bands."""
    squares: dict[tuple[int, int], list[raster.Band]] = {}
    for band in bands:
        squares.setdefault((band.x // raster.THUMBNAIL_DPI, band.y // raster.THUMBNAIL_DPI), []).append(band)
    fullest = max(squares.values(), key=len)
    return fullest[len(fullest) // 2]
