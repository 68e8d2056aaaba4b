"""From the page's own coordinates to ones that are upright for text at a given angle."""

from pdffleet.convert.marks import Box, axes

Rect = tuple[float, float, float, float]  # left, bottom, right, top


def upright(rect: Rect, angle: int) -> Box:
    left, bottom, right, top = rect
    if not angle:
        return Box(left, -top, right, -bottom)
    cos, sin = axes(angle)
    xs = [x * cos + y * sin for x in (left, right) for y in (bottom, top)]
    ys = [x * sin - y * cos for x in (left, right) for y in (bottom, top)]
    return Box(min(xs), min(ys), max(xs), max(ys))


def common(one: Rect, other: Rect) -> Rect:
    """Where they do not meet, its sides cross."""
    return max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])
