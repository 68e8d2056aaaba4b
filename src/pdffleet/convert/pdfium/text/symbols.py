"""The signs that symbol fonts draw. Their PDFs mostly give the letter of that code, or the same from U+F000 up."""

import re
import unicodedata

_PRIVATE = 0xF000


def _table(codes: dict[int, str]) -> dict[int, str]:
    """A character that the font can draw is taken to be right already."""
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
# Of the fonts of pictures, only the signs that carry meaning in a text. The rest are ornaments, and serve as bullets.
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

_FONTS = (
    (re.compile(r"(?i)(?:symbol(?:mt|ps|std)?|standardsym\w*)\b"), _SYMBOL),
    (re.compile(r"(?i)wingdings[ -]?2"), _WINGDINGS_2),
    (re.compile(r"(?i)wingdings[ -]?3"), _table(_from(0x21, "←→↑↓"))),
    (re.compile(r"(?i)wingdings"), _WINGDINGS),
    (re.compile(r"(?i)webdings"), _WEBDINGS),
    (re.compile(r"(?i).*dingbats"), _DINGBATS),
    # TeX's font of large signs.
    (re.compile(r"(?i).*(?:cmex|mathextension|lmex|[tp]xex)"), _from(0x50, "∑∏∫     ∑∏∫") | _from(0x70, "√√√√")),
)


def signs_of(font_name: str) -> dict[int, str] | None:
    """For `str.translate`. None for an ordinary font."""
    return next((table for name, table in _FONTS if name.match(font_name)), None)


def is_ornament(text: str) -> bool:
    """What is left of a font of pictures once its known signs are translated."""
    return len(text) == 1 and (" " < text <= "\xff" or unicodedata.category(text) == "Co")
