"""Reads what Tesseract's search for text passes over: a lone figure in a cell, a page number, now and then a line."""

import math
from collections.abc import Callable
from itertools import compress, pairwise
from statistics import median

from msgspec.structs import replace
from PIL import Image, ImageOps

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr import figures, hocr
from pdffleet.convert.ocr.figures import FIGURE
from pdffleet.convert.ocr.runs import pixels_of, runs_in
from pdffleet.convert.spatial_index import SpatialIndex

# Heights of the page's usual line.
_LOWEST, _TALLEST, _TALLEST_INITIAL = 0.5, 2.0, 7.0
_WORD_GAP, _WIDEST_SPACE = 0.8, 1.3
_THICKEST_DASH, _WIDEST_DASH = 0.25, 1.3

# Pixels.
_COARSE = 3  # at a time, in the search for ink
_BEST_HEIGHT = 26  # of a line, for the padding
_PADDING = 10  # with less around it, a lone 0 is read as O

# Of 255: a pixel of a sign, one of faint print, and a coarse one with some print in it.
_DASH, _DARK, _TOUCHED = 150, 210, 220
_DOUBTFUL, _CERTAIN = 60, 90  # Tesseract's confidence
_LONE, _SHORT, _CELL = 2, 4, 12  # characters
_TALLEST_PAIR = 2  # times its width. A taller pair of figures stands in two rows
_MOST_SCRAPS = 500
_DESCENDING = frozenset("gjpqyQ,;()[]/")

Reader = Callable[[list[Image.Image]], list[list[hocr.Line]]]


def completed(phrases: list[hocr.Line], image: Image.Image, read: Reader) -> list[hocr.Line]:
    """Each scrap of ink that no sure phrase accounts for is read by itself."""
    if not (heights := [each.height for each in phrases for word in each.words if word.confidence > _DOUBTFUL]):
        return phrases
    usual = median(heights)
    verdicts = [_is_sure(phrase, usual) and not _has_lost_a_sign(phrase, image) for phrase in phrases]
    sure = list(compress(phrases, verdicts))
    unsure = [phrase for phrase, is_sure in zip(phrases, verdicts, strict=True) if not is_sure and not phrase.angle]
    runs = _unread_ink(sure, image, usual)
    likely = [box for box in runs if _may_be_text(box, sure, usual)][:_MOST_SCRAPS]
    scraps = [box.grown(2, 2).cut_to(Box(0, 0, *image.size)) for box in likely]
    signs, bodies = zip(*[figures.without_sign(scrap, image) for scrap in scraps], strict=True) if scraps else ((), ())
    shrink = max(1, round(usual / _BEST_HEIGHT))
    cuttings = [ImageOps.autocontrast(image.crop(pixels_of(body))).reduce(shrink) for body in bodies]
    cuttings = [ImageOps.expand(cutting, _PADDING, 255) for cutting in cuttings]
    found = []
    for scrap, sign, body, lines in zip(scraps, signs, bodies, read(cuttings), strict=True):
        words = [_put_back(word, body, shrink) for line in lines for word in line.words]
        line = _with_figure_mended(hocr.Line(words, max(usual, scrap.height), 0), image)
        if len(lines) == 1 and _is_text(line, scrap, usual):
            if FIGURE.fullmatch((first := line.words[0]).text):
                line.words[0] = first._replace(text=sign + first.text, box=replace(first.box, x0=scrap.x0))
            found.append(line)
    read_again = SpatialIndex([line.box for line in found])
    standing = [each for each in unsure if not read_again.meeting(each.box)]
    kept = [_with_figure_mended(phrase, image) for phrase in sure + standing]
    return kept + found + _dashes(runs, kept + found, usual)


def _with_figure_mended(phrase: hocr.Line, image: Image.Image) -> hocr.Line:
    is_lone = not phrase.angle and len(phrase.words) == 1 and len(phrase.words[0].text) <= _LONE
    return phrase._replace(words=[figures.mended(phrase.words[0], image)]) if is_lone else phrase


def _is_text(phrase: hocr.Line, scrap: Box, usual: float) -> bool:
    text = "".join(word.text for word in phrase.words)
    if median(word.confidence for word in phrase.words) <= _DOUBTFUL:
        return False
    return len(text) == 1 and text.isupper() if scrap.height > _TALLEST * usual else any(map(str.isalnum, text))


def _has_lost_a_sign(phrase: hocr.Line, image: Image.Image) -> bool:
    """A figure with ink just before it, such as a minus or a point."""
    first, em = phrase.words[0], phrase.height
    if phrase.angle or not FIGURE.fullmatch(first.text) or first.box.x0 < em:
        return False
    before = Box(first.box.x0 - _WORD_GAP * em, first.box.top, first.box.x0 - 2, first.box.bottom)
    return before.area > 0 and any(image.crop(pixels_of(before)).histogram()[:_DASH])


def _dashes(runs: list[Box], phrases: list[hocr.Line], usual: float) -> list[hocr.Line]:
    """Those that stand for a missing figure, in a row that has others."""
    cells = SpatialIndex([each.box for each in phrases if not each.angle and FIGURE.fullmatch(each.words[0].text)])
    dashes = []
    for run in [run for run in runs if run.height <= _THICKEST_DASH * usual < run.width <= _WIDEST_DASH * usual]:
        level = cells.meeting(run.grown(math.inf, 0))
        row = [box for box in level if box.top + box.height / 4 < run.top < box.bottom - box.height / 4]
        if row and not any(box.grown(usual, 0).meets(run) for box in row):
            dashes.append(hocr.Line([hocr.Word("-", run, row[0].bottom, 100)], usual, 0))
    return dashes


def _is_sure(phrase: hocr.Line, usual: float) -> bool:
    """A column of figures may have been read as a line that runs down the page."""
    confidence, length = max(word.confidence for word in phrase.words), sum(len(word.text) for word in phrase.words)
    if phrase.angle:
        return any(word.confidence > _DOUBTFUL and len(word.text) >= _SHORT for word in phrase.words)
    if length <= _LONE:
        box = phrase.words[0].box
        is_sign = box.height < _LOWEST * usual  # a dash or a bullet, too low to be a scrap
        is_stacked = length == _LONE and box.height > _TALLEST_PAIR * box.width
        return is_sign or (confidence > _CERTAIN and not is_stacked)
    if all(FIGURE.fullmatch(word.text) for word in phrase.words):
        return min(word.confidence for word in phrase.words) > _CERTAIN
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
    """Several lines start just to its right."""
    if not _TALLEST * usual < box.height < _TALLEST_INITIAL * usual:
        return False
    beside = Box(box.x1 - usual / 2, box.top, box.x1 + 2 * usual, box.bottom)
    return sum(beside.meets(each.words[0].box) and each.words[0].box.x0 > beside.x0 for each in phrases) > 1


def _put_back(word: hocr.Word, scrap: Box, shrink: int) -> hocr.Word:
    across, down = scrap.x0 - _PADDING * shrink, scrap.top - _PADDING * shrink
    box = word.box.scaled(shrink).moved(across, down).cut_to(scrap)
    hangs = not _DESCENDING.isdisjoint(word.text)  # in so short a line, Tesseract's baseline is a guess
    return word._replace(box=box, baseline=min(word.baseline * shrink + down, box.bottom) if hangs else box.bottom)
