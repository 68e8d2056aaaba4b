"""The words of a page, with their places and styles.

PDFium is asked about a word's first and last character only. Asking about each would cost more than parsing the page.
"""

import ctypes
import itertools
import math
import re
import struct
from collections.abc import Sequence
from ctypes import byref, c_double, c_void_p
from typing import Any

import pypdfium2.raw as pdfium
from msgspec import Struct
from msgspec.structs import astuple, replace

from pdffleet.convert.characters import CLUSTERED, LOOSE_ACCENT, LOST, RIGHT_TO_LEFT, SOFT_HYPHEN, UNSPACED, clean, mend
from pdffleet.convert.marks import Word, axes
from pdffleet.convert.pdfium import calls, frame
from pdffleet.convert.pdfium.objects import render_mode
from pdffleet.convert.pdfium.reading.visibility import Visibility
from pdffleet.convert.pdfium.text import glyph_rows, vertical
from pdffleet.convert.pdfium.text.accents import Composition
from pdffleet.convert.pdfium.text.actual_text import DrawnText, Glyph
from pdffleet.convert.pdfium.text.ruby import without_ruby
from pdffleet.convert.pdfium.text.styles import ink_of, name_of, style_of
from pdffleet.convert.pdfium.text.symbols import is_ornament, signs_of
from pdffleet.convert.pdfium.text.unmapped import unmapped_fonts, with_tex_tables
from pdffleet.model.page import BULLET, Style

_loose_box = calls.quick(pdfium.FPDFText_GetLooseCharBox)
_origin = calls.quick(pdfium.FPDFText_GetCharOrigin)
_matrix = calls.quick(pdfium.FPDFText_GetMatrix)
_font_size = calls.quick(pdfium.FPDFText_GetFontSize, c_double)
_unicode = calls.quick(pdfium.FPDFText_GetUnicode, ctypes.c_uint)
_object_of = calls.quick(pdfium.FPDFText_GetTextObject, c_void_p)
_font_of = calls.quick(pdfium.FPDFTextObj_GetFont, c_void_p)
_tag_of = calls.quick(pdfium.FPDFPageObj_GetMarkedContentID)
_Box = tuple[float, float, float, float]  # left, top, right, bottom
_BOX = struct.Struct("4f")
_four_floats = _BOX.unpack_from
_box_buffer = ctypes.create_string_buffer(1024 * _BOX.size)
_box_slots = [byref(_box_buffer, offset) for offset in range(0, len(_box_buffer), _BOX.size)]

_BREAK = "\ufffe"  # PDFium's stand-in for a hyphen at a line's end, and the line break after it
_NO_CHARACTER = re.compile("[\0-\x1f\x7f-\x9f\uffff]")
_RARE_SPACE = re.compile("[\x0b\x0c\x1c-\x1f\x85]")
_HANGING = frozenset("√∑∏∫")
_WORD = re.compile(rf"[^\s{_BREAK}]+{_BREAK}?|{_BREAK}")
_LINE = re.compile(rf"[^\n{_BREAK}]+[\n{_BREAK}]?|{_BREAK}")
_SHAPED = re.compile(f"{RIGHT_TO_LEFT.pattern}|{CLUSTERED.pattern}")
# Where a page has few and short lines, PDFium may take it for vertical, and end a line after each glyph.
_SHATTERED = re.compile(r"\n\w\r\n\w\r\n")
# PDFium drops a glyph that lies over its own shadow, but not a ligature that comes with its text.
_TWICE = re.compile(r"(\w{2,3})\1")

# Ems.
_NEXT_BELOW = 0.7  # a word whose last character is this far under its first is written downwards
_DOWNWARD_BASELINE = 0.2  # from the left edge of such a word
_WIDTH_ALLOWANCE = 0.3  # a word may be this much wider than an em a character before it is checked for gaps
_HANGING_DEPTH = 0.2  # below the line
_WIDEST_GAP = 0.5  # inside a word
_TOUCHING = 0.1

_LEAST_SHOWN = 0.3  # of a word's width and of its height
_LEVEL_SLOPE = 0.06  # text on a crooked scan is still level
_ANGLE_STEP = 5  # degrees, so that the words of one slanted line get one angle
_SMALLEST_SIZE, _LARGEST_SIZE = 3, 200  # points; beyond these it is a Type 3 font, whose size means nothing by itself
_SMALLEST_WATERMARK = 24  # points, if it is level
_STRANGER_SIZE = 1.8  # times that of a word's first letter: such a glyph is not part of it
_SIZE_TO_WIDTH = 1.5  # of an average character


class _Setting(Struct, gc=False):
    """How one text object is set."""

    y: float
    size: float
    style: Style
    angle: int
    tag: int
    font: int
    colour: int
    shown_in: frame.Rect


def read_words(page: Any, visibility: Visibility, visible: frame.Rect, tagged: bool) -> tuple[list[Word], set[int]]:
    """Also returns the fonts that do not say what their glyphs mean."""
    with visibility.without_hidden_layers():
        text_page = pdfium.FPDFText_LoadPage(page)
    try:
        return _Reader(text_page, visible, visibility.clips, tagged).words(page), unmapped_fonts(text_page)
    finally:
        pdfium.FPDFText_ClosePage(text_page)


class _Reader:
    def __init__(self, text_page: Any, visible: frame.Rect, clips: dict[int | None, frame.Rect], tagged: bool) -> None:
        self._page = text_page
        self._handle = ctypes.cast(text_page, c_void_p)
        self._visible = visible
        self._clips = clips
        self._tagged = tagged
        self._buffer = ctypes.create_string_buffer(32)
        self._point = (c_double(), c_double())
        self._point_refs = [byref(coordinate) for coordinate in self._point]
        self._settings: dict[int | None, _Setting] = {}
        self._styles: dict[int | None, Style] = {}
        self._signs: dict[int, dict[int, str]] = {}  # of each symbol font
        composed = Composition(self._characters(), self._rect, lambda index: name_of(self._setting_at(index).font))
        self._text, self._marks = composed.text, composed.marks
        self._words: list[Word] = []

    def words(self, page: Any) -> list[Word]:
        text = self._text
        is_ideographic = not text.isascii() and UNSPACED.search(text)
        if not (is_ideographic or self._is_shattered() or (not text.isascii() and _SHAPED.search(text))):
            self._read_span(0, len(text))
            return self._words
        drawn = DrawnText(page)
        if is_ideographic and vertical.may_be_vertical(text, self._origin, lambda at: self._setting_at(at).size):
            columns, rest = vertical.columns_and_rest(self._glyphs(drawn, 0, len(text)))
            if columns:
                return without_ruby(columns + glyph_rows.words_of(rest, bool(RIGHT_TO_LEFT.search(text))))
            drawn = DrawnText(page)
        self._read_lines(drawn)
        return without_ruby(self._words) if is_ideographic else self._words

    def _read_lines(self, drawn: DrawnText) -> None:
        """Glyph by glyph where PDFium's words cannot be trusted."""
        text = self._text
        has_right_to_left, is_shattered = bool(RIGHT_TO_LEFT.search(text)), self._is_shattered()

        def needs_glyphs(line: str) -> bool:
            if is_shattered or _SHAPED.search(line) or (drawn.has_spans and UNSPACED.search(line)):
                return True
            return has_right_to_left and bool(glyph_rows.STOP_ON_THE_LEFT.match(line))

        lines = [line for line in _LINE.finditer(text) if not line[0].isspace()]
        baselines = [round(self._setting_at(line.end() - len(line[0].lstrip())).y) for line in lines]
        doubted = {y for y, line in zip(baselines, lines, strict=True) if needs_glyphs(line[0])}
        for by_glyph, group in itertools.groupby(zip(baselines, lines, strict=True), lambda pair: pair[0] in doubted):
            batch = [line for _, line in group]
            start, end = batch[0].start(), batch[-1].end()
            if by_glyph:
                self._words += glyph_rows.words_of(self._glyphs(drawn, start, end), has_right_to_left)
            else:
                self._read_span(start, end)

    def _is_shattered(self) -> bool:
        """Whether two letters that PDFium gives a line each touch on one baseline."""
        for found in _SHATTERED.finditer(self._text):
            first, second = found.start() + 1, found.start() + 4
            one, other = self._setting_at(first), self._setting_at(second)
            if not one.angle and one.y == other.y:
                if abs(self._rect(second)[0] - self._rect(first)[2]) < _TOUCHING * one.size:
                    return True
        return False

    def _characters(self) -> str:
        """One character for each of PDFium's indexes."""
        count = max(0, pdfium.FPDFText_CountChars(self._page))
        buffer = (ctypes.c_ushort * (2 * count + 1))()
        length = max(0, pdfium.FPDFText_GetText(self._page, 0, count, buffer) - 1)
        text = bytes(buffer)[: 2 * length].decode("utf-16-le", "surrogatepass")
        if len(text) != count:
            text = "".join([chr(min(_unicode(self._handle, index), 0x10FFFF)) for index in range(count)])
        text = with_tex_tables(text, self._page)
        text = _RARE_SPACE.sub(lambda found: "\0" if self._is_unmapped(found.start()) else found[0], text)
        # The same stand-ins also mean "no character known".
        return re.sub(
            f"[\x02{_BREAK}]",
            lambda found: _BREAK if pdfium.FPDFText_IsHyphen(self._page, found.start()) else "\0",
            text,
        )

    def _is_unmapped(self, index: int) -> bool:
        return bool(pdfium.FPDFText_HasUnicodeMapError(self._page, index) == 1)

    def _read_span(self, span_start: int, span_end: int) -> None:
        """PDFium may sort a letter of a watermark into the middle of a word that is drawn glyph by glyph."""
        known = len(self._words)
        pieced = self._read_tokens(span_start, span_end, frozenset())
        if pieced and any(word.angle or word.size >= _SMALLEST_WATERMARK for word in self._words[known:]):
            if crossed := frozenset(start for start, last in pieced if self._has_stranger(start, last)):
                del self._words[known:]
                self._read_tokens(span_start, span_end, crossed)

    def _has_stranger(self, start: int, last: int) -> bool:
        sizes = [_font_size(self._handle, index) for index in range(start, last)]
        return bool(max(sizes) > _STRANGER_SIZE * sizes[0])

    def _read_tokens(self, span_start: int, span_end: int, crossed: frozenset[int]) -> list[tuple[int, int]]:
        """Returns the first and last index of each word that was taken whole, though several objects draw it."""
        handle, settings, pieced = self._handle, self._settings, []
        spans = [found.span() for found in _WORD.finditer(self._text, span_start, span_end)]
        starts, lasts = [start for start, _ in spans], [end - 1 for _, end in spans]
        objects = calls.for_each(_object_of, handle, starts), calls.for_each(_object_of, handle, lasts)
        previous_last = None
        for start, last, first_object, last_object, first_box, last_box in zip(
            starts, lasts, *objects, self._boxes(starts), self._boxes(lasts), strict=True
        ):
            spaced, previous_last = start - 1 != previous_last, last
            setting = settings.get(first_object) or self._setting(first_object, start)
            if last_object != first_object:
                is_alike = setting == self._setting(last_object, last)
                if not is_alike or start in crossed or _TWICE.search(self._text, start, last + 1):
                    self._add_in_parts(start, last, spaced)
                    continue
                pieced.append((start, last))
            self._add(start, last, setting, spaced, first_box, last_box)
        return pieced

    def _boxes(self, indexes: Sequence[int]) -> list[_Box]:
        boxes: list[_Box] = []
        for at in range(0, len(indexes), len(_box_slots)):
            count = len(calls.for_each(_loose_box, self._handle, indexes[at : at + len(_box_slots)], _box_slots))
            boxes += _BOX.iter_unpack(memoryview(_box_buffer)[: count * _BOX.size])
        return boxes

    def _add_in_parts(self, start: int, last: int, spaced: bool) -> None:
        """A word changes style or place midway: a footnote mark, or two texts that PDFium ran together."""
        settings = (self._setting(_object_of(self._handle, index), index) for index in range(start, last + 1))
        for setting, alike in itertools.groupby(settings):
            end = start + len(list(alike))
            self._add(start, end - 1, setting, spaced, *self._boxes([start, end - 1]))
            start, spaced = end, False

    def _add(self, start: int, last: int, setting: _Setting, spaced: bool, first_box: _Box, last_box: _Box) -> None:
        """Runs once a word, so its usual path calls no other method."""
        y, size, style, angle, tag, font, colour, shown_in = astuple(setting)
        left, top, right, bottom = first_box
        if last > start:
            last_left, last_top, last_right, last_bottom = last_box
            if not angle:
                advance = last_left - left
                if last_top < top - size * _NEXT_BELOW and abs(advance) < size / 2:
                    angle, y = 270, -left - size * _DOWNWARD_BASELINE
                elif not 0 <= advance < (last - start + _WIDTH_ALLOWANCE) * size:
                    if cuts := self._gaps(start, last, size):
                        for begin, end in itertools.pairwise([start, *cuts, last + 1]):
                            self._add(
                                begin, end - 1, setting, spaced and begin == start, *self._boxes([begin, end - 1])
                            )
                        return
            if last_right > right:
                right = last_right
            if angle or last_left < left:
                left, top, bottom = min(left, last_left), max(top, last_top), min(bottom, last_bottom)
        shown_left, shown_bottom, shown_right, shown_top = shown_in
        if left < shown_left or right > shown_right or top > shown_top or bottom < shown_bottom:
            if not _shows((left, bottom, right, top), shown_in):
                return
        if angle % 90:
            left, right = self._slanted_extent(start, angle)[0], self._slanted_extent(last, angle)[1]
        elif angle:
            left, _, right, _ = astuple(frame.upright((left, bottom, right, top), angle))
        text = self._text[start : last + 1]
        if font in self._signs:
            text = text.translate(self._signs[font])
            text = BULLET if style.pictorial and is_ornament(text) else text
        if self._marks or not (text.isascii() and text.isprintable()):
            text = self._tidy(text, start, angle)
            if text in _HANGING and not angle:
                y = self._hanging_baseline(start, y, size)
        if text:
            self._words.append(Word(text, left, right, y, size, style, spaced, angle, tag, font, colour))

    def _slanted_extent(self, index: int, angle: int) -> tuple[float, float]:
        """PDFium gives a level box around the glyph, whose corners stand out equally before and after it."""
        box, start = frame.upright(self._rect(index), angle), frame.upright(self._origin(index) * 2, angle).x0
        return start, max(start, box.x1 - (start - box.x0))

    def _gaps(self, start: int, last: int, size: float) -> list[int]:
        """The indexes that follow a gap: PDFium puts no space between table cells that are drawn out of order."""
        cuts = []
        pairs = itertools.pairwise(map(self._rect, range(start, last + 1)))
        for index, ((left, _, right, _), (next_left, _, next_right, _)) in enumerate(pairs, start + 1):
            if max(next_left - right, left - next_right) > size * _WIDEST_GAP:
                cuts.append(index)
        return cuts

    def _tidy(self, text: str, start: int, angle: int) -> str:
        letters = list(text)
        if SOFT_HYPHEN in text or LOOSE_ACCENT.search(text):
            boxes = [frame.upright(self._rect(index), angle) for index in range(start, start + len(text))]
            letters = mend(text, [(box.x0, box.x1) for box in boxes])
        if self._marks:
            letters = [letter + self._marks.get(index, "") for index, letter in enumerate(letters, start)]
        text = "".join(letters)
        return clean(_NO_CHARACTER.sub(LOST, text.replace(_BREAK, "-")))

    def _hanging_baseline(self, index: int, y: float, size: float) -> float:
        """TeX's large signs hang from their origin, and so does its root sign, which also serves as a tick."""
        left, right, bottom, top = (c_double() for _ in range(4))
        pdfium.FPDFText_GetCharBox(self._page, index, left, right, bottom, top)
        return -bottom.value - size * _HANGING_DEPTH if y + top.value < size / 2 else y

    def _glyphs(self, drawn: DrawnText, start: int, end: int) -> list[Glyph]:
        return drawn.glyphs([(index, _object_of(self._handle, index)) for index in range(start, end)], self._glyph)

    def _glyph(self, index: int) -> Glyph | None:
        letter = self._text[index].replace(_BREAK, "-")
        if letter.isspace() and pdfium.FPDFText_IsGenerated(self._page, index):
            return None
        y, size, style, angle, tag, font, colour, shown_in = astuple(self._setting_at(index))
        if not _shows(rect := self._rect(index), shown_in):
            return None
        if _NO_CHARACTER.match(letter) and not letter.isspace():
            letter = LOST
        elif font in self._signs:
            letter = letter.translate(self._signs[font]) or "\0"
            letter = BULLET if style.pictorial and is_ornament(letter) else letter
        box = frame.upright(rect, angle)
        x0, x1 = self._slanted_extent(index, angle) if angle % 90 else (box.x0, box.x1)
        word = Word(letter + self._marks.get(index, ""), x0, x1, y, size, style, False, angle, tag, font, colour)
        return Glyph(index, word, self._origin(index))

    def _origin(self, index: int) -> tuple[float, float]:
        _origin(self._handle, index, *self._point_refs)
        return self._point[0].value, self._point[1].value

    def _setting_at(self, index: int) -> _Setting:
        return self._setting(_object_of(self._handle, index), index)

    def _rect(self, index: int) -> frame.Rect:
        _loose_box(self._handle, index, self._buffer)
        left, top, right, bottom = _four_floats(self._buffer)
        return left, bottom, right, top

    def _setting(self, owner: int | None, index: int) -> _Setting:
        if owner and (known := self._settings.get(owner)):
            return known
        text_object = c_void_p(owner)
        font = _font_of(text_object)
        style = self._styles.get(font) or self._meet(font)
        mode = render_mode(text_object)
        if mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE:  # bold, for a font that has none
            style = replace(style, bold=True)
        y, size, angle = self._baseline_size_and_angle(index)
        tag = _tag_of(text_object) if self._tagged else -1
        shown_in = frame.common(self._clips[owner], self._visible) if owner in self._clips else self._visible
        setting = _Setting(y, size, style, angle, tag, font or 0, ink_of(text_object, mode), shown_in)
        if owner:
            self._settings[owner] = setting
        return setting

    def _meet(self, font: int | None) -> Style:
        self._styles[font] = style = style_of(font)
        if font and (signs := signs_of(name_of(font))):
            self._signs[font] = signs
        return style

    def _baseline_size_and_angle(self, index: int) -> tuple[float, float, int]:
        handle = self._handle
        _matrix(handle, index, self._buffer)
        along_x, along_y, up_x, up_y = _four_floats(self._buffer)
        size = _font_size(handle, index)
        if size < 0:  # which turns the text round
            along_x, along_y, size = -along_x, -along_y, -size
        angle = 0
        if not abs(along_y) < along_x * _LEVEL_SLOPE:
            angle = round(math.degrees(math.atan2(along_y, along_x)) / _ANGLE_STEP) * _ANGLE_STEP % 360

        _origin(handle, index, *self._point_refs)
        x, y = self._point
        if angle:
            cos, sin = axes(angle)
            baseline, size = x.value * sin - y.value * cos, size * math.hypot(up_x, up_y)
        else:
            baseline, size = -y.value, size * abs(up_y)
        if not _SMALLEST_SIZE < size < _LARGEST_SIZE:
            box = frame.upright(self._rect(index), angle)
            size = max(box.bottom - box.top, (box.x1 - box.x0) * _SIZE_TO_WIDTH, 0.1)
        return baseline, size, angle


def _shows(rect: frame.Rect, area: frame.Rect) -> bool:
    left, bottom, right, top = rect
    x0, y0, x1, y1 = frame.common(rect, area)
    return x1 - x0 >= _LEAST_SHOWN * (right - left) and y1 - y0 >= _LEAST_SHOWN * (top - bottom)
