"""Reads typed notes (FreeText annotations) that have no appearance stream, so that each viewer lays them out itself."""

import html
import itertools
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2_raw as pdfium

from pdffleet.convert.characters import RIGHT_TO_LEFT, clean, mostly_right_to_left
from pdffleet.convert.marks import Word
from pdffleet.convert.pdfium import calls, frame
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.reading.fields import annotations_shown
from pdffleet.model.content.page import PLAIN

_ENTRIES = b"Contents", b"RC", b"DA"  # the text, the same as XHTML, and the operators that select its font
_FONT_SIZE = re.compile(r"(?<![\d.])(\d+\.?\d*)\s+Tf")
_NO_TEXT = 2  # the length in bytes of PDFium's empty string
_USUAL_SIZE = 10  # points, for a note that states none
_LETTER_WIDTH, _LEADING = 0.45, 1.2  # ems, as in Helvetica


class Note(NamedTuple):
    rect: frame.Rect
    text: str
    size: float


def read_notes(page: Page) -> list[Note]:
    """Returns the page's notes that have no appearance stream. Call it before flattening, which drops them."""
    notes = []
    for note, rect in annotations_shown(page):
        is_typed = pdfium.FPDFAnnot_GetSubtype(note) == pdfium.FPDF_ANNOT_FREETEXT
        if is_typed and pdfium.FPDFAnnot_GetAP(note, pdfium.FPDF_ANNOT_APPEARANCEMODE_NORMAL, None, 0) <= _NO_TEXT:
            text, rich, appearance = (calls.string(pdfium.FPDFAnnot_GetStringValue, note, key) for key in _ENTRIES)
            text = text or html.unescape(re.sub("<[^<>]*>", "", re.sub(r"</p>|<br\b[^<>]*>", "\n", rich)))
            size = float(stated[1]) if (stated := _FONT_SIZE.search(appearance)) else 0
            left, bottom, right, top = frame.common(rect, page.visible_box())
            if left < right and bottom < top and text.strip():
                notes.append(Note(rect, text, size or _USUAL_SIZE))
    return notes


def words_of_note(note: Note, angle: int) -> Iterator[Word]:
    """Yields the note's words, wrapped in its box and parallel to the page's text. Their positions are estimates."""
    box = frame.upright(note.rect, angle)
    room = max(1, int(box.width / (_LETTER_WIDTH * note.size)))
    wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
    lines = [line for typed in note.text.strip().splitlines() for line in wrapper.wrap(typed) or [""]]
    size = min(note.size, box.height / (1 + _LEADING * (len(lines) - 1)))
    for number, line in enumerate(lines):
        x, y = box.x0, box.top + size * (1 + _LEADING * number)
        step = min(_LETTER_WIDTH * size, box.width / max(1, len(line)))
        for text in _as_seen(list(filter(None, map(clean, line.split())))):
            yield Word(text, x, x + step * len(text), y, size, PLAIN, True, angle)
            x += step * (len(text) + 1)


def _as_seen(words: list[str]) -> list[str]:
    """Returns the words of a line from left to right."""
    stretches = itertools.groupby(words, lambda word: bool(RIGHT_TO_LEFT.search(word)))
    seen = [list(stretch)[:: -1 if is_reversed else 1] for is_reversed, stretch in stretches]
    return list(itertools.chain(*seen[:: -1 if mostly_right_to_left("".join(words)) else 1]))
