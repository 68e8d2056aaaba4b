"""The page model behind ToText and ToHTML: blocks, lines and styled runs, in reading order."""

import re
from collections.abc import Iterator

from msgspec import Struct

from pdffleet.convert.marks import Box, Style
from pdffleet.model import WarningCode

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
NOWHERE = Box(0, 0, 0, 0)


def mostly_right_to_left(text: str) -> bool:
    if text.isascii() or not (count := len(RIGHT_TO_LEFT.findall(text))):
        return False
    return count * 3 > sum(map(str.isalpha, text))  # such text quotes Latin far more often than the other way round


class Run(Struct, gc=False):
    text: str
    style: Style = Style()


class Paragraph(Struct):
    """Its lines are those that the author broke; lines that merely wrapped are joined."""

    lines: list[list[Run]]
    box: Box = NOWHERE
    size: float = 0
    heading: int = 0  # the level, from 1
    printed_lines: int = 1
    start: float = 0  # where its first line begins, growing in the direction of reading
    open_end: bool = False  # its last line is full, so it may go on in the next column

    @property
    def text(self) -> str:
        if len(self.lines) == 1 and len(self.lines[0]) == 1:
            return self.lines[0][0].text
        return "\n".join(["".join([run.text for run in line]) for line in self.lines])


class Item(Struct):
    marker: str
    blocks: list["Block"]


class Listing(Struct):
    items: list[Item]
    box: Box = NOWHERE


class Cell(Struct):
    blocks: list["Block"]
    columns: int = 1
    rows: int = 1
    header: bool = False


class Table(Struct):
    rows: list[list[Cell]]
    box: Box = NOWHERE


class Picture(Struct):
    media_type: str
    data: bytes
    alt: str
    box: Box


Block = Paragraph | Listing | Table | Picture


class Content(Struct):
    blocks: list[Block]
    warnings: list[WarningCode] = []

    def paragraphs(self) -> Iterator[Paragraph]:
        return paragraphs_in(self.blocks)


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
