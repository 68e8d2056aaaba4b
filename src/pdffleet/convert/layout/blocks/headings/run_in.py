"""A numbered heading that stands on the first line of its text, as in "2.1. **Method.** We took"."""

import re

from pdffleet.convert.layout.lines import Line, line_of, pieces_of

_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z])(?:\.\d{1,2})+\.?\s")


def heading_and_text(line: Line) -> tuple[Line, Line] | None:
    if len(line.spans) < 2 or not _NUMBER.match(line.text) or "\t" in line.text[12:]:
        return None
    for at, span in enumerate(line.spans[1:], 1):
        title, is_plain = line.spans[:at], not (span.style.bold or span.style.italic or span.style.mono)
        if is_plain and any(map(str.isalpha, span.text)):
            is_styled = any((each.style.bold or each.style.italic) and each.text[-2:].islower() for each in title)
            if is_styled and span.text.startswith(". "):  # the stop may be set in the text's type
                stop, *words = span.words()
                return line_of(pieces_of([*title, stop]), False), line_of(
                    pieces_of(words + line.spans[at + 1 :]), False
                )
            if is_styled and title[-1].text.endswith((".", ":")) and span.text[0].isupper():
                return line_of(pieces_of(title), False), line_of(pieces_of(line.spans[at:]), False)
            return None
    return None
