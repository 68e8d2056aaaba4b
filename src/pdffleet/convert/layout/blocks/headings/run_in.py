"""Splits off a numbered heading that shares a line with its text, as in "2.1. **Method.** We took"."""

import itertools
import re

from pdffleet.convert.layout.lines import Line, line_of, segments_of
from pdffleet.convert.marks import words_in

_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z])(?:\.\d{1,2})+\.?\s")
_NUMBER_LENGTH = 12  # characters: a tab after these makes the line a table row
_FEWEST_WORDS = 4  # words of text after a heading that does not end in a full stop


def heading_and_text(line: Line) -> tuple[Line, Line] | None:
    if len(line.spans) < 2 or not _NUMBER.match(line.text) or "\t" in line.text[_NUMBER_LENGTH:]:
        return None
    number, *words = words_in(line.spans)
    title = list(itertools.takewhile(lambda word: word.style.bold or word.style.italic, words))
    if not (rest := words[len(title) :]) or not any(word.text[-3:-1].islower() for word in title):
        return None
    if rest[0].text == "." and len(rest) > 1:  # the full stop may be in the body font
        title.append(rest.pop(0))
    has_ended = title[-1].text.endswith((".", ":")) or (number.style.bold and len(rest) > _FEWEST_WORDS)
    if not has_ended or not (rest[0].text[0].isupper() or (rest[0].style.mono and title[-1].text.endswith("."))):
        return None
    return line_of(segments_of([number, *title]), line.right_to_left), line_of(segments_of(rest), line.right_to_left)
