"""Recognises maths fonts by name. On a page with none of them, only stacked fractions and roots are found."""

import functools
import re
from typing import NamedTuple

from pdffleet.model.content.formula import Alphabet


class MathsFont(NamedTuple):
    alphabet: Alphabet  # the style of its Latin letters
    is_stretched: bool = False  # its brackets and large operators are placed where they fit, not on the baseline


# The first match counts. The patterns cover Computer Modern, Latin Modern, AMS, Euler, tx, px, Kp, Math Design,
# Fourier, MathTime, Lucida and STIX, and then the fonts of OpenType, MathType and LibreOffice.
_STRETCHED = re.compile(r"(?i)cmex|euex|lmex|[tp]xex|extension|-M-Ex|mtex|blex|mathx|esint|opensymbol|starsymbol")
_ALPHABETS: list[tuple[Alphabet, str]] = [
    ("double-struck", r"msbm|bbm|bbold|dsrom|dsss|[tp]xb?syb|-M-Syb|DesignSymbolA|blackboard|mt2?h?bb|AMS-Reg"),
    ("fraktur", r"euf[mb]|(?:math|_)frak|[tp]xb?mia"),
    ("script", r"cmb?sy|eus[mb]|rsfs|[tp]xb?sy|-M-Sy|Maths?-?Symbol|Design.*-Symbol|mt2?b?sy|mtms|(?:hf|cm)brsy"),
    ("script", r"math.*cal|math.*script|_Caligraphic|_Script"),
    ("bold-italic", r"cmmib|eurb|[tp]xbmi|mtmib|mt2bmi|Maths?-?Italic.*Bold|Bold.*MathItalic|Math-?BoldItalic"),
    ("bold-italic", r"-M-\w+Italic"),
    ("", r"cmmi|eurm|[tp]xmi|mt2?mi|Maths?-?Italic|MathMI|Math-Letters|-M-Italic|(?:hf|cm)brmi|zs?fmi"),
    ("normal", r"math(?!i[al]|ew|Design.*-TS?1-)|msam|lasy|stmary|MnSymbol|-M-|MT-?Extra"),
    ("normal", r"^(?:Symbol(?:MT|PS|Std)?|StandardSym\w*)\b"),
]
_SANS_SERIF = re.compile(r"(?i)cmss|LMSans|sfss")


@functools.lru_cache(1024)
def maths_font(name: str) -> MathsFont | None:
    """Returns the properties of the maths font with this name, or None for a text font."""
    if _STRETCHED.search(name):
        return MathsFont("normal", is_stretched=True)
    return next((MathsFont(alphabet) for alphabet, pattern in _ALPHABETS if re.search(f"(?i){pattern}", name)), None)


def is_sans_serif(name: str) -> bool:
    """Returns whether this is one of the fonts that TeX uses for sans-serif letters in formulas."""
    return _SANS_SERIF.match(name) is not None
