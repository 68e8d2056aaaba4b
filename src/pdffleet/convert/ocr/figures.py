"""Checks each number against its ink, and reads a doubtful one again, more closely.

Tesseract scales a line by the height of its small letters. A line of figures has none, so it guesses, and then reads
4.4 as 44 or 7.5 as 15 at any resolution. Set on a line after a word, the same pixels are read right.
"""

import functools
import re
from collections.abc import Callable
from itertools import pairwise
from operator import attrgetter
from statistics import median_low

from PIL import Image, ImageDraw, ImageFont, ImageOps

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr import hocr
from pdffleet.convert.ocr.runs import pixels_of, runs_in
from pdffleet.convert.sequences import runs_of

FIGURE = re.compile(r"[-+(]?[$€£]?\.?\d[-\d.,:/]*%?\)?")
CERTAIN = 90  # Tesseract's confidence

_LIKE_A_FIGURE = re.compile(r"(?!.*(?:[^\W\d]{2}|\*)).*\d.*")  # such as "7A" for 7.4, but not "4th" or "4*"
_PARTED = re.compile(r"[.,(] \d|\d [-.,%)]")
# A sign that touches its neighbour has no shape of its own, and a small comma may have lost its tail.
_MAY_SHOW_AS = str.maketrans({"-": "-?", ".": "[.]?", ",": "[,.]?"})
_EVEN_PITCH = 1.4  # times the shortest step from glyph to glyph. A space after a comma makes it 1.6 or more
_INK = 170  # darker than this, of 255
_GUIDE = "by"  # it shows the height of small letters, ascenders and descenders
_HEIGHT, _GUIDE_SIZE, _GUIDE_WIDTH = 28, 40, 76  # pixels: of a figure, of an em, and up to the end of a space
_STRETCHES = (1.15, 1.35)  # for each further reading, so that it does not repeat a mistake
# Points of confidence.
_WORTH_OF_A_SIGN = 20  # Tesseract drops signs far more often than it adds any
_TRUST_IN_PROSE = 15  # among words, the first reading had its guide
# Shares of a figure's height.
_WIDEST_GAP = 0.25  # within a number, and narrower than a space
_TALLEST_SIGN = 0.55  # a comma
_HIGHEST_POINT = 0.12  # from the baseline up to the foot of a point. A minus is higher
_DEEPEST_POINT = 0.08  # below the baseline. A comma is deeper

_Merit = tuple[bool, bool, float]
Reader = Callable[[list[Image.Image]], list[list[hocr.Line]]]


def check(lines: list[hocr.Line], image: Image.Image, read: Reader) -> None:
    """Gives each number its best reading, in place."""
    doubtful: list[tuple[list[hocr.Word], int, Box, _Merit]] = []
    for words in [line.words for line in lines if not line.angle]:
        words[:] = [word for run in runs_of(words, _meets_at_a_sign) for word in _joined(run, image)]
        if [word.text for word in words] == ["]"]:  # alone in a cell, it is a 1 that has a flag and no foot
            words[0] = words[0]._replace(text="1")
        trust = _TRUST_IN_PROSE if sum(word.text.isalpha() for word in words) > 1 else 0
        for at, word in enumerate(words):
            if _LIKE_A_FIGURE.fullmatch(word.text):
                shown = _shapes_in(box := _whole(word.box, image), image)
                confidence = word.confidence + trust
                if "," in word.text and "," not in shown:  # it may be a point
                    confidence = min(word.confidence, CERTAIN)
                if not (all(merit := _merit(word.text, confidence, shown)) and confidence > CERTAIN):
                    doubtful.append((words, at, box, merit))
    for stretch in _STRETCHES:
        readings = read_closely([box for _, _, box, _ in doubtful], image, read, stretch=stretch)
        rest = []
        for (words, at, box, best), parts in zip(doubtful, readings, strict=True):
            text, confidence = "".join(part.text for part in parts), min([part.confidence for part in parts] or [0])
            merit = _merit(text, confidence, _shapes_in(box, image))
            if _is_a_figure(text) and merit > best and len(runs_of(parts, _meets_at_a_sign)) == 1:
                words[at], best = words[at]._replace(text=text, confidence=confidence), merit
            if not (all(best) and text == words[at].text):
                rest.append((words, at, box, best))
        doubtful = rest


def read_closely(
    boxes: list[Box], image: Image.Image, read: Reader, least_height: float = 1, stretch: float = 1
) -> list[list[hocr.Word]]:
    """Returns the words in each box, which is enlarged and set after a guide word on a line of its own."""
    strips, places = [], []
    for box in boxes:
        baseline, height = _baseline_and_height(_glyphs_in(box, image) or [box])
        scale = _HEIGHT / max(height, least_height)
        size = max(1, round(box.width * scale * stretch)), max(1, round(box.height * scale))
        cutting = ImageOps.autocontrast(image.crop(pixels_of(box))).resize(size, Image.Resampling.BICUBIC)
        strips.append(strip := Image.new("L", (_GUIDE_WIDTH + cutting.width + _HEIGHT, 3 * _HEIGHT), 255))
        strip.paste(_guide())
        strip.paste(cutting, (_GUIDE_WIDTH, round(2 * _HEIGHT - (baseline - box.top) * scale)))
        places.append((box, baseline, scale))

    def put_back(word: hocr.Word, box: Box, baseline: float, scale: float) -> hocr.Word:
        x0, x1 = (box.x0 + (x - _GUIDE_WIDTH) / scale / stretch for x in (word.box.x0, word.box.x1))
        place = Box(x0, box.top, x1, box.bottom).cut_to(box)
        return word._replace(box=Box.around(_glyphs_in(place, image) or [place]), baseline=baseline)

    return [
        [put_back(word, *place) for line in lines for word in line.words if word.box.x0 > _GUIDE_WIDTH - _HEIGHT]
        for place, lines in zip(places, read(strips), strict=True)
    ]


def _meets_at_a_sign(run: list[hocr.Word], word: hocr.Word) -> bool:
    is_near = word.box.x0 - run[-1].box.x1 < max(word.box.height, run[-1].box.height)
    return is_near and bool(_PARTED.search(f"{run[-1].text} {word.text}"))


def _joined(run: list[hocr.Word], image: Image.Image) -> list[hocr.Word]:
    """A typewriter's point is as wide as a figure, so Tesseract sees a space beside it. A real one breaks the pitch."""
    if len(run) == 1 or not _is_a_figure(text := "".join(word.text for word in run)):
        return run
    box = Box.around([word.box for word in run])
    steps = [right.x0 + right.x1 - left.x0 - left.x1 for left, right in pairwise(_glyphs_in(box, image))]
    is_even = steps and max(steps) < _EVEN_PITCH * min(steps)
    return [run[0]._replace(text=text, box=box, confidence=min(word.confidence for word in run))] if is_even else run


@functools.cache
def _guide() -> Image.Image:
    guide = Image.new("L", (_GUIDE_WIDTH, 3 * _HEIGHT), 255)
    ImageDraw.Draw(guide).text((12, 2 * _HEIGHT), _GUIDE, 0, ImageFont.load_default(_GUIDE_SIZE), "ls")
    return guide


def _is_a_figure(text: str) -> bool:
    """It may end a clause, and its minus may be a dash."""
    return bool(FIGURE.fullmatch(re.sub("^[–—]", "-", text.rstrip(".,;"))))


def _whole(box: Box, image: Image.Image) -> Box:
    """Returns a word's box with a margin, and with any glyph that Tesseract has left outside it."""
    page = Box(0, 0, *image.size)
    glyphs = _glyphs_in(box.grown(box.height, 1).cut_to(page), image)
    runs = runs_of(glyphs, lambda run, glyph: glyph.x0 - run[-1].x1 < _WIDEST_GAP * box.height)
    own = [glyph for run in runs if any(map(box.holds_middle_of, run)) for glyph in run]
    return Box.around(own or [box]).grown(2, 2).cut_to(page)


def _merit(text: str, confidence: float, shown: str) -> _Merit:
    """A reading is better if it is a number, then if it has the shapes that are `shown`, and then if it is sure."""
    spelled = re.sub("[^-.,]", "0", re.sub("[–—]", "-", text))
    agrees = re.fullmatch(spelled.translate(_MAY_SHOW_AS), shown)
    return _is_a_figure(text), bool(agrees), confidence + _WORTH_OF_A_SIGN * len(spelled.replace("0", ""))


def _shapes_in(box: Box, image: Image.Image) -> str:
    """Returns a minus, a point or a comma for each low glyph, and 0 for each tall one."""
    glyphs = _glyphs_in(box, image) or [box]
    baseline, height = _baseline_and_height(glyphs)
    shapes = ""
    for glyph in glyphs:
        depth = (glyph.bottom - baseline) / height
        sign = "-" if depth < -_HIGHEST_POINT else "," if depth > _DEEPEST_POINT else "."
        shapes += "0" if glyph.height > _TALLEST_SIGN * height else sign
    return shapes


def _baseline_and_height(glyphs: list[Box]) -> tuple[float, float]:
    tallest = max(glyph.height for glyph in glyphs)
    tall = [glyph for glyph in glyphs if glyph.height >= _TALLEST_SIGN * tallest]
    baseline = median_low(glyph.bottom for glyph in tall)
    return baseline, max(1, baseline - min(glyph.top for glyph in tall))


def _glyphs_in(box: Box, image: Image.Image) -> list[Box]:
    """Returns them from left to right. Tracing them from the foot up keeps a point apart from a 4 that overhangs it."""
    left, _, _, bottom = pixels = pixels_of(box)
    blots = runs_in(ImageOps.flip(ImageOps.autocontrast(image.crop(pixels))), _INK, 1, 0)
    glyphs = [Box(left + each.x0, bottom - each.bottom, left + each.x1, bottom - each.top) for each in blots]
    return sorted([glyph for glyph in glyphs if glyph.area > 1], key=attrgetter("x0"))
