"""Marks the entries of a bibliography, which usually runs from its heading to the next heading."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from pdffleet.convert.layout.blocks.list_labels import opens_reference
from pdffleet.convert.layout.conventions import names_bibliography
from pdffleet.model.content.page import Block, Listing, Page, Paragraph

_OF_AN_ENTRY = re.compile(r"^\[.{1,20}\]|\b(?:1[5-9]|20)\d\d[a-z]?\b|://|\bdoi\b|\bin press\b")


def with_references(pages: Iterable[Page]) -> Iterator[Page]:
    is_within = False
    for page in pages:
        blocks = []
        for block in page.blocks:
            if isinstance(block, Paragraph) and block.kind == "heading":
                is_within = bool(names_bibliography(block.text))
            is_cited = isinstance(block, Paragraph) and _is_cited(block.text)
            blocks.append(_as_entries(block) if (is_within or is_cited) and block.role == "body" else block)
        yield replace(page, blocks=blocks)


def _is_cited(text: str) -> bool:
    """Returns whether the text is like "[7] A. Lee, Tides (1990).". Some journals print no heading over these."""
    return bool(opens_reference(text) and _OF_AN_ENTRY.search(text, 1))


def _as_entries(block: Block) -> Block:
    if isinstance(block, Listing):
        return replace(block, items=[replace(item, blocks=list(map(_as_entries, item.blocks))) for item in block.items])
    if (
        isinstance(block, Paragraph)
        and block.kind == "paragraph"
        and (block.open_end or _OF_AN_ENTRY.search(block.text))
    ):
        return replace(block, purpose="reference")
    return block
