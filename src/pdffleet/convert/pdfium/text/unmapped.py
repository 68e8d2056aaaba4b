"""Handles fonts that do not map their glyphs to characters. PDFium then gives each glyph's number as its character."""

import itertools
import re

from pdffleet.convert.characters import UNSPACED
from pdffleet.convert.marks import Span
from pdffleet.convert.pdfium.text.glyphs import Glyphs
from pdffleet.model.content.page import BULLET

_STEP = 3  # one character in this many is sampled
_MOST_SAMPLES = 24  # samples for each font
_MOSTLY = 0.6

# TeX's bitmap fonts name no glyphs, but use one of two encodings (T1 or OT1). A ligature inside a word shows which.
_CORK = {
    **dict(enumerate("“”„«»–—", 0x10)),
    **dict(enumerate("ıȷﬀﬁﬂﬃﬄ", 0x19)),
    **dict(enumerate("ĂĄĆČĎĚĘĞĹĽŁŃŇŊŐŔŘŚŠŞŤŢŰŮŸŹŽŻĲİđ§ăąćčďěęğĺľłńňŋőŕřśšşťţűůÿźžżĳ¡¿£", 0x80)),
    0x7F: "-",
    0xD7: "Œ",
    0xF7: "œ",
    0xFF: "ß",
}
_KNUTH = {
    **dict(enumerate("ﬀﬁﬂﬃﬄı", 0x0B)),
    **dict(enumerate("ßæœø", 0x19)),
    0x22: "”",
    0x5C: "“",
    0x7B: "–",
    0x7C: "—",
}
_TABLES = [(re.compile("[a-z ][\x1b-\x1e][a-z]{2}"), _CORK), (re.compile("[a-z ][\x0b\x0c\x0e][a-z]{2}"), _KNUTH)]
# A glyph with no known character that stands alone before a line's words. TeX's bullet and dash may stand before any.
_BULLETS = "\0\x01\x03\x0f\x15\x88"
_LONE_BULLET = re.compile(r"(?m)^(?:[\x0f\x15\x88](?= )|[\0\x01\x03](?= [A-Z]\w* \w\w))")
_DINGBAT_E, _DINGBAT_WORD = "❡", re.compile("[❛-❧✐♠♥♦♣]❡|❡[❛-❧✐♠♥♦♣rst]")  # an e beside a small letter
_RARE_SPACES = "\x0b\x0c\x1c\x1d\x1e\x1f\x85"
_NEEDS_REPAIR = "\x0e\x1b" + _RARE_SPACES  # a text with none of these needs no repair
_MAY_BE_A_NUMBER = re.compile(f"[{re.escape(''.join(map(chr, _CORK | _KNUTH)))}{_RARE_SPACES}]")


def is_unmapped(spans: list[Span], glyphs: Glyphs) -> bool:
    """Returns whether most of the spans' glyphs are unmapped, or any that PDFium reports as an ideograph."""
    others = [span for span in spans if not span.text.isascii()]
    ideographs = [found.start() for span in others for found in UNSPACED.finditer(glyphs.text, span.start, span.end)]
    if ideographs and glyphs.count_unmapped(ideographs):
        return True
    if not glyphs.count_unmapped([span.start for span in spans[:_MOST_SAMPLES]]):
        return False
    indexes = (at for span in spans for at in range(span.start, span.end, _STEP) if not glyphs.text[at].isspace())
    asked = list(itertools.islice(indexes, _MOST_SAMPLES))
    return glyphs.count_unmapped(asked) > _MOSTLY * len(asked)


def with_numbers_resolved(glyphs: Glyphs) -> str:
    """Returns the page's text with TeX's encodings applied, and with no glyph number left to look like a space."""
    text = _without_dingbats(glyphs) if _DINGBAT_E in glyphs.text else glyphs.text
    if any(map(text.__contains__, _BULLETS)):
        text = _LONE_BULLET.sub(lambda found: _as_bullet(found, glyphs), text)
    if not any(map(text.__contains__, _NEEDS_REPAIR)):
        return text

    def font_at(index: int) -> int:
        return setting.format.font if (setting := glyphs.setting(index)) else 0

    tables: dict[int, dict[int, str]] = {}
    for ligature, table in _TABLES:
        for at in [found.start() + 1 for found in ligature.finditer(text)]:
            if glyphs.count_unmapped([at]) and font_at(at) == font_at(at + 2):
                tables.setdefault(font_at(at), table)

    def resolved(found: re.Match[str]) -> str:
        if not glyphs.count_unmapped([found.start()]):
            return found[0]
        letter = found[0].translate(tables.get(font_at(found.start()), {}))
        return "\0" if letter in _RARE_SPACES else letter

    return _MAY_BE_A_NUMBER.sub(resolved, text)


def _without_dingbats(glyphs: Glyphs) -> str:
    """Returns the text with letters restored where Ghostscript read pdfTeX's glyph names, like a101, as dingbats."""
    from fontTools.agl import toUnicode  # slow to load, and seldom needed

    def is_bitmap(index: int) -> bool:
        return bool((setting := glyphs.setting(index)) and not setting.format.face.name)

    if not any(is_bitmap(word.start()) for word in _DINGBAT_WORD.finditer(glyphs.text)):
        return glyphs.text
    table = {code: letter for code, letter in _KNUTH.items() if code < 0x10} | _CORK
    letters = {toUnicode(f"a{code}", isZapfDingbats=True): table.get(code, chr(code)) for code in range(0x0B, 0x100)}
    return "".join([letters[old] if old in letters and is_bitmap(at) else old for at, old in enumerate(glyphs.text)])


def _as_bullet(found: re.Match[str], glyphs: Glyphs) -> str:
    if found[0] != "\0" and not glyphs.count_unmapped([found.start()]):
        return found[0]
    return "–" if found[0] == "\x15" else BULLET
