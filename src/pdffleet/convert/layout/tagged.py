"""Blocks from the structure tree, where the PDF's author has said what each thing is."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import astuple

from pdffleet.convert.content import NOWHERE, Block, Cell, Item, Listing, Paragraph, Table, paragraphs_in
from pdffleet.convert.layout import markers
from pdffleet.convert.layout.lines import line_of, pieces_of, rows_of
from pdffleet.convert.layout.paragraphs import Context, paragraphs_of
from pdffleet.convert.layout.roles import take_marker
from pdffleet.convert.marks import Box, Tag, Word

_HEADINGS = {"Title": 1, "H": 2} | {f"H{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *"Document Part Art Sect Div Aside BlockQuote Caption TOC TOCI Index P L LI Table TR TD TH".split(),
}


class TaggedPage:
    """Each word is handed out once. Those that no tag asks for are left in `untagged`."""

    def __init__(self, words: list[Word], context: Context) -> None:
        self._context = context
        self._words = words
        self._by_id: defaultdict[int, list[Word]] = defaultdict(list)
        for word in words:
            self._by_id[word.tag].append(word)

    def untagged(self) -> list[Word]:
        return [word for word in self._words if word.tag in self._by_id]

    def blocks(self, children: list[Tag | int]) -> list[Block]:
        blocks: list[Block] = []
        pending: list[Word] = []
        for child in self._flattened(children):
            if isinstance(child, int):
                pending += self._by_id.pop(child, ())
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

    def _paragraphs(self, words: list[Word]) -> list[Block]:
        """A careless producer puts a whole page in one tag, so geometry still has its say."""
        if not words:
            return []
        lines = [line_of(row, self._context.right_to_left) for row in rows_of(pieces_of(words))]
        return [*paragraphs_of(lines, self._context)]

    def _block(self, tag: Tag) -> list[Block]:
        if tag.kind == "L":
            return self._listing(tag)
        if tag.kind == "Table":
            return self._table(tag)
        blocks = self.blocks(tag.children)
        if level := _HEADINGS.get(tag.kind):
            for block in blocks:
                if isinstance(block, Paragraph) and block.printed_lines <= 4:
                    block.heading = level
        return blocks

    def _listing(self, tag: Tag) -> list[Block]:
        items: list[Item] = []
        for child in tag.children:
            blocks = self.blocks([child])
            if blocks and items and not (isinstance(child, Tag) and child.kind == "LI"):
                items[-1].blocks += blocks  # a nested list, tagged beside its item
            elif blocks:
                items.append(_item(blocks))
        if not any(item.marker for item in items):  # numbered headings, say, or bullets that are drawn
            if any(paragraph.heading for item in items for paragraph in paragraphs_in(item.blocks)):
                return [block for item in items for block in item.blocks]
        return [Listing(items, _around([block for item in items for block in item.blocks]))] if items else []

    def _table(self, tag: Tag) -> list[Block]:
        rows, loose = [], []
        for child in self._flattened(tag.children):
            if isinstance(child, Tag) and child.kind == "TR":
                cells = [cell if isinstance(cell, Tag) else Tag("TD", [cell]) for cell in child.children]
                rows.append([Cell(self.blocks(c.children), c.columns, c.rows, c.kind == "TH") for c in cells])
            else:
                loose += self.blocks([child])
        inside = [block for row in rows for cell in row for block in cell.blocks]
        if not inside or max(map(len, rows)) < 2:  # a box, not a table
            return loose + inside
        if all(cell.rows == 1 for row in rows for cell in row):
            rows = [row for row in rows if any(cell.blocks for cell in row)]
            self._straighten(rows)
        return [*loose, Table(rows, _around(inside))]

    def _straighten(self, rows: list[list[Cell]]) -> None:
        """Spreadsheets tag cells in the order of drawing, and few producers say what a cell spans."""
        width = max(sum(cell.columns for cell in row) for row in rows)
        for row in rows:
            if len(row) == 1:
                row[0].columns = width
            elif all(cell.blocks for cell in row):
                row.sort(key=lambda cell: cell.blocks[0].box.x0, reverse=self._context.right_to_left)


def reads_in_order(blocks: list[Block]) -> bool:
    """Tags that keep jumping back up the page were put there by a machine that did not read it."""
    jumps = sum(
        (below.box.top + below.box.bottom) / 2 < above.box.bottom for above, below in itertools.pairwise(blocks)
    )
    return jumps < max(8, len(blocks) / 4)


def _item(blocks: list[Block]) -> Item:
    first = blocks[0]
    if not isinstance(first, Paragraph) or first.heading:
        return Item("", blocks)
    if len(blocks) > 1 and markers.is_marker(label := first.text):  # the label was tagged apart from the text
        return Item(markers.BULLET if markers.is_sure(label) else label, blocks[1:])
    return Item(take_marker(first), blocks)


def _around(blocks: list[Block]) -> Box:
    if not blocks:
        return NOWHERE
    x0, top, x1, bottom = zip(*[astuple(block.box) for block in blocks], strict=True)
    return Box(min(x0), min(top), max(x1), max(bottom))


def descriptions(tags: list[Tag | int], inherited: str = "") -> Iterator[tuple[int, str]]:
    """The alternative text for each marked-content id that has one."""
    for tag in tags:
        if isinstance(tag, Tag):
            yield from descriptions(tag.children, tag.alt or inherited)
        elif inherited:
            yield tag, inherited
