"""Infers a font's style from its name and flags, and the signs that a symbol font draws in place of letters."""

import ctypes
import functools
import re

import pypdfium2_raw as pdfium
from msgspec import Struct

from pdffleet.convert.pdfium import calls
from pdffleet.model.content.page import PLAIN, Style

_BOLD = re.compile(
    r"(?i)bold|black|heavy|demi|-medi(?!um)|-bd|-blk|cmbx|cmssbx|sfs[xo]|cmb\d|sfb[xil]|-w[6-9]\b|(?:libertine|biolinum)[ot][bz]"
)
_ITALIC = re.compile(
    r"(?i)ital|obli|slant|-(bold)?it\b|cmti|cmsl|cmmi|sfti|sfsl|cmbxti|(?:libertine|biolinum)[ot][bz]?i"
)
# Other fixed-width fonts are detected by measuring (see `pitch`), which needs a few of their letters on the page.
_MONO = re.compile(r"(?i)mono(?!type)|courier|consol|menlo|cm(?:sl|i)?tt|sftt|nimbusmon")
_PICTORIAL = re.compile(r"(?i)wingdings|webdings|dingbats")
_SIGNS = re.compile(r"(?i)cmsy|LMMathSymbols")  # TeX's symbol font, which is wrongly flagged as italic
_LARGE_SIGNS = re.compile(r"(?i).*(?:cmex|euex|lmex|[tp]xex|extension|-M-Ex)")  # TeX's
_ITALIC_FLAG, _BOLD_FLAG = 1 << 6, 1 << 18

_name_of = calls.quick(pdfium.FPDFFont_GetBaseFontName)
_flags_of = calls.quick(pdfium.FPDFFont_GetFlags)
_name = ctypes.create_string_buffer(128)  # the longest name that PDF allows
_name_size = ctypes.c_size_t(len(_name))

_PRIVATE = 0xF000  # PDFs mostly map a symbol to the letter with its code, or to that code plus this offset


def _table(codes: dict[int, str]) -> dict[int, str]:
    """Returns a `str.translate` table for a symbol font. Characters that the font can draw are left unchanged."""
    signs = {*codes.values(), *("µ" if "μ" in codes.values() else "")}  # the glyph "mu" is read as the micro sign
    private = {_PRIVATE + code: sign for code, sign in codes.items()}
    return {code: sign for code, sign in codes.items() if chr(code) not in signs} | private


def _from(first: int, signs: str) -> dict[int, str]:
    return {code: sign for code, sign in enumerate(signs, first) if sign != " "}


_SYMBOL = _table(
    _from(0x21, "!∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼")
    | _from(0xA0, "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪")
    | _from(0xF1, "⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭")
)
# For picture fonts, only the signs that carry meaning are listed. The rest are ornaments, and become bullets.
_WINGDINGS = _table(
    _from(0x28, "☎✆✉")
    | _from(0x4A, "☺😐☹")
    | _from(0x6F, "☐☐❑❒")
    | {0x78: "☒", 0xA1: "○", 0xA4: "◉", 0xA8: "☐", 0xAB: "★"}
    | _from(0xDF, "←→↑↓↖↗↙↘←→↑↓")
    | _from(0xEF, "⇦⇨⇧⇩⇔")
    | _from(0xFB, "✗✓☒☒")
)
_WINGDINGS_2 = _table(_from(0x4F, "✗✓☒☒☒☒") | {0x2A: "☐", 0x99: "○", 0xA3: "☐"})
_WEBDINGS = _table({0x61: "✓", 0x63: "☐", 0x72: "✗"})
_DINGBATS = _table(_from(0x33, "✓✔✕✖✗✘") | _from(0x6F, "❏❐❑❒") | {0x48: "★"})
# The yhmath package's font names its large brackets and wide accents after Mac OS Roman's letters.
_YHMATH = dict(zip(map(ord, "ÄÅÇÉÑÖÜáàâäãåçéèêëíì“‹"), "(" * 10 + ")" * 10 + "ˆ˜", strict=True))
# Some glyphs of the AMS fonts have the names of other signs, which those fonts lack.
_AMS_A = dict(zip(map(ord, "⇔⇒≪≫⊖"), "⇇⇉⋘⋙⊝", strict=True))
_AMS_B = dict(zip(map(ord, "≾≿≉κ"), "⪷⪸≇ϰ", strict=True))

_SYMBOL_FONTS = (
    (re.compile(r"(?i)(?:symbol(?:mt|ps|std)?|standardsym\w*)\b"), _SYMBOL),
    (re.compile(r"(?i)wingdings[ -]?2"), _WINGDINGS_2),
    (re.compile(r"(?i)wingdings[ -]?3"), _table(_from(0x21, "←→↑↓"))),
    (re.compile(r"(?i)wingdings"), _WINGDINGS),
    (re.compile(r"(?i)webdings"), _WEBDINGS),
    (re.compile(r"(?i).*dingbats"), _DINGBATS),
    (re.compile(r"(?i)(?:tex-)?fey[mb][rlo]|eurosym"), {0x65: "€"}),
    (re.compile(r"(?i)msam"), _AMS_A),
    (re.compile(r"(?i)msbm"), _AMS_B),
    (re.compile(r"(?i)yhcmex"), _YHMATH),
    (re.compile(r"(?i).*(?:cmex|mathextension|lmex|[tp]xex)"), _from(0x50, "∑∏∫     ∑∏∫") | _from(0x70, "√√√√")),
    (re.compile(r"(?i)stix.*cal"), _from(0xE22D, "𝒜ℬ𝒞𝒟ℰℱ𝒢ℋℐ𝒥𝒦ℒℳ𝒩𝒪𝒫𝒬ℛ𝒮𝒯𝒰𝒱𝒲𝒳𝒴𝒵")),
    (re.compile(r"(?i)font ?awesome"), {0xF00C: "✓", 0xF00D: "✗", 0xF046: "☒", 0xF096: "☐", 0xF14A: "☒"}),
)


class Face(Struct, gc=False, eq=False):
    name: str
    style: Style
    signs: dict[int, str] | None  # for `str.translate`, in a font of symbols
    has_large_signs: bool


def face_of(font: int) -> Face:
    handle = calls.pointer(font)
    name = _name.value if 0 < _name_of(handle, _name, _name_size) <= len(_name) else b""
    return _face(name.rpartition(b"+")[2].decode("latin-1"), max(0, _flags_of(handle)))


@functools.lru_cache(1024)
def _face(name: str, flags: int) -> Face:
    style = Style(
        bold=bool(_BOLD.search(name) or flags & _BOLD_FLAG),
        italic=bool(_ITALIC.search(name) or flags & _ITALIC_FLAG) and not _SIGNS.search(name),
        mono=bool(_MONO.search(name)),
        pictorial=bool(_PICTORIAL.search(name)),
    )
    signs = next((table for pattern, table in _SYMBOL_FONTS if pattern.match(name)), None)
    return Face(name, PLAIN if style == PLAIN else style, signs, bool(_LARGE_SIGNS.match(name)))
