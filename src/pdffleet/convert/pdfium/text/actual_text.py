"""Reads glyphs in the order in which the page draws them, before PDFium sorts them.

A browser draws a syllable as several glyphs, and gives their text in an /ActualText replacement. PDFium gives that text
the box of one glyph, repeats it if a mark is sorted away from its letter, and drops each space that is drawn by itself.
The replacements and the spaces are therefore read from the page's objects.
"""

import ctypes
import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import pypdfium2_raw as pdfium
from msgspec import Struct
from msgspec.structs import replace

from pdffleet.convert.marks import Word
from pdffleet.convert.pdfium import calls, frame
from pdffleet.convert.pdfium.objects import PageObject
from pdffleet.convert.pdfium.text.glyphs import Glyphs

NO_TEXT = "\t"  # the replacement that removes text from searches; PDFium would ignore an empty one
_NO_WIDTH = 0.01  # points: PDFium skips a text object that is narrower
_LONGEST_REPLACEMENT = 40  # characters; a longer one is a phrase, and is left to PDFium
# Ems.
_TALLEST_REPLACEMENT = 3  # a taller one runs over a line's end
_SIDE_BEARING = 0.2  # between a glyph's ink and the next glyph
_SAME_LINE = 0.6

_mark_value = calls.quick(pdfium.FPDFPageObjMark_GetParamBlobValue)
_buffer, _length = ctypes.create_string_buffer(2 + 2 * _LONGEST_REPLACEMENT), ctypes.c_ulong()
_into_buffer = (_buffer, ctypes.c_ulong(len(_buffer)), ctypes.byref(_length))


class Glyph(NamedTuple):
    position: int  # in PDFium's text, or -1 if the text is not PDFium's
    word: Word
    origin: tuple[float, float]  # on the page


class _Replacement(Struct):
    text: str
    parts: list[PageObject]
    is_read: bool = False


class DrawnText:
    def __init__(self, glyphs: Glyphs) -> None:
        self._objects, self._draw_order = glyphs.objects.texts, glyphs.draw_order
        self._replacements: dict[int, _Replacement] = {}
        by_mark: dict[int | None, _Replacement] = {}
        for order, drawn in enumerate(self._objects):
            if found := _actual_text(drawn):
                self._replacements[order] = replacement = by_mark.setdefault(found[0], _Replacement(found[1], []))
                replacement.parts.append(drawn)

    @property
    def has_replacements(self) -> bool:
        return bool(self._replacements)

    def glyphs(self, owners: Iterable[tuple[int, int | None]], glyph_at: Callable[[int], Glyph | None]) -> list[Glyph]:
        """Returns the glyphs in drawing order, each replacement as one. `owners` pairs indexes with text objects."""
        indexes = defaultdict(list)
        for index, owner in owners:
            if owner and owner in self._draw_order:
                indexes[self._draw_order[owner]].append(index)
        glyphs: list[Glyph] = []
        for order in range(min(indexes, default=0), max(indexes, default=-1) + 1):
            replacement = self._replacements.get(order)
            if order not in indexes:
                if glyphs and (blank := self._blank(order, replacement, glyphs[-1])):
                    glyphs.append(blank)
            elif not replacement:
                glyphs += filter(None, map(glyph_at, indexes[order]))
            elif not replacement.is_read and (first := glyph_at(indexes[order][0])):
                glyphs.append(_whole(replacement, first))
                replacement.is_read = True
        for glyph, following in itertools.pairwise(glyphs):
            if glyph.position < 0 and not glyph.word.text.isspace():
                _widen(glyph.word, following.word)
        return glyphs

    def _blank(self, order: int, replacement: _Replacement | None, previous: Glyph) -> Glyph | None:
        """Returns the glyph for an inkless text object (a space or a joiner) on the same line, or else None."""
        rect = self._objects[order].bounds()
        if rect[2] - rect[0] >= _NO_WIDTH or (replacement and len(replacement.parts) > 1):
            return None
        box = frame.upright(rect, previous.word.angle)
        if abs(box.bottom - previous.word.y) > _SAME_LINE * previous.word.size:
            return None
        text = replacement.text if replacement else " "
        return Glyph(-1, replace(previous.word, text=text, x0=box.x0, x1=box.x0), rect[:2])


def is_replaced(drawn: PageObject) -> bool:
    return any(_mark_value(mark, b"ActualText", *_into_buffer) for mark in drawn.content_marks())


def is_only_ink(drawn: PageObject) -> bool:
    """Returns whether a searchable PDF has blanked this text's /ActualText, and added invisible OCR words instead."""
    values = (
        _buffer.raw[: _length.value]
        for mark in drawn.content_marks()
        if _mark_value(mark, b"ActualText", *_into_buffer)
    )
    return NO_TEXT.encode() in values


def _actual_text(drawn: PageObject) -> tuple[int | None, str] | None:
    """Returns the address of the /ActualText mark, which a replacement's objects share, and its text; or None."""
    for mark in drawn.content_marks():
        if _mark_value(mark, b"ActualText", *_into_buffer) and _length.value <= len(_buffer):
            value = _buffer.raw[: _length.value]
            if value.startswith(b"\xfe\xff") and (text := value.decode("utf-16", "ignore")).split() == [text]:
                return mark.value, text
    return None


def _whole(replacement: _Replacement, first: Glyph) -> Glyph:
    word = first.word
    boxes = [frame.upright(part.bounds(), word.angle) for part in replacement.parts]
    boxes = [box for box in boxes if box.width >= _NO_WIDTH] or boxes
    if max(box.bottom for box in boxes) - min(box.top for box in boxes) > _TALLEST_REPLACEMENT * word.size:
        boxes = boxes[:1]
    start = frame.upright(first.origin * 2, word.angle).x0
    word.text, word.x0, word.x1 = replacement.text, min(start, *[box.x0 for box in boxes]), max(box.x1 for box in boxes)
    return Glyph(-1, word, first.origin)


def _widen(replacement: Word, following: Word) -> None:
    """Widens a replacement from the box of its ink to its advance width."""
    if unicodedata.east_asian_width(replacement.text[-1]) in "WF":  # a comma fills only a corner of its square
        end = replacement.x0 + len(replacement.text) * replacement.size
        replacement.x1 = max(replacement.x1, min(end, following.x0) if following.x0 > replacement.x0 else end)
    elif 0 < following.x0 - replacement.x1 < _SIDE_BEARING * replacement.size:
        replacement.x1 = following.x0
