"""Turns the text near a page's maths into atoms. Only that text is split into glyphs, and plain prose never is."""

import itertools
import math
import re
import statistics
from collections.abc import Sequence
from operator import attrgetter

from pdffleet.convert.characters import UNSPACED
from pdffleet.convert.marks import INVISIBLE, Box, Glyph, GlyphSource, Span
from pdffleet.convert.maths.atoms import Atom, joined
from pdffleet.convert.maths.fonts import is_sans_serif, maths_font
from pdffleet.convert.maths.symbols import (
    ACCENT_GLYPHS,
    FUNCTIONS,
    LONGEST_PRODUCT,
    PLAIN_BARS,
    STRUCK_OUT,
    is_fit_for_text,
    is_styled,
    leaf_of,
)
from pdffleet.model.content.formula import SPACE, Alphabet, Node, row

PIECE = "\u200b"  # the text of a glyph that is only a part of a sign
PIECES = dict(zip("⎛⎝⎞⎠⎡⎣⎤⎦⎧⎨⎩⎫⎬⎭⌠⌡", "(())[[]]{{{}}}∫∫", strict=True)) | dict.fromkeys("⎜⎟⎢⎥⎪⎮⏐" + PIECE, "")
_LATER_PIECES = frozenset("⎜⎟⎨⎬⎝⎠⎣⎦⎩⎭")  # none of these starts a bracket

# Characters that prose takes from maths fonts: bullets, footnote marks, ticks and the like.
_ORNAMENTS = " •◦∗*†‡§¶⋆★·♦◆■□▪▶►✓√©®™◯–—⟨⟩{}\\|<>.,/"
_SLANTED_SIGN = re.compile("[≠≤≥≈≡∈∉⊂⊆→∞∝⋅−×]")  # LibreOffice takes these from its italic font
_WORD = re.compile(r"""[(\[“‘"']*[^\W\d_Α-ω]{2,}(?:[-–’'/]\w+)*[-.,;:!?)\]”’"']*""")
_ENLARGED = dict(zip("∪∩∨∧⊕⊗⊙⊎⊔⨿", "⋃⋂⋁⋀⨁⨂⨀⨄⨆∐", strict=True))
_PROSE_CHARACTERS = frozenset("-‐’'ðı")  # in a text font, these are not a minus, a prime or a symbol
_LONG_WORD = re.compile(r"[^\W\d_]{4}")
_VARIATION_SELECTORS = frozenset(map(chr, range(0xFE00, 0xFE10)))

# In ems.
_ASCENT, _DESCENT = 0.7, 0.1  # assumed for a word
_REACH = 1.6  # from a maths glyph to the furthest baseline that may belong with it
_LETTER_GAP = 0.11
_TALL = 1.15
_ASCENDER = 0.58  # ϕ has one and φ does not. Fonts and their Unicode maps disagree on which is which
_BAND = 6  # points
_LONGEST_LIMIT = 20  # characters

_GlyphInfo = tuple[Node, bool, bool, bool]  # a leaf, and its atom's is_maths, is_variable and has_maths_letter


def maths_spans(spans: list[Span], font_names: dict[int, str], text: str) -> list[Span]:
    """Returns the spans whose fonts or characters suggest formulas. `text` is the whole page's text."""
    fonts = {font for font, name in font_names.items() if maths_font(name)}
    found = [span for span in spans if span.font in fonts and span.text.strip(_ORNAMENTS)] if fonts else []
    if not text.isascii() and ("\ud835" in text or is_styled(text) or _SLANTED_SIGN.search(text)):
        others = [span for span in spans if span.font not in fonts and not span.text.isascii()]
        found += [s for s in others if is_styled(s.text) or (s.style.italic and _SLANTED_SIGN.search(s.text))]
    return [span for span in found if _may_be_maths(span)]


def _may_be_maths(span: Span) -> bool:
    return bool(span.source) and span.colour != INVISIBLE and not (span.style.mono or span.style.struck)


def is_next_piece(text: str, distance: int) -> bool:
    """Returns whether a bracket piece continues the piece `distance` characters before it, however far above that is.

    PDFium drops the pieces between them as repeats, and leaves at most a line break.
    """
    return text in _LATER_PIECES and 0 < distance <= len("\r\n") + 1


class AtomReader:
    def __init__(self, source: GlyphSource, angle: int) -> None:
        self._source, self._angle = source, angle
        self._fonts = {font: maths_font(name) for font, name in source.font_names.items()}
        self._has_own_italics = False  # formulas have their own font for variables, so other italics are prose
        self._has_own_digits = False
        self._glyph_infos: dict[tuple[str, int], _GlyphInfo] = {}

    def atoms(self, spans: list[Span], maths: list[Span], bars: list[Box]) -> list[Atom]:
        """Returns the atoms of the spans that are at the height of `maths`, of a lone italic letter or of a bar."""
        own, accents = set(maths), self._source.accents
        indexes = _indexes_of(maths).union(*self._unclaimed(spans)).difference(accents)
        glyphs = self._source.read(sorted(indexes), self._angle)
        self._has_own_italics = any(map(self._is_italic_of_maths, glyphs))
        self._has_own_digits = self._has_own_italics and any(map(self._is_digit_of_maths, glyphs))
        heights = [(glyph.top, glyph.bottom, glyph.size) for glyph in glyphs]
        for high, low in itertools.pairwise([glyph for glyph in glyphs if glyph.text in PIECES]):
            if is_next_piece(low.text, low.start - high.start):
                heights.append((high.bottom, low.top, low.size))
        heights += [(bar.top, bar.bottom, 2 * _BAND) for bar in bars]
        if maths and not self._has_own_italics:
            heights += [(s.y, s.y, s.size) for s in spans if s.style.italic and len(s.text) <= 2]
        bands = _bands_near(heights)
        atoms: list[Atom] = []
        cut: list[Span] = []
        for span in spans:
            if span not in own and span.y // _BAND in bands:
                self._take_apart(span, atoms, cut)
        homes = {index: word for word in cut for index in range(word.start, word.end)}
        further = homes.keys() - accents - indexes
        further |= {accent for accent, base in accents.items() if base in indexes or base in homes}
        glyphs += self._source.read(sorted(further), self._angle)
        atoms += self._atoms_of(sorted(glyphs, key=attrgetter("start")), homes)
        body = _indexes_of(_body_spans(spans))
        for atom in atoms:
            atom.is_body = bool(atom.glyphs) and atom.glyphs[0] in body
        return atoms

    def _is_digit_of_maths(self, glyph: Glyph) -> bool:
        font = self._fonts[glyph.font]
        return glyph.text.isdigit() and bool(font and font.alphabet == "normal")

    def _unclaimed(self, spans: list[Span]) -> list[range]:
        """Returns the index ranges of glyphs that belong to no span, such as accents and pieces of tall brackets."""
        text, ends = self._source.text, sorted([(span.start, span.end) for span in spans if span.source])
        gaps = itertools.pairwise([(0, 0), *ends, (len(text), 0)])
        return [range(end, start) for (_, end), (start, _) in gaps if text[end:start].strip()]

    def _is_italic_of_maths(self, glyph: Glyph) -> bool:
        font = self._fonts[glyph.font]
        if glyph.text.isascii():
            return glyph.text.isalpha() and bool(font and not font.alphabet)
        return "𝐴" <= glyph.text <= "𝑧"

    def _take_apart(self, span: Span, atoms: list[Atom], cut: list[Span]) -> None:
        """Adds a span's prose to `atoms`, and the words that need splitting into glyphs to `cut`.

        A formula can overlap only the ends of a span of prose, so the middle stays whole.
        """
        if not _may_be_maths(span):
            atoms.append(_prose([span], span))
            return
        words = span.words()
        plain = [at for at, word in enumerate(words) if _WORD.fullmatch(word.text) and word.text not in FUNCTIONS]
        if len(plain) > 1 and (middle := words[plain[0] + 1 : plain[-1]]):
            atoms.append(_prose(middle, span))
            words = words[: plain[0] + 1] + words[plain[-1] :]
        for word in words:
            text = word.text
            if text.isascii() and text.isalpha() and len(text) > LONGEST_PRODUCT:
                atoms.append(self._word(text, _prose([word], span)))
            elif word.is_garbled or (not text.isascii() and _WORD.fullmatch(text) and self._is_spelled(word)):
                atoms.append(_prose([word], span))
            else:
                cut.append(word)

    def _is_spelled(self, word: Span) -> bool:
        """Returns whether a non-ASCII word is plain prose. Ideographs never count, as a formula may touch them."""
        is_short = len(word.text.rstrip(",.")) <= LONGEST_PRODUCT
        may_be_product = word.style.italic and not self._has_own_italics and is_short
        accents = [accent for accent, base in self._source.accents.items() if word.start <= base < word.end]
        is_marked = any(self._fonts[glyph.font] for glyph in self._source.read(sorted(accents), self._angle))
        return not (may_be_product or is_marked or UNSPACED.search(word.text))

    def _atoms_of(self, glyphs: list[Glyph], homes: dict[int, Span]) -> list[Atom]:
        atoms: list[Atom] = []
        letters: list[Atom] = []
        text, last, accented = "", None, set(self._source.accents.values())
        for glyph in glyphs:
            if glyph.text in _VARIATION_SELECTORS and atoms:
                atoms[-1].glyphs = [*atoms[-1].glyphs, glyph.start]
                continue
            atom = self._atom(glyph)
            if not atom.is_maths:
                atom.prose = homes.get(glyph.start)
            is_letter = not atom.is_variable or not atom.is_maths
            is_letter = is_letter and glyph.text.isalpha() and not ("Α" <= glyph.text <= "ω" or glyph.start in accented)
            if last and not (is_letter and _continues_word(last, glyph)):
                atoms.append(self._spelled(text, letters))
                text, letters, last = "", [], None
            if is_letter:
                text, last = text + glyph.text, glyph
                letters.append(atom)
            else:
                atoms.append(atom)
        return [*atoms, self._spelled(text, letters)] if last else atoms

    def _atom(self, glyph: Glyph) -> Atom:
        text, size = glyph.text, glyph.size
        info = node, is_maths, _, _ = self._glyph_infos.get((text, glyph.font)) or self._classify(glyph)
        indexes = range(glyph.start, glyph.end)
        atom = Atom(node, glyph.x0, glyph.x1, glyph.top, glyph.bottom, glyph.y, size, indexes, *info[1:])
        kind = node.kind
        if kind == "letter":
            if node.text in "φϕ":
                atom.node = leaf_of("ϕ" if glyph.y - glyph.top > _ASCENDER * size else "φ", node.alphabet)
        elif kind == "number":
            atom.is_word = self._has_own_digits and not is_maths
        elif kind in ("open", "close", "large", "unknown") or node.text in "|∣‖∥√/\\":
            font = self._fonts[glyph.font]
            is_grown = glyph.bottom - glyph.top > _TALL * size
            atom.is_floating = is_grown or kind == "large" or text in PIECES or bool(font and font.is_stretched)
            if kind == "unknown" or text == "√":
                atom.x0, atom.x1, atom.is_faulty = glyph.left, glyph.right, kind == "unknown"
            if atom.is_floating:
                atom.y = (glyph.top + glyph.bottom) / 2
        return atom

    def _classify(self, glyph: Glyph) -> _GlyphInfo:
        text, font, style = glyph.text.translate(PLAIN_BARS), self._fonts[glyph.font], glyph.style
        if text in ACCENT_GLYPHS or text in PIECES or text in (STRUCK_OUT, "⏞", "⏟"):
            node = Node("unknown", text)
        elif not font and text in _PROSE_CHARACTERS:
            node = Node("text", text)
        elif font and font.alphabet != "normal":
            node = leaf_of(text, "" if text.isdigit() and text != "1" else font.alphabet)
            if text.isascii() and text.islower() and font.alphabet == "script":  # TeX has symbols at those codes
                node = Node("unknown", text)
        else:
            node = leaf_of(_ENLARGED.get(text, text) if font and _is_enlarged(glyph) else text, self._alphabet(glyph))
        is_maths = bool(font or is_styled(text) or (style.italic and _SLANTED_SIGN.match(text)))
        letter = node.parts[0] if node.kind == "over" else node
        is_variable = letter.kind == "letter" and (letter.alphabet != "normal" or not letter.text.isascii())
        if is_variable and not is_maths and text.isascii() and not style.bold:
            is_variable = not (style.italic and self._has_own_italics)
        has_maths_letter = is_variable and bool(is_styled(text) or (font and font.alphabet != "normal"))
        self._glyph_infos[glyph.text, glyph.font] = info = node, is_maths, is_variable, has_maths_letter
        return info

    def _alphabet(self, glyph: Glyph) -> Alphabet:
        if glyph.style.bold:
            return "bold-italic" if glyph.style.italic else "bold"
        if glyph.style.italic:
            return ""
        is_sans = self._has_own_italics and is_sans_serif(self._source.font_names[glyph.font])
        return "sans-serif" if is_sans and glyph.text.isupper() else "normal"

    def _spelled(self, text: str, letters: list[Atom]) -> Atom:
        if len(text) == 1:
            letters[0].is_word = not letters[0].is_variable
            return letters[0]
        whole = joined(letters[0].node, letters, letters[0])
        whole.prose, whole.is_faulty = letters[0].prose, False
        return self._word(text, whole)

    def _word(self, text: str, atom: Atom) -> Atom:
        """Makes the atom a word. An italic or bold word may be a product, unless variables have their own font."""
        style = atom.prose.style if atom.prose else None
        is_product = style and (
            (style.italic and not self._has_own_italics) or (style.bold and len(text) <= LONGEST_PRODUCT)
        )
        atom.is_word, atom.is_variable = text not in FUNCTIONS, False
        if not text.isascii():
            atom.node = _text(text)
            atom.is_faulty = atom.node.kind == "unknown"
        elif style and is_product and atom.is_word:
            alphabet: Alphabet = "" if not style.bold else "bold-italic" if style.italic else "bold"
            atom.node = row([leaf_of(letter, alphabet) for letter in text])
        else:
            atom.node = Node("name", text)
        return atom


def _body_spans(spans: list[Span]) -> list[Span]:
    """Returns the spans with words in the page's usual font and size. A limit may use that font, but seldom a word."""
    types = [(span.font, span.size) for span in spans if len(span.text) > _LONGEST_LIMIT]
    usual = statistics.mode(types) if types else None
    return [span for span in spans if (span.font, span.size) == usual and _LONG_WORD.search(span.text)]


def _indexes_of(spans: list[Span]) -> set[int]:
    return set().union(*[range(span.start, span.end) for span in spans])


def _bands_near(heights: list[tuple[float, float, float]]) -> set[float]:
    ends = {((top - _REACH * size) // _BAND, (bottom + _REACH * size) // _BAND) for top, bottom, size in heights}
    return {band for first, last in ends if math.isfinite(first + last) for band in range(int(first), int(last) + 1)}


def _is_enlarged(glyph: Glyph) -> bool:
    """Returns whether an operator is the large form. TeX's has the small one's name, but hangs below its origin."""
    return glyph.bottom - glyph.y > glyph.size / 2


def _continues_word(last: Glyph, glyph: Glyph) -> bool:
    is_alike = last.font == glyph.font and last.size == glyph.size and abs(last.y - glyph.y) < _LETTER_GAP * last.size
    return is_alike and last.x0 <= glyph.x0 < last.x1 + _LETTER_GAP * last.size


def _text(text: str) -> Node:
    return Node("text" if is_fit_for_text(text) else "unknown", text)


def _prose(words: Sequence[Span], span: Span) -> Atom:
    first, last, y, size = words[0], words[-1], span.y, span.size
    node = Node("text", SPACE.join([word.text for word in words]))
    indexes = range(first.start, last.end) if span.source else ()
    atom = Atom(node, first.x0, last.x1, y - _ASCENT * size, y + _DESCENT * size, y, size, indexes, is_word=True)
    atom.prose, atom.is_faulty = (
        span,
        not (indexes and is_fit_for_text(node.text)) or span.style.struck or first.is_garbled,
    )
    return atom
