"""The contents list of a long HTML document."""

from html import escape

from pdffleet.convert.sequences import runs_of
from pdffleet.model.outline import Heading, Outline

_FEWEST_PAGES, _FEWEST_HEADINGS = 5, 3  # a shorter document is as quickly scrolled through
_MOST_LEVELS = 3
_MOST_ENTRIES = 300  # beyond this, the deepest level is left out
_MOST_ENTRIES_UNFOLDED = 25  # about a screenful: a longer list would hide the document's start


def anchor(page: int, position: int) -> str:
    return f"page-{page}-heading-{position}"


def contents(outline: Outline) -> str:
    """Empty for a short document."""
    if outline.page_count < _FEWEST_PAGES or len(outline.headings) < _FEWEST_HEADINGS:
        return ""
    entries = _entries(outline.headings)
    details = "<details open>" if len(entries) <= _MOST_ENTRIES_UNFOLDED else "<details>"
    return f'<nav>{details}<summary lang="en">Contents</summary>\n{_nested(entries)}</details></nav>\n'


def _entries(headings: list[Heading]) -> list[Heading]:
    entries: list[Heading] = []
    for deepest in sorted({heading.level for heading in headings})[:_MOST_LEVELS]:
        more = [heading for heading in headings if heading.level <= deepest]
        if len(more) > _MOST_ENTRIES and len(entries) >= _FEWEST_HEADINGS:
            break
        entries = more
    return entries


def _nested(headings: list[Heading]) -> str:
    """Each heading holds the deeper ones that follow it."""
    families = runs_of(headings, lambda family, heading: heading.level > family[0].level)
    items = (
        f'<li><a href="#{anchor(first.page, first.position)}" dir="auto">{escape(first.text, quote=False)}</a>'
        f"{_nested(deeper)}</li>\n"
        for first, *deeper in families
    )
    return f"<ul>\n{''.join(items)}</ul>" if families else ""
