"""Renders a small part of a page, so that layout can recognise an icon."""

from pdffleet.convert.marks import Box, Pixels
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.visibility.check import Attempt

_SIDE, _RIM = 32, 2  # pixels: the image's side, and the margin of background around the box


def close_up(page: Page, attempt: Attempt, angle: int, box: Box) -> Pixels:
    """Returns the box rendered as a square and rotated with text at `angle`, or no pixels if rendering times out."""
    turn = (angle - (rotation := page.rotation())) % 360
    shown, box = frame.upright(page.visible_box(), rotation), box.turned(turn)
    across, down = (_SIDE - 2 * _RIM) / box.width, (_SIDE - 2 * _RIM) / box.height
    # Nothing is rounded, so that copies of an icon give the same pixels wherever they stand, and are recognised once.
    matrix = across, 0, 0, down, _RIM + (shown.x0 - box.x0) * across, _RIM + (shown.top - box.top) * down
    rgb = attempt(lambda: page.draw_square(_SIDE, matrix)) or b""
    colours = tuple(zip(rgb[::3], rgb[1::3], rgb[2::3], strict=True))
    rows: Pixels = tuple(colours[start : start + _SIDE] for start in range(0, len(colours), _SIDE))
    for _ in range(turn // 90):
        rows = tuple(zip(*rows[::-1], strict=True))
    return rows
