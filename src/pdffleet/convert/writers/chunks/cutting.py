"""Finds where a block may be cut, and builds its parts. A position is a character offset across its paragraphs."""

import bisect
import enum
import functools
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol

from msgspec.structs import replace

from pdffleet.convert.document.breaks.table_parts import header_of
from pdffleet.convert.writers.chunks.chunk import PageContext, is_mark
from pdffleet.model.content.page import (
    Block,
    Box,
    Cell,
    Item,
    Listing,
    Paragraph,
    Picture,
    Place,
    Run,
    Table,
    cells_placed,
    paragraphs_in,
    places_of,
)


class Cut(enum.IntEnum):
    """The kinds of position at which a block can be cut, from the best to the worst."""

    BLOCK = 0  # between rows, or a list's items
    INNER_BLOCK = 1  # within an item
    SENTENCE = 2  # or a line, or a cell
    WORD = 3
    CHARACTER = 4


# Placeholders for the characters of formulas and footnote marks during the search for cuts.
_FORMULA, _MARK = "\ufffc", "\ufff9"
_ABBREVIATIONS = "Fig Figs Eq Eqs Sec Ref No Nr Vol Art Dr Prof Mr Mrs Ms St vs cf pp al ca bzw vgl Abb".split()
_NO_ABBREVIATION = "".join([rf"(?<!\b{word})" for word in (*_ABBREVIATIONS, r"[^\W\d]")])
_CLOSERS = f"[\"'”’»)\\]」』）{_MARK}]*+"
_SENTENCE_END = rf"\n|(?:\.(?<={_NO_ABBREVIATION}\.)|[!?…؟।۔]){_CLOSERS}[ \t]++(?![a-zß-ÿа-я])|[。！？]{_CLOSERS} *"
_ENDS = {
    Cut.SENTENCE: re.compile(_SENTENCE_END),
    Cut.WORD: re.compile(rf"\s++(?!{_MARK})|[、，；。！？]{_CLOSERS}"),
    Cut.CHARACTER: re.compile(rf"(?s)(?:{_FORMULA}+|.)[{_MARK}\u0300-\u036f]*"),
}
_LINE_END = re.compile("\n")
_LETTER_WIDTH, _LINE_HEIGHT = 0.5, 1.3  # ems, in typical print


class Cuttable(Protocol):
    length: int

    def cuts(self, worst: Cut, after: int, up_to: int) -> list[int]:
        """Returns the positions in (`after`, `up_to`] that allow a cut no worse than `worst`."""

    def part(self, start: int, end: int) -> Block: ...


def cuttable(block: Block, context: PageContext, longest_extra: int, level: Cut = Cut.BLOCK) -> Cuttable:
    """Returns a `Cuttable` for the block. `level` is the kind of a cut between the block's own rows or items.

    Parts omit any link address, or text of a cell that spans from above, that is longer than `longest_extra`.
    """
    if isinstance(block, Paragraph):
        return _Text(block, context, longest_extra)
    if isinstance(block, Picture):
        return _Labels(block, [block.labels], context, longest_extra, level)
    if isinstance(block, Listing):
        return _Items(block, [item.blocks for item in block.items], context, longest_extra, level)
    return _Rows(block, context, longest_extra, level)


def without_body(table: Table) -> Table:
    """Returns the header that each part of the table repeats, with one empty row below it."""
    count = _header_rows(table)
    return replace(table, rows=[*table.rows[:count], [replace(cell, blocks=[]) for cell in table.rows[-1]]])


def has_a_table(block: Block) -> bool:
    inside = [inner for item in block.items for inner in item.blocks] if isinstance(block, Listing) else []
    return isinstance(block, Table) or any(map(has_a_table, inside))


def as_paragraphs(block: Block, page: int) -> Iterator[Paragraph]:
    """Yields a paragraph for each row of a table, or for each item of a list."""
    if isinstance(block, Table):
        groups = [("", [inner for cell in row for inner in cell.blocks]) for row in block.rows]
    else:
        groups = [(item.label, item.blocks) for item in block.items] if isinstance(block, Listing) else [("", [block])]
    for label, blocks in groups:
        if inside := list(paragraphs_in(blocks)):
            runs = [run for each in inside for line in each.lines for run in (Run(" | "), *line)][1:]
            yield Paragraph(block.box, [[Run(f"{label} "), *runs]], places=_places_covering(block, inside, page))


class _Text:
    def __init__(self, paragraph: Paragraph, context: PageContext, longest_extra: int) -> None:
        self._paragraph, self._context = paragraph, context
        self._runs = [each for line in paragraph.lines for each in (*_plain_runs(line, longest_extra), None)][:-1]
        texts = [_stand_in(run) for run in self._runs]
        self._text = "".join(texts)
        self._starts = [0, *itertools.accumulate(map(len, texts))]
        self.length = len(self._text)

    def cuts(self, worst: Cut, after: int, up_to: int) -> list[int]:
        if worst < Cut.SENTENCE or self._paragraph.purpose == "formula":
            return []
        pattern = _LINE_END if worst is Cut.SENTENCE and self._paragraph.purpose == "code" else _ENDS[worst]
        ends = (found.end() for found in pattern.finditer(self._text, max(after, 0), up_to + 2))
        return list(itertools.takewhile(lambda end: end <= min(up_to, self.length - 1), ends))

    def part(self, start: int, end: int) -> Paragraph:
        whole, lines = self._paragraph, list[list[Run]]([[]])
        for at in range(max(0, bisect.bisect(self._starts, start) - 1), bisect.bisect_left(self._starts, end)):
            if at >= len(self._runs) or (run := self._runs[at]) is None:
                lines.append([])
            elif text := run.text[max(0, start - self._starts[at]) : end - self._starts[at]]:
                lines[-1].append(Run(text, run.style, run.link))
        part = replace(whole, lines=lines if lines[-1] else lines[:-1] or [[]], places=self._places(start, end))
        return replace(part, purpose="paragraph", label="") if start > 0 and whole.purpose == "footnote" else part

    def _places(self, start: int, end: int) -> list[Place]:
        """Returns the estimated places of a part, with a line to spare at each end, since lines' boxes are not kept."""
        places = places_of(self._paragraph, self._context.page)
        if not self._context.is_horizontal or self._paragraph.role != "body" or (start <= 0 and end >= self.length):
            return places
        height, spare = sum([at.box.bottom - at.box.top for at in places]), _LINE_HEIGHT * self._paragraph.size
        top, bottom = self._share(start) * height - spare, self._share(end) * height + spare
        covered = []
        for at in places:
            box = at.box
            if top < box.bottom - box.top and bottom > 0:
                covered.append(
                    Place(at.page, replace(box, top=box.top + max(top, 0), bottom=min(box.top + bottom, box.bottom)))
                )
            top, bottom = top - (box.bottom - box.top), bottom - (box.bottom - box.top)
        return covered or places

    def _share(self, position: int) -> float:
        """Returns the fraction of the paragraph's printed lines that come before a position."""
        starts, rows = self._printed_lines
        line = bisect.bisect(starts, max(position, 0)) - 1
        within = (max(position, 0) - starts[line]) / (starts[line + 1] - starts[line])
        return (rows[line] + within * (rows[line + 1] - rows[line])) / rows[-1]

    @functools.cached_property
    def _printed_lines(self) -> tuple[list[int], list[int]]:
        """Each line's offset, and the estimated number of printed lines before it. Code is taken not to wrap."""
        paragraph, lengths = self._paragraph, [len(line) + 1 for line in self._text.split("\n")]
        box = places_of(paragraph, 0)[0].box
        letters = max(1, (box.right - box.left) / (_LETTER_WIDTH * paragraph.size or 1))
        rows = [1 if paragraph.purpose == "code" else math.ceil(length / letters) for length in lengths]
        return [0, *itertools.accumulate(lengths)], [0, *itertools.accumulate(rows)]


class _Groups:
    """The base for cutting a block that holds groups of blocks: a list's items, or a table's cells."""

    def __init__(
        self, block: Block, groups: Sequence[Sequence[Block]], context: PageContext, longest_extra: int, level: Cut
    ) -> None:
        self._page, self._level = context.page, level
        self._inner = inner = max(level, Cut.SENTENCE if isinstance(block, Table) else Cut.INNER_BLOCK)
        self._members = [cuttable(each, context, longest_extra, inner) for group in groups for each in group]
        self._starts = [0, *itertools.accumulate([member.length + 1 for member in self._members])]
        self._firsts = [0, *itertools.accumulate(map(len, groups))]  # each group's first member
        self._group_starts = [self._starts[first] for first in self._firsts]
        self._best_cuts = self._group_starts
        self.length = self._starts[-1]
        self.block = block

    def cuts(self, worst: Cut, after: int, up_to: int) -> list[int]:
        found = set[int]()
        if worst >= self._level:
            found.update(self._best_cuts[_between(self._best_cuts, after, up_to + 1)])
        for at in _overlapping(self._starts, after, up_to) if worst >= self._inner else ():
            start = self._starts[at]
            found.update([start], [start + cut for cut in self._members[at].cuts(worst, after - start, up_to - start)])
        return sorted([cut for cut in found if max(after, 0) < cut <= min(up_to, self.length - 1)])

    def _blocks_of(self, group: int, start: int, end: int) -> list[Block]:
        first, last = self._firsts[group : group + 2]
        return [
            self._members[at].part(start - self._starts[at], min(end - self._starts[at], self._members[at].length))
            for at in _overlapping(self._starts, start, end, first, last)
        ]


class _Labels(_Groups):
    def part(self, start: int, end: int) -> Block:
        assert isinstance(self.block, Picture)
        return replace(self.block, labels=list(paragraphs_in(self._blocks_of(0, start, end))))


class _Items(_Groups):
    def part(self, start: int, end: int) -> Block:
        listing = self.block
        assert isinstance(listing, Listing)
        items = [
            Item(listing.items[at].label if self._group_starts[at] >= start else "", self._blocks_of(at, start, end))
            for at in _overlapping(self._group_starts, start, end)
        ]
        inside = paragraphs_in([block for item in items for block in item.blocks])
        return replace(listing, items=items, places=_places_covering(listing, list(inside), self._page))


class _Rows(_Groups):
    """A cuttable table. Each part repeats the header, and the cells that span into it from above."""

    def __init__(self, table: Table, context: PageContext, longest_extra: int, level: Cut) -> None:
        count = _header_rows(table)
        self._table, self._header, rows = table, table.rows[:count], table.rows[count:]
        self._cells, self._longest_repeat = list(cells_placed(rows)), longest_extra
        super().__init__(table, [cell.blocks for *_, cell in self._cells], context, longest_extra, level)
        self._first_cells = [0, *itertools.accumulate(map(len, rows))]
        self._best_cuts = [self._group_starts[first] for first in self._first_cells]
        self._from_above = defaultdict[int, list[int]](list)
        for at, (row, _, cell) in enumerate(self._cells):
            for below in range(row + 1, min(row + cell.rows, len(rows))):
                self._from_above[below].append(at)

    def part(self, start: int, end: int) -> Block:
        wanted = _overlapping(self._best_cuts, start, end)
        rows: list[list[tuple[int, Cell]]] = [[] for _ in wanted]
        for at in range(self._first_cells[wanted.start], self._first_cells[wanted.stop]):
            row, column, cell = self._cells[at]
            own = replace(cell, blocks=self._blocks_of(at, start, end), rows=min(cell.rows, wanted.stop - row))
            rows[row - wanted.start].append((column, own))
        inside = list(paragraphs_in([block for row in rows for _, cell in row for block in cell.blocks]))
        for row, column, cell in [self._cells[at] for at in self._from_above[wanted.start]] if rows else ():
            is_short = sum([len(each.text) for each in paragraphs_in(cell.blocks)]) <= self._longest_repeat
            below = min(row + cell.rows, wanted.stop) - wanted.start
            rows[0].append((column, replace(cell, blocks=cell.blocks if is_short else [], rows=below)))
        if start <= 0:
            inside += paragraphs_in([block for row in self._header for cell in row for block in cell.blocks])
        body = [[cell for _, cell in sorted(row, key=lambda each: each[0])] for row in rows]
        return replace(
            self._table, rows=[*self._header, *body], places=_places_covering(self._table, inside, self._page)
        )


def _header_rows(table: Table) -> int:
    """Returns the number of header rows. If none is marked, Markdown uses the first row."""
    count = len(header_of(table.rows)) or 1
    for at, row in enumerate(table.rows):
        if at >= count:
            break
        count = max([count, *(at + cell.rows for cell in row)])
    return count if count < len(table.rows) else 0


def _places_covering(block: Block, inside: list[Paragraph], page: int) -> list[Place]:
    """Returns the places of a list or a table, narrowed vertically to the paragraphs `inside`."""
    boxes = defaultdict[int, list[Box]](list)
    for place in [place for each in inside for place in places_of(each, page)]:
        boxes[place.page].append(place.box)
    covering = []
    for place in [place for place in places_of(block, page) if place.page in boxes]:
        own = [box for box in boxes[place.page] if place.box.left <= (box.left + box.right) / 2 <= place.box.right]
        if own:
            top, bottom = min([box.top for box in own]), max([box.bottom for box in own])
            covering.append(Place(place.page, replace(place.box, top=top, bottom=bottom)))
    return covering or places_of(block, page)


def _overlapping(starts: list[int], start: int, end: int, first: int = 0, last: int | None = None) -> range:
    """Returns the indexes of the intervals at `starts` that overlap the range, including empty ones at `start`."""
    last = len(starts) - 1 if last is None else last
    at = bisect.bisect_left(starts, start, first, last)
    return range(at - 1 if at > first and starts[at] > start else at, bisect.bisect_left(starts, end, first, last))


def _between(positions: list[int], start: int, end: int) -> slice:
    return slice(bisect.bisect_left(positions, start), bisect.bisect_left(positions, end))


def _plain_runs(line: list[Run], longest_extra: int) -> Iterator[Run]:
    """Yields the runs, with each formula separated from its surrounding spaces, and with overlong links removed."""
    for run in line:
        if run.style.formula and run.text.strip():
            before, own, after = run.text.partition(run.text.strip())
            yield from [each for each in (Run(before), Run(own, run.style), Run(after)) if each.text]
        else:
            yield Run(run.text, run.style) if len(run.link or "") > longest_extra and not is_mark(run) else run


def _stand_in(run: Run | None) -> str:
    if run is None:
        return "\n"
    return _FORMULA * len(run.text) if run.style.formula else _MARK * len(run.text) if is_mark(run) else run.text
