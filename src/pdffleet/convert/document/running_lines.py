"""Finds the running lines (heads, footers and page numbers) at a page's edges. A doubtful line stays body text."""

import re
from collections.abc import Sequence

from pdffleet.convert.document.edges import EdgeLine, Edges
from pdffleet.convert.document.font_sizes import same_size

_SAME_PLACE = 6  # points: scanned pages shift by about this much
_OFTEN = 1 / 3  # of the neighbouring pages: a head on every other page passes, even with some left out
_OUTER_MARGIN = 0.085  # of the page's height: under an inch on A4 and letter paper, where body text seldom goes
_CLOSE, _CLEAR = 0.3, 1.0  # ems between a line and the body, within the outer margin and further in
_MOST_CHANGING_NUMBERS = 3  # page, section and slide numbers: a line in which more change is a table row
_FEWEST_LETTERS = 3
_LONGEST_IMPRINT = 130  # characters of a copyright or journal line in the body's font size
# These are matched against a template, in which each number is "#".
_NUMBER_ACROSS = re.compile(r"^#\t|\t#$|\bpage # of #")
_IMPRINT = re.compile(
    r"©|\bcopyright\b|all rights reserved|\be?-?issn\b|^doi\b|^https?://(?:dx\.)?doi\.org/\S+$"
    r"|^downloaded (?:from|by|on)|^this content downloaded|^(?:\w+ )?preprint\b"
    r"|^available online|^contents lists available|^journal homepage"
    r"|^.{0,60}\bvol(?:ume|\.) ?#,? \(?(?:no|nr|number|issue)\b"
)
_YEARS = range(1900, 2100)


def running_lines(page: Edges, neighbours: Sequence[Edges]) -> list[EdgeLine]:
    """Returns the lines that nearby pages repeat in the same position, or that number the pages."""
    neighbours = [each for each in neighbours if each.lines or each.has_body]
    if not neighbours:
        return _clear_of_the_body([line for line in page.lines if _looks_like_running_line(line, page)], page)
    constant = [line for line in page.lines if not _is_data(line, neighbours)]
    confirmed = [line for line in constant if _is_confirmed(line, page, neighbours)]
    if not any(
        line.wording.end_numbers for line in confirmed
    ):  # otherwise a lone number is a label or part of an entry
        confirmed += [line for line in constant if _is_a_page_number(line, page)]
    others = [line for line in constant if line not in confirmed]
    likely = [line for line in others if _shares_a_row(line, confirmed) or _fills_a_running_slot(line, neighbours)]
    return _clear_of_the_body(confirmed + likely, page)


def _looks_like_running_line(line: EdgeLine, page: Edges) -> bool:
    """Returns whether the line looks like a running line, for a page with no neighbours to compare it with."""
    if _is_a_page_number(line, page):
        return True
    wording = line.wording
    if not page.has_body or line.is_heading or line.is_logo or len(wording.letters) < _FEWEST_LETTERS:
        return False
    if _IMPRINT.search(wording.template) and (line.has_role or line.is_small):
        return line.is_small or len(wording.template) < _LONGEST_IMPRINT
    others = [other for other in page.lines if other.side == line.side and not other.is_logo]
    is_outermost = all(_is_in_place_of(line, other) or other.near > line.near for other in others)
    signs = [_reads_like_a_head(line), line.page in wording.end_numbers, bool(_NUMBER_ACROSS.search(wording.template))]
    if is_outermost and sum(signs) > 1 and wording.template.count("\t") <= 2:
        return len(wording.template) < _LONGEST_IMPRINT and not wording.field
    if not _reads_like_a_head(line) or wording.field:
        return False
    return line.is_small or (is_outermost and (_is_unlike_the_body(line, page) or wording.has_number_apart))


def _is_data(line: EdgeLine, neighbours: Sequence[Edges]) -> bool:
    """Returns whether the line is a field, such as "Total due: 85", whose value differs on any nearby page."""
    if not (field := line.wording.field):
        return False
    alike = (other for each in neighbours for other in each.lines if other.wording.field == field)
    return any(other.wording != line.wording and _is_in_place_of(line, other) for other in alike)


def _is_a_page_number(line: EdgeLine, page: Edges) -> bool:
    if not line.wording.is_number_alone:
        return False
    number = line.wording.numbers[0]
    if line.has_role and not line.wording.template.startswith("("):  # as an equation's number does
        return number not in _YEARS
    return number == line.page and line.side == "footer" and page.has_body


def _is_unlike_the_body(line: EdgeLine, page: Edges) -> bool:
    return line.is_small or line.far <= _OUTER_MARGIN * page.height


def _is_confirmed(line: EdgeLine, page: Edges, neighbours: Sequence[Edges]) -> bool:
    """Returns whether the neighbouring pages confirm that the line is a running line."""
    # If the pages have no other text, a repeated line is their body.
    others = [other for each in neighbours for other in each.lines if other.has_role or each.has_body or page.has_body]
    numbered = [other for other in others if other.wording.end_numbers] if line.wording.end_numbers else []
    if any(_numbers_the_page(line, other) for other in numbered):
        return True
    if line.has_role and any(_is_in_same_chapter(line, other) for other in others):
        return True
    pattern = line.wording.pattern
    repeats = len({other.page for other in others if other.wording.pattern == pattern and _repeats(line, other)})
    if line.has_role and not line.is_heading:
        return repeats > 0
    fewest = 1 if line.has_role and _is_unlike_the_body(line, page) else min(2, len(neighbours))
    return repeats >= max(_OFTEN * len(neighbours), fewest)


def _repeats(line: EdgeLine, other: EdgeLine) -> bool:
    """Returns whether the lines match. Numbers that change, but not with the page number, are data such as totals."""
    if line.wording.pattern != other.wording.pattern or not _has_same_layout(line, other):
        return False
    pairs = zip(line.wording.numbers, other.wording.numbers, strict=True)
    steps = [mine - theirs for mine, theirs in pairs if mine != theirs]
    most_steps = _MOST_CHANGING_NUMBERS if line.wording.letters else 1
    counts_pages = line.page - other.page in steps and len(steps) <= most_steps
    return not steps or (counts_pages and not line.is_heading)


def _is_in_same_chapter(line: EdgeLine, other: EdgeLine) -> bool:
    """Returns whether both lines name the same chapter, opposite a section number that may change on each page."""
    chapter, _, section = line.wording.template.partition("\t")
    if not (section.startswith("#.") and other.has_role and len(chapter) > _FEWEST_LETTERS and "\t" not in section):
        return False
    return other.wording.template.partition("\t")[0] == chapter and _is_in_place_of(line, other)


def _numbers_the_page(line: EdgeLine, other: EdgeLine) -> bool:
    """Returns whether the numbers in the two lines advance with their pages.

    The words beside a page number may change with the chapter, and the number may move on a chapter's first page.
    """
    mine, theirs = line.wording, other.wording
    step = other.page - line.page
    if mine.end_numbers[0] + step not in theirs.end_numbers and mine.end_numbers[-1] + step not in theirs.end_numbers:
        return False
    if mine.is_number_alone:
        return other.has_role or _has_same_layout(line, other)
    if not _has_same_layout(line, other):
        return False
    if mine.letters and mine.letters == theirs.letters:
        return not line.is_heading or mine.template.startswith("#")
    return bool(mine.letters) and (mine.has_number_apart or _reads_like_a_head(line))


def _reads_like_a_head(line: EdgeLine) -> bool:
    return line.has_role and not line.is_heading and not line.is_prose


def _has_same_layout(line: EdgeLine, other: EdgeLine) -> bool:
    """Returns whether the lines match in size and position. Layout's roles replace position on rotated pages."""
    is_placed_alike = _is_in_place_of(line, other) or (line.has_role and other.has_role)
    return line.side == other.side and is_placed_alike and same_size(line.size, other.size)


def _is_in_place_of(line: EdgeLine, other: EdgeLine) -> bool:
    return line.side == other.side and abs(line.near - other.near) <= _SAME_PLACE


def _shares_a_row(line: EdgeLine, confirmed: list[EdgeLine]) -> bool:
    """Returns whether the line is beside a confirmed page number, as a chapter's title often is."""
    if line.is_prose or line.is_logo or line.far - line.near > 2 * line.size:
        return False
    return any(_is_in_place_of(line, other) and other.wording.is_number_alone for other in confirmed)


def _fills_a_running_slot(line: EdgeLine, neighbours: Sequence[Edges]) -> bool:
    """Returns whether most pages have a repeating line in this position. A short chapter's title appears only once."""
    if not _reads_like_a_head(line):
        return False
    lines = (other for each in neighbours for other in each.lines)
    slot = [other for other in lines if _is_in_place_of(line, other) and same_size(line.size, other.size)]
    repeating = {one.page for one in slot if any(one.page != other.page and _repeats(one, other) for other in slot)}
    return 2 * len(repeating) >= len(neighbours)


def _clear_of_the_body(candidates: list[EdgeLine], page: Edges) -> list[EdgeLine]:
    """Returns the candidates that layout marked as running lines, or that are clearly separated from the body.

    Repetition alone is not enough, since forms and letters repeat their first lines too.
    """
    body = dict(page.body)
    for line in page.lines:
        if line not in candidates and not line.is_logo:
            body[line.side] = min(body[line.side], line.near)
    running = []
    for line in sorted(candidates, key=lambda line: -line.near):
        keeps_its_role = line.has_role and (not line.is_prose or _is_unlike_the_body(line, page))
        if keeps_its_role or line.is_logo or _stands_apart(line, body[line.side] - line.far, page, candidates):
            running.append(line)
        else:
            body[line.side] = min(body[line.side], line.near)
    return running


def _stands_apart(line: EdgeLine, gap: float, page: Edges, candidates: list[EdgeLine]) -> bool:
    if line.is_prose and not line.is_small:
        return False
    if line.far <= _OUTER_MARGIN * page.height or line.wording.is_number_alone:
        return gap >= _CLOSE * line.size
    looks_like_a_head = line.is_small or line.wording.has_number_apart or _shares_a_row(line, candidates)
    return looks_like_a_head and gap >= _CLEAR * line.size
