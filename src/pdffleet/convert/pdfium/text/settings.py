"""Reads the setting of each text object on a page: its font, size, colour, baseline and visible area."""

import math
import struct
from ctypes import c_void_p

import pypdfium2_raw as pdfium
from msgspec import Struct
from msgspec.structs import replace

from pdffleet.convert.marks import INVISIBLE, axes
from pdffleet.convert.pdfium import calls, frame
from pdffleet.convert.pdfium.objects import PageObject, has_transparency, own_clip_counts, render_mode, tag_of
from pdffleet.convert.pdfium.text.faces import Face, face_of
from pdffleet.model.content.page import Style

UNKNOWN_SIZE = 0.0

_HORIZONTAL_SLOPE = 0.06  # text on a skewed scan still counts as horizontal
_ANGLE_STEP = 5  # degrees, so that the words of one slanted line get one angle
_SMALLEST_SIZE, _LARGEST_SIZE = 3, 200  # points; outside these, it is a Type 3 font, whose stated size means nothing
_SAME_BASELINE = 0.01  # points: less is rounding
_FAINT = 40  # opacity, of 255
_SQUEEZED = 0.1  # of the usual width of letters
_UNFILLED = (pdfium.FPDF_TEXTRENDERMODE_STROKE, pdfium.FPDF_TEXTRENDERMODE_STROKE_CLIP, pdfium.FPDF_TEXTRENDERMODE_CLIP)

_font_of = calls.quick(pdfium.FPDFTextObj_GetFont, c_void_p)
# A record has the fill, the font size and the matrix. Objects of one `Format` differ only in the matrix's offset.
_RECORDS = calls.Records(
    "36s2f",
    (pdfium.FPDFPageObj_GetFillColor, (0, 4, 8, 12)),
    (pdfium.FPDFTextObj_GetFontSize, (16,)),
    (pdfium.FPDFPageObj_GetMatrix, (20,)),
)
_unpack_format = struct.Struct("16x5f").unpack


class Format(Struct, gc=False):
    """The properties that decide how text looks, regardless of its position."""

    size: float  # or UNKNOWN_SIZE
    style: Style
    angle: int
    font: int
    face: Face
    colour: int
    is_doubtful: bool  # whether it may be invisible despite its colour: it is faint, masked, outlined or squeezed


class Setting(Struct, gc=False):
    """A text object's format, baseline, marked-content id and visible area."""

    format: Format
    y: float  # the baseline
    tag: int
    shown_in: frame.Rect


def settings_of(
    texts: list[PageObject], visible: frame.Rect, is_tagged: bool
) -> tuple[dict[int | None, Setting], list[Format]]:
    """Returns each text object's setting, by its address, and the distinct formats among them."""
    handles = [text.handle for text in texts]
    tags = _tags_of(texts) if is_tagged else [-1] * len(texts)
    answers = _RECORDS.read(handles), map(_font_of, handles), map(render_mode, handles), map(has_transparency, handles)
    formats: dict[object, Format] = {}
    settings: dict[int | None, Setting] = {}
    baseline = 0.0
    for text, (packed, x, y), font, mode, is_blended, tag, clips in zip(
        texts, *answers, tags, own_clip_counts(handles), strict=True
    ):
        container = text.container
        if not (format_ := formats.get(key := (packed, font, mode, is_blended, container))):
            format_ = formats[key] = _format_of(text, packed, font, mode, is_blended)
        if container.form:
            a, b, c, d, e, f = container.matrix
            x, y = x * a + y * c + e, x * b + y * d + f
        if format_.angle:
            cos, sin = axes(format_.angle)
            y = y * cos - x * sin
        if abs(y + baseline) > _SAME_BASELINE:
            baseline = -y
        clip = text.clip() if clips > 0 else container.clip
        settings[text.address] = Setting(format_, baseline, tag, frame.common(clip.rect, visible) if clip else visible)
    return settings, list(formats.values())


def _tags_of(texts: list[PageObject]) -> list[int]:
    """Returns each text's marked-content id, or -1 in a form XObject whose own ids may clash with the page's."""
    tags = list(map(tag_of, [text.handle for text in texts]))
    highest = max([tag for text, tag in zip(texts, tags, strict=True) if not text.container.form], default=-1)
    return [-1 if text.container.form and tag <= highest else tag for text, tag in zip(texts, tags, strict=True)]


def _format_of(text: PageObject, packed: bytes, font: int, mode: int, is_blended: bool) -> Format:
    size, along_x, along_y, up_x, up_y = _unpack_format(packed)
    if text.container.form:
        along_x, along_y, up_x, up_y, _, _ = text.matrix()
    if size < 0:  # a negative size rotates the text by 180 degrees
        along_x, along_y, size = -along_x, -along_y, -size
    angle = 0
    if not abs(along_y) < along_x * _HORIZONTAL_SLOPE:
        angle = round(math.degrees(math.atan2(along_y, along_x)) / _ANGLE_STEP) * _ANGLE_STEP % 360
    size *= math.hypot(up_x, up_y) if angle else abs(up_y)
    size = round(size, 4) if _SMALLEST_SIZE < size < _LARGEST_SIZE else UNKNOWN_SIZE
    face, (colour, opacity) = face_of(font), text.fill()
    is_stroked = mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE  # simulated bold
    style = replace(face.style, bold=True) if is_stroked else face.style
    is_invisible = mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
    is_faint = min(opacity, text.container.opacity) < _FAINT or (is_blended and opacity == 255)
    is_squeezed = math.hypot(along_x, along_y) < _SQUEEZED * math.hypot(up_x, up_y)
    is_doubtful = not is_invisible and (mode in _UNFILLED or (colour != INVISIBLE and (is_faint or is_squeezed)))
    return Format(size, style, angle, font, face, INVISIBLE if is_invisible else colour, is_doubtful)
