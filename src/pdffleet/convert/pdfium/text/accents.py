"""Composes the letters and signs that TeX draws in parts: é, x̄, ṣ, ł, ≠ and ↦."""

import functools
import itertools
import operator
import re
import unicodedata

from pdffleet.convert.pdfium.text.glyphs import Glyphs

_NEAREST = 120  # characters searched for the base letter: PDFium may move a raised accent to the end of its line
# Shares of a letter's height.
_HIGHEST = 0.6  # by which its accent may be raised or lowered
_HIGHEST_UNDER = 0.12  # a dot or a bar that is lowered by more stands under it
_LEAST_OVERLAP = 0.08  # of the parts of one sign
_STROKE_INSET = 0.02  # of the stroke of Ł

GONE = "\u200b"
_STRUCK_OUT, _DOT_UNDER, _BAR_UNDER, _VECTOR = "\u0338", "\u0323", "\u0331", "\u20d7"
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328" + _VECTOR
_MARKS = dict(zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛" + _VECTOR, _COMBINING, strict=True))
_ACCENT = re.compile(f"[{''.join(_MARKS)}]")
_STOP_AFTER_LETTER = re.compile(r"\.(?<=[A-Za-z]\.)")
_SPACE_BEFORE_L = re.compile(" [lL]")
_COMPUTER_MODERN = re.compile(r"(?i)cm(?:r|b|bx|bxti|ti|sl|ss\w*|csc)\d")
_RELATIONS = "=<>∈∋≡∼≃≈≅≤≥⩽⩾⊂⊃⊆⊇≺≻⪯⪰∃|∣∥→←↔⇒⇐⇔⊢"
# In TeX's symbol font, the stroke of ≠ has the code of 6, the bar of ↦ that of 7, and the hook of ↪ that of a comma.
_NEGATION = re.compile(f"[{_STRUCK_OUT}/6] ?[{_RELATIONS}]|[{_RELATIONS}][{_STRUCK_OUT}/]")
_ARROWS = {"7−→": "⟼", "7→": "↦", ",→": "↪", "−→": "⟶", "←−": "⟵", "←→": "⟷", "=⇒": "⟹", "⇐=": "⟸", "⇐⇒": "⟺"}
_ARROWS |= {"c◯": "©", "◯c": "©"}  # not an arrow, but made of two signs in the same way
_NAMED_ARROWS = {"↦−→": "⟼", "↦→": "↦", "↦ →": "↦", "↪→": "↪", "←↩": "↩"}  # their parts have glyph names
_ARROW = re.compile("|".join(_NAMED_ARROWS | _ARROWS))


class Composition:
    """A page's text with its multi-part letters and signs composed.

    `text` keeps its length, so that PDFium's indexes stay valid: a merged part leaves a zero-width space. `marks` maps
    a letter's index to the combining marks that do not compose with it into a single character.
    """

    def __init__(self, text: str, glyphs: Glyphs) -> None:
        self.marks: dict[int, str] = {}
        self.bases: dict[int, int] = {}  # the index of the letter under each accent
        self._drawn, self._glyphs, self._rect_of = text, glyphs, glyphs.upright_rect
        self._changes: dict[int, str] = {}
        self._join_dots()
        self._join_strokes()
        if any(map(text.__contains__, _RELATIONS)):
            self._join_negations()
        if any(map(text.__contains__, "→←⇒⇐◯")):
            self._join_arrows()
        self._other_changes = self._changes.copy()
        if any(map(text.__contains__, _MARKS)):
            self._join_accents()
        self.text = self._changed(self._changes)

    @functools.cached_property
    def unaccented(self) -> str:
        """The text with its accents still apart, as a formula needs them."""
        return self._changed(self._other_changes) if self.bases else self.text

    def _changed(self, changes: dict[int, str]) -> str:
        return "".join(map(changes.get, itertools.count(), self._drawn)) if changes else self._drawn

    def _join(self, base: int, part: int, mark: str) -> None:
        letter = self._changes.get(base, self._drawn[base]).replace("ı", "i")
        joined = unicodedata.normalize("NFC", letter + mark)
        self._changes[base], self._changes[part] = joined[0], GONE
        if len(joined) > 1:
            self.marks[base] = self.marks.get(base, "") + joined[1:]

    def _join_accents(self) -> None:
        for found in _ACCENT.finditer(self._drawn):
            if (base := self._letter_under(at := found.start())) is not None:
                self.bases[at] = base
                is_bar_under = found[0] == "¯" and self._depth(at, base) > _HIGHEST_UNDER
                self._join(base, at, _BAR_UNDER if is_bar_under else _MARKS[found[0]])

    def _letter_under(self, at: int) -> int | None:
        """Returns the index of an accent's base letter. Baselines are compared, as a wide accent's box is very tall."""
        text, setting_of = self._drawn, self._glyphs.setting
        (left, _, right, _), accent = self._rect_of(at), setting_of(at)
        for distance in range(1, _NEAREST):
            for index in (at + distance, at - distance):
                if 0 <= index < len(text) and text[index].isalpha() and text[index] not in _MARKS:
                    x0, _, x1, _ = self._rect_of(index)
                    if x0 < (left + right) / 2 < x1 and accent and (letter := setting_of(index)):
                        if abs(accent.y - letter.y) < _HIGHEST * max(letter.format.size, accent.format.size):
                            return index
        return None

    def _join_dots(self) -> None:
        stops = list(map(re.Match.start, _STOP_AFTER_LETTER.finditer(self._drawn)))
        owners, letters_owners = self._glyphs.owners(stops), self._glyphs.owners([at - 1 for at in stops])
        for at in itertools.compress(stops, map(operator.ne, owners, letters_owners)):  # same object: not lowered
            (x0, _, x1, _), (left, _, right, _) = self._rect_of(at - 1), self._rect_of(at)
            is_centred = abs(left + right - x0 - x1) < (x1 - x0) / 2 and right - left <= x1 - x0
            if is_centred and _HIGHEST_UNDER < self._depth(at, at - 1) < _HIGHEST / 2:
                self._join(at - 1, at, _DOT_UNDER)
                self._rejoin_line(at + 1, x1)

    def _rejoin_line(self, at: int, edge: float) -> None:
        """Removes a line break that PDFium inserted after a lowered part, if the word continues from `edge`."""
        if self._drawn.startswith("\r\n", at) and at + 2 < len(self._drawn):
            left, bottom, _, top = self._rect_of(at + 2)
            if abs(left - edge) < _LEAST_OVERLAP * (top - bottom):
                self._changes[at] = self._changes[at + 1] = GONE

    def _join_strokes(self) -> None:
        """Composes ł and Ł. Computer Modern's stroke has a space's code, so PDFium merges it with a preceding space."""
        if not any(_COMPUTER_MODERN.match(face.name) for face in self._glyphs.faces):
            return
        for found in _SPACE_BEFORE_L.finditer(self._drawn):
            at = found.start()
            if not ((setting := self._glyphs.setting(at + 1)) and _COMPUTER_MODERN.match(setting.format.face.name)):
                continue
            (left, _, right, _), (x0, y0, x1, y1) = self._rect_of(at), self._rect_of(at + 1)
            if x0 + _STROKE_INSET * (y1 - y0) < (left + right) / 2 < x1:
                self._changes[at + 1] = "ł" if found[0][1] == "l" else "Ł"
                if right > left:  # a space that PDFium generated has no width
                    self._changes[at] = GONE

    def _join_negations(self) -> None:
        for found in _NEGATION.finditer(self._drawn):
            first, last = found.start(), found.end() - 1
            base, stroke = (first, last) if found[0][0] in _RELATIONS else (last, first)
            (left, _, right, _), (x0, _, x1, _) = self._rect_of(stroke), self._rect_of(base)
            is_over = x0 <= (left + right) / 2 < x1
            if is_over and (self._drawn[stroke] == _STRUCK_OUT or abs(self._depth(stroke, base)) < _HIGHEST / 2):
                self._changes[base] = self._drawn[base].replace("|", "∣")
                self._join(base, stroke, _STRUCK_OUT)

    def _join_arrows(self) -> None:
        for found in _ARROW.finditer(self._drawn):
            first, last = found.start(), found.end() - 1
            (left, _, right, _), (x0, y0, _, y1) = self._rect_of(first), self._rect_of(first + 1)
            overlaps = right - x0 > _LEAST_OVERLAP * (y1 - y0) or abs(x0 - left) < _LEAST_OVERLAP * (y1 - y0)
            if found[0] in _NAMED_ARROWS or (overlaps and abs(self._depth(first, last)) < _HIGHEST / 2):
                self._changes |= dict.fromkeys(range(first, last), GONE) | {last: (_NAMED_ARROWS | _ARROWS)[found[0]]}

    def _depth(self, part: int, base: int) -> float:
        """Returns how far `part` lies below `base`, as a share of the height of `base`."""
        _, y0, _, y1 = self._rect_of(base)
        return (y0 - self._rect_of(part)[1]) / (y1 - y0) if y1 > y0 else 0
