"""Builds blocks from the PDF's structure tree, whose tags say what each part of the page is."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.headings.wording import MOST_LINES
from pdffleet.convert.layout.blocks.lists import take_label
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraphs_of
from pdffleet.convert.layout.displays.finding import with_displays
from pdffleet.convert.layout.drafts import Block, Cell, Item, Listing, Paragraph, Table, paragraphs_in
from pdffleet.convert.layout.lines import Line, Segment, line_of, rows_down_the_page, rows_of, segments_of, spans_in
from pdffleet.convert.layout.order.insertion import with_strays
from pdffleet.convert.layout.regions.tables.cells import Plan, table_of
from pdffleet.convert.layout.regions.tables.grids import grids
from pdffleet.convert.layout.regions.tables.realign import realigned
from pdffleet.convert.layout.regions.tables.ruled import plan_of_grid
from pdffleet.convert.layout.regions.tables.rules import Ruling
from pdffleet.convert.layout.regions.tables.structure.phrases import is_figure
from pdffleet.convert.layout.regions.tables.structure.recognition import structure_of
from pdffleet.convert.layout.spans.signs import CellSign
from pdffleet.convert.marks import Box, Span, Tag, words_in
from pdffleet.convert.sequences import runs_of

_HEADINGS = {"Title": 1, "H": 2} | {f"H{level}": level for level in range(1, 7)}
_FIGURES = ("Figure", "Formula", "Chart", "Diagram")
_MOST_ROWS_OF_SECTIONS, _FEWEST_LINES_OF_SECTIONS = 3, 10
_MOST_JUMPS = 8  # jumps back up the page; columns and side notes account for a few
_BLOCKS = {
    *_HEADINGS,
    *"Document Part Art Sect Div Aside BlockQuote Caption TOC TOCI Index P L LI Table TR TD TH".split(),
}


class TaggedPage:
    """Builds a page's blocks from its tags. Each span is used once, and `untagged` returns the unused ones."""

    def __init__(self, spans: list[Span], rules: list[Box], context: Context, code: list[Paragraph]) -> None:
        self._context, self._rules = context, rules
        self._ids_with_signs = {span.tag for span in spans if type(span) is CellSign}
        self._spans = spans
        self._open_tables = 0  # a formula in a cell is never a display
        self._by_id: defaultdict[int, list[Span]] = defaultdict(list)
        for span in spans:
            self._by_id[span.tag].append(span)
        self._code: defaultdict[int, list[Block]] = defaultdict(list)  # by the tag of each block's first span
        for block in code:
            self._code[block.printed[0].spans[0].tag].append(block)

    def untagged_code(self) -> list[Block]:
        return list(itertools.chain(*self._code.values()))

    def untagged(self) -> list[Span]:
        return [span for span in self._spans if span.tag in self._by_id]

    def blocks(self, children: list[Tag | int]) -> list[Block]:
        blocks: list[Block] = []
        pending: list[Span] = []
        for child in self._flattened(children):
            if isinstance(child, int):
                pending += self._by_id.pop(child, ())
                if child in self._code:
                    blocks += with_strays(self._paragraphs(pending), self._code.pop(child))
                    pending = []
            else:
                blocks += self._paragraphs(pending) + self._block(child)
                pending = []
        return blocks + self._paragraphs(pending)

    def _flattened(self, children: list[Tag | int]) -> Iterator[Tag | int]:
        for child in children:
            if isinstance(child, int) or child.kind in _BLOCKS:
                yield child
            else:
                yield from self._flattened(child.children)

    def _paragraphs(self, spans: list[Span]) -> list[Block]:
        """Returns the paragraphs of one tag, split by geometry, since some producers put a whole page in one tag."""
        if not spans:
            return []
        rows, context = rows_of(segments_of(spans)), self._context
        blocks: list[Block] = []
        lines: list[Line] = []
        for each in rows if self._open_tables else with_displays(rows, context):
            if isinstance(each, list):
                lines.append(line_of(each, context.right_to_left))
            else:
                blocks += [*paragraphs_of(lines, context), each]
                lines = []
        return [*blocks, *paragraphs_of(lines, context)]

    def _block(self, tag: Tag) -> list[Block]:
        if tag.kind == "L":
            return self._listing(tag)
        if tag.kind == "Table":
            self._open_tables += 1
            blocks = (self._ids_with_signs and self._table_with_signs(tag)) or self._table(tag)
            self._open_tables -= 1
            return blocks
        blocks = self.blocks(tag.children)
        if level := _HEADINGS.get(tag.kind):
            for block in blocks:
                if isinstance(block, Paragraph) and len(block.printed) <= MOST_LINES:
                    block.heading = level
        return blocks

    def _listing(self, tag: Tag) -> list[Block]:
        items: list[Item] = []
        for child in tag.children:
            blocks = self.blocks([child])
            if blocks and items and not (isinstance(child, Tag) and child.kind == "LI"):
                items[-1].blocks += blocks  # a nested list, tagged as a sibling of its item
            elif blocks:
                items.append(_item(blocks))
        if not any(item.label for item in items):  # numbered headings, say, or bullets that are drawn
            if any(paragraph.heading for item in items for paragraph in paragraphs_in(item.blocks)):
                return [block for item in items for block in item.blocks]
        return [Listing(items, Box.around([block.box for item in items for block in item.blocks]))] if items else []

    def _table(self, tag: Tag) -> list[Block]:
        rows, loose = [], []
        for child in self._flattened(tag.children):
            if isinstance(child, Tag) and child.kind == "TR":
                # Marked content with no words is the row's shading.
                children = [each for each in child.children if isinstance(each, Tag) or each in self._by_id]
                cells = [cell if isinstance(cell, Tag) else Tag("TD", [cell]) for cell in children]
                rows.append([Cell(self.blocks(c.children), c.columns, c.rows, c.kind == "TH") for c in cells])
            else:
                loose += self.blocks([child])
        return loose + [block for part in runs_of(rows, _is_same_table) for block in self._table_of(part)]

    def _table_of(self, rows: list[list[Cell]]) -> list[Block]:
        inside = [block for row in rows for cell in row for block in cell.blocks]
        if not inside or max(map(len, rows)) < 2 or _is_layout(rows):
            return inside
        if all(cell.rows == 1 for row in rows for cell in row):
            rows = [row for row in rows if any(cell.blocks for cell in row)]
            if not any(row[0].blocks for row in rows):  # this empty first cell stands for the row's borders
                rows = [row[1:] for row in rows]
            self._straighten(rows)
        return [Table(realigned(rows), Box.around([block.box for block in inside]))]

    def _table_with_signs(self, tag: Tag) -> list[Block]:
        """Returns the blocks of a table with cells that hold only a drawn sign, or [] for any other table.

        The tags leave such cells out, so the cells are found by geometry.
        """
        rows = [row for row in self._flattened(tag.children) if isinstance(row, Tag) and row.kind == "TR"]
        if len(rows) < 2 or self._ids_with_signs.isdisjoint(ids := ids_of_text(rows)) or _holds_sections(rows):
            return []
        if not (segments := segments_of([span for each in sorted(ids) for span in self._by_id.pop(each, ())])):
            return []
        plan = self._plan_of(segments, box := Box.around(segments), len(rows))
        if any(isinstance(cell, Tag) and cell.kind == "TH" for cell in rows[0].children[1:]):
            plan.header_rows = plan.header_rows or 1
        return [*self.blocks(tag.children), table_of(plan, box, self._context)]

    def _plan_of(self, segments: list[Segment], box: Box, row_count: int) -> Plan:
        ruling, words = Ruling.of(self._rules), words_in(spans_in(segments))
        for grid in grids(ruling):
            is_whole = grid.box.holds_middle_of(box) and len(grid.ys) > row_count and len(grid.xs) > 3
            found = is_whole and plan_of_grid(grid, words, [], Ruling([], []))  # no rule is missing from it
            if found and sum([len(slot.words) for slot in found[0].slots]) == len(words):
                return found[0]
        return structure_of(rows_down_the_page(segments), ruling.within(box)).plan

    def _straighten(self, rows: list[list[Cell]]) -> None:
        """Sorts each row's cells by position, and makes a lone cell span its row.

        Spreadsheets tag cells in drawing order, and few producers record how many columns a cell spans.
        """
        width = max(sum(cell.columns for cell in row) for row in rows)
        for row in rows:
            is_total = len(row) == 1 and isinstance(first := row[0].blocks[0], Paragraph) and is_figure(first.text)
            if len(row) == 1 and not is_total:
                row[0].columns = width
            elif all(cell.blocks for cell in row):
                row.sort(key=lambda cell: cell.blocks[0].box.x0, reverse=self._context.right_to_left)


def ids_of_text(tags: Sequence[Tag | int]) -> set[int]:
    """Returns the ids of the marked content that is not tagged as a figure or a formula."""
    ids = {tag for tag in tags if isinstance(tag, int)}
    return ids.union(*[ids_of_text(tag.children) for tag in tags if isinstance(tag, Tag) and tag.kind not in _FIGURES])


def reads_in_order(blocks: list[Block]) -> bool:
    """Returns whether the blocks mostly go down the page. Tags that keep jumping back up were added blindly."""
    pairs = itertools.pairwise(block.box for block in blocks)
    jumps = [below for above, below in pairs if (below.top + below.bottom) / 2 < above.bottom]
    return len(jumps) < max(_MOST_JUMPS, len(blocks) / 4)


def _holds_sections(tags: Sequence[Tag | int]) -> bool:
    inner = [tag for tag in tags if isinstance(tag, Tag)]
    return any(tag.kind == "Table" or tag.kind in _HEADINGS or _holds_sections(tag.children) for tag in inner)


def _is_same_table(rows: list[list[Cell]], row: list[Cell]) -> bool:
    """Returns whether the row continues the table, and is not a bold header that starts one with other columns.

    A spreadsheet tags a whole sheet as one table.
    """
    if not (row and row[0].blocks and isinstance(first := row[0].blocks[0], Paragraph) and first.printed[0].bold):
        return True
    headings = [each for cell in row for each in paragraphs_in(cell.blocks)]
    if len(headings) < 3 or not all(each.printed[0].bold and not is_figure(each.text) for each in headings):
        return True
    above = next((each for each in reversed(rows) if any(cell.blocks for cell in each)), [])
    data = [each for cell in above for each in paragraphs_in(cell.blocks)]
    if len(data) < 2 or data[0].printed[0].bold or len(above) == len(row):
        return True
    return first.box.top - max([each.box.bottom for each in data]) < first.size


def _is_layout(rows: list[list[Cell]]) -> bool:
    """Returns whether a table only positions text: it holds whole sections, or most of its rows have one cell."""
    filled = [[cell for cell in row if cell.blocks] for row in rows]
    lines = [[sum(len(each.printed) for each in paragraphs_in(cell.blocks)) for cell in row] for row in filled]
    if sum(len(row) == 1 for row in filled) > len(rows) / 2 and any(len(row) == 1 and row[0] > 1 for row in lines):
        return not any(cell.header for cell in rows[0])
    blocks = [block for row in filled for cell in row for block in cell.blocks]
    has_sections = any(isinstance(block, Table) or (isinstance(block, Paragraph) and block.heading) for block in blocks)
    return len(rows) <= _MOST_ROWS_OF_SECTIONS and has_sections and max(map(sum, lines)) > _FEWEST_LINES_OF_SECTIONS


def _item(blocks: list[Block]) -> Item:
    first = blocks[0]
    if not isinstance(first, Paragraph) or first.heading or first.purpose == "code":
        return Item("", blocks)
    if len(blocks) > 1 and list_labels.is_label(label := first.text):  # the label has a tag of its own
        return Item(list_labels.as_listed(label), blocks[1:])
    return Item(take_label(first), blocks)
