"""The words of a page, with their places and styles.

PDFium is asked about a word's first and last character only. Asking about each would cost more than parsing the page.
"""

import ctypes
import itertools
import math
import re
import struct
from ctypes import byref, c_double, c_void_p
from typing import Any

import pypdfium2.raw as pdfium
from msgspec import Struct
from msgspec.structs import astuple

from pdffleet.convert import calls
from pdffleet.convert.content import RIGHT_TO_LEFT
from pdffleet.convert.marks import Style, Word
from pdffleet.convert.reading import frame
from pdffleet.convert.reading.characters import LOOSE_ACCENT, SOFT_HYPHEN, clean, mend
from pdffleet.convert.reading.right_to_left import Glyph, visual_words

_loose_box = calls.quick(pdfium.FPDFText_GetLooseCharBox)
_origin = calls.quick(pdfium.FPDFText_GetCharOrigin)
_matrix = calls.quick(pdfium.FPDFText_GetMatrix)
_font_size = calls.quick(pdfium.FPDFText_GetFontSize, c_double)
_unicode = calls.quick(pdfium.FPDFText_GetUnicode, ctypes.c_uint)
_object_of = calls.quick(pdfium.FPDFText_GetTextObject, c_void_p)
_font_of = calls.quick(pdfium.FPDFTextObj_GetFont, c_void_p)
_render_mode = calls.quick(pdfium.FPDFTextObj_GetTextRenderMode)
_tag_of = calls.quick(pdfium.FPDFPageObj_GetMarkedContentID)
_four_floats = struct.Struct("4f").unpack_from

_BREAK = "\ufffe"  # PDFium's stand-in for a hyphen at a line's end, and the line break after it
_WORD = re.compile(rf"(\s*)([^\s{_BREAK}]+{_BREAK}?|{_BREAK})")
_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi(?!um)|-bd|cmbx|cmb\d|sfbx|-w[6-9]\b")
_ITALIC = re.compile(r"(?i)ital|obli|slant|-(bold)?it\b|cmti|cmsl|cmmi|sfti|sfsl|cmbxti")
_MONO = re.compile(r"(?i)mono(?!type)|courier|consol|menlo|cmtt|sftt|nimbusmon")
_PICTORIAL = re.compile(r"(?i)wingdings|webdings|dingbats")
_ITALIC_FLAG, _BOLD_FLAG = 1 << 6, 1 << 18


class _Setting(Struct, gc=False):
    """How one text object is set."""

    y: float
    size: float
    style: Style
    angle: int
    tag: int


def read_words(page: Any, visible: frame.Rect, tagged: bool) -> list[Word]:
    text_page = pdfium.FPDFText_LoadPage(page)
    try:
        return _Reader(text_page, visible, tagged).words()
    finally:
        pdfium.FPDFText_ClosePage(text_page)


class _Reader:
    def __init__(self, text_page: Any, visible: frame.Rect, tagged: bool) -> None:
        self._page = text_page
        self._handle = ctypes.cast(text_page, c_void_p)
        self._visible = visible
        self._tagged = tagged
        self._buffer = ctypes.create_string_buffer(32)
        self._point = (c_double(), c_double())
        self._point_refs = [byref(coordinate) for coordinate in self._point]
        self._settings: dict[int | None, _Setting] = {}
        self._styles: dict[int | None, Style] = {}
        self._text = self._characters()
        self._words: list[Word] = []

    def words(self) -> list[Word]:
        text = self._text
        if text.isascii() or not RIGHT_TO_LEFT.search(text):
            self._read_span(0, len(text))
        else:
            for line in re.finditer(rf"[^\n{_BREAK}]*[\n{_BREAK}]?", text):
                (self._read_right_to_left if RIGHT_TO_LEFT.search(line[0]) else self._read_span)(*line.span())
        return self._words

    def _characters(self) -> str:
        """One character for each of PDFium's indexes."""
        count = max(0, pdfium.FPDFText_CountChars(self._page))
        buffer = (ctypes.c_ushort * (2 * count + 1))()
        length = max(0, pdfium.FPDFText_GetText(self._page, 0, count, buffer) - 1)
        text = bytes(buffer)[: 2 * length].decode("utf-16-le", "surrogatepass")
        if len(text) != count:
            text = "".join([chr(min(_unicode(self._handle, index), 0x10FFFF)) for index in range(count)])
        # The same stand-ins also mean "no character known".
        return re.sub(
            f"[\x02{_BREAK}]",
            lambda found: _BREAK if pdfium.FPDFText_IsHyphen(self._page, found.start()) else "\0",
            text,
        )

    def _read_span(self, span_start: int, span_end: int) -> None:
        handle, settings = self._handle, self._settings
        start = span_start
        for gap, token in _WORD.findall(self._text, span_start, span_end):
            start += len(gap)
            last = start + len(token) - 1
            spaced = bool(gap) or start == span_start
            first_object = _object_of(handle, start)
            setting = settings.get(first_object) or self._setting(first_object, start)
            last_object = _object_of(handle, last) if last > start else first_object
            if last_object == first_object or setting == self._setting(last_object, last):
                self._add(start, last, setting, spaced)
            else:
                self._add_in_parts(start, last, spaced)
            start = last + 1

    def _add_in_parts(self, start: int, last: int, spaced: bool) -> None:
        """A word changes style or place midway: a footnote mark, or two texts that PDFium ran together."""
        owner = _object_of(self._handle, start)
        for index in range(start + 1, last + 2):
            following = _object_of(self._handle, index) if index <= last else 0
            if following != owner:
                self._add(start, index - 1, self._setting(owner, start), spaced)
                start, owner, spaced = index, following, False

    def _add(self, start: int, last: int, setting: _Setting, spaced: bool) -> None:
        y, size, style, angle, tag = astuple(setting)
        handle, buffer = self._handle, self._buffer
        _loose_box(handle, start, buffer)
        left, top, right, bottom = _four_floats(buffer)
        if last > start:
            _loose_box(handle, last, buffer)
            last_left, last_top, last_right, last_bottom = _four_floats(buffer)
            if not angle and last_top < top - size * 0.7 and abs(last_left - left) < size / 2:  # written downwards
                angle, y = 270, -left - size * 0.2
            elif not angle and not 0 <= last_left - left < (last - start + 0.3) * size:
                if cuts := self._jumps(start, last, size):
                    for begin, end in itertools.pairwise([start, *cuts, last + 1]):
                        self._add(begin, end - 1, setting, spaced and begin == start)
                    return
            if last_right > right:
                right = last_right
            if angle or last_left < left:
                left, top, bottom = min(left, last_left), max(top, last_top), min(bottom, last_bottom)
        shown = self._visible
        if not (shown[0] <= (left + right) / 2 <= shown[2] and bottom < shown[3] and top > shown[1]):
            return
        if angle:
            left, _, right, _ = astuple(frame.upright((left, bottom, right, top), angle))
        text = self._text[start : last + 1]
        if style.pictorial and len(text) == 1 and " " < text <= "\xff":
            text = "•"
        if not (text.isascii() and text.isprintable()) and not (text := self._tidy(text, start, angle)):
            return
        self._words.append(Word(text, left, right, y, size, style, spaced, angle, tag))

    def _jumps(self, start: int, last: int, size: float) -> list[int]:
        """PDFium puts no space between table cells that are drawn out of order."""
        pairs = itertools.pairwise(map(self._rect, range(start, last + 1)))
        return [
            at for at, (one, two) in enumerate(pairs, start + 1) if max(two[0] - one[2], one[0] - two[2]) > size / 2
        ]

    def _tidy(self, text: str, start: int, angle: int) -> str:
        if SOFT_HYPHEN in text or LOOSE_ACCENT.search(text):
            boxes = [frame.upright(self._rect(index), angle) for index in range(start, start + len(text))]
            text = mend(text, [(box.x0, box.x1) for box in boxes])
        return clean(text.replace(_BREAK, "-"))

    def _read_right_to_left(self, start: int, end: int) -> None:
        glyphs, shown = [], self._visible
        for index in range(start, end):
            letter = self._text[index].replace(_BREAK, "-")
            if letter.isspace() and pdfium.FPDFText_IsGenerated(self._page, index):
                continue
            left, bottom, right, top = rect = self._rect(index)
            if shown[0] <= (left + right) / 2 <= shown[2] and bottom < shown[3] and top > shown[1]:
                y, size, style, angle, tag = astuple(self._setting(_object_of(self._handle, index), index))
                box = frame.upright(rect, angle)
                glyphs.append(Glyph(index, Word(letter, box.x0, box.x1, y, size, style, False, angle, tag)))
        self._words += visual_words(glyphs)

    def _rect(self, index: int) -> frame.Rect:
        _loose_box(self._handle, index, self._buffer)
        left, top, right, bottom = _four_floats(self._buffer)
        return left, bottom, right, top

    def _setting(self, owner: int | None, index: int) -> _Setting:
        if owner and (known := self._settings.get(owner)):
            return known
        handle, pointer = self._handle, c_void_p(owner)
        _matrix(handle, index, self._buffer)
        a, b, c, d = _four_floats(self._buffer)
        size = _font_size(handle, index)
        _origin(handle, index, *self._point_refs)
        if size < 0:
            a, b, size = -a, -b, -size
        angle = 0 if a > 0 and abs(b) < a * 0.06 else round(math.degrees(math.atan2(b, a)) / 5) * 5 % 360
        if angle:
            cos, sin = frame.axes(angle)
            y, size = self._point[0].value * sin - self._point[1].value * cos, size * math.hypot(c, d)
        else:
            y, size = -self._point[1].value, size * abs(d)
        if not 3 < size < 200:  # a Type 3 font's size means nothing by itself
            box = frame.upright(self._rect(index), angle)
            size = max(box.bottom - box.top, (box.x1 - box.x0) * 1.5, 0.1)

        font = _font_of(pointer)
        style = self._styles.get(font) or self._styles.setdefault(font, _style_of(font))
        if _render_mode(pointer) == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE:  # bold, for a font that has none
            style = style._replace(bold=True)
        setting = _Setting(y, size, style, angle, _tag_of(pointer) if self._tagged else -1)
        if owner:
            self._settings[owner] = setting
        return setting


def _style_of(address: int | None) -> Style:
    if not address:
        return Style()
    font = ctypes.cast(address, pdfium.FPDF_FONT)
    name = calls.string(pdfium.FPDFFont_GetBaseFontName, font, encoding="latin-1").rpartition("+")[2]
    flags = max(0, pdfium.FPDFFont_GetFlags(font))
    return Style(
        bold=bool(_BOLD.search(name) or flags & _BOLD_FLAG),
        italic=bool(_ITALIC.search(name) or flags & _ITALIC_FLAG),
        mono=bool(_MONO.search(name)),
        pictorial=bool(_PICTORIAL.search(name)),
    )
