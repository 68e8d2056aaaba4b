"""Chooses who reads a page's tags: PDFium, or a lookup where that is too slow or cannot see a formula's source."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pypdfium2_raw as pdfium
from cachetools import LRUCache, cached

from pdffleet.convert.marks import Tag
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.reading.tags import read_tags
from pdffleet.convert.pdfium.source import Source

if TYPE_CHECKING:
    from pdffleet.convert.pdfium.reading.tag_lookup import TagLookup

_MOST_PAGES_FOR_PDFIUM = 64  # with no more, it does not pay to open the file a second time
_OPENING_PAGES = 4  # nor does it for these, which are often all that is wanted
_LARGEST_FILE = 64_000_000  # bytes, which a lookup holds in memory


def tags_of(page: Page) -> list[Tag]:
    document = page.document
    if page.number > _OPENING_PAGES and pdfium.FPDFCatalog_IsTagged(document.handle):
        page_count = pdfium.FPDF_GetPageCount(document.handle)
        lookup = _lookup(document.source, page_count) if page_count > _MOST_PAGES_FOR_PDFIUM else None
        if lookup and lookup.is_quicker and (tags := lookup.tags_on(page.number)):
            return tags
    tags = read_tags(page.handle)
    if _has_formula(tags) and (lookup := _lookup(document.source, pdfium.FPDF_GetPageCount(document.handle))):
        return lookup.tags_on(page.number) or tags
    return tags


def _has_formula(tags: Sequence[Tag | int]) -> bool:
    """Tells whether there is one whose MathML may be attached as a file."""
    return any(
        _has_formula(tag.children) if tag.kind != "Formula" else not tag.source.startswith("<")
        for tag in tags
        if isinstance(tag, Tag)
    )


@cached(LRUCache(1), key=lambda source, _: source.fingerprint)
def _lookup(source: Source, page_count: int) -> "TagLookup | None":
    is_known_again = type(source.fingerprint) is not object  # unlike a file of which only parts were fetched
    if not is_known_again or source.read(_LARGEST_FILE, 1):
        return None
    from pdffleet.convert.pdfium.reading.tag_lookup import lookup_for  # pikepdf is slow to import

    return lookup_for(source.whole(), page_count)
