"""Restores the ligatures that a font does not map to letters, where the English word list leaves no doubt."""

import re
from collections import Counter

from pdffleet.convert import english
from pdffleet.convert.characters import LOST

_USUAL = ("fi", "fl", "ff", "ffi", "ffl")
_RARER = ("ti", "tt", "ft", "tf", "tti", "Th", "st", "ct")
_CALIBRI = {"Ɵ": "ti", "Ʃ": "tt", "Ō": "ft", "ƞ": "tf", "ƫ": "tti"}  # Calibri's glyph numbers, read as characters
_GAP = f"[{LOST}\ue000-\uf8ff{''.join(_CALIBRI)}]"
MAY_LACK_ONE = re.compile(_GAP)
_DAMAGED = re.compile(rf"(?<![^\W\d_])(?=[A-Za-z]*{_GAP})(?:[A-Za-z]|{_GAP})+(?![^\W\d_])")
_FEWEST_LETTERS = 4  # in one word at least, or a sign before x would be taken for "fix"
_MOST_GAPS = 2  # in a word
_EVERYDAY = 35  # a rarer word is no evidence, unless it is long


def restored(texts: list[str]) -> list[str]:
    """Returns one font's words with ligatures restored, or unchanged unless most damaged words can become English."""
    readings = {word: _readings(word) for text in texts for word in _DAMAGED.findall(text) if _letters(word)}
    sure = {word: found[0] for word, found in readings.items() if len(found) == 1}
    if 2 * sum(map(bool, readings.values())) <= len(readings) or max(map(_letters, sure), default=0) < _FEWEST_LETTERS:
        return texts
    seen = Counter(ligature for _, ligatures in sure.values() for ligature in ligatures)

    def spelled(found: re.Match[str]) -> str:
        """Returns the best reading: "fire" on a page that has lost fi elsewhere, and "tire" if it has lost ti."""
        ranked = sorted((_rank(word, ligatures, seen), word) for word, ligatures in readings.get(found[0], ()))
        is_clear = len(ranked) == 1 or (len(ranked) > 1 and ranked[0][0] < ranked[1][0])
        return ranked[0][1] if is_clear else found[0]

    return [_DAMAGED.sub(spelled, text) for text in texts]


def _readings(damaged: str) -> list[tuple[str, list[str]]]:
    """Returns the English words that a damaged word could be, each with the ligatures that it needs."""
    first, *rest = MAY_LACK_ONE.split(damaged)
    if len(rest) > _MOST_GAPS:
        return []
    readings: list[tuple[str, list[str]]] = [(first, [])]
    for gap, part in zip(MAY_LACK_ONE.findall(damaged), rest, strict=True):
        choices = [_CALIBRI[gap]] if gap in _CALIBRI else [*_USUAL, *_RARER]
        readings = [(word + each + part, [*used, each]) for word, used in readings for each in choices]
    is_long = _letters(damaged) > _FEWEST_LETTERS
    return [
        (word, used)
        for word, used in readings
        if word[1:].islower() and (rarity := english.rarity(word)) and (is_long or rarity <= _EVERYDAY)
    ]


def _rank(word: str, ligatures: list[str], seen: Counter[str]) -> tuple[bool, int | None]:
    known_to_be_lost = set(seen) if seen.keys().isdisjoint(_USUAL) else {*seen, *_USUAL}
    return not known_to_be_lost.issuperset(ligatures), english.rarity(word)


def _letters(damaged: str) -> int:
    return len(MAY_LACK_ONE.sub("", damaged))
