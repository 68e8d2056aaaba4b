"""Checks each number that OCR has read against its ink, and reads a doubtful one again, enlarged.

Tesseract scales a line by its x-height. A line of digits has none, so it guesses, and then reads 4.4 as 44 or 7.5 as 15
at any resolution. Placed on a line after a guide word, the same pixels are read correctly.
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

NUMBER = re.compile(r"[-+(]?[$€£]?\.?\d[-\d.,:/]*%?\)?")
CERTAIN = 90  # Tesseract's confidence

_LIKE_A_NUMBER = re.compile(r"(?!.*(?:[^\W\d]{2}|\*)).*\d.*")  # such as "7A" for 7.4, but not "4th" or "4*"
_WELL_FORMED = re.compile(r"[-(]?[$€£]?(?:\d+|\d{1,3}(?:,\d{3})+)(?:[.,]\d+)?%?\)?")
_MISTAKEN = re.compile(r"[-:·][.]|[-:;5],|[“~]-")  # pairs of the character that Tesseract read and the shape of its ink
_PARTED = re.compile(r"[-.,(] \d|\d [-.,%)]")
# Old-style digits are as low as lower-case letters. A 1 that has a flag and no foot is read as a bracket.
_MEANT, _LONGEST_MEANT = str.maketrans("oO°©Il]", "0000111"), 2  # characters
# A sign that touches its neighbour has no shape of its own, and a small comma may have lost its tail.
_MAY_SHOW_AS = str.maketrans({"-": "-?", ".": "[.]?", ",": "[,.]?"})
_EVEN_PITCH = 1.4  # times the shortest step from glyph to glyph. A space after a comma makes it 1.6 or more
_INK = 170  # darker than this, of 255
_GUIDE = "by"  # the guide word, which shows the x-height, an ascender and a descender
_HEIGHT, _GUIDE_SIZE, _GUIDE_WIDTH = 28, 40, 76  # pixels: a digit's height, the guide's em, and its width with a space
_STRETCHES = (1.15, 1.35)  # horizontal scale for each rereading, so that it does not repeat a mistake
# Points of confidence.
_WORTH_OF_A_SIGN = 20  # Tesseract drops signs far more often than it adds any
_TRUST_IN_PROSE = 15  # among words, the first reading already had an x-height to go by
# Shares of a digit's height.
_WIDEST_GAP = 0.25  # within a number, and narrower than a space
_TALLEST_SIGN = 0.55  # a comma
_HIGHEST_POINT = 0.12  # from the baseline up to the bottom of a decimal point; a minus is higher
_DEEPEST_DIGIT = 0.4  # below the baseline, in old style
_LOWEST_DIGIT = 0.4  # in old style, or a ring of a per cent sign
_DEEPEST_POINT = 0.08  # below the baseline. A comma is deeper
_OBLONG = 1.5  # a minus is this much wider than tall
_FEWEST_IN_A_COLUMN, _REACH_IN_A_COLUMN = 2, 15  # numbers, within so many of their heights
_FEWEST_IN_DOUBT, _MOST_IN_DOUBT = 3, 0.04  # doubtful numbers: a count, and a share of the page's numbers

_Score = tuple[bool, bool, float]
Reader = Callable[[list[Image.Image]], list[list[hocr.Line]]]


def check(lines: list[hocr.Line], image: Image.Image, read: Reader) -> bool:
    """Gives each number its best reading, in place. Returns whether nearly all of them then agree with their ink."""
    count, numbers = 0, [word.box for line in lines for word in line.words if _is_number(word.text)]
    doubtful: list[tuple[list[hocr.Word], int, Box, _Score]] = []
    for words in [line.words for line in lines if not line.angle]:
        words[:] = [word for run in runs_of(words, _meets_at_a_sign) for word in _joined(run, image)]
        if len(words) == 1 and (meant := words[0].text.translate(_MEANT)) != words[0].text:
            is_meant = meant.isdigit() and len(meant) <= _LONGEST_MEANT and _is_among_numbers(words[0], numbers)
            words[0] = words[0]._replace(text=meant, confidence=100) if is_meant else words[0]
        trust = _TRUST_IN_PROSE if sum(word.text.isalpha() for word in words) > 1 else 0
        for at, word in enumerate(words):
            if _LIKE_A_NUMBER.fullmatch(word.text):
                shown = _shapes_in(box := _whole(word.box, image), image)
                words[at] = word = word._replace(text=_respelled(word.text, shown))
                confidence, count = word.confidence + trust, count + 1
                if "," in word.text and "," not in shown:  # it may be a decimal point
                    confidence = min(word.confidence, CERTAIN)
                if not (all(score := _score(word.text, confidence, shown)) and confidence > CERTAIN):
                    doubtful.append((words, at, box, score))
    for stretch in _STRETCHES:
        readings = read_closely([box for _, _, box, _ in doubtful], image, read, stretch=stretch)
        rest = []
        for (words, at, box, best), parts in zip(doubtful, readings, strict=True):
            text, confidence = "".join(part.text for part in parts), min([part.confidence for part in parts] or [0])
            text = _respelled(text, shown := _shapes_in(box, image))
            score = _score(text, confidence, shown)
            if _is_number(text) and score > best and len(runs_of(parts, _meets_at_a_sign)) == 1:
                words[at], best = words[at]._replace(text=text, confidence=confidence), score
            if not (all(best) and text == words[at].text):
                rest.append((words, at, box, best))
        doubtful = rest
    unsettled = sum(not best[1] and words[at].confidence < CERTAIN for words, at, _, best in doubtful)
    return unsettled < max(_FEWEST_IN_DOUBT, _MOST_IN_DOUBT * count)


def _is_among_numbers(word: hocr.Word, numbers: list[Box]) -> bool:
    """Returns whether the word is a cell in a column of numbers, and in a row that has other numbers."""
    column = sum(box.grown(0, _REACH_IN_A_COLUMN * box.height).meets(word.box) for box in numbers)
    is_in_row = any(box.top < word.box.bottom and word.box.top < box.bottom for box in numbers)
    return word.text == "]" or (is_in_row and column >= _FEWEST_IN_A_COLUMN)


def _respelled(text: str, shown: str) -> str:
    """Returns the text with its signs corrected from the ink's shapes, if each character has exactly one glyph."""
    if len(text) != len(shown):
        return text
    signs = [shape if _MISTAKEN.fullmatch(was + shape) else was for was, shape in zip(text, shown, strict=True)]
    respelled = "".join(signs).replace("o", "0")
    return respelled if _WELL_FORMED.fullmatch(respelled) else text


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
    """Joins the parts of a number if their pitch is even. Tesseract sees a space beside a typewriter's wide point."""
    if len(run) == 1 or not _is_number(text := "".join(word.text for word in run)):
        return run
    box = Box.around([word.box for word in run])
    steps = [right.x0 + right.x1 - left.x0 - left.x1 for left, right in pairwise(_glyphs_in(box, image))]
    is_range = any(word.text.endswith("-") for word in run[:-1]) and "-" in _shapes_in(box, image)[1:]
    is_even = steps and max(steps) < _EVEN_PITCH * min(steps) and not is_range
    return [run[0]._replace(text=text, box=box, confidence=min(word.confidence for word in run))] if is_even else run


@functools.cache
def _guide() -> Image.Image:
    guide = Image.new("L", (_GUIDE_WIDTH, 3 * _HEIGHT), 255)
    ImageDraw.Draw(guide).text((12, 2 * _HEIGHT), _GUIDE, 0, ImageFont.load_default(_GUIDE_SIZE), "ls")
    return guide


def _is_number(text: str) -> bool:
    """Returns whether the text is a number, allowing trailing punctuation and a dash for its minus."""
    return bool(NUMBER.fullmatch(re.sub("^[–—]", "-", text.rstrip(".,;"))))


def _whole(box: Box, image: Image.Image) -> Box:
    """Returns a word's box with a margin, and with any glyph that Tesseract has left outside it."""
    page = Box(0, 0, *image.size)
    glyphs = _glyphs_in(box.grown(box.height, 1).cut_to(page), image)
    runs = runs_of(glyphs, lambda run, glyph: glyph.x0 - run[-1].x1 < _WIDEST_GAP * box.height)
    own = [glyph for run in runs if any(map(box.holds_middle_of, run)) for glyph in run]
    return Box.around(own or [box]).grown(2, 2).cut_to(page)


def _score(text: str, confidence: float, shown: str) -> _Score:
    """Returns a reading's sort key: whether it is a number, whether it has the shapes `shown`, and its confidence."""
    spelled = re.sub("[^-.,]", "0", re.sub("[–—]", "-", text))
    agrees = re.fullmatch(spelled.translate(_MAY_SHOW_AS), shown)
    return _is_number(text), bool(agrees), confidence + _WORTH_OF_A_SIGN * len(spelled.replace("0", ""))


def _shapes_in(box: Box, image: Image.Image) -> str:
    """Returns a minus, a point or a comma for each low glyph, and 0 for each tall one."""
    glyphs = _glyphs_in(box, image) or [box]
    baseline, height = _baseline_and_height(glyphs)
    shapes = ""
    for glyph in glyphs:
        depth = (glyph.bottom - baseline) / max(each.height for each in glyphs)
        sign = "-" if depth < -_HIGHEST_POINT else "," if depth > _DEEPEST_POINT else "."
        if sign == "-" and depth > -_DEEPEST_DIGIT and glyph.width < _OBLONG * glyph.height:
            sign = "."  # a point, between digits that both hang below the line
        shapes += "0" if min(glyph.height, baseline - glyph.top) > _TALLEST_SIGN * height else sign
    return shapes


def _baseline_and_height(glyphs: list[Box]) -> tuple[float, float]:
    tallest = max(glyph.height for glyph in glyphs)
    tall = [glyph for glyph in glyphs if glyph.height >= _LOWEST_DIGIT * tallest]
    feet = [glyph.bottom for glyph in tall if tall[0].bottom - glyph.bottom < _DEEPEST_DIGIT * tallest]
    baseline = median_low(foot for foot in feet if foot - min(feet) < _HIGHEST_POINT * tallest)
    return baseline, max(1, baseline - min(glyph.top for glyph in tall))


def _glyphs_in(box: Box, image: Image.Image) -> list[Box]:
    """Returns the glyphs' boxes from left to right. Tracing bottom-up keeps a point apart from an overhanging 4."""
    left, _, _, bottom = pixels = pixels_of(box)
    components = runs_in(ImageOps.flip(ImageOps.autocontrast(image.crop(pixels))), _INK, 1, 0)
    glyphs = [Box(left + each.x0, bottom - each.bottom, left + each.x1, bottom - each.top) for each in components]
    glyphs = sorted([glyph for glyph in glyphs if glyph.area > 1], key=attrgetter("x0"))
    least = _LOWEST_DIGIT * max([glyph.height for glyph in glyphs], default=0)

    def is_part(parts: list[Box], glyph: Box) -> bool:
        """Returns whether the glyph overlaps the parts so far, as the three parts of a per cent sign do."""
        whole = Box.around(parts)
        return min(whole.height, glyph.height) > least and whole.x1 - glyph.x0 > min(whole.width, glyph.width) / 4

    return list(map(Box.around, runs_of(glyphs, is_part)))
