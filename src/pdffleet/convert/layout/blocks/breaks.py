"""Decides where one paragraph ends and the next begins, and which lines merely wrapped."""

import itertools
import re

from pdffleet.convert.characters import HYPHENS, SPACED_BY_PHRASE, TICKED, UNSPACED, UNTICKED, is_caseless
from pdffleet.convert.layout.blocks import contents, list_labels
from pdffleet.convert.layout.conventions import section_number
from pdffleet.convert.layout.lines import ASCENT, DESCENT, Line
from pdffleet.convert.marks import FormulaSpan, Span

SENTENCE_ENDS = tuple('.!?:"”。！？؟।॥۔។')

# In ems. A step is the distance from one baseline to the next, and the leading is a text's usual step.
_USUAL_LEADING = 1.25
_TIGHTEST_LEADING, _LOOSEST_LEADING = 0.8, 2.7  # steps outside this range are ignored when measuring the leading
_WIDEST_STEP_IN_A_SENTENCE = 1.7  # a formula may push two lines apart
_AROUND_A_FORMULA = 0.6  # the space that a word processor leaves between a formula and the next line
# Ratios.
_PARAGRAPH_STEP = 1.2  # to the leading: a smaller step is only uneven line spacing
_RUBY_STEP = 1.5  # to the leading: ruby annotations may push two lines apart
_SMALLER, _LARGER = 0.9, 1.11  # to the font size of the line above: sizes within this range count as equal
# In ems, horizontally.
_SHORTEST_PROSE = 12  # a shorter line may be a label, a verse or part of an address
_SHORTEST_IDEOGRAPHIC_PROSE = 9.5  # a newspaper's column is ten to twelve ideographs wide
_NARROWEST_QUOTATION = 18
_LONGEST_CODE = 34  # a longer monospaced line is typewritten prose
_RAGGED_EDGE = 1.2  # the room that a full line may leave, beyond the width of the next word
_LONGEST_THAI_WORD = 5.0
_SMALLEST_INDENT = 0.7
_DEEPEST_HANG = 4
_OFF_CENTRE = 0.3  # lines whose middles are closer than this are centred

_FEWEST_HANGING, _MOST_TITLE_LINES = 3, 2  # lines
_FIELD = re.compile(r"[A-Z][\w.]{1,14}(?: [\w.]{1,14})?: ")  # as in "Date: 3 May"

Margins = tuple[float, float]


def evenly_spaced_groups(lines: list[Line]) -> list[list[Line]]:
    """Returns the lines in groups, split where the font size changes or a step exceeds the text's own leading."""
    pairs = [
        (above, below, _step(above, below), _sentence_runs_on(above, below))
        for above, below in itertools.pairwise(lines)
    ]
    steps = sorted([step for _, _, step, runs_on in pairs if runs_on and _TIGHTEST_LEADING < step < _LOOSEST_LEADING])
    leading = steps[len(steps) // 2] if steps else _USUAL_LEADING
    groups, right = [[lines[0]]], max([line.x1 for line in lines])
    for above, below, step, runs_on in pairs:
        apart = step > leading * _PARAGRAPH_STEP
        if apart and runs_on and _opens_midway(below):
            apart = step > _WIDEST_STEP_IN_A_SENTENCE
        elif apart and runs_on and UNSPACED.match(above.text[-1]) and above.x1 > right - above.size:
            apart = step > leading * _RUBY_STEP
        if apart or not _SMALLER < below.size / above.size < _LARGER:
            groups.append([])
        groups[-1].append(below)
    return groups


def _step(above: Line, below: Line) -> float:
    """Returns the distance between two baselines in ems, less any extra room that a tall formula needed."""
    size = max(above.size, below.size)
    step = (below.y - above.y) / size
    if step > _USUAL_LEADING and (len(above.spans) > 1 or len(below.spans) > 1):
        depth = max([each.box.bottom - above.y for each in above.spans if type(each) is FormulaSpan], default=0)
        height = max([below.y - each.box.top for each in below.spans if type(each) is FormulaSpan], default=0)
        if depth or height:
            needed = max(depth / size, DESCENT) + max(height / size, ASCENT) + _AROUND_A_FORMULA
            step = max(step - max(needed - _USUAL_LEADING, 0), _USUAL_LEADING)
    return step


def margins_of(lines: list[Line]) -> Margins:
    return min([line.x0 for line in lines]), max([line.x1 for line in lines])


def own_margins(group: list[Line]) -> Margins | None:
    """Returns the margins of a group such as a quotation or an abstract, or None if it is too small to have its own."""
    if len(group) <= 2:
        return None
    left, right = margins_of(group)
    return (left, right) if right - left > _NARROWEST_QUOTATION * group[0].size else None


def wrapped_lines(lines: list[Line], margins: Margins) -> list[bool]:
    """Returns, for each line, whether it ends only because it is full."""
    left, right = margins
    pairs = itertools.pairwise([*lines, lines[-1]])
    wrapped = [_is_full(*pair, *own) for pair, own in zip(pairs, _column_margins(lines, margins), strict=True)]
    # Where few lines are full, as in verse or an address, the longest line looks full only because it sets the margin.
    narrow = right - left < _SHORTEST_PROSE * lines[0].size
    if narrow or (len(lines) > 5 and wrapped.count(True) < len(lines) / 3):
        for index, (line, following) in enumerate(itertools.pairwise(lines)):
            first = following.text[0]
            if (first.isupper() or first.isdigit()) and not line.text.endswith(HYPHENS):
                wrapped[index] = False
    return wrapped


def hanging_starts(lines: list[Line], wrapped: list[bool]) -> list[bool]:
    """Returns whether each line starts an entry with a hanging indent, as in a bibliography, or [] if none hang."""
    left = min([line.x0 for line in lines]) + _SMALLEST_INDENT * lines[0].size
    inner = [line.x0 for line in lines if line.x0 > left]
    if len(inner) < _FEWEST_HANGING or max(inner) - min(inner) > 1 or max(inner) > left + _DEEPEST_HANG * lines[0].size:
        return []
    for above, line, is_full in zip(lines, lines[1:], wrapped, strict=False):
        if line.x0 < left and ((line.text[0].islower() and above.x0 < left) or above.text.endswith((*HYPHENS, ","))):
            return []
        if line.x0 > left > above.x0 and not is_full and above.text.endswith(SENTENCE_ENDS):
            return []
    return [line.x0 < left for line in lines]


def starts_paragraph(line: Line, so_far: list[Line], wrapped: bool) -> bool:
    """Returns whether the line starts a new paragraph.

    `so_far` is the paragraph above the line, and `wrapped` says whether that paragraph's last line is full.
    """
    first, above = so_far[0], so_far[-1]
    style = line.runs[0].style
    lower_case = line.text[0].islower() or (_opens_midway(line) and not above.text.endswith(SENTENCE_ENDS))
    sentence_ended = above.text.endswith(SENTENCE_ENDS)
    may_end = sentence_ended or not wrapped

    if opening := list_labels.opening(line.text):
        if may_end or list_labels.is_bullet(opening[0]) or list_labels.opening(first.text):
            return True
    if line.text[0] == "[" and list_labels.opens_reference(line.text):
        if list_labels.opens_reference(first.text) or (may_end and line.x0 < above.x0 - line.size):
            return True
    if first.text[0] == "[" and line.x0 > first.x0 + line.size and list_labels.opens_reference(first.text):
        return False
    if style.shift > 0 and (may_end or first.runs[0].style.shift > 0):  # a footnote
        return True
    if not wrapped and style.mono != above.runs[0].style.mono:  # code begins or ends
        return True
    if line.bold != above.bold and (above.bold or may_end):  # a heading begins or ends
        only_emphasis = wrapped and (lower_case or style.bold == above.bold)
        if not only_emphasis:
            return True
    if not wrapped and line.bold and (number := section_number(line.text)) and number.depth > 1:  # a subheading
        return True
    if not wrapped and not lower_case and (sentence_ended or _is_title_in_own_font(so_far, line)):
        return True
    if (wrapped and lower_case) or (style.mono and not wrapped):  # indents mean nothing mid-sentence or in code
        return False

    indent = _indent(line, above)
    if not indent:
        return False
    if len(so_far) == 1:  # a first line may be indented or hanging
        if indent < 0 and sentence_ended and list_labels.is_bullet(above.text[0]):  # a list's last item may be full
            return True
        return not wrapped and (not -_DEEPEST_HANG < indent < 0 or bool(list_labels.opening(above.text)))
    return may_end or indent < 0


def _is_title_in_own_font(lines: list[Line], below: Line) -> bool:
    if len(lines) > _MOST_TITLE_LINES or below.x1 - below.x0 < _SHORTEST_PROSE * below.size or "\t" in below.text:
        return False
    fonts = {span.font for line in lines for span in line.spans if not span.style.mono}
    return bool(fonts) and fonts.isdisjoint([span.font for span in below.spans]) and below.x1 > lines[-1].x1


def _column_margins(lines: list[Line], margins: Margins) -> list[Margins]:
    """Returns the margins of each line's column, since a tagged paragraph may continue in the next column."""
    pairs = enumerate(itertools.pairwise(lines), 1)
    starts = [at for at, (above, line) in pairs if line.y < above.y and (line.x0 > above.x1 or line.x1 < above.x0)]
    if not starts:
        return [margins] * len(lines)
    columns = [lines[start:end] for start, end in itertools.pairwise([0, *starts, len(lines)])]
    return [own for column in columns for own in [margins_of(column)] * len(column)]


def _indent(line: Line, above: Line) -> float:
    """Returns the indent from the line above in ems, or 0 if it is tiny or comes from centring or a new column."""
    start, start_above = line.x0 - line.spans[0].inset, above.x0 - above.spans[0].inset
    indent = (above.x1 - line.x1 if line.right_to_left else start - start_above) / line.size
    centred = abs(line.x0 + line.x1 - above.x0 - above.x1) / 2 < line.size * _OFF_CENTRE
    in_next_column = line.y < above.y
    return 0 if abs(indent) < _SMALLEST_INDENT or centred or in_next_column else indent


def _opens_midway(line: Line) -> bool:
    """Returns whether the line seems to start mid-sentence: with a lower-case letter or a formula."""
    return line.text[0].islower() or type(line.spans[0]) is FormulaSpan


def _sentence_runs_on(above: Line, below: Line) -> bool:
    end, first = above.text[-1], below.text[0]
    shortest = _SHORTEST_IDEOGRAPHIC_PROSE if UNSPACED.match(end) else _SHORTEST_PROSE
    if above.x1 - above.x0 <= shortest * above.size or end in SENTENCE_ENDS:
        return False
    if len(above.segments) == 2 == len(below.segments) and abs(above.segments[1].x0 - below.segments[1].x0) < 0.1:
        return False  # both lines are a term and its definition
    goes_on = (
        type(below.spans[0]) is FormulaSpan
        or (first.isalpha() and not first.isupper())
        or (first.isdigit() and is_caseless(end))
    )
    return goes_on and not list_labels.opening(below.text)


def _is_full(line: Line, following: Line, left: float, right: float) -> bool:
    """Returns whether the line wrapped: the next word would not have fitted, or the sentence clearly continues.

    For the last line, `following` is the line itself.
    """
    if len(line.segments) > 1 and "\t" in line.text and not list_labels.opening(line.text):  # a row of a form
        is_definition = (
            len(line.segments) == 2 and abs(following.x0 - line.segments[1].x0) < 1 and following.text[0].islower()
        )
        return (is_definition and right - line.x1 < line.size) or (
            bool(list_labels.opens_reference(line.text)) and following.x0 > line.x0 + line.size
        )
    are_fields = following is not line and _FIELD.match(line.text) and _FIELD.match(following.text)
    if are_fields or contents.is_entry(line.text):
        return False
    if following is not line and following.text[0] in (TICKED, UNTICKED):
        return False
    if following.runs[0].style.mono and _is_break_before_code(line, following):
        return False
    room = line.x0 - left if line.right_to_left else right - line.x1
    if _would_not_fit(following.spans[0], room - line.size * _RAGGED_EDGE):
        return True
    if following is line:
        return False
    ends_in_broken_word = line.text.endswith(HYPHENS) and line.text[-2:-1].isalpha()
    return ends_in_broken_word or (following.text[0].islower() and _sentence_runs_on(line, following))


def _would_not_fit(opening: Span, room: float) -> bool:
    """Returns whether the first unbreakable part of a line is wider than `room` points."""
    if room <= 0 or UNSPACED.match(opening.text):
        return room < opening.size
    width = opening.first_word_width()
    return room < (min(width, _LONGEST_THAI_WORD * opening.size) if SPACED_BY_PHRASE.match(opening.text) else width)


def _is_break_before_code(line: Line, following: Line) -> bool:
    if line.runs[-1].style.mono:
        is_in_prose = not line.runs[0].style.mono and not following.runs[-1].style.mono  # such as a wrapped URL
        return not is_in_prose and line.x1 - line.x0 < _LONGEST_CODE * line.size
    return " " in following.text and all(run.style.mono for run in following.runs)  # one word may be a wrapped name
