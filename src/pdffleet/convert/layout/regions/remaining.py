"""The text of a page that no table or figure has taken so far."""

import functools
from operator import itemgetter

from pdffleet.convert.layout.lines import Segment, segments_of
from pdffleet.convert.layout.placement import box_at_angle
from pdffleet.convert.marks import Box, Word
from pdffleet.convert.spatial_index import SpatialIndex


class RemainingText:
    """The segments not yet taken, and the `rotated` words, which are at another angle. Both keep their order."""

    def __init__(self, segments: list[Segment], rotated: list[Word], angle: int) -> None:
        self._segments = segments
        self._remains: dict[Segment, list[Segment]] = {}  # what is left of each segment that has lost words
        self._rotated = dict.fromkeys(rotated)
        self._angle = angle

    def segments(self) -> list[Segment]:
        return self._left_of(self._segments) if self._remains else self._segments

    def segments_meeting(self, box: Box) -> list[Segment]:
        return list(filter(box.meets, self._left_of(self._index.meeting(box))))

    def rotated(self) -> list[Word]:
        return list(self._rotated)

    def rotated_meeting(self, box: Box) -> list[tuple[Word, Box]]:
        """Returns the rotated words that touch the box, each with its own box."""
        return [(word, place) for word, place in self._rotated_index.meeting(box) if word in self._rotated]

    def take(self, segments: list[Segment]) -> None:
        self._remains.update({segment: [] for segment in segments})

    def take_words(self, words: list[Word], segments: list[Segment]) -> None:
        """Removes the words, each of which must be a rotated word or belong to one of the segments."""
        for word in words if self._rotated else ():
            self._rotated.pop(word, None)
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
        """An index of the original segments, each under a box that covers any part of it that may be left."""
        return SpatialIndex(
            self._segments, lambda segment: Box.around([box_at_angle(s, s.angle) for s in segment.spans])
        )

    @functools.cached_property
    def _rotated_index(self) -> SpatialIndex[tuple[Word, Box]]:
        return SpatialIndex([(word, box_at_angle(word, self._angle)) for word in self._rotated], itemgetter(1))
