"""A document's bookmarks, looked up by their titles."""

import ctypes
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium import calls

# Bookmarks read per page up to the wanted page, and in all, so that a long manual's first page does not read them all.
_MOST_A_PAGE, _MOST = 100, 20_000

# A bookmark may leave out its heading's number, or write it in another way: "3", "Chapter 3." or "Slide 3:".
_NUMBERS = re.compile(r"(?:(?:[^\W\d]+\s)??(?:\d+|[IVX]+|[A-Z]|第\w+)(?:[.-]\w{1,3})*[.:)]?\s+)*")
_NO_LETTERS = re.compile(r"[\W_]+")

_first_child = calls.quick(pdfium.FPDFBookmark_GetFirstChild, calls.Handle)
_next_sibling = calls.quick(pdfium.FPDFBookmark_GetNextSibling, calls.Handle)
_destination = calls.quick(pdfium.FPDFBookmark_GetDest, calls.Handle)
_page_index = calls.quick(pdfium.FPDFDest_GetDestPageIndex)


class Bookmarks:
    """An open document's bookmarks. A bookmark's page is found only on demand, since that parses earlier pages."""

    def __init__(self, document: Any) -> None:
        self._document = calls.pointer_to(document)
        self._unread = enumerate(_in_order(self._document))
        self.exist = bool(_first_child(self._document, None))
        self._count = 0
        self._by_title: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)  # position, depth and address

    def depth_of(self, page: int, title: str) -> int:
        """Returns the depth, from 1, of the bookmark with this title that leads to this page, or else 0."""
        most = min(_MOST, _MOST_A_PAGE * page)
        for position, (depth, address) in itertools.islice(self._unread, max(0, most - self._count)):
            own = calls.string(pdfium.FPDFBookmark_GetTitle, ctypes.cast(address, pdfium.FPDF_BOOKMARK))
            self._by_title[title_key(own)].append((position, depth, address))
            self._count += 1
        for position, depth, address in self._by_title.get(title_key(title), ()) if self._by_title else ():
            if position < most and (own_page := self._page_of(address)) >= page:
                return depth if own_page == page else 0
        return 0

    def _page_of(self, address: int) -> int:
        return int(_page_index(self._document, _destination(self._document, calls.pointer(address)))) + 1


def title_key(title: str) -> str:
    """Returns a title without its number, punctuation and case, so that a heading matches its bookmark."""
    return _NO_LETTERS.sub("", _NUMBERS.sub("", title.strip(), 1)).casefold()


def _in_order(document: calls.Pointer) -> Iterator[tuple[int, int]]:
    """Yields the depth and the address of each bookmark once, even if a damaged outline has a cycle."""
    seen, waiting = set(), [(1, _first_child(document, None))]
    while waiting:
        depth, bookmark = waiting.pop()
        if bookmark and bookmark.value not in seen:
            seen.add(bookmark.value)
            yield depth, bookmark.value
            waiting += (depth, _next_sibling(document, bookmark)), (depth + 1, _first_child(document, bookmark))
