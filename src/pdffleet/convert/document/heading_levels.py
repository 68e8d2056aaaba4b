"""Gives headings that look alike one level. A page by itself takes its largest heading for the document's."""

from collections import Counter, defaultdict
from typing import NamedTuple

from pdffleet.convert.document.type_sizes import same_size
from pdffleet.convert.layout.conventions import section_number
from pdffleet.model.page import PLAIN, Paragraph

_DEEPEST = 6
_MOST_RANKS = 5  # a cover has many sizes, which must not push every chapter down to the last level


class Look(NamedTuple):
    size: float
    is_bold: bool
    is_upright: bool
    depth: int  # of its number: 2 for "3.1", and 0 where it has none


def look_of(heading: Paragraph) -> Look:
    runs = [run for line in heading.lines for run in line]
    style = max(runs, key=lambda run: len(run.text.strip())).style if runs else PLAIN
    number = section_number(heading.text)
    depth = number.depth if number and not number.is_named and (number.is_sure or heading.text[0].isdecimal()) else 0
    return Look(round(heading.size, 1), style.bold, not style.italic, depth)


class HeadingLevels:
    def __init__(self) -> None:
        self._counts: Counter[Look] = Counter()
        self._highest: dict[Look, int] = {}  # the highest level that any page gave it
        self._tagged: defaultdict[Look, Counter[int]] = defaultdict(Counter)

    def count(self, look: Look, level: int, is_tagged: bool) -> None:
        self._counts[look] += 1
        self._highest[look] = min(level, self._highest.get(look, level))
        if is_tagged:
            self._tagged[look][level] += 1

    def levels(self) -> dict[Look, int]:
        """Where the author's tags give a look its level on some pages, it has that on the others too."""
        if not self._counts:
            return {}
        ranks = self._ranks()
        counts: Counter[Look] = Counter()
        for look, count in self._counts.items():
            counts[ranks[look]] += count
        top, *lower = sorted(counts, key=lambda look: look._replace(depth=-look.depth), reverse=True)
        common = {top, *sorted(lower, key=lambda rank: -counts[rank])[: _MOST_RANKS - 1]}
        level = min(self._highest[look] for look in ranks if ranks[look] == top)  # what is merely bold is no title
        level_of_rank = {}
        for rank in (top, *lower):
            level_of_rank[rank] = min(level, _DEEPEST)
            if rank in common:  # a rare look shares the level of the next common one
                level += 1
        tagged = {ranks[look]: levels.most_common(1)[0][0] for look, levels in self._tagged.items()}
        return {look: tagged.get(rank, level_of_rank[rank]) for look, rank in ranks.items()}

    def _ranks(self) -> dict[Look, Look]:
        """Near sizes are one. A heading with no number ranks with the highest numbered ones of its type."""
        sizes: dict[float, float] = {}
        largest = 0.0
        for size in sorted({look.size for look in self._counts}, reverse=True):
            largest = sizes[size] = largest if same_size(size, largest) else size
        types = {look: look._replace(size=sizes[look.size], depth=0) for look in self._counts}
        least_depth: dict[Look, int] = {}
        for look, type_ in types.items():
            if look.depth:
                least_depth[type_] = min(look.depth, least_depth.get(type_, look.depth))
        return {look: type_._replace(depth=look.depth or least_depth.get(type_, 0)) for look, type_ in types.items()}
