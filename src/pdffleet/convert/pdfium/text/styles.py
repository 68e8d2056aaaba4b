"""A font's style, from its name and its flags."""

import ctypes
import re

import pypdfium2.raw as pdfium

from pdffleet.convert.marks import INVISIBLE
from pdffleet.convert.pdfium import calls
from pdffleet.convert.pdfium.objects import fill_colour
from pdffleet.model.page import PLAIN, Style

_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi(?!um)|-bd|-blk|cmbx|cmssbx|sfsx|cmb\d|sfbx|-w[6-9]\b")
_ITALIC = re.compile(r"(?i)ital|obli|slant|-(bold)?it\b|cmti|cmsl|cmmi|sfti|sfsl|cmbxti")
_MONO = re.compile(r"(?i)mono(?!type)|courier|consol|menlo|cmtt|sftt|nimbusmon")
_PICTORIAL = re.compile(r"(?i)wingdings|webdings|dingbats")
_ITALIC_FLAG, _BOLD_FLAG = 1 << 6, 1 << 18


def name_of(address: int | None) -> str:
    if not address:
        return ""
    font = ctypes.cast(address, pdfium.FPDF_FONT)
    return calls.string(pdfium.FPDFFont_GetBaseFontName, font, encoding="latin-1").rpartition("+")[2]


def ink_of(text: ctypes.c_void_p, mode: int) -> int:
    """Its colour, given its `render_mode`."""
    return INVISIBLE if mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE else fill_colour(text)


def style_of(address: int | None) -> Style:
    if not address:
        return PLAIN
    name, flags = name_of(address), max(0, pdfium.FPDFFont_GetFlags(ctypes.cast(address, pdfium.FPDF_FONT)))
    return Style(
        bold=bool(_BOLD.search(name) or flags & _BOLD_FLAG),
        italic=bool(_ITALIC.search(name) or flags & _ITALIC_FLAG),
        mono=bool(_MONO.search(name)),
        pictorial=bool(_PICTORIAL.search(name)),
    )
