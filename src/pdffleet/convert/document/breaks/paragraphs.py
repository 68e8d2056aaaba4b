"""Decides whether a paragraph, a reference or a code block continues after a break, and joins its parts."""

import re

from pdffleet.convert.characters import HYPHENS
from pdffleet.convert.document.breaks.columns import has_several_lines
from pdffleet.convert.document.font_sizes import same_size
from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.paragraphs import HyphenJudge, join_wrapped, joined_formula
from pdffleet.model.content.page import Paragraph, Run

_CONTEXT = 80  # characters on each side of the break, which is more than any word
_LONG_LINE, _SHORTEST_REST = 60, 4  # characters
_NAME_AND_NUMBER = re.compile(r"[^\W\d]+ \d+[.:]|\[\w+\] ")  # "Table 2." opens a caption, and "[7]" a reference
# Distances in ems.
_SMALLEST_INDENT = 0.6
_FLUSH = 0.05  # lines whose ends differ by less than this are justified
_SHORT_WORD = 2.5  # a ragged-right line that is short by less than this may still be full


def goes_on(cut: Paragraph, rest: Paragraph, offset: float) -> bool:
    """Returns whether `rest` continues `cut`. `offset` is how much further `rest` is indented, in points."""
    if "code" in (cut.purpose, rest.purpose):
        return same_size(cut.size, rest.size) and _may_be_code(cut) and _may_be_code(rest)
    end, start = cut.text[-_CONTEXT:], rest.text[:_CONTEXT]
    if (
        rest.level
        or rest.purpose == "formula"
        or not (cut.size and end.strip() and start.strip() and same_size(cut.size, rest.size))
    ):
        return False
    indent = (offset + max(rest.indent, 0) - max(-cut.indent, 0)) / cut.size  # first line against `cut`
    is_even = abs(rest.indent) < _SMALLEST_INDENT * cut.size  # its first line is neither indented nor hanging
    if cut.purpose == "reference" and is_even and offset > _SMALLEST_INDENT * cut.size:
        return True
    if list_labels.opening(start) and not (cut.open_end and is_even and has_several_lines(rest)):
        return False
    stops_midway = end[-1].islower() or end.endswith((*HYPHENS, ","))
    is_prose = has_several_lines(cut) or len(cut.places) > 1
    if start[0].islower():
        if len(start) < _SHORTEST_REST and start[-1].isalnum() and not rest.open_end:  # the label of an axis, say
            return False
        return cut.open_end or (stops_midway and (is_prose or len(end) > _LONG_LINE))
    if _NAME_AND_NUMBER.match(start) or "\t" in start or not is_even:
        return False
    # A capital may start a name or a German noun, but also a title, which has no final punctuation.
    is_no_title = rest.open_end or has_several_lines(rest) or not rest.text[-1].isalnum()
    if cut.open_end and end.endswith((*HYPHENS, ",")):
        return is_no_title
    if not is_prose or (rest.lines[0][0].style.bold and not cut.lines[-1][-1].style.bold):
        return False  # a lone line may be full by chance
    if cut.open_end and start[0].isalpha() and not start[0].isupper():  # a script without capitals
        return True
    if not is_no_title or abs(indent) > _SMALLEST_INDENT or cut.shortfall is None:
        return is_no_title and cut.open_end and stops_midway
    # The break may fall between two sentences. A new paragraph would be indented, or follow a short line.
    is_indented = cut.indent > _SMALLEST_INDENT * cut.size
    is_full = abs(cut.shortfall) < cut.size * (_SHORT_WORD if is_indented else _FLUSH)
    return cut.open_end or (is_full and not end.endswith(":"))


def _may_be_code(paragraph: Paragraph) -> bool:
    """Returns whether the paragraph is code, or is monospaced: layout can miss one or two lines of code."""
    return paragraph.purpose == "code" or all(run.style.mono for line in paragraph.lines for run in line)


def join_text(cut: Paragraph, rest: Paragraph, hyphens: HyphenJudge) -> None:
    """Appends the text of `rest` to `cut`, resolving any hyphen at the break."""
    line, following = cut.lines[-1], rest.lines[0]
    end = "".join([run.text for run in line])[-_CONTEXT:]
    start = "".join([run.text for run in following])[:_CONTEXT]
    # `join_wrapped` does not handle links, so it runs on plain text, and its change is then applied to the runs.
    trial = [Run(end)]
    join_wrapped(trial, [Run(start)], hyphens)
    seam = trial[0].text[len(end) - 1 : -len(start)]
    if whole := joined_formula(line[-1], following[0]):
        line, following = line[:-1], [whole, *following[1:]]
    else:
        line[-1].text = line[-1].text[:-1] + seam
    cut.lines[-1] = [run for run in line + following if run.text]
    cut.lines += rest.lines[1:]
    cut.open_end, cut.shortfall = rest.open_end, rest.shortfall


def join_code(cut: Paragraph, rest: Paragraph, offset: float) -> None:
    """Appends the code of `rest` to `cut`. `offset` aligns them, since each is indented from its own leftmost line."""
    pitch = (rest.box.right - rest.box.left) / max(1, *map(len, rest.text.split("\n")))
    is_in_line = abs(rest.box.left - min([place.box.left for place in cut.places] or [cut.box.left])) < pitch / 2
    spaces = round(offset / pitch) if pitch and not is_in_line else 0
    for line in rest.lines if spaces > 0 else cut.lines if spaces < 0 else []:
        if line[0].text:
            line[0].text = " " * abs(spaces) + line[0].text
    cut.lines += rest.lines
    cut.purpose = "code"
