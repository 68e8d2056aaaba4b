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
from pdffleet.convert.pdfium.text.settings import Format
from pdffleet.convert.pdfium.text.words import WordMaker, shows

_NO_CHARACTER = re.compile(f"[\0-\x1f\x7f-\x9f\uffff{UNNAMED}]")
_MAY_BE_ASSEMBLED = frozenset("()[]{}|‖∣∥⌊⌋⌈⌉√∫⏞⏟")
_JOINT = 0.5  # the largest gap, in points, between the parts of a tall sign
_MOST_REPEATS = 9
_FURTHEST_PART = 3  # indexes from a sign's character to its other parts


class GlyphMeter:
    """Measures a page's glyphs on demand. Valid only while the page is open."""

    def __init__(self, maker: WordMaker) -> None:
        self._maker, self._glyphs = maker, maker.glyphs
        self.font_names = {each.font: each.face.name for each in maker.glyphs.formats}
        self.text = maker.glyphs.text
        self.corrected = maker.glyphs.corrected
        self.accents = maker.composition.bases

    def read(self, indexes: list[int], angle: int) -> list[Glyph]:
        """Returns the visible glyphs at this angle. Arrows and negations are composed, but accents stay separate."""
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
        """Returns the repeats of TeX's tallest "(". It has a space's code, so PDFium keeps only one of a series."""
        glyphs, advance = self._glyphs, bracket.x1 - bracket.x0
        owner, following = glyphs.owners([bracket.start, bracket.end])
        if owner == following or advance < _JOINT:
            return []
        count = round((glyphs.objects.texts[glyphs.draw_order[owner]].bounds()[2] - bracket.right) / advance)
        steps = [advance * step for step in range(1, min(count, _MOST_REPEATS) + 1)]
        return [replace(bracket, x0=bracket.x0 + step, x1=bracket.x1 + step) for step in steps]

    def _measured(self, indexes: list[int], angle: int) -> Iterator[Glyph]:
        """Yields the measured glyphs. A glyph's text is empty if it has been merged into another glyph's."""
        glyphs, text, marks = self._glyphs, self._maker.composition.unaccented, self._maker.marks
        indexes = [at for at in indexes if not (text[at].isspace() or "\udc00" <= text[at] <= "\udfff")]
        inks, boxes = glyphs.inks_and_origins(indexes), [iter(glyphs.boxes(indexes))] * 4
        for at, owner, ink, start, up, x1, down in zip(indexes, glyphs.owners(indexes), inks, *boxes, strict=True):
            if not (setting := glyphs.settings.get(owner)) or not shows((start, down, x1, up), setting.shown_in):
                continue
            (left, right, low, high, x0, _), format_, letter, end = ink, setting.format, text[at], at + 1
            if format_.angle != angle or format_.colour == INVISIBLE or not math.isfinite(sum(ink) + x1):
                continue
            if not " " < letter < "\x7f" or format_.face.signs or at in marks:
                end += "\ud800" <= letter < "\udc00"
                letter = self._text_of(at, end, format_)
                x1 = max(x1, glyphs.rect(end - 1)[2]) if end > at + 1 else x1
            if letter in _MAY_BE_ASSEMBLED and (
                not format_.face.has_large_signs and (not format_.face.name or maths_font(format_.face.name))
            ):
                left, low, right, high = self._with_parts((left, low, right, high), owner)
            top, bottom = -high, -low
            if angle:
                box, room = frame.upright((left, low, right, high), angle), frame.upright(glyphs.rect(at), angle)
                left, top, right, bottom, x0, x1 = box.x0, box.top, box.x1, box.bottom, room.x0, room.x1
            yield Glyph(
                letter, at, end, x0, x1, setting.y, left, top, right, bottom, format_.size, format_.font, format_.style
            )

    def _with_parts(self, ink: frame.Rect, owner: int | None) -> frame.Rect:
        """Returns the ink box of a whole tall bracket. Browsers and Typst give only its first part a character."""
        objects = self._glyphs.objects.texts
        for order in range(self._glyphs.draw_order[owner] + 1, len(objects)):
            (x0, y0, x1, y1), (left, bottom, right, top) = ink, objects[order].bounds()
            is_touching = left < x1 + _JOINT and x0 < right + _JOINT and bottom < y1 + _JOINT and y0 < top + _JOINT
            if not is_touching or right - left < _JOINT / 10 or objects[order].address in self._owners:
                break
            ink = min(x0, left), min(y0, bottom), max(x1, right), max(y1, top)
        return ink

    @functools.cached_property
    def _owners(self) -> set[int | None]:
        printed = [at for at, each in enumerate(self.text) if not each.isspace()]
        return set(self._glyphs.owners([*printed, *self._glyphs.hidden]))

    def _text_of(self, start: int, end: int, format_: Format) -> str:
        text = self._maker.composition.unaccented[start:end]
        if text == GONE:  # in a font of large signs, this is a part that means nothing by itself
            return GONE if self.text[start] == GONE and format_.face.has_large_signs else ""
        is_accented = start in self._maker.marks and start in self.accents.values()
        return _character(
            text.translate(format_.face.signs or {}) + ("" if is_accented else self._maker.marks.get(start, ""))
        )


@functools.lru_cache(1024)
def _character(text: str) -> str:
    text = clean(_NO_CHARACTER.sub(LOST, text.replace(BREAK, "-")))
    return LOST if not text or PRIVATE.search(text) else text
