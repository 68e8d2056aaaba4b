"""Finds horizontal watermarks: large text that the page's own text runs across."""

from pdffleet.convert.layout.lines import ASCENT, Segment, segments_of
from pdffleet.convert.marks import Box, Span, words_in

_SMALLEST = 24  # points
_SIZE = 2.2  # the least ratio to the font size of the text across it
_FEWEST_WORDS_ACROSS = 3
_MOST_TRIED = 20


def watermarks_among(spans: list[Span]) -> list[Span]:
    """Returns the spans of watermarks, including other lines in the same face, which may lie where there is no text."""
    large = [span for span in spans if span.size >= _SMALLEST]
    crossed = [segment for segment in segments_of(large)[:_MOST_TRIED] if _is_crossed(segment, spans)]
    faces = {_face(segment.spans[0]) for segment in crossed}
    return [span for span in large if _face(span) in faces]


def _is_crossed(segment: Segment, spans: list[Span]) -> bool:
    if len(segment.text.replace(" ", "")) < 3:  # a drop cap or a quotation mark
        return False
    letters = Box(segment.x0, segment.y - ASCENT * segment.size, segment.x1, segment.y)
    on_line = [span for span in spans if letters.top < span.y - span.size / 3 < letters.bottom]
    small = [span for span in on_line if span.size * _SIZE < segment.size]
    return sum(letters.x0 < word.x0 and word.x1 < letters.x1 for word in words_in(small)) >= _FEWEST_WORDS_ACROSS


def _face(span: Span) -> tuple[float, int, int]:
    return span.size, span.font, span.colour
