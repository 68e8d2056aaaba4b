"""Joins a drop cap, a large first letter that extends down beside several lines, to its word."""

import itertools
import re
from operator import attrgetter

from pdffleet.convert import english
from pdffleet.convert.layout.lines import usual_size
from pdffleet.convert.marks import Box, Span, Word, words_in
from pdffleet.convert.spatial_index import SpatialIndex

_SIZE = 1.8  # the least ratio to the font size of the text beside it
# In ems of the letter.
_CAP_HEIGHT = 0.8
_REACH = 1.5  # words further from the letter are ignored
# In ems of the text.
_OVERLAP, _GAP = 1.0, 1.5  # from the letter's right edge
_DEEPEST = 1.8  # below the letter's baseline: the letter's box may indent one more line
_SPACE = 0.2

_MOST_A_PAGE = 40
_CAPITAL = re.compile(r"[“\"‘«„]?\w")
_LETTERS = re.compile(r"[^\W\d_]*")
_WORDS_OF_ONE_LETTER = "AIO"
# These follow "Along", "Around" or "Adam" far more often than "A long", "A round" or "A dam".
_FUNCTION_WORDS = frozenset(
    "the a an this that these those his her its our their my your with from in on at to and was is had".split()
)


def with_drop_caps_joined(spans: list[Span]) -> list[Span]:
    """Returns the spans with each drop cap moved onto the line of the word that it begins. Changes them in place."""
    if not (capitals := _large_capitals(spans)[:_MOST_A_PAGE]):
        return spans
    words = words_in(spans)
    index = SpatialIndex(words, _baseline_of)
    for capital in capitals:
        near = index.meeting(_baseline_of(capital).grown(_REACH * capital.size, _REACH * capital.size))
        beside = [word for word in near if _stands_beside(word, capital)]
        first = min(beside, key=_in_reading_order, default=None)
        if not first or first.y > capital.y - first.size / 2:
            continue
        lower = [word for word in beside if word.y > first.y + first.size / 2]
        edge = min(lower, key=_in_reading_order, default=first).x0
        for word in lower:
            word.inset = edge - capital.x0
        words.remove(capital)
        index.remove(capital)
        at = words.index(first)
        letter = capital.text[-1]
        first.spaced = letter in _WORDS_OF_ONE_LETTER and _is_own_word(letter, words, at, edge)
        space = first.size / 4 if first.spaced else 0
        capital.y, capital.size, capital.x1, capital.tag = first.y, first.size, first.x0 - space, first.tag
        words.insert(at, capital)
        index.add(capital)
    return words


def _in_reading_order(word: Word) -> tuple[int, float]:
    return round(word.y), word.x0


def _baseline_of(word: Word) -> Box:
    return Box(min(word.x0, word.x1), word.y, max(word.x0, word.x1), word.y)


def _large_capitals(spans: list[Span]) -> list[Word]:
    """Returns the spans that are one large capital. A browser draws all of these together, before or after the text."""
    pairs = itertools.pairwise(spans + spans[:1])
    capitals = [(span, following) for span, following in pairs if span.text.isupper() and _CAPITAL.fullmatch(span.text)]
    if not capitals or max([span.size for span, _ in capitals]) <= _SIZE * min(map(attrgetter("size"), spans)):
        return []
    usual = usual_size(spans)
    return [span for span, following in capitals if span.size > _SIZE * min(usual, following.size)]


def _stands_beside(word: Word, capital: Word) -> bool:
    is_alongside = capital.y - _CAP_HEIGHT * capital.size < word.y < capital.y + _DEEPEST * word.size
    is_next = -_OVERLAP < (word.x0 - capital.x1) / word.size < _GAP and word.x0 > capital.x0 + _SPACE * word.size
    return is_alongside and is_next and capital.size > _SIZE * word.size


def _is_own_word(letter: str, words: list[Word], at: int, edge: float) -> bool:
    """Returns whether a drop cap such as "A" is a word by itself. Few programs print the space after it.

    `words[at]` follows the letter, and the lines below it start at `edge`.
    """
    first = words[at]
    rest = "".join(_LETTERS.findall(first.text)[:1])
    if not rest:
        return first.text[0].isdigit()
    if first.x0 - edge > _SPACE * first.size or (len(rest) > 1 and rest.istitle()):
        return True
    apart, joined = english.rarity(rest) if len(rest) > 1 else None, english.rarity(letter + rest)
    if not joined:
        return bool(apart and apart <= english.FAMILIAR)
    if not apart or apart > joined:
        return False
    if joined > english.FAMILIAR:
        return True
    following = "".join([word.text for word in words[at + 1 : at + 2]])
    is_noun_next = rest == first.text and following.islower() and following not in _FUNCTION_WORDS
    return letter == "A" and is_noun_next
