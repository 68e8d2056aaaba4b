"""Checks whether the text layer that earlier OCR gave a scan is nonsense."""

import re
from itertools import compress

from pdffleet.convert import english
from pdffleet.convert.marks import INVISIBLE, Marks

_WHOLE_PAGE = 0.9  # of its area
_MOST_OF_A_PAGE = 0.5
_FEWEST_WORDS = 30  # a shorter text is judged as if correct words made up the rest
# The words beside these common English words ("markers") should be English too, even on a page of two languages.
_SUREST_MARKERS = frozenset({"the", "and", "that", "with", "from", "this", "which"})
_MARKERS = _SUREST_MARKERS | {"was", "were", "are", "have", "been", "for", "of", "to", "by"}
_PLAIN_WORD = re.compile(r"([a-z]{3,})[.,;:]?")  # a name or an abbreviation proves nothing
_FEWEST_MARKERS, _FEWEST_MISREAD = 3, 5
_MOST_MISREAD = 0.25  # of the words beside markers. Technical prose has under a tenth that the word list lacks
# Capitals among lower-case letters, a digit or a sign among letters, or a cluster of specks.
_MALFORMED = re.compile(
    r"[a-zа-я][A-ZА-Я](?![a-zа-я]{3})|[A-Z]{2}[a-z]{2}|[A-Za-zА-я][\d!#$%&*;<>?^|]+[a-zа-я]|[~^|;:!][~^|;:!'`,]"
)
_MOST_MALFORMED = 0.22  # of the words


def is_unseen(marks: Marks) -> bool:
    return any(span.colour == INVISIBLE for span in marks.spans)


def is_scanned(marks: Marks) -> bool:
    """Returns whether the page is a scan: mostly images, with either little text of its own or a text layer."""
    if not marks.drawing.images:
        return False
    is_filled = sum([image.box.area for image in marks.drawing.images]) > _MOST_OF_A_PAGE * marks.box.area
    if not marks.spans:
        return is_filled or marks.is_scan
    return is_filled and (marks.is_scan or is_unseen(marks))


def text_of(marks: Marks) -> str:
    """Returns the text that may be an OCR layer: the invisible text, or all text on a page that one picture fills."""
    spans = [span for span in marks.spans if span.colour == INVISIBLE]
    if not spans and any(image.box.area > _WHOLE_PAGE * marks.box.area for image in marks.drawing.images):
        spans = marks.spans
    return " ".join([span.text for span in spans])


def is_nonsense(text: str) -> bool:
    """Returns whether the text is nonsense, judging English by its spelling and any language by its words' form."""
    words = text.split()
    longer = [word for word in words if len(word) > 2 and "\\" not in word]  # a backslash indicates code
    if sum(map(bool, map(_MALFORMED.search, longer))) > _MOST_MALFORMED * max(len(longer), _FEWEST_WORDS):
        return True
    is_marker = [word.lower() in _MARKERS for word in words]
    if sum(word.lower() in _SUREST_MARKERS for word in words) < _FEWEST_MARKERS:
        return False
    neighbours = [*compress(words[1:], is_marker), *compress(words, is_marker[1:])]
    beside = {found[1] for found in map(_PLAIN_WORD.fullmatch, neighbours) if found}
    return sum(not english.is_word(word) for word in beside) >= max(_FEWEST_MISREAD, _MOST_MISREAD * len(beside))
