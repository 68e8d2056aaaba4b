"""Finds tables that have no rules, only aligned text. Doubtful text is not made a table."""

import re
from collections.abc import Iterator
from statistics import median

from pdffleet.convert.layout.blocks import captions, contents, list_labels
from pdffleet.convert.layout.blocks.paragraphs import Context
from pdffleet.convert.layout.conventions import section_number
from pdffleet.convert.layout.drafts import Table
from pdffleet.convert.layout.lines import opening_of
from pdffleet.convert.layout.regions.tables import runs
from pdffleet.convert.layout.regions.tables.cells import table_of
from pdffleet.convert.layout.regions.tables.rules import Ruling
from pdffleet.convert.layout.regions.tables.runs import Row
from pdffleet.convert.layout.regions.tables.structure.phrases import Phrase
from pdffleet.convert.layout.regions.tables.structure.recognition import Structure, structure_of
from pdffleet.convert.marks import Box, Word

_FEWEST_ROWS = 3
_EMPTIEST = 0.55  # the least share of cells with text, in rows that have several
_MOSTLY = 0.7
_MOST_WORDS_A_CELL = 8  # as a median, in a table with no figures
_MOST_HEADING_WORDS = 4
_CAPTION_REACH = 3  # lines
_MATHEMATICS = re.compile("[=∑∫∂√∈→≤≥]")


def with_tables(rows: list[Row], ruling: Ruling, context: Context) -> Iterator[Row | Table]:
    """Yields the rows, with each run of rows that forms a table replaced by that table."""
    done = index = 0
    while index < len(rows):
        if rows[index][0].block or not runs.gaps_in(rows[index]):
            index += 1
            continue
        start, end = runs.start_of_run(rows, index, done), runs.end_of_run(rows, index)
        run, near = rows[start:end], rows[max(done, start - _CAPTION_REACH) : start] + rows[end : end + 1]
        if sum(bool(runs.gaps_in(row)) for row in run) > 1 and not contents.lists_pages(run):
            box = Box.around([segment for row in run for segment in row])
            structure = structure_of(run, inner := ruling.within(box))
            if is_table(structure, inner.has_crossing or any(captions.names_table(opening_of(row)) for row in near)):
                yield from rows[done:start]
                yield table_of(structure.plan, box, context)
                done = end
        index = end
    yield from rows[done:]


def is_table(structure: Structure, is_named: bool) -> bool:
    """Returns whether the structure is a real table. `is_named` means that a caption or crossing rules say so."""
    width, slots = len(structure.columns), structure.plan.slots
    lengths = [0] * (structure.plan.header_rows + len(structure.body))
    for slot in slots:
        lengths[slot.row] += slot.columns
    rows = [length for length in lengths if length > 1]
    if width < 2 or not rows:
        return False
    labels, *columns = structure.openings()
    if _is_list(structure, labels):
        return False
    if width == 2 and all(_is_heading(slot.words) for slot in slots if not slot.column):
        return False
    if is_named:
        return len(lengths) > 1
    if sum(rows) < _EMPTIEST * len(rows) * width or len(rows) < len(lengths) / 2:
        return False
    if sum(any(_MATHEMATICS.search(word.text) for word in slot.words) for slot in slots) >= len(rows) / 2:
        return False
    if any(word.text == "=" for slot in slots if slot.row for word in slot.words):  # a matrix
        return False
    of_figures = sum(len(each) > 0 and sum(p.is_figure for p in each) >= _MOSTLY * len(each) for each in columns)
    if len(rows) < _FEWEST_ROWS:
        return len(rows) == 2 and of_figures >= _FEWEST_ROWS and bool(structure.header)
    if of_figures or (width > 2 and median([len(slot.words) for slot in slots]) <= _MOST_WORDS_A_CELL):
        return True
    headings = [slot.words for slot in slots if not slot.row]
    is_headed = len(headings) == width and all(len(words) <= _MOST_HEADING_WORDS for words in headings)
    wraps = sum(len(row) > 1 for row in structure.body) > 1
    return is_headed and (width > 2 or (wraps and all(words[0].style.bold for words in headings)))


def _is_heading(opening: list[Word]) -> bool:
    """Returns whether a row starts with the bold number of a subsection."""
    number = section_number(opening[0].text) if len(opening) == 1 and opening[0].style.bold else None
    return number is not None and number.depth > 1 and number.is_alone


def _is_list(structure: Structure, labels: list[Phrase]) -> bool:
    """Returns whether the rows are really a list, several lists side by side, or footnotes."""
    if structure.header or not labels:
        return False
    if all(list_labels.is_bullet(label.text[0]) for label in labels):
        return True
    return len(structure.columns) < 4 and all(list_labels.is_label(label.text) for label in labels)
