"""The text of a page that no table or figure has taken so far."""

import functools
from operator import itemgetter

from pdffleet.convert.layout.lines import Piece, pieces_of
from pdffleet.convert.layout.placement import upright_box
from pdffleet.convert.marks import Box, Word
from pdffleet.convert.spatial_index import SpatialIndex


class Untaken:
    """Its `turned` words are those at another angle than the pieces. Everything keeps its order."""

    def __init__(self, pieces: list[Piece], turned: list[Word], angle: int) -> None:
        self._remains = [[piece] for piece in pieces]  # of each of the pieces that there were at first
        self._turned = {id(word): word for word in turned}
        self._angle = angle

    def pieces(self) -> list[Piece]:
        return [piece for remains in self._remains for piece in remains]

    def pieces_meeting(self, box: Box) -> list[Piece]:
        numbers = sorted({number for number, _ in self._index.meeting(box)})
        return [piece for number in numbers for piece in self._remains[number] if box.meets(piece)]

    def turned(self) -> list[Word]:
        return list(self._turned.values())

    def turned_meeting(self, box: Box) -> list[tuple[Word, Box]]:
        """Each with its place."""
        return [(word, place) for word, place in self._turned_index.meeting(box) if id(word) in self._turned]

    def take(self, words: list[Word]) -> None:
        taken = set(map(id, words))
        for key in taken if self._turned else ():
            self._turned.pop(key, None)
        for number in {self._numbers[key] for key in taken if key in self._numbers}:
            remains: list[Piece] = []
            for piece in self._remains[number]:
                if not taken.issuperset(map(id, piece.words)):
                    remains += pieces_of([word for word in piece.words if id(word) not in taken])
            for piece in remains:
                self._index.add((number, piece))
            self._remains[number] = remains

    def _numbered(self) -> list[tuple[int, Piece]]:
        return [(number, piece) for number, remains in enumerate(self._remains) for piece in remains]

    @functools.cached_property
    def _index(self) -> SpatialIndex[tuple[int, Piece]]:
        return SpatialIndex(self._numbered(), itemgetter(1))

    @functools.cached_property
    def _numbers(self) -> dict[int, int]:
        """Of each word's piece, by the word's id()."""
        return {id(word): number for number, piece in self._numbered() for word in piece.words}

    @functools.cached_property
    def _turned_index(self) -> SpatialIndex[tuple[Word, Box]]:
        places = [(word, upright_box(word, self._angle)) for word in self._turned.values()]
        return SpatialIndex(places, itemgetter(1))
