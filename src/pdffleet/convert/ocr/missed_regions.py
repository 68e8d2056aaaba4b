"""Reads the regions that Tesseract's layout analysis misses: a lone number in a cell, a page number, a whole line."""

import math
from itertools import compress, pairwise
from statistics import median

from PIL import Image

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr import hocr, numerals
from pdffleet.convert.ocr.numerals import CERTAIN, NUMBER
from pdffleet.convert.ocr.runs import pixels_of, runs_in
from pdffleet.convert.spatial_index import SpatialIndex

# Heights of the page's usual line.
_LOWEST, _TALLEST, _TALLEST_INITIAL = 0.42, 2.0, 7.0
_LOWEST_CAPITAL = 0.65  # anything lower may be a word in lower case
_WORD_GAP, _WIDEST_SPACE = 0.8, 1.3
_THICKEST_DASH, _WIDEST_DASH = 0.25, 1.3

_COARSE = 3  # the downscaling factor in the search for ink

# Grey levels of 255: a pixel of a sign, a pixel of faint print, and a downscaled pixel with some print in it.
_DASH, _DARK, _TOUCHED = 150, 210, 220
_DOUBTFUL = 60  # Tesseract's confidence
_LONE, _SHORT, _CELL = 2, 4, 12  # characters
_TALLEST_PAIR = 2  # times its width; a taller pair of digits stands in two rows
_MOST_REGIONS = 500


def completed(phrases: list[hocr.Line], image: Image.Image, read: numerals.Reader) -> list[hocr.Line]:
    """Returns the phrases, after reading separately each region of ink that no confident phrase accounts for."""
    if not (heights := [each.height for each in phrases for word in each.words if word.confidence > _DOUBTFUL]):
        return phrases
    usual = median(heights)
    verdicts = [_is_sure(phrase, usual) and not _is_part_of_a_number(phrase, image) for phrase in phrases]
    sure = list(compress(phrases, verdicts))
    unsure = [phrase for phrase, is_sure in zip(phrases, verdicts, strict=True) if not is_sure and not phrase.angle]
    runs = _unread_ink(sure, image, usual)
    likely = [box for box in runs if _may_be_text(box, sure, usual)][:_MOST_REGIONS]
    regions = [box.grown(2, 2).cut_to(Box(0, 0, *image.size)) for box in likely]
    found = []
    for region, words in zip(
        regions, numerals.read_closely(regions, image, read, _LOWEST_CAPITAL * usual), strict=True
    ):
        if words and _is_text(line := hocr.Line(words, max(usual, region.height), 0), region, usual):
            found.append(line)
    read_again = SpatialIndex([line.box for line in found])
    standing = [each for each in unsure if not read_again.meeting(each.box)]
    kept = sure + standing + found
    return kept + _dashes(runs, kept, usual)


def _is_text(phrase: hocr.Line, region: Box, usual: float) -> bool:
    text = "".join(word.text for word in phrase.words)
    if median(word.confidence for word in phrase.words) <= _DOUBTFUL:
        return False
    return len(text) == 1 and text.isupper() if region.height > _TALLEST * usual else any(map(str.isalnum, text))


def _is_part_of_a_number(phrase: hocr.Line, image: Image.Image) -> bool:
    """Returns whether a number has ink just beside it, which may be its minus or its remaining digits."""
    first = "".join(word.text for word in phrase.words[: 2 if phrase.words[0].text == "-" else 1])  # "-" may be a point
    if phrase.angle or not NUMBER.fullmatch(first.replace(".", "0")):
        return False
    box, gap = phrase.box, _WORD_GAP * phrase.height
    before, after = (
        Box(box.x0 - gap, box.top, box.x0 - 2, box.bottom),
        Box(box.x1 + 2, box.top, box.x1 + gap, box.bottom),
    )
    sides = [side.cut_to(Box(0, 0, *image.size)) for side in ([before, after] if len(phrase.words) == 1 else [before])]
    return any(any(image.crop(pixels_of(side)).histogram()[:_DASH]) for side in sides)


def _dashes(runs: list[Box], phrases: list[hocr.Line], usual: float) -> list[hocr.Line]:
    """Returns the dashes that stand for a missing number, in a row that has other numbers."""
    cells = SpatialIndex([each.box for each in phrases if not each.angle and NUMBER.fullmatch(each.words[0].text)])
    dashes = []
    for run in [run for run in runs if run.height <= _THICKEST_DASH * usual < run.width <= _WIDEST_DASH * usual]:
        level = cells.meeting(run.grown(math.inf, 0))
        row = [box for box in level if box.top + box.height / 4 < run.top < box.bottom - box.height / 4]
        if row and not any(box.grown(usual, 0).meets(run) for box in row):
            dashes.append(hocr.Line([hocr.Word("-", run, row[0].bottom, 100)], usual, 0))
    return dashes


def _is_sure(phrase: hocr.Line, usual: float) -> bool:
    """Returns whether a phrase needs no rereading. A column of digits may have been misread as a vertical line."""
    confidence, length = max(word.confidence for word in phrase.words), sum(len(word.text) for word in phrase.words)
    if phrase.angle:
        return any(word.confidence > _DOUBTFUL and len(word.text) >= _SHORT for word in phrase.words)
    if length <= _LONE:
        box = phrase.words[0].box
        is_sign = box.height < _LOWEST * usual  # a dash or a bullet, too low to be read again
        is_stacked = length == _LONE and box.height > _TALLEST_PAIR * box.width
        return is_sign or (confidence > CERTAIN and not is_stacked)
    if all(NUMBER.fullmatch(word.text) for word in phrase.words):
        return min(word.confidence for word in phrase.words) > CERTAIN
    return confidence > _DOUBTFUL or length > _CELL


def _unread_ink(phrases: list[hocr.Line], image: Image.Image, usual: float) -> list[Box]:
    unread = image.point(lambda level: 255 * (level >= _DARK))
    for phrase in phrases:
        boxes = [word.box for word in phrase.words]
        # Tesseract may box a word short of its last letter, which must not be read twice.
        boxes += [Box.around(pair) for pair in pairwise(boxes) if pair[1].x0 - pair[0].x1 < _WIDEST_SPACE * usual]
        for box in boxes:
            unread.paste(255, pixels_of(box.turned(phrase.angle).grown(usual / 4, 2)))
    return [run.scaled(_COARSE) for run in runs_in(unread.reduce(_COARSE), _TOUCHED, 1, _WORD_GAP * usual / _COARSE)]


def _may_be_text(box: Box, phrases: list[hocr.Line], usual: float) -> bool:
    return _LOWEST * usual <= box.height <= _TALLEST * usual or _may_be_an_initial(box, phrases, usual)


def _may_be_an_initial(box: Box, phrases: list[hocr.Line], usual: float) -> bool:
    """Returns whether the box may be a drop cap: it is tall, and several lines start just to its right."""
    if not _TALLEST * usual < box.height < _TALLEST_INITIAL * usual:
        return False
    beside = Box(box.x1 - usual / 2, box.top, box.x1 + 2 * usual, box.bottom)
    return sum(beside.meets(each.words[0].box) and each.words[0].box.x0 > beside.x0 for each in phrases) > 1
