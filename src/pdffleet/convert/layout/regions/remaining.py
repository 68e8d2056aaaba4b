"""The text of a page that no table or figure has taken so far."""

import functools
from operator import itemgetter

from pdffleet.convert.layout.lines import Segment, segments_of
from pdffleet.convert.layout.placement import upright_box
from pdffleet.convert.marks import Box, Word
from pdffleet.convert.spatial_index import SpatialIndex


class RemainingText:
    """Its `turned` words are those at another angle than the segments. Everything keeps its order."""

    def __init__(self, segments: list[Segment], turned: list[Word], angle: int) -> None:
        self._segments = segments
        self._remains: dict[Segment, list[Segment]] = {}  # of each segment that has been taken, or has lost some words
        self._turned = dict.fromkeys(turned)
        self._angle = angle

    def segments(self) -> list[Segment]:
        return self._left_of(self._segments) if self._remains else self._segments

    def segments_meeting(self, box: Box) -> list[Segment]:
        return list(filter(box.meets, self._left_of(self._index.meeting(box))))

    def turned(self) -> list[Word]:
        return list(self._turned)

    def turned_meeting(self, box: Box) -> list[tuple[Word, Box]]:
        """Returns each with its place."""
        return [(word, place) for word, place in self._turned_index.meeting(box) if word in self._turned]

    def take(self, segments: list[Segment]) -> None:
        self._remains.update({segment: [] for segment in segments})

    def take_words(self, words: list[Word], segments: list[Segment]) -> None:
        """The words are turned ones, or are among those of the segments."""
        for word in words if self._turned else ():
            self._turned.pop(word, None)
        taken = set(words)
        for segment in segments:
            if not taken.isdisjoint(own := segment.words()):
                self._remains[segment] = segments_of([word for word in own if word not in taken])

    def _left_of(self, segments: list[Segment]) -> list[Segment]:
        left: list[Segment] = []
        for segment in segments:
            if segment not in self._remains:
                left.append(segment)
            elif remains := self._remains[segment]:
                left += self._left_of(remains)
        return left

    @functools.cached_property
    def _index(self) -> SpatialIndex[Segment]:
        """Each is filed under a box that holds whatever part of it may be left."""
        return SpatialIndex(
            self._segments, lambda segment: Box.around([upright_box(s, s.angle) for s in segment.spans])
        )

    @functools.cached_property
    def _turned_index(self) -> SpatialIndex[tuple[Word, Box]]:
        return SpatialIndex([(word, upright_box(word, self._angle)) for word in self._turned], itemgetter(1))
