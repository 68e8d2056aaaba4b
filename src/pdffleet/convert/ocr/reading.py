"""Finds which way up a scan is, and has it read."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr import figures, hocr, leftovers, redactions
from pdffleet.convert.ocr.cleaning import leaders, levelling, paper, rules
from pdffleet.convert.ocr.tesseract import Segmentation, is_for_columns, recognise
from pdffleet.convert.pdfium.images import raster

_SURE = 70  # Tesseract's confidence. Print that is upside down stays well below it
_BEYOND_DOUBT, _CLEARLY_BETTER = 85, 10
_SAMPLE_WIDTH, _SAMPLE_HEIGHT = 3.5, 1.0  # inches
_CLEARLY_SIDEWAYS = 1.5  # times as much print runs down the page as across it


class Reading(NamedTuple):
    """Its lengths are pixels of the level image."""

    dpi: float
    turn: int  # degrees clockwise, by which the page was turned upright
    level: levelling.Level
    rules: list[Box]
    panels: list[Box]
    lines: list[hocr.Line]
    confidence: float  # the mean for a character, of 100
    has_doubtful_figures: bool


def read(image: Image.Image, dpi: float, language: str) -> Reading:
    """Most scans are upright, so other ways are tried only where the print suggests them, or reads badly."""
    scan = _Scan(image, dpi, language)
    turns = [0] if is_for_columns(language) else scan.turns_by_looks()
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
        self._survey = raster.survey_of(image, dpi)
        self._sampled: dict[int, float] = {}

    def turns_by_looks(self) -> list[int]:
        """The likeliest first."""
        across, down = (raster.bands_of_print(_turned(self._survey, turn)) for turn in (0, 90))
        if len(down) > _CLEARLY_SIDEWAYS * len(across):
            return [270, 90, 0] if _looks_upside_down(down) else [90, 270, 0]
        return [0, 180] if _looks_upside_down(across) else [0]

    def likeliest(self, turns: list[int]) -> int:
        """In doubt, the first."""
        for turn in turns:
            if turn not in self._sampled:
                self._sampled[turn] = self._confidence_in_sample(turn)
            if self._sampled[turn] >= _BEYOND_DOUBT:
                return turn
        best = max(turns, key=self._sampled.__getitem__)
        return best if self._sampled[best] > self._sampled[turns[0]] + _CLEARLY_BETTER else turns[0]

    def read(self, turn: int) -> Reading:
        level = levelling.of_sheet(_turned(self._image, turn), _turned(self._survey, turn))
        panels = paper.clear_panels(level.image, self._dpi)
        image = paper.whitened(level.image, self._dpi)
        ruled, bars = rules.rules_in(image, self._dpi), redactions.bars_in(image, self._dpi)
        level = level._replace(image=rules.without(image, ruled + bars + leaders.leaders_in(image, self._dpi)))
        [lines] = recognise([level.image], self._dpi, self._language, Segmentation.PAGE)
        confidence, has_doubtful_figures = confidence_of(lines), False
        if confidence >= _SURE and not is_for_columns(self._language):
            lines = leftovers.completed(lines, level.image, self._read_lines)
            has_doubtful_figures = not figures.check(lines, level.image, self._read_lines)
        lines = redactions.marked(lines, bars)
        ruled += rules.edges_in_grids(panels, ruled, self._dpi)
        return Reading(self._dpi, turn, level, ruled, panels, lines, confidence, has_doubtful_figures)

    def _read_lines(self, images: list[Image.Image]) -> list[list[hocr.Line]]:
        return recognise(images, self._dpi, self._language, Segmentation.LINE)

    def _confidence_in_sample(self, turn: int) -> float:
        survey, image = _turned(self._survey, turn), _turned(self._image, turn)
        if bands := raster.bands_of_print(survey):
            x, y = (image.width / survey.width * coordinate for coordinate in _busiest(bands)[:2])
            across, down = _SAMPLE_WIDTH * self._dpi / 2, _SAMPLE_HEIGHT * self._dpi / 2
            box = Box(x - across, y - down, x + across, y + down).cut_to(Box(0, 0, *image.size))
            image = image.crop((box.x0, box.top, box.x1, box.bottom))
        elif raster.bands_of_print(_turned(survey, 90)):
            return 0
        sample = levelling.levelled(image, levelling.slope_of_lines(survey)).image
        sample = paper.whitened(sample, self._dpi)
        sample = rules.without(sample, rules.rules_in(sample, self._dpi))
        return confidence_of(recognise([sample], self._dpi, self._language, Segmentation.BLOCK)[0])


def _turned(image: Image.Image, turn: int) -> Image.Image:
    return image.rotate(-turn, expand=True)


def _looks_upside_down(bands: list[raster.Band]) -> bool:
    return 2 * sum(band.top_heavy for band in bands) < len(bands)


def _busiest(bands: list[raster.Band]) -> raster.Band:
    """One from the square inch that has the most."""
    squares: dict[tuple[int, int], list[raster.Band]] = {}
    for band in bands:
        squares.setdefault((band.x // raster.SURVEY_DPI, band.y // raster.SURVEY_DPI), []).append(band)
    fullest = max(squares.values(), key=len)
    return fullest[len(fullest) // 2]
