"""The text of a page that no table or figure has taken so far."""

import functools
from operator import itemgetter

from pdffleet.convert.layout.lines import Piece, pieces_of
from pdffleet.convert.layout.placement import upright_box
from pdffleet.convert.marks import Box, Word
from pdffleet.convert.spatial_index import SpatialIndex


class RemainingText:
    """Its `turned` words are those at another angle than the pieces. Everything keeps its order."""

    def __init__(self, pieces: list[Piece], turned: list[Word], angle: int) -> None:
        self._pieces = pieces
        self._remains: dict[Piece, list[Piece]] = {}  # of each piece that has been taken, or has lost some words
        self._turned = dict.fromkeys(turned)
        self._angle = angle

    def pieces(self) -> list[Piece]:
        return self._left_of(self._pieces) if self._remains else self._pieces

    def pieces_meeting(self, box: Box) -> list[Piece]:
        return list(filter(box.meets, self._left_of(self._index.meeting(box))))

    def turned(self) -> list[Word]:
        return list(self._turned)

    def turned_meeting(self, box: Box) -> list[tuple[Word, Box]]:
        """Returns each with its place."""
        return [(word, place) for word, place in self._turned_index.meeting(box) if word in self._turned]

    def take(self, pieces: list[Piece]) -> None:
        self._remains.update({piece: [] for piece in pieces})

    def take_words(self, words: list[Word], pieces: list[Piece]) -> None:
        """The words are turned ones, or are among those of the pieces."""
        for word in words if self._turned else ():
            self._turned.pop(word, None)
        taken = set(words)
        for piece in pieces:
            if not taken.isdisjoint(own := piece.words()):
                self._remains[piece] = pieces_of([word for word in own if word not in taken])

    def _left_of(self, pieces: list[Piece]) -> list[Piece]:
        left: list[Piece] = []
        for piece in pieces:
            if piece not in self._remains:
                left.append(piece)
            elif remains := self._remains[piece]:
                left += self._left_of(remains)
        return left

    @functools.cached_property
    def _index(self) -> SpatialIndex[Piece]:
        """Each is filed under a box that holds whatever part of it may be left."""
        return SpatialIndex(self._pieces, lambda piece: Box.around([upright_box(s, s.angle) for s in piece.spans]))

    @functools.cached_property
    def _turned_index(self) -> SpatialIndex[tuple[Word, Box]]:
        return SpatialIndex([(word, upright_box(word, self._angle)) for word in self._turned], itemgetter(1))
