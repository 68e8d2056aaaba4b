"""Measures single glyphs, for the formulas of a page."""

import functools
import math
import re
from collections.abc import Iterator

from msgspec.structs import replace

from pdffleet.convert.characters import LOST, PRIVATE, UNNAMED, clean
from pdffleet.convert.marks import INVISIBLE, Glyph
from pdffleet.convert.maths.fonts import maths_font
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.text.accents import GONE
from pdffleet.convert.pdfium.text.glyphs import BREAK
from pdffleet.convert.pdfium.text.settings import Type
from pdffleet.convert.pdfium.text.words import WordMaker, shows

_NO_CHARACTER = re.compile(f"[\0-\x1f\x7f-\x9f\uffff{UNNAMED}]")
_MAY_BE_ASSEMBLED = frozenset("()[]{}|‖∣∥⌊⌋⌈⌉√∫⏞⏟")
_JOINT = 0.5  # points between pieces that touch
_MOST_REPEATS = 9
_FURTHEST_PART = 3  # indexes from a sign's character to its other parts


class GlyphMeter:
    """It serves for as long as the page is open."""

    def __init__(self, maker: WordMaker) -> None:
        self._maker, self._glyphs = maker, maker.glyphs
        self.font_names = {each.font: each.face.name for each in maker.glyphs.types}
        self.text = maker.glyphs.text
        self.corrected = maker.glyphs.corrected
        self.accents = maker.composition.bases

    def read(self, indexes: list[int], angle: int) -> list[Glyph]:
        """Returns the glyphs among these that show at that angle. Arrows and negations are whole, and accents apart."""
        found: list[Glyph] = []
        parts: list[Glyph] = []
        for glyph in self._measured(indexes, angle):
            if not glyph.text:
                parts.append(glyph)
                continue
            for part in parts:
                is_near = glyph.start - part.end < _FURTHEST_PART and part.x1 > glyph.x0 - glyph.size / 9
                if is_near and part.x0 < glyph.x1:
                    glyph.start, glyph.x0 = min(glyph.start, part.start), min(glyph.x0, part.x0)
                elif found and part.start == found[-1].end:
                    found[-1].end = part.end
            parts = []
            found.append(glyph)
            if glyph.text == "(" and glyph.start in self._glyphs.corrected and not angle:
                found += self._repeats(glyph)
        return found

    def _repeats(self, bracket: Glyph) -> list[Glyph]:
        """TeX's tallest round bracket has the code of a space, and of several spaces in a row PDFium keeps one."""
        glyphs, advance = self._glyphs, bracket.x1 - bracket.x0
        owner, following = glyphs.owners([bracket.start, bracket.end])
        if owner == following or advance < _JOINT:
            return []
        count = round((glyphs.objects.texts[glyphs.turns[owner]].bounds()[2] - bracket.right) / advance)
        steps = [advance * step for step in range(1, min(count, _MOST_REPEATS) + 1)]
        return [replace(bracket, x0=bracket.x0 + step, x1=bracket.x1 + step) for step in steps]

    def _measured(self, indexes: list[int], angle: int) -> Iterator[Glyph]:
        """A glyph has no text if that has gone into another's."""
        glyphs, text, marks = self._glyphs, self._maker.composition.unaccented, self._maker.marks
        indexes = [at for at in indexes if not (text[at].isspace() or "\udc00" <= text[at] <= "\udfff")]
        inks, boxes = glyphs.inks_and_origins(indexes), [iter(glyphs.boxes(indexes))] * 4
        for at, owner, ink, start, up, x1, down in zip(indexes, glyphs.owners(indexes), inks, *boxes, strict=True):
            if not (setting := glyphs.settings.get(owner)) or not shows((start, down, x1, up), setting.shown_in):
                continue
            (left, right, low, high, x0, _), type_, letter, end = ink, setting.type, text[at], at + 1
            if type_.angle != angle or type_.colour == INVISIBLE or not math.isfinite(sum(ink) + x1):
                continue
            if not " " < letter < "\x7f" or type_.face.signs or at in marks:
                end += "\ud800" <= letter < "\udc00"
                letter = self._text_of(at, end, type_)
                x1 = max(x1, glyphs.rect(end - 1)[2]) if end > at + 1 else x1
            if letter in _MAY_BE_ASSEMBLED and (
                not type_.face.has_large_signs and (not type_.face.name or maths_font(type_.face.name))
            ):
                left, low, right, high = self._with_pieces((left, low, right, high), owner)
            top, bottom = -high, -low
            if angle:
                box, room = frame.upright((left, low, right, high), angle), frame.upright(glyphs.rect(at), angle)
                left, top, right, bottom, x0, x1 = box.x0, box.top, box.x1, box.bottom, room.x0, room.x1
            yield Glyph(
                letter, at, end, x0, x1, setting.y, left, top, right, bottom, type_.size, type_.font, type_.style
            )

    def _with_pieces(self, ink: frame.Rect, owner: int | None) -> frame.Rect:
        """Browsers and Typst give a tall bracket's text to its first piece. PDFium has no character for the others."""
        objects = self._glyphs.objects.texts
        for turn in range(self._glyphs.turns[owner] + 1, len(objects)):
            (x0, y0, x1, y1), (left, bottom, right, top) = ink, objects[turn].bounds()
            is_touching = left < x1 + _JOINT and x0 < right + _JOINT and bottom < y1 + _JOINT and y0 < top + _JOINT
            if not is_touching or right - left < _JOINT / 10 or objects[turn].address in self._owners:
                break
            ink = min(x0, left), min(y0, bottom), max(x1, right), max(y1, top)
        return ink

    @functools.cached_property
    def _owners(self) -> set[int | None]:
        printed = [at for at, each in enumerate(self.text) if not each.isspace()]
        return set(self._glyphs.owners([*printed, *self._glyphs.hidden]))

    def _text_of(self, start: int, end: int, type_: Type) -> str:
        text = self._maker.composition.unaccented[start:end]
        if text == GONE:  # in a font of large signs, it is a piece that means nothing by itself
            return GONE if self.text[start] == GONE and type_.face.has_large_signs else ""
        is_accented = start in self._maker.marks and start in self.accents.values()
        return _character(
            text.translate(type_.face.signs or {}) + ("" if is_accented else self._maker.marks.get(start, ""))
        )


@functools.lru_cache(1024)
def _character(text: str) -> str:
    text = clean(_NO_CHARACTER.sub(LOST, text.replace(BREAK, "-")))
    return LOST if not text or PRIVATE.search(text) else text
