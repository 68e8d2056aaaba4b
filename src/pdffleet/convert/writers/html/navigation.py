"""Navigation within an HTML document: the targets of its links, and the table of contents of a long document."""

import re
from collections import defaultdict
from html import escape

from pdffleet.convert.layout.blocks.contents import title_and_page
from pdffleet.convert.layout.conventions import section_number
from pdffleet.convert.sequences import runs_of
from pdffleet.convert.writers.html.inline import link_attributes
from pdffleet.model.content.outline import Heading, Outline
from pdffleet.model.content.page import Page, Paragraph, Picture, paragraphs_in, places_of

_FEWEST_PAGES, _FEWEST_HEADINGS = 5, 3  # a shorter document is as quickly scrolled through
_MOST_LEVELS = 3
_MOST_ENTRIES = 300  # beyond this, the deepest level is left out
_MOST_ENTRIES_UNFOLDED = 25  # about a screenful: a longer list would hide the document's start
_MOST_PLACES_A_PAGE = 200  # further links lead to the page's top, so that a crowded page costs little
_BELOW_THE_BASELINE = 0.4  # ems: a destination this near a paragraph's foot is meant for the next
_TITLE_COMPARED = 60  # letters, since the outline cuts a long heading short

_PLACE = re.compile(r"#(page-(\d+))(?:-(\d+)-(\d+))?")  # the page, and points from its top and its left


class Targets:
    """Gives ids to link targets, and drops links that would lead nowhere. Call `preview` on every page first."""

    def __init__(self) -> None:
        self._pages: set[int] = set()
        self._places: defaultdict[int, dict[str, tuple[int, int]]] = defaultdict(dict)  # by page, and by name
        self._headings: defaultdict[str, list[Heading]] = defaultdict(list)  # by title
        self._marks: set[str] = set()  # the anchors of the footnotes whose marks have been written
        self._front_pages = 0  # the PDF's page number minus the printed one, at the last contents entry
        self._names: defaultdict[int, list[str]] = defaultdict(list)  # anchors for this page's paragraphs, by id()
        self.entries: dict[int, str | None] = {}  # the link of each contents entry on this page, by id()

    def preview(self, page: Page) -> None:
        self._pages.add(page.number)
        links = [run.link for paragraph in page.paragraphs() for line in paragraph.lines for run in line if run.link]
        for link in links + [str(each.target) for each in (page.facsimile.links if page.facsimile else ())]:
            if (found := _PLACE.match(link)) and found[3]:
                if len(places := self._places[int(found[2])]) < _MOST_PLACES_A_PAGE:
                    places[link[1:]] = int(found[3]), int(found[4])

    def set_outline(self, outline: Outline) -> None:
        for heading in outline.headings:
            self._headings[_number_and_title(heading.text)[1]].append(heading)

    def enter(self, page: Page) -> None:
        """Assigns anchors to the page's paragraphs. Call it before writing the page."""
        self._names.clear()
        self.entries = {
            id(each): self._target_of(each, page.number) for each in page.paragraphs() if each.purpose == "entry"
        }
        if len(self._pages) > 1 or self.entries:
            for position, heading in enumerate([block for block in page.blocks if block.kind == "heading"], 1):
                self._names[id(heading)].append(_anchor(page.number, position))
        paragraphs = list(paragraphs_in([block for block in page.blocks if not isinstance(block, Picture)]))
        for paragraph in paragraphs:
            if paragraph.anchor:
                self._names[id(paragraph)].append(paragraph.anchor)
        for name, (top, left) in self._places.get(page.number, {}).items():
            self._names[id(next((each for each in paragraphs if _follows(each, page.number, top, left)), page))].append(
                name
            )

    def take_names(self, paragraph: Paragraph) -> list[str]:
        return self._names.pop(id(paragraph), [])

    def remaining_anchors(self) -> str:
        """Returns an empty element for each of the page's anchors that no paragraph has taken."""
        return with_ids("", [name for names in self._names.values() for name in names])

    def attributes(self, link: str) -> str:
        """Returns the attributes of a link that is about to be written, or "" if it would lead nowhere."""
        if link.startswith("#note-"):
            is_first = link[1:] not in self._marks
            self._marks.add(link[1:])
            return (
                link_attributes(link) + ' role="doc-noteref"' + (f' id="{escape(link[1:])}-mark"' if is_first else "")
            )
        if found := _PLACE.match(link):
            if int(found[2]) not in self._pages:
                return ""
            if found[3] and link[1:] not in self._places[int(found[2])]:
                return link_attributes(f"#{found[1]}")
        return link_attributes(link)

    def backlink_attributes(self, note: Paragraph) -> str:
        """Returns the attributes of a footnote's link back to its mark, or "" if no mark has been written."""
        return link_attributes(f"#{note.anchor}-mark") + ' role="doc-backlink"' if note.anchor in self._marks else ""

    def _target_of(self, entry: Paragraph, page: int) -> str | None:
        """Returns a link to the heading with the entry's title, if the PDF's own link agrees.

        Else returns that link.
        """
        link, (text, printed) = entry.lines[0][0].link, title_and_page(entry.text)
        number, title = _number_and_title(text)
        alike = [
            each
            for each in self._headings.get(title, ())
            if _number_and_title(each.text)[0] in ("", number) or not number
        ]
        if link:
            alike = [each for each in alike if (found := _PLACE.match(link)) and each.page == int(found[2])]
        if not alike or (link and len(alike) > 1):
            return link
        expected = int(printed) + self._front_pages if printed.isdecimal() else page
        heading = min(alike, key=lambda each: abs(each.page - expected))
        self._front_pages += heading.page - expected if printed.isdecimal() else 0
        return "#" + _anchor(heading.page, heading.position)


def with_ids(markup: str, names: list[str], tag: str = "span") -> str:
    """Returns the markup with an anchor for each name.

    An element has only one id, so later names get empty elements.
    """
    elements = [f'<{tag} id="{escape(name)}">{"" if at else markup}</{tag}>' for at, name in enumerate(names)]
    return "".join(reversed(elements)) or markup


def _follows(paragraph: Paragraph, page: int, top: int, left: int) -> bool:
    """Returns whether part of the paragraph is printed below this point, in the same column or a later one."""
    boxes = [place.box for place in places_of(paragraph, page) if place.page == page and paragraph.role == "body"]
    return any(box.bottom > top + _BELOW_THE_BASELINE * paragraph.size and box.right > left for box in boxes)


def _number_and_title(text: str) -> tuple[str, str]:
    """Returns a heading's number and title without case, spaces and punctuation, to compare with a contents entry."""
    words, number = text.split(), section_number(text)
    length = 0 if not number or number.is_alone else 2 if number.is_named else 1
    title = "".join(filter(str.isalnum, "".join(words[length:]).casefold()))
    return words[length - 1].strip(".:)") if length else "", title[:_TITLE_COMPARED]


def _anchor(page: int, position: int) -> str:
    return f"page-{page}-heading-{position}"


def contents(outline: Outline) -> str:
    """Returns the table of contents as HTML, or "" for a short document."""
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
    """Returns the headings as nested lists, in which each heading holds the deeper ones that follow it."""
    families = runs_of(headings, lambda family, heading: heading.level > family[0].level)
    items = (
        f'<li><a href="#{_anchor(first.page, first.position)}" dir="auto">{escape(first.text, quote=False)}</a>'
        f"{_nested(deeper)}</li>\n"
        for first, *deeper in families
    )
    return f"<ul>\n{''.join(items)}</ul>" if families else ""
