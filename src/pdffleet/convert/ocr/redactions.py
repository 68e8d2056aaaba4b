"""Finds the black bars that hide words in a scan. Tesseract would misread them as letters."""

from PIL import Image

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr import hocr
from pdffleet.convert.ocr.runs import pixels_of, runs_in
from pdffleet.convert.pdfium.visibility.holes import REDACTED

_BLACK, _SOLID = 80, 0.95  # a level of 255, and the share of a bar that is darker
_SHORTEST, _LOWEST, _TALLEST, _THINNEST_STEM = 0.25, 0.08, 0.35, 0.05  # inches
_MOST_HEIGHT = 2  # times that of its line
_FEWEST_WORDS_AROUND, _FEWEST_WORDS_BESIDE = 3, 6  # on both its sides, or on one. A chart's label has fewer


def bars_in(image: Image.Image, dpi: float) -> list[Box]:
    """Returns the solid black bars. Unlike the arm of a large letter, a bar has no stem above or below it."""

    def is_bar(box: Box) -> bool:
        core = box.grown(-2, -2)
        sides = [image.crop(pixels_of(Box(box.x0, y, box.x1, y + 1))) for y in (box.top - 3, box.bottom + 2)]
        is_solid = sum(image.crop(pixels_of(core)).histogram()[:_BLACK]) > _SOLID * core.area
        return is_solid and not any(runs_in(side, _BLACK, _THINNEST_STEM * dpi, 0) for side in sides)

    runs = runs_in(image, _BLACK, _SHORTEST * dpi, 0)
    return [box for box in runs if max(4, _LOWEST * dpi) < box.height < _TALLEST * dpi and is_bar(box)]


def marked(lines: list[hocr.Line], bars: list[Box]) -> list[hocr.Line]:
    """Returns the lines, with each bar that lies in a line of print inserted as the word REDACTED."""
    for bar in bars:
        reach = bar.grown(bar.height, -bar.height / 3)
        beside = [line for line in lines if not line.angle and reach.meets(line.box)]
        words = [word for line in beside for word in line.words]
        sides = {word.box.x0 < bar.x0 for word in words}
        fewest = _FEWEST_WORDS_AROUND if len(sides) > 1 else _FEWEST_WORDS_BESIDE
        if len(words) >= fewest and bar.height < _MOST_HEIGHT * beside[0].height:
            words = sorted([*words, hocr.Word(REDACTED, bar, words[0].baseline, 100)], key=lambda word: word.box.x0)
            whole = beside[0]._replace(words=words)
            lines = [whole if line is beside[0] else line for line in lines if line not in beside[1:]]
    return lines
