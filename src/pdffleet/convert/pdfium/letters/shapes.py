"""What the size of a Latin letter's ink tells, in a font that does not name its glyphs."""

import re
from collections import Counter
from collections.abc import Collection
from statistics import median

from pdffleet.convert import english
from pdffleet.convert.characters import DOUBTED, UNNAMED
from pdffleet.convert.pdfium.letters.evidence import Drawn
from pdffleet.convert.pdfium.letters.programs import Program
from pdffleet.convert.pdfium.text.glyphs import NO_SHAPE, Shape

# Thousandths of an em.
_WIDEST = {"f": 400, "i": 400, "l": 400, "t": 420, "T": 850, "h": 850}  # wider ink may be a ligature's
_LEAST_STEM = 80  # by which t rises above the small letters, and p reaches below them
_DEEPEST = 900  # below the baseline: what reaches further is a tall sign, whatever its name

_ITALIC = 1.8  # times as wide, where the ink reaches back under the letter before
_WIDER = 1.5  # times its own letter: a ligature for sure
_FEWEST_MENDED = 2  # words, where the font has no narrower letter to compare. One may be chance
_LIGATURES = ("ff", "fi", "fl", "ffi", "ffl", "ti", "tt", "ft", "Th")
_SMALL, _STEMMED = set("acemnorsuvwx"), set("bdfghiklpqty")
_FEWEST_SMALL = 7  # letters, to tell their usual height
_HEAD, _TAIL = re.compile(r"[^\W\d_]*$"), re.compile(r"[^\W\d_]*")
_LONGEST_WORD = 30  # characters


def is_wide(said: str, shape: Shape) -> bool:
    left, _, right, _ = shape
    return said in _WIDEST and right - left > _WIDEST[said] * (_ITALIC if left < -_LEAST_STEM else 1)


def misshapen(glyphs: Collection[tuple[str, Shape]]) -> set[str]:
    """Returns the small letters that have a stem but should not, where another letter lacks its own."""
    small = [shape for said, shape in glyphs if said in _SMALL]
    if len(small) < _FEWEST_SMALL:
        return set()
    bottom, top = median(shape[1] for shape in small), median(shape[3] for shape in small)
    stemless = {said for said, shape in glyphs if max(bottom - shape[1], shape[3] - top) < _LEAST_STEM}
    stemmed = {said for said, shape in glyphs if max(bottom - shape[1], shape[3] - top) >= _LEAST_STEM}
    return _SMALL & stemmed - stemless if _STEMMED & stemless - stemmed else set()


def texts_of(places: dict[Drawn, list[int]], program: Program, page: str) -> dict[Drawn, str]:
    """Returns the ligatures that were cut short, and marks the letters that cannot be right."""
    nameless = [drawn for drawn in places if not drawn.is_unmapped and drawn.shape != NO_SHAPE]
    nameless = [drawn for drawn in nameless if not any(program.meanings(drawn.shape).values())]
    wrong = misshapen([(drawn.said, drawn.shape) for drawn in nameless])
    texts = {drawn: drawn.said + DOUBTED for drawn in nameless if drawn.said in wrong}
    texts |= {drawn: UNNAMED for drawn in places if "À" <= drawn.said <= "ÿ" and drawn.shape[1] < -_DEEPEST}
    for drawn in nameless:
        if is_wide(drawn.said, drawn.shape) and (ligature := _ligature(drawn, places[drawn], page, nameless)):
            texts[drawn] = ligature
    return texts


def _ligature(drawn: Drawn, indexes: list[int], page: str, glyphs: list[Drawn]) -> str:
    """Returns the one that makes the glyph's words English. In another language it can only be noticed."""
    heads = [_HEAD.findall(page[max(0, at - _LONGEST_WORD) : at])[0] for at in indexes]
    tails = [_TAIL.findall(page[at + 1 : at + _LONGEST_WORD])[0] for at in indexes]
    words = {(head.lower(), tail.lower()) for head, tail in zip(heads, tails, strict=True) if len(head + tail) > 1}
    choices = [drawn.said, *[each for each in _LIGATURES if drawn.said in (each[0], each[-1])]]
    rarities = {each: [english.rarity(head + each + tail) for head, tail in words] for each in choices}
    best = max(choices, key=lambda each: sum(1 - rarity / 1000 for rarity in rarities[each] if rarity))
    changes = Counter(bool(new) - bool(old) for old, new in zip(rarities[drawn.said], rarities[best], strict=True))
    (left, _, right, top), others = drawn.shape, [other.shape for other in glyphs if other.said == drawn.said]
    is_wider = any(right - left > _WIDER * (other[2] - other[0]) and top >= other[3] - 20 for other in others)
    if not changes[-1] and 3 * changes[1] > len(words) and (is_wider or changes[1] >= _FEWEST_MENDED):
        return best
    return drawn.said + DOUBTED if is_wider and 4 * sum(map(bool, rarities[drawn.said])) < len(words) else ""
