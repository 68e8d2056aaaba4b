"""What a font's name and flags tell: its style, and the signs that it draws in place of letters."""

import ctypes
import functools
import re

import pypdfium2_raw as pdfium
from msgspec import Struct

from pdffleet.convert.pdfium import calls
from pdffleet.convert.pdfium.text.symbols import signs_of
from pdffleet.model.page import PLAIN, Style

_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi(?!um)|-bd|-blk|cmbx|cmssbx|sfsx|cmb\d|sfbx|-w[6-9]\b")
_ITALIC = re.compile(r"(?i)ital|obli|slant|-(bold)?it\b|cmti|cmsl|cmmi|sfti|sfsl|cmbxti")
_MONO = re.compile(r"(?i)mono(?!type)|courier|consol|menlo|cmtt|sftt|nimbusmon")
_PICTORIAL = re.compile(r"(?i)wingdings|webdings|dingbats")
_ITALIC_FLAG, _BOLD_FLAG = 1 << 6, 1 << 18

_name_of = calls.quick(pdfium.FPDFFont_GetBaseFontName)
_flags_of = calls.quick(pdfium.FPDFFont_GetFlags)
_name = ctypes.create_string_buffer(128)  # PDF allows no longer one
_name_size = ctypes.c_size_t(len(_name))


class Face(Struct, gc=False, eq=False):
    name: str
    style: Style
    signs: dict[int, str] | None  # for `str.translate`, in a font of symbols


def face_of(font: int) -> Face:
    handle = calls.pointer(font)
    name = _name.value if 0 < _name_of(handle, _name, _name_size) <= len(_name) else b""
    return _face(name.rpartition(b"+")[2].decode("latin-1"), max(0, _flags_of(handle)))


@functools.lru_cache(1024)
def _face(name: str, flags: int) -> Face:
    style = Style(
        bold=bool(_BOLD.search(name) or flags & _BOLD_FLAG),
        italic=bool(_ITALIC.search(name) or flags & _ITALIC_FLAG),
        mono=bool(_MONO.search(name)),
        pictorial=bool(_PICTORIAL.search(name)),
    )
    return Face(name, PLAIN if style == PLAIN else style, signs_of(name))
