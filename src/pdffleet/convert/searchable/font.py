"""A font with no ink, whose codes stand for any characters. It is embedded, as PDF/A demands."""

import functools
import io
import unicodedata

import pikepdf
from pikepdf import Dictionary, Name

from pdffleet.convert.searchable.objects import deflated

_NAME = "PdffleetUnseen"
# Thousandths of an em.
_WIDTHS = (0, 280, 540, 800, 1000)  # of each glyph. The first stands for a missing one, and the last for an ideograph
_ASCENT, _DESCENT = 800, -200

_USUAL, _IDEOGRAPH = 2, 4
# Narrow and wide letters get matching glyphs, so that a highlight on part of a word lies on the right letters.
_GLYPHS = dict.fromkeys(" !'(),-./:;I[]fijlrt|‘’", 1) | dict.fromkeys("%@MWmwЖМШЩЮжшщю—", 3)
_MOST_MAPPINGS = 100  # in one section of a CMap, by its specification

_TO_UNICODE = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <ffff> endcodespacerange
{}endcmap CMapName currentdict /CMap defineresource pop end end
"""


def width_of(text: str) -> float:
    """Returns the width of the text in ems."""
    return sum(_WIDTHS[_glyph_of(character)] for character in text) / 1000


class InvisibleFont:
    """Gives each character a code when it is first used. One font serves a whole document."""

    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._codes: dict[str, int] = {}
        self.dictionary = pdf.make_indirect(
            Dictionary(Type=Name.Font, Subtype=Name.Type0, BaseFont=Name(f"/{_NAME}"), Encoding=Name("/Identity-H"))
        )

    def encode(self, character: str) -> str:
        """Returns the character as a string of a content stream."""
        return f"<{self._codes.setdefault(character, len(self._codes) + 1):04x}>"

    def finish(self) -> None:
        """Embeds the font, with the meaning and the width of each code that has been given out."""
        pdf, program, glyphs = self._pdf, _program(), [0, *map(_glyph_of, self._codes)]
        descriptor = Dictionary(
            Type=Name.FontDescriptor, FontName=self.dictionary.BaseFont, Flags=4, ItalicAngle=0, StemV=80,
            FontBBox=[0, _DESCENT, max(_WIDTHS), _ASCENT], Ascent=_ASCENT, Descent=_DESCENT, CapHeight=_ASCENT,
            FontFile2=deflated(pdf, program, Length1=len(program)),
        )  # fmt: skip
        descendant = Dictionary(
            Type=Name.Font, Subtype=Name.CIDFontType2, BaseFont=self.dictionary.BaseFont,
            CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            FontDescriptor=pdf.make_indirect(descriptor), W=[0, [_WIDTHS[glyph] for glyph in glyphs]],
            CIDToGIDMap=deflated(pdf, b"".join(glyph.to_bytes(2) for glyph in glyphs)),
        )  # fmt: skip
        pairs = [f"<{code:04x}> <{character.encode('utf-16-be').hex()}>\n" for character, code in self._codes.items()]
        sections = [pairs[start : start + _MOST_MAPPINGS] for start in range(0, len(pairs), _MOST_MAPPINGS)]
        mappings = "".join(f"{len(section)} beginbfchar\n{''.join(section)}endbfchar\n" for section in sections)
        self.dictionary.DescendantFonts = [pdf.make_indirect(descendant)]
        self.dictionary.ToUnicode = deflated(pdf, _TO_UNICODE.format(mappings).encode())


def _glyph_of(character: str) -> int:
    return _IDEOGRAPH if unicodedata.east_asian_width(character) in "WF" else _GLYPHS.get(character, _USUAL)


@functools.cache
def _program() -> bytes:
    """Returns a TrueType font. Each glyph is two lone points, which enclose nothing but give it a box to highlight."""
    from fontTools.fontBuilder import FontBuilder  # slow to load
    from fontTools.pens.ttGlyphPen import TTGlyphPointPen

    widths = dict(zip((".notdef", "narrow", "usual", "wide", "ideograph"), _WIDTHS, strict=True))
    pen, glyphs = TTGlyphPointPen(None), {}
    for name, width in widths.items():
        for corner in ((0, _DESCENT), (width, _ASCENT)):
            pen.beginPath()
            pen.addPoint(corner, "line")
            pen.endPath()
        glyphs[name] = pen.glyph()
    builder = FontBuilder(unitsPerEm=1000)
    builder.updateHead(created=0, modified=0)
    builder.setupGlyphOrder(list(widths))
    builder.setupCharacterMap({ord(" "): "narrow"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: (width, 0) for name, width in widths.items()})
    builder.setupHorizontalHeader(ascent=_ASCENT, descent=_DESCENT)
    builder.setupNameTable({"familyName": _NAME, "styleName": "Regular", "psName": _NAME})
    builder.setupOS2(fsType=0)  # it may be embedded
    builder.setupPost(keepGlyphNames=False)
    builder.save(file := io.BytesIO())
    return file.getvalue()
