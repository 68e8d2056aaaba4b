"""Joins the blocks that a page or column break has split. The joined block goes on the page where it starts."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator

from pdffleet.convert.document.breaks.columns import Column, Margins
from pdffleet.convert.document.breaks.running_text import TextJoiner
from pdffleet.convert.document.breaks.tables import TableJoiner, is_continuation_pointer
from pdffleet.convert.layout.blocks.paragraphs import HyphenJudge
from pdffleet.model.content.page import Page, Picture

# Pages stay in memory until their blocks are complete, so an endless block is left split at one of these limits.
_MOST_PAGES_HELD = 2000
_MOST_PICTURE_BYTES_HELD = 50_000_000


def joined(pages: Iterable[Page], hyphens: HyphenJudge, drop_running: bool) -> Iterator[Page]:
    """Yields the pages with their split blocks joined, changing the pages in place.

    Without `drop_running` nothing is joined, and each part of a table only gets a copy of the header. Nothing is joined
    across a page that failed, is blank or was not requested.
    """
    margins = Margins()
    text, tables = TextJoiner(margins, hyphens), TableJoiner(margins, hyphens, drop_running)
    held: deque[list[Column]] = deque()
    picture_bytes = previous = 0
    for page in pages:
        is_full = len(held) >= _MOST_PAGES_HELD or picture_bytes > _MOST_PICTURE_BYTES_HELD
        if page.is_gap or page.number != previous + 1 or is_full or not page.blocks:
            text.ends, text.last_note, tables.end = [], None, None
        previous = page.number
        if drop_running:
            page.blocks = list(itertools.filterfalse(is_continuation_pointer, page.blocks))
        held.append(columns := margins.columns_of(page))
        picture_bytes += _picture_bytes(page)
        for column in () if page.is_gap else columns:
            tables.add(column)
            if drop_running:
                text.add(column)
        still_open = [end.column.page.number for end in [*text.ends, tables.end] if end]
        still_open += [text.last_note[1]] if text.last_note else []
        while held and held[0][0].page.number < min(still_open, default=page.number + 1):
            picture_bytes -= _picture_bytes(held[0][0].page)
            yield _page_of(held.popleft())
    yield from map(_page_of, held)


def _picture_bytes(page: Page) -> int:
    pictures = [block for block in page.blocks if isinstance(block, Picture)]
    return sum([len(each.data) + len(each.figure.data if each.figure else b"") for each in pictures])


def _page_of(columns: list[Column]) -> Page:
    page = columns[0].page
    page.blocks = [block for column in columns for block in column.blocks]
    return page
