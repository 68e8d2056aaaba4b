"""Pairs each caption with the picture or the table that layout has found it to describe."""

from typing import NamedTuple

from pdffleet.model.content.page import Block, Paragraph, Picture, Table


class Captioned(NamedTuple):
    figure: Picture | Table
    caption: Paragraph
    is_caption_first: bool


def with_captions(blocks: list[Block]) -> list[Block | Captioned]:
    paired: list[Block | Captioned] = []
    for block in blocks:
        before = paired[-1] if paired else None
        if isinstance(block, Picture | Table) and isinstance(before, Paragraph) and before.describes == "next":
            paired[-1] = Captioned(block, before, is_caption_first=True)
        elif isinstance(before, Picture | Table) and isinstance(block, Paragraph) and block.describes == "previous":
            paired[-1] = Captioned(before, block, is_caption_first=False)
        else:
            paired.append(block)
    return paired
