"""Describes the lines near a page's top and bottom edges. These descriptions are all that is kept to compare pages."""

import math
import re
from typing import Literal, NamedTuple

from msgspec import Struct

from pdffleet.convert.document.font_sizes import body_size, is_smaller
from pdffleet.convert.document.page_numbers import Wording, wording_of
from pdffleet.convert.layout import conventions
from pdffleet.convert.layout.blocks import captions
from pdffleet.model.content.page import Block, Page, Paragraph, Picture
from pdffleet.model.content.plain_text import text_of_block

Side = Literal["header", "footer"]

_EDGE_ZONE = 0.2  # of the page's height: a small text area on large paper has its page numbers this far in
_LOGO_ZONE = 0.13  # of the page's height
_MOST_LINES_A_SIDE = 8
_MOST_CHARACTERS = 500  # a legal notice at the foot of each page may be this long
_LONGEST_HEAD = 150  # characters: a longer line is taken for body text unless it repeats
_PROMINENT_RATIO, _PROMINENT_SIZE = 1.15, 12.5  # times the body size, and points: running heads are smaller
_MOST_PARTS = 3  # a running head has a left, a middle and a right part; a line with more is a table row
_FEWEST_WORDS_A_SENTENCE = 4
_SENTENCE_ENDS = tuple(".!?:;,。！？؟")
_NAME_AND_NUMBER = re.compile(r"[^\W\d]+\.? #[.:]?")  # "Question 3" may count the pages by chance


class EdgeLine(Struct, gc=False, eq=False):
    """A block near the top or bottom edge that may be a running line: a running head, a footer or a page number."""

    place: int  # its index among the page's blocks
    page: int
    side: Side
    near: float  # points from the page's edge to the line's nearer side
    far: float
    size: float
    wording: Wording
    has_role: bool  # layout marked it as a header or a footer
    is_heading: bool = False
    is_prose: bool = False  # it reads like a sentence, a note or a table's row
    is_small: bool = False  # set smaller than the body
    is_logo: bool = False  # a small picture


class Edges(NamedTuple):
    height: float
    lines: list[EdgeLine]
    body: dict[Side, float]  # points from each edge to the nearest text that cannot be a running line

    @property
    def has_body(self) -> bool:
        return self.body["header"] < math.inf


def edges_of(page: Page) -> Edges:
    usual_size = body_size(page)
    lines: list[EdgeLine] = []
    body: dict[Side, float] = {"header": math.inf, "footer": math.inf}
    for index, block in enumerate(page.blocks):
        if block.role == "margin":
            continue
        if line := _edge_line(index, block, page, usual_size):
            lines.append(line)
        elif not isinstance(block, Picture):  # a picture may be the background of the whole page
            body["header"] = min(body["header"], block.box.top)
            body["footer"] = min(body["footer"], page.height - block.box.bottom)
    outermost = []
    for side in body:
        ordered = sorted((line for line in lines if line.side == side), key=lambda line: line.near)
        outermost += ordered[:_MOST_LINES_A_SIDE]
        body[side] = min([body[side], *(line.near for line in ordered[_MOST_LINES_A_SIDE:])])
    return Edges(page.height, outermost, body)


def _edge_line(index: int, block: Block, page: Page, usual_size: float) -> EdgeLine | None:
    """Returns the block as an `EdgeLine`, or None if it must never be taken for a running line."""
    box, has_role = block.box, block.role != "body"
    is_on_top = block.role == "header" if has_role else box.top + box.bottom < page.height
    side: Side = "header" if is_on_top else "footer"
    near, far = (box.top, box.bottom) if is_on_top else (page.height - box.bottom, page.height - box.top)
    if isinstance(block, Picture):
        if far > _LOGO_ZONE * page.height:
            return None
        shape = f"picture {box.right - box.left:.0f} wide {text_of_block(block)} {block.alt}"
        return EdgeLine(index, page.number, side, near, far, far - near, Wording(shape, (), shape), False, is_logo=True)
    if not has_role and (far > _EDGE_ZONE * page.height or not isinstance(block, Paragraph)):
        return None
    text = text_of_block(block)
    is_raised = isinstance(block, Paragraph) and any(run.style.shift > 0 for line in block.lines for run in line[:1])
    if len(text) > _MOST_CHARACTERS or (side == "footer" and (is_raised or conventions.is_footnote(text))):
        return None
    wording = wording_of(text)
    if not isinstance(block, Paragraph):
        is_prose = not wording.is_number_alone
        return EdgeLine(index, page.number, side, near, far, usual_size, wording, True, is_prose=is_prose)
    if block.purpose != "paragraph" or _is_surely_a_heading(block, wording, page, usual_size):
        return None
    is_numbered = wording.is_number_alone or wording.has_number_apart
    is_heading = not is_numbered and bool(block.level or (is_on_top and _NAME_AND_NUMBER.fullmatch(wording.template)))
    is_prose = not is_numbered and _is_prose(text, side)
    is_small = is_smaller(block.size, usual_size)
    return EdgeLine(index, page.number, side, near, far, block.size, wording, has_role, is_heading, is_prose, is_small)


def _is_surely_a_heading(paragraph: Paragraph, wording: Wording, page: Page, usual_size: float) -> bool:
    """Returns whether the paragraph is a heading even if it repeats or matches the page number.

    Slides may repeat a title, and a chapter's large number may equal its page number.
    """
    if paragraph.role == "body" and paragraph.level and page.has_tagged_headings:
        return True
    if paragraph.size < max(_PROMINENT_RATIO * usual_size, _PROMINENT_SIZE) or wording.has_number_apart:
        return False
    return paragraph.role == "body" if wording.is_number_alone else bool(paragraph.level)


def _is_prose(text: str, side: Side) -> bool:
    if len(text) > _LONGEST_HEAD or text.count("\t") >= _MOST_PARTS:
        return True
    if side == "footer" and (conventions.opens_footnote(text) or captions.opens_note(text)) and not text.isupper():
        return True
    starts_midway = text[:1].islower() and len(text.split()) >= _FEWEST_WORDS_A_SENTENCE
    return "©" not in text and (starts_midway or (text.endswith(_SENTENCE_ENDS) and not text.endswith(" et al.")))
