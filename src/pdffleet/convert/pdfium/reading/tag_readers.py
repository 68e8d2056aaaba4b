"""Chooses how a page's tags are read: by PDFium, or by `TagLookup` if PDFium is slow or misses a formula's source."""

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

_MOST_PAGES_FOR_PDFIUM = 64  # a document this short is not worth opening a second time
_OPENING_PAGES = 4  # always read by PDFium, since often no other pages are wanted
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
    """Returns whether the tags include a formula whose MathML may be attached as a file."""
    return any(
        _has_formula(tag.children) if tag.kind != "Formula" else not tag.source.startswith("<")
        for tag in tags
        if isinstance(tag, Tag)
    )


@cached(LRUCache(1), key=lambda source, _: source.fingerprint)
def _lookup(source: Source, page_count: int) -> "TagLookup | None":
    is_known_again = type(source.fingerprint) is not object  # a partly fetched file has no stable fingerprint
    if not is_known_again or source.read(_LARGEST_FILE, 1):
        return None
    from pdffleet.convert.pdfium.reading.tag_lookup import lookup_for  # pikepdf is slow to import

    return lookup_for(source.whole(), page_count)
