"""Finds the watermarks, line numbers and stamps among a page's `margin` blocks. Other rotated text is content."""

import bisect
import itertools
import re

from pdffleet.convert.document.font_sizes import body_size
from pdffleet.model.content.page import Block, Box, Page, Paragraph, Picture, Table, box_around
from pdffleet.model.content.plain_text import text_of_block

_WATERMARK_RATIO = 1.8  # times the body's font size
_MOST_WATERMARK_CHARACTERS = 120
_SLANTED_SHARE = 0.25  # of the page's width and of its height: one line that spans both lies across the page
_ONLY_NUMBERS = re.compile(r"\d{1,5}(?:\s+\d{1,5})*")
_STAMP_ZONE = 0.1  # of the page's width or height
_SLACK = 2  # points by which a box may seem to reach into its neighbour


class _TextHeights:
    """The vertical extents of a page's text, sorted so that a number beside every line avoids quadratic time."""

    def __init__(self, body: list[Block]) -> None:
        spans = sorted((block.box.top, block.box.bottom) for block in body if not isinstance(block, Picture))
        self._tops = [top for top, _ in spans]
        self._lowest_so_far = list(itertools.accumulate((bottom for _, bottom in spans), max))

    def has_text_beside(self, box: Box) -> bool:
        starting_above_its_end = bisect.bisect_left(self._tops, box.bottom)
        return starting_above_its_end > 0 and self._lowest_so_far[starting_above_its_end - 1] > box.top


def margin_noise(page: Page) -> set[int]:
    """Returns the indexes of the page's blocks that are watermarks or line numbers."""
    margins = {index: block for index, block in enumerate(page.blocks) if block.role == "margin"}
    if not margins or not (body := [block for block in page.blocks if block.role == "body"]):
        return set()
    usual_size, heights = body_size(page), _TextHeights(body)
    figures = [block.box for block in body if isinstance(block, Table | Picture)]
    return {
        index
        for index, block in margins.items()
        if _is_watermark(block, page, body, usual_size) or _is_line_numbers(block, heights, figures)
    }


def margin_stamps(page: Page) -> dict[int, str]:
    """Returns the texts at the page's edges, outside the body, by index. Repeated ones are running lines."""
    margins = {index: block for index, block in enumerate(page.blocks) if block.role == "margin"}
    if not margins or not (body := [block.box for block in page.blocks if block.role == "body"]):
        return {}
    area = box_around(body)
    outside = {index: block for index, block in margins.items() if not _overlap(block.box, area)}
    return {index: text_of_block(block) for index, block in outside.items() if _is_at_an_edge(block.box, page)}


def _is_watermark(block: Block, page: Page, body: list[Block], usual_size: float) -> bool:
    if not isinstance(block, Paragraph) or len(block.text) > _MOST_WATERMARK_CHARACTERS:
        return False
    box = block.box
    is_slanted = (
        box.right - box.left > _SLANTED_SHARE * page.width and box.bottom - box.top > _SLANTED_SHARE * page.height
    )
    is_large = block.size >= _WATERMARK_RATIO * usual_size
    return (is_slanted and len(block.lines) == 1) or (is_large and any(_overlap(box, each.box) for each in body))


def _is_line_numbers(block: Block, heights: _TextHeights, figures: list[Box]) -> bool:
    """Returns whether the block is increasing numbers beside text, rather than the labels of a chart or a table."""
    text, box = text_of_block(block).strip(), block.box
    if not _ONLY_NUMBERS.fullmatch(text) or (numbers := list(map(int, text.split()))) != sorted(set(numbers)):
        return False
    return heights.has_text_beside(box) and not any(_overlap(box, figure) for figure in figures)


def _is_at_an_edge(box: Box, page: Page) -> bool:
    across, down = _STAMP_ZONE * page.width, _STAMP_ZONE * page.height
    return box.right < across or box.left > page.width - across or box.bottom < down or box.top > page.height - down


def _overlap(one: Box, other: Box) -> bool:
    width = min(one.right, other.right) - max(one.left, other.left)
    return width > _SLACK and min(one.bottom, other.bottom) - max(one.top, other.top) > _SLACK
