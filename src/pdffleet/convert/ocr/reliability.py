"""Checks whether an OCR result can be trusted."""

import re

from pdffleet.convert import english
from pdffleet.convert.ocr import hocr
from pdffleet.convert.ocr.numerals import CERTAIN
from pdffleet.convert.ocr.reading import Reading, confidence_of
from pdffleet.convert.ocr.runs import pixels_of
from pdffleet.convert.pdfium.images import raster

_LEAST_CONFIDENCE, _LEAST_IN_A_LINE = 75, 70  # of 100. A poor scan in the right language stays above these
_LEAST_IN_OTHER_WORDS = 85  # in a line that is not English
_LONG_LINE = 30  # characters
_FEWEST_POOR_LINES, _MOST_POOR_LINES = 2, 0.1  # a count, and a share of the long lines

_WORD = re.compile(r"[^\W\d_]{4,}")
_FEWEST_WORDS = 12
_LEAST_ENGLISH = 0.45  # of the words. A bibliography has more, and French has less

_FEWEST_UNREAD, _MOST_UNREAD = 20, 0.25  # unread bands of print: a count, and a ratio to those that were read


def is_unsure(reading: Reading, language: str) -> bool:
    """Returns whether the result deserves `garbled_text`, as handwriting or the wrong language would."""
    long_lines = [line for line in reading.lines if sum(len(word.text) for word in line.words) >= _LONG_LINE]
    poor = sum(_is_poor(line, language) for line in long_lines)
    is_poor = reading.confidence < _LEAST_CONFIDENCE and confidence_of(reading.lines) < CERTAIN  # even after rereading
    if is_poor or poor >= max(_FEWEST_POOR_LINES, _MOST_POOR_LINES * len(long_lines)):
        return True
    return reading.has_doubtful_numbers or (language == "eng" and _is_not_english(reading))


def _is_poor(line: hocr.Line, language: str) -> bool:
    """Returns whether a line was read badly. Non-English lines need more confidence, as Cyrillic passes for Latin."""
    confidence = confidence_of([line])
    if language == "eng" and confidence < _LEAST_IN_OTHER_WORDS:
        words = _WORD.findall(" ".join(word.text for word in line.words))
        if 4 * sum(map(english.is_word, words)) < len(words):
            return True
    return confidence < _LEAST_IN_A_LINE


def _is_not_english(reading: Reading) -> bool:
    """Returns whether few of the words are English. Tesseract confidently drops another language's accents."""
    words = _WORD.findall(" ".join(word.text for line in reading.lines for word in line.words))
    if 3 * sum(map(str.islower, words)) < len(words) or len(words) < _FEWEST_WORDS:
        return False
    return sum(map(english.is_word, words)) < _LEAST_ENGLISH * len(words)


def has_unread_print(reading: Reading) -> bool:
    rest = reading.deskewed.image.copy()
    boxes = [word.box.turned(line.angle) for line in reading.lines for word in line.words]
    for box in boxes:
        rest.paste(255, pixels_of(box.grown(2, 2)))
    thumbnail = raster.thumbnail_of(rest, reading.dpi)
    bands = max(len(raster.bands_of_print(thumbnail)), len(raster.sideways_bands_of_print(thumbnail)))
    read = sum(max(box.width, box.height) for box in boxes) * thumbnail.width / rest.width / raster.STRIP
    return bands > max(_FEWEST_UNREAD, _MOST_UNREAD * read)
