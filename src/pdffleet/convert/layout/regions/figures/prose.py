"""Separates the text that could be a figure's labels from the text that no figure may take."""

import bisect
import functools
from collections.abc import Callable
from enum import Enum
from operator import attrgetter

from msgspec.structs import astuple

from pdffleet.convert.characters import UNSPACED
from pdffleet.convert.layout.blocks import captions, list_labels
from pdffleet.convert.layout.lines import Segment, opening_of, usual_size
from pdffleet.convert.marks import Box
from pdffleet.convert.spatial_index import SpatialIndex

# In ems.
_LINE_WIDTH = 10  # the shortest line of prose
_LINE_STEP, _CAPTION_STEP = 2.1, 1.4  # the largest distances to the next baseline
_LINE_INDENT = 3
# Ratios to the size of the body text.
_HEADING_SIZE, _SMALL_PRINT = 1.3, 0.9

_SMALLEST_BODY = 9  # points: smaller prose is a note
_LINE_WORDS = 3
_CROWDED_BAND = 60  # segments: with fewer, a linear search is as fast as the spatial index
_BACKDROP_LINES = 2  # a shape with this many lines of prose on it is a backdrop; small print counts a third

_y = attrgetter("y")


class Kind(Enum):
    PROSE = "a line of a paragraph or a list"
    HEADING = "large type, which may also be a chart's title"
    APART = "a caption, a note, or what the author has tagged as text"


class PageText:
    """A page's segments, searchable by position and classified as prose, headings or possible labels."""

    def __init__(
        self, segments: list[Segment], is_tagged_as_text: Callable[[Segment], bool] = lambda segment: False
    ) -> None:
        self.segments = sorted(segments, key=_y)
        self.is_tagged_as_text = is_tagged_as_text

    @functools.cached_property
    def body_size(self) -> float:
        return max(
            _SMALLEST_BODY, usual_size([segment for segment in self.segments if _is_long(segment)] or self.segments)
        )

    def near(self, box: Box) -> list[Segment]:
        x0, top, x1, bottom = astuple(box)
        band = self._between(top - self.body_size, bottom + 2 * self.body_size, x0, x1)
        return [p for p in band if p.x0 <= x1 and x0 <= p.x1 and p.top <= bottom and top <= p.bottom]

    def inside(self, box: Box) -> list[Segment]:
        return [segment for segment in self.near(box) if box.holds_middle_of(segment)]

    def kind_of(self, segment: Segment) -> Kind | None:
        """Returns the kind of text that a segment is, or None if it may be a label."""
        return self._kinds.get(segment)

    def prose_in(self, box: Box) -> int:
        """Counts the segments in the box that cannot be labels."""
        return sum(segment in self._kinds for segment in self.near(box.grown(-1, -1)))

    def is_backdrop(self, box: Box) -> bool:
        if box.width < _LINE_WIDTH * _SMALLEST_BODY:
            return False
        lines = [each for each in self.inside(box) if self.kind_of(each) is Kind.PROSE or self.is_tagged_as_text(each)]
        return sum(1 if line.size > _SMALL_PRINT * self.body_size else 1 / 3 for line in lines) >= _BACKDROP_LINES

    def captions(self) -> dict[Segment, Box]:
        """Returns the first segment of each caption, with the bounding box of all the caption's lines."""
        named = [segment for segment in self.segments if captions.opens_with_name(segment.text)]
        return {
            segment: self._caption_at(segment) for segment in named if captions.opens_caption(opening_of([segment]))
        }

    def _caption_at(self, first: Segment) -> Box:
        lines = [first]
        if first.word_count <= _LINE_WORDS:  # a wide space may separate the number from the title
            lines += self.near(Box(first.x1 + 1, first.y - 1, first.x1 + _LINE_INDENT * first.size, first.y))
        for line in lines:
            lines += [below for below in self._lines_under(line, _CAPTION_STEP) if below not in lines]
        return Box.around(lines)

    @functools.cached_property
    def _kinds(self) -> dict[Segment, Kind]:
        kinds = {segment: kind for segment in self.segments if (kind := self._own_kind(segment))}
        for segment in self.segments:
            kind = kinds.get(segment)
            if kind is Kind.APART:
                kinds |= dict.fromkeys(self._lines_under(segment, _CAPTION_STEP), kind)
            elif _is_long(segment):
                for below in self._lines_under(segment, _LINE_STEP):
                    if _continues(segment, below, kind is Kind.PROSE):
                        kinds.setdefault(segment, Kind.PROSE)
                        kinds.setdefault(below, Kind.PROSE)
        return kinds

    @functools.cached_property
    def _index(self) -> SpatialIndex[Segment]:
        return SpatialIndex(self.segments, lambda segment: Box(segment.x0, segment.y, segment.x1, segment.y))

    def _between(self, top: float, bottom: float, x0: float, x1: float) -> list[Segment]:
        """Returns the segments with a baseline between `top` and `bottom`. Some may be outside `x0` to `x1`."""
        start, end = bisect.bisect(self.segments, top, key=_y), bisect.bisect(self.segments, bottom, key=_y)
        if end - start < _CROWDED_BAND:
            return self.segments[start:end]
        return [segment for segment in self._index.meeting(Box(x0, top, x1, bottom)) if segment.y > top]

    def _lines_under(self, line: Segment, step: float) -> list[Segment]:
        lower = self._between(line.y, line.y + step * line.size, line.x0, line.x1)
        return [each for each in lower if each.x0 < line.x1 and line.x0 < each.x1 and abs(line.size - each.size) < 0.5]

    def _own_kind(self, segment: Segment) -> Kind | None:
        opening = opening_of([segment])
        if self.is_tagged_as_text(segment) or captions.opens_caption(opening) or captions.opens_note(opening):
            return Kind.APART
        if segment.size > _HEADING_SIZE * self.body_size and sum(map(str.isalpha, opening)) > 3:
            return Kind.HEADING
        is_sentence = segment.text.endswith((".", ":")) and segment.size > self.body_size - 0.5 and _is_long(segment)
        return Kind.PROSE if is_sentence else None


def _is_long(segment: Segment) -> bool:
    if segment.x1 - segment.x0 < _LINE_WIDTH * segment.size:
        return False
    words = sum([word[1:3].isalpha() for word in segment.text.split(" ")[: 3 * _LINE_WORDS] if len(word) > 2])
    return words >= _LINE_WORDS or bool(UNSPACED.match(segment.text))


def _continues(line: Segment, below: Segment, is_prose: bool) -> bool:
    if abs(line.x0 - below.x0) > _LINE_INDENT * line.size:
        return False
    first = below.first_word
    runs_on = first[0].isalpha() and not first[0].isupper()
    if _is_long(below):
        is_justified = abs(line.x1 - below.x1) < 1 and abs(line.x0 - below.x0) < 1
        return runs_on or is_prose or is_justified or list_labels.is_label(first)
    return (runs_on or is_prose) and below.text.endswith((".", ":", ")"))
