"""Lines into paragraphs."""

import itertools
from dataclasses import dataclass

from pdffleet.convert.content import Paragraph, Run
from pdffleet.convert.layout import markers
from pdffleet.convert.layout.hyphens import Hyphens
from pdffleet.convert.layout.lines import Line
from pdffleet.convert.marks import Box
from pdffleet.convert.reading.characters import SOFT_HYPHEN, UNSPACED

SENTENCE_ENDS = tuple('.!?:"”。！？؟')
_HYPHENS = ("-", "\u2010", SOFT_HYPHEN)
_USUAL_LEADING = 1.25  # ems, as are all distances here
_INDENT = 0.7
_NARROW = 18


@dataclass(frozen=True)
class Context:
    """What is known of the whole page."""

    hyphens: Hyphens
    right_to_left: bool


def paragraphs_of(lines: list[Line], context: Context, margins: tuple[float, float] | None = None) -> list[Paragraph]:
    """`margins` are those of a table cell; otherwise they are told from the lines."""
    if not lines:
        return []
    if len(lines) == 1:
        return [_paragraph(lines, [False], context)]
    left, right = margins or _extent(lines)
    paragraphs = []
    for group in _spaced_apart(lines):
        own_left, own_right = _extent(group)
        # A quotation or an abstract has margins of its own. A few short lines have none.
        wide = own_right - own_left > _NARROW * group[0].size and len(group) > 2
        paragraphs += _split(group, *((own_left, own_right) if wide and not margins else (left, right)), context)
    return paragraphs


def continue_with(paragraph: Paragraph, rest: Paragraph, context: Context) -> bool:
    """Join a paragraph that runs on in the next column."""
    start, end = rest.lines[0][0].text, paragraph.lines[-1][-1].text
    runs_on = start[0].islower() or (end.endswith(_HYPHENS) and start[0].isalpha())
    if not (paragraph.open_end and runs_on and abs(paragraph.size - rest.size) < 0.3) or markers.opening(start):
        return False
    _wrap(paragraph.lines[-1], rest.lines[0], context.hyphens)
    paragraph.lines += rest.lines[1:]
    paragraph.printed_lines += rest.printed_lines
    paragraph.open_end = rest.open_end
    return True


def _extent(lines: list[Line]) -> tuple[float, float]:
    return min([line.x0 for line in lines]), max([line.x1 for line in lines])


def _spaced_apart(lines: list[Line]) -> list[list[Line]]:
    """Cut where the size changes, or the space between lines is wider than this text's own leading."""
    steps = [(below.y - above.y) / max(above.size, below.size) for above, below in itertools.pairwise(lines)]
    running_on = sorted(
        step
        for step, (above, below) in zip(steps, itertools.pairwise(lines), strict=True)
        if 0.8 < step < 2.7 and _runs_on(above, below)
    )
    leading = running_on[len(running_on) // 2] if running_on else _USUAL_LEADING
    groups = [[lines[0]]]
    for step, line in zip(steps, lines[1:], strict=True):
        above = groups[-1][-1]
        widest = max(leading * 1.2, 1.7 if line.text[0].islower() and _runs_on(above, line) else 0)
        if step > widest or not 0.9 < line.size / above.size < 1.11:
            groups.append([])
        groups[-1].append(line)
    return groups


def _runs_on(above: Line, below: Line) -> bool:
    long = above.x1 - above.x0 > 12 * above.size and not above.text.endswith(SENTENCE_ENDS)
    first = below.text[0]
    return long and first.isalpha() and not first.isupper() and not markers.opening(below.text)


def _split(lines: list[Line], left: float, right: float, context: Context) -> list[Paragraph]:
    """Cut evenly spaced lines at indents, markers, changes of weight, and short lines that end a sentence."""
    wrapped = [
        _is_full(line, following, left, right) for line, following in zip(lines, [*lines[1:], lines[-1]], strict=True)
    ]
    # Where hardly a line is full, as in verse or an address, the longest is full only by being the longest.
    if right - left < 12 * lines[0].size or (len(lines) > 5 and sum(wrapped) < len(lines) / 3):
        for index, following in enumerate(lines[1:]):
            opens = following.text[0].isupper() or following.text[0].isdigit()
            wrapped[index] &= not opens or lines[index].text.endswith(_HYPHENS)
    paragraphs, start = [], 0
    for index in range(1, len(lines)):
        if _starts_anew(lines[start:index], lines[index], wrapped[index - 1]):
            paragraphs.append(_paragraph(lines[start:index], wrapped[start:index], context))
            start = index
    return [*paragraphs, _paragraph(lines[start:], wrapped[start:], context)]


def _is_full(line: Line, following: Line, left: float, right: float) -> bool:
    """The next word would not have fitted, or the sentence plainly goes on."""
    if len(line.pieces) > 1 and "\t" in line.text and not markers.opening(line.text):
        return False
    if line.runs[-1].style.mono and following.runs[0].style.mono and line.x1 - line.x0 < 34 * line.size:
        return False  # code
    if all(run.style.mono for run in following.runs) and not line.runs[-1].style.mono and " " in following.text:
        return False
    room = line.x0 - left if line.right_to_left else right - line.x1
    if room < following.first_word + line.size * 1.2:
        return True
    ends_broken = line.text.endswith(_HYPHENS) and line.text[-2:-1].isalpha()
    return following is not line and (ends_broken or (following.text[0].islower() and _runs_on(line, following)))


def _starts_anew(so_far: list[Line], line: Line, wrapped: bool) -> bool:
    above = so_far[-1]
    ended = above.text.endswith(SENTENCE_ENDS)
    if marker := markers.opening(line.text):
        if markers.is_sure(marker[0]) or not wrapped or ended or markers.opening(so_far[0].text):
            return True
    if line.runs[0].style.shift > 0 and (ended or not wrapped or so_far[0].runs[0].style.shift > 0):  # a footnote
        return True
    if not wrapped and line.runs[0].style.mono != above.runs[0].style.mono:
        return True
    if line.bold != above.bold and not (wrapped and (line.text[0].islower() or line.runs[0].style.bold == above.bold)):
        if above.bold or ended or not wrapped:
            return True
    if not wrapped and ended and not line.text[0].islower():
        return True
    indent = (above.x1 - line.x1 if line.right_to_left else line.x0 - above.x0) / line.size
    centred = abs(line.x0 + line.x1 - above.x0 - above.x1) < line.size * 0.6
    is_code = line.runs[0].style.mono and not wrapped
    if abs(indent) < _INDENT or centred or is_code or line.y < above.y or (wrapped and line.text[0].islower()):
        return False
    if len(so_far) == 1:  # a first line may stand in or out
        return not wrapped and (indent > 0 or bool(markers.opening(above.text)))
    return ended or not wrapped or indent < 0


def _paragraph(lines: list[Line], wrapped: list[bool], context: Context) -> Paragraph:
    first, last = lines[0], lines[-1]
    joined = [first.runs]
    x0, x1 = first.x0, first.x1
    for index in range(1, len(lines)):
        line = lines[index]
        x0, x1 = min(x0, line.x0), max(x1, line.x1)
        if wrapped[index - 1]:
            _wrap(joined[-1], line.runs, context.hyphens)
        else:
            joined.append(line.runs)
    for runs in joined:
        if runs[-1].text.endswith(SOFT_HYPHEN):
            runs[-1].text = runs[-1].text[:-1] + "-"
    box = Box(x0, first.y - first.size, x1, last.y)
    start = -first.x1 if context.right_to_left else first.x0
    open_end = wrapped[-1] and not last.text.endswith(SENTENCE_ENDS)
    return Paragraph(joined, box, first.size, printed_lines=len(lines), start=start, open_end=open_end)


def _wrap(line: list[Run], following: list[Run], hyphens: Hyphens) -> None:
    last, start = line[-1], following[0].text
    end = last.text
    if (
        end.endswith(_HYPHENS)
        and (before := "".join([run.text for run in line[-3:]])[-60:-1])
        and not before[-1].isspace()
    ):
        word = start.split(None, 1)[0]
        if word in ("and", "or", "und", "oder") and end[-1] != SOFT_HYPHEN:  # pre- and post-war
            last.text += " "
        elif end[-1] == SOFT_HYPHEN and before[-1].isalpha() and word[0].islower():
            last.text = end[:-1]
        else:
            last.text = end[:-1] + "-" * hyphens.is_real(before.rsplit(None, 1)[-1], word)
    elif not (UNSPACED.match(end[-1]) or UNSPACED.match(start)) and not (end[-1] in "—–/" and end[-2:-1].strip()):
        last.text = end.replace(SOFT_HYPHEN, "-") + " "
    if last.style == following[0].style:
        last.text += start
        following = following[1:]
    line += following
