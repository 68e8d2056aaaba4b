"""Whether a page shows print that its text does not account for: in a scan, or in outlines."""

from collections.abc import Sequence
from enum import Enum

from pdffleet.convert.marks import INVISIBLE, Marks
from pdffleet.convert.pdfium.document import Page

_PAPER_A_LINE = 16  # points from one line to the next, in dense print with its margins
_PAPER_A_SHAPE = 4  # times its own area, where it is the outline of a letter
_MOSTLY = 2  # times as much print as the text accounts for
_LEAST_UNREAD = 450  # points of line. Less is a logo, or the labels of a chart
_FEWEST_IN_A_LAYER = 30  # words. With these, a scan has been read already
_DRIFT = 4  # pixels of the survey from strip to strip, on a crooked scan


class Ink(Enum):
    NONE = "the page is blank"
    READ = "the text accounts for most of the print"
    UNREAD = "there is no text, or most of the print is not in it"


def at_a_glance(marks: Marks) -> Ink | None:
    """None where the page must be drawn. Most have too little beside their text for that."""
    drawing = marks.drawing
    if not marks.words:
        return None if drawing.images or drawing.artwork or drawing.panels or drawing.rules else Ink.NONE
    area = sum([image.box.area for image in drawing.images])
    area += _PAPER_A_SHAPE * (sum([box.area for box in drawing.artwork]) - sum([box.area for box in drawing.shadings]))
    room = min(area, marks.box.area) / _PAPER_A_LINE
    if room < _LEAST_UNREAD or room < _MOSTLY * _typed(marks):
        return Ink.READ
    return Ink.READ if sum(word.colour == INVISIBLE for word in marks.words) >= _FEWEST_IN_A_LAYER else None


def as_drawn(page: Page, marks: Marks) -> Ink:
    from pdffleet.convert.pdfium.images import raster  # loading Pillow would slow every small job

    if not marks.words:
        return Ink.NONE if raster.draws_nothing(page) else Ink.UNREAD
    survey, dpi = raster.render(page, raster.SURVEY_DPI, with_text=False)
    bands = raster.bands_of_print(survey), raster.sideways_bands_of_print(survey)
    unread = max(_as_prose(each, raster.STRIP) for each in bands) * raster.STRIP * 72 / dpi
    return Ink.UNREAD if unread > max(_LEAST_UNREAD, _MOSTLY * _typed(marks)) else Ink.READ


def _as_prose(bands: Sequence[tuple[int, int, bool]], strip: int) -> float:
    """Their number. One with no line running on to both sides counts half: it may be a chart's label."""
    places = {(x, y + drift) for x, y, _ in bands for drift in range(-_DRIFT, _DRIFT + 1)}
    return sum(1 if (x - strip, y) in places and (x + strip, y) in places else 0.5 for x, y, _ in bands)


def _typed(marks: Marks) -> float:
    """Points of line."""
    return sum([word.x1 - word.x0 for word in marks.words])
