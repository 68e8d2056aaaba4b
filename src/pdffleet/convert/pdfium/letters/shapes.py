"""Detects wrong Latin letters from the size of their ink, in a font that does not name its glyphs.

Swapped digits, and swapped letters of the same height, cannot be detected in this way.
"""

import re
from collections import Counter
from collections.abc import Collection
from statistics import median

from pdffleet.convert import english
from pdffleet.convert.characters import DOUBTED, UNNAMED
from pdffleet.convert.pdfium.letters.evidence import FontGlyph
from pdffleet.convert.pdfium.letters.programs import Program
from pdffleet.convert.pdfium.text.glyphs import NO_SHAPE, Shape

# Thousandths of an em.
_WIDEST = {"f": 400, "i": 400, "l": 400, "t": 420, "T": 850, "h": 850}  # wider ink may be a ligature's
_LEAST_STEM = 80  # by which t rises above the x-height, and p reaches below the baseline
_DEEPEST = 900  # below the baseline: what reaches further is a tall sign, whatever its name

_ITALIC = 1.8  # the allowance on those widths where the ink reaches back under the previous letter
_WIDER = 1.5  # a glyph this many times wider than its plain letter is certainly a ligature
_FEWEST_REPAIRED = 2  # words that must become English, if the font has no narrower letter to compare; one may be chance
_LIGATURES = ("ff", "fi", "fl", "ffi", "ffl", "ti", "tt", "ft", "Th")
_SMALL, _STEMMED = set("acemnorsuvwx"), set("bdfghiklpqty")
_FEWEST_SMALL = 7  # letters needed to measure the x-height
_HEAD, _TAIL = re.compile(r"[^\W\d_]*$"), re.compile(r"[^\W\d_]*")
_LONGEST_WORD = 30  # characters


def is_wide(reported: str, shape: Shape) -> bool:
    left, _, right, _ = shape
    return reported in _WIDEST and right - left > _WIDEST[reported] * (_ITALIC if left < -_LEAST_STEM else 1)


def misshapen(glyphs: Collection[tuple[str, Shape]]) -> set[str]:
    """Returns the letters that wrongly have an ascender or descender, provided that another letter lacks its own."""
    small = [shape for reported, shape in glyphs if reported in _SMALL]
    if len(small) < _FEWEST_SMALL:
        return set()
    bottom, top = median(shape[1] for shape in small), median(shape[3] for shape in small)
    stemless = {reported for reported, shape in glyphs if max(bottom - shape[1], shape[3] - top) < _LEAST_STEM}
    stemmed = {reported for reported, shape in glyphs if max(bottom - shape[1], shape[3] - top) >= _LEAST_STEM}
    return _SMALL & stemmed - stemless if _STEMMED & stemless - stemmed else set()


def texts_of(places: dict[FontGlyph, list[int]], program: Program, page: str) -> dict[FontGlyph, str]:
    """Returns the full text of truncated ligatures, and marks the letters that cannot be right."""
    nameless = [drawn for drawn in places if not drawn.is_unmapped and drawn.shape != NO_SHAPE]
    nameless = [drawn for drawn in nameless if not any(program.meanings(drawn.shape).values())]
    wrong = misshapen([(drawn.reported, drawn.shape) for drawn in nameless])
    texts = {drawn: drawn.reported + DOUBTED for drawn in nameless if drawn.reported in wrong}
    texts |= {drawn: UNNAMED for drawn in places if "À" <= drawn.reported <= "ÿ" and drawn.shape[1] < -_DEEPEST}
    for drawn in nameless:
        if is_wide(drawn.reported, drawn.shape) and (ligature := _ligature(drawn, places[drawn], page, nameless)):
            texts[drawn] = ligature
    return texts


def _ligature(drawn: FontGlyph, indexes: list[int], page: str, glyphs: list[FontGlyph]) -> str:
    """Returns the ligature that makes the glyph's words English. In another language, the glyph is only marked."""
    heads = [_HEAD.findall(page[max(0, at - _LONGEST_WORD) : at])[0] for at in indexes]
    tails = [_TAIL.findall(page[at + 1 : at + _LONGEST_WORD])[0] for at in indexes]
    words = {(head.lower(), tail.lower()) for head, tail in zip(heads, tails, strict=True) if len(head + tail) > 1}
    choices = [drawn.reported, *[each for each in _LIGATURES if drawn.reported in (each[0], each[-1])]]
    rarities = {each: [english.rarity(head + each + tail) for head, tail in words] for each in choices}
    best = max(choices, key=lambda each: sum(1 - rarity / 1000 for rarity in rarities[each] if rarity))
    changes = Counter(bool(new) - bool(old) for old, new in zip(rarities[drawn.reported], rarities[best], strict=True))
    (left, _, right, top), others = drawn.shape, [other.shape for other in glyphs if other.reported == drawn.reported]
    is_wider = any(right - left > _WIDER * (other[2] - other[0]) and top >= other[3] - 20 for other in others)
    if not changes[-1] and 3 * changes[1] > len(words) and (is_wider or changes[1] >= _FEWEST_REPAIRED):
        return best
    return drawn.reported + DOUBTED if is_wider and 4 * sum(map(bool, rarities[drawn.reported])) < len(words) else ""
