"""Turns a printed table of contents into a list with one item for each entry: title, leader dots and page number."""

import itertools
from typing import NamedTuple

from pdffleet.convert.layout.blocks import contents
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraph_of_lines
from pdffleet.convert.layout.conventions import is_page_number, section_number
from pdffleet.convert.layout.drafts import Block, Item, Listing, Paragraph, Table, paragraphs_in
from pdffleet.convert.layout.lines import Line, line_of, rows_down_the_page
from pdffleet.convert.marks import Box
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content.page import Run

_FEWEST_ENTRIES = 3  # when the entries have neither a heading nor section numbers
_MOST_LINES_BETWEEN = 3  # lines with no page number, such as the title of a part or the names of authors
_ENTRIES_PER_DROP = 8  # entries for each drop in page number, as when an appendix restarts. An index drops more often
_LONGEST_SHORT_LINE = 0.6  # share of the entries' width: a shorter line did not wrap
_ALIGNED = 0.6  # ems by which aligned edges may differ


class _Entry(NamedTuple):
    paragraph: Paragraph
    page: str  # as printed, or empty
    indent: float


def with_contents_listed(blocks: list[Block], context: Context) -> list[Block]:
    parts = [
        (at, lines) for at, block in enumerate(blocks) if _has_entries(block) and (lines := _lines(block, context))
    ]
    listed = list(blocks)
    for run in reversed(runs_of(parts, lambda run, part: _continues(run[-1], part, blocks))):
        start, end = run[0][0], run[-1][0] + 1
        lines = [line for block in blocks[start:end] for line in _lines(block, context)]
        is_headed = start > 0 and isinstance(above := blocks[start - 1], Paragraph) and contents.is_title(above.text)
        entries = _entries(lines, context)
        if _are_contents(entries, lines, bool(is_headed)):
            opening = [entry.paragraph for entry in itertools.takewhile(lambda entry: not entry.page, entries)]
            listed[start:end] = [*opening, _nested(entries[len(opening) :])]
    return listed


def _has_entries(block: Block) -> bool:
    if isinstance(block, Paragraph):
        return block.purpose == "paragraph" and any(contents.is_entry(line.text) for line in block.printed)
    if isinstance(block, Table):
        return all(
            is_page_number(each.text) for row in block.rows for each in paragraphs_in(row[-1].blocks if row else [])
        )
    is_unlabelled = isinstance(block, Listing) and not any(item.label for item in block.items)
    return is_unlabelled and any(map(_has_entries, paragraphs_in([block])))


def _lines(block: Block, context: Context) -> list[Line]:
    """Returns a block's printed lines, as they were before any were joined or split into cells."""
    rows = [line.segments for paragraph in paragraphs_in([block]) for line in paragraph.printed]
    if isinstance(block, Table) and rows:
        rows = rows_down_the_page([segment for row in rows for segment in row])
    lines = [line_of(row, context.right_to_left) for row in rows]
    return [] if any(line.text.count("\t") > 2 for line in lines) else lines  # at most number, title and page


def _continues(before: tuple[int, list[Line]], after: tuple[int, list[Line]], blocks: list[Block]) -> bool:
    """Returns whether two groups of entries belong to one table of contents.

    A few other lines may come between them, unless those head another list, whose page numbers start again.
    """
    if not (others := blocks[before[0] + 1 : after[0]]):
        return True
    short = [each for each in others if isinstance(each, Paragraph) and each.purpose == "paragraph"]
    if len(short) < len(others) or sum([len(each.printed) for each in short]) > _MOST_LINES_BETWEEN:
        return False
    pages = [found[0] for line in (before[1][-1], *after[1]) if (found := contents.LAST_NUMBER.search(line.text))]
    return not _drops(pages[:2]) and not any(contents.is_title(each.text) for each in short)


def _drops(pages: list[str]) -> int:
    numbers = [int(page) for page in pages if page.isdecimal()]
    return len([page for page, following in itertools.pairwise(numbers) if following < page])


def _end(line: Line) -> float:
    return -line.x0 if line.right_to_left else line.x1


def _entries(lines: list[Line], context: Context) -> list[_Entry]:
    """Returns the entries that the lines form, with wrapped titles joined.

    A long title may leave no room for leader dots, but its page number is still aligned with the others.
    """
    edges = {round(_end(line)) for line in lines if contents.is_entry(line.text)}
    width = max([line.x1 - line.x0 for line in lines])

    def page_of(line: Line) -> str:
        found = contents.LAST_NUMBER.search(line.text)
        return found[0] if found and any(abs(_end(line) - edge) < _ALIGNED * line.size for edge in edges) else ""

    entries: list[_Entry] = []
    shift, above = 0.0, lines[0]
    for group in runs_of(lines, lambda group, line: not page_of(group[-1]) and _wraps(group, line, width)):
        if group[0].y < above.y:  # in the next column
            shift += _end(group[-1]) - _end(above)
        paragraph, above = paragraph_of_lines(group, [True] * (len(group) - 1) + [False], context), group[-1]
        if page := page_of(above):
            paragraph.lines, paragraph.purpose = [_as_one_link(paragraph)], "entry"
        entries.append(_Entry(paragraph, page, paragraph.start - shift))
    return entries


def _wraps(group: list[Line], line: Line, width: float) -> bool:
    above, number = group[-1], section_number(line.text)
    if (number and number.is_sure and not number.is_alone) or abs(line.size - above.size) > 1:
        return False
    is_long = above.x1 - above.x0 > _LONGEST_SHORT_LINE * width
    return is_long or line.text[0].islower() or line.text[0] in contents.DOTS


def _as_one_link(entry: Paragraph) -> list[Run]:
    """Returns the entry's runs, all linked to the first link that covers any part of the entry."""
    link = next((span.link for line in entry.printed for span in line.spans if span.link), None)
    return [Run(run.text, run.style, link) for run in entry.lines[0]]


def _are_contents(entries: list[_Entry], lines: list[Line], is_headed: bool) -> bool:
    """Returns whether the entries are a table of contents.

    Names with rising numbers may also be data, so a heading, leader dots or section numbers must confirm it.
    """
    paged = [
        entry for entry in entries if entry.page and any(map(str.isalpha, entry.paragraph.text[: -len(entry.page)]))
    ]
    pages = [entry.page for entry in paged]
    if len(paged) <= len(entries) / 2 or _drops(pages) > len(pages) / _ENTRIES_PER_DROP:
        return False
    numbers = [section_number(entry.paragraph.text) for entry in paged]
    is_numbered = len([number for number in numbers if number and number.depth > 1]) >= len(paged) / 2
    is_led = any(contents.LEADER.search(line.text) for line in lines)
    if len(set(pages)) == 1 or len(pages) < _FEWEST_ENTRIES:
        return is_led and (is_headed or is_numbered)
    return is_led or is_headed or is_numbered


def _nested(entries: list[_Entry]) -> Listing:
    """Returns the entries as a list in which each entry contains the following ones that are indented further."""
    families = runs_of(entries, lambda own, entry: entry.indent > own[0].indent + _ALIGNED * entry.paragraph.size)
    items = [Item("", [first.paragraph, _nested(rest)] if rest else [first.paragraph]) for first, *rest in families]
    return Listing(items, Box.around([entry.paragraph.box for entry in entries]))
