"""Finds code blocks: monospaced lines that are drawn one after another and are set apart from the prose.

Code in a proportional font is not recognised, and becomes paragraphs.
"""

import itertools
import re
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.code import LOOSEST_LEADING, USUAL_LEADING, code_of, pitch_of
from pdffleet.convert.layout.drafts import Paragraph
from pdffleet.convert.layout.lines import Line, Segment, line_of, rows_of, segments_of, spans_in, usual_size
from pdffleet.convert.layout.regions.margins import is_in_margin
from pdffleet.convert.marks import INVISIBLE, Box, Drawing, Marks, Span, words_in
from pdffleet.convert.sequences import runs_of

# In ems.
_WIDEST_STEP = 4.6  # between the baselines of one block; allows two blank lines
_FRAME_REACH, _NARROWEST_FRAME = 1.6, 20
_FURTHEST_DEFINITION = 15  # the indent of a definition below its term
_NUMBER_REACH, _HEADING_REACH = 5, 3
_CELL_REACH = 6  # how far below a cell's first line the previous cell may end
_WIDEST_CORNER = 20  # points
_WIDEST_BORDER = 4  # points around a shaded background
# Ratios.
_TIGHT = 1.12  # to the leading of prose: a longer step separates two paragraphs
_OTHER_SIZE = 1.13
_TYPEWRITTEN = 0.6  # share of a page's characters: with more in monospace, that may be its body font
_SIGN_SHARE = 0.01  # share of characters that match _SIGNS: programs have several times more, and prose almost none
_OFF_GRID = 0.2  # share of a character's width

_PROSE_WORDS = 8  # words in a line
_MOST_HEADING_WORDS = 4
_SIGNS = re.compile(r"[{}\[\]=<>\\|]|\w[_(]\w|\(\)|;$|^[$#%] | --?[a-z]", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|\s)(?:#|/ ?/|/ ?[*∗]|\( ?[*∗]|[-−] ?[-−]|%|;|!)")
_COMMENT_OR_NUMBERED = re.compile(rf"{_COMMENT.pattern}|^\d+\s+[^\d\s]")
_PROSE_CHARACTERS = re.compile(r"[A-Za-z0-9.,()•–—]")
_ADDRESS = re.compile(r"[<(]?(?:\w+://|//\w+\.\w|www\.|doi:|\S+@\w[\w-]*\.\w)\S*|\W*\d+\W*")  # or a page number

Row = list[Segment]


class Code(NamedTuple):
    paragraph: Paragraph
    segments: list[Segment]  # including the line numbers
    is_sure: bool  # if false, it is code only when no table or figure takes it


class _CodeLine(NamedTuple):
    at: int  # index among the page's rows
    line: Line  # without the line number
    segments: list[Segment]


def code_among(segments: list[Segment], marks: Marks) -> list[Code]:
    if not any(map(attrgetter("style.mono"), marks.spans)):
        return []
    return list(_Finder(segments, marks).blocks())


def without_frames(drawing: Drawing, code: list[Paragraph]) -> Drawing:
    """Returns the drawing without the frames around code, which would turn text between two blocks into a table."""
    reaches = {each.box: each.box.grown(_FRAME_REACH * each.size, _FRAME_REACH * each.size) for each in code}
    reaches_of_rules = {box: _cut_to_shading(reach, box, drawing) for box, reach in reaches.items()}

    def stays(box: Box, bands: dict[Box, Box] = reaches) -> bool:
        """Returns whether to keep a shape. A horizontal rule that stops short of the code's end is a table's."""
        near = [
            own for own, band in bands.items() if band.top < box.top and box.bottom < band.bottom and band.meets(box)
        ]
        return all(box.width > _WIDEST_CORNER and box.x1 < own.x1 - 1 for own in near)

    rules = [rule for rule in drawing.rules if stays(rule, reaches_of_rules)]
    artwork = list(filter(stays, drawing.artwork))
    return replace(drawing, rules=rules, artwork=artwork, panels=[each for each in drawing.panels if stays(each.box)])


def _cut_to_shading(reach: Box, code: Box, drawing: Drawing) -> Box:
    """Returns the part of `reach` that is level with the code's shaded background. A rule beyond that is no frame."""
    shading = [panel.box for panel in drawing.panels if panel.colour is not None and panel.box.meets(code)]
    background = Box.around(shading).grown(reach.width, _WIDEST_BORDER) if shading else reach
    return reach.cut_to(background) if background.holds(code) else reach


class _Finder:
    def __init__(self, segments: list[Segment], marks: Marks) -> None:
        self._marks = marks
        self._rows: list[Row] = []
        self._numbers: list[Segment] = []  # line numbers of blank lines, or drawn separately from their lines
        for row in rows_of(segments):
            if len(row) == 1 and row[0].text.isdecimal() and not row[0].spans[0].style.mono:
                self._numbers += row
            else:
                self._rows.append(row)

    def blocks(self) -> Iterator[Code]:
        lines = [line for at, row in enumerate(self._rows) if (line := _code_line(at, row))]
        if not lines:
            return
        taken = {line.at for line in lines}
        prose = [row[0] for at, row in enumerate(self._rows) if at not in taken]
        text = "\n".join([each.line.text for each in lines])
        has_prose = sum(segment.word_count >= _PROSE_WORDS for segment in prose) > 1
        length = sum([len(segment.text) for row in self._rows for segment in row])
        if not has_prose and len(text) > _TYPEWRITTEN * length and not _has_signs(text):
            return
        self._is_about_code = has_prose and _has_signs(text)  # then output without symbols is code too
        self._size = usual_size(prose) if prose else lines[0].line.size
        self._tight = _TIGHT * (_leading_of(prose) or USUAL_LEADING * self._size)
        for run in runs_of(lines, self._continues):
            is_framed = self._is_framed(run)
            if (run := run if is_framed else self._without_prose(run)) and (code := self._judged(run, is_framed)):
                yield code

    def _continues(self, run: list[_CodeLine], following: _CodeLine) -> bool:
        above, line = run[-1].line, following.line
        if following.at > run[-1].at + 1 or not 1 / _OTHER_SIZE < line.size / above.size < _OTHER_SIZE:
            return False
        step = (line.y - above.y) / line.size
        if LOOSEST_LEADING < step < _WIDEST_STEP:  # blank lines, or the frames of two blocks, are between them
            between = Box(line.x0, above.y + line.size / 3, line.x1, line.y - line.size)
            return not any(rule.width > rule.height and between.meets(rule) for rule in self._marks.drawing.rules)
        return 0 < step < _WIDEST_STEP

    def _is_framed(self, run: list[_CodeLine]) -> bool:
        """Returns whether the lines have a wide frame or a shaded background to themselves."""
        first, last = run[0].line, run[-1].line
        start, reach = Box(first.x0, first.y - first.size / 2, first.x0 + 1, first.y), _FRAME_REACH * first.size
        return any(
            box.holds(start) and box.width > _NARROWEST_FRAME * first.size and box.top > start.top - reach
            for box in [panel.box for panel in self._marks.drawing.panels]
            if box.bottom < last.y + reach and not (len(first.segments) > 1 and len(run) == 1)
        )

    def _neighbours(self, run: list[_CodeLine]) -> tuple[Row, Row]:
        before, after = run[0].at - 1, run[-1].at + 1
        return self._rows[before] if before >= 0 else [], self._rows[after] if after < len(self._rows) else []

    def _without_prose(self, run: list[_CodeLine]) -> list[_CodeLine]:
        """Returns the lines without inline code that fills a line of a paragraph, or terms that are defined below."""
        above, below = self._neighbours(run)
        parts = runs_of(run, lambda part, each: each.line.y - part[-1].line.y < self._tight)
        first, last = run[0].line, run[-1].line
        is_introduced = bool(above) and above[-1].text.endswith(":")
        is_under = bool(below) and below[0].x0 < last.x0 + _FURTHEST_DEFINITION * last.size
        if is_under and 0 < below[0].y - last.y < self._tight + below[0].size / 6:
            is_term = below[0].x0 > last.x0 + last.size and len({round(each.line.x0) for each in parts[-1]}) == 1
            if is_term or (len(parts[-1]) == 1 and not is_introduced and below[0].y - last.y < self._tight):
                parts.pop()
        if parts and above and 0 < first.y - above[0].y < self._tight and len(parts[0]) == 1 and not is_introduced:
            del parts[0]
        return [each for part in parts for each in part]

    def _judged(self, run: list[_CodeLine], is_framed: bool) -> Code | None:
        (above, below), lines = self._neighbours(run), [each.line for each in run]
        first, last, text = lines[0], lines[-1], "\n".join([line.text for line in lines])
        size, has_signs = first.size, _has_signs(text)
        is_beside = bool(above and -size / 2 < above[0].y - first.y < _CELL_REACH * size)
        is_beside |= bool(below and first.y - _CELL_REACH * size < below[0].y < last.y + size / 2)
        if all(_ADDRESS.fullmatch(line.text) for line in lines) or _is_table(lines, above):
            return None
        if is_beside and not (has_signs and len(lines) > 1):
            return None
        is_introduced = bool(above) and above[-1].text.endswith(":") and above[-1].word_count > 2
        if len(lines) == 1 and not is_introduced and not is_framed:
            is_heading = size > _OTHER_SIZE * self._size or (first.bold and " " not in text)
            if is_heading or (is_in_margin(first.segments[0], self._marks.box) and not has_signs):
                return None
        if not has_signs and not is_framed:
            is_prose = text.count(" ") > _PROSE_WORDS * len(lines) and text[0].isupper() and "." in text
            if is_prose or (text[0].isupper() and not (is_introduced or self._is_about_code) and len(lines) < 5):
                return None
        box = Box(min([line.x0 for line in lines]), first.y - size, max([line.x1 for line in lines]), last.y)
        inner = box.grown(-size, 0)
        is_ruled = any(rule.height > rule.width and inner.meets(rule) for rule in self._marks.drawing.rules)
        beside = Box(box.x0 - _NUMBER_REACH * size, box.top - size, box.x0, box.bottom + size)
        segments = [segment for each in run for segment in each.segments] + list(filter(beside.meets, self._numbers))
        is_sure = (len(lines) > 1 or is_framed) and not (is_beside or is_ruled)
        return Code(code_of(_without_count(lines)), segments, is_sure)


def _leading_of(prose: list[Segment]) -> float:
    """Returns the usual distance between the baselines of prose in points, or 0 if no two lines are consecutive."""
    pairs = [(above, below) for above, below in itertools.pairwise(prose) if above.word_count >= _PROSE_WORDS]
    steps = sorted([below.y - above.y for above, below in pairs if 1 < (below.y - above.y) / above.size < 2.5])
    return steps[len(steps) // 3] if steps else 0


def _code_line(at: int, row: Row) -> _CodeLine | None:
    opening = row[0].spans[0]
    opens_prose = opening.text[0].isalpha() or list_labels.is_bullet(opening.text[0])
    if (opens_prose and not opening.style.mono) or opening.colour == INVISIBLE:
        return None
    row = sorted(row, key=attrgetter("x0"))
    spans = spans_in(row)
    for index in range(len(row[:2])):  # a name in the margin may stand before the number
        own = spans_in(row[index:])
        if _opens_with_line_number(own) and (not index or own[0].size < opening.size):
            row, spans = row[index:], own[1:]
            break
    if not _is_code(spans):
        return None
    line = line_of(segments_of(spans), page_right_to_left=False)
    return _CodeLine(at, line, row)


def _opens_with_line_number(spans: list[Span]) -> bool:
    """Returns whether the line starts with a number in a different font or size than the code."""
    if len(spans) < 2 or not spans[0].text.rstrip(":").isdecimal():
        return False
    return not spans[0].style.mono or spans[0].size * _OTHER_SIZE < spans[1].size


def _is_code(spans: list[Span]) -> bool:
    """Returns whether a line is monospaced, apart from symbols, italic placeholders and comments."""
    fixed, other, text = 0, 0, ""
    for span in spans:
        text += " " + span.text
        if span.style.mono:
            fixed += len(span.text)
        elif _COMMENT.search(text) and (fixed or span.style.italic):
            return True
        elif not span.style.italic and _PROSE_CHARACTERS.search(span.text):
            return False
        else:
            other += len(span.text)
    return fixed > other or (not any(map(str.isalnum, text)) and text.strip() in "{}")


def _has_signs(text: str) -> bool:
    return len(_SIGNS.findall(text)) > _SIGN_SHARE * len(text)


def _without_count(lines: list[Line]) -> list[Line]:
    """Returns the lines without line numbers in the code's own font, if every line has one and they count up."""
    numbers = [line.text.split(None, 1)[0].rstrip(":") for line in lines]
    if len(lines) < 2 or not all(number.isdecimal() and len(number) < 6 for number in numbers):
        return lines
    if any(int(below) != int(above) + 1 for above, below in itertools.pairwise(numbers)):
        return lines
    rests = [words_in(line.spans)[1:] for line in lines]
    return [line_of(segments_of(rest), page_right_to_left=False) for rest in rests if rest] or lines


def _is_table(lines: list[Line], above: Row) -> bool:
    """Returns whether most lines have cells that are below a header in another font, or off the character grid."""
    split = [line for line in lines if len(line.segments) > 1 and not _COMMENT_OR_NUMBERED.search(line.text)]
    if len(split) <= len(lines) / 2:
        return False
    are_headings = len(above) >= len(split[0].segments) and above[0].word_count <= _MOST_HEADING_WORDS
    if are_headings and 0 < lines[0].y - above[0].y < _HEADING_REACH * lines[0].size:
        return True
    pitch = pitch_of(lines)
    gaps = [(right.x0 - left.x1) / pitch for line in split for left, right in itertools.pairwise(line.segments)]
    is_off_grid = sum(abs(gap - round(gap)) > _OFF_GRID for gap in gaps) > len(gaps) / 2
    return is_off_grid and not _has_signs("\n".join([line.text for line in lines]))
