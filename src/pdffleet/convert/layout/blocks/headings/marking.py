"""Finds a page's headings, and gives them their levels."""

import itertools
from collections.abc import Callable, Iterator

from pdffleet.convert.layout.blocks import contents, list_labels
from pdffleet.convert.layout.blocks.headings import wording
from pdffleet.convert.layout.blocks.headings.faces import Face, body_face, face_of, size_of
from pdffleet.convert.layout.blocks.headings.prominence import LARGE, LARGER, Candidate
from pdffleet.convert.layout.drafts import Block, Paragraph
from pdffleet.convert.layout.regions.margins import is_in_margin
from pdffleet.convert.marks import Box, Marks

_MOST_ALIKE, _MOST_LARGE_ALIKE = 2, 3  # consecutive paragraphs in one face: more are a list or an address
_MOST_IN_A_ROW = 4  # headings with no text between them
_TITLE_LEADING = 1.3  # ems of clear space between two lines of one title
_TITLE_DROP = 5  # ems from "Chapter 3" down to its title
_DEEPEST = 6

Rank = tuple[float, bool]  # the font size relative to the body text, and whether it is bold
Heading = tuple[Rank, Paragraph]


def mark_headings(blocks: list[Block], marks: Marks) -> list[Block]:
    """Sets the level of each heading, and returns the blocks.

    A number that stands alone above a title, or a separated line of the title, is merged into that title.
    """
    if not any(isinstance(block, Paragraph) for block in blocks):
        return blocks
    body = body_face(blocks)
    found = _without_bylines(list(_headings(blocks, body)), blocks)
    if found and found[-1][1] is blocks[-1] and len(blocks) > 2 and _is_footer(found[-1][1], marks.box):
        found.pop()
    found += _bookmarked(blocks, body, marks.bookmark_depth) if marks.bookmark_depth else []
    ranks = sorted({rank for rank, _ in found}, reverse=True)
    for rank, paragraph in found:
        highest_level = 2 if rank[0] <= 1 else 1  # text no larger than the body cannot be the title
        paragraph.heading = min(_DEEPEST, max(ranks.index(rank) + 1, highest_level))
        paragraph.size = size_of(paragraph)
    return _with_titles_whole(blocks, body)


def mark_title(blocks: list[Block]) -> None:
    """Marks the title on a page with tagged headings, since word processors tag a title as a plain paragraph."""
    largest = max([block.size for block in blocks if isinstance(block, Paragraph) and block.heading])
    first = next(block for block in blocks if isinstance(block, Paragraph))
    if not first.heading and first.size > LARGER * largest and wording.may_be_heading(first):
        first.heading = 1


def _is_footer(last: Paragraph, page: Box) -> bool:
    is_low = last.box.top > page.top + page.height / 2
    return is_low and len(last.printed) == 1 and is_in_margin(last.printed[0].segments[0], page)


def _bookmarked(blocks: list[Block], body: Face, depth_of: Callable[[str], int]) -> Iterator[Heading]:
    for block in blocks:
        if isinstance(block, Paragraph) and len(block.printed) <= wording.MOST_LINES and block.purpose == "paragraph":
            if (face := face_of(block)) != body and not contents.is_entry(text := block.text):
                block.bookmark_depth = depth_of(text)
                if block.bookmark_depth:
                    yield _rank_of(face, body), block


def _rank_of(face: Face, body: Face) -> Rank:
    return max(1, round(face.size / body.size, 1)), face.bold


def _headings(blocks: list[Block], body: Face) -> Iterator[Heading]:
    candidates = [
        Candidate(block, face_of(block), body, previous, following)
        if isinstance(block, Paragraph) and wording.may_be_heading(block)
        else None
        for previous, block, following in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False)
    ]
    for _, group in itertools.groupby(candidates, lambda each: each and each.face):
        alike = list(filter(None, group))
        for candidate in alike:
            if _is_heading(candidate, alike):
                yield _rank_of(candidate.face, body), candidate.paragraph


def _is_heading(candidate: Candidate, alike: list[Candidate]) -> bool:
    if _is_entry(candidate.previous) and _is_entry(candidate.following):  # a divider in a table of contents
        return False
    if _are_items(candidate.previous, candidate.paragraph) or _are_items(candidate.paragraph, candidate.following):
        return False
    if wording.is_numbered(candidate.paragraph.text):
        return candidate.is_large() or candidate.is_set_off()
    if len(alike) <= _MOST_LARGE_ALIKE and candidate.is_large():
        return True
    heads_the_next = candidate.paragraph.text.isupper() and not alike[-1].paragraph.text.isupper()
    return len(alike) <= _MOST_ALIKE and (candidate is alike[-1] or heads_the_next) and candidate.is_set_off()


def _are_items(above: Block | None, below: Block | None) -> bool:
    """Returns whether two adjacent blocks have consecutive list labels and the same font size."""
    if not (isinstance(above, Paragraph) and isinstance(below, Paragraph)) or above.size != below.size:
        return False
    one, other = list_labels.opening(above.printed[0].text), list_labels.opening(below.printed[0].text)
    return bool(one and other and list_labels.follows(one[0], other[0]))


def _is_entry(block: Block | None) -> bool:
    return isinstance(block, Paragraph) and contents.is_entry(block.printed[-1].text)


def _without_bylines(found: list[Heading], blocks: list[Block]) -> list[Heading]:
    """Returns the headings without authors' names and addresses, which may also stand out below a title."""
    by_paragraph: dict[Block, Heading] = {paragraph: (rank, paragraph) for rank, paragraph in found}
    kept = []
    for are_headings, group in itertools.groupby(blocks, lambda block: block in by_paragraph):
        run = [by_paragraph[block] for block in group] if are_headings else []
        if len(run) > _MOST_IN_A_ROW:
            top = max([rank for rank, _ in run])
            run = [(rank, each) for rank, each in run[:-1] if rank == top or wording.is_numbered(each.text)] + run[-1:]
        kept += run
    return kept


def _with_titles_whole(blocks: list[Block], body: Face) -> list[Block]:
    kept = blocks[:1]
    for above, title in itertools.pairwise(blocks):
        if isinstance(above, Paragraph) and isinstance(title, Paragraph) and _is_rest_of_title(above, title):
            title.heading, title.size = above.heading, above.size
        if isinstance(above, Paragraph) and isinstance(title, Paragraph) and title.heading and len(above.printed) <= 2:
            if _is_its_number(above, title, body) or _is_its_first_line(above, title):
                above.lines[-1][-1].text += " "
                title.lines[:1] = [*above.lines[:-1], above.lines[-1] + title.lines[0]]
                title.printed, title.box = above.printed + title.printed, Box.around([above.box, title.box])
                kept.pop()
            elif wording.is_division_alone(above.text) and title.box.top - above.box.bottom < _TITLE_DROP * title.size:
                above.heading, above.size = title.heading, title.size  # so that "Chapter 3" belongs to its own chapter
        kept.append(title)
    return kept


def _is_rest_of_title(above: Paragraph, rest: Paragraph) -> bool:
    """Returns whether `rest` is the part of a title after its colon, which may not look like a heading by itself."""
    if not (above.heading and above.text.endswith(":") and len(rest.printed) <= 2 and rest.purpose == "paragraph"):
        return False
    return face_of(above) == face_of(rest) and 0 < rest.box.top - above.box.bottom < _TITLE_LEADING / 2 * rest.size


def _is_its_number(above: Paragraph, title: Paragraph, body: Face) -> bool:
    if wording.is_division_alone(f"{above.text} {title.text}"):  # "CHAPTER" above "ONE"
        return True
    is_number = above.text.isdecimal() and len(above.text) <= 2
    return is_number and above.box.x0 < title.box.x1 and above.size >= max(title.size, LARGE * body.size)


def _is_its_first_line(above: Paragraph, title: Paragraph) -> bool:
    if above.heading != title.heading or above.size != title.size or wording.is_numbered(title.text):
        return False
    space = (title.box.top - above.box.bottom) / title.size
    if above.text.endswith(":"):
        return 0 < space < _TITLE_LEADING / 2
    is_title = title.heading == 1 and above.text[-1].isalpha() and not wording.is_numbered(above.text)
    return is_title and 0 < space < _TITLE_LEADING
