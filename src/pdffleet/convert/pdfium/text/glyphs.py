"""A page's glyphs in PDFium's order: their characters, positions and formatting."""

import ctypes
import functools
import itertools
import math
import re
import struct
import sys
from array import array
from collections.abc import Iterable, Sequence
from ctypes import byref, c_double, c_void_p

import pypdfium2_raw as pdfium
from msgspec.structs import replace

from pdffleet.convert.pdfium import calls, frame
from pdffleet.convert.pdfium.document import TextPage
from pdffleet.convert.pdfium.objects import PageObjects
from pdffleet.convert.pdfium.text.settings import UNKNOWN_SIZE, Setting, settings_of

BREAK = "\ufffe"  # PDFium's placeholder for a hyphen at a line's end, together with the line break
Shape = tuple[int, int, int, int]  # of a glyph's ink: left, bottom, right and top, in thousandths of an em
Ink = tuple[str, float, float, float]  # a character, with the left, right and top of its ink from its origin
NO_SHAPE = 1, 1, 1, 1

_MOST_SLOPE = 0.001  # the steepest slope that leaves a glyph's box as it is
_SIZE_TO_WIDTH = 1.5  # the ratio of font size to an average character's width
_INK_UNIT = 0.0073  # points: under one font unit, and not a round number, so that rounding seldom matters
_STAND_IN = re.compile(f"[\x02{BREAK}]")

_BOXES = calls.Records("4f", (pdfium.FPDFText_GetLooseCharBox, (0,)))
_INKS = calls.Records("6d", (pdfium.FPDFText_GetCharBox, (0, 8, 16, 24)), (pdfium.FPDFText_GetCharOrigin, (32, 40)))
_MATRICES = calls.Records("6f", (pdfium.FPDFText_GetMatrix, (0,)))
_font_size = calls.quick(pdfium.FPDFText_GetFontSize, c_double)
_loose_box = calls.quick(pdfium.FPDFText_GetLooseCharBox)
_origin = calls.quick(pdfium.FPDFText_GetCharOrigin)
_unicode = calls.quick(pdfium.FPDFText_GetUnicode, ctypes.c_uint)
_object_of = calls.quick(pdfium.FPDFText_GetTextObject, c_void_p)
_is_unmapped = calls.quick(pdfium.FPDFText_HasUnicodeMapError)
_is_generated = calls.quick(pdfium.FPDFText_IsGenerated)
_is_hyphen = calls.quick(pdfium.FPDFText_IsHyphen)
_box, _x, _y = ctypes.create_string_buffer(16), c_double(), c_double()
_point = byref(_x), byref(_y)
_four_floats = struct.Struct("4f").unpack


class Glyphs:
    """A page's glyphs. Each is identified by its index, which is also its character's index in `text`."""

    def __init__(self, text_page: TextPage, objects: PageObjects, visible: frame.Rect, is_tagged: bool) -> None:
        self.objects = objects
        self.settings, self.formats = settings_of(objects.texts, visible, is_tagged)
        self.faces = {each.face for each in self.formats}
        self.hidden: set[int] = set()
        self.corrected: dict[int, str] = {}  # the corrected text of the glyphs that PDFium got wrong
        self._page = text_page
        self.text = self._characters()
        self.has_measured_sizes = any(each.size == UNKNOWN_SIZE for each in self.formats)
        if self.has_measured_sizes:
            self._measure_unknown_sizes()

    def hide(self, indexes: Iterable[int]) -> None:
        """Replaces hidden glyphs with spaces in `text`."""
        self.hidden = set(indexes)
        if self.hidden:
            self.text = "".join([" " if at in self.hidden else letter for at, letter in enumerate(self.text)])

    @functools.cached_property
    def draw_order(self) -> dict[int | None, int]:
        """The position of each text object in drawing order, by its address."""
        return {each.address: order for order, each in enumerate(self.objects.texts)}

    def owners(self, indexes: Iterable[int]) -> list[int | None]:
        """Returns the address of each glyph's text object. A line break that PDFium generated has none."""
        return calls.for_each(_object_of, self._page.pointer, indexes)

    def setting(self, index: int) -> Setting | None:
        return self.settings.get(_object_of(self._page.pointer, index))

    def boxes(self, indexes: Sequence[int]) -> "array[float]":
        """Returns a flat array with the left, top, right and bottom of each glyph's loose box."""
        return array("f", _BOXES.packed(indexes, self._page.pointer))

    def rect(self, index: int) -> frame.Rect:
        """Returns a glyph's loose box: the space that it takes on its line, rather than just its ink."""
        _loose_box(self._page.pointer, index, _box)
        left, top, right, bottom = _four_floats(_box)
        return left, bottom, right, top

    def upright_rect(self, index: int) -> frame.Rect:
        """Returns `rect` as it would be if the glyph's line were horizontal."""
        if not (setting := self.setting(index)) or not setting.format.angle:
            return self.rect(index)
        box = frame.upright(self.rect(index), setting.format.angle)
        return box.x0, -box.bottom, box.x1, -box.top

    def ink(self, index: int) -> frame.Rect:
        left, right, bottom, top, _, _ = next(_INKS.read([index], self._page.pointer))
        return left, bottom, right, top

    def inks_and_origins(self, indexes: Sequence[int]) -> Iterable[tuple[float, ...]]:
        """Yields the left, right, bottom and top of each glyph's ink, and the x and y of its origin."""
        return _INKS.read(indexes, self._page.pointer)

    def inks(self, indexes: Sequence[int]) -> list[Ink]:
        """Returns a key for each glyph that varies with its character, shape and size. Cheaper than `shapes`."""
        boxes = zip(map(self.text.__getitem__, indexes), _INKS.read(indexes, self._page.pointer), strict=True)
        return [
            (c, (x0 - x) // _INK_UNIT, (x1 - x) // _INK_UNIT, (y1 - y) // _INK_UNIT)
            for c, (x0, x1, _, y1, x, y) in boxes
        ]

    def shapes(self, indexes: Sequence[int]) -> list[Shape]:
        """Returns each glyph's ink box in thousandths of an em, or NO_SHAPE unless it is rotated by a right angle."""
        shapes: list[Shape] = []
        page = self._page.pointer
        inks, matrices = _INKS.read(indexes, page), _MATRICES.read(indexes, page)
        for ink, matrix, size in zip(inks, matrices, calls.for_each(_font_size, page, indexes), strict=True):
            (left, right, bottom, top, x, y), (a, b, c, d, _, _) = ink, matrix
            if abs(b) > abs(a):
                left, right, bottom, top, x, y, a, b, c, d = bottom, top, left, right, y, x, b, a, d, c
            if c and d:  # a slant has widened the box
                low, high = sorted(((bottom - y) * c / d, (top - y) * c / d))
                left, right = left - low, right - high
            across, up = 1000 / (a * size or 1), 1000 / (d * size or 1)
            x0, x1, y0, y1 = (left - x) * across, (right - x) * across, (bottom - y) * up, (top - y) * up
            if across < 0 or up < 0:
                (x0, x1), (y0, y1) = sorted((x0, x1)), sorted((y0, y1))
            is_known = math.isfinite(x0 + x1 + y0 + y1) and abs(b) <= _MOST_SLOPE * abs(a)
            shapes.append((round(x0), round(y0), round(x1), round(y1)) if is_known else NO_SHAPE)
        return shapes

    def shapes_and_origins(self, indexes: Sequence[int]) -> list[tuple[Shape, float, float]]:
        """Returns each glyph's shape, and its origin's x and y. Glyphs with the same ink are measured only once."""
        records = list(_INKS.read(indexes, self._page.pointer))
        step = _INK_UNIT
        inks = [
            (self.text[index], (x0 - x) // step, (x1 - x) // step, (y0 - y) // step, (y1 - y) // step)
            for index, (x0, x1, y0, y1, x, y) in zip(indexes, records, strict=True)
        ]
        examples = dict(zip(inks, indexes, strict=True))
        shapes = dict(zip(examples, self.shapes(list(examples.values())), strict=True))
        return [(shapes[ink], record[4], record[5]) for ink, record in zip(inks, records, strict=True)]

    def correct(self, texts: dict[int, str]) -> None:
        """Records corrected text. `text` takes only each correction's first character, so that indexes stay valid."""
        self.corrected, firsts = texts, {at: text[0] for at, text in texts.items()}
        self.text = "".join(map(firsts.get, itertools.count(), self.text))

    def origin(self, index: int) -> tuple[float, float]:
        _origin(self._page.pointer, index, *_point)
        return _x.value, _y.value

    def is_generated(self, index: int) -> bool:
        """Returns whether the glyph is a space or a line break that PDFium generated."""
        return bool(_is_generated(self._page.pointer, index) == 1)

    def count_unmapped(self, indexes: Iterable[int]) -> int:
        """Counts the glyphs that their font maps to no character. PDFium gives their numbers as characters."""
        indexes = itertools.filterfalse(self.corrected.__contains__, indexes)
        return calls.for_each(_is_unmapped, self._page.pointer, indexes).count(1)

    def _characters(self) -> str:
        count = max(0, pdfium.FPDFText_CountChars(self._page.handle))
        buffer = calls.buffer(4 * count + 2)
        length = pdfium.FPDFText_GetText(self._page.handle, 0, count, ctypes.cast(buffer, pdfium.FPDF_WIDESTRING))
        text = ctypes.string_at(buffer, 2 * max(0, length - 1)).decode("utf-16-le", "surrogatepass")
        if len(text) != count:
            codes = calls.for_each(_unicode, self._page.pointer, range(count))
            codes = codes if max(codes) <= sys.maxunicode else [min(code, sys.maxunicode) for code in codes]
            text = "".join(map(chr, codes))
        if "\x02" in text or BREAK in text:  # the same placeholders also mean "no character known"
            text = _STAND_IN.sub(lambda found: BREAK if _is_hyphen(self._page.pointer, found.start()) else "\0", text)
        return text

    def _measure_unknown_sizes(self) -> None:
        """Estimates the font size of each text object that has UNKNOWN_SIZE from its first glyph."""
        backwards = range(len(self.text))[::-1]
        for owner, index in dict(zip(self.owners(backwards), backwards, strict=True)).items():
            if (setting := self.settings.get(owner)) and setting.format.size == UNKNOWN_SIZE:
                box = frame.upright(self.rect(index), setting.format.angle)
                size = max(box.height, box.width * _SIZE_TO_WIDTH, 0.1)
                self.settings[owner] = replace(setting, format=replace(setting.format, size=size))
