"""Ruby: the small kana or bopomofo beside an ideograph that say how it is read. Left in, they cut every sentence."""

import bisect
import re

from pdffleet.convert.marks import Word

_READING = re.compile("[\u3041-\u30ff\u3105-\u312f\u02c7\u02ca\u02cb\u02d9]+")
_IDEOGRAPH = re.compile("[\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_LARGEST = 0.65  # of the size of its base; half is usual
_LOWEST, _HIGHEST = 0.7, 1.35  # ems of the base, from baseline to baseline
_MOST_NEIGHBOURS = 200  # words that are tried as its base, which bounds the work on a crowded page


def without_ruby(words: list[Word]) -> list[Word]:
    readings = [word for word in words if _READING.fullmatch(word.text)]
    if not readings:
        return words
    bases = sorted([word for word in words if _IDEOGRAPH.search(word.text)], key=lambda word: (word.angle, word.y))
    places = [(base.angle, base.y) for base in bases]
    ruby = set()
    for word in readings:
        start = bisect.bisect(places, (word.angle, word.y + word.size))
        end = bisect.bisect(places, (word.angle, word.y + 4 * word.size))
        if any(_annotates(word, base) for base in bases[start : min(end, start + _MOST_NEIGHBOURS)]):
            ruby.add(id(word))
    return [word for word in words if id(word) not in ruby]


def _annotates(word: Word, base: Word) -> bool:
    is_over = word.x0 < base.x1 + word.size and base.x0 < word.x1 + word.size
    return is_over and word.size < _LARGEST * base.size and _LOWEST < (base.y - word.y) / base.size < _HIGHEST
