"""Draws a page that has just been read, without changing how it or any later page reads."""

import contextlib
from collections.abc import Iterator

from pdffleet.convert.pdfium import fonts
from pdffleet.convert.pdfium.document import Document, Page


@contextlib.contextmanager
def for_drawing(page: Page) -> Iterator[Page]:
    """Use it last: `page` may be closed afterwards.

    Reading flattens an annotated page, and drawing changes how such a page or an improvised font is read. So these
    are drawn in the document opened anew, and leave nothing behind.
    """
    document = page.document
    if page.is_annotated or fonts.improvised():
        _start_afresh(document)
        page = document.page(page.number)
    page.forget_drawing()
    try:
        yield page
    finally:
        if page.is_annotated or fonts.improvised():
            _start_afresh(document)


def _start_afresh(document: Document) -> None:
    document.reset()
    fonts.straighten()
