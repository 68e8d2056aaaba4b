"""Finds a page's running head and footer, judging by that page alone.

`--drop-running` removes them, so a doubtful line stays in the body.
"""

import itertools
from collections.abc import Callable
from operator import attrgetter

from pdffleet.convert.layout import conventions
from pdffleet.convert.layout.blocks import captions, list_labels
from pdffleet.convert.layout.drafts import Paragraph
from pdffleet.convert.layout.lines import Segment, opening_of, rows_down_the_page, usual_size
from pdffleet.convert.layout.order.gutters import Band, bands_of
from pdffleet.convert.layout.regions.tables import runs
from pdffleet.convert.marks import Box, FormulaSpan

# Shares of the page's height.
_MARGIN = 0.12
_OUTER_MARGIN = 0.065  # no body text starts further out

_SPREAD_REACH = 1.25  # times the margin, for a line with a part on each side
_MARGIN_GAP = 1.1  # ems: more than the gap between the lines of a paragraph
_FAR_APART = 3  # ems: more than the gap between a heading and its number
_MOST_LINES = 3
_HEADING_SIZE = 1.2  # ratio to the body's font size
_LARGEST_BODY = 14  # points: if most of a page's text is larger, that text is its title
_SMALLEST_BODY = 8  # points: smaller text is references or tables
_SENTENCE_WORDS = 8
_OTHER_FULL_STOPS = ("。", "।", "។")  # unlike ".", these only ever end a sentence


def head_body_and_foot(segments: list[Segment], page: Box) -> tuple[list[Segment], list[Segment], list[Segment]]:
    bands = bands_of([segment for segment in segments if not segment.block])
    blocks = [segment for segment in segments if segment.block]
    if len(bands) + len(blocks) < 2:
        return [], segments, []
    code = [span for each in blocks if isinstance(each.block, Paragraph) for span in each.block.printed[0].spans]
    usual = usual_size(code if code and len(bands) <= _MOST_LINES else segments)  # a slide may have only code
    size, margin = min(max(usual, _SMALLEST_BODY), _LARGEST_BODY), page.height * _MARGIN

    def reach(band: Band) -> float:
        return margin * _SPREAD_REACH if _is_spread(sorted(band.segments, key=attrgetter("x0"))) else margin

    head = _outermost(bands, lambda band: band.top < page.top + reach(band))
    foot = _outermost(bands[len(head) :][::-1], lambda band: band.bottom > page.bottom - reach(band))
    running_head, footer = ([segment for band in part for segment in band.segments] for part in (head, foot))
    if running_head and not _is_running_head(running_head, size, page):
        running_head = []
    if footer and not _is_footer(footer, size, page):
        footer = []
    outside = {*running_head, *footer}
    return running_head, [segment for segment in segments if segment not in outside], footer


def is_in_margin(segment: Segment, page: Box) -> bool:
    return not page.top + page.height * _MARGIN < segment.y < page.bottom - page.height * _MARGIN


def _is_spread(row: list[Segment]) -> bool:
    return any(right.x0 - left.x1 > _FAR_APART * left.size for left, right in itertools.pairwise(row))


def _outermost(bands: list[Band], is_near_edge: Callable[[Band], bool]) -> list[Band]:
    """Returns the bands before the first wide gap. `bands` are ordered inwards from an edge of the page."""
    for count, band in enumerate(bands[:_MOST_LINES], 1):
        if not is_near_edge(band):
            break
        if count == len(bands):
            return bands
        is_amid_lines = count > 1 and _are_evenly_spaced(*bands[count - 2 : count + 1])
        if not is_amid_lines and _stands_apart(band, bands[count : count + 3]):
            return bands[:count]
    return []


def _are_evenly_spaced(first: Band, second: Band, third: Band) -> bool:
    is_one_size = first.size == second.size == third.size
    return is_one_size and abs(first.top - 2 * second.top + third.top) < second.size / 4


def _stands_apart(band: Band, further_in: list[Band]) -> bool:
    """Returns whether the band is further from the text than that text's lines, which may be double-spaced, are."""
    inner = further_in[0]
    gap, *leading = [max(b.top - a.bottom, a.top - b.bottom) for a, b in itertools.pairwise([band, *further_in])]
    if band.size < inner.size - 0.5 and _has_page_number(band.segments):
        return True
    if len(band.segments) > 2 and runs.share_gaps(
        *[sorted(each.segments, key=attrgetter("x0")) for each in (band, inner)]
    ):
        return False  # a table's first or last row
    is_one_more_line = abs(band.size - inner.size) < 0.5 and bool(leading) and abs(gap - leading[0]) < band.size / 4
    return gap > _MARGIN_GAP * min(band.size, inner.size) and not is_one_more_line


def _is_running_head(segments: list[Segment], body_size: float, page: Box) -> bool:
    rows = rows_down_the_page(segments)
    if _reads_as_body(rows):
        return False
    if any(conventions.counts_pages(opening_of(row[-1:])) for row in rows):
        return True
    largest = max(segments, key=attrgetter("size"))
    if _is_spread(rows[0]):
        are_titles = all(segment.size > _HEADING_SIZE * body_size for segment in segments) and not _has_page_number(
            segments
        )
        return largest.size < 2 * body_size and not are_titles
    if largest.size > _HEADING_SIZE * body_size:
        return False
    is_bold = largest.spans[-1].style.bold and largest.size > body_size - 0.5
    stands_out = is_bold or largest.size > body_size + 1
    return not stands_out or largest.y < page.top + _OUTER_MARGIN * page.height or _has_page_number(segments)


def _is_footer(segments: list[Segment], body_size: float, page: Box) -> bool:
    rows = rows_down_the_page(segments)
    if _reads_as_body(rows) or any(
        segment.size > _HEADING_SIZE * body_size and segment.word_count > 1 for segment in segments
    ):
        return False
    text = " ".join([segment.text for row in rows for segment in row])
    is_long_or_a_link = len(rows) > 1 or "/" in rows[-1][-1].last_word
    return not (conventions.is_footnote(text) or (conventions.opens_footnote(text) and is_long_or_a_link))


def _reads_as_body(rows: list[list[Segment]]) -> bool:
    opening, words = opening_of(rows[0]), [word for row in rows for segment in row for word in segment.text.split(" ")]
    if captions.opens_caption(opening) or captions.opens_note(opening) or list_labels.is_bullet(opening[0]):
        return True
    if any(
        type(span) is FormulaSpan and span.x1 - span.x0 > (segment.x1 - segment.x0) / 2
        for row in rows
        for segment in row
        for span in segment.spans
    ):
        return True
    if any(len(row) > 2 and runs.share_gaps(row, below) for row, below in itertools.pairwise(rows)):  # a small table
        return True
    if words[-1].endswith(_OTHER_FULL_STOPS):
        return True
    is_sentence = len(words) >= _SENTENCE_WORDS and words[-1].endswith((".", ":")) and not _has_page_number(rows[0])
    goes_on = words[0].isalpha() and words[0].islower() and not conventions.is_page_number(words[0])
    return goes_on or (is_sentence and rows[0][0].size >= rows[-1][0].size and "©" not in opening)


def _has_page_number(segments: list[Segment]) -> bool:
    ends = (min(segments, key=attrgetter("x0")).first_word, max(segments, key=attrgetter("x1")).last_word)
    return any(conventions.is_page_number(word) and word[-1] != "." for word in ends)
