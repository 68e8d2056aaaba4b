"""From coordinates that are upright for some text to those of the page as shown."""

from msgspec.structs import astuple

from pdffleet.convert.layout.blocks.breaks import margins_of
from pdffleet.convert.layout.drafts import Paragraph, Picture, Table
from pdffleet.convert.layout.lines import ASCENT, DESCENT
from pdffleet.convert.layout.spans import skew
from pdffleet.convert.layout.text_layer import placed, spelled_as
from pdffleet.convert.marks import Box, Marks, Word, words_in
from pdffleet.model import page as model


class Placement:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._left, self._top = marks.shown.x0, marks.shown.top
        self._width, self._height = marks.size

    def box_of(self, block: Paragraph | Table | Picture) -> model.Box:
        """Cut to the page."""
        if not isinstance(block, Paragraph):
            left, top, right, bottom = astuple(block.box)
        elif len(block.printed) == 1:  # as in most table cells
            left, top, right, baseline = astuple(block.box)
            bottom = baseline + DESCENT * block.size
        else:
            left, top, right, bottom = _around_lines(block)
        angle = block.printed[0].spans[0].angle if isinstance(block, Paragraph) else self._marks.angle
        if self._marks.slope and angle == self._marks.angle and not isinstance(block, Picture):
            level = Box(left, top, right, bottom)
            left, top, right, bottom = astuple(skew.as_printed(level, self._marks.slope, self._marks.box))
        if turn := (angle - self._marks.rotation) % 360:
            left, top, right, bottom = astuple(Box(left, top, right, bottom).turned(turn))
        left, top, right, bottom = left - self._left, top - self._top, right - self._left, bottom - self._top
        if not (0 <= left <= right <= self._width and 0 <= top <= bottom <= self._height):
            left, right = _within(left, right, self._width)
            top, bottom = _within(top, bottom, self._height)
        return model.Box(left, top, right, bottom)

    def words_of(self, paragraph: Paragraph) -> list[model.Word]:
        if not self._marks.place_words:
            return []
        words = [placed(word, self._marks) for line in paragraph.printed for word in words_in(line.spans)]
        return spelled_as(paragraph.text, words)


def upright_box(word: Word, angle: int) -> Box:
    """Where a word that is set at another angle stands, among text at this one."""
    own = Box(word.x0, word.y - ASCENT * word.size, word.x1, word.y + DESCENT * word.size)
    return own if word.angle == angle else own.turned((word.angle - angle) % 360)


def _around_lines(paragraph: Paragraph) -> tuple[float, float, float, float]:
    """A draft's own box ends at its last baseline, and leaves out what runs on in the next column."""
    (left, right), size = margins_of(paragraph.printed), paragraph.printed[0].size
    baselines = [line.y for line in paragraph.printed]
    return left, min(baselines) - size, right, max(baselines) + DESCENT * size


def _within(start: float, end: float, length: float) -> list[float]:
    return sorted([min(max(0.0, start), length), min(max(0.0, end), length)])
