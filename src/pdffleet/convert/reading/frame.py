"""From the page's own coordinates to ones that are upright for text at a given angle."""

import functools
import math

from pdffleet.convert.marks import Box

Rect = tuple[float, float, float, float]  # left, bottom, right, top


@functools.cache
def axes(angle: int) -> tuple[float, float]:
    return round(math.cos(math.radians(angle)), 9), round(math.sin(math.radians(angle)), 9)


def upright(rect: Rect, angle: int) -> Box:
    left, bottom, right, top = rect
    if not angle:
        return Box(left, -top, right, -bottom)
    cos, sin = axes(angle)
    xs = [x * cos + y * sin for x in (left, right) for y in (bottom, top)]
    ys = [x * sin - y * cos for x in (left, right) for y in (bottom, top)]
    return Box(min(xs), min(ys), max(xs), max(ys))
