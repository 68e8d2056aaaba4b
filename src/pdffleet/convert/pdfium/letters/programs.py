"""Reads a font program (an embedded font file), which has each glyph's outline and often its meaning.

PDFium does not report which glyph it draws, but it reports the bounding box of the ink. That identifies the glyph in
the font file, even where the PDF is encrypted or has been fetched only in part.

FreeType and fontTools read the file, because PDFium gives neither a glyph's name nor its number.
"""

import contextlib
import ctypes
import functools
import io
import re
from collections import defaultdict
from collections.abc import Iterable

import freetype
import pypdfium2_raw as pdfium
from cachetools import LRUCache, cached
from isal import isal_zlib

from pdffleet.convert.characters import PRIVATE, UNNAMED
from pdffleet.convert.pdfium import calls
from pdffleet.convert.pdfium.text.glyphs import Ink, Shape

_KEPT_BYTES = 32_000_000  # the size of the cache of recent font files
_LEAST_BYTES = 200_000  # FreeType's estimated overhead for each font
_WORDY = re.compile("[A-Za-z]{5,}")  # such a name is more than a number
_is_embedded = calls.quick(pdfium.FPDFFont_GetIsEmbedded)
_font_data = calls.quick(pdfium.FPDFFont_GetFontData)


class Program:
    def __init__(self, data: bytes, is_embedded: bool) -> None:
        self.data, self.is_embedded = data, is_embedded
        self._face = freetype.Face(io.BytesIO(data))
        self._box = self._face._FT_Face.contents.glyph.contents.metrics  # of the glyph that was loaded last
        self._units = self._face.units_per_EM or 1000
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._has_cmap = any(each.encoding == freetype.FT_ENCODING_UNICODE for each in self._face.charmaps)
        self.knows_letters: bool = self._has_cmap or self._face.has_glyph_names
        self.sound: set[Ink] = set()  # the glyphs already verified to match their characters

    def shape_of(self, character: str) -> tuple[int, ...]:
        """Returns the left, bottom and right of the font's glyph for a character, or () if it has none."""
        if character not in self._shapes:
            glyph = self._face.get_char_index(character) if self._has_cmap else 0
            self._shapes[character] = self._measure(glyph)[:3] if glyph else ()
        return self._shapes[character]

    def meanings(self, shape: Shape, deeply: bool = True) -> dict[int, str]:
        """Returns the text of each glyph with this shape, by glyph number. The text is empty if the font does not say.

        The GSUB table, which is slow to read, is consulted only if `deeply`.
        """
        # In a composite font, PDFium adds a 64th to the top.
        found = [glyph for glyph, top in self._glyphs.get(shape[:3], ()) if shape[3] in (top, top + int(top / 64))]
        return {glyph: self._meaning(glyph) or (self._substitutes.get(glyph, "") if deeply else "") for glyph in found}

    def glyphs_for(self, character: str) -> list[int]:
        """Returns the glyphs that a character from PDFium may stand for: by the font's encodings, or as a number."""
        glyphs, current = [], self._face.charmap if self._has_cmap else None
        for charmap in [*self._face.charmaps[::-1], *filter(None, [current])]:
            with contextlib.suppress(freetype.FT_Exception):
                self._face.set_charmap(charmap)
                glyphs.append(self._face.get_char_index(ord(character)))
        return [*glyphs, ord(character)]

    def is_named_after(self, character: str, glyphs: Iterable[int]) -> bool:
        """Returns whether an unrecognised glyph name, such as plusmath, still confirms the character."""
        from fontTools.agl import UV2AGL  # slow to load

        usual = UV2AGL.get(ord(character[0]), "").encode()
        names = map(self._face.get_glyph_name, glyphs) if self._face.has_glyph_names else ()
        return any(usual in name if len(usual) > 1 else name[-1:] == usual for name in names)

    def _measure(self, glyph: int) -> Shape:
        """Returns the glyph's bounding box, rounded as PDFium rounds it."""
        if freetype.FT_Load_Glyph(self._face._FT_Face, glyph, freetype.FT_LOAD_NO_SCALE):
            return 0, 0, 0, 0
        box, units, half = self._box, self._units, self._units // 2
        left, top = box.horiBearingX * 1000 + half, box.horiBearingY * 1000 + half
        bottom, right = top - box.height * 1000, left + box.width * 1000
        return int(left / units), int(bottom / units), int(right / units), int(top / units)

    @functools.cached_property
    def _glyphs(self) -> dict[tuple[int, ...], list[tuple[int, int]]]:
        glyphs: dict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
        for glyph in range(1, self._face.num_glyphs) if self.knows_letters else ():
            if any(shape := self._measure(glyph)):
                glyphs[shape[:3]].append((glyph, shape[3]))
        return glyphs

    @functools.cached_property
    def _cmap(self) -> dict[int, str]:
        pairs = sorted(self._face.get_chars(), reverse=True) if self._has_cmap else []
        return {glyph: chr(code) for code, glyph in pairs if 0x20 < code < 0x30000 and not PRIVATE.match(chr(code))}

    def _meaning(self, glyph: int) -> str:
        if not self._face.has_glyph_names:
            return self._cmap.get(glyph, "")
        from pdffleet.convert.pdfium.letters.names import meaning_of  # slow to load

        name = self._face.get_glyph_name(glyph).decode("latin-1")
        return meaning_of(name) or self._cmap.get(glyph, UNNAMED if _WORDY.fullmatch(name) else "")

    @functools.cached_property
    def _substitutes(self) -> dict[int, str]:
        """The text of the ligatures and letter forms, as in Arabic, that the GSUB table derives from known glyphs."""
        if b"GSUB" not in self.data[:1024]:
            return {}
        from fontTools.ttLib import TTFont  # slow to load

        rules: list[tuple[int, list[int]]] = []  # each glyph, with those that it stands for
        with contextlib.suppress(Exception):  # fontTools raises errors of any kind for a damaged table
            font = TTFont(io.BytesIO(self.data), fontNumber=0, lazy=True)
            font.setGlyphOrder(list(map(str, range(self._face.num_glyphs))))
            for table in (table for lookup in font["GSUB"].table.LookupList.Lookup for table in lookup.SubTable):
                table = getattr(table, "ExtSubTable", table)
                if table.LookupType == 1:
                    rules += [(int(new), [int(old)]) for old, new in table.mapping.items()]
                for first, ligatures in getattr(table, "ligatures", {}).items():
                    rules += [(int(each.LigGlyph), list(map(int, [first, *each.Component]))) for each in ligatures]
        found: dict[int, str] = {}
        for glyph, parts in sorted(rules, key=lambda rule: len(rule[1])) * 2:  # one rule may build on another
            if all(texts := [self._meaning(part) or found.get(part, "") for part in parts]):
                found.setdefault(glyph, "".join(texts))
        return found


def program_of(font: int) -> Program | None:
    """Returns a font's program, or its substitute's if it is not embedded. None for a Type 3 or damaged font."""
    handle, length = calls.pointer(font), ctypes.c_size_t()
    _font_data(handle, None, length, ctypes.byref(length))
    _font_data(handle, data := calls.buffer(length.value), length, ctypes.byref(length))
    return _program(memoryview(data)[: length.value], _is_embedded(handle) == 1) if length.value else None


@cached(
    LRUCache(_KEPT_BYTES, lambda program: min(_KEPT_BYTES, _LEAST_BYTES + len(program.data if program else b""))),
    key=lambda data, is_embedded: (is_embedded, len(data), isal_zlib.crc32(data)),
)
def _program(data: memoryview, is_embedded: bool) -> Program | None:
    try:
        return Program(bytes(data), is_embedded)
    except freetype.FT_Exception:
        return None
