"""Browsers and design programs draw a list's bullets as shapes, which are no part of the text."""

import bisect
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.lines import Piece
from pdffleet.convert.marks import Box, Drawing
from pdffleet.model.page import BULLET

# Ems of the text beside it.
_SMALLEST, _LARGEST = 0.2, 0.6
_NEAREST, _FARTHEST = 0.2, 1.8
_X_HEIGHT = 0.6

_LARGEST_DOT = 12  # points
_ROUND = 0.2  # of its width, the most by which its height differs


def with_drawn_bullets(pieces: list[Piece], drawing: Drawing) -> list[Piece]:
    shapes = drawing.artwork + [image.box for image in drawing.images]
    dots = [box for box in shapes if box.width < _LARGEST_DOT and abs(box.width - box.height) < _ROUND * box.width]
    dots.sort(key=attrgetter("bottom"))
    return [_with_bullet(piece, dots) for piece in pieces] if len(dots) > 1 else pieces


def _with_bullet(piece: Piece, dots: list[Box]) -> Piece:
    first, size = piece.spans[0], piece.size
    start = bisect.bisect(dots, piece.y - _X_HEIGHT * size, key=attrgetter("bottom"))
    for dot in dots[start : bisect.bisect(dots, piece.y + size / 10, key=attrgetter("bottom"))]:
        if _SMALLEST < dot.width / size < _LARGEST and _NEAREST < (piece.x0 - dot.x1) / size < _FARTHEST:
            if not list_labels.is_label(piece.first_word):
                bullet = replace(first.sign(BULLET, dot.x0, dot.x1), y=piece.y)
                return replace(piece, spans=[bullet, *piece.spans], text=f"{BULLET} {piece.text}", x0=dot.x0)
    return piece
