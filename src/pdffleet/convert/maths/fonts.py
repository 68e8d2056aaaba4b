"""What the name of a font tells about its use in formulas."""

import functools
import re
from typing import NamedTuple

from pdffleet.model.formula import Alphabet


class MathsFont(NamedTuple):
    alphabet: Alphabet  # of its Latin letters
    is_stretched: bool = False  # its brackets and large operators stand where they fit, and not on the baseline


# The first that fits counts. They cover Computer Modern, Latin Modern, AMS, Euler, tx, px, Kp, Math Design, Fourier,
# MathTime, Lucida and STIX, then the fonts of OpenType, MathType and LibreOffice.
_FONTS = [
    (re.compile(pattern, re.IGNORECASE), font)
    for pattern, font in (
        (r"cmex|euex|lmex|[tp]xex|extension|-M-Ex|mtex|blex|mathx|esint|opensymbol|starsymbol", MathsFont("normal", True)),
        (r"msbm|bbm|bbold|dsrom|dsss|[tp]xb?syb|-M-Syb|DesignSymbolA|blackboard|mt2?h?bb|AMS-Reg", MathsFont("double-struck")),
        (r"euf[mb]|frak|[tp]xb?mia", MathsFont("fraktur")),
        (r"cmb?sy|eus[mb]|rsfs|[tp]xb?sy|-M-Sy|MathSymbols|Design.*-Symbol|Math-?Symbol|mt2?b?sy|mtms", MathsFont("script")),
        (r"math.*cal|math.*script|_Caligraphic|_Script|CMMathsSymbols|hfbrsy|cmbrsy", MathsFont("script")),
        (r"cmmib|eurb|[tp]xbmi|mtmib|mt2bmi|Maths?-?Italic.*Bold|Bold.*MathItalic|-M-\w+Italic|Math-?BoldItalic", MathsFont("bold-italic")),
        (r"cmmi|eurm|[tp]xmi|mt2?mi|Maths?-?Italic|MathMI|Math-Letters|-M-Italic|(hf|cm)brmi|zs?fmi", MathsFont("")),
        (r"math(?!ias|ilde|ew|Design.*-TS?1-)|msam|lasy|stmary|MnSymbol|-M-|MT-?Extra|^(Symbol(MT|PS|Std)?|StandardSym\w*)\b", MathsFont("normal")),
    )
]  # fmt: skip
_SANS_SERIF = re.compile(r"(?i)cmss|LMSans|sfss")


@functools.lru_cache(1024)
def maths_font(name: str) -> MathsFont | None:
    """Returns None for a font of text."""
    return next((font for pattern, font in _FONTS if pattern.search(name)), None)


def is_sans_serif(name: str) -> bool:
    """Knows only the fonts in which TeX sets the sans-serif letters of formulas."""
    return _SANS_SERIF.match(name) is not None
