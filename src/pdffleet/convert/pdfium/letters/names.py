"""Translates glyph names into text."""

import functools
import json
import re
import unicodedata
from pathlib import Path

from fontTools import agl

from pdffleet.convert.characters import PRIVATE, clean

# TeX's names for signs that the Adobe Glyph List lacks. A part that means nothing alone maps to a zero-width space.
_TEX: dict[str, str] = json.loads(Path(__file__).with_name("tex_names.json").read_bytes())
_VARIANT = re.compile(r"(.+?)([bB]igg*|text|display|low|wide(r|st)?|small|oldstyle|fitted|serif|sans|math|ex)\d?")
_NEGATED = re.compile(r"(?:not|n)([a-z]{4,})")
_ALPHABETS = {"SCRIPT": re.compile("([A-Z])cal"), "DOUBLE-STRUCK": re.compile("([A-Z])bbb|bb([A-Z])")}


@functools.lru_cache(4096)
def meaning_of(name: str) -> str:
    """Returns the text of a name such as f_f_i, uni0041, a.sc or parenleftBig, or nothing for one such as g17."""
    text = _TEX.get(name) or clean(agl.toUnicode(name) or agl.toUnicode(name + "arabic"))
    if text and not PRIVATE.search(text):
        return text
    if variant := _VARIANT.fullmatch(name):
        return meaning_of(variant[1]).lower() if name.endswith("small") else meaning_of(variant[1])
    if (negated := _NEGATED.fullmatch(name)) and (relation := meaning_of(negated[1])):
        return unicodedata.normalize("NFC", relation + "\u0338")
    for alphabet, pattern in _ALPHABETS.items():
        if found := pattern.fullmatch(name):
            letter = f"{alphabet} CAPITAL {found[1] or found[2]}"
            try:
                return unicodedata.lookup(f"MATHEMATICAL {letter}")
            except KeyError:  # Unicode had a few of these letters before it had the whole alphabets
                return unicodedata.lookup(letter)
    return ""
