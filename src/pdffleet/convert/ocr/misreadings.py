"""Corrects what Tesseract misreads as letters: bullets, boxes, faint rules, specks and logos."""

import re

from PIL import Image

from pdffleet.convert import english
from pdffleet.convert.marks import Box
from pdffleet.convert.ocr import hocr
from pdffleet.convert.ocr.runs import pixels_of
from pdffleet.model.content.page import BULLET

# Ems.
_SMALLEST_DOT, _LARGEST_DOT = 0.2, 0.55
_DEEPEST_LETTER = 0.1  # below the baseline
_TALLEST_BAR = 1.15
_WIDEST_SPACE = 0.6

_ROUNDNESS = 1.35  # a dot's longer side to its shorter
_SOLID = 0.68  # of a dot's box is ink
_DOUBTFUL = 35  # Tesseract's confidence. A phrase of short words below it is a speck, or part of a picture
_SHORT = 4  # characters
_SURE = 85  # Tesseract's confidence; plain large text scores higher
_SMALLEST_LOGO, _MOST_WORDS_IN_A_LOGO = 1.3, 5  # times the body's font size, and a count of words
_IN_A_HEADING = re.compile(r"[\dIVXl.]+[):]?|[A-Z][.)]|[-–—&:]|(?i:a[nst]?|i[nst]|o[fnr]|to|by)")


def corrected(line: hocr.Line, em: float, ink: Image.Image) -> hocr.Line:
    """Returns the line with bullets restored and misread rules removed. `ink` is white where the page is dark."""
    words = []
    for previous, word, following in zip([None, *line.words], line.words, [*line.words[1:], None], strict=False):
        opens = not previous or word.box.x0 - previous.box.x1 > _WIDEST_SPACE * em
        if opens and not line.angle and _is_dot(word, em, ink):
            words.append(word._replace(text=BULLET, confidence=100))
        elif text := _without_rules(word, em, opens, following):
            is_lone = len(line.words) == 1 and not line.angle  # Tesseract may box such a word far above its ink
            words.append(word._replace(text=text, box=_inked(word.box, ink) if is_lone else word.box))
    return line._replace(words=words)


def is_noise(phrase: hocr.Line) -> bool:
    is_doubtful = all(word.confidence < _DOUBTFUL for word in phrase.words)
    return is_doubtful and all(len(word.text) <= _SHORT and not word.text.isdigit() for word in phrase.words)


def is_logo(phrase: hocr.Line, size: float) -> bool:
    """Returns whether a few large words were partly guessed from an emblem. `size` is in ems of the body text."""
    if size < _SMALLEST_LOGO or len(phrase.words) > _MOST_WORDS_IN_A_LOGO:
        return False
    sound = [word for word in phrase.words if len(word.text) > 2 and english.is_word(word.text.strip(".,:!?"))]
    guessed = [word.text for word in phrase.words if word.confidence < _SURE and word not in sound]
    guessed = [text for text in guessed if not _IN_A_HEADING.fullmatch(text)]
    return any(len(text) < _SHORT or not sound for text in guessed)


def _is_dot(word: hocr.Word, em: float, ink: Image.Image) -> bool:
    """Returns whether the word's ink is a round dot, which Tesseract reads as e, ¢, « or anything else."""
    if len(word.text) > 2:
        return False
    dot = ink.crop(pixels_of(_inked(word.box, ink)))
    shorter, longer = sorted(dot.size)
    is_round = shorter > _SMALLEST_DOT * em and longer < min(_LARGEST_DOT * em, _ROUNDNESS * shorter)
    return is_round and dot.histogram()[255] > _SOLID * dot.width * dot.height


def _inked(box: Box, ink: Image.Image) -> Box:
    inner = ink.crop(pixels_of(box)).getbbox()
    return Box(*inner).moved(box.x0, box.top) if inner else box


def _without_rules(word: hocr.Word, em: float, opens: bool, following: hocr.Word | None) -> str:
    if word.text != "|":
        return word.text.strip("|_")
    if not following or following.box.x0 - word.box.x1 > _WIDEST_SPACE * em or word.box.height > _TALLEST_BAR * em:
        return ""
    if word.box.bottom - word.baseline < _DEEPEST_LETTER * em:
        return "I"
    return "" if opens else "|"
