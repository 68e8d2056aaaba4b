"""A level watermark: large type that the page's text runs across."""

from pdffleet.convert.layout.lines import ASCENT, Piece, pieces_of
from pdffleet.convert.marks import Box, Word

_SMALLEST = 24  # points
_SIZE = 2.2  # times that of the text across it, at least
_FEWEST_WORDS_ACROSS = 3
_MOST_TRIED = 20


def watermarks_among(words: list[Word]) -> list[Word]:
    """With the other lines in the same type, which may lie where there is no text."""
    large = [word for word in words if word.size >= _SMALLEST]
    crossed = [piece for piece in pieces_of(large)[:_MOST_TRIED] if _is_crossed(piece, words)]
    faces = {_face(piece.words[0]) for piece in crossed}
    return [word for word in large if _face(word) in faces]


def _is_crossed(piece: Piece, words: list[Word]) -> bool:
    if sum(len(word.text) for word in piece.words) < 3:  # a drop cap or a quotation mark
        return False
    letters = Box(piece.x0, piece.y - ASCENT * piece.size, piece.x1, piece.y)
    small = [
        word
        for word in words
        if letters.top < word.y - word.size / 3 < letters.bottom and word.size * _SIZE < piece.size
    ]
    return sum(letters.x0 < word.x0 and word.x1 < letters.x1 for word in small) >= _FEWEST_WORDS_ACROSS


def _face(word: Word) -> tuple[float, int, int]:
    return word.size, word.font, word.colour
