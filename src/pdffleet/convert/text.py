"""ToText: the page model as plain text."""

from typing import TextIO

from pdffleet.convert.content import Block, Cell, Content, Listing, Paragraph, Table


class Writer:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._started = False

    def add(self, _number: int, content: Content) -> None:
        if text := _blocks(content.blocks, "\n\n"):
            self._file.write("\n\n" + text if self._started else text)
            self._started = True

    def finish(self) -> None:
        if self._started:
            self._file.write("\n")


def _blocks(blocks: list[Block], separator: str) -> str:
    return separator.join(filter(None, map(_block, blocks)))


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return block.text
    if isinstance(block, Listing):
        items = (f"{item.marker} {_blocks(item.blocks, chr(10))}".strip() for item in block.items)
        return "\n".join(item.replace("\n", "\n  ") for item in items)
    if isinstance(block, Table):
        return "\n".join(filter(None, ("\t".join(map(_cell, row)).rstrip() for row in block.rows)))
    return ""


def _cell(cell: Cell) -> str:
    return " ".join(" ".join(map(_block, cell.blocks)).split()) + "\t" * (cell.columns - 1)
