"""Joins the parts of a paragraph that a column break, a figure or a table has split."""

from pdffleet.convert.characters import HYPHENS, is_caseless
from pdffleet.convert.layout.blocks import captions, contents, list_labels
from pdffleet.convert.layout.blocks.breaks import SENTENCE_ENDS
from pdffleet.convert.layout.blocks.paragraphs import Context, join_wrapped
from pdffleet.convert.layout.drafts import Block, Paragraph, Picture, Table
from pdffleet.convert.layout.lines import Line

_SAME_SIZE = 0.3  # points: sizes that differ by less are one size, rounded differently
_FLUSH = 0.6  # points by which the ends of justified lines may differ
_FULL_LINE = 0.75  # share of the paragraph's width
# In ems.
_SMALLEST_INDENT = 0.5
_NARROWEST_COLUMN, _SHORTEST_PROSE = 5, 12
_NEXT_LINE = 2.2  # the largest distance between baselines
_RAGGED_EDGE = 3


def joined(columns: list[list[Block]], context: Context) -> list[Block]:
    """Returns the blocks of all columns, with split paragraphs joined. What interrupted a paragraph follows it."""
    blocks: list[Block] = []
    waiting: list[Paragraph] = []  # the last paragraph of each size before a float or a column break, largest first
    latest: Paragraph | None = None
    for column in columns:
        for block in column:
            if _is_float(block):
                waiting, latest = [*waiting, latest] if latest else waiting, None
            elif isinstance(block, Paragraph) and block.purpose == "paragraph":
                if latest and latest.size > block.size + _SAME_SIZE and block is column[-1]:
                    waiting.append(latest)
                cut = next((each for each in waiting if abs(each.size - block.size) < _SAME_SIZE), None)
                # Larger text may still resume.
                waiting = [each for each in waiting if each.size > block.size + _SAME_SIZE]
                if cut and _continues(cut, block):
                    _append(cut, block, context)
                    latest = cut
                    continue
                latest = block
            else:
                waiting, latest = [], None
            blocks.append(block)
        waiting, latest = [*waiting, latest] if latest else waiting, None
    return blocks


def _is_float(block: Block) -> bool:
    """Returns whether the block is a figure, a table or a caption. A formula is not: it is part of its sentence."""
    if isinstance(block, Picture):
        return not block.is_formula
    if isinstance(block, Paragraph):
        return bool(captions.opens_caption(block.printed[0].text))
    return isinstance(block, Table)


def _continues(cut: Paragraph, rest: Paragraph) -> bool:
    last, first = cut.printed[-1], rest.printed[0]
    end, start = last.text[-1], first.text[0]
    width, has_ended = (last.x1 - last.x0) / cut.size, last.text.endswith(SENTENCE_ENDS)
    if list_labels.opening(first.text) or contents.is_entry(last.text) or width < _NARROWEST_COLUMN:
        return False
    if start.islower() and last.text.endswith(HYPHENS) and last.text[-2:-1].islower() and width > _SHORTEST_PROSE:
        return True
    is_as_wide = width > max(rest.box.width / cut.size - _RAGGED_EDGE, _SHORTEST_PROSE)
    is_prose = len(rest.printed) > 1 or first.text.endswith(SENTENCE_ENDS)
    if len(cut.printed) == 1 and not (is_prose and first.bold == last.bold):  # a lone line may be a title
        return False
    if start.islower():
        return cut.open_end or (is_as_wide and not has_ended and len(rest.printed) > 1)
    if cut.open_end and last.text.endswith(HYPHENS) and start.isalpha():
        return True
    if cut.open_end and len(cut.printed) > 1 and is_caseless(end) and is_caseless(start):
        return True
    # A capital or a digit may continue the paragraph, but it may also start a heading or a new paragraph.
    if width < _SHORTEST_PROSE or not is_prose or not _could_follow(last, rest):
        return False
    stops_midway = cut.open_end and (end.isalpha() or end == ",")
    if list_labels.opening(cut.printed[0].text) and abs(last.x1 - last.x0 - rest.box.width) > cut.size:
        return False  # a list item need not end with a full stop
    if len(cut.printed) == 1:
        return stops_midway and is_as_wide
    if abs(last.x1 - cut.printed[-2].x1) > _FLUSH:
        return stops_midway
    if len(rest.printed) == 1 or 0 < first.y - last.y < _NEXT_LINE * cut.size:  # it may have flowed round a figure
        return cut.open_end
    # A justified paragraph seldom fills its last line.
    is_same_measure = abs(width - (first.x1 - first.x0) / cut.size) < _SMALLEST_INDENT
    return is_same_measure and (cut.open_end or (end != ":" and first.runs[0].style == last.runs[-1].style))


def _could_follow(last: Line, rest: Paragraph) -> bool:
    """Returns whether `rest` starts with an ordinary mid-paragraph line: not indented, and not a title, row or note."""
    first = rest.printed[0]
    if "\t" in first.text or first.bold != last.bold or first.runs[0].style.shift:
        return False
    is_flush_left = all(abs(first.x0 - line.x0) < _SMALLEST_INDENT * first.size for line in rest.printed[1:2])
    is_full = first.x1 - first.x0 > _FULL_LINE * rest.box.width
    return is_flush_left and is_full and first.spans[0].start >= last.spans[0].start  # and it is drawn later


def _append(cut: Paragraph, rest: Paragraph, context: Context) -> None:
    join_wrapped(cut.lines[-1], rest.lines[0], context.hyphens.seam)
    cut.lines += rest.lines[1:]
    cut.printed = cut.printed + rest.printed
    cut.open_end = rest.open_end
