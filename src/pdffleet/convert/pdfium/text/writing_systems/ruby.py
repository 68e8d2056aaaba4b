"""Removes ruby: the small kana or bopomofo that give an ideograph's reading, and would interrupt every sentence."""

import bisect
import re

from pdffleet.convert.marks import Span

_READING = re.compile("[\u3041-\u30ff\u3105-\u312f\u02c7\u02ca\u02cb\u02d9 ]+")
_IDEOGRAPH = re.compile("[\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_LARGEST = 0.65  # of the size of its base; half is usual
_LOWEST, _HIGHEST = 0.7, 1.35  # ems of the base, from baseline to baseline
_MOST_NEIGHBOURS = 200  # spans that are tried as its base, which bounds the work on a crowded page


def without_ruby(spans: list[Span]) -> list[Span]:
    readings = [span for span in spans if _READING.fullmatch(span.text)]
    if not readings:
        return spans
    bases = sorted([span for span in spans if _IDEOGRAPH.search(span.text)], key=lambda span: (span.angle, span.y))
    places = [(base.angle, base.y) for base in bases]
    ruby = set()
    for span in readings:
        start = bisect.bisect(places, (span.angle, span.y + span.size))
        end = bisect.bisect(places, (span.angle, span.y + 4 * span.size))
        if any(_annotates(span, base) for base in bases[start : min(end, start + _MOST_NEIGHBOURS)]):
            ruby.add(span)
    return [span for span in spans if span not in ruby]


def _annotates(span: Span, base: Span) -> bool:
    is_over = span.x0 < base.x1 + span.size and base.x0 < span.x1 + span.size
    return is_over and span.size < _LARGEST * base.size and _LOWEST < (base.y - span.y) / base.size < _HIGHEST
