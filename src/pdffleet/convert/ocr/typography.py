"""Measures the font size and weight of OCR's words from their ink. Layout needs them, and Tesseract gives neither."""

import itertools
import math
import re
from collections import Counter
from statistics import median

from PIL import Image, ImageChops

from pdffleet.convert.characters import UNSPACED
from pdffleet.convert.marks import Box, Word
from pdffleet.convert.ocr import hocr, misreadings
from pdffleet.convert.ocr.runs import pixels_of
from pdffleet.model.content.page import PLAIN, Style

_BOLD = Style(bold=True)
_LOGO = Style(pictorial=True)  # given the body's font size, so that it is neither a heading nor the title
_TALL = re.compile("[A-Zbdfhkl0-9А-Я]")
_TALLER = re.compile(r"[(){}\[\]|/À-ÞĀ-žЁЙ$]")
_FULL_WIDTH = "()?!:"  # among ideographs, though Tesseract gives their narrow forms

# Ems.
_TALL_LETTER = 0.7  # a capital or an ascender, in most faces
_LINE_HEIGHT = 0.92  # from ascenders to descenders
_ASCENT, _DESCENT = 0.8, 0.22
_BEARING = 0.04  # between a word's ink and its edge

_SAME_SIZE = 0.11  # relative difference in size: about one pixel, in small print
_SAME_SIZE_OF_FEW_WORDS, _FEW_WORDS = 0.15, 2
_HEAVIER = 1.27  # a bold stroke is this many times the page's usual stroke for its size
_HEAVIER_ALONE = 1.38  # higher for a single word, which is measured less reliably


def words_of(lines: list[hocr.Line], image: Image.Image) -> list[Word]:
    """Returns the lines' words with their font size and style. Lengths are in pixels, and angles are the image's."""
    ink = image.point(lambda level: 255 * (level < 150))
    corrected = [misreadings.corrected(line, _size_of(line), ink) for line in lines]
    phrases = [phrase for phrase in corrected if not misreadings.is_noise(phrase)]
    sizes = _evened([_size_of(phrase) for phrase in phrases], [len(phrase.words) for phrase in phrases])
    styles = [_BOLD if is_bold else PLAIN for is_bold in _bold_among(phrases, sizes, ink)]
    usual = median([size for phrase, size in zip(phrases, sizes, strict=True) for _ in phrase.words] or [1])
    for at, phrase in enumerate(phrases):
        if misreadings.is_logo(phrase, sizes[at] / usual):
            sizes[at], styles[at] = usual, _LOGO
    return list(itertools.chain(*map(_placed_words, phrases, sizes, styles)))


def body_of(word: Word, margin: float = 0) -> Box:
    """Returns the word's bounding box in the unrotated page's coordinates, whatever the word's angle."""
    box = Box(word.x0, word.y - _ASCENT * word.size, word.x1, word.y + _DESCENT * word.size)
    return box.grown(margin * word.size, 0).turned(word.angle)


def core_of(word: Word) -> Box:
    """Returns the middle third of the word's box, which its neighbours do not reach."""
    body = body_of(word)
    return body.grown(-body.width / 3, -body.height / 3)


def _size_of(phrase: hocr.Line) -> float:
    if len(phrase.words) == 1 and UNSPACED.search(text := phrase.words[0].text):  # an ideograph fills its square
        ems = sum(1 if UNSPACED.match(letter) or letter in _FULL_WIDTH else 0.5 for letter in text.rstrip("。、，"))
        return max(1, phrase.words[0].box.width / max(1, ems))
    tall = [word for word in phrase.words if _TALL.search(word.text) and not _TALLER.search(word.text)]
    heights = [height for word in tall if (height := word.baseline - word.box.top) > 0]
    return max(1, median(heights) / _TALL_LETTER if heights else phrase.height / _LINE_HEIGHT)


def _evened(sizes: list[float], counts: list[int]) -> list[float]:
    """Returns the sizes, with those that differ only by measuring error replaced by the commonest of them."""
    uses: Counter[float] = Counter()
    for size, count in zip(sizes, counts, strict=True):
        uses[round(size)] += count
    usual: list[float] = []
    for size, _ in uses.most_common():
        if all(abs(size / other - 1) > _SAME_SIZE for other in usual):
            usual.append(size)

    def evened(size: float, count: int) -> float:
        tolerance = _SAME_SIZE if count > _FEW_WORDS else _SAME_SIZE_OF_FEW_WORDS
        return next((other for other in usual if abs(round(size) / other - 1) <= tolerance), size)

    return list(map(evened, sizes, counts))


def _bold_among(phrases: list[hocr.Line], sizes: list[float], ink: Image.Image) -> list[bool]:
    strokes = [_stroke_of(phrase, ink) for phrase in phrases]
    rows = zip(phrases, sizes, strokes, strict=True)
    measured = [(size, stroke) for phrase, size, stroke in rows if stroke for _ in phrase.words]
    if not measured:
        return [False] * len(phrases)
    usual_size, usual_weight = median(size for size, _ in measured), median(stroke / size for size, stroke in measured)

    def is_bold(phrase: hocr.Line, size: float, stroke: float) -> bool:
        expected = usual_weight * max(size, math.sqrt(size * usual_size))  # small fonts look heavier in a scan
        return stroke > expected * (_HEAVIER if len(phrase.words) > 1 else _HEAVIER_ALONE)

    return list(map(is_bold, phrases, sizes, strokes))


def _stroke_of(phrase: hocr.Line, ink: Image.Image) -> float:
    """Returns the stroke width of a phrase's lighter half, as a paragraph may open in bold, or 0 if it is too short."""
    words = [word for word in phrase.words if sum(map(str.isalnum, word.text)) > 1]
    if phrase.angle or not words:
        return 0
    halves = filter(None, (words[: len(words) // 2], words[len(words) // 2 :]))
    return min(_stroke(ink.crop(pixels_of(Box.around([word.box for word in half]).grown(1, 1)))) for half in halves)


def _stroke(ink: Image.Image) -> float:
    """Returns the mean width of the strokes: their area divided by half their outline."""
    sides = [ImageChops.difference(ink, ImageChops.offset(ink, *step)) for step in ((1, 0), (0, 1))]
    return 2 * ink.histogram()[255] / max(1, sum(side.histogram()[255] for side in sides))


def _placed_words(phrase: hocr.Line, size: float, style: Style) -> list[Word]:
    """Returns the phrase's words on one baseline, and without the overlaps that Tesseract's boxes sometimes have."""
    baseline, bearing = median(word.baseline for word in phrase.words), _BEARING * size
    words: list[Word] = []
    for text, box, _, _ in phrase.words:
        word = Word(text, box.x0 - bearing, box.x1 + bearing, baseline, size, style, True, phrase.angle)
        if words and words[-1].x1 > word.x0:
            words[-1].x1 = word.x0 = max(word.x0, words[-1].x0 + bearing)
        words.append(word)
    return words
