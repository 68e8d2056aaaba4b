"""Measures and compares font sizes."""

from collections import defaultdict

from pdffleet.model.content.page import Page, paragraphs_in

_USUAL_SIZE = 10.0  # points, for a page with no body text
_SAME_SIZE = 0.04  # of the size: more than rounding and OCR jitter, and less than a real change of font size


def body_size(page: Page) -> float:
    """Returns the font size of most of the page's prose, or else of its tables."""
    prose = [block for block in page.blocks if block.kind in ("paragraph", "list")]
    characters: defaultdict[float, int] = defaultdict(int)
    for paragraph in paragraphs_in(prose or page.blocks):
        if paragraph.kind == "paragraph":
            characters[round(paragraph.size, 1)] += len(paragraph.text)
    return max(characters, key=characters.__getitem__, default=_USUAL_SIZE)


def same_size(one: float, other: float) -> bool:
    return abs(one - other) <= _SAME_SIZE * max(one, other)


def is_smaller(size: float, than: float) -> bool:
    return size < than and not same_size(size, than)
