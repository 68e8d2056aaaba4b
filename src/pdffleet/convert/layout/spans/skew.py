"""Deskews the text layer of a crooked scan."""

import itertools
from statistics import median

from pdffleet.convert.marks import Box, Span, Word, words_in

_LEAST_SLOPE, _STEEPEST = 0.002, 0.07  # a smaller slope moves a line by about a point across a page
_FEWEST_PAIRS = 10
_MOSTLY = 0.6  # share of the steps from word to word that must slope the same way
_WIDEST_SPACE = 2  # ems


def slope_of(spans: list[Span]) -> float:
    """Returns the slope of the page's lines, or 0 if they are horizontal. On a skewed page, every word is a span."""
    if len(spans) < max(_FEWEST_PAIRS, _MOSTLY * " ".join([span.text for span in spans]).count(" ")):
        return 0
    words = words_in(spans)
    pairs = [pair for pair in itertools.pairwise(words) if 0 <= pair[1].x0 - pair[0].x1 < _WIDEST_SPACE * pair[0].size]
    slopes = [(other.y - one.y) / (other.x0 - one.x0) for one, other in pairs if other.x0 > one.x0]
    if len(slopes) < _FEWEST_PAIRS or not _LEAST_SLOPE < abs(slope := median(slopes)) < _STEEPEST:
        return 0
    return slope if sum(each * slope > 0 for each in slopes) >= _MOSTLY * len(slopes) else 0


def turn(words: list[Word], slope: float, page: Box) -> None:
    """Deskews words that are printed at this slope, in place."""
    scale = 1 + slope * slope  # so that `shift` undoes it exactly
    for word in words:
        across, down = shift(word.x0, word.y, slope, page)
        across, down = (across + slope * down) / scale, (down - slope * across) / scale
        word.x0, word.x1, word.y = word.x0 - across, word.x1 - across, word.y - down


def as_printed(deskewed: Box, slope: float, page: Box) -> Box:
    corners = [
        (x, y, *shift(x, y, slope, page)) for x in (deskewed.x0, deskewed.x1) for y in (deskewed.top, deskewed.bottom)
    ]
    return Box.around([Box(x + across, y + down, x + across, y + down) for x, y, across, down in corners])


def shift(x: float, y: float, slope: float, page: Box) -> tuple[float, float]:
    """Returns the offset from a deskewed point to where it is printed."""
    return -slope * (y - (page.top + page.bottom) / 2), slope * (x - (page.x0 + page.x1) / 2)
