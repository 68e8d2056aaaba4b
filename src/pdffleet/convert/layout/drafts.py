"""Draft blocks, which layout works on. They carry layout's own fields, and boxes in their text's orientation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from pdffleet.convert.marks import Box
from pdffleet.model.content.page import Neighbour, Purpose, Role, Run, text_of

if TYPE_CHECKING:
    from pdffleet.convert.layout.lines import Line


class Paragraph(Struct, gc=False, eq=False):
    lines: list[list[Run]]  # split only at the author's own line breaks
    printed: list["Line"]
    box: Box
    size: float
    start: float  # where the first line begins; increases in the reading direction
    open_end: bool  # the last line is full, so the paragraph may continue in the next column
    heading: int = 0  # the level, from 1
    role: Role = "body"
    purpose: Purpose = "paragraph"
    label: str = ""  # a footnote's label
    describes: Neighbour | None = None
    anchor: str = ""  # a footnote's id, if its mark was found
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
    is_among_columns: bool = False  # on a page of vertical writing, where the box is rotated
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
