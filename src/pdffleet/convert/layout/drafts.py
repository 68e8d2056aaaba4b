"""Blocks while layout works on them. They hold what only layout needs, and boxes that are upright for their text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from pdffleet.convert.marks import Box
from pdffleet.model.content.page import Neighbour, Purpose, Role, Run, text_of

if TYPE_CHECKING:
    from pdffleet.convert.layout.lines import Line


class Paragraph(Struct, gc=False, eq=False):
    lines: list[list[Run]]  # as the author broke them
    printed: list["Line"]
    box: Box
    size: float
    start: float  # where its first line begins, growing in the direction of reading
    open_end: bool  # its last line is full, so it may go on in the next column
    heading: int = 0  # the level, from 1
    role: Role = "body"
    purpose: Purpose = "paragraph"
    label: str = ""  # of a footnote
    describes: Neighbour | None = None
    anchor: str = ""  # of a footnote whose mark was found
    bookmark_depth: int = 0

    @property
    def text(self) -> str:
        return text_of(self.lines)


class Item(Struct):
    label: str
    blocks: list["Block"]


class Listing(Struct, eq=False):
    items: list[Item]
    box: Box
    role: Role = "body"


class Cell(Struct, gc=False):
    blocks: list["Block"]
    columns: int = 1
    rows: int = 1
    header: bool = False


class Table(Struct, eq=False):
    rows: list[list[Cell]]
    box: Box
    role: Role = "body"


class Picture(Struct, eq=False):
    box: Box
    index: int | None
    angle: int
    alt: str
    labels: list[Paragraph]
    is_backdrop: bool  # the page's own text lies over it
    role: Role = "body"
    is_among_columns: bool = False  # of vertical writing, for which its box is turned
    is_formula: bool = False

    @property
    def width(self) -> float:
        return self.box.height if self.is_among_columns else self.box.width


Block = Paragraph | Listing | Table | Picture


def paragraphs_in(blocks: list[Block]) -> Iterator[Paragraph]:
    for block in blocks:
        if isinstance(block, Paragraph):
            yield block
        elif isinstance(block, Listing):
            for item in block.items:
                yield from paragraphs_in(item.blocks)
        elif isinstance(block, Table):
            for row in block.rows:
                for cell in row:
                    yield from paragraphs_in(cell.blocks)
