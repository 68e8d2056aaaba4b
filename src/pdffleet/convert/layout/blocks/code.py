"""Aligns lines of code to their character grid, to recover indentation, spaces and blank lines."""

import itertools
from statistics import median

from msgspec.structs import replace

from pdffleet.convert.layout.drafts import Paragraph
from pdffleet.convert.layout.lines import Line
from pdffleet.convert.marks import Box, Word, words_in
from pdffleet.model.content.page import Run, Style

# In ems.
_USUAL_PITCH, USUAL_LEADING = 0.6, 1.2
LOOSEST_LEADING = 2.1  # a longer step between baselines contains a blank line
_NARROWEST_SPACE = 0.29  # more than LaTeX's `listings` package leaves inside a word

_THIN_SPACE = 0.2  # in a proportional font
_MOST_SPACES = 120
_LINES_MEASURED, _MOST_HALF_COLUMNS = 20, 24
_CODE = Style(mono=True)
_AS_TYPED = str.maketrans("−∗˜∼ˆ␣", "-*~~^ ")  # TeX prints the first characters in place of the second
_STRAIGHT_QUOTES = str.maketrans("‘’", "`'")


def code_of(printed: list[Line]) -> Paragraph:
    """Returns the code block for these lines. Its box starts at their leftmost character."""
    text, size = "".join([line.text for line in printed]), printed[0].size
    # TeX prints ` and ' as curly quotes. Those that an author meant come in pairs.
    table = _AS_TYPED if text.count("‘") == text.count("’") else _AS_TYPED | _STRAIGHT_QUOTES
    for line in printed:
        line.spans = [replace(word, text=word.text.translate(table)) for word in words_in(line.spans)]
    pitch, left = pitch_of(printed), min([line.x0 for line in printed])
    steps = [below.y - above.y for above, below in itertools.pairwise(printed)]
    leading = min(steps) if steps and min(steps) < LOOSEST_LEADING * size else USUAL_LEADING * size
    lines: list[list[Run]] = []
    for line, step in zip(printed, [0, *steps], strict=True):
        lines += [[Run("")] for _ in range(round(step / leading - 0.1) - 1)]
        lines.append(_runs(line.spans, left, pitch))
    box = Box(left, printed[0].y - size, max([line.x1 for line in printed]), printed[-1].y)
    return Paragraph(lines, printed, box, size, left, open_end=False, purpose="code")


def pitch_of(lines: list[Line]) -> float:
    """Returns the width of one character column. LaTeX's `listings` package makes it wider than the font's own."""
    rows = [[word for word in words_in(line.spans) if word.style.mono] for line in lines]
    longest = sorted(itertools.chain(*rows), key=lambda word: len(word.text))[-5:]
    rough = median([(word.x1 - word.x0) / len(word.text) for word in longest] or [0]) or _USUAL_PITCH * lines[0].size
    # Each word is centred on its columns, so the centres of two words are a whole number of half columns apart.
    pairs = [pair for row in rows[:_LINES_MEASURED] for pair in itertools.pairwise(row)]
    steps = [(right.x0 + right.x1 - left.x0 - left.x1, len(left.text + right.text)) for left, right in pairs]
    halves = [(step, length + 2 * round((step / rough - length) / 2)) for step, length in steps if step > 0]
    return median([step / count for step, count in halves if 0 < count < _MOST_HALF_COLUMNS] or [rough])


def _runs(words: list[Word], left: float, pitch: float) -> list[Run]:
    """Returns the runs of one line of code. Syntax highlighting is dropped, but strikethrough is kept."""
    runs: list[Run] = []
    edge = end = left  # where the previous word's columns end, and where the word itself ends
    for word in words:
        slack = (len(word.text) * pitch - (word.x1 - word.x0)) / 2 if word.style.mono else 0  # on each side
        slack = slack if abs(slack) < pitch / 2 else 0
        spaces = max(0, min(_MOST_SPACES, round((word.x0 - slack - edge) / pitch)))
        if runs and not spaces and word.x0 - end > (_NARROWEST_SPACE if word.style.mono else _THIN_SPACE) * word.size:
            spaces = 1
        style = replace(_CODE, struck=True) if word.style.struck else _CODE
        if not runs or runs[-1].style != style:
            runs.append(Run("", style))
        runs[-1].text += " " * spaces + word.text
        edge, end = word.x1 + slack, word.x1
    return runs
