"""Recognises narrow justified prose, whose spaces may be stretched as wide as the gaps in a form."""

import itertools

from pdffleet.convert.layout.blocks.breaks import margins_of
from pdffleet.convert.layout.lines import Line
from pdffleet.convert.marks import words_in

_FLUSH = 0.15  # ems, by which an edge or a space may differ from the others
_FEWEST_LINES = 3  # lines that are flush with both margins
_RUNNING_ON = 0.6  # share of those lines that must start in lower case; the rows of a form or a menu do not


def close_stretched_spaces(lines: list[Line]) -> list[int]:
    """Turns tabs back into spaces if the lines are justified prose, and returns the indexes of the full lines."""
    if len(lines) < _FEWEST_LINES or not any("\t" in line.text for line in lines):
        return []
    left, right = margins_of(lines)
    full = [at for at, line in enumerate(lines) if max(line.x0 - left, right - line.x1) < _FLUSH * line.size]
    flush = [lines[at] for at in full]
    if len(flush) < _FEWEST_LINES or sum(line.text[0].islower() for line in flush) < _RUNNING_ON * len(flush):
        return []
    if not all(map(_is_evenly_spaced, flush)) or all(line.text.count("\t") == 1 for line in flush):
        return []
    for line in flush:
        line.text = line.text.replace("\t", " ")
        for run in line.runs:
            run.text = run.text.replace("\t", " ")
    return full


def _is_evenly_spaced(line: Line) -> bool:
    gaps = [(word.x0 - previous.x1) / line.size for previous, word in itertools.pairwise(words_in(line.spans))]
    spaces = [gap for gap in gaps if gap > _FLUSH]
    return "\t" not in line.text or max(spaces, default=0) - min(spaces, default=0) < _FLUSH
