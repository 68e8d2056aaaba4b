"""Finds the spaces that PDFium misses, because it ignores a gap that is narrow relative to the letters beside it."""

import itertools
import operator
import re
from collections.abc import Iterator
from statistics import median_low

from pdffleet.convert.characters import UNSPACED
from pdffleet.convert.marks import Span
from pdffleet.convert.pdfium.text.glyphs import Glyphs

# Ems.
TIGHT_SPACE = 0.19  # a line with such a space may have lost others
_NARROWEST = 0.085  # beyond the gaps between a line's letters. Kerning hardly ever adds as much
_NARROWEST_IF_UNEVEN = 0.15  # digits may be centred in equal widths, and letters may be snapped to whole pixels

_LIKE_OTHERS = 0.6  # the least share of the line's usual space
_LONGEST_WORD = 18  # letters: a longer one may be a line that has lost all its spaces
_RUN_TOGETHER = re.compile(rf"[a-z]{{{_LONGEST_WORD}}}")
_MAY_PART = re.compile(r"[\w,.;:!?)\]%”’][\w(\[“‘]|\w&|&\w")
_FEWEST_GLYPHS = 4
_ROUNDING = 0.01  # points


def after_blanks(glyphs: Glyphs, owners: list[int | None], start: int) -> Iterator[int]:
    """Yields the indexes of a word's glyphs that follow a space drawn as a separate object, which PDFium drops."""
    for index, (one, other) in enumerate(itertools.pairwise(map(glyphs.draw_order.get, owners)), start + 1):
        if one is not None and other is not None and other - one > 1 and (setting := glyphs.setting(index)):
            left, _, right, _ = glyphs.objects.texts[one + 1].bounds()
            latest = glyphs.origin(index)[0] - _NARROWEST * setting.format.size
            if right - left < _ROUNDING and glyphs.origin(index - 1)[0] < left < latest:
                yield index


def missed_spaces(spans: list[Span], tight: set[float], glyphs: Glyphs, text: str) -> list[int]:
    """Returns the indexes of the glyphs that follow a missed space. `tight` has the baselines of the lines to check."""
    if max(map(len, text.split()), default=0) >= _LONGEST_WORD:
        tight = tight | {span.y for span in spans if _RUN_TOGETHER.search(span.text)}
    missed: list[int] = []
    for span in spans if tight else ():
        if span.y not in tight or span.angle or span.style.mono or span.end - span.start < _FEWEST_GLYPHS:
            continue
        boxes = glyphs.boxes(range(span.start, span.end))
        lefts, rights, own = boxes[::4], boxes[2::4], text[span.start : span.end]
        gaps = list(map(operator.sub, lefts[1:], rights))
        tracking = max(0.0, median_low(gaps))
        least = tracking + _NARROWEST * span.size
        wide = [at for at, gap in enumerate(gaps) if gap > least and _MAY_PART.match(own, at)]
        # The letters of an /ActualText replacement have only the box of its ink, which starts after its origin.
        wide = [
            at
            for at in wide
            if all(lefts[each] <= glyphs.origin(span.start + each)[0] + _ROUNDING for each in (at, at + 1))
        ]
        if wide and not UNSPACED.search(own):
            spaces = [lefts[found.end()] - rights[found.start() - 1] for found in re.finditer(r"(?<=\S) +(?=\S)", own)]
            usual = median_low(spaces or [gaps[at] for at in wide]) - tracking
            for at in wide:
                gap, owners = gaps[at] - tracking, glyphs.owners([span.start + at, span.start + at + 1])
                is_uneven = owners[0] != owners[1] or (own[at + 1].isdigit() and not own[at].isalpha())
                if (own[at] == "f" or gap > _LIKE_OTHERS * usual) and (
                    gap > _NARROWEST_IF_UNEVEN * span.size or not is_uneven
                ):
                    missed.append(span.start + at + 1)
    return missed
