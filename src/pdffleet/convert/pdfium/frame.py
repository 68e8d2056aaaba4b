"""Rectangles in PDF coordinates, and their conversion to boxes in the coordinates of text at a given angle."""

from collections.abc import Sequence

from pdffleet.convert.marks import Box

Rect = tuple[float, float, float, float]  # left, bottom, right, top
Matrix = tuple[float, float, float, float, float, float]

IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)
EVERYWHERE: Rect = (-1e9, -1e9, 1e9, 1e9)


def upright(rect: Rect, angle: int) -> Box:
    """Returns the rectangle as a box in which text at `angle` runs left to right, with y growing downwards."""
    left, bottom, right, top = rect
    box = Box(left, -top, right, -bottom)
    return box.turned(-angle) if angle else box


def around(xs: Sequence[float], ys: Sequence[float]) -> Rect:
    return min(xs), min(ys), max(xs), max(ys)


def common(one: Rect, other: Rect) -> Rect:
    """Returns the intersection of two rectangles. If they do not overlap, its width or height is negative."""
    return max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])


def transformed(rect: Rect, matrix: Matrix) -> Rect:
    left, bottom, right, top = rect
    a, b, c, d, e, f = matrix
    if not b and not c and a > 0 and d > 0:  # the usual case: no rotation or mirroring
        return left * a + e, bottom * d + f, right * a + e, top * d + f
    corners = (left, bottom), (left, top), (right, bottom), (right, top)
    return around([x * a + y * c + e for x, y in corners], [x * b + y * d + f for x, y in corners])
